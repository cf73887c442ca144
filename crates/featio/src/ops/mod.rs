//! The operations that the three faces share.

pub mod check;
pub mod compare;
pub mod convert;
pub mod dataset;
mod folder;
pub mod info;
pub mod list;
pub mod pool;
pub mod preview;
pub mod read;
pub mod stats;
