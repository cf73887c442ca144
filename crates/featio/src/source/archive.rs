//! Zip members read in place, and gzip streams. Every checksum is verified.

use std::io::{self, BufReader, Read};

use zip::CompressionMethod;

use super::buffer;
use super::reader::{Reader, Stream};
use super::region::Region;
use crate::base::error::{Error, Place, Result};

pub fn is_zip(head: &[u8]) -> bool {
    head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06")
}

pub fn is_gzip(head: &[u8]) -> bool {
    head.starts_with(b"\x1f\x8b\x08")
}

/// The error for an archive of a type that featio cannot open.
pub fn foreign_archive(head: &[u8]) -> Option<Error> {
    let signatures: [(usize, &[u8], _); 7] = [
        (0, b"Rar!\x1a\x07", "RAR"),
        (0, b"ALZ\x01", "ALZ"),
        (0, b"7z\xbc\xaf\x27\x1c", "7z"),
        (0, b"\xfd7zXZ\0", "xz"),
        (0, b"\x28\xb5\x2f\xfd", "Zstandard"),
        (4, b"1AY&SY", "bzip2"),
        (257, b"ustar", "tar"),
    ];
    let found = |&(at, magic, _): &(usize, &[u8], _)| head.get(at..at + magic.len()) == Some(magic);
    signatures.into_iter().find(found).map(|(.., name)| {
        Error::unsupported(format!("this is an archive of type {name}"))
            .with_hint("unpack it first; featio opens only zip and gzip")
    })
}

/// Blames the data for whatever a decompressor rejects, and checks a member's size and checksum.
struct Checked {
    inner: Stream,
    read: u64,
    expected: Option<(u64, u32)>,
    crc: crc32fast::Hasher,
}

fn damaged(cause: impl std::fmt::Display, byte: u64) -> Error {
    Error::corrupt(format!("the archive is damaged or cut short: {cause}")).at(Place::byte(byte))
}

impl Checked {
    fn reader(inner: Stream, expected: Option<(u64, u32)>) -> Reader {
        let checked = Self { inner, read: 0, expected, crc: crc32fast::Hasher::new() };
        Reader::stream(Box::new(checked), expected.map(|(size, _)| size))
    }
}

impl Read for Checked {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(into).map_err(|error| {
            let passed_on = error.raw_os_error().is_some() || error.kind() == io::ErrorKind::Other;
            if passed_on { error } else { io::Error::other(damaged(error, self.read)) }
        })?;
        self.read += count as u64;
        if let Some((size, crc)) = self.expected {
            self.crc.update(&into[..count]);
            if self.read > size || (count == 0 && !into.is_empty() && self.read < size) {
                return Err(io::Error::other(damaged(WRONG_SIZE, self.read)));
            }
            if self.read == size && self.crc.clone().finalize() != crc {
                return Err(io::Error::other(damaged(WRONG_CHECKSUM, self.read)));
            }
        }
        Ok(count)
    }
}

const WRONG_SIZE: &str = "the member is not of its stated size";
const WRONG_CHECKSUM: &str = "the CRC checksum does not match";

pub fn gunzip(compressed: Reader) -> Reader {
    Checked::reader(Box::new(flate2::read::MultiGzDecoder::new(compressed.into_stream())), None)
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

/// The names and descriptions of an archive's entries. Folders end in `/`.
pub fn members(archive: &Region) -> Result<Vec<(String, Member)>> {
    let unreadable = |error: zip::result::ZipError| {
        Error::corrupt(format!("the zip archive is damaged or cut short: {error}"))
            .at(Place::byte(archive.len()))
    };
    if let Some(error) = foreign_archive(&archive.slice(0, 16).read()?) {
        return Err(error);
    }
    let zip = zip::ZipArchive::new(BufReader::new(archive.reader())).map_err(unreadable)?;
    if zip.has_duplicate_names() {
        return Err(Error::corrupt("the zip archive holds two members of the same name"));
    }
    let describe = |index| {
        let entry = zip.by_index_data(index).map_err(unreadable)?;
        // Chinese editions of Windows write member names in GBK, without marking them.
        let name = str::from_utf8(entry.name_raw())
            .map_or_else(|_| encoding_rs::GBK.decode(entry.name_raw()).0, Into::into);
        let member = Member {
            size: entry.size(),
            header_start: entry.header_start(),
            compressed: entry.compressed_size(),
            crc: entry.crc32(),
            method: entry.compression(),
            encrypted: entry.encrypted(),
        };
        Ok((name.replace('\\', "/"), member))
    };
    (0..zip.len()).map(describe).collect()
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
        let stored = self.stored(archive)?.reader();
        let buffered = |stored| BufReader::with_capacity(32 << 10, stored);
        let stream: Stream = match self.method {
            CompressionMethod::STORE => Box::new(stored),
            CompressionMethod::DEFLATE => {
                Box::new(flate2::bufread::DeflateDecoder::new(buffered(stored)))
            }
            CompressionMethod::DEFLATE64 => {
                Box::new(deflate64::Deflate64Decoder::with_buffer(buffered(stored)))
            }
            other => {
                return Err(Error::unsupported(format!(
                    "the compression method {other} is not supported"
                ))
                .with_hint("unpack the archive"));
            }
        };
        Ok(Checked::reader(stream, Some((self.size, self.crc))))
    }

    /// Reads a small member at once, which inflates faster.
    pub fn load(&self, archive: &Region) -> Result<Region> {
        let bytes = match self.method {
            _ if self.compressed > 2 * self.size + 1024 => return self.open(archive)?.rest(),
            CompressionMethod::STORE => self.stored(archive)?.read()?,
            CompressionMethod::DEFLATE => {
                let stored = self.stored(archive)?.read()?;
                buffer::filled(self.size as usize, |into| {
                    match libdeflater::Decompressor::new().deflate_decompress(&stored, into) {
                        Ok(count) if count == into.len() => Ok(()),
                        _ => Err(damaged("the member does not inflate to its stated size", 0)),
                    }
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
