//! Strings and bytes as a pickle spells them. They are decoded only when they are read, and as a
//! stream, since the values of an array are such a string.

use std::io::{self, Read};
use std::ops::Range;

use bytes::Bytes;

use crate::base::error::{Error, Result};
use crate::base::names::{NameDecoder, escaped};
use crate::formats::numpy::bytes_of_codes;
use crate::source::{Reader, Region};

/// A longer string stays in the file.
pub const LONGEST_HELD: u64 = 256;
/// Bytes to decode at a time.
const BLOCK: u64 = 64 << 10;
/// The bytes of `\U0010ffff`.
const LONGEST_ESCAPE: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spelling {
    /// Each byte stands for itself.
    Plain,
    Utf8,
    /// As Python 2 prints a `str`, with `\xNN`, `\n`, `\r`, `\t`, `\\` and `\'`.
    Quoted,
    /// Latin-1, with `\uNNNN` and `\UNNNNNNNN`.
    Escaped,
}

#[derive(Clone)]
pub struct Stored {
    region: Region,
    spelling: Spelling,
    /// Whether its codes are characters. Otherwise each is a byte.
    is_text: bool,
}

/// A string as a node holds it: its place in the file, in half the room of a [`Stored`].
#[derive(Clone, Copy)]
pub struct Span {
    start: u64,
    len: u64,
    /// Where the graph keeps its bytes, if it has at most [`LONGEST_HELD`].
    held_at: usize,
    spelling: Spelling,
    is_text: bool,
}

impl Span {
    pub fn bytes(range: Range<u64>, spelling: Spelling) -> Self {
        let len = range.end - range.start;
        Self { start: range.start, len, held_at: 0, spelling, is_text: false }
    }

    pub fn text(range: Range<u64>, spelling: Spelling) -> Self {
        Self { is_text: true, ..Self::bytes(range, spelling) }
    }

    /// The bytes that Python gets by encoding this text as Latin-1.
    pub fn encoded(self) -> Self {
        Self { is_text: false, ..self }
    }

    /// The bytes that it takes in the file.
    pub fn size(self) -> u64 {
        self.len
    }

    /// Its offset, if each of its bytes stands for itself.
    pub fn start_if_plain(self) -> Option<u64> {
        (self.spelling == Spelling::Plain).then_some(self.start)
    }
}

/// The bytes that the spans of one file stand for.
pub struct Strings {
    pub file: Region,
    /// The short strings, end to end.
    pub held: Vec<u8>,
}

impl Strings {
    /// Keeps a string that is short. `read` gives the file from an offset on, at least so many bytes.
    #[inline]
    pub fn keep<'a>(
        &mut self,
        span: Span,
        read: impl FnOnce(u64, u64) -> Result<&'a [u8]>,
    ) -> Result<Span> {
        let held_at = self.held.len();
        if span.len <= LONGEST_HELD {
            self.held.extend_from_slice(&read(span.start, span.len)?[..span.len as usize]);
        }
        Ok(Span { held_at, ..span })
    }

    /// A short string as the file spells it.
    pub fn short(&self, span: Span) -> Option<&[u8]> {
        (span.len <= LONGEST_HELD).then(|| &self.held[span.held_at..][..span.len as usize])
    }

    /// A short text that needs no decoding.
    pub fn short_text(&self, span: Span) -> Option<&str> {
        let is_utf8 = span.is_text && span.spelling == Spelling::Utf8;
        str::from_utf8(self.short(span).filter(|_| is_utf8)?).ok()
    }

    pub fn stored(&self, span: Span) -> Stored {
        let held = self.short(span).map(|own| Bytes::copy_from_slice(own).into());
        let region = held.unwrap_or_else(|| self.file.slice(span.start, span.len));
        Stored { region, spelling: span.spelling, is_text: span.is_text }
    }
}

fn damaged() -> Error {
    Error::corrupt("the pickle is damaged: a string is not spelt as it should be")
}

/// The code of `digits` hexadecimal digits after a backslash and a letter, and the escape's length.
fn hexadecimal(escape: &[u8], digits: usize) -> Option<(u32, usize)> {
    let add = |code: u32, &digit: &u8| Some(code << 4 | char::from(digit).to_digit(16)?);
    Some((escape.get(2..2 + digits)?.iter().try_fold(0, add)?, 2 + digits))
}

impl Spelling {
    /// The code that `bytes` start with, and how many of them it takes. Not for UTF-8.
    #[inline]
    fn first_code(self, bytes: &[u8]) -> Option<(u32, usize)> {
        match (self, bytes) {
            (Self::Quoted, [b'\\', b'x', ..]) => hexadecimal(bytes, 2),
            (Self::Quoted, [b'\\', b'n', ..]) => Some((0x0a, 2)),
            (Self::Quoted, [b'\\', b'r', ..]) => Some((0x0d, 2)),
            (Self::Quoted, [b'\\', b't', ..]) => Some((0x09, 2)),
            (Self::Quoted, [b'\\', own @ (b'\\' | b'\'' | b'"'), ..]) => Some(((*own).into(), 2)),
            (Self::Quoted, [b'\\', ..]) => None,
            (Self::Escaped, [b'\\', b'u', ..]) => hexadecimal(bytes, 4),
            (Self::Escaped, [b'\\', b'U', ..]) => hexadecimal(bytes, 8),
            _ => Some(((*bytes.first()?).into(), 1)),
        }
    }

