//! What a comparison is asked, and what it answers.

use serde::Serialize;

use crate::base::error::{Error, Result, Warning};
use crate::base::options::options;
use crate::base::warning::merged;

options! {
    /// How close is close enough. With none given, the reference's epsilon is `atol`, or else 0.
    Tolerance {
        /// A finite value matches if |actual − expected| ≤ atol + rtol × |expected|.
        atol: Option<f64>,
        /// See `atol`.
        rtol: Option<f64>,
        /// A finite value also matches within this many steps of the narrower float type.
        ulp: Option<u64>,
        /// The whole passes if ‖actual − expected‖ ≤ rel_l2 × ‖expected‖.
        rel_l2: Option<f64>,
        /// The fraction of values that may mismatch.
        max_mismatch: Option<f64>,
    }
}

impl Tolerance {
    pub(super) fn check(&self) -> Result<()> {
        let given = [self.atol, self.rtol, self.rel_l2, self.max_mismatch];
        let sound = given.into_iter().flatten().all(|value| value >= 0.0 && value.is_finite());
        if !sound || self.max_mismatch.is_some_and(|fraction| fraction > 1.0) {
            return Err(Error::option(
                "tolerances must be finite and not negative, and --max-mismatch at most 1",
            ));
        }
        Ok(())
    }

    /// Whether an option says how close each value must be.
    pub(super) fn limits_each_value(&self) -> bool {
        self.atol.is_some() || self.rtol.is_some() || self.ulp.is_some()
    }

    /// Whether the reference's epsilon applies, as it does unless an option takes its place.
    pub(super) fn takes_epsilon(&self) -> bool {
        !self.limits_each_value() && self.rel_l2.is_none()
    }
}

/// Two values that differ. They are text, which keeps every digit and can spell NaN in JSON.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// The position among all values.
    pub offset: usize,
    /// The position in an array of the comparison's `index_shape`.
    pub index: Vec<usize>,
    /// The actual value.
    pub actual: String,
    /// The expected value.
    pub expected: String,
    /// The file that the expected value is from, if there are several.
    pub source: Option<String>,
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
    /// The smallest box that holds them, as NumPy would slice it: `[16:32, 32:48]`.
    #[serde(rename = "box")]
    pub mismatch_box: Option<String>,
    /// The same box, as the start and the end on each axis.
    pub bounds: Option<Vec<(usize, usize)>>,
    /// The greatest difference between finite values.
    pub max_abs_error: f64,
    /// The most steps of the narrower float type between finite values, if either side has floats.
    pub max_ulp: Option<u64>,
    /// Where the greatest difference is.
    pub worst: Option<Difference>,
    /// The first few mismatches.
    pub first: Vec<Difference>,
    /// ‖actual − expected‖ / ‖expected‖ over the finite values, if `rel_l2` was given.
    pub rel_l2_error: Option<f64>,
    /// The absolute tolerance that applied, or the greatest if each expected file has its own.
    pub atol: f64,
    /// The least of those, if they differ.
    pub least_atol: Option<f64>,
    /// The relative tolerance that applied.
    pub rtol: f64,
    /// The steps that were allowed.
    pub ulp: Option<u64>,
    /// Where they came from: `options`, `epsilon` or `exact`.
    pub tolerance: &'static str,
    /// The actual array's shape.
    pub actual_shape: Vec<usize>,
    /// The expected array's shape.
    pub expected_shape: Vec<usize>,
    /// The shape that positions refer to: the expected array's, unless only the actual one has more
    /// than one long axis.
    pub index_shape: Vec<usize>,
    /// What may explain a failure.
    pub hint: Option<String>,
    /// What came up while reading.
    pub warnings: Vec<Warning>,
    /// The result for each array, if two containers were compared by name. The counts and the worst
    /// error above are then those of all arrays. In JSON its fields stand at the top.
    #[serde(flatten)]
    pub by_name: Option<ByName>,
    /// Whether any numbers were compared.
    #[serde(skip)]
    pub(super) has_numbers: bool,
    /// Whether only the values that sparse records store were gone over.
    #[serde(skip)]
    pub(super) is_sparse: bool,
    #[serde(skip)]
    pub(super) would_match_transposed: bool,
}

impl Comparison {
    /// The report for two things whose values could not be compared.
    pub(super) fn failure(reason: String, hint: Option<String>) -> Self {
        Self { reasons: vec![reason], hint, tolerance: "exact", ..Self::default() }
    }

    /// Makes a failure of an error that only one pair of files or arrays is to blame for.
    pub(super) fn unless_unreadable(compared: Result<Self>) -> Result<Self> {
        match compared {
            Err(error) if error.is_about_one_file() => {
                let text = error.to_string();
                let cause = text.lines().next().unwrap_or_default();
                Ok(Self::failure(format!("unreadable: {cause}"), error.hint().map(str::to_owned)))
            }
            compared => compared,
        }
    }
}

/// The comparison of the two arrays of one name.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ArrayComparison {
    /// The name that the expected side has for it.
    pub name: String,
    /// If the pair could not be compared, `reasons` says why and `count` is 0.
    #[serde(flatten)]
    pub report: Comparison,
}

/// The arrays of two containers, paired by name.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ByName {
    /// The arrays that both have, in the expected side's order.
    pub arrays: Vec<ArrayComparison>,
    /// The first of those that does not match.
    pub first_different: Option<String>,
    /// The names that only the actual side has, as they are after renaming.
    pub only_actual: Vec<String>,
    /// The names that only the expected side has.
    pub only_expected: Vec<String>,
    /// The names on either side that the options left out.
    pub left_out: Vec<String>,
}

/// The comparison of one pair of files.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FileComparison {
    /// The path below both folders, without its extension unless that is needed to tell files apart.
    pub name: String,
    /// If the pair could not be compared, `reasons` says why and `count` is 0.
    #[serde(flatten)]
    pub report: Comparison,
}

/// The result of comparing two folders file by file.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Comparisons {
    /// Whether every file has a partner that it matches.
    pub ok: bool,
    /// Every file of either side, in the order of the names.
    pub files: Vec<FileComparison>,
}

impl Comparisons {
    /// What came up while reading, in all files.
    pub fn warnings(&self) -> Vec<Warning> {
        merged(self.files.iter().flat_map(|file| file.report.warnings.clone()).collect())
    }
}
