//! The last step of reading a batch: which of its lines have the right number of tokens.

use super::masks::bits;
use super::scan::{BLOCK, BLOCKS, Batch};
use super::simd::{Simd, firsts};
use crate::Progress;

/// With fewer blocks that end a line, it is quicker to take the lines one by one.
const MANY_BLOCKS: u32 = 16;

/// The leading lines that are blank or have `width` tokens, and where the first other one ends.
///
/// `start` is the index of the first line's first token, wrapped if that is in an earlier batch.
#[inline(always)]
fn count_rows<V: Simd>(batch: &Batch, mut start: usize, width: usize) -> (usize, Option<usize>) {
    if batch.ended.count_ones() >= MANY_BLOCKS
        && let Some(lines) = count_full_rows::<V>(batch, start, width)
    {
        return (lines, None);
    }
    let mut lines = 0;
    for block in bits(batch.ended).map(|block| block % BLOCKS) {
        for byte in bits(batch.ends.get(block)) {
            let end = batch.tokens_before(block, byte);
            if end.wrapping_sub(start) != width && end != start {
                return (lines, Some(block * BLOCK + byte));
            }
            start = end;
            lines += 1;
        }
    }
    (lines, None)
}

/// The lines of a batch, if every one has `width` tokens. A lane takes a block's line ends in turn.
#[inline(always)]
fn count_full_rows<V: Simd>(batch: &Batch, start: usize, width: usize) -> Option<usize> {
    let blocks = (batch.ended.checked_ilog2()? as usize + 1).min(BLOCKS);
    // The tokens that each block should have before its first line end.
    let mut due = [0; BLOCKS];
    let mut lines = 0;
    let mut densest = 0;
    for (block, due) in due[..blocks].iter_mut().enumerate() {
        let end = start.wrapping_add(width.wrapping_mul(lines + 1));
        *due = end.wrapping_sub(batch.before[block] as usize) as u64;
        let count = batch.ends.get(block).count_ones() as usize;
        lines += count;
        densest = densest.max(count);
    }
    let mut wrong_blocks = 0;
    for block in firsts::<V>(blocks) {
        let starts = batch.starts.load::<V>(block);
        let mut ends = batch.ends.load::<V>(block);
        let mut due = V::from_lanes(&due[block..]);
        let mut wrong = V::zero();
        for _ in 0..densest {
            let borrowed = ends.sub(V::splat(1));
            let found = count_ones(starts & borrowed.and_not(ends));
            wrong = wrong | (found ^ due).and_not(ends.eq(V::zero()));
            ends = ends & borrowed;
            due = due.add(V::splat(width as u64));
        }
        wrong_blocks |= u64::from(wrong.nonzero_lanes()) << block;
    }
    (wrong_blocks & batch.ended == 0).then_some(lines)
}

#[inline(always)]
fn count_ones<V: Simd>(lanes: V) -> V {
    let ones = V::table([0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4]);
    let low = V::splat8(0x0F);
    ones.pick8(lanes & low).add8(ones.pick8(lanes.shr(4) & low)).sum8()
}

/// The lines that have proved clean.
pub(super) struct Accepted {
    /// Up to the first byte of the last line end.
    progress: Progress,
    /// The length of the output after them.
    pub values: usize,
}

impl Accepted {
    pub(super) fn new(values: usize) -> Self {
        Accepted { progress: Progress::default(), values }
    }

    /// Takes the batch's lines up to the first of another width, and tells whether there is none.
    ///
    /// The batch starts at byte `at` of the text and at value `first` of the output.
    #[inline(always)]
    pub(super) fn extend<V: Simd>(
        &mut self,
        batch: &mut Batch,
        at: usize,
        first: usize,
        width: Option<usize>,
    ) -> bool {
        let (lines, misfit) = match width {
            Some(width) => count_rows::<V>(batch, self.values.wrapping_sub(first), width),
            None => (
                bits(batch.ended).map(|block| batch.ends.get(block).count_ones() as usize).sum(),
                None,
            ),
        };
        if let Some(position) = misfit {
            batch.cut(position);
        }
        if let Some(block) = batch.ended.checked_ilog2().map(|block| block as usize) {
            let byte = batch.ends.get(block).ilog2() as usize;
            self.values = first + batch.tokens_before(block, byte);
            self.progress.bytes = at + block * BLOCK + byte + 1;
            self.progress.lines += lines;
        }
        misfit.is_none()
    }

    /// The progress without the LF that the scan adds, and with the whole of a last CRLF.
    pub(super) fn within(self, text: &[u8]) -> Progress {
        let Progress { bytes, lines } = self.progress;
        match text.get(bytes.wrapping_sub(1)..) {
            Some([]) => Progress { bytes: text.len(), lines: lines - 1 },
            Some([b'\r', b'\n', ..]) => Progress { bytes: bytes + 1, lines },
            _ => self.progress,
        }
    }
}
