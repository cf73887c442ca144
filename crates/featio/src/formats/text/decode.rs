//! One piece of text into values.

use std::borrow::Cow;

use featio_numbers::{
    LONGEST_TOKEN, LabelledLine, Layout, Progress, Refusal, Unlabeller, parse, parse_lines,
};

use super::cut::LONG_LINE;
use super::dialect::Dialect;
use super::explain::explain;
use super::fields::*;
use super::labels::{KnownLabels, Spelling};
use super::tidy::Tidier;
use crate::base::error::{Error, Place, Result};
use crate::base::parallel::lock;
use crate::base::values::{Element, Values, with_type};
use crate::base::wording::counted;
use crate::records::{Chunk, Coding, Columns, Data, Event, Labels, Tally, intern};

/// Bad lines that a lenient reading lists for one piece.
const MOST_FAULTS: usize = 1000;
/// The most bytes that are rewritten at a time, so that they stay in the cache.
const RUN: usize = 16 << 10;

/// Where a piece lies in its file.
#[derive(Clone, Copy)]
pub struct PiecePlace {
    pub offset: u64,
    /// Lines above it that no other piece counts.
    pub lines: u64,
    /// Whether it ends inside a line.
    pub open_end: bool,
}

/// The values read so far, behind one interface for all types.
trait Sink {
    fn len(&self) -> usize;
    fn truncate(&mut self, len: usize);
    fn push_lines(&mut self, text: &[u8], layout: &Layout) -> Progress;
    fn push(&mut self, token: &[u8], point: u8) -> Result<Option<featio_numbers::Loss>, Refusal>;
    /// Replaces the rows of `width` values from `start` on by their `kept` columns.
    fn select(&mut self, start: usize, width: usize, kept: &[usize]);
    fn finish(&mut self) -> Values;
}

impl<T: Element> Sink for Vec<T> {
    fn len(&self) -> usize {
        self.len()
    }

    fn truncate(&mut self, len: usize) {
        self.truncate(len);
    }

    fn push_lines(&mut self, text: &[u8], layout: &Layout) -> Progress {
        parse_lines(text, layout, self)
    }

    fn push(&mut self, token: &[u8], point: u8) -> Result<Option<featio_numbers::Loss>, Refusal> {
        let (value, loss) = parse(token, point)?;
        self.push(value);
        Ok(loss)
    }

    fn select(&mut self, start: usize, width: usize, kept: &[usize]) {
        let rows = self.split_off(start);
        rows.chunks_exact(width).for_each(|row| self.extend(kept.iter().map(|&index| row[index])));
    }

    fn finish(&mut self) -> Values {
        std::mem::take(self).into()
    }
}

struct Rows<'a> {
    dialect: &'a Dialect,
    values: Box<dyn Sink>,
    rows: usize,
    label_table: KnownLabels,
    label_keys: Vec<u32>,
    tally: Tally,
    /// The current line's offset in the file.
    offset: u64,
}

