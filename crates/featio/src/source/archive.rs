//! Zip archives, whose members are read in place. Every checksum is verified.

use std::io::BufReader;

use zip::CompressionMethod;

use super::buffer;
use super::checked::{Checked, WRONG_CHECKSUM, WRONG_SIZE, damaged};
use super::compression::{self, unreadable};
use super::inflate::{Inflater, Wrapper, inflate_exactly};
use super::reader::{Reader, Stream};
use super::region::Region;
use crate::base::error::{Error, Place, Result};
use crate::base::limits::Limits;
use crate::base::memory::{FOR_A_FILE, require_room};
use crate::base::names::NameDecoder;
use crate::base::options::ReadOptions;
use crate::base::parallel;

/// The flag of a member whose name is UTF-8.
const MARKED_UTF8: u16 = 1 << 11;

pub fn is_zip(head: &[u8]) -> bool {
    head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06")
}

/// The error for an archive of a type that featio cannot open.
pub fn foreign_archive(head: &[u8]) -> Option<Error> {
    let signatures: [(&[u8], _, _); 3] = [
        (b"Rar!\x1a\x07", "RAR", "unrar x"),
        (b"ALZ\x01", "ALZ", "unalz"),
        (b"7z\xbc\xaf\x27\x1c", "7z", "7z x"),
    ];
    let (_, name, command) = signatures.into_iter().find(|(magic, ..)| head.starts_with(magic))?;
    let error = Error::unsupported(format!("this is an archive of type {name}"));
    Some(
        error.with_hint(format!(
            "featio opens zip and tar, so unpack it first with: {command} FILE"
        )),
    )
}

/// A file in a zip archive, as the central directory describes it.
#[derive(Clone, Debug)]
pub struct Member {
    pub size: u64,
    header_start: u64,
    compressed: u64,
    crc: u32,
    method: CompressionMethod,
    encrypted: bool,
}

/// The size of the record that ends a zip, without its comment.
const END_RECORD: usize = 22;
/// The size of the two records that come before it in a zip64 archive.
const ZIP64_RECORDS: usize = 76;

fn several(offset: u64) -> Error {
    Error::corrupt("the file holds several zip archives end to end, and a later one starts here")
        .at(Place::byte(offset))
        .with_hint("save each to a file of its own")
}

/// Fails if the file has more than the one archive. The crate goes by the last directory that it
/// finds, so of two zips end to end it would give only the second.
fn require_alone(archive: &Region, first_member: Option<u64>, comment: usize) -> Result<()> {
    // A program that unpacks the archive may come before it, but another zip may not.
    if let Some(start @ 1..) = first_member
        && is_zip(&archive.slice(0, 4).read()?)
    {
        return Err(several(start));
    }
    let start = archive.len().saturating_sub((END_RECORD + comment) as u64);
    let record = archive.slice(start, END_RECORD as u64).read()?;
    if let [b'P', b'K', 5, 6, fields @ ..] = &record[..]
        && let (&[_, _, size, offset], _) = fields.as_chunks()
    {
        // If two archives have one size, the last record fits the first one's directory too.
        let end = u64::from(u32::from_le_bytes(offset)) + u64::from(u32::from_le_bytes(size));
        let closing = archive.slice(end, (ZIP64_RECORDS + END_RECORD) as u64).read()?;
        let found = memchr::memmem::find(&closing, &record).map(|at| end + at as u64);
        let next = found.filter(|&at| at < start).map(|at| at + (END_RECORD + comment) as u64);
        return next.map_or(Ok(()), |next| Err(several(next)));
    }
    // An archive that went through a pipe may be padded with zeros to a whole block.
    let start = start.saturating_sub(64 << 10);
    let tail = archive.slice(start, u64::MAX).read()?;
    let ends = memchr::memmem::rfind_iter(&tail, b"PK\x05\x06").map(|at| at + END_RECORD + comment);
    match ends.filter_map(|end| Some((end, tail.get(end..)?))).next() {
        Some((_, rest)) if rest.iter().all(|&byte| byte == 0) => Ok(()),
        found => Err(Error::corrupt("more bytes follow the end of the zip archive")
            .at(Place::byte(start + found.map_or(0, |(end, _)| end as u64)))),
    }
}

