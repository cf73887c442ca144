//! Numbers as text: tables and flat lists.
//!
//! [`sniff`] decides a file's [`Dialect`](dialect::Dialect) once, from its top. [`cut`] splits the
//! rest between lines. [`decode`] gives each piece to the vector parser, if need be as [`tidy`]
//! rewrites it, and takes the lines that it stops at through [`fields`] one token at a time.

mod cut;
mod decode;
mod dialect;
mod encode;
mod explain;
mod fields;
mod libsvm;
mod sniff;
mod tidy;
mod top;

use std::sync::Arc;

#[cfg(feature = "arrow")]
pub use self::dialect::resolve;
pub use self::encode::{begin_csv, begin_tsv, begin_txt};
pub use self::fields::cell;
pub use self::libsvm::{are_numbers, begin as begin_libsvm};
use super::contract::{Context, Scan};
use crate::error::Result;
use crate::options::ReadOptions;
use crate::records::Header;
use crate::source::Reader;

fn is_utf16(head: &[u8]) -> bool {
    head.starts_with(b"\xff\xfe") || head.starts_with(b"\xfe\xff")
}

/// Whether a file's first bytes are text rather than binary data.
pub fn is_text(head: &[u8]) -> bool {
    let controls = head.iter().filter(|&&byte| byte < 0x20 && !(9..=13).contains(&byte)).count();
    is_utf16(head) || (memchr::memchr(0, head).is_none() && controls <= 4 + head.len() / 32)
}

/// Whether a text file starts, below any titles, with a row of numbers.
pub fn is_numeric(reader: &mut Reader, options: &ReadOptions) -> Result<bool> {
    let head = reader.peek(top::HEAD)?;
    let (text, ..) = encoding_rs::UTF_8.decode(head);
    Ok(sniff::starts_with_numbers(text.as_bytes(), head.len() < top::HEAD, options))
}

pub fn scan(reader: &mut Reader, context: &Context) -> Result<Scan> {
    if is_utf16(reader.peek(2)?) {
        let utf8 = encoding_rs_io::DecodeReaderBytes::new(std::mem::take(reader).into_stream());
        *reader = Reader::stream(Box::new(utf8), None);
    }
    if reader.peek(3)? == "\u{feff}".as_bytes() {
        reader.take(3)?;
    }
    let top = top::read(reader, context)?;
    let (schema, dialect) = (top.dialect.schema(), Arc::new(top.dialect));
    let cutter = cut::cutter(dialect, top.lines, context.piece);
    Ok(Scan {
        header: Header::with_fields(top.meta),
        warnings: top.warnings,
        ..Scan::new(schema, None, cutter)
    })
}
