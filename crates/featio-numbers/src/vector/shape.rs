//! What the tokens of a batch look like, which decides the cheapest kernel that can read them.
//!
//! A wrong guess costs only time: a kernel leaves what it cannot read to the scalar parser.

use std::ops::BitOr;

use super::overlong;
use super::scan::{BLOCK, Batch, code};
use super::simd::Simd;

/// A set of the traits below. With none, tokens are at most four digits.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Shape(u8);

impl Shape {
    pub(super) const POINT: Shape = Shape(1);
    pub(super) const EXPONENT: Shape = Shape(2);
    /// At least 8 bytes.
    pub(super) const MEDIUM: Shape = Shape(4);
    /// At least 16 bytes.
    pub(super) const LONG: Shape = Shape(8);
    /// At least 8 bytes before the point.
    pub(super) const LARGE: Shape = Shape(16);
    /// A minus. Only the kernel for short numbers is quicker without.
    pub(super) const MINUS: Shape = Shape(32);
    /// At least five digits, or anything else that the kernel for short numbers refuses.
    pub(super) const WIDE: Shape = Shape(64);
    /// At least 24 bytes before the exponent.
    pub(super) const OVERLONG: Shape = Shape(128);

    /// Whether tokens are whole numbers of at most 7 bytes.
    pub(super) fn is_whole(self) -> bool {
        (Shape::MINUS | Shape::WIDE).has(self)
    }

    /// Whether tokens are whole numbers of at most four digits.
    pub(super) fn is_short(self) -> bool {
        Shape::MINUS.has(self)
    }

    /// What to try when the tokens of a short shape have proved otherwise.
    pub(super) fn after_short(self) -> Shape {
        self | Shape::MINUS | Shape::WIDE.when(self.has(Shape::MINUS))
    }

    pub(super) fn has(self, other: Shape) -> bool {
        self | other == self
    }

    fn when(self, condition: bool) -> Shape {
        Shape(self.0 * u8::from(condition))
    }

    /// The shape of a token that is a number. What no kernel reads, such as `nan`, asks for
    /// nothing.
    pub(super) fn of_token(token: &[u8], point: u8) -> Shape {
        let mantissa = token.iter().take_while(|b| !b.is_ascii_alphabetic()).count();
        if mantissa > overlong::LONGEST
            || !token.last().is_some_and(|&b| b.is_ascii_digit() || b == point)
        {
            return Shape::default();
        }
        let whole = token.iter().take_while(|&&b| b != point && !b.is_ascii_alphabetic());
        Shape::POINT.when(token.contains(&point))
            | Shape::EXPONENT.when(token.iter().any(u8::is_ascii_alphabetic))
            | Shape::MEDIUM.when(token.len() >= 8)
            | Shape::LONG.when(token.len() >= 16)
            | Shape::LARGE.when(whole.count() >= 8)
            | Shape::OVERLONG.when(mantissa >= overlong::KEPT)
    }

    /// The shape of the tokens that start in a batch's first two blocks.
    #[inline(always)]
    pub(super) fn of_sample<V: Simd>(batch: &Batch, point: u8) -> Shape {
        let sample = &batch.codes(0)[..2 * BLOCK];
        let mut inside = !0u128;
        let mut points = 0u128;
        let mut minuses = 0u128;
        let mut exponents = 0u128;
        for part in 0..sample.len() / V::BYTES {
            let at = part * V::BYTES;
            let codes = V::from_bytes(&sample[at..]);
            inside ^= u128::from(codes.top_bits8()) << at;
            points |= u128::from(codes.eq8(V::splat8(code(point))).top_bits8()) << at;
            minuses |= u128::from(codes.eq8(V::splat8(code(b'-'))).top_bits8()) << at;
            let letters = (codes | V::splat8(0x21)).eq8(V::splat8(code(b'E')));
            exponents |= u128::from(letters.top_bits8()) << at;
        }
        let starts = u128::from(batch.starts.get(0)) | (inside & !(inside << 1) & !1);
        let medium = runs(inside, 8);
        let mantissas = runs(inside & !exponents, 8);
        Shape::POINT.when(points != 0)
            | Shape::EXPONENT.when(exponents != 0)
            | Shape::MEDIUM.when(medium != 0)
            | Shape::LONG.when(medium & medium >> 8 != 0)
            | Shape::LARGE.when(runs(inside & !points, 8) & starts != 0)
            | Shape::MINUS.when(minuses != 0)
            | Shape::WIDE.when(runs(inside & !minuses, 5) != 0)
            | Shape::OVERLONG.when(mantissas & mantissas >> 8 & mantissas >> 16 != 0)
    }
}

impl BitOr for Shape {
    type Output = Shape;

    fn bitor(self, other: Shape) -> Shape {
        Shape(self.0 | other.0)
    }
}

/// The bits at which a run of `length` ones starts, for a length from 4 to 8.
#[inline(always)]
fn runs(bits: u128, length: u32) -> u128 {
    [1, 2, length - 4].iter().fold(bits, |runs, step| runs & runs >> step)
}
