//! Writing a line for each record.
//!
//! Indexes count from 1. The last one is always written, so that readers learn the width.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};

use featio_numbers::print_rows;

use crate::base::error::Result;
use crate::base::options::ReadOptions;
use crate::base::values::with_type;
use crate::format::kit::printing::print_rows_in_parts;
use crate::format::{Encoder, Setup};
use crate::records::{Annotations, Classes, RecordsView, product};

/// Whether all labels are numbers that libsvm reads as they are.
pub fn are_numbers(labels: &Classes) -> bool {
    labels.iter().all(|label| label.parse().is_ok_and(f64::is_finite))
}

struct LibsvmEncoder {
    file: File,
    classes: Option<Classes>,
    /// Holds rows without their labels, while the ids depend on labels still to come.
    spool: Option<File>,
    width: usize,
    decimals: Option<usize>,
    threads: Option<usize>,
    run: ReadOptions,
}

pub fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    let width = product(setup.schema.sizes_for("libsvm")?);
    let spooled = setup.schema.labelled && setup.classes.is_none();
    let spool = spooled.then(|| setup.spool()).transpose()?;
    let (classes, decimals, threads) =
        (setup.classes.cloned(), setup.options.decimals, setup.threads);
    let run = setup.progress.clone();
    Ok(Box::new(LibsvmEncoder { file, classes, spool, width, decimals, threads, run }))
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
        let out = self.spool.as_mut().unwrap_or(&mut self.file);
        print_rows_in_parts(out, threads, (batch.len(), width), |row, part, text| {
            let mut digits = itoa::Buffer::new();
            if !spooled && part.start == 0 {
                text.extend(digits.format(ids.as_ref().map_or(0, |ids| ids[row])).as_bytes());
            }
            with_type!(plain batch.schema.dtype, T => {
                let values = &batch.values::<T>()[row * width..][part.clone()];
                for (index, value) in (part.start + 1..).zip(values) {
                    if *value != T::default() || index == width {
                        text.push(b' ');
                        text.extend(digits.format(index).as_bytes());
                        text.push(b':');
                        print_rows(&[*value], 1, b' ', b"", decimals, text);
                    }
                }
            });
            text.extend((part.end == width).then_some(b'\n'));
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
