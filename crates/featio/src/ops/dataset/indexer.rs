//! Noting where records lie as they go by, and caching those that lie nowhere.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;

use super::storage::{EvenRecords, KnownFile, Storage, Store};
use crate::base::error::Result;
use crate::base::memory::require_room_to_grow;
use crate::base::scratch::Scratch;
use crate::engine::groups::InFile;
use crate::engine::{Plan, in_place};
use crate::records::{Chunk, Data};
use crate::source::Disk;

struct Cache {
    out: BufWriter<Scratch>,
    /// Its number among the stores.
    number: usize,
    len: u64,
}

/// What tells one store from another.
#[derive(PartialEq, Eq, Hash)]
enum StoreName {
    Path(PathBuf),
    OfPlan(usize),
}

pub struct Indexer<'a> {
    plan: &'a Arc<Plan>,
    cache_folder: Option<&'a Path>,
    cache: Option<Cache>,
    stores: IndexSet<StoreName>,
    runs: Vec<EvenRecords>,
    pub records: usize,
}

impl<'a> Indexer<'a> {
    pub fn new(plan: &'a Arc<Plan>, cache_folder: Option<&'a Path>) -> Self {
        Self {
            plan,
            cache_folder,
            cache: None,
            stores: IndexSet::new(),
            runs: Vec::new(),
            records: 0,
        }
    }

    /// Takes the chunk's records in place if they lie in a file that will last, and else caches them.
    pub fn add(&mut self, chunk: &mut Chunk, in_file: InFile) -> Result<()> {
        let held = |indexer: &Self| indexer.runs.len() * size_of::<EvenRecords>();
        let before = held(self);
        let lasting = in_file.filter(|(disk, _)| matches!(**disk, Disk::Path(_)));
        if let Some((store, positions)) = self.plan.stores.take_places(&mut chunk.annotations) {
            let name = match store {
                in_place::Store::Bytes(disk) => StoreName::Path(disk.path().to_owned()),
                in_place::Store::Rows(file) => StoreName::OfPlan(file),
            };
            let store = self.stores.insert_full(name).0;
            positions.into_iter().for_each(|position| self.add_record(store, position));
        } else if let (Some((disk, start)), Data::Spans(..)) = (lasting, &chunk.data) {
            let store = self.stores.insert_full(StoreName::Path(disk.path().to_owned())).0;
            for span in chunk.record_spans() {
                self.add_record(store, start + span.start as u64);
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
        let number = self.stores.insert_full(StoreName::Path(scratch.shared_path()?)).0;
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

    pub fn finish(self) -> Result<Storage> {
        let plan = self.plan;
        let flushed = |cache: Cache| {
            let scratch = cache.out.into_inner().map_err(|error| error.into_error());
            scratch.map(|scratch| (cache.number, scratch))
        };
        let cache = self.cache.map(flushed).transpose()?;
        let store = |name: &StoreName| match *name {
            StoreName::Path(ref path) => KnownFile::of(path).map(Store::Bytes),
            StoreName::OfPlan(file) => {
                let known = plan.file(file).entry.path().map(KnownFile::of).transpose()?;
                Ok(Store::Rows { file, known })
            }
        };
        let stores = self.stores.iter().map(store).collect::<Result<_>>()?;
        Ok(Storage::new(stores, self.runs, cache, plan))
    }
}
