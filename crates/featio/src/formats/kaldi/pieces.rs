//! Sharing out the values: a long entry is split by rows, and short neighbours go together.

use std::collections::VecDeque;
use std::ops::Range;

use bytes::Bytes;

use super::files::Files;
use super::object::Form;
use super::{Entry, blame, compressed};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::values::{Dtype, Values};
use crate::format::{Context, Piece};
use crate::records::{Annotations, Chunk, Data, Schema, Table, Tally};

/// An entry of this share of a piece is one by itself, so that it is copied whole and not by rows.
const SHARE_ALONE: u64 = 16;
/// Bytes between two entries that are read rather than left out.
const LONGEST_GAP: u64 = 4 << 10;

pub struct Pieces {
    entries: VecDeque<Entry>,
    files: Files,
    /// That of the last records.
    schema: Schema,
    target: u64,
    limits: Limits,
    /// The bytes that will be read for all wanted records.
    work: u64,
}

impl Entry {
    fn span(&self) -> Range<u64> {
        self.object.span(&self.rows)
    }

    /// The bytes that are read for it.
    fn len(&self) -> u64 {
        if self.object.is_tall() {
            return compressed::bytes_by_column(self.rows.len(), self.object.columns);
        }
        self.span().end - self.span().start
    }

    /// Whether the file's bytes are the wanted values as they are.
    fn is_as_stored(&self, dtype: Dtype) -> bool {
        self.rows.is_empty()
            || (self.object.form == Form::Plain(dtype) && self.columns.len() == self.object.columns)
    }

    /// `bytes` are those that were read for it.
    fn decode(&self, bytes: &[u8], dtype: Dtype, tally: &mut Tally) -> Result<Values> {
        let decoded = self.object.decode(bytes, self.rows.clone(), dtype, tally);
        let all = decoded.map_err(|error| blame(error, &self.source.name, self.file.as_deref()))?;
        if self.columns.len() == self.object.columns {
            return Ok(all);
        }
        let size = dtype.size();
        let mut wanted = Values::new(dtype);
        for row in all.as_bytes().chunks_exact(self.object.columns * size) {
            wanted.push_bytes(&row[self.columns.start * size..self.columns.end * size])?;
        }
        Ok(wanted)
    }
}

impl Pieces {
    pub fn new(entries: Vec<Entry>, files: Files, schema: Schema, context: &Context) -> Self {
        let options = context.options;
        let end = options.rows.and_then(|rows| rows.end()).filter(|_| !options.transpose);
        let mut records = 0;
        let wanted = entries.iter().take_while(|entry| {
            let first = records;
            records += entry.rows.len() as u64;
            end.is_none_or(|end| first < end)
        });
        let work = wanted.map(Entry::len).fold(0, u64::saturating_add);
        let target = context.piece as u64;
        Self { entries: entries.into(), files, schema, target, limits: options.limits, work }
    }

    /// The next entry, or as many of its rows as fill a piece.
    fn next_rows(&mut self) -> Option<Entry> {
        let entry = self.entries.front_mut()?;
        let in_piece = |row_bytes: u64| (self.target / row_bytes.max(1)).max(1) as usize;
        let most = match entry.object.is_tall() {
            true => Some(in_piece(entry.object.columns as u64).max(compressed::SHORTEST_PART)),
            false => entry.object.row_bytes().map(in_piece),
        };
        let Some(most) = most.filter(|&most| most < entry.rows.len()) else {
            return self.entries.pop_front();
        };
        let rows = entry.rows.start..entry.rows.start + most;
        entry.rows.start = rows.end;
        Some(Entry { rows, ..entry.clone() })
    }

    /// Whether `next` goes into the piece that starts at `start` and so far ends with `last`.
    fn joins(&self, start: u64, last: &Entry, next: &Entry) -> bool {
        let is_short =
            |entry: &Entry| !entry.object.is_tall() && entry.len() < self.target / SHARE_ALONE;
        let file_of = |entry: &Entry| entry.file.as_ref().map(|file| file.number);
        let gap = next.span().start.checked_sub(last.span().end);
        let has_width = |width: usize| next.rows.is_empty() || next.columns.len() == width;
        file_of(next) == file_of(last)
            && is_short(last)
            && is_short(next)
            && gap.is_some_and(|gap| gap <= LONGEST_GAP)
            && next.span().end - start <= self.target
            && self.schema.width().is_none_or(has_width)
    }

