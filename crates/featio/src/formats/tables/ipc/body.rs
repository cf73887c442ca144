//! The buffers of some fields of a batch.
//!
//! A batch's metadata has three lists, through which its arrays go in order, each before its
//! children: their lengths (nodes), where their buffers lie, and how many buffers of text each
//! array of string views has. If a body is compressed, each buffer starts with its full length as
//! i64, or with -1 if it was left as it is.

use std::io::{self, Read, Write};
use std::ops::Range;

use arrow_ipc::{CompressionType, FieldNode, MetadataVersion};
use arrow_schema::{DataType, FieldRef, UnionMode};
use bytes::Bytes;
use lz4_flex::frame::FrameDecoder;

use super::message::damaged;
use crate::base::error::{Error, Result};
use crate::base::memory::no_memory;
use crate::format::kit::foreign::foreign;
use crate::format::le;
use crate::source::{Region, Spool};

/// The bytes of a compressed buffer's full length.
const PREFIX: u64 = 8;
/// Unpacked buffers start at multiples of this, so that their values need not be moved again.
const ALIGNMENT: u64 = 16;

/// A buffer of a compressed body.
struct Packed {
    full_len: u64,
    content: Region,
    codec: Option<CompressionType>,
}

impl Packed {
    fn plain(content: Region) -> Self {
        Self { full_len: content.len(), content, codec: None }
    }

    fn decoder(&self) -> Result<Box<dyn Read>> {
        let stored = self.content.reader();
        match self.codec {
            None => Ok(Box::new(stored)),
            Some(CompressionType::LZ4_FRAME) => Ok(Box::new(FrameDecoder::new(stored))),
            Some(CompressionType::ZSTD) => Ok(Box::new(zstd::Decoder::new(stored)?)),
            Some(_) => Err(Error::unsupported("its compression is neither LZ4 nor Zstandard")),
        }
    }
}

/// A place in each of the three lists.
#[derive(Clone, Copy, Default)]
pub struct Position {
    pub node: usize,
    pub buffer: usize,
    view: usize,
}

pub struct Body {
    /// Where its message starts in the file.
    pub start: u64,
    pub bytes: Region,
    pub nodes: Vec<FieldNode>,
    pub buffers: Vec<Range<u64>>,
    pub views: Vec<i64>,
    pub codec: Option<CompressionType>,
    pub version: MetadataVersion,
}

fn children(data_type: &DataType) -> Vec<&FieldRef> {
    use DataType::*;
    match data_type {
        FixedSizeList(item, _) | List(item) | LargeList(item) | Map(item, _) => vec![item],
        ListView(item) | LargeListView(item) => vec![item],
        Struct(fields) => fields.iter().collect(),
        RunEndEncoded(ends, values) => vec![ends, values],
        Union(fields, _) => fields.iter().map(|(_, field)| field).collect(),
        _ => Vec::new(),
    }
}

impl Body {
    pub fn damaged(&self) -> Error {
        damaged(self.start)
    }

    /// The position of the first child of the array `at`.
    pub fn inside(&self, at: Position, data_type: &DataType) -> Position {
        use DataType::*;
        let buffers = match data_type {
            Null | RunEndEncoded(..) => 0,
            FixedSizeList(..) | Struct(_) => 1,
            Utf8 | LargeUtf8 | Binary | LargeBinary | ListView(_) | LargeListView(_) => 3,
            Utf8View | BinaryView => {
                self.views.get(at.view).map_or(0, |&count| count as usize).saturating_add(2)
            }
            Union(_, mode) => {
                let validity = usize::from(self.version < MetadataVersion::V5);
                1 + validity + usize::from(*mode == UnionMode::Dense)
            }
            _ => 2,
        };
        Position {
            node: at.node + 1,
            buffer: at.buffer.saturating_add(buffers),
            view: at.view + usize::from(matches!(data_type, Utf8View | BinaryView)),
        }
    }

    /// The position after the array `at` and its children.
    pub fn past(&self, at: Position, data_type: &DataType) -> Position {
        let past = |at, child: &FieldRef| self.past(at, child.data_type());
        children(data_type).into_iter().fold(self.inside(at, data_type), past)
    }

