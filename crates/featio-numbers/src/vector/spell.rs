//! Values to digits, and the choice of a template for them.

use super::powers;
use super::simd::{Simd, firsts};
use super::templates::{BIAS, MOST_DIGITS, MOST_EXPONENT};
use crate::float::EXACT_POWERS;

/// The values that are spelt at a time.
pub(super) const CHUNK: usize = 128;

/// A chunk of values on its way to text. Each step is a loop of its own, so that turns overlap.
#[repr(C, align(64))]
pub(super) struct Chunk {
    /// The values as `f64`; in the end their lower eight digits.
    pub low: [u64; CHUNK],
    pub high: [u64; CHUNK],
    /// The index of each template; zero leaves the value to the scalar printer.
    pub templates: [u64; CHUNK],
}

/// Bounds the error in scaling an `f32` to nine digits, which is below 2^-24.
const DOUBT: f64 = 1.0 / (1 << 22) as f64;

/// The low bits of a reach in [`STEPS`] hold its row of templates for seven digits, and this flag.
const INEXACT: u64 = 0x100;

/// For each exponent of an `f32`: the power of ten that scales its last place into 1 up to 10, and
/// its reach, which is half of that place after scaling.
static STEPS: [[u64; 2]; 256] = {
    let mut steps = [[0; 2]; 256];
    let mut exponent = 0;
    while exponent < 256 {
        let place = exponent as i32 - 150;
        // The floor of `place` × log10(2).
        let mut power = (place * 315_653) >> 20;
        let mut scale = powers::nearest(-power);
        let mut reach = scale * f64::from_bits(((place - 1 + 1023) as u64) << 52);
        if exponent == 0 {
            // Zero comes out as `0.0`, and subnormals fail as too large.
            (power, scale, reach) = (-6, 1e100, 1.0);
        }
        let row = (1 + MOST_EXPONENT + power + 6) as u64;
        let inexact = if power < -12 || power > 0 { INEXACT } else { 0 };
        steps[exponent] = [scale.to_bits(), reach.to_bits() & !0x1FF | inexact | row];
        exponent += 1;
    }
    steps
};

impl Chunk {
    pub(super) const EMPTY: Chunk = Chunk {
        low: [0; _],
        high: [0; _],
        templates: [0; _],
    };

    /// Spells `count` values with a fixed number of decimals.
    #[inline(always)]
    pub(super) fn fixed<V: Simd>(&mut self, count: usize, decimals: usize) {
        let scale = V::float(EXACT_POWERS[decimals]);
        let mut any = V::zero();
        for first in firsts::<V>(count.min(CHUNK)) {
            let value = V::from_lanes(&self.low[first..]);
            let scaled = value.fabs().fmul(scale);
            let (rounded, _) = scaled.round();
            // Rounding the product can mislead only by landing on a half.
            let inexact = value.fabs().fmul_sub(scale, scaled).fne(V::zero());
            let doubt = inexact.and_not(rounded.fsub(scaled).fabs().fne(V::float(0.5)));
            let bad = doubt | scaled.fgt(V::float(EXACT_POWERS[MOST_DIGITS] - 1.0));
            let units = rounded.and_not(bad);
            any = any | units.fgt(V::float(1e8 - 1.0));
            units.write_lanes(&mut self.low[first..]);
            (V::splat(2) | value.shr(63))
                .and_not(bad)
                .write_lanes(&mut self.templates[first..]);
        }
        match any.nonzero_lanes() {
            0 => self.fixed_digits::<V, false>(count),
            _ => self.fixed_digits::<V, true>(count),
        }
    }

    #[inline(always)]
    fn fixed_digits<V: Simd, const LONG: bool>(&mut self, count: usize) {
        for first in firsts::<V>(count.min(CHUNK)) {
            let units = V::from_lanes(&self.low[first..]);
            let (mut high, mut low, mut zeros) = (V::zero(), units.round().1, V::splat(8));
            if LONG {
                (high, low) = split(units);
                high = eight_digits(high);
                zeros = leading_zeros(high);
            }
            low = eight_digits(low);
            zeros = zeros.add(leading_zeros(low) & high.eq(V::zero()));
            self.finish(first, low, high, zeros);
        }
    }

