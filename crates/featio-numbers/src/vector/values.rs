//! Digits to values of the target type. A lane whose rounding is in any doubt is marked bad.

use super::digits::{CUT, LARGE, Whole};
use super::simd::Simd;
use super::{Element, Kind};

/// Bounds the relative error of a product of two pairs of `f64`, with room to spare.
const DOUBT: f64 = 1.0 / (1u128 << 90) as f64;
const TWO_32: f64 = (1u64 << 32) as f64;

/// Lanes of `f64` for a float type, of `i64` for an integer type.
pub(super) struct Values<V> {
    pub lanes: V,
    pub bad: V,
}

#[inline(always)]
pub(super) fn from_whole<V: Simd, T: Element>(number: Whole<V>) -> Values<V> {
    let Whole { magnitude, sign, bad } = number;
    match T::KIND {
        Kind::Float if size_of::<T>() == 2 => float::<V, T>(magnitude.to_float(), sign, bad, true),
        // Seven digits are exact in an `f32`, so they need the checks of no narrow type.
        Kind::Float => float::<V, f64>(magnitude.to_float(), sign, bad, false),
        Kind::Signed if size_of::<T>() >= 4 => Values { lanes: magnitude.with_sign(sign), bad },
        _ => integer::<V, T>(magnitude, sign, bad),
    }
}

/// `digits` / 10^`decimals`, for at most 15 of each: both are exact in an `f64`.
#[inline(always)]
pub(super) fn from_plain<V: Simd, T: Element>(digits: V, decimals: V, sign: V) -> Values<V> {
    if T::KIND == Kind::Float && size_of::<T>() < 8 {
        let scaled = digits.fmul((decimals ^ V::splat(15)).power_of_ten());
        return float::<V, T>(scaled.fmul(V::float(1e-15)), sign, V::zero(), false);
    }
    let value = digits.fdiv(decimals.power_of_ten());
    if T::KIND == Kind::Float {
        return float::<V, T>(value, sign, V::zero(), false);
    }
    // Decimals of 15 digits have distinct nearest `f64`, so a fraction cannot pass as whole.
    let (rounded, magnitude) = value.round();
    integer::<V, T>(magnitude, sign, rounded.fne(value))
}

/// The digits of `leading` and then eight of `last`, times a power, in arithmetic on pairs of
/// `f64`.
///
/// The type `f64` needs the power's `factor` if that is not 1 or digits were cut off, in any lane.
#[inline(always)]
pub(super) fn from_scientific<V: Simd, T: Element>(
    leading: V,
    last: Option<V>,
    [high, low]: [V; 2],
    factor: Option<V>,
    sign: V,
) -> Values<V> {
    let mantissa = match last {
        Some(last) => leading.fmul_add(V::float(1e8), last),
        None => leading,
    };
    let product = mantissa.fmul(high);
    let flags = if last.is_some() { sign } else { V::zero() };
    let large = flags & V::splat(LARGE);
    let cut = flags & V::splat(CUT);
    if T::KIND == Kind::Float && size_of::<T>() < 8 {
        return float::<V, T>(product, sign, large, true);
    }
    let mut rest = mantissa.fmul_add(low, mantissa.fmul_sub(high, product));
    if let Some(last) = last {
        let mantissa_rest = leading.fmul_sub(V::float(1e8), mantissa).fadd(last);
        rest = mantissa_rest.fmul_add(high, rest);
    }
    if T::KIND != Kind::Float {
        let (magnitude, bad) = exact_integer::<V, T>(product, rest);
        return integer::<V, T>(magnitude, sign, bad | cut);
    }
    let below = product.fadd(product.fmul_add(V::float(-DOUBT), rest));
    let Some(factor) = factor else {
        let above = product.fadd(product.fmul_add(V::float(DOUBT), rest));
        return float::<V, T>(below, sign, large | above.fne(below), true);
    };
    // Digits that were cut off add less than one unit of the last that was kept.
    let most_rest = cut.eq(V::zero()).choose(rest, rest.fadd(high));
    let above = product.fadd(product.fmul_add(V::float(DOUBT), most_rest));
    let value = below.fmul(factor);
    // The factor rounds a second time if the value is not a normal number.
    let tiny = V::float(f64::MIN_POSITIVE.next_up()).fgt(value) & below;
    let bad = large | above.fne(below) | tiny | value.fgt(V::float(f64::MAX));
    float::<V, T>(value, sign, bad, true)
}

/// The sum of a pair as an integer, and the lanes in which it is too large or not whole.
///
/// A fraction of 23 digits differs from every integer by a relative 10^-23, far more than `DOUBT`.
#[inline(always)]
fn exact_integer<V: Simd, T: Element>(product: V, rest: V) -> (V, V) {
    let value = product.fadd(rest);
    let rest = product.fsub(value).fadd(rest);
    let doubt = value.fmul(V::float(DOUBT));
    if size_of::<T>() < 8 {
        let (rounded, magnitude) = value.round();
        return (
            magnitude,
            value.fgt(V::float(TWO_32)) | rounded.fne(value) | rest.fabs().fgt(doubt),
        );
    }
    let (high, high_bits) = value.fmul(V::float(1.0 / TWO_32)).round();
    let low = high.fmul_add(V::float(-TWO_32), value);
    let (rounded, low_bits) = low.round();
    let (units, unit_bits) = rest.round();
    let limit = TWO_32 * TWO_32 / if T::KIND == Kind::Signed { 2.0 } else { 1.0 };
    let wrong = value.fgt(V::float(limit.next_down()))
        | rounded.fne(low)
        | rest.fsub(units).fabs().fgt(doubt);
    (high_bits.shl(32).add(low_bits).add(unit_bits), wrong)
}

/// `magnitude` must be below 2^63 for a signed type.
#[inline(always)]
fn integer<V: Simd, T: Element>(magnitude: V, sign: V, bad: V) -> Values<V> {
    let bits = 8 * size_of::<T>() as u64;
    if T::KIND == Kind::Unsigned {
        return Values { lanes: magnitude, bad: bad | sign.shr(63) | magnitude.shr(bits) };
    }
    let lanes = magnitude.with_sign(sign);
    Values { lanes, bad: bad | lanes.add(V::splat(1 << (bits - 1))).shr(bits) }
}

/// `magnitude` must be the nearest `f64` if that is the type, and within 6 units of it otherwise.
///
/// Unless `any_size`, it is zero or between 10^-15 and 10^15.
#[inline(always)]
fn float<V: Simd, T: Element>(magnitude: V, sign: V, mut bad: V, any_size: bool) -> Values<V> {
    // The bits that the type drops, how near to a midpoint is too near, and the normal range.
    let narrow = match size_of::<T>() {
        2 => Some((42, 1 << 29, 1.0 / 16384.0, 65504.0)),
        4 => Some((29, 8, f32::MIN_POSITIVE.into(), f32::MAX.into())),
        _ => None,
    };
    if let Some((dropped, near, least, greatest)) = narrow {
        let from_midpoint = magnitude.add(V::splat((1 << (dropped - 1)) + near));
        bad = bad | (from_midpoint & V::splat((1 << dropped) - 2 * near)).eq(V::zero());
        if any_size || size_of::<T>() == 2 {
            let small = V::float(least).fgt(magnitude) & magnitude;
            bad = bad | small | magnitude.fgt(V::float(greatest));
        }
    }
    Values { lanes: magnitude | (sign & V::float(-0.0)), bad }
}
