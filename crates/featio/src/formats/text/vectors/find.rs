//! Finding the rows of a table that has vectors in its cells.

use super::cell::{Spelling, base64_of, bracketed, from_bracket, items, spelling};
use crate::base::options::ReadOptions;
use crate::formats::text::dialect::chosen_separator;
use crate::formats::text::fields::{Field, Splitter, is_comment_line, leaves_quote_open};
use crate::formats::text::head::{Line, rows};
use crate::formats::text::tokens::{is_any_number, is_missing, is_number, is_word};

/// The lines and the fields of each in which a vector is looked for.
const MOST_LINES: usize = 16;
const MOST_FIELDS: usize = 64;

/// The top of a table.
pub struct Found<'a> {
    pub splitter: Splitter,
    pub titles: Vec<Line<'a>>,
    pub header: Option<Line<'a>>,
    pub first: Line<'a>,
    /// The first row that has vectors, and their columns.
    pub example: Line<'a>,
    pub columns: Vec<(usize, Spelling)>,
}

pub enum Outcome<'a> {
    Found(Box<Found<'a>>),
    /// The text ends within what may be the first vector.
    NeedsMore,
}

struct Search<'a, 'o> {
    text: &'a [u8],
    is_complete: bool,
    splitter: Splitter,
    options: &'o ReadOptions,
}

