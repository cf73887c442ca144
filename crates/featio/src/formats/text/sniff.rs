//! Telling titles from rows, and finding the separator and the decimal mark.

use super::dialect::chosen_separator;
use super::fields::*;
use crate::base::error::{Error, Place, Result};
use crate::base::options::{Column, ReadOptions};
use crate::base::wording::quoted;

/// How many rows, and how many fields of each, the choice of separator rests on.
const SAMPLE: (usize, usize) = (8, 64);

#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub text: &'a [u8],
    /// Offsets in the head: of the line, and of the next one.
    pub start: usize,
    pub next: usize,
    /// Line ends before it in the head.
    pub index: u64,
}

/// The lines of `head` that are not blank.
pub fn lines(head: &[u8]) -> impl Iterator<Item = Line<'_>> + Clone {
    let (mut start, mut index) = (0, 0);
    let all = std::iter::from_fn(move || {
        let rest = Some(&head[start..]).filter(|rest| !rest.is_empty())?;
        let (len, next) = first_line(rest);
        let line = Line { text: &rest[..len], start, next: start + next, index };
        (start, index) = (line.next, index + 1);
        Some(line)
    });
    all.filter(|line| !line.text.iter().copied().all(is_blank))
}

fn is_any_number(token: &[u8]) -> bool {
    is_number(token, b'.') || is_number(token, b',')
}

/// Whether a field is a number, or stands where a program meant to print one.
fn is_value(field: &Field) -> bool {
    let text = field.text.trim_ascii();

    let failed =
        is_missing(text) || is_spreadsheet_error(text) || text.iter().all(|&byte| byte == b'*');
    !text.is_empty() && (is_any_number(text) || failed || is_typeset(text))
}

/// The top of a file as one separator would have it.
pub struct Reading<'a> {
    pub separator: Option<u8>,
    pub titles: Vec<Line<'a>>,
    /// A title that names the columns in a way that only a header does, although it has numbers.
    pub header: Option<Line<'a>>,
    pub rows: Vec<Line<'a>>,
}

/// The label's field, where that is known before the header is.
pub fn numbered_label(options: &ReadOptions) -> Option<usize> {
    if let Some(Column::Index(index)) = options.label_column { index.try_into().ok() } else { None }
}

/// Whether these fields are 0, 1, 2 and so on.
pub fn count_up<'a>(fields: impl Iterator<Item = Field<'a>>) -> bool {
    let mut fields = fields.enumerate().peekable();
    fields.peek().is_some()
        && fields.all(|(index, field)| field.text == index.to_string().as_bytes())
}

impl<'a> Reading<'a> {
    fn new(head: &'a [u8], separator: Option<u8>, options: &ReadOptions) -> Self {
        let splitter = Splitter::new(separator, numbered_label(options));
        let mut reading = Self { separator, titles: Vec::new(), header: None, rows: Vec::new() };
        for line in lines(head) {
            let fields = || splitter.split(line.text);
            let others =
                || fields().enumerate().filter(|(i, _)| Some(*i) != splitter.label).map(|(_, f)| f);
            if is_comment_line(line.text) || fields().all(|field| field.is_bare()) {
                continue;
            }
            let at_top = reading.rows.is_empty()
                && reading.header.is_none()
                && options.header != Some(false);
            let opens_header = |first: Field| {
                first.text.eq_ignore_ascii_case(b"label")
                    && splitter.label.is_none_or(|_| count_up(fields().skip(1)))
                    || (first.text.is_empty() && count_up(fields().skip(1)))
            };
            // Numbers that this separator fails to split are still numbers, never a title.
            let all_numbers = || {
                let parts = line.text.split(|&byte| is_blank(byte) || b",;\"|".contains(&byte));
                let mut parts = parts
                    .filter(|part| !part.is_empty())
                    .skip(usize::from(splitter.label == Some(0)))
                    .peekable();
                parts.peek().is_some() && parts.all(|part| is_number(part, b'.'))
            };
            if at_top && fields().next().is_some_and(opens_header) && fields().nth(1).is_some() {
                reading.header = Some(line);
            } else if !at_top || others().any(|field| is_value(&field)) || all_numbers() {
                reading.rows.push(line);
            } else {
                reading.titles.push(line);
            }
            if reading.rows.len() == SAMPLE.0 {
                break;
            }
        }
        reading
    }

