//! The one pass over both sides that gives the report.

use super::Pair;
use super::block::Block;
use super::locate::{Bounds, index_of, is_flat, long_axes, slices};
use super::operand::Prepared;
use super::pairing::{Waiting, unpaired};
use super::report::{Comparison, Difference, Tolerance};
use super::score::{Score, Verdicts};
use super::side::{Side, Sides};
use crate::base::error::{Result, Warning};
use crate::base::values::Dtype;
use crate::base::wording::{listed, tuple};

/// Mismatches that a report shows.
const SHOWN: usize = 5;

struct Summary<'a> {
    sides: Sides<'a>,
    score: Score,
    report: Comparison,
    /// Which side's shape the positions will refer to is known only at the end, so each has a box.
    actual_bounds: Bounds,
    expected_bounds: Bounds,
    /// The least and the greatest absolute tolerance that applied.
    atols: Option<(f64, f64)>,
    saw_epsilon: bool,
    names_sources: bool,
    /// Whether every mismatch so far would vanish as 32-bit floats.
    same_as_f32: bool,
}

/// Goes over all values. The report's `ok` is left for the caller, who may add reasons.
pub fn summarize(pair: &Pair, tolerance: &Tolerance) -> Result<Comparison> {
    let mut summary = Summary::new(pair, tolerance)?;
    summary.go_over_values()?;
    summary.finish(tolerance)
}

fn bounds_for(operand: &Prepared, side: &Side) -> Bounds {
    let unlisted = operand.shape_before_listing();
    Bounds::new(unlisted.as_deref().or(side.schema.sizes()).unwrap_or_default())
}

fn column_names(side: &Side) -> Option<Vec<String>> {
    let names = side.first_source.as_ref()?.header.fields().remove("columns")?;
    serde_json::from_value(names).ok()
}

impl<'a> Summary<'a> {
    fn new(pair: &Pair<'a>, tolerance: &Tolerance) -> Result<Self> {
        let actual = Side::open_with(&pair.actual, Some(Waiting::default()))?;
        let expected = Side::open_with(&pair.expected, Some(Waiting::default()))?;
        Ok(Self {
            score: Score::new(tolerance, [actual.schema.dtype, expected.schema.dtype]),
            report: Comparison::default(),
            actual_bounds: bounds_for(&pair.actual, &actual),
            expected_bounds: bounds_for(&pair.expected, &expected),
            atols: None,
            saw_epsilon: false,
            names_sources: pair.expected.file_count() > 1,
            same_as_f32: pair.is_text() && actual.schema.dtype == Dtype::F64,
            sides: Sides { actual, expected },
        })
    }

    fn go_over_values(&mut self) -> Result<()> {
        let mut actual = Block::default();
        let mut expected = Block::default();
        let mut verdicts = Verdicts::default();
        // Even an empty reference has an epsilon to report.
        self.next_atol();
        loop {
            let count = self.sides.available()?;
            self.report.reasons.extend(self.sides.pair_records());
            if count == 0 {
                return Ok(());
            }
            let atol = self.next_atol();
            if self.sides.have_same_bits(count) && !self.score.needs_equal_values() {
                self.score.count += count;
            } else {
                self.sides.actual.peek(count, &mut actual);
                self.sides.expected.peek(count, &mut expected);
                if self.score.add(&actual, &expected, atol, &mut verdicts) > 0 {
                    self.note_mismatches(&actual, &expected, &verdicts.matches);
                }
                self.note_worst(&verdicts.errors);
            }
            self.sides.advance(count);
        }
    }

    /// The absolute tolerance of the next block, which the report then counts among those applied.
    fn next_atol(&mut self) -> f64 {
        let epsilon = self.sides.expected.epsilon();
        let atol = self.score.atol(epsilon);
        let (least, most) = self.atols.unwrap_or((atol, atol));
        self.atols = Some((least.min(atol), most.max(atol)));
        self.saw_epsilon |= epsilon.is_some();
        atol
    }

    fn note_mismatches(&mut self, actual: &Block, expected: &Block, matches: &[bool]) {
        let mismatches = || (0..matches.len()).filter(|&ahead| !matches[ahead]);
        for ahead in mismatches().take(SHOWN - self.report.first.len()) {
            self.report.first.push(self.difference(ahead));
        }
        let same_as_f32 =
            |ahead: usize| actual.floats[ahead] as f32 == expected.floats[ahead] as f32;
        self.same_as_f32 = self.same_as_f32 && mismatches().all(same_as_f32);
        let block = self.sides.expected.position;
        self.actual_bounds.add_mismatches(block, matches);
        self.expected_bounds.add_mismatches(block, matches);
    }

