//! Writing an npz: records, a sparse matrix as SciPy saves it, or any arrays by name.

use std::fs::File;
use std::io::{BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use crc32fast::Hasher;

use super::sparse::DESCRIBING;
use super::zipping::{Archive, STEP, check_name};
use crate::base::error::{Error, Result};
use crate::base::values::{Dtype, Values};
use crate::base::wording::quoted;
use crate::format::kit::array::{Array, converted};
use crate::format::kit::container::Item;
use crate::format::kit::foreign::foreign;
use crate::format::kit::stored::{DATA, array::COLUMNS, arrays_of, check_field_names};
use crate::format::*;
use crate::formats::numpy::npy::{header, header_of};
use crate::records::{Annotations, Positions, RecordsView, Schema, SmallArray};

/// The names that a sparse matrix takes beside `data`.
const OF_MATRIX: [&str; 5] = ["indices", "indptr", DESCRIBING[0], DESCRIBING[1], DESCRIBING[2]];

/// The type in which a sparse matrix is stored. SciPy has none of f16.
fn sparse_type(dtype: Dtype) -> Dtype {
    if dtype == Dtype::F16 { Dtype::F32 } else { dtype }
}

fn check_strings(name: &str, strings: &[String]) -> Result<()> {
    let Some(text) = strings.iter().find(|text| text.ends_with('\0')) else { return Ok(()) };
    let cause = format!("NumPy would drop the NUL that ends {}", quoted(text.as_bytes()));
    Err(Error::unsupported(cause).within(name).with_hint("write safetensors"))
}

impl Archive {
    fn add_numbers(&mut self, name: &str, shape: &[usize], values: &Values) -> Result<()> {
        self.start(name)?;
        self.write_all(&header(values.dtype(), shape))?;
        Ok(self.write_all(values.as_bytes())?)
    }

    fn add_strings(&mut self, name: &str, strings: &[String]) -> Result<()> {
        let width = strings.iter().map(|text| text.chars().count()).max().unwrap_or(0).max(1);
        self.start(name)?;
        let mut out = BufWriter::new(self);
        out.write_all(&header_of(&format!("<U{width}"), &[strings.len()]))?;
        let mut codes = Vec::new();
        for text in strings {
            codes.clear();
            codes.extend(text.chars().map(u32::from));
            codes.resize(width, 0);
            out.write_all(bytemuck::cast_slice(&codes))?;
        }
        out.into_inner().map_err(|error| error.into_error())?;
        Ok(())
    }

    /// Adds a list of integers as i32 if `is_narrow`, and else as i64.
    fn add_indexes<T: Copy>(
        &mut self,
        name: &str,
        indexes: &[T],
        wide: impl Fn(T) -> i64,
        is_narrow: bool,
    ) -> Result<()> {
        let dtype = if is_narrow { Dtype::I32 } else { Dtype::I64 };
        self.start(name)?;
        self.write_all(&header(dtype, &[indexes.len()]))?;
        for part in indexes.chunks(STEP / 8) {
            let part = part.iter().map(|&index| wide(index));
            let values: Values = match is_narrow {
                true => Vec::from_iter(part.map(|index| index as i32)).into(),
                false => Vec::from_iter(part).into(),
            };
            self.write_all(values.as_bytes())?;
        }
        Ok(())
    }

    /// Adds the members that make a CSR matrix of the values in `data`.
    fn add_positions(&mut self, shape: [usize; 2], positions: &Positions) -> Result<()> {
        let is_narrow = shape[0].max(shape[1]).max(positions.columns().len()) <= i32::MAX as usize;
        self.add_indexes("indices", positions.columns(), |column| column, is_narrow)?;
        self.add_indexes("indptr", positions.starts(), |start| start as i64, is_narrow)?;
        self.add_indexes("shape", &shape, |size| size as i64, false)?;
        for (name, descr, value) in [("format", "|S3", &b"csr"[..]), ("_is_array", "|b1", b"\x01")]
        {
            self.start(name)?;
            self.write_all(&[&header_of(descr, &[]), value].concat())?;
        }
        Ok(())
    }

    fn add_dense(&mut self, name: &str, array: Array) -> Result<()> {
        self.start(name)?;
        self.write_all(&header(array.dtype, array.stored_shape()))?;
        array.for_each_part(|part| Ok(self.write_all(part)?)).map_err(|error| error.within(name))
    }

    fn add_matrix(&mut self, matrix: Array) -> Result<()> {
        let (shape, dtype) = ([matrix.shape[0], matrix.shape[1]], sparse_type(matrix.dtype));
        let (values, positions) = matrix.into_sparse()?.rows(0..shape[0])?;
        self.add_numbers(DATA, &[values.len()], &converted(values, dtype)?)?;
        self.add_positions(shape, &positions)
    }
}

pub fn write_arrays(file: File, items: Vec<(String, Item)>, setup: &ArraySetup) -> Result<()> {
    let mut archive = Archive::new(file, setup.options.compress, setup.progress);
    let has_room = items.iter().all(|(name, _)| !OF_MATRIX.contains(&name.as_str()));
    let stays_sparse = |array: &Array| array.is_sparse && setup.progress.sparse;
    for (name, item) in items {
        setup.progress.report(0, 0)?;
        let is_held = check_name(&name).and_then(|()| match &item {
            Item::Numbers(array) if stays_sparse(array) && !(name == DATA && has_room) => {
                let cause = "npz holds only one sparse matrix, under SciPy's names";
                Err(Error::unsupported(cause)
                    .within(&name)
                    .with_hint(phrase!("write it by itself with [--key {}], or write MAT", name)))
            }
            Item::Strings(strings) => check_strings(&name, strings),
            _ => Ok(()),
        });
        match (is_held, item) {
            (Err(error), _) => (setup.leave_out)(&name, error)?,
            (_, Item::Numbers(matrix)) if stays_sparse(&matrix) => archive.add_matrix(matrix)?,
            (_, Item::Numbers(array)) => archive.add_dense(&name, array)?,
            (_, Item::Strings(strings)) => archive.add_strings(&name, &strings)?,
            (_, Item::Other(what)) => {
                (setup.leave_out)(&name, Error::unsupported(format!("\"{name}\" is {what}")))?;
            }
        }
    }
    archive.finish().map(drop)
}

/// The shape of `data` is known only at the end. A stored member gets its header and checksum
/// patched; a compressed one waits in a spool.
struct NpzEncoder {
    archive: Archive,
    spool: Option<File>,
    /// With the type that is stored.
    schema: Schema,
    values: usize,
    checksum: Hasher,
    path: PathBuf,
}

pub fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    let mut schema = setup.schema.clone();
    if schema.sparse_width().is_some() {
        check_field_names(setup.first, &OF_MATRIX)?;
        schema.dtype = sparse_type(schema.dtype);
    }
    let compress = setup.options.compress;
    let mut encoder = NpzEncoder {
        archive: Archive::new(file, compress, setup.progress),
        spool: compress.then(|| setup.spool()).transpose()?,
        schema,
        values: 0,
        checksum: Hasher::new(),
        path: setup.path.to_owned(),
    };
    encoder.archive.start(DATA)?;
    if !compress {
        encoder.archive.write_all(&encoder.header(0))?;
    }
    Ok(Box::new(encoder))
}

