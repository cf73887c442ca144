//! The second pass, which makes dense or sparse rows of the lines.

use std::borrow::Cow;

use super::QUERY;
use super::line::{Record, for_each_colon, index_before, is_record, pair};
use super::survey::Queries;
use crate::base::error::{Error, Result};
use crate::base::names::NameDecoder;
use crate::base::values::{Dtype, Plain, Values, with_type};
use crate::base::wording::quoted;
use crate::format::kit::fields::text::{
    Line, Lines, RecordLines, is_gap, number, push_clean_lines, require_room_for_tokens, tokens,
    tolerate,
};
use crate::records::{
    Annotations, Chunk, Data, Labels, Positions, Schema, SmallArray, Tally, canonical_label,
};

pub struct RowDecoder {
    pub dtype: Dtype,
    pub width: usize,
    pub first_index: usize,
    pub is_sparse: bool,
    pub queries: Queries,
    pub lenient: bool,
    pub names: NameDecoder,
}

/// The pairs of some lines.
#[derive(Default)]
struct Pairs<T> {
    positions: Positions,
    values: Vec<T>,
}

impl<T: Plain> Pairs<T> {
    fn dense(self, width: usize) -> Result<Values> {
        let starts = self.positions.starts();
        let mut dense = Values::zeros(T::DTYPE, (starts.len() - 1) * width)?;
        if self.values.is_empty() {
            return Ok(dense);
        }
        let rows = bytemuck::cast_slice_mut::<u8, T>(dense.as_bytes_mut()).chunks_exact_mut(width);
        for (row, ends) in rows.zip(starts.windows(2)) {
            let own = ends[0]..ends[1];
            for (&column, &value) in
                self.positions.columns()[own.clone()].iter().zip(&self.values[own])
            {
                row[column as usize] = value;
            }
        }
        Ok(dense)
    }

    /// Writers spell out a zero in the last column to state the width. It is not worth storing.
    fn without_zeros(mut self) -> Self {
        let is_zero = |value: &T| bytemuck::bytes_of(value) == bytemuck::bytes_of(&T::default());
        if !self.values.iter().any(is_zero) {
            return self;
        }
        let mut positions = Positions::default();
        for ends in self.positions.starts().windows(2) {
            let stored = (ends[0]..ends[1]).filter(|&at| !is_zero(&self.values[at]));
            positions.push(stored.map(|at| self.positions.columns()[at]));
        }
        self.values.retain(|value| !is_zero(value));
        Self { positions, ..self }
    }
}

impl RowDecoder {
    pub fn schema(&self) -> Schema {
        match self.is_sparse {
            true => Schema::sparse(self.dtype, self.width).labelled(true),
            false => Schema::fixed(self.dtype, [self.width]).labelled(true),
        }
    }

    fn column(&self, index: usize) -> Option<usize> {
        index.checked_sub(self.first_index).filter(|&column| column < self.width)
    }

    /// A short cut for lines whose indexes rise: with those blanked, the vector parser reads all
    /// values at once. It gives up on anything unusual.
    fn clean_pairs<T: Plain>(&self, records: &[(Line, Record)]) -> Option<Pairs<T>> {
        let mut pairs = Pairs::default();
        let mut text = Vec::with_capacity(records.iter().map(|(_, own)| own.pairs.len() + 1).sum());
        for (_, record) in records {
            let line_start = text.len();
            text.extend_from_slice(record.pairs);
            text.push(b'\n');
            let copy = &mut text[line_start..];
            let mut is_clean = true;
            let mut next_column = 0;
            for_each_colon(record.pairs, |colon| {
                let found = index_before(record.pairs, colon)
                    .and_then(|(index, start)| Some((self.column(index)?, start)));
                // With a value straight after each colon, a stray token shows in the count.
                match found.filter(|&(column, _)| column >= next_column && copy[colon + 1] > b' ') {
                    Some((column, start)) => {
                        blank(&mut copy[..=colon], colon + 1 - start);
                        pairs.positions.columns.push(column as i64);
                        next_column = column + 1;
                    }
                    None => is_clean = false,
                }
            });
            if !is_clean {
                return None;
            }
            pairs.positions.push([]);
        }
        let count = pairs.positions.columns().len();
        pairs.values.reserve(count);
        let is_whole = push_clean_lines(&mut pairs.values, &text, None) == text.len();
        (is_whole && pairs.values.len() == count).then_some(pairs)
    }

