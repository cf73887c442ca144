//! Reading any block of a dataset's numbers.

use std::sync::Arc;

use bytemuck::{cast_slice_mut, cast_vec};
use num_complex::Complex;
use rust_hdf5::{H5Dataset, H5Type, ReadNumeric};

use super::chunks::Deflated;
use super::dataset::{Dataset, Source};
use super::effort::Effort;
use super::files::Found;
use super::location::Location;
use super::mappings::Mappings;
use super::types::NumberType;
use crate::base::error::{Error, Result};
use crate::base::memory::require_room;
use crate::base::values::{Bool, Dtype, Values};
use crate::format::kit::array::converted;
use crate::format::kit::foreign::{foreign, guarded};
use crate::format::kit::strided::{Block, Blocks, CHEAP_READ, grown};
use crate::records::product;

/// A block of up to this many bytes is read without asking the system for room first.
const SMALL_BLOCK: usize = 16 << 20;

/// The numbers of a dataset that is not virtual.
pub struct Stored {
    /// A dataset of another file than the input is opened for each read, so that few files are open.
    h5: Option<H5Dataset>,
    location: Location,
    number: NumberType,
    is_scalar: bool,
    /// For deflated chunks, their shape.
    grain: Vec<usize>,
    chunk: Option<Vec<usize>>,
    deflated: Option<Deflated>,
    raw_files: Vec<Found>,
    effort: Effort,
}

/// Where a block starts along each axis, and how long it is.
fn selection(block: &Block) -> (Vec<u64>, Vec<u64>) {
    block.0.iter().map(|range| (range.start as u64, range.len() as u64)).unzip()
}

/// What the crate read of a block, which must be all of it.
fn all_of<T>(block: &Block, values: rust_hdf5::Result<Vec<T>>) -> Result<Vec<T>> {
    let whole = Some(values.map_err(foreign)?).filter(|own| own.len() == block.value_count());
    whole.ok_or_else(|| Error::corrupt("a dataset is cut short"))
}

impl Stored {
    pub fn new(dataset: Dataset, number: NumberType) -> Result<Self> {
        let Dataset { h5, shape, location, chunk, raw_files, effort, .. } = dataset;
        let filters = h5.filters().map_err(foreign)?;
        let smallest = vec![1; shape.len().max(1)];
        let grain = match &chunk {
            Some(chunk) if filters.is_empty() => {
                grown(&smallest, chunk, CHEAP_READ / number.dtype.size())
            }
            Some(chunk) => chunk.clone(),
            None => smallest,
        };
        let is_plainly_chunked = number.is_plain && chunk.is_some();
        Ok(Self {
            h5: location.home.is_none().then_some(h5),
            deflated: Deflated::new(&filters, number).filter(|_| is_plainly_chunked),
            is_scalar: shape.is_empty(),
            location,
            number,
            grain,
            chunk,
            raw_files,
            effort,
        })
    }

    /// Lets `read` read a block, and then makes sure that no file has shrunk meanwhile.
    fn with_dataset<T>(
        &self,
        block: &Block,
        read: impl FnOnce(&H5Dataset) -> Result<T>,
    ) -> Result<T> {
        if let Some(chunk) = &self.chunk {
            self.effort.charge(block.cells(chunk).len())?;
        }
        let result = guarded(|| match &self.h5 {
            Some(h5) => read(h5),
            None => read(&self.location.dataset()?),
        });
        self.location.input.check_size(self.location.home.as_ref())?;
        self.raw_files.iter().try_for_each(Found::check_size)?;
        result
    }

    /// Reads values whose stored bits are those of `T`.
    fn read_plain<T: H5Type>(&self, h5: &H5Dataset, block: &Block) -> Result<Vec<T>> {
        let (starts, counts) = selection(block);
        all_of(block, if self.is_scalar { h5.read_raw() } else { h5.read_slice(&starts, &counts) })
    }

    fn read_as<T: H5Type + ReadNumeric>(&self, h5: &H5Dataset, block: &Block) -> Result<Vec<T>> {
        if self.number.is_plain {
            return self.read_plain(h5, block);
        } else if self.is_scalar {
            return all_of(block, h5.read_numeric_as());
        }
        let (starts, counts) = selection(block);
        all_of(block, h5.read_numeric_slice_as(&starts, &counts))
    }

