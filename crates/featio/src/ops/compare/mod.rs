//! Comparing a result with a reference, across formats and in bounded memory.

mod side;

use std::sync::Arc;

use serde::Serialize;

use self::side::{Side, compare_records};
use crate::base::error::{Error, Result, Warning};
use crate::base::options::{ReadOptions, options};
use crate::base::warning::WarningKind;
use crate::engine::Plan;

use crate::base::values::Dtype;
use crate::base::wording::{counted, tuple};
use crate::records::Exact;
use crate::source::Input;

/// Mismatches that a report shows.
const SHOWN: usize = 5;
/// Values that are compared at a time.
const BLOCK: usize = 4096;

options! {
    /// How close is close enough. With none given, the reference's epsilon is `atol`, or else 0.
    Tolerance {
        /// A finite value matches if |actual − expected| ≤ atol + rtol × |expected|.
        atol: Option<f64>,
        /// See `atol`.
        rtol: Option<f64>,
        /// The whole passes if ‖actual − expected‖ ≤ rel_l2 × ‖expected‖.
        rel_l2: Option<f64>,
        /// The fraction of values that may mismatch.
        max_mismatch: Option<f64>,
    }
}

/// Two values that differ. They are text, which keeps every digit and can spell NaN in JSON.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// The position among all values.
    pub offset: usize,
    /// The position in the expected array.
    pub index: Vec<usize>,
    /// The actual value.
    pub actual: String,
    /// The expected value.
    pub expected: String,
}

/// The result of a comparison.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// Whether the two match.
    pub ok: bool,
    /// Why not, one reason each.
    pub reasons: Vec<String>,
    /// The values that were compared.
    pub count: usize,
    /// How many are out of tolerance.
    pub mismatches: usize,
    /// The greatest difference between finite values.
    pub max_abs_error: f64,
    /// Where that is.
    pub worst: Option<Difference>,
    /// The first few mismatches.
    pub first: Vec<Difference>,
    /// ‖actual − expected‖ / ‖expected‖ over the finite values, if `rel_l2` was given.
    pub rel_l2_error: Option<f64>,
    /// The absolute tolerance that applied.
    pub atol: f64,
    /// The relative tolerance that applied.
    pub rtol: f64,
    /// Where they came from: `options`, `epsilon` or `exact`.
    pub tolerance: &'static str,
    /// The actual array's shape.
    pub actual_shape: Vec<usize>,
    /// The expected array's shape.
    pub expected_shape: Vec<usize>,
    /// What may explain a failure.
    pub hint: Option<String>,
    /// What came up while reading.
    pub warnings: Vec<Warning>,
}

/// A sum of squares that neither overflows nor underflows.
#[derive(Default)]
struct Norm {
    scale: f64,
    squares: f64,
}

impl Norm {
    fn add(&mut self, value: f64) {
        if value > self.scale {
            (self.squares, self.scale) = (1.0 + self.squares * (self.scale / value).powi(2), value);
        } else if value > 0.0 {
            self.squares += (value / self.scale).powi(2);
        }
    }

    fn over(&self, other: &Self) -> f64 {
        if self.scale == 0.0 {
            0.0
        } else {
            self.scale / other.scale * (self.squares / other.squares).sqrt()
        }
    }
}

/// |a − b| of finite values, with integers subtracted exactly.
fn distance(a: Exact, b: Exact) -> f64 {
    match (a, b) {
        (Exact::Float(a), Exact::Float(b)) => (a - b).abs(),
        (Exact::Int(a), Exact::Int(b)) => {
            if a == b {
                0.0
            } else {
                a.abs_diff(b) as f64
            }
        }
        (Exact::Int(int), Exact::Float(float)) | (Exact::Float(float), Exact::Int(int)) => {
            if float.abs() < 1e30 {
                ((int - float as i128) as f64 - float.fract()).abs()
            } else {
                float.abs()
            }
        }
    }
}

