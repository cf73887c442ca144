//! Some rows of a batch, as arrays. The crate's reader can only give all rows.
//!
//! | Array | Buffers, after a bit for each row that says whether it is there |
//! | --- | --- |
//! | Numbers, booleans, keys to a dictionary | the values |
//! | Strings | where each starts and the last ends, and their bytes |
//! | String views | 16 bytes for each, and any number of buffers for the long ones |
//! | Lists | where each starts among the child's rows, and where the last ends |
//! | List views | where each starts, and their lengths |
//! | Lists of one length, structs | none |
//!
//! Offsets are widened to 64 bits, text is left as bytes and keys are looked up, so an array's type
//! is not always its field's.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::builder::BinaryViewBuilder;
use arrow_array::{Array, ArrayRef, BooleanArray, NullArray, make_array, new_null_array};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow_data::{ArrayData, ArrayDataBuilder};
use arrow_schema::{DataType, Field, FieldRef};
use arrow_select::take::{TakeOptions, take};
use bytes::Bytes;

use super::super::cells::{is_text, number_type};
use super::body::{Body, Position};
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::base::memory::require_room;
use crate::format::kit::foreign::foreign;
use crate::format::le;

/// The bytes of a string's view: its length, and then the string itself if it fits. Otherwise its
/// first four bytes follow, and its buffer and its place there.
pub const VIEW: usize = 16;
const LONGEST_INLINE: usize = 12;

pub struct ArrayReader<'a> {
    pub body: &'a Body,
    /// The entries of each dictionary, by its id.
    pub dictionaries: &'a HashMap<i64, ArrayRef>,
    pub limits: &'a Limits,
}

/// The id of a field's dictionary.
pub fn dictionary_id(field: &Field) -> Option<i64> {
    // The crate wants to drop the id from its fields, and has no other place for it yet.
    #[allow(deprecated)]
    field.dict_id()
}

fn offset_size(data_type: &DataType) -> usize {
    use DataType::*;
    if matches!(data_type, LargeUtf8 | LargeBinary | LargeList(_) | LargeListView(_)) {
        8
    } else {
        4
    }
}

fn field_for(array: &ArrayRef) -> FieldRef {
    Arc::new(Field::new_list_field(array.data_type().clone(), true))
}

/// Offsets that count from `start`.
fn rebased(offsets: &[usize], start: usize) -> Buffer {
    offsets.iter().map(|offset| offset.wrapping_sub(start) as i64).collect()
}

/// The least range that holds these.
fn around(ranges: impl Iterator<Item = Range<usize>>) -> Range<usize> {
    ranges.reduce(|all, own| all.start.min(own.start)..all.end.max(own.end)).unwrap_or_default()
}

