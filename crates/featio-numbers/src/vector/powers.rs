//! Powers of ten to about 105 bits, each as the sum of two `f64`.

use super::simd::Simd;

/// Within these bounds, a power times 23 digits is finite and its rounding errors are normal
/// numbers.
const LEAST: i32 = -280;
const GREATEST: i32 = 285;
const COUNT: usize = (GREATEST - LEAST + 1) as usize;

#[repr(align(16))]
struct Powers([[f64; 2]; COUNT + 1]);

static POWERS: Powers = {
    let mut table = [[f64::NAN; 2]; COUNT + 1];
    // Each step keeps at least 120 bits of `mantissa` × 2^`exponent`.
    let (mut mantissa, mut exponent, mut power) = (1 << 123, -123, 0);
    while power <= GREATEST {
        table[(power - LEAST) as usize] = split(mantissa, exponent);
        (mantissa, exponent) = normalise(mantissa * 10, exponent);
        power += 1;
    }
    (mantissa, exponent, power) = (1 << 123, -123, 0);
    while power >= LEAST {
        table[(power - LEAST) as usize] = split(mantissa, exponent);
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
    let scale = f64::from_bits(((exponent + 123 + 1023) as u64) << 52);
    [high / unit * scale, low / unit * scale]
}

pub(super) const fn nearest(power: i32) -> f64 {
    POWERS.0[(power - LEAST) as usize][0]
}

/// Where the table has ten to each power, for powers of magnitude below 2^27.
#[inline(always)]
pub(super) fn offsets<V: Simd>(powers: V) -> V {
    let index = powers.sub(V::splat(LEAST as u64));
    index.min32(V::splat(COUNT as u64)).shl(4)
}

/// The nearest `f64` to ten to each power, and the remainder. Both are NaN outside the table.
///
/// # Safety
/// The first vector's worth of `offsets` must have come from [`offsets`].
#[inline(always)]
pub(super) unsafe fn look_up<V: Simd>(offsets: &[u64]) -> [V; 2] {
    // SAFETY: no such offset is beyond that of the table's last entry.
    unsafe { V::look_up_pairs(POWERS.0.as_ptr().cast(), &offsets[..V::LANES]) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leading_parts_are_the_nearest_f64() {
        for (power, [high, _]) in (LEAST..=GREATEST).zip(POWERS.0) {
            assert_eq!(Ok(high), format!("1e{power}").parse(), "{power}");
        }
    }
}
