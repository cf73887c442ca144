//! Telling titles from rows, and finding the separator and the decimal mark.

use super::dialect::chosen_separator;
use super::fields::*;
use super::head::{Line, lines, rows};
use super::header::is_index_name;
use super::tokens::*;
use crate::base::error::{Error, Place, Result};
use crate::base::memory::MemoryBudget;
use crate::base::options::{Column, ReadOptions};
use crate::base::wording::quoted;

/// The rows that the choice of separator rests on.
const SAMPLE_ROWS: usize = 8;
/// The fields of each of them.
const SAMPLE_FIELDS: usize = 64;
/// The memory that a title takes, with the copies that are made of the list of titles.
const FOR_A_TITLE: usize = 3 * size_of::<Line>();

/// The top of a file as one separator would have it.
pub struct Reading<'a> {
    pub splitter: Splitter,
    pub titles: Vec<Line<'a>>,
    /// A title that names the columns in a way that only a header does, although it has numbers.
    pub header: Option<Line<'a>>,
    pub rows: Vec<Line<'a>>,
}

/// The field of the labels or else the ids, where that is known before the header is.
fn numbered_label(options: &ReadOptions) -> Option<usize> {
    let number = |column| if let Column::Index(at) = column { at.try_into().ok() } else { None };
    let id = || options.id_key.as_deref().map(Column::from).and_then(number);
    options.label_column.clone().and_then(number).or_else(id)
}

/// Whether the user has said which columns hold text, or which do not.
pub fn columns_are_chosen(options: &ReadOptions) -> bool {
    options.label_column.is_some()
        || options.columns.is_some()
        || options.id_key.is_some()
        || !options.fields.is_empty()
}

/// Whether these fields are `start`, `start + 1` and so on.
pub fn count_up<'a>(fields: impl Iterator<Item = Field<'a>>, start: usize) -> bool {
    let mut fields = fields.zip(start..).peekable();
    fields.peek().is_some()
        && fields.all(|(field, number)| field.text == itoa::Buffer::new().format(number).as_bytes())
}

/// Whether a line instructs a plotting program, as in Grace's and GROMACS' files.
pub fn is_directive(line: &[u8]) -> bool {
    line.starts_with(b"@")
}

impl<'a> Reading<'a> {
    fn new(head: &'a [u8], separator: Option<u8>, options: &ReadOptions) -> Result<Self> {
        let splitter = Splitter::new(separator, numbered_label(options));
        let mut reading = Self { splitter, titles: Vec::new(), header: None, rows: Vec::new() };
        let mut budget = MemoryBudget::new(options.limits);
        for (passed, line) in rows(head, splitter).enumerate() {
            if passed % (1 << 16) == (1 << 16) - 1 {
                options.report(0, 0)?;
            }
            if is_comment_line(line.text) || splitter.split(line.text).all(|f| f.is_bare()) {
                continue;
            }
            let at_top = reading.rows.is_empty()
                && reading.header.is_none()
                && options.header != Some(false);
            if at_top && reading.is_numbered_header(line.text) {
                reading.header = Some(line);
            } else if !at_top || (!is_directive(line.text) && reading.is_row(head, &line, options))
            {
                reading.rows.push(line);
            } else {
                budget.charge(FOR_A_TITLE)?;
                reading.titles.push(line);
            }
            if reading.rows.len() == SAMPLE_ROWS {
                break;
            }
        }
        Ok(reading)
    }

    /// Whether a line is a header such as `label,0,1` or `,0,1`, as featio and pandas write them.
    fn is_numbered_header(&self, line: &[u8]) -> bool {
        let fields = self.splitter.split(line);
        let Some(first) = fields.clone().next() else { return false };
        if is_one_of(first.text, &["label"]) && self.splitter.label.is_none() {
            return fields.count() > 1;
        }
        let is_name = |&(index, field): &(usize, Field)| {
            is_one_of(field.text, &["label"]) || is_index_name(field.text, index)
        };
        let numbers = fields.clone().enumerate().filter(|field| !is_name(field));
        count_up(numbers.map(|(_, field)| field), 0) && fields.enumerate().any(|f| is_name(&f))
    }

