//! Text formats with a fixed grammar: numbered lines, and the tokens and numbers on them.

use std::sync::Arc;

use featio_numbers::{Layout, Refusal, parse, parse_lines};

use crate::base::error::{Error, Place, Result};
use crate::base::memory::require_room;
use crate::base::values::{Plain, Values, with_vec};
use crate::base::wording::quoted;
use crate::format::kit::lines::{first_line, line_end};
use crate::format::{Context, Cutter, Piece, Probe};
use crate::records::{Chunk, Event, Tally};
use crate::source::Reader;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// Bad lines that a lenient reading lists for one piece.
const MOST_FAULTS: usize = 1000;

/// A line without its end.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub text: &'a [u8],
    /// In the file, from 1.
    pub number: u64,
    pub offset: u64,
}

impl Line<'_> {
    pub fn place(&self) -> Place {
        Place { byte: Some(self.offset), ..Place::line(self.number) }
    }

    /// Where a part of the line starts in it.
    pub fn start_of(&self, part: &[u8]) -> usize {
        part.as_ptr().addr() - self.text.as_ptr().addr()
    }

    /// The place of a part of the line.
    pub fn place_of(&self, part: &[u8]) -> Place {
        let start = self.start_of(part) as u64;
        Place { byte: Some(self.offset + start), column: Some(start + 1), ..self.place() }
    }
}

/// The lines of a part of a file.
#[derive(Clone)]
pub struct Lines<'a> {
    pub rest: &'a [u8],
    /// The number and the offset of the next line.
    pub number: u64,
    pub offset: u64,
}

impl<'a> Lines<'a> {
    /// The lines of text that starts where its file does.
    pub fn from_top(text: &'a [u8]) -> Self {
        Self { rest: text, number: 1, offset: 0 }
    }

    /// The whole lines among a file's first bytes. A line that goes on beyond them is there only if
    /// it is the first or second, and then ends with its last whole token.
    pub fn of_probe(probe: &Probe<'a>) -> Self {
        let head = probe.head;
        let ends = || memchr::memchr2_iter(b'\n', b'\r', head);
        let end = match ends().nth(2).and(ends().next_back()) {
            _ if probe.is_whole() => Some(head.len()),
            None => head.iter().rposition(u8::is_ascii_whitespace),
            last => last,
        };
        Self::from_top(&head[..end.unwrap_or(0)])
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = Line<'a>;

    fn next(&mut self) -> Option<Line<'a>> {
        if self.rest.is_empty() {
            return None;
        }
        let (len, next) = first_line(self.rest);
        let mut line = Line { text: &self.rest[..len], number: self.number, offset: self.offset };
        if self.offset == 0 {
            line.text = line.text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line.text);
            line.offset = (len - line.text.len()) as u64;
        }
        self.rest = &self.rest[next..];
        self.number += 1;
        self.offset += next as u64;
        Some(line)
    }
}

