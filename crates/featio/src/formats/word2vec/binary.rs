//! Entries whose values are binary. Only the words are searched for the space that ends them.

use std::ops::Range;

use bytes::Bytes;

use super::Counts;
use crate::base::error::{Error, Place, Result};
use crate::base::limits::Limits;
use crate::base::names::NameDecoder;
use crate::base::values::Dtype;
use crate::format::kit::fields::text::{is_number, tokens};
use crate::format::kit::lines::first_line;
use crate::format::{Context, Piece, Scan};
use crate::records::{Annotations, Chunk, Data, Labels, Schema};
use crate::source::Reader;

/// Nearly every word is shorter than this.
const USUAL_WORD: usize = 256;

/// Where an entry's parts lie.
struct Entry {
    word: Range<usize>,
    values: Range<usize>,
}

/// The whole entries at the start of `bytes`.
fn entries(bytes: &[u8], width: usize) -> impl Iterator<Item = Entry> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + usize::from(bytes.get(at) == Some(&b'\n'));
        let space = start + memchr::memchr(b' ', &bytes[start..])?;
        at = width.checked_mul(size_of::<f32>())?.checked_add(space + 1)?;
        (at <= bytes.len()).then_some(Entry { word: start..space, values: space + 1..at })
    })
}

fn is_end(rest: &[u8]) -> bool {
    matches!(rest, [] | [b'\n'])
}

/// Whether what follows the counts is not merely text with a few stray bytes.
pub fn is_evident(body: &[u8], counts: Counts, is_whole: bool) -> bool {
    let last = entries(body, counts.width).zip(1..).last();
    let fits = last.is_some_and(|(last, n)| n == counts.words && is_end(&body[last.values.end..]));
    let controls = body.iter().filter(|&&byte| byte < b' ' && !(9..=13).contains(&byte)).count();
    let could_be_row = tokens(&body[..first_line(body).0]).take(2).all(is_number);
    (is_whole && fits && !could_be_row) || (body.contains(&b' ') && controls > 4 + body.len() / 64)
}

struct Cutting {
    counts: Counts,
    target: usize,
    limits: Limits,
    names: NameDecoder,
    done: u64,
}

impl Cutting {
    fn schema(&self) -> Schema {
        Schema::fixed(Dtype::F32, [self.counts.width]).labelled(true)
    }

    /// The entries that start within the next piece, as far as their words are within `reach`.
    fn next_entries(&self, reader: &mut Reader, reach: usize) -> Result<Vec<Entry>> {
        let longest = reach.saturating_add(2 + self.counts.width * size_of::<f32>());
        let window = reader.peek(longest.saturating_add(self.target))?;
        let is_within = |entry: &Entry| entry.word.start <= self.target;
        Ok(entries(window, self.counts.width).take_while(is_within).collect())
    }

    fn next_piece(&mut self, reader: &mut Reader) -> Result<Option<Piece>> {
        let offset = reader.position();
        let first = self.done;
        if is_end(reader.peek(2)?) {
            return self.counts.check(first).map(|()| None);
        }
        let mut entries = self.next_entries(reader, USUAL_WORD)?;
        if entries.is_empty() {
            entries = self.next_entries(reader, self.limits.token as usize)?;
        }
        let end = entries.last().map(|last| last.values.end).ok_or_else(|| {
            let Counts { words, width } = self.counts;
            let cause = format!(
                "cut short: no word with {width} values follows, and the first line promises {words}"
            );
            Error::corrupt(cause).at(Place::record_at(first, offset))
        })?;
        self.done += entries.len() as u64;
        let (schema, names) = (self.schema(), self.names.clone());
        Ok(Some(Piece::new(reader.take_seen(end)?, Some(entries.len()), move |bytes| {
            Ok(decode(bytes, entries, schema, &names))
        })))
    }
}

fn decode(bytes: Bytes, entries: Vec<Entry>, schema: Schema, names: &NameDecoder) -> Chunk {
    let words = entries.iter().map(|entry| names.decode(&bytes[entry.word.clone()]));
    let labels = Some(Labels::from_texts(words));
    let columns = Annotations { labels, ..Annotations::new(entries.len()) };
    let spans = entries.into_iter().map(|entry| entry.values).collect();
    Chunk::new(schema, Data::Spans(bytes, spans), columns)
}

/// The promised count is not passed on, so that even a look at the shape checks it.
pub fn scan(counts: Counts, context: &Context) -> Scan {
    let mut cutting = Cutting {
        counts,
        target: context.piece,
        limits: context.options.limits,
        names: context.names.clone(),
        done: 0,
    };
    Scan::new(cutting.schema(), None, Box::new(move |reader| cutting.next_piece(reader)))
}
