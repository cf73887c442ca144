//! The grammar of the common tokens, on coded bytes, a token to a lane.
//!
//! A token's first byte is the lowest of its first word, so subtracting 1 from a word of marks
//! flips exactly the bits up to the first mark. That finds the point and the end in every lane.

use super::scan::code;
use super::simd::Simd;

/// Each sign's code stands at the index of its low four bits.
const SIGNS: [u8; 16] = {
    let mut table = [0; 16];
    table[b'+' as usize & 15] = code(b'+');
    table[b'-' as usize & 15] = code(b'-');
    table
};

/// Set in a `sign` for 16 bytes or more with no point: an `f64` may not hold such a whole number.
pub(super) const LARGE: u64 = 1;
/// Set in a `sign` if at least 17 significant digits were kept, and others, not all zero, were not.
pub(super) const CUT: u64 = 2;

/// A whole number of at most 7 bytes.
pub(super) struct Whole<V> {
    pub magnitude: V,
    /// The top bit is set for a minus.
    pub sign: V,
    /// Not zero where the token is something else.
    pub bad: V,
}

/// Digits × 10^−`decimals`, with `sign` and `bad` as in [`Whole`].
///
/// The digits are aligned to the left after one leading zero, and padded with zeros.
pub(super) struct Decimal<V> {
    /// The digits of the first word or two, as an `f64`, which holds them exactly.
    pub leading: V,
    /// Those of the third.
    pub last: V,
    pub decimals: V,
    /// The word that follows the mantissa.
    pub rest: V,
    pub sign: V,
    pub bad: V,
    /// All ones where the mantissa goes on beyond the words that were read. `rest` is junk there.
    pub unended: V,
}

/// The code of a leading sign, else zero. XOR with it turns the sign into a leading zero.
///
/// Any other byte that shares a sign's low four bits is still no digit after the XOR.
#[inline(always)]
fn sign<V: Simd>(word: V) -> V {
    V::table(SIGNS).pick8(word) & V::splat(0xFF)
}

/// Bit 2 tells the codes of the signs apart, and this shift takes it to the top.
const MINUS_TO_TOP: u64 = 61;

#[inline(always)]
fn eight_digits<V: Simd>(digits: V) -> V {
    const Z: u8 = 0x80;
    let fours = digits.dot8(V::splat(0x010A_010A_010A_010A)).dot16(V::splat(0x0001_0064_0001_0064));
    let together = fours.pick8(V::table([0, 1, 4, 5, Z, Z, Z, Z, 8, 9, 12, 13, Z, Z, Z, Z]));
    together.dot16(V::splat(0x0001_2710))
}

#[inline(always)]
pub(super) fn whole<V: Simd>(word: V) -> Whole<V> {
    let stops = word & V::splat8(0x80);
    let beyond = (stops | V::zero().sub(stops)).shr(4) & V::splat8(8);
    // A sign with nothing after it stays, and fails as a digit.
    let sign = sign(word | stops.shr(8));
    let digits = (word ^ sign).shl_each(beyond.sum8());
    Whole {
        magnitude: eight_digits(digits),
        sign: sign.shl(MINUS_TO_TOP),
        bad: digits.excess8(V::splat8(9)) | stops.eq(V::zero()),
    }
}

/// Reads a mantissa, which ends at a delimiter, or at a letter if `EXPONENT`.
///
/// At most three words are read, and the point or the end must come within `WHOLE` of them.
#[inline(always)]
pub(super) fn decimal<V: Simd, const WORDS: usize, const WHOLE: usize, const EXPONENT: bool>(
    words: [V; 4],
    point: V,
) -> Decimal<V> {
    let (zero, ones) = (V::zero(), V::splat(!0));
    let count = WORDS.min(3);
    let sign = sign(words[0]);
    let mut groups = [zero; 3];
    let mut bad = zero;
    let mut unended = ones;
    let mut unpointed = ones;
    let mut pointless = zero;
    let mut previous = zero;
    let mut decimals = V::splat(8 * (count - WHOLE) as u64);
    // The word in which the mantissa ends, the word after it, and the mantissa's bytes in the
    // first.
    let mut end = [words[0], words[1], zero];
    for index in 0..count {
        let word = words[index];
        // Bit 7 marks a delimiter, and bit 6 a delimiter or a letter.
        let stops = zero.gt8(if EXPONENT { word.add8(word) } else { word });
        let inside = stops.add(unended).and_not(stops);
        end = [
            unended.choose(word, end[0]),
            unended.choose(words[index + 1], end[1]),
            unended.choose(inside, end[2]),
        ];
        unended = inside.eq(ones);
        let mut digits = word & inside;
        if index == 0 {
            // Signs and points have bit 4 and digits do not: there must be a digit.
            bad = (inside.and_not(word) & V::splat8(0x10)).eq(zero);
            digits = digits ^ sign;
        }
        if index < WHOLE {
            // The bytes before the point, or before the end if there is none, move up over it.
            let marks = (word.eq8(point) | stops) & V::splat8(0x80);
            let borrowed = marks.add(unpointed);
            unpointed = borrowed.eq(ones);
            let moved = marks ^ borrowed;
            // Only that of the third word is used: a number that ends sooner is not `LARGE`.
            pointless = moved & stops & V::splat8(0x80);
            let shifted = digits.shl(8) | previous.shr(56);
            previous = digits;
            digits = moved.select(shifted, digits);
            decimals = decimals.add8(V::splat8(1).and_not(moved));
        }
        bad = bad | digits.excess8(V::splat8(9));
        groups[index] = eight_digits(digits);
    }
    bad = bad | unpointed;
    let at = (end[2] & V::splat8(8)).sum8();
    let rest = end[0].shr_each(at) | end[1].shl_each(V::splat(64).sub(at));
    let leading = match count {
        1 => groups[0],
        _ => groups[0].mul32(V::splat(100_000_000)).add(groups[1]),
    };
    let mut sign = sign.shl(MINUS_TO_TOP);
    if WHOLE == 3 {
        sign = sign | V::splat(LARGE).and_not(pointless.eq(zero));
    }
    Decimal {
        leading: leading.to_float(),
        last: groups[2].to_float(),
        decimals: decimals.sum8(),
        rest,
        sign,
        bad,
        unended,
    }
}

/// The exponent in a word that starts with a delimiter or with one of `eEdD`, and the bad lanes.
#[inline(always)]
pub(super) fn exponent<V: Simd>(word: V) -> (V, V) {
    let first = (word | V::splat(0x21)) & V::splat(0xFF);
    let absent = first.eq(V::splat(0xFF));
    let number = whole(word.shr(8));
    let other_letter = first ^ V::splat(code(b'E').into());
    let empty = word & V::splat(0x8000);
    let value = number.magnitude.with_sign(number.sign);
    (value.and_not(absent), (number.bad | other_letter | empty).and_not(absent))
}