    /// Appends the byte of each code that starts in `block[..end]`, and gives where the last ends.
    fn decode(self, block: &[u8], end: usize, out: &mut Vec<u8>) -> Option<usize> {
        if self == Self::Utf8 {
            let used = end + usize::from(end < block.len() && block[end - 1] >= 0xc0);
            return latin1_of_utf8(&block[..used], out).then_some(used);
        }
        let mut used = 0;
        while used < end {
            let (code, len) = self.first_code(&block[used..])?;
            out.push(code.try_into().ok()?);
            used += len;
        }
        Some(used)
    }
}

/// Appends the byte of each character, and says whether all are below 256. Half the bytes of an
/// array take two, at random, so a loop with branches would be several times slower.
fn latin1_of_utf8(utf8: &[u8], out: &mut Vec<u8>) -> bool {
    let mut len = out.len();
    out.resize(len + utf8.len(), 0);
    let mut previous = 0u8;
    let mut is_sound = true;
    for &byte in utf8 {
        let follows_lead = previous >= 0xc0;
        let lead_bits = if follows_lead { previous << 6 } else { byte & 0xc0 };
        out[len] = lead_bits | byte & 0x3f;
        len += usize::from(byte < 0xc0);
        is_sound &= (follows_lead == (byte & 0xc0 == 0x80)) & ((byte < 0xc0) | (byte | 1 == 0xc3));
        previous = byte;
    }
    out.truncate(len);
    is_sound && previous < 0xc0
}

/// The bytes of a string that is not plain.
struct Decoded {
    rest: Region,
    spelling: Spelling,
    ready: io::Cursor<Vec<u8>>,
}

impl Decoded {
    fn refill(&mut self) -> Result<()> {
        let block = self.rest.slice(0, BLOCK).read()?;
        let is_last = block.len() as u64 == self.rest.len();
        let end = if is_last { block.len() } else { block.len() - LONGEST_ESCAPE };
        self.ready.set_position(0);
        self.ready.get_mut().clear();
        let used = self.spelling.decode(&block, end, self.ready.get_mut()).ok_or_else(damaged)?;
        self.rest = self.rest.slice(used as u64, u64::MAX);
        Ok(())
    }
}

impl Read for Decoded {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.ready.position() == self.ready.get_ref().len() as u64 && self.rest.len() > 0 {
            self.refill().map_err(io::Error::other)?;
        }
        self.ready.read(into)
    }
}

impl Stored {
    pub fn bytes(region: Region, spelling: Spelling) -> Self {
        Self { region, spelling, is_text: false }
    }

    /// The bytes that it takes in the file.
    pub fn size(&self) -> u64 {
        self.region.len()
    }

    /// A byte for each code.
    pub fn reader(&self) -> Reader {
        let Self { region, spelling, .. } = self.clone();
        if spelling == Spelling::Plain {
            return region.into();
        }
        let decoded = Decoded { rest: region, spelling, ready: io::Cursor::default() };
        Reader::stream(Box::new(decoded), None)
    }

    /// What [`reader`](Self::reader) gives, at once.
    pub fn to_bytes(&self) -> Result<Bytes> {
        let spelt = self.region.read()?;
        if self.spelling == Spelling::Plain {
            return Ok(spelt);
        }
        let mut bytes = Vec::new();
        self.spelling.decode(&spelt, spelt.len(), &mut bytes).ok_or_else(damaged)?;
        Ok(bytes.into())
    }

    /// Text as UTF-8, as far as it has no surrogates, and bytes as they are.
    fn to_encoded(&self) -> Result<Bytes> {
        if !self.is_text {
            return self.to_bytes();
        }
        let spelt = self.region.read()?;
        if self.spelling == Spelling::Utf8 {
            let is_sound = str::from_utf8(&spelt).is_ok();
            return Ok(if is_sound { spelt } else { with_undecoded_bytes(&spelt).into() });
        }
        let mut codes = Vec::new();
        let mut rest = &spelt[..];
        while !rest.is_empty() {
            let (code, len) = self.spelling.first_code(rest).ok_or_else(damaged)?;
            codes.push(code);
            rest = &rest[len..];
        }
        bytes_of_codes(&codes).map(Bytes::from)
    }

    /// The text of a string that only the pickle itself uses, such as the name of an attribute.
    pub fn to_text(&self) -> Result<String> {
        Ok(escaped(&self.to_encoded()?).into_owned())
    }

    /// The text of a key or label.
    pub fn to_name(&self, names: &NameDecoder) -> Result<String> {
        let bytes = self.to_encoded()?;
        Ok(match str::from_utf8(&bytes) {
            Ok(text) if self.is_text => text.to_owned(),
            _ => names.decode(&bytes).into_owned(),
        })
    }
}

/// Turns the surrogates from U+DC80 to U+DCFF back into the bytes that Python could not decode.
fn with_undecoded_bytes(mut utf8: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    loop {
        let (byte, rest) = match utf8 {
            [0xed, high @ (0xb2 | 0xb3), low, rest @ ..] => (high << 6 | low & 0x3f, rest),
            [byte, rest @ ..] => (*byte, rest),
            [] => return bytes,
        };
        bytes.push(byte);
        utf8 = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_two_bytes_decode_as_the_standard_library_says() {
        for pair in (0..=u16::MAX).map(u16::to_le_bytes) {
            let narrow = |text: &str| text.chars().map(|code| u8::try_from(code).ok()).collect();
            let expected: Option<Vec<u8>> = str::from_utf8(&pair).ok().and_then(narrow);
            let mut found = Vec::new();
            assert_eq!(latin1_of_utf8(&pair, &mut found).then_some(found), expected, "{pair:?}");
        }
    }
}
