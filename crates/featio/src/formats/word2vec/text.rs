//! Entries that are lines. There are no quotes and no comments, and a word may hold spaces: the
//! last fields are the vector, and all before them is the word.

use super::Counts;
use crate::base::error::{Error, Place, Result};
use crate::base::names::NameDecoder;
use crate::base::values::{Dtype, Plain, Values, with_vec};
use crate::base::wording::{counted, quoted};
use crate::format::kit::fields::text::{
    Line, Lines, RecordLines, cut_records, is_gap, is_number, number, push_clean_lines,
    require_room_for_tokens, split_token, tokens, tolerate, whole_number,
};
use crate::format::kit::lines::line_end;
use crate::format::{Context, Probe, Scan};
use crate::records::{Annotations, Chunk, Data, Labels, Schema, Tally};
use crate::source::Reader;

/// The lines that detection looks at.
const SAMPLE: usize = 100;

pub fn is_entry(line: &[u8]) -> bool {
    !line.iter().all(is_gap)
}

/// How many numbers end a line, after its first field.
fn last_numbers(line: &[u8]) -> usize {
    tokens(split_token(line).1).rev().take_while(|token| is_number(token)).count()
}

pub fn has_vector(line: &[u8], width: usize) -> bool {
    last_numbers(line) >= width
}

/// Whether the lines below the counts are words with vectors, and could not be a table.
pub fn is_evident(probe: &Probe, counts: Counts) -> bool {
    let entries = Lines::of_probe(probe).skip(1).map(|line| line.text).filter(|own| is_entry(own));
    let could_be_comment = |line: &[u8]| matches!(line.trim_ascii_start(), [b'#' | b'%', ..]);
    let rows = entries.clone().filter(|line| !could_be_comment(line)).take(SAMPLE);
    // With one value for each word, the counts are as long as the rows of a table.
    if counts.width == 1 || rows.clone().next().is_none() {
        return false;
    }
    let is_exact =
        entries.clone().take(SAMPLE).all(|line| tokens(line).count() - 1 == counts.width);
    let mut words = rows.take_while(|line| has_vector(line, 2)).map(|line| split_token(line).0);
    // With the option `shape`, numbers in any spelling and in lines of any length are a list.
    if probe.options.shape.is_some() {
        return is_exact
            && words.any(|word| !word.iter().any(u8::is_ascii_digit) && !is_number(word));
    }
    // A word decides whatever the counts, so that wrong ones are refused as such. If all words are
    // numbers, as a graph's nodes are, the counts must be right.
    let seen = entries.count() as u64;
    let has_count = if probe.is_whole() { seen == counts.words } else { seen <= counts.words };
    words.any(|word| !is_number(word)) || (is_exact && has_count)
}

struct WordLines {
    /// GloVe has none.
    counts: Option<Counts>,
    width: usize,
    dtype: Dtype,
    /// Whether a word may end in a number after a space.
    has_phrases: bool,
    lenient: bool,
    names: NameDecoder,
}

impl WordLines {
    fn schema(&self) -> Schema {
        Schema::fixed(self.dtype, [self.width]).labelled(true)
    }

    fn wrong_length(&self, line: Line, found: usize) -> Error {
        let (word, _) = split_token(line.text);
        let expected = if self.counts.is_some() { "line promises" } else { "word has" };
        let found = counted(found, "value");
        let cause =
            format!("{} has {found}, and the first {expected} {}", quoted(word), self.width);
        Error::corrupt(cause).at(line.place())
    }

