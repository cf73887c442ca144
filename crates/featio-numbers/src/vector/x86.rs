//! What the vector types of x86-64 share.

use std::arch::x86_64::{__m128i, _mm_shuffle_epi8};
use std::mem::transmute;

/// # Safety
/// The CPU must have SSSE3.
#[inline(always)]
pub(super) unsafe fn shuffle(bytes: [u8; 16], indices: [u8; 16]) -> [u8; 16] {
    // SAFETY: the caller vouches for the instruction, and any 16 bytes are valid in both types.
    unsafe {
        let [bytes, indices] = transmute::<[[u8; 16]; 2], [__m128i; 2]>([bytes, indices]);
        transmute::<__m128i, [u8; 16]>(_mm_shuffle_epi8(bytes, indices))
    }
}

/// Defines methods that are each one expression of intrinsics on the raw vectors.
macro_rules! methods {
    ($($name:ident($a:ident $(, $rest:ident)*) => $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self $(, $rest: Self)*) -> Self {
            let ($a, $($rest),*) = (self.0, $($rest.0),*);
            // SAFETY: a value of this type exists only on a CPU that has its instructions.
            Self(unsafe { $body })
        }
    )*};
}

/// The same as [`methods`], with the raw vectors cast to floats by `$into` and back by `$back`.
macro_rules! float_methods {
    ($into:ident, $back:ident: $($name:ident($($arg:ident),*) => $body:expr;)*) => {
        methods! {$(
            $name($($arg),*) => {
                $(let $arg = $into($arg);)*
                $back($body)
            };
        )*}
    };
}

macro_rules! bit_operators {
    ($type:ty: $($trait:ident $name:ident $intrinsic:ident),*) => {$(
        impl std::ops::$trait for $type {
            type Output = Self;

            methods! { $name(a, b) => $intrinsic(a, b); }
        }
    )*};
}

pub(super) use {bit_operators, float_methods, methods};
