//! Writing one dataset.
//!
//! A node of a chunk B-tree is `TREE`, the byte 1, its level as u8, its number of children as u16,
//! the addresses of its two neighbours, and then keys and children in turn, with a key at either end.
//! A key is a chunk's u32 stored size, a u32 mask of skipped filters, and a u64 offset for each axis
//! and for the bytes of one value.

use rust_hdf5::format::global_heap::{GlobalHeapCollection, encode_vlen_reference};
use rust_hdf5::format::messages::data_layout::DataLayoutMessage;
use rust_hdf5::format::messages::dataspace::DataspaceMessage;
use rust_hdf5::format::messages::{
    MSG_DATA_LAYOUT, MSG_DATASPACE, MSG_DATATYPE, MSG_FILL_VALUE, MSG_FILTER_PIPELINE,
};
use rust_hdf5::{DatatypeMessage as Type, FilterPipeline, LibverBound};

use super::output::{NO_ADDRESS, Output, SIZES};
use super::types::hdf5_type;
use crate::base::error::{Error, Result};
use crate::base::memory::require_room;
use crate::base::values::Dtype;
use crate::format::field;
use crate::format::kit::array::Array;
use crate::format::kit::deflating::{LEVEL, Packing, deflate_parts, worth_deflating};
use crate::format::kit::foreign::foreign;
use crate::records::product;

/// The size of HDF5's default chunk cache.
const CHUNK: usize = 1 << 20;

/// HDF5's default for the children of a chunk node.
const NODE_CHILDREN: usize = 64;
const MOST_AXES: usize = 32;
/// The crate goes through a heap for each string that it adds, so each heap stays small.
const STRINGS_IN_A_HEAP: usize = 256;

/// A chunk, or a node above chunks.
#[derive(Clone, Copy)]
struct Child {
    first_row: u64,
    /// The stored size of the chunk that starts at that row.
    size: u32,
    address: u64,
}

/// Chunks of whole rows.
struct Chunks {
    rows: usize,
    compress: bool,
    /// The bytes of one chunk.
    bytes: usize,
    /// The values that fill no chunk yet, or too few to keep all threads busy deflating them.
    waiting: Vec<u8>,
    written: Vec<Child>,
}

impl Chunks {
    /// Writes values that fill some chunks.
    fn write(&mut self, values: &[u8], output: &mut Output) -> Result<()> {
        let run = output.progress.clone();
        let mut note = |address: u64, size: usize| {
            let first_row = (self.written.len() * self.rows) as u64;
            self.written.push(Child { first_row, size: field(size, "a record size")?, address });
            Ok(())
        };
        if self.compress {
            let append = |packed: &[u8]| note(output.append(packed)?, packed.len());
            return deflate_parts((values, self.bytes), Packing::Zlib, &run, append);
        }
        let start = output.append(values)?;
        (0..values.len()).step_by(self.bytes).try_for_each(|at| note(start + at as u64, self.bytes))
    }

    /// Writes what is waiting. If that does not fill its chunks, they must be the last.
    fn flush(&mut self, output: &mut Output) -> Result<()> {
        let mut waiting = std::mem::take(&mut self.waiting);
        waiting.resize(waiting.len().next_multiple_of(self.bytes), 0);
        self.write(&waiting, output)?;
        waiting.clear();
        self.waiting = waiting;
        Ok(())
    }

    fn push(&mut self, mut values: &[u8], output: &mut Output) -> Result<()> {
        let round =
            if self.compress { worth_deflating(self.bytes, &output.progress) } else { self.bytes };
        while !values.is_empty() {
            let whole_rounds = values.len() / round * round;
            if self.waiting.is_empty() && whole_rounds > 0 {
                self.write(values.split_off(..whole_rounds).unwrap_or_default(), output)?;
                continue;
            }
            let room = values.len().min(round - self.waiting.len());
            self.waiting.extend(values.split_off(..room).unwrap_or_default());
            if self.waiting.len() == round {
                self.flush(output)?;
            }
        }
        Ok(())
    }

