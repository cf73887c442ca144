//! A matrix or a vector. A binary one starts with the bytes `\0B` and a tag. INT is the byte 4 and
//! then an i32, and all numbers are little-endian.
//!
//! | Tag | What follows |
//! | --- | --- |
//! | `FM `, `DM ` | INT rows, INT columns, then f32 or f64 values by rows |
//! | `FV `, `DV ` | INT length, then f32 or f64 values |
//! | none | INT length, then an INT for each value |
//! | `CM `, `CM2 `, `CM3 ` | f32 least value, f32 range, i32 rows, i32 columns, then [`compressed`] values |
//!
//! Anything else is [`text`].

use std::ops::Range;

use super::compressed::{self, Scale};
use super::text;
use crate::base::error::{Error, Place, Result};
use crate::base::limits::Limits;
use crate::base::memory::require_room;
use crate::base::values::{Dtype, Values};
use crate::base::wording::quoted;
use crate::format::kit::fields::window::Window;
use crate::format::le;
use crate::records::{Tally, cast};

pub const BINARY_MARK: &[u8] = b"\0B";
/// The byte before an INT, which is its size.
pub const INT_MARK: u8 = 4;
const INT: usize = 5;
/// No binary header is longer.
const LONGEST_HEADER: usize = 32;

/// How the values are stored.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Plain(Dtype),
    /// Each is an INT.
    Integers,
    /// `CM`: a byte for each value, between the quartiles of its column.
    ByColumn(Scale),
    /// `CM2` and `CM3`: this many bytes for each value.
    Levels(Scale, usize),
    /// Between brackets.
    Text,
    /// Up to the end of the line.
    TextIntegers,
}

#[derive(Clone)]
pub struct Object {
    pub form: Form,
    /// A vector has one row.
    pub is_vector: bool,
    pub rows: usize,
    pub columns: usize,
    /// The offset of the object, those of its values, and the one after it.
    pub start: u64,
    pub values: Range<u64>,
    pub end: u64,
}

pub fn not_features(what: &str) -> Error {
    Error::unsupported(format!("it holds {what}, and featio reads matrices and vectors"))
}

/// What an object is that starts so, if it is one of the other things that Kaldi keeps in tables.
pub fn foreign(head: &[u8]) -> Option<&'static str> {
    Some(match head.strip_prefix(BINARY_MARK).unwrap_or(head) {
        [b'R', b'I', b'F', b'F' | b'X', ..] => "WAV audio",
        [b'<', ..] => "a model or a training example",
        [0xd6, 0xfd, 0xb2, 0x7e, ..] => "a lattice or another FST",
        [b'S', b'M' | b'V', b' ', ..] => "a sparse matrix or vector",
        [b'F' | b'D', b'P', b' ', ..] => "a packed triangular matrix",
        _ => return None,
    })
}

/// The fields of a binary header that are still to be read.
struct Fields<'a>(&'a [u8]);

impl Fields<'_> {
    fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        let cut = || Error::corrupt("cut short in the object's header");
        let (field, rest) = self.0.split_first_chunk().ok_or_else(cut)?;
        self.0 = rest;
        Ok(*field)
    }

    fn size(&mut self) -> Result<usize> {
        let size = i32::from_le_bytes(self.take()?);
        usize::try_from(size).map_err(|_| Error::corrupt(format!("a size cannot be {size}")))
    }

    fn marked_size(&mut self) -> Result<usize> {
        match self.take()? {
            [INT_MARK] => self.size(),
            [other] => Err(Error::corrupt(format!("a size starts with the byte {other}, not 4"))),
        }
    }

    fn scale(&mut self) -> Result<Scale> {
        let least = f32::from_le_bytes(self.take()?);
        Ok(Scale { least, range: f32::from_le_bytes(self.take()?) })
    }

    /// The form, and whether it is a vector's.
    fn form(&mut self) -> Result<(Form, bool)> {
        if self.0.first().is_none_or(|&byte| byte == INT_MARK) {
            return Ok((Form::Integers, true));
        }
        let (tag, rest) = self.0.split_at(memchr::memchr(b' ', self.0).map_or(0, |at| at + 1));
        let shown = if tag.is_empty() { &rest[..rest.len().min(3)] } else { tag.trim_ascii_end() };
        self.0 = rest;
        Ok(match tag {
            b"FM " => (Form::Plain(Dtype::F32), false),
            b"DM " => (Form::Plain(Dtype::F64), false),
            b"FV " => (Form::Plain(Dtype::F32), true),
            b"DV " => (Form::Plain(Dtype::F64), true),
            b"CM " => (Form::ByColumn(self.scale()?), false),
            b"CM2 " => (Form::Levels(self.scale()?, 2), false),
            b"CM3 " => (Form::Levels(self.scale()?, 1), false),
            _ => {
                let cause = format!("no matrix or vector is tagged {}", quoted(shown));
                return Err(Error::corrupt(cause));
            }
        })
    }
}

impl Object {
    /// Reads the header of the object at `start`.
    pub fn at(window: &mut Window, start: u64, limits: &Limits) -> Result<Self> {
        let head = window.at(start, LONGEST_HEADER)?;
        let object = match foreign(head) {
            Some(what) => Err(not_features(what)),
            None if head.is_empty() => Err(Error::corrupt("cut short before the object")),
            None if head.starts_with(BINARY_MARK) => {
                Self::of_binary(head, start).and_then(|object| object.checked(window, limits))
            }
            None => text::measure(window, start, limits),
        };
        object.map_err(|error| error.at(Place::byte(start)))
    }

