//! Tokens to integers, with no float in between.

use crate::token::{Binary, Decimal, Magnitude};
use crate::{Loss, Refusal};

#[inline(always)]
pub(crate) fn convert<I: TryFrom<i128>>(
    negative: bool,
    magnitude: Magnitude,
) -> Result<(I, Option<Loss>), Refusal> {
    let magnitude = i128::from(match magnitude {
        Magnitude::Decimal(Decimal { short: Some(value), bare: true, .. }) => value,
        Magnitude::Decimal(decimal) => from_decimal(&decimal)?,
        Magnitude::Binary(binary) => from_binary(binary)?,
        Magnitude::Infinity | Magnitude::NaN => return Err(Refusal::NotFinite),
    });
    let value = I::try_from(if negative { -magnitude } else { magnitude });
    Ok((value.map_err(|_| Refusal::OutOfRange)?, None))
}

fn from_decimal(decimal: &Decimal) -> Result<u64, Refusal> {
    let (mut digits, count, power) = decimal.significant();
    if count == 0 {
        return Ok(0);
    }
    if power < 0 {
        return Err(Refusal::Fraction);
    }
    let append = |sum: u64, digit: u8| sum.checked_mul(10)?.checked_add((digit - b'0').into());
    digits
        .try_fold(0, append)
        .and_then(|value| value.checked_mul(10u64.checked_pow(power.try_into().ok()?)?))
        .ok_or(Refusal::OutOfRange)
}

fn from_binary(binary: Binary) -> Result<u64, Refusal> {
    if binary.mantissa == 0 {
        return Ok(0);
    }
    let zeros = binary.mantissa.trailing_zeros();
    let (odd, power) = (binary.mantissa >> zeros, binary.exponent + i64::from(zeros));
    if power > odd.leading_zeros().into() {
        Err(Refusal::OutOfRange)
    } else if power < 0 || binary.sticky {
        Err(Refusal::Fraction)
    } else {
        Ok(odd << power)
    }
}
