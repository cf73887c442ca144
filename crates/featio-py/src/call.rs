//! Calling the library: inputs and options in, the GIL released, Ctrl-C heeded, errors out.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use featio::{ErrorKind, Input, ReadOptions, Warning};
use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError, PyValueError};
use pyo3::prelude::*;

pub use crate::inputs::Source;
use crate::spelling::keyword;

pyo3::create_exception!(
    featio,
    FormatError,
    PyValueError,
    "The data is damaged, ambiguous, unsupported or over a limit."
);

/// Milliseconds between looks at Python's signals, each of which takes the GIL.
const SIGNAL_INTERVAL: u64 = 50;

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

/// Whether each is a mere note, and its text.
pub type Warnings = Vec<(bool, String)>;

pub fn warnings(warnings: &[Warning]) -> Warnings {
    warnings.iter().map(|warning| (warning.note, warning.spelled(&keyword).to_string())).collect()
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

/// The state of one call, or of one iterator.
pub struct Call {
    pub options: ReadOptions,
    raised: Arc<Raised>,
}

impl Call {
    pub fn new(options: &str) -> PyResult<Self> {
        let raised = Arc::new(Raised::default());
        let shared = raised.clone();
        let start = Instant::now();
        let last = AtomicU64::new(0);
        let caller = std::thread::current().id();
        let options = from_json::<ReadOptions>(options)?.on_progress(move |_, _| {
            let now = start.elapsed().as_millis() as u64;
            if now >= last.load(Relaxed) + SIGNAL_INTERVAL && std::thread::current().id() == caller
            {
                last.store(now, Relaxed);
                Python::attach(|py| py.check_signals()).unwrap_or_else(|error| shared.set(error));
            }
            !shared.any.load(Relaxed)
        });
        Ok(Self { options, raised })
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
}
