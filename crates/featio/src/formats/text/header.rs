//! Finding the line that names the columns.

use std::collections::HashSet;

use super::explain::unclosed_quote;
use super::fields::{Field, Splitter, is_comment_line};
use super::head::{Head, Line, lines};
use super::sniff::{Reading, count_up, is_directive};
use super::tokens::{fraction_digits, is_any_number, is_digits, is_surely_value, may_be_value};
use crate::base::error::{Error, Result};
use crate::base::wording::counted;
use crate::format::kit::stored::column::is_for_ids;

/// The rows that show what a column holds.
pub const SAMPLE: usize = 32;

pub struct Header<'a> {
    pub line: Line<'a>,
    /// Empty for a column of row names that the line does not name.
    pub names: Vec<String>,
}

/// The rows that a header has to suit.
pub struct Body<'h, 'a> {
    pub head: &'h Head<'a>,
    pub splitter: Splitter,
    pub first: Line<'a>,
    /// The first [`SAMPLE`] rows that are not cut.
    sample: Vec<Line<'a>>,
    /// The first row's fields.
    pub count: usize,
    /// How many of them are left without those at the end that are empty in every row.
    pub used: usize,
    /// Whether the first row's last field is empty.
    pub ends_bare: bool,
}

/// Whether a column of this name and position names or numbers the rows, as the index does that
/// pandas or R has saved.
pub fn is_index_name(name: &[u8], position: usize) -> bool {
    (name.is_empty() && position == 0)
        || is_for_ids(name)
        || name == b"level_0"
        || name.starts_with(b"Unnamed: 0.")
}

/// Whether words read like the title `Sensor log`, more than like the names `Height Weight`.
pub fn is_prose(words: &[String]) -> bool {
    let is_lower = |word: &str| !word.is_empty() && word.chars().all(char::is_lowercase);
    let mut first = words.first().map_or("", String::as_str).chars();
    let is_sentence = first.next().is_some_and(char::is_uppercase)
        && is_lower(first.as_str())
        && words[1..].iter().all(|word| is_lower(word));
    is_sentence
        || words.iter().any(|word| word.ends_with([':', '=']) || word.contains(char::is_control))
}

/// Whether a line is only drawn across the table, as `--- ---` is.
pub fn is_rule(line: &[u8]) -> bool {
    !line.iter().any(u8::is_ascii_alphanumeric)
        && line.windows(3).any(|marks| [b"---", b"===", b"___"].iter().any(|rule| marks == *rule))
}

/// A line's fields, and how many of them at its end are empty.
pub fn count_fields(splitter: Splitter, line: &[u8]) -> (usize, usize) {
    let add = |(count, bare), field: Field| (count + 1, if field.is_bare() { bare + 1 } else { 0 });
    splitter.split(line).fold((0, 0), add)
}

impl<'h, 'a> Body<'h, 'a> {
    pub fn new(head: &'h Head<'a>, splitter: Splitter, first: Line<'a>) -> Self {
        let (count, bare) = count_fields(splitter, first.text);
        let mut used = count - bare;
        for row in head.whole_rows(first, splitter) {
            if used >= count {
                break;
            }
            // Only a row with less padding than the others has to be split.
            let padding = row.text.iter().rev().take_while(|&&b| Some(b) == splitter.separator);
            if padding.count() < count - used {
                let (own, bare) = count_fields(splitter, row.text);
                used = used.max(own - bare).min(count);
            }
        }
        let sample = head.whole_rows(first, splitter).take(SAMPLE).collect();
        Self { head, splitter, first, sample, count, used, ends_bare: bare > 0 }
    }

    /// Fails unless there is memory for what is kept of each column. A name is copied several
    /// times on its way to the caller, and a table may have millions.
    pub fn check_room(&self) -> Result<()> {
        const FOR_A_NAME: usize = 640;
        const COPIES: usize = 8;
        const FOR_A_CHOSEN_COLUMN: usize = 48;
        let options = self.head.options;
        let bytes_above = self.first.start;
        let names = bytes_above.min(self.count + 1);
        let chosen = if options.columns.is_some() { self.count } else { 0 };
        match names * FOR_A_NAME + bytes_above * COPIES + chosen * FOR_A_CHOSEN_COLUMN {
            // The names of a usual table do not count against a memory limit that fits its values.
            ..0x100_0000 => Ok(()),
            bytes => options.limits.check_room(bytes),
        }
    }