    pub fn of_binary(head: &[u8], start: u64) -> Result<Self> {
        let mut fields = Fields(&head[BINARY_MARK.len()..]);
        let (form, is_vector) = fields.form()?;
        let [rows, columns] = match form {
            _ if is_vector => [1, fields.marked_size()?],
            Form::Plain(_) => [fields.marked_size()?, fields.marked_size()?],
            _ => [fields.size()?, fields.size()?],
        };
        // Kaldi writes four bytes more for an empty compressed matrix than it reads back.
        let is_padded =
            matches!(form, Form::ByColumn(_)) && columns == 0 && fields.0.starts_with(&[0; 4]);
        let first = start + (head.len() - fields.0.len()) as u64;
        let mut object =
            Self { form, is_vector, rows, columns, start, values: first..first, end: first };
        let bytes = object.row_bytes().map_or_else(
            || compressed::bytes_by_column(rows, columns),
            |row_bytes| row_bytes.saturating_mul(rows as u64),
        );
        object.values.end = first.saturating_add(bytes);
        object.end = object.values.end.saturating_add(if is_padded { 4 } else { 0 });
        Ok(object)
    }

    /// The binary object, if the file holds all of it.
    fn checked(self, window: &mut Window, limits: &Limits) -> Result<Self> {
        // Posteriors are lists within a list, and a lone integer is a length with nothing after it.
        if self.form == Form::Integers {
            let first = window.at(self.values.start, 1)?;
            let is_lone = self.columns > 0 && !first.is_empty() && first != [INT_MARK];
            if is_lone || window.at(self.end, 1)? == [INT_MARK] {
                return Err(not_features("posteriors, nested lists or lone integers"));
            }
        }
        if self.end > window.region().len() {
            return Err(Error::corrupt(format!(
                "cut short: {} by {} values need {} bytes, and {} are left",
                self.rows,
                self.columns,
                self.end - self.start,
                window.region().len() - self.start
            )));
        }
        if self.row_bytes().is_none() && !self.is_tall() {
            limits.check_record(self.end - self.start)?;
        }
        Ok(self)
    }

    pub fn dtype(&self) -> Dtype {
        match self.form {
            Form::Plain(dtype) => dtype,
            Form::Integers | Form::TextIntegers => Dtype::I32,
            _ => Dtype::F32,
        }
    }

    pub fn is_text(&self) -> bool {
        matches!(self.form, Form::Text | Form::TextIntegers)
    }

    /// Whether it is stored by column, and has so many rows that they are read a part at a time.
    pub fn is_tall(&self) -> bool {
        matches!(self.form, Form::ByColumn(_)) && self.rows > compressed::SHORTEST_PART
    }

    /// The bytes of a row, if rows lie end to end and can be read apart.
    pub fn row_bytes(&self) -> Option<u64> {
        let value_bytes = match self.form {
            Form::Plain(dtype) => dtype.size(),
            Form::Integers => INT,
            Form::Levels(_, size) => size,
            Form::ByColumn(_) | Form::Text | Form::TextIntegers => return None,
        };
        Some(self.columns as u64 * value_bytes as u64)
    }

    /// The bytes that some rows are decoded from.
    pub fn span(&self, rows: &Range<usize>) -> Range<u64> {
        let Some(row_bytes) = self.row_bytes() else { return self.values.clone() };
        let offset = |row: usize| self.values.start + row as u64 * row_bytes;
        offset(rows.start)..offset(rows.end)
    }

    /// The values of some rows, given their [`span`](Self::span), or for a tall matrix what
    /// [`compressed::gather`] gives.
    pub fn decode(
        &self,
        bytes: &[u8],
        rows: Range<usize>,
        dtype: Dtype,
        tally: &mut Tally,
    ) -> Result<Values> {
        if !self.is_text() {
            require_room(rows.len() * self.columns * (self.dtype().size() + dtype.size()))?;
        }
        let values = match self.form {
            Form::Plain(stored) => Values::from_bytes(stored, bytes)?,
            Form::Integers => self.integers(bytes)?.into(),
            Form::ByColumn(scale) => {
                let among_given = if self.is_tall() { 0..rows.len() } else { rows.clone() };
                scale.by_column(bytes, self.columns, among_given).into()
            }
            Form::Levels(scale, size) => scale.levels(bytes, size).into(),
            Form::Text | Form::TextIntegers => {
                return text::decode(self, bytes, rows, dtype, tally);
            }
        };
        if values.dtype() == dtype {
            return Ok(values);
        }
        cast(&values, dtype, tally, |value| (rows.start + value / self.columns) as u64)
    }

    fn integers(&self, bytes: &[u8]) -> Result<Vec<i32>> {
        let ints = bytes.as_chunks::<INT>().0;
        match ints.iter().position(|int| int[0] != INT_MARK) {
            None => Ok(ints.iter().map(|int| le(int, 1)).collect()),
            Some(index) => Err(Error::corrupt("an integer does not start with the byte 4")
                .at(Place::byte(self.values.start + (index * INT) as u64))),
        }
    }
}
