//! Zip archives, whose members are read in place. Every checksum is verified.

use std::io::BufReader;

use encoding_rs::{Encoding, GBK, UTF_8};
use zip::CompressionMethod;

use super::buffer;
use super::checked::{Checked, WRONG_CHECKSUM, WRONG_SIZE, damaged};
use super::inflate::{Inflater, Wrapper, inflate_exactly};
use super::reader::{Reader, Stream};
use super::region::Region;
use crate::base::error::{Error, Place, Result};

/// The flag of a member whose name is UTF-8.
const MARKED_UTF8: u16 = 1 << 11;

pub fn is_zip(head: &[u8]) -> bool {
    head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06")
}

/// The error for an archive of a type that featio cannot open.
pub fn foreign_archive(head: &[u8]) -> Option<Error> {
    let signatures: [(&[u8], _); 3] =
        [(b"Rar!\x1a\x07", "RAR"), (b"ALZ\x01", "ALZ"), (b"7z\xbc\xaf\x27\x1c", "7z")];
    let (_, name) = signatures.into_iter().find(|(magic, _)| head.starts_with(magic))?;
    let error = Error::unsupported(format!("this is an archive of type {name}"));
    Some(error.with_hint("unpack it first; featio opens zip and tar"))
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

/// The encoding of the names that an archive does not mark as UTF-8. Chinese editions of Windows
/// write them in GBK, while macOS and many Unix tools write UTF-8 without the mark.
///
/// Some GBK is valid UTF-8 too: 一 reads as the Cyrillic `һ`. Two-byte UTF-8 that is meant as such
/// lies in a few alphabets, and comes in words. So GBK is taken where UTF-8 would give letters
/// that are rare or stand alone, and GBK gives only the everyday characters of GB2312.
fn encoding_of<'a>(names: impl Iterator<Item = &'a [u8]>) -> &'static Encoding {
    let mut is_everyday_gbk = true;
    let mut is_odd_as_utf8 = false;
    for name in names.filter(|name| !name.is_ascii()) {
        let Ok(text) = str::from_utf8(name) else { return GBK };
        for word in text.split(|c: char| c.is_ascii()).filter(|word| !word.is_empty()) {
            is_everyday_gbk &=
                word.chars().all(|c| c.len_utf8() == 2) && word.bytes().all(|byte| byte >= 0xa1);
            is_odd_as_utf8 |= !is_likely_word(word, text);
        }
    }
    if is_everyday_gbk && is_odd_as_utf8 { GBK } else { UTF_8 }
}

/// Whether some letters outside ASCII are likely to be a part of `name`: accents or signs in a
/// name that has Latin letters beside them, or a word in one of the commoner alphabets.
fn is_likely_word(word: &str, name: &str) -> bool {
    let start = word.as_ptr().addr() - name.as_ptr().addr();
    let neighbours = [name[..start].chars().next_back(), name[start + word.len()..].chars().next()];
    let is_in_latin_word = neighbours.into_iter().flatten().any(|c| c.is_ascii_alphanumeric());
    let all_in =
        |alphabet: std::ops::RangeInclusive<char>| word.chars().all(|c| alphabet.contains(&c));
    let alphabets = [
        '\u{386}'..='\u{3ce}',
        '\u{400}'..='\u{45f}',
        '\u{5d0}'..='\u{5ea}',
        '\u{621}'..='\u{64a}',
    ];
    (is_in_latin_word && all_in('\u{a1}'..='\u{17f}'))
        || ((is_in_latin_word || word.chars().count() > 1) && alphabets.into_iter().any(all_in))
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
    let entries = (0..zip.len()).map(|index| zip.by_index_data(index).map_err(unreadable));
    let entries = entries.collect::<Result<Vec<_>>>()?;
    let is_marked = |entry: &&zip::read::ZipFileEntry| entry.flags().as_u16() & MARKED_UTF8 != 0;
    let unmarked = entries.iter().filter(|entry| !is_marked(entry)).map(|entry| entry.name_raw());
    let of_unmarked = encoding_of(unmarked);
    let describe = |entry: &zip::read::ZipFileEntry| {
        let encoding = if is_marked(&entry) { UTF_8 } else { of_unmarked };
        let (name, _) = encoding.decode_without_bom_handling(entry.name_raw());
        let member = Member {
            size: entry.size(),
            header_start: entry.header_start(),
            compressed: entry.compressed_size(),
            crc: entry.crc32(),
            method: entry.compression(),
            encrypted: entry.encrypted(),
        };
        (name.replace('\\', "/"), member)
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
        let stored = self.stored(archive)?.reader();
        let buffered = |stored| BufReader::with_capacity(32 << 10, stored);
        let stream: Stream = match self.method {
            CompressionMethod::STORE => Box::new(stored),
            CompressionMethod::DEFLATE => {
                Box::new(Inflater::new(Wrapper::Deflate, buffered(stored)))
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

    /// The member's bytes for positional reads, once its checksum is verified. One that is not
    /// compressed stays where it is. Some programs can be told to leave the checksum at zero.
    pub fn region(&self, archive: &Region) -> Result<Region> {
        if self.method != CompressionMethod::STORE {
            return self.open(archive)?.rest();
        }
        if self.crc != 0 {
            let mut whole = BufReader::with_capacity(1 << 18, self.open(archive)?.into_stream());
            std::io::copy(&mut whole, &mut std::io::sink())?;
        }
        self.stored(archive)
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

#[cfg(test)]
mod tests {
    use super::*;

    fn encoding(names: &[&str], written_in: &'static Encoding) -> &'static str {
        let encoded: Vec<_> = names.iter().map(|name| written_in.encode(name).0).collect();
        encoding_of(encoded.iter().map(|name| &name[..])).name()
    }

    #[test]
    fn unmarked_names_are_decided_once_for_the_archive() {
        for names in [&["一/a.txt", "二/a.txt"][..], &["一/a.txt"], &["小/1", "写/1"], &["去.txt"]]
        {
            assert_eq!(encoding(names, GBK), "GBK", "{names:?}");
        }
        for names in
            [&["一/a.txt"][..], &["café/a.txt"], &["где/a.txt"], &["données/é.txt", "Über"]]
        {
            assert_eq!(encoding(names, UTF_8), "UTF-8", "{names:?}");
        }
    }
}
