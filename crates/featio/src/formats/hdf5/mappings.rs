//! Virtual datasets. Each mapping takes a selection of a source dataset, and puts its values in
//! order into a selection of the virtual one. A later mapping overwrites an earlier one.

use std::ops::Range;

use rust_hdf5::format::messages::virtual_mapping::parse_source_name;
use rust_hdf5::{H5Dataset, Hyperslab, StorageLayout, VirtualMapping};

use super::effort::Effort;
use super::location::Location;
use super::selection::{Part, Selection};
use crate::base::error::{Error, Result};
use crate::base::values::{Dtype, Values};
use crate::base::wording::tuple;
use crate::format::kit::foreign::foreign;
use crate::format::kit::strided::Block;
use crate::records::product;

/// Values with gaps between them are read at once if that takes at most this many for each.
const MOST_SPREAD: usize = 8;

pub fn is_virtual(dataset: &H5Dataset) -> bool {
    matches!(dataset.storage_layout(), Ok(StorageLayout::Virtual))
}

fn grows(mapping: &VirtualMapping) -> bool {
    mapping.virtual_selection.unlim_dim().is_some()
}

/// The shape that a dataset's header states. A virtual dataset that grows with its sources has
/// none, and the crate would open those sources if it were asked.
pub fn stated_shape(dataset: &H5Dataset) -> Result<Option<Vec<usize>>> {
    if is_virtual(dataset) && dataset.virtual_mappings().map_err(foreign)?.iter().any(grows) {
        return Ok(None);
    } else if dataset.is_null() {
        return Ok(Some(vec![0]));
    }
    Ok(Some(dataset.shape().map_err(foreign)?.into_iter().map(|size| size as usize).collect()))
}

/// A scalar counts as a list of one value.
pub fn with_an_axis(shape: &[usize]) -> Vec<usize> {
    if shape.is_empty() { vec![1] } else { shape.to_vec() }
}

/// A name in a mapping, unless it is a pattern for any number of sources.
fn literal(name: &str) -> Result<String> {
    let parsed = parse_source_name(name).map_err(foreign)?;
    if parsed.nsubs() > 0 {
        let cause = format!(
            "it takes whichever sources match \"{name}\", so a missing one would go unnoticed"
        );
        return Err(Error::unsupported(cause));
    }
    Ok(parsed.build(0))
}

fn find_source(stored: &VirtualMapping, location: &Location) -> Result<Location> {
    let path = literal(&stored.source_dset_name)?;
    match &*literal(&stored.source_file_name)? {
        "." => location.at("").find(&path),
        name => location.other_file(name)?.find(&path),
    }
}

/// How many positions a source of `shape` has for the axis without end, if its selection has one.
fn endless_positions(selection: &rust_hdf5::Selection, shape: &[usize]) -> u64 {
    let rust_hdf5::Selection::Hyperslab { form: Hyperslab::Regular(pattern), .. } = selection
    else {
        return 0;
    };
    let size = pattern.unlim_dim().and_then(|axis| shape.get(axis));
    size.map_or(0, |&size| pattern.num_slices(size as u64))
}

struct Mapping<S> {
    /// The source's file and path, for messages.
    name: String,
    source: S,
    from: Selection,
    to: Selection,
}

/// A virtual dataset, whose sources are each an `S`.
pub struct Mappings<S> {
    all: Vec<Mapping<S>>,
    pub shape: Vec<usize>,
    effort: Effort,
}

/// The shape of a dataset that grows: as far as its mappings reach. The size of an axis that does
/// not grow is then only known if they reach its greatest size.
fn grown_shape<S>(
    dataset: &H5Dataset,
    stored: &[VirtualMapping],
    all: &[Mapping<S>],
) -> Result<Vec<usize>> {
    let reaches: Vec<_> = all.iter().map(|mapping| mapping.to.reach()).collect();
    let size = |(axis, greatest): (usize, Option<u64>)| {
        let reach = reaches.iter().filter_map(|reach| reach.get(axis)).max().map_or(0, |&own| own);
        let is_endless = stored.iter().any(|own| own.virtual_selection.unlim_dim() == Some(axis));
        (is_endless || greatest == Some(reach as u64)).then_some(reach).ok_or_else(|| {
            Error::unsupported("it grows with its sources, which do not fill its other axes")
        })
    };
    dataset.max_shape().map_err(foreign)?.into_iter().enumerate().map(size).collect()
}

