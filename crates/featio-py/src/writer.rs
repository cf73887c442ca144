//! What is behind `featio.Writer`.

use std::path::PathBuf;
use std::sync::Mutex;

use numpy::PyUntypedArray;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{Columns, with_view};
use crate::call::{Call, Options, Warnings, detached, exception, from_json, warnings};
use crate::compare::with_text;

/// Empty once it is closed.
#[pyclass(frozen, module = "featio._native")]
pub struct Writer(Mutex<Option<featio::Writer>>);

impl Writer {
    /// Runs `work` without the GIL, so that a thread which waits for its turn holds up no other.
    fn run<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut Option<featio::Writer>) -> Option<featio::Result<T>> + Send,
    ) -> PyResult<T> {
        let result = detached(py, || work(&mut *self.0.lock().ok()?));
        let result = result.ok_or_else(|| PyValueError::new_err("the writer is closed"))?;
        result.map_err(|error| exception(py, &error))
    }
}

#[pymethods]
impl Writer {
    #[new]
    fn new(
        py: Python,
        output: PathBuf,
        resume: bool,
        options: Options,
        writing: &str,
    ) -> PyResult<Self> {
        let writing = from_json(writing)?;
        let writer = Call::new(options)?.run(py, |options| match resume {
            true => options.resuming_writer(output, &writing),
            false => options.writer(output, &writing),
        })?;
        Ok(Self(Mutex::new(Some(writer))))
    }

    fn add(&self, array: &Bound<PyUntypedArray>, columns: &Columns) -> PyResult<Warnings> {
        with_view(array, &columns.0, |batch| {
            Ok(warnings(&self.run(array.py(), |own| Some(own.as_mut()?.add(batch)))?))
        })
    }

    fn contains(&self, py: Python, id: &str) -> PyResult<bool> {
        self.run(py, |own| Some(Ok(own.as_ref()?.contains(id))))
    }

    fn ids(&self, py: Python) -> PyResult<Vec<String>> {
        self.run(py, |own| Some(Ok(own.as_ref()?.ids().map(str::to_owned).collect())))
    }

    fn __len__(&self, py: Python) -> PyResult<usize> {
        self.run(py, |own| Some(Ok(own.as_ref()?.len())))
    }

    fn flush(&self, py: Python) -> PyResult<()> {
        self.run(py, |own| Some(own.as_mut()?.flush()))
    }

    fn finish(&self, py: Python) -> PyResult<(String, Warnings)> {
        let written = self.run(py, |own| Some(own.take()?.finish()))?;
        Ok((with_text(&written)?, warnings(&written.warnings)))
    }

    /// Leaves no file, or keeps the batches of a folder.
    fn abandon(&self, py: Python) -> PyResult<()> {
        self.run(py, |own| Some(own.take().map_or(Ok(()), |mut writer| writer.flush())))
    }
}
