//! Indexing a file from its header: its records go by without their values, which stay where they are.
//!
//! Each record has its place in a field, so that the place follows it through every step that
//! labels, chooses or groups records.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::{Mode, Plan};
use crate::base::error::{Error, Result};
use crate::base::parallel::lock;
use crate::format::{AnyRows, Piece, Scan};
use crate::records::{Annotations, Chunk, Data, SmallArray};
use crate::source::Disk;

/// The field that has each record's store and its position there. No file has a field of this name.
const PLACES: &str = "\0places";
const RECORDS_IN_A_PIECE: usize = 1 << 16;
/// The number of files that a dataset keeps open.
pub const MOST_OPEN: usize = 16;

/// What holds the values of some records.
#[derive(Clone)]
pub enum Store {
    /// A file that has them as they are delivered. A position is a byte's offset.
    Bytes(Arc<Disk>),
    /// One of the plan's files, whose format reads them. A position is a record's number.
    Rows(usize),
}

#[derive(Default)]
pub struct Stores {
    all: Mutex<Vec<Store>>,
    /// The files whose rows were read last.
    open: Mutex<Vec<(usize, AnyRows)>>,
}

/// Records of one store, and the position of each.
pub type Placed = (Store, Vec<u64>);

impl Stores {
    fn add(&self, store: Store) -> u64 {
        let mut all = lock(&self.all);
        all.push(store);
        all.len() as u64 - 1
    }

    // Never waiting for the lock keeps a forked child safe from one that its parent held.
    fn keep_open(&self, file: usize, rows: &AnyRows) {
        if let Ok(mut open) = self.open.try_lock() {
            open.insert(0, (file, rows.clone()));
            open.truncate(MOST_OPEN);
        }
    }

    fn if_open(&self, file: usize) -> Option<AnyRows> {
        let open = self.open.try_lock().ok()?;
        open.iter().find(|(own, _)| *own == file).map(|(_, rows)| rows.clone())
    }

    /// Takes the places out of the annotations of a chunk, if its values were left unread.
    pub fn take_places(&self, annotations: &mut Annotations) -> Option<Placed> {
        let at = annotations.fields.iter().position(|(name, _)| name == PLACES)?;
        let (_, field) = annotations.fields.remove(at);
        let places = field.rows_of::<u64>(&[2])?;
        let store = lock(&self.all)[*places.first()? as usize].clone();
        Some((store, places.iter().skip(1).step_by(2).copied().collect()))
    }
}

/// The store that a file's values can stay in, and the position of the first.
fn store_of(plan: &Plan, file: usize, scan: &Scan) -> Option<(Store, u64)> {
    let on_disk = scan.plain.as_ref().and_then(|region| region.on_disk());
    if let Some((disk, start)) = on_disk {
        return matches!(**disk, Disk::Path(_)).then(|| (Store::Bytes(disk.clone()), start));
    }
    // What was unpacked to a temporary file would be unpacked again by every process that reads it.
    let entry = &plan.file(file).entry;
    let is_file = entry.plain_path().is_some() && !entry.is_named_compressed();
    let rows = scan.any_rows.as_ref().filter(|_| is_file || entry.as_opened().is_some())?;
    plan.stores.keep_open(file, rows);
    Some((Store::Rows(file), 0))
}

/// A video without clips is told from a source that is merely listed by having a chunk to itself.
fn may_have_empty_videos(plan: &Plan, all: &Annotations) -> bool {
    let has_source_without_records = || {
        let (sources, runs) = all.sources.table();
        let filled = runs.into_iter().filter(|&(_, records)| records > 0).map(|(source, _)| source);
        filled.collect::<HashSet<_>>().len() < sources.len()
    };
    plan.options.sources_may_differ && has_source_without_records()
}

/// Makes a scan give the places of its records instead of their values, if its layout allows that.
pub fn locate(plan: &Plan, file: usize, scan: &mut Scan) {
    let is_usable = |all: &Annotations| !all.is_empty() && !may_have_empty_videos(plan, all);
    let Some(all) = scan.annotations.take().filter(is_usable) else { return };
    let found = plan.options.wants_any_rows.then(|| store_of(plan, file, scan)).flatten();
    let Some((store, mut position)) = found else { return };
    let counts_bytes = matches!(store, Store::Bytes(_));
    let store = plan.stores.add(store);
    let schema = scan.schema.clone();
    // Listed ids are handed out by the file's usual pieces, of which only the first starts alike.
    let step = if plan.options.ids.is_some() { all.len } else { RECORDS_IN_A_PIECE };
    let mut starts = (0..all.len).step_by(step);
    scan.cutter = Box::new(move |_| {
        let Some(start) = starts.next() else { return Ok(None) };
        let mut annotations = all.slice(start..(start + step).min(all.len));
        let len = annotations.len;
        let mut places = Vec::with_capacity(2 * len);
        for record in 0..len {
            places.extend([store, position]);
            let bytes = schema.values_in(&annotations, record..record + 1) * schema.dtype.size();
            position += if counts_bytes { bytes as u64 } else { 1 };
        }
        let values = Data::Counted(schema.values_in(&annotations, 0..len));
        annotations.set_field(PLACES, SmallArray::Numbers(vec![len, 2], places.into()));
        let chunk = Chunk::new(schema.clone(), values, annotations);
        Ok(Some(Piece::computed(len, 16 * len, || Ok(chunk))))
    });
}

impl Plan {
    /// Fills `into` with some rows of a [`Store::Rows`]. `check` runs if the file had to be opened.
    pub fn read_rows(
        &self,
        (file, rows): (usize, Range<usize>),
        mut into: &mut [u8],
        check: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let changed = || Error::corrupt("the file has changed since the dataset was made");
        let entry = &self.file(file).entry;
        let open = || {
            check()?;
            let (_, scan) = self.scan(file, Mode::Index, &mut entry.open(&self.options.limits)?)?;
            scan.any_rows.inspect(|rows| self.stores.keep_open(file, rows)).ok_or_else(changed)
        };
        let read = || {
            let chunk = self.stores.if_open(file).map_or_else(open, Ok)?(rows)?;
            for part in chunk.parts() {
                into.split_off_mut(..part.len()).ok_or_else(changed)?.copy_from_slice(part);
            }
            if into.is_empty() { Ok(()) } else { Err(changed()) }
        };
        read().map_err(|error| error.in_file(&entry.shown))
    }
}
