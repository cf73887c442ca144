//! Some values of any type, and how far they are from those of another block.
//!
//! Each step is a short loop of its own over plain floats, which the compiler turns into vector
//! instructions. One loop that did everything for each value took several times as long.

use half::{bf16, f16};

use crate::base::values::Dtype;
use crate::records::{Exact, Scalar};

/// The steps to a value that the float type cannot hold. No two floats are this far apart.
pub const OUT_OF_REACH: u64 = u64::MAX;

#[derive(Default)]
pub struct Block {
    /// A complex number stands here with its absolute value, unless it is real.
    pub floats: Vec<f64>,
    /// The same values, if they are 64-bit integers or complex. An f64 holds all others exactly.
    exact: Vec<Exact>,
}

impl Block {
    /// Replaces the values.
    pub fn fill<T: Scalar>(&mut self, values: impl Iterator<Item = T> + Clone) {
        self.floats.clear();
        self.floats.extend(values.clone().map(|value| value.exact().to_f64()));
        self.exact.clear();
        if matches!(T::DTYPE, Dtype::I64 | Dtype::U64 | Dtype::C64 | Dtype::C128) {
            self.exact.extend(values.map(T::exact));
        }
    }

    fn exact(&self, index: usize) -> Exact {
        self.exact.get(index).copied().unwrap_or(Exact::Float(self.floats[index]))
    }

    /// Whether both parts of the values at `index` are the same, with NaN the same as itself.
    pub fn has_same_parts(&self, other: &Self, index: usize) -> bool {
        let is_same = |a: f64, b: f64| a == b || (a.is_nan() && b.is_nan());
        let (ours, theirs) = (self.exact(index).parts(), other.exact(index).parts());
        is_same(ours.0, theirs.0) && is_same(ours.1, theirs.1)
    }

    pub fn pairs<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (f64, f64)> + Clone + 'a {
        self.floats.iter().copied().zip(other.floats.iter().copied())
    }

    /// Replaces `errors` by the distance of each pair, or 0 unless both are finite.
    pub fn distances(&self, other: &Self, errors: &mut Vec<f64>) {
        let if_finite = |(ours, theirs): (f64, f64), error: f64| {
            if are_finite(ours, theirs) { error } else { 0.0 }
        };
        errors.clear();
        if self.exact.is_empty() && other.exact.is_empty() {
            errors.extend(self.pairs(other).map(|pair| if_finite(pair, (pair.0 - pair.1).abs())));
        } else {
            let exact = |index| distance(self.exact(index), other.exact(index));
            errors
                .extend(self.pairs(other).enumerate().map(|(at, pair)| if_finite(pair, exact(at))));
        }
    }

    /// Replaces `steps` by the steps of a float type between each pair, or 0 unless both are finite.
    pub fn steps(&self, other: &Self, float: Dtype, steps: &mut Vec<u64>) {
        match float {
            Dtype::F16 => self.steps_in::<f16>(other, steps),
            Dtype::BF16 => self.steps_in::<bf16>(other, steps),
            Dtype::F32 => self.steps_in::<f32>(other, steps),
            _ => self.steps_in::<f64>(other, steps),
        }
    }

    fn steps_in<F: Float>(&self, other: &Self, steps: &mut Vec<u64>) {
        let nearest = |value: f64| F::nearest(Exact::Float(value)).0;
        steps.clear();
        steps.extend(self.pairs(other).map(|(ours, theirs)| nearest(ours).steps(nearest(theirs))));
        let is_usual = |value: f64| value.abs() <= F::GREATEST;
        let are_usual = |all, (ours, theirs)| all & is_usual(ours) & is_usual(theirs);
        if self.pairs(other).fold(true, are_usual) {
            return;
        }
        let rounded = |value: f64| nearest(value).exact().to_f64();
        for (steps, (ours, theirs)) in steps.iter_mut().zip(self.pairs(other)) {
            if !are_finite(rounded(ours), rounded(theirs)) {
                *steps = if are_finite(ours, theirs) { OUT_OF_REACH } else { 0 };
            }
        }
    }
}

pub trait Float: Scalar {
    const GREATEST: f64;
    fn steps(self, other: Self) -> u64;
}

/// Below the sign, a float's bits count the floats from zero to it, so both zeros are one point.
macro_rules! float {
    ($type:ty, $signed:ty, $greatest:expr) => {
        impl Float for $type {
            const GREATEST: f64 = $greatest;

            #[inline(always)]
            fn steps(self, other: Self) -> u64 {
                let rank = |value: Self| {
                    let bits = value.to_bits() as $signed;
                    if bits < 0 { -(bits & <$signed>::MAX) } else { bits }
                };
                rank(self).abs_diff(rank(other)).into()
            }
        }
    };
}
float!(f16, i16, f16::MAX.to_f64_const());
float!(bf16, i16, bf16::MAX.to_f64_const());
float!(f32, i32, f32::MAX as f64);
float!(f64, i64, f64::MAX);

/// Without the branch that `&&` would be.
#[inline]
pub fn are_finite(ours: f64, theirs: f64) -> bool {
    (ours.abs() < f64::INFINITY) & (theirs.abs() < f64::INFINITY)
}

/// |a − b| of finite values, with integers subtracted exactly.
#[inline]
fn distance(a: Exact, b: Exact) -> f64 {
    match (a, b) {
        (Exact::Float(a), Exact::Float(b)) => (a - b).abs(),
        (Exact::Complex(..), _) | (_, Exact::Complex(..)) => {
            let (a, b) = (a.parts(), b.parts());
            (a.0 - b.0).hypot(a.1 - b.1)
        }
        // Converting 128 bits is a library call, which hardly any distance needs.
        (Exact::Int(a), Exact::Int(b)) => match u64::try_from(a.abs_diff(b)) {
            Ok(near) => near as f64,
            Err(_) => a.abs_diff(b) as f64,
        },
        (Exact::Int(int), Exact::Float(float)) | (Exact::Float(float), Exact::Int(int)) => {
            if float.abs() < 1e30 {
                ((int - float as i128) as f64 - float.fract()).abs()
            } else {
                float.abs()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn floats_between(ours: f64, theirs: f64, float: Dtype) -> u64 {
        let block = |value| Block { floats: vec![value], ..Block::default() };
        let mut steps = Vec::new();
        block(ours).steps(&block(theirs), float, &mut steps);
        steps[0]
    }

    #[test]
    fn steps_run_through_zero_as_one_point() {
        let least = f64::from(f32::from_bits(1));
        assert_eq!(floats_between(-0.0, 0.0, Dtype::F32), 0);
        assert_eq!(floats_between(-least, least, Dtype::F32), 2);
        assert_eq!(floats_between(f64::MIN, f64::MAX, Dtype::F64), 2 * f64::MAX.to_bits());
    }

    #[test]
    fn a_binade_has_a_step_for_each_significand() {
        assert_eq!(floats_between(1.0, 2.0, Dtype::F16), 1 << 10);
        assert_eq!(floats_between(1.0, 2.0, Dtype::BF16), 1 << 7);
        assert_eq!(floats_between(-2.0, -1.0, Dtype::F32), 1 << 23);
        assert_eq!(floats_between(1.0, 2.0, Dtype::F64), 1 << 52);
    }

    #[test]
    fn a_value_beyond_the_narrower_type_is_not_one_step_from_its_greatest() {
        assert_eq!(floats_between(f32::MAX.into(), 1e300, Dtype::F32), OUT_OF_REACH);
        assert_eq!(floats_between(65504.0, 70000.0, Dtype::F16), OUT_OF_REACH);
    }
}
