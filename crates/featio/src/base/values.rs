//! The element types, and a vector of any one of them.

use std::fmt;
use std::str::FromStr;

use half::{bf16, f16};
use num_complex::{Complex32, Complex64};
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::memory::{no_memory, require_room_after};

mod sealed {
    pub trait Sealed: bytemuck::Pod + Default + PartialEq + Send + Sync {
        fn wrap(values: Vec<Self>) -> super::Values;
    }
}

/// A truth value as files store it: a byte that is 0 for false. Rust's `bool` cannot stand for it,
/// since a file may hold any byte.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Bool(u8);

impl From<bool> for Bool {
    fn from(value: bool) -> Self {
        Self(value.into())
    }
}

impl From<Bool> for bool {
    fn from(value: Bool) -> Self {
        value.0 != 0
    }
}

/// A Rust type that featio can deliver. There is one for each [`Dtype`].
pub trait Element: sealed::Sealed {
    /// The matching [`Dtype`].
    const DTYPE: Dtype;
}

/// The Rust type of a [plain](Dtype::is_plain) `Dtype`.
pub(crate) trait Plain: Element + featio_numbers::Number {}

impl<T: Element + featio_numbers::Number> Plain for T {}

macro_rules! element_types {
    ($($variant:ident $type:ident $name:literal $numpy:literal,)*) => {
        /// The type of a value.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        #[non_exhaustive]
        pub enum Dtype {
            $(#[doc = concat!("`", stringify!($type), "`")] $variant,)*
        }

        /// Values of one type, end to end.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Values {
            $(#[doc = concat!("`", stringify!($type), "` values")] $variant(Vec<$type>),)*
        }

        impl Dtype {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name that options use: `f32`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// NumPy's name: `float32`.
            pub fn numpy_name(self) -> &'static str {
                match self { $(Self::$variant => $numpy,)* }
            }
        }

        impl Values {
            /// The type of the values.
            pub fn dtype(&self) -> Dtype {
                match self { $(Self::$variant(_) => Dtype::$variant,)* }
            }
        }

        $(
            impl sealed::Sealed for $type {
                fn wrap(values: Vec<Self>) -> Values {
                    Values::$variant(values)
                }
            }
            impl Element for $type {
                const DTYPE: Dtype = Dtype::$variant;
            }
        )*
    };
}

element_types! {
    U8 u8 "u8" "uint8", I8 i8 "i8" "int8", U16 u16 "u16" "uint16", I16 i16 "i16" "int16",
    U32 u32 "u32" "uint32", I32 i32 "i32" "int32", U64 u64 "u64" "uint64", I64 i64 "i64" "int64",
    F16 f16 "f16" "float16", F32 f32 "f32" "float32", F64 f64 "f64" "float64",
    BF16 bf16 "bf16" "bfloat16", Bool Bool "bool" "bool",
    C64 Complex32 "c64" "complex64", C128 Complex64 "c128" "complex128",
}

/// Evaluates `$body` with `$T` naming the Rust type of a run-time [`Dtype`].
///
/// With `plain` first, `$T` is a type that text can spell. The frame gives no other to a format
/// that parses or prints: see [`Dtype::is_plain`].
macro_rules! with_type {
    (plain $dtype:expr, $T:ident => $body:expr) => {
        $crate::base::values::with_type!(@ $dtype, $T, $body,)
    };
    (@ $dtype:expr, $T:ident, $body:expr, $($variant:ident $type:ty),*) => {
        $crate::base::values::with_type!(@@ $dtype, $T, $body, U8 u8, I8 i8, U16 u16, I16 i16,
            U32 u32, I32 i32, U64 u64, I64 i64, F16 half::f16, F32 f32, F64 f64 $(, $variant $type)*)
    };
    (@@ $dtype:expr, $T:ident, $body:expr, $($variant:ident $type:ty),*) => {
        match $dtype {
            $($crate::base::values::Dtype::$variant => { type $T = $type; $body })*
            #[allow(unreachable_patterns)]
            other => unreachable!("{other} is no plain type"),
        }
    };
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::base::values::with_type!(@ $dtype, $T, $body, BF16 half::bf16,
            Bool $crate::base::values::Bool, C64 num_complex::Complex32, C128 num_complex::Complex64)
    };
}

/// Evaluates `$body` with `$vec` bound to the vector inside [`Values`]. For `plain`, see
/// [`with_type`].
macro_rules! with_vec {
    (plain $values:expr, $vec:ident => $body:expr) => {
        $crate::base::values::with_vec!(@ $values, $vec, $body,)
    };
    (@ $values:expr, $vec:ident, $body:expr, $($variant:ident)*) => {
        $crate::base::values::with_vec!(@@ $values, $vec, $body,
            U8 I8 U16 I16 U32 I32 U64 I64 F16 F32 F64 $($variant)*)
    };
    (@@ $values:expr, $vec:ident, $body:expr, $($variant:ident)*) => {
        match $values {
            $($crate::base::values::Values::$variant($vec) => $body,)*
            #[allow(unreachable_patterns)]
            other => unreachable!("{} is no plain type", other.dtype()),
        }
    };
    ($values:expr, $vec:ident => $body:expr) => {
        $crate::base::values::with_vec!(@ $values, $vec, $body, BF16 Bool C64 C128)
    };
}

pub(crate) use {with_type, with_vec};

impl Dtype {
    /// Bytes per value.
    pub fn size(self) -> usize {
        with_type!(self, T => size_of::<T>())
    }

