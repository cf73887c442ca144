//! The open container behind `featio.open`, and its arrays.

use std::sync::Arc;

use featio::{Item, Values};
use numpy::PyReadonlyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::arrays::{Compressed, compressed, to_numpy};
use crate::call::{Call, Options, Source, Warnings, warnings};

#[pyclass(frozen, module = "featio._native")]
pub struct Container {
    call: Arc<Call>,
    container: featio::Container,
}

#[pymethods]
impl Container {
    #[new]
    fn new(py: Python, source: Source, options: Options) -> PyResult<Self> {
        let call = Call::new(options)?;
        let container = call.run(py, |options| options.open(call.input(source)))?;
        Ok(Self { call: Arc::new(call), container })
    }

    fn names(&self, py: Python) -> PyResult<Vec<&str>> {
        self.call.run(py, |_| self.container.names())
    }

    fn contains(&self, py: Python, name: &str) -> PyResult<bool> {
        self.call.run(py, |_| self.container.contains(name))
    }

    fn warnings(&self) -> Warnings {
        warnings(&self.container.warnings())
    }

    fn read_ahead<'py>(
        &self,
        py: Python<'py>,
        position: usize,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let read = self.call.run(py, |_| self.container.read_ahead(position))?;
        read.map(|(values, shape)| to_numpy(py, values, &shape)).transpose()
    }

    /// An `Array`, a list of strings, or `None` if there is no such name.
    fn get<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        let item = self.call.run(py, |_| match self.container.contains(name)? {
            true => self.container.get(name).map(Some),
            false => Ok(None),
        })?;
        let convert = |item| match item {
            Item::Numbers(array) => Array { call: self.call.clone(), array }.into_bound_py_any(py),
            Item::Strings(strings) => strings.into_bound_py_any(py),
            _ => Err(PyTypeError::new_err("NumPy has no such type")),
        };
        item.map(convert).transpose()
    }
}

#[pyclass(frozen, module = "featio._native")]
pub struct Array {
    call: Arc<Call>,
    array: Box<featio::Array>,
}

impl Array {
    fn with_rows<'py>(
        &self,
        py: Python<'py>,
        values: Values,
        rows: usize,
    ) -> PyResult<Bound<'py, PyAny>> {
        to_numpy(py, values, &[&[rows], self.array.shape().get(1..).unwrap_or_default()].concat())
    }
}

#[pymethods]
impl Array {
    #[getter]
    fn shape(&self) -> Vec<usize> {
        self.array.shape().to_vec()
    }

    /// NumPy's name for the type that the values come in.
    #[getter]
    fn dtype(&self) -> &'static str {
        match self.array.dtype() {
            featio::Dtype::BF16 => featio::Dtype::F32.numpy_name(),
            other => other.numpy_name(),
        }
    }

    #[getter]
    fn is_sparse(&self) -> bool {
        self.array.is_sparse()
    }

    fn warnings(&self) -> Warnings {
        warnings(self.array.warnings())
    }

    fn read<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_numpy(py, self.call.run(py, |_| self.array.read())?, self.array.shape())
    }

    fn rows<'py>(&self, py: Python<'py>, start: usize, stop: usize) -> PyResult<Bound<'py, PyAny>> {
        self.with_rows(py, self.call.run(py, |_| self.array.rows(start..stop))?, stop - start)
    }

    fn take<'py>(
        &self,
        py: Python<'py>,
        rows: PyReadonlyArray1<usize>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let rows = rows.as_slice()?.to_vec();
        self.with_rows(py, self.call.run(py, |_| self.array.take(&rows))?, rows.len())
    }

    fn sparse<'py>(&self, py: Python<'py>) -> PyResult<Compressed<'py>> {
        let (values, positions) = self.call.run(py, |_| self.array.sparse())?;
        compressed(py, values, positions)
    }
}
