//! Reading HDF5 datasets a few rows at a time.

use std::ops::Range;
use std::sync::Arc;

use rust_hdf5::format::messages::datatype::DatatypeMessage;
use rust_hdf5::{H5Dataset, H5File};

use super::FEATURES;
use crate::error::{Error, Result};
use crate::formats::arrays::named::{Array, DATA, Described, pick, stored_source};
use crate::formats::arrays::{foreign, guarded};
use crate::formats::contract::*;
use crate::records::{Data, Sources, Tally, product};
use crate::source::Reader;
use crate::values::{Dtype, Values};
use crate::wording::natural_paths;

/// A dataset of numbers.
struct Numbers {
    dataset: H5Dataset,
    dtype: Dtype,
    shape: Vec<usize>,
}

impl Numbers {
    fn open(file: &H5File, name: &str) -> Result<Self> {
        let dataset = file.dataset(name).map_err(foreign)?;
        let dtype = match dataset.datatype().map_err(foreign)? {
            DatatypeMessage::FixedPoint { size, signed, .. } => {
                Dtype::of(if signed { 'i' } else { 'u' }, size as usize)
            }
            DatatypeMessage::FloatingPoint { size, .. } => Dtype::of('f', size as usize),
            _ => None,
        };
        let dtype = dtype.ok_or_else(|| {
            Error::unsupported(format!("\"{name}\" is not an array of integers or floats"))
        })?;
        let shape =
            dataset.shape().map_err(foreign)?.into_iter().map(|size| size as usize).collect();
        Ok(Self { dataset, dtype, shape })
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
                crate::transform::cast(&read!(f32), Dtype::F16, &mut Tally::default(), |_| 0)?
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

    /// The bytes of a piece: whole chunks, so that none is inflated again and again.
    fn piece_bytes(&self, least: usize) -> usize {
        let rows = self.dataset.chunk_dims().and_then(|chunk| chunk.first().copied()).unwrap_or(1)
            as usize;
        let bytes = product(
            &[&[rows, self.dtype.size()], self.shape.get(1..).unwrap_or_default()].concat(),
        )
        .max(1);
        least.max(1 << 20).checked_next_multiple_of(bytes).unwrap_or(usize::MAX).min(64 << 20)
    }

    /// Cuts the dataset into the records of `array`.
    fn cutter(self, array: Arc<Described>, least: usize) -> Cutter {
        let mut pieces = array.pieces(self.piece_bytes(least));
        Box::new(move |_| {
            let Some((records, values)) = pieces.next() else { return Ok(None) };
            let rows = if array.schema.width().is_some() { records.clone() } else { values };
            Ok(Some(Piece::ready(array.chunk(records, Data::Owned(guarded(|| self.read(rows))?)))))
        })
    }
}

fn fetch(file: &H5File, name: &str, context: &Context) -> Result<Option<Array>> {
    let dataset = file.dataset(name).map_err(foreign)?;
    let count = dataset.total_elements().map_err(foreign)?;
    context.options.limits.check_record(count.saturating_mul(32))?;
    Ok(match dataset.datatype().map_err(foreign)? {
        DatatypeMessage::FixedPoint { .. } => {
            let numbers = Numbers::open(file, name)?;
            let values = numbers.read(0..numbers.shape.first().copied().unwrap_or(1))?;
            Some(Array::Numbers(numbers.shape, values))
        }
        DatatypeMessage::VarLenString { .. } | DatatypeMessage::FixedString { .. } => {
            Some(Array::Strings(dataset.read_strings().map_err(foreign)?))
        }
        _ => None,
    })
}

/// All videos of an ActivityNet file, each as a source.
fn videos(file: H5File, names: Vec<String>, context: &Context) -> Result<Scan> {
    let (mut parts, mut count) = (Vec::new(), 0);
    for name in names {
        let numbers = Numbers::open(&file, &name)?;
        let mut array = Described::plain(numbers.dtype, &numbers.shape, context)?;
        let source = stored_source(
            name[..name.len() - FEATURES.len()].trim_end_matches('/'),
            context.source_prefix,
        );
        array.columns.sources = Sources::single(source, array.columns.len);
        count += array.columns.len as u64;
        parts.push((name, Arc::new(array)));
    }
    let (first, least) = (parts[0].1.clone(), context.piece);
    let (mut parts, mut current) = (parts.into_iter(), None::<Cutter>);
    let cutter = Box::new(move |reader: &mut Reader| {
        loop {
            if let Some(piece) =
                current.as_mut().map(|cutter| cutter(reader)).transpose()?.flatten()
            {
                return Ok(Some(piece));
            }
            let Some((name, array)) = parts.next() else { return Ok(None) };
            current = Some(guarded(|| Ok(Numbers::open(&file, &name)?.cutter(array, least)))?);
        }
    });
    Ok(Scan { count: Some(count), ..first.scan(cutter) })
}

pub fn scan(reader: &mut Reader, context: &Context) -> Result<Scan> {
    header_bytes(reader, 8, context)?;
    let disk = reader.rest()?.to_disk()?;
    let mut scan = guarded(|| {
        let file = H5File::options().no_locking().open(disk.path()).map_err(foreign)?;
        let mut names: Vec<_> = file
            .dataset_names()
            .iter()
            .flatten()
            .map(|name| name.trim_start_matches('/').to_owned())
            .collect();
        names.sort_by(|a, b| natural_paths(a, b));
        let is_video =
            |name: &String| name.rsplit_once('/').is_some_and(|(_, last)| last == FEATURES);
        if context.options.key.is_none() && !names.is_empty() && names.iter().all(is_video) {
            return videos(file, names, context);
        }
        let key = pick(&names.iter().map(String::as_str).collect::<Vec<_>>(), context)?;
        let numbers = Numbers::open(&file, key)?;
        context.options.limits.check_rank(numbers.shape.len())?;
        let mut array = Described::plain(numbers.dtype, &numbers.shape, context)?;
        if key == DATA {
            let present = |name: &str| names.iter().any(|own| own == name);
            array = array.with_columns(context, |name| {
                if present(name) { fetch(&file, name, context) } else { Ok(None) }
            })?;
        }
        let array = Arc::new(array);
        Ok(array.scan(numbers.cutter(array.clone(), context.piece)))
    })?;
    // A spooled copy must outlast the reading.
    let mut cutter = scan.cutter;
    scan.cutter = Box::new(move |reader| {
        let _kept = &disk;
        cutter(reader)
    });
    Ok(scan)
}
