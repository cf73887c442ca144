//! Word vectors, as word2vec, fastText and GloVe save them.
//!
//! | Form | The first line | For each word |
//! | --- | --- | --- |
//! | text | the number of words, and of values for each | a line: the word, then its numbers |
//! | GloVe | is a word's already | the same |
//! | binary | as for text | the word, a space, little-endian f32 values, and perhaps an LF |

mod binary;
mod encode;
#[cfg(test)]
mod tests;
mod text;

use crate::base::error::{Error, Place, Result};
use crate::base::values::Dtype;
use crate::base::wording::counted;
use crate::format::kit::fields::text::{Lines, tokens, whole_number};
use crate::format::*;
use crate::source::Reader;

pub const FORMATS: &[Format] = &[
    Format {
        detect,
        explain,
        reading: Some(Reading::Records(|reader, context| scan(reader, context, false))),
        destination: Some(Destination::Stream(encode::begin_binary)),
        dtype: Some(Dtype::F32),
        labels: LabelStorage::Texts,
        ..Format::named("word2vec", &["w2v"], "word vectors: word2vec, fastText and GloVe")
    },
    Format {
        takes: &["decimals"],
        destination: Some(Destination::Stream(encode::begin_text)),
        dtype: Some(Dtype::F32),
        labels: LabelStorage::Texts,
        ..Format::named("word2vec-text", &["vec"], "the same as text, which word2vec reads too")
    },
    Format {
        family: "word2vec",
        reading: Some(Reading::Records(|reader, context| scan(reader, context, true))),
        ..Format::named("word2vec-phrases", &[], "the same, with words such as \"route 66\"")
    },
];

/// What the first line promises.
#[derive(Clone, Copy)]
struct Counts {
    words: u64,
    width: usize,
}

impl Counts {
    /// The counts and the length of their line, if a file starts with them.
    fn of(head: &[u8]) -> Option<(Self, usize)> {
        let mut lines = Lines::from_top(head);
        let line = lines.next()?.text;
        let mut numbers = tokens(line).map(whole_number);
        let [Some(Some(words)), Some(Some(width @ 1..)), None] =
            std::array::from_fn(|_| numbers.next())
        else {
            return None;
        };
        // With more tabs it is the first row of a table that has gaps.
        let tabs = line.iter().filter(|&&byte| byte == b'\t').count();
        (tabs <= 1).then_some((Self { words: words as u64, width }, lines.offset as usize))
    }

    fn check(self, found: u64) -> Result<()> {
        if found == self.words {
            return Ok(());
        }
        Err(Error::corrupt(format!(
            "{}: the first line promises {}, and the file has {found}",
            if found < self.words { "cut short" } else { "too long" },
            counted(self.words, "word")
        ))
        .at(Place::line(1)))
    }
}

/// Whether the entries below the counts are binary. `body` has the first of them.
fn is_binary(body: &[u8], counts: Counts) -> bool {
    let is_control = |&byte: &u8| byte < b' ' && !b"\t\n\r".contains(&byte);
    let is_malformed = str::from_utf8(body).is_err_and(|error| error.error_len().is_some());
    // Words may be in any encoding, and only a lone float can look like a line of text by chance.
    let mut lines = Lines::from_top(body).filter(|line| text::is_entry(line.text));
    let starts_as_text = counts.width > 1
        && lines.next().is_some_and(|line| text::has_vector(line.text, counts.width));
    !starts_as_text && (is_malformed || body.iter().any(is_control))
}

fn detect(probe: &Probe) -> Match {
    let Some((counts, len)) = Counts::of(probe.head) else { return Match::No };
    let body = &probe.head[len..];
    let is_evident = match is_binary(body, counts) {
        true => binary::is_evident(body, counts, probe.is_whole()),
        false => text::is_evident(probe, counts),
    };
    // Other programs call a list of numbers `.vec` too, but hardly one of just two whole numbers.
    let is_named =
        probe.extension == "w2v" || (probe.extension == "vec" && body.trim_ascii().is_empty());
    match (is_evident, is_named) {
        (true, _) => Match::Sure,
        (_, true) => Match::Maybe,
        _ => Match::No,
    }
}

fn explain(probe: &Probe) -> Option<Error> {
    probe.head.starts_with(b"\xba\x16\x4f\x2f").then(|| {
        Error::unsupported("this is a fastText model, whose vectors must be worked out")
            .with_hint("read the .vec file that fastText saves beside it")
    })
}

fn scan(reader: &mut Reader, context: &Context, has_phrases: bool) -> Result<Scan> {
    let head = reader.peek(Probe::HEAD)?;
    let Some((counts, len)) = Counts::of(head) else {
        return text::scan(reader, context, None, has_phrases);
    };
    let is_binary = is_binary(&head[len..], counts);
    let record_bytes = counts.width.saturating_mul(size_of::<f32>());
    context.options.limits.check_record(record_bytes as u64).map_err(|e| e.at(Place::line(1)))?;
    reader.take(len)?;
    if is_binary {
        Ok(binary::scan(counts, context))
    } else {
        text::scan(reader, context, Some(counts), has_phrases)
    }
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    let plain = |format| Sample::counting::<f32>(format, &[3, 2]).labelled(&["a", "#", "1990"]);
    let with_file = |file: &[u8], sample| Sample { file: Some(file.to_vec()), ..sample };
    let one_each = Sample::counting::<f32>("word2vec", &[3, 1]).labelled(&["a", "é", "a"]);
    let glove = Sample { is_detected: false, may_end_anywhere: true, ..plain("word2vec") };
    let phrases =
        Sample { is_detected: false, ..plain("word2vec-phrases").labelled(&["a", "b 2"]) };
    vec![
        with_file(b"3 2\na 1 2\nb 2 3 4\na 5 6", phrases),
        plain("word2vec"),
        plain("word2vec-text"),
        with_file(b"3 1\na \0\0\x80\x3f\xc3\xa9 \0\0\0\x40a \0\0\x40\x40", one_each),
        with_file(b"3 2\r\na 1 2 \r\n# 3.0\t4 \r\n\r\n1990 5 6", plain("word2vec")),
        with_file(b"a 1 2\n# 3 4\n1990 5 6\n", glove),
    ]
}
