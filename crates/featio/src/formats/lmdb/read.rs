//! Cutting a database into pieces of datums.

use std::ops::Range;

use bytes::Bytes;
use indexmap::IndexSet;

use super::datum::{Datum, LARGE};
use super::tree::{Entry, Tree, Walk};
use crate::base::error::{Error, Place, Result};
use crate::base::limits::Limits;
use crate::base::memory::require_room;
use crate::base::names::NameDecoder;
use crate::base::values::{Dtype, Values};
use crate::base::wording::quoted;
use crate::format::*;
use crate::records::{Annotations, Chunk, Data, Labels, Schema};
use crate::source::Region;

/// The most bytes that one read may span, for each byte of the values that it is for.
const MOST_SPREAD: u64 = 4;
/// The datums at each end of a database that are searched for a label.
const SEARCHED_FOR_LABELS: usize = 64;

/// The entries of a piece.
pub struct Batch {
    pub entries: Vec<Entry>,
    pub first_record: u64,
    pub schema: Schema,
    /// Makes ids of the keys, if they are wanted.
    pub ids: Option<NameDecoder>,
}

pub fn blame(error: Error, entry: &Entry, record: u64) -> Error {
    error.within(quoted(&entry.key).trim_matches('"')).at(Place::record_at(record, entry.start))
}

/// Spells each different number once.
pub fn labels_of(numbers: Vec<i32>) -> Labels {
    let mut distinct = IndexSet::with_hasher(foldhash::fast::RandomState::default());
    let keys = numbers.into_iter().map(|number| distinct.insert_full(number).0 as u32).collect();
    Labels { keys, ..Labels::from_texts(distinct.iter().map(i32::to_string)) }
}

impl Batch {
    /// An absent label is 0, as in Caffe.
    fn datum(&self, value: Bytes) -> Result<Datum> {
        let datum = Datum::parse(value)?;
        let Schema { dtype, labelled, .. } = self.schema;
        let is_alike = datum.dtype() == dtype && self.schema.sizes() == Some(&datum.shape());
        if !is_alike || (datum.label.is_some() && !labelled) {
            return Err(Error::corrupt(format!(
                "it is one of {}, but the database starts with {}",
                datum.schema(),
                self.schema
            )));
        }
        Ok(datum)
    }

    /// `values` are the entries' ranges within `bytes`.
    fn decode(&self, bytes: Bytes, values: impl Iterator<Item = Range<usize>>) -> Result<Chunk> {
        let mut spans = Vec::with_capacity(self.entries.len());
        let mut labels = Vec::with_capacity(self.entries.len());
        let mut floats = Values::new(Dtype::F32);
        for ((entry, value), record) in self.entries.iter().zip(values).zip(self.first_record..) {
            let datum =
                self.datum(bytes.slice(value)).map_err(|error| blame(error, entry, record))?;
            labels.push(datum.label.unwrap_or(0));
            if datum.data.is_empty() {
                floats.push_bytes(bytemuck::cast_slice(&datum.float_data))?;
            } else {
                let start = datum.data.as_ptr().addr() - bytes.as_ptr().addr();
                spans.push(start..start + datum.data.len());
            }
        }
        let labels = self.schema.labelled.then(|| labels_of(labels));
        let id = |names: &NameDecoder| {
            self.entries.iter().map(|own| names.decode(&own.key).into()).collect()
        };
        let annotations = Annotations {
            target_type: labels.is_some().then_some(Dtype::I32),
            labels,
            ids: self.ids.as_ref().map(id),
            ..Annotations::new(self.entries.len())
        };
        let data = if spans.is_empty() && self.schema.dtype == Dtype::F32 {
            Data::Owned(floats)
        } else {
            Data::Spans(bytes, spans)
        };
        Ok(Chunk::new(self.schema.clone(), data, annotations))
    }

    /// Reads each run of neighbours by itself. LMDB reuses freed pages, so even a database that was
    /// written in key order has a distant leaf for each transaction.
    fn gather(&self, file: &Region, len: usize) -> Result<Chunk> {
        if len > LARGE {
            require_room(len)?;
        }
        let mut bytes = Vec::with_capacity(len);
        let mut values = Vec::new();
        let mut rest = &self.entries[..];
        while !rest.is_empty() {
            let run;
            (run, rest) = rest.split_at(count_neighbours(rest));
            let extent = extent(run);
            let read = file.slice(extent.start, extent.end - extent.start).read()?;
            for entry in run {
                let start = bytes.len();
                bytes.extend_from_slice(&read[range_from(extent.start, entry)]);
                values.push(start..bytes.len());
            }
        }
        self.decode(bytes.into(), values.into_iter())
    }