    /// The sampled fields of each row that hold values, as far as that is known yet.
    fn values(&self, options: &ReadOptions) -> impl Iterator<Item = Vec<Field<'a>>> {
        let label = numbered_label(options).or(self.header.map(|_| 0));
        let splitter = Splitter::new(self.separator, label);
        self.rows.iter().map(move |row| {
            let fields = splitter.split(row.text).take(SAMPLE.1).enumerate();
            fields.filter(|(index, _)| Some(*index) != label).map(|(_, field)| field).collect()
        })
    }

    /// Whether the separator leaves one token in each field, and stands between two.
    fn suits(&self, options: &ReadOptions, between_two: bool) -> bool {
        let several = |field: &Field| {
            let mut parts =
                field.text.split(|&byte| is_blank(byte)).filter(|part| !part.is_empty());
            let numeric = |part: &[u8]| {
                let part = part.strip_suffix(b",").unwrap_or(part);
                is_any_number(
                    part.strip_prefix(b"\"")
                        .and_then(|inner| inner.strip_suffix(b"\""))
                        .unwrap_or(part),
                )
            };
            let spaced = parts.clone().nth(1).is_some() && parts.all(numeric);
            !field.quoted && (spaced || (field.text.ends_with(b",") && numeric(field.text)))
        };
        let splitter = Splitter::new(self.separator, numbered_label(options));
        let splits = |row: &Line| match between_two {
            true => splitter.split(row.text).skip(1).any(|field| !field.is_bare()),
            false => splitter.split(row.text).nth(1).is_some(),
        };
        let has_values = self.values(options).flatten().any(|field| is_value(&field));
        // Words may hold the separator by chance, as GloVe's labels do, but not in most rows.
        let split_rows = self.rows.iter().chain(&self.header).filter(|row| splits(row)).count();
        let is_named = self.titles.last().is_some_and(splits);
        let is_general =
            split_rows > 0 && (options.label_column.is_none() || 2 * split_rows > self.rows.len());
        has_values
            && (is_general
                || (is_named
                    && self.rows.iter().all(|row| splitter.split(row.text).nth(1).is_some())))
            && !self.values(options).flatten().any(|field| several(&field))
    }

    /// `tabs` is false where a tab is mere white space.
    pub fn choose(head: &'a [u8], options: &ReadOptions, tabs: bool) -> Result<Self> {
        if let Some(separator) = chosen_separator(options)? {
            return Ok(Self::new(head, separator, options));
        }
        let possible = |&separator: &u8| {
            let ruled_out = match separator {
                b',' => options.decimal_comma && memchr::memchr(b'"', head).is_none(),
                other => other == b'\t' && !tabs,
            };
            !ruled_out && memchr::memchr(separator, head).is_some()
        };
        let candidates = b";\t,".iter().copied().filter(possible);
        let mut readings: Vec<_> =
            candidates.map(|separator| Self::new(head, Some(separator), options)).collect();
        let closes_one_column = |r: &Self| r.separator != Some(b'\t') && r.suits(options, false);
        // A header that starts with `label` outweighs separators that labels happen to hold.
        let suits = |reading: &Self| reading.suits(options, true);
        let headed = readings.iter().position(|reading| reading.header.is_some() && suits(reading));
        let best = headed.or_else(|| readings.iter().position(suits));
        if let Some(best) = best.or_else(|| readings.iter().position(closes_one_column)) {
            return Ok(readings.swap_remove(best));
        }
        let spaced = Self::new(head, None, options);
        let has_rows = |reading: &Self| !reading.rows.is_empty();
        Ok(if has_rows(&spaced) {
            spaced
        } else {
            readings.into_iter().find(has_rows).unwrap_or(spaced)
        })
    }
}

/// Whether a file in a folder is numeric text, as opposed to a README or a list of paths.
pub fn starts_with_numbers(head: &[u8], complete: bool, options: &ReadOptions) -> bool {
    let mut head = head;
    for _ in 0..options.skip_rows.min(head.len()) {
        head = &head[first_line(head).1..];
    }
    let Ok(reading) = Reading::choose(head, options, true) else { return true };
    let told =
        options.label_column.is_some() || options.columns.is_some() || options.header == Some(true);
    let headed = |title: &Line| {
        Splitter::new(reading.separator, None)
            .split(title.text)
            .next()
            .is_some_and(|f| f.text.is_empty())
    };
    let skipped = usize::from(reading.titles.iter().any(headed));
    reading.values(options).next().is_some_and(|row| {
        let whole = &row
            [skipped.min(row.len())..row.len() - usize::from(!complete && row.len() > skipped + 1)];
        if told { true } else { whole.iter().all(|field| field.text.is_empty() || is_value(field)) }
    })
}

/// Whether a number such as `1,234` could be thousands.
fn may_be_thousands(token: &[u8]) -> bool {
    let token = token.strip_prefix(b"-").or(token.strip_prefix(b"+")).unwrap_or(token);
    let Some(comma) = memchr::memchr(b',', token) else { return false };
    (1..=3).contains(&comma)
        && token[0] != b'0'
        && token.len() == comma + 4
        && token[comma + 1..].iter().all(u8::is_ascii_digit)
}

/// The decimal mark of the numbers in `fields`, which come with their line.
pub fn decimal_mark<'a>(fields: impl Iterator<Item = (u64, Field<'a>)>) -> Result<u8> {
    let (mut point, mut comma, mut sure) = (None, None, false);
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
    let (place, token) =
        (Place { column: Some(field.start as u64 + 1), ..Place::line(line) }, quoted(field.text));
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
