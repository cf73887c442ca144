//! Random access to records that stay on disk.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result, Warning};
use crate::base::options::ReadOptions;
use crate::base::temporary::Temporary;
use crate::base::values::Values;
use crate::engine::{Joiner, Mode, Plan};
use crate::records::{Chunk, Columns, Data, Records, Schema};
use crate::source::{Disk, Input, read_exact_at};
use crate::transform::Transform;

const MOST_OPEN: usize = 16;

/// Records at even distances in one file: the first record, the file, its offset, the distance.
#[derive(Serialize, Deserialize)]
struct EvenRecords(usize, usize, u64, u64);

/// A file that records lie in, as it was when they were indexed.
#[derive(Serialize, Deserialize, PartialEq)]
struct Store {
    path: PathBuf,
    size: u64,
    modified: Option<SystemTime>,
}

impl Store {
    fn of(path: &Path) -> Result<(Self, File)> {
        let opened = || {
            let file = File::open(path)?;
            let about = file.metadata()?;
            Ok((
                Self {
                    path: std::path::absolute(path)?,
                    size: about.len(),
                    modified: about.modified().ok(),
                },
                file,
            ))
        };
        opened().map_err(|error: std::io::Error| Error::from(error).in_file(path.display()))
    }
}

/// An index of records, any of which can be read with one system call.
///
/// Building it reads the inputs once. Records that lie plainly in a file are then read in place.
/// The others, such as those in a compressed archive or in text, are decoded into one cache file,
/// which goes when the dataset is dropped. A serialised copy uses the same files.
#[derive(Serialize, Deserialize)]
pub struct Dataset {
    /// The records as they are stored, before `options` casts or resizes them.
    schema: Schema,
    columns: Columns,
    options: ReadOptions,
    stores: Vec<Store>,
    stretches: Vec<EvenRecords>,
    #[serde(skip)]
    open: Mutex<Vec<(usize, Arc<File>)>>,
    #[serde(skip)]
    _cache: Option<Temporary>,
}

#[derive(Default)]
struct Indexer {
    paths: Vec<PathBuf>,
    numbers: HashMap<PathBuf, usize>,
    stretches: Vec<EvenRecords>,
    records: usize,
    cache: Option<(Temporary, BufWriter<File>)>,
    cached: u64,
}

impl Indexer {
    fn number(&mut self, path: &Path) -> usize {
        *self.numbers.entry(path.to_owned()).or_insert_with(|| {
            self.paths.push(path.to_owned());
            self.paths.len() - 1
        })
    }

    fn add(&mut self, file: usize, offset: u64) {
        match self.stretches.last_mut() {
            Some(EvenRecords(first, of, start, step))
                if *of == file && offset >= *start && self.records == *first + 1 =>
            {
                *step = offset - *start
            }
            Some(EvenRecords(first, of, start, step))
                if *of == file && offset == *start + (self.records - *first) as u64 * *step => {}
            _ => self.stretches.push(EvenRecords(self.records, file, offset, 0)),
        }
        self.records += 1;
    }

    /// Appends the chunk's values to the cache, and returns the cache's number.
    fn cache(&mut self, chunk: &Chunk, folder: Option<&Path>) -> Result<usize> {
        let fresh = || {
            Temporary::spool(folder)
                .map(|(temporary, file)| (temporary, BufWriter::with_capacity(1 << 18, file)))
        };
        let (temporary, mut out) = self.cache.take().map_or_else(fresh, Ok)?;
        let written =
            chunk.parts().try_for_each(|part| out.write_all(part)).and_then(|()| out.flush());
        written.map_err(|error| Error::from(error).in_file(temporary.path().display()))?;
        let number = self.number(temporary.path());
        self.cache = Some((temporary, out));
        Ok(number)
    }
}

