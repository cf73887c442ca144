//! Writing HDF5 datasets chunk by chunk.

use std::fs::File;

use rust_hdf5::format::messages::datatype::DatatypeMessage as Type;
use rust_hdf5::{H5Dataset, H5File, LibverBound};

use super::videos;
use crate::base::error::{Error, Result};
use crate::base::memory::require_room;
use crate::base::values::Dtype;
use crate::format::kit::foreign::foreign;
use crate::format::kit::stored::{DATA, arrays_of};
use crate::format::*;
use crate::records::SmallArray;
use crate::records::{Annotations, RecordsView, product};

/// The size of HDF5's default chunk cache.
const CHUNK: usize = 1 << 20;
pub const DEFLATE_LEVEL: u32 = 4;

pub fn hdf5_type(dtype: Dtype) -> Type {
    match dtype {
        Dtype::U8 => Type::u8_type(),
        Dtype::I8 => Type::i8_type(),
        Dtype::U16 => Type::u16_type(),
        Dtype::I16 => Type::i16_type(),
        Dtype::U32 => Type::u32_type(),
        Dtype::I32 => Type::i32_type(),
        Dtype::U64 => Type::u64_type(),
        Dtype::I64 => Type::i64_type(),
        Dtype::F16 => Type::f16_type(),
        Dtype::F32 => Type::f32_type(),
        Dtype::F64 => Type::f64_type(),
        other => unreachable!("HDF5 is not written with {other}"),
    }
}

/// The rows of a chunk. A dataset's `first` bytes bound it, so that small files stay small.
pub fn chunk_rows(row_bytes: usize, first: &[u8]) -> Result<usize> {
    if row_bytes == 0 {
        return Err(Error::unsupported("hdf5 cannot hold empty records"));
    }
    require_room(row_bytes.saturating_mul(3))?;
    Ok((first.len().min(CHUNK) / row_bytes).max(1))
}

/// A dataset that grows along its first axis.
struct Growing {
    dataset: H5Dataset,
    shape: Vec<u64>,
    row_bytes: usize,
    chunk_bytes: usize,
    chunks: u64,
    waiting: Vec<u8>,
}

impl Growing {
    /// `first` is the first bytes.
    fn new(
        file: &H5File,
        name: &str,
        dtype: Dtype,
        row: &[usize],
        first: &[u8],
        compress: bool,
    ) -> Result<Self> {
        let row_bytes = product(row) * dtype.size();
        let rows = chunk_rows(row_bytes, first)?;
        let with_rows =
            |rows: usize| Vec::from_iter([rows].iter().chain(row).map(|&size| size as u64));
        let limits =
            Vec::from_iter([None].into_iter().chain(row.iter().map(|&size| Some(size as u64))));
        let builder = file.new_dataset::<u8>().datatype(hdf5_type(dtype));
        let builder = builder.shape(with_rows(0)).chunk(&with_rows(rows)).max_shape(&limits);
        let dataset = if compress { builder.deflate(DEFLATE_LEVEL) } else { builder }
            .create(name)
            .map_err(foreign)?;
        let shape = with_rows(0);
        let chunk_bytes = rows * row_bytes;
        let mut growing =
            Self { dataset, shape, row_bytes, chunk_bytes, chunks: 0, waiting: Vec::new() };
        growing.push(first).map(|()| growing)
    }

    fn push(&mut self, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            let (now, later) =
                bytes.split_at(bytes.len().min(self.chunk_bytes - self.waiting.len()));
            self.waiting.extend(now);
            bytes = later;
            if self.waiting.len() == self.chunk_bytes {
                self.flush()?;
            }
        }
        Ok(())
    }

    /// Writes what is waiting as one chunk. If that is not a full one, it must be the last.
    fn flush(&mut self) -> Result<()> {
        if !self.waiting.is_empty() {
            self.shape[0] += (self.waiting.len() / self.row_bytes) as u64;
            self.waiting.resize(self.chunk_bytes, 0);
            self.dataset.extend(&self.shape).map_err(foreign)?;
            self.dataset.write_chunk(self.chunks, &self.waiting).map_err(foreign)?;
            self.chunks += 1;
            self.waiting.clear();
        }
        Ok(())
    }
}

/// A file that is closed quietly when it is abandoned. Its own `drop` would print any failure.
struct OpenFile(Option<H5File>);

impl OpenFile {
    fn get(&self) -> &H5File {
        self.0.as_ref().expect("the file is open until it is closed")
    }

    fn close(&mut self) -> Result<()> {
        self.0.take().map_or(Ok(()), |file| file.close_no_sync().map_err(foreign))
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        let _ = self.close();
    }
}

struct Hdf5Encoder {
    data: Option<Growing>,
    file: OpenFile,
    compress: bool,
}

pub fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    if setup.options.layout.is_some() {
        return videos::begin(file, setup);
    }
    drop(file);
    // MATLAB has library 1.8 up to R2021a.
    let options = H5File::options().no_locking().track_times(false).libver(LibverBound::V18);
    let path = setup.scratch.map_or(Ok(setup.path), |scratch| scratch.real_path())?;
    let file = OpenFile(Some(options.create(path).map_err(foreign)?));
    Ok(Box::new(Hdf5Encoder { data: None, file, compress: setup.options.compress }))
}

impl Encoder for Hdf5Encoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        if let Some(data) = &mut self.data {
            return data.push(batch.bytes);
        }
        let (dtype, row) = (batch.schema.dtype, batch.schema.sizes().unwrap_or_default());
        self.data =
            Some(Growing::new(self.file.get(), DATA, dtype, row, batch.bytes, self.compress)?);
        Ok(())
    }

    fn finish(mut self: Box<Self>, all: &Annotations) -> Result<()> {
        self.data.take().map_or(Ok(()), |mut data| data.flush())?;
        for (name, array) in arrays_of(all)? {
            match array {
                SmallArray::Numbers(shape, values) => {
                    Growing::new(
                        self.file.get(),
                        &name,
                        values.dtype(),
                        &shape[1..],
                        values.as_bytes(),
                        self.compress,
                    )?
                    .flush()?;
                }
                SmallArray::Strings(strings) => {
                    // The crate makes two more copies of the text.
                    require_room(strings.iter().map(|text| 2 * text.len() + 96).sum())?;
                    let strings: Vec<_> = strings.iter().map(String::as_str).collect();
                    self.file.get().write_vlen_strings(&name, &strings).map_err(foreign)?;
                }
            }
        }
        self.file.close()
    }
}
