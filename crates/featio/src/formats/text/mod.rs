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
mod labels;
mod sniff;
mod tidy;
mod top;

use std::sync::Arc;

use self::encode::{begin_csv, begin_tsv, begin_txt};
use crate::base::error::Result;
use crate::format::*;
use crate::records::Header;
use crate::source::Reader;

pub const FORMATS: &[Format] = &[
    Format {
        detect,
        ..text(
            "txt",
            &["txt", "dat"],
            "numbers as text: a table or a flat list",
            Destination::Stream(begin_txt),
        )
    },
    Format {
        labels: LabelStorage::Texts,
        ..text("csv", &["csv"], "comma-separated table", Destination::Stream(begin_csv))
    },
    Format {
        labels: LabelStorage::Texts,
        ..text("tsv", &["tsv"], "tab-separated table", Destination::Stream(begin_tsv))
    },
];

const fn text(
    name: &'static str,
    extensions: &'static [&'static str],
    about: &'static str,
    destination: Destination,
) -> Format {
    use FormatOption::*;
    Format {
        family: "text",
        takes: &[
            Delimiter,
            DecimalComma,
            SkipRows,
            SkipFooter,
            Missing,
            Header,
            NoHeader,
            Columns,
            LabelColumn,
            Epsilon,
            Decimals,
        ],
        reading: Some(Reading::Records(scan)),
        parses: true,
        destination: Some(destination),
        // Text is printed in small parts anyway, and each batch starts its threads anew.
        batch_bytes: 32 << 20,
        ..Format::named(name, extensions, about)
    }
}

fn is_utf16(head: &[u8]) -> bool {
    head.starts_with(b"\xff\xfe") || head.starts_with(b"\xfe\xff")
}

/// Whether a file's first bytes are text rather than binary data.
fn is_text(head: &[u8]) -> bool {
    let controls = head.iter().filter(|&&byte| byte < 0x20 && !(9..=13).contains(&byte)).count();
    is_utf16(head) || (memchr::memchr(0, head).is_none() && controls <= 4 + head.len() / 32)
}

/// Text holds data if it starts, below any titles, with a row of numbers.
fn detect(probe: &Probe) -> Match {
    if !is_text(&probe.head[..probe.head.len().min(4096)]) {
        return Match::No;
    }
    let starts_with_numbers = || {
        let (text, ..) = encoding_rs::UTF_8.decode(probe.head);
        sniff::starts_with_numbers(text.as_bytes(), probe.head.len() < Probe::HEAD, probe.options)
    };
    if probe.is_trusted || starts_with_numbers() { Match::General } else { Match::WithoutData }
}

fn scan(reader: &mut Reader, context: &Context) -> Result<Scan> {
    if is_utf16(reader.peek(2)?) {
        let utf8 = encoding_rs_io::DecodeReaderBytes::new(std::mem::take(reader).into_stream());
        *reader = Reader::stream(Box::new(utf8), None);
    }
    if reader.peek(3)? == "\u{feff}".as_bytes() {
        reader.take(3)?;
    }
    let top = top::read(reader, context)?;
    let schema = top.dialect.schema();
    let dialect = Arc::new(top.dialect);
    let names =
        top.meta.get("columns").cloned().and_then(|names| serde_json::from_value(names).ok());
    let cutter = cut::cutter(dialect, top.lines, context.piece);
    Ok(Scan {
        header: Header::with_fields(top.meta),
        names,
        warnings: top.warnings,
        ..Scan::new(schema, None, cutter)
    })
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    let table =
        |format| Sample { may_end_anywhere: true, ..Sample::counting::<f64>(format, &[3, 2]) };
    vec![table("txt"), table("csv").labelled(&["a", "b, c"]), table("tsv").labelled(&["a", "b"])]
}
