//! Mantissas that are longer than a slot, as `%.25e` prints them.
//!
//! The digits that fit nearly always decide the rounding. Of the others it is enough to know that
//! they are digits, whether all are zero, and what follows them.

use super::convert::{Converter, Digits};
use super::digits::{self, CUT};
use super::scan::{BLOCK, Batch, code};
use super::simd::{MOST_LANES, Simd, firsts, prefetch};
use super::slots::MOST_TOKENS;

/// The bytes of a mantissa that the kernel reads.
pub(super) const KEPT: usize = 24;
/// A longer mantissa is left to the scalar parser.
pub(super) const LONGEST: usize = KEPT + BLOCK;

/// The first bytes of a token that starts with many zeros, which would crowd its digits out.
const TINY: [u64; 2] = [coded(*b"0.000000"), coded(*b"-0.00000")];
/// The bytes of such a token that hold its sign and its point.
const LEAD: usize = 3;
const MOST_SKIPPED: usize = 32;

const fn coded(text: [u8; 8]) -> u64 {
    u64::from_le_bytes(text) ^ u64::from_le_bytes([b'0'; 8])
}

/// What does not go into a token's slot.
struct Excess {
    /// The zeros that were left out after the point.
    skipped: usize,
    /// Whether a digit beyond the kept bytes is not zero.
    cut: bool,
    /// The word that follows those digits. This and `cut` are junk for a shorter mantissa.
    rest: u64,
}

impl Converter {
    /// Reads mantissas of any length, whose point or end comes within `WHOLE` words.
    #[inline(always)]
    pub(super) fn read_overlong<V: Simd, const WHOLE: usize>(
        &mut self,
        batch: &Batch,
        point: u8,
    ) -> Digits {
        let tokens = batch.tokens();
        V::outlined(
            #[inline(always)]
            || self.abridge_all::<V>(batch),
        );
        V::outlined(
            #[inline(always)]
            move || {
                let point = V::splat8(code(point));
                for first in firsts::<V>(tokens.min(MOST_TOKENS - MOST_LANES)) {
                    self.read_abridged::<V, WHOLE>(first, point);
                }
            },
        );
        Digits::Long
    }

    /// Fills the slots, and puts each token's [`Excess`] in `scale`, `sign` and `rest`.
    #[inline(always)]
    fn abridge_all<V: Simd>(&mut self, batch: &Batch) {
        // The starts are listed first, and as many for every block as for the densest, which keeps
        // the branches predictable. The next block overwrites the surplus.
        for block in 0..batch.blocks {
            prefetch(batch.next.wrapping_add(block * BLOCK));
            let mut starts = batch.starts.get(block);
            for start in &mut self.leading[batch.before[block] as usize..][..batch.densest] {
                *start = (block * BLOCK) as u64 + u64::from(starts.trailing_zeros());
                starts &= starts.wrapping_sub(1);
            }
        }
        let tokens = batch.tokens().min(MOST_TOKENS - MOST_LANES);
        for token in 0..tokens {
            let start = self.leading[token] as usize;
            let excess = abridge::<V>(batch, start, self.slots.wide(token));
            self.scale[token] = excess.skipped as u64;
            self.sign[token] = u64::from(excess.cut) * CUT;
            self.rest[token] = excess.rest;
        }
        self.slots.pad(tokens, 32);
        self.scale[tokens..][..MOST_LANES].fill(0);
    }

    #[inline(always)]
    fn read_abridged<V: Simd, const WHOLE: usize>(&mut self, first: usize, point: V) {
        let number = digits::decimal::<V, 4, WHOLE, true>(self.slots.load::<V, 4>(first), point);
        let skipped = V::from_lanes(&self.scale[first..]);
        let cut = V::from_lanes(&self.sign[first..]) & number.unended;
        let rest = V::from_lanes(&self.rest[first..]);
        number.leading.write_lanes(&mut self.leading[first..]);
        number.last.write_lanes(&mut self.last[first..]);
        number.decimals.add(skipped).write_lanes(&mut self.scale[first..]);
        (number.sign | cut).write_lanes(&mut self.sign[first..]);
        number.unended.choose(rest, number.rest).write_lanes(&mut self.rest[first..]);
        // Eight more digits follow those of `leading`.
        let under_17_digits = V::float(1e8).fgt(number.leading);
        self.left.add(first, number.bad | (cut & under_17_digits));
    }
}

/// Fills the slot of the token at `start`.
#[inline(always)]
fn abridge<V: Simd>(batch: &Batch, start: usize, slot: &mut [u8; 32]) -> Excess {
    let codes: &[u8; 2 * BLOCK] = batch.codes(0)[start..].first_chunk().unwrap();
    let word = |at: usize| u64::from_le_bytes(*codes[at..].first_chunk().unwrap());
    let mut skipped = 0;
    slot.copy_from_slice(&codes[..32]);
    if TINY.contains(&word(0)) {
        skipped = run::<V>(&codes[LEAD..], 0).min(MOST_SKIPPED);
        slot.copy_from_slice(&codes[skipped..][..32]);
        slot[..LEAD].copy_from_slice(&codes[..LEAD]);
    }
    let beyond = &codes[skipped + KEPT..];
    let digits = run::<V>(beyond, 9);
    let end = skipped + KEPT + digits;
    // The codes after those of the batch and of one more block are junk.
    let is_known = start + end + 8 <= (batch.blocks + 1) * BLOCK;
    let rest = if is_known { word(end) } else { code(b'?').into() };
    Excess { skipped, cut: run::<V>(beyond, 0) < digits, rest }
}

/// The leading digits that are at most `greatest`, up to a block of them.
#[inline(always)]
fn run<V: Simd>(codes: &[u8], greatest: u8) -> usize {
    let mut within = 0;
    for at in (0..BLOCK / V::BYTES).map(|part| part * V::BYTES) {
        let codes = V::from_bytes(&codes[at..]);
        within |= codes.min8(V::splat8(greatest)).eq8(codes).top_bits8() << at;
    }
    within.trailing_ones() as usize
}