impl NpzEncoder {
    /// The header of `data`, for this many records and the values so far.
    fn header(&self, records: usize) -> Vec<u8> {
        match self.schema.sparse_width() {
            Some(_) => header(self.schema.dtype, &[self.values]),
            None => header(self.schema.dtype, &self.schema.array_shape(records, self.values)),
        }
    }
}

impl Encoder for NpzEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        let dtype = self.schema.dtype;
        let widened = (batch.schema.dtype != dtype).then(|| batch.cast(dtype)).transpose()?;
        let bytes = widened.as_ref().map_or(batch.bytes, |records| records.values().as_bytes());
        self.values += bytes.len() / dtype.size();
        self.checksum.update(bytes);
        match &mut self.spool {
            Some(spool) => Ok(spool.write_all(bytes)?),
            None => Ok(self.archive.write_all(bytes)?),
        }
    }

    fn finish(self: Box<Self>, all: &Annotations) -> Result<()> {
        let header = self.header(all.len);
        let Self { mut archive, mut spool, schema, checksum: of_values, path, .. } = *self;
        if let Some(spool) = &mut spool {
            archive.write_all(&header)?;
            spool.rewind()?;
            std::io::copy(&mut BufReader::with_capacity(STEP, spool), &mut archive)?;
        }
        if let Some(width) = schema.sparse_width() {
            let none = Positions::default();
            archive.add_positions([all.len, width], all.positions().unwrap_or(&none))?;
        }
        for (name, array) in arrays_of(all)? {
            match array {
                // A field is of any type, and NumPy has no bfloat16.
                SmallArray::Numbers(shape, values @ Values::BF16(_)) => {
                    archive.add_numbers(&name, &shape, &converted(values, Dtype::F32)?)?;
                }
                SmallArray::Numbers(shape, values) => {
                    archive.add_numbers(&name, &shape, &values)?
                }
                SmallArray::Strings(strings) => {
                    // After a column's name, NULs are only padding.
                    if name != COLUMNS {
                        check_strings(&name, &strings)?;
                    }
                    archive.add_strings(&name, &strings)?;
                }
            }
        }
        let mut file = archive.finish()?;
        if spool.is_some() {
            return Ok(());
        }
        let mut checksum = Hasher::new();
        checksum.update(&header);
        checksum.combine(&of_values);
        patch_data(&mut file, &path, &header, checksum.finalize())
    }
}

/// Gives the first member of the archive at `path` its final header and checksum.
fn patch_data(file: &mut BufWriter<File>, path: &Path, header: &[u8], checksum: u32) -> Result<()> {
    let mut written = zip::ZipArchive::new(File::open(path)?).map_err(foreign)?;
    let member = written.by_index_raw(0).map_err(foreign)?;
    patch(file, member.data_start().expect("an opened member knows its start"), header)?;
    patch(file, member.header_start() + 14, &checksum.to_le_bytes())?;
    patch(file, member.central_header_start() + 16, &checksum.to_le_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::error::ErrorKind;
    use crate::base::options::{ReadOptions, WriteOptions};

    #[test]
    fn deflating_stops_when_the_caller_asks() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.npz");
        let values = vec![0u8; 2 * STEP];
        let columns = Annotations::new(values.len());
        let batch = RecordsView::new(&values, &[values.len()], &columns).unwrap();
        let setup = Setup {
            scratch: None,
            path: &path,
            schema: &batch.schema,
            first: &columns,
            classes: None,
            options: &WriteOptions::new().compress(true),
            root: "",
            group_of: |name, _| name,
            threads: None,
            progress: &ReadOptions::new().on_progress(|_, _| false),
        };
        let mut encoder = begin(File::create(&path).unwrap(), &setup).unwrap();
        encoder.write(&batch).unwrap();
        assert_eq!(encoder.finish(&columns).unwrap_err().kind(), ErrorKind::Interrupted);
    }
}
