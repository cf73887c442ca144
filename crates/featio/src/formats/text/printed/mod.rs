//! Arrays as programs print them: `[[1, 2], [3, 4]]`, `array([1., 2.])`, `{1, 2};` or `[1 2; 3 4]`.
//!
//! The cutter follows the brackets and blanks them. What is left is a flat list, with each value in
//! its old line and column.

mod nesting;
mod tokens;

use std::sync::Arc;

use bytes::Bytes;

use self::nesting::{Flaw, Nesting, Style};
use self::tokens::{Token, first_token, without_suffix};
use super::decode::{PiecePlace, decode};
use super::dialect::Dialect;
use super::fields::{first_line, is_blank, is_comment_line};
use super::head::{HEAD, Line, lines};
use super::rows::Sink;
use super::tokens::{is_any_number, is_elision, may_be_value};
use super::top::{Top, is_flat};
use crate::base::error::{Error, Place, Result, Warning};
use crate::base::memory::require_room;
use crate::base::options::ReadOptions;
use crate::base::values::with_vec;
use crate::base::wording::{counted, quoted};
use crate::format::kit::columns::resolve;
use crate::format::{Context, Piece, Scan};
use crate::records::{Annotations, Chunk, Data, Schema, product};
use crate::source::Reader;

/// NumPy wraps a row at 75 characters. A line that is much shorter was ended on purpose.
const WRAPPED: usize = 50;

/// Where an array begins in the head.
pub struct Start {
    /// The offset of its line.
    line: usize,
    lines_above: u64,
    /// The offset of its first bracket in that line.
    column: usize,
    style: Style,
    titles: Option<Warning>,
}

/// The array that a file starts with, below any titles.
pub fn find(head: &[u8], options: &ReadOptions) -> Option<Start> {
    memchr::memchr3(b'[', b'{', b'(', head)?;
    let mut titles = Vec::<Line>::new();
    for line in lines(head) {
        let text = line.text.trim_ascii();
        if is_comment_line(text) || text.starts_with(b"//") || text.starts_with(b"/*") {
            continue;
        }
        // What stands before `=` declares the array, and may have brackets and numbers of its own.
        let declared = memchr::memchr(b'=', line.text).map(|at| at + 1);
        let opening = |column| Some((column, style_at(&head[line.start + column..], options)?));
        let brace = declared.and_then(|_| memchr::memchr(b'{', line.text));
        let found = [Some(0), declared, brace].into_iter().flatten().find_map(opening);
        match found {
            Some((column, style)) if !is_title(head, &line, column) => {
                let note = |first: &Line| {
                    let count = counted(titles.len(), "title line");
                    Warning::note(
                        "title-lines",
                        format!("passed over {count}: {}", quoted(first.text)),
                    )
                };
                let titles = titles.first().map(note);
                return Some(Start {
                    line: line.start,
                    lines_above: line.index,
                    column,
                    style,
                    titles,
                });
            }
            _ if parts(text).any(is_any_number) => return None,
            _ => titles.push(line),
        }
    }
    None
}

fn parts(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let parts = line.split(|&byte| is_blank(byte) || b",;[]{}()".contains(&byte));
    parts.filter(|part| !part.is_empty())
}

/// Whether a line such as `range = [0, 1]` or `[2024] log` stands above a plain table.
fn is_title(head: &[u8], line: &Line, column: usize) -> bool {
    let text = line.text.trim_ascii();
    let count = |marks: &[u8]| text.iter().filter(|byte| marks.contains(byte)).count();
    let is_closed = count(b"[{(") == count(b"]})");
    let is_only_array =
        column == 0 && count(b"[") == count(b"]") && b"]});,".contains(&text[text.len() - 1]);
    let is_plain_row = |row: Line| {
        !row.text.iter().any(|byte| b"[]{}".contains(byte))
            && !is_comment_line(row.text)
            && parts(row.text).any(is_any_number)
    };
    is_closed && !is_only_array && lines(&head[line.next..]).take(8).any(is_plain_row)
}

/// How the array at the start of `text` is printed, if there is one.
fn style_at(text: &[u8], options: &ReadOptions) -> Option<Style> {
    // Up to two numbers in round brackets are a complex or a negative number as often as a tuple.
    let inner = &text[..memchr::memchr(b')', text).unwrap_or(0)];
    let mut is_round = memchr::memmem::find_iter(inner, b", ").nth(1).is_none();
    let point = if options.decimal_comma { b',' } else { b'.' };
    let mut depth = 0;
    let mut rest = text.trim_ascii_start();
    let line = first_line(rest).0;
    let mut is_empty = false;
    while !is_empty {
        rest.first()?;
        let (token, len) = first_token(rest, point);
        match token {
            Token::Open(bracket) => {
                is_round &= bracket.closer == b')' && depth == 0;
                depth += 1;
            }
            Token::Blank | Token::LineEnd if depth > 0 => {}
            Token::Close(_) if is_flat(options) => is_empty = true,
            Token::Value
                if may_be_value(without_suffix(&rest[..len]), options)
                    || is_elision(&rest[..len]) =>
            {
                break;
            }
            _ => return None,
        }
        rest = &rest[len..];
    }
    let has_row_lines = line < WRAPPED || text.contains(&b';');
    (depth > 0 && !is_round).then_some(Style {
        depth,
        has_row_lines,
        is_flat: is_flat(options),
        point,
    })
}

