//! A cache that later processes use again.
//!
//! | Bytes | Content |
//! | --- | --- |
//! | Any number | The values, end to end |
//! | Any number | The dataset and its warnings, as JSON |
//! | 8 | The offset of that JSON |
//! | 16 | A hash of that JSON and of the state of the inputs |
//!
//! The file's name stands for the inputs' paths and the options. So when an input changes, the new
//! cache takes the place of the old one.

use std::fs::{self, File};
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use xxhash_rust::xxh3::Xxh3;

use super::Dataset;
use crate::base::error::{Error, Place, Result, Warning};
use crate::base::options::{ClassList, ReadOptions};
use crate::base::phrase::Phrase;
use crate::engine::classes::transform_for;
use crate::ops::shard::{hash, those_set};
use crate::select::state_of;
use crate::source::{Input, Listing, lists_named_by, read_exact_at};

const TRAILER: usize = 24;

/// A warning as it is stored. A dataset that is used again gives the same ones.
#[derive(Serialize, Deserialize)]
struct Said {
    kind: String,
    note: bool,
    file: Option<String>,
    place: Place,
    text: String,
    options: Vec<Range<usize>>,
}

impl From<&Warning> for Said {
    fn from(own: &Warning) -> Self {
        let Phrase { text, options } = own.phrase();
        let (kind, file) = (own.kind.into(), own.file.clone());
        Self { kind, note: own.note, file, place: own.place, text, options }
    }
}

impl From<Said> for Warning {
    fn from(Said { kind, note, file, place, text, options }: Said) -> Self {
        let mut warning = Self::new(kind.leak(), Phrase { text, options }).at(place);
        (warning.note, warning.file) = (note, file);
        warning
    }
}

pub struct LastingCache {
    path: PathBuf,
    /// A hash of the inputs' names, sizes and times of change, and of the version.
    state: String,
}

fn absolute(path: &Path) -> Value {
    json!(std::path::absolute(path).ok().map(|path| path.to_string_lossy().into_owned()))
}

/// What is asked for, in a form that is the same in any working directory.
fn request(paths: &[&Path], options: &ReadOptions, how: Value) -> Value {
    let mut rest = ReadOptions { threads: None, ..options.clone() };
    let classes =
        match rest.classes.take_if(|own| matches!(own, ClassList::Path(own) if own.exists())) {
            Some(ClassList::Path(path)) => Some(path),
            _ => None,
        };
    let lists = [rest.files_from.take(), rest.labels.take(), rest.ids.take(), classes];
    let lists = lists.map(|list| list.as_deref().map(absolute));
    let allowed = Vec::from_iter(rest.allow_path.drain(..).map(|path| absolute(&path)));
    let inputs = Vec::from_iter(paths.iter().map(|path| absolute(path)));
    json!([inputs, lists, allowed, those_set(&rest), how])
}

impl LastingCache {
    /// The cache in `folder` for these inputs, unless one is a stream, which has no state to compare.
    /// `how` is all else that decides what the dataset holds. An error is left to the reading.
    pub fn of(folder: &Path, inputs: &[Input], options: &ReadOptions, how: Value) -> Option<Self> {
        let paths = inputs.iter().map(Input::path).collect::<Option<Vec<_>>>()?;
        let lists = lists_named_by(options);
        let is_stream = |path: &Path| {
            path.starts_with("/dev/stdin") || (path.exists() && !path.is_file() && !path.is_dir())
        };
        if paths.iter().copied().chain(lists.iter().map(PathBuf::as_path)).any(is_stream) {
            return None;
        }
        let entries = Listing::new(inputs.to_vec(), options).ok()?.entries;
        let files = entries.iter().map(|entry| {
            let state = entry.path().map(|path| json!([absolute(path), state_of(path)]));
            (!entry.is_stream()).then(|| hash(&json!([entry.name, state])))
        });
        let files = files.collect::<Option<Vec<_>>>()?;
        let lists = Vec::from_iter(lists.iter().map(|path| state_of(path)));
        let classes = transform_for(options).ok()?.classes;
        let state = hash(&json!([env!("CARGO_PKG_VERSION"), files, lists, classes]));

        // Within an input, only a hidden file is not read as a part of it.
        let real = folder.canonicalize().ok()?;
        let is_within =
            paths.iter().any(|own| own.canonicalize().is_ok_and(|own| real.starts_with(own)));
        let dot = if is_within { "." } else { "" };
        let name = format!("{dot}featio-{}.cache", hash(&request(&paths, options, how)));
        Some(Self { path: real.join(name), state })
    }

    fn trailer(&self, start: u64, index: &[u8]) -> Vec<u8> {
        let mut hasher = Xxh3::new();
        hasher.update(index);
        hasher.update(self.state.as_bytes());
        [&start.to_le_bytes()[..], &hasher.digest128().to_le_bytes()].concat()
    }

    /// The dataset that an earlier run stored, if that is whole and its inputs are as they were.
    pub fn load(&self) -> Option<(Dataset, Vec<Warning>)> {
        let file = File::open(&self.path).ok()?;
        let end = file.metadata().ok()?.len().checked_sub(TRAILER as u64)?;
        let mut trailer = [0; TRAILER];
        read_exact_at(&file, &mut trailer, end).ok()?;
        let start = u64::from_le_bytes(*trailer.first_chunk()?);
        let len = usize::try_from(end.checked_sub(start)?).ok()?;
        let mut index = Vec::new();
        index.try_reserve_exact(len).ok()?;
        index.resize(len, 0);
        read_exact_at(&file, &mut index, start).ok()?;
        if self.trailer(start, &index) != trailer {
            return None;
        }
        let (mut dataset, said): (Dataset, Vec<Said>) = serde_json::from_slice(&index).ok()?;
        // Among these are the files that the inputs name, which no listing shows.
        dataset.storage.require_unchanged_inputs().ok()?;
        dataset.storage.use_cache(&self.path, file.into()).ok()?;
        Some((dataset, said.into_iter().map(Warning::from).collect()))
    }

    /// Makes the dataset's cache last, if it has one.
    pub fn store(&self, dataset: &mut Dataset, warnings: &[Warning]) -> Result<()> {
        if dataset.storage.scratch.is_none() {
            return Ok(());
        }
        let said = Vec::from_iter(warnings.iter().map(Said::from));
        // JSON cannot spell a path that is not Unicode. Such a dataset keeps its cache to itself.
        let Ok(index) = serde_json::to_vec(&(&*dataset, said)) else { return Ok(()) };
        let Some(mut scratch) = dataset.storage.scratch.take() else { return Ok(()) };
        let file = scratch.file().clone();
        let store = || {
            let trailer = self.trailer(file.metadata()?.len(), &index);
            scratch.write_all(&index)?;
            scratch.write_all(&trailer)?;
            // The hash does not cover the values, so they must be on disk before the name is.
            file.sync_data()?;
            fs::rename(scratch.into_named()?.path(), &self.path)?;
            dataset.storage.use_cache(&self.path, file)
        };
        store().map_err(|error: Error| error.in_file(self.path.display()))
    }
}
