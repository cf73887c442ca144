//! One module for each subcommand. Each `run` says whether the data passed.

pub mod check;
pub mod compare;
pub mod convert;
pub mod formats;
pub mod info;
pub mod pool;
pub mod preview;
pub mod show;