    /// A script may name one large object again and again, even for a single value each time. The
    /// expansion limit leaves room for compression, which is undone here, so a part of it applies.
    fn check_repeats(&mut self) -> Result<()> {
        const PARTS: u64 = 100;
        let (work, stored) = (std::mem::take(&mut self.work), self.files.bytes);
        let part = (stored / PARTS).max(1);
        self.limits.check_expansion(work, part).map_err(|_| {
            Error::limit(format!(
                "its lines repeat objects so often that {work} bytes would be read from files of \
                 {stored}, which is over the expansion limit"
            ))
            .with_hint(phrase!(
                "take fewer records with --rows, or allow them all with [--limit expansion={}]",
                work.div_ceil(part)
            ))
        })
    }

    pub fn next(&mut self) -> Result<Option<Piece>> {
        self.check_repeats()?;
        let Some(first) = self.next_rows() else { return Ok(None) };
        if self.schema.width().is_some() && !first.rows.is_empty() {
            self.schema = Schema::fixed(self.schema.dtype, [first.columns.len()]);
        }
        let file = self.files.window(first.file.as_deref())?.region().clone();
        let start = first.span().start;
        let mut entries = vec![first];
        while self
            .entries
            .front()
            .is_some_and(|next| self.joins(start, &entries[entries.len() - 1], next))
        {
            entries.extend(self.entries.pop_front());
        }
        let last = &entries[entries.len() - 1];
        if last.span().end > file.len() {
            return Err(last.locate(Error::corrupt("the file shrank while it was read")));
        }
        let bytes = file.slice(start, last.span().end - start);
        let records = entries.iter().map(|entry| entry.rows.len()).sum();
        let schema = self.schema.clone();
        if last.object.is_tall() {
            return Ok(Some(Piece::computed(records, last.len() as usize, move || {
                let Entry { object, rows, .. } = &entries[0];
                let gathered = compressed::gather(&bytes, object.columns, rows.clone())?;
                decode(&entries, gathered.into(), schema)
            })));
        }
        Ok(Some(Piece::new(bytes, Some(records), move |bytes| decode(&entries, bytes, schema))))
    }
}

fn columns_of(entries: &[Entry], schema: &Schema) -> Annotations {
    let mut columns = Annotations::default();
    for entry in entries {
        columns.len += entry.rows.len();
        columns.sources.push(&entry.source, entry.rows.len());
    }
    columns.shapes = schema.width().is_none().then(|| {
        let lengths =
            |entry: &Entry| std::iter::repeat_n(entry.columns.len() as i64, entry.rows.len());
        Table { width: 1, cells: entries.iter().flat_map(lengths).collect() }
    });
    columns
}

fn decode(entries: &[Entry], bytes: Bytes, schema: Schema) -> Result<Chunk> {
    let dtype = schema.dtype;
    let start = entries[0].span().start;
    let offset_of = |entry: &Entry| (entry.span().start - start) as usize;
    let own_bytes = |entry: &Entry| &bytes[offset_of(entry)..][..entry.len() as usize];
    let is_as_stored = entries.iter().all(|entry| entry.is_as_stored(dtype));
    let mut tally = Tally::default();
    let data = match entries {
        [only] if is_as_stored && !only.rows.is_empty() => Data::all_of(bytes.clone()),
        _ if is_as_stored => {
            let rows = |entry: &Entry| {
                let first = offset_of(entry);
                let len = entry.columns.len() * dtype.size();
                (0..entry.rows.len()).map(move |row| first + row * len..first + (row + 1) * len)
            };
            Data::Spans(bytes.clone(), entries.iter().flat_map(rows).collect())
        }
        _ => {
            let mut values = entries[0].decode(own_bytes(&entries[0]), dtype, &mut tally)?;
            for entry in &entries[1..] {
                values.push_bytes(entry.decode(own_bytes(entry), dtype, &mut tally)?.as_bytes())?;
            }
            Data::Owned(values)
        }
    };
    let columns = columns_of(entries, &schema);
    Ok(Chunk { tally, ..Chunk::new(schema, data, columns) })
}
