//! Writing records to an npz.

use std::fs::File;
use std::io::{BufReader, Seek, Write};

use super::members::{OF_MATRIX, check_strings, index_type, sparse_type, write_indexes};
use super::zipping::{Archive, STEP};
use crate::base::error::Result;
use crate::base::memory::no_memory;
use crate::base::values::{Dtype, Values};
use crate::format::kit::array::converted;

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
        let count = &self.starts[self.starts.len() - 1..];
        archive.start("indices", header(index_type(self.width), count))?;
        self.columns.rewind()?;
        std::io::copy(&mut BufReader::with_capacity(STEP, self.columns), archive)?;
        archive.add_rows(&self.starts, self.width)
    }
}

/// The shape of `data` is known only at the end, when its header is replaced.
struct NpzEncoder {
    archive: Archive,
    positions: Option<SpooledPositions>,
    /// With the type that is stored.
    schema: Schema,
    values: usize,
}

pub fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    let mut schema = setup.schema.clone();
    let mut positions = None;
    if let Some(width) = schema.sparse_width() {
        positions = Some(SpooledPositions { width, columns: setup.spool()?, starts: vec![0] });
        check_field_names(setup.first, &OF_MATRIX)?;
        schema.dtype = sparse_type(schema.dtype);
    }
    let archive = Archive::new(file, setup.options.compress, setup.progress);
    let mut encoder = NpzEncoder { archive, positions, schema, values: 0 };
    encoder.archive.start(DATA, encoder.header(0))?;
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

        if let Some((all, more)) = self.positions.as_mut().zip(batch.annotations.positions()) {
            all.add(more)?;
        }
        Ok(self.archive.write_all(bytes)?)
    }

    fn finish(self: Box<Self>, all: &Annotations) -> Result<()> {
        let header = self.header(all.len);
        let Self { mut archive, positions, .. } = *self;
        archive.replace_head(&header);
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
        archive.finish()
    }
}
