//! Values to digits, and the choice of a template for them.

use super::powers;
use super::simd::{Simd, firsts};
use super::templates::{BIAS, FIXED_BASE, MOST_DIGITS, shortest_base};
use crate::float::EXACT_POWERS;

/// The values that are spelt at a time.
pub(super) const CHUNK: usize = 128;

/// A chunk of values on its way to text. Each step is a loop of its own, so that turns overlap.
#[repr(C, align(64))]
pub(super) struct Chunk {
    /// The values as `f64`, and then their digits as a whole `f64`.
    pub values: [u64; CHUNK],
    /// Where each value's entry in [`STEPS`] is.
    steps: [u64; CHUNK],
    pub digits: [[u8; 16]; CHUNK],
    /// The index of each template. One of no length leaves the value to the scalar printer.
    pub templates: [u64; CHUNK],
}

/// Bounds the error in scaling a value to a whole number of digits, which is below 2^-24.
pub(super) const DOUBT: f64 = 1.0 / (1 << 22) as f64;

/// The low bits of a reach in [`STEPS`] hold the base of the templates for seven digits, and a
/// flag.
const BASE: u64 = 0x7FF;
const INEXACT: u64 = 0x800;

/// For each exponent of an `f32`, and then for the power of two with that exponent: the power of
/// ten that scales its last place into 1 up to 10, and its reach, half of that place after scaling.
static STEPS: [[[u64; 2]; 2]; 256] = {
    // Subnormals and what is not finite keep this entry, which has no templates.
    let mut steps = [[[0, 1f64.to_bits()]; 2]; 256];
    // Subnormal powers of two share the entry of zero, and are told from it by their size.
    steps[0][1] = [1e100f64.to_bits(), 1f64.to_bits() | shortest_base(0) as u64];
    let mut exponent = 1;
    while exponent < 255 {
        let place = exponent as i32 - 150;
        // The floor of `place` × log10(2).
        let power = (place * 315_653) >> 20;
        let scale = powers::nearest(-power);
        let reach = scale * f64::from_bits(((place - 1 + 1023) as u64) << 52);
        let inexact = if power < -12 || power > 0 { INEXACT } else { 0 };
        let low_bits = inexact | shortest_base(power + 6) as u64;
        steps[exponent][0] = [scale.to_bits(), reach.to_bits() & !(BASE | INEXACT) | low_bits];
        // Below a power of two the reach is half as long. Those for which that matters are left
        // out.
        let from_ten = 5.0 - (reach * (1 << 24) as f64 % 10.0 - 5.0).abs();
        if from_ten < reach / 2.0 - DOUBT {
            steps[exponent][1] = steps[exponent][0];
        }
        exponent += 1;
    }
    steps
};

impl Chunk {
    pub(super) const EMPTY: Chunk =
        Chunk { values: [0; _], steps: [0; _], digits: [[0; _]; _], templates: [0; _] };

