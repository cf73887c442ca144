//! Numbers as text: tables, flat lists and printed arrays.
//!
//! | Step | Modules |
//! | --- | --- |
//! | Convert the file to UTF-8 | [`encoding`] |
//! | Find the part of the file that counts | [`footer`], [`octave`] |
//! | Decide its [`Dialect`](dialect::Dialect), once | [`top`] leads. [`sniff`] finds the separator, [`header`] and [`first_row`] the names, [`table`] the rows, [`roles`] what each column becomes, seeing its [`contents`], and [`doubts`] what is open to two readings |
//! | Cut the rest into pieces | [`cut`] between lines, [`long_row`] within one, [`printed`] between brackets |
//! | Decode a piece | [`decode`] tries the [`short_cuts`] to the vector parser, which rewrite lines with [`tidy`] and [`comments`]. [`rows`] reads the lines that they stop at, by [`fields`], [`tokens`] and [`codes`]. Ids and fields are [`carried`] along |
//! | Read a table that has each record in one cell | [`vectors`] |
//! | Say what is wrong | [`explain`], [`faults`] |

mod carried;
mod codes;
mod comments;
mod contents;
mod cut;
mod decode;
mod dialect;
mod doubts;
mod encode;
mod encoding;
mod explain;
mod faults;
mod fields;
mod first_row;
mod footer;
mod head;
mod header;
mod labels;
mod long_row;
mod octave;
mod printed;
mod roles;
mod rows;
mod short_cuts;
mod sniff;
mod table;
#[cfg(test)]
mod tests;
mod tidy;
mod tokens;
mod top;
mod vectors;

use self::encode::{begin_csv, begin_tsv, begin_txt};
use self::encoding::{convert_to_utf8, head_in_utf8, skip_byte_order_mark};
use self::fields::first_line;
use self::top::Top;
use crate::base::error::Result;
use crate::format::*;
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
        holds_ids: true,
        ..text("csv", &["csv"], "comma-separated table", Destination::Stream(begin_csv))
    },
    Format {
        labels: LabelStorage::Texts,
        holds_ids: true,
        ..text("tsv", &["tsv"], "tab-separated table", Destination::Stream(begin_tsv))
    },
    octave::FORMAT,
];

const fn text(
    name: &'static str,
    extensions: &'static [&'static str],
    about: &'static str,
    destination: Destination,
) -> Format {
    Format {
        family: "text",
        takes: &[
            "delimiter",
            "decimal-comma",
            "skip-rows",
            "skip-footer",
            "missing",
            "header",
            "columns",
            "label-column",
            "id-key",
            "with",
            "bytes-as",
            "epsilon",
            "decimals",
        ],
        reading: Some(Reading::Records(scan)),
        parses: true,
        destination: Some(destination),
        // Text is printed in small parts anyway, and each batch starts its threads anew.
        batch_bytes: 32 << 20,
        ..Format::named(name, extensions, about)
    }
}

/// Whether a file's first bytes are text rather than binary data.
fn is_text(head: &[u8]) -> bool {
    memchr::memchr(0, head).is_none() && controls(head) <= 4 + head.len() / 32
}

/// The control characters that are no white space. Sums that fit a byte use vector instructions.
fn controls(bytes: &[u8]) -> usize {
    let flag = |&byte: &u8| u8::from(byte < 0x20 && !(9..=13).contains(&byte));
    bytes.chunks(128).map(|chunk| usize::from(chunk.iter().map(flag).sum::<u8>())).sum()
}

/// Whether the bytes are text but for some NULs in a title, as instruments pad a name with them.
fn has_padded_title(head: &[u8]) -> bool {
    const MOST_NULS: usize = 128;
    let Some(last) = memchr::memrchr(0, head) else { return false };
    let is_printed = |byte: &u8| !byte.is_ascii_control() || byte.is_ascii_whitespace();
    let title = head[..last].iter().filter(|&&byte| byte != 0);
    if !title.clone().all(is_printed) || memchr::memchr_iter(0, head).nth(MOST_NULS).is_some() {
        return false;
    }
    let below = &head[last + first_line(&head[last..]).1..];
    title.clone().any(u8::is_ascii_alphabetic) && !below.is_empty() && is_text(below)
}

/// Text holds data if it starts, below any titles, with a row of numbers or a printed array.
fn has_data(probe: &Probe) -> bool {
    let head = head_in_utf8(probe.head, probe.options);
    let mut text = &head[..];
    for _ in 0..probe.options.skip_rows.min(text.len()) {
        text = &text[first_line(text).1..];
    }
    // JSON and source code beside the data are settings more often than they are features.
    let is_listed = FORMATS.iter().any(|format| format.extensions.contains(&probe.extension));
    let is_complete = probe.head.len() < Probe::HEAD;
    sniff::starts_with_numbers(text, is_complete, probe.options)
        || (is_listed && printed::find(text, probe.options).is_some())
        || (is_listed && vectors::are_in(text, is_complete, probe.options))
}

fn detect(probe: &Probe) -> Match {
    let start = head_in_utf8(&probe.head[..probe.head.len().min(4096)], probe.options);
    let is_marked_utf16 = matches!(probe.head, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    if is_marked_utf16 || is_text(&start) {
        if probe.is_trusted || has_data(probe) { Match::General } else { Match::WithoutData }
    } else if has_padded_title(&start) && has_data(probe) {
        Match::General
    } else {
        Match::No
    }
}

fn scan(reader: &mut Reader, context: &Context) -> Result<Scan> {
    let options = context.options;
    let words = convert_to_utf8(reader, context)?;
    if options.skip_footer > 0 {
        footer::cut_off(reader, options)?;
    }
    skip_byte_order_mark(reader)?;
    // As plain text, the variables of an Octave file would run together. The frame transposes.
    if octave::is_octave(reader.peek(head::HEAD)?, options) {
        let options = &options.clone().transpose(false);
        let variables = octave::open_utf8(reader, words, context)?;
        return kit::container::scan(variables, &Context { options, ..*context });
    }
    Top::new(words, context).scan(reader, context)
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    let table =
        |format| Sample { may_end_anywhere: true, ..Sample::counting::<f64>(format, &[3, 2]) };
    let variable = b"# name: A\n# type: matrix\n# rows: 3\n# columns: 2\n 1 2\n 3 4\n 5 6\n";
    vec![
        table("txt"),
        table("csv").labelled(&["a", "b, c"]),
        table("tsv").labelled(&["a", "b"]),
        Sample { file: Some(variable.to_vec()), ..table("octave") },
    ]
}
