//! One dataset, as numbers or as strings.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use rust_hdf5::{DatatypeMessage as Type, FillValue, H5Dataset};

use super::attributes::Attributes;
use super::compound;
use super::effort::Effort;
use super::files::Found;
use super::location::{Identity, Location};
use super::mappings::{Mappings, is_virtual, stated_shape, with_an_axis};
use super::matlab::is_logical;
use super::numbers::{Stored, Virtual};
use super::packing::{Packing, Unpacked};
use super::storage::raw_files;
use super::types::{NumberType, enumeration};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::memory::{MemoryBudget, require_room};
use crate::base::values::{Dtype, Values};
use crate::base::wording::tuple;
use crate::format::kit::array::Array;
use crate::format::kit::container::Item;
use crate::format::kit::foreign::foreign;
use crate::format::kit::strided::{Block, Blocked, Blocks};
use crate::format::le;
use crate::records::product;

/// The padding of fixed strings that Fortran uses. The others end at a NUL.
const SPACE_PADDED: u8 = 2;
/// The character set of strings that are declared to be UTF-8. h5py calls any other bytes ASCII.
const UTF8: u8 = 1;
/// What a short string takes as bytes and again as text.
const FOR_A_STRING: usize = 112;
/// Virtual datasets may have others as their sources, to this depth.
const MOST_LEVELS: usize = 8;

/// A dataset whose chunks fit the limits, and whose other files are there and may be read.
pub struct Dataset {
    pub h5: H5Dataset,
    pub attributes: Attributes,
    pub shape: Vec<usize>,
    pub location: Location,
    pub chunk: Option<Vec<usize>>,
    pub raw_files: Vec<Found>,
    pub effort: Effort,
    pub datatype: Type,
    mappings: Option<Mappings<Arc<Source>>>,
}

/// A source of a virtual dataset. It keeps no file open, since there may be thousands.
pub struct Source {
    location: Location,
    shape: Vec<usize>,
    /// An error if the source holds strings.
    pub numbers: Result<Box<dyn Blocks>>,
}

