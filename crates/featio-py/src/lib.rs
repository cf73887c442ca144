//! `featio._native`: the library for Python. Options and reports cross as JSON, so that the
//! library's own types define them.

mod arrays;
mod call;
mod compare;
mod container;
mod dataset;
mod inputs;
mod progress;
mod spelling;
mod writer;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;
    use std::path::PathBuf;
    use std::sync::Mutex;

    use featio::{Flags, Pooling, ReadOptions, WriteOptions, Written};
    use numpy::PyUntypedArray;
    use pyo3::exceptions::PyRuntimeError;
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::arrays::Columns;
    use crate::arrays::{Parts, parts, with_view};
    #[pymodule_export]
    use crate::call::FormatError;
    use crate::call::{Call, Options, Source, Warnings, from_json, to_json, warnings};
    use crate::compare::with_text;

    #[pymodule_export]
    use crate::compare::compare;
    #[pymodule_export]
    use crate::container::{Array, Container};
    #[pymodule_export]
    use crate::dataset::Dataset;
    #[pymodule_export]
    use crate::inputs::InMemory;
    #[pymodule_export]
    use crate::writer::Writer;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(_module: &Bound<PyModule>) -> PyResult<()> {
        featio_cli::silence_panics();
        Ok(())
    }

    /// A report as JSON, and its warnings.
    type Report = PyResult<(String, Warnings)>;

    fn written(written: &Written) -> Report {
        Ok((with_text(written)?, warnings(&written.warnings)))
    }

    /// The keyword of each option for reading or for writing, and its help.
    #[pyfunction]
    fn option_help(for_writing: bool) -> Vec<(String, String)> {
        crate::spelling::help(if for_writing { WriteOptions::FLAGS } else { ReadOptions::FLAGS })
    }

    /// The `featio` command.
    #[pyfunction]
    fn main(py: Python) -> PyResult<u8> {
        let arguments: Vec<OsString> = py.import("sys")?.getattr("argv")?.extract()?;
        Ok(py.detach(|| featio_cli::run(arguments)))
    }

    #[pyfunction]
    fn read<'py>(py: Python<'py>, inputs: Vec<Source>, options: Options) -> PyResult<Parts<'py>> {
        let call = Call::new(options)?;
        parts(py, call.complete(py, |options| options.read(call.inputs(inputs)))?)
    }

    #[pyfunction]
    fn input_bytes(py: Python, inputs: Vec<Source>, options: Options) -> PyResult<u64> {
        let call = Call::new(options)?;
        call.complete(py, |options| options.input_bytes(call.inputs(inputs)))
    }

    #[pyfunction]
    fn write(
        output: PathBuf,
        array: &Bound<PyUntypedArray>,
        columns: &Columns,
        options: Options,
        writing: &str,
    ) -> Report {
        let call = Call::new(options)?;
        let writing = from_json(writing)?;
        written(&with_view(array, &columns.0, |view| {
            call.complete(array.py(), |options| options.write(output, view, &writing))
        })?)
    }

    #[pyfunction]
    fn convert(
        py: Python,
        inputs: Vec<Source>,
        output: PathBuf,
        options: Options,
        writing: &str,
    ) -> Report {
        let call = Call::new(options)?;
        let writing = from_json(writing)?;
        written(
            &call.complete(py, |options| options.convert(call.inputs(inputs), output, &writing))?,
        )
    }

    #[pyfunction]
    fn pool<'py>(
        py: Python<'py>,
        inputs: Vec<Source>,
        options: Options,
        pooling: &str,
    ) -> PyResult<Parts<'py>> {
        let call = Call::new(options)?;
        let pooling: Pooling = from_json(pooling)?;
        parts(py, call.complete(py, |options| options.pool(call.inputs(inputs), &pooling))?)
    }

    #[pyfunction]
    fn pool_to(
        py: Python,
        inputs: Vec<Source>,
        output: PathBuf,
        options: Options,
        pooling: &str,
        writing: &str,
    ) -> Report {
        let call = Call::new(options)?;
        let pooling = from_json(pooling)?;
        let writing = from_json(writing)?;
        let inputs = call.inputs(inputs);
        written(&call.complete(py, |options| options.pool_to(inputs, &pooling, output, &writing))?)
    }

    #[pyfunction]
    fn info(py: Python, inputs: Vec<Source>, options: Options, stats: bool) -> Report {
        let call = Call::new(options)?;
        let info = call.complete(py, |options| options.info(call.inputs(inputs), stats))?;
        Ok((with_text(&info)?, warnings(&info.warnings)))
    }

    #[pyfunction]
    fn info_files(py: Python, inputs: Vec<Source>, options: Options) -> Report {
        let call = Call::new(options)?;
        let list = call.complete(py, |options| options.info_files(call.inputs(inputs)))?;
        Ok((with_text(&list)?, warnings(&list.warnings)))
    }

    #[pyfunction]
    fn check(py: Python, inputs: Vec<Source>, options: Options, expect: Option<PathBuf>) -> Report {
        let call = Call::new(options)?;
        let check =
            call.complete(py, |options| options.check(call.inputs(inputs), expect.as_deref()))?;
        Ok((with_text(&check)?, Vec::new()))
    }

    #[pyfunction]
    fn preview(
        py: Python,
        inputs: Vec<Source>,
        output: PathBuf,
        options: Options,
        rows: (usize, Option<usize>),
        force: bool,
    ) -> Report {
        let call = Call::new(options)?;
        let preview =
            call.complete(py, |options| options.preview(call.inputs(inputs), rows, output, force))?;
        Ok((to_json(&preview)?, warnings(&preview.warnings)))
    }

    #[pyclass(frozen, module = "featio._native")]
    struct Batches {
        call: Call,
        batches: Mutex<featio::Batches>,
    }

    #[pymethods]
    impl Batches {
        #[new]
        fn new(py: Python, inputs: Vec<Source>, options: Options, size: usize) -> PyResult<Self> {
            let call = Call::new(options)?;
            let batches = call.run(py, |options| options.batches(call.inputs(inputs), size))?;
            Ok(Self { call, batches: Mutex::new(batches) })
        }

        /// The next batch, if there is one, and the warnings since the last.
        fn next<'py>(&self, py: Python<'py>) -> PyResult<(Option<Parts<'py>>, Warnings)> {
            let mut guard = self
                .batches
                .try_lock()
                .map_err(|_| PyRuntimeError::new_err("the iterator is in use"))?;
            let batches = &mut *guard;
            let batch = self.call.run(py, |_| batches.next().transpose())?;
            if batch.is_none() {
                self.call.complete(py, |_| Ok(()))?;
            }
            Ok((
                batch.map(|batch| parts(py, batch)).transpose()?,
                warnings(&batches.take_warnings()),
            ))
        }
    }
}
