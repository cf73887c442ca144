//! Strings and bytes as a pickle spells them. They are decoded only when they are read, and as a
//! stream, since the values of an array are such a string.

use std::io::{self, Read};

use bytes::Bytes;

use crate::base::error::{Error, Result};
use crate::base::names::{NameDecoder, escaped};
use crate::formats::numpy::bytes_of_codes;
use crate::source::{Reader, Region};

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

    pub fn text(region: Region, spelling: Spelling) -> Self {
        Self { region, spelling, is_text: true }
    }

    /// The bytes that Python gets by encoding this text as Latin-1.
    pub fn encoded(&self) -> Self {
        Self { is_text: false, ..self.clone() }
    }

    /// The bytes that it takes in the file.
    pub fn size(&self) -> u64 {
        self.region.len()
    }

    /// The string as the file spells it.
    pub fn spelt(&self) -> Result<Bytes> {
        self.region.read()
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
