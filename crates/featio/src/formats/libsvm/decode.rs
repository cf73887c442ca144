//! The second pass, which makes dense rows of the lines.

use super::line::{Record, for_each_colon, index_before, is_record, pair};
use crate::base::error::{Error, Result};
use crate::base::names::NameDecoder;
use crate::base::values::{Dtype, Plain, Values, with_vec};
use crate::base::wording::quoted;
use crate::format::kit::fields::text::{
    Line, Lines, RecordLines, is_gap, number, push_clean_lines, require_room_for_tokens, tokens,
    tolerate,
};
use crate::records::{Annotations, Chunk, Data, Labels, Schema, Tally};

pub struct DenseRows {
    pub dtype: Dtype,
    pub width: usize,
    pub first_index: usize,
    pub lenient: bool,
    pub names: NameDecoder,
}

/// The pairs of some lines.
#[derive(Default)]
struct Pairs<T> {
    /// The place of each value among the dense rows, end to end.
    cells: Vec<usize>,
    values: Vec<T>,
}

impl DenseRows {
    pub fn schema(&self) -> Schema {
        Schema::fixed(self.dtype, [self.width]).labelled(true)
    }

    fn column(&self, index: usize) -> Option<usize> {
        index.checked_sub(self.first_index).filter(|&column| column < self.width)
    }

    /// A short cut for lines whose indexes rise: with those blanked, the vector parser reads all
    /// values at once. It gives up on anything unusual.
    fn clean_pairs<T: Plain>(&self, records: &[(Line, Record)]) -> Option<Pairs<T>> {
        let mut pairs = Pairs::default();
        let mut text = Vec::with_capacity(records.iter().map(|(_, own)| own.pairs.len() + 1).sum());
        for (row, (_, record)) in records.iter().enumerate() {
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
                        pairs.cells.push(row * self.width + column);
                        next_column = column + 1;
                    }
                    None => is_clean = false,
                }
            });
            if !is_clean {
                return None;
            }
        }
        pairs.values.reserve(pairs.cells.len());
        let is_whole = push_clean_lines(&mut pairs.values, &text, None) == text.len();
        (is_whole && pairs.values.len() == pairs.cells.len()).then_some(pairs)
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
            let changed = || Error::corrupt("the file changed while it was read");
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

    /// Puts the values into rows of zeros. Bad lines that are tolerated leave `records`.
    fn fill<T: Plain>(
        &self,
        dense: &mut Vec<T>,
        records: &mut Vec<(Line, Record)>,
        tally: &mut Tally,
    ) -> Result<()> {
        if let Some(Pairs { cells, values }) = self.clean_pairs(records) {
            cells.into_iter().zip(values).for_each(|(cell, value)| dense[cell] = value);
            return Ok(());
        }
        for (line, record) in std::mem::take(records) {
            let row = &mut dense[records.len() * self.width..];
            match self.pairs_of(line, &record, tally) {
                Ok(pairs) => {
                    pairs.into_iter().for_each(|(column, value)| row[column] = value);
                    records.push((line, record));
                }
                Err(error) => tolerate(error, self.lenient, tally)?,
            }
        }
        dense.truncate(records.len() * self.width);
        Ok(())
    }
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

impl RecordLines for DenseRows {
    fn is_record(line: &[u8]) -> bool {
        is_record(line)
    }

    fn record_bytes(&self) -> usize {
        self.width * self.dtype.size()
    }

    fn decode(&self, lines: Lines) -> Result<Chunk> {
        let text = lines.rest;
        let lines = lines.filter(|line| is_record(line.text));
        let mut records: Vec<_> = lines.map(|line| (line, Record::of(line.text))).collect();
        let mut tally = Tally::default();
        let mut values = Values::zeros(self.dtype, records.len() * self.width)?;
        // The pairs are in vectors that grow by doubling, and sorting them takes a copy.
        require_room_for_tokens(text, 3 * size_of::<(usize, f64)>())?;
        with_vec!(plain &mut values, dense => self.fill(dense, &mut records, &mut tally))?;
        let targets = records.iter().map(|(_, own)| self.names.decode(own.target));
        let labels = Some(Labels::from_texts(targets));
        let columns = Annotations { labels, ..Annotations::new(records.len()) };
        Ok(Chunk { tally, ..Chunk::new(self.schema(), Data::Owned(values), columns) })
    }
}