    /// Values that lie close together are read at once, and are not copied.
    pub fn piece(self, file: &Region) -> Piece {
        let len: u64 = self.entries.iter().map(|entry| entry.len).sum();
        let records = self.entries.len();
        let Range { start, end } = extent(&self.entries);
        if end - start > MOST_SPREAD * len {
            let file = file.clone();
            return Piece::computed(records, len as usize, move || {
                self.gather(&file, len as usize)
            });
        }
        Piece::new(file.slice(start, end - start), Some(records), move |bytes| {
            self.decode(bytes, self.entries.iter().map(|entry| range_from(start, entry)))
        })
    }
}

/// The part of the file that holds all these values.
fn extent(entries: &[Entry]) -> Range<u64> {
    let start = entries.iter().map(|entry| entry.start).min().unwrap_or(0);
    let end = entries.iter().map(|entry| entry.start + entry.len).max().unwrap_or(0);
    start..end
}

/// Where an entry's value is among bytes that were read from `start` on.
fn range_from(start: u64, entry: &Entry) -> Range<usize> {
    let own = (entry.start - start) as usize;
    own..own + entry.len as usize
}

/// How many of the first values lie close enough to be read at once. One always does.
fn count_neighbours(entries: &[Entry]) -> usize {
    let mut start = u64::MAX;
    let mut end = 0;
    let mut len = 0;
    let is_close = |entry: &&Entry| {
        start = start.min(entry.start);
        end = end.max(entry.start + entry.len);
        len += entry.len;
        end - start <= MOST_SPREAD * len
    };
    entries.iter().take_while(is_close).count()
}

fn next_entry(walk: &mut Walk, limits: &Limits, record: u64) -> Result<Option<Entry>> {
    let Some(entry) = walk.next_entry()? else { return Ok(None) };
    limits.check_record(entry.len).map_err(|error| blame(error, &entry, record))?;
    Ok(Some(entry))
}

/// The schema of a walk's next datum, which is the record at `record`.
fn next_schema(
    tree: &Tree,
    walk: &mut Walk,
    limits: &Limits,
    record: u64,
) -> Result<Option<Schema>> {
    let Some(entry) = next_entry(walk, limits, record)? else { return Ok(None) };
    let datum = Datum::parse(tree.file.slice(entry.start, entry.len).read()?);
    datum.map(|datum| Some(datum.schema())).map_err(|error| blame(error, &entry, record))
}

/// The first datum sets the type and the shape. Some writers leave out a label of 0, so a few more
/// at either end have a say in whether there are labels.
pub fn schema(tree: &Tree, limits: &Limits) -> Result<Schema> {
    let mut forwards = tree.walk();
    let mut backwards = tree.walk().backwards();
    let Some(first) = next_schema(tree, &mut forwards, limits, 0)? else {
        return Ok(Schema::fixed(Dtype::U8, [0, 0, 0]));
    };
    // A datum that cannot be read is reported in its turn.
    let has_label = |walk: &mut Walk| {
        let schemas = std::iter::from_fn(|| next_schema(tree, walk, limits, 0).ok().flatten());
        schemas.take(SEARCHED_FOR_LABELS).any(|schema| schema.labelled)
    };
    let labelled = first.labelled || has_label(&mut forwards) || has_label(&mut backwards);
    Ok(first.labelled(labelled))
}

pub fn cutter(tree: &Tree, schema: Schema, ids: Option<NameDecoder>, context: &Context) -> Cutter {
    let (limits, target) = (context.options.limits, context.piece as u64);
    let (file, mut walk) = (tree.file.clone(), tree.walk());
    let mut done = 0;
    Box::new(move |_| {
        let mut batch = Batch {
            entries: Vec::new(),
            first_record: done,
            schema: schema.clone(),
            ids: ids.clone(),
        };
        let mut len = 0;
        // An entry costs memory even if its value is empty.
        while len + (size_of::<Entry>() * batch.entries.len()) as u64 <= target {
            let Some(entry) = next_entry(&mut walk, &limits, done)? else { break };
            len += entry.len;
            done += 1;
            batch.entries.push(entry);
        }
        Ok((!batch.entries.is_empty()).then(|| batch.piece(&file)))
    })
}
