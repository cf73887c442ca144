//! Writing version 5: records as their [named arrays](crate::format::kit::stored), or a whole container.
//!
//! The first column cannot be written before the last record is known, so the records wait in a
//! temporary file.

use std::fs::File;
use std::io::{BufWriter, Seek, SeekFrom, Write};

use flate2::Compression;
use flate2::write::ZlibEncoder;

use super::elements::COMPRESSED;
use super::nesting::{is_identifier, stand_in, variables};
use super::new_matrix::{NewMatrix, codes, in_memory, size_field, tag};
use super::{HEADER, OWN_TITLE};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::memory::MemoryBudget;
use crate::base::options::ReadOptions;
use crate::base::values::{Dtype, Values};
use crate::format::kit::array::converted;
use crate::format::kit::container::Item;
use crate::format::kit::sparse::Sparse;
use crate::format::kit::stored::{DATA, array::FIELDS, arrays_of};
use crate::format::kit::strided::Strided;
use crate::format::*;
use crate::records::{Annotations, RecordsView, Schema, SmallArray};
use crate::source::Spool;

fn write_file(
    file: File,
    variables: Vec<(String, NewMatrix)>,
    compress: bool,
    progress: &ReadOptions,
) -> Result<()> {
    let mut file = BufWriter::new(file);
    // The text is followed by the offset of objects' data, of which there is none.
    write!(file, "{OWN_TITLE:width$}", width = HEADER - 12)?;
    file.write_all(b"\0\0\0\0\0\0\0\0\0\x01IM")?;
    for (name, matrix) in variables {
        let within = |error: Error| error.within(&name);
        if !compress {
            matrix.write(&name, &mut file, progress).map_err(within)?;
            continue;
        }
        file.write_all(&tag(COMPRESSED, 0)?)?;
        let start = file.stream_position()?;
        let mut encoder = ZlibEncoder::new(&mut file, Compression::new(4));
        matrix.write(&name, &mut encoder, progress).map_err(within)?;
        let end = encoder.finish()?.stream_position()?;
        patch(&mut file, start - 4, &size_field((end - start) as usize)?)?;
        file.seek(SeekFrom::Start(end))?;
    }
    Ok(file.flush()?)
}

pub fn write_arrays(file: File, arrays: Vec<(String, Item)>, setup: &ArraySetup) -> Result<()> {
    let mut matrices = Vec::new();
    for (name, item) in arrays {
        let matrix = match item {
            Item::Numbers(own) if own.is_sparse && setup.progress.sparse => NewMatrix::sparse(own),
            Item::Numbers(array) => NewMatrix::dense(array),
            Item::Strings(strings) => NewMatrix::strings(&strings),
            Item::Other(what) => Err(Error::unsupported(format!("mat cannot hold {what}"))),
        };
        match matrix.map_err(|error| error.within(&name)) {
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                (setup.leave_out)(&name, error)?
            }
            matrix => matrices.push((name, matrix?)),
        }
    }
    write_file(file, variables(matrices, setup.leave_out)?, setup.options.compress, setup.progress)
}

struct MatEncoder {
    file: File,
    schema: Schema,
    values: BufWriter<Spool>,
    bytes: usize,
    /// For sparse records: how many there were so far, and the row and column of each value.
    rows: usize,
    cells: Vec<[usize; 2]>,
    memory: MemoryBudget,
    compress: bool,
    progress: ReadOptions,
}

pub fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    if setup.schema.sparse_width().is_none() {
        codes(setup.schema.dtype)?;
    }
    Ok(Box::new(MatEncoder {
        file,
        schema: setup.schema.clone(),
        values: BufWriter::new(Spool::new()?),
        bytes: 0,
        rows: 0,
        cells: Vec::new(),
        memory: MemoryBudget::new(setup.progress.limits),
        compress: setup.options.compress,
        progress: setup.progress.clone(),
    }))
}

/// The matrices that hold `all` beside `data`.
fn matrices_of(all: &Annotations) -> Result<Vec<(String, NewMatrix)>> {
    let arrays = arrays_of(all)?;
    let fields = match arrays.iter().find(|(name, _)| name == FIELDS) {
        Some((_, SmallArray::Strings(names))) => names.clone(),
        _ => Vec::new(),
    };
    let named = |(name, array): (String, SmallArray)| {
        let matrix = match array {
            SmallArray::Strings(strings) => NewMatrix::strings(&strings),
            SmallArray::Numbers(shape, own) if matches!(own.dtype(), Dtype::F16 | Dtype::BF16) => {
                NewMatrix::dense(in_memory(&shape, converted(own, Dtype::F32)?)?)
            }
            SmallArray::Numbers(shape, values) => NewMatrix::dense(in_memory(&shape, values)?),
        };
        let odd = fields.iter().position(|own| *own == name && !is_identifier(own));
        Ok((odd.map_or(name, stand_in), matrix?))
    };
    arrays.into_iter().map(named).collect()
}

impl Encoder for MatEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        self.bytes += batch.bytes.len();
        size_field(self.bytes)?;
        if let Some(positions) = &batch.annotations.positions {
            self.memory.charge(48 * positions.columns().len())?;
            for (record, row) in (0..batch.len()).zip(self.rows..) {
                self.cells.extend(positions.of_record(record).iter().map(|&at| [row, at as usize]));
            }
            self.rows += batch.len();
        }
        Ok(self.values.write_all(batch.bytes)?)
    }

    fn finish(self: Box<Self>, all: &Annotations) -> Result<()> {
        let Self { file, schema, values, bytes, cells, compress, progress, .. } = *self;
        let values = values.into_inner().map_err(|error| error.into_error())?.into_region();
        let data = match schema.sparse_width() {
            Some(width) => {
                let values = Values::from_bytes(schema.dtype, &values.read()?)?;
                NewMatrix::sparse(Sparse { shape: [all.len, width], cells, values }.array()?)?
            }
            None => {
                let shape = schema.array_shape(all.len, bytes / schema.dtype.size());
                NewMatrix::dense(
                    Strided::c_order(schema.dtype.into(), &shape).array(values.into())?,
                )?
            }
        };
        let mut matrices = matrices_of(all)?;
        matrices.insert(0, (DATA.into(), data));
        write_file(file, variables(matrices, &|_, error| Err(error))?, compress, &progress)
    }
}
