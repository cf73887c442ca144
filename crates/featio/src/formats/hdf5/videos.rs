//! Writing ActivityNet's layout: a group for each video, holding `c3d_features`.
//!
//! The crate's writer keeps 4 kB for each video until the file is closed. Here a dataset is written
//! as soon as it is whole, with the crate's encoders for its header, and only its name is kept.
//!
//! | Part of the file | Content |
//! | --- | --- |
//! | Start | The superblock, which is written last |
//! | Each video | Its values, or its deflated chunks and their B-tree; then the dataset's header |
//! | End | The groups, each after those that it links to |
//!
//! A node of a chunk B-tree is `TREE`, the byte 1, its level as u8, its number of children as u16,
//! the addresses of its two neighbours, and then keys and children in turn, with a key at either end.
//! A key is a chunk's u32 stored size, a u32 mask of skipped filters, and u64 offsets on three axes,
//! of which the last is the bytes of one value.

use std::fs::File;
use std::io::{BufWriter, Write};

use flate2::Compression;
use flate2::write::ZlibEncoder;
use indexmap::IndexMap;
use rust_hdf5::format::FormatContext;
use rust_hdf5::format::dense_link::build_dense_links;
use rust_hdf5::format::messages::data_layout::DataLayoutMessage;
use rust_hdf5::format::messages::dataspace::DataspaceMessage;
use rust_hdf5::format::messages::link::LinkMessage;
use rust_hdf5::format::messages::link_info::LinkInfoMessage;
use rust_hdf5::format::messages::{
    MSG_DATA_LAYOUT, MSG_DATASPACE, MSG_DATATYPE, MSG_FILL_VALUE, MSG_FILTER_PIPELINE,
    MSG_GROUP_INFO, MSG_LINK, MSG_LINK_INFO,
};
use rust_hdf5::format::object_header::ObjectHeader;
use rust_hdf5::format::superblock::SuperblockV2V3;
use rust_hdf5::{CreationOrder, FilterPipeline, LibverBound};

use super::FEATURES;
use super::write::{DEFLATE_LEVEL, chunk_rows, hdf5_type};
use crate::base::error::{Error, Result};
use crate::base::memory::{MemoryBudget, require_room};
use crate::base::options::ReadOptions;
use crate::base::values::Dtype;
use crate::format::kit::foreign::foreign;
use crate::format::*;
use crate::records::{Annotations, RecordsView, product};

const SIZES: FormatContext = FormatContext { sizeof_addr: 8, sizeof_size: 8 };
const NO_ADDRESS: u64 = u64::MAX;
/// HDF5's defaults: the links that a group keeps in its header, and the children of a chunk node.
const MOST_COMPACT_LINKS: usize = 8;
const NODE_CHILDREN: usize = 64;
const NODE_BYTES: usize = 24 + NODE_CHILDREN * 8 + (NODE_CHILDREN + 1) * 32;
/// A path with more parts than this could not be read back.
const MOST_LEVELS: usize = 64;

/// The file, written front to back.
struct Output {
    file: BufWriter<File>,
    end: u64,
}

/// A chunk, or a node above chunks.
#[derive(Clone, Copy)]
struct Child {
    first_row: u64,
    /// The stored size of the chunk that starts at that row.
    size: u32,
    address: u64,
}

impl Output {
    /// Gives the address of the bytes.
    fn append(&mut self, bytes: &[u8]) -> Result<u64> {
        self.file.write_all(bytes)?;
        self.end += bytes.len() as u64;
        Ok(self.end - bytes.len() as u64)
    }

    fn header(&mut self, messages: Vec<(u16, Vec<u8>)>) -> Result<u64> {
        let mut header = ObjectHeader::new();
        messages.into_iter().for_each(|(kind, bytes)| header.add_message(kind, 0, bytes));
        self.append(&header.encode().map_err(foreign)?)
    }

    /// Writes the B-tree of some chunks, the last of which ends at `end_row`, and gives its root.
    fn chunk_tree(&mut self, mut children: Vec<Child>, end_row: u64) -> Result<u64> {
        let mut level = 0;
        loop {
            let mut parents = Vec::new();
            for (index, own) in children.chunks(NODE_CHILDREN).enumerate() {
                let next = children.get((index + 1) * NODE_CHILDREN);
                let left = if index == 0 { NO_ADDRESS } else { self.end - NODE_BYTES as u64 };
                let right = next.map_or(NO_ADDRESS, |_| self.end + NODE_BYTES as u64);
                let mut words = vec![left, right];
                for child in own {
                    words.extend([child.size.into(), child.first_row, 0, 0, child.address]);
                }
                words.extend(
                    next.map_or([0, end_row, 0, 0], |next| {
                        [next.size.into(), next.first_row, 0, 0]
                    }),
                );
                let start = [1, level, own.len() as u8, 0];
                let mut node = [b"TREE", &start, bytemuck::cast_slice(&words)].concat();
                node.resize(NODE_BYTES, 0);
                parents.push(Child { address: self.append(&node)?, ..own[0] });
            }
            if let [root] = parents[..] {
                return Ok(root.address);
            }
            children = parents;
            level += 1;
        }
    }