impl ArrayReader<'_> {
    /// Some rows of each of the body's fields.
    pub fn arrays(&self, fields: &[FieldRef], rows: &Range<usize>) -> Result<Vec<ArrayRef>> {
        self.siblings(fields, Position::default(), rows)
    }

    fn siblings(
        &self,
        fields: &[FieldRef],
        mut at: Position,
        rows: &Range<usize>,
    ) -> Result<Vec<ArrayRef>> {
        let mut arrays = Vec::new();
        for field in fields {
            arrays.push(self.array(field, at, rows)?);
            at = self.body.past(at, field.data_type());
        }
        Ok(arrays)
    }

    /// Some of the items of a buffer, which have `size` bytes each.
    fn items(&self, buffer: usize, items: &Range<usize>, size: usize) -> Result<Bytes> {
        let start = items.start.saturating_mul(size) as u64;
        let len = items.len().saturating_mul(size) as u64;
        let part = self.body.buffer(buffer)?.slice(start, len);
        if part.len() < len || items.end < items.start {
            return Err(self.body.damaged());
        }
        self.limits.check_memory(len)?;
        part.read()
    }

    fn bits(&self, buffer: usize, rows: &Range<usize>) -> Result<BooleanBuffer> {
        let bytes = self.items(buffer, &(rows.start / 8..rows.end.div_ceil(8)), 1)?;
        Ok(BooleanBuffer::new(bytes.into(), rows.start % 8, rows.len()))
    }

    /// Integers that count or locate something.
    fn counts(&self, buffer: usize, rows: &Range<usize>, size: usize) -> Result<Vec<usize>> {
        let count = |bytes: &[u8]| {
            let stored = if size == 8 { le::<i64>(bytes, 0) } else { le::<i32>(bytes, 0).into() };
            usize::try_from(stored).map_err(|_| self.body.damaged())
        };
        let bytes = self.items(buffer, rows, size)?;
        require_room(rows.len() * 3 * size_of::<usize>())?;
        bytes.chunks_exact(size).map(count).collect()
    }

    /// The offsets of some rows, counted from the first, and the range that they span.
    fn offsets(
        &self,
        buffer: usize,
        rows: &Range<usize>,
        size: usize,
    ) -> Result<(Buffer, Range<usize>)> {
        // An array without rows need not have any offset.
        let offsets = match rows.is_empty() {
            true => vec![0],
            false => self.counts(buffer, &(rows.start..rows.end + 1), size)?,
        };
        Ok((rebased(&offsets, offsets[0]), offsets[0]..offsets[rows.len()]))
    }

    fn array(&self, field: &Field, at: Position, rows: &Range<usize>) -> Result<ArrayRef> {
        use DataType::*;
        let data_type = field.data_type();
        let node = self.body.nodes[at.node];
        if rows.end < rows.start || !usize::try_from(node.length()).is_ok_and(|len| rows.end <= len)
        {
            return Err(self.body.damaged());
        }
        self.limits.check_memory(rows.len() as u64)?;
        let values = at.buffer + 1;
        let builder = match data_type {
            Boolean => BooleanArray::new(self.bits(values, rows)?, None).into_data().into_builder(),
            Dictionary(keys, _) => self.numbers(keys, values, rows)?,
            _ if data_type.is_numeric() => self.numbers(data_type, values, rows)?,
            Utf8 | LargeUtf8 | Binary | LargeBinary => {
                let (offsets, bytes) = self.offsets(values, rows, offset_size(data_type))?;
                let bytes = self.items(values + 1, &bytes, 1)?.into();
                ArrayData::builder(LargeBinary).buffers(vec![offsets, bytes])
            }
            Utf8View | BinaryView => self.string_views(data_type, at, rows)?,
            FixedSizeList(item, _) | List(item) | LargeList(item) => {
                self.lists(data_type, item, at, rows)?
            }
            ListView(item) | LargeListView(item) => self.list_views(data_type, item, at, rows)?,
            Struct(fields) => {
                let members = self.siblings(fields, self.body.inside(at, data_type), rows)?;
                ArrayData::builder(Struct(members.iter().map(field_for).collect()))
                    .child_data(members.iter().map(|member| member.to_data()).collect())
            }
            // No other type is ever used, but one may lie in a struct beside what is.
            _ => return Ok(Arc::new(NullArray::new(rows.len()))),
        };
        let nulls = self.nulls(at, rows)?;
        let built = builder.len(rows.len()).nulls(nulls).align_buffers(true).build();
        self.looked_up(field, make_array(built.map_err(foreign)?))
    }

    fn nulls(&self, at: Position, rows: &Range<usize>) -> Result<Option<NullBuffer>> {
        let has_nulls = self.body.nodes[at.node].null_count() != 0;
        has_nulls.then(|| self.bits(at.buffer, rows).map(NullBuffer::new)).transpose()
    }

    fn numbers(
        &self,
        data_type: &DataType,
        buffer: usize,
        rows: &Range<usize>,
    ) -> Result<ArrayDataBuilder> {
        let size = data_type.primitive_width().ok_or_else(|| self.body.damaged())?;
        Ok(ArrayData::builder(data_type.clone()).add_buffer(self.items(buffer, rows, size)?.into()))
    }

    /// The entries in place of an array of keys, if the field has a dictionary.
    fn looked_up(&self, field: &Field, array: ArrayRef) -> Result<ArrayRef> {
        let DataType::Dictionary(_, entry_type) = field.data_type() else { return Ok(array) };
        // Entries that are lists are never used, and each row would get a copy of one.
        if !is_text(entry_type) && number_type(entry_type).is_none() {
            return Ok(Arc::new(NullArray::new(array.len())));
        }
        require_room(array.len() * VIEW)?;
        if array.null_count() == array.len() {
            return Ok(new_null_array(entry_type, array.len()));
        }
        let entries = dictionary_id(field).and_then(|id| self.dictionaries.get(&id));
        let entries = entries.ok_or_else(|| self.body.damaged())?;
        take(entries, &array, Some(TakeOptions { check_bounds: true })).map_err(foreign)
    }

    fn lists(
        &self,
        data_type: &DataType,
        item: &Field,
        at: Position,
        rows: &Range<usize>,
    ) -> Result<ArrayDataBuilder> {
        let inside = self.body.inside(at, data_type);
        if let DataType::FixedSizeList(_, len) = *data_type {
            let item_of = |row: usize| row.saturating_mul(len as usize);
            let items = self.array(item, inside, &(item_of(rows.start)..item_of(rows.end)))?;
            let builder = ArrayData::builder(DataType::FixedSizeList(field_for(&items), len));
            return Ok(builder.add_child_data(items.to_data()));
        }
        let (offsets, span) = self.offsets(at.buffer + 1, rows, offset_size(data_type))?;
        let items = self.array(item, inside, &span)?;
        let builder = ArrayData::builder(DataType::LargeList(field_for(&items)));
        Ok(builder.add_buffer(offsets).add_child_data(items.to_data()))
    }

    fn list_views(
        &self,
        data_type: &DataType,
        item: &Field,
        at: Position,
        rows: &Range<usize>,
    ) -> Result<ArrayDataBuilder> {
        let starts = self.counts(at.buffer + 1, rows, offset_size(data_type))?;
        let lengths = self.counts(at.buffer + 2, rows, offset_size(data_type))?;
        let span = around(starts.iter().zip(&lengths).map(|(&start, len)| start..start + len));
        let items = self.array(item, self.body.inside(at, data_type), &span)?;
        Ok(ArrayData::builder(DataType::LargeListView(field_for(&items)))
            .buffers(vec![rebased(&starts, span.start), rebased(&lengths, 0)])
            .add_child_data(items.to_data()))
    }

    fn string_views(
        &self,
        data_type: &DataType,
        at: Position,
        rows: &Range<usize>,
    ) -> Result<ArrayDataBuilder> {
        let views = self.items(at.buffer + 1, rows, VIEW)?;
        let nulls = self.nulls(at, rows)?;
        // The view of a missing string may hold anything.
        let views = views.chunks_exact(VIEW).enumerate().map(|(row, view)| match &nulls {
            Some(nulls) if nulls.is_null(row) => &[0; VIEW][..],
            _ => view,
        });
        let word = |view: &[u8], index: usize| le::<u32>(view, 4 * index) as usize;
        let range = |view: &[u8]| word(view, 3)..word(view, 3) + word(view, 0);
        let mut spans: HashMap<usize, Range<usize>> = HashMap::new();
        for view in views.clone().filter(|view| word(view, 0) > LONGEST_INLINE) {
            let span = spans.entry(word(view, 2)).or_insert(range(view));
            *span = around([span.clone(), range(view)].into_iter());
        }
        let buffers = at.buffer + 2..self.body.inside(at, data_type).buffer;
        require_room(rows.len() * VIEW)?;
        let mut strings = BinaryViewBuilder::with_capacity(rows.len());
        let mut blocks = HashMap::new();
        for (&index, span) in &spans {
            let buffer = buffers.clone().nth(index).ok_or_else(|| self.body.damaged())?;
            blocks.insert(index, strings.append_block(self.items(buffer, span, 1)?.into()));
        }
        for view in views {
            let len = word(view, 0);
            let index = word(view, 2);
            if len <= LONGEST_INLINE {
                strings.append_value(&view[4..][..len]);
            } else {
                let start = word(view, 3) - spans[&index].start;
                strings
                    .try_append_view(blocks[&index], start as u32, len as u32)
                    .map_err(foreign)?;
            }
        }
        Ok(strings.finish().into_data().into_builder())
    }
}