impl Rows<'_> {
    fn place(&self, field: Option<&Field>) -> Place {
        let start = field.map(|field| field.start as u64);
        Place {
            column: start.map(|start| start + 1),
            byte: Some(self.offset + start.unwrap_or(0)),
            ..Place::line(self.tally.lines + 1)
        }
    }

    fn value(&mut self, field: &Field) -> Result<()> {
        let (dialect, text) = (self.dialect, field.text.trim_ascii());
        dialect
            .limits
            .check_token(text.len())
            .map_err(|error| error.at(self.place(Some(field))))?;
        let event = match self.values.push(text, dialect.point) {
            Ok(None) => return Ok(()),
            Ok(Some(loss)) => Event::Lost(loss),
            Err(_)
                if dialect.literal.is_none()
                    && is_missing(text)
                    && self.values.push(b"NaN", b'.').is_ok() =>
            {
                Event::Missing
            }
            Err(refusal) => {
                let in_first_row = self.offset == dialect.first_row.0;
                return Err(
                    explain(text, refusal, dialect, in_first_row).at(self.place(Some(field)))
                );
            }
        };
        self.tally.count(event, 1, self.place(Some(field)));
        Ok(())
    }

    fn label(&mut self, field: &Field) -> Result<()> {
        self.dialect
            .limits
            .check_token(field.text.len())
            .map_err(|error| error.at(self.place(Some(field))))?;
        let word = field.word(self.dialect.splitter.separator.is_some());
        if matches!(word, Cow::Owned(_)) && str::from_utf8(field.text).is_err() {
            self.tally.count(Event::NotUtf8, 1, self.place(Some(field)));
        }
        self.label_keys.push(intern(&mut self.label_table.classes, &word));
        Ok(())
    }

    fn wrong_length(&self, found: usize, expected: usize) -> Error {
        let (found, first) = (counted(found, "field"), self.dialect.first_row.1);
        let error =
            Error::corrupt(format!("this row has {found}, but line {first} has {expected}"))
                .at(self.place(None));
        match self.dialect.literal {
            Some(_) => error,
            None => error.with_hint(
                "use [--shape -1] if the file is one list, or --skip-rows for lines above the table; else it may be cut short",
            ),
        }
    }

    /// Reads a row token by token. Returns the number of its fields.
    fn any_row(&mut self, line: &[u8]) -> Result<usize> {
        let dialect = self.dialect;
        let mut fields = dialect.splitter.split(line).enumerate().peekable();
        let (mut count, mut all) = (0, Vec::new());
        while let Some((index, field)) = fields.next() {
            let beyond = dialect.fields.is_none_or(|fields| index >= fields);
            if field.is_bare()
                && (dialect.closing || beyond)
                && dialect.literal.is_none()
                && fields.peek().is_none()
            {
                break;
            }
            count += 1;
            match &dialect.columns {
                _ if dialect.splitter.label == Some(index) => self.label(&field)?,
                None => self.value(&field)?,
                Some(_) => {}
            }
            if dialect.columns.is_some() {
                all.push(field);
            }
        }
        // NumPy lets rows differ in the columns that are not asked for.
        let free = dialect.literal.is_some() && dialect.columns.is_some();
        if let Some(expected) = dialect.fields.filter(|&expected| expected != count && !free) {
            return Err(self.wrong_length(count, expected));
        }
        for &column in dialect.columns.iter().flatten() {
            let index =
                usize::try_from(if column < 0 { column + count as i64 } else { column }).ok();
            let field = index.and_then(|index| all.get(index)).ok_or_else(|| {
                Error::corrupt(format!(
                    "there is no column {column} among {}",
                    counted(count, "field")
                ))
                .at(self.place(None))
            })?;
            self.value(field)?;
        }
        Ok(count)
    }

    /// Whether a line that starts like a comment is a row whose label is `#` or `%`.
    fn is_labelled_row(&self, line: &[u8]) -> bool {
        let Dialect { splitter, fields, point, closing, .. } = self.dialect;
        let count = || splitter.split(line).count() - usize::from(*closing);
        splitter.label == Some(0)
            && *fields == Some(count())
            && splitter.split(line).skip(1).any(|f| is_number(f.text, *point))
    }

    fn line(&mut self, line: &[u8]) -> Result<()> {
        let dialect = self.dialect;
        let line = dialect.before_comment(line);
        if dialect.literal.is_some() {
            if line.iter().all(|&byte| is_blank(byte) && Some(byte) != dialect.splitter.separator) {
                return Ok(());
            }
        } else if is_comment_line(line) && !self.is_labelled_row(line) {
            return Ok(());
        } else if dialect.splitter.split(line).all(|field| field.is_bare()) {
            if dialect.splitter.separator.is_some_and(|separator| line.contains(&separator)) {
                self.tally.count(Event::LastEmptyRow, 1, self.place(None));
            }
            return Ok(());
        }
        self.tally.saw_data();
        self.any_row(line)?;
        self.rows += 1;
        Ok(())
    }

    fn can_use_vectors(&self) -> bool {
        let Dialect { splitter, point, literal, limits, .. } = self.dialect;
        let is_plain = |mark: &String| {
            !mark.starts_with(|c: char| c.is_ascii_alphanumeric() || " \t.+-".contains(c))
        };
        let marks_stop_it = literal.iter().flatten().all(is_plain);
        ![Some(*point), Some(b' ')].contains(&splitter.separator)
            && marks_stop_it
            && limits.token >= LONGEST_TOKEN as u64
            && self.dialect.width() != Some(0)
    }

    /// Reads the clean lines at the start of `text`, which have `fields` fields.
    fn parse(
        &mut self,
        text: &[u8],
        (fields, closing): (Option<usize>, bool),
        kept: Option<&[usize]>,
    ) -> Progress {
        let (before, Dialect { splitter, point, .. }) = (self.values.len(), self.dialect);
        let layout =
            Layout { separator: splitter.separator, point: *point, width: fields, closing };
        let progress = self.values.push_lines(text, &layout);
        if self.values.len() > before {
            self.tally.saw_data();
            self.rows += (self.values.len() - before) / fields.unwrap_or(1);
        }
        if let (Some(kept), Some(fields)) = (kept, fields) {
            self.values.select(before, fields, kept);
        }
        progress
    }

    /// Reads the clean lines at the start of `text`, and returns their length.
    fn clean_lines(&mut self, text: &[u8], kept: Option<&[usize]>) -> usize {
        let progress = self.parse(text, (self.dialect.fields, self.dialect.closing), kept);
        self.tally.lines += progress.lines as u64;
        progress.bytes
    }

    /// Reads the lines at the start of `text` that are clean but for their label, and returns their
    /// length. The text starts at `offset` in the file.
    fn labelled_lines(
        &mut self,
        unlabeller: &mut Unlabeller,
        text: &[u8],
        offset: u64,
    ) -> Result<usize> {
        let mut at = 0;
        loop {
            // Runs start short, since what follows a line that is not clean is copied in vain.
            let run = (2 * at).clamp(RUN / 8, RUN);
            let rest = &text[at..];
            unlabeller.take(&rest[..run.min(rest.len())]);
            let lines = unlabeller.lines();
            let comment = lines.iter().find(|line| is_comment_line(&rest[line.start..]));
            let end = comment.map_or(unlabeller.text().len(), |line| line.start);
            let rows_before = self.rows;
            let values_before = self.values.len();
            let clean = self.parse(&unlabeller.text()[..end], (self.dialect.width(), false), None);
            // A label with no numbers has passed for a blank line.
            if self.rows - rows_before != clean.lines {
                self.rows = rows_before;
                self.values.truncate(values_before);
                return Ok(at);
            }
            for line in &lines[..clean.lines] {
                self.label_by_spelling(rest, line, offset + at as u64)?;
                self.tally.lines += 1;
            }
            at += clean.bytes;
            if lines.is_empty() || clean.lines < lines.len() {
                return Ok(at);
            }
        }
    }

    /// Adds the label of a line of `text`, which starts at `offset` in the file.
    #[inline(always)]
    fn label_by_spelling(&mut self, text: &[u8], line: &LabelledLine, offset: u64) -> Result<()> {
        let spelling = Spelling::of(text, &line.label);
        if let Some(key) = spelling.and_then(|spelling| self.label_table.key(spelling)) {
            self.label_keys.push(key);
            return Ok(());
        }
        let splitter = self.dialect.splitter;
        let row = &text[line.start..line.label.end];
        let index = splitter.label.unwrap_or(0);
        let field = splitter.split_from(row, line.label.start - line.start, index).next();
        let field = field.expect("where there is a separator, no bytes are still a field");
        self.offset = offset + line.start as u64;
        self.label(&field)?;
        // A label that is not UTF-8 is counted each time.
        if let (Some(spelling), Some(&key)) = (spelling, self.label_keys.last())
            && str::from_utf8(field.text).is_ok()
        {
            self.label_table.remember(spelling, key);
        }
        Ok(())
    }

    /// Reads the lines at the start of `text` that are clean once rewritten, and returns their
    /// length. The text starts at `offset` in the file.
    fn tidy_lines<'a>(
        &mut self,
        tidier: &mut Tidier<'a>,
        text: &'a [u8],
        offset: u64,
    ) -> Result<usize> {
        // Runs start short, since what follows a line that is not clean is rewritten in vain.
        let (mut at, mut run) = (0, 1);
        while at < text.len() {
            let willing = tidier.rewrite(text, at, run);
            let clean =
                self.parse(&tidier.text, (Some(tidier.width()), false), tidier.kept.as_deref());
            for line in &tidier.lines[..clean.lines] {
                self.offset = offset + line.span.start as u64;
                line.label.iter().try_for_each(|label| self.label(label))?;
                if let (count @ 1.., start) = line.missing {
                    let first = self.place(Some(&Field { text: b"", start, quoted: false }));
                    self.tally.count(Event::Missing, count, first);
                }
                self.tally.lines += u64::from(line.span.len() > line.len);
                at = line.span.end;
            }
            run = (2 * at).min(RUN);
            if !willing || clean.lines < tidier.lines.len() {
                // The line may lack values, which are looked for from now on.
                if std::mem::replace(&mut tidier.mends, true) {
                    break;
                }
                run = 1;
            }
        }
        Ok(at)
    }
}

