//! JSON's syntax, over bytes in memory.
//!
//! serde_json's parser is not used for it, since that refuses `NaN` and converts every number that
//! it passes.

use std::borrow::Cow;
use std::fmt;

use memchr::{memchr2, memchr3};
use serde::Deserializer;
use serde::de::Visitor;

use crate::base::error::{Error, Place, Result};
use crate::base::wording::quoted;

/// Lists and objects within one another. Each level takes room on the stack.
const MOST_LEVELS: usize = 100;

#[derive(Clone)]
pub struct Cursor<'a> {
    text: &'a [u8],
    at: usize,
    /// The offset of `text` in its file.
    start: u64,
    levels: usize,
}

/// The bytes that a string in quotes stands for. They need not be UTF-8.
pub fn unescaped(string: &[u8]) -> Result<Cow<'_, [u8]>> {
    struct AnyBytes;
    impl Visitor<'_> for AnyBytes {
        type Value = Vec<u8>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a string")
        }

        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Vec<u8>, E> {
            Ok(bytes.to_vec())
        }
    }
    if !string.contains(&b'\\') {
        return Ok(string[1..string.len() - 1].into());
    }
    let bytes = serde_json::Deserializer::from_slice(string).deserialize_bytes(AnyBytes);
    bytes.map(Cow::Owned).map_err(|_| Error::corrupt("a string has an escape that JSON lacks"))
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8], start: u64) -> Self {
        Self { text, at: 0, start, levels: 0 }
    }

    /// The offset in the file.
    pub fn offset(&self) -> u64 {
        self.start + self.at as u64
    }

    fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    pub fn advance(&mut self, bytes: usize) {
        self.at += bytes;
    }

    /// Passes white space, and gives the byte after it.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        while let Some(b' ' | b'\n' | b'\r' | b'\t') = self.text.get(self.at) {
            self.at += 1;
        }
        self.text.get(self.at).copied()
    }

    /// Passes `byte` if it is next.
    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        let rest = self.rest();
        let found = &rest[..self.clone().word().len().max(1).min(rest.len())];
        let error = Error::corrupt(match found {
            [] => format!("cut short: {what} must follow"),
            _ => format!("JSON needs {what} here, not {}", quoted(found)),
        });
        let is_python = found.starts_with(b"'") || matches!(found, b"None" | b"True" | b"False");
        let error = error.at(Place::byte(self.offset()));
        match is_python {
            true => error.with_hint("Python's print() writes this; save it with json.dump()"),
            false => error,
        }
    }

    /// Passes a string, and gives it with its quotes.
    pub fn string(&mut self) -> Result<&'a [u8]> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a string in double quotes"));
        }
        let rest = self.rest();
        let mut end = 1;
        while let Some(found) = rest.get(end..).and_then(|rest| memchr2(b'"', b'\\', rest)) {
            if rest[end + found] == b'"' {
                self.at += end + found + 1;
                return Ok(&rest[..=end + found]);
            }
            end += found + 2;
        }
        Err(Error::corrupt("cut short: this string has no end").at(Place::byte(self.offset())))
    }

    /// Passes what may be a number, `true`, `false` or `null`. It is empty at a bracket or comma.
    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        let rest = self.rest();
        let ends = |&byte: &u8| byte <= b' ' || b",:[]{}\"".contains(&byte);
        let len = rest.iter().position(ends).unwrap_or(rest.len());
        self.at += len;
        &rest[..len]
    }

    /// Passes the bracket that is next, and calls `each` at every item up to `close`.
    fn enclosed(&mut self, close: u8, mut each: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.levels == MOST_LEVELS {
            let cause = format!("its lists and objects nest more than {MOST_LEVELS} levels deep");
            return Err(Error::limit(cause).at(Place::byte(self.offset())));
        }
        self.at += 1;
        self.levels += 1;
        let mut is_closed = self.eat(close);
        while !is_closed {
            self.peek();
            each(self)?;
            is_closed = self.eat(close);
            if !is_closed && !self.eat(b',') {
                return Err(self.expected(&format!("a comma or {}", char::from(close))));
            }
        }
        self.levels -= 1;
        Ok(())
    }

    /// Goes through the list whose `[` was just seen. `each` must pass one value.
    pub fn items(&mut self, each: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.enclosed(b']', each)
    }

    /// Goes through the object whose `{` was just seen. `each` gets a key, and must pass its value.
    pub fn members(&mut self, mut each: impl FnMut(&mut Self, &[u8]) -> Result<()>) -> Result<()> {
        self.enclosed(b'}', |cursor| {
            let place = Place::byte(cursor.offset());
            let key = unescaped(cursor.string()?).map_err(|error| error.at(place))?;
            if !cursor.eat(b':') {
                return Err(cursor.expected("a colon"));
            }
            cursor.peek();
            each(cursor, &key)
        })
    }

    /// What lies between the `[` that was just seen and its `]`, if that has no list or string.
    pub fn flat_list(&self) -> Option<&'a [u8]> {
        let rest = &self.rest()[1..];
        memchr3(b']', b'[', b'"', rest).filter(|&end| rest[end] == b']').map(|end| &rest[..end])
    }

    /// Passes a value and gives its text. Only its brackets are followed, which is enough for text
    /// that was surveyed.
    pub fn skip(&mut self) -> Result<&'a [u8]> {
        let (open, close) = match self.peek() {
            Some(b'"') => return self.string(),
            Some(b'[') => (b'[', b']'),
            Some(b'{') => (b'{', b'}'),
            _ => {
                let word = self.word();
                return if word.is_empty() { Err(self.expected("a value")) } else { Ok(word) };
            }
        };
        let first = self.at;
        let mut levels = 0usize;
        while let Some(found) = memchr3(open, close, b'"', self.rest()) {
            self.at += found;
            match self.text[self.at] {
                b'"' => drop(self.string()?),
                byte => {
                    self.at += 1;
                    levels = if byte == open { levels + 1 } else { levels - 1 };
                    if levels == 0 {
                        return Ok(&self.text[first..self.at]);
                    }
                }
            }
        }
        self.at = self.text.len();
        Err(self.expected("a closing bracket"))
    }
}
