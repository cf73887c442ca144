//! Where each record of a dataset lies: in an input file, or in the cache.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::temporary::Temporary;
use crate::engine::groups::InFile;
use crate::records::{Chunk, Data};
use crate::source::{Disk, read_exact_at};

const MOST_OPEN: usize = 16;
/// How the name of a cache begins. Pickles of version 0 have no other sign of it.
const CACHE_PREFIX: &str = ".featio-";

/// Records at even distances in one file.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(from = "StoredRun", into = "StoredRun")]
struct EvenRecords {
    first_record: usize,
    file: usize,
    /// Where the first record starts.
    offset: u64,
    /// Bytes from one record's start to the next's.
    step: u64,
}

type StoredRun = (usize, usize, u64, u64);

impl From<StoredRun> for EvenRecords {
    fn from((first_record, file, offset, step): StoredRun) -> Self {
        Self { first_record, file, offset, step }
    }
}

impl From<EvenRecords> for StoredRun {
    fn from(run: EvenRecords) -> Self {
        (run.first_record, run.file, run.offset, run.step)
    }
}

impl EvenRecords {
    fn offset_of(&self, record: usize) -> u64 {
        self.offset + (record - self.first_record) as u64 * self.step
    }
}

/// A file as it was when the dataset was made.
#[derive(Serialize, Deserialize, PartialEq)]
struct KnownFile {
    path: PathBuf,
    size: u64,
    modified: Option<SystemTime>,
}

impl KnownFile {
    fn of(path: &Path) -> Result<Self> {
        let look = || {
            let about = path.metadata()?;
            let path = std::path::absolute(path)?;
            Ok(Self { path, size: about.len(), modified: about.modified().ok() })
        };
        look().map_err(|error: std::io::Error| Error::from(error).in_file(path.display()))
    }

    fn is_cache(&self) -> bool {
        self.path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(CACHE_PREFIX))
    }

    fn require_unchanged(&self) -> Result<()> {
        if Self::of(&self.path)? == *self {
            return Ok(());
        }
        let error = Error::corrupt("the file has changed since the dataset was made");
        Err(error.in_file(self.path.display()))
    }

    /// Opens first and looks after, so that a file that takes this one's place is never read.
    fn open(&self) -> Result<Arc<File>> {
        let file = File::open(&self.path)?;
        self.require_unchanged()?;
        Ok(Arc::new(file))
    }
}

/// The fields' names are those of the serialised form.
#[derive(Serialize, Deserialize)]
pub struct Storage {
    /// The files that records lie in.
    stores: Vec<KnownFile>,
    stretches: Vec<EvenRecords>,
    /// The inputs, if a cache was made from them.
    #[serde(default)]
    inputs: Vec<KnownFile>,
    #[serde(skip)]
    open: Mutex<Vec<(usize, Arc<File>)>>,
    /// A copy's hold on the cache, and the cache's number among the stores.
    #[serde(skip)]
    held: OnceLock<(usize, Arc<File>)>,
    #[serde(skip)]
    _cache: Option<Temporary>,
}

impl Storage {
    pub fn is_current(&self) -> bool {
        self.stores.iter().all(|store| store.require_unchanged().is_ok())
    }

    /// See [`Dataset::reopen`](super::Dataset::reopen).
    pub fn reopen(&self) -> Result<bool> {
        let mut in_place = self.stores.iter().filter(|store| !store.is_cache());
        in_place.try_for_each(KnownFile::require_unchanged)?;
        let Some(cache) = self.stores.iter().position(KnownFile::is_cache) else { return Ok(true) };
        if let Ok(file) = self.stores[cache].open() {
            self.held.get_or_init(|| (cache, file));
        }
        if self.held.get().is_none() {
            self.inputs.iter().try_for_each(KnownFile::require_unchanged)?;
        }
        Ok(self.held.get().is_some())
    }

    fn file(&self, number: usize) -> Result<Arc<File>> {
        // Never waiting for the lock keeps a forked child safe from one that its parent held.
        let mut open = self.open.try_lock().ok();
        let mut at_hand = self.held.get().into_iter().chain(open.iter().flat_map(|open| &**open));
        if let Some((_, file)) = at_hand.find(|(own, _)| *own == number) {
            return Ok(file.clone());
        }
        let file = self.stores[number].open()?;
        if let Some(open) = &mut open {
            open.insert(0, (number, file.clone()));
            open.truncate(MOST_OPEN);
        }
        Ok(file)
    }

