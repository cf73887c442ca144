//! Comparing files, and arrays where they lie.

use std::path::PathBuf;

use featio::{Operand, Tolerance};
use numpy::PyUntypedArray;
use pyo3::prelude::*;

use crate::arrays::{Columns, with_view};
use crate::call::{Call, Source, Warnings, from_json, to_json, warnings};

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

/// The report as JSON, and its warnings. `picture` is a path and whether to replace it.
#[pyfunction]
pub fn compare(
    py: Python,
    actual: Side,
    expected: Side,
    options: &str,
    tolerance: &str,
    each: bool,
    picture: Option<(PathBuf, bool)>,
) -> PyResult<(String, Warnings)> {
    let call = Call::new(options)?;
    let tolerance: Tolerance = from_json(tolerance)?;
    let compare = |actual: Operand, expected: Operand| {
        if each {
            let reports =
                call.run(py, |options| options.compare_each(actual, expected, &tolerance))?;
            return Ok((to_json(&reports)?, warnings(&reports.warnings())));
        }
        let report = call.run(py, |options| match picture {
            Some((path, force)) => {
                options.compare_and_draw(actual, expected, &tolerance, path, force)
            }
            None => options.compare(actual, expected, &tolerance),
        })?;
        Ok((to_json(&report)?, warnings(&report.warnings)))
    };
    actual.lend(&call, |actual| expected.lend(&call, |expected| compare(actual, expected)))
}