/// The members that the crate will make room for, if there can be enough of them to matter. Only
/// a zip64 archive has over 65,535, and it counts them in a record near its end.
fn most_members(archive: &Region) -> Result<usize> {
    const LEAST_PER_MEMBER: u64 = 46;
    let possible = archive.len() / LEAST_PER_MEMBER;
    if possible <= u16::MAX.into() {
        return Ok(0);
    }
    let tail = archive.slice(archive.len() - 1024, 1024).read()?;
    let record = memchr::memmem::rfind(&tail, b"PK\x06\x06");
    let stated = record.and_then(|at| tail.get(at + 32..)?.first_chunk().copied());
    Ok(stated.map_or(0, u64::from_le_bytes).min(possible) as usize)
}

/// Some programs for Windows part folders with backslashes. In GBK and Shift JIS that byte may also
/// be half of a letter, so it parts folders only in a name that can be decoded.
fn member_name(bytes: &[u8], names: &NameDecoder) -> String {
    names.exactly(bytes).map_or_else(|| names.decode(bytes).into(), |name| name.replace('\\', "/"))
}

/// The names and descriptions of an archive's entries. Folders end in `/`.
pub fn members(archive: &Region, names: &NameDecoder) -> Result<Vec<(String, Member)>> {
    members_named_by(archive, names, member_name)
}

/// Like [`members`], for names that are no paths, so that a backslash in one stays a backslash.
pub fn members_as_spelt(archive: &Region, names: &NameDecoder) -> Result<Vec<(String, Member)>> {
    members_named_by(archive, names, |raw, names| names.decode(raw).into_owned())
}

fn members_named_by(
    archive: &Region,
    names: &NameDecoder,
    member_name: fn(&[u8], &NameDecoder) -> String,
) -> Result<Vec<(String, Member)>> {
    let unreadable = |error: zip::result::ZipError| {
        Error::corrupt(format!("the zip archive is damaged or cut short: {error}"))
            .at(Place::byte(archive.len()))
    };
    if let Some(error) = foreign_archive(&archive.slice(0, 16).read()?) {
        return Err(error);
    }
    require_room(most_members(archive)?.saturating_mul(FOR_A_FILE))?;
    let zip = zip::ZipArchive::new(BufReader::new(archive.reader())).map_err(unreadable)?;
    if zip.has_duplicate_names() {
        return Err(Error::corrupt("the zip archive holds two members of the same name"));
    }
    let entries = (0..zip.len()).map(|index| zip.by_index_data(index).map_err(unreadable));
    let entries = entries.collect::<Result<Vec<_>>>()?;
    let first_member = entries.iter().map(|entry| entry.header_start()).min();
    require_alone(archive, first_member, zip.comment().len())?;
    // Members that share their bytes would let a small archive inflate the same ones without end.
    let stored =
        entries.iter().fold(0u64, |sum, entry| sum.saturating_add(entry.compressed_size()));
    if stored > archive.len() {
        return Err(damaged("its members have more bytes than the file", archive.len()));
    }
    let as_utf8 = names.for_utf8();
    let describe = |entry: &zip::read::ZipFileEntry| {
        let is_marked = entry.flags().as_u16() & MARKED_UTF8 != 0;
        let name = member_name(entry.name_raw(), if is_marked { &as_utf8 } else { names });
        let member = Member {
            size: entry.size(),
            header_start: entry.header_start(),
            compressed: entry.compressed_size(),
            crc: entry.crc32(),
            method: entry.compression(),
            encrypted: entry.encrypted(),
        };
        (name, member)
    };
    Ok(entries.iter().map(describe).collect())
}

impl Member {
    /// The member's bytes as they are stored.
    fn stored(&self, archive: &Region) -> Result<Region> {
        if self.encrypted {
            return Err(
                Error::unsupported("the member is encrypted").with_hint("unpack the archive")
            );
        }
        let header = archive.slice(self.header_start, 30).read()?;
        if header.len() < 30 || !header.starts_with(b"PK\x03\x04") {
            return Err(damaged("the member's header is missing", self.header_start));
        }
        let length = |at: usize| u64::from(u16::from_le_bytes([header[at], header[at + 1]]));
        Ok(archive.slice(self.header_start + 30 + length(26) + length(28), self.compressed))
    }

