//! Every public item of the last release, used with its types. The check is that this compiles:
//! a line may be added here, but one that has to change is a break for somebody's program.
#![allow(dead_code, clippy::type_complexity)]

use std::borrow::Cow;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use featio::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The type has these public fields, of exactly these types.
macro_rules! fields {
    ($name:ty { $($field:ident: $type:ty),* $(,)? }) => {
        const _: fn(&mut $name) = |value| { $(let _: &mut $type = &mut value.$field;)* };
    };
}

/// Each option is a field and also a setter.
macro_rules! options {
    ($name:ty { $($field:ident: $type:ty),* $(,)? }) => {
        fields!($name { $($field: $type),* });
        const _: fn() -> $name = <$name>::new;
        $(const _: fn($name, $type) -> $name = <$name>::$field;)*
    };
}

/// Each function can be called with these arguments, and gives this result.
macro_rules! calls {
    ($($function:expr => $type:ty;)*) => { $(const _: $type = $function;)* };
}

/// Each of the types has all of the traits.
macro_rules! have {
    ([$($type:ty),*]: $($bounds:tt)*) => {
        const _: fn() = || {
            fn has<T: $($bounds)*>() {}
            $(has::<$type>();)*
        };
    };
}

macro_rules! variants {
    ($name:ident { $($variant:ident)* }) => { $(const _: $name = $name::$variant;)* };
}

macro_rules! elements {
    ($($variant:ident $type:ty),*) => {
        have!([$($type),*]: Element);
        have!([Values]: $(From<Vec<$type>> +)*);
        variants!(Dtype { $($variant)* });
        calls!($(Values::$variant => fn(Vec<$type>) -> Values;)*);
        $(const _: () = assert!(matches!(<$type as Element>::DTYPE, Dtype::$variant));)*
    };
}

elements!(U8 u8, I8 i8, U16 u16, I16 i16, U32 u32, I32 i32, U64 u64, I64 i64, F16 f16, F32 f32, F64 f64);
variants!(ErrorKind { Corrupt Unsupported Limit BadOption Io Interrupted });
variants!(OnError { Fail Skip });
variants!(Per { File Video });
variants!(Layout { ActivityNet });
variants!(Recipe { Mean C3d Sultani Rtfm });

options!(ReadOptions {
    format: Option<String>, dtype: Option<Dtype>, flatten: bool, shape: Option<Vec<i64>>,
    layer: Option<String>, glob: Option<String>, files_from: Option<PathBuf>, key: Option<String>,
    delimiter: Option<String>, decimal_comma: bool, skip_rows: usize, header: Option<bool>,
    columns: Option<Vec<Column>>, label_column: Option<Column>, literal: Option<Literal>,
    label_regex: Option<String>, classes: Option<ClassList>, resize: Option<usize>,
    on_error: OnError, shard: Option<Shard>, threads: Option<usize>, limits: Limits,
});
options!(WriteOptions {
    to: Option<String>, force: bool, decimals: Option<usize>, epsilon: Option<f64>,
    labels_out: Option<PathBuf>, classes_out: Option<PathBuf>, compress: bool,
    layout: Option<Layout>, per: Option<Per>,
});
options!(Literal { comments: Vec<String>, quote: Option<char> });
options!(Pooling { recipe: Recipe, segments: Option<usize> });
options!(Tolerance {
    atol: Option<f64>, rtol: Option<f64>, rel_l2: Option<f64>, max_mismatch: Option<f64>,
});