fn run(actual: &Arc<Plan>, expected: &Arc<Plan>, tolerance: &Tolerance) -> Result<Comparison> {
    let both_text = [actual, expected].iter().all(|plan| plan.file(0).format.parses);
    let (mut actual, mut expected) = (Side::new(actual)?, Side::new(expected)?);
    let Tolerance { atol, rtol, rel_l2, max_mismatch } = *tolerance;
    let given = atol.or(rtol).or(rel_l2).is_some();
    let epsilon = expected.epsilon.filter(|_| !given);
    let mut report = Comparison {
        atol: atol.or(epsilon).unwrap_or(0.0),
        rtol: rtol.unwrap_or(0.0),
        tolerance: if given { "options" } else { epsilon.map_or("exact", |_| "epsilon") },
        ..Comparison::default()
    };
    let by_element = rel_l2.is_none() || atol.or(rtol).is_some();
    let varying = [&actual, &expected].map(|side| side.schema.sizes().is_none());
    if !(actual.schema.labelled && expected.schema.labelled) && varying != [true; 2] {
        (actual.pending, expected.pending) = (None, None);
    }
    let (mut norms, mut same_as_f32, mut records) =
        ([Norm::default(), Norm::default()], both_text, 0);
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    loop {
        let count = actual.left()?.min(expected.left()?).min(BLOCK);
        report.reasons.extend(compare_records(&mut actual, &mut expected, &mut records));
        if count == 0 {
            break;
        }
        // Values with the same bits match, and only a norm needs to see them.
        let unseen =
            if rel_l2.is_none() && actual.has_same_bits(&expected, count) { 0 } else { count };
        actual.block(unseen, &mut ours);
        expected.block(unseen, &mut theirs);
        for (index, (&a, &e)) in ours.iter().zip(&theirs).enumerate() {
            let difference = || Difference {
                offset: report.count + index,
                index: Vec::new(),
                actual: actual.values.text(actual.used + index),
                expected: expected.values.text(expected.used + index),
            };
            let (x, y) = (a.to_f64(), e.to_f64());
            let matches = if x.is_finite() && y.is_finite() {
                let error = distance(a, e);
                if error > report.max_abs_error {
                    (report.worst, report.max_abs_error) =
                        (Some(difference()), error.min(f64::MAX));
                }
                if rel_l2.is_some() {
                    norms[0].add(error);
                    norms[1].add(y.abs());
                }
                !by_element || error <= report.atol + report.rtol * y.abs()
            } else {
                x == y || (x.is_nan() && y.is_nan())
            };
            if !matches {
                report.mismatches += 1;
                same_as_f32 &= x as f32 == y as f32;
                if report.first.len() < SHOWN {
                    report.first.push(difference());
                }
            }
        }
        (actual.used, expected.used, report.count) =
            (actual.used + count, expected.used + count, report.count + count);
    }
    for side in [&mut actual, &mut expected] {
        side.pending = None;
        while let left @ 1.. = side.left()? {
            side.used += left;
        }
        report.warnings.extend(side.chunks.take_warnings());
    }
    (report.actual_shape, report.expected_shape) = (actual.shape(), expected.shape());
    let [ours, theirs] = [&actual, &expected]
        .map(|side| Vec::from_iter(side.shape().into_iter().filter(|&size| size != 1)));
    let records_differ = varying == [true; 2] && actual.seen.0 != expected.seen.0;
    if actual.seen.1 != expected.seen.1
        || records_differ
        || (ours != theirs && ours.len() > 1 && theirs.len() > 1)
    {
        report.reasons.insert(
            0,
            format!(
                "shapes differ: {}, expected {}",
                tuple(actual.shape()),
                tuple(expected.shape())
            ),
        );
    }
    if actual.schema.labelled != expected.schema.labelled {
        report.warnings.push(Warning::note("only one side has labels, so they were not compared"));
    }
    if report.mismatches > 0
        && report.mismatches as f64 / report.count as f64 > max_mismatch.unwrap_or(0.0)
    {
        report.reasons.push(format!(
            "{} of {} differ",
            report.mismatches,
            counted(report.count, "value")
        ));
        let suggest = same_as_f32 && actual.schema.dtype == Dtype::F64;
        report.hint = suggest.then(|| "they are equal as 32-bit floats: use --dtype f32".into());
    }
    report.rel_l2_error = rel_l2.map(|_| norms[0].over(&norms[1]));
    if let Some((error, most)) =
        report.rel_l2_error.zip(rel_l2).filter(|(error, most)| error.is_nan() || error > most)
    {
        report.reasons.push(format!("the relative L2 error {error:e} is over {most:e}"));
    }
    for difference in report.first.iter_mut().chain(&mut report.worst) {
        let mut rest = difference.offset;
        for &size in report.expected_shape.iter().rev() {
            difference.index.insert(0, rest % size);
            rest /= size;
        }
    }
    report.ok = report.reasons.is_empty();
    Ok(report)
}

impl ReadOptions {
    /// Compares two inputs, to both of which these options apply. Text is read in the other side's type.
    pub fn compare(
        &self,
        actual: impl Into<Input>,
        expected: impl Into<Input>,
        tolerance: &Tolerance,
    ) -> Result<Comparison> {
        let Tolerance { atol, rtol, rel_l2, max_mismatch } = *tolerance;
        let sound = [atol, rtol, rel_l2, max_mismatch]
            .into_iter()
            .flatten()
            .all(|x| x >= 0.0 && x.is_finite());
        if !sound || max_mismatch.is_some_and(|fraction| fraction > 1.0) {
            return Err(Error::option(
                "tolerances must be finite and not negative, and --max-mismatch at most 1",
            ));
        }
        let inputs = [actual.into(), expected.into()];
        let plan = |side: usize, dtype: Option<Dtype>| {
            let plan = Plan::for_one_array(
                [inputs[side].clone()],
                &self.clone().dtype(self.dtype.or(dtype)),
            )?;
            plan.keep_streams(&plan.files());
            Ok::<_, Error>(Arc::new(plan))
        };
        let mut plans = [plan(0, None)?, plan(1, None)?];
        let is_text = plans.each_ref().map(|plan| plan.file(0).format.parses);
        if let Some(text) = (0..2).find(|&side| is_text[side] && !is_text[1 - side]) {
            plans[text] = plan(text, plans[1 - text].stored_schema().map(|schema| schema.dtype))?;
        }
        let report = run(&plans[0], &plans[1], tolerance)?;
        // Two texts of large whole numbers may differ in digits that an f64 drops.
        if self.dtype.is_none()
            && is_text == [true; 2]
            && report.warnings.iter().any(|warning| warning.kind == WarningKind::RoundedIntegers)
        {
            for dtype in [Dtype::I64, Dtype::U64] {
                match run(&plan(0, Some(dtype))?, &plan(1, Some(dtype))?, tolerance) {
                    Err(error) if error.is_about_one_file() => {}
                    exact => return exact,
                }
            }
        }
        Ok(report)
    }
}
