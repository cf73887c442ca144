//! The index behind `featio.Dataset`.

use std::path::PathBuf;
use std::sync::Arc;

use featio::Pooling;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{Columns, Parts, Picked, parts};
use crate::call::{
    Call, Options, Source, Warnings, detached, exception, from_json, to_json, warnings,
};

#[pyclass(frozen, module = "featio._native")]
pub struct Dataset {
    index: featio::Dataset,
    /// The call that made it, which hears of Ctrl-C whenever the index opens a file again.
    call: Option<Call>,
}

#[pymethods]
impl Dataset {
    #[new]
    fn from_state(state: &str) -> PyResult<Self> {
        let dataset = serde_json::from_str(state);
        dataset
            .map(|index| Self { index, call: None })
            .map_err(|error| PyValueError::new_err(error.to_string()))
    }

    fn __getnewargs__(&self) -> PyResult<(String,)> {
        Ok((to_json(&self.index)?,))
    }

    /// It never changes, and sharing it keeps its cache for as long as any copy lives.
    fn __deepcopy__(this: Py<Self>, _memo: &Bound<PyAny>) -> Py<Self> {
        this
    }

    #[staticmethod]
    fn index(
        py: Python,
        inputs: Vec<Source>,
        options: Options,
        cache: Option<PathBuf>,
        per_video: bool,
        pooling: Option<&str>,
    ) -> PyResult<(Self, Warnings)> {
        let call = Call::new(options)?;
        let pooling: Option<Pooling> = pooling.map(from_json).transpose()?;
        let inputs = call.inputs(inputs);
        let (dataset, said) = call.complete(py, |options| match per_video {
            true => options.video_dataset(inputs, pooling.as_ref(), cache.as_deref()),
            false => options.dataset(inputs, cache.as_deref()),
        })?;
        Ok((Self { index: dataset, call: Some(call) }, warnings(&said)))
    }

    fn reopen(&self, py: Python) -> PyResult<bool> {
        py.detach(|| self.index.reopen()).map_err(|error| exception(py, &error))
    }

    fn columns(&self) -> Columns {
        Columns(Arc::new(self.index.columns().clone()))
    }

    fn get<'py>(&self, py: Python<'py>, records: Picked) -> PyResult<Parts<'py>> {
        let records = records.positions(self.index.len())?;
        let get = || self.index.get(&records);
        let records = match &self.call {
            Some(call) => call.run(py, |_| get()),
            None => detached(py, get).map_err(|error| exception(py, &error)),
        };
        parts(py, records?)
    }

    fn clips(&self, video: usize) -> Columns {
        Columns(Arc::new(self.index.clips(video).unwrap_or_default()))
    }
}
