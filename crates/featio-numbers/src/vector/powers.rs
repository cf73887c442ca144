//! Powers of ten to about 105 bits, each as the sum of two `f64`.

use super::simd::Simd;

/// Enough to read and to print every normal `f64`.
const LEAST: i32 = -335;
const GREATEST: i32 = 325;
const COUNT: usize = (GREATEST - LEAST + 1) as usize;

/// Within this bound in both directions, a power times 23 digits is finite and its rounding errors
/// are normal numbers. The table holds the others 2^`SHIFT` times nearer to 1.
const ORDINARY: i32 = 280;
const SHIFT: i32 = 256;

#[repr(align(16))]
struct Powers([[f64; 2]; COUNT + 1]);

static POWERS: Powers = {
    let mut table = [[f64::NAN; 2]; COUNT + 1];
    // Each step keeps at least 120 bits of `mantissa` × 2^`exponent`.
    let (mut mantissa, mut exponent, mut power) = (1 << 123, -123, 0);
    while power <= GREATEST {
        let shift = if power > ORDINARY { SHIFT } else { 0 };
        table[(power - LEAST) as usize] = split(mantissa, exponent - shift);
        (mantissa, exponent) = normalise(mantissa * 10, exponent);
        power += 1;
    }
    (mantissa, exponent, power) = (1 << 123, -123, 0);
    while power >= LEAST {
        let shift = if power < -ORDINARY { SHIFT } else { 0 };
        table[(power - LEAST) as usize] = split(mantissa, exponent + shift);
        (mantissa, exponent) = normalise((mantissa << 4) / 10, exponent - 4);
        power -= 1;
    }
    Powers(table)
};

/// Cuts the mantissa to 124 bits.
const fn normalise(mantissa: u128, exponent: i32) -> (u128, i32) {
    let excess = 4 - mantissa.leading_zeros();
    (mantissa >> excess, exponent + excess as i32)
}

const fn split(mantissa: u128, exponent: i32) -> [f64; 2] {
    let high = mantissa as f64;
    let low = (mantissa as i128 - high as i128) as f64;
    let unit = (1u128 << 123) as f64;
    let scale = two_to(exponent + 123);
    [high / unit * scale, low / unit * scale]
}

const fn two_to(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

pub(super) const fn nearest(power: i32) -> f64 {
    assert!(power.abs() <= ORDINARY);
    POWERS.0[(power - LEAST) as usize][0]
}

/// Where the table has ten to each power, for powers of magnitude below 2^27.
#[inline(always)]
pub(super) fn offsets<V: Simd>(powers: V) -> V {
    let index = powers.sub(V::splat(LEAST as u64));
    index.min32(V::splat(COUNT as u64)).shl(4)
}

/// Each power over its [`factor`], as the nearest `f64` and the remainder. Both are NaN outside the
/// table.
///
/// # Safety
/// The first vector's worth of `offsets` must have come from [`offsets`].
#[inline(always)]
pub(super) unsafe fn look_up<V: Simd>(offsets: &[u64]) -> [V; 2] {
    // SAFETY: no such offset is beyond that of the table's last entry.
    unsafe { V::look_up_pairs(POWERS.0.as_ptr().cast(), &offsets[..V::LANES]) }
}

/// The power of two that the table leaves out of the powers at these offsets.
///
/// Where it is not 1, a product that lacks it is zero or far outside every type but `f64`.
#[inline(always)]
pub(super) fn factor<V: Simd>(offsets: V) -> V {
    let tiny = V::splat(16 * (-ORDINARY - LEAST) as u64).gt(offsets);
    let huge = offsets.gt(V::splat(16 * (ORDINARY - LEAST) as u64));
    huge.choose(V::float(two_to(SHIFT)), tiny.choose(V::float(two_to(-SHIFT)), V::float(1.0)))
}

/// Not zero for the powers that have a [`factor`], or are outside the table.
#[inline(always)]
pub(super) fn is_extreme<V: Simd>(powers: V) -> V {
    powers.add(V::splat(ORDINARY as u64)).above(V::splat(2 * ORDINARY as u64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leading_parts_are_the_nearest_f64() {
        for power in -ORDINARY..=ORDINARY {
            assert_eq!(Ok(nearest(power)), format!("1e{power}").parse(), "{power}");
        }
    }
}
