//! Range, mean and counts over all values.

use indexmap::IndexMap;
use serde::Serialize;

use crate::base::values::{Values, with_vec};
use crate::records::Scalar;

/// A summary of the values of one kind of file, or of one array. The range and the mean of complex
/// numbers are those of their absolute values.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// The least finite value.
    pub min: Option<f64>,
    /// The greatest finite value.
    pub max: Option<f64>,
    /// The mean of the finite values.
    pub mean: Option<f64>,
    /// The number of values.
    pub values: u64,
    /// How many are zero, of either sign.
    pub zeros: u64,
    /// How many are NaN.
    pub nan: u64,
    /// How many are infinite.
    pub infinite: u64,
    /// Records for each class, in the order of their ids.
    pub class_counts: IndexMap<String, u64>,
}

/// A value, or the absolute value if its type is complex.
#[inline]
pub fn real<T: Scalar>(value: T) -> f64 {
    let real = value.exact().to_f64();
    if T::DTYPE.is_complex() { real.abs() } else { real }
}

impl Stats {
    pub(crate) fn add(&mut self, values: &Values) {
        with_vec!(values, vec => self.add_slice(vec));
    }

    /// Adds the zeros that a sparse matrix leaves out, so that there are `total` values.
    pub(crate) fn fill_with_zeros(&mut self, total: u64) {
        let zeros = total.saturating_sub(self.values);
        if zeros > 0 {
            let before = (self.values - self.nan - self.infinite) as f64;
            self.mean = Some(self.mean.unwrap_or(0.0) * (before / (before + zeros as f64)));
            self.min = Some(self.min.unwrap_or(0.0).min(0.0));
            self.max = Some(self.max.unwrap_or(0.0).max(0.0));
            self.zeros += zeros;
            self.values = total;
        }
    }

    fn add_slice<T: Scalar>(&mut self, values: &[T]) {
        let (mut min, mut max) =
            (self.min.unwrap_or(f64::INFINITY), self.max.unwrap_or(f64::NEG_INFINITY));
        let before = self.values - self.nan - self.infinite;
        let mut sum = 0.0;
        for value in values.iter().copied().map(real) {
            if value.is_finite() {
                (min, max, sum) = (min.min(value), max.max(value), sum + value);
                self.zeros += u64::from(value == 0.0);
            } else if value.is_nan() {
                self.nan += 1;
            } else {
                self.infinite += 1;
            }
        }
        self.values += values.len() as u64;
        let finite = (self.values - self.nan - self.infinite) as f64;
        if finite > 0.0 {
            let mean = self.mean.unwrap_or(0.0) * (before as f64 / finite) + sum / finite;
            (self.min, self.max, self.mean) = (Some(min), Some(max), Some(mean));
        }
    }
}