    /// Fills `into` with the `count` records from `first` on, which are of one size.
    pub fn read(&self, first: usize, count: usize, mut into: &mut [u8]) -> Result<()> {
        let size = into.len() / count.max(1);
        let end = first + count;
        let mut record = first;
        while record < end {
            let next = self.stretches.partition_point(|run| run.first_record <= record);
            let run = self.stretches[next - 1];
            let run_end = self.stretches.get(next).map_or(end, |next| next.first_record.min(end));
            // Records that lie end to end take one read.
            let together = if run.step == size as u64 { run_end - record } else { 1 };
            let part = into.split_off_mut(..together * size).unwrap_or_default();
            let file = self.file(run.file);
            let read = file.and_then(|file| read_exact_at(&file, part, run.offset_of(record)));
            read.map_err(|error| error.in_file(self.stores[run.file].path.display()))?;
            record += together;
        }
        Ok(())
    }
}

struct Cache {
    temporary: Temporary,
    out: BufWriter<File>,
    len: u64,
}

/// Notes where records lie as they go by.
pub struct Indexer<'a> {
    cache_folder: Option<&'a Path>,
    cache: Option<Cache>,
    paths: IndexSet<PathBuf>,
    runs: Vec<EvenRecords>,
    pub records: usize,
}

impl<'a> Indexer<'a> {
    pub fn new(cache_folder: Option<&'a Path>) -> Self {
        Self { cache_folder, cache: None, paths: IndexSet::new(), runs: Vec::new(), records: 0 }
    }

    /// Takes the chunk's records in place if they lie in a file that will last, and else caches them.
    pub fn add(&mut self, chunk: &Chunk, in_file: InFile) -> Result<()> {
        let lasting = in_file.filter(|(disk, _)| matches!(**disk, Disk::Path(_)));
        if let (Some((disk, start)), Data::Spans(..)) = (lasting, &chunk.data) {
            let file = self.paths.insert_full(disk.path().to_owned()).0;
            for span in chunk.record_spans() {
                self.add_record(file, start + span.start as u64);
            }
        } else if chunk.value_count() > 0 || chunk.columns.len > 0 {
            self.add_to_cache(chunk)?;
        }
        Ok(())
    }

    fn add_record(&mut self, file: usize, offset: u64) {
        let record = self.records;
        match self.runs.last_mut().filter(|run| run.file == file) {
            Some(run) if record == run.first_record + 1 && offset >= run.offset => {
                run.step = offset - run.offset;
            }
            Some(run) if offset == run.offset_of(record) => {}
            _ => self.runs.push(EvenRecords { first_record: record, file, offset, step: 0 }),
        }
        self.records += 1;
    }

    fn new_cache(&self) -> Result<Cache> {
        let (temporary, file) = Temporary::spool(self.cache_folder)?;
        Ok(Cache { temporary, out: BufWriter::with_capacity(1 << 18, file), len: 0 })
    }

    fn add_to_cache(&mut self, chunk: &Chunk) -> Result<()> {
        let mut cache = self.cache.take().map_or_else(|| self.new_cache(), Ok)?;
        let path = cache.temporary.path();
        let written = chunk.parts().try_for_each(|part| cache.out.write_all(part));
        let flushed = written.and_then(|()| cache.out.flush());
        flushed.map_err(|error| Error::from(error).in_file(path.display()))?;
        let file = self.paths.insert_full(path.to_owned()).0;
        for record in 0..chunk.columns.len {
            self.add_record(file, cache.len);
            let values = chunk.schema.values_in(&chunk.columns, record..record + 1);
            cache.len += (values * chunk.schema.dtype.size()) as u64;
        }
        self.cache = Some(cache);
        Ok(())
    }

    /// `inputs` are the files that were read.
    pub fn finish(self, inputs: Vec<PathBuf>) -> Result<Storage> {
        let stores = self.paths.iter().map(|path| KnownFile::of(path)).collect::<Result<_>>()?;
        // An archive within a stream is a temporary file, and nothing can be made again from it.
        let lasting = inputs.iter().filter(|_| self.cache.is_some());
        let inputs = lasting.filter_map(|path| KnownFile::of(path).ok());
        Ok(Storage {
            stores,
            stretches: self.runs,
            inputs: inputs.filter(|input| !input.is_cache()).collect(),
            open: Mutex::default(),
            held: OnceLock::new(),
            _cache: self.cache.map(|cache| cache.temporary),
        })
    }
}
