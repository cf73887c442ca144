//! Compression around a whole file: gzip, bzip2, xz, Zstandard, and the three that joblib adds.
//!
//! Content decides, so a file needs no suffix. Several streams end to end are read as one, and
//! every checksum that a stream has is verified.

use std::io::{self, BufRead, BufReader, Read};

use super::checked::{Checked, damaged};
use super::inflate::{Inflater, Wrapper, is_zlib};
use super::reader::{Reader, Stream};
use crate::base::error::Result;
use crate::base::limits::Limits;

/// The most that a stream may ask to keep of what it has unpacked. The strongest presets of xz and
/// Zstandard need 64 and 128 MiB.
const MOST_HISTORY_KIB: u32 = 130 << 10;

type Packed = BufReader<Stream>;
type Unpack = fn(Packed) -> io::Result<Stream>;

fn method(reader: &mut Reader) -> Result<Option<Unpack>> {
    let unpack: Unpack = match reader.peek(14)? {
        [0x1f, 0x8b, 0x08, ..] => {
            |packed| Ok(Box::new(GzipMembers(Some(Inflater::new(Wrapper::Gzip, packed)))))
        }
        // The second signature is that of a stream that holds nothing.
        [b'B', b'Z', b'h', b'1'..=b'9', rest @ ..]
            if rest.starts_with(b"1AY&SY") || rest.starts_with(b"\x17rE8P\x90") =>
        {
            |packed| Ok(Box::new(bzip2::bufread::MultiBzDecoder::new(packed)))
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => |packed| {
            Ok(Box::new(lzma_rust2::XzReader::new_mem_limit(packed, true, MOST_HISTORY_KIB)))
        },
        // A parallel compressor starts with a frame that is to be skipped.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            |packed| Ok(Box::new(zstd::Decoder::with_buffer(packed)?))
        }
        [0x04, 0x22, 0x4d, 0x18, ..] => |packed| {
            Ok(Box::new(Lz4Frames(lz4_flex::frame::FrameDecoder::new(MustGoOn(packed)), true)))
        },
        // LZMA has no signature, but its usual settings and the mark of an unknown size serve as one.
        [0x5d, 0, 0, _, _, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0] => |packed| {
            Ok(Box::new(lzma_rust2::LzmaReader::new_mem_limit(packed, MOST_HISTORY_KIB, None)?))
        },
        // zlib's two bytes are also how a small number starts, as in the header of many a binary
        // format. So the stream must prove itself by unpacking.
        [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] => {
            const TRIED: usize = 4096;
            let head = reader.peek(TRIED)?;
            let unpack: Unpack = |packed| Ok(Box::new(Inflater::new(Wrapper::Zlib, packed)));
            return Ok(is_zlib(head, head.len() < TRIED).then_some(unpack));
        }
        _ => return Ok(None),
    };
    Ok(Some(unpack))
}

/// What is inside any layers of compression. `depth` counts the archives around `reader`.
pub fn unpacked(mut reader: Reader, mut depth: usize, limits: &Limits) -> Result<Reader> {
    while let Some(unpack) = method(&mut reader)? {
        depth += 1;
        limits.check_nesting(depth)?;
        let packed = BufReader::with_capacity(64 << 10, reader.into_stream());
        reader = Checked::reader(unpack(packed).map_err(|error| damaged(error, 0))?, None);
    }
    Ok(reader)
}

/// The members of a gzip file. Tape archivers and some servers pad it with zeros, as gzip allows.
struct GzipMembers(Option<Inflater<Packed>>);

impl Read for GzipMembers {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = self.0.as_mut().filter(|_| !into.is_empty()) {
            if let count @ 1.. = member.read(into)? {
                return Ok(count);
            }
            let packed = member.get_mut();
            while let zeros @ 1.. = packed.fill_buf()?.iter().take_while(|&&byte| byte == 0).count()
            {
                packed.consume(zeros);
            }
            let goes_on = !packed.fill_buf()?.is_empty();
            let done = self.0.take().filter(|_| goes_on);
            self.0 = done.map(|done| Inflater::new(Wrapper::Gzip, done.into_inner()));
        }
        Ok(0)
    }
}

/// Input whose end is an error. LZ4's decoder would take an end between two blocks for a clean one.
struct MustGoOn(Packed);

impl Read for MustGoOn {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        match self.0.read(into)? {
            0 if !into.is_empty() => Err(io::Error::other("the frame has no end")),
            count => Ok(count),
        }
    }
}

/// The frames of an LZ4 file, and whether one of them is open.
struct Lz4Frames(lz4_flex::frame::FrameDecoder<MustGoOn>, bool);

impl Read for Lz4Frames {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let Self(decoder, is_open) = self;
        while *is_open && !into.is_empty() {
            if let count @ 1.. = decoder.read(into)? {
                return Ok(count);
            }
            *is_open = !decoder.get_mut().0.fill_buf()?.is_empty();
        }
        Ok(0)
    }
}
