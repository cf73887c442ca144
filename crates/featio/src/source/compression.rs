//! Compression around a whole file: gzip, bzip2, xz, Zstandard, and the three that joblib adds.
//!
//! Content decides, so a file needs no suffix. Several streams end to end are read as one, and
//! every checksum that a stream has is verified.

use std::io::{self, BufRead, BufReader, Chain, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::blocks::InBlocks;
use super::checked::{Checked, damaged, is_from_below};
use super::inflate::{Inflater, Wrapper, inflates};
use super::reader::{Reader, Stream};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;

/// The bytes that are unpacked to tell a stream whose signature proves little.
const TRIED: usize = 4096;

type Packed = BufReader<Stream>;
/// The number is the limit `window`.
pub(super) type Unpack = fn(Packed, u64) -> io::Result<Stream>;

fn gzip(packed: Packed, _window: u64) -> io::Result<Stream> {
    Ok(Box::new(inflated(Wrapper::Gzip, packed)))
}

fn zlib(packed: Packed, _window: u64) -> io::Result<Stream> {
    Ok(Box::new(inflated(Wrapper::Zlib, packed)))
}

pub(super) fn bzip2(packed: Packed, _window: u64) -> io::Result<Stream> {
    Ok(Box::new(bzip2::bufread::MultiBzDecoder::new(packed)))
}

pub(super) fn xz(packed: Packed, window: u64) -> io::Result<Stream> {
    let decoder = lzma_rust2::XzReader::new_mem_limit(packed, true, in_kib(window));
    Ok(Box::new(WithinWindow(decoder, window)))
}

fn lzma(mut packed: Packed, window: u64) -> io::Result<Stream> {
    let states_its_size = packed.fill_buf()?.get(12) == Some(&0);
    let first = lzma_stream(Cursor::default().chain(packed), window)?;
    Ok(Box::new(EndToEnd(Some(first), move |done| next_lzma(done, states_its_size, window))))
}

/// A member of a zip has LZMA's settings after four bytes of its own, and no size.
pub(super) fn lzma_in_zip(mut packed: Packed, size: u64, window: u64) -> io::Result<Stream> {
    let mut header = [0; 9];
    packed.read_exact(&mut header)?;
    let header = [&header[4..], &size.to_le_bytes()].concat();
    Ok(Box::new(lzma_stream(Cursor::new(header).chain(packed), window)?))
}

/// Zstandard and LZ4 share their frames that are to be skipped, so the first other one decides.
pub(super) fn frames(packed: Packed, window: u64) -> io::Result<Stream> {
    let Some((signature, input)) = next_frame(packed)? else { return Ok(Box::new(io::empty())) };
    if signature == LZ4 {
        return Ok(Box::new(EndToEnd(Some(Lz4::new(MustGoOn(input))), next_lz4)));
    }
    let mut decoder = zstd::Decoder::with_buffer(input)?;
    decoder.window_log_max(window.max(1).ilog2().clamp(10, 31))?;
    Ok(Box::new(WithinWindow(decoder, window)))
}

/// Whether `head` unpacks as the start of an LZMA stream. If it `is_whole`, the stream must end.
fn is_lzma(head: &[u8], is_whole: bool) -> bool {
    let decoder =
        lzma_rust2::LzmaReader::new_mem_limit(head, in_kib(Limits::default().window), None);
    match decoder.and_then(|decoder| io::copy(&mut decoder.take(1 << 20), &mut io::sink())) {
        Ok(size) => size > 0,
        Err(error) => !is_whole && error.kind() == io::ErrorKind::UnexpectedEof,
    }
}

/// Whether the head of a file unpacks, given whether it is all of the file.
type Proof = fn(&[u8], bool) -> bool;

fn method(reader: &mut Reader) -> Result<Option<Unpack>> {
    // The two bytes of zlib, and the settings of LZMA, are also how a small number starts, as in the
    // header of many a binary format. Such a stream must prove itself by unpacking.
    let (unpack, proves_itself): (Unpack, Proof) = match reader.peek(14)? {
        // The ninth byte tells the level of compression.
        [0x1f, 0x8b, 0x08, _, _, _, _, _, 0 | 2 | 4, ..] => return Ok(Some(gzip)),
        [0x1f, 0x8b, 0x08, ..] => (gzip, |head, _| inflates(Wrapper::Gzip, head, false)),
        // The second signature is that of a stream that holds nothing.
        [b'B', b'Z', b'h', b'1'..=b'9', rest @ ..]
            if rest.starts_with(b"1AY&SY") || rest.starts_with(b"\x17rE8P\x90") =>
        {
            return Ok(Some(bzip2));
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => return Ok(Some(xz)),
        [0x28, 0xb5, 0x2f, 0xfd, ..]
        | [0x04, 0x22, 0x4d, 0x18, ..]
        | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => return Ok(Some(frames)),
        // LZMA has no signature, but its usual settings and the mark of an unknown size serve as one.
        [0x5d, 0, 0, _, _, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0] => {
            return Ok(Some(lzma));
        }
        &[0x5d, 0, a, b, c, _, _, _, _, _, 0, 0, 0, 0]
            if matches!(u32::from_le_bytes([0, a, b, c]).count_ones(), 1 | 2) =>
        {
            (lzma, is_lzma)
        }
        [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] => {
            (zlib, |head, is_whole| inflates(Wrapper::Zlib, head, is_whole))
        }
        _ => return Ok(None),
    };
    let head = reader.peek(TRIED)?;
    Ok(proves_itself(head, head.len() < TRIED).then_some(unpack))
}

fn in_kib(bytes: u64) -> u32 {
    (bytes >> 10).try_into().unwrap_or(u32::MAX)
}

/// Makes an error about the limit of a decoder's refusal to keep more than `window` bytes.
fn naming_the_limit(error: io::Error, window: u64) -> io::Error {
    let text = error.to_string();
    if !(text.contains("mem_limit_kb") || text.contains("requires too much memory")) {
        return error;
    }
    let cause = format!("unpacking it takes more memory than the window limit of {window}");
    io::Error::other(
        Error::limit(cause)
            .with_hint("if the file is sound, raise it, as with [--limit window=2147483648]"),
    )
}

/// A decoder, and the limit `window` that it was given.
struct WithinWindow<D>(D, u64);

impl<D: Read> Read for WithinWindow<D> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.0.read(into).map_err(|error| naming_the_limit(error, self.1))
    }
}

