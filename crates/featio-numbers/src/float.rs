//! Tokens to floats, rounded once.

use half::f16;

use crate::token::{Binary, Decimal, Magnitude};
use crate::{Loss, Refusal};

/// The powers of ten that an `f64` holds exactly.
pub(crate) const EXACT_POWERS: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
];

/// No midpoint of two `f64` has more significant digits than this.
const DECIDING_DIGITS: usize = 768;

/// An IEEE 754 binary format.
pub(crate) trait Float: Sized {
    const FRACTION_BITS: u32;
    const EXPONENT_BITS: u32;
    const INFINITY: u64 = ((1 << Self::EXPONENT_BITS) - 1) << Self::FRACTION_BITS;

    fn with_bits(bits: u64) -> Self;

    /// The bits of the nearest value.
    fn nearest(decimal: &Decimal) -> u64;
}

#[inline(always)]
pub(crate) fn convert<F: Float>(
    negative: bool,
    magnitude: Magnitude,
) -> Result<(F, Option<Loss>), Refusal> {
    let (bits, loss) = match magnitude {
        Magnitude::Decimal(decimal) => {
            let bits = F::nearest(&decimal);
            let inexact = || decimal.bare && decimal.whole.len() > 15 && !fits_f64(&decimal);
            let loss = range_loss::<F>(bits, || decimal.is_zero());
            (bits, loss.or_else(|| inexact().then_some(Loss::Inexact)))
        }
        Magnitude::Binary(binary) => {
            let bits = round::<F>(binary);
            (bits, range_loss::<F>(bits, || binary.mantissa == 0))
        }
        Magnitude::Infinity => (F::INFINITY, None),
        Magnitude::NaN => {
            let quiet = 1 << (F::FRACTION_BITS - 1);
            return Ok((F::with_bits(F::INFINITY | quiet), None));
        }
    };
    let sign = u64::from(negative) << (F::FRACTION_BITS + F::EXPONENT_BITS);
    Ok((F::with_bits(bits | sign), loss))
}

#[inline(always)]
fn range_loss<F: Float>(bits: u64, is_zero: impl Fn() -> bool) -> Option<Loss> {
    if bits == F::INFINITY {
        Some(Loss::Overflow)
    } else {
        (bits == 0 && !is_zero()).then_some(Loss::Underflow)
    }
}

/// Whether an `f64` holds this whole number exactly.
fn fits_f64(decimal: &Decimal) -> bool {
    if let Some(value) = decimal.short {
        return value.leading_zeros() + value.trailing_zeros() >= 64 - 53;
    }
    let zeros = decimal.whole.iter().take_while(|&&d| d == b'0').count();
    let held = format!("{:.0}", f64::from_bits(f64::nearest(decimal)));
    decimal.is_zero() || held.as_bytes() == &decimal.whole[zeros..]
}

/// The bits of the nearest value, ties to even.
fn round<F: Float>(number: Binary) -> u64 {
    if number.mantissa == 0 {
        return 0;
    }
    let bias = (1 << (F::EXPONENT_BITS - 1)) - 1;
    let zeros = number.mantissa.leading_zeros();
    let biased = number.exponent + 63 - i64::from(zeros) + bias;
    if biased > 2 * bias {
        return F::INFINITY;
    }
    let dropped = (i64::from(63 - F::FRACTION_BITS) + (1 - biased).max(0)).min(65);
    let mantissa = u128::from(number.mantissa << zeros) | u128::from(number.sticky);
    let odd = (mantissa >> dropped) & 1;
    let kept = (mantissa + (1 << (dropped - 1)) - 1 + odd) >> dropped;
    // The leading bit of `kept` adds the last 1 to the exponent, and so does a carry out of it.
    (((biased - 1).max(0) as u64) << F::FRACTION_BITS) + kept as u64
}

/// The nearest `f64`, when one operation on two exact values gives it.
#[inline(always)]
fn by_one_operation(decimal: &Decimal) -> Option<f64> {
    // The x87 unit rounds twice.
    if cfg!(all(target_arch = "x86", not(target_feature = "sse2"))) {
        return None;
    }
    let mantissa = decimal.short.filter(|&m| m <= 1 << 53)? as i64 as f64;
    let power = decimal.exponent - decimal.fraction.len() as i64;
    let scale = EXACT_POWERS.get(usize::try_from(power.unsigned_abs()).ok()?)?;
    Some(if power <= 0 { mantissa / scale } else { mantissa * scale })
}

/// The nearest value by fast-float2, which is given only the common syntax, at a bounded length.
fn by_library<F: fast_float2::FastFloat>(decimal: &Decimal) -> F {
    let read = |text: &[u8]| fast_float2::parse(text).expect("the syntax was checked");
    if let Some(text) = decimal.common.filter(|text| text.len() <= DECIDING_DIGITS) {
        return read(text);
    }
    let (digits, count, power) = decimal.significant();
    // One digit that is not zero stands for all those beyond the deciding ones.
    let kept = count.min(DECIDING_DIGITS + 1);
    let mut text = [b'0'; DECIDING_DIGITS + 16];
    for (place, digit) in text[1..=kept].iter_mut().zip(digits) {
        *place = digit;
    }
    if kept < count {
        text[kept] = b'1';
    }
    let mut buffer = itoa::Buffer::new();
    let power = buffer.format((power + (count - kept) as i64).clamp(-9999, 9999));
    let end = kept + 2 + power.len();
    text[kept + 1] = b'e';
    text[kept + 2..end].copy_from_slice(power.as_bytes());
    read(&text[..end])
}

impl Float for f64 {
    const FRACTION_BITS: u32 = 52;
    const EXPONENT_BITS: u32 = 11;

    fn with_bits(bits: u64) -> Self {
        f64::from_bits(bits)
    }

    #[inline(always)]
    fn nearest(decimal: &Decimal) -> u64 {
        let value = by_one_operation(decimal).unwrap_or_else(|| by_library(decimal));
        value.to_bits()
    }
}

impl Float for f32 {
    const FRACTION_BITS: u32 = 23;
    const EXPONENT_BITS: u32 = 8;

    fn with_bits(bits: u64) -> Self {
        f32::from_bits(bits as u32)
    }

    #[inline(always)]
    fn nearest(decimal: &Decimal) -> u64 {
        let value = match by_one_operation(decimal) {
            // Rounding twice can err only when the first lands on a midpoint of two `f32`.
            Some(wide) if wide.to_bits() & 0x1FFF_FFFF != 0x1000_0000 => wide as f32,
            _ => by_library(decimal),
        };
        value.to_bits().into()
    }
}

impl Float for f16 {
    const FRACTION_BITS: u32 = 10;
    const EXPONENT_BITS: u32 = 5;

    fn with_bits(bits: u64) -> Self {
        f16::from_bits(bits as u16)
    }

    /// Every `f16` and every midpoint is a multiple of 2^-25, so 25 decimals and a sticky bit
    /// decide.
    fn nearest(decimal: &Decimal) -> u64 {
        let (mut digits, count, power) = decimal.significant();
        let whole_digits = count as i64 + power;
        if count > 0 && whole_digits > 5 {
            return <f16 as Float>::INFINITY;
        }
        let scaled = (0..whole_digits.min(5) + 25)
            .fold(0u128, |sum, _| sum * 10 + digits.next().map_or(0, |d| u128::from(d - b'0')));
        let unit = 5u128.pow(25);
        round::<f16>(Binary {
            mantissa: (scaled / unit) as u64,
            exponent: -25,
            sticky: scaled % unit != 0 || digits.next().is_some(),
        })
    }
}
