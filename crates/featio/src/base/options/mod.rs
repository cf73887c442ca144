//! The options that the library, the command and the Python package share.

pub(crate) mod flags;
mod parts;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::flags::{Arity, Flag, Flags, Scope};
pub use self::parts::{Rows, Shard};
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::base::values::Dtype;

/// Declares an options struct whose fields can be assigned, or set in a chain.
///
/// This is the one place where an option is declared. A field that ends in `= Scope("name" "VALUE")`
/// is also the command's flag `--name VALUE`, and its documentation is the flag's help.
macro_rules! options {
    ($(#[$doc:meta])* $name:ident {
        $($(#[doc = $about:literal])* $field:ident: $type:ty $(= $scope:ident($flag:literal $($value:literal)?))?,)*
    } $({ $($extra:tt)* })?) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[doc = $about])* pub $field: $type,)*
            $($($extra)*)?
        }

        impl $name {
            /// The defaults.
            pub fn new() -> Self {
                Self::default()
            }

            $(
                $(#[doc = $about])*
                #[must_use]
                pub fn $field(mut self, value: impl $crate::base::options::Setting<$type>) -> Self {
                    self.$field = value.into_setting();
                    self
                }
            )*
        }

        // Some structs have no flags, and most have none that only some formats take.
        #[allow(dead_code, unused_imports, unused_variables, non_upper_case_globals, unused_mut)]
        #[allow(clippy::match_single_binding)]
        const _: () = {
            use $crate::base::options::flags::{Flag, FlagValue, Flags, Scope};

            struct Help;
            impl Help {
                $(const $field: &[&str] = &[$($about),*];)*
            }

            impl Flags for $name {
                const FLAGS: &'static [Flag] = &[$($(Flag {
                    field: stringify!($field),
                    name: $flag,
                    value_name: concat!("" $(, $value)?),
                    help: Help::$field,
                    scope: Scope::$scope,
                    arity: <$type as FlagValue>::ARITY,
                    words: <$type as FlagValue>::WORDS,
                },)?)*];

                fn set_flag(&mut self, name: &str, value: &std::ffi::OsStr) -> $crate::Result<()> {
                    match name {
                        $($($flag => FlagValue::set(&mut self.$field, value),)?)*
                        _ => panic!("there is no flag {name}"),
                    }
                }
            }

            impl $name {
                /// The flags that are set, among those that only some formats take.
                pub(crate) fn given_for_some_formats(&self) -> Vec<&'static str> {
                    let mut given = Vec::new();
                    $($(if Scope::$scope != Scope::All && self.$field != <$type>::default() {
                        given.push($flag);
                    })?)*
                    given
                }

                /// Gives the option of this flag its default.
                pub(crate) fn reset(&mut self, flag: &str) {
                    $($(if flag == $flag {
                        self.$field = Default::default();
                    })?)*
                }
            }
        };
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
        format: Option<String> = All("from" "FORMAT"),
        /// The format of files that detection does not recognise, such as raw-f32.
        fallback: Option<String> = All("fallback" "FORMAT"),
        /// The type to deliver: u8 i8 u16 i16 u32 i32 u64 i64 f16 bf16 f32 f64 bool c64 c128.
        /// Default: f64 for text, and else the file's.
        dtype: Option<Dtype> = All("dtype" "TYPE"),
        /// Keep a matrix sparse, or make it so.
        sparse: bool = All("sparse"),
        /// Make each record a vector.
        flatten: bool = All("flatten"),
        /// Give all values this shape, such as -1,512, where -1 stands for as many as fit.
        shape: Option<Vec<i64>> = All("shape" "SIZES"),
        /// Reverse each array's axes, for features that are kept in columns.
        transpose: bool = All("transpose"),
        /// Read only these records, counted from 0.
        rows: Option<Rows> = All("rows" "START:END"),
        /// Read only the C3D layer with this extension, such as fc6-1.
        layer: Option<String> = All("layer" "LAYER"),
        /// Read only the files whose name or path matches.
        globs: Vec<String> = All("glob" "PATTERN"),
        /// Read the inputs that this file lists, one a line.
        files_from: Option<PathBuf> = All("files-from" "FILE"),
        /// Let an input name files below this folder too, as HDF5's links do.
        allow_path: Vec<PathBuf> = All("allow-path" "DIR"),
        /// The encoding of text, and of the names in an archive or container that does not state
        /// one, such as gbk. Default: UTF-8.
        encoding: Option<String> = All("encoding" "NAME"),
        /// Stack or compare columns by position, although their names differ.
        ignore_names: bool = All("ignore-names"),
        /// Take labels from a list of lines such as v1,run. Each names a source or an id, and records
        /// that it does not name are left out.
        labels: Option<PathBuf> = All("labels" "FILE"),
        /// Take each label from its source's name: '^(run|walk)/' labels run/v1 as run.
        label_regex: Option<String> = All("label-regex" "PATTERN"),
        /// Keep only these labels, numbered in this order: a file with one a line, an earlier output,
        /// or gb2312-1 for the 3,755 commonest Chinese characters.
        classes: Option<ClassList> = All("classes" "FILE"),
        /// Give the records the ids that this file lists, one a line.
        ids: Option<PathBuf> = All("ids" "FILE"),
        /// Turn bitmaps and pen traces into N by N images.
        resize: Option<usize> = All("resize" "N"),
        /// Stop at a bad file, or leave it out with a warning. Default: fail.
        on_error: OnError = All("on-error" "ACTION"),
        /// Threads to use. Results never depend on it. Default: all cores.
        threads: Option<usize> = All("threads" "N"),
        /// Change a ceiling on what an input may ask for: header, token, rank, record, nesting,
        /// expansion, window or memory.
        limits: Limits = All("limit" "NAME=N"),
        /// Pass over this many bytes at the start of a raw dump.
        skip_bytes: u64 = Some("skip-bytes" "N"),
        /// The type of the values in a string of bytes or of base64: a TFRecord's feature, an LMDB's
        /// value or a cell.
        bytes_as: Option<Dtype> = Some("bytes-as" "TYPE"),
        /// Do not apply netCDF's scale, offset and fill value.
        as_stored: bool = Some("as-stored"),

        /// The array to read from a container. A pattern such as '*/feat' reads all that match, one
        /// after the other. Default: data, or the only one.
        key: Option<String> = Containers("key" "NAME"),
        /// The array of a container that holds the labels.
        label_key: Option<String> = Containers("label-key" "NAME"),
        /// The array or column, by name or number, that has each record's id.
        id_key: Option<String> = Containers("id-key" "NAME"),
        /// Carry this array or column along as a field, with a row for each record.
        fields: Vec<String> = Containers("with" "NAME"),
        /// Keep these columns, in this order: numbers from 0, names or ranges, such as 0,speed,4:8.
        columns: Option<Vec<Column>> = Containers("columns" "LIST"),
        /// The column that holds labels, by number or name.
        label_column: Option<Column> = Containers("label-column" "COLUMN"),
        /// Convert, compare or check by name just the arrays that match.
        array_patterns: Vec<String> = Containers("arrays" "PATTERN"),
        /// Change the names of the input's arrays, or of those of compare's first side.
        rename: Vec<String> = Containers("rename" "REGEX=TEXT"),

        /// The separator: one character, tab or space. Default: find out.
        delimiter: Option<String> = Text("delimiter" "CHAR"),
        /// Read 1,5 as one and a half.
        decimal_comma: bool = Text("decimal-comma"),
        /// Pass over this many lines at the top.
        skip_rows: usize = Text("skip-rows" "N"),
        /// Pass over this many lines at the end, not counting blank ones.
        skip_footer: usize = Text("skip-footer" "N"),
        /// Read this as a missing value too. A number matches by value.
        missing: Vec<String> = Text("missing" "TOKEN"),
        /// The first row names the columns. Default: find out.
        header: Option<bool> = Text("header"),

        /// Read text by fixed rules, as `numpy.loadtxt` does.
        literal: Option<Literal>,
        /// Read only one of several consecutive parts.
        shard: Option<Shard>,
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
        /// Whether `dtype` is only that of the output's format, and not one that the user asked for.
        #[serde(skip)]
        pub(crate) dtype_is_implied: bool,
        /// Whether the caller will read records in any order, so that a scan is to offer that.
        #[serde(skip)]
        pub(crate) wants_any_rows: bool,
        /// Whether the result will hold the values of the one input file as they are, so that a
        /// format may make all of them at once.
        #[serde(skip)]
        pub(crate) holds_all: bool,
        /// Whether each file gets a result of its own, and so reads as it would if it were alone.
        #[serde(skip)]
        pub(crate) keeps_files_apart: bool,
        /// Whether an option that no file has a use for is dropped instead of refused, because the
        /// caller has other inputs that it may be meant for.
        #[serde(skip)]
        pub(crate) drops_unused_options: bool,
        /// Whether the columns of a table that are not its values, labels or ids become fields,
        /// because the output can hold them.
        #[serde(skip)]
        pub(crate) carries_other_columns: bool,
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

    /// Only the options that say how a file is decoded, without those that choose or change records.
    pub(crate) fn for_opening(&self) -> Self {
        Self {
            key: None,
            label_key: None,
            id_key: None,
            fields: Vec::new(),
            columns: None,
            label_column: None,
            array_patterns: Vec::new(),
            rename: Vec::new(),
            labels: None,
            label_regex: None,
            classes: None,
            ids: None,
            transpose: false,
            sparse: false,
            rows: None,
            shape: None,
            shard: None,
            keeps_files_apart: true,
            holds_all: false,
            ..self.clone()
        }
    }

    /// Whether a number may overflow or lose digits, which it may only in a type that was asked for.
    pub(crate) fn allows_losses(&self) -> bool {
        self.dtype.is_some() && !self.dtype_is_implied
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
        to: Option<String> = All("to" "FORMAT"),
        /// Write one output for each file or video into a folder.
        per: Option<Per> = All("per" "UNIT"),
        /// Digits after the point in text. Default: the shortest that read back exactly.
        decimals: Option<usize> = Some("decimals" "N"),
        /// Start text with the line "# X", the tolerance for comparing. Default: the input's.
        epsilon: Option<f64>,
        /// Leave out the line "# X", even if the input has one.
        no_epsilon: bool,
        /// Compress npz, MAT, Parquet, Arrow or HDF5.
        compress: bool = Some("compress"),
        /// Write HDF5 with a group for each video.
        layout: Option<Layout> = Some("layout" "LAYOUT"),
        /// Also write each record's label to this file, one a line.
        labels_out: Option<PathBuf> = All("labels-out" "FILE"),
        /// Also write the class list to this file, one a line.
        classes_out: Option<PathBuf> = All("classes-out" "FILE"),
        /// Replace an existing output.
        force: bool = All("force"),
    } {
        /// Ends each row of text with a space, as MATLAB's `fprintf('%f ')` does.
        #[serde(skip)]
        pub(crate) space_after_last: bool,
        /// Whether the caller has given the labels, so that an output without them is an error.
        pub(crate) needs_labels: bool,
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

        impl $name {
            /// How each value is spelt.
            pub const WORDS: &'static [&'static str] = &[$($word),*];
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<Self> {
                match text.to_lowercase().as_str() {
                    $($word => Ok(Self::$variant),)*
                    _ => Err($crate::Error::option(format!("choose from {}", Self::WORDS.join(", ")))),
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
