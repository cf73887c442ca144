//! The rules by which the rows of one file are read.

use std::sync::{Mutex, OnceLock};

use featio_numbers::{LabelSide, Unlabeller};

use super::carried::Carried;
use super::contents::Contents;
use super::encoding::Words;
use super::fields::{Splitter, first_line};
use super::labels::KnownLabels;
use super::tokens::Markers;
use super::vectors::Vectors;
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::options::ReadOptions;
use crate::base::values::Dtype;
use crate::records::Schema;

pub struct Dialect {
    pub splitter: Splitter,
    pub point: u8,
    /// The separators that follow the last field of each row.
    pub padding: usize,
    /// Fields in a row, the label included. `None` for a flat list.
    pub fields: Option<usize>,
    /// The fields to deliver, if not all but the label and the carried ones. Negative ones count
    /// from the row's end.
    pub columns: Option<Vec<i64>>,
    /// The ids and the fields, in the order of their columns.
    pub carried: Vec<Carried>,
    /// How the one column to deliver spells its records, if it has a whole one in each cell.
    pub vectors: Option<Vectors>,
    /// Whether a token such as `2019D2` is an error instead of a number.
    pub refuses_codes: bool,
    /// Whether the type was asked for, so that a number may overflow or lose digits in it.
    pub may_round: bool,
    /// For `numpy.loadtxt`'s rules: the marks that begin a comment.
    pub literal: Option<Vec<String>>,
    pub markers: Markers,
    pub words: Words,
    /// The labels that say that a row has none, unless they are in quotes.
    pub missing_labels: &'static [&'static str],
    /// Whether the first column holds text, so that a row may start like a comment.
    pub starts_with_text: bool,
    pub landmarks: Landmarks,
    pub dtype: Dtype,
    pub limits: Limits,
    pub lenient: bool,
    /// Labels that earlier pieces have met. Starting from them saves a piece its own table.
    pub known_labels: Mutex<KnownLabels>,
}

/// What messages about a bad line need to know of the top of the file.
#[derive(Default)]
pub struct Landmarks {
    /// Where the first row starts, in bytes.
    pub first_offset: u64,
    pub first_line: u64,
    /// The text of the first rows.
    pub rows: Vec<u8>,
    /// What each column holds in those rows, once a message has needed it.
    pub contents: OnceLock<Vec<Contents>>,
    /// A name for each field, if there is a header.
    pub names: Vec<String>,
}

impl Dialect {
    /// A flat list with white space between its numbers.
    pub fn new(words: Words, options: &ReadOptions) -> Self {
        Self {
            splitter: Splitter::new(None, None),
            point: if options.decimal_comma { b',' } else { b'.' },
            padding: 0,
            fields: None,
            columns: None,
            carried: Vec::new(),
            vectors: None,
            refuses_codes: false,
            may_round: (options.dtype.is_some() && !options.dtype_is_implied)
                || options.literal.is_some(),
            literal: None,
            markers: Markers::new(&options.missing),
            words,
            missing_labels: &[],
            starts_with_text: false,
            landmarks: Landmarks::default(),
            dtype: options.dtype.unwrap_or(Dtype::F64),
            limits: options.limits,
            lenient: false,
            known_labels: Mutex::default(),
        }
    }

    /// Values in a row.
    pub fn width(&self) -> Option<usize> {
        let all = self.fields? - usize::from(self.splitter.label.is_some());
        Some(self.columns.as_ref().map_or_else(|| all - self.carried.len(), Vec::len))
    }

    /// The fields of a table's row that give its values, in their order.
    pub fn value_columns(&self) -> impl Iterator<Item = usize> {
        let is_value = |column: &usize| {
            self.splitter.label != Some(*column)
                && self.carried.binary_search_by_key(column, |own| own.column).is_err()
        };
        let all = self.fields.filter(|_| self.columns.is_none()).unwrap_or(0);
        self.columns
            .iter()
            .flatten()
            .map(|&column| column as usize)
            .chain((0..all).filter(is_value))
    }

    /// Whether a row may have a field of text, and so a line break within quotes.
    pub fn may_span_lines(&self) -> bool {
        let has_text =
            self.splitter.label.is_some() || self.columns.is_some() || !self.carried.is_empty();
        has_text && self.splitter.separator.is_some() && self.literal.is_none()
    }

    /// The first row's length, and where the next one starts.
    pub fn first_row(&self, text: &[u8]) -> (usize, usize) {
        if self.may_span_lines() { self.splitter.first_row(text) } else { first_line(text) }
    }

    /// For the commonest rows with text: a label or an id at one end, and a separator between the fields.
    pub fn unlabeller(&self) -> Option<Unlabeller> {
        let column = match (self.splitter.label, &self.carried[..]) {
            (Some(column), []) | (None, &[Carried { column, .. }]) => column,
            _ => return None,
        };
        let side = match column {
            _ if self.padding > 0 || self.columns.is_some() || self.literal.is_some() => {
                return None;
            }
            0 => LabelSide::First,
            label if label + 1 == self.fields? => LabelSide::Last,
            _ => return None,
        };
        Some(Unlabeller::new(self.splitter.separator.filter(|&byte| byte != b' ')?, side))
    }

    pub fn schema(&self) -> Schema {
        let of_rows = || Schema::fixed(self.dtype, self.width().as_slice());
        self.vectors
            .as_ref()
            .map_or_else(of_rows, |own| own.schema(self.dtype))
            .labelled(self.splitter.label.is_some())
    }

    /// A line up to its first comment, by `numpy.loadtxt`'s rules.
    pub fn before_comment<'a>(&self, line: &'a [u8]) -> &'a [u8] {
        let Some(marks) = &self.literal else { return line };
        // NumPy would cut `1.#INF` after the point, and so read a wrong number.
        let in_number = |at: usize| {
            let special = |word: &&str| {
                line[at..]
                    .get(..word.len())
                    .is_some_and(|own| own.eq_ignore_ascii_case(word.as_bytes()))
            };
            line[..at].ends_with(&[b'1', self.point])
                && ["#INF", "#IND", "#QNAN", "#SNAN"].iter().any(special)
        };
        let in_quotes = |at: usize| {
            self.splitter
                .quote
                .is_some_and(|q| memchr::memchr_iter(q, &line[..at]).count() % 2 == 1)
        };
        let first = |mark: &String| {
            memchr::memmem::find_iter(line, mark).find(|&at| !in_number(at) && !in_quotes(at))
        };
        &line[..marks
            .iter()
            .filter(|mark| !mark.is_empty())
            .filter_map(first)
            .min()
            .unwrap_or(line.len())]
    }
}

/// The separator that `--delimiter` names, if it is given.
pub fn chosen_separator(options: &ReadOptions) -> Result<Option<Option<u8>>> {
    let Some(name) = &options.delimiter else { return Ok(None) };
    Ok(Some(match name.to_lowercase().as_bytes() {
        b" " if options.literal.is_some() => Some(b' '),
        b" " | b"space" | b"whitespace" => None,
        b"\t" | b"\\t" | b"tab" => Some(b'\t'),
        b"comma" => Some(b','),
        b"semicolon" => Some(b';'),
        &[byte] if byte.is_ascii_punctuation() && !b".+-\"#".contains(&byte) => Some(byte),
        _ => {
            return Err(Error::option(format!("\"{name}\" cannot separate numbers")).with_hint(
                "--delimiter takes one character such as , or ; or the word tab or space",
            ));
        }
    }))
}