    /// Each field of a line that stands above a number, with that number.
    fn above_numbers(
        &self,
        head: &'a [u8],
        line: &Line<'a>,
    ) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        let splitter = self.splitter;
        let below = rows(&head[line.next..], splitter).find(|below| !is_comment_line(below.text));
        let pairs =
            splitter.split(line.text).zip(splitter.split(below.map_or(&[], |own| own.text)));
        let pairs = pairs.enumerate().filter(move |(index, _)| Some(*index) != splitter.label);
        pairs
            .map(|(_, (own, below))| (own.text, below.text))
            .filter(|(_, below)| is_any_number(below))
    }

    /// Whether a line has `true` or `false` above a number that is neither, and so names columns.
    fn has_boolean_name(&self, head: &'a [u8], line: &Line<'a>) -> bool {
        self.above_numbers(head, line)
            .any(|(own, below)| is_boolean(own) && !is_one_of(below, &["0", "1"]))
    }

    /// Whether a line without a number names columns although `NA` or `Inf` is among its words.
    /// `Na` is sodium.
    fn has_missing_name(&self, head: &'a [u8], line: &Line<'a>, options: &ReadOptions) -> bool {
        let is_odd = |own: &[u8]| is_surely_value(own) && !own.iter().all(u8::is_ascii_alphabetic);
        if self.splitter.split(line.text).any(|field| is_odd(field.text)) {
            return false;
        }
        let vote =
            |(own, _): (&[u8], _)| if own == b"Na" || !may_be_value(own, options) { 1 } else { -1 };
        self.above_numbers(head, line).map(vote).sum::<i64>() > 0
    }

    fn is_row(&self, head: &'a [u8], whole: &Line<'a>, options: &ReadOptions) -> bool {
        let line = whole.text;
        let mut fields = self.splitter.split(line);
        let is_value = |(index, field): (usize, Field)| {
            Some(index) != self.splitter.label && is_surely_value(field.text)
        };
        // Numbers that this separator fails to split are still numbers, never a title.
        let parts = line.split(|&byte| is_blank(byte) || b",;\"|".contains(&byte));
        let mut parts = parts
            .filter(|part| !part.is_empty())
            .skip(usize::from(self.splitter.label == Some(0)))
            .peekable();
        if fields.clone().enumerate().any(is_value) {
            return !self.has_missing_name(head, whole, options);
        }
        (parts.peek().is_some() && parts.all(|part| is_number(part, b'.')))
            || (fields.all(|field| may_be_value(field.text, options))
                && !self.has_boolean_name(head, whole))
    }

    /// Makes a row of a line that was taken for a title, and of the titles below it.
    pub fn make_row(&mut self, line: Line<'a>) {
        let below = self.titles.iter().filter(|title| title.start > line.start);
        self.rows.splice(..0, std::iter::once(line).chain(below.copied()));
        self.titles.retain(|title| title.start < line.start);
    }

    /// Where no line is plainly a row: the first that is one but for a word, or but for starting
    /// like a comment.
    fn hidden_row(&self, head: &'a [u8], options: &ReadOptions) -> Option<Line<'a>> {
        let is_told = columns_are_chosen(options);
        let header = self.header.or(self.titles.first().copied());
        if !is_told && header.is_none() {
            return None;
        }
        let splitter = Splitter { comments_from: usize::MAX, ..self.splitter };
        let is_value = |field: &Field| may_be_value(field.text, options);
        let is_row = |line: &Line| {
            let fields = splitter.split(line.text);
            let values = fields.clone().filter(|field| !field.is_bare()).filter(is_value).count();
            let words = fields.filter(|field| !is_value(field)).count();
            values > 0 && (words == 1 || (options.columns.is_some() && !is_comment_line(line.text)))
        };
        // The first title may be the header, so it comes last.
        let below = lines(head).filter(|line| header.is_none_or(|own| line.start > own.start));
        below.chain(self.titles.first().copied().filter(|_| is_told)).find(is_row)
    }

    /// The sampled fields of each row that hold values, as far as that is known yet.
    fn values(&self) -> impl Iterator<Item = Vec<Field<'a>>> {
        let label = self.splitter.label.or(self.header.map(|_| 0));
        let splitter = Splitter { label, ..self.splitter };
        self.rows.iter().map(move |row| {
            let fields = splitter.split(row.text).take(SAMPLE_FIELDS).enumerate();
            fields.filter(|(index, _)| Some(*index) != label).map(|(_, field)| field).collect()
        })
    }

    /// Whether the separator leaves one token in each field, and stands between two.
    fn suits(&self, options: &ReadOptions, between_two: bool) -> bool {
        let has_second = |row: &Line| self.splitter.split(row.text).nth(1).is_some();
        let splits = |row: &Line| match between_two {
            true => self.splitter.split(row.text).skip(1).any(|field| !field.is_bare()),
            false => has_second(row),
        };
        let is_value = |field: Field| !field.text.is_empty() && may_be_value(field.text, options);
        // Words may hold the separator by chance, as GloVe's labels do, but not in most rows.
        let split_rows = self.rows.iter().chain(&self.header).filter(|row| splits(row)).count();
        let is_general =
            split_rows > 0 && (options.label_column.is_none() || 2 * split_rows > self.rows.len());
        let is_named = self.titles.last().is_some_and(splits) && self.rows.iter().all(has_second);
        (is_general || is_named)
            && self.values().flatten().any(is_value)
            && !self.values().flatten().any(|field| has_several_numbers(&field))
    }

    /// `tabs` is false where a tab is mere white space.
    pub fn choose(head: &'a [u8], options: &ReadOptions, tabs: bool) -> Result<Self> {
        let mut readings = Vec::new();
        if let Some(separator) = chosen_separator(options)? {
            readings.push(Self::new(head, separator, options)?);
        } else {
            let possible = |&separator: &u8| {
                let ruled_out = match separator {
                    b',' => options.decimal_comma && memchr::memchr(b'"', head).is_none(),
                    other => other == b'\t' && !tabs,
                };
                !ruled_out && memchr::memchr(separator, head).is_some()
            };
            for separator in b";\t,".iter().copied().filter(possible) {
                readings.push(Self::new(head, Some(separator), options)?);
            }
            if let Some(best) = Self::best(&readings, options) {
                return Ok(readings.swap_remove(best));
            }
            readings.insert(0, Self::new(head, None, options)?);
        }
        if let Some(first) = readings.iter().position(|reading| !reading.rows.is_empty()) {
            return Ok(readings.swap_remove(first));
        }
        let with_row =
            |(index, reading): (usize, &Self)| Some((index, reading.hidden_row(head, options)?));
        let hidden = readings.iter().enumerate().rev().find_map(with_row);
        let mut reading = readings.swap_remove(hidden.map_or(0, |(index, _)| index));
        if let Some((_, row)) = hidden {
            reading.make_row(row);
        }
        Ok(reading)
    }

    fn best(readings: &[Self], options: &ReadOptions) -> Option<usize> {
        let suits = |reading: &Self| reading.suits(options, true);
        let closes_one_column = |reading: &Self| {
            reading.splitter.separator != Some(b'\t') && reading.suits(options, false)
        };
        // A header that starts with `label` outweighs separators that labels happen to hold.
        let headed = readings.iter().position(|reading| reading.header.is_some() && suits(reading));
        let first = readings.iter().position(suits);
        // A separator that only words hold, as in `1;2`, does not split the header like the rows.
        let is_plain = |&at: &usize| {
            readings[at].values().flatten().all(|own| may_be_value(own.text, options))
        };
        let named = || readings.iter().position(|own| own.fits_title(2) && suits(own));
        let has_number = |own: &Self| own.values().flatten().any(|field| is_any_number(field.text));
        headed
            .or_else(|| first.filter(is_plain))
            .or_else(named)
            .or(first)
            .or_else(|| readings.iter().position(|own| own.fits_title(3) && has_number(own)))
            .or_else(|| readings.iter().position(closes_one_column))
    }

    /// Whether the last title and all rows have the same number of fields, and at least `least`.
    fn fits_title(&self, least: usize) -> bool {
        let count = |line: &Line| self.splitter.split(line.text).count();
        let fits = |names: usize| {
            names >= least && self.rows.iter().all(|row| !row.is_ended || count(row) == names)
        };
        self.titles.last().map(count).is_some_and(fits)
    }
}

