//! Converting the numbers of a stretch of text, each straight to its type.

use featio_numbers::{Layout, Loss, Refusal, parse, parse_lines};

use crate::base::error::{Error, Place, Result};
use crate::base::values::Plain;
use crate::base::wording::quoted;
use crate::records::{Event, Tally};

/// A list of fewer bytes is not worth a call of the vector parser.
const SHORT_LIST: usize = 64;

fn is_padding(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r' | b'[' | b']')
}

/// Appends the `count` numbers of a line, if the vector parser takes it as that.
fn parse_line<T: Plain>(line: &[u8], count: usize, out: &mut Vec<T>) -> bool {
    let layout = Layout { separator: Some(b','), point: b'.', width: None, closing: false };
    let before = out.len();
    let is_whole = parse_lines(line, &layout, out).bytes == line.len();
    let is_taken = is_whole && out.len() - before == count;
    if !is_taken {
        out.truncate(before);
    }
    is_taken
}

pub struct Numbers<'a> {
    /// The text that all tokens are parts of, and its offset in the file.
    text: &'a [u8],
    start: u64,
    /// Whether the user has chosen the type, so that a float may round an integer.
    may_round: bool,
    /// The row that the next numbers belong to.
    pub row: usize,
    pub tally: Tally,
    one_line: Vec<u8>,
}

impl<'a> Numbers<'a> {
    pub fn new(text: &'a [u8], start: u64, may_round: bool) -> Self {
        Self { text, start, may_round, row: 0, tally: Tally::default(), one_line: Vec::new() }
    }

    /// The offset in the file of a part of the text.
    pub fn offset_of(&self, part: &[u8]) -> u64 {
        self.start + (part.as_ptr().addr() - self.text.as_ptr().addr()) as u64
    }

    /// The NaN that stands for `count` missing values.
    pub fn missing<T: Plain>(&mut self, count: usize) -> Result<T> {
        let place = Place::record(self.row as u64);
        let (nan, _) = parse::<T>(b"nan", b'.').map_err(|_| {
            Error::corrupt(format!("a value is missing, and {} has no NaN", T::DTYPE))
                .at(place)
                .with_hint("read it as NaN with [--dtype f64]")
        })?;
        self.tally.count(Event::Missing, count as u64, place);
        Ok(nan)
    }

    #[inline]
    pub fn one<T: Plain>(&mut self, token: &[u8]) -> Result<T> {
        match parse::<T>(token, b'.') {
            Ok((value, None)) => Ok(value),
            _ => self.unusual(token),
        }
    }

    #[cold]
    fn unusual<T: Plain>(&mut self, token: &[u8]) -> Result<T> {
        let place = Place::byte(self.offset_of(token));
        let spelt: &[u8] = match token {
            b"null" => return self.missing(1).map_err(|error| error.at(place)),
            b"true" => b"1",
            b"false" => b"0",
            _ => token,
        };
        let (dtype, shown) = (T::DTYPE, quoted(token));
        let error = match parse::<T>(spelt, b'.') {
            Ok((_, Some(Loss::Inexact))) if !self.may_round => {
                Error::unsupported(format!("{dtype} would round the whole number {shown}"))
                    .with_hint("allow that with [--dtype f64]")
            }
            Ok((value, loss)) => {
                let row = Place::record(self.row as u64);
                loss.into_iter().for_each(|loss| self.tally.count(Event::Lost(loss), 1, row));
                return Ok(value);
            }
            Err(Refusal::NotANumber) if token.is_empty() => {
                Error::corrupt("JSON needs a value before and after each comma")
            }
            Err(Refusal::NotANumber) => Error::corrupt(format!("{shown} is not a number")),
            Err(_) => Error::corrupt(format!("{dtype} cannot hold {shown}"))
                .with_hint("choose a --dtype that holds it"),
        };
        Err(error.at(place))
    }

    /// Appends the `count` numbers of a list without its outer brackets. It may have further lists,
    /// none of which is empty, so that a comma stands between every two numbers. If `spans_rows`,
    /// each number is a row.
    pub fn list<T: Plain>(
        &mut self,
        list: &[u8],
        count: usize,
        spans_rows: bool,
        out: &mut Vec<T>,
    ) -> Result<()> {
        if list.len() >= SHORT_LIST {
            if parse_line(list, count, out) {
                return Ok(());
            }
            self.one_line.clear();
            self.one_line.extend(list.iter().map(|&own| if is_padding(own) { b' ' } else { own }));
            if parse_line(&self.one_line, count, out) {
                return Ok(());
            }
        }
        let end = out.len() + count;
        for field in list.split(|&byte| byte == b',') {
            let first = field.iter().position(|&byte| !is_padding(byte)).unwrap_or(field.len());
            let last = field.iter().rposition(|&byte| !is_padding(byte));
            out.push(self.one(&field[first..last.map_or(first, |last| last + 1)])?);
            self.row += usize::from(spans_rows);
        }
        if out.len() == end { Ok(()) } else { Err(changed()) }
    }
}

/// The error for text that is not what the survey found.
pub fn changed() -> Error {
    Error::corrupt("the file changed while it was read")
}
