//! Reading the top of a file, up to its first row.

use std::sync::Arc;

use super::dialect::{Dialect, chosen_separator};
use super::encoding::Words;
use super::fields::{Splitter, first_line};
use super::head::{HEAD, Head, whole_tokens};
use super::sniff::{Reading, columns_are_chosen};
use super::table::Table;
use super::{cut, long_row, printed, vectors};
use crate::base::error::{Error, Place, Result, Warning};
use crate::base::memory::require_room;
use crate::base::options::{Column, Literal, ReadOptions};
use crate::format::kit::lines::{find_line_end, line_end};
use crate::format::{Context, Cutter, Scan};
use crate::records::{Header, Meta, Schema};
use crate::source::Reader;

/// What is known so far.
pub struct Top {
    pub dialect: Dialect,
    /// Lines that were taken from the reader.
    pub lines: u64,
    pub meta: Meta,
    pub names: Option<Vec<String>>,
    pub warnings: Vec<Warning>,
}

/// Whether the file is read as one list, whatever its lines.
pub fn is_flat(options: &ReadOptions) -> bool {
    options.shape.is_some() && !columns_are_chosen(options)
}

/// The number in a first line such as `# 1.0E-4`.
fn epsilon(head: &[u8]) -> Option<f64> {
    let token = head.strip_prefix(b"#")?;
    let (epsilon, _) =
        featio_numbers::parse(token[..first_line(token).0].trim_ascii(), b'.').ok()?;
    (0.0..f64::INFINITY).contains(&epsilon).then_some(epsilon)
}

/// Whether text starts with an object of JSON, or a list of such, that is not the title of a table.
fn is_json(head: &[u8]) -> bool {
    let mut marks =
        head.iter().filter(|byte| !byte.is_ascii_whitespace()).skip_while(|&&byte| byte == b'[');
    let mut lines = head.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let is_title = lines.next().is_some_and(|first| first.ends_with(b"}"))
        && lines.find_map(<[u8]>::first).is_some_and(|start| !b"{[],".contains(start));
    marks.next() == Some(&b'{') && marks.next() == Some(&b'"') && !is_title
}

/// Takes the next line, and says whether there was one.
fn skip_line(reader: &mut Reader, options: &ReadOptions) -> Result<bool> {
    options.report(0, 0)?;
    let end = line_end(reader, 0, &options.limits)?;
    Ok(reader.take(end)?.len() > 0)
}

impl Top {
    pub fn new(words: Words, context: &Context) -> Self {
        let dialect = Dialect { lenient: context.lenient, ..Dialect::new(words, context.options) };
        Self { dialect, lines: 0, meta: Meta::new(), names: None, warnings: Vec::new() }
    }

    pub fn scan(mut self, reader: &mut Reader, context: &Context) -> Result<Scan> {
        let options = context.options;
        let has_epsilon = options.literal.is_none() && self.note_epsilon(reader.peek(HEAD)?);
        let skipped = options.skip_rows.max(has_epsilon.into()) as u64;
        while self.lines < skipped && skip_line(reader, options)? {
            self.lines += 1;
        }
        if let Some(literal) = &options.literal {
            self.follow(literal, reader, options)?;
        } else if is_json(reader.peek(HEAD)?) {
            return Err(Error::unsupported("it is no table, but JSON")
                .with_hint("read it with [--from json]"));
        } else if vectors::sniff(&mut self, reader, options)? {
            // The dialect is that of a table with each record in one cell.
        } else if let Some(start) = printed::find(reader.peek(HEAD)?, options) {
            return printed::scan(self, start, reader, context);
        } else if self.sniff(reader, context)? {
            return long_row::scan(self, reader, context);
        }
        reader.forget();
        let schema = self.dialect.schema();
        Ok(self.into_scan(schema, |dialect, lines| cut::cutter(dialect, lines, context.piece)))
    }

    /// `cutter` gets the dialect, and the number of lines above the first piece.
    pub fn into_scan(
        mut self,
        schema: Schema,
        cutter: impl FnOnce(Arc<Dialect>, u64) -> Cutter,
    ) -> Scan {
        if let Some(names) = &self.names {
            self.meta.insert("columns".into(), names.clone().into());
        }
        Scan {
            header: Header::with_fields(self.meta),
            names: self.names.map(Arc::from),
            warnings: self.warnings,
            ..Scan::new(schema, None, cutter(Arc::new(self.dialect), self.lines))
        }
    }

    /// Tells whether the first line is the file's epsilon.
    fn note_epsilon(&mut self, head: &[u8]) -> bool {
        let Some(epsilon) = epsilon(head) else { return false };
        if epsilon < 1.0 {
            self.meta.insert("epsilon".into(), epsilon.into());
            return true;
        }
        self.meta.insert("unused_epsilon".into(), epsilon.into());
        let note = format!("{epsilon} is not taken for the file's epsilon, which must be below 1");
        self.warnings.push(Warning::note("unused-epsilon", note).at(Place::line(1)));
        false
    }