    /// Appends the vector of any line, and gives its word.
    fn read_slowly<'a, T: Plain>(
        &self,
        line: Line<'a>,
        values: &mut Vec<T>,
        tally: &mut Tally,
    ) -> Result<&'a [u8]> {
        let fields: Vec<_> = tokens(line.text).collect();
        let word_fields = fields.len().checked_sub(self.width).filter(|&count| count > 0);
        let word_fields = word_fields.ok_or_else(|| self.wrong_length(line, fields.len() - 1))?;
        let last = fields[word_fields - 1];
        let word = &line.text[line.start_of(fields[0])..line.start_of(last) + last.len()];
        let ends_in_number =
            word_fields > 1 && is_number(last) && last.iter().any(u8::is_ascii_digit);
        if ends_in_number && !self.has_phrases {
            let error = self.wrong_length(line, fields.len() - 1);
            // "route 66" may be a word, but "the 0.25" is a word with a value too many.
            return Err(match whole_number(last) {
                Some(_) => error.with_hint(phrase!(
                    "if {} is one word, use [--from word2vec-phrases]",
                    quoted(word)
                )),
                None => error,
            });
        }
        for token in &fields[word_fields..] {
            values.push(number(token, tally, || line.place_of(token))?);
        }
        Ok(word)
    }

    fn read_lines<T: Plain>(
        &self,
        lines: Lines,
        values: &mut Vec<T>,
        tally: &mut Tally,
    ) -> Result<Labels> {
        let mut words = Vec::new();
        for line in lines.filter(|line| is_entry(line.text)) {
            let start = values.len();
            let (mut word, numbers) = split_token(line.text);
            push_clean_lines(values, numbers, Some(self.width));
            if values.len() == start {
                match self.read_slowly(line, values, tally) {
                    Ok(whole) => word = whole,
                    Err(error) => {
                        values.truncate(start);
                        tolerate(error, self.lenient, tally)?;
                        continue;
                    }
                }
            }
            words.push(self.names.decode(word));
        }
        Ok(Labels::from_texts(words))
    }
}

impl RecordLines for WordLines {
    fn is_record(line: &[u8]) -> bool {
        is_entry(line)
    }

    fn check_count(&self, records: u64) -> Result<()> {
        self.counts.map_or(Ok(()), |counts| counts.check(records))
    }

    fn decode(&self, lines: Lines) -> Result<Chunk> {
        // Both the values and the fields of a line are in vectors that grow by doubling.
        require_room_for_tokens(lines.rest, 2 * (self.dtype.size() + size_of::<&[u8]>()))?;
        let mut tally = Tally::default();
        let mut values = Values::new(self.dtype);
        // A value seldom takes fewer bytes than this as text.
        values.reserve(lines.rest.len() / 6)?;
        let labels = with_vec!(plain &mut values, vec => self.read_lines(lines, vec, &mut tally))?;
        let records = labels.keys.len();
        let columns = Annotations { labels: Some(labels), ..Annotations::new(records) };
        Ok(Chunk { tally, ..Chunk::new(self.schema(), Data::Owned(values), columns) })
    }
}

/// The reader stands below the counts, if there are any. They are not passed on as the number of
/// records, so that even a look at the shape checks them.
pub fn scan(
    reader: &mut Reader,
    context: &Context,
    counts: Option<Counts>,
    has_phrases: bool,
) -> Result<Scan> {
    let number = 1 + u64::from(counts.is_some());
    let offset = reader.position();
    let len = line_end(reader, 1 << 10, &context.options.limits)?;
    let first = Lines { rest: reader.peek(len)?, number, offset }.find(|line| is_entry(line.text));
    let found = first.map_or(0, |line| last_numbers(line.text));
    let entries = WordLines {
        counts,
        width: counts.map_or(found, |counts| counts.width),
        dtype: context.options.dtype.unwrap_or(Dtype::F32),
        has_phrases,
        lenient: context.lenient,
        names: context.names.clone(),
    };
    if entries.width == 0 {
        let cause = "not word vectors: it starts with neither two counts nor a word with numbers";
        return Err(Error::corrupt(cause).at(Place::line(1)));
    }
    // A width that is too small shows at once, even to a look at the shape.
    if let Some(line) = first.filter(|_| found > entries.width && !has_phrases) {
        return Err(entries.wrong_length(line, found));
    }
    Ok(Scan::new(entries.schema(), None, cut_records(entries, number, context)))
}
