//! The second pass of reading: the codes at the start of each token are copied to a slot.
//!
//! Slots have one size and lie side by side, so the kernels need no gathers. What follows the
//! token's delimiter in its slot is junk.

use std::hint::black_box;
use std::ptr::copy_nonoverlapping;

use super::scan::{BLOCK, BLOCKS, Batch};
use super::simd::{MOST_LANES, Simd, prefetch};

/// The tokens of the densest batch, and a vector more.
pub(super) const MOST_TOKENS: usize = BLOCKS * BLOCK / 2 + MOST_LANES;

/// The codes of the token `0`, which fills up the last vector.
const FILLER: [u8; 32] = {
    let mut codes = [0xFF; 32];
    codes[0] = 0;
    codes
};

/// Slots of `WORDS` (1, 2 or 4) times 8 bytes.
#[repr(align(64))]
pub(super) struct Slots([u8; 32 * MOST_TOKENS]);

impl Slots {
    pub(super) const EMPTY: Slots = Slots([0; _]);

    #[inline(always)]
    pub(super) fn fill<V: Simd, const WORDS: usize>(&mut self, batch: &Batch) {
        V::outlined(
            #[inline(always)]
            move || self.copy::<WORDS>(batch),
        );
    }

    #[inline(always)]
    fn copy<const WORDS: usize>(&mut self, batch: &Batch) {
        let size = 8 * WORDS;
        let (slots, densest, next) = (self.0.as_mut_ptr(), batch.densest, batch.next);
        let (mut following, mut coming) = (slots, batch.starts.get(0));
        for block in 0..batch.blocks.min(BLOCKS) {
            prefetch(next.wrapping_add(block * BLOCK));
            // Loaded a turn ahead, so that no store waits for its address. Virtual machines often
            // make every later load wait too, as a defence against Spectre.
            let mut starts = std::mem::replace(&mut coming, batch.starts.get(block + 1));
            // If the compiler sees how this address is made, it makes it again for every token.
            let codes = black_box(batch.codes(block).as_ptr());
            let first = following;
            following = first.wrapping_add(starts.count_ones() as usize * size);
            // Every block copies as many slots as the densest, which keeps the branches
            // predictable. The next block overwrites the surplus.
            macro_rules! copy {
                ($($index:literal)*) => {$(
                    // SAFETY: the source ends at most 96 bytes after the block's start, and there
                    // are codes for one block more than the batch. At most 32 tokens start in a
                    // block, so the slot's index is below `BLOCKS` × 32.
                    unsafe {
                        let from = codes.add(starts.trailing_zeros() as usize);
                        copy_nonoverlapping(from, first.add($index * size), size);
                    }
                    // Small slots are too cheap to be worth a test each.
                    if ($index % 2 == 1 || WORDS == 4) && densest <= $index + 1 {
                        continue;
                    }
                    starts &= starts.wrapping_sub(1);
                )*};
            }
            copy!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
            debug_assert_eq!(starts, 0);
        }
        self.pad(batch.tokens(), size);
    }

    /// Fills up the last vector.
    #[inline(always)]
    pub(super) fn pad(&mut self, tokens: usize, size: usize) {
        for slot in self.0[tokens * size..][..MOST_LANES * size].chunks_exact_mut(size) {
            slot.copy_from_slice(&FILLER[..size]);
        }
    }

    /// A slot of four words.
    #[inline(always)]
    pub(super) fn wide(&mut self, token: usize) -> &mut [u8; 32] {
        &mut self.0.as_chunks_mut().0[token]
    }

    /// The words of a vector's worth of slots from `first` on; zeros beyond `WORDS`.
    #[inline(always)]
    pub(super) fn load<V: Simd, const WORDS: usize>(&self, first: usize) -> [V; 4] {
        let slots = &self.0[first * 8 * WORDS..][..WORDS * V::BYTES];
        // SAFETY: the slice is cut to `WORDS` vectors.
        unsafe { V::load_records::<WORDS>(slots.as_ptr()) }
    }
}