/// Whether a field holds numbers that another separator would split.
fn has_several_numbers(field: &Field) -> bool {
    let mut parts = field.text.split(|&byte| is_blank(byte)).filter(|part| !part.is_empty());
    let is_numeric = |part: &[u8]| {
        let part = part.strip_suffix(b",").unwrap_or(part);
        let inner = part.strip_prefix(b"\"").and_then(|inner| inner.strip_suffix(b"\""));
        is_any_number(inner.unwrap_or(part))
    };
    let spaced = parts.clone().nth(1).is_some() && parts.all(is_numeric);
    let mut cells = field.text.split(|&byte| byte == b'\t');
    let tabbed = field.text.contains(&b'\t') && cells.any(is_any_number);
    !field.quoted && (spaced || tabbed || (field.text.ends_with(b",") && is_numeric(field.text)))
}

/// Whether a file in a folder is numeric text, as opposed to a README or a list of paths.
pub fn starts_with_numbers(head: &[u8], complete: bool, options: &ReadOptions) -> bool {
    let Ok(reading) = Reading::choose(head, options, true) else { return true };
    let Some(first) = reading.values().next() else { return false };
    if columns_are_chosen(options) || options.header == Some(true) {
        return true;
    }
    // A table of words headed `id` more often describes the data files than it is one of them.
    let is_saved_index = |own: Field| own.text.is_empty() || own.text.starts_with(b"Unnamed: 0");
    let has_index =
        |title: &Line| reading.splitter.split(title.text).next().is_some_and(is_saved_index);
    let skipped = usize::from(reading.titles.iter().any(has_index)).min(first.len());
    let is_cut = !complete && first.len() > skipped + 1;
    let whole = &first[skipped..first.len() - usize::from(is_cut)];
    let is_value = |field: &Field| may_be_value(field.text, options);
    // A lone dash or `None` shows no data, unless the lines below it are rows too.
    let is_sure = whole.iter().all(|field| field.text.is_empty() || is_surely_value(field.text))
        || whole.iter().any(|field| is_any_number(field.text))
        || (reading.rows.len() > 1
            && reading.values().all(|row| row.iter().skip(skipped).all(is_value)));
    is_sure && whole.iter().all(is_value)
}

