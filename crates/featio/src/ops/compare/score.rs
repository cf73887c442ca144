//! Judging pairs of values, and what their verdicts add up to.

use half::f16;

use super::report::Tolerance;
use crate::base::values::Dtype;
use crate::base::wording::counted;
use crate::records::{Exact, Scalar};

/// A sum of squares that neither overflows nor underflows.
#[derive(Default)]
struct Norm {
    scale: f64,
    squares: f64,
}

impl Norm {
    fn add(&mut self, value: f64) {
        if value > self.scale {
            self.squares = 1.0 + self.squares * (self.scale / value).powi(2);
            self.scale = value;
        } else if value > 0.0 {
            self.squares += (value / self.scale).powi(2);
        }
    }

    fn over(&self, other: &Self) -> f64 {
        if self.scale == 0.0 {
            return 0.0;
        }
        self.scale / other.scale * (self.squares / other.squares).sqrt()
    }
}

/// |a − b| of finite values, with integers subtracted exactly.
#[inline]
fn distance(a: Exact, b: Exact) -> f64 {
    match (a, b) {
        (Exact::Float(a), Exact::Float(b)) => (a - b).abs(),
        // No two values of 64 bits are further apart than 65 bits hold, and converting 128 is slow.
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

/// How many floats of a type lie from zero to the one nearest `value`, negative below zero. Both
/// zeros are 0. `None` if the value is beyond the type's range.
#[inline]
fn rank(value: Exact, float: Dtype) -> Option<i64> {
    let (is_finite, magnitude) = match float {
        Dtype::F16 => {
            let (nearest, _) = f16::nearest(value);
            (nearest.is_finite(), i64::from(nearest.to_bits() & 0x7fff))
        }
        Dtype::F32 => {
            let (nearest, _) = f32::nearest(value);
            (nearest.is_finite(), i64::from(nearest.abs().to_bits()))
        }
        _ => (true, value.to_f64().abs().to_bits() as i64),
    };
    is_finite.then_some(if value.to_f64() < 0.0 { -magnitude } else { magnitude })
}

/// The steps of a float type between two finite values. One that the type cannot reach is further
/// than any tolerance.
#[inline]
fn steps(a: Exact, b: Exact, float: Dtype) -> Option<u64> {
    Some(rank(a, float)?.abs_diff(rank(b, float)?))
}

/// The verdict on one pair of values.
#[derive(Clone, Copy)]
pub struct Judged {
    pub matches: bool,
    /// Their distance, or 0 unless both are finite.
    pub error: f64,
}

/// The verdicts so far.
pub struct Score {
    tolerance: Tolerance,
    /// The narrower of the sides' float types, if either has one.
    pub float: Option<Dtype>,
    pub count: usize,
    pub mismatches: usize,
    pub max_ulp: u64,
    errors: Norm,
    reference: Norm,
}

impl Score {
    pub fn new(tolerance: &Tolerance, types: [Dtype; 2]) -> Self {
        let floats = types.into_iter().filter(|dtype| dtype.is_float());
        Self {
            tolerance: tolerance.clone(),
            float: floats.min_by_key(|dtype| dtype.size()),
            count: 0,
            mismatches: 0,
            max_ulp: 0,
            errors: Norm::default(),
            reference: Norm::default(),
        }
    }

    /// The absolute tolerance for values from a source with this epsilon.
    pub fn atol(&self, epsilon: Option<f64>) -> f64 {
        let epsilon = epsilon.filter(|_| self.tolerance.takes_epsilon());
        self.tolerance.atol.or(epsilon).unwrap_or(0.0)
    }

    /// Whether values with the same bits must be added too, rather than only counted.
    pub fn needs_equal_values(&self) -> bool {
        self.tolerance.rel_l2.is_some()
    }

    #[inline]
    pub fn add(&mut self, actual: Exact, expected: Exact, atol: f64) -> Judged {
        let ours = actual.to_f64();
        let theirs = expected.to_f64();
        let judged = if ours.is_finite() && theirs.is_finite() {
            self.add_finite(actual, expected, atol)
        } else {
            Judged { matches: ours == theirs || (ours.is_nan() && theirs.is_nan()), error: 0.0 }
        };
        self.count += 1;
        self.mismatches += usize::from(!judged.matches);
        judged
    }

    #[inline]
    fn add_finite(&mut self, actual: Exact, expected: Exact, atol: f64) -> Judged {
        let Tolerance { rtol, ulp, rel_l2, .. } = self.tolerance;
        let error = distance(actual, expected);
        let size = expected.to_f64().abs();
        let mut matches = error <= atol + rtol.unwrap_or(0.0) * size;
        if let Some(float) = self.float.filter(|_| error > 0.0) {
            let steps = steps(actual, expected, float);
            self.max_ulp = self.max_ulp.max(steps.unwrap_or(u64::MAX));
            matches |= steps.zip(ulp).is_some_and(|(steps, most)| steps <= most);
        }
        if rel_l2.is_some() {
            self.errors.add(error);
            self.reference.add(size);
            matches |= !self.tolerance.limits_each_value();
        }
        Judged { matches, error: error.min(f64::MAX) }
    }

    pub fn rel_l2_error(&self) -> Option<f64> {
        self.tolerance.rel_l2.map(|_| self.errors.over(&self.reference))
    }

    /// Whether there are more mismatches than are allowed among `count` values.
    pub fn has_too_many_for(&self, count: usize) -> bool {
        let allowed = self.tolerance.max_mismatch.unwrap_or(0.0);
        self.mismatches > 0 && self.mismatches as f64 / count as f64 > allowed
    }

    /// Why the values fail, if they do.
    pub fn reasons(&self) -> Vec<String> {
        let mut reasons = Vec::new();
        if self.has_too_many_for(self.count) {
            reasons.push(format!("{} of {} differ", self.mismatches, counted(self.count, "value")));
        }
        let norm = self.rel_l2_error().zip(self.tolerance.rel_l2);
        if let Some((error, most)) = norm.filter(|(error, most)| error.is_nan() || error > most) {
            reasons.push(format!("the relative L2 error {error:e} is over {most:e}"));
        }
        reasons
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apart(a: f64, b: f64, float: Dtype) -> Option<u64> {
        steps(Exact::Float(a), Exact::Float(b), float)
    }

    #[test]
    fn steps_run_through_zero_as_one_point() {
        let least = f64::from(f32::from_bits(1));
        assert_eq!(apart(-0.0, 0.0, Dtype::F32), Some(0));
        assert_eq!(apart(-least, least, Dtype::F32), Some(2));
        assert_eq!(apart(f64::MIN, f64::MAX, Dtype::F64), Some(2 * f64::MAX.to_bits()));
    }

    #[test]
    fn a_binade_has_a_step_for_each_significand() {
        assert_eq!(apart(1.0, 2.0, Dtype::F16), Some(1 << 10));
        assert_eq!(apart(-2.0, -1.0, Dtype::F32), Some(1 << 23));
        assert_eq!(apart(1.0, 2.0, Dtype::F64), Some(1 << 52));
    }

    #[test]
    fn a_value_beyond_the_narrower_type_is_not_one_step_from_its_greatest() {
        assert_eq!(apart(f32::MAX.into(), 1e300, Dtype::F32), None);
        assert_eq!(apart(65504.0, 70000.0, Dtype::F16), None);
    }
}
