//! Comparing files, and arrays where they lie.

use std::path::PathBuf;

use featio::{Operand, Tolerance};
use featio_cli::embedded::Text;
use numpy::PyUntypedArray;
use pyo3::prelude::*;

use crate::arrays::{Columns, with_view};
use crate::call::{Call, Options, Source, Warnings, from_json, to_json, warnings};

#[derive(FromPyObject)]
pub enum Side<'py> {
    Array(Bound<'py, PyUntypedArray>, Bound<'py, Columns>),
    Source(Source),
}

impl Side<'_> {
    fn lend<T>(self, call: &Call, user: impl FnOnce(Operand) -> PyResult<T>) -> PyResult<T> {
        match self {
            Self::Source(source) => user(call.input(source).into()),
            Self::Array(array, columns) => {
                with_view(&array, &columns.get().0, |view| user(view.into()))
            }
        }
    }
}

/// A report as JSON, with what the command would print for it under the key `_text`.
pub fn with_text(report: &(impl Text + serde::Serialize)) -> PyResult<String> {
    #[derive(serde::Serialize)]
    struct Both<'a, T> {
        #[serde(flatten)]
        report: &'a T,
        _text: String,
    }
    to_json(&Both { report, _text: report.lines().join("\n") })
}

/// The report as JSON, and its warnings. `picture` is a path and whether to replace it.
#[pyfunction]
pub fn compare(
    py: Python,
    actual: Side,
    expected: Side,
    options: Options,
    tolerance: &str,
    each: bool,
    picture: Option<(PathBuf, bool)>,
) -> PyResult<(String, Warnings)> {
    let call = Call::new(options)?;
    let tolerance: Tolerance = from_json(tolerance)?;
    let compare = |actual: Operand, expected: Operand| {
        if each {
            let reports =
                call.complete(py, |options| options.compare_each(actual, expected, &tolerance))?;
            return Ok((with_text(&reports)?, warnings(&reports.warnings())));
        }
        let report = call.complete(py, |options| match picture {
            Some((path, force)) => {
                options.compare_and_draw(actual, expected, &tolerance, path, force)
            }
            None => options.compare(actual, expected, &tolerance),
        })?;
        Ok((with_text(&report)?, warnings(&report.warnings)))
    };
    actual.lend(&call, |actual| expected.lend(&call, |expected| compare(actual, expected)))
}
