//! All entries of a file, end to end as records.

use std::ops::Range;
use std::sync::Arc;

use super::files::Files;
use super::pieces::Pieces;
use super::{Entry, header_of};
use crate::base::error::{Error, Result};
use crate::base::options::ReadOptions;
use crate::base::values::{Dtype, Values};
use crate::format::{AnyRows, Context, Scan};
use crate::records::{Annotations, Chunk, Data, Schema, Table};

/// A row is still read in place if this many bytes must be decoded for it.
const MOST_FOR_A_ROW: u64 = 2 << 20;

pub struct Entries {
    pub all: Vec<Entry>,
    pub files: Files,
    pub options: ReadOptions,
    pub has_keys: bool,
    /// The bytes of a source's name that come before its key.
    prefix: usize,
    /// Whether each key names one record.
    has_ids: bool,
}

impl Entries {
    pub fn new(all: Vec<Entry>, files: Files, has_keys: bool, context: &Context) -> Self {
        Self {
            has_ids: has_keys && all.iter().all(|entry| entry.object.is_vector),
            prefix: context.source_prefix.map_or(0, |prefix| prefix.len() + 1),
            options: context.options.clone(),
            all,
            files: files.anew(),
            has_keys,
        }
    }

    pub fn key<'a>(&self, entry: &'a Entry) -> &'a str {
        &entry.source.name[self.prefix..]
    }

    /// The entries that have a say in the type and the width.
    fn filled(&self) -> impl Iterator<Item = &Entry> + Clone {
        self.all.iter().filter(|entry| !entry.rows.is_empty())
    }

    /// The type that the values are decoded to. Text is parsed straight to the one that is wanted.
    fn dtype(&self) -> Result<Dtype> {
        let mut filled = self.filled().filter(|entry| !entry.columns.is_empty());
        let first = filled.clone().next().unwrap_or(&self.all[0]);
        let own = first.object.dtype();
        let is_as_stored = filled.clone().all(|e| e.object.dtype() == own && !e.object.is_text());
        if let Some(wanted) = self.wanted_type().filter(|_| !is_as_stored) {
            return Ok(wanted);
        }
        filled.try_fold(own, |so_far, entry| match entry.object.dtype() {
            dtype if dtype == so_far => Ok(dtype),
            dtype if dtype.is_float() && so_far.is_float() => Ok(Dtype::F64),
            dtype => {
                let cause = format!("it holds {dtype}, but \"{}\" holds {own}", first.source.name);
                Err(entry.locate(Error::corrupt(cause).with_hint("give all one type with --dtype")))
            }
        })
    }

    /// The type that is asked for, or one from which the frame can cast to it if text has no such type.
    pub fn wanted_type(&self) -> Option<Dtype> {
        let asked = self.options.dtype.filter(|_| !self.options.dtype_is_implied);
        asked.map(|asked| if asked.is_plain() { asked } else { Dtype::F64 })
    }

    /// The schema of the first records, and whether it is that of all.
    pub fn schema(&self) -> Result<(Schema, bool)> {
        let dtype = self.dtype()?;
        let Some(first) = self.filled().next() else {
            return Ok((Schema::fixed(dtype, [0]), true));
        };
        let width = first.columns.len();
        match self.filled().find(|entry| entry.columns.len() != width) {
            None => Ok((Schema::fixed(dtype, [width]), true)),
            Some(_) if self.filled().all(|entry| entry.object.is_vector) => {
                Ok((Schema::varying(dtype, 1), true))
            }
            Some(_) if self.options.allows_mixed_shapes() => {
                Ok((Schema::fixed(dtype, [width]), false))
            }
            Some(other) => {
                let cause = format!(
                    "its rows have {} values, but those of \"{}\" have {width}",
                    other.columns.len(),
                    first.source.name
                );
                let error =
                    Error::corrupt(cause).with_hint("keep the keys apart with [--per video]");
                Err(other.locate(error))
            }
        }
    }

    pub fn count(&self) -> usize {
        self.all.iter().map(|entry| entry.rows.len()).sum()
    }

    /// Those of the records of some entries.
    pub fn annotations(&self, entries: &[Entry], schema: &Schema) -> Annotations {
        let mut all = Annotations::default();
        for entry in entries {
            all.len += entry.rows.len();
            all.sources.push(&entry.source, entry.rows.len());
        }
        all.ids = self.has_ids.then(|| entries.iter().map(|own| self.key(own).into()).collect());
        all.shapes = schema.width().is_none().then(|| {
            let lengths =
                |entry: &Entry| std::iter::repeat_n(entry.columns.len() as i64, entry.rows.len());
            Table { width: 1, cells: entries.iter().flat_map(lengths).collect() }
        });
        all
    }

    /// Reads any of the records, which all have this schema.
    pub fn any_rows(self: &Arc<Self>, schema: Schema) -> AnyRows {
        let mut starts = vec![0];
        starts.extend(self.all.iter().scan(0, |end, entry| {
            *end += entry.rows.len();
            Some(*end)
        }));
        let entries = self.clone();
        Arc::new(move |wanted: Range<usize>| {
            let first = starts.partition_point(|&start| start <= wanted.start) - 1;
            let end = starts.partition_point(|&start| start < wanted.end).max(first);
            let part = |at: usize| {
                let from = wanted.start.saturating_sub(starts[at]);
                entries.all[at].with_rows(from..wanted.end.min(starts[at + 1]) - starts[at])
            };
            let parts: Vec<_> = (first..end).map(part).collect();
            let mut values = Values::new(schema.dtype);
            for part in &parts {
                values.push_bytes(part.read(&entries.files, schema.dtype)?.as_bytes())?;
            }
            Ok(Chunk::new(
                schema.clone(),
                Data::Owned(values),
                entries.annotations(&parts, &schema),
            ))
        })
    }

    pub fn scan(self: &Arc<Self>, context: &Context) -> Result<Scan> {
        let (schema, is_uniform) = self.schema()?;
        let mut pieces = Pieces::new(self.clone(), schema.clone(), context.piece);
        let count = is_uniform.then_some(self.count() as u64);
        let mut scan = Scan {
            header: header_of(&self.all[0].object),
            has_sources: self.has_keys,
            ..Scan::new(schema.clone(), count, Box::new(move |_| pieces.next()))
        };
        let is_fine = |entry: &Entry| {
            entry.rows_at_once() == 1 || entry.object.is_tall() || entry.len() <= MOST_FOR_A_ROW
        };
        if context.options.wants_any_rows && is_uniform && self.all.iter().all(is_fine) {
            scan.annotations = Some(self.annotations(&self.all, &schema));
            scan.any_rows = Some(self.any_rows(schema));
        }
        Ok(scan)
    }
}