    /// Reads the member as a stream, in bounded memory.
    pub fn open(&self, archive: &Region) -> Result<Reader> {
        let region = self.stored(archive)?;
        let stored = region.reader();
        let buffered = |stored| BufReader::with_capacity(32 << 10, stored);
        let packed = |stored| BufReader::new(Box::new(stored) as Stream);
        let window = Limits::default().window;
        let stream: Stream = match self.method {
            CompressionMethod::STORE => Box::new(stored),
            CompressionMethod::DEFLATE => {
                Box::new(Inflater::new(Wrapper::Deflate, buffered(stored)))
            }
            CompressionMethod::DEFLATE64 => {
                Box::new(deflate64::Deflate64Decoder::with_buffer(buffered(stored)))
            }
            CompressionMethod::BZIP2 => {
                compression::bzip2(packed(stored), window).map_err(unreadable)?
            }
            CompressionMethod::XZ => compression::xz(packed(stored), window).map_err(unreadable)?,
            CompressionMethod::ZSTD => {
                compression::frames(packed(stored), window).map_err(unreadable)?
            }
            CompressionMethod::LZMA => {
                compression::lzma_in_zip(packed(stored), self.size, window).map_err(unreadable)?
            }
            other => {
                return Err(Error::unsupported(format!(
                    "the compression method {other} is not supported"
                ))
                .with_hint("unpack the archive"));
            }
        };
        let reader = Checked::reader(stream, Some((self.size, self.crc)));
        let is_plain = self.method == CompressionMethod::STORE && region.len() == self.size;
        Ok(if is_plain { reader.checking(region) } else { reader })
    }

    /// The member's bytes for positional reads, once its checksum is verified. One that is not
    /// compressed stays where it is. Some programs can be told to leave the checksum at zero.
    pub fn region(&self, archive: &Region, options: &ReadOptions) -> Result<Region> {
        if self.method != CompressionMethod::STORE {
            return self.open(archive)?.rest_with_progress(options);
        }
        let stored = self.stored(archive)?;
        if self.crc == 0 {
            return Ok(stored);
        } else if stored.len() != self.size {
            return Err(damaged(WRONG_SIZE, stored.len().min(self.size)));
        }
        const STEP: u64 = 512 << 10;
        let hash = |_, start: u64| {
            let mut own = crc32fast::Hasher::new();
            stored.slice(start, STEP).read().map(|bytes| own.update(&bytes)).map(|()| own)
        };
        let mut all = crc32fast::Hasher::new();
        let add = |own: Result<crc32fast::Hasher>| {
            all.combine(&own?);
            options.report(0, 0)
        };
        parallel::ordered(
            options.threads,
            (0..self.size).step_by(STEP as usize),
            |_| 0,
            hash,
            add,
        )?;
        if all.finalize() == self.crc {
            Ok(stored)
        } else {
            Err(damaged(WRONG_CHECKSUM, self.size))
        }
    }

    /// Reads a small member at once, which inflates faster.
    pub fn load(&self, archive: &Region) -> Result<Region> {
        let bytes = match self.method {
            _ if self.compressed > 2 * self.size + 1024 => return self.open(archive)?.rest(),
            CompressionMethod::STORE => self.stored(archive)?.read()?,
            CompressionMethod::DEFLATE => {
                let stored = self.stored(archive)?.read()?;
                buffer::filled(self.size as usize, |into| {
                    if inflate_exactly(Wrapper::Deflate, &stored, into) {
                        return Ok(());
                    }
                    Err(damaged("the member does not inflate to its stated size", 0))
                })?
            }
            _ => return self.open(archive)?.rest(),
        };
        if bytes.len() as u64 != self.size {
            return Err(damaged(WRONG_SIZE, bytes.len() as u64));
        }
        if crc32fast::hash(&bytes) != self.crc {
            return Err(damaged(WRONG_CHECKSUM, self.size));
        }
        Ok(bytes.into())
    }
}
