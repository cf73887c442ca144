//! Whole numbers of at most four digits, such as pixels, which are too dense to copy one by one.
//!
//! Every byte is read as if it were the last of a token. At most one of two neighbours is, so each
//! pair of bytes gives a 16-bit candidate, and a shuffle then closes the gaps between the true ones.

use super::scan::{BLOCK, BLOCKS, Batch, code};
use super::simd::{Simd, prefetch};
use super::{Element, Kind};

/// Candidates that one shuffle takes.
const GROUP: usize = 8;
const GROUPS: usize = BLOCK / 2 / GROUP;

/// A digit's value, and ten times that. A minus counts as zero.
const ONES: [u8; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 0, 0, 0, 0, 0];
const TENS: [u8; 16] = [0, 10, 20, 30, 40, 50, 60, 70, 80, 90, 0, 0, 0, 0, 0, 0];

#[repr(align(16))]
struct Shuffles([[u8; 16]; 1 << GROUP]);

/// For each set of candidates in a group, the shuffle that moves them to its front.
static SHUFFLES: Shuffles = {
    let mut shuffles = [[0; 16]; _];
    let mut set = 0;
    while set < shuffles.len() {
        let (mut left, mut to) = (set, 0);
        while left != 0 {
            let from = 2 * left.trailing_zeros() as u8;
            (shuffles[set][to], shuffles[set][to + 1]) = (from, from + 1);
            (left, to) = (left & (left - 1), to + 2);
        }
        set += 1;
    }
    Shuffles(shuffles)
};

/// Room for a batch and the block after it, in which its last token may end.
#[repr(C, align(64))]
pub(super) struct Shorts {
    candidates: [[u8; BLOCK]; BLOCKS + 1],
    values: [i16; (BLOCKS + 1) * BLOCK / 2],
    /// A bit for each candidate that ends a token.
    sets: [[u8; GROUPS]; BLOCKS + 1],
}

impl Shorts {
    pub(super) const EMPTY: Shorts =
        Shorts { candidates: [[0; _]; _], values: [0; _], sets: [[0; _]; _] };

    /// Appends a value for each token of the batch, or nothing unless all are short and in range.
    #[inline(always)]
    pub(super) fn append<V: Simd, T: Element>(
        &mut self,
        signed: bool,
        batch: &Batch,
        out: &mut Vec<T>,
    ) -> bool {
        let blocks = batch.blocks + 1;
        let all_short = V::outlined(
            #[inline(always)]
            || match signed {
                true => self.find::<V, true>(batch, blocks),
                false => self.find::<V, false>(batch, blocks),
            },
        );
        all_short
            && V::outlined(
                #[inline(always)]
                || {
                    self.close_gaps::<V>(blocks);
                    let first = usize::from(batch.starts_inside_token());
                    widen(&self.values[first..][..batch.tokens()], out)
                },
            )
    }

    /// Fills in the candidates, and tells whether every token is a short whole number.
    #[inline(always)]
    fn find<V: Simd, const SIGNED: bool>(&mut self, batch: &Batch, blocks: usize) -> bool {
        let (zero, top, minus) = (V::zero(), V::splat8(0x80), V::splat8(code(b'-')));
        let (ones, tens) = (V::table(ONES), V::table(TENS));
        // Any bit of `strays` marks a fault, but only the top bits of `faults` do.
        let (mut strays, mut faults) = (zero, zero);
        let codes = batch.padded_codes();
        for vector in 0..blocks.min(BLOCKS + 1) * BLOCK / V::BYTES {
            prefetch(batch.next.wrapping_add(vector * V::BYTES));
            let near = &codes[BLOCK - 4 + vector * V::BYTES..][..V::BYTES + 5];
            let (last, next) = (V::from_bytes(&near[4..]), V::from_bytes(&near[5..]));
            // Each byte before the last gets the top bit once a delimiter has been passed.
            let second = V::from_bytes(&near[3..]);
            let third = V::from_bytes(&near[2..]) | (second & top);
            let fourth = V::from_bytes(&near[1..]) | (third & top);
            let mut fifth = V::from_bytes(near) | (fourth & top);
            let (low, high) =
                (last.add8(tens.pick8(second)), ones.pick8(third).add8(tens.pick8(fourth)));
            let ends = zero.gt8(next.and_not(last));
            let (mut weights, mut stray) = (V::splat8(1), last.add8(V::splat8(1)));
            if SIGNED {
                let (sign, sign_of_four) = (last.eq8(minus), fifth.eq8(minus));
                let negative =
                    second.eq8(minus) | third.eq8(minus) | fourth.eq8(minus) | sign_of_four;
                // A float keeps the sign of zero, and a candidate cannot.
                let negative_zero = negative & ends & (low | high).eq8(zero);
                faults = faults | negative_zero | sign.and_not(second) | (sign & next);
                (weights, stray, fifth) =
                    (weights | negative, stray.and_not(sign), fifth | sign_of_four);
            }
            strays = strays | stray.excess8(V::splat8(10));
            faults = faults | top.and_not(last | fifth);
            let weights = weights & ends;
            let values = low.dot8(weights).add16(high.dot8(weights).mul16(V::splat16(100)));
            values.write_bytes(&mut self.candidates.as_flattened_mut()[vector * V::BYTES..]);
            let groups = V::BYTES / 2 / GROUP;
            self.sets.as_flattened_mut()[vector * groups..][..groups]
                .copy_from_slice(&ends.nonzero16().to_le_bytes()[..groups]);
        }
        (strays | (faults & top)).nonzero_lanes() == 0
    }

    #[inline(always)]
    fn close_gaps<V: Simd>(&mut self, blocks: usize) {
        let mut to = self.values.as_mut_ptr();
        for block in 0..blocks.min(BLOCKS + 1) {
            for (group, &set) in self.candidates[block].as_chunks().0.iter().zip(&self.sets[block])
            {
                let values = V::shuffle(*group, SHUFFLES.0[usize::from(set)]);
                // SAFETY: there is room for every candidate, and no more than a group's are counted.
                unsafe {
                    to.cast::<[u8; 16]>().write(values);
                    to = to.add(set.count_ones() as usize);
                }
            }
        }
    }
}

#[inline(always)]
fn widen<T: Element>(values: &[i16], out: &mut Vec<T>) -> bool {
    let (offset, outside): (i16, i16) = match (T::KIND, size_of::<T>()) {
        (Kind::Signed, 1) => (0x80, !0xFF),
        (Kind::Unsigned, 1) => (0, !0xFF),
        (Kind::Unsigned, _) => (0, i16::MIN),
        _ => (0, 0),
    };
    let fits =
        values.iter().fold(0, |bits, value| bits | value.wrapping_add(offset)) & outside == 0;
    if fits {
        let first = out.len();
        out.reserve(values.len());
        for (to, &value) in out.spare_capacity_mut().iter_mut().zip(values) {
            to.write(T::from_short(value));
        }
        // SAFETY: that many values were just written.
        unsafe { out.set_len(first + values.len()) };
    }
    fits
}