    /// Writes the B-tree of a dataset of `rank` axes, and gives its root.
    fn tree(self, rank: usize, output: &mut Output) -> Result<u64> {
        let node_bytes = 24 + NODE_CHILDREN * 8 + (NODE_CHILDREN + 1) * 8 * (rank + 2);
        let last =
            Child { first_row: (self.written.len() * self.rows) as u64, size: 0, address: 0 };
        let key =
            |child: &Child| [&[child.size.into(), child.first_row], &vec![0; rank][..]].concat();
        let mut children = self.written;
        let mut level = 0;
        loop {
            let mut parents = Vec::new();
            for (index, own) in children.chunks(NODE_CHILDREN).enumerate() {
                let next = children.get((index + 1) * NODE_CHILDREN);
                let left = if index == 0 { NO_ADDRESS } else { output.end - node_bytes as u64 };
                let right = next.map_or(NO_ADDRESS, |_| output.end + node_bytes as u64);
                let mut words = vec![left, right];
                for child in own {
                    words.extend(key(child).into_iter().chain([child.address]));
                }
                words.extend(key(next.unwrap_or(&last)));
                let start = [1, level, own.len() as u8, 0];
                let mut node = [b"TREE", &start, bytemuck::cast_slice(&words)].concat();
                node.resize(node_bytes, 0);
                parents.push(Child { address: output.append(&node)?, ..own[0] });
            }
            if parents.len() <= 1 {
                return Ok(parents.pop().map_or(NO_ADDRESS, |root| root.address));
            }
            children = parents;
            level += 1;
        }
    }
}

/// A dataset whose values come front to back. Nothing else may be written until it is finished.
pub struct NewDataset {
    datatype: Type,
    /// The shape of a row.
    row: Vec<usize>,
    row_bytes: usize,
    start: u64,
    bytes: usize,
    chunks: Option<Chunks>,
}

fn wide(sizes: &[usize]) -> Vec<u64> {
    sizes.iter().map(|&size| size as u64).collect()
}

pub fn check_axes(count: usize) -> Result<()> {
    match count > MOST_AXES {
        true => Err(Error::unsupported(format!("hdf5 holds at most {MOST_AXES} axes"))),
        false => Ok(()),
    }
}

pub fn check_strings(strings: &[String]) -> Result<()> {
    match strings.iter().find(|text| text.contains('\0')) {
        Some(text) => {
            Err(Error::unsupported(format!("hdf5 would end the string {text:?} at its NUL")))
        }
        None => Ok(()),
    }
}

impl NewDataset {
    fn of_type(datatype: Type, row: &[usize], output: &Output) -> Result<Self> {
        check_axes(row.len() + 1)?;
        let row_bytes = product(row).saturating_mul(datatype.element_size_ctx(&SIZES) as usize);
        Ok(Self { datatype, row: row.into(), row_bytes, start: output.end, bytes: 0, chunks: None })
    }

    /// A dataset of records, whose number is known only at its end.
    pub fn of_records(dtype: Dtype, row: &[usize], output: &Output) -> Result<Self> {
        if row.contains(&0) {
            return Err(Error::unsupported("hdf5 cannot hold empty records"));
        }
        Self::of_type(hdf5_type(dtype), row, output)
    }

    /// Stores the rows in chunks of at most `expected` bytes, so that small files stay small.
    pub fn in_chunks(self, expected: usize, compress: bool) -> Result<Self> {
        require_room(self.row_bytes.saturating_mul(3))?;
        let rows = (expected.min(CHUNK) / self.row_bytes).max(1);
        let chunks = Chunks {
            rows,
            compress,
            bytes: rows * self.row_bytes,
            waiting: Vec::new(),
            written: Vec::new(),
        };
        Ok(Self { chunks: Some(chunks), ..self })
    }

