//! Where each record of a dataset lies: in an input file, or in the cache.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::memory::require_room_to_grow;
use crate::base::scratch::Scratch;
use crate::engine::groups::InFile;
use crate::records::{Chunk, Data};
use crate::source::{Disk, read_exact_at};

const MOST_OPEN: usize = 16;
/// How the name of a cache began. Pickles of versions 0 and 1 have no other sign of it.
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

    fn is_named_as_cache(&self) -> bool {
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
    /// The cache's number among the stores.
    #[serde(default)]
    cache: Option<usize>,
    #[serde(skip)]
    open: Mutex<Vec<(usize, Arc<File>)>>,
    /// The cache's number and its open file. It stays open, since it may have no name.
    #[serde(skip)]
    held: OnceLock<(usize, Arc<File>)>,
    #[serde(skip)]
    _scratch: Option<Scratch>,
}

impl Storage {
    /// See [`Dataset::reopen`](super::Dataset::reopen).
    pub fn reopen(&self) -> Result<bool> {
        let cache =
            self.cache.or_else(|| self.stores.iter().position(KnownFile::is_named_as_cache));
        let mut in_place = self.stores.iter().enumerate().filter(|(at, _)| Some(*at) != cache);
        in_place.try_for_each(|(_, store)| store.require_unchanged())?;
        let Some(cache) = cache else { return Ok(true) };
        // The path of a cache without a name may by now lead to another process's pipe, and opening
        // that could block.
        let store = &self.stores[cache];
        if let Ok(file) = store.require_unchanged().and_then(|()| store.open()) {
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
    out: BufWriter<Scratch>,
    /// Its number among the stores.
    number: usize,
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
        let held = |indexer: &Self| indexer.runs.len() * size_of::<EvenRecords>();
        let before = held(self);
        let lasting = in_file.filter(|(disk, _)| matches!(**disk, Disk::Path(_)));
        if let (Some((disk, start)), Data::Spans(..)) = (lasting, &chunk.data) {
            let file = self.paths.insert_full(disk.path().to_owned()).0;
            for span in chunk.record_spans() {
                self.add_record(file, start + span.start as u64);
            }
        } else if chunk.value_count() > 0 || chunk.annotations.len > 0 {
            self.add_to_cache(chunk)?;
        }
        require_room_to_grow(before, held(self))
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

    fn new_cache(&mut self) -> Result<Cache> {
        let scratch = Scratch::private(self.cache_folder)?;
        let number = self.paths.insert_full(scratch.shared_path()?).0;
        Ok(Cache { out: BufWriter::with_capacity(1 << 18, scratch), number, len: 0 })
    }

    fn add_to_cache(&mut self, chunk: &Chunk) -> Result<()> {
        let mut cache = self.cache.take().map_or_else(|| self.new_cache(), Ok)?;
        chunk.parts().try_for_each(|part| cache.out.write_all(part))?;
        for record in 0..chunk.annotations.len {
            self.add_record(cache.number, cache.len);
            let values = chunk.schema.values_in(&chunk.annotations, record..record + 1);
            cache.len += (values * chunk.schema.dtype.size()) as u64;
        }
        self.cache = Some(cache);
        Ok(())
    }

    /// `inputs` are the files that were read.
    pub fn finish(self, inputs: Vec<PathBuf>) -> Result<Storage> {
        let cache = self.cache.as_ref().map(|cache| cache.number);
        let flushed = |cache: Cache| cache.out.into_inner().map_err(|error| error.into_error());
        let scratch = self.cache.map(flushed).transpose()?;
        let stores = self.paths.iter().map(|path| KnownFile::of(path)).collect::<Result<_>>()?;
        let lasting = inputs.iter().filter(|path| cache.is_some() && path.is_file());
        let held = cache.zip(scratch.as_ref().map(|scratch| scratch.file().clone()));
        Ok(Storage {
            stores,
            stretches: self.runs,
            inputs: lasting.filter_map(|path| KnownFile::of(path).ok()).collect(),
            cache,
            open: Mutex::default(),
            held: held.map_or_else(OnceLock::new, OnceLock::from),
            _scratch: scratch,
        })
    }
}