    fn read_by_crate(&self, h5: &H5Dataset, block: &Block) -> Result<Values> {
        Ok(match self.number.dtype {
            Dtype::U8 => self.read_as::<u8>(h5, block)?.into(),
            Dtype::I8 => self.read_as::<i8>(h5, block)?.into(),
            Dtype::U16 => self.read_as::<u16>(h5, block)?.into(),
            Dtype::I16 => self.read_as::<i16>(h5, block)?.into(),
            Dtype::U32 => self.read_as::<u32>(h5, block)?.into(),
            Dtype::I32 => self.read_as::<i32>(h5, block)?.into(),
            Dtype::U64 => self.read_as::<u64>(h5, block)?.into(),
            Dtype::I64 => self.read_as::<i64>(h5, block)?.into(),
            Dtype::F32 => self.read_as::<f32>(h5, block)?.into(),
            Dtype::F64 => self.read_as::<f64>(h5, block)?.into(),
            Dtype::F16 => cast_vec::<u16, half::f16>(self.read_as(h5, block)?).into(),
            Dtype::BF16 => converted(self.read_as::<f32>(h5, block)?.into(), Dtype::BF16)?,
            Dtype::Bool => cast_vec::<u8, Bool>(self.read_as(h5, block)?).into(),
            Dtype::C64 => {
                let pairs = self.read_plain::<rust_hdf5::Complex32>(h5, block)?;
                Vec::from_iter(pairs.into_iter().map(|own| Complex::new(own.re, own.im))).into()
            }
            Dtype::C128 => {
                let pairs = self.read_plain::<rust_hdf5::Complex64>(h5, block)?;
                Vec::from_iter(pairs.into_iter().map(|own| Complex::new(own.re, own.im))).into()
            }
        })
    }

    fn inflate(&self, h5: &H5Dataset, deflated: &Deflated, block: &Block) -> Result<Values> {
        let mut values = Values::new(self.number.dtype);
        let mut scratch = deflated.scratch();
        for chunk in block.cells(&self.grain) {
            let mut by_crate;
            let (part, own) = match deflated.read(h5, &chunk, &mut scratch)? {
                Some(inflated) => (chunk, inflated),
                None => {
                    let part = chunk.overlap(block);
                    by_crate = self.read_by_crate(h5, &part)?;
                    (part, &mut by_crate)
                }
            };
            // A large chunk is a block of its own, and a copy would double the memory.
            if part == *block {
                return Ok(std::mem::replace(own, values));
            } else if values.is_empty() {
                values = Values::zeros(self.number.dtype, block.value_count())?;
            }
            block.paste(&mut values, &part, own.as_bytes());
        }
        Ok(values)
    }
}

impl Blocks for Stored {
    fn grain(&self) -> Vec<usize> {
        self.grain.clone()
    }

    fn read(&self, block: &Block) -> Result<Values> {
        // The crate may hold the stored values beside the converted ones.
        let bytes = block.value_count().saturating_mul(self.number.dtype.size());
        if bytes > SMALL_BLOCK && self.deflated.is_none() {
            require_room(bytes.saturating_mul(2))?;
        }
        self.with_dataset(block, |h5| match &self.deflated {
            Some(deflated) => self.inflate(h5, deflated, block),
            None => self.read_by_crate(h5, block),
        })
    }

    fn reads_in_place(&self) -> bool {
        let NumberType { dtype, is_plain, is_big_endian, .. } = self.number;
        is_plain && !is_big_endian && !dtype.is_complex() && self.chunk.is_none() && !self.is_scalar
    }

    fn read_into(&self, block: &Block, into: &mut [u8]) -> Result<()> {
        let (starts, counts) = selection(block);
        self.with_dataset(block, |h5| {
            // Plain values are their bits, so an integer type of their size serves for any.
            let read = match self.number.dtype.size() {
                1 => h5.read_slice_into(into, &starts, &counts),
                2 => h5.read_slice_into::<u16>(cast_slice_mut(into), &starts, &counts),
                4 => h5.read_slice_into::<u32>(cast_slice_mut(into), &starts, &counts),
                _ => h5.read_slice_into::<u64>(cast_slice_mut(into), &starts, &counts),
            };
            read.map_err(foreign)
        })
    }
}

/// The numbers of a virtual dataset.
pub struct Virtual {
    mappings: Mappings<Arc<Source>>,
    dtype: Dtype,
    /// The bytes of the value that stands where no source does.
    filler: Vec<u8>,
    grain: Vec<usize>,
}

fn numbers_of(source: &Source) -> Result<&dyn Blocks> {
    source.numbers.as_deref().map_err(Error::clone)
}

impl Virtual {
    pub fn new(mappings: Mappings<Arc<Source>>, dtype: Dtype, filler: Vec<u8>) -> Result<Self> {
        // Blocks as large as the largest chunk of a source do not inflate that chunk again and again.
        let mut grain = vec![1; mappings.shape.len()];
        for source in mappings.sources() {
            let own = numbers_of(source)?.grain();
            if own.len() <= grain.len() && product(&own) > product(&grain) {
                grain = [vec![1; grain.len() - own.len()], own].concat();
            }
        }
        Ok(Self { mappings, dtype, filler, grain })
    }
}

impl Blocks for Virtual {
    fn grain(&self) -> Vec<usize> {
        self.grain.clone()
    }

    fn read(&self, block: &Block) -> Result<Values> {
        let mut values = Values::zeros(self.dtype, block.value_count())?;
        if self.filler.iter().any(|&byte| byte != 0) {
            let slots = values.as_bytes_mut().chunks_exact_mut(self.filler.len());
            slots.for_each(|slot| slot.copy_from_slice(&self.filler));
        }
        self.mappings.fill(block, &mut values, |source, block| {
            converted(numbers_of(source)?.read(block)?, self.dtype)
        })?;
        Ok(values)
    }
}