    fn group(&mut self, links: Vec<(LinkMessage, Vec<u8>)>) -> Result<u64> {
        // Version 0 of the group's settings, with none that differs from the default.
        let mut messages = vec![(MSG_GROUP_INFO, vec![0, 0])];
        if links.len() <= MOST_COMPACT_LINKS {
            messages.push((MSG_LINK_INFO, LinkInfoMessage::compact().encode(&SIZES)));
            messages.extend(links.into_iter().map(|(_, bytes)| (MSG_LINK, bytes)));
            return self.header(messages);
        }
        require_room(links.iter().map(|(_, bytes)| 5 * bytes.len() + 256).sum())?;
        let mut end = self.end;
        let mut allocate = |len| {
            end += len;
            end - len
        };
        let dense =
            build_dense_links(&links, None, &SIZES, CreationOrder::Untracked, &mut allocate);
        let mut dense = dense.map_err(foreign)?;
        dense.blocks.sort_by_key(|block| block.addr);
        for block in dense.blocks {
            self.append(&vec![0; (block.addr - self.end) as usize])?;
            self.append(&block.image)?;
        }
        self.append(&vec![0; (end - self.end) as usize])?;
        messages.push((MSG_LINK_INFO, dense.linfo.encode(&SIZES)));
        self.header(messages)
    }
}

/// The dataset that is being written.
struct Video {
    name: String,
    row_bytes: usize,
    start: u64,
    bytes: usize,
    /// Deflated values only: the rows of a chunk, those that wait for one to fill, and the chunks.
    chunk_rows: Option<usize>,
    waiting: Vec<u8>,
    chunks: Vec<Child>,
}

impl Video {
    fn push(&mut self, mut bytes: &[u8], output: &mut Output) -> Result<()> {
        self.bytes += bytes.len();
        let Some(rows) = self.chunk_rows else { return output.append(bytes).map(drop) };
        while !bytes.is_empty() {
            let room = rows * self.row_bytes - self.waiting.len();
            let now;
            (now, bytes) = bytes.split_at(room.min(bytes.len()));
            self.waiting.extend(now);
            if now.len() == room {
                self.write_chunk(rows, output)?;
            }
        }
        Ok(())
    }

    fn write_chunk(&mut self, rows: usize, output: &mut Output) -> Result<()> {
        self.waiting.resize(rows * self.row_bytes, 0);
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(DEFLATE_LEVEL));
        encoder.write_all(&self.waiting)?;
        let deflated = encoder.finish()?;
        self.waiting.clear();
        self.chunks.push(Child {
            first_row: (self.chunks.len() * rows) as u64,
            size: field(deflated.len(), "a record size")?,
            address: output.append(&deflated)?,
        });
        Ok(())
    }

    /// Gives the address of the dataset's header.
    fn finish(mut self, dtype: Dtype, output: &mut Output) -> Result<u64> {
        let shape =
            [self.bytes / self.row_bytes, self.row_bytes / dtype.size()].map(|own| own as u64);
        let mut messages = vec![
            (MSG_DATASPACE, DataspaceMessage::simple(&shape).encode(&SIZES)),
            (MSG_DATATYPE, hdf5_type(dtype).encode_at(&SIZES, LibverBound::V18)),
        ];
        let (allocation, layout) = match self.chunk_rows {
            None => (2, DataLayoutMessage::contiguous(3, self.start, self.bytes as u64)),
            Some(rows) => {
                if !self.waiting.is_empty() {
                    self.write_chunk(rows, output)?;
                }
                messages
                    .push((MSG_FILTER_PIPELINE, FilterPipeline::deflate(DEFLATE_LEVEL).encode()));
                let end_row = (self.chunks.len() * rows) as u64;
                let root = output.chunk_tree(self.chunks, end_row)?;
                let chunk = vec![rows as u64, shape[1], dtype.size() as u64];
                (3, DataLayoutMessage::chunked_v3_btree_v1(chunk, root))
            }
        };
        // Version 3 with HDF5's defaults: room is taken late (2) or chunk by chunk (3), and is
        // filled only if a fill value is set (8).
        messages.push((MSG_FILL_VALUE, vec![3, allocation | 8]));
        messages.push((MSG_DATA_LAYOUT, layout.encode(&SIZES)));
        output.header(messages)
    }
}

struct VideosEncoder {
    output: Output,
    dtype: Dtype,
    compress: bool,
    group_of: fn(&str, bool) -> &str,
    /// The name of a video whose source has none.
    lone: String,
    current: Option<Video>,
    /// The path of each dataset that is whole, and the address of its header.
    datasets: IndexMap<String, u64>,
    memory: MemoryBudget,
    progress: ReadOptions,
}

