//! The encoding of a text file. All other modules see UTF-8, or bytes that were meant to be.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::base::error::{Error, Result};
use crate::base::names::NameDecoder;
use crate::base::options::ReadOptions;
use crate::base::wording::quoted;
use crate::format::Context;
use crate::source::Reader;

/// What a byte order mark at the start of `head` says, or else `--encoding`, unless that is UTF-8.
fn other_than_utf8(head: &[u8], options: &ReadOptions) -> Option<&'static Encoding> {
    let marked = Encoding::for_bom(head).map(|(encoding, _)| encoding);
    // An unknown name was refused when the inputs were listed.
    marked.or_else(|| options.named_encoding().ok()?).filter(|&encoding| encoding != UTF_8)
}

/// The first bytes of a file as the other modules would see them, for detection.
pub fn head_in_utf8<'a>(head: &'a [u8], options: &ReadOptions) -> Cow<'a, [u8]> {
    match other_than_utf8(head, options) {
        Some(encoding) => encoding.decode(head).0.into_owned().into_bytes().into(),
        None => head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head).into(),
    }
}

/// Makes text of the labels and names in one file, so that different bytes never become one name.
#[derive(Clone)]
pub struct Words {
    decoder: NameDecoder,
    /// The encoding that the file is being converted from, if it is not UTF-8.
    converted_from: Option<&'static Encoding>,
}

/// Makes the reader give UTF-8. A byte order mark is still there if the file is in UTF-8 already.
pub fn convert_to_utf8(reader: &mut Reader, context: &Context) -> Result<Words> {
    let converted_from = other_than_utf8(reader.peek(3)?, context.options);
    if converted_from.is_some() {
        let stored = std::mem::take(reader).into_stream();
        let utf8 = DecodeReaderBytesBuilder::new().encoding(converted_from).build(stored);
        *reader = Reader::stream(Box::new(utf8), None);
    }
    Ok(Words { decoder: context.names.for_utf8(), converted_from })
}

pub fn skip_byte_order_mark(reader: &mut Reader) -> Result<()> {
    if reader.peek(3)? == "\u{feff}".as_bytes() {
        reader.take(3)?;
    }
    Ok(())
}

impl Words {
    /// Bytes that are not UTF-8 are escaped, and the frame warns of them. The conversion from
    /// another encoding has put U+FFFD for every invalid byte, so such a word is an error.
    #[inline]
    pub fn decode<'a>(&self, bytes: &'a [u8]) -> Result<Cow<'a, str>> {
        let word = str::from_utf8(bytes).map_or_else(|_| self.decoder.decode(bytes), Cow::Borrowed);
        match self.converted_from {
            Some(encoding) if word.contains(char::REPLACEMENT_CHARACTER) => {
                let cause = format!("{} has bytes that are not {}", quoted(bytes), encoding.name());
                Err(Error::corrupt(cause).with_hint(
                    "name the file's true encoding with --encoding, or save it as UTF-8",
                ))
            }
            _ => Ok(word),
        }
    }
}
