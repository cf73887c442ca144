//! Writing records to an npz.

use std::fs::File;
use std::io::{BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use crc32fast::Hasher;

use super::members::{OF_MATRIX, check_strings, index_type, sparse_type, write_indexes};
use super::zipping::{Archive, STEP};
use crate::base::error::Result;
use crate::base::memory::no_memory;
use crate::base::values::{Dtype, Values};
use crate::format::kit::array::converted;
use crate::format::kit::foreign::foreign;
use crate::format::kit::stored::{DATA, array::COLUMNS, arrays_of, check_field_names};
use crate::format::*;
use crate::formats::numpy::npy::header;
use crate::records::{Annotations, Positions, RecordsView, Schema, SmallArray};

/// Where the values of sparse records stand. The columns wait in a spool until `data` has ended.
struct SpooledPositions {
    width: usize,
    columns: File,
    starts: Vec<usize>,
}

impl SpooledPositions {
    fn add(&mut self, positions: &Positions) -> Result<()> {
        let (before, ends) = (self.starts[self.starts.len() - 1], &positions.starts()[1..]);
        self.starts
            .try_reserve(ends.len())
            .map_err(|_| no_memory(2 * size_of_val(&self.starts[..])))?;
        self.starts.extend(ends.iter().map(|end| before + end));
        write_indexes(
            &mut self.columns,
            positions.columns().iter().copied(),
            index_type(self.width),
        )
    }

    fn write_to(mut self, archive: &mut Archive) -> Result<()> {
        archive.start("indices")?;
        archive
            .write_all(&header(index_type(self.width), &self.starts[self.starts.len() - 1..]))?;
        self.columns.rewind()?;
        std::io::copy(&mut BufReader::with_capacity(STEP, self.columns), archive)?;
        archive.add_rows(&self.starts, self.width)
    }
}

/// The shape of `data` is known only at the end. A stored member gets its header and checksum
/// patched; a compressed one waits in a spool.
struct NpzEncoder {
    archive: Archive,
    spool: Option<File>,
    positions: Option<SpooledPositions>,
    /// With the type that is stored.
    schema: Schema,
    values: usize,
    checksum: Hasher,
    path: PathBuf,
}

pub fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    let mut schema = setup.schema.clone();
    let mut positions = None;
    if let Some(width) = schema.sparse_width() {
        positions = Some(SpooledPositions { width, columns: setup.spool()?, starts: vec![0] });
        check_field_names(setup.first, &OF_MATRIX)?;
        schema.dtype = sparse_type(schema.dtype);
    }
    let compress = setup.options.compress;
    let mut encoder = NpzEncoder {
        archive: Archive::new(file, compress, setup.progress),
        spool: compress.then(|| setup.spool()).transpose()?,
        positions,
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
        if let Some((all, more)) = self.positions.as_mut().zip(batch.annotations.positions()) {
            all.add(more)?;
        }
        match &mut self.spool {
            Some(spool) => Ok(spool.write_all(bytes)?),
            None => Ok(self.archive.write_all(bytes)?),
        }
    }

    fn finish(self: Box<Self>, all: &Annotations) -> Result<()> {
        let header = self.header(all.len);
        let Self { mut archive, mut spool, positions, checksum: of_values, path, .. } = *self;
        if let Some(spool) = &mut spool {
            archive.write_all(&header)?;
            spool.rewind()?;
            std::io::copy(&mut BufReader::with_capacity(STEP, spool), &mut archive)?;
        }
        positions.map_or(Ok(()), |positions| positions.write_to(&mut archive))?;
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
