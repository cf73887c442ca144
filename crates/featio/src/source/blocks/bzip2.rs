//! The blocks of a bzip2 file. Nothing lists them, so they are found by their marks.
//!
//! | Part | Content |
//! | --- | --- |
//! | Header | `BZh` and a digit, which gives the size of the blocks |
//! | Each block | a mark of 48 bits, a checksum of 32, and any number of bits |
//! | End | another mark, a checksum of the blocks' checksums, and zeros up to a whole byte |
//!
//! Bits count from the highest of a byte. Packed bits may look like a mark by chance, and the two
//! halves of that block then fail to unpack.

use std::collections::VecDeque;
use std::io::Cursor;

use super::Streams;
use crate::source::reader::Stream;
use crate::source::region::Region;

const BLOCK_MARK: u64 = 0x3141_5926_5359;
const END_MARK: u64 = 0x1772_4538_5090;
const MARK_BITS: u64 = 48;
const CHECKSUM_BITS: u64 = 32;
const HEADER: u64 = 4;
/// The bytes that are searched for marks at a time.
const WINDOW: u64 = 256 << 10;
/// No encoder makes a block as long as this of its 900,000 bytes.
const LONGEST_BLOCK: u64 = 4 << 20;

/// The number that `count` bits of at most 56 spell, from the bit `start` on.
fn bits_at(bytes: &[u8], start: u64, count: u64) -> Option<u64> {
    let own = bytes.get((start / 8) as usize..(start + count).div_ceil(8) as usize)?;
    let number = own.iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
    Some(number >> ((start + count).wrapping_neg() % 8) & ((1 << count) - 1))
}

/// The bits at which marks start in the first `WINDOW` of `bytes`, each with its mark, in order.
fn marks_in(bytes: &[u8]) -> Vec<(u64, u64)> {
    let mut found = Vec::new();
    for (mark, shift) in (0..8).flat_map(|shift| [(BLOCK_MARK, shift), (END_MARK, shift)]) {
        // Wherever in a byte a mark starts, it fills the next five.
        let filled = &(mark << (16 - shift)).to_be_bytes()[1..6];
        let after_first = memchr::memmem::find_iter(bytes.get(1..).unwrap_or_default(), filled);
        let starts = after_first.map(|at| 8 * at as u64 + shift).filter(|&bit| bit < 8 * WINDOW);
        let is_whole = |&bit: &u64| bits_at(bytes, bit, MARK_BITS) == Some(mark);
        found.extend(starts.filter(is_whole).map(|bit| (bit, mark)));
    }
    found.sort_unstable();
    found
}

/// A stream of the block that has `len` bits of `bytes` from `start` on, which is below 8.
fn stream_of(header: &[u8], bytes: &[u8], start: u64, len: u64, checksum: u64) -> Vec<u8> {
    let shifted = |pair: &[u8]| (u16::from_be_bytes([pair[0], pair[1]]) >> (8 - start)) as u8;
    let mut stream = header.to_vec();
    stream.extend(bytes.windows(2).take((len / 8) as usize).map(shifted));
    let left = len % 8;
    let last_bits = bits_at(bytes, start + len - left, left).unwrap_or_default();
    let end_bits = left + MARK_BITS + CHECKSUM_BITS;
    let end = u128::from(last_bits << MARK_BITS | END_MARK) << CHECKSUM_BITS | u128::from(checksum);
    stream.extend(&(end << (128 - end_bits)).to_be_bytes()[..end_bits.div_ceil(8) as usize]);
    stream
}

struct Blocks {
    file: Region,
    /// The marks that were found and not yet passed, and the bytes that have been searched.
    marks: VecDeque<(u64, u64)>,
    searched: u64,
    /// That of the stream at hand. It is empty between two streams.
    header: Vec<u8>,
    /// The bit at which the next part must start.
    position: u64,
    /// That of the stream's blocks so far.
    checksum: u32,
}

impl Blocks {
    /// The first mark from `position` on, and the bit where it starts.
    fn next_mark(&mut self, position: u64) -> Option<(u64, u64)> {
        loop {
            self.marks.drain(..self.marks.partition_point(|&(bit, _)| bit < position));
            if let Some(&first) = self.marks.front() {
                return Some(first);
            } else if self.searched >= self.file.len().min(position / 8 + LONGEST_BLOCK) {
                return None;
            }
            let marks = marks_in(&self.file.slice(self.searched, WINDOW + 8).read().ok()?);
            self.marks.extend(marks.into_iter().map(|(bit, mark)| (8 * self.searched + bit, mark)));
            self.searched += WINDOW;
        }
    }

    /// The next block as a stream, or no bytes after the last. `None` if anything is unusual.
    fn next_stream(&mut self) -> Option<Vec<u8>> {
        loop {
            if self.header.is_empty() {
                self.header = self.file.slice(self.position / 8, HEADER).read().ok()?.to_vec();
                match self.header[..] {
                    [] => return Some(Vec::new()),
                    [b'B', b'Z', b'h', b'1'..=b'9'] => self.position += 8 * HEADER,
                    _ => return None,
                }
            }
            let (start, mark) =
                self.next_mark(self.position).filter(|own| own.0 == self.position)?;
            let after_checksum = start + MARK_BITS + CHECKSUM_BITS;
            let end =
                if mark == END_MARK { after_checksum } else { self.next_mark(after_checksum)?.0 };
            let bytes = self.file.slice(start / 8, end / 8 - start / 8 + 1).read().ok()?;
            let checksum = bits_at(&bytes, start % 8 + MARK_BITS, CHECKSUM_BITS)?;
            if mark == BLOCK_MARK {
                self.position = end;
                self.checksum = self.checksum.rotate_left(1) ^ checksum as u32;
                return Some(stream_of(&self.header, &bytes, start % 8, end - start, checksum));
            } else if checksum != u64::from(std::mem::take(&mut self.checksum)) {
                return None;
            }
            self.position = end.next_multiple_of(8);
            self.header.clear();
        }
    }
}

pub fn streams(file: Region) -> Streams {
    let (marks, header) = Default::default();
    let mut blocks = Blocks { file, marks, searched: 0, header, position: 0, checksum: 0 };
    Box::new(std::iter::from_fn(move || match blocks.next_stream() {
        Some(stream) if stream.is_empty() => None,
        stream => Some(stream.map(|own| Box::new(Cursor::new(own)) as Stream)),
    }))
}
