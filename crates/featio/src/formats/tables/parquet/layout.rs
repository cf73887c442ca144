//! How featio lays out the pages of `data`, so that the values are one block of their own bytes.
//!
//! | Part of a page | Content |
//! | --- | --- |
//! | Repetition levels, of lists | 0 for the first value of a row and 1 for the others |
//! | Definition levels | for each value the highest level, since none is missing |
//! | Values | as [`Coding`] says |
//!
//! Levels have a u32 length and then runs. A run starts with a varint: twice the count of one
//! repeated byte, or twice the number of groups of eight packed values, plus one.

use super::pages::{PLAIN, RLE_DICTIONARY, push_varint};
use crate::base::values::{Dtype, Values};

/// The writer that the metadata names.
pub const CREATED_BY: &str = concat!("featio version ", env!("CARGO_PKG_VERSION"));

/// The definition levels of a value that is there, in a list and alone, and of an empty list.
const IN_LIST: u8 = 3;
const ALONE: u8 = 1;
const EMPTY_LIST: u8 = 1;

/// For narrower rows, a bit for each value is shorter than two runs.
const WIDE: usize = 32;

pub fn is_ours(created_by: Option<&str>) -> bool {
    created_by.is_some_and(|writer| writer.starts_with("featio version "))
}

/// Parquet has no integers of fewer than 32 bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coding {
    /// The values as they are.
    Plain,
    /// Small integers as indexes into a dictionary of all values of their type. In the order of
    /// their bits, each is its own index.
    Indexed,
    /// Small integers as 32 bits, where a dictionary would be longer than they are.
    Widened,
    /// Booleans as a bit each.
    Bits,
}

impl Coding {
    /// The coding in which values stay as they are.
    pub fn verbatim(dtype: Dtype) -> Self {
        if dtype.is_float() || dtype.size() >= 4 { Self::Plain } else { Self::Indexed }
    }

    /// The coding for a row group that has at least `values`.
    pub fn to_write(dtype: Dtype, values: usize) -> Self {
        match Self::verbatim(dtype) {
            _ if dtype == Dtype::Bool => Self::Bits,
            Self::Indexed if dtype.size() == 2 && values < 2 * entries(dtype) => Self::Widened,
            verbatim => verbatim,
        }
    }

    pub fn encoding(self) -> i64 {
        if self == Self::Indexed { RLE_DICTIONARY } else { PLAIN }
    }

    /// What comes between the levels and the values: the bits of an index, and the start of a run.
    pub fn lead(self, dtype: Dtype, values: usize) -> Vec<u8> {
        let mut lead = Vec::new();
        if self == Self::Indexed {
            lead.push(8 * dtype.size() as u8);
            push_packed_start(&mut lead, values);
        }
        lead
    }

    /// The bytes after the values, which complete the last group of eight.
    pub fn padding(self, dtype: Dtype, values: usize) -> usize {
        if self == Self::Indexed { (values.next_multiple_of(8) - values) * dtype.size() } else { 0 }
    }
}

/// The number of different values of a small integer type.
pub fn entries(dtype: Dtype) -> usize {
    1 << (8 * dtype.size())
}

/// Small integers as Parquet's 32 bits.
pub fn widened(dtype: Dtype, bytes: &[u8]) -> Vec<u8> {
    let wide = |value: &[u8]| match dtype {
        Dtype::U8 => i32::from(value[0]),
        Dtype::I8 => i32::from(value[0] as i8),
        Dtype::U16 => i32::from(u16::from_le_bytes([value[0], value[1]])),
        _ => i32::from(i16::from_le_bytes([value[0], value[1]])),
    };
    bytes.chunks_exact(dtype.size()).flat_map(|value| wide(value).to_le_bytes()).collect()
}

/// Booleans as bits, with the first in the lowest.
pub fn bits(bytes: &[u8]) -> Vec<u8> {
    let packed =
        |eight: &[u8]| eight.iter().rfold(0, |bits, &byte| bits << 1 | u8::from(byte != 0));
    bytes.chunks(8).map(packed).collect()
}

/// The body of the dictionary page for [`Coding::Indexed`].
pub fn dictionary(dtype: Dtype) -> Vec<u8> {
    let all: Values = match dtype.size() {
        1 => (0..=u8::MAX).collect::<Vec<_>>().into(),
        _ => (0..=u16::MAX).collect::<Vec<_>>().into(),
    };
    widened(dtype, all.as_bytes())
}

fn push_packed_start(bytes: &mut Vec<u8>, count: usize) {
    push_varint(bytes, (count.div_ceil(8) as u64) << 1 | 1);
}

fn push_run(bytes: &mut Vec<u8>, level: u8, count: usize) {
    if count > 0 {
        push_varint(bytes, (count as u64) << 1);
        bytes.push(level);
    }
}

fn push_row(repetitions: &mut Vec<u8>, length: usize) {
    push_run(repetitions, 0, 1);
    push_run(repetitions, 1, length.saturating_sub(1));
}

fn framed(levels: &[&[u8]]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for runs in levels {
        bytes.extend((runs.len() as u32).to_le_bytes());
        bytes.extend(*runs);
    }
    bytes
}

/// The levels of `rows` lists of `width`, or of as many plain values.
pub fn fixed_levels(width: Option<usize>, rows: usize) -> Vec<u8> {
    let mut definitions = Vec::new();
    let Some(width) = width else {
        push_run(&mut definitions, ALONE, rows);
        return framed(&[&definitions]);
    };
    push_run(&mut definitions, IN_LIST, rows * width);
    let mut repetitions = Vec::new();
    if width >= WIDE {
        push_row(&mut repetitions, width);
        repetitions = repetitions.repeat(rows);
    } else {
        // Eight rows fill whole bytes, which then repeat.
        let mut eight_rows = vec![0xff; width];
        (0..8).for_each(|row| eight_rows[row * width / 8] ^= 1 << (row * width % 8));
        push_packed_start(&mut repetitions, rows * width);
        repetitions.extend(&eight_rows.repeat(rows.div_ceil(8))[..(rows * width).div_ceil(8)]);
    }
    framed(&[&repetitions, &definitions])
}

/// The levels of lists of these lengths. An empty list has one pair of levels and no value.
pub fn varying_levels(lengths: &[usize]) -> Vec<u8> {
    let mut repetitions = Vec::new();
    lengths.iter().for_each(|&length| push_row(&mut repetitions, length));
    let mut definitions = Vec::new();
    for alike in lengths.chunk_by(|a, b| (*a == 0) == (*b == 0)) {
        match alike[0] {
            0 => push_run(&mut definitions, EMPTY_LIST, alike.len()),
            _ => push_run(&mut definitions, IN_LIST, alike.iter().sum()),
        }
    }
    framed(&[&repetitions, &definitions])
}
