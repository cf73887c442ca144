//! Folders that hold one table: their bookkeeping files, and Hive's `key=value` partitions.

use std::borrow::Cow;
use std::path::is_separator;

use percent_encoding::percent_decode_str;

use crate::base::names::NameDecoder;
use crate::source::{Entry, base_name};

/// What Hive, Spark and PyArrow call the folder of the rows whose key is missing.
const MISSING: &str = "__HIVE_DEFAULT_PARTITION__";

/// What Spark, Hadoop and Dask leave beside the parts. `_temporary` holds unfinished attempts.
#[cfg(feature = "parquet")]
pub fn is_parquet_companion(path: &str) -> bool {
    let name = base_name(path);
    let mut folders = path.split('/').rev().skip(1);
    matches!(name, "_metadata" | "_common_metadata" | "_SUCCESS")
        || name.starts_with("_started_")
        || name.starts_with("_committed_")
        || folders.any(|folder| matches!(folder, "_temporary" | "_spark_metadata"))
}

/// What Hugging Face's `datasets` saves beside its streams. A cache holds the result of a `map` or a
/// `filter`, and is named by a fingerprint, as in `cache-0123456789abcdef_00000_of_00004.arrow`.
pub fn is_arrow_companion(path: &str) -> bool {
    let name = base_name(path);
    let cache = name.strip_prefix("cache-").filter(|rest| rest.ends_with(".arrow"));
    let fingerprint = cache.and_then(|rest| rest.as_bytes().get(..16));
    fingerprint.is_some_and(|own| own.iter().all(u8::is_ascii_hexdigit))
        || matches!(name, "state.json" | "dataset_info.json" | "dataset_dict.json")
}

/// A column that a folder's name holds, with one value for all rows below it.
pub struct Partition {
    pub key: String,
    pub value: Option<String>,
}

impl Partition {
    fn of_folder(folder: &str, names: &NameDecoder) -> Option<Self> {
        // Only what was written with percent signs is still bytes.
        let unescaped = |text: &str| match Cow::from(percent_decode_str(text)) {
            Cow::Borrowed(_) => text.to_owned(),
            Cow::Owned(bytes) => names.decode(&bytes).into_owned(),
        };
        let (key, value) = folder.split_once('=').filter(|(key, _)| !key.is_empty())?;
        Some(Self { key: unescaped(key), value: (value != MISSING).then(|| unescaped(value)) })
    }

    /// A file's partitions, from the innermost outwards. The user may have named a partition's
    /// folder, so those directly around the input count too.
    pub fn of(entry: &Entry, names: &NameDecoder) -> Vec<Self> {
        let inside = entry.name.split(is_separator).rev().skip(1);
        let around = entry.shown.split(is_separator).rev().skip(inside.clone().count() + 1);
        let around = around.filter(|folder| !matches!(*folder, "" | "."));
        let partition = |folder| Self::of_folder(folder, names);
        inside.filter_map(partition).chain(around.map_while(partition)).collect()
    }
}
