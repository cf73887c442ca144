//! The general way to read a row group: with the crate's decoder, from its first row on.

use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex, Weak};

use arrow_array::RecordBatch;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};

use super::super::decode::Decoder;
use super::super::file::{Batch, Part, Pieces, miscounted};
use super::stored::Stored;
use super::{ParquetFile, deltas, pages};
use crate::base::error::{Error, Result};
use crate::base::memory::require_room;
use crate::base::parallel::lock;
use crate::base::values::Values;
use crate::format::kit::foreign::{foreign, guarded};
use crate::records::{Chunk, Data};

/// In usual pieces: what the crate decodes at a time, and the largest row group that is one piece.
const BATCH_FACTOR: usize = 16;
const WHOLE_FACTOR: usize = 160;

/// The crate's reader, held to the number of rows that the metadata promises.
pub struct RowReader {
    reader: ParquetRecordBatchReader,
    left: usize,
    step: usize,
}

/// The bytes for a reader of some roots that decodes `step` rows at a time, if there is room for it.
pub fn checked_bytes(
    file: &ParquetFile,
    part: Part,
    roots: &[usize],
    step: usize,
) -> Result<Stored> {
    let mut stored = Stored::new(&file.bytes);
    let batch_bytes = (file.decoded_bytes(part, roots) / part.rows).saturating_mul(step);
    file.limits.check_memory(batch_bytes as u64)?;
    let mut held = batch_bytes;
    let mut largest_pages = 0usize;
    for chunk in roots.iter().flat_map(|&root| file.chunks(part, root)) {
        let pages = file.pages(chunk)?;
        stored.correct_flags(&pages, file.flags_wrongly);
        let width = chunk.num_values() as u64 / part.rows as u64;
        file.limits.check_record(width)?;
        // A page that is not some rows of the average width may be a single row.
        let data_pages = pages.iter().filter(|page| page.header.kind != pages::DICTIONARY_PAGE);
        let uneven =
            data_pages.map(|page| page.header.values).filter(|values| values % width.max(1) != 0);
        held = held.max((uneven.max().unwrap_or(0) as usize).saturating_mul(8));
        let largest = pages.iter().map(|page| page.header.size).max().unwrap_or(0);
        largest_pages = largest_pages.saturating_add(largest as usize);
        if pages.iter().any(|page| deltas::has_runs(&page.header)) {
            let values = (step as u64).saturating_mul(width.max(1));
            held = held.saturating_add(deltas::check(file, &stored, part, chunk, values)? as usize);
        }
    }
    file.limits.check_expansion(held as u64, file.bytes.len())?;
    // The crate's vectors double as they grow, and have levels beside them.
    require_room(held.saturating_mul(3).saturating_add(largest_pages.saturating_mul(2)))?;
    Ok(stored)
}

impl RowReader {
    pub fn of(reader: ParquetRecordBatchReader, rows: usize, step: usize) -> Self {
        Self { reader, left: rows, step }
    }

    /// Reads some roots of a row group, `step` rows at a time, after passing over `skipped`.
    pub fn new(
        file: &ParquetFile,
        part: Part,
        roots: &[usize],
        skipped: usize,
        step: usize,
    ) -> Result<Self> {
        let stored = checked_bytes(file, part, roots, step)?;
        let wanted = ProjectionMask::roots(file.metadata.parquet_schema(), roots.iter().copied());
        let mut builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(stored, file.metadata.clone())
                .with_row_groups(vec![part.index])
                .with_projection(wanted)
                .with_batch_size(step);
        if skipped > 0 {
            builder = builder.with_offset(skipped);
        }
        Ok(Self::of(builder.build().map_err(foreign)?, part.rows - skipped, step))
    }

    pub fn next_batch(&mut self) -> Result<RecordBatch> {
        let expected = self.step.min(self.left);
        self.left -= expected;
        let batch = self.reader.next().ok_or_else(miscounted)?.map_err(foreign)?;
        if batch.num_rows() != expected || (self.left == 0 && self.reader.next().is_some()) {
            return Err(miscounted());
        }
        Ok(batch)
    }
}