/// The shape of a dataset's chunks. The crate allocates a whole chunk on the file's word and aborts
/// if the system refuses, so the limits and the system are asked here first.
fn checked_chunk(dataset: &H5Dataset, rank: usize, limits: &Limits) -> Result<Option<Vec<usize>>> {
    let Some(chunk) = dataset.chunk_dims() else { return Ok(None) };
    let chunk: Vec<_> = chunk.into_iter().map(|size| size as usize).collect();
    let words = format!("its chunks of {}", tuple(&chunk));
    if chunk.contains(&0) || chunk.len() != rank {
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
    // Asking costs system calls, which many datasets with ordinary chunks would notice.
    if bytes > 16 << 20 {
        require_room(bytes)?;
    }
    Ok(Some(chunk))
}

/// A fixed string without what pads it.
pub fn unpadded(slot: &[u8], padding: u8) -> &[u8] {
    match padding {
        SPACE_PADDED => slot.trim_ascii_end(),
        _ => slot.split(|&byte| byte == 0).next().unwrap_or_default(),
    }
}

/// Opens a dataset with its sources and theirs, each of them once.
struct Opener {
    effort: Effort,
    sources: HashMap<Identity, Arc<Source>>,
}

impl Opener {
    fn new(effort: Effort) -> Self {
        Self { effort, sources: HashMap::new() }
    }

    fn dataset(&mut self, location: &Location, level: usize) -> Result<Dataset> {
        if level > MOST_LEVELS {
            return Err(Error::corrupt("virtual datasets lead in a circle, or too far"));
        }
        let h5 = location.dataset()?;
        let effort = self.effort.clone();
        let open = |location: &Location| {
            self.source(location, level + 1).map(|source| (source.clone(), source.shape.clone()))
        };
        let mappings = is_virtual(&h5).then(|| Mappings::new(&h5, location, &effort, open));
        let mappings = mappings.transpose()?;
        let grown = || mappings.as_ref().map(|mappings| mappings.shape.clone());
        let shape = stated_shape(&h5)?.or_else(grown).unwrap_or_default();
        Ok(Dataset {
            attributes: Attributes::of_dataset(&h5)?,
            datatype: h5.datatype().map_err(foreign)?,
            chunk: checked_chunk(&h5, shape.len(), location.limits())?,
            raw_files: raw_files(&h5, product(&shape), location)?,
            location: location.clone(),
            shape,
            effort,
            mappings,
            h5,
        })
    }

    fn source(&mut self, location: &Location, level: usize) -> Result<Arc<Source>> {
        if let Some(known) = self.sources.get(&location.identity()) {
            return Ok(known.clone());
        }
        let dataset = self.dataset(location, level)?;
        let shape = with_an_axis(&dataset.shape);
        let source =
            Arc::new(Source { location: location.clone(), shape, numbers: dataset.blocks() });
        self.sources.insert(location.identity(), source.clone());
        Ok(source)
    }
}

impl Dataset {
    pub fn open(location: &Location) -> Result<Self> {
        Opener::new(Effort::new(&location.input)).dataset(location, 0)
    }

    fn bytes_with(&self, extra: usize) -> usize {
        product(&self.shape).saturating_mul(self.h5.element_size() + extra)
    }

    /// Fails unless all values may be held at once, each with `extra` bytes beside it.
    pub fn charge_whole(&self, extra: usize) -> Result<()> {
        let limits = self.location.limits();
        limits.check_record(self.bytes_with(0) as u64)?;
        limits
            .check_expansion(self.bytes_with(extra) as u64, self.location.input.stored_bytes())?;
        limits.check_room(self.bytes_with(extra))
    }

    /// The same before the crate reads all values in one call.
    pub fn charge_reading_whole(&self, extra: usize) -> Result<()> {
        self.charge_whole(extra)?;
        let chunks = self.chunk.as_ref().map(|chunk| Block::whole(&self.shape).cells(chunk).len());
        self.effort.charge(chunks.unwrap_or(0))
    }

    /// All values as they are stored.
    pub fn raw_bytes(&self) -> Result<Vec<u8>> {
        if self.mappings.is_some() {
            return Err(Error::unsupported("it is virtual, and holds neither numbers nor strings"));
        }
        self.charge_reading_whole(0)?;
        let bytes = self.h5.read_raw_bytes().map_err(foreign)?;
        self.location.input.check_size(self.location.home.as_ref())?;
        self.raw_files.iter().try_for_each(Found::check_size).map(|()| bytes)
    }

    pub fn item(self) -> Result<Item> {
        match self.datatype {
            Type::VarLenString { .. } | Type::FixedString { .. } => {
                self.strings().map(Item::Strings)
            }
            Type::Array { .. } => compound::of_arrays(&self),
            _ => self.array().map(Item::Numbers),
        }
    }

    fn strings(&self) -> Result<Vec<String>> {
        self.charge_reading_whole(FOR_A_STRING + self.h5.element_size())?;
        if self.shape.contains(&0) {
            return Ok(Vec::new());
        } else if let Some(mappings) = &self.mappings {
            return self.strings_of_sources(mappings);
        }
        let (strings, charset): (Vec<_>, _) = match self.datatype {
            Type::FixedString { size, padding, charset } => {
                let text = |slot: &[u8]| unpadded(slot, padding).to_vec();
                let bytes = self.h5.read_raw_bytes().map_err(foreign)?;
                (bytes.chunks_exact(size.max(1) as usize).map(text).collect(), charset)
            }
            Type::VarLenString { charset, .. } => (self.bytes_of_any_length()?, charset),
            _ => return Err(Error::unsupported("it holds no strings")),
        };
        let input = &self.location.input;
        input.check_size(self.location.home.as_ref())?;
        self.raw_files.iter().try_for_each(Found::check_size)?;
        let names = if charset == UTF8 { input.names.for_utf8() } else { input.names.clone() };
        Ok(strings.into_iter().map(|bytes| names.decode(&bytes).into_owned()).collect())
    }

    /// Each value is a u32 length and the place of the bytes, which any number of values may share.
    pub fn bytes_of_any_length(&self) -> Result<Vec<Vec<u8>>> {
        let places = self.h5.read_raw_bytes().map_err(foreign)?;
        let places = places.chunks_exact(self.h5.element_size().max(4));
        let lengths = places.map(|place| le::<u32>(place, 0) as usize);
        if lengths.clone().any(|len| len as u64 > self.location.input.stored_bytes()) {
            return Err(Error::corrupt("a string is longer than the file"));
        }
        let bytes: usize = lengths.sum();
        let limits = self.location.limits();
        limits.check_expansion(bytes as u64, self.location.input.stored_bytes())?;
        limits.check_room(bytes.saturating_mul(2))?;
        self.h5.read_vlen_bytes().map_err(foreign)
    }

    /// The strings of all sources go into one list, and the mappings move positions in that list.
    fn strings_of_sources(&self, mappings: &Mappings<Arc<Source>>) -> Result<Vec<String>> {
        let mut budget = MemoryBudget::new(*self.location.limits());
        let mut all = vec![String::new()];
        let mut positions: HashMap<Identity, Values> = HashMap::new();
        for source in mappings.sources() {
            if let Entry::Vacant(slot) = positions.entry(source.location.identity()) {
                let own =
                    Opener::new(self.effort.clone()).dataset(&source.location, 0)?.strings()?;
                budget.charge(own.iter().map(|text| FOR_A_STRING + text.len()).sum())?;
                let range = all.len() as u64..(all.len() + own.len()) as u64;
                if own.len() != product(&source.shape) {
                    return Err(Error::corrupt("a dataset is cut short"));
                }
                slot.insert(Vec::from_iter(range).into());
                all.extend(own);
            }
        }
        let whole = Block::whole(&mappings.shape);
        let mut chosen = Values::zeros(Dtype::U64, whole.value_count())?;
        mappings.fill(&whole, &mut chosen, |source, block| {
            let mut part = Values::zeros(Dtype::U64, block.value_count())?;
            let own = positions[&source.location.identity()].as_bytes();
            block.paste(&mut part, &Block::whole(&source.shape), own);
            Ok(part)
        })?;
        let text = |&position: &u64| {
            let text = &all[position as usize];
            budget.charge(text.len()).map(|()| text.clone())
        };
        chosen.as_slice().expect("that type was asked for").iter().map(text).collect()
    }

    /// What stands where a virtual dataset has no source, as the bytes of one value.
    fn filler(&self, number: NumberType) -> Result<Vec<u8>> {
        match self.h5.fill_value().map_err(foreign)? {
            FillValue::UserDefined(mut bytes) if bytes.iter().any(|&byte| byte != 0) => {
                if !number.is_plain || bytes.len() != number.dtype.size() {
                    return Err(Error::unsupported(
                        "it is virtual, with a fill value of an odd type",
                    ));
                } else if number.is_big_endian {
                    bytes.reverse();
                }
                Ok(bytes)
            }
            _ => Ok(vec![0; number.dtype.size()]),
        }
    }

    fn number_type(&self) -> Result<NumberType> {
        let number = NumberType::of(&self.datatype)?;
        let is_bool = number.dtype == Dtype::U8 && is_logical(&self.attributes);
        Ok(if is_bool && number.is_plain { NumberType::BOOL } else { number })
    }

    fn blocks(mut self) -> Result<Box<dyn Blocks>> {
        let number = self.number_type()?;
        Ok(match self.mappings.take() {
            Some(own) => Box::new(Virtual::new(own, number.dtype, self.filler(number)?)?),
            None => Box::new(Stored::new(self, number)?),
        })
    }

    pub fn array(self) -> Result<Array> {
        let input = self.location.input.clone();
        let stored = self.number_type()?.dtype;
        let categories = enumeration(&self.datatype);
        let packing = match input.options.as_stored || categories.is_some() {
            true => None,
            false => Packing::of(&self.attributes, stored)?,
        };
        let dtype = packing.as_ref().map_or(stored, |packing| packing.dtype);
        let note = packing.as_ref().map(Packing::note);
        let shape = with_an_axis(&self.shape);
        let is_scalar = self.shape.is_empty();
        let blocks = Unpacked { stored: self.blocks()?, packing };
        // Even one row takes all the chunks that it crosses, so the frame's count of rows is too low.
        let layer = Block::whole(&shape).with_range(0, 0..blocks.grain()[0].min(shape[0]));
        let layer_bytes = layer.value_count().saturating_mul(stored.size()) as u64;
        let mut array =
            match input.options.limits.check_expansion(layer_bytes, input.stored_bytes()) {
                Ok(()) => Blocked::new(blocks, dtype, &shape).array(),
                Err(error) => Array::deferred(dtype, &shape, || Err(error)),
            };
        array.is_scalar = is_scalar;
        array.categories = categories;
        array.warnings.extend(note);
        Ok(array)
    }

    /// An array that describes another, and whose values are all needed if those of the other are.
    /// `extra` is what is held beside each value then.
    pub fn part(self, extra: usize) -> Result<Array> {
        let input = self.location.input.clone();
        let bytes = self.bytes_with(extra);
        let array = self.array()?;
        let shape = array.shape.clone();
        Ok(Array::deferred(array.dtype, &shape, move || {
            input.options.limits.check_expansion(bytes as u64, input.stored_bytes())?;
            input.options.limits.check_room(bytes).map(|()| array)
        }))
    }

    /// All numbers, which describe some other array.
    pub fn load(self) -> Result<Values> {
        let limits = *self.location.limits();
        self.part(size_of::<u64>())?.load(&limits)
    }
}