fields!(Limits {
    header: u64, token: u64, rank: u64, record: u64, nesting: u64, memory: Option<u64>,
});
fields!(Place { byte: Option<u64>, record: Option<u64>, line: Option<u64>, column: Option<u64> });
fields!(Warning { note: bool, file: Option<String>, place: Place, message: String });
fields!(Format { name: &'static str, extensions: &'static [&'static str], about: &'static str });
fields!(Stats {
    min: Option<f64>, max: Option<f64>, mean: Option<f64>, values: u64, zeros: u64, nan: u64,
    infinite: u64, class_counts: indexmap::IndexMap<String, u64>,
});
fields!(Kind {
    format: String, layer: Option<String>, dtype: Dtype, shape: Vec<usize>, varying: bool,
    records: usize, files: usize, videos: Option<usize>, labelled: bool, first: String,
    meta: serde_json::Map<String, serde_json::Value>, meta: Meta, stats: Option<Stats>,
});
fields!(Info { kinds: Vec<Kind>, bytes: u64, passed_over: usize, warnings: Vec<Warning> });
fields!(Preview {
    kind: &'static str, start: usize, records: usize, labels: Vec<Vec<String>>,
    range: Option<(f64, f64)>, warnings: Vec<Warning>,
});
fields!(Difference { offset: usize, index: Vec<usize>, actual: String, expected: String });
fields!(Comparison {
    ok: bool, reasons: Vec<String>, count: usize, mismatches: usize, max_abs_error: f64,
    worst: Option<Difference>, first: Vec<Difference>, rel_l2_error: Option<f64>, atol: f64,
    rtol: f64, tolerance: &'static str, actual_shape: Vec<usize>, expected_shape: Vec<usize>,
    hint: Option<String>, warnings: Vec<Warning>,
});
fields!(Finding {
    severity: &'static str, kind: &'static str, file: String, place: Place, message: String,
});
fields!(Check {
    ok: bool, files: usize, records: usize, passed_over: usize, errors: usize, warnings: usize,
    findings: Vec<Finding>,
});
fields!(Written {
    output: String, format: String, files: usize, records: usize, dtype: Option<Dtype>,
    shape: Option<Vec<usize>>, warnings: Vec<Warning>,
});

type Inputs = Vec<Input>;

calls! {
    read => fn(Input) -> std::result::Result<Records, Error>;
    write => fn(Output, RecordsView, &WriteOptions) -> Result<Written>;
    read_list::<f32> => fn(Input) -> Result<(Vec<f32>, Option<f64>)>;
    write_list::<f32> => fn(Output, &[f32], Option<f64>) -> Result<()>;
    formats => fn() -> &'static [Format];
    printable => fn(&str) -> Cow<'_, str>;
    abandon_outputs_and_exit => fn(i32) -> !;

    ReadOptions::read => fn(&ReadOptions, Inputs) -> Result<Records>;
    ReadOptions::batches => fn(&ReadOptions, Inputs, usize) -> Result<Batches>;
    ReadOptions::info => fn(&ReadOptions, Inputs, bool) -> Result<Info>;
    ReadOptions::glance => fn(&ReadOptions, Inputs) -> Result<(u64, bool)>;
    ReadOptions::columns_of =>
        fn(&ReadOptions, Inputs, &WriteOptions) -> Result<(Columns, Vec<Warning>)>;
    ReadOptions::preview =>
        fn(&ReadOptions, Inputs, (usize, Option<usize>), Output, bool) -> Result<Preview>;
    ReadOptions::write => fn(&ReadOptions, Output, RecordsView, &WriteOptions) -> Result<Written>;
    ReadOptions::convert => fn(&ReadOptions, Inputs, Output, &WriteOptions) -> Result<Written>;
    ReadOptions::dataset =>
        fn(&ReadOptions, Inputs, Option<&Path>) -> Result<(Dataset, Vec<Warning>)>;
    ReadOptions::compare => fn(&ReadOptions, Input, Input, &Tolerance) -> Result<Comparison>;
    ReadOptions::pool => fn(&ReadOptions, Inputs, &Pooling) -> Result<Records>;
    ReadOptions::pool_to =>
        fn(&ReadOptions, Inputs, &Pooling, Output, &WriteOptions) -> Result<Written>;
    ReadOptions::check => fn(&ReadOptions, Inputs, Option<&Path>) -> Result<Check>;
    ReadOptions::on_progress => fn(ReadOptions, fn(u64, u64) -> bool) -> ReadOptions;

    Batches::take_warnings => fn(&mut Batches) -> Vec<Warning>;
    ClassList::Path => fn(PathBuf) -> ClassList;
    ClassList::Labels => fn(Vec<String>) -> ClassList;
    Column::Index => fn(i64) -> Column;
    Column::Name => fn(String) -> Column;
    Format::readable => fn(&Format) -> bool;
    Format::writable => fn(&Format) -> bool;
    Input::from_reader => fn(&'static str, io::Empty) -> Input;
    Input::stdin => fn() -> Input;
    Limits::set => fn(&mut Limits, &str, u64) -> Result<()>;
    Output::stdout => fn() -> Output;
    Shard::new => fn(u64, u64) -> Result<Shard>;

    Error::kind => fn(&Error) -> ErrorKind;
    Error::file => fn(&Error) -> Option<&str>;
    Error::place => fn(&Error) -> Place;
    Error::message => fn(&Error) -> &str;
    Error::hint => fn(&Error) -> Option<&str>;
    Error::io_kind => fn(&Error) -> Option<io::ErrorKind>;
    Error::os_code => fn(&Error) -> Option<i32>;

    Dtype::name => fn(Dtype) -> &'static str;
    Dtype::numpy_name => fn(Dtype) -> &'static str;
    Dtype::size => fn(Dtype) -> usize;
    Dtype::is_float => fn(Dtype) -> bool;

    Values::dtype => fn(&Values) -> Dtype;
    Values::len => fn(&Values) -> usize;
    Values::is_empty => fn(&Values) -> bool;
    Values::as_bytes => fn(&Values) -> &[u8];
    Values::as_slice::<f32> => fn(&Values) -> Option<&[f32]>;
    Values::into_vec::<f32> => fn(Values) -> Option<Vec<f32>>;
    Values::text => fn(&Values, usize) -> String;

    Records::len => fn(&Records) -> usize;
    Records::is_empty => fn(&Records) -> bool;
    Records::dtype => fn(&Records) -> Dtype;
    Records::shape => fn(&Records) -> Vec<usize>;
    Records::values => fn(&Records) -> &Values;
    Records::as_slice::<f32> => fn(&Records) -> Option<&[f32]>;
    |records| records.extents().next() => fn(&Records) -> Option<(Vec<usize>, Range<usize>)>;
    Records::columns => fn(&Records) -> &Columns;
    Records::warnings => fn(&Records) -> &[Warning];
    Records::into_parts => fn(Records) -> (Values, Columns);
    Records::view => fn(&Records) -> RecordsView<'_>;
    |values, shape, columns| RecordsView::new(values, shape, columns) =>
        for<'a> fn(&'a [f32], &[usize], &'a Columns) -> Result<RecordsView<'a>>;

    Columns::new => fn(usize) -> Columns;
    Columns::with_labels => fn(Columns, Vec<&'static str>) -> Result<Columns>;
    Columns::len => fn(&Columns) -> usize;
    Columns::is_empty => fn(&Columns) -> bool;
    Columns::label => fn(&Columns, usize) -> Option<String>;
    Columns::labels => fn(&Columns) -> Option<Vec<String>>;
    Columns::label_codes => fn(&Columns) -> Option<Vec<u32>>;
    Columns::one_per_label => fn(&Columns) -> Columns;
    Columns::classes => fn(&Columns) -> Option<Vec<String>>;
    Columns::label_ids => fn(&Columns) -> Option<Vec<i32>>;
    Columns::sources => fn(&Columns) -> Vec<String>;
    Columns::source_ids => fn(&Columns) -> Vec<i32>;
    Columns::meta => fn(&Columns) -> Vec<Meta>;
    Columns::frames => fn(&Columns) -> Option<&[i64]>;
    Columns::shapes => fn(&Columns) -> Option<(usize, &[i64])>;
    Columns::boxes => fn(&Columns) -> Option<&[i32]>;
    Columns::take => fn(&Columns, &[usize]) -> Columns;
    Columns::append => fn(&mut Columns, &Columns);

    Dataset::len => fn(&Dataset) -> usize;
    Dataset::is_empty => fn(&Dataset) -> bool;
    Dataset::columns => fn(&Dataset) -> &Columns;
    Dataset::is_current => fn(&Dataset) -> bool;
    Dataset::get => fn(&Dataset, &[usize]) -> Result<Records>;
}

#[cfg(feature = "ndarray")]
calls! {
    Records::as_array::<f32> => fn(&Records) -> Option<ndarray::ArrayViewD<'_, f32>>;
}

have!([ReadOptions, WriteOptions, Literal, Pooling, Tolerance, Columns, Limits]:
    Clone + Debug + Default + Serialize + DeserializeOwned + Send + Sync);
have!([Warning, Place, Kind, Info, Stats, Preview, Difference, Comparison, Finding, Check, Written]:
    Clone + Debug + Serialize + Send + Sync);
have!([Records, RecordsView<'static>, Values, Error, Input, Output]: Clone + Debug + Send + Sync);
have!([Dtype, OnError, Per, Layout, Recipe, Shard]:
    Copy + Debug + Eq + FromStr<Err = Error> + Serialize + DeserializeOwned);
have!([Column, ClassList]: Clone + Debug + Eq + Serialize + DeserializeOwned);
have!([ErrorKind, Place, Limits]: Copy + Debug + Eq);
have!([Place, Stats, Preview, Comparison, Check, Written, OnError, Recipe]: Default);
have!([Place, Warning, Finding, Dtype]: Display);
have!([Warning, Values]: PartialEq);
have!([Dtype]: Hash);
have!([Error]: std::error::Error + From<io::Error>);
have!([Batches]: Iterator<Item = Result<Records>> + Send);
have!([Dataset]: Serialize + DeserializeOwned + Send + Sync);
have!([Input, Output]: for<'a> From<&'a str> + for<'a> From<&'a Path> + From<PathBuf>);
have!([Column]: for<'a> From<&'a str>);
have!([Shard]: TryFrom<(u64, u64), Error = Error> + Into<(u64, u64)>);
have!([&'static str]: Setting<Option<String>> + Setting<Option<PathBuf>>);
have!([usize]: Setting<usize> + Setting<Option<usize>>);
