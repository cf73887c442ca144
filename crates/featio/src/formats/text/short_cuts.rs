//! Giving lines to the vector parser, as they are or rewritten.
//!
//! Each short cut stops at the first line that is at all unusual, and leaves it to [`RowParser::line`].

use featio_numbers::{LONGEST_TOKEN, LabelledLine, Layout, Progress, Unlabeller};
use memchr::{memchr, memchr2};

use super::codes::may_have_code;
use super::comments::Uncommenter;
use super::dialect::Dialect;
use super::fields::{Field, first_line, is_comment_line, leaves_quote_open};
use super::labels::Spelling;
use super::rows::RowParser;
use super::tidy::Tidier;
use crate::base::error::Result;
use crate::base::values::Dtype;
use crate::records::Event;

/// The most bytes that are rewritten at a time, so that they stay in the cache.
const RUN: usize = 16 << 10;

/// The short cuts that suit a dialect, with their buffers.
pub struct ShortCuts<'t> {
    /// The fields to deliver, if not all but the label.
    kept: Option<Vec<usize>>,
    unlabeller: Option<Unlabeller>,
    /// Made when it is first needed, since most pieces are clean.
    tidier: Option<Option<Tidier<'t>>>,
    /// `None` where `#` may be something else than a comment.
    uncommenter: Option<Uncommenter>,
}

fn suits_vectors(dialect: &Dialect) -> bool {
    let Dialect { splitter, point, literal, limits, markers, dtype, .. } = dialect;
    // In a narrower type another number may round to a marker, so only its token can tell.
    let needs_tokens = markers.has_numbers() && *dtype != Dtype::F64;
    let is_plain = |mark: &String| {
        !mark.starts_with(|c: char| c.is_ascii_alphanumeric() || " \t.+-".contains(c))
    };
    ![Some(*point), Some(b' ')].contains(&splitter.separator)
        && literal.iter().flatten().all(is_plain)
        && limits.token >= LONGEST_TOKEN as u64
        && dialect.width() != Some(0)
        && dialect.vectors.is_none()
        && !needs_tokens
}

impl<'t> ShortCuts<'t> {
    pub fn new(dialect: &Dialect) -> Option<Self> {
        let fields = dialect.fields.unwrap_or(0) as i64;
        let index = |&column: &i64| {
            (-fields..fields).contains(&column).then(|| column.rem_euclid(fields) as usize)
        };
        let kept = match &dialect.columns {
            Some(columns) => Some(columns.iter().map(index).collect::<Option<_>>()?),
            None => None,
        };
        let has_comments = !dialect.starts_with_text
            && dialect.literal.as_ref().is_none_or(|marks| marks.iter().any(|mark| mark == "#"));
        suits_vectors(dialect).then(|| Self {
            kept,
            unlabeller: dialect.unlabeller(),
            tidier: None,
            uncommenter: has_comments.then(Uncommenter::default),
        })
    }

    /// Reads lines from the start of `text`, which is at `offset` in the file. Returns their length.
    pub fn read(&mut self, rows: &mut RowParser, text: &'t [u8], offset: u64) -> Result<usize> {
        let dialect = rows.dialect;
        let kept = self.kept.as_deref();
        let mut at = 0;
        if let Some(unlabeller) = &mut self.unlabeller {
            at = rows.labelled_lines(unlabeller, text, offset)?;
        } else if dialect.splitter.label.is_none() && dialect.carried.is_empty() {
            at = rows.clean_lines(text, kept).bytes;
            if let Some(uncommenter) = &mut self.uncommenter {
                at += rows.commented_lines(uncommenter, &text[at..], kept);
            }
        }
        if at < text.len()
            && let Some(tidier) = self.tidier.get_or_insert_with(|| Tidier::new(dialect, kept))
        {
            at += rows.tidy_lines(tidier, &text[at..], offset + at as u64)?;
        }
        Ok(at)
    }
}

/// The length of the lines that start within the first `bytes` bytes, as far as they have an end.
fn ended_lines(text: &[u8], bytes: usize) -> usize {
    let from = bytes.min(text.len());
    match memchr2(b'\n', b'\r', &text[from..]) {
        Some(_) => from + first_line(&text[from..]).1,
        None => memchr::memrchr2(b'\n', b'\r', text).map_or(0, |end| end + 1),
    }
}