impl<'a> Search<'a, '_> {
    fn spelling(&self, field: &Field) -> Option<Spelling> {
        let has_chosen = self.options.columns.as_ref().is_some_and(|own| own.len() == 1);
        let found = spelling(field, has_chosen, self.options.bytes_as.is_some());
        found.filter(|&own| own != Spelling::List || !self.options.decimal_comma)
    }

    fn count(&self, line: &Line) -> usize {
        self.splitter.split(line.text).count()
    }

    /// The columns of a whole line that have vectors. `has_header` says that a line above fits it.
    fn columns(&self, fields: &[Field], has_header: impl Fn() -> bool) -> Vec<(usize, Spelling)> {
        // A printed array has nothing beside its lists, and a plain table may mix its separators.
        let is_table = || fields.iter().filter(|field| !field.is_bare()).count() > 1;
        let is_separated = |list: &Field| {
            let has_words = fields.iter().any(|own| {
                own.start != list.start && is_word(own.text) && self.spelling(own).is_none()
            });
            fields.iter().all(|own| !own.text.ends_with(b",") && !own.text.starts_with(b"#"))
                && items(list.text).all(|item| is_number(item, b'.'))
                && (has_header()
                    || if list.text.contains(&b',') {
                        self.splitter.separator == Some(b'\t')
                    } else {
                        has_words
                    })
        };
        let vector = |(column, field): (usize, &Field)| {
            let spelling = self.spelling(field)?;
            let is_sure = match spelling {
                Spelling::Brackets => {
                    bracketed(field.text.trim_ascii()).is_some() && (field.quoted || is_table())
                }
                Spelling::List => field.quoted || (is_table() && is_separated(field)),
                Spelling::Base64 => is_padded(field),
            };
            is_sure.then_some((column, spelling))
        };
        fields.iter().enumerate().filter_map(vector).collect()
    }

    /// Whether a line that the text's end has cut may have a vector.
    fn may_have_vector(&self, fields: &[Field]) -> bool {
        let is_open = |field: &Field| {
            leaves_quote_open(field.text)
                && (self.spelling(field).is_some() || is_number(&field.text[1..], b'.'))
        };
        let last = fields.last().and_then(|field| self.spelling(field));
        fields.iter().any(is_open)
            || last.is_some_and(|own| fields.len() > 1 || own == Spelling::Base64)
    }

    fn run(&self) -> Option<Outcome<'a>> {
        let separator = self.splitter.separator?;
        let mut lines = rows(self.text, self.splitter).filter(|line| !is_comment_line(line.text));
        let mut above = Vec::new();
        let mut plain_rows = 0;
        while above.len() < MOST_LINES && plain_rows < 2 {
            let line = lines.next()?;
            // That is a printed array, whose commas part its values.
            if separator != b'\t' && from_bracket(line.text.trim_ascii_start()).is_some() {
                return None;
            }
            let fields: Vec<_> = self.splitter.split(line.text).take(MOST_FIELDS).collect();
            let is_cut = !line.is_ended
                || fields.iter().any(|own| !own.quoted && leaves_quote_open(own.text));
            if is_cut && !self.is_complete {
                return self.may_have_vector(&fields).then_some(Outcome::NeedsMore);
            }
            let fits = |other: &Line| self.count(other) == self.count(&line);
            let mut columns = self.columns(&fields, || above.iter().any(fits));
            // A title or a header may look like a vector, but then the next line has none.
            if let Some(next) =
                lines.clone().take(columns.len()).next().filter(|next| next.is_ended)
            {
                let below: Vec<_> = self.splitter.split(next.text).take(MOST_FIELDS).collect();
                columns.retain(|&(at, own)| {
                    below.get(at).is_some_and(|cell| {
                        is_missing(cell.text)
                            || own == Spelling::List && is_word(cell.text)
                            || self.spelling(cell) == Some(own)
                    })
                });
            }
            let is_heading = self.options.bytes_as.is_some()
                && above.is_empty()
                && self.is_heading(&fields, lines.clone().next());
            if !columns.is_empty() && !is_heading {
                let found = self.found(above, line, columns);
                // Numbers above the vectors are rows of another kind, not titles.
                let has_numbers = |title: &Line| {
                    items(title.text).filter(|own| is_any_number(own)).nth(1).is_some()
                };
                let is_row =
                    |title: &Line| has_numbers(title) || self.options.header == Some(false);
                return (!found.titles.iter().any(is_row))
                    .then_some(Outcome::Found(Box::new(found)));
            }
            let is_plain = fields.iter().all(|own| !is_missing(own.text))
                && fields.iter().any(|own| is_any_number(own.text));
            plain_rows += usize::from(is_plain);
            above.push(line);
        }
        None
    }

    /// A name such as `features` is base64 too, but has only letters and a longer text below it.
    fn is_heading(&self, fields: &[Field], below: Option<Line>) -> bool {
        let is_name = |own: &Field| {
            own.text.len() < 32 && !is_any_number(own.text) && !own.text.contains(&b'=')
        };
        let longest = fields.iter().map(|own| own.text.len()).max().unwrap_or(0);
        let is_longer =
            |below: Line| self.splitter.split(below.text).any(|own| own.text.len() > longest);
        self.options
            .header
            .unwrap_or_else(|| fields.iter().all(is_name) && below.is_some_and(is_longer))
    }

    fn found(
        &self,
        mut above: Vec<Line<'a>>,
        example: Line<'a>,
        columns: Vec<(usize, Spelling)>,
    ) -> Found<'a> {
        let count = self.count(&example);
        let is_filled = |line: &Line| {
            self.splitter
                .split(line.text)
                .nth(columns[0].0)
                .is_some_and(|own| !is_missing(own.text))
        };
        // The header is the last line with a name above the vectors. Rows below it lack theirs.
        let named = above.iter().rposition(|line| self.count(line) == count && is_filled(line));
        let named = named.filter(|_| self.options.header != Some(false));
        let is_row = |line: &Line| self.count(line) == count;
        let start =
            named.map_or_else(|| above.iter().position(is_row).unwrap_or(above.len()), |at| at + 1);
        let first = above.get(start).copied().unwrap_or(example);
        above.truncate(start);
        let header = named.and_then(|_| above.pop());
        Found { splitter: self.splitter, titles: above, header, first, example, columns }
    }
}

/// Whether a cell has whole groups of four characters, as nearly all base64 does.
fn is_padded(field: &Field) -> bool {
    let len = base64_of(field.text).len();
    len.is_multiple_of(4) || len > 64
}

/// `is_complete` says that `text` is the whole file.
pub fn find<'a>(text: &'a [u8], is_complete: bool, options: &ReadOptions) -> Option<Outcome<'a>> {
    let separators = match chosen_separator(options).ok()? {
        Some(chosen) => vec![chosen?],
        None => {
            let mut present = b"\t,;".to_vec();
            present.retain(|&own| memchr::memchr(own, text).is_some());
            // A table of one column has no separator.
            let may_be_alone = options.bytes_as.is_some() || memchr::memchr(b'"', text).is_some();
            present.extend((present.is_empty() && may_be_alone).then_some(b','));
            present
        }
    };
    separators.into_iter().find_map(|separator| {
        let splitter =
            Splitter { comments_from: usize::MAX, ..Splitter::new(Some(separator), None) };
        Search { text, is_complete, splitter, options }.run()
    })
}
