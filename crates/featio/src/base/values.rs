//! The eleven element types, and a vector of any one of them.

use std::fmt;
use std::str::FromStr;

use half::f16;
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::memory::{no_memory, require_room_after};

mod sealed {
    pub trait Sealed: bytemuck::Pod + featio_numbers::Number {
        fn wrap(values: Vec<Self>) -> super::Values;
    }
}

/// A Rust type that featio can deliver: the integers up to 64 bits, `f16`, `f32` and `f64`.
pub trait Element: sealed::Sealed {
    /// The matching [`Dtype`].
    const DTYPE: Dtype;
}

macro_rules! element_types {
    ($($variant:ident $type:ident $numpy:literal,)*) => {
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
                match self { $(Self::$variant => stringify!($type),)* }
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
    U8 u8 "uint8", I8 i8 "int8", U16 u16 "uint16", I16 i16 "int16", U32 u32 "uint32",
    I32 i32 "int32", U64 u64 "uint64", I64 i64 "int64",
    F16 f16 "float16", F32 f32 "float32", F64 f64 "float64",
}

/// Evaluates `$body` with `$T` naming the Rust type of a run-time [`Dtype`].
macro_rules! with_type {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::base::values::with_type!(@ $dtype, $T, $body, U8 u8, I8 i8, U16 u16, I16 i16, U32 u32,
            I32 i32, U64 u64, I64 i64, F16 half::f16, F32 f32, F64 f64)
    };
    (@ $dtype:expr, $T:ident, $body:expr, $($variant:ident $type:ty),*) => {
        match $dtype { $($crate::base::values::Dtype::$variant => { type $T = $type; $body })* }
    };
}

/// Evaluates `$body` with `$vec` bound to the vector inside [`Values`].
macro_rules! with_vec {
    ($values:expr, $vec:ident => $body:expr) => {
        $crate::base::values::with_vec!(@ $values, $vec, $body, U8 I8 U16 I16 U32 I32 U64 I64 F16 F32 F64)
    };
    (@ $values:expr, $vec:ident, $body:expr, $($variant:ident)*) => {
        match $values { $($crate::base::values::Values::$variant($vec) => $body,)* }
    };
}
pub(crate) use {with_type, with_vec};

impl Dtype {
    /// Bytes per value.
    pub fn size(self) -> usize {
        with_type!(self, T => size_of::<T>())
    }

    /// Whether this is `f16`, `f32` or `f64`.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// The type of a kind (`u`, `i` or `f`) and a size in bytes.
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
        let mut text = Vec::new();
        with_vec!(self, vec => {
            featio_numbers::print_rows(&vec[index..=index], 1, b' ', b"", None, &mut text)
        });
        String::from_utf8_lossy(&text).into_owned()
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
