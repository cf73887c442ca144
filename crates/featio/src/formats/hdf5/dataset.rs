//! The numbers or strings of one dataset.

use std::hint::black_box;

use rust_hdf5::{DatatypeMessage as Type, H5Dataset, H5Type, ReadNumeric};

use super::attributes::Attributes;
use super::chunks::Deflated;
use super::location::{Holders, Location};
use super::outside;
use super::types::{NumberType, enumeration};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::values::{Dtype, Element, Values};
use crate::base::wording::tuple;
use crate::format::kit::array::Array;
use crate::format::kit::container::Item;
use crate::format::kit::foreign::{foreign, guarded};
use crate::format::kit::strided::{Block, Blocked, Blocks, CHEAP_READ, grown};
use crate::records::product;

/// The padding of fixed strings that Fortran uses. The others end at a NUL.
const SPACE_PADDED: u8 = 2;
/// A chunk of up to this many bytes is allocated without asking the system first.
const SMALL_CHUNK: usize = 16 << 20;

/// A dataset whose chunks fit the limits, and whose other files are there.
pub struct Dataset {
    pub h5: H5Dataset,
    pub attributes: Attributes,
    pub shape: Vec<usize>,
    datatype: Type,
    chunk: Option<Vec<usize>>,
    holders: Holders,
}

fn sizes(wide: Vec<u64>) -> Vec<usize> {
    wide.into_iter().map(|size| size as usize).collect()
}

/// The shape of a dataset's chunks. The crate allocates a whole chunk on the file's word and aborts
/// if the system refuses, so the limits and the system are asked here first.
pub fn checked_chunk(dataset: &H5Dataset, limits: &Limits) -> Result<Option<Vec<usize>>> {
    let Some(chunk) = dataset.chunk_dims().map(sizes) else { return Ok(None) };
    let words = format!("its chunks of {}", tuple(&chunk));
    if chunk.contains(&0) || chunk.len() != dataset.ndims().map_err(foreign)? {
        return Err(Error::corrupt(format!("{words} do not suit its shape")));
    }
    let bytes = product(&chunk).saturating_mul(dataset.element_size());
    limits.check_record(bytes as u64).map_err(|_| {
        Error::limit(format!(
            "{words} have {bytes} bytes, over the record limit of {}",
            limits.record
        ))
        .with_hint("if the file is sound, raise it with [--limit record=N]")
    })?;
    if bytes > SMALL_CHUNK {
        black_box(Values::zeros(Dtype::U8, bytes)?);
    }
    Ok(Some(chunk))
}

impl Dataset {
    pub fn open(location: &Location) -> Result<Self> {
        let h5 = location.dataset()?;
        let chunk = checked_chunk(&h5, &location.input.limits)?;
        let holders = outside::holders(&h5, location)?;
        Ok(Self {
            attributes: Attributes::of_dataset(&h5)?,
            shape: if h5.is_null() { vec![0] } else { sizes(h5.shape().map_err(foreign)?) },
            datatype: h5.datatype().map_err(foreign)?,
            chunk,
            holders,
            h5,
        })
    }

    /// Fails unless all values may be held at once, each with `extra` bytes beside it.
    pub fn charge_whole(&self, extra: usize) -> Result<()> {
        let bytes = product(&self.shape).saturating_mul(self.h5.element_size() + extra);
        self.holders.input.limits.check_record(bytes as u64)?;
        Values::zeros(Dtype::U8, bytes).map(|room| drop(black_box(room)))
    }

    pub fn item(self) -> Result<Item> {
        match self.datatype {
            Type::VarLenString { .. } | Type::FixedString { .. } => {
                self.strings().map(Item::Strings)
            }
            _ => self.array().map(Item::Numbers),
        }
    }

    /// h5py marks bytes as ASCII whatever they hold, so all strings are taken as UTF-8.
    fn strings(&self) -> Result<Vec<String>> {
        self.charge_whole(32)?;
        let strings = match self.datatype {
            _ if self.shape.contains(&0) => Vec::new(),
            Type::FixedString { size, padding, .. } => {
                let unpadded = |slot: &[u8]| match padding {
                    SPACE_PADDED => slot.trim_ascii_end().to_vec(),
                    _ => slot.split(|&byte| byte == 0).next().unwrap_or_default().to_vec(),
                };
                let bytes = self.h5.read_raw_bytes().map_err(foreign)?;
                bytes.chunks_exact(size.max(1) as usize).map(unpadded).collect()
            }
            _ => self.h5.read_vlen_bytes().map_err(foreign)?,
        };
        self.holders.check_after_reading()?;
        let strings: Result<_, _> = strings.into_iter().map(String::from_utf8).collect();
        strings.map_err(|_| Error::unsupported("its strings are not UTF-8"))
    }

