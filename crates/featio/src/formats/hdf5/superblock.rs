//! What the top of an HDF5 file says about the whole: where it ends, and how many names its root has.
//!
//! The superblock is at byte 0, or after a user block of 512 bytes times a power of two. It states
//! its own address, that of the file's end and that of the root group's header.

use bytes::Bytes;
use rust_hdf5::format::FormatContext;
use rust_hdf5::format::chunk_index::btree_v2::Bt2Header;
use rust_hdf5::format::local_heap::LocalHeapHeader;
use rust_hdf5::format::messages::MSG_LINK_INFO;
use rust_hdf5::format::messages::link_info::LinkInfoMessage;
use rust_hdf5::format::object_header::ObjectHeader;
use rust_hdf5::format::superblock::{HDF5_SIGNATURE, SuperblockV0V1, SuperblockV2V3};

use crate::base::error::{Error, Place, Result};
use crate::base::limits::Limits;
use crate::base::options::ReadOptions;
use crate::format::kit::foreign::foreign;
use crate::source::Region;

/// More than a superblock takes, or the first part of an ordinary group's header.
const HEAD: u64 = 4 << 10;
const STEP: u64 = 1 << 20;
/// What the crate holds for each link of a group while it lists them.
const FOR_A_LINK: u64 = 1 << 10;
/// The bytes for each name in an old group's heap of names, which has room to spare.
const USUAL_NAME: u64 = 24;

pub struct Superblock<'a> {
    file: &'a Region,
    /// Where it lies. Other addresses count from here.
    start: u64,
    stated_start: u64,
    stated_end: u64,
    root: u64,
    sizes: FormatContext,
    /// Old files repeat where the root's heap of names is, which its header may not have up front.
    root_heap: Option<u64>,
}

impl<'a> Superblock<'a> {
    pub fn find(file: &'a Region) -> Result<Option<Self>> {
        let starts = std::iter::once(0).chain((9..64).map(|power| 1 << power));
        for start in starts.take_while(|&start| start < file.len()) {
            let head = file.slice(start, HEAD).read()?;
            let found = match head.strip_prefix(&HDF5_SIGNATURE) {
                None => continue,
                Some([0 | 1, ..]) => SuperblockV0V1::decode(&head).map(|own| Self {
                    file,
                    start,
                    stated_start: own.base_address,
                    stated_end: own.end_of_file_address,
                    root: own.root_symbol_table_entry.obj_header_addr,
                    sizes: FormatContext {
                        sizeof_addr: own.sizeof_offsets,
                        sizeof_size: own.sizeof_lengths,
                    },
                    root_heap: own
                        .root_symbol_table_entry
                        .cached_symbol_table()
                        .map(|(_, heap)| heap),
                }),
                Some(_) => SuperblockV2V3::decode(&head).map(|own| Self {
                    file,
                    start,
                    stated_start: own.base_address,
                    stated_end: own.end_of_file_address,
                    root: own.root_group_object_header_address,
                    sizes: FormatContext {
                        sizeof_addr: own.sizeof_offsets,
                        sizeof_size: own.sizeof_lengths,
                    },
                    root_heap: None,
                }),
            };
            return found.map(Some).map_err(foreign);
        }
        Ok(None)
    }

    /// Fails if anything follows the file's end but the zeros with which some drivers pad it, or
    /// line ends, which published files have picked up.
    pub fn check_nothing_follows(&self, options: &ReadOptions) -> Result<()> {
        let len = self.file.len();
        // The format does not say clearly whether the end is counted from the superblock.
        if self.start.checked_add(self.stated_end) == Some(len) {
            return Ok(());
        }
        let end = self.stated_end.wrapping_sub(self.stated_start).wrapping_add(self.start);
        for offset in (end..len).step_by(STEP as usize) {
            options.report(0, 0)?;
            if self.file.slice(offset, STEP).read()?.iter().any(|byte| !b"\0\r\n".contains(byte)) {
                let cause = format!("{} bytes follow the end of the HDF5 file", len - end);
                return Err(Error::corrupt(cause).at(Place::byte(end)));
            }
        }
        Ok(())
    }

    fn head_at(&self, address: u64) -> Option<Bytes> {
        self.file.slice(self.start.saturating_add(address), HEAD).read().ok()
    }

    /// About how many links the root has, if that shows. Damage is left for the crate to report.
    fn root_links(&self) -> Option<u64> {
        if let Some(heap) = self.root_heap {
            let [address, size] = [self.sizes.sizeof_addr, self.sizes.sizeof_size].map(usize::from);
            let heap = LocalHeapHeader::decode(&self.head_at(heap)?, address, size).ok()?;
            return Some(heap.data_size / USUAL_NAME);
        }
        let (header, _) = ObjectHeader::decode_any(&self.head_at(self.root)?).ok()?;
        let message = header.messages.iter().find(|own| own.msg_type == MSG_LINK_INFO)?;
        let (links, _) = LinkInfoMessage::decode(&message.data, &self.sizes).ok()?;
        let index = Bt2Header::decode(&self.head_at(links.name_btree_address)?, &self.sizes);
        Some(index.ok()?.total_num_records)
    }

    /// The crate lists a group in one call, and aborts if the system refuses it memory. It does not
    /// tell where any other group's header is, so only the root can be measured first.
    pub fn check_room_for_root(&self, limits: &Limits) -> Result<()> {
        let links = self.root_links().unwrap_or(0).min(self.file.len() / USUAL_NAME);
        limits.check_room(links.saturating_mul(FOR_A_LINK) as usize)
    }
}