/// The error for a stream whose decoder could not start.
pub(super) fn unreadable(error: io::Error) -> Error {
    if is_from_below(&error) { error.into() } else { damaged(error, 0) }
}

/// What is inside any layers of compression. `depth` counts the archives around `reader`.
pub fn unpacked(
    mut reader: Reader,
    mut depth: usize,
    limits: &Limits,
    threads: Option<usize>,
) -> Result<Reader> {
    let Some(mut unpack) = method(&mut reader)? else { return Ok(reader) };
    // Every layer is measured against the outermost, since their ratios multiply.
    let stored = Arc::new(AtomicU64::new(reader.size().unwrap_or(0)));
    let file = reader.rest_in_place().filter(|_| !reader.is_stream());
    let mut in_blocks = file.and_then(|file| InBlocks::of(file, unpack, limits.window, threads));
    let mut packed = match reader.size() {
        Some(_) => reader.into_stream(),
        None => Box::new(Counted(reader.into_stream(), stored.clone())),
    };
    loop {
        depth += 1;
        limits.check_nesting(depth)?;
        let inner = match in_blocks.take() {
            Some(blocks) => Box::new(blocks),
            None => unpack(BufReader::with_capacity(64 << 10, packed), limits.window)
                .map_err(unreadable)?,
        };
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

/// Input that starts with some bytes that were read ahead and given back.
type GivenBack = Chain<Cursor<Vec<u8>>, Packed>;
type Lzma = lzma_rust2::LzmaReader<GivenBack>;

fn lzma_stream(input: GivenBack, window: u64) -> io::Result<Lzma> {
    Lzma::new_mem_limit(input, in_kib(window), None)
        .map_err(|error| naming_the_limit(error, window))
}

fn next_lzma(done: Lzma, states_its_size: bool, window: u64) -> io::Result<Option<Lzma>> {
    // A stream that states its size may have a mark of its end too, which its decoder leaves.
    const END_MARK: u64 = 7;
    let (input, mut unused) = done.into_parts();
    let (mut given_back, mut packed) = input.into_inner();
    given_back.read_to_end(&mut unused)?;
    packed.by_ref().take(END_MARK + 1).read_to_end(&mut unused)?;
    let is_at_most_a_mark = states_its_size && unused.len() as u64 <= END_MARK;
    let mut input = Cursor::new(unused).chain(packed);
    if is_at_most_a_mark || !goes_on(&mut input)? {
        return Ok(None);
    } else if !input.fill_buf()?.starts_with(&[0x5d]) {
        return Err(io::Error::other("other bytes follow the stream"));
    }
    lzma_stream(input, window).map(Some)
}

const LZ4: [u8; 4] = [0x04, 0x22, 0x4d, 0x18];

/// The signature of the next frame that is not to be skipped, and the input from there on.
fn next_frame(mut packed: Packed) -> io::Result<Option<([u8; 4], GivenBack)>> {
    let mut word = [0; 4];
    while goes_on(&mut packed)? {
        packed.read_exact(&mut word)?;
        if !matches!(word, [0x50..=0x5f, 0x2a, 0x4d, 0x18]) {
            return Ok(Some((word, Cursor::new(word.to_vec()).chain(packed))));
        }
        packed.read_exact(&mut word)?;
        let size = u32::from_le_bytes(word).into();
        if io::copy(&mut packed.by_ref().take(size), &mut io::sink())? < size {
            return Err(io::Error::other("the frame has no end"));
        }
    }
    Ok(None)
}

/// Input whose end is an error. LZ4's decoder would take an end between two blocks for a clean one.
struct MustGoOn(GivenBack);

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
    let (_, packed) = done.into_inner().0.into_inner();
    Ok(next_frame(packed)?.map(|(_, input)| Lz4::new(MustGoOn(input))))
}