    pub fn array(self) -> Result<Array> {
        let number = NumberType::of(&self.datatype)?;
        let warnings = self.attributes.unapplied().into_iter().chain(enumeration(&self.datatype));
        let filters = self.h5.filters().map_err(foreign)?;
        let shape = if self.shape.is_empty() { vec![1] } else { self.shape.clone() };
        let smallest = vec![1; shape.len()];
        let grain = match &self.chunk {
            Some(chunk) if filters.is_empty() => {
                grown(&smallest, chunk, CHEAP_READ / number.dtype.size())
            }
            Some(chunk) => chunk.clone(),
            None => smallest,
        };
        let is_plainly_chunked = number.is_plain && self.chunk.is_some();
        let numbers = Numbers {
            deflated: Deflated::new(&filters, number).filter(|_| is_plainly_chunked),
            is_scalar: self.shape.is_empty(),
            h5: self.h5,
            number,
            grain,
            holders: self.holders,
        };
        let mut array = Blocked::new(numbers, number.dtype, &shape).array();
        array.warnings.extend(warnings);
        Ok(array)
    }

    /// All numbers, which describe some other array.
    pub fn load(self) -> Result<Values> {
        let limits = self.holders.input.limits;
        self.array()?.load(&limits)
    }
}

struct Numbers {
    h5: H5Dataset,
    number: NumberType,
    is_scalar: bool,
    /// For deflated chunks, their shape.
    grain: Vec<usize>,
    deflated: Option<Deflated>,
    holders: Holders,
}

impl Numbers {
    fn read_as<T: H5Type + ReadNumeric + Element>(&self, block: &Block) -> Result<Vec<T>> {
        let starts: Vec<_> = block.0.iter().map(|range| range.start as u64).collect();
        let counts: Vec<_> = block.0.iter().map(|range| range.len() as u64).collect();
        let values = match (self.number.is_plain, self.is_scalar) {
            (true, true) => self.h5.read_raw(),
            (true, false) => self.h5.read_slice(&starts, &counts),
            (false, true) => self.h5.read_numeric_as(),
            (false, false) => self.h5.read_numeric_slice_as(&starts, &counts),
        };
        let values = values.map_err(foreign)?;
        if values.len() != block.value_count() {
            return Err(Error::corrupt("a dataset is cut short"));
        }
        Ok(values)
    }

    fn read_by_crate(&self, block: &Block) -> Result<Values> {
        Ok(match self.number.dtype {
            Dtype::U8 => self.read_as::<u8>(block)?.into(),
            Dtype::I8 => self.read_as::<i8>(block)?.into(),
            Dtype::U16 => self.read_as::<u16>(block)?.into(),
            Dtype::I16 => self.read_as::<i16>(block)?.into(),
            Dtype::U32 => self.read_as::<u32>(block)?.into(),
            Dtype::I32 => self.read_as::<i32>(block)?.into(),
            Dtype::U64 => self.read_as::<u64>(block)?.into(),
            Dtype::I64 => self.read_as::<i64>(block)?.into(),
            Dtype::F16 => bytemuck::cast_vec::<u16, half::f16>(self.read_as(block)?).into(),
            Dtype::F32 => self.read_as::<f32>(block)?.into(),
            Dtype::F64 => self.read_as::<f64>(block)?.into(),
        })
    }

    fn inflate(&self, deflated: &Deflated, block: &Block) -> Result<Values> {
        let mut values = Values::new(self.number.dtype);
        let mut scratch = deflated.scratch();
        for chunk in block.cells(&self.grain) {
            let mut by_crate;
            let (part, own) = match deflated.read(&self.h5, &chunk, &mut scratch)? {
                Some(inflated) => (chunk, inflated),
                None => {
                    let part = chunk.overlap(block);
                    by_crate = self.read_by_crate(&part)?;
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

impl Blocks for Numbers {
    fn grain(&self) -> Vec<usize> {
        self.grain.clone()
    }

    fn read(&self, block: &Block) -> Result<Values> {
        let values = guarded(|| match &self.deflated {
            Some(deflated) => self.inflate(deflated, block),
            None => self.read_by_crate(block),
        });
        self.holders.check_after_reading()?;
        values
    }
}
