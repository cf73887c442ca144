//! Compression around a whole file: gzip, bzip2, xz, Zstandard, and the three that joblib adds.
//!
//! Content decides, so a file needs no suffix. Several streams end to end are read as one, and
//! every checksum that a stream has is verified.

use std::io::{self, BufRead, BufReader, Chain, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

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
        [0x1f, 0x8b, 0x08, ..] => |packed| Ok(Box::new(inflated(Wrapper::Gzip, packed))),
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
        [0x04, 0x22, 0x4d, 0x18, ..] => {
            |packed| Ok(Box::new(EndToEnd(Some(Lz4::new(MustGoOn(packed))), next_lz4)))
        }
        // LZMA has no signature, but its usual settings and the mark of an unknown size serve as one.
        [0x5d, 0, 0, _, _, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0] => {
            |packed| Ok(Box::new(EndToEnd(Some(lzma(Cursor::default().chain(packed))?), next_lzma)))
        }
        // zlib's two bytes are also how a small number starts, as in the header of many a binary
        // format. So the stream must prove itself by unpacking.
        [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] => {
            const TRIED: usize = 4096;
            let head = reader.peek(TRIED)?;
            let unpack: Unpack = |packed| Ok(Box::new(inflated(Wrapper::Zlib, packed)));
            return Ok(is_zlib(head, head.len() < TRIED).then_some(unpack));
        }
        _ => return Ok(None),
    };
    Ok(Some(unpack))
}

/// What is inside any layers of compression. `depth` counts the archives around `reader`.
pub fn unpacked(mut reader: Reader, mut depth: usize, limits: &Limits) -> Result<Reader> {
    let Some(mut unpack) = method(&mut reader)? else { return Ok(reader) };
    // Every layer is measured against the outermost, since their ratios multiply.
    let stored = Arc::new(AtomicU64::new(reader.size().unwrap_or(0)));
    let mut packed = match reader.size() {
        Some(_) => reader.into_stream(),
        None => Box::new(Counted(reader.into_stream(), stored.clone())),
    };
    loop {
        depth += 1;
        limits.check_nesting(depth)?;
        let inner =
            unpack(BufReader::with_capacity(64 << 10, packed)).map_err(|e| damaged(e, 0))?;
        let bounded = Bounded { inner, given: 0, stored: stored.clone(), limits: *limits };
        let mut reader = Checked::reader(Box::new(bounded), None);
        let Some(next) = method(&mut reader)? else { return Ok(reader) };
        (unpack, packed) = (next, reader.into_stream());
    }
}

/// A stream of unknown size, and the number of its bytes so far.
struct Counted(Stream, Arc<AtomicU64>);

impl Read for Counted {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(into)?;
        self.1.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

/// Unpacked bytes within the expansion limit. A kilobyte of bzip2 can stand for 40 GB.
struct Bounded {
    inner: Stream,
    given: u64,
    stored: Arc<AtomicU64>,
    limits: Limits,
}

impl Read for Bounded {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(into)?;
        self.given += count as u64;
        let stored = self.stored.load(Ordering::Relaxed);
        self.limits.check_expansion(self.given, stored).map_err(io::Error::other)?;
        Ok(count)
    }
}

/// Streams that lie end to end, for decoders that stop after one. The function starts the next
/// stream, if there is one, with the input that the last has left.
struct EndToEnd<D, F>(Option<D>, F);

impl<D: Read, F: Fn(D) -> io::Result<Option<D>>> Read for EndToEnd<D, F> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = self.0.as_mut().filter(|_| !into.is_empty()) {
            if let count @ 1.. = decoder.read(into)? {
                return Ok(count);
            }
            self.0 = self.0.take().map_or(Ok(None), &self.1)?;
        }
        Ok(0)
    }
}

/// Whether anything but zeros is left. Tape archivers and some servers pad files with those.
fn goes_on(packed: &mut impl BufRead) -> io::Result<bool> {
    while let zeros @ 1.. = packed.fill_buf()?.iter().take_while(|&&byte| byte == 0).count() {
        packed.consume(zeros);
    }
    Ok(!packed.fill_buf()?.is_empty())
}

fn inflated(wrapper: Wrapper, packed: Packed) -> impl Read {
    let next = move |done: Inflater<Packed>| {
        let mut packed = done.into_inner();
        Ok(goes_on(&mut packed)?.then(|| Inflater::new(wrapper, packed)))
    };
    EndToEnd(Some(Inflater::new(wrapper, packed)), next)
}

/// LZMA's decoder reads ahead, so its input starts with what the stream before has given back.
type LzmaInput = Chain<Cursor<Vec<u8>>, Packed>;
type Lzma = lzma_rust2::LzmaReader<LzmaInput>;

fn lzma(input: LzmaInput) -> io::Result<Lzma> {
    Lzma::new_mem_limit(input, MOST_HISTORY_KIB, None)
}

fn next_lzma(done: Lzma) -> io::Result<Option<Lzma>> {
    let (input, mut unused) = done.into_parts();
    let (mut given_back, packed) = input.into_inner();
    given_back.read_to_end(&mut unused)?;
    let mut input = Cursor::new(unused).chain(packed);
    goes_on(&mut input)?.then(|| lzma(input)).transpose()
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

type Lz4 = lz4_flex::frame::FrameDecoder<MustGoOn>;

/// Each frame gets a decoder of its own, since one keeps the buffers of its first frame's settings.
fn next_lz4(done: Lz4) -> io::Result<Option<Lz4>> {
    let MustGoOn(mut packed) = done.into_inner();
    Ok(goes_on(&mut packed)?.then(|| Lz4::new(MustGoOn(packed))))
}
