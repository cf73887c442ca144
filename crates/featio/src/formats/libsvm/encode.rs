//! Writing a line for each record.
//!
//! Indexes count from 1. The last one is written even for a zero, so that readers learn the width:
//! in every dense record, and in the first sparse one.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};

use featio_numbers::print_rows;

use super::QUERY;
use crate::base::error::{Error, Result};
use crate::base::options::ReadOptions;
use crate::base::values::{Plain, with_type};
use crate::format::kit::printing::{print_in_parallel, print_rows_in_parts};
use crate::format::{Encoder, Setup};
use crate::records::{Annotations, Classes, RecordsView, SmallArray, label_texts, product};

/// Whether all labels are numbers, or lists of any count of them, which libsvm reads as they are.
pub fn are_numbers(labels: &Classes) -> bool {
    let is_number = |text: &str| text.parse().is_ok_and(f64::is_finite);
    labels.iter().all(|label| label.is_empty() || label.split(',').all(is_number))
}

/// The text of each record's query, if the records have that field.
fn queries(annotations: &Annotations) -> Result<Option<Vec<String>>> {
    let ends_token = |letter: char| letter.is_whitespace() || letter == '#';
    match annotations.field(QUERY) {
        None => Ok(None),
        Some(SmallArray::Numbers(shape, values)) if shape[0] == values.len() => {
            Ok(Some(label_texts(values)))
        }
        Some(SmallArray::Strings(words)) if !words.iter().any(|word| word.contains(ends_token)) => {
            Ok(Some(words.clone()))
        }
        Some(_) => Err(Error::unsupported("libsvm's qid is one number or word for each record")
            .with_hint("write npz, which holds any field")),
    }
}

fn print_pair<T: Plain>(index: usize, value: T, decimals: Option<usize>, text: &mut Vec<u8>) {
    text.push(b' ');
    text.extend(itoa::Buffer::new().format(index).as_bytes());
    text.push(b':');
    print_rows(&[value], 1, b' ', b"", decimals, text);
}

struct LibsvmEncoder {
    file: File,
    classes: Option<Classes>,
    /// Holds rows without their labels, while the ids depend on labels still to come.
    spool: Option<File>,
    width: usize,
    has_stated_width: bool,
    decimals: Option<usize>,
    threads: Option<usize>,
    run: ReadOptions,
}

pub fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    let width = match setup.schema.sparse_width() {
        Some(width) => width,
        None => product(setup.schema.sizes_for("libsvm")?),
    };
    let spooled = setup.schema.labelled && setup.classes.is_none();
    let spool = spooled.then(|| setup.spool()).transpose()?;
    let (classes, decimals, threads) =
        (setup.classes.cloned(), setup.options.decimals, setup.threads);
    let run = setup.progress.clone();
    Ok(Box::new(LibsvmEncoder {
        file,
        classes,
        spool,
        width,
        has_stated_width: false,
        decimals,
        threads,
        run,
    }))
}

/// Copies a line with its end, without holding all of it.
fn copy_line(from: &mut impl BufRead, to: &mut impl Write) -> Result<()> {
    loop {
        let bytes = from.fill_buf()?;
        let end = memchr::memchr(b'\n', bytes);
        let len = end.map_or(bytes.len(), |end| end + 1);
        to.write_all(&bytes[..len])?;
        from.consume(len);
        if end.is_some() || len == 0 {
            return Ok(());
        }
    }
}

impl Encoder for LibsvmEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        let Self { width, decimals, threads, .. } = *self;
        let ids = batch
            .annotations
            .labels
            .as_ref()
            .zip(self.classes.as_ref())
            .map(|(labels, classes)| labels.ids(classes));
        let spooled = self.spool.is_some();
        let queries = queries(batch.annotations)?;
        let print_start = |row: usize, text: &mut Vec<u8>| {
            if !spooled {
                let id = ids.as_ref().map_or(0, |ids| ids[row]);
                text.extend(itoa::Buffer::new().format(id).as_bytes());
            }
            if let Some(query) = queries.as_ref().map(|all| &all[row]).filter(|own| !own.is_empty())
            {
                text.extend(b" qid:".iter().chain(query.as_bytes()));
            }
        };
        let out = self.spool.as_mut().unwrap_or(&mut self.file);
        let Some(positions) = batch.annotations.positions() else {
            return print_rows_in_parts(out, threads, (batch.len(), width), |row, part, text| {
                if part.start == 0 {
                    print_start(row, text);
                }
                with_type!(plain batch.schema.dtype, T => {
                    let values = &batch.values::<T>()[row * width..][part.clone()];
                    for (index, &value) in (part.start + 1..).zip(values) {
                        if value != T::default() || index == width {
                            print_pair(index, value, decimals, text);
                        }
                    }
                });
                text.extend((part.end == width).then_some(b'\n'));
            });
        };
        let is_first = !self.has_stated_width;
        self.has_stated_width |= batch.len() > 0;
        let usual = positions.columns().len() / batch.len().max(1);
        print_in_parallel(out, threads, (batch.len(), usual), |rows, text| {
            for row in rows {
                print_start(row, text);
                let columns = positions.of_record(row);
                with_type!(plain batch.schema.dtype, T => {
                    let values = &batch.values::<T>()[positions.values_of(row..row + 1)];
                    for (&column, &value) in columns.iter().zip(values) {
                        print_pair(column as usize + 1, value, decimals, text);
                    }
                });
                // A record with neither label nor pair would be a blank line, which is no record.
                let last = columns.last().map_or(0, |&column| column as usize + 1);
                if last < width && (last == 0 || (is_first && row == 0)) {
                    print_pair(width, 0u8, None, text);
                }
                text.push(b'\n');
            }
        })
    }

    fn finish(self: Box<Self>, all: &Annotations) -> Result<()> {
        let (Some(mut spool), Some((classes, ids))) = (self.spool, all.numbering()) else {
            return Ok(());
        };
        spool.rewind()?;
        let (mut rows, mut out) = (BufReader::new(spool), BufWriter::new(self.file));
        let as_they_are = are_numbers(&classes);
        for (record, id) in ids.into_iter().enumerate() {
            if record % 1024 == 1023 {
                self.run.report(0, 0)?;
            }
            if as_they_are {
                write!(out, "{}", classes[id as usize])?
            } else {
                write!(out, "{id}")?
            }
            copy_line(&mut rows, &mut out)?;
        }
        Ok(out.flush()?)
    }
}