    pub fn push(&mut self, bytes: &[u8], output: &mut Output) -> Result<()> {
        self.bytes += bytes.len();
        match &mut self.chunks {
            Some(chunks) => chunks.push(bytes, output),
            None => output.append(bytes).map(drop),
        }
    }

    /// Ends a dataset of records. If it `may_grow`, other programs can append to it.
    pub fn finish(self, name: &str, may_grow: bool, output: &mut Output) -> Result<()> {
        let shape = wide(&[&[self.bytes / self.row_bytes], &self.row[..]].concat());
        let mut space = DataspaceMessage::simple(&shape);
        if may_grow {
            space.max_dims = Some([&[u64::MAX], &shape[1..]].concat());
        }
        self.finish_as(name, &space, output)
    }

    fn finish_as(self, name: &str, space: &DataspaceMessage, output: &mut Output) -> Result<()> {
        let mut messages = vec![
            (MSG_DATASPACE, space.encode(&SIZES)),
            (MSG_DATATYPE, self.datatype.encode_at(&SIZES, LibverBound::V18)),
        ];
        let (allocation, layout) = match self.chunks {
            None if self.bytes == 0 => (2, DataLayoutMessage::contiguous_unallocated(3, 0)),
            None => (2, DataLayoutMessage::contiguous(3, self.start, self.bytes as u64)),
            Some(mut chunks) => {
                chunks.flush(output)?;
                if chunks.compress {
                    let filters = FilterPipeline::deflate(LEVEL.into());
                    messages.push((MSG_FILTER_PIPELINE, filters.encode()));
                }
                let size = self.datatype.element_size_ctx(&SIZES) as usize;
                let chunk = wide(&[&[chunks.rows], &self.row[..], &[size]].concat());
                let root = chunks.tree(self.row.len() + 1, output)?;
                (3, DataLayoutMessage::chunked_v3_btree_v1(chunk, root))
            }
        };
        // Version 3 with HDF5's defaults: room is taken late (2) or chunk by chunk (3), and is
        // filled only if a fill value is set (8).
        messages.push((MSG_FILL_VALUE, vec![3, allocation | 8]));
        messages.push((MSG_DATA_LAYOUT, layout.encode(&SIZES)));
        output.add_dataset(name, messages)
    }
}

pub fn write_numbers(name: &str, array: Array, compress: bool, output: &mut Output) -> Result<()> {
    let mut dataset = NewDataset::of_type(hdf5_type(array.dtype), &array.shape[1..], output)?;
    let bytes = dataset.row_bytes.saturating_mul(array.shape[0]);
    if compress && bytes > 0 && !array.is_scalar {
        dataset = dataset.in_chunks(bytes, true)?;
    }
    let space = match array.is_scalar {
        true => DataspaceMessage::scalar(),
        false => DataspaceMessage::simple(&wide(&array.shape)),
    };
    array.for_each_part(|part| {
        output.progress.report(0, 0)?;
        dataset.push(part, output)
    })?;
    dataset.finish_as(name, &space, output)
}

/// The texts go into heaps, and the dataset has the place of each.
pub fn write_strings(name: &str, strings: &[String], output: &mut Output) -> Result<()> {
    check_strings(strings)?;
    require_room(32 * strings.len())?;
    let mut places = Vec::new();
    for texts in strings.chunks(STRINGS_IN_A_HEAP) {
        output.progress.report(0, 0)?;
        require_room(texts.iter().map(|text| 2 * text.len()).sum())?;
        let mut heap = GlobalHeapCollection::new();
        for text in texts {
            let index = heap.add_object(text.as_bytes().into()).map_err(foreign)?;
            let len = field(text.len(), "a string's length")?;
            places.extend(encode_vlen_reference(len, output.end, index.into(), &SIZES));
        }
        output.append(&heap.encode(&SIZES))?;
    }
    let mut dataset = NewDataset::of_type(Type::vlen_string_utf8(), &[], output)?;
    dataset.push(&places, output)?;
    dataset.finish(name, false, output)
}
