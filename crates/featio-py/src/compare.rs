//! Comparing files and arrays.

use featio::Tolerance;
use pyo3::prelude::*;

use crate::call::{Call, Source, Warnings, from_json, to_json, warnings};

#[pyfunction]
pub fn compare(
    py: Python,
    actual: Source,
    expected: Source,
    options: &str,
    tolerance: &str,
) -> PyResult<(String, Warnings)> {
    let (call, tolerance) = (Call::new(options)?, from_json::<Tolerance>(tolerance)?);
    let report = call
        .run(py, |options| options.compare(call.input(actual), call.input(expected), &tolerance))?;
    Ok((to_json(&report)?, warnings(&report.warnings)))
}
