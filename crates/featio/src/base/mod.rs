//! What every other layer may use: errors, values, limits, options, wording, threads and
//! temporary files.

// This comes first, since the modules below use its macro.
#[macro_use]
pub mod phrase;

pub mod error;
pub mod float_mode;
pub mod limits;
pub mod memory;
pub mod names;
pub mod options;
pub mod pages;
pub mod parallel;
pub mod paths;
pub mod scratch;
pub mod temporary;
pub mod values;
pub mod warning;
pub mod wording;