pub fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    setup.schema.sizes_for("ActivityNet's layout")?;
    let mut output = Output { file: BufWriter::with_capacity(1 << 18, file), end: 0 };
    output.append(&superblock(0, 0))?;
    Ok(Box::new(VideosEncoder {
        output,
        dtype: setup.schema.dtype,
        compress: setup.options.compress,
        group_of: setup.group_of,
        lone: setup.root.to_owned(),
        current: None,
        datasets: IndexMap::new(),
        memory: MemoryBudget::new(setup.progress.limits),
        progress: setup.progress.clone(),
    }))
}

fn superblock(root: u64, end: u64) -> Vec<u8> {
    let superblock = SuperblockV2V3 {
        version: 2,
        sizeof_offsets: SIZES.sizeof_addr,
        sizeof_lengths: SIZES.sizeof_size,
        file_consistency_flags: 0,
        base_address: 0,
        superblock_extension_address: NO_ADDRESS,
        end_of_file_address: end,
        root_group_object_header_address: root,
    };
    superblock.encode()
}

/// The path of a video's dataset. HDF5 takes neither an empty part nor "." for a name.
fn path_of(video: &str) -> Result<String> {
    let parts = video.split('/').filter(|part| !matches!(*part, "" | "."));
    let parts: Vec<_> = parts.chain([FEATURES]).collect();
    if video.contains('\0') || parts.len() > MOST_LEVELS {
        return Err(Error::unsupported(format!("hdf5 cannot hold a video named \"{video}\"")));
    }
    Ok(parts.join("/"))
}

impl VideosEncoder {
    fn finish_video(&mut self) -> Result<()> {
        let Some(video) = self.current.take() else { return Ok(()) };
        let path = path_of(&video.name)?;
        self.memory.charge(path.len() + 96)?;
        let address = video.finish(self.dtype, &mut self.output)?;
        match self.datasets.insert(path.clone(), address) {
            Some(_) => {
                Err(Error::unsupported(format!("the records of {path} are not consecutive")))
            }
            None => Ok(()),
        }
    }

    fn append(&mut self, name: &str, row_bytes: usize, bytes: &[u8]) -> Result<()> {
        if self.current.as_ref().is_none_or(|video| video.name != name) {
            self.finish_video()?;
        }
        let video = match &mut self.current {
            Some(video) => video,
            none => none.insert(Video {
                name: name.to_owned(),
                row_bytes,
                start: self.output.end,
                bytes: 0,
                chunk_rows: Some(chunk_rows(row_bytes, bytes)?).filter(|_| self.compress),
                waiting: Vec::new(),
                chunks: Vec::new(),
            }),
        };
        video.push(bytes, &mut self.output)
    }

    /// Writes the group that holds some datasets, whose sorted paths share `skipped` bytes.
    fn write_group(&mut self, datasets: &[(String, u64)], skipped: usize) -> Result<u64> {
        fn member(path: &str, skipped: usize) -> &str {
            path[skipped..].split('/').next().unwrap_or_default()
        }
        let mut links = Vec::new();
        for own in datasets.chunk_by(|a, b| member(&a.0, skipped) == member(&b.0, skipped)) {
            let (path, address) = &own[0];
            let name = member(path, skipped);
            let address = match (path.len() == skipped + name.len(), own.len()) {
                (true, 1) => *address,
                (true, _) => {
                    return Err(Error::unsupported(format!("{path} is a dataset and a group")));
                }
                (false, _) => self.write_group(own, skipped + name.len() + 1)?,
            };
            if links.len() % 1024 == 1023 {
                self.progress.report(0, 0)?;
                require_room(links.len() * 256)?;
            }
            let link = LinkMessage::hard(name, address);
            let bytes = link.encode(&SIZES);
            field::<u16>(bytes.len(), "a name's length")?;
            links.push((link, bytes));
        }
        self.output.group(links)
    }
}

impl Encoder for VideosEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        let sizes = batch.schema.sizes().unwrap_or_default();
        let annotations = batch.annotations;
        let record_bytes = product(sizes) * self.dtype.size();
        // A pooled video is one record, whose segments become the rows.
        let row_bytes = match *sizes {
            [segments, dim] if segments > 0 => dim * self.dtype.size(),
            _ => record_bytes,
        };
        let lone = self.lone.clone();
        let runs = annotations.sources.runs().map(|(source, run)| (source.name.as_str(), run));
        let runs = runs.chain(annotations.sources.is_empty().then_some(("", 0..batch.len())));
        for (source, run) in runs.filter(|(_, run)| !run.is_empty()) {
            let video = (self.group_of)(source, annotations.frames().is_some());
            let bytes = &batch.bytes[run.start * record_bytes..run.end * record_bytes];
            self.append(if video.is_empty() { &lone } else { video }, row_bytes, bytes)?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, _: &Annotations) -> Result<()> {
        self.finish_video()?;
        let mut datasets = Vec::from_iter(std::mem::take(&mut self.datasets));
        datasets.sort_unstable_by(|(a, _), (b, _)| a.split('/').cmp(b.split('/')));
        let root = self.write_group(&datasets, 0)?;
        patch(&mut self.output.file, 0, &superblock(root, self.output.end))?;
        Ok(self.output.file.flush()?)
    }
}
