//! Records as lines of text.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::ops::Range;

use featio_numbers::print_rows;

use super::fields::cell;
use super::labels::MISSING_AMONG_NUMBERS;
use super::tokens::{is_surely_value, may_be_value};
use crate::base::error::{Error, Result};
use crate::base::memory::require_room;
use crate::base::options::ReadOptions;
use crate::base::values::with_type;
use crate::format::kit::printing::{VALUES_PER_TASK, print_in_parallel};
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

fn one_line(text: &str) -> Result<&str> {
    if !text.contains(['\n', '\r']) {
        return Ok(text);
    }
    Err(Error::unsupported(format!("\"{text}\" does not fit on one line"))
        .with_hint("write npz or Parquet"))
}

/// What a header says of the values, after the word `label` if there are labels.
enum Header {
    Names(ColumnNames),
    /// This many numbers, from 0.
    Numbers(usize),
}

/// The header of a separated file, if its records have labels or their values names.
fn header(setup: &Setup, width: usize) -> Result<Option<Header>> {
    let is_labelled = setup.schema.labelled;
    let options = ReadOptions::default();
    // Without the word `label` before them, names that are numbers would read back as a row.
    let is_row = |names: &[String]| {
        names.iter().any(|name| name.is_empty() || is_surely_value(name.as_bytes()))
            || names.iter().all(|name| may_be_value(name.as_bytes(), &options))
    };
    match &setup.first.names {
        Some(names) if names.len() == width && (is_labelled || !is_row(names)) => {
            names.iter().try_for_each(|name| one_line(name).map(drop))?;
            Ok(Some(Header::Names(names.clone())))
        }
        _ => Ok(is_labelled.then_some(Header::Numbers(width))),
    }
}

fn begin(mut file: File, setup: &Setup, separator: u8) -> Result<Box<dyn Encoder>> {
    let sizes = setup.schema.sizes_for("text")?;
    let separated = separator != b' ';
    let width = (separated || !sizes.is_empty()).then(|| product(sizes));
    if width == Some(0) {
        return Err(Error::unsupported("text cannot hold empty records"));
    }
    let header = if separated { header(setup, product(sizes))? } else { None };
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
        with_labels: separated && setup.schema.labelled,
        decimals: setup.options.decimals,
        threads: setup.threads,
    }))
}

/// A label with the separator after it. Quotes keep one such as `NA` from reading back as missing.
fn label_cell(label: &str, separator: u8) -> Result<String> {
    let cell = cell(one_line(label)?, separator);
    let quote = if MISSING_AMONG_NUMBERS.contains(&&*cell) { "\"" } else { "" };
    Ok(format!("{quote}{cell}{quote}{}", char::from(separator)))
}

impl TextEncoder {
    /// Writes the header if that is still to do. It may be as long as a row, so it is never held.
    fn write_header(&mut self) -> Result<()> {
        let Some(header) = self.header.take() else { return Ok(()) };
        let separator = char::from(self.separator);
        let mut out = BufWriter::new(&self.file);
        out.write_all(if self.with_labels { b"label" } else { b"" })?;
        match header {
            Header::Numbers(count) => {
                (0..count).try_for_each(|number| write!(out, "{separator}{number}"))?;
            }
            Header::Names(names) => {
                for (index, name) in names.iter().enumerate() {
                    if index > 0 || self.with_labels {
                        out.write_all(&[self.separator])?;
                    }
                    out.write_all(cell(name, self.separator).as_bytes())?;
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
        let label = |row: usize| keys.as_ref().map_or("", |keys| &cells[keys[row]]).as_bytes();
        if width > VALUES_PER_TASK {
            // A very long row is printed in parts, so that its text is never held whole.
            return (0..batch.len()).try_for_each(|row| {
                self.file.write_all(label(row))?;
                print_in_parallel(&mut self.file, threads, (width, 1), |part, text| {
                    let end = if part.end == width { row_end } else { &[separator] };
                    print(row * width + part.start..row * width + part.end, part.len(), end, text);
                })
            });
        }
        print_in_parallel(&mut self.file, threads, (batch.len(), width), |rows, text| {
            if keys.is_none() {
                return print(rows.start * width..rows.end * width, width, row_end, text);
            }
            for row in rows {
                text.extend(label(row));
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
