//! Numbers to text in plain Rust. This defines what the vector kernels must give.

use std::io::Write;

use half::f16;

use crate::Rows;
use crate::float::EXACT_POWERS;

/// Every decimal of an `f64` after this many is zero.
const LAST_DECIMAL: usize = 1074;

pub(crate) trait Print: Copy {
    fn print(self, decimals: Option<usize>, out: &mut Vec<u8>);
}

pub(crate) fn rows<T: Print>(values: &[T], rows: &Rows, out: &mut Vec<u8>) {
    let mut column = 0;
    for value in values {
        value.print(rows.decimals, out);
        column += 1;
        if column == rows.width {
            out.extend_from_slice(rows.end);
            column = 0;
        } else {
            out.push(rows.separator);
        }
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Print for $type {
            #[inline]
            fn print(self, _: Option<usize>, out: &mut Vec<u8>) {
                out.extend_from_slice(itoa::Buffer::new().format(self).as_bytes());
            }
        }
    )*};
}

integers!(u8, i8, u16, i16, u32, i32, u64, i64);

impl Print for f16 {
    fn print(self, decimals: Option<usize>, out: &mut Vec<u8>) {
        match decimals {
            None if self.is_finite() => shortest_f16(self).print(None, out),
            _ => self.to_f32().print(decimals, out),
        }
    }
}

impl Print for f32 {
    #[inline]
    fn print(self, decimals: Option<usize>, out: &mut Vec<u8>) {
        float(self, decimals, out);
    }
}

impl Print for f64 {
    #[inline]
    fn print(self, decimals: Option<usize>, out: &mut Vec<u8>) {
        float(self, decimals, out);
    }
}

#[inline]
fn float<F: zmij::Float + Into<f64> + Copy>(value: F, decimals: Option<usize>, out: &mut Vec<u8>) {
    let wide: f64 = value.into();
    match decimals {
        _ if wide.is_nan() => out.extend_from_slice(b"NaN"),
        _ if wide == f64::INFINITY => out.extend_from_slice(b"Infinity"),
        _ if wide == f64::NEG_INFINITY => out.extend_from_slice(b"-Infinity"),
        Some(decimals) => fixed(wide, decimals, out),
        None => out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes()),
    }
}

/// C's `%.nf` of a finite value.
fn fixed(value: f64, decimals: usize, out: &mut Vec<u8>) {
    let Some(units) = units(value, decimals) else {
        let computed = decimals.min(LAST_DECIMAL);
        write!(out, "{value:.computed$}").expect("a Vec takes every write");
        out.resize(out.len() + (decimals - computed), b'0');
        return;
    };
    let mut buffer = itoa::Buffer::new();
    let digits = match u64::try_from(units) {
        Ok(units) => buffer.format(units),
        Err(_) => buffer.format(units),
    };
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(decimals));
    if value.is_sign_negative() {
        out.push(b'-');
    }
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole.as_bytes() });
    if decimals > 0 {
        out.push(b'.');
        out.resize(out.len() + (decimals - fraction.len()), b'0');
        out.extend_from_slice(fraction.as_bytes());
    }
}

/// |`value`| × 10^`decimals`, rounded with ties to even, if 128 bits are enough to compute it.
fn units(value: f64, decimals: usize) -> Option<u128> {
    if decimals > 27 {
        return None;
    }
    let bits = value.abs().to_bits();
    // Taking zero and the subnormals for normal numbers leaves them far below half a unit.
    let mantissa = bits & ((1 << 52) - 1) | 1 << 52;
    let product = u128::from(mantissa) * u128::from(5u64.pow(decimals as u32));
    match 1075 - (bits >> 52) as i32 - decimals as i32 {
        128.. => Some(0),
        shift @ 1.. => Some((product + (1 << (shift - 1)) - 1 + (product >> shift & 1)) >> shift),
        shift => (shift.unsigned_abs() <= product.leading_zeros()).then(|| product << -shift),
    }
}

/// The `f32` nearest to the shortest decimal that reads back as `value`, which is finite.
///
/// That decimal has at most five digits, so it is the shortest for the `f32` too.
fn shortest_f16(value: f16) -> f32 {
    let bits = value.to_bits() & 0x7FFF;
    if bits == 0 {
        return value.to_f32();
    }
    let of = |bits| f16::from_bits(bits).to_f64().min(65536.0);
    let exact = of(bits);
    let (low, high) = ((of(bits - 1) + exact) / 2.0, (exact + of(bits + 1)) / 2.0);
    let reads_back =
        |x: &f64| (low < *x && *x < high) || (bits & 1 == 0 && (low..=high).contains(x));
    let scale = |x: f64, power: i32| match EXACT_POWERS[power.unsigned_abs() as usize] {
        factor if power < 0 => x / factor,
        factor => x * factor,
    };
    // Steps wider than the interval put at most one candidate in it, so coarser ones add nothing.
    let coarsest = (high - low).log10().floor() as i32 + 1;
    let found = (-9..=coarsest).rev().find_map(|power| {
        let scaled = scale(exact, -power);
        let candidates = [scaled.round_ties_even(), scaled.ceil()];
        candidates.map(|c| scale(c, power)).into_iter().find(reads_back)
    });
    (found.unwrap_or(exact) as f32).copysign(value.to_f32())
}
