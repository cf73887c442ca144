//! The options that the library, the command and the Python package share.

mod particular;
mod parts;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::particular::FormatOption;
pub use self::parts::{Rows, Shard};
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::base::values::Dtype;

/// Declares an options struct whose fields can be assigned, or set in a chain.
macro_rules! options {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $field:ident: $type:ty,)* }
     $({ $($extra:tt)* })?) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$about])* pub $field: $type,)*
            $($($extra)*)?
        }

        impl $name {
            /// The defaults.
            pub fn new() -> Self {
                Self::default()
            }

            $(
                $(#[$about])*
                #[must_use]
                pub fn $field(mut self, value: impl $crate::base::options::Setting<$type>) -> Self {
                    self.$field = value.into_setting();
                    self
                }
            )*
        }
    };
}
pub(crate) use options;

/// What an option's setter takes: its own type, a bare value for an `Option`, or `&str` for text.
pub trait Setting<T> {
    /// The value to store.
    fn into_setting(self) -> T;
}

impl<T> Setting<T> for T {
    fn into_setting(self) -> T {
        self
    }
}

impl<T> Setting<Option<T>> for T {
    fn into_setting(self) -> Option<T> {
        Some(self)
    }
}

impl Setting<Option<String>> for &str {
    fn into_setting(self) -> Option<String> {
        Some(self.into())
    }
}

impl Setting<Option<PathBuf>> for &str {
    fn into_setting(self) -> Option<PathBuf> {
        Some(self.into())
    }
}

options! {
    /// How to read. The same options serve every operation.
    ///
    /// ```no_run
    /// use featio::{Dtype, ReadOptions};
    /// let clips = ReadOptions::new().layer("fc6-1").flatten(true).dtype(Dtype::F64).read(["clips"])?;
    /// # Ok::<(), featio::Error>(())
    /// ```
    ReadOptions {
        /// The format's name, to skip detection.
        format: Option<String>,
        /// The type to deliver. Text defaults to `f64`; binary data keeps its own.
        dtype: Option<Dtype>,
        /// Makes each record a vector.
        flatten: bool,
        /// Takes all values as one run and gives them this shape. One size may be -1.
        shape: Option<Vec<i64>>,
        /// Reads only the C3D layer with this extension.
        layer: Option<String>,
        /// Reads only the files whose name or path matches one of these patterns.
        globs: Vec<String>,
        /// A file that lists more inputs, one a line.
        files_from: Option<PathBuf>,
        /// Folders whose files an input may name, as HDF5's links do. It may always name those
        /// below its own folder and below the folders that are inputs.
        allow_path: Vec<PathBuf>,
        /// The encoding of text, and of the names in an archive or container that does not state
        /// one. Default: UTF-8, with other bytes spelt like `\xb0`.
        encoding: Option<String>,
        /// The array to read from a container. Default: `data`, or the only one. With `*`, every
        /// array that matches is one source.
        key: Option<String>,
        /// The array of a container that holds the labels.
        label_key: Option<String>,
        /// Reverses each array's axes, for features that are kept in columns.
        transpose: bool,
        /// The format of files that detection does not recognise.
        fallback: Option<String>,
        /// Bytes to pass over at the start of a raw dump.
        skip_bytes: u64,
        /// Reads only these records.
        rows: Option<Rows>,
        /// The separator of a text file: one character, `tab` or `space`.
        delimiter: Option<String>,
        /// Reads `1,5` as one and a half.
        decimal_comma: bool,
        /// Lines to pass over at the top of a text file.
        skip_rows: usize,
        /// Lines that are not blank to pass over at the end of a text file.
        skip_footer: usize,
        /// More spellings of a missing value in text. A number matches by value.
        missing: Vec<String>,
        /// Whether a text file has column names. Default: find out.
        header: Option<bool>,
        /// The columns to keep, in this order.
        columns: Option<Vec<Column>>,
        /// The column that holds labels.
        label_column: Option<Column>,
        /// Reads text by fixed rules, as `numpy.loadtxt` does.
        literal: Option<Literal>,
        /// Labels each record with the first group that this matches in its source's name.
        label_regex: Option<String>,
        /// A file with a source's name and its label on each line. Other sources are left out.
        labels: Option<PathBuf>,
        /// Keeps only these labels, numbered in this order.
        classes: Option<ClassList>,
        /// Turns bitmaps and pen traces into square images with this side.
        resize: Option<usize>,
        /// What to do with a bad file.
        on_error: OnError,
        /// Reads only one of several consecutive parts.
        shard: Option<Shard>,
        /// Default: all cores. Results never depend on it.
        threads: Option<usize>,
        /// Ceilings on what an input may ask for.
        limits: Limits,
    } {
        #[serde(skip)]
        pub(crate) progress: Option<Hook>,
        /// The bytes to aim for in a piece, for tests of where pieces end.
        #[serde(skip)]
        pub(crate) piece_bytes: Option<usize>,
        /// Whether each source is treated alone, so that its records need not be like the others'.
        #[serde(skip)]
        pub(crate) sources_may_differ: bool,
        /// Whether the caller stops after the first records, however many a header promises.
        #[serde(skip)]
        pub(crate) stops_early: bool,
    }
}

