//! Tar archives, whose members lie plainly end to end.

mod sparse;

use std::cell::Cell;
use std::io::{self, Read, Seek, SeekFrom};

use indexmap::IndexMap;
use tar::EntryType;

pub use self::sparse::SparseFile;
use super::checked::{damaged, is_from_below};
use super::region::Region;
use crate::base::error::{Error, Place, Result};
use crate::base::limits::Limits;
use crate::base::memory::{FOR_A_FILE, MemoryBudget};
use crate::base::names::NameDecoder;
use crate::base::options::ReadOptions;

const BLOCK: usize = 512;
/// A longer chain of links is a loop.
const MOST_LINKS: usize = 8;
/// The longest path that Linux takes. What a name has beyond it counts against the header limit.
const ORDINARY_NAME: usize = 4096;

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
    Sparse(SparseFile),
    Folder,
    /// To the member of this name.
    Link(Vec<u8>),
    Unreadable(Error),
}

/// A path from the archive's root, with `.` and `..` resolved.
fn normalised(path: &[u8]) -> Vec<u8> {
    let mut parts = Vec::new();
    for part in path.split(|&byte| byte == b'/') {
        match part {
            b"" | b"." => {}
            b".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join(&b'/')
}

/// The archive as the crate reads it. The crate seeks past the members' contents, so what it reads
/// is headers, and it would hold a long name of any length in memory.
struct Headers<'a, R> {
    archive: R,
    limits: &'a Limits,
    /// The bytes that were read for the present member.
    read: &'a Cell<u64>,
}

impl<R: Read> Read for Headers<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.limits.check_header(self.read.get()).map_err(io::Error::other)?;
        let most = into.len().min(1 << 20);
        let count = self.archive.read(&mut into[..most])?;
        self.read.set(self.read.get() + count as u64);
        Ok(count)
    }
}

impl<R: Seek> Seek for Headers<'_, R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.archive.seek(to)
    }
}

/// The crate's own errors are the data's fault. Any other came from below it, and stays as it is.
fn blame(error: io::Error, byte: u64) -> Error {
    match is_from_below(&error) {
        true => Error::from(error).at(Place::byte(byte)),
        false => damaged(error, byte),
    }
}

/// What the headers of an archive say.
pub struct Index {
    /// Each member by the bytes of its name, and whether the archive states those to be UTF-8. As
    /// in unpacking, a later member replaces an earlier one of its name.
    members: IndexMap<Vec<u8>, (Member, bool)>,
    /// Where the last member ends.
    end: u64,
    /// The bytes by which names were longer than ordinary ones.
    surplus: u64,
}

/// The keys and values of a member's extended header, in their order.
type Extensions = Vec<(String, Vec<u8>)>;

fn extensions(entry: &mut tar::Entry<impl Read>) -> io::Result<Extensions> {
    let all = entry.pax_extensions()?.into_iter().flatten().flatten();
    Ok(all.filter_map(|own| Some((own.key().ok()?.into(), own.value_bytes().into()))).collect())
}

fn value_of<'a>(extensions: &'a Extensions, key: &str) -> Option<&'a [u8]> {
    extensions.iter().find(|(own, _)| own == key).map(|(_, value)| &value[..])
}

impl Index {
    /// Reads to the end of the file, so that archives that were joined end to end count as one, and
    /// anything else after the closing blocks is an error.
    pub fn read(archive: impl Read + Seek, options: &ReadOptions) -> Result<Self> {
        let limits = &options.limits;
        let read = Cell::new(0);
        let mut reader = tar::Archive::new(Headers { archive, limits, read: &read });
        reader.set_ignore_zeros(true);
        let mut index = Self { members: IndexMap::new(), end: 0, surplus: 0 };
        let mut budget = MemoryBudget::new(*limits);
        for entry in reader.entries_with_seek()? {
            let added = entry.and_then(|mut entry| index.add(&mut entry));
            let name_len = added.map_err(|error| blame(error, index.end))?;
            budget.charge(FOR_A_FILE + name_len)?;
            // Long names add up, so the count for the next member does not start from zero.
            index.surplus += name_len.saturating_sub(ORDINARY_NAME) as u64;
            read.set(index.surplus);
            options.report(0, 0)?;
        }
        Ok(index)
    }

    /// Lists a member, and gives the bytes of its names.
    fn add(&mut self, entry: &mut tar::Entry<impl Read>) -> io::Result<usize> {
        let kind = entry.header().entry_type();
        let extensions = extensions(entry)?;
        let stated = ["GNU.sparse.name", "path"].iter().find_map(|key| value_of(&extensions, key));
        let name = normalised(stated.unwrap_or(&entry.path_bytes()));
        let is_utf8 = stated.is_some() && value_of(&extensions, "hdrcharset") != Some(b"BINARY");
        let target = entry.link_name_bytes().unwrap_or_default().into_owned();
        let start = entry.raw_file_position();
        let size = if kind.is_gnu_sparse() { entry.header().entry_size()? } else { entry.size() };
        self.end =
            start.saturating_add(size).checked_next_multiple_of(BLOCK as u64).unwrap_or(u64::MAX);
        let member = match kind {
            EntryType::GNUSparse => SparseFile::of_gnu(start, entry.size()),
            EntryType::Regular | EntryType::Continuous => {
                SparseFile::of_pax(&extensions, start).unwrap_or(Member::File { start, size })
            }
            EntryType::Directory => Member::Folder,
            EntryType::Link => match self.members.get(&normalised(&target)) {
                Some((earlier, _)) => earlier.clone(),
                None => Member::Link(normalised(&target)),
            },
            EntryType::Symlink => {
                Member::Link(normalised(&[&name, &b"/../"[..], &target].concat()))
            }
            _ => return Ok(0),
        };
        let len = name.len() + target.len();
        self.members.insert(name, (member, is_utf8));
        Ok(len)
    }

    /// The member itself, or the file that it is a link to.
    fn resolved<'a>(&'a self, mut member: &'a Member) -> Member {
        for _ in 0..MOST_LINKS {
            match member {
                Member::Link(target) => match self.members.get(target) {
                    Some((Member::Folder, _)) | None => break,
                    Some((next, _)) => member = next,
                },
                _ => return member.clone(),
            }
        }
        Member::Unreadable(Error::corrupt("the member is a link to no file of the archive"))
    }

    /// The files and folders of `archive`, which is what the index was read from.
    pub fn members(&self, archive: &Region, names: &NameDecoder) -> Result<Vec<(String, Member)>> {
        // The reader takes the end of the file for the end of the archive, and only a block of zeros
        // is. The map of a sparse member may lie between its header and its bytes, so the last
        // block is the one to look at.
        let last = archive.len().saturating_sub(BLOCK as u64);
        if last < self.end || archive.slice(last, BLOCK as u64).read()?[..] != [0; BLOCK] {
            return Err(damaged("its closing block is missing", self.end.min(archive.len())));
        }
        let as_utf8 = names.for_utf8();
        let named = |(name, (member, is_utf8)): (&Vec<u8>, &(Member, bool))| {
            let decoder = if *is_utf8 { &as_utf8 } else { names };
            (decoder.decode(name).into_owned(), self.resolved(member))
        };
        Ok(self.members.iter().map(named).collect())
    }
}
