//! The one pass over both sides that gives the report.

use super::Pair;
use super::block::Block;
use super::locate::{Bounds, index_of, is_flat, long_axes, slices};
use super::operand::Prepared;
use super::pairing::{Pairing, Waiting, unpaired};
use super::report::{Comparison, Difference, Tolerance};
use super::score::{Score, Verdicts};
use super::side::{BLOCK, Side, Sides};
use super::sparse::Cells;
use super::uncompared;
use crate::base::error::{Result, Warning};
use crate::base::values::Dtype;
use crate::base::wording::tuple;

/// Mismatches that a report shows.
const SHOWN: usize = 5;

struct Summary<'a> {
    sides: Sides<'a>,
    score: Score,
    pairing: Pairing,
    /// The cells of the block at hand, if a side is sparse.
    cells: Option<Cells>,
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
    if let Some(reason) = summary.sides.other_names.take() {
        let hint =
            "--columns picks the same ones of both, and --ignore-names pairs them by position";
        return Ok(Comparison::failure(reason, Some(hint.into())));
    }
    match summary.sides.actual.is_sparse() || summary.sides.expected.is_sparse() {
        true => summary.go_over_cells()?,
        false => summary.go_over_values(pair.actual.options().threads)?,
    }
    summary.finish(tolerance, pair)
}

fn bounds_for(operand: &Prepared, side: &Side) -> Bounds {
    let shape = operand.shape_before_listing().unwrap_or_else(|| side.shape()[1..].to_vec());
    Bounds::new(&shape)
}

impl<'a> Summary<'a> {
    fn new(pair: &Pair<'a>, tolerance: &Tolerance) -> Result<Self> {
        let actual = Side::open_with(&pair.actual, Some(Waiting::default()))?;
        let expected = Side::open_with(&pair.expected, Some(Waiting::default()))?;
        Ok(Self {
            score: Score::new(tolerance, [actual.schema.dtype, expected.schema.dtype]),
            pairing: Pairing {
                tolerance: tolerance.clone(),
                compares_keys: pair.actual.is_keyed() && pair.expected.is_keyed(),
                skips_frames: pair.plans().any(|plan| plan.file(0).layer().is_some()),
                paired: 0,
            },
            cells: None,
            report: Comparison::default(),
            actual_bounds: bounds_for(&pair.actual, &actual),
            expected_bounds: bounds_for(&pair.expected, &expected),
            atols: None,
            saw_epsilon: false,
            names_sources: pair.expected.file_count() > 1,
            same_as_f32: pair.is_text() && actual.schema.dtype == Dtype::F64,
            sides: Sides::of(actual, expected, pair)?,
        })
    }

