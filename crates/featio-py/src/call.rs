//! Calling the library: inputs and options in, the GIL released, Ctrl-C heeded, errors out.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use featio::{ErrorKind, Input, ReadOptions, Warning};
use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError, PyValueError};
use pyo3::prelude::*;

pub use crate::inputs::Source;
use crate::progress::Progress;
use crate::spelling::keyword;

pyo3::create_exception!(
    featio,
    FormatError,
    PyValueError,
    "The data is damaged, ambiguous, unsupported or over a limit."
);

/// An exception that Python raised while Rust was working.
#[derive(Default)]
pub struct Raised {
    any: AtomicBool,
    error: Mutex<Option<PyErr>>,
}

impl Raised {
    pub fn set(&self, error: PyErr) {
        if let Ok(mut slot) = self.error.lock() {
            *slot = Some(error);
        }
        self.any.store(true, Relaxed);
    }

    fn take(&self) -> Option<PyErr> {
        self.any.store(false, Relaxed);
        self.error.lock().ok()?.take()
    }
}

pub fn from_json<T: serde::de::DeserializeOwned + Default>(json: &str) -> PyResult<T> {
    if json.is_empty() {
        return Ok(T::default());
    }
    serde_json::from_str(json).map_err(|error| {
        let message = error.to_string();
        PyValueError::new_err(
            message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).to_owned(),
        )
    })
}

pub fn to_json(value: &impl serde::Serialize) -> PyResult<String> {
    serde_json::to_string(value).map_err(|error| PyValueError::new_err(error.to_string()))
}

/// Whether each is a mere note, its kind and its text.
pub type Warnings = Vec<(bool, &'static str, String)>;

pub fn warnings(warnings: &[Warning]) -> Warnings {
    warnings.iter().map(|own| (own.note, own.kind, own.spelled(&keyword).to_string())).collect()
}

pub fn exception(py: Python, error: &featio::Error) -> PyErr {
    let error = error.spelled(&keyword);
    match error.kind() {
        ErrorKind::Io => match (error.os_code().filter(|_| cfg!(unix)), error.io_kind()) {
            (Some(code), _) => {
                let cause = error.message().split(" (os error").next().unwrap_or_default();
                let cause = error.hint().map_or(cause.into(), |hint| format!("{cause} ({hint})"));
                PyOSError::new_err((code, cause, error.file().map(str::to_owned)))
            }
            (None, kind) => {
                io::Error::new(kind.unwrap_or(io::ErrorKind::Other), error.to_string()).into()
            }
        },
        ErrorKind::BadOption => PyValueError::new_err(error.to_string()),
        ErrorKind::Interrupted => PyKeyboardInterrupt::new_err(()),
        _ => {
            let raised = FormatError::new_err(error.to_string());
            let place = error.place();
            let value = raised.value(py);
            let numbers = [
                ("byte", place.byte),
                ("record", place.record),
                ("line", place.line),
                ("column", place.column),
            ];
            let described =
                numbers.into_iter().try_for_each(|(name, number)| value.setattr(name, number));
            let described = described
                .and(value.setattr("file", error.file()))
                .and(value.setattr("hint", error.hint()));
            described.err().unwrap_or(raised)
        }
    }
}

/// Runs the library's `work` without the GIL, and whatever floating-point mode the caller has set.
pub fn detached<T: Send>(py: Python, work: impl FnOnce() -> T + Send) -> T {
    py.detach(|| featio::with_default_float_mode(work))
}

/// The options for reading as JSON, with a function for `progress` if the caller gave one.
#[derive(FromPyObject)]
pub enum Options {
    Plain(String),
    Watched(String, Py<PyAny>),
}

/// The state of one call, or of one iterator.
pub struct Call {
    pub options: ReadOptions,
    raised: Arc<Raised>,
    progress: Arc<Progress>,
}

impl Call {
    pub fn new(options: Options) -> PyResult<Self> {
        let (json, function) = match options {
            Options::Plain(json) => (json, None),
            Options::Watched(json, function) => (json, Some(function)),
        };
        let raised = Arc::new(Raised::default());
        let progress = Arc::new(Progress::new(function));
        let (for_hook, watcher) = (raised.clone(), progress.clone());
        let options = from_json::<ReadOptions>(&json)?.on_progress(move |done, total| {
            watcher.note(done, total).unwrap_or_else(|error| for_hook.set(error));
            !for_hook.any.load(Relaxed)
        });
        Ok(Self { options, raised, progress })
    }

    pub fn input(&self, source: Source) -> Input {
        source.into_input(&self.raised)
    }

    pub fn inputs(&self, sources: Vec<Source>) -> Vec<Input> {
        sources.into_iter().map(|source| self.input(source)).collect()
    }

    pub fn run<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&ReadOptions) -> featio::Result<T> + Send,
    ) -> PyResult<T> {
        let result = detached(py, || work(&self.options));
        match self.raised.take() {
            Some(raised) => Err(raised),
            None => result.map_err(|error| exception(py, &error)),
        }
    }

    /// Like [`run`](Self::run), for the work that completes the call.
    pub fn complete<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&ReadOptions) -> featio::Result<T> + Send,
    ) -> PyResult<T> {
        let result = self.run(py, work)?;
        self.progress.finish(py).map(|()| result)
    }
}
