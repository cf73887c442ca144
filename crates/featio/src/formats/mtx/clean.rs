//! A short cut for runs of lines that hold nothing but entries, which any thread can take.
//!
//! The vector parser reads their values. It gives up on anything unusual, and
//! [`entries`](super::entries) then reads or refuses the lines one by one.

use featio_numbers::{Layout, list_places, parse_lines};

use super::Banner;
use crate::base::values::{Dtype, Plain, Values, with_type};
use crate::format::kit::fields::digits::leading_number;
use crate::format::kit::fields::text::{is_gap, split_token, whole_number};

/// The entries of some lines.
pub struct Clean {
    pub lines: usize,
    /// As the file lists them. The values of a dense array have none.
    pub cells: Vec<[usize; 2]>,
    pub values: Values,
}

/// The number that starts a line's rest, and its length.
#[cold]
fn long_number(rest: &[u8]) -> Option<(usize, usize)> {
    let token = split_token(rest.trim_ascii_end()).0;
    Some((whole_number(token)?, token.len()))
}

/// The index from 1 to `size` that comes next in a line, counted from 0, and the offset after it.
#[inline(always)]
fn index_at(text: &[u8], mut at: usize, end: usize, size: usize) -> Option<(usize, usize)> {
    while at < end && is_gap(&text[at]) {
        at += 1;
    }
    let (index, digits) = leading_number(&text[at..]).or_else(|| long_number(&text[at..end]))?;
    let is_whole = matches!(text[at + digits], b' ' | b'\t' | b'\r' | b'\n');
    (is_whole && (1..=size).contains(&index)).then(|| (index - 1, at + digits))
}

/// The values of `text` and its number of lines, if it has nothing else.
fn numbers<T: Plain>(
    text: &[u8],
    width: Option<usize>,
    expected: usize,
) -> Option<(Values, usize)> {
    let layout = Layout { separator: None, point: b'.', width, closing: false };
    let mut values = Vec::<T>::with_capacity(expected);
    let done = parse_lines(text, &layout, &mut values);
    (done.bytes == text.len()).then(|| (values.into(), done.lines))
}

fn coordinates<T: Plain>(text: &[u8], shape: [usize; 2], is_pattern: bool) -> Option<Clean> {
    let mut ends = Vec::new();
    list_places(text, [b'\n'; 3], &mut ends);
    let mut cells = Vec::with_capacity(ends.len());
    // The lines without their indexes.
    let mut rest = Vec::with_capacity(text.len());
    let mut start = 0;
    for &end in &ends {
        let (row, at) = index_at(text, start, end, shape[0])?;
        let (column, at) = index_at(text, at, end, shape[1])?;
        cells.push([row, column]);
        if is_pattern {
            rest.push(b'1');
        }
        rest.extend_from_slice(&text[at..=end]);
        start = end + 1;
    }
    let (values, lines) = numbers::<T>(&rest, Some(1), cells.len())?;
    // A line without a value, or with a CR of its own, shows in a count.
    let are_whole = start == text.len() && values.len() == cells.len() && lines == cells.len();
    are_whole.then_some(Clean { lines, cells, values })
}

impl Clean {
    pub fn of(text: &[u8], banner: Banner, shape: [usize; 2], dtype: Dtype) -> Option<Self> {
        with_type!(plain dtype, T => {
            if banner.is_plain_array() {
                let (values, lines) = numbers::<T>(text, None, text.len() / 16)?;
                Some(Self { lines, cells: Vec::new(), values })
            } else if banner.layout == "coordinate" && !banner.is_skew() {
                coordinates::<T>(text, shape, banner.field == "pattern")
            } else {
                None
            }
        })
    }
}