    /// Spells `count` values with a fixed number of decimals.
    #[inline(always)]
    pub(super) fn fixed<V: Simd>(&mut self, count: usize, decimals: usize) {
        let scale = V::float(EXACT_POWERS[decimals]);
        let mut any = V::zero();
        for first in firsts::<V>(count.min(CHUNK)) {
            let value = V::from_lanes(&self.values[first..]);
            let scaled = value.fabs().fmul(scale);
            let (rounded, _) = scaled.round();
            // Rounding the product can mislead only by landing on a half.
            let inexact = value.fabs().fmul_sub(scale, scaled).fne(V::zero());
            let doubt = inexact.and_not(rounded.fsub(scaled).fabs().fne(V::float(0.5)));
            let bad = doubt | scaled.fgt(V::float(EXACT_POWERS[MOST_DIGITS] - 1.0));
            any = any | rounded.fgt(V::float(1e8 - 1.0));
            rounded.write_lanes(&mut self.values[first..]);
            (V::splat(FIXED_BASE as u64) | value.shr(63))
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
            let units = V::from_lanes(&self.values[first..]);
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
            let value = V::from_lanes(&self.values[first..]);
            let exponent = value.shl(1).shr(53).excess16(V::splat(1023 - 127)).min32(V::splat(255));
            let power_of_two = value.shl(12).eq(V::zero()) & V::splat(16);
            (exponent.shl(5) | power_of_two).write_lanes(&mut self.steps[first..]);
        }
        for first in firsts::<V>(count.min(CHUNK)) {
            let value = V::from_lanes(&self.values[first..]);
            let offsets = &self.steps[first..][..V::LANES];
            // SAFETY: the loop above wrote offsets of entries of the table.
            let [scale, reach] = unsafe { V::look_up_pairs(STEPS.as_ptr().cast(), offsets) };
            let scaled = value.fabs().fmul(scale);
            let tens = scaled.fmul(V::float(0.1)).round().0.fmul(V::float(10.0));
            let ones = scaled.round().0;
            let slack = reach.fsub(tens.fsub(scaled).fabs());
            V::zero().gt(slack).choose(ones, tens).write_lanes(&mut self.values[first..]);
            let near_tie = ones.fsub(scaled).fabs().fgt(V::float(0.5 - DOUBT));
            let inexact = (reach & V::splat(INEXACT)).eq(V::splat(INEXACT));
            let bad = (near_tie & inexact)
                | V::float(DOUBT).fgt(slack.fabs())
                | scaled.fgt(V::float(1e9));
            ((reach & V::splat(BASE)) | value.shr(63))
                .and_not(bad)
                .write_lanes(&mut self.templates[first..]);
        }
        for first in firsts::<V>(count.min(CHUNK)) {
            let digits = V::from_lanes(&self.values[first..]);
            let (eight, nine) = (digits.fgt(V::float(1e7 - 1.0)), digits.fgt(V::float(1e8 - 1.0)));
            let factor = nine.choose(V::float(1.0), eight.choose(V::float(10.0), V::float(100.0)));
            let (high, low) = split(digits.fmul(factor));
            let low = eight_digits(low);
            let rows = (eight & V::splat(9)).add(nine & V::splat(9));
            self.finish(first, low, high, rows.add(trailing_zeros(low)));
        }
    }

    /// Stores the digits, and moves each template on by `pairs`.
    #[inline(always)]
    fn finish<V: Simd>(&mut self, first: usize, low: V, high: V, pairs: V) {
        let digits = self.digits[first..][..V::LANES].as_mut_ptr().cast();
        // SAFETY: the slice is cut to the size of two vectors.
        unsafe { low.add(V::splat(BIAS[0])).store_pairs(high.add(V::splat(BIAS[1])), digits) };
        let template = V::from_lanes(&self.templates[first..]);
        let moved = template.add(pairs.add(pairs));
        moved.write_lanes(&mut self.templates[first..]);
    }
}

/// The quotient and remainder by 10^8 of a whole `f64` below 10^15, as integers.
#[inline(always)]
fn split<V: Simd>(units: V) -> (V, V) {
    // The offset makes rounding to the nearest round down, and keeps clear of ties.
    let (quotient, high) = units.fmul_add(V::float(1e-8), V::float(0.5e-8 - 0.5)).round();
    (high, quotient.fmul_add(V::float(-1e8), units).round().1)
}

/// The digits of an integer below 10^8, a byte each, least significant first.
///
/// Each step divides by multiplying, and moves the quotient into the upper half of its part.
#[inline(always)]
pub(super) fn eight_digits<V: Simd>(value: V) -> V {
    let quotient = value.mul32(V::splat(109_951_163)).shr(40);
    let fours = value.add(quotient.mul32(V::splat((1 << 32) - 10_000)));
    let quotient = fours.mul_high16(V::splat16(5243)).shr(3) & V::splat(0x7F_0000_007F);
    let twos = fours.sub(quotient.mul16(V::splat16(100))) | quotient.shl(16);
    twos.add(twos.mul_high16(V::splat16(6554)).mul16(V::splat16(256 - 10)))
}

#[inline(always)]
pub(super) fn trailing_zeros<V: Simd>(digits: V) -> V {
    (digits.sub(V::splat(1)).and_not(digits).shr(7) & V::splat8(1)).sum8()
}

#[inline(always)]
fn leading_zeros<V: Simd>(digits: V) -> V {
    trailing_zeros(digits.pick8(V::table([7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8])))
}
