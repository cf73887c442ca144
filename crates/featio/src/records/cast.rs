//! Casts that round once, refuse what an integer cannot hold, and count what a float loses.

use featio_numbers::Loss;
use half::{bf16, f16};
use num_complex::Complex;

use crate::base::error::{Error, Place, Result};
use crate::base::values::{Bool, Dtype, Element, Values, with_type, with_vec};
use crate::records::{Event, Tally};

/// Any value, without loss.
#[derive(Clone, Copy, Debug)]
pub enum Exact {
    Int(i128),
    Float(f64),
    /// The real and the imaginary part, which is not zero.
    Complex(f64, f64),
}

impl Exact {
    /// The real and the imaginary part.
    pub fn parts(self) -> (f64, f64) {
        if let Self::Complex(real, imaginary) = self {
            (real, imaginary)
        } else {
            (self.to_f64(), 0.0)
        }
    }

    /// The nearest `f64`. A complex number gives its absolute value.
    #[inline]
    pub fn to_f64(self) -> f64 {
        match self {
            // Converting 128 bits is a library call, and no value needs more than 64.
            Self::Int(int) => i64::try_from(int).map_or(int as u64 as f64, |int| int as f64),
            Self::Float(float) => float,
            Self::Complex(real, imaginary) => real.hypot(imaginary),
        }
    }
}

pub trait Scalar: Element {
    fn exact(self) -> Exact;
    /// The nearest value, and whether it is a faithful stand-in.
    fn nearest(value: Exact) -> (Self, bool);
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Scalar for $type {
            #[inline]
            fn exact(self) -> Exact {
                Exact::Int(self.into())
            }

            #[inline]
            fn nearest(value: Exact) -> (Self, bool) {
                match value {
                    Exact::Int(int) => (int as Self, Self::try_from(int).is_ok()),
                    // The largest 64-bit integers round up to a float that is out of range.
                    Exact::Float(float) => {
                        (float as Self, float as Self as f64 == float && float < Self::MAX as f64 + 1.0)
                    }
                    Exact::Complex(..) => (0, false),
                }
            }
        }
    )*};
}
integers!(u8 i8 u16 i16 u32 i32 u64 i64);

#[inline]
fn loss(value: Exact, rounded: f64) -> Option<Loss> {
    let wide = value.to_f64();
    match value {
        _ if rounded.is_infinite() && wide.is_finite() => Some(Loss::Overflow),
        _ if rounded == 0.0 && wide != 0.0 => Some(Loss::Underflow),
        Exact::Int(int) if int.unsigned_abs() > 1 << 53 && wide as i128 != int => {
            Some(Loss::Inexact)
        }
        _ => None,
    }
}

impl Scalar for Bool {
    #[inline]
    fn exact(self) -> Exact {
        Exact::Int(bool::from(self).into())
    }

    #[inline]
    fn nearest(value: Exact) -> (Self, bool) {
        let (byte, is_faithful) = u8::nearest(value);
        ((byte != 0).into(), is_faithful && byte <= 1)
    }
}

impl<T: Scalar + Into<f64>> Scalar for Complex<T>
where
    Self: Element,
{
    #[inline]
    fn exact(self) -> Exact {
        let (real, imaginary) = (self.re.into(), self.im.into());
        if imaginary == 0.0 { Exact::Float(real) } else { Exact::Complex(real, imaginary) }
    }

    #[inline]
    fn nearest(value: Exact) -> (Self, bool) {
        let (real, imaginary) = match value {
            Exact::Complex(real, imaginary) => (Exact::Float(real), imaginary),
            real => (real, 0.0),
        };
        let (re, is_real_faithful) = T::nearest(real);
        let (im, is_imaginary_faithful) = T::nearest(Exact::Float(imaginary));
        (Self { re, im }, is_real_faithful && is_imaginary_faithful)
    }
}

/// Rounds to f32 by way of the odd neighbour, so that a second rounding to 16 bits is still correct.
fn to_odd_f32(wide: f64) -> f32 {
    let near = wide as f32;
    if f64::from(near) == wide || !near.is_finite() {
        return near;
    }
    let toward_zero = near.to_bits() - u32::from(f64::from(near).abs() > wide.abs());
    f32::from_bits(toward_zero | 1)
}