    /// Whether this is `f16`, `bf16`, `f32` or `f64`.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::BF16 | Self::F32 | Self::F64)
    }

    /// Whether this is `c64` or `c128`.
    pub fn is_complex(self) -> bool {
        matches!(self, Self::C64 | Self::C128)
    }

    /// Whether this is an integer type, `f16`, `f32` or `f64`. Text is parsed to these and printed
    /// from them, and they are what a format holds unless it says otherwise.
    pub fn is_plain(self) -> bool {
        self.as_plain() == Some(self)
    }

    /// The plain type that holds each value of this one exactly. Complex numbers have none.
    pub fn as_plain(self) -> Option<Self> {
        match self {
            Self::Bool => Some(Self::U8),
            Self::BF16 => Some(Self::F32),
            Self::C64 | Self::C128 => None,
            plain => Some(plain),
        }
    }

    /// The type of a kind (`u`, `i`, `f` or `c`) and a size in bytes.
    pub(crate) fn of(kind: char, size: usize) -> Option<Self> {
        Self::ALL.iter().copied().find(|d| d.name().starts_with(kind) && d.size() == size)
    }
}

impl fmt::Display for Dtype {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Dtype {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let named = |d: &Self| [d.name(), d.numpy_name()].contains(&&*text.to_lowercase());
        Self::ALL.iter().copied().find(named).ok_or_else(|| {
            let known = crate::base::wording::listed(Self::ALL, usize::MAX);
            Error::option(format!("unknown dtype \"{text}\": choose from {known}"))
        })
    }
}

impl<T: Element> From<Vec<T>> for Values {
    fn from(values: Vec<T>) -> Self {
        T::wrap(values)
    }
}

impl Values {
    pub(crate) fn new(dtype: Dtype) -> Self {
        with_type!(dtype, T => Vec::<T>::new().into())
    }

    pub(crate) fn from_bytes(dtype: Dtype, bytes: &[u8]) -> Result<Self> {
        let mut values = Self::new(dtype);
        values.push_bytes(bytes)?;
        Ok(values)
    }

    /// Many zeros cost nothing until their pages are first written to.
    pub(crate) fn zeros(dtype: Dtype, len: usize) -> Result<Self> {
        let bytes = len.saturating_mul(dtype.size());
        let zeros = with_type!(dtype, T => bytemuck::try_zeroed_vec::<T>(len).map(Self::from));
        let zeros = zeros.map_err(|()| no_memory(bytes))?;
        require_room_after(bytes).map(|()| zeros)
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        with_vec!(self, vec => vec.len())
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The values' little-endian bytes.
    pub fn as_bytes(&self) -> &[u8] {
        with_vec!(self, vec => bytemuck::cast_slice(vec))
    }

    /// The values' little-endian bytes, to be changed in place.
    pub fn as_bytes_mut(&mut self) -> &mut [u8] {
        with_vec!(self, vec => bytemuck::cast_slice_mut(vec))
    }

    /// The values, if they are of type `T`.
    pub fn as_slice<T: Element>(&self) -> Option<&[T]> {
        let any: &dyn std::any::Any = with_vec!(self, vec => vec);
        any.downcast_ref::<Vec<T>>().map(Vec::as_slice)
    }

    /// The vector, without a copy, if it is of type `T`.
    pub fn into_vec<T: Element>(mut self) -> Option<Vec<T>> {
        let any: &mut dyn std::any::Any = with_vec!(&mut self, vec => vec);
        any.downcast_mut::<Vec<T>>().map(std::mem::take)
    }

    /// One value in the shortest digits that read back exactly.
    pub fn text(&self, index: usize) -> String {
        fn digits<T: featio_numbers::Number>(value: T) -> String {
            let mut text = Vec::new();
            featio_numbers::print_rows(&[value], 1, b' ', b"", None, &mut text);
            String::from_utf8_lossy(&text).into_owned()
        }
        let complex = |real: String, imaginary: String| {
            let sign = if imaginary.starts_with('-') { "" } else { "+" };
            format!("{real}{sign}{imaginary}j")
        };
        match self {
            Self::Bool(vec) => digits(u8::from(bool::from(vec[index]))),
            Self::BF16(vec) => digits(vec[index].to_f32()),
            Self::C64(vec) => complex(digits(vec[index].re), digits(vec[index].im)),
            Self::C128(vec) => complex(digits(vec[index].re), digits(vec[index].im)),
            others => with_vec!(plain others, vec => digits(vec[index])),
        }
    }

    pub(crate) fn reserve(&mut self, more: usize) -> Result<()> {
        let bytes = self.len().saturating_add(more).saturating_mul(self.dtype().size());
        let grows = with_vec!(self, vec => vec.capacity() - vec.len() < more);
        with_vec!(self, vec => vec.try_reserve(more)).map_err(|_| no_memory(bytes))?;
        if grows { require_room_after(bytes) } else { Ok(()) }
    }

    /// Appends little-endian values from bytes of any alignment.
    pub(crate) fn push_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        fn push<T: Element>(vec: &mut Vec<T>, bytes: &[u8]) {
            match bytemuck::try_cast_slice(bytes) {
                Ok(aligned) => vec.extend_from_slice(aligned),
                Err(_) => vec.extend(
                    bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned::<T>),
                ),
            }
        }
        self.reserve(bytes.len() / self.dtype().size())?;
        with_vec!(self, vec => push(vec, bytes));
        Ok(())
    }

    pub(crate) fn remove_front(&mut self, count: usize) {
        with_vec!(self, vec => drop(vec.drain(..count)));
    }
}
