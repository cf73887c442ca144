//! Tar archives, whose members lie plainly end to end.

use std::io::BufReader;

use indexmap::IndexMap;
use tar::EntryType;

use super::checked::damaged;
use super::region::Region;
use crate::base::error::{Error, Result};

const BLOCK: usize = 512;
/// A longer chain of links is a loop.
const MOST_LINKS: usize = 8;

/// Whether a file starts with a header whose checksum is right. The oldest have no other mark.
pub fn is_tar(head: &[u8]) -> bool {
    head.get(..BLOCK).is_some_and(|block| {
        let stated = tar::Header::from_byte_slice(block).cksum();
        let counted =
            |(at, &byte): (usize, &u8)| if (148..156).contains(&at) { 32 } else { u32::from(byte) };
        // Text can have digits in the checksum's place, but it has no NUL to end a name.
        block.contains(&0)
            && stated
                .is_ok_and(|stated| stated == block.iter().enumerate().map(counted).sum::<u32>())
    })
}

#[derive(Clone)]
pub enum Member {
    File {
        start: u64,
        size: u64,
    },
    Folder,
    /// To the member of this name.
    Link(String),
    Unreadable(Error),
}

/// A path from the archive's root, with `.` and `..` resolved.
fn normalised(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// Every entry by name. As in unpacking, a later one replaces an earlier one of its name.
fn entries(archive: &Region) -> Result<IndexMap<String, Member>> {
    let mut members = IndexMap::new();
    let mut end = 0;
    let mut reader = tar::Archive::new(BufReader::with_capacity(BLOCK, archive.reader()));
    for entry in reader.entries_with_seek()? {
        let entry = entry.map_err(|error| damaged(error, end))?;
        let name = normalised(&String::from_utf8_lossy(&entry.path_bytes()));
        let target =
            String::from_utf8_lossy(&entry.link_name_bytes().unwrap_or_default()).into_owned();
        let start = entry.raw_file_position();
        let stored = entry.header().entry_size().map_err(|error| damaged(error, end))?;
        let kind = entry.header().entry_type();
        let size = if kind.is_gnu_sparse() { stored } else { entry.size() };
        end = start.saturating_add(size).checked_next_multiple_of(BLOCK as u64).unwrap_or(u64::MAX);
        let member = match kind {
            _ if kind.is_gnu_sparse() || name.contains("GNUSparseFile.") => {
                let error = Error::unsupported("the member is stored as a sparse file");
                Member::Unreadable(error.with_hint("unpack the archive"))
            }
            EntryType::Regular | EntryType::Continuous => Member::File { start, size },
            EntryType::Directory => Member::Folder,
            EntryType::Link => members
                .get(&normalised(&target))
                .cloned()
                .unwrap_or(Member::Link(normalised(&target))),
            EntryType::Symlink => Member::Link(normalised(&format!("{name}/../{target}"))),
            _ => continue,
        };
        members.insert(name, member);
    }
    // The reader takes the end of the file for the end of the archive, and only a block of zeros is.
    if archive.slice(end, BLOCK as u64).read()?[..] != [0; BLOCK] {
        return Err(damaged("its closing block is missing", end.min(archive.len())));
    }
    Ok(members)
}

/// The files and folders of an archive, with each link replaced by the file that it leads to.
pub fn members(archive: &Region) -> Result<Vec<(String, Member)>> {
    let all = entries(archive)?;
    let resolved = |name: &String| {
        let mut member = &all[name];
        for _ in 0..MOST_LINKS {
            match member {
                Member::Link(target) => match all.get(target) {
                    Some(Member::Folder) | None => break,
                    Some(next) => member = next,
                },
                _ => return member.clone(),
            }
        }
        Member::Unreadable(Error::corrupt("the member is a link to no file of the archive"))
    };
    Ok(all.keys().map(|name| (name.clone(), resolved(name))).collect())
}
