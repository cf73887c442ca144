//! Filling the array of a `read`.
//!
//! All threads write into one [`SharedArray`]. [`task`] is the general way, and [`alike`] is a
//! short cut past the engine for many small files.

mod alike;
mod shared_array;
mod task;

pub use self::shared_array::SharedArray;
pub(super) use self::task::fill_from;
