//! Reading lines token by token. This defines what a line means.

use std::borrow::Cow;
use std::cell::LazyCell;

use featio_numbers::{Layout, Loss, Progress, Refusal, parse, parse_lines};

use super::carried::Cells;
use super::codes::is_code;
use super::decode::PiecePlace;
use super::dialect::Dialect;
use super::explain::{BadLine, unclosed_quote};
use super::faults::Fault;
use super::fields::*;
use super::header::count_fields;
use super::labels::KnownLabels;
use super::tokens::{is_missing, is_number, respelt};
use super::vectors::Decoded;
use crate::base::error::{Error, Place, Result};
use crate::base::memory::MemoryBudget;
use crate::base::parallel::lock;
use crate::base::values::{Plain, Values, with_type};
use crate::base::wording::{counted, quoted};
use crate::records::{
    Annotations, Chunk, Coding, Data, Event, Labels, Shape, Table, Tally, canonical_label, gb,
    intern,
};

/// The memory that a label takes in a table, beside its text.
const FOR_A_LABEL: usize = 96;

/// The values read so far, behind one interface for all types.
pub trait Sink {
    fn len(&self) -> usize;
    fn truncate(&mut self, len: usize);
    fn push_lines(&mut self, text: &[u8], layout: &Layout) -> Progress;
    fn push(&mut self, token: &[u8], point: u8) -> Result<Option<Loss>, Refusal>;
    /// Replaces the rows of `width` values from `start` on by their `kept` columns.
    fn select(&mut self, start: usize, width: usize, kept: &[usize]);
    fn finish(&mut self) -> Values;
}

impl<T: Plain> Sink for Vec<T> {
    fn len(&self) -> usize {
        self.len()
    }

    fn truncate(&mut self, len: usize) {
        self.truncate(len);
    }

    fn push_lines(&mut self, text: &[u8], layout: &Layout) -> Progress {
        parse_lines(text, layout, self)
    }

    fn push(&mut self, token: &[u8], point: u8) -> Result<Option<Loss>, Refusal> {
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

/// The rows of one piece, as far as they are read.
pub struct RowParser<'a> {
    pub dialect: &'a Dialect,
    pub values: Box<dyn Sink>,
    pub count: usize,
    pub labels: KnownLabels,
    pub label_keys: Vec<u32>,
    /// For each of the dialect's carried columns.
    pub cells: Vec<Cells>,
    pub decoded: Decoded,
    /// Whether the vector parser has taken what may be a code, and so is given no more lines.
    pub has_met_code: bool,
    /// Counts the labels that this piece is the first to meet.
    new_labels: MemoryBudget,
    pub tally: Tally,
    /// The current line's offset in the file.
    pub offset: u64,
}

impl<'a> RowParser<'a> {
    /// For a piece of `bytes` bytes.
    pub fn new(dialect: &'a Dialect, bytes: usize, place: PiecePlace) -> Self {
        // Room for the densest text costs nothing until it is used.
        let room = bytes.div_ceil(2).min(1 << 17);
        Self {
            dialect,
            values: with_type!(plain dialect.dtype, T => Box::new(Vec::<T>::with_capacity(room))),
            count: 0,
            labels: lock(&dialect.known_labels).clone(),
            label_keys: Vec::new(),
            cells: vec![Cells::default(); dialect.carried.len()],
            decoded: Decoded::default(),
            has_met_code: false,
            new_labels: MemoryBudget::new(dialect.limits),
            tally: Tally { lines: place.lines, ..Tally::default() },
            offset: place.offset,
        }
    }

    pub fn finish(mut self) -> Result<Chunk> {
        let dialect = self.dialect;
        let schema = dialect.schema();
        let mut values = self.values.finish();
        if values.is_empty() {
            values = Values::new(schema.dtype);
            values.push_bytes(&self.decoded.bytes)?;
        }
        if let Values::F64(values) = &mut values {
            dialect.markers.replace_numbers(values);
        }
        lock(&dialect.known_labels).learn_from(&self.labels);
        let labels = Labels { coding: Coding::Table(self.labels.classes), keys: self.label_keys };
        let mut annotations = Annotations {
            labels: dialect.splitter.label.map(|_| labels),
            ..Annotations::new(if dialect.fields.is_some() { self.count } else { values.len() })
        };
        for (cells, carried) in self.cells.into_iter().zip(&dialect.carried) {
            cells.add_to(&mut annotations, carried);
        }
        if let Shape::Varying(width) = schema.shape {
            annotations.shapes = Some(Table { width, cells: self.decoded.shapes });
        }
        Ok(Chunk { schema, data: Data::Owned(values), annotations, tally: self.tally })
    }

