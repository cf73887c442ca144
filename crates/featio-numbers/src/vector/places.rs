//! Lists where certain bytes are, so that the work at one place need not wait for the search for
//! the next.

use super::masks::bits;
use super::simd::{Job, Simd};
use crate::places;

/// The bytes that one mask stands for.
const BLOCK: usize = u64::BITS as usize;

pub(super) struct List<'a> {
    pub text: &'a [u8],
    pub wanted: [u8; 3],
    pub places: &'a mut Vec<usize>,
}

impl Job for List<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Simd>(self) {
        let count = list_in_blocks::<V, 3>(self.text, self.wanted, self.places).len();
        self.places.truncate(count);
        places::append(self.text, self.text.len() / BLOCK * BLOCK, self.wanted, self.places);
    }
}

/// The places of the `wanted` bytes in the whole blocks of `text`.
#[inline(always)]
pub(super) fn list_in_blocks<'a, V: Simd, const N: usize>(
    text: &[u8],
    wanted: [u8; N],
    places: &'a mut Vec<usize>,
) -> &'a [usize] {
    let mut count = 0;
    for (index, block) in text.as_chunks::<BLOCK>().0.iter().enumerate() {
        if places.len() < count + BLOCK {
            places.resize(2 * (count + BLOCK), 0);
        }
        let listed = &mut places[count..][..BLOCK];
        let mut found = 0;
        for byte in wanted {
            found |= matches(block, V::splat8(byte));
        }
        count += found.count_ones() as usize;
        // One for each wanted byte is listed whether it exists or not, which keeps the branches
        // predictable. The next block overwrites the surplus.
        for place in &mut listed[..N] {
            *place = index * BLOCK + found.trailing_zeros() as usize;
            found &= found.wrapping_sub(1);
        }
        for (byte, place) in bits(found).zip(&mut listed[N..]) {
            *place = index * BLOCK + byte;
        }
    }
    &places[..count]
}

/// A bit for each byte that equals `wanted`.
#[inline(always)]
pub(super) fn matches<V: Simd>(block: &[u8; BLOCK], wanted: V) -> u64 {
    let mut found = 0;
    for at in (0..BLOCK / V::BYTES).map(|part| part * V::BYTES) {
        found |= V::from_bytes(&block[at..]).eq8(wanted).top_bits8() << at;
    }
    found
}
