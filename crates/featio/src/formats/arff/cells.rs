//! Splitting a line into cells, which may be in single or double quotes.

use std::borrow::Cow;

use crate::base::error::{Error, Result};
use crate::base::wording::{counted, quoted};
use crate::format::kit::fields::text::{Line, is_gap, whole_number};

#[derive(Clone, Copy)]
pub struct Cell<'a> {
    /// A part of the line, without the quotes.
    pub text: &'a [u8],
    pub is_quoted: bool,
}

impl<'a> Cell<'a> {
    pub fn is_missing(&self) -> bool {
        !self.is_quoted && matches!(self.text, b"?" | b"")
    }

    /// The bytes that it stands for. Within quotes, a backslash begins an escape.
    pub fn unescaped(&self) -> Cow<'a, [u8]> {
        if !self.is_quoted || !self.text.contains(&b'\\') {
            return self.text.into();
        }
        let mut plain = Vec::with_capacity(self.text.len());
        let mut rest = self.text;
        while let Some((&first, tail)) = rest.split_first() {
            let (letter, len) = escape(rest).unzip();
            match letter {
                Some(letter) => plain.extend(letter.encode_utf8(&mut [0; 4]).bytes()),
                None => plain.push(first),
            }
            rest = len.map_or(tail, |len| &rest[len..]);
        }
        plain.into()
    }
}

/// The letter that an escape at the start of `text` stands for, and the escape's length.
fn escape(text: &[u8]) -> Option<(char, usize)> {
    match text.strip_prefix(b"\\")? {
        [b'n', ..] => Some(('\n', 2)),
        [b'r', ..] => Some(('\r', 2)),
        [b't', ..] => Some(('\t', 2)),
        [mark @ (b'\\' | b'\'' | b'"' | b'%'), ..] => Some((char::from(*mark), 2)),
        [b'u', rest @ ..] => {
            let code = u32::from_str_radix(str::from_utf8(rest.get(..4)?).ok()?, 16).ok()?;
            Some((char::from_u32(code)?, 6))
        }
        _ => None,
    }
}

/// A place within a line.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    line: Line<'a>,
    rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    /// `rest` is a part of the line.
    pub fn new(line: Line<'a>, rest: &'a [u8]) -> Self {
        Self { line, rest }
    }

    /// The next byte that is no blank, unless the line ends or a comment begins there.
    pub fn peek(&mut self) -> Option<u8> {
        self.rest = self.rest.trim_ascii_start();
        self.rest.first().copied().filter(|&byte| byte != b'%')
    }

    /// Takes `mark` if it comes next.
    pub fn take(&mut self, mark: u8) -> bool {
        let is_next = self.peek() == Some(mark);
        self.rest = &self.rest[usize::from(is_next)..];
        is_next
    }

    pub fn expected(&self, what: &str) -> Error {
        let cause = match self.rest {
            [] => format!("the line ends where {what} should follow"),
            rest => format!("{} stands where {what} should", quoted(rest)),
        };
        Error::corrupt(cause).at(self.line.place_of(self.rest))
    }

    /// The next cell. Without quotes it goes on to a byte that `ends` it, or to a comment.
    pub fn cell(&mut self, ends: impl Fn(u8) -> bool) -> Result<Cell<'a>> {
        let Some(quote @ (b'\'' | b'"')) = self.peek() else {
            let rest = self.rest;
            let is_comment = |at: usize| rest[at] == b'%' && (at == 0 || is_gap(&rest[at - 1]));
            let end = (0..rest.len()).find(|&at| ends(rest[at]) || is_comment(at));
            let (text, after) = rest.split_at(end.unwrap_or(rest.len()));
            self.rest = after;
            return Ok(Cell { text: text.trim_ascii_end(), is_quoted: false });
        };
        let mut at = 1;
        while let Some(len) = self.rest.get(at..).and_then(|own| memchr::memchr2(quote, b'\\', own))
        {
            at += len;
            if self.rest[at] == quote {
                let text = &self.rest[1..at];
                self.rest = &self.rest[at + 1..];
                return Ok(Cell { text, is_quoted: true });
            }
            at += 2;
        }
        Err(Error::corrupt("this quote has no partner").at(self.line.place_of(self.rest)))
    }

    /// Hands over the cells of a list, which ends at a brace or with the line. Commas separate them
    /// if there are any, so that a cell may have spaces without quotes. Otherwise blanks do.
    pub fn list(&mut self, mut each: impl FnMut(Cell<'a>) -> Result<()>) -> Result<()> {
        let is_brace = |byte| matches!(byte, b'{' | b'}');
        let ends_word = |byte| byte == b',' || is_brace(byte) || is_gap(&byte);
        let mut ahead = *self;
        let mut has_commas = false;
        while !has_commas && ahead.peek().is_some_and(|byte| !is_brace(byte)) {
            ahead.cell(ends_word)?;
            has_commas = ahead.take(b',') && ahead.peek().is_some_and(|byte| byte != b'{');
        }
        while self.peek().is_some_and(|byte| !is_brace(byte)) {
            each(match has_commas {
                true => self.cell(|byte| byte == b',' || byte == b'}')?,
                false => self.cell(ends_word)?,
            })?;
            self.take(b',');
        }
        Ok(())
    }
}