macro_rules! floats {
    ($($type:ty, $round:expr;)*) => {$(
        impl Scalar for $type {
            #[inline]
            fn exact(self) -> Exact {
                Exact::Float(self.into())
            }

            #[inline]
            fn nearest(value: Exact) -> (Self, bool) {
                let rounded: Self = $round(value);
                let faithful = match value {
                    Exact::Int(_) => loss(value, rounded.into()).is_none(),
                    // The same without branches.
                    Exact::Float(wide) => {
                        (rounded.is_finite() == wide.is_finite())
                            & ((rounded == Self::default()) == (wide == 0.0))
                    }
                    Exact::Complex(..) => false,
                };
                (rounded, faithful)
            }
        }
    )*};
}
floats! {
    f16, |value: Exact| f16::from_f32(to_odd_f32(value.to_f64()));
    bf16, |value: Exact| bf16::from_f32(to_odd_f32(value.to_f64()));
    f32, |value| match value {
        Exact::Int(int) => i64::try_from(int).map_or(int as u64 as f32, |int| int as f32),
        other => other.to_f64() as f32,
    };
    f64, Exact::to_f64;
}

/// The new values, and whether all are faithful.
fn cast_all<F: Scalar, T: Scalar>(from: &[F]) -> (Values, bool) {
    let mut values = Vec::with_capacity(from.len());
    let mut faithful = true;
    // Two loops over a block in the cache vectorise, where one that does both does not.
    for block in from.chunks(1024) {
        values.extend(block.iter().map(|value| T::nearest(value.exact()).0));
        faithful &= block.iter().fold(true, |fine, value| fine & T::nearest(value.exact()).1);
    }
    (values.into(), faithful)
}

/// `record_of` gives the record that holds the value at an index.
pub fn cast(
    from: &Values,
    to: Dtype,
    tally: &mut Tally,
    record_of: impl Fn(usize) -> u64,
) -> Result<Values> {
    let (values, faithful) = with_vec!(from, vec => with_type!(to, T => cast_all::<_, T>(vec)));
    for index in 0..if faithful { 0 } else { from.len() } {
        let value = with_vec!(from, vec => vec[index].exact());
        let (rounded, fine) = with_type!(to, T => {
            let (rounded, fine) = T::nearest(value);
            (rounded.exact().to_f64(), fine)
        });
        match loss(value, rounded).map(Event::Lost) {
            _ if fine => {}
            _ if matches!(value, Exact::Complex(..)) && !to.is_complex() => {
                let cause = format!("{} is complex, so it is no {to}", from.text(index));
                return Err(Error::unsupported(cause).at(Place::record(record_of(index))));
            }
            // One part of a complex number may vanish beside the other.
            None if to.is_complex() => {}
            Some(event) if to.is_float() || to.is_complex() => {
                let known = tally.events.iter().any(|(seen, ..)| *seen == event);
                tally.count(
                    event,
                    1,
                    if known { Place::default() } else { Place::record(record_of(index)) },
                );
            }
            _ => {
                let whole = value.to_f64().fract() == 0.0;
                let cause = if whole {
                    "is out of range for"
                } else {
                    "is not a whole number, so it is no"
                };
                return Err(Error::corrupt(format!("{} {cause} {to}", from.text(index)))
                    .at(Place::record(record_of(index)))
                    .with_hint("choose a --dtype that holds it"));
            }
        }
    }
    Ok(values)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn to<F: Element>(values: Vec<F>, dtype: Dtype) -> Result<(Values, Tally)> {
        let mut tally = Tally::default();
        Ok((cast(&values.into(), dtype, &mut tally, |index| index as u64)?, tally))
    }

    #[test]
    fn integers_refuse_fractions_and_values_out_of_range() {
        assert_eq!(to(vec![-0.0, 255.0], Dtype::U8).unwrap().0, vec![0u8, 255].into());
        for bad in [256.0, -1.0, 0.5, f64::NAN, f64::INFINITY] {
            assert_eq!(to(vec![1.0, bad], Dtype::U8).err().unwrap().place().record, Some(1));
        }
        assert!(to(vec![9223372036854775808.0], Dtype::I64).is_err());
        assert!(to(vec![u64::MAX], Dtype::I64).is_err());
    }

    #[test]
    fn floats_count_lost_range() {
        let (values, tally) = to(vec![1e39, 1e-50, -1e39, f64::INFINITY], Dtype::F32).unwrap();
        assert_eq!(values, vec![f32::INFINITY, 0.0, f32::NEG_INFINITY, f32::INFINITY].into());
        let counts: Vec<_> = tally.events.iter().map(|&(event, count, _)| (event, count)).collect();
        assert_eq!(counts, [(Event::Lost(Loss::Overflow), 2), (Event::Lost(Loss::Underflow), 1)]);
    }

    #[test]
    fn rounding_happens_once() {
        // Each is just above a tie that a detour through the next wider float would land on.
        let above_tie = 1.0 + 2f64.powi(-11) + 2f64.powi(-40);
        assert_eq!(to(vec![above_tie], Dtype::F16).unwrap().0, vec![f16::from_bits(0x3c01)].into());
        let (values, _) = to(vec![(1i64 << 60) + (1 << 36) + 1], Dtype::F32).unwrap();
        assert_eq!(values, vec![f32::from_bits(0x5d80_0001)].into());
    }
}