impl ReadOptions {
    /// Indexes the inputs for random access. The cache, if one is needed, goes into `cache_folder`
    /// or else the system's temporary folder.
    pub fn dataset(
        &self,
        inputs: impl IntoIterator<Item = impl Into<Input>>,
        cache_folder: Option<&Path>,
    ) -> Result<(Dataset, Vec<Warning>)> {
        let plan = Arc::new(Plan::for_one_array(inputs, self)?);
        // New records do not start where the old ones did, so they all go through the cache.
        let reshaped = self.shape.is_some();
        let mut joiner = Joiner::new(&plan, if reshaped { Mode::Decode } else { Mode::Index })?;
        let (mut indexer, mut columns, mut schema) = (Indexer::default(), Columns::default(), None);
        joiner.run(usize::MAX, None, |chunk, origin| {
            let lasting =
                origin.as_ref().filter(|(disk, _)| matches!(**disk, Disk::Path(_)) && !reshaped);
            if let (Some((disk, start)), Data::Spans(..)) = (lasting, &chunk.data) {
                let file = indexer.number(disk.path());
                chunk
                    .record_spans()
                    .into_iter()
                    .for_each(|span| indexer.add(file, start + span.start as u64));
            } else if chunk.value_count() > 0 || chunk.columns.len > 0 {
                let file = indexer.cache(&chunk, cache_folder)?;
                for record in 0..chunk.columns.len {
                    indexer.add(file, indexer.cached);
                    indexer.cached += (chunk.schema.values_in(&chunk.columns, record..record + 1)
                        * chunk.schema.dtype.size()) as u64;
                }
            }
            columns.append(&chunk.columns);
            schema.get_or_insert(chunk.schema);
            Ok(())
        })?;
        let (schema, mut options) = (schema.expect("every file gives a chunk"), ReadOptions::new());
        if !reshaped {
            options = options.dtype(self.dtype).resize(self.resize).flatten(self.flatten);
        }
        Transform::of_values(&options).schema_after(&schema)?;
        columns.classes = columns.class_table();
        let stores =
            indexer.paths.iter().map(|path| Ok(Store::of(path)?.0)).collect::<Result<_>>()?;
        let (stretches, _cache) =
            (indexer.stretches, indexer.cache.map(|(temporary, _)| temporary));
        Ok((
            Dataset { schema, columns, options, stores, stretches, open: Mutex::default(), _cache },
            joiner.take_warnings(),
        ))
    }
}

impl Dataset {
    /// The number of records.
    pub fn len(&self) -> usize {
        self.columns.len
    }

    /// Whether there are no records.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Labels, sources and frames of all records.
    pub fn columns(&self) -> &Columns {
        &self.columns
    }

    /// Whether every file is still as it was indexed. A copy's cache goes with its original.
    pub fn is_current(&self) -> bool {
        self.stores.iter().all(|store| Store::of(&store.path).is_ok_and(|(now, _)| now == *store))
    }

    fn file(&self, number: usize) -> Result<Arc<File>> {
        // Never waiting for the lock keeps a forked child safe from one that its parent held.
        let mut open = self.open.try_lock().ok();
        if let Some((_, file)) =
            open.iter().flat_map(|open| open.iter()).find(|(own, _)| *own == number)
        {
            return Ok(file.clone());
        }
        let (now, file) = Store::of(&self.stores[number].path)?;
        if now != self.stores[number] {
            return Err(Error::corrupt("the file has changed since the dataset was made"));
        }
        let file = Arc::new(file);
        if let Some(open) = &mut open {
            open.insert(0, (number, file.clone()));
            open.truncate(MOST_OPEN);
        }
        Ok(file)
    }

    /// Reads some records. Their columns have only their shapes; see [`columns`](Self::columns)
    /// for the rest.
    pub fn get(&self, records: &[usize]) -> Result<Records> {
        if let Some(record) = records.iter().find(|&&record| record >= self.len()) {
            return Err(Error::option(format!("there is no record {record} among {}", self.len())));
        }
        let (dtype, count) = (self.schema.dtype, |record: usize| {
            self.schema.values_in(&self.columns, record..record + 1)
        });
        let mut values = Values::zeros(dtype, records.iter().map(|&record| count(record)).sum())?;
        let mut rest = values.as_bytes_mut();
        for &record in records {
            let EvenRecords(first, file, start, step) =
                self.stretches[self.stretches.partition_point(|s| s.0 <= record) - 1];
            let into = rest.split_off_mut(..count(record) * dtype.size()).unwrap_or_default();
            let read = self.file(file).and_then(|open| {
                read_exact_at(&open, into, start + (record - first) as u64 * step)
            });
            read.map_err(|error| error.in_file(self.stores[file].path.display()))?;
        }
        let shapes =
            self.columns.shapes.as_ref().map(|shapes| shapes.take(records.iter().copied()));
        let columns = Columns { shapes, ..Columns::new(records.len()) };
        let mut chunk =
            Chunk::new(self.schema.clone().labelled(false), Data::Owned(values), columns);
        Transform::of_values(&self.options)
            .convert(&mut chunk, records.first().map_or(0, |&record| record as u64))?;
        let warnings = chunk.tally.summary().collect();
        Ok(Records { warnings, ..chunk.into_records()? })
    }
}