/// Only these part tokens, since words may hold any other white space.
pub fn is_gap(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

pub fn tokens(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> + Clone {
    text.split(is_gap).filter(|token| !token.is_empty())
}

/// The first token, which is empty if there is none, and what follows it.
pub fn split_token(text: &[u8]) -> (&[u8], &[u8]) {
    let text = &text[text.iter().take_while(|byte| is_gap(byte)).count()..];
    text.split_at(text.iter().position(is_gap).unwrap_or(text.len()))
}

/// Fails unless the system has `bytes_each` bytes for each token of `text`, and room for a copy of
/// it. Only text with a very long line is counted: an ordinary piece is too short to matter.
pub fn require_room_for_tokens(text: &[u8], bytes_each: usize) -> Result<()> {
    const LONG: usize = 2 << 20;
    if text.len() < LONG {
        return Ok(());
    }
    let ends = text.iter().zip(&text[1..]).filter(|&(&last, &next)| last > b' ' && next <= b' ');
    require_room(text.len().saturating_add(ends.count().saturating_mul(bytes_each)))
}

/// The value of a token of digits alone.
pub fn whole_number(token: &[u8]) -> Option<usize> {
    let append = |sum: usize, byte: &u8| {
        sum.checked_mul(10)?.checked_add(char::from(*byte).to_digit(10)? as usize)
    };
    token.iter().try_fold(0, append).filter(|_| !token.is_empty())
}

pub fn is_number(token: &[u8]) -> bool {
    parse::<f64>(token, b'.').is_ok()
}

/// Reads a number, and counts what it loses in its type.
#[inline]
pub fn number<T: Plain>(token: &[u8], tally: &mut Tally, place: impl Fn() -> Place) -> Result<T> {
    match parse::<T>(token, b'.') {
        Ok((value, loss)) => {
            loss.inspect(|&loss| tally.count(Event::Lost(loss), 1, place()));
            Ok(value)
        }
        Err(Refusal::NotANumber) => {
            Err(Error::corrupt(format!("{} is not a number", quoted(token))).at(place()))
        }
        Err(_) => Err(Error::corrupt(format!("{} is no {}", quoted(token), T::DTYPE))
            .at(place())
            .with_hint("choose a --dtype that holds it")),
    }
}

/// Appends a [`number`].
pub fn push_number(
    values: &mut Values,
    token: &[u8],
    tally: &mut Tally,
    place: impl Fn() -> Place,
) -> Result<()> {
    with_vec!(plain values, vec => number(token, tally, place).map(|value| vec.push(value)))
}

/// Appends the leading lines of `text` that the vector parser finds clean, and gives their length.
/// With a `width`, a clean line is blank or has that many numbers.
pub fn push_clean_lines<T: Plain>(values: &mut Vec<T>, text: &[u8], width: Option<usize>) -> usize {
    let layout = Layout { separator: None, point: b'.', width, closing: false };
    parse_lines(text, &layout, values).bytes
}

/// A format in which some lines are one record each, and the others are passed over.
pub trait RecordLines: Send + Sync + 'static {
    fn is_record(line: &[u8]) -> bool;

    /// The bytes of a decoded record, if they may be far more than those of its line.
    fn record_bytes(&self) -> usize {
        0
    }

    /// Checks the number of all records, once the file has ended.
    fn check_count(&self, _records: u64) -> Result<()> {
        Ok(())
    }

    fn decode(&self, lines: Lines) -> Result<Chunk>;
}

/// Keeps the error of a bad line for later if the reading is lenient, and else returns it.
pub fn tolerate(error: Error, lenient: bool, tally: &mut Tally) -> Result<()> {
    if !lenient {
        return Err(error);
    }
    tally.faults.extend((tally.faults.len() < MOST_FAULTS).then_some(error));
    Ok(())
}

/// Cuts the rest of a file, which starts with line `number`. The cutter counts lines and records,
/// so that a piece knows its place in the file and can be passed over without being decoded.
pub fn cut_records<F: RecordLines>(format: F, mut number: u64, context: &Context) -> Cutter {
    let target = context.piece;
    let limits = context.options.limits;
    let record_bytes = format.record_bytes();
    let most = (2 * target).checked_div(record_bytes).unwrap_or(usize::MAX).max(1);
    let format = Arc::new(format);
    let mut done = 0;
    let mut look = target;
    Box::new(move |reader: &mut Reader| {
        let offset = reader.position();
        let len = line_end(reader, look, &limits)?;
        let mut lines = Lines { rest: reader.peek(len)?, number, offset };
        if lines.rest.is_empty() {
            return format.check_count(done).map(|()| None);
        }
        let records = lines.by_ref().filter(|line| F::is_record(line.text)).take(most).count();
        let first = std::mem::replace(&mut number, lines.number);
        let len = (lines.offset - offset) as usize;
        // Where few bytes fill a piece, looking at many each time would read the file over and over.
        look = target.min(2 * len);
        done += records as u64;
        let format = format.clone();
        let piece = Piece::new(reader.take(len)?, Some(records), move |bytes| {
            format.decode(Lines { rest: &bytes, number: first, offset })
        });
        Ok(Some(Piece { weight: len.max(records * record_bytes), ..piece }))
    })
}
