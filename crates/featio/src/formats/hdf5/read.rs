//! Reading HDF5 datasets a few rows at a time.

use std::ops::Range;
use std::sync::Arc;

use rust_hdf5::format::messages::datatype::DatatypeMessage;
use rust_hdf5::{H5Dataset, H5File};

use super::FEATURES;
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::values::{Dtype, Values};
use crate::base::wording::natural_paths;
use crate::format::kit::array::{Array, Rows, Storage};
use crate::format::kit::container::{Container, Item};
use crate::format::kit::foreign::{foreign, guarded};
use crate::format::*;
use crate::records::{Data, Tally, product};
use crate::source::{Disk, Reader};

/// A dataset of numbers.
struct Numbers {
    dataset: H5Dataset,
    dtype: Dtype,
    shape: Vec<usize>,
    /// A spooled copy of the file must outlast the reading.
    _disk: Arc<Disk>,
}

impl Numbers {
    fn new(dataset: H5Dataset, disk: Arc<Disk>) -> Result<Self> {
        let dtype = match dataset.datatype().map_err(foreign)? {
            DatatypeMessage::FixedPoint { size, signed, .. } => {
                Dtype::of(if signed { 'i' } else { 'u' }, size as usize)
            }
            DatatypeMessage::FloatingPoint { size, .. } => Dtype::of('f', size as usize),
            _ => None,
        };
        let dtype =
            dtype.ok_or_else(|| Error::unsupported("it is not an array of integers or floats"))?;
        let shape =
            dataset.shape().map_err(foreign)?.into_iter().map(|size| size as usize).collect();
        Ok(Self { dataset, dtype, shape, _disk: disk })
    }

    /// A range of the first axis.
    fn read(&self, rows: Range<usize>) -> Result<Values> {
        let (mut starts, mut counts) =
            (vec![0; self.shape.len()], Vec::from_iter(self.shape.iter().map(|&s| s as u64)));
        if !self.shape.is_empty() {
            (starts[0], counts[0]) = (rows.start as u64, rows.len() as u64);
        }
        macro_rules! read {
            ($type:ty) => {
                Values::from(match self.shape[..] {
                    [] => self.dataset.read_numeric_as::<$type>().map_err(foreign)?,
                    _ if counts.contains(&0) => Vec::new(),
                    _ => self
                        .dataset
                        .read_numeric_slice_as::<$type>(&starts, &counts)
                        .map_err(foreign)?,
                })
            };
        }
        let values = match self.dtype {
            Dtype::U8 => read!(u8),
            Dtype::I8 => read!(i8),
            Dtype::U16 => read!(u16),
            Dtype::I16 => read!(i16),
            Dtype::U32 => read!(u32),
            Dtype::I32 => read!(i32),
            Dtype::U64 => read!(u64),
            Dtype::I64 => read!(i64),
            Dtype::F16 => {
                crate::records::cast(&read!(f32), Dtype::F16, &mut Tally::default(), |_| 0)?
            }
            Dtype::F32 => read!(f32),
            Dtype::F64 => read!(f64),
        };
        let expected = counts.iter().product::<u64>();
        if values.len() as u64 == expected {
            Ok(values)
        } else {
            Err(Error::corrupt("a dataset is cut short"))
        }
    }
}

impl Rows for Arc<Numbers> {
    /// Whole chunks, so that none is inflated again and again.
    fn piece_bytes(&self, usual: usize) -> usize {
        let rows = self.dataset.chunk_dims().and_then(|chunk| chunk.first().copied()).unwrap_or(1);
        let row_bytes =
            product(self.shape.get(1..).unwrap_or_default()).saturating_mul(self.dtype.size());
        let bytes = row_bytes.saturating_mul(rows as usize).max(1);
        (4 * usual).checked_next_multiple_of(bytes).unwrap_or(usize::MAX).min(64 << 20)
    }

    fn take(&mut self, rows: Range<usize>) -> Result<Piece<Data>> {
        let numbers = self.clone();
        let values = rows.len().saturating_mul(product(self.shape.get(1..).unwrap_or_default()));
        let bytes = values.saturating_mul(self.dtype.size());
        Ok(Piece::computed(rows.len(), bytes, move || {
            guarded(|| numbers.read(rows)).map(Data::Owned)
        }))
    }
}

struct Datasets {
    file: H5File,
    disk: Arc<Disk>,
    names: Vec<String>,
    limits: Limits,
}

impl Container for Datasets {
    fn names(&self) -> &[String] {
        &self.names
    }

    fn open(&self, index: usize) -> Result<Item> {
        guarded(|| {
            let dataset = self.file.dataset(&self.names[index]).map_err(foreign)?;
            if let DatatypeMessage::VarLenString { .. } | DatatypeMessage::FixedString { .. } =
                dataset.datatype().map_err(foreign)?
            {
                let count = dataset.total_elements().map_err(foreign)?;
                self.limits.check_record(count.saturating_mul(32))?;
                return dataset.read_strings().map(Item::Strings).map_err(foreign);
            }
            let numbers = Arc::new(Numbers::new(dataset, self.disk.clone())?);
            let storage = Storage::Other(Box::new(numbers.clone()));
            Ok(Item::Numbers(Array::new(numbers.dtype, &numbers.shape, storage)))
        })
    }

    /// In ActivityNet's layout, each video is a source.
    fn default_key(&self) -> Option<&str> {
        let is_video =
            |name: &String| name.rsplit_once('/').is_some_and(|(_, last)| last == FEATURES);
        (!self.names.is_empty() && self.names.iter().all(is_video)).then_some("*/c3d_features")
    }
}

pub fn open(reader: &mut Reader, context: &Context) -> Result<Box<dyn Container>> {
    header_bytes(reader, 8, context)?;
    let disk = reader.rest()?.to_disk()?;
    guarded(|| {
        let file = H5File::options().no_locking().open(disk.path()).map_err(foreign)?;
        let all = file.dataset_names().map_err(foreign)?;
        let mut names: Vec<_> =
            all.iter().map(|name| name.trim_start_matches('/').to_owned()).collect();
        names.sort_by(|a, b| natural_paths(a, b));
        Ok(Box::new(Datasets { file, disk, names, limits: context.options.limits })
            as Box<dyn Container>)
    })
}