impl<S> Mappings<S> {
    /// Fails unless every source is there and has what is taken from it. `open` gives a source
    /// and its shape.
    pub fn new(
        dataset: &H5Dataset,
        location: &Location,
        effort: &Effort,
        mut open: impl FnMut(&Location) -> Result<(S, Vec<usize>)>,
    ) -> Result<Self> {
        let stated = stated_shape(dataset)?.map(|shape| with_an_axis(&shape));
        let stored = dataset.virtual_mappings().map_err(foreign)?;
        let mut mapping = |stored: &VirtualMapping, name: String| {
            effort.charge(8)?;
            let (source, shape) = open(&find_source(stored, location)?)?;
            let endless = endless_positions(&stored.source_selection, &shape);
            let from = Selection::new(&stored.source_selection, endless, effort)?;
            let from = from.unwrap_or_else(|| Selection::all(&shape));
            let to = Selection::new(&stored.virtual_selection, endless, effort)?;
            let to = to.or_else(|| stated.as_deref().map(Selection::all));
            let fits = from.value_count() == 0 || from.fits(&shape);
            let Some(to) = to.filter(|to| fits && to.value_count() == from.value_count()) else {
                let cause = format!("its shape {} does not fit the virtual dataset", tuple(shape));
                return Err(Error::corrupt(cause));
            };
            Ok(Mapping { name, source, from, to })
        };
        let mut all = Vec::new();
        for stored in &stored {
            location.input.options.report(0, 0)?;
            let name = format!("{}:{}", stored.source_file_name, stored.source_dset_name);
            all.push(mapping(stored, name.clone()).map_err(|error| error.within(&name))?);
        }
        let shape = stated.map_or_else(|| grown_shape(dataset, &stored, &all), Ok)?;
        all.retain(|mapping| mapping.to.value_count() > 0);
        if !all.iter().all(|mapping| mapping.to.fits(&shape)) {
            return Err(Error::corrupt("it puts the values of a source outside its shape"));
        }
        Ok(Self { all, shape, effort: effort.clone() })
    }

    pub fn sources(&self) -> impl Iterator<Item = &S> {
        self.all.iter().map(|mapping| &mapping.source)
    }

    /// Overwrites those `values` of a block that have a source. `read` gives a block of a source.
    pub fn fill(
        &self,
        block: &Block,
        values: &mut Values,
        read: impl Fn(&S, &Block) -> Result<Values>,
    ) -> Result<()> {
        for mapping in &self.all {
            let Some(packed) = mapping.to.packed_within(block) else { continue };
            let read = |block: &Block| {
                self.effort
                    .charge_bytes(block.value_count().saturating_mul(values.dtype().size()))?;
                read(&mapping.source, block)
            };
            let taken = mapping.take(&packed, values.dtype(), &self.effort, read);
            let taken = taken.map_err(|error| error.within(&mapping.name))?;
            let (_, parts) = mapping.to.parts(&packed);
            self.effort.charge(parts.len())?;
            for part in parts {
                with_part(&taken, &packed, &part.packed, |own| {
                    block.paste(values, &part.stored, own)
                })?;
            }
        }
        Ok(())
    }
}

/// Hands `user` the bytes of a part of a block that has these values.
fn with_part(values: &Values, block: &Block, part: &Block, user: impl FnOnce(&[u8])) -> Result<()> {
    if part == block {
        user(values.as_bytes());
    } else {
        let mut own = Values::zeros(values.dtype(), part.value_count())?;
        part.paste(&mut own, block, values.as_bytes());
        user(own.as_bytes());
    }
    Ok(())
}

/// The first axis that has more than one position, and the values for each of those positions.
fn leading_axis(shape: &[usize]) -> (usize, usize) {
    let axis = shape.iter().position(|&size| size != 1).unwrap_or(0);
    (axis, product(&shape[axis + 1..]))
}

impl<S> Mapping<S> {
    /// The values for a packed block of `to`.
    fn take(
        &self,
        wanted: &Block,
        dtype: Dtype,
        effort: &Effort,
        read: impl Fn(&Block) -> Result<Values>,
    ) -> Result<Values> {
        let (from, to) = (self.from.packed_shape(), self.to.packed_shape());
        let is_long = |size: &&usize| **size != 1;
        if from.iter().filter(is_long).eq(to.iter().filter(is_long)) {
            let mut ranges = wanted.0.iter().zip(&to).filter(|(_, size)| is_long(size));
            let range = |size| match is_long(&size) {
                true => ranges.next().map_or(0..1, |(range, _)| range.clone()),
                false => 0..1,
            };
            return self.gather(&Block(from.iter().map(range).collect()), dtype, effort, read);
        }
        // The shapes differ, so only whole rows of either are a range of the values in order.
        let (to_axis, to_row) = leading_axis(&to);
        let (from_axis, from_row) = leading_axis(&from);
        let Range { start, end } = wanted.0[to_axis];
        let (first, last) = (start * to_row, end * to_row);
        let rows =
            Block::whole(&from).with_range(from_axis, first / from_row..last.div_ceil(from_row));
        let around = self.gather(&rows, dtype, effort, read)?;
        let mut values = Values::zeros(dtype, wanted.value_count())?;
        let whole_rows = Block::whole(&to).with_range(to_axis, start..end);
        wanted.paste(
            &mut values,
            &whole_rows,
            &around.as_bytes()[first % from_row * dtype.size()..],
        );
        Ok(values)
    }

    /// The values of a packed block of `from`.
    fn gather(
        &self,
        wanted: &Block,
        dtype: Dtype,
        effort: &Effort,
        read: impl Fn(&Block) -> Result<Values>,
    ) -> Result<Values> {
        let (around, parts) = self.from.parts(wanted);
        if parts.len() == 1 {
            return read(&around);
        }
        effort.charge(parts.len())?;
        let mut values = Values::zeros(dtype, wanted.value_count())?;
        let is_close = around.value_count() / MOST_SPREAD <= wanted.value_count();
        let all = is_close.then(|| read(&around)).transpose()?;
        for Part { stored, packed } in parts {
            let mut paste = |own: &[u8]| wanted.paste(&mut values, &packed, own);
            match &all {
                Some(all) => with_part(all, &around, &stored, paste)?,
                None => paste(read(&stored)?.as_bytes()),
            }
        }
        Ok(values)
    }
}
