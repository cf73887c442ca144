//! A file's bytes in UTF-8, at any offset.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::cursor::unescaped;
use crate::base::error::{Error, Place, Result};
use crate::base::names::NameDecoder;
use crate::base::options::ReadOptions;
use crate::base::wording::quoted;
use crate::format::Context;
use crate::source::{Reader, Region};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// What a byte order mark says, or else `--encoding`, unless that is UTF-8.
fn foreign_encoding(head: &[u8], options: &ReadOptions) -> Option<&'static Encoding> {
    let marked = Encoding::for_bom(head).map(|(encoding, _)| encoding);
    marked.or_else(|| options.named_encoding().ok()?).filter(|&encoding| encoding != UTF_8)
}

pub fn head_in_utf8<'a>(head: &'a [u8], options: &ReadOptions) -> Cow<'a, [u8]> {
    match foreign_encoding(head, options) {
        Some(encoding) => encoding.decode(head).0.into_owned().into_bytes().into(),
        None => head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(head).into(),
    }
}

pub struct Source {
    /// The text after any byte order mark. All offsets count from its start.
    pub bytes: Region,
    pub options: ReadOptions,
    decoder: NameDecoder,
    converted_from: Option<&'static Encoding>,
}

impl Source {
    pub fn new(reader: &mut Reader, context: &Context) -> Result<Self> {
        let options = context.options;
        let converted_from = foreign_encoding(reader.peek(3)?, options);
        if converted_from.is_some() {
            let stored = std::mem::take(reader).into_stream();
            let utf8 = DecodeReaderBytesBuilder::new().encoding(converted_from).build(stored);
            *reader = Reader::stream(Box::new(utf8), None);
        }
        let mark = if reader.peek(3)? == BYTE_ORDER_MARK { 3 } else { 0 };
        let bytes = reader.rest_with_progress(options)?.slice(mark, u64::MAX);
        let decoder = context.names.for_utf8();
        Ok(Self { bytes, options: options.clone(), decoder, converted_from })
    }

    /// The text of a key or string whose escapes are gone. A conversion from another encoding has
    /// put U+FFFD for every invalid byte, which would make different names the same.
    pub fn name(&self, bytes: &[u8]) -> Result<String> {
        let text = self.decoder.decode(bytes);
        match self.converted_from {
            Some(encoding) if text.contains(char::REPLACEMENT_CHARACTER) => {
                let cause = format!("{} has bytes that are not {}", quoted(bytes), encoding.name());
                Err(Error::corrupt(cause).with_hint("name the true encoding with --encoding"))
            }
            _ => Ok(text.into_owned()),
        }
    }

    /// A string without its quotes, or any other value as it is written.
    pub fn text_of(&self, value: &[u8]) -> Result<String> {
        if value.starts_with(b"\"") { self.name(&unescaped(value)?) } else { self.name(value) }
    }

    fn place_of(&self, offset: u64) -> Result<Place> {
        const STEP: u64 = 1 << 20;
        let (mut line, mut line_start) = (1, 0);
        for start in (0..offset).step_by(STEP as usize) {
            let part = self.bytes.slice(start, STEP.min(offset - start)).read()?;
            line += memchr::memchr_iter(b'\n', &part).count() as u64;
            if let Some(last) = memchr::memrchr(b'\n', &part) {
                line_start = start + last as u64 + 1;
            }
        }
        Ok(Place { column: Some(offset - line_start + 1), ..Place::line(line) })
    }

    /// Turns an error's offset into a line and a column. Lines are counted only then.
    pub fn located(&self, error: Error) -> Error {
        match error.place().byte.map(|offset| self.place_of(offset)) {
            Some(Ok(place)) => error.at(place),
            _ => error,
        }
    }
}