    /// The current line, or the byte at `start` in it.
    pub fn place(&self, start: Option<usize>) -> Place {
        Place {
            column: start.map(|start| start as u64 + 1),
            byte: Some(self.offset + start.unwrap_or(0) as u64),
            ..Place::line(self.tally.lines + 1)
        }
    }

    fn bad_line<'t>(&'t self, text: &'t [u8]) -> BadLine<'t> {
        let dialect = self.dialect;
        BadLine { dialect, text, is_first: self.offset == dialect.landmarks.first_offset }
    }

    /// Adds a token's value, and says what there is to report about it.
    fn push(&mut self, token: &[u8]) -> Result<Option<Event>, Refusal> {
        let dialect = self.dialect;
        let missing = if dialect.markers.contains(token) {
            None
        } else {
            match self.values.push(token, dialect.point) {
                Err(Refusal::NotANumber) if dialect.literal.is_none() => {}
                pushed => return Ok(pushed?.map(Event::Lost)),
            }
            if !is_missing(token) {
                let plain = respelt(token).ok_or(Refusal::NotANumber)?;
                return Ok(self.values.push(plain.as_bytes(), dialect.point)?.map(Event::Lost));
            }
            Some(Event::Missing)
        };
        self.values.push(b"NaN", b'.').map_err(|_| Refusal::NotANumber)?;
        Ok(missing)
    }

    pub fn value(&mut self, line: &[u8], column: usize, field: &Field) -> Result<(), Fault> {
        let token = field.text.trim_ascii();
        let start = Some(field.start);
        self.dialect
            .limits
            .check_token(token.len())
            .map_err(|error| error.at(self.place(start)))?;
        let Dialect { refuses_codes, may_round, landmarks, .. } = self.dialect;
        let fault = match self.push(token) {
            _ if *refuses_codes && is_code(token, !landmarks.names.is_empty()) => {
                self.bad_line(line).code(token, column)
            }
            Ok(Some(Event::Lost(loss @ (Loss::Overflow | Loss::Inexact)))) if !may_round => {
                Fault::general("loss", 0, Tally::refusal(&quoted(token), loss))
            }
            Ok(event) => {
                event.into_iter().for_each(|event| self.tally.count(event, 1, self.place(start)));
                return Ok(());
            }
            Err(refusal) => self.bad_line(line).refused(token, refusal, column),
        };
        Err(fault.at(self.place(start)))
    }

