//! An HDF5 file that is written front to back, in the format of library 1.8, which MATLAB has up to R2021a.
//!
//! The crate's writer keeps 4 kB for each dataset until the file is closed. Here a dataset is written
//! as soon as it is whole, with the crate's encoders for its header, and only its name is kept.
//!
//! | Part of the file | Content |
//! | --- | --- |
//! | Start | The superblock, which is written last |
//! | Each [dataset](super::new_dataset) | Its values, or its chunks and their B-tree; then its header |
//! | End | The groups, each after those that it links to |

use std::fs::File;
use std::io::{BufWriter, Write};

use indexmap::IndexMap;
use rust_hdf5::CreationOrder;
use rust_hdf5::format::FormatContext;
use rust_hdf5::format::dense_link::build_dense_links;
use rust_hdf5::format::messages::link::LinkMessage;
use rust_hdf5::format::messages::link_info::LinkInfoMessage;
use rust_hdf5::format::messages::{MSG_GROUP_INFO, MSG_LINK, MSG_LINK_INFO};
use rust_hdf5::format::object_header::ObjectHeader;
use rust_hdf5::format::superblock::SuperblockV2V3;

use crate::base::error::{Error, Result};
use crate::base::memory::{MemoryBudget, require_room};
use crate::base::options::ReadOptions;
use crate::format::kit::fields::set_aside;
use crate::format::kit::foreign::{MOST_LEVELS, foreign};
use crate::format::{field, patch};

pub const SIZES: FormatContext = FormatContext { sizeof_addr: 8, sizeof_size: 8 };
pub const NO_ADDRESS: u64 = u64::MAX;
/// HDF5's default for the links that a group keeps in its header.
const MOST_COMPACT_LINKS: usize = 8;

pub struct Output {
    file: BufWriter<File>,
    /// The address of the next bytes.
    pub end: u64,
    /// The path of each dataset that is whole, and the address of its header.
    datasets: IndexMap<String, u64>,
    memory: MemoryBudget,
    pub progress: ReadOptions,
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

/// The path under which a name is stored. HDF5 takes neither an empty part nor "." for a link.
pub fn path_of(name: &str) -> Result<&str> {
    let path = name.trim_start_matches('/');
    let has_odd_part = path.split('/').any(|part| matches!(part, "" | "."));
    if has_odd_part || path.contains('\0') || path.split('/').count() > MOST_LEVELS {
        return Err(Error::unsupported(format!("hdf5 cannot hold the name \"{name}\"")));
    }
    Ok(path)
}

impl Output {
    pub fn new(file: File, progress: &ReadOptions) -> Result<Self> {
        let mut output = Self {
            file: BufWriter::with_capacity(1 << 18, file),
            end: 0,
            datasets: IndexMap::new(),
            memory: MemoryBudget::new(progress.limits),
            progress: progress.clone(),
        };
        output.append(&superblock(0, 0)).map(|_| output)
    }

    /// Gives the address of the bytes.
    pub fn append(&mut self, bytes: &[u8]) -> Result<u64> {
        set_aside(self.file.get_ref(), self.end, bytes.len());
        self.file.write_all(bytes)?;
        self.end += bytes.len() as u64;
        Ok(self.end - bytes.len() as u64)
    }

    pub fn has(&self, path: &str) -> bool {
        self.datasets.contains_key(path)
    }

    /// Writes the header of a dataset whose values have been written.
    pub fn add_dataset(&mut self, name: &str, messages: Vec<(u16, Vec<u8>)>) -> Result<()> {
        let path = path_of(name)?;
        if self.has(path) {
            return Err(Error::unsupported(format!("two arrays would both be \"{path}\" in hdf5")));
        }
        self.memory.charge(path.len() + 96)?;
        let address = self.header(messages)?;
        self.datasets.insert(path.into(), address);
        Ok(())
    }

    fn header(&mut self, messages: Vec<(u16, Vec<u8>)>) -> Result<u64> {
        let mut header = ObjectHeader::new();
        messages.into_iter().for_each(|(kind, bytes)| header.add_message(kind, 0, bytes));
        self.append(&header.encode().map_err(foreign)?)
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
                    return Err(Error::unsupported(format!(
                        "hdf5 cannot hold both \"{path}\" and \"{}\", which makes it a group",
                        own[1].0
                    )));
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
        self.group(links)
    }

    pub fn finish(mut self) -> Result<()> {
        let mut datasets = Vec::from_iter(std::mem::take(&mut self.datasets));
        datasets.sort_unstable_by(|(a, _), (b, _)| a.split('/').cmp(b.split('/')));
        let root = self.write_group(&datasets, 0)?;
        patch(&mut self.file, 0, &superblock(root, self.end))
    }
}
