//! A bit for each byte of a batch of text.

use super::scan::BLOCKS;
use super::simd::{MOST_LANES, Simd};

/// A mask for each block, after that of the last block of the batch before and ahead of junk.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Masks([u64; MOST_LANES + BLOCKS + 1]);

impl Masks {
    pub(super) const EMPTY: Masks = Masks([0; _]);

    #[inline(always)]
    pub(super) fn get(&self, block: usize) -> u64 {
        self.0[MOST_LANES + block]
    }

    #[inline(always)]
    pub(super) fn previous(&self, block: usize) -> u64 {
        self.0[MOST_LANES - 1 + block]
    }

    #[inline(always)]
    pub(super) fn set(&mut self, block: usize, mask: u64) {
        self.0[MOST_LANES + block] = mask;
    }

    /// Sets the mask before the first block.
    #[inline(always)]
    pub(super) fn start_with(&mut self, mask: u64) {
        self.0[MOST_LANES - 1] = mask;
    }

    #[inline(always)]
    pub(super) fn load<V: Simd>(&self, block: usize) -> V {
        V::from_lanes(&self.0[MOST_LANES + block..])
    }

    /// The masks of the blocks one earlier.
    #[inline(always)]
    pub(super) fn load_previous<V: Simd>(&self, block: usize) -> V {
        V::from_lanes(&self.0[MOST_LANES - 1 + block..])
    }

    /// The bits moved on by one byte of text.
    #[inline(always)]
    pub(super) fn load_advanced<V: Simd>(&self, block: usize) -> V {
        self.load::<V>(block).shl(1) | self.load_previous::<V>(block).shr(63)
    }

    #[inline(always)]
    pub(super) fn store<V: Simd>(&mut self, block: usize, masks: V) {
        masks.write_lanes(&mut self.0[MOST_LANES + block..]);
    }

    /// Sets the bits for the `part`-th vector of text, from the top bits of its bytes.
    #[inline(always)]
    pub(super) fn store_part<V: Simd>(&mut self, part: usize, bytes: V) {
        let masks = &mut self.0[MOST_LANES..];
        // SAFETY: these are the bytes of `masks`, and any bits are valid in both types.
        let masks: &mut [u8; 8 * BLOCKS] = unsafe { &mut *masks.as_mut_ptr().cast() };
        masks[part * V::LANES..][..V::LANES]
            .copy_from_slice(&bytes.top_bits8().to_le_bytes()[..V::LANES]);
    }

    /// Keeps the last of `blocks` masks for the next batch.
    #[inline(always)]
    pub(super) fn carry(&mut self, blocks: usize) {
        self.start_with(self.previous(blocks));
    }
}

/// The places of the ones, lowest first.
#[inline(always)]
pub(super) fn bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (mask != 0).then_some(mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(place)
    })
}
