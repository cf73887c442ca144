//! Arrow's five kinds of lists, as the values inside them.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, GenericListArray, GenericListViewArray, OffsetSizeTrait, UInt64Array,
};
use arrow_schema::{DataType, Field};
use arrow_select::take::take;

use crate::base::error::{Error, Place, Result};
use crate::base::memory::require_room;
use crate::format::kit::foreign::foreign;
use crate::records::Table;

/// The field of a list's items.
pub fn item_of(data_type: &DataType) -> Option<&Field> {
    match data_type {
        DataType::FixedSizeList(item, _)
        | DataType::List(item)
        | DataType::LargeList(item)
        | DataType::ListView(item)
        | DataType::LargeListView(item) => Some(item),
        _ => None,
    }
}

/// The type inside all lists.
pub fn innermost(data_type: &DataType) -> &DataType {
    item_of(data_type).map_or(data_type, |item| innermost(item.data_type()))
}

/// The length of each level of lists, where the type fixes it.
pub fn stated_lengths(mut data_type: &DataType) -> Vec<Option<usize>> {
    let mut lengths = Vec::new();
    while let Some(item) = item_of(data_type) {
        lengths.push(match data_type {
            DataType::FixedSizeList(_, len) => Some(*len as usize),
            _ => None,
        });
        data_type = item.data_type();
    }
    lengths
}

/// One level of lists.
struct Lists<'a> {
    array: &'a dyn Array,
    items: &'a ArrayRef,
    /// Where each list lies among the items.
    ranges: Vec<Range<usize>>,
}

impl<'a> Lists<'a> {
    fn of(array: &'a dyn Array) -> Result<Self> {
        require_room(array.len().saturating_mul(size_of::<Range<usize>>()))?;
        Ok(match array.data_type() {
            DataType::List(_) => Self::of_offsets(array.as_list::<i32>()),
            DataType::LargeList(_) => Self::of_offsets(array.as_list::<i64>()),
            DataType::ListView(_) => Self::of_views(array.as_list_view::<i32>()),
            DataType::LargeListView(_) => Self::of_views(array.as_list_view::<i64>()),
            DataType::FixedSizeList(_, len) => {
                let len = *len as usize;
                let ranges = (0..array.len()).map(|list| list * len..(list + 1) * len).collect();
                Self { array, items: array.as_fixed_size_list().values(), ranges }
            }
            other => return Err(Error::corrupt(format!("it holds {other} where lists belong"))),
        })
    }

    fn of_offsets<O: OffsetSizeTrait>(array: &'a GenericListArray<O>) -> Self {
        let ranges = array.offsets().windows(2).map(|ends| ends[0].as_usize()..ends[1].as_usize());
        Self { array, items: array.values(), ranges: ranges.collect() }
    }

    fn of_views<O: OffsetSizeTrait>(array: &'a GenericListViewArray<O>) -> Self {
        let range = |(start, len): (&O, &O)| start.as_usize()..start.as_usize() + len.as_usize();
        let ranges = array.offsets().iter().zip(array.sizes()).map(range);
        Self { array, items: array.values(), ranges: ranges.collect() }
    }

    /// The first of some lists that is missing or not as long as `expected` says, and what is wrong with it.
    fn fault(
        &self,
        mut among: Range<usize>,
        expected: impl Fn(usize) -> usize,
    ) -> Option<(usize, Error)> {
        let nulls = self.array.nulls();
        among.find_map(|list| {
            if nulls.is_some_and(|nulls| nulls.is_null(list)) {
                return Some((list, Error::corrupt("a row has no list of values")));
            }
            let (expected, found) = (expected(list), self.ranges[list].len());
            let differ = || format!("its lists differ in length: {expected} and {found}");
            (found != expected).then(|| (list, Error::unsupported(differ())))
        })
    }

