//! What happens now and then while the library works: a look for Ctrl-C, and a call of `progress`.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::{self, ThreadId};
use std::time::Instant;

use pyo3::prelude::*;

/// Milliseconds between two visits to Python, each of which takes the GIL.
const INTERVAL: u64 = 50;

pub struct Progress {
    function: Option<Py<PyAny>>,
    /// Only this thread visits Python, since signals and the caller's function expect it.
    caller: ThreadId,
    start: Instant,
    /// The milliseconds from `start` to the last visit.
    visited: AtomicU64,
    done: AtomicU64,
    total: AtomicU64,
}

impl Progress {
    pub fn new(function: Option<Py<PyAny>>) -> Self {
        let (visited, done, total) = Default::default();
        Self {
            function,
            caller: thread::current().id(),
            start: Instant::now(),
            visited,
            done,
            total,
        }
    }

    /// Takes a report of the library. Work may go over several inputs, or over one several times,
    /// so the largest input counts and the bytes done never go back.
    pub fn note(&self, done: u64, total: u64) -> PyResult<()> {
        if self.function.is_some() && total >= self.total.fetch_max(total, Relaxed) {
            self.done.fetch_max(done, Relaxed);
        }
        let now = self.start.elapsed().as_millis() as u64;
        if now < self.visited.load(Relaxed) + INTERVAL || thread::current().id() != self.caller {
            return Ok(());
        }
        self.visited.store(now, Relaxed);
        Python::attach(|py| py.check_signals().and_then(|()| self.tell(py)))
    }

    fn tell(&self, py: Python) -> PyResult<()> {
        let Some(function) = &self.function else { return Ok(()) };
        function.call1(py, (self.done.load(Relaxed), self.total.load(Relaxed))).map(drop)
    }

    /// Tells the function that all is done. By now the size of a stream is known too.
    pub fn finish(&self, py: Python) -> PyResult<()> {
        let all = self.total.load(Relaxed).max(self.done.load(Relaxed));
        self.done.store(all, Relaxed);
        self.total.store(all, Relaxed);
        self.tell(py)
    }
}
