//! Reading the top of a file, up to its first row: epsilon, titles, header and dialect.

use super::dialect::{Dialect, chosen_separator};
use super::fields::*;
use super::sniff::{Line, Reading, count_up, decimal_mark, lines, numbered_label};
use crate::base::error::{Error, Place, Result, Warning};
use crate::base::options::{Column, Literal, ReadOptions};
use crate::base::values::Dtype;
use crate::base::wording::{counted, quoted};
use crate::format::Context;
use crate::format::kit::columns::resolve;
use crate::format::kit::lines::line_end;
use crate::records::Meta;
use crate::source::Reader;

/// The bytes that the dialect is decided from, unless the first row lies further down.
pub const HEAD: usize = 64 << 10;

pub struct Top {
    pub dialect: Dialect,
    /// Lines that were taken from the reader.
    pub lines: u64,
    pub meta: Meta,
    pub warnings: Vec<Warning>,
}

/// The number in a first line such as `# 1.0E-4`.
fn epsilon(head: &[u8]) -> Option<f64> {
    let token = head.strip_prefix(b"#")?;
    let (epsilon, _) =
        featio_numbers::parse(token[..first_line(token).0].trim_ascii(), b'.').ok()?;
    (0.0..1.0).contains(&epsilon).then_some(epsilon)
}

/// Takes the next line, and says whether there was one.
fn skip_line(reader: &mut Reader, options: &ReadOptions) -> Result<bool> {
    let end = line_end(reader, 0, &options.limits)?;
    Ok(reader.take(end)?.len() > 0)
}

pub fn read(reader: &mut Reader, context: &Context) -> Result<Top> {
    let options = context.options;
    let dialect = Dialect {
        splitter: Splitter::new(None, None),
        point: if options.decimal_comma { b',' } else { b'.' },
        closing: false,
        fields: None,
        columns: None,
        known_labels: Default::default(),
        literal: None,
        first_row: (0, 0),
        dtype: options.dtype.unwrap_or(Dtype::F64),
        limits: options.limits,
        lenient: context.lenient,
    };
    let mut top = Top { dialect, lines: 0, meta: Meta::new(), warnings: Vec::new() };
    let mut skipped = options.skip_rows;
    if let Some(epsilon) = epsilon(reader.peek(HEAD)?).filter(|_| options.literal.is_none()) {
        top.meta.insert("epsilon".into(), epsilon.into());
        skipped = skipped.max(1);
    }
    while top.lines < skipped as u64 && skip_line(reader, options)? {
        top.lines += 1;
    }
    match &options.literal {
        Some(literal) => top.follow(literal, reader, options)?,
        None => top.sniff(reader, context)?,
    }
    reader.forget();
    Ok(top)
}

impl Top {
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
        dialect.splitter =
            Splitter { separator, quote: quote.transpose()?, comments: false, label: None };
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
            dialect.first_row = (reader.position(), self.lines + 1);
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

    fn sniff(&mut self, reader: &mut Reader, context: &Context) -> Result<()> {
        let options = context.options;
        let flat =
            options.shape.is_some() && options.label_column.is_none() && options.columns.is_none();
        // To JCuda and C, tabs are white space like any other.
        let tabs = !flat || context.entry.extension().eq_ignore_ascii_case("tsv");
        let mut size = HEAD;
        loop {
            let start = reader.position();
            let head = reader.peek(size)?;
            let complete = head.len() < size;
            // A cut token could pass for a word, and a cut CRLF for two line ends.
            let whole = |byte: &u8| matches!(byte, b'\n' | b' ' | b'\t' | b',' | b';');
            let head = if complete {
                head
            } else {
                &head[..head.iter().rposition(whole).map_or(0, |at| at + 1)]
            };
            let reading = Reading::choose(head, options, tabs)?;
            let needed = if options.header == Some(true) { 2 } else { 1 };
            let row = reading.rows.get(needed - 1);
            let is_list = flat && reading.header.is_none() && reading.titles.is_empty();
            if complete || row.is_some_and(|row| is_list || row.next > row.start + row.text.len()) {
                let (taken, lines) =
                    self.settle(head, complete, reading, (start, flat), options)?;
                reader.take(taken)?;
                self.lines += lines;
                return Ok(());
            }
            size = match row.map(|row| row.start) {
                Some(start) => line_end(reader, start, &options.limits)? + HEAD,
                None => options.limits.check_header(size as u64).map(|()| size * 4)?,
            };
        }
    }

