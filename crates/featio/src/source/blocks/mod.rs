//! A short cut for files in bzip2 and xz, whose blocks can be unpacked at the same time.
//!
//! Each block is made into a stream of its own, which the usual decoder unpacks and checks. If
//! anything is amiss, the file is unpacked again from its start, and that has the last word.

mod bzip2;
#[cfg(test)]
mod tests;
mod xz;

use std::collections::VecDeque;
use std::io::{self, BufReader, Cursor, Read};

use super::compression::Unpack;
use super::reader::Stream;
use super::region::Region;
use crate::base::parallel;

/// Each block as a whole compressed stream. `None` stands for something unusual.
type Streams = Box<dyn Iterator<Item = Option<Stream>> + Send>;

/// The unpacked bytes that may wait at a time.
const MOST_HELD: usize = 96 << 20;
/// The bytes that are given before any work is done ahead. Most looks at a file need no more.
const PATIENCE: u64 = 512 << 10;

/// A block whose first bytes may have been unpacked.
struct Block {
    ready: Cursor<Vec<u8>>,
    rest: Stream,
}

impl Block {
    /// Unpacks about `most` bytes ahead, unless some are waiting.
    fn unpack_ahead(&mut self, most: usize) -> io::Result<()> {
        if self.ready.get_ref().is_empty() {
            let ready = self.ready.get_mut();
            if self.rest.by_ref().take(most as u64).read_to_end(ready)? < most {
                // The decoder has done its work, and its window is large.
                self.rest = Box::new(io::empty());
            }
        }
        Ok(())
    }
}

pub struct InBlocks {
    file: Region,
    unpack: Unpack,
    window: u64,
    threads: usize,
    /// The blocks that are unpacked together.
    round: usize,
    streams: Streams,
    blocks: VecDeque<Block>,
    /// The number of the bytes that were given so far, and their checksum.
    given: (u64, crc32fast::Hasher),
    /// The usual decoder, once the short cut has given up.
    whole: Option<Stream>,
}

fn unusual() -> io::Error {
    io::Error::other("its blocks do not agree with the stream that they form")
}

impl InBlocks {
    /// The unpacked bytes of a file, if it is made of blocks and there are threads to share them.
    pub fn of(file: Region, unpack: Unpack, window: u64, threads: Option<usize>) -> Option<Self> {
        let threads = Some(parallel::thread_count(threads)).filter(|&count| count > 1)?;
        let (streams, round) = match file.slice(0, 3).read().ok()?[..] {
            // Its blocks are small, so a thread gets several before it waits for the others.
            [b'B', b'Z', b'h'] => (bzip2::streams(file.clone()), (4 * threads).min(32)),
            [0xfd, b'7', b'z'] => {
                let (streams, largest) = xz::streams(&file)?;
                let round = threads.min(MOST_HELD / largest.max(1));
                (round > 1).then_some((streams, round))?
            }
            _ => return None,
        };
        let (blocks, given) = Default::default();
        Some(Self { file, unpack, window, threads, round, streams, blocks, given, whole: None })
    }

    fn decoder(&self, packed: Stream) -> io::Result<Stream> {
        (self.unpack)(BufReader::with_capacity(64 << 10, packed), self.window)
    }

    /// Opens blocks until there are `count`, or no more.
    fn open_blocks(&mut self, count: usize) -> io::Result<()> {
        while self.blocks.len() < count
            && let Some(stream) = self.streams.next()
        {
            let rest = self.decoder(stream.ok_or_else(unusual)?)?;
            self.blocks.push_back(Block { ready: Cursor::default(), rest });
        }
        Ok(())
    }

    fn unpack_round(&mut self) -> io::Result<()> {
        self.open_blocks(self.round)?;
        // A block that has exactly this size must be seen to end.
        let most = MOST_HELD / self.round + 1;
        let unpack = |_, block: &mut Block| block.unpack_ahead(most);
        let check = |done: io::Result<()>| Ok(done?);
        parallel::ordered(Some(self.threads), self.blocks.iter_mut(), |_| 0, unpack, check)
            .map_err(io::Error::other)
    }

    fn read_blocks(&mut self, into: &mut [u8]) -> io::Result<usize> {
        loop {
            let is_untouched = |block: &Block| block.ready.get_ref().is_empty();
            if self.given.0 < PATIENCE {
                self.open_blocks(1)?;
            } else if self.blocks.front().is_none_or(is_untouched) {
                self.unpack_round()?;
            }
            let Some(Block { ready, rest }) = self.blocks.front_mut() else { return Ok(0) };
            if let count @ 1.. = ready.chain(rest).read(into)? {
                return Ok(count);
            }
            self.blocks.pop_front();
        }
    }

    /// The usual decoder, at the place that the short cut has reached.
    fn start_again(&mut self) -> io::Result<Stream> {
        self.blocks.clear();
        let mut whole = self.decoder(Box::new(self.file.reader()))?;
        let mut checksum = crc32fast::Hasher::new();
        let mut passed = whole.by_ref().take(self.given.0);
        let mut buffer = vec![0; 64 << 10];
        while let count @ 1.. = passed.read(&mut buffer)? {
            checksum.update(&buffer[..count]);
        }
        let agrees = checksum.finalize() == self.given.1.clone().finalize();
        if agrees { Ok(whole) } else { Err(unusual()) }
    }
}

impl Read for InBlocks {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if into.is_empty() {
            return Ok(0);
        } else if let Some(whole) = &mut self.whole {
            return whole.read(into);
        }
        match self.read_blocks(into) {
            Ok(count) => {
                self.given.0 += count as u64;
                self.given.1.update(&into[..count]);
                Ok(count)
            }
            Err(_) => {
                self.streams = Box::new(std::iter::repeat_with(|| None));
                let whole = self.start_again()?;
                self.whole.insert(whole).read(into)
            }
        }
    }
}
