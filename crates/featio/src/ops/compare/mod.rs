//! Comparing a result with a reference, across formats and in bounded memory.
//!
//! An [`operand`] is opened as a [`side`], which yields its values a block at a time. [`summary`]
//! goes over both once: [`screening`] passes over what plainly matches, [`score`] judges the other
//! values, [`pairing`] their records, and [`locate`] says where the mismatches are. [`transposed`] and
//! [`picture`] go over them again. [`by_name`] does all that for each array of two containers.

mod block;
mod by_name;
mod columns;
mod each;
mod held;
mod locate;
mod memory;
mod operand;
mod pairing;
mod picture;
mod report;
mod score;
mod screening;
mod side;
mod sparse;
mod summary;
mod transposed;
mod twins;
mod uncompared;
mod unread;

use std::sync::Arc;

use self::by_name::Containers;
pub use self::operand::Operand;
use self::operand::Prepared;
pub use self::report::{
    ArrayComparison, ByName, Comparison, Comparisons, Difference, FileComparison, Tolerance,
};
use self::summary::summarize;
use crate::base::error::{Error, Result};
use crate::base::options::ReadOptions;
use crate::base::values::Dtype;
use crate::engine::{Plan, does_not_apply};
use crate::ops::preview::{Image, write_png};
use crate::output::{Guard, Output};
use crate::records::Tally;

/// Both sides, ready to be gone over any number of times.
struct Pair<'a> {
    actual: Prepared<'a>,
    expected: Prepared<'a>,
}

impl<'a> Pair<'a> {
    fn new(actual: &Operand<'a>, expected: &Operand<'a>, options: &ReadOptions) -> Result<Self> {
        Ok(Self { actual: actual.prepare(options)?, expected: expected.prepare(options)? })
    }

    /// Text has no type of its own, so it is read in that of the other side.
    fn typed(
        mut self,
        actual: &Operand<'a>,
        expected: &Operand<'a>,
        options: &ReadOptions,
    ) -> Result<Self> {
        let typed_as = |other: &Prepared| {
            let stored = other.stored_schema().map(|schema| schema.dtype);
            // A number that is no truth value is a difference, and no reason to refuse the text.
            options.clone().dtype(options.dtype.or(stored.filter(|&dtype| dtype != Dtype::Bool)))
        };
        match (self.actual.is_text(), self.expected.is_text()) {
            (true, false) => self.actual = actual.prepare(&typed_as(&self.expected))?,
            (false, true) => self.expected = expected.prepare(&typed_as(&self.actual))?,
            _ => {}
        }
        Ok(self)
    }

    fn is_text(&self) -> bool {
        self.actual.is_text() && self.expected.is_text()
    }