    /// Sets the dialect, and returns the bytes and lines that lie above the rows.
    fn settle(
        &mut self,
        head: &[u8],
        complete: bool,
        mut reading: Reading,
        (offset, flat): (u64, bool),
        options: &ReadOptions,
    ) -> Result<(usize, u64)> {
        let (above, separator) = (self.lines, reading.separator);
        let number = |line: &Line| above + line.index + 1;
        let plain = Splitter::new(separator, numbered_label(options));
        let Some(&first) = reading.rows.first() else {
            return self.without_rows(head, &reading, flat, options);
        };
        let (mut count, mut ends_bare) = (0, false);
        if !flat || reading.header.is_some() || !reading.titles.is_empty() {
            plain
                .split(first.text)
                .for_each(|field| (count, ends_bare) = (count + 1, field.is_bare()));
        }
        let named = |title: &Line| names_for(title, plain, (count, ends_bare), first);
        let mut header =
            reading.header.or_else(|| reading.titles.iter().copied().find(|t| named(t).is_some()));
        if header.is_none() && options.header == Some(true) {
            reading.header = Some(reading.rows.remove(0));
            return self.settle(head, complete, reading, (offset, flat), options);
        }
        let mut names = header.as_ref().and_then(named);
        if let (Some(line), None) = (header.take_if(|_| names.is_none() && !flat), &names) {
            let found = counted(plain.split(line.text).count(), "name");
            let cause = format!(
                "the header has {found}, but line {} has {}",
                number(&first),
                counted(count, "field")
            );
            return Err(Error::corrupt(cause)
                .at(Place::line(number(&line)))
                .with_hint("pass over it with --skip-rows"));
        }
        let last_above =
            reading.titles.iter().chain(&header).max_by_key(|line| line.index).copied();
        let (taken, lines_above) = last_above.map_or((0, 0), |line| (line.next, line.index + 1));
        reading.titles.retain(|title| header.is_none_or(|header| header.index != title.index));
        if let Some(title) = reading.titles.first() {
            let (titles, text) = (counted(reading.titles.len(), "title line"), quoted(title.text));
            self.warnings.push(
                Warning::note(format!("passed over {titles}: {text}"))
                    .at(Place::line(number(title))),
            );
        }

        let is_row = |line: &Line| line.start >= taken && !is_comment_line(line.text);
        let rows = || {
            lines(head)
                .filter(is_row)
                .filter(|line| complete || line.next > line.start + line.text.len())
        };
        let closes = |row: Line| match row.text.trim_ascii_end().last() {
            _ if row.text.contains(&b'#') || separator == Some(b'\t') => {
                plain.split(row.text).last().is_some_and(|f| f.is_bare())
            }
            last => last.copied() == separator,
        };
        // The last row may lack the separator that follows every other.
        let closing = ends_bare
            && names.as_ref().is_none_or(|names| names.len() < count)
            && rows().all(|row| closes(row) || plain.split(row.text).count() < count);
        let fields = count - usize::from(closing);
        let mut names = names.take().unwrap_or_default();
        if !names.is_empty() && names.len() < fields {
            // What looked like a closing separator in the first row has values below it.
            names.push((fields - 1).to_string());
        }
        let label = match &options.label_column {
            Some(column) => Some(resolve(column, &names, fields)?[0]),
            None => headed_label(&names, plain.split(first.text)),
        };
        let mut kept: Option<Vec<usize>> = None;
        for column in options.columns.iter().flatten() {
            let indexes = resolve(column, &names, fields)?;
            kept.get_or_insert_default()
                .extend(indexes.into_iter().filter(|&index| Some(index) != label));
        }
        let is_value = |index: usize| {
            Some(index) != label && kept.as_ref().is_none_or(|kept| kept.contains(&index))
        };
        if !names.is_empty() {
            let of_values: Vec<_> = match &kept {
                Some(kept) => kept.iter().map(|&index| names[index].clone()).collect(),
                None => (0..names.len())
                    .filter(|&index| is_value(index))
                    .map(|index| names[index].clone())
                    .collect(),
            };
            self.meta.insert("columns".into(), of_values.into());
        } else if separator.is_some()
            && options.header.is_none()
            && fields > 1
            && count_up(plain.split(first.text).take(fields))
        {
            let doubt = "the first row counts 0, 1, … and was read as data; use --header if it names the columns, or --no-header";
            self.warnings.push(Warning::new(doubt).at(Place::line(number(&first))));
        }

        let splitter = Splitter::new(separator, label);
        let inner_comma = if separator == Some(b',') { b'"' } else { b',' };
        if !options.decimal_comma && memchr::memchr(inner_comma, &head[taken..]).is_some() {
            let sample = lines(head).filter(is_row).flat_map(|row| {
                let fields = splitter.split(row.text).enumerate().take(HEAD);
                fields
                    .filter(|(index, _)| is_value(*index))
                    .map(move |(_, field)| (number(&row), field))
            });
            self.dialect.point = decimal_mark(sample)?;
        }
        self.dialect.splitter = splitter;
        self.dialect.closing = closing || (flat && closes(first) && separator.is_some());
        self.dialect.fields = (!flat || label.is_some()).then_some(fields);
        self.dialect.columns =
            kept.map(|kept| kept.into_iter().map(|index| index as i64).collect());
        self.dialect.first_row = (offset + first.start as u64, number(&first));
        Ok((taken, lines_above))
    }

