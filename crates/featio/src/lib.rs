//! Opens, checks and converts the feature files that research code leaves behind, from numbers in
//! text, MATLAB arrays and pickles to Kaldi archives, CASIA handwriting and C3D video blobs.
//! [`formats`] lists them all.
//!
//! ```
//! use featio::{Dtype, Input, ReadOptions};
//!
//! let table = Input::from_reader("table.csv", &b"x;y\n1,5;2\n3;4,25\n"[..]);
//! let records = ReadOptions::new().dtype(Dtype::F32).read([table])?;
//! assert_eq!(records.shape(), [2, 2]);
//! assert_eq!(records.as_slice::<f32>(), Some(&[1.5, 2.0, 3.0, 4.25][..]));
//! # Ok::<(), featio::Error>(())
//! ```
//!
//! [`read`] gives the records of a file, a folder or an archive, and [`open`](fn@open) gives its arrays
//! by name. [`write`](fn@write) saves records. [`ReadOptions`] has the options, and a method for each
//! other operation. The library never prints: warnings are part of each result.
//!
//! The features `parquet`, `arrow`, `hdf5` and `spreadsheets` add those formats, and `ndarray` adds array views.
#![deny(unsafe_code)]
#![warn(missing_docs)]

#[cfg(target_endian = "big")]
compile_error!("featio supports little-endian machines only");

#[macro_use]
mod base;
#[cfg(test)]
mod conformance;
mod engine;
mod format;
mod formats;
mod ops;
mod output;
mod records;
mod select;
mod source;
#[cfg(test)]
mod tests;
mod transform;

pub use half::{bf16, f16};
pub use num_complex::{Complex32, Complex64};

pub use crate::base::error::{Error, ErrorKind, Place, Result, Warning, printable};
pub use crate::base::float_mode::with_default_float_mode;
pub use crate::base::limits::Limits;
pub use crate::base::options::{
    Arity, ClassList, Column, Flag, Flags, Layout, Literal, OnError, Per, ReadOptions, Rows, Scope,
    Setting, Shard, WriteOptions,
};
pub use crate::base::temporary::abandon_outputs_and_exit;
pub use crate::base::values::{Bool, Dtype, Element, Values};
pub use crate::format::Format;
pub use crate::format::kit::container::ArrayInfo;
pub use crate::formats::formats;
pub use crate::ops::append::*;
pub use crate::ops::check::{Check, Finding, Unchecked};
pub use crate::ops::compare::*;
pub use crate::ops::dataset::Dataset;
pub use crate::ops::info::{ArraySummary, FileInfo, FileList, Info, InfoOptions, Kind};
pub use crate::ops::list::{read_list, write_list};
pub use crate::ops::memory::MemoryArray;
pub use crate::ops::open::{Array, Container, Item, open};
pub use crate::ops::pool::{Crops, Pooling, Recipe};
pub use crate::ops::preview::Preview;
pub use crate::ops::read::{Batches, read};
pub use crate::ops::stats::Stats;
pub use crate::ops::write::write;
pub use crate::output::{Output, Written};
pub use crate::records::{Annotations, Meta, Positions, Records, RecordsView, SmallArray};
pub use crate::source::{ByteRanges, Input};