/// The cells of one row.
#[derive(Default)]
pub struct Row<'a> {
    /// Each with its attribute, in the order of the attributes.
    pub cells: Vec<(usize, Cell<'a>)>,
    pub is_sparse: bool,
    pub weight: Option<Cell<'a>>,
}

impl<'a> Row<'a> {
    /// Becomes the row on a line of a table that has this many `attributes`.
    pub fn split(&mut self, line: Line<'a>, attributes: usize) -> Result<()> {
        let mut cursor = Cursor::new(line, line.text);
        self.cells.clear();
        self.is_sparse = cursor.take(b'{');
        match self.is_sparse {
            true => self.split_sparse(&mut cursor, attributes)?,
            false => self.split_dense(&mut cursor, attributes)?,
        }
        self.weight = None;
        if cursor.take(b'{') {
            self.weight = Some(cursor.cell(|byte| byte == b'}')?);
            if !cursor.take(b'}') {
                return Err(cursor.expected("the brace that closes the weight"));
            }
        }
        cursor.peek().map_or(Ok(()), |_| Err(cursor.expected("the end of the row")))
    }

    fn split_dense(&mut self, cursor: &mut Cursor<'a>, attributes: usize) -> Result<()> {
        let mut count = 0;
        cursor.list(|cell| {
            self.cells.extend((count < attributes).then_some((count, cell)));
            count += 1;
            Ok(())
        })?;
        if count == attributes {
            return Ok(());
        }
        let (found, declared) = (counted(count, "value"), counted(attributes, "attribute"));
        let cause = format!("this row has {found}, but the header declares {declared}");
        Err(Error::corrupt(cause).at(cursor.line.place()))
    }

    fn split_sparse(&mut self, cursor: &mut Cursor<'a>, attributes: usize) -> Result<()> {
        let line = cursor.line;
        let ends_value = |byte| byte == b',' || byte == b'}';
        while !cursor.take(b'}') && self.cells.len() <= attributes {
            let before = *cursor;
            let index = cursor.cell(|byte| ends_value(byte) || is_gap(&byte))?.text;
            let Some(attribute) = whole_number(index) else {
                return Err(before.expected("an index or the closing brace"));
            };
            if attribute >= attributes {
                let declared = counted(attributes, "attribute");
                let cause = format!("index {attribute} is beyond its {declared}, counted from 0");
                return Err(Error::corrupt(cause).at(line.place_of(index)));
            } else if cursor.peek().is_none_or(ends_value) {
                return Err(cursor.expected("a value"));
            }
            self.cells.push((attribute, cursor.cell(ends_value)?));
            cursor.take(b',');
        }
        cursor.take(b',');
        self.cells.sort_by_key(|&(attribute, _)| attribute);
        match self.cells.windows(2).find(|two| two[0].0 == two[1].0) {
            Some(two) => {
                Err(Error::corrupt(format!("index {} occurs twice", two[0].0)).at(line.place()))
            }
            None => Ok(()),
        }
    }

    /// The cell of an attribute, unless a sparse row leaves it out.
    pub fn get(&self, attribute: usize) -> Option<Cell<'a>> {
        let found = self.cells.binary_search_by_key(&attribute, |&(own, _)| own);
        found.ok().map(|at| self.cells[at].1)
    }
}
