//! What the cells of one column have in common, which gives the column its type and shape.

use memchr::{memchr, memchr_iter, memchr2, memchr3};

use super::cursor::Cursor;
use crate::base::error::Result;
use crate::base::values::Dtype;

/// The kinds of value that a column may have among its cells or within them, as bits.
pub mod seen {
    pub const INTEGER: u16 = 1;
    pub const NEGATIVE: u16 = 1 << 1;
    /// An integer beyond 2^53, which a float may round.
    pub const LONG: u16 = 1 << 2;
    /// An integer that only `u64` holds.
    pub const UNSIGNED: u16 = 1 << 3;
    /// An integer that no type holds.
    pub const HUGE: u16 = 1 << 4;
    pub const FLOAT: u16 = 1 << 5;
    pub const BOOL: u16 = 1 << 6;
    pub const STRING: u16 = 1 << 7;
    /// An object within a list.
    pub const OBJECT: u16 = 1 << 8;
    /// Lists of different lengths within one cell.
    pub const UNEVEN: u16 = 1 << 9;
    pub const NUMBER: u16 = INTEGER | FLOAT | BOOL;
}

/// What each cell of a column is.
#[derive(Clone, PartialEq)]
pub enum Cell {
    /// A number, or lists of them that have this shape.
    Fixed(Vec<usize>),
    /// Lists of numbers with this many axes.
    Varying(usize),
    /// A string, or at times a number.
    Text,
    /// Described as in "lists with strings".
    Unreadable(&'static str),
}

#[derive(Default)]
pub struct Profile {
    seen: u16,
    /// The cells that are there and are not null.
    pub cells: usize,
    /// The nulls within cells.
    pub nulls: usize,
    /// The least and the greatest size of each axis of the cells.
    pub sizes: Vec<(usize, usize)>,
    /// The fewest lists around anything that is no list.
    least_depth: Option<usize>,
    /// The offset of the first string or object.
    pub first_non_number: Option<u64>,
}

/// The kinds and the count of the numbers between a list's brackets, unless they must be looked at
/// one by one. A token that is no number passes here, and is refused when it is converted.
pub fn glance(list: &[u8]) -> Option<(u16, usize)> {
    // These letters show `null`, `false` and `true`. `NaN` and `Infinity` have neither.
    if memchr3(b'{', b'l', b'r', list).is_some() || list.trim_ascii_start().is_empty() {
        return None;
    }
    // Any sixteen digits in a row cover one of these parts.
    let is_digits = |part: &[u8]| part.iter().fold(true, |all, byte| all & byte.is_ascii_digit());
    let kinds = if memchr3(b'.', b'e', b'E', list).or_else(|| memchr2(b'N', b'n', list)).is_some() {
        seen::FLOAT
    } else if list.chunks_exact(8).any(is_digits) {
        return None;
    } else {
        seen::INTEGER | memchr(b'-', list).map_or(0, |_| seen::NEGATIVE)
    };
    Some((kinds, memchr_iter(b',', list).count() + 1))
}

fn kinds_of_integer(is_negative: bool, digits: &[u8]) -> u16 {
    let kinds = seen::INTEGER | if is_negative { seen::NEGATIVE } else { 0 };
    if digits.len() < 16 {
        return kinds;
    }
    let magnitude = featio_numbers::parse::<u64>(digits, b'.').map(|(value, _)| value);
    kinds
        | match magnitude {
            Ok(value) if value <= 1 << 53 => 0,
            Ok(value) if value <= i64::MAX as u64 + u64::from(is_negative) => seen::LONG,
            Ok(_) if !is_negative => seen::LONG | seen::UNSIGNED,
            _ => seen::LONG | seen::HUGE,
        }
}

/// The kinds of a word other than `null`, if it is a value.
fn kinds_of(word: &[u8]) -> Option<u16> {
    let unsigned = word.strip_prefix(b"-").unwrap_or(word);
    match unsigned {
        [] => None,
        digits if digits.iter().all(u8::is_ascii_digit) => {
            Some(kinds_of_integer(digits.len() < word.len(), digits))
        }
        [b'0'..=b'9', ..] => Some(seen::FLOAT),
        _ if matches!(word, b"true" | b"false") => Some(seen::BOOL),
        _ => featio_numbers::parse::<f64>(word, b'.').is_ok().then_some(seen::FLOAT),
    }
}

impl Profile {
    /// That of `cells` cells, each of which is one number.
    pub fn of_numbers(kinds: u16, cells: usize) -> Self {
        Self { seen: kinds, cells, least_depth: Some(0), ..Self::default() }
    }

