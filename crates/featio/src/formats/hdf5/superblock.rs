//! Where an HDF5 file starts and ends.
//!
//! The superblock is at byte 0, or after a user block of 512 bytes times a power of two. It states
//! its own address and that of the file's end.

use rust_hdf5::format::superblock::{HDF5_SIGNATURE, SuperblockV0V1, SuperblockV2V3};

use crate::base::error::{Error, Place, Result};
use crate::base::options::ReadOptions;
use crate::format::kit::foreign::foreign;
use crate::source::Region;

/// More than any superblock takes.
const HEAD: u64 = 256;
const STEP: u64 = 1 << 20;

/// Where the superblock is, and the addresses that it states for itself and for the end.
fn addresses(file: &Region) -> Result<Option<[u64; 3]>> {
    let starts = std::iter::once(0).chain((9..64).map(|power| 1 << power));
    for start in starts.take_while(|&start| start < file.len()) {
        let head = file.slice(start, HEAD).read()?;
        let stated = match head.strip_prefix(&HDF5_SIGNATURE) {
            None => continue,
            Some([0 | 1, ..]) => SuperblockV0V1::decode(&head)
                .map(|own| [start, own.base_address, own.end_of_file_address]),
            Some(_) => SuperblockV2V3::decode(&head)
                .map(|own| [start, own.base_address, own.end_of_file_address]),
        };
        return stated.map(Some).map_err(foreign);
    }
    Ok(None)
}

/// Fails if anything follows the file's end but the zeros with which some drivers pad it.
pub fn check_nothing_follows(file: &Region, options: &ReadOptions) -> Result<()> {
    let Some([start, base, stated_end]) = addresses(file)? else { return Ok(()) };
    // The format does not say clearly whether the end is counted from the superblock.
    if start.checked_add(stated_end) == Some(file.len()) {
        return Ok(());
    }
    let end = stated_end.wrapping_sub(base).wrapping_add(start);
    for offset in (end..file.len()).step_by(STEP as usize) {
        options.report(0, 0)?;
        if file.slice(offset, STEP).read()?.iter().any(|&byte| byte != 0) {
            let cause = format!("{} bytes follow the end of the HDF5 file", file.len() - end);
            return Err(Error::corrupt(cause).at(Place::byte(end)));
        }
    }
    Ok(())
}
