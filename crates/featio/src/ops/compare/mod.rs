//! Comparing a result with a reference, across formats and in bounded memory.
//!
//! An [`operand`] is opened as a [`side`], which yields its values a block at a time. [`summary`]
//! goes over both once: [`score`] judges each pair of values, [`pairing`] their records, and
//! [`locate`] says where the mismatches are. [`transposed`] and [`picture`] go over them again.

mod block;
mod each;
mod locate;
mod memory;
mod operand;
mod pairing;
mod picture;
mod report;
mod score;
mod side;
mod summary;
mod transposed;
mod unread;

pub use self::operand::Operand;
use self::operand::Prepared;
pub use self::report::{Comparison, Comparisons, Difference, FileComparison, Tolerance};
use self::summary::summarize;
use crate::base::error::Result;
use crate::base::options::ReadOptions;
use crate::base::values::Dtype;
use crate::engine::{Plan, does_not_apply};
use crate::ops::preview::write_png;
use crate::output::{Guard, Output};

/// Both sides, ready to be gone over any number of times.
struct Pair<'a> {
    actual: Prepared<'a>,
    expected: Prepared<'a>,
}

impl<'a> Pair<'a> {
    /// Text has no type of its own, so it is read in that of the other side.
    fn new(actual: &Operand<'a>, expected: &Operand<'a>, options: &ReadOptions) -> Result<Self> {
        let mut pair =
            Self { actual: actual.prepare(options)?, expected: expected.prepare(options)? };
        let typed_as = |other: &Prepared| {
            let stored = other.stored_schema().map(|schema| schema.dtype);
            options.clone().dtype(options.dtype.or(stored))
        };
        match (pair.actual.is_text(), pair.expected.is_text()) {
            (true, false) => pair.actual = actual.prepare(&typed_as(&pair.expected))?,
            (false, true) => pair.expected = expected.prepare(&typed_as(&pair.actual))?,
            _ => {}
        }
        Ok(pair)
    }

    fn is_text(&self) -> bool {
        self.actual.is_text() && self.expected.is_text()
    }

    fn compare(self, tolerance: &Tolerance) -> Result<(Self, Comparison)> {
        self.check_options_apply()?;
        let mut report = summarize(&self, tolerance)?;
        if !report.reasons.is_empty() && report.hint.is_none() {
            report.hint = transposed::hint(&self, tolerance, &report)?;
        }
        report.reasons.extend(unread::reasons(&self)?);
        report.warnings.dedup();
        report.ok = report.reasons.is_empty();
        if !report.ok && report.hint.is_none() && self.has_several_files() {
            report.hint = Some("--each compares the files one by one, paired by name".into());
        }
        Ok((self, report))
    }

    /// Both plans, if both sides are folders or archives.
    fn folders(&self) -> Option<[&Plan; 2]> {
        let plans = [self.actual.plan()?, self.expected.plan()?];
        plans.iter().all(|plan| !plan.file(0).entry.explicit).then_some(plans)
    }

    fn has_several_files(&self) -> bool {
        let count = |plan: &Plan| plan.selection.files.len() + plan.selection.passed_over.len();
        self.folders().is_some_and(|plans| plans.into_iter().any(|plan| count(plan) > 1))
    }

    fn plans(&self) -> impl Iterator<Item = &Plan> {
        self.actual.plan().into_iter().chain(self.expected.plan())
    }

    /// An option must apply to one side at least, as `--skip-rows` does to a text beside an npy file.
    fn check_options_apply(&self) -> Result<()> {
        let Some(first) = self.plans().next() else { return Ok(()) };
        let is_unused = |flag: &&&str| self.plans().all(|plan| plan.unused_options.contains(flag));
        let unused = first.unused_options.iter().find(is_unused);
        unused.map_or(Ok(()), |flag| Err(does_not_apply(flag, &first.selection)))
    }
}

impl ReadOptions {
    /// Compares two inputs or arrays, to both of which these options apply. Text is read in the
    /// other side's type.
    pub fn compare<'a>(
        &self,
        actual: impl Into<Operand<'a>>,
        expected: impl Into<Operand<'a>>,
        tolerance: &Tolerance,
    ) -> Result<Comparison> {
        let (_, report) = self.compare_exactly(&actual.into(), &expected.into(), tolerance)?;
        Ok(report)
    }

    /// Like [`compare`](Self::compare), and draws both arrays and their difference as a PNG. An
    /// existing `picture` is replaced only with `force`.
    pub fn compare_and_draw<'a>(
        &self,
        actual: impl Into<Operand<'a>>,
        expected: impl Into<Operand<'a>>,
        tolerance: &Tolerance,
        picture: impl Into<Output>,
        force: bool,
    ) -> Result<Comparison> {
        let (pair, report) = self.compare_exactly(&actual.into(), &expected.into(), tolerance)?;
        let guard = Guard::new(force, || pair.plans().flat_map(Plan::guarded_paths).collect());
        write_png(&picture.into(), &guard, || picture::draw(&pair, tolerance, &report))?;
        Ok(report)
    }

    /// Two texts of large whole numbers may differ in digits that an f64 drops. If reading them
    /// dropped any, they are compared again as integers.
    fn compare_exactly<'a>(
        &self,
        actual: &Operand<'a>,
        expected: &Operand<'a>,
        tolerance: &Tolerance,
    ) -> Result<(Pair<'a>, Comparison)> {
        tolerance.check()?;
        let compare = |options: &Self| Pair::new(actual, expected, options)?.compare(tolerance);
        let (pair, report) = compare(self)?;
        let rounded = report.warnings.iter().any(|warning| warning.kind == "rounded-integers");
        if rounded && self.dtype.is_none() && pair.is_text() {
            for dtype in [Dtype::I64, Dtype::U64] {
                match compare(&self.clone().dtype(dtype)) {
                    Err(error) if error.is_about_one_file() => {}
                    exact => return exact,
                }
            }
        }
        Ok((pair, report))
    }
}