    /// One column of the first rows.
    pub fn column(&self, index: usize) -> impl Iterator<Item = Field<'a>> + Clone {
        let splitter = Splitter { label: Some(index), ..self.splitter };
        self.sample.iter().filter_map(move |row| splitter.split(row.text).nth(index))
    }

    pub fn holds_words(&self, index: usize) -> bool {
        self.column(index).next().is_some_and(|field| !may_be_value(field.text, self.head.options))
    }

    /// Whether a column numbers the rows.
    pub fn counts_rows(&self, index: usize) -> bool {
        let column = self.column(index);
        column.clone().nth(1).is_some() && (0..=1).any(|start| count_up(column.clone(), start))
    }

    /// A title's fields as names, unless one is lacking above a column of numbers.
    pub fn names_in(&self, title: &Line) -> Option<Vec<String>> {
        let (count, bare) = count_fields(self.splitter, title.text);
        // Instruments pad a title with NULs.
        if count == bare || count - bare > self.count + 1 || title.text.contains(&0) {
            return None;
        }
        let fields: Vec<_> = self.splitter.split(title.text).take(count - bare).collect();
        let unnamed = fields.iter().take_while(|field| field.is_bare()).count();
        let has_unnamed_number = |row: &Line| {
            let mut below = self.splitter.split(row.text).take(unnamed).skip(1);
            below.any(|field| is_any_number(field.text))
        };
        let is_lacking = fields[unnamed..].iter().any(Field::is_bare)
            || (unnamed > 1 && self.sample.iter().any(has_unnamed_number));
        let name = |field: &Field| field.name(self.splitter.separator.is_some());
        (!is_lacking).then(|| fields.iter().map(name).collect())
    }

    /// Whether every name is in quotes, as R writes them.
    pub fn is_quoted(&self, title: &Line) -> bool {
        self.splitter.split(title.text).all(|field| field.quoted || field.is_bare())
    }

    /// Whether a line stands above the rows as pandas prints a frame's names: flush right, and clear
    /// of an index of whole numbers that is flush left.
    pub fn is_printed_above_index(&self, line: &Line) -> bool {
        let indent = line.text.iter().take_while(|&&byte| byte == b' ').count();
        let is_clear = |index: Field| index.start == 0 && indent >= index.text.len() + 2;
        self.splitter.separator.is_none()
            && line.text.trim_ascii_end().len() == self.first.text.len()
            && self.column(0).next().is_some_and(is_clear)
            && self.column(0).all(|field| is_digits(field.text))
    }

    /// Whether the first column holds the row names that R and pandas write under a short header.
    fn has_row_names(&self, header: &Header) -> bool {
        // A spreadsheet pads a short line, whose names then stand above their own columns.
        if count_fields(self.splitter, header.line.text).0 == self.count && !self.ends_bare {
            return false;
        }
        let mut row = self.splitter.split(self.first.text);
        let is_quoted = self.is_quoted(&header.line);
        let is_like_r =
            is_quoted && row.next().is_some_and(|f| f.quoted) && row.any(|field| !field.quoted);
        if is_like_r || self.splitter.label == Some(0) {
            return true;
        }
        let is_separated = self.splitter.separator.is_some();
        let is_sure = is_quoted || (is_separated && header.names.len() > 1);
        // One name above `1,5` and `2,75` is as likely a column with decimal commas.
        let may_be_halves = self.splitter.separator == Some(b',')
            && self.count == 2
            && self.column(1).all(|field| fraction_digits(field.text).is_some());
        // One word above separated numbers is a title, as is a date or anything in brackets.
        let are_plain = (is_sure || !is_separated)
            && header.names.iter().all(|name| name.starts_with(char::is_alphabetic));
        let is_title = header.line.next_index < self.first.index
            || (is_prose(&header.names) && !is_quoted)
            || self.head.options.columns.is_some()
            || self.head.is_flat
            || !(is_quoted || are_plain || self.holds_words(0))
            || may_be_halves;
        let mut seen = HashSet::new();
        let mut is_fresh = |field: Field<'a>| is_digits(field.text) && seen.insert(field.text);
        !is_title
            && (self.counts_rows(0)
                || self.is_printed_above_index(&header.line)
                || (self.holds_words(0) && (is_sure || self.count > 2))
                || (is_sure
                    && self.column(0).nth(1).is_some()
                    && self.column(0).all(&mut is_fresh)))
    }

    /// The line among `titles` that names every column.
    fn best_of(&self, titles: &[Line<'a>]) -> Option<Header<'a>> {
        let is_spaced = self.splitter.separator.is_none();
        let headers = || {
            let titles = titles.iter().filter(|title| !(is_spaced && is_directive(title.text)));
            titles.filter_map(|&line| Some(Header { line, names: self.names_in(&line)? }))
        };
        let mut full =
            headers().filter(|h| (self.used..=self.count).contains(&h.names.len())).peekable();
        while let Some(header) = full.next() {
            // A title may have as many words as there are columns.
            let yields =
                |next: &Header| is_prose(&header.names) || next.line.index > header.line.next_index;
            if !full.peek().is_some_and(yields) {
                return Some(header);
            }
        }
        let mut short = headers().filter(|header| header.names.len() + 1 == self.used);
        // What looks like a closing separator in the first row may have values below it.
        if self.ends_bare && self.used == self.count {
            let header = short.next()?;
            if !self.is_quoted(&header.line) {
                return Some(header);
            }
            return Some(header.with_row_names());
        }
        short.rfind(|header| self.has_row_names(header)).map(Header::with_row_names)
    }

    /// A line with a field for each column, most of which are names. The other columns go by their
    /// numbers.
    fn with_gaps(&self, line: Line<'a>) -> Option<Header<'a>> {
        let fields = self.splitter.split(line.text);
        let named = fields.clone().filter(|field| !field.is_bare()).count();
        let fits = fields.clone().count() == self.count && 2 * named > self.used.max(2);
        let name = |(at, field): (usize, Field)| match field.is_bare() && at > 0 {
            true => at.to_string(),
            false => field.name(true),
        };
        (fits && self.splitter.separator.is_some() && !line.text.contains(&0))
            .then(|| Header { line, names: fields.take(self.used).enumerate().map(name).collect() })
    }

    pub fn header(&self, reading: &Reading<'a>) -> Result<Option<Header<'a>>> {
        let Some(line) = reading.header else {
            let last = reading.titles.last().filter(|last| last.next_index == self.first.index);
            return Ok(self.best_of(&reading.titles).or_else(|| self.with_gaps(*last?)));
        };
        let header = self.best_of(&[line]).or_else(|| self.with_gaps(line));
        if header.is_some() || self.head.is_flat {
            return Ok(header.or(Some(Header { line, names: Vec::new() })));
        }
        if let Some((column, field)) = self.splitter.stray_quote(self.first.text) {
            return Err(unclosed_quote(column).at(self.head.field_place(&self.first, &field)));
        }
        let names = self.splitter.split(line.text).filter(|field| !field.is_bare());
        let names = counted(names.count(), "name");
        let row = self.head.number(&self.first);
        let fields = counted(self.count, "field");
        Err(Error::corrupt(format!("the header has {names}, but line {row} has {fields}"))
            .at(self.head.place(&line))
            .with_hint("pass over it with --skip-rows"))
    }

    /// The comment just above a line, apart from any rule that underlines it.
    pub fn comment_above(&self, below: &Line) -> Option<Line<'a>> {
        let above = lines(self.head.text).take_while(|line| line.start < below.start);
        above.filter(|line| !is_rule(line.text)).last().filter(|line| is_comment_line(line.text))
    }

    /// The names in the comment just above the rows, where `numpy.savetxt` puts its header.
    pub fn names_in_comment(&self) -> Option<Vec<String>> {
        let comment = self.comment_above(&self.first)?.text;
        let is_mark = |byte: &&u8| b"#% \t".contains(byte);
        let text = &comment[comment.iter().take_while(is_mark).count()..];
        let is_asked_for = self.head.options.header == Some(true);
        [self.splitter.separator, Some(b','), None].into_iter().find_map(|separator| {
            let fields = Splitter::new(separator, None).split(text).take(self.used + 1);
            let names: Vec<_> = fields.map(|field| field.name(false)).collect();
            let numbers = names.iter().filter(|name| is_surely_value(name.as_bytes())).count();
            let is_name =
                |name: &String| name.contains(char::is_alphanumeric) && !name.ends_with(':');
            let is_remark =
                is_prose(&names) || names.iter().any(|name| name.contains(' ') && names.len() == 1);
            let are_names = names.len() == self.used
                && names.iter().all(is_name)
                && names.iter().collect::<HashSet<_>>().len() == names.len()
                && ((numbers == 0 && !is_remark)
                    || (is_asked_for && [0, names.len()].contains(&numbers)));
            are_names.then_some(names)
        })
    }
}

impl Header<'_> {
    fn with_row_names(mut self) -> Self {
        self.names.insert(0, String::new());
        self
    }
}
