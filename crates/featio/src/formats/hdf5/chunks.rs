//! Inflating chunks without the HDF5 crate's decoder, which is slower and holds a lock.

use rust_hdf5::format::messages::filter::{
    FILTER_DEFLATE, FILTER_FLETCHER32, FILTER_SHUFFLE, reverse_filters, reverse_filters_masked_into,
};
use rust_hdf5::{Filter, FilterPipeline, H5Dataset, Hdf5Error};

use super::types::NumberType;
use crate::base::error::{Error, Result};
use crate::base::values::Values;
use crate::base::wording::tuple;
use crate::format::kit::foreign::{MOST_INFLATION, foreign};
use crate::format::kit::strided::{Block, swap_bytes};
use crate::records::product;
use crate::source::inflate::{Wrapper, inflate_exactly};

/// Chunks that were shuffled or not, then deflated, then given a checksum or not.
pub struct Deflated {
    shuffle: Option<FilterPipeline>,
    checksum: Option<FilterPipeline>,
    number: NumberType,
}

/// What is kept from one chunk to the next.
pub struct Scratch {
    inflated: Values,
    unshuffled: Values,
}

impl Deflated {
    /// `None` for any other filters.
    pub fn new(filters: &[Filter], number: NumberType) -> Option<Self> {
        let at = filters.iter().position(|filter| filter.id == FILTER_DEFLATE)?;
        let at_most = |id: u16, filters: &[Filter]| match filters {
            [] => Some(None),
            [only] if only.id == id => Some(Some(FilterPipeline { filters: filters.to_vec() })),
            _ => None,
        };
        let shuffle = at_most(FILTER_SHUFFLE, &filters[..at])?;
        let checksum = at_most(FILTER_FLETCHER32, &filters[at + 1..])?;
        Some(Self { shuffle, checksum, number })
    }

    pub fn scratch(&self) -> Scratch {
        let empty = || Values::new(self.number.dtype);
        Scratch { inflated: empty(), unshuffled: empty() }
    }

    /// The values of a whole chunk. `None` leaves it to the crate: the chunk was never written, or
    /// may have been stored without some of its filters.
    pub fn read<'a>(
        &self,
        dataset: &H5Dataset,
        chunk: &Block,
        scratch: &'a mut Scratch,
    ) -> Result<Option<&'a mut Values>> {
        let count = product(&chunk.shape());
        let size = count * self.number.dtype.size();
        let position: Vec<_> = chunk.0.iter().map(|own| (own.start / own.len()) as u64).collect();
        let mut stored = match dataset.read_chunk_raw_at(&position) {
            Ok((stored, 0)) if stored.len() != size => stored,
            Ok(_) | Err(Hdf5Error::InvalidState(_)) => return Ok(None),
            Err(error) => return Err(foreign(error)),
        };
        let damaged = |how: &str| {
            let start = tuple(chunk.0.iter().map(|range| range.start));
            Error::corrupt(format!("the chunk at {start} is damaged: {how}"))
        };
        if let Some(checksum) = &self.checksum {
            stored =
                reverse_filters(checksum, &stored).map_err(|_| damaged("its checksum is wrong"))?;
        }
        let misfit = || damaged(&format!("it does not inflate to {} values", tuple(chunk.shape())));
        if size > stored.len().saturating_mul(MOST_INFLATION) {
            return Err(misfit());
        }
        let Scratch { inflated, unshuffled } = scratch;
        if !inflate_exactly(Wrapper::Zlib, &stored, sized(inflated, count)?) {
            return Err(misfit());
        }
        if let Some(shuffle) = &self.shuffle {
            reverse_filters_masked_into(shuffle, inflated.as_bytes(), 0, sized(unshuffled, count)?)
                .map_err(foreign)?;
            std::mem::swap(inflated, unshuffled);
        }
        if self.number.is_big_endian {
            swap_bytes(inflated);
        }
        Ok(Some(inflated))
    }
}

/// The bytes of a buffer that is made to hold `count` values.
fn sized(buffer: &mut Values, count: usize) -> Result<&mut [u8]> {
    if buffer.len() != count {
        *buffer = Values::zeros(buffer.dtype(), count)?;
    }
    Ok(buffer.as_bytes_mut())
}
