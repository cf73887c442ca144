//! The open container behind `featio.arrays`.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use featio::ArrayContent;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::arrays::parts;
use crate::call::{Call, Warnings, warnings};

#[pyclass(frozen, module = "featio._native")]
pub struct Container {
    call: Call,
    arrays: Mutex<featio::Arrays>,
    #[pyo3(get)]
    names: Vec<String>,
    #[pyo3(get)]
    warnings: Warnings,
}

#[pymethods]
impl Container {
    #[new]
    fn new(py: Python, path: PathBuf, options: &str) -> PyResult<Self> {
        let call = Call::new(options)?;
        let arrays = call.run(py, |options| options.open_arrays(path))?;
        let names = arrays.list().iter().map(|array| array.name.clone()).collect();
        let warnings = warnings(arrays.warnings());
        Ok(Self { call, arrays: Mutex::new(arrays), names, warnings })
    }

    /// The parts of records, or a list of strings.
    fn read<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        let locked = || self.arrays.lock().unwrap_or_else(PoisonError::into_inner);
        match self.call.run(py, |_| locked().read(name))? {
            ArrayContent::Numbers(records) => parts(py, *records)?.into_bound_py_any(py),
            ArrayContent::Strings(strings) => strings.into_bound_py_any(py),
            _ => Err(PyTypeError::new_err("NumPy has no such type")),
        }
    }
}
