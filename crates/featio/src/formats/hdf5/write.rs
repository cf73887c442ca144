//! Writing HDF5 datasets chunk by chunk.

use std::collections::HashSet;
use std::fs::File;

use rust_hdf5::format::messages::datatype::DatatypeMessage as Type;
use rust_hdf5::{H5Dataset, H5File, LibverBound};

use super::FEATURES;
use crate::base::error::{Error, Result};
use crate::base::values::Dtype;
use crate::format::kit::foreign::foreign;
use crate::format::kit::layout::{DATA, SmallArray, arrays_of};
use crate::format::*;
use crate::records::{Columns, RecordsView, product};

/// The size of HDF5's default chunk cache.
const CHUNK: usize = 1 << 20;

fn hdf5_type(dtype: Dtype) -> Type {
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
    }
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
    /// `first` is the first bytes, which bound a chunk so that small files stay small.
    fn new(
        file: &H5File,
        name: &str,
        dtype: Dtype,
        row: &[usize],
        first: &[u8],
        compress: bool,
    ) -> Result<Self> {
        let row_bytes = product(row) * dtype.size();
        if row_bytes == 0 {
            return Err(Error::unsupported("hdf5 cannot hold empty records"));
        }
        let rows = (first.len().min(CHUNK) / row_bytes).max(1);
        let with_rows =
            |rows: usize| Vec::from_iter([rows].iter().chain(row).map(|&size| size as u64));
        let limits =
            Vec::from_iter([None].into_iter().chain(row.iter().map(|&size| Some(size as u64))));
        let builder = file.new_dataset::<u8>().datatype(hdf5_type(dtype));
        let builder = builder.shape(with_rows(0)).chunk(&with_rows(rows)).max_shape(&limits);
        let dataset =
            if compress { builder.deflate(4) } else { builder }.create(name).map_err(foreign)?;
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
    /// The dataset that is being written, and its name.
    current: Option<(String, Growing)>,
    file: OpenFile,
    compress: bool,
    group_of: fn(&str, bool) -> &str,
    /// For ActivityNet's layout: the name of a lone video, and the groups so far.
    videos: Option<(String, HashSet<String>)>,
}

pub fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    drop(file);
    let videos = setup.options.layout.map(|_| (setup.root.to_owned(), HashSet::new()));
    if videos.is_some() {
        setup.schema.sizes_for("ActivityNet's layout")?;
    }
    // MATLAB has library 1.8 up to R2021a.
    let options = H5File::options().no_locking().track_times(false).libver(LibverBound::V18);
    let path = setup.scratch.map_or(Ok(setup.path), |scratch| scratch.real_path())?;
    let file = options.create(path).map_err(foreign)?;
    Ok(Box::new(Hdf5Encoder {
        current: None,
        file: OpenFile(Some(file)),
        compress: setup.options.compress,
        group_of: setup.group_of,
        videos,
    }))
}

impl Hdf5Encoder {
    fn append(&mut self, name: &str, dtype: Dtype, row: &[usize], bytes: &[u8]) -> Result<()> {
        match &mut self.current {
            Some((current, growing)) if current == name => return growing.push(bytes),
            Some((_, finished)) => finished.flush()?,
            None => {}
        }
        if let Some((_, groups)) = &mut self.videos {
            for group in name.match_indices('/').map(|(end, _)| &name[..end]) {
                if groups.insert(group.to_owned()) {
                    self.file.get().create_group(group).map_err(foreign)?;
                }
            }
            if !groups.insert(name.to_owned()) {
                return Err(Error::unsupported(format!(
                    "the records of {name} are not consecutive"
                )));
            }
        }
        self.current = Some((
            name.to_owned(),
            Growing::new(self.file.get(), name, dtype, row, bytes, self.compress)?,
        ));
        Ok(())
    }
}

impl Encoder for Hdf5Encoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        let dtype = batch.schema.dtype;
        let sizes = batch.schema.sizes().unwrap_or_default();
        let Some(lone) = self.videos.as_ref().map(|(lone, _)| lone.clone()) else {
            return self.append(DATA, dtype, sizes, batch.bytes);
        };
        let columns = batch.columns;
        let record_bytes = product(sizes) * dtype.size();
        // A pooled video is one record, whose segments become the rows.
        let dim = if let [_, dim] = *sizes { dim } else { product(sizes) };
        let mut runs: Vec<_> =
            columns.sources.runs().map(|(source, run)| (source.name.as_str(), run)).collect();
        runs.extend(columns.sources.is_empty().then_some(("", 0..batch.len())));
        for (source, run) in runs.into_iter().filter(|(_, run)| !run.is_empty()) {
            let video = (self.group_of)(source, columns.frames.is_some());
            let name = format!("{}/{FEATURES}", if video.is_empty() { &lone } else { video });
            self.append(
                &name,
                dtype,
                &[dim],
                &batch.bytes[run.start * record_bytes..run.end * record_bytes],
            )?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, all: &Columns) -> Result<()> {
        self.current.take().map_or(Ok(()), |(_, mut growing)| growing.flush())?;
        for (name, array) in if self.videos.is_none() { arrays_of(all) } else { Vec::new() } {
            match array {
                SmallArray::Numbers(shape, values) => {
                    Growing::new(
                        self.file.get(),
                        name,
                        values.dtype(),
                        &shape[1..],
                        values.as_bytes(),
                        self.compress,
                    )?
                    .flush()?;
                }
                SmallArray::Strings(strings) => {
                    let strings: Vec<_> = strings.iter().map(String::as_str).collect();
                    self.file.get().write_vlen_strings(name, &strings).map_err(foreign)?;
                }
            }
        }
        self.file.close()
    }
}