    /// The columns and values of any line, or what is wrong with it.
    fn pairs_of<T: Plain>(
        &self,
        line: Line,
        record: &Record,
        tally: &mut Tally,
    ) -> Result<Vec<(usize, T)>> {
        let mut pairs = Vec::new();
        for token in tokens(record.pairs) {
            let (index, value) = pair(token).ok_or_else(|| {
                Error::corrupt(format!("{} is not index:value", quoted(token)))
                    .at(line.place_of(token))
            })?;
            let column = self.column(index).ok_or_else(changed)?;
            pairs.push((column, number(value, tally, || line.place_of(value))?));
        }
        pairs.sort_by_key(|&(column, _)| column);
        match pairs.windows(2).find(|two| two[0].0 == two[1].0) {
            Some(two) => {
                let cause = format!("index {} occurs twice", two[0].0 + self.first_index);
                Err(Error::corrupt(cause).at(line.place()))
            }
            None => Ok(pairs),
        }
    }

    /// Bad lines that are tolerated leave `records`.
    fn all_pairs<T: Plain>(
        &self,
        records: &mut Vec<(Line, Record)>,
        tally: &mut Tally,
    ) -> Result<Pairs<T>> {
        if let Some(pairs) = self.clean_pairs(records) {
            return Ok(pairs);
        }
        let mut all = Pairs::default();
        for (line, record) in std::mem::take(records) {
            match self.pairs_of::<T>(line, &record, tally) {
                Ok(pairs) => {
                    all.positions.push(pairs.iter().map(|&(column, _)| column as i64));
                    all.values.extend(pairs.iter().map(|&(_, value)| value));
                    records.push((line, record));
                }
                Err(error) => tolerate(error, self.lenient, tally)?,
            }
        }
        Ok(all)
    }

    /// The target with each of its numbers in the one spelling that labels have.
    fn label<'a>(&self, record: &Record<'a>) -> Cow<'a, str> {
        let target = self.names.decode(record.target);
        if target.contains(',') {
            return Vec::from_iter(target.split(',').map(canonical_label)).join(",").into();
        }
        match target {
            Cow::Borrowed(target) => canonical_label(target),
            escaped => escaped,
        }
    }

    fn queries(&self, records: &[(Line, Record)]) -> Result<Option<SmallArray>> {
        let records = records.iter().map(|(_, record)| record);
        Ok(match self.queries {
            Queries::Absent => None,
            Queries::Numbers => {
                let numbers: Option<Vec<_>> = records.map(Record::query_number).collect();
                Some(SmallArray::list(numbers.ok_or_else(changed)?))
            }
            Queries::Words => Some(SmallArray::Strings(
                records.map(|record| self.names.decode(record.query).into_owned()).collect(),
            )),
        })
    }
}

fn changed() -> Error {
    Error::corrupt("the file changed while it was read")
}

/// Turns the last `len` bytes into spaces, with one store if they are few.
#[inline]
fn blank(text: &mut [u8], len: usize) {
    let start = text.len() - len;
    debug_assert!(start == 0 || is_gap(&text[start - 1]));
    match text.last_chunk_mut::<8>().filter(|_| len < 8) {
        Some(last) => {
            let kept = u64::MAX >> (8 * len);
            let spaces = u64::from_le_bytes([b' '; 8]);
            *last = ((u64::from_le_bytes(*last) & kept) | (spaces & !kept)).to_le_bytes();
        }
        None => text[start..].fill(b' '),
    }
}

impl RecordLines for RowDecoder {
    fn is_record(line: &[u8]) -> bool {
        is_record(line)
    }

    fn record_bytes(&self) -> usize {
        if self.is_sparse { 0 } else { self.width * self.dtype.size() }
    }

    fn decode(&self, lines: Lines) -> Result<Chunk> {
        let text = lines.rest;
        let lines = lines.filter(|line| is_record(line.text));
        let mut records: Vec<_> = lines.map(|line| (line, Record::of(line.text))).collect();
        let mut tally = Tally::default();
        // The pairs are in vectors that grow by doubling, and sorting them takes a copy.
        require_room_for_tokens(text, 5 * size_of::<(usize, f64)>())?;
        let (values, positions) = with_type!(plain self.dtype, T => {
            let pairs = self.all_pairs::<T>(&mut records, &mut tally)?;
            if self.is_sparse {
                let Pairs { positions, values } = pairs.without_zeros();
                (values.into(), Some(positions))
            } else {
                (pairs.dense(self.width)?, None)
            }
        });
        let labels = Some(Labels::from_texts(records.iter().map(|(_, own)| self.label(own))));
        let mut annotations = Annotations { labels, positions, ..Annotations::new(records.len()) };
        if let Some(queries) = self.queries(&records)? {
            annotations.set_field(QUERY, queries);
        }
        Ok(Chunk { tally, ..Chunk::new(self.schema(), Data::Owned(values), annotations) })
    }
}
