//! Judging pairs of values, and what their verdicts add up to.

use super::block::{Block, OUT_OF_REACH, are_finite};
use super::report::Tolerance;
use super::screening::{Extremes, Nearness};
use crate::base::values::Dtype;
use crate::base::wording::counted;

/// A sum of squares that neither overflows nor underflows.
#[derive(Default)]
struct Norm {
    scale: f64,
    squares: f64,
}

impl Norm {
    /// The values are not negative.
    fn add(&mut self, values: impl Iterator<Item = f64> + Clone) {
        if values.clone().fold(false, |any, value| any | (value > self.scale)) {
            let scale = values.clone().fold(0.0, f64::max);
            self.squares *= (self.scale / scale).powi(2);
            self.scale = scale;
        }
        if self.scale > 0.0 {
            self.squares += values.map(|value| (value / self.scale).powi(2)).sum::<f64>();
        }
    }

    fn over(&self, other: &Self) -> f64 {
        if self.scale == 0.0 {
            return 0.0;
        }
        self.scale / other.scale * (self.squares / other.squares).sqrt()
    }
}

/// The verdict on each pair of a block.
#[derive(Default)]
pub struct Verdicts {
    pub matches: Vec<bool>,
    /// Their distance, or 0 unless both are finite.
    pub errors: Vec<f64>,
    steps: Vec<u64>,
}

/// The verdicts so far.
pub struct Score {
    tolerance: Tolerance,
    /// The narrower of the sides' float types, if either has one. Complex numbers have no steps.
    pub float: Option<Dtype>,
    is_complex: bool,
    pub count: usize,
    pub mismatches: usize,
    pub max_ulp: u64,
    errors: Norm,
    reference: Norm,
}

impl Score {
    pub fn new(tolerance: &Tolerance, types: [Dtype; 2]) -> Self {
        let is_complex = types.iter().any(|dtype| dtype.is_complex());
        let floats = types.into_iter().filter(|dtype| dtype.is_float() && !is_complex);
        Self {
            tolerance: tolerance.clone(),
            // Of the two types of 16 bits, bf16 has fewer digits.
            float: floats.min_by_key(|&dtype| (dtype.size(), dtype != Dtype::BF16)),
            is_complex,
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

    /// What makes a pair near, unless every pair must be added because the norm of all is wanted.
    pub fn nearness(&self, atol: f64) -> Option<Nearness> {
        let relative = self.tolerance.rtol.unwrap_or(0.0);
        self.tolerance.rel_l2.is_none().then_some(Nearness { absolute: atol, relative })
    }

    /// Counts a block of `count` pairs if its extremes show that all match, and says whether they do.
    pub fn add_if_matching(&mut self, count: usize, extremes: Extremes) -> bool {
        let are_few_steps = self.tolerance.ulp.is_some_and(|most| extremes.max_steps <= most);
        let all_match = extremes.are_all_near || are_few_steps;
        if all_match {
            self.count += count;
            self.max_ulp = self.max_ulp.max(extremes.max_steps);
        }
        all_match
    }

    /// Judges two blocks of one length, and says how many pairs mismatch. `verdicts` is replaced.
    pub fn add(
        &mut self,
        actual: &Block,
        expected: &Block,
        atol: f64,
        verdicts: &mut Verdicts,
    ) -> usize {
        actual.distances(expected, &mut verdicts.errors);
        self.judge_distances(actual, expected, atol, verdicts);
        if let Some(float) = self.float {
            actual.steps(expected, float, &mut verdicts.steps);
            self.max_ulp = verdicts.steps.iter().copied().fold(self.max_ulp, u64::max);
            self.judge_steps(actual, expected, verdicts);
        }
        if self.tolerance.rel_l2.is_some() {
            let size = |(ours, theirs): (f64, f64)| {
                if are_finite(ours, theirs) { theirs.abs() } else { 0.0 }
            };
            self.errors.add(verdicts.errors.iter().copied());
            self.reference.add(actual.pairs(expected).map(size));
        }
        let mismatches = verdicts.matches.iter().filter(|&&matches| !matches).count();
        self.count += verdicts.matches.len();
        self.mismatches += mismatches;
        mismatches
    }

    /// NaN and the infinities match only themselves.
    fn judge_distances(
        &self,
        actual: &Block,
        expected: &Block,
        atol: f64,
        verdicts: &mut Verdicts,
    ) {
        let only_norm = self.tolerance.rel_l2.is_some() && !self.tolerance.limits_each_value();
        let atol = if only_norm { f64::INFINITY } else { atol };
        let rtol = self.tolerance.rtol.unwrap_or(0.0);
        let judge = |((ours, theirs), &error): ((f64, f64), &f64)| {
            let is_near = error <= atol + rtol * theirs.abs();
            let is_same = (ours == theirs) | (ours.is_nan() & theirs.is_nan());
            if are_finite(ours, theirs) { is_near } else { is_same }
        };
        verdicts.matches.clear();
        verdicts.matches.extend(actual.pairs(expected).zip(&verdicts.errors).map(judge));
        if self.is_complex {
            for (index, (ours, theirs)) in actual.pairs(expected).enumerate() {
                verdicts.matches[index] &=
                    are_finite(ours, theirs) || actual.has_same_parts(expected, index);
            }
        }
    }

    fn judge_steps(&self, actual: &Block, expected: &Block, verdicts: &mut Verdicts) {
        let Some(most) = self.tolerance.ulp else { return };
        let most = most.min(OUT_OF_REACH - 1);
        let each = verdicts.matches.iter_mut().zip(&verdicts.steps).zip(actual.pairs(expected));
        for ((matches, &steps), (ours, theirs)) in each {
            *matches |= are_finite(ours, theirs) & (steps <= most);
        }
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
            reasons.push(format!(
                "{} of {} {}",
                self.mismatches,
                counted(self.count, "value"),
                if self.count == 1 { "differs" } else { "differ" }
            ));
        }
        let norm = self.rel_l2_error().zip(self.tolerance.rel_l2);
        if let Some((error, most)) = norm.filter(|(error, most)| error.is_nan() || error > most) {
            reasons.push(format!("the relative L2 error {error:e} is over {most:e}"));
        }
        reasons
    }
}
