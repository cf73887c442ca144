//! Deflating parts of an output on all threads. The bytes never depend on the number of threads.

use sirocco::deflate::{Encoder, Flush, Level, compress_bound};

use crate::base::error::Result;
use crate::base::options::ReadOptions;
use crate::base::parallel;
use crate::source::inflate::Wrapper;

/// On features, level 4 takes up to half as long again, and saves 2% of the size or less. On values that
/// were rounded to a few steps it saves about 10%.
pub const LEVEL: u8 = 2;

/// What each part becomes.
#[derive(Clone, Copy)]
pub enum Packing {
    /// A zlib stream of its own.
    #[cfg(feature = "hdf5")]
    Zlib,
    /// Blocks that end on a byte, so that they can follow each other in one deflate stream.
    Blocks,
}

/// The empty block that ends a stream of [`Packing::Blocks`].
pub const LAST_BLOCK: [u8; 2] = [3, 0];

fn deflated(part: &[u8], packing: Packing) -> Vec<u8> {
    // The bound leaves out the empty block with which a flush reaches the end of a byte.
    const FLUSH_BYTES: usize = 16;
    let (wrapper, flush) = match packing {
        #[cfg(feature = "hdf5")]
        Packing::Zlib => (Wrapper::Zlib, Flush::Finish),
        Packing::Blocks => (Wrapper::Deflate, Flush::Sync),
    };
    let mut packed = vec![0; compress_bound(wrapper, part.len()) + FLUSH_BYTES];
    let progress = Encoder::new(wrapper, Level::new(LEVEL)).compress(part, &mut packed, flush);
    assert!(!progress.full, "deflated bytes stay within their bound");
    let len = progress.output.len();
    packed.truncate(len);
    packed
}

/// The bytes to gather before deflating them in parts of `part_bytes`, so that each thread gets a few.
pub fn worth_deflating(part_bytes: usize, run: &ReadOptions) -> usize {
    const MOST: usize = 32 << 20;
    part_bytes * (4 * parallel::thread_count(run.threads)).min(MOST / part_bytes).max(1)
}

/// Deflates `bytes` in parts of `part_bytes`, and hands the results to `sink` in order.
pub fn deflate_parts(
    (bytes, part_bytes): (&[u8], usize),
    packing: Packing,
    run: &ReadOptions,
    mut sink: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let deflate = |_, part| deflated(part, packing);
    let keep = |packed: Vec<u8>| run.report(0, 0).and_then(|()| sink(&packed));
    parallel::ordered(run.threads, bytes.chunks(part_bytes), |part| part.len(), deflate, keep)
}
