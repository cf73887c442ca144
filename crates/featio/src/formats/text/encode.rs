//! Records as lines of text.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::ops::Range;

use featio_numbers::print_rows;

use super::fields::cell;
use super::labels::MISSING_AMONG_NUMBERS;
use super::tokens::{is_surely_value, stands_for_value};
use crate::base::error::{Error, Result};
use crate::base::memory::require_room;
use crate::base::values::with_type;
use crate::format::kit::printing::{VALUES_PER_TASK, print_in_parallel};
use crate::format::kit::stored::column::{ID, LABEL};
use crate::format::*;
use crate::records::{Annotations, Coding, ColumnNames, RecordsView, product};

struct TextEncoder {
    file: File,
    /// The header, until it is written with the first record.
    header: Option<Header>,
    separator: u8,
    row_end: &'static [u8],
    /// Values in a line. `None` for a flat list, which is one line.
    width: Option<usize>,
    with_ids: bool,
    with_labels: bool,
    decimals: Option<usize>,
    threads: Option<usize>,
}

pub fn begin_txt(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    begin(file, setup, b' ')
}

pub fn begin_csv(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    begin(file, setup, b',')
}

pub fn begin_tsv(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    begin(file, setup, b'\t')
}

/// What a header says of the values, after the words `id` and `label` if there are such columns.
enum Header {
    Names(ColumnNames),
    /// Names such as `400`, which only their quotes tell from a row.
    QuotedNames(ColumnNames),
    /// This many numbers, from 0.
    Numbers(usize),
}

/// The header of a separated file, if its records have ids or labels, or their values names.
fn header(setup: &Setup, width: usize) -> Option<Header> {
    let has_text = setup.schema.labelled || setup.first.ids.is_some();
    let Some(names) = setup.first.names.clone().filter(|names| names.len() == width) else {
        return has_text.then_some(Header::Numbers(width));
    };
    let is_row = names.iter().any(|name| is_surely_value(name.as_bytes()))
        || names.iter().all(|name| stands_for_value(name.as_bytes()));
    // A first column without a name would read back as ids, and a count says nothing.
    let is_useless = names.iter().any(String::is_empty)
        || names.iter().enumerate().all(|(at, name)| *name == at.to_string());
    match (has_text, is_useless, is_row) {
        (false, true, _) => None,
        (false, false, true) => Some(Header::QuotedNames(names)),
        _ => Some(Header::Names(names)),
    }
}

fn begin(mut file: File, setup: &Setup, separator: u8) -> Result<Box<dyn Encoder>> {
    let sizes = setup.schema.sizes_for("text")?;
    let separated = separator != b' ';
    let width = (separated || !sizes.is_empty()).then(|| product(sizes));
    if width == Some(0) {
        return Err(Error::unsupported("text cannot hold empty records"));
    }
    let header = if separated { header(setup, product(sizes)) } else { None };
    let epsilon = setup.options.epsilon.or(setup.first.epsilon());
    if let Some(epsilon) = epsilon.filter(|_| !setup.options.no_epsilon) {
        file.write_all(format!("# {}\n", crate::Values::from(vec![epsilon]).text(0)).as_bytes())?;
    }
    Ok(Box::new(TextEncoder {
        file,
        header,
        separator,
        row_end: if setup.options.space_after_last && !separated { b" \n" } else { b"\n" },
        width,
        with_ids: separated && setup.first.ids.is_some(),
        with_labels: separated && setup.schema.labelled,
        decimals: setup.options.decimals,
        threads: setup.threads,
    }))
}

/// Fails for a text whose first line would read back as a whole row of a tab-separated file.
fn check_cell(text: &str, separator: u8) -> Result<()> {
    if separator == b'\t' && text.contains('\t') && text.contains(['\n', '\r']) {
        return Err(Error::unsupported(format!("{text:?} has both a tab and a line break"))
            .with_hint("write CSV, npz or Parquet"));
    }
    Ok(())
}

/// A label with the separator after it. Quotes keep one such as `NA` from reading back as missing.
fn label_cell(label: &str, separator: u8) -> Result<String> {
    check_cell(label, separator)?;
    let cell = cell(label, separator);
    let quote = if MISSING_AMONG_NUMBERS.contains(&&*cell) { "\"" } else { "" };
    Ok(format!("{quote}{cell}{quote}{}", char::from(separator)))
}