impl ReadOptions {
    /// Calls `hook(bytes done, bytes in all)` now and then, from any thread. The total is 0 when
    /// it is unknown. Returning `false` stops the work.
    #[must_use]
    pub fn on_progress(mut self, hook: impl Fn(u64, u64) -> bool + Send + Sync + 'static) -> Self {
        self.progress = Some(Hook(Arc::new(hook)));
        self
    }

    /// Whether the records get their labels from their sources' names.
    pub(crate) fn labels_by_name(&self) -> bool {
        self.label_regex.is_some() || self.labels.is_some()
    }

    /// Whether the records of one file may differ in shape, since they do not become one array as
    /// they are.
    pub(crate) fn allows_mixed_shapes(&self) -> bool {
        self.shape.is_some() || self.sources_may_differ
    }

    pub(crate) fn report(&self, done: u64, total: u64) -> Result<()> {
        match &self.progress {
            Some(hook) if !hook.0(done, total) => Err(crate::Error::interrupted()),
            _ => Ok(()),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Hook(Arc<dyn Fn(u64, u64) -> bool + Send + Sync>);

impl fmt::Debug for Hook {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Hook")
    }
}

options! {
    /// How to write.
    WriteOptions {
        /// The format's name. Default: by the output's extension.
        to: Option<String>,
        /// Replaces an existing output.
        force: bool,
        /// Digits after the point in text. Default: the shortest that read back exactly.
        decimals: Option<usize>,
        /// The tolerance for the `# X` first line of text. Default: the input's.
        epsilon: Option<f64>,
        /// Leaves out the `# X` line, even if the input has one.
        no_epsilon: bool,
        /// Also writes each record's label to this file, one a line.
        labels_out: Option<PathBuf>,
        /// Also writes the class list to this file, one a line.
        classes_out: Option<PathBuf>,
        /// Compresses npz, Parquet, Arrow and HDF5.
        compress: bool,
        /// Another layout for HDF5.
        layout: Option<Layout>,
        /// Writes one output for each file or video into a folder.
        per: Option<Per>,
    } {
        /// Ends each row of text with a space, as MATLAB's `fprintf('%f ')` does.
        #[serde(skip)]
        pub(crate) space_after_last: bool,
    }
}

options! {
    /// Fixed rules for text: no titles, headers, missing values or guessed separators.
    Literal {
        /// Each of these begins a comment, anywhere in a line.
        comments: Vec<String>,
        /// The character that may enclose a field.
        quote: Option<char>,
    }
}

/// A column of a table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Column {
    /// Counted from 0; negative from the end.
    Index(i64),
    /// A name from the header, or a range such as `2:10`.
    Name(String),
}

impl From<&str> for Column {
    fn from(text: &str) -> Self {
        text.trim().parse().map_or_else(|_| Self::Name(text.trim().into()), Self::Index)
    }
}

/// Where a class list comes from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum ClassList {
    /// `gb2312-1`, a file with one label a line, or an earlier output.
    Path(PathBuf),
    /// The labels themselves.
    Labels(Vec<String>),
}

/// Declares an enum that the command and Python spell as a word.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident $word:literal,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        $(#[$doc])*
        #[non_exhaustive]
        pub enum $name {
            $($(#[$about])* #[serde(rename = $word)] $variant,)*
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<Self> {
                match text.to_lowercase().as_str() {
                    $($word => Ok(Self::$variant),)*
                    _ => Err($crate::Error::option(format!("choose from {}", [$($word),*].join(", ")))),
                }
            }
        }
    };
}
pub(crate) use words;

words! {
    /// What to do with a bad file.
    #[derive(Default)]
    OnError {
        /// Stop with an error.
        #[default]
        Fail "fail",
        /// Leave the whole file out, with a warning.
        Skip "skip",
    }
}

words! {
    /// What gets an output of its own.
    Per {
        /// Each input file.
        File "file",
        /// Each video's clips.
        Video "video",
    }
}

words! {
    /// A layout of an HDF5 file that other tools expect.
    Layout {
        /// A group per video, each holding `c3d_features`.
        ActivityNet "activitynet",
    }
}