    /// Sets the dialect by `numpy.loadtxt`'s rules: only the width is left to find.
    fn follow(
        &mut self,
        literal: &Literal,
        reader: &mut Reader,
        options: &ReadOptions,
    ) -> Result<()> {
        let dialect = &mut self.dialect;
        let quote = literal
            .quote
            .map(|quote| u8::try_from(quote).map_err(|_| Error::option("the quote must be ASCII")));
        let separator = chosen_separator(options)?.flatten();
        dialect.splitter = Splitter {
            separator,
            quote: quote.transpose()?,
            comments_from: usize::MAX,
            label: None,
        };
        dialect.literal = Some(literal.comments.clone());
        let index = |column: &Column| match column {
            Column::Index(index) => Ok(*index),
            Column::Name(_) => Err(Error::option("literal text has no column names")),
        };
        dialect.columns = options
            .columns
            .as_ref()
            .map(|columns| columns.iter().map(index).collect())
            .transpose()?;
        loop {
            let end = line_end(reader, 0, &options.limits)?;
            dialect.landmarks.first_line = self.lines + 1;
            let line = reader.peek(end)?;
            let row = dialect.before_comment(&line[..first_line(line).0]);
            dialect.fields =
                Some(if row.is_empty() { 0 } else { dialect.splitter.split(row).count() });
            if dialect.fields != Some(0) || reader.take(end)?.len() == 0 {
                return Ok(());
            }
            self.lines += 1;
        }
    }

    /// Finds the dialect, and takes the lines above the rows. Tells whether the first row is too
    /// long to be held as text. The dialect is then that of a flat list.
    fn sniff(&mut self, reader: &mut Reader, context: &Context) -> Result<bool> {
        let options = context.options;
        // To JCuda and C, tabs are white space like any other.
        let is_called = |extension| context.entry.extension().eq_ignore_ascii_case(extension);
        let tabs = !is_flat(options) || is_called("tsv");
        let is_in_csv = is_called("csv") || is_called("tsv");
        let mut size = HEAD;
        let mut is_long = false;
        loop {
            let offset = reader.position();
            let bytes = reader.peek(size)?;
            // A token is copied to be respelt, and a stream's bytes when those before them are taken.
            require_room(2 * bytes.len())?;
            let is_complete = bytes.len() < size;
            let text = if is_complete { bytes } else { whole_tokens(bytes) };
            let is_flat = is_flat(options) || is_long;
            let head = Head {
                text,
                is_complete,
                offset,
                lines_above: self.lines,
                is_flat,
                is_in_csv,
                options,
            };
            let reading = Reading::choose(text, options, tabs)?;
            // The first row may yet prove to be the header, and the second must then be whole.
            let may_be_header =
                reading.rows.len() > 1 && reading.header.is_none() && head.may_have_header();
            let needed = if options.header == Some(true) || may_be_header { 2 } else { 1 };
            let row = reading.rows.get(needed - 1).map(|row| (row.start, row.is_ended));
            // A line that has to be cut into pieces has no title with as many names.
            let may_be_cut = reading.header.is_none() && needed == 1 && size == HEAD;
            let is_list =
                is_flat && reading.header.is_none() && (may_be_cut || reading.titles.is_empty());
            if is_complete || row.is_some_and(|(_, is_ended)| is_ended || is_list) {
                let taken = self.settle(&head, reading, is_long)?;
                reader.take(taken)?;
                return Ok(is_long);
            }
            match row {
                Some((start, _))
                    if may_be_cut
                        && !columns_are_chosen(options)
                        && find_line_end(reader, start, long_row::LEAST)?.is_none() =>
                {
                    is_long = true;
                }
                Some((start, _)) => size = line_end(reader, start, &options.limits)? + HEAD,
                None => {
                    options.limits.check_header(size as u64)?;
                    let enough = options.limits.header.saturating_add(HEAD as u64);
                    size = (4 * size as u64).min(enough) as usize;
                }
            }
        }
    }

    fn settle(&mut self, head: &Head, reading: Reading, up_to_row: bool) -> Result<usize> {
        let Some(table) = Table::settle(head, reading)? else { return Ok(0) };
        table.check_quotes()?;
        self.dialect.point = table.decimal_mark()?;
        table.refuse_doubts()?;
        self.adopt(&table, up_to_row)
    }

    /// Sets the dialect, and returns the bytes to pass over: up to the last title, or with
    /// `up_to_row` the comments below it too.
    pub fn adopt(&mut self, table: &Table, up_to_row: bool) -> Result<usize> {
        table.check_names(&self.dialect.words)?;
        table.describe(&mut self.dialect);
        self.warnings.extend(table.passed_titles().into_iter().chain(table.roles.warning()));
        self.names = table.value_names();
        let first = table.body.first;
        let (bytes, lines) = match table.last_above() {
            _ if up_to_row => (first.start, first.index),
            Some(line) => (line.next, line.next_index),
            None => (0, 0),
        };
        self.lines += lines;
        Ok(bytes)
    }
}
