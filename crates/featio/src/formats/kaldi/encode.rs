//! Writing a binary archive, with an entry for each group of records.

use std::fs::File;
use std::io::{BufWriter, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::Arc;

use super::archive::is_in_key;
use super::object::{BINARY_MARK, INT_MARK};
use super::{EMPTY_MATRIX, VECTOR};
use crate::base::error::{Error, Result};
use crate::base::values::Dtype;
use crate::base::wording::quoted;
use crate::format::{Encoder, Setup, field, patch};
use crate::records::{Annotations, RecordsView, Source};

/// The key of records that have no source.
const NO_KEY: &str = "data";

/// The latest entry, which more records may join.
struct Latest {
    source: Arc<Source>,
    key: String,
    /// The offset of a matrix's number of rows, and what is written there.
    stated: Option<(u64, usize)>,
    rows: usize,
}

struct ArchiveEncoder {
    out: BufWriter<File>,
    position: u64,
    dtype: Dtype,
    group_of: fn(&str, bool) -> &str,
    /// Stands in where records have no source.
    nameless: Arc<Source>,
    latest: Option<Latest>,
}

pub fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    let dtype = setup.schema.dtype;
    if !matches!(dtype, Dtype::F32 | Dtype::F64 | Dtype::I32) {
        return Err(Error::unsupported(format!("kaldi holds f32, f64 or i32, not {dtype}"))
            .with_hint("cast with --dtype"));
    }
    Ok(Box::new(ArchiveEncoder {
        out: BufWriter::with_capacity(1 << 18, file),
        position: 0,
        dtype,
        group_of: setup.group_of,
        nameless: Source::named(NO_KEY),
        latest: None,
    }))
}

/// The sort of object that a source was, if it came from Kaldi.
fn sort_of(source: &Source) -> Option<String> {
    Some(source.header.fields().get("object")?.as_str()?.to_owned())
}

impl ArchiveEncoder {
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.position += bytes.len() as u64;
        Ok(self.out.write_all(bytes)?)
    }

    fn put_size(&mut self, size: usize) -> Result<()> {
        self.put(&[INT_MARK])?;
        self.put(&field::<i32>(size, "a size")?.to_le_bytes())
    }

    /// Completes the latest entry, and starts one up to its sizes. `sort` ends the tag.
    fn start_entry(&mut self, key: &str, sort: u8) -> Result<()> {
        self.finish_entry()?;
        if key.is_empty() || !key.bytes().all(is_in_key) {
            let key = quoted(key.as_bytes());
            return Err(Error::unsupported(format!(
                "{key} is no key, which must be a single word"
            ))
            .with_hint("rename the source, or write npz, which holds any name"));
        }
        [key.as_bytes(), b" ", BINARY_MARK].into_iter().try_for_each(|part| self.put(part))?;
        match self.dtype {
            Dtype::F32 => self.put(&[b'F', sort, b' ']),
            Dtype::F64 => self.put(&[b'D', sort, b' ']),
            _ => Ok(()),
        }
    }

    /// Corrects the number of rows of a matrix that went on after its first batch.
    fn finish_entry(&mut self) -> Result<()> {
        if let Some(Latest { stated: Some((offset, stated)), rows, .. }) = self.latest.take()
            && stated != rows
        {
            patch(&mut self.out, offset, &field::<i32>(rows, "a number of rows")?.to_le_bytes())?;
            self.out.seek(SeekFrom::Start(self.position))?;
        }
        Ok(())
    }

    fn put_vector(&mut self, key: &str, values: &[u8]) -> Result<()> {
        self.start_entry(key, b'V')?;
        self.put_size(values.len() / self.dtype.size())?;
        if self.dtype.is_float() {
            return self.put(values);
        }
        values.as_chunks().0.iter().try_for_each(|&[a, b, c, d]| self.put(&[INT_MARK, a, b, c, d]))
    }

    /// Writes a run of one source's records, and leaves the rest of the batch's values in `values`.
    fn put_run(
        &mut self,
        batch: &RecordsView,
        (source, records): (&Arc<Source>, Range<usize>),
        values: &mut &[u8],
    ) -> Result<()> {
        let sort = sort_of(source);
        if records.is_empty() && sort.as_deref() != Some(EMPTY_MATRIX) {
            return Ok(());
        }
        let has_frames = batch.annotations.frames().is_some();
        let key =
            if sort.is_some() { &source.name } else { (self.group_of)(&source.name, has_frames) };
        let key = if key.is_empty() { NO_KEY } else { key };
        let goes_on = |latest: &Latest| {
            Arc::ptr_eq(&latest.source, source) || (has_frames && latest.key == key)
        };
        let goes_on = self.latest.as_ref().is_some_and(goes_on);
        let mut take = |records: Range<usize>| {
            let len =
                batch.schema.values_in(batch.annotations, records) * batch.schema.dtype.size();
            values.split_off(..len).unwrap_or_default()
        };
        let were_vectors = sort.as_deref() == Some(VECTOR);
        let matrix_width = batch.schema.width().filter(|_| self.dtype.is_float() && !were_vectors);
        let rows = records.len();
        let mut stated = None;
        match (matrix_width, self.latest.as_mut().filter(|_| goes_on)) {
            (Some(_), Some(latest)) => {
                latest.rows += rows;
                return self.put(take(records));
            }
            (Some(width), None) => {
                self.start_entry(key, b'M')?;
                stated = Some((self.position + 1, rows));
                self.put_size(rows)?;
                self.put_size(if rows == 0 { 0 } else { width })?;
                self.put(take(records))?;
            }
            (None, _) if !were_vectors && (goes_on || rows > 1) => return Err(no_matrix(key)),
            (None, _) => {
                records.into_iter().try_for_each(|at| self.put_vector(key, take(at..at + 1)))?
            }
        }
        self.latest = Some(Latest { source: source.clone(), key: key.to_owned(), stated, rows });
        Ok(())
    }
}

fn no_matrix(key: &str) -> Error {
    Error::unsupported(format!(
        "{} has several records, and a Kaldi matrix holds only floats in rows of one length",
        quoted(key.as_bytes())
    ))
    .with_hint("cast integers with [--dtype f32], or make them one vector with [--shape 1,-1]")
}

impl Encoder for ArchiveEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        let mut values = batch.bytes;
        if batch.annotations.sources.is_empty() {
            let nameless = self.nameless.clone();
            return self.put_run(batch, (&nameless, 0..batch.len()), &mut values);
        }
        batch.annotations.sources.runs().try_for_each(|run| self.put_run(batch, run, &mut values))
    }

    fn finish(mut self: Box<Self>, _: &Annotations) -> Result<()> {
        self.finish_entry()?;
        Ok(self.out.flush()?)
    }
}