    pub fn has(&self, kinds: u16) -> bool {
        self.seen & kinds != 0
    }

    fn note(&mut self, kinds: u16, depth: usize) {
        self.seen |= kinds;
        self.least_depth = Some(self.least_depth.map_or(depth, |least| least.min(depth)));
    }

    fn widen(&mut self, sizes: impl Iterator<Item = (usize, usize)>) {
        for (axis, (least, most)) in sizes.enumerate() {
            match self.sizes.get_mut(axis) {
                Some(own) => *own = (own.0.min(least), own.1.max(most)),
                None => self.sizes.push((least, most)),
            }
        }
    }

    /// Passes one cell, and leaves its shape in `shape`.
    pub fn add(&mut self, cursor: &mut Cursor, shape: &mut Vec<usize>) -> Result<()> {
        shape.clear();
        if cursor.peek() == Some(b'n') && cursor.clone().word() == b"null" {
            cursor.advance(4);
            return Ok(());
        }
        self.cells += 1;
        self.walk(cursor, 0, shape)?;
        self.widen(shape.iter().map(|&size| (size, size)));
        Ok(())
    }

    /// Passes a value that lies within `depth` lists of its cell.
    fn walk(&mut self, cursor: &mut Cursor, depth: usize, shape: &mut Vec<usize>) -> Result<()> {
        let kinds = match cursor.peek() {
            Some(b'[') => return self.walk_list(cursor, depth, shape),
            Some(first @ (b'"' | b'{')) => {
                self.first_non_number.get_or_insert(cursor.offset());
                if first == b'"' {
                    cursor.string().map(|_| seen::STRING)?
                } else {
                    cursor.members(|cursor, _| Self::default().walk(cursor, 0, &mut Vec::new()))?;
                    seen::OBJECT
                }
            }
            _ => {
                let before = cursor.clone();
                let word = cursor.word();
                self.nulls += usize::from(word == b"null");
                let kinds = if word == b"null" { Some(0) } else { kinds_of(word) };
                kinds.ok_or_else(|| before.expected("a value"))?
            }
        };
        self.note(kinds, depth);
        Ok(())
    }

    fn walk_list(
        &mut self,
        cursor: &mut Cursor,
        depth: usize,
        shape: &mut Vec<usize>,
    ) -> Result<()> {
        let is_first = shape.len() == depth;
        if is_first {
            shape.push(0);
        }
        let mut len = 0;
        match cursor.flat_list().and_then(|list| Some((list.len(), glance(list)?))) {
            Some((bytes, (kinds, count))) => {
                cursor.advance(bytes + 2);
                self.note(kinds, depth + 1);
                len = count;
            }
            None => cursor.items(|cursor| {
                len += 1;
                self.walk(cursor, depth + 1, shape)
            })?,
        }
        if is_first {
            shape[depth] = len;
        } else if shape[depth] != len {
            self.seen |= seen::UNEVEN;
        }
        Ok(())
    }

    /// Adds the cells that follow these.
    pub fn merge(&mut self, later: &Self) {
        self.cells += later.cells;
        self.nulls += later.nulls;
        self.seen |= later.seen;
        self.least_depth = self.least_depth.into_iter().chain(later.least_depth).min();
        self.first_non_number = self.first_non_number.or(later.first_non_number);
        self.widen(later.sizes.iter().copied());
    }

    pub fn cell(&self) -> Cell {
        let rank = self.sizes.len();
        if rank == 0 && self.has(seen::STRING) {
            Cell::Text
        } else if self.has(seen::OBJECT) {
            Cell::Unreadable("lists with objects")
        } else if self.has(seen::STRING) {
            Cell::Unreadable("lists with strings")
        } else if self.least_depth.is_some_and(|depth| depth < rank) {
            Cell::Unreadable("single values beside lists")
        } else if self.has(seen::UNEVEN) {
            Cell::Unreadable("lists of different lengths within one row")
        } else if self.sizes.iter().all(|(least, most)| least == most) {
            Cell::Fixed(self.sizes.iter().map(|&(size, _)| size).collect())
        } else {
            Cell::Varying(rank)
        }
    }

    /// The type that holds its numbers, if none is missing.
    pub fn dtype(&self) -> Dtype {
        let needs_both_signs = self.has(seen::UNSIGNED) && self.has(seen::NEGATIVE);
        if self.has(seen::FLOAT | seen::HUGE) || needs_both_signs || !self.has(seen::NUMBER) {
            Dtype::F64
        } else if self.has(seen::UNSIGNED) {
            Dtype::U64
        } else if self.has(seen::INTEGER) {
            Dtype::I64
        } else {
            Dtype::Bool
        }
    }
}