impl RowParser<'_> {
    /// Reads the clean lines at the start of `text`, which have `width` fields.
    fn parse(
        &mut self,
        text: &[u8],
        width: Option<usize>,
        closing: bool,
        kept: Option<&[usize]>,
    ) -> Progress {
        let Dialect { splitter, point, refuses_codes, .. } = self.dialect;
        let before = self.values.len();
        let layout = Layout { separator: splitter.separator, point: *point, width, closing };
        let mut progress = self.values.push_lines(text, &layout);
        if *refuses_codes && may_have_code(&text[..progress.bytes], *point) {
            self.has_met_code = true;
            self.values.truncate(before);
            (progress.bytes, progress.lines) = (0, 0);
        }
        if self.values.len() > before {
            self.tally.saw_data();
            self.count += (self.values.len() - before) / width.unwrap_or(1);
        }
        if let (Some(kept), Some(width)) = (kept, width) {
            self.values.select(before, width, kept);
        }
        progress
    }

    /// Reads the lines at the start of `text` that are clean as they stand.
    fn clean_lines(&mut self, text: &[u8], kept: Option<&[usize]>) -> Progress {
        let progress = self.parse(text, self.dialect.fields, self.dialect.padding > 0, kept);
        self.tally.lines += progress.lines as u64;
        progress
    }

    /// Reads the lines at the start of `text` that are clean but for a comment, and returns their
    /// length.
    fn commented_lines(
        &mut self,
        uncommenter: &mut Uncommenter,
        text: &[u8],
        kept: Option<&[usize]>,
    ) -> usize {
        let mut at = 0;
        loop {
            // Runs start short, since what follows a line that is not clean is copied in vain.
            let rest = &text[at..];
            let run = &rest[..ended_lines(rest, (2 * at).min(RUN))];
            if memchr(b'#', run).is_none() {
                return at;
            }
            let copy = uncommenter.without_comments(run, self.dialect.splitter.separator);
            let clean = self.clean_lines(copy, kept);
            if clean.bytes < copy.len() {
                return (0..clean.lines).fold(at, |at, _| at + first_line(&text[at..]).1);
            }
            at += run.len();
        }
    }

    /// Reads the lines at the start of `text` that are clean but for their label or id, and returns
    /// their length. The text starts at `offset` in the file.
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
            let unusual = lines.iter().find(|line| {
                is_comment_line(&rest[line.start..]) || leaves_quote_open(&rest[line.label.clone()])
            });
            let end = unusual.map_or(unlabeller.text().len(), |line| line.start);
            let rows_before = self.count;
            let values_before = self.values.len();
            let clean = self.parse(&unlabeller.text()[..end], self.dialect.width(), false, None);
            // A label with no numbers has passed for a blank line.
            if self.count - rows_before != clean.lines {
                self.count = rows_before;
                self.values.truncate(values_before);
                return Ok(at);
            }
            for line in &lines[..clean.lines] {
                if self.cells.is_empty() {
                    self.label_by_spelling(rest, line, offset + at as u64)?;
                } else {
                    self.offset = offset + (at + line.start) as u64;
                    self.carry(0, &self.blanked_field(rest, line, self.dialect.carried[0].column))?;
                }
                self.tally.lines += 1;
            }
            at += clean.bytes;
            if lines.is_empty() || clean.lines < lines.len() {
                return Ok(at);
            }
        }
    }

    /// The field that was blanked in a line of `text`, and has this `index`.
    fn blanked_field<'t>(&self, text: &'t [u8], line: &LabelledLine, index: usize) -> Field<'t> {
        let row = &text[line.start..line.label.end];
        let mut fields =
            self.dialect.splitter.split_from(row, line.label.start - line.start, index);
        fields.next().expect("where there is a separator, no bytes are still a field")
    }

    /// Adds the label of a line of `text`, which starts at `offset` in the file.
    #[inline(always)]
    fn label_by_spelling(&mut self, text: &[u8], line: &LabelledLine, offset: u64) -> Result<()> {
        let spelling = Spelling::of(text, &line.label);
        if let Some(key) = spelling.and_then(|spelling| self.labels.key(spelling)) {
            self.label_keys.push(key);
            return Ok(());
        }
        let field = self.blanked_field(text, line, self.dialect.splitter.label.unwrap_or(0));
        self.offset = offset + line.start as u64;
        // A label that is missing is counted each time.
        if self.label(&field)?
            && let (Some(spelling), Some(&key)) = (spelling, self.label_keys.last())
        {
            self.labels.remember(spelling, key);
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
        let mut at = 0;
        let mut run = 1;
        while at < text.len() {
            let willing = tidier.rewrite(text, at, run);
            let clean =
                self.parse(&tidier.text, Some(tidier.width()), false, tidier.kept.as_deref());
            for line in &tidier.lines[..clean.lines] {
                self.offset = offset + line.span.start as u64;
                if let Some(label) = &line.label {
                    self.label(label)?;
                }
                for (position, cell) in tidier.cells[line.cells.clone()].iter().enumerate() {
                    self.carry(position, cell)?;
                }
                if let (count @ 1.., start) = line.missing {
                    self.tally.count(Event::Missing, count, self.place(Some(start)));
                }
                self.tally.lines += u64::from(line.span.len() > line.len);
                at = line.span.end;
            }
            run = (2 * at).min(RUN);
            if !willing || clean.lines < tidier.lines.len() {
                // The line may lack values or have a comment, which are looked for from now on.
                if std::mem::replace(&mut tidier.mends, true) {
                    break;
                }
                run = 1;
            }
        }
        Ok(at)
    }
}