    /// A field as a label, an id or a string.
    #[inline]
    pub fn text_of<'t>(&self, field: &Field<'t>) -> Result<Cow<'t, str>> {
        let Dialect { limits, splitter, words, .. } = self.dialect;
        let text = limits
            .check_token(field.text.len())
            .and_then(|()| field.word(splitter.separator.is_some(), |bytes| words.decode(bytes)));
        text.map_err(|error| error.at(self.place(Some(field.start))))
    }

    /// Adds a label. Tells whether there was nothing to report about it.
    pub fn label(&mut self, field: &Field) -> Result<bool> {
        let dialect = self.dialect;
        let start = Some(field.start);
        let mut word = self.text_of(field)?;
        let is_missing = (!field.quoted && dialect.missing_labels.contains(&&*word))
            || dialect.markers.contains(field.text);
        if is_missing {
            word = gb::UNLABELLED.into();
            self.tally.count(Event::MissingLabel, 1, self.place(start));
        }
        // In a list of word vectors, where no label is missing, `1` and `1.0` are two words.
        let is_vocabulary = dialect.missing_labels.is_empty();
        if dialect.point == b',' && !is_vocabulary && is_number(word.as_bytes(), b',') {
            word = word.replace(',', ".").into();
        }
        let word = if is_vocabulary { Cow::from(&*word) } else { canonical_label(&word) };
        let known = self.labels.classes.len();
        let key = intern(&mut self.labels.classes, &word);
        if key as usize == known {
            self.new_labels.charge(FOR_A_LABEL + word.len())?;
        }
        self.label_keys.push(key);
        Ok(!is_missing)
    }

    /// Whether an empty field, and the `rest` after it, only pad the row. `counts` gives what
    /// [`count_fields`] says of the line.
    fn is_padding(
        &self,
        index: usize,
        mut rest: Fields,
        counts: impl FnOnce() -> (usize, usize),
    ) -> bool {
        let dialect = self.dialect;
        match dialect.fields {
            _ if dialect.literal.is_some() => false,
            Some(fields) if index == fields => rest.all(|field| field.is_bare()),
            Some(fields) if index < fields && dialect.padding == 0 => false,
            Some(_) => rest.next().is_none(),
            None if dialect.padding <= 1 => rest.next().is_none(),
            None => {
                let (count, bare) = counts();
                count - index <= bare.min(dialect.padding)
            }
        }
    }

    fn row(&mut self, line: &[u8]) -> Result<(), Fault> {
        let dialect = self.dialect;
        let mut fields = dialect.splitter.split(line);
        let mut count = 0;
        let mut carried = 0;
        let mut all = Vec::new();
        let needs_closed_quotes =
            dialect.may_span_lines() && dialect.splitter.separator != Some(b'\t');
        let counted_once = LazyCell::new(|| count_fields(dialect.splitter, line));
        while let Some(field) = fields.next() {
            if field.is_bare() && self.is_padding(count, fields.clone(), || *counted_once) {
                break;
            }
            if needs_closed_quotes && !field.quoted && leaves_quote_open(field.text) {
                let error = unclosed_quote(count).at(self.place(Some(field.start)));
                return Err(Fault::general("open quote", 0, error));
            }
            let carried_before = carried;
            while dialect.carried.get(carried).is_some_and(|own| own.column == count) {
                self.carry(carried, &field)?;
                carried += 1;
            }
            if dialect.splitter.label == Some(count) {
                self.label(&field)?;
            } else if dialect.columns.is_none() && carried == carried_before {
                self.value(line, count, &field)?;
            }
            if dialect.columns.is_some() {
                all.push(field);
            }
            count += 1;
        }
        // NumPy lets rows differ in the columns that are not asked for.
        let is_free = dialect.literal.is_some() && dialect.columns.is_some();
        if let Some(expected) = dialect.fields.filter(|&expected| expected != count && !is_free) {
            return Err(self.bad_line(line).wrong_length(count, expected).at(self.place(None)));
        }
        dialect.columns.iter().flatten().try_for_each(|&column| self.chosen(line, &all, column))
    }

    /// Adds the value of a column that may be counted from the end.
    fn chosen(&mut self, line: &[u8], all: &[Field], column: i64) -> Result<(), Fault> {
        let index = if column < 0 { column + all.len() as i64 } else { column };
        let Some(index) = usize::try_from(index).ok().filter(|&index| index < all.len()) else {
            let fields = counted(all.len(), "field");
            let cause = format!("there is no column {column} among {fields}");
            return Err(Error::corrupt(cause).at(self.place(None)).into());
        };
        match &self.dialect.vectors {
            Some(vectors) => self.vector(vectors, line, index, &all[index]),
            None => self.value(line, index, &all[index]),
        }
    }

    /// Whether a line that starts like a comment is a row whose first field is text, such as `#1`.
    fn is_row_after_all(&self, line: &[u8]) -> bool {
        let Dialect { splitter, fields, point, padding, starts_with_text, .. } = *self.dialect;
        let is_remark = splitter.label != Some(0) && line.trim_ascii_start().get(1) == Some(&b' ');
        if !starts_with_text || is_remark {
            return false;
        }
        let (count, bare) = count_fields(splitter, line);
        let is_value = |field: Field| {
            is_number(field.text, point)
                || (!field.text.is_empty() && is_missing(field.text))
                || respelt(field.text).is_some_and(|plain| is_number(plain.as_bytes(), point))
        };
        fields == Some(count - bare.min(padding)) && splitter.split(line).skip(1).any(is_value)
    }

    /// `is_continued` says that the line began in an earlier piece.
    pub fn line(&mut self, line: &[u8], is_continued: bool) -> Result<(), Fault> {
        let dialect = self.dialect;
        let splitter = dialect.splitter;
        let mut line = dialect.before_comment(line);
        if dialect.literal.is_some() {
            if line.iter().all(|&byte| is_blank(byte) && Some(byte) != splitter.separator) {
                return Ok(());
            }
        } else {
            line = without_end_mark(line);
            if is_comment_line(line) && !self.is_row_after_all(line) {
                return Ok(());
            } else if !is_continued && splitter.split(line).all(|field| field.is_bare()) {
                if splitter.separator.is_some_and(|separator| line.contains(&separator)) {
                    self.tally.count(Event::LastEmptyRow, 1, self.place(None));
                }
                return Ok(());
            }
        }
        self.tally.saw_data();
        self.row(line)?;
        self.count += 1;
        Ok(())
    }
}
