//! Sharing out the values: a long entry is split by rows, and short neighbours go together.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::entries::Entries;
use super::files::Files;
use super::object::{Form, Object};
use super::{Entry, blame, compressed};
use crate::base::error::{Error, Result};
use crate::base::values::{Dtype, Values};
use crate::format::Piece;
use crate::records::{Chunk, Data, Schema, Tally};
use crate::source::Region;

/// An entry of this share of a piece is one by itself, so that it is copied whole and not by rows.
const SHARE_ALONE: u64 = 16;
/// Bytes between two entries that are read rather than left out.
const LONGEST_GAP: u64 = 4 << 10;

pub struct Pieces {
    entries: Arc<Entries>,
    /// The position of the next entry, and how many of its rows have been taken.
    next: usize,
    taken: usize,
    files: Files,
    /// That of the last records.
    schema: Schema,
    target: u64,
}

impl Entry {
    fn span(&self) -> Range<u64> {
        self.object.span(&self.rows)
    }

    /// The bytes that are read for it.
    pub fn len(&self) -> u64 {
        if self.object.is_tall() {
            return compressed::bytes_by_column(self.rows.len(), self.object.columns);
        }
        self.span().end - self.span().start
    }

    /// The number of rows that cost no more to read than one of them.
    pub fn rows_at_once(&self) -> usize {
        match self.object.row_bytes() {
            Some(_) => 1,
            None if self.object.is_tall() => compressed::SHORTEST_PART,
            None => self.rows.len().max(1),
        }
    }

    /// Some of its rows, counted from its first.
    pub fn with_rows(&self, rows: Range<usize>) -> Self {
        Self { rows: self.rows.start + rows.start..self.rows.start + rows.end, ..self.clone() }
    }

    /// Some values of a vector. Plain ones are taken as rows, so that the others are not read.
    pub fn with_values(&self, values: Range<usize>) -> Self {
        let values = self.columns.start + values.start..self.columns.start + values.end;
        if !matches!(self.object.form, Form::Plain(_)) {
            return Self { columns: values, ..self.clone() };
        }
        let object = Object { rows: self.object.columns, columns: 1, ..self.object.clone() };
        Self { object, rows: values, columns: 0..1, ..self.clone() }
    }

    /// The bytes of its [`span`](Self::span) in its file.
    fn stored(&self, file: &Region) -> Result<Region> {
        let Range { start, end } = self.span();
        match end <= file.len() {
            true => Ok(file.slice(start, end - start)),
            false => Err(self.locate(Error::corrupt("the file shrank while it was read"))),
        }
    }

    /// What [`decode`](Self::decode) takes, given the bytes of its span.
    fn gathered(&self, stored: &Region) -> Result<Bytes> {
        match self.object.is_tall() {
            true => {
                compressed::gather(stored, self.object.columns, self.rows.clone()).map(Into::into)
            }
            false => stored.read(),
        }
    }

    pub fn read(&self, files: &Files, dtype: Dtype) -> Result<Values> {
        if self.rows.is_empty() || self.columns.is_empty() {
            return Ok(Values::new(dtype));
        }
        let stored = self.stored(&files.region(self.file.as_deref())?)?;
        self.decode(&self.gathered(&stored)?, dtype, &mut Tally::default())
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

/// A script may name one large object again and again, even for a single value each time. The
/// expansion limit leaves room for compression, which is undone here, so a part of it applies.
pub fn check_repeats<'a>(entries: &Entries, chosen: impl Iterator<Item = &'a Entry>) -> Result<()> {
    const PARTS: u64 = 100;
    let options = &entries.options;
    let end = options.rows.and_then(|rows| rows.end());
    let mut records = 0;
    let wanted = chosen.take_while(|entry| {
        let first = records;
        records += entry.rows.len() as u64;
        end.is_none_or(|end| first < end)
    });
    let (work, stored) = (wanted.map(Entry::len).fold(0, u64::saturating_add), entries.files.bytes);
    let part = (stored / PARTS).max(1);
    options.limits.check_expansion(work, part).map_err(|_| {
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

impl Pieces {
    pub fn new(entries: Arc<Entries>, schema: Schema, target: usize) -> Self {
        let files = entries.files.anew();
        Self { entries, next: 0, taken: 0, files, schema, target: target as u64 }
    }

    /// The next entry, or as many of its rows as fill a piece.
    fn next_rows(&mut self) -> Option<Entry> {
        let entry = self.entries.all.get(self.next)?;
        let in_piece = |row_bytes: u64| (self.target / row_bytes.max(1)).max(1) as usize;
        let most = match entry.object.is_tall() {
            true => Some(in_piece(entry.object.columns as u64).max(compressed::SHORTEST_PART)),
            false => entry.object.row_bytes().map(in_piece),
        };
        let count = entry.rows.len();
        let rows = self.taken..most.map_or(count, |most| count.min(self.taken + most));
        (self.next, self.taken) =
            if rows.end == count { (self.next + 1, 0) } else { (self.next, rows.end) };
        Some(entry.with_rows(rows))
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

    pub fn next(&mut self) -> Result<Option<Piece>> {
        if (self.next, self.taken) == (0, 0) {
            check_repeats(&self.entries, self.entries.all.iter())?;
        }
        let Some(first) = self.next_rows() else { return Ok(None) };
        if self.schema.width().is_some() && !first.rows.is_empty() {
            self.schema = Schema::fixed(self.schema.dtype, [first.columns.len()]);
        }
        let file = self.files.window(first.file.as_deref())?.region().clone();
        let start = first.span().start;
        let mut entries = vec![first];
        while let Some(next) = self.entries.all.get(self.next)
            && self.taken == 0
            && self.joins(start, &entries[entries.len() - 1], next)
        {
            entries.push(next.clone());
            self.next += 1;
        }
        let last = &entries[entries.len() - 1];
        let of_last = last.stored(&file)?;
        let records = entries.iter().map(|entry| entry.rows.len()).sum();
        let (all, schema) = (self.entries.clone(), self.schema.clone());
        if last.object.is_tall() {
            return Ok(Some(Piece::computed(records, last.len() as usize, move || {
                decode(&all, &entries, entries[0].gathered(&of_last)?, schema)
            })));
        }
        let bytes = file.slice(start, last.span().end - start);
        Ok(Some(Piece::new(bytes, Some(records), move |bytes| {
            decode(&all, &entries, bytes, schema)
        })))
    }
}

fn decode(all: &Entries, entries: &[Entry], bytes: Bytes, schema: Schema) -> Result<Chunk> {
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
    let annotations = all.annotations(entries, &schema);
    Ok(Chunk { tally, ..Chunk::new(schema, data, annotations) })
}
