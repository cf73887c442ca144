//! Following the brackets of a printed array, to find its records and their shape.

use super::tokens::{Bracket, Token, first_token, rest_of_call, without_suffix};
use crate::base::error::Error;
use crate::base::limits::Limits;
use crate::base::wording::{counted, quoted};
use crate::formats::text::explain::misspelling;
use crate::formats::text::tokens::{is_digits, without_sign};

/// How an array is printed.
#[derive(Clone, Copy)]
pub struct Style {
    /// The brackets around each value.
    pub depth: usize,
    /// Whether a line end parts two rows, as in MATLAB. NumPy only wraps a long row.
    pub has_row_lines: bool,
    /// Whether the values are wanted as one list, so that their lists may differ in length.
    pub is_flat: bool,
    pub point: u8,
}

#[derive(Clone)]
struct List {
    bracket: Bracket,
    items: usize,
}

#[derive(Clone)]
pub struct Nesting {
    style: Style,
    limits: Limits,
    open: Vec<List>,
    /// The length of the lists at each depth, once one has ended.
    lengths: Vec<Option<usize>>,
    /// Whether a value or a list came last, so that a comma may follow.
    is_after_item: bool,
    /// The records that have ended. In a flat list these are the values.
    pub records: usize,
}

/// An error, with its offset in the text.
pub type Flaw = (usize, Error);

impl Nesting {
    pub fn new(style: Style, limits: Limits) -> Self {
        let lengths = vec![None; style.depth + 1];
        Self { style, limits, open: Vec::new(), lengths, is_after_item: false, records: 0 }
    }

    /// The depth of a record's own list. The list around the records may have any length.
    fn record_depth(&self) -> usize {
        self.style.depth.min(2)
    }

    /// A record's shape, once one has ended.
    pub fn shape(&self) -> Option<Vec<usize>> {
        self.lengths[self.record_depth()..].iter().copied().collect()
    }

    /// Follows `text` from `start` to the first end of a record from `target` on, and blanks all but
    /// the values. Returns where it stopped, or `None` if that takes more text.
    pub fn follow(
        &mut self,
        text: &mut [u8],
        start: usize,
        target: usize,
        is_last: bool,
    ) -> Result<Option<usize>, Flaw> {
        let mut at = start;
        while at < text.len() {
            let (token, mut len) = first_token(&text[at..], self.style.point);
            let ends_call = matches!(token, Token::Close(_))
                && self.open.last().is_some_and(|list| list.bracket.is_argument);
            if ends_call {
                len = rest_of_call(&text[at..]).unwrap_or(text.len() - at);
            }
            // The two bytes after a token can change what it is.
            if at + len + 2 > text.len() && !is_last {
                return Ok(None);
            }
            let records = self.records;
            let own = &mut text[at..at + len];
            self.step(token, own).map_err(|error| (at, error))?;
            let kept = if token == Token::Value { without_suffix(own).len() } else { 0 };
            for byte in own[kept..].iter_mut().filter(|byte| !b"\r\n".contains(byte)) {
                *byte = b' ';
            }
            at += len;
            if self.records > records && at >= target {
                return Ok(Some(at));
            }
        }
        match self.open.last() {
            Some(list) if is_last => {
                let closer = char::from(list.bracket.closer);
                Err((
                    at,
                    Error::corrupt(format!("the array is cut short: it lacks a closing {closer}")),
                ))
            }
            _ => Ok(is_last.then_some(at)),
        }
    }

    fn step(&mut self, token: Token, text: &[u8]) -> Result<(), Error> {
        let is_in_row = self.style.depth == 1 && self.open.len() == 1;
        match token {
            Token::Open(bracket) => {
                self.limits.check_rank(self.open.len())?;
                self.add_item(text, self.open.len() < self.style.depth)?;
                self.open.push(List { bracket, items: 0 });
                self.is_after_item = false;
            }
            Token::Value if self.open.is_empty() => {
                return Err(Error::corrupt(format!(
                    "{} follows the end of the array",
                    quoted(text)
                ))
                .with_hint(
                    "keep one array in a file, or choose it with --skip-rows and --skip-footer",
                ));
            }
            Token::Value if is_octal(text) && self.open[0].bracket.closer == b'}' => {
                return Err(Error::corrupt(format!("{} is octal in C and Java", quoted(text)))
                    .with_hint("write it without the leading zero"));
            }
            Token::Value => {
                self.add_item(text, self.open.len() == self.style.depth)?;
                self.records += usize::from(self.style.is_flat);
                self.is_after_item = true;
            }
            Token::Close(closer)
                if self.open.last().is_some_and(|l| l.bracket.closer == closer) =>
            {
                self.end_list()?;
                self.open.pop();
                self.is_after_item = true;
            }
            Token::Comma if self.is_after_item || self.open.is_empty() => {
                self.is_after_item = false
            }
            Token::Semicolon if is_in_row => self.end_list()?,
            Token::LineEnd if is_in_row && self.style.has_row_lines && self.is_after_item => {
                self.end_list()?;
            }
            Token::Semicolon if self.open.is_empty() => {}
            Token::LineEnd | Token::Blank => {}
            _ => {
                return Err(Error::corrupt(format!(
                    "{} is out of place in the array",
                    quoted(text)
                )));
            }
        }
        Ok(())
    }

    fn add_item(&mut self, text: &[u8], is_at_its_depth: bool) -> Result<(), Error> {
        // An elision would otherwise show only as a list of the wrong length.
        let may_be_elision = text.starts_with(b"..") || !text[0].is_ascii();
        if let Some(fault) = may_be_elision.then(|| misspelling(text)).flatten() {
            return Err(fault.error);
        }
        if !is_at_its_depth && !self.style.is_flat {
            return Err(ragged(format!(
                "{} is not nested as the values before it are",
                quoted(text)
            )));
        }
        if let Some(list) = self.open.last_mut() {
            list.items += 1;
        }
        Ok(())
    }

    /// Ends the innermost list, or the row of it that has been read so far.
    fn end_list(&mut self) -> Result<(), Error> {
        let depth = self.open.len();
        let found = std::mem::take(&mut self.open[depth - 1].items);
        self.is_after_item = false;
        let is_empty_row = found == 0 && self.style.depth == 1 && self.style.has_row_lines;
        if self.style.is_flat || depth < self.record_depth() || is_empty_row {
            return Ok(());
        }
        let expected = *self.lengths[depth].get_or_insert(found);
        if found != expected {
            let items = counted(found, "item");
            return Err(ragged(format!("this list has {items}, but the first has {expected}")));
        }
        self.records += usize::from(depth == self.record_depth());
        Ok(())
    }
}

/// Whether a leading zero gives a whole number another value in C.
fn is_octal(token: &[u8]) -> bool {
    let digits = without_sign(without_suffix(token));
    digits.starts_with(b"0")
        && is_digits(digits)
        && digits.iter().skip_while(|&&digit| digit == b'0').count() > 1
}

fn ragged(cause: String) -> Error {
    Error::corrupt(cause).with_hint("use [--shape -1] to read all values as one list")
}
