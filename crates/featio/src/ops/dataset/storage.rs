//! Where each record of a dataset lies: in an input file, or in the cache.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::scratch::Scratch;
use crate::engine::Plan;
use crate::engine::in_place::MOST_OPEN;
use crate::source::{Mapped, read_exact_at};

/// How the name of a cache began. Pickles of versions 0 and 1 have no other sign of it.
const CACHE_PREFIX: &str = ".featio-";

/// Records at even distances in one store.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(from = "StoredRun", into = "StoredRun")]
pub struct EvenRecords {
    pub first_record: usize,
    /// The store's number.
    pub file: usize,
    /// The byte at which the first record starts, or its row.
    pub offset: u64,
    /// Bytes or rows from one record's start to the next's.
    pub step: u64,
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
    pub fn offset_of(&self, record: usize) -> u64 {
        self.offset + (record - self.first_record) as u64 * self.step
    }
}

/// A file as it was when the dataset was made.
#[derive(Serialize, Deserialize, PartialEq)]
pub struct KnownFile {
    path: PathBuf,
    size: u64,
    modified: Option<SystemTime>,
}

impl KnownFile {
    pub fn of(path: &Path) -> Result<Self> {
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

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Store {
    /// A file that has the values as they are delivered.
    Bytes(KnownFile),
    /// One of the plan's files, whose format reads them.
    Rows { file: usize, known: Option<KnownFile> },
}

impl Store {
    fn known(&self) -> Option<&KnownFile> {
        match self {
            Self::Bytes(known) => Some(known),
            Self::Rows { known, .. } => known.as_ref(),
        }
    }

    fn require_unchanged(&self) -> Result<()> {
        self.known().map_or(Ok(()), KnownFile::require_unchanged)
    }
}

#[derive(Default)]
enum Mapping {
    #[default]
    Unasked,
    /// A map costs more than it saves on a single batch.
    AskedOnce,
    Tried(Option<Arc<Mapped>>),
}

/// The fields' names are those of the serialised form.
#[derive(Serialize, Deserialize)]
pub struct Storage {
    /// The files that records lie in.
    stores: Vec<Store>,
    stretches: Vec<EvenRecords>,
    /// The inputs, if a copy may have to read them again.
    #[serde(default)]
    inputs: Vec<KnownFile>,
    /// The cache's number among the stores.
    #[serde(default)]
    cache: Option<usize>,
    /// Reads the stores of rows.
    #[serde(skip)]
    pub plan: Option<Arc<Plan>>,
    #[serde(skip)]
    open: Mutex<Vec<(usize, Arc<File>)>>,
    /// The cache's number and its open file. It stays open, since it may have no name.
    #[serde(skip)]
    held: OnceLock<(usize, Arc<File>)>,
    /// The only store, once a second batch of scattered records has been asked for.
    #[serde(skip)]
    mapped: Mutex<Mapping>,
    /// The cache, unless it has been made to last.
    #[serde(skip)]
    pub scratch: Option<Scratch>,
}

impl Storage {
    /// `cache` is the cache's number among the stores, and its file.
    pub fn new(
        stores: Vec<Store>,
        stretches: Vec<EvenRecords>,
        cache: Option<(usize, Scratch)>,
        plan: &Arc<Plan>,
    ) -> Self {
        let held = cache.as_ref().map(|(number, scratch)| (*number, scratch.file().clone()));
        let (cache, scratch) = cache.unzip();
        let held = held.map_or_else(OnceLock::new, OnceLock::from);
        let (inputs, open, mapped) = Default::default();
        let mut storage =
            Self { stores, stretches, inputs, cache, plan: None, open, held, mapped, scratch };
        if storage.lacks_plan() {
            storage.plan = Some(plan.clone());
        }
        if storage.plan.is_some() || cache.is_some() {
            let lasting = plan.input_paths().into_iter().filter(|path| path.is_file());
            storage.inputs = lasting.filter_map(|path| KnownFile::of(&path).ok()).collect();
        }
        storage
    }

    pub fn lacks_plan(&self) -> bool {
        self.plan.is_none() && self.stores.iter().any(|store| matches!(store, Store::Rows { .. }))
    }

    pub fn require_unchanged_inputs(&self) -> Result<()> {
        self.inputs.iter().try_for_each(KnownFile::require_unchanged)
    }

    /// Takes the open `file` at `path` as the cache. Another process may have replaced it there.
    pub fn use_cache(&mut self, path: &Path, file: Arc<File>) -> Result<()> {
        let Some(cache) = self.cache else { return Ok(()) };
        let about = file.metadata()?;
        let path = std::path::absolute(path)?;
        let known = KnownFile { path, size: about.len(), modified: about.modified().ok() };
        self.stores[cache] = Store::Bytes(known);
        self.held = (cache, file).into();
        Ok(())
    }

    /// See [`Dataset::reopen`](super::Dataset::reopen).
    pub fn reopen(&self) -> Result<bool> {
        let is_named_as_cache =
            |store: &Store| store.known().is_some_and(KnownFile::is_named_as_cache);
        let cache = self.cache.or_else(|| self.stores.iter().position(is_named_as_cache));
        let mut in_place = self.stores.iter().enumerate().filter(|(at, _)| Some(*at) != cache);
        in_place.try_for_each(|(_, store)| store.require_unchanged())?;
        // The path of a cache without a name may by now lead to another process's pipe, and opening
        // that could block.
        if let Some(cache) = cache
            && let Store::Bytes(store) = &self.stores[cache]
            && let Ok(file) = store.require_unchanged().and_then(|()| store.open())
        {
            self.held.get_or_init(|| (cache, file));
        }
        if self.lacks_plan() || (cache.is_some() && self.held.get().is_none()) {
            return self.require_unchanged_inputs().map(|()| false);
        }
        Ok(true)
    }

    fn file(&self, number: usize, known: &KnownFile) -> Result<Arc<File>> {
        // Never waiting for the lock keeps a forked child safe from one that its parent held.
        let mut open = self.open.try_lock().ok();
        let mut at_hand = self.held.get().into_iter().chain(open.iter().flat_map(|open| &**open));
        if let Some((_, file)) = at_hand.find(|(own, _)| *own == number) {
            return Ok(file.clone());
        }
        let file = known.open()?;
        if let Some(open) = &mut open {
            open.insert(0, (number, file.clone()));
            open.truncate(MOST_OPEN);
        }
        Ok(file)
    }

    /// The index of the stretch that holds a record.
    fn stretch_of(&self, record: usize) -> usize {
        self.stretches.partition_point(|run| run.first_record <= record) - 1
    }

    fn mapped(&self, file: &File, len: u64) -> Option<Arc<Mapped>> {
        let mut mapping = self.mapped.try_lock().ok()?;
        *mapping = match &*mapping {
            Mapping::Unasked => Mapping::AskedOnce,
            Mapping::AskedOnce => Mapping::Tried(Mapped::of(file, len).map(Arc::new)),
            Mapping::Tried(mapped) => return mapped.clone(),
        };
        None
    }

    /// A short cut that fills `into` with many scattered records of one size, if all lie in one file
    /// as they are. Says whether it has. If not, [`read`](Self::read) gives them or the error.
    pub fn gather(&self, records: &[usize], into: &mut [u8]) -> bool {
        const FEWEST_JUMPS: usize = 8;
        /// A larger record costs more to copy than to ask for.
        const LARGEST: usize = 32 << 10;
        let size = into.len() / records.len().max(1);
        let jumps = records.windows(2).filter(|pair| pair[0] + 1 != pair[1]).count();
        let [Store::Bytes(known)] = &self.stores[..] else { return false };
        if jumps < FEWEST_JUMPS || !(1..=LARGEST).contains(&size) {
            return false;
        }
        let Ok(file) = self.file(0, known) else { return false };
        let start_of = |&record: &usize| self.stretches[self.stretch_of(record)].offset_of(record);
        let starts = Vec::from_iter(records.iter().map(start_of));
        // The last page of a file that has shrunk reads as zeros.
        self.mapped(&file, known.size).is_some_and(|mapped| mapped.gather(&starts, size, into))
            && file.metadata().is_ok_and(|about| about.len() >= known.size)
    }

    /// Fills `into` with the `count` records from `first` on, which are of one size.
    pub fn read(&self, first: usize, count: usize, mut into: &mut [u8]) -> Result<()> {
        let size = into.len() / count.max(1);
        let end = first + count;
        let mut record = first;
        while record < end {
            let at = self.stretch_of(record);
            let run = self.stretches[at];
            let run_end = self.stretches.get(at + 1).map_or(end, |next| next.first_record.min(end));
            let store = &self.stores[run.file];
            // Records that lie end to end take one read.
            let end_to_end = if let Store::Bytes(_) = store { size as u64 } else { 1 };
            let together = if run.step == end_to_end { run_end - record } else { 1 };
            let part = into.split_off_mut(..together * size).unwrap_or_default();
            let start = run.offset_of(record);
            match (store, &self.plan) {
                (Store::Bytes(known), _) => {
                    let file = self.file(run.file, known);
                    let read = file.and_then(|file| read_exact_at(&file, part, start));
                    read.map_err(|error| error.in_file(known.path.display()))?;
                }
                (&Store::Rows { file, .. }, Some(plan)) => {
                    let rows = start as usize..start as usize + together;
                    plan.read_rows((file, rows), part, || store.require_unchanged())?;
                }
                (_, None) => {
                    return Err(Error::option("this copy of a dataset must be made again"));
                }
            }
            record += together;
        }
        Ok(())
    }
}
