//! The rules by which the rows of one file are read.

use std::sync::Mutex;

use featio_numbers::{LabelSide, Unlabeller};

use super::encoding::Words;
use super::fields::Splitter;
use super::labels::KnownLabels;
use super::tokens::Markers;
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
    /// The fields to deliver, if not all but the label. Negative ones count from the row's end.
    pub columns: Option<Vec<i64>>,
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
#[derive(Debug, Default)]
pub struct Landmarks {
    /// Where the first row starts, in bytes.
    pub first_offset: u64,
    pub first_line: u64,
    /// The first two rows, which show what a column holds.
    pub rows: Vec<Vec<u8>>,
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
        Some(self.columns.as_ref().map_or(all, Vec::len))
    }

    /// For the commonest labelled rows: a label at one end, and a separator between the fields.
    pub fn unlabeller(&self) -> Option<Unlabeller> {
        let side = match self.splitter.label? {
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
        Schema::fixed(self.dtype, self.width().as_slice()).labelled(self.splitter.label.is_some())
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