impl TextEncoder {
    /// Writes the header if that is still to do. It may be as long as a row, so it is never held.
    fn write_header(&mut self) -> Result<()> {
        let Some(header) = self.header.take() else { return Ok(()) };
        let separator = char::from(self.separator);
        let mut out = BufWriter::new(&self.file);
        let mut before = None;
        let mut add = |text: &str| {
            before.replace(separator).map_or(Ok(()), |before| write!(out, "{before}"))?;
            out.write_all(text.as_bytes())
        };
        let words = [(self.with_ids, ID), (self.with_labels, LABEL)];
        words.into_iter().filter(|(is_there, _)| *is_there).try_for_each(|(_, word)| add(word))?;
        match &header {
            Header::Numbers(count) => {
                (0..*count).try_for_each(|number| add(itoa::Buffer::new().format(number)))?;
            }
            Header::Names(names) | Header::QuotedNames(names) => {
                for name in names.iter() {
                    check_cell(name, self.separator)?;
                    let cell = cell(name, self.separator);
                    let needs_quotes =
                        matches!(header, Header::QuotedNames(_)) && !cell.starts_with('"');
                    add(&if needs_quotes { format!("\"{cell}\"").into() } else { cell })?;
                }
            }
        }
        out.write_all(b"\n")?;
        Ok(out.flush()?)
    }
}

impl Encoder for TextEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        if batch.len() > 0 {
            self.write_header()?;
        }
        let Self { separator, decimals, threads, .. } = *self;
        let (width, row_end) = self.width.map_or((1, &b" "[..]), |width| (width, self.row_end));
        let print = |values: Range<usize>, width: usize, row_end: &[u8], text: &mut Vec<u8>| {
            with_type!(plain batch.schema.dtype, T => {
                print_rows(&batch.values::<T>()[values], width, separator, row_end, decimals, text);
            });
        };
        let labels = batch.annotations.labels.as_ref().filter(|_| self.with_labels);
        if let Some(labels) = labels {
            // Each record gets an index, and each different label a cell.
            let different = match &labels.coding {
                Coding::Table(table) => table.len().min(batch.len()),
                _ => 0,
            };
            require_room(24 * batch.len() + 96 * different)?;
        }
        let mut cells = Vec::new();
        let keys = labels.map(|labels| {
            labels.map(|label| {
                cells.push(label_cell(label, separator));
                cells.len() - 1
            })
        });
        let cells = cells.into_iter().collect::<Result<Vec<_>>>()?;
        let ids = batch.annotations.ids().filter(|_| self.with_ids);
        if self.with_ids && ids.is_none() && batch.len() > 0 {
            return Err(Error::unsupported("only some of the records have ids"));
        }
        ids.into_iter().flatten().try_for_each(|id| check_cell(id, separator))?;
        let start_row = |row: usize, text: &mut Vec<u8>| {
            if let Some(ids) = ids {
                text.extend(cell(&ids[row], separator).as_bytes());
                text.push(separator);
            }
            text.extend(keys.as_ref().map_or("", |keys| &cells[keys[row]]).as_bytes());
        };
        if width > VALUES_PER_TASK {
            // A very long row is printed in parts, so that its text is never held whole.
            return (0..batch.len()).try_for_each(|row| {
                let mut start = Vec::new();
                start_row(row, &mut start);
                self.file.write_all(&start)?;
                print_in_parallel(&mut self.file, threads, (width, 1), |part, text| {
                    let end = if part.end == width { row_end } else { &[separator] };
                    print(row * width + part.start..row * width + part.end, part.len(), end, text);
                })
            });
        }
        print_in_parallel(&mut self.file, threads, (batch.len(), width), |rows, text| {
            if keys.is_none() && ids.is_none() {
                return print(rows.start * width..rows.end * width, width, row_end, text);
            }
            for row in rows {
                start_row(row, text);
                print(row * width..(row + 1) * width, width, row_end, text);
            }
        })
    }

    fn finish(mut self: Box<Self>, _: &Annotations) -> Result<()> {
        // No record has vouched for the width, which may be any number in a tiny file's header.
        if let Some(Header::Numbers(width @ 0x10_0000..)) = self.header {
            let cause =
                format!("there are no records, and the header alone would name {width} columns");
            return Err(
                Error::limit(cause).with_hint("write npz, which stores the width as a number")
            );
        }
        self.write_header()?;
        Ok(self.file.write_all(if self.width.is_none() { b"\n" } else { b"" })?)
    }
}
