//! What Python gives as an input: a path, an open file, or arrays in memory.

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;

use featio::{ByteRanges, Dtype, Input, MemoryArray, Positions, SmallArray};
use numpy::prelude::*;
use numpy::{PyReadonlyArray1, PyUntypedArray};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::arrays::{Columns, Given};
use crate::call::{Raised, exception};

/// The path that ends a tuple leads to the open file, and is empty if none does.
#[derive(FromPyObject)]
pub enum Source {
    Path(PathBuf),
    /// A stream's name and its function `read(size)`.
    Stream(String, Py<PyAny>, PathBuf),
    /// A seekable file's name, its function `read(offset, size)` and its size.
    Ranges(String, Py<PyAny>, u64, PathBuf),
    Memory(InMemory),
}

/// Arrays in memory, ready to be an input.
#[pyclass(frozen, from_py_object, module = "featio._native")]
#[derive(Clone)]
pub struct InMemory(Input);

/// The bytes of a NumPy array, which stays alive with them.
struct Lent {
    _array: Py<PyUntypedArray>,
    address: usize,
    len: usize,
}

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        if self.len == 0 {
            return &[];
        }
        // SAFETY: the array is contiguous, and NumPy neither moves nor frees the values of an array
        // that somebody refers to. featio only copies from them.
        unsafe { std::slice::from_raw_parts(self.address as *const u8, self.len) }
    }
}

/// An array to be read where it lies.
#[derive(FromPyObject)]
enum Lendable<'py> {
    /// The values of a CSR matrix, their columns, each row's start, and the length of a row.
    Sparse(
        Bound<'py, PyUntypedArray>,
        PyReadonlyArray1<'py, i64>,
        PyReadonlyArray1<'py, usize>,
        usize,
    ),
    Dense(Given<'py>),
}

fn lend(given: Lendable) -> PyResult<MemoryArray> {
    let array = match given {
        Lendable::Dense(Given::Numbers(array)) => array,
        Lendable::Dense(Given::Strings(strings)) => return Ok(MemoryArray::strings(strings)),
        Lendable::Sparse(values, columns, starts, width) => {
            let positions = Positions::new(starts.to_vec()?, columns.to_vec()?);
            let positions = positions.map_err(|error| exception(values.py(), &error))?;
            let SmallArray::Numbers(_, values) = Given::Numbers(values).copied()? else {
                unreachable!("they were numbers")
            };
            return Ok(MemoryArray::sparse(values, positions, width));
        }
    };
    let described = array.dtype();
    let dtype = described.getattr("name")?.extract::<String>()?.parse::<Dtype>();
    let dtype = dtype
        .map_err(|_| PyTypeError::new_err(format!("featio takes numbers, not {described}")))?;
    if !array.is_c_contiguous() || described.is_native_byteorder() == Some(false) {
        return Err(PyValueError::new_err(
            "the array is not in C order and the machine's byte order",
        ));
    }
    let address = array.getattr("ctypes")?.getattr("data")?.extract()?;
    let lent = Lent { _array: array.clone().unbind(), address, len: array.len() * dtype.size() };
    MemoryArray::from_bytes(dtype, array.shape(), lent)
        .map_err(|error| exception(array.py(), &error))
}

#[pymethods]
impl InMemory {
    #[staticmethod]
    fn of_arrays(name: &str, arrays: Vec<(String, Lendable)>) -> PyResult<Self> {
        let lent = arrays.into_iter().map(|(name, array)| Ok((name, lend(array)?)));
        Ok(Self(Input::from_arrays(name, lent.collect::<PyResult<Vec<_>>>()?)))
    }

    #[staticmethod]
    fn of_records(py: Python, name: &str, data: Lendable, columns: &Columns) -> PyResult<Self> {
        let input = Input::from_records(name, lend(data)?, &columns.0);
        input.map(Self).map_err(|error| exception(py, &error))
    }
}

/// A Python function that gives bytes. An exception in it ends the call that it serves.
struct Function(Py<PyAny>, Arc<Raised>);

impl Function {
    fn call(
        &self,
        call: impl FnOnce(Python, &Py<PyAny>) -> PyResult<Py<PyAny>>,
    ) -> io::Result<PyBackedBytes> {
        let bytes = Python::attach(|py| {
            call(py, &self.0)?.extract::<PyBackedBytes>(py).map_err(PyErr::from)
        });
        bytes.map_err(|error| {
            self.1.set(error);
            io::Error::other("reading the stream failed")
        })
    }
}

impl Read for Function {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let bytes = self.call(|py, read| read.call1(py, (into.len(),)))?;
        into.get_mut(..bytes.len()).ok_or(io::ErrorKind::InvalidData)?.copy_from_slice(&bytes);
        Ok(bytes.len())
    }
}

struct Seekable(Function, u64);

impl ByteRanges for Seekable {
    fn size(&self) -> u64 {
        self.1
    }

    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        let bytes = self.0.call(|py, read| read.call1(py, (offset, into.len())))?;
        if bytes.len() != into.len() {
            return Err(io::Error::other("the file shrank while it was read"));
        }
        into.copy_from_slice(&bytes);
        Ok(())
    }
}

impl Source {
    pub fn into_input(self, raised: &Arc<Raised>) -> Input {
        let function = |read| Function(read, raised.clone());
        match self {
            Self::Path(path) => path.into(),
            Self::Stream(name, read, file) => {
                Input::from_reader(name, function(read)).reading_from(file)
            }
            Self::Ranges(name, read, size, file) => {
                Input::from_ranges(name, Seekable(function(read), size)).reading_from(file)
            }
            Self::Memory(InMemory(input)) => input,
        }
    }
}