/// Whether a number such as `1,234` could be thousands.
fn may_be_thousands(token: &[u8]) -> bool {
    let token = without_sign(token);
    let Some(comma) = memchr::memchr(b',', token) else { return false };
    (1..=3).contains(&comma)
        && token[0] != b'0'
        && token.len() == comma + 4
        && token[comma + 1..].iter().all(u8::is_ascii_digit)
}

/// The decimal mark of the numbers in `fields`, which come with their line.
pub fn decimal_mark<'a>(fields: impl Iterator<Item = (u64, Field<'a>)>) -> Result<u8> {
    let mut point = None;
    let mut comma = None;
    let mut sure = false;
    for (line, field) in fields {
        let has = |mark| field.text.contains(&mark) && is_number(field.text, mark);
        if has(b',') {
            comma = comma.or(Some((line, field)));
            sure |= !may_be_thousands(field.text);
        } else if point.is_none() && has(b'.') {
            point = Some((line, field));
        }
    }
    let Some((line, field)) = comma else { return Ok(b'.') };
    let place = Place { column: Some(field.start as u64 + 1), ..Place::line(line) };
    let token = quoted(field.text);
    match point {
        Some((line, other)) => Err(Error::corrupt(format!(
            "{token} has a comma, but {} on line {line} has a decimal point",
            quoted(other.text)
        ))
        .at(place)
        .with_hint("save the numbers with one decimal mark and no thousands separators, or set --delimiter")),
        None if sure => Ok(b','),
        None => Err(Error::corrupt(format!("the comma in {token} may be a decimal comma or separate thousands"))
            .at(place)
            .with_hint("use --decimal-comma for the first; for the second, save the numbers without it")),
    }
}
