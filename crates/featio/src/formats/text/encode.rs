//! Records as lines of text.

use std::fs::File;
use std::io::Write;
use std::ops::Range;

use featio_numbers::print_rows;

use super::fields::{cell, is_missing, is_number};
use crate::base::error::{Error, Result};
use crate::base::values::with_type;
use crate::format::kit::printing::{VALUES_PER_TASK, print_in_parallel};
use crate::format::*;
use crate::records::{Columns, RecordsView, product};

struct TextEncoder {
    file: File,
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

fn begin(mut file: File, setup: &Setup, separator: u8) -> Result<Box<dyn Encoder>> {
    let (sizes, separated) = (setup.schema.sizes_for("text")?, separator != b' ');
    let width = (separated || !sizes.is_empty()).then(|| product(sizes));
    if width == Some(0) {
        return Err(Error::unsupported("text cannot hold empty records"));
    }
    let mut top = String::new();
    let epsilon = setup.options.epsilon.or(setup.first.epsilon());
    if let Some(epsilon) = epsilon.filter(|_| !setup.options.no_epsilon) {
        top = format!("# {}\n", crate::Values::from(vec![epsilon]).text(0));
    }
    let with_labels = separated && setup.schema.labelled;
    let names = setup.first.names().map(<[String]>::to_vec);
    let is_value = |name: &String| is_number(name.as_bytes(), b'.') || is_missing(name.as_bytes());
    // Without the word `label` before them, names that are numbers would read back as a row.
    let names = names
        .filter(|names| Some(names.len()) == width && (with_labels || !names.iter().any(is_value)));
    let numbered =
        || with_labels.then(|| (0..product(sizes)).map(|index| index.to_string()).collect());
    if let Some(names) = names.filter(|_| separated).or_else(numbered) {
        let names =
            with_labels.then_some("label").into_iter().chain(names.iter().map(String::as_str));
        let cells =
            names.map(|name| Ok(cell(one_line(name)?, separator))).collect::<Result<Vec<_>>>()?;
        top = top + &cells.join(&char::from(separator).to_string()) + "\n";
    }
    file.write_all(top.as_bytes())?;
    let row_end: &[u8] = if setup.options.space_after_last && !separated { b" \n" } else { b"\n" };
    let (decimals, threads) = (setup.options.decimals, setup.threads);
    Ok(Box::new(TextEncoder { file, separator, row_end, width, with_labels, decimals, threads }))
}

impl Encoder for TextEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        let Self { separator, decimals, threads, .. } = *self;
        let (width, row_end) = self.width.map_or((1, &b" "[..]), |width| (width, self.row_end));
        let print = |values: Range<usize>, width: usize, row_end: &[u8], text: &mut Vec<u8>| {
            with_type!(batch.schema.dtype, T => {
                print_rows(&batch.values::<T>()[values], width, separator, row_end, decimals, text);
            });
        };
        let labels = batch.columns.labels.as_ref().filter(|_| self.with_labels);
        let mut cells = Vec::new();
        let keys =
            labels.map(|labels| {
                labels.map(|label| {
                    cells.push(one_line(label).map(|label| {
                        format!("{}{}", cell(label, separator), char::from(separator))
                    }));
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

    fn finish(mut self: Box<Self>, _: &Columns) -> Result<()> {
        Ok(self.file.write_all(if self.width.is_none() { b"\n" } else { b"" })?)
    }
}