    /// The items of all lists, end to end. Views may lie in any order, and may overlap.
    fn joined(self) -> Result<ArrayRef> {
        let start = self.ranges.first().map_or(0, |range| range.start);
        let end = self.ranges.last().map_or(0, |range| range.end);
        if self.ranges.windows(2).all(|pair| pair[0].end == pair[1].start) {
            return Ok(self.items.slice(start, end - start));
        }
        // Each item takes its position, in a vector that grows, and then its copy.
        let count = self.ranges.iter().map(Range::len).fold(0, usize::saturating_add);
        require_room(count.saturating_mul(32))?;
        let positions = self.ranges.into_iter().flatten().map(|position| position as u64);
        take(self.items, &UInt64Array::from_iter_values(positions), None).map_err(foreign)
    }
}

/// The lengths of the first list at each level. They are 0 where there is none and the type is silent.
pub fn first_lengths(array: &ArrayRef) -> Result<Vec<usize>> {
    let mut array = array.clone();
    let mut lengths = Vec::new();
    for stated in stated_lengths(array.data_type()) {
        let first = array.slice(0, array.len().min(1));
        array = Lists::of(&first)?.joined()?;
        lengths.push(stated.unwrap_or(array.len()));
    }
    Ok(lengths)
}

/// The values inside nested lists, which must have `lengths`. The first row is the record `first`.
pub fn unnest(array: &ArrayRef, lengths: &[usize], first: u64) -> Result<ArrayRef> {
    let mut array = array.clone();
    let mut lists_in_row = 1;
    for &length in lengths {
        let lists = Lists::of(&array)?;
        if let Some((list, fault)) = lists.fault(0..array.len(), |_| length) {
            let place = Place::record(first + (list / lists_in_row) as u64);
            return Err(fault.at(place));
        }
        array = lists.joined()?;
        lists_in_row *= length;
    }
    Ok(array)
}

/// The values inside nested lists and the shape of each row, whose own lists must form an array.
/// The first row is the record `first`.
pub fn with_shapes(array: &ArrayRef, first: u64) -> Result<(ArrayRef, Table<i64>)> {
    let stated = stated_lengths(array.data_type());
    require_room(array.len().saturating_mul(8 * stated.len() + 16))?;
    let mut shapes = Table { width: stated.len(), cells: vec![0; array.len() * stated.len()] };
    // Where the lists of each row end, among those of the level.
    let mut ends: Vec<_> = (1..=array.len()).collect();
    let mut array = array.clone();
    for (level, stated) in stated.into_iter().enumerate() {
        let lists = Lists::of(&array)?;
        let (mut start, mut items) = (0, 0);
        for (row, end) in ends.iter_mut().enumerate() {
            let count = *end - start;
            let length = if count > 0 { lists.ranges[start].len() } else { stated.unwrap_or(0) };
            if let Some((_, fault)) = lists.fault(start..*end, |_| length) {
                return Err(fault.at(Place::record(first + row as u64)));
            }
            shapes.cells[row * shapes.width + level] = length as i64;
            items += count * length;
            start = std::mem::replace(end, items);
        }
        array = lists.joined()?;
    }
    Ok((array, shapes))
}

/// The values inside nested lists of any lengths, and where those of each row end.
pub fn flattened(array: &ArrayRef) -> Result<(ArrayRef, Vec<usize>)> {
    let mut array = array.clone();
    let mut ends: Vec<_> = (1..=array.len()).collect();
    while item_of(array.data_type()).is_some() {
        let mut lists = Lists::of(&array)?;
        let mut starts = vec![0];
        for (list, range) in lists.ranges.iter_mut().enumerate() {
            if array.is_null(list) {
                range.end = range.start;
            }
            starts.push(starts[list] + range.len());
        }
        ends.iter_mut().for_each(|end| *end = starts[*end]);
        array = lists.joined()?;
    }
    Ok((array, ends))
}

/// The values inside one level of lists, whose lengths the column `shape` gives row by row.
pub fn unlist(array: &ArrayRef, length: impl Fn(usize) -> usize, first: u64) -> Result<ArrayRef> {
    let lists = Lists::of(array)?;
    match lists.fault(0..array.len(), length) {
        Some((row, _)) => Err(misfit().at(Place::record(first + row as u64))),
        None => lists.joined(),
    }
}

pub fn misfit() -> Error {
    Error::corrupt("the column \"shape\" does not fit \"data\"")
}
