//! Filling the array of a `read`.
//!
//! All threads write into one [`SharedArray`]. [`sized`] gives a thread long parts of it where
//! headers tell their size, and [`alike`] is a short cut past the engine for many small files.

mod alike;
mod shared_array;
mod sized;

pub use self::shared_array::SharedArray;
pub(super) use self::sized::{ExpectedSize, FillTask};