/// Cuts between records.
#[derive(Clone)]
struct Cutter {
    nesting: Nesting,
    options: Arc<ReadOptions>,
    /// Bytes before the first bracket that are still to come.
    declaration: usize,
    /// Lines above the next piece that no other piece counts.
    lines: u64,
}

impl Cutter {
    /// The text of the next records, with all but their values blanked. The reader stays where it is.
    fn next_text(&mut self, reader: &mut Reader, target: usize) -> Result<Vec<u8>> {
        let mut size = target + HEAD;
        loop {
            let offset = reader.position();
            let stored = reader.peek(size)?;
            // One copy is blanked, and a stream makes another of what follows the piece.
            require_room(2 * stored.len())?;
            let mut text = stored.to_vec();
            let is_last = text.len() < size;
            let mut nesting = self.nesting.clone();
            nesting.records = 0;
            text.iter_mut().take(self.declaration).for_each(|byte| *byte = b' ');
            let followed = nesting.follow(&mut text, self.declaration, target, is_last);
            if let Some(end) = followed.map_err(|flaw| self.located(flaw, &text, offset))? {
                self.nesting = nesting;
                self.declaration = 0;
                text.truncate(end);
                return Ok(text);
            }
            self.options.limits.check_record((size - target) as u64)?;
            self.options.report(0, 0)?;
            size *= 2;
        }
    }

    fn located(&self, (at, error): Flaw, text: &[u8], offset: u64) -> Error {
        let mut line = self.lines + 1;
        let mut rest = &text[..at];
        while let (len, next) = first_line(rest)
            && next > len
        {
            line += 1;
            rest = &rest[next..];
        }
        let column = Some(rest.len() as u64 + 1);
        error.at(Place { column, byte: Some(offset + at as u64), ..Place::line(line) })
    }
}

/// What becomes of a piece's values.
struct Records {
    /// A record's shape in the file. It is empty in a flat list.
    shape: Vec<usize>,
    kept: Option<Vec<usize>>,
    schema: Schema,
}

impl Records {
    fn new(shape: Vec<usize>, dialect: &Dialect, options: &ReadOptions) -> Result<Self> {
        let kept = match (&options.columns, &shape[..]) {
            _ if options.label_column.is_some()
                || options.id_key.is_some()
                || !options.fields.is_empty() =>
            {
                return Err(Error::unsupported(
                    "--label-column, --id-key and --with do not apply to a printed array",
                ));
            }
            (None, _) => None,
            (Some(columns), &[width]) => {
                require_room(2 * width * size_of::<usize>())?;
                let kept = columns.iter().map(|column| resolve(column, &[], width));
                Some(kept.collect::<Result<Vec<_>>>()?.concat())
            }
            _ => return Err(Error::unsupported("--columns needs an array of two axes")),
        };
        let sizes = kept.as_ref().map_or(shape.clone(), |kept| vec![kept.len()]);
        Ok(Self { shape, kept, schema: Schema::fixed(dialect.dtype, sizes) })
    }

    /// Makes `count` records of a flat list.
    fn group(&self, mut list: Chunk, count: usize) -> Result<Chunk> {
        let mut values = list.take_values()?;
        let width = product(&self.shape);
        if values.len() != count * width {
            return Err(Error::corrupt("an item of the array is not one number"));
        }
        if let Some(kept) = &self.kept {
            require_room(2 * values.as_bytes().len())?;
            with_vec!(plain &mut values, vec => vec.select(0, width, kept));
        }
        let records = Chunk::new(self.schema.clone(), Data::Owned(values), Annotations::new(count));
        Ok(Chunk { tally: list.tally, ..records })
    }
}

pub fn scan(mut top: Top, start: Start, reader: &mut Reader, context: &Context) -> Result<Scan> {
    let options = context.options;
    options.limits.check_rank(start.style.depth)?;
    reader.take(start.line)?;
    top.warnings.extend(start.titles);
    // A line that was passed over would shift all later values.
    top.dialect.lenient = false;
    top.dialect.landmarks.first_offset = u64::MAX;
    let nesting = Nesting::new(start.style, options.limits);
    let lines = top.lines + start.lines_above;
    let mut cutter =
        Cutter { nesting, options: Arc::new(options.clone()), declaration: start.column, lines };
    let mut shape = Vec::new();
    if !start.style.is_flat {
        let mut trial = cutter.clone();
        trial.next_text(reader, 0)?;
        shape = trial.nesting.shape().ok_or_else(|| Error::corrupt("the array has no values"))?;
    }
    let records = Arc::new(Records::new(shape, &top.dialect, options)?);
    let target = context.piece;
    Ok(top.into_scan(records.schema.clone(), |dialect, _| {
        Box::new(move |reader| {
            let offset = reader.position();
            let text = cutter.next_text(reader, target)?;
            if reader.take(text.len())?.len() == 0 {
                return Ok(None);
            }
            let lines = std::mem::take(&mut cutter.lines);
            let place = PiecePlace { offset, lines, open_start: false, open_end: true };
            let count = cutter.nesting.records;
            let records = records.clone();
            let dialect = dialect.clone();
            let work = move |text: Bytes| records.group(decode(&text, &dialect, place)?, count);
            Ok(Some(Piece::new(Bytes::from(text).into(), None, work)))
        })
    }))
}