    fn compare(&self, tolerance: &Tolerance) -> Result<Comparison> {
        self.check_options_apply()?;
        let mut report = summarize(self, tolerance)?;
        if !report.reasons.is_empty() && report.hint.is_none() {
            report.hint = transposed::hint(self, tolerance, &report)?;
            report.would_match_transposed = report.hint.is_some();
        }
        report.reasons.extend(unread::reasons(self)?);
        report.warnings.dedup();
        report.ok = report.reasons.is_empty();
        if !report.ok && report.hint.is_none() && self.has_several_files() {
            report.hint = Some("--each compares the files one by one, paired by name".into());
        }
        Ok(report)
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

    /// Both plans, unless a side is in memory.
    fn shared_plans(&self) -> Option<[&Arc<Plan>; 2]> {
        match (&self.actual, &self.expected) {
            (Prepared::Files(actual), Prepared::Files(expected)) => Some([actual, expected]),
            _ => None,
        }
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

/// What was compared, so that it can be gone over again for a picture.
enum Compared<'a> {
    Records(Pair<'a>),
    Containers(Box<Containers>),
}

impl Compared<'_> {
    fn plans(&self) -> Vec<&Plan> {
        match self {
            Self::Records(pair) => pair.plans().collect(),
            Self::Containers(containers) => containers.plans().into(),
        }
    }

    fn draw(&self, tolerance: &Tolerance, report: &Comparison) -> Result<Image> {
        match self {
            Self::Records(_) if report.is_sparse => {
                Err(Error::option("--picture shows every value, so it does not go with --sparse"))
            }
            Self::Records(pair) => picture::draw(pair, tolerance, report),
            Self::Containers(containers) => picture::draw_by_name(containers, tolerance, report),
        }
    }
}

/// Among the arrays of a container or the files of a folder, some may well hold integers.
fn require_steps_if_asked(report: &Comparison, tolerance: &Tolerance) -> Result<()> {
    let has_no_steps = report.max_ulp.is_none() && report.count > 0 && report.by_name.is_none();
    if tolerance.ulp.is_some() && has_no_steps {
        return Err(Error::option(
            "--ulp does not apply to two sides of integers, or to complex numbers",
        )
        .with_hint("use --atol or --rtol"));
    }
    Ok(())
}

impl ReadOptions {
    /// Compares two inputs or arrays, to both of which these options apply. Text is read in the
    /// other side's type. Two containers of several arrays are compared [by name](ByName).
    ///
    /// ```
    /// use featio::{Input, MemoryArray, ReadOptions, Tolerance};
    ///
    /// let named = |name: &str, value: f32| (name.into(), MemoryArray::new(vec![value], &[1]).unwrap());
    /// let port = Input::from_arrays("port", [named("k", 2.0), named("q", 1.5)]);
    /// let reference = Input::from_arrays("reference", [named("q", 1.0), named("k", 2.0)]);
    /// let report = ReadOptions::new().compare(port, reference, &Tolerance::new())?;
    /// assert_eq!(report.by_name.unwrap().first_different.as_deref(), Some("q"));
    /// # Ok::<(), featio::Error>(())
    /// ```
    pub fn compare<'a>(
        &self,
        actual: impl Into<Operand<'a>>,
        expected: impl Into<Operand<'a>>,
        tolerance: &Tolerance,
    ) -> Result<Comparison> {
        let (_, report) = self.judge(&actual.into(), &expected.into(), tolerance)?;
        require_steps_if_asked(&report, tolerance).map(|()| report)
    }

    /// Like [`compare`](Self::compare), and draws both arrays and their difference as a PNG. For
    /// containers it draws the error of each array too. An existing `picture` is replaced only with
    /// `force`.
    pub fn compare_and_draw<'a>(
        &self,
        actual: impl Into<Operand<'a>>,
        expected: impl Into<Operand<'a>>,
        tolerance: &Tolerance,
        picture: impl Into<Output>,
        force: bool,
    ) -> Result<Comparison> {
        let (compared, report) = self.judge(&actual.into(), &expected.into(), tolerance)?;
        require_steps_if_asked(&report, tolerance)?;
        let guard = Guard::new(force, || {
            compared.plans().into_iter().flat_map(Plan::guarded_paths).collect()
        });
        write_png(&picture.into(), &guard, || compared.draw(tolerance, &report))?;
        Ok(report)
    }

    fn judge<'a>(
        &self,
        actual: &Operand<'a>,
        expected: &Operand<'a>,
        tolerance: &Tolerance,
    ) -> Result<(Compared<'a>, Comparison)> {
        tolerance.check()?;
        let containers = if self.asks_for_whole() {
            Containers::asked_for([actual, expected], self)?
        } else {
            let pair = Pair::new(actual, expected, self)?;
            let Some(containers) = Containers::of(&pair, self)? else {
                let (pair, report) = self.compare_exactly(pair, [actual, expected], tolerance)?;
                return Ok((Compared::Records(pair), report));
            };
            containers
        };
        let report = containers.compare(tolerance)?;
        Ok((Compared::Containers(Box::new(containers)), report))
    }

    /// Two texts of large whole numbers may have digits that an f64 cannot hold. They are then
    /// compared as integers.
    fn compare_exactly<'a>(
        &self,
        pair: Pair<'a>,
        [actual, expected]: [&Operand<'a>; 2],
        tolerance: &Tolerance,
    ) -> Result<(Pair<'a>, Comparison)> {
        let may_be_integers = self.dtype.is_none() && pair.is_text();
        let compare = |pair: Pair<'a>| pair.compare(tolerance).map(|report| (pair, report));
        let as_floats = compare(pair.typed(actual, expected, self)?);
        let has_more_digits = match &as_floats {
            Ok((_, report)) => report.warnings.iter().any(|own| own.kind == "rounded-integers"),
            Err(error) => Tally::is_loss(error),
        };
        for dtype in
            [Dtype::I64, Dtype::U64].into_iter().filter(|_| may_be_integers && has_more_digits)
        {
            match compare(Pair::new(actual, expected, &self.clone().dtype(dtype))?) {
                Err(error) if error.is_about_one_file() => {}
                exact => return exact,
            }
        }
        as_floats
    }
}