    /// A list may be empty, but a table may not.
    fn without_rows(
        &mut self,
        head: &[u8],
        reading: &Reading,
        flat: bool,
        options: &ReadOptions,
    ) -> Result<(usize, u64)> {
        let first = reading.titles.first().or(reading.header.as_ref());
        let label = numbered_label(options);
        let splitter = Splitter::new(reading.separator, label);
        let is_row = |line: &Line| {
            splitter.split(line.text).skip(1).all(|field| is_number(field.text, b'.'))
        };
        match (first, lines(head).next().filter(|line| label == Some(0) && is_row(line))) {
            // Every label starts like a comment.
            (None, Some(row)) => {
                (self.dialect.splitter, self.dialect.fields) =
                    (splitter, Some(splitter.split(row.text).count()));
                Ok((0, 0))
            }
            (None, None) if flat => Ok((0, 0)),
            (None, None) if head.is_empty() && self.lines == 0 => {
                Err(Error::corrupt("the file is empty")
                    .at(Place::line(1))
                    .with_hint("use [--shape -1] to read it as an empty list"))
            }
            (None, None) => {
                Err(Error::corrupt("it has no rows of numbers").at(Place::line(self.lines + 1)))
            }
            (Some(line), _) => Err(Error::corrupt(format!(
                "it has no rows of numbers, only text such as {}",
                quoted(line.text)
            ))
            .at(Place::line(self.lines + line.index + 1))
            .with_hint("if an unusual character separates the numbers, name it with --delimiter")),
        }
    }
}

/// The first column if it is unnamed or named `label`, or a later one of that name that holds words.
fn headed_label<'a>(names: &[String], first_row: impl Iterator<Item = Field<'a>>) -> Option<usize> {
    names.iter().zip(first_row).enumerate().position(|(index, (name, field))| {
        let is_word = || {
            !is_number(field.text, b'.') && !is_number(field.text, b',') && !is_missing(field.text)
        };
        (name.is_empty() && index == 0)
            || (name.eq_ignore_ascii_case("label") && (index == 0 || is_word()))
    })
}

/// A title's names, if it has one for every column of `first`, a row of `count` fields.
fn names_for(
    title: &Line,
    splitter: Splitter,
    (count, ends_bare): (usize, bool),
    first: Line,
) -> Option<Vec<String>> {
    let mut fields: Vec<_> = splitter.split(title.text).take(count + 2).collect();
    fields.pop_if(|field| field.is_bare());
    if fields.is_empty() || fields.iter().skip(1).any(Field::is_bare) {
        return None;
    }
    let mut names: Vec<_> =
        fields.iter().map(|f| f.word(splitter.separator.is_some()).into_owned()).collect();
    // R names no column for its row names, and quotes them.
    let mut row = splitter.split(first.text);
    let quoted_like_r = fields.iter().all(|f| f.quoted)
        && row.next().is_some_and(|f| f.quoted)
        && row.any(|f| !f.quoted);
    if names.len() + 1 == count && !ends_bare && (quoted_like_r || splitter.label == Some(0)) {
        names.insert(0, String::new());
    }
    (names.len() == count || (ends_bare && names.len() + 1 == count)).then_some(names)
}