pub fn decode(text: &[u8], dialect: &Dialect, stretch: PiecePlace) -> Result<Chunk> {
    // Room for the densest text costs nothing until it is used.
    let room = text.len().div_ceil(2).min(1 << 17);
    let mut rows = Rows {
        dialect,
        values: with_type!(dialect.dtype, T => Box::new(Vec::<T>::with_capacity(room))),
        rows: 0,
        label_table: lock(&dialect.known_labels).clone(),
        label_keys: Vec::new(),
        tally: Tally { lines: stretch.lines, ..Tally::default() },
        offset: 0,
    };
    let fields = dialect.fields.unwrap_or(0) as i64;
    let index = |&column: &i64| {
        (-fields..fields).contains(&column).then(|| column.rem_euclid(fields) as usize)
    };
    let kept = dialect
        .columns
        .as_ref()
        .map(|columns| columns.iter().map(index).collect::<Option<Vec<_>>>());
    let vectors = !matches!(kept, Some(None)) && rows.can_use_vectors();
    let (kept, mut tidier) = (kept.flatten(), None);
    let mut unlabeller = dialect.unlabeller();
    // After lines that the vector parser refused at once, it is asked less and less often.
    let (mut at, mut pause, mut wait) = (0, 0, 0);
    while at < text.len() {
        if vectors && wait == 0 {
            let mut taken = match &mut unlabeller {
                Some(unlabeller) => {
                    rows.labelled_lines(unlabeller, &text[at..], stretch.offset + at as u64)?
                }
                None if dialect.splitter.label.is_some() => 0,
                None => rows.clean_lines(&text[at..], kept.as_deref()),
            };
            if at + taken < text.len()
                && let Some(tidier) =
                    tidier.get_or_insert_with(|| Tidier::new(dialect, kept.as_deref()))
            {
                let (rest, offset) = (&text[at + taken..], stretch.offset + (at + taken) as u64);
                taken += rows.tidy_lines(tidier, rest, offset)?;
            }
            pause = if taken == 0 { (pause * 2 + 1).min(64) } else { 0 };
            (at, wait) = (at + taken, pause);
            if at == text.len() {
                break;
            }
        }
        wait -= usize::from(wait > 0);
        let (len, next) = first_line(&text[at..]);
        let (line, before) = (&text[at..at + len], (rows.values.len(), rows.label_keys.len()));
        rows.offset = stretch.offset + at as u64;
        let mut read = rows.line(line);
        if stretch.open_end && len == next && (is_comment_line(line) || ends_in_comment(line)) {
            let cause =
                format!("a comment in a flat list may be at most {} bytes long", LONG_LINE / 2);
            read = read.and(Err(Error::limit(cause).at(rows.place(None))));
        }
        match read {
            Err(error) if dialect.lenient => {
                rows.values.truncate(before.0);
                rows.label_keys.truncate(before.1);
                rows.tally.faults.extend((rows.tally.faults.len() < MOST_FAULTS).then_some(error));
            }
            read => read?,
        }
        rows.tally.lines += u64::from(next > len);
        at += next;
    }
    if stretch.open_end {
        rows.tally.open_line =
            (text.len() - memchr::memrchr2(b'\n', b'\r', text).map_or(0, |end| end + 1)) as u64;
    }
    let values = rows.values.finish();
    lock(&dialect.known_labels).learn_from(&rows.label_table);
    let labels = Labels { coding: Coding::Table(rows.label_table.classes), keys: rows.label_keys };
    let columns = Columns {
        labels: dialect.splitter.label.map(|_| labels),
        ..Columns::new(if dialect.fields.is_some() { rows.rows } else { values.len() })
    };
    Ok(Chunk { schema: dialect.schema(), data: Data::Owned(values), columns, tally: rows.tally })
}

fn ends_in_comment(line: &[u8]) -> bool {
    let starts_token = |at: usize| at == 0 || line[at - 1] != b'.';
    memchr::memchr_iter(b'#', line).any(|at| starts_token(at) && is_comment(&line[at..]))
}