fn chunk_of(read: &RecordBatch, decoder: &Decoder, first: u64) -> Result<Chunk> {
    decoder.chunk(&Batch::without_arrays(read.num_rows()).with(&decoder.roots, read)?, first)
}

/// All records of a row group. They are decoded a few at a time, as the crate needs far more
/// memory for a value than the result does.
fn whole(file: &ParquetFile, part: Part, decoder: &Decoder, step: usize) -> Result<Chunk> {
    let mut reader = RowReader::new(file, part, &decoder.roots, 0, step)?;
    let mut all = Chunk::empty(decoder.schema.clone());
    let mut values = Values::new(decoder.schema.dtype);
    values.reserve(part.rows * decoder.schema.width().unwrap_or(0))?;
    for rows in part.ranges(step) {
        let mut chunk = chunk_of(&reader.next_batch()?, decoder, part.first + rows.start as u64)?;
        chunk.append_to(&mut values)?;
        all.annotations.append(&chunk.annotations);
        all.tally.absorb(&chunk.tally, true);
        all.tally.warnings.append(&mut chunk.tally.warnings);
    }
    all.data = Data::Owned(values);
    Ok(all)
}

/// Where a piece's batch is left for it.
type Slot = Mutex<Option<Result<RecordBatch>>>;

/// The one reader of a large row group, which its pieces use in turn.
struct Turns {
    /// Opens the reader, given the batches to pass over.
    open: Box<dyn Fn(usize) -> Result<RowReader> + Send>,
    reader: Option<Result<RowReader>>,
    /// The slots of the pieces, in order. That of a piece which is not wanted is gone.
    slots: Receiver<Weak<Slot>>,
    passed: usize,
}

impl Turns {
    fn next_batch(&mut self) -> Result<RecordBatch> {
        let reader = self.reader.get_or_insert_with(|| guarded(|| (self.open)(self.passed)));
        let batch = guarded(|| reader.as_mut().map_err(|error| error.clone())?.next_batch());
        batch.inspect_err(|error| *reader = Err(error.clone()))
    }

    /// Reads on until a piece has its batch. Earlier pieces that have not come yet get theirs.
    fn batch_for(&mut self, own: &Slot) -> Result<RecordBatch> {
        loop {
            if let Some(batch) = lock(own).take() {
                return batch;
            }
            let slot =
                self.slots.try_recv().map_err(|_| Error::corrupt("a piece was read twice"))?;
            match slot.upgrade() {
                Some(slot) => *lock(&slot) = Some(self.next_batch()),
                None if self.reader.is_none() => self.passed += 1,
                None => drop(self.next_batch()),
            }
        }
    }
}

/// Small row groups are a piece each, so that several are decoded at once.
pub fn cut(file: Arc<ParquetFile>, part: Part, decoder: Arc<Decoder>) -> Pieces {
    let step = file.rows_in(file.piece.saturating_mul(BATCH_FACTOR), part, &decoder.roots);
    let row_bytes = match decoder.schema.width() {
        Some(_) => decoder.record_bytes,
        None => decoder.record_bytes + file.decoded_bytes(part, &decoder.roots) / part.rows,
    };
    let bytes = row_bytes.saturating_mul(part.rows);
    if bytes <= file.piece.saturating_mul(WHOLE_FACTOR) {
        // At its full weight, one such piece would leave no room for another.
        let piece =
            part.piece(0..part.rows, bytes / 3, move |_| whole(&file, part, &decoder, step));
        return Box::new(std::iter::once(piece));
    }
    let (sender, slots) = channel();
    let roots = decoder.roots.clone();
    let open = Box::new(move |passed| RowReader::new(&file, part, &roots, passed * step, step));
    let turns = Arc::new(Mutex::new(Turns { open, reader: None, slots, passed: 0 }));
    Box::new(part.ranges(step).map(move |rows| {
        let slot = Arc::new(Slot::default());
        // The receiver lives in `turns`, so this cannot fail.
        let _ = sender.send(Arc::downgrade(&slot));
        let turns = turns.clone();
        let decoder = decoder.clone();
        let weight = rows.len().saturating_mul(row_bytes);
        part.piece(rows, weight, move |first| {
            let batch = lock(&turns).batch_for(&slot)?;
            chunk_of(&batch, &decoder, first)
        })
    }))
}
