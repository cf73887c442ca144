//! Writing a binary archive, with an entry for each id, each group of records or each array.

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
use crate::format::kit::array::Array;
use crate::format::kit::container::Item;
use crate::format::{ArraySetup, Encoder, Setup, field, patch};
use crate::records::{Annotations, RecordsView, Source, product};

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

fn check_type(dtype: Dtype) -> Result<()> {
    match dtype {
        Dtype::F32 | Dtype::F64 | Dtype::I32 => Ok(()),
        _ => Err(Error::unsupported(format!("kaldi holds f32, f64 or i32, not {dtype}"))
            .with_hint("cast with --dtype")),
    }
}

fn check_key(key: &str) -> Result<()> {
    if !key.is_empty() && key.bytes().all(is_in_key) {
        return Ok(());
    }
    let key = quoted(key.as_bytes());
    Err(Error::unsupported(format!("{key} is no key, which must be a single word"))
        .with_hint("give it another name, or write npz, which holds any"))
}

pub fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    check_type(setup.schema.dtype)?;
    Ok(Box::new(ArchiveEncoder::new(file, setup.schema.dtype, setup.group_of)))
}

/// The array, if an entry can hold it under this key.
fn storable(key: &str, item: Item) -> Result<Array> {
    let Item::Numbers(array) = item else {
        return Err(Error::unsupported("kaldi holds only numbers"));
    };
    check_key(key).and(check_type(array.dtype))?;
    match array.stored_shape() {
        [_] => Ok(array),
        [_, _] if array.dtype.is_float() => Ok(array),
        _ => Err(Error::unsupported("kaldi holds only vectors, and matrices of floats")),
    }
}

pub fn write_arrays(file: File, items: Vec<(String, Item)>, setup: &ArraySetup) -> Result<()> {
    let mut encoder = ArchiveEncoder::new(file, Dtype::F32, |name, _| name);
    for (key, item) in items {
        let array = match storable(&key, item) {
            Ok(array) => array,
            Err(error) => {
                (setup.leave_out)(&key, error)?;
                continue;
            }
        };
        encoder.dtype = array.dtype;
        encoder.start_object(&key, &array.shape)?;
        let put = |part: &[u8]| setup.progress.report(0, 0).and_then(|()| encoder.put_values(part));
        array.for_each_part(put).map_err(|error| error.within(&key))?;
    }
    Ok(encoder.out.flush()?)
}

/// The sort of object that a source was, if it came from Kaldi.
fn sort_of(source: &Source) -> Option<String> {
    Some(source.header.fields().get("object")?.as_str()?.to_owned())
}

impl ArchiveEncoder {
    fn new(file: File, dtype: Dtype, group_of: fn(&str, bool) -> &str) -> Self {
        let (out, nameless) = (BufWriter::with_capacity(1 << 18, file), Source::named(NO_KEY));
        Self { out, position: 0, dtype, group_of, nameless, latest: None }
    }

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
        check_key(key)?;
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

    /// Starts a vector or a matrix, up to its values.
    fn start_object(&mut self, key: &str, shape: &[usize]) -> Result<()> {
        self.start_entry(key, if shape.len() == 1 { b'V' } else { b'M' })?;
        shape.iter().try_for_each(|&size| self.put_size(size))
    }

    fn put_vector(&mut self, key: &str, values: &[u8]) -> Result<()> {
        self.start_object(key, &[values.len() / self.dtype.size()])?;
        self.put_values(values)
    }

    /// Writes each record under its id: as a matrix if it is one, and else as a vector.
    fn put_by_id(&mut self, batch: &RecordsView, ids: &[String]) -> Result<()> {
        for (id, (shape, values)) in ids.iter().zip(batch.each()) {
            let is_matrix = shape.len() == 2 && self.dtype.is_float();
            self.start_object(id, &if is_matrix { shape } else { vec![product(&shape)] })?;
            self.put_values(values)?;
        }
        Ok(())
    }

    fn put_values(&mut self, values: &[u8]) -> Result<()> {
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
        if let Some(ids) = batch.annotations.ids() {
            return self.put_by_id(batch, ids);
        } else if batch.annotations.sources.is_empty() {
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