    /// Spells `count` values that came from `f32` in the fewest digits, as Schubfach does.
    ///
    /// Once scaled, the numbers that read back as a value span from 1 up to 10. If a multiple of
    /// ten is among them it is the only one, and the shortest. Otherwise the nearest integer is.
    #[inline(always)]
    pub(super) fn shortest<V: Simd>(&mut self, count: usize) {
        for first in firsts::<V>(count.min(CHUNK)) {
            let exponent = V::from_lanes(&self.low[first..]).fabs().shr(52);
            let exponent = exponent.sub(V::splat(1023 - 127));
            let exponent = exponent
                .and_not(V::zero().gt(exponent))
                .min32(V::splat(255));
            exponent.shl(4).write_lanes(&mut self.high[first..]);
        }
        for first in firsts::<V>(count.min(CHUNK)) {
            let value = V::from_lanes(&self.low[first..]);
            // SAFETY: the loop above wrote offsets of entries of the table.
            let [scale, step] =
                unsafe { V::look_up_pairs(STEPS.as_ptr().cast(), &self.high[first..][..V::LANES]) };
            let scaled = value.fabs().fmul(scale);
            let tens = scaled.fmul(V::float(0.1)).round().0.fmul(V::float(10.0));
            let ones = scaled.round().0;
            // Below a power of two the next value is half as far.
            let halved = value.shl(12).eq(V::zero()) & V::splat(1 << 52);
            let reach = step.sub(halved & scaled.fgt(tens));
            let slack = reach.fsub(tens.fsub(scaled).fabs());
            let short = slack.fgt(V::zero());
            let error = ones.fsub(scaled).fabs();
            let near_tie = error.fgt(V::float(0.5 - DOUBT)) & step & V::splat(INEXACT);
            let out_of_reach = error.fgt(step.sub(halved).fsub(V::float(DOUBT))) & halved;
            let bad = (near_tie | out_of_reach).and_not(short)
                | V::float(DOUBT).fgt(slack.fabs())
                | scaled.fgt(V::float(2e8));
            let good = bad.eq(V::zero());
            (short.select(tens, ones) & good).write_lanes(&mut self.low[first..]);
            let row = (step & V::splat(0xFF)).mul32(V::splat(18));
            ((row | value.shr(63)) & good).write_lanes(&mut self.templates[first..]);
        }
        for first in firsts::<V>(count.min(CHUNK)) {
            let digits = V::from_lanes(&self.low[first..]);
            let (eight, nine) = (
                digits.fgt(V::float(1e7 - 1.0)),
                digits.fgt(V::float(1e8 - 1.0)),
            );
            let factor = nine.select(V::float(1.0), eight.select(V::float(10.0), V::float(100.0)));
            let (high, low) = split(digits.fmul(factor));
            let low = eight_digits(low);
            let rows = (eight & V::splat(9)).add(nine & V::splat(9));
            self.finish(first, low, high, rows.add(trailing_zeros(low)));
        }
    }

    /// Stores the digits, and moves each template that is not zero on by `pairs`.
    #[inline(always)]
    fn finish<V: Simd>(&mut self, first: usize, low: V, high: V, pairs: V) {
        low.add(V::splat(BIAS[0]))
            .write_lanes(&mut self.low[first..]);
        high.add(V::splat(BIAS[1]))
            .write_lanes(&mut self.high[first..]);
        let template = V::from_lanes(&self.templates[first..]);
        let moved = template
            .add(pairs.add(pairs))
            .and_not(template.eq(V::zero()));
        moved.write_lanes(&mut self.templates[first..]);
    }
}

/// The quotient and remainder by 10^8 of a whole `f64` below 10^15, as integers.
#[inline(always)]
fn split<V: Simd>(units: V) -> (V, V) {
    // The offset makes rounding to the nearest round down, and keeps clear of ties.
    let (quotient, high) = units
        .fmul_add(V::float(1e-8), V::float(0.5e-8 - 0.5))
        .round();
    (high, quotient.fmul_add(V::float(-1e8), units).round().1)
}

/// The digits of an integer below 10^8, a byte each, least significant first.
///
/// Each step divides by multiplying, and moves the quotient into the upper half of its part.
#[inline(always)]
fn eight_digits<V: Simd>(value: V) -> V {
    let quotient = value.mul32(V::splat(109_951_163)).shr(40);
    let fours = value.add(quotient.mul32(V::splat((1 << 32) - 10_000)));
    let quotient = fours.mul_high16(V::splat16(5243)).shr(3) & V::splat(0x7F_0000_007F);
    let twos = fours.sub(quotient.mul16(V::splat16(100))) | quotient.shl(16);
    twos.add(
        twos.mul_high16(V::splat16(6554))
            .mul16(V::splat16(256 - 10)),
    )
}

#[inline(always)]
fn trailing_zeros<V: Simd>(digits: V) -> V {
    (digits.sub(V::splat(1)).and_not(digits).shr(7) & V::splat8(1)).sum8()
}

#[inline(always)]
fn leading_zeros<V: Simd>(digits: V) -> V {
    trailing_zeros(digits.pick8(V::table([
        7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8,
    ])))
}