    /// The body of a batch that has only the `roots` among these fields.
    pub fn select(self, fields: &[FieldRef], roots: &[usize]) -> Result<Self> {
        let mut positions = vec![Position::default()];
        for (root, field) in fields.iter().enumerate() {
            positions.push(self.past(positions[root], field.data_type()));
        }
        let mut nodes = Vec::new();
        let mut buffers = Vec::new();
        let mut views = Vec::new();
        let mut add = |from: Position, to: Position| {
            nodes.extend_from_slice(self.nodes.get(from.node..to.node)?);
            buffers.extend_from_slice(self.buffers.get(from.buffer..to.buffer)?);
            views.extend_from_slice(self.views.get(from.view..to.view)?);
            Some(())
        };
        for &root in roots {
            add(positions[root], positions[root + 1]).ok_or_else(|| self.damaged())?;
        }
        Ok(Self { nodes, buffers, views, ..self })
    }

    /// The bytes of its buffers, as they are stored.
    pub fn stored_bytes(&self) -> usize {
        self.buffers.iter().map(|own| (own.end - own.start) as usize).fold(0, usize::saturating_add)
    }

    pub fn buffer(&self, index: usize) -> Result<Region> {
        let Range { start, end } = *self.buffers.get(index).ok_or_else(|| self.damaged())?;
        Ok(self.bytes.slice(start, end - start))
    }

    /// A body of which any range of a buffer can be read. One of at most `small` bytes is loaded,
    /// to save many short reads. A compressed one is unpacked, to disk if it is over `most_held`.
    pub fn opened(mut self, small: usize, most_held: usize) -> Result<Self> {
        if self.bytes.len() <= small as u64 {
            self.bytes = self.bytes.read()?.into();
        }
        if self.codec.is_none() {
            return Ok(self);
        }
        let packed = (0..self.buffers.len()).map(|index| self.packed(index));
        let packed = packed.collect::<Result<Vec<_>>>()?;
        let total = packed.iter().map(|own| own.full_len).fold(0, u64::saturating_add);
        let buffers;
        let bytes = if total <= most_held as u64 {
            let mut held = Vec::new();
            let padded = total as usize + packed.len() * ALIGNMENT as usize + 1;
            held.try_reserve_exact(padded).map_err(|_| no_memory(padded))?;
            buffers = self.unpack(&packed, &mut held)?;
            Bytes::from(held).into()
        } else {
            let mut spool = io::BufWriter::with_capacity(1 << 18, Spool::new()?);
            buffers = self.unpack(&packed, &mut spool)?;
            spool.into_inner().map_err(|error| error.into_error())?.into_region()
        };
        Ok(Self { bytes, buffers, codec: None, ..self })
    }

    fn packed(&self, index: usize) -> Result<Packed> {
        let stored = self.buffer(index)?;
        let content = stored.slice(PREFIX, u64::MAX);
        match stored.len() {
            0 => Ok(Packed::plain(content)),
            1..PREFIX => Err(self.damaged()),
            _ => Ok(match le::<i64>(&stored.slice(0, PREFIX).read()?, 0) {
                -1 => Packed::plain(content),
                0 => Packed::plain(Bytes::new().into()),
                len => Packed { full_len: len as u64, content, codec: self.codec },
            }),
        }
    }

    /// Writes buffers in full, and gives their ranges.
    fn unpack(&self, buffers: &[Packed], output: &mut impl Write) -> Result<Vec<Range<u64>>> {
        let mut ranges = Vec::new();
        let mut start = 0;
        for buffer in buffers {
            let len = buffer.full_len;
            let mut input = buffer.decoder()?.take(len.saturating_add(1));
            if io::copy(&mut input, output).map_err(foreign)? != len {
                return Err(self.damaged());
            }
            let padded = len.next_multiple_of(ALIGNMENT);
            output.write_all(&[0; ALIGNMENT as usize][..(padded - len) as usize])?;
            ranges.push(start..start + len);
            start += padded;
        }
        Ok(ranges)
    }
}