    fn note_worst(&mut self, errors: &[f64]) {
        let so_far = self.report.max_abs_error;
        // Unlike `any`, this runs on vectors, and nearly always finds nothing.
        if !errors.iter().fold(false, |any, &error| any | (error > so_far)) {
            return;
        }
        let worst = errors.iter().copied().fold(so_far, f64::max);
        let ahead = errors.iter().position(|&error| error == worst);
        self.report.worst = ahead.map(|ahead| self.difference(ahead));
        // JSON has no infinity, which the distance of two finite values can be.
        self.report.max_abs_error = worst.min(f64::MAX);
    }

    fn difference(&self, ahead: usize) -> Difference {
        let Sides { actual, expected } = &self.sides;
        Difference {
            offset: expected.position + ahead,
            index: Vec::new(),
            actual: actual.text(ahead),
            expected: expected.text(ahead),
            source: expected.source_name().filter(|_| self.names_sources).map(str::to_owned),
        }
    }

    fn finish(mut self, tolerance: &Tolerance) -> Result<Comparison> {
        let has_labels_left = self.sides.has_labels_left();
        self.report.warnings.extend(self.sides.actual.finish()?);
        self.report.warnings.extend(self.sides.expected.finish()?);
        self.report.warnings.extend(self.remarks(tolerance));
        self.report.actual_shape = self.sides.actual.shape();
        self.report.expected_shape = self.sides.expected.shape();
        if self.shapes_differ() {
            let actual = tuple(&self.report.actual_shape);
            let expected = tuple(&self.report.expected_shape);
            self.report.reasons.insert(0, format!("shapes differ: {actual}, expected {expected}"));
        } else if has_labels_left {
            self.report.reasons.push(unpaired());
        }
        self.state_score(tolerance);
        Ok(self.located())
    }

    fn shapes_differ(&self) -> bool {
        let Sides { actual, expected } = &self.sides;
        let either_flat = is_flat(&actual.shape()) || is_flat(&expected.shape());
        actual.values_seen != expected.values_seen
            || (self.sides.both_varying() && actual.records_seen != expected.records_seen)
            || (!either_flat && long_axes(&actual.shape()) != long_axes(&expected.shape()))
    }

    /// What was left uncompared, or was asked for in vain.
    fn remarks(&self, tolerance: &Tolerance) -> Vec<Warning> {
        let Sides { actual, expected } = &self.sides;
        let mut remarks = Vec::new();
        if actual.schema.labelled != expected.schema.labelled {
            remarks.push(Warning::note(
                "other",
                "only one side has labels, so they were not compared",
            ));
        }
        if let Some((name, epsilon)) = &expected.unused_epsilon
            && tolerance.takes_epsilon()
        {
            let message = phrase!(
                "an epsilon of 1 or more is not applied, as it may be a count: use [--atol {}]",
                epsilon
            );
            remarks.push(Warning::new("other", message).in_file(name));
        }
        if tolerance.ulp.is_some() && self.score.float.is_none() {
            remarks
                .push(Warning::new("other", "--ulp does not apply, as both sides hold integers"));
        }
        let names = column_names(actual).zip(column_names(expected));
        if let Some((ours, theirs)) = names.filter(|(ours, theirs)| ours != theirs) {
            remarks.push(Warning::new(
                "other",
                format!(
                    "columns were compared by position, and their names differ: {}, expected {}",
                    listed(ours, 8),
                    listed(theirs, 8)
                ),
            ));
        }
        remarks
    }

    fn state_score(&mut self, tolerance: &Tolerance) {
        let Self { report, score, .. } = self;
        report.reasons.extend(score.reasons());
        report.count = score.count;
        report.mismatches = score.mismatches;
        report.max_ulp = score.float.map(|_| score.max_ulp);
        report.rel_l2_error = score.rel_l2_error();
        if self.same_as_f32 && score.has_too_many_for(score.count) {
            report.hint = Some("they are equal as 32-bit floats: use --dtype f32".into());
        }
        let (least, most) = self.atols.unwrap_or_default();
        report.atol = most;
        report.least_atol = (least < most).then_some(least);
        report.rtol = tolerance.rtol.unwrap_or(0.0);
        report.ulp = tolerance.ulp;
        report.tolerance = match (tolerance.takes_epsilon(), self.saw_epsilon) {
            (false, _) => "options",
            (true, true) => "epsilon",
            (true, false) => "exact",
        };
    }

    /// The report, with offsets turned into positions.
    fn located(self) -> Comparison {
        let mut report = self.report;
        let actual_shape = self.actual_bounds.shape(self.sides.actual.values_seen);
        let expected_shape = self.expected_bounds.shape(self.sides.expected.values_seen);
        let (shape, bounds) = if is_flat(&expected_shape) && !is_flat(&actual_shape) {
            (actual_shape, self.actual_bounds)
        } else {
            (expected_shape, self.expected_bounds)
        };
        for difference in report.first.iter_mut().chain(&mut report.worst) {
            difference.index = index_of(difference.offset, &shape);
        }
        report.bounds = bounds.into_axes();
        report.mismatch_box = report.bounds.as_deref().map(slices);
        report.index_shape = shape;
        report
    }
}