    fn go_over_values(&mut self, threads: Option<usize>) -> Result<()> {
        let mut actual = Block::default();
        let mut expected = Block::default();
        let mut verdicts = Verdicts::default();
        // Even an empty reference has an epsilon to report.
        self.next_atol();
        loop {
            let count = self.sides.actual.at_hand()?.min(self.sides.expected.at_hand()?);
            self.report.reasons.extend(self.sides.pair_records(&mut self.pairing));
            if count == 0 {
                return Ok(());
            }
            let atol = self.next_atol();
            let screened =
                self.score.nearness(atol).map(|near| self.sides.screen(count, near, threads));
            let mut screened = screened.transpose()?.into_iter().flatten();
            for start in (0..count).step_by(BLOCK) {
                let count = BLOCK.min(count - start);
                // The place of a new worst error is found only by going through its block.
                let extremes = screened
                    .next()
                    .flatten()
                    .filter(|own| own.max_error <= self.report.max_abs_error);
                if !extremes.is_some_and(|own| self.score.add_if_matching(count, own)) {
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
    }

    /// Like [`go_over_values`](Self::go_over_values), without the cells that neither side stores.
    fn go_over_cells(&mut self) -> Result<()> {
        let mut actual = Block::default();
        let mut expected = Block::default();
        let mut verdicts = Verdicts::default();
        loop {
            let cells = self.sides.next_cells()?;
            self.report.reasons.extend(self.sides.pair_records(&mut self.pairing));
            let atol = self.next_atol();
            if cells.offsets.is_empty() {
                let counts = [&self.sides.actual, &self.sides.expected].map(|own| own.values_seen);
                self.score.count = counts[0].max(counts[1]);
                return Ok(());
            }
            self.sides.actual.pick_or_zero(&cells.actual, &mut actual);
            self.sides.expected.pick_or_zero(&cells.expected, &mut expected);
            self.cells = Some(cells);
            if self.score.add(&actual, &expected, atol, &mut verdicts) > 0 {
                self.note_mismatches(&actual, &expected, &verdicts.matches);
            }
            self.note_worst(&verdicts.errors);
            self.sides.pass(&self.cells.take().unwrap_or_default());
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
        for bounds in [&mut self.actual_bounds, &mut self.expected_bounds] {
            match &self.cells {
                Some(cells) => mismatches().for_each(|ahead| bounds.add(cells.offsets[ahead])),
                None => bounds.add_mismatches(self.sides.expected.position, matches),
            }
        }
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
        let Sides { actual, expected, .. } = &self.sides;
        let (offset, ours, theirs) = match &self.cells {
            Some(cells) => (cells.offsets[ahead], cells.actual[ahead], cells.expected[ahead]),
            None => (expected.position + ahead, Some(ahead), Some(ahead)),
        };
        let mut texts = [(actual, ours), (expected, theirs)]
            .map(|(side, at)| at.map_or("0".into(), |at| side.text(at)));
        // The f32 and the f64 that are nearest to 0.7 differ, and have the same shortest digits.
        if texts[0] == texts[1] {
            texts = [(actual, ours), (expected, theirs)]
                .map(|(side, at)| side.widest_text(at.unwrap_or(0)));
        }
        let [actual_text, expected_text] = texts;
        Difference {
            offset,
            index: Vec::new(),
            actual: actual_text,
            expected: expected_text,
            source: expected.source_name().filter(|_| self.names_sources).map(str::to_owned),
        }
    }

    fn finish(mut self, tolerance: &Tolerance, pair: &Pair) -> Result<Comparison> {
        let has_records_left = self.sides.has_records_left();
        self.report.warnings.extend(self.sides.actual.finish()?);
        self.report.warnings.extend(self.sides.expected.finish()?);
        self.report.warnings.extend(self.unused_epsilon(tolerance));
        uncompared::account_for(&self.sides, pair, &mut self.report);
        self.report.actual_shape = self.sides.actual.shape();
        self.report.expected_shape = self.sides.expected.shape();
        if self.shapes_differ() {
            let actual = tuple(&self.report.actual_shape);
            let expected = tuple(&self.report.expected_shape);
            self.report.reasons.insert(0, format!("shapes differ: {actual}, expected {expected}"));
        } else if has_records_left {
            self.report.reasons.push(unpaired());
        }
        self.state_score(tolerance);
        Ok(self.located())
    }

    fn shapes_differ(&self) -> bool {
        let Sides { actual, expected, .. } = &self.sides;
        let either_flat = is_flat(&actual.shape()) || is_flat(&expected.shape());
        actual.values_seen != expected.values_seen
            || (self.sides.both_varying() && actual.records_seen != expected.records_seen)
            || (!either_flat && long_axes(&actual.shape()) != long_axes(&expected.shape()))
    }

    fn unused_epsilon(&self, tolerance: &Tolerance) -> Option<Warning> {
        let unused = self.sides.expected.unused_epsilon.as_ref();
        let (name, epsilon) = unused.filter(|_| tolerance.takes_epsilon())?;
        let message = phrase!(
            "an epsilon of 1 or more is not applied, as it may be a count: use [--atol {}]",
            epsilon
        );
        Some(Warning::new("unused-epsilon", message).in_file(name))
    }

    fn state_score(&mut self, tolerance: &Tolerance) {
        let Self { report, score, .. } = self;
        report.reasons.extend(score.reasons());
        report.is_sparse = self.sides.actual.is_sparse() || self.sides.expected.is_sparse();
        report.has_numbers = score.count > 0;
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
