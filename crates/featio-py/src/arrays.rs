//! Records to and from NumPy arrays, without copying their values.

use std::sync::Arc;

use featio::{
    Annotations, Complex32, Complex64, Dtype, Positions, Records, RecordsView, SmallArray, Values,
    f16,
};
use numpy::prelude::*;
use numpy::{PyArray1, PyArrayDyn, PyReadonlyArray1, PyUntypedArray};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyIndexError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::call::{Warnings, exception, from_json, to_json, warnings};

/// Applies the macro `$each` to the list of the element types that NumPy shares with featio.
macro_rules! with_types {
    ($each:ident) => {
        $each!(u8 i8 u16 i16 u32 i32 u64 i64 f16 f32 f64 Complex32 Complex64)
    };
}

pub fn to_numpy<'py>(
    py: Python<'py>,
    values: Values,
    shape: &[usize],
) -> PyResult<Bound<'py, PyAny>> {
    macro_rules! convert {
        ($($type:ty)*) => {$(
            if values.dtype() == <$type as featio::Element>::DTYPE {
                let flat = PyArray1::from_vec(py, values.into_vec::<$type>().unwrap_or_default());
                return Ok(flat.reshape(shape)?.into_any());
            }
        )*};
    }
    with_types!(convert);
    match values {
        Values::Bool(vec) => {
            let flat = PyArray1::from_vec(py, vec.into_iter().map(bool::from).collect());
            Ok(flat.reshape(shape)?.into_any())
        }
        // NumPy has no such type, and f32 holds each of its values exactly.
        Values::BF16(vec) => {
            to_numpy(py, Vec::from_iter(vec.into_iter().map(f32::from)).into(), shape)
        }
        _ => Err(PyTypeError::new_err("NumPy has no such type")),
    }
}

/// Lends a C-order array to `user` as the records of `columns`.
pub fn with_view<T>(
    array: &Bound<PyUntypedArray>,
    columns: &Annotations,
    user: impl FnOnce(RecordsView) -> PyResult<T>,
) -> PyResult<T> {
    macro_rules! lend {
        ($($type:ty)*) => {$(
            if let Ok(typed) = array.cast::<PyArrayDyn<$type>>() {
                let borrowed = typed.try_readonly()?;
                let view = RecordsView::new(borrowed.as_slice()?, array.shape(), columns);
                return user(view.map_err(|error| exception(array.py(), &error))?);
            }
        )*};
    }
    with_types!(lend);
    if array.dtype().kind() != b'b' {
        return Err(PyTypeError::new_err(format!("featio takes numbers, not {}", array.dtype())));
    }
    let bytes = array.call_method1("view", ("u1",))?.cast_into::<PyArrayDyn<u8>>()?;
    let bytes = bytes.try_readonly()?;
    let view = RecordsView::from_bytes(Dtype::Bool, bytes.as_slice()?, array.shape(), columns);
    user(view.map_err(|error| exception(array.py(), &error))?)
}

/// A sparse matrix as SciPy's CSR class takes it: the values, their columns, and each row's start.
pub type Compressed<'py> = (Bound<'py, PyAny>, Array<'py, i64>, Array<'py, i64>);

pub fn compressed<'py>(
    py: Python<'py>,
    values: Values,
    positions: Positions,
) -> PyResult<Compressed<'py>> {
    let (starts, columns) = positions.into_parts();
    let starts = Vec::from_iter(starts.into_iter().map(|start| start as i64));
    let shape = [values.len()];
    Ok((to_numpy(py, values, &shape)?, columns.into_pyarray(py), starts.into_pyarray(py)))
}

pub type Parts<'py> = (Bound<'py, PyAny>, Columns, Warnings);

/// The values of sparse records come as a [`Compressed`] matrix and its shape.
pub fn parts(py: Python, records: Records) -> PyResult<Parts> {
    let shape = records.shape();
    let warnings = warnings(records.warnings());
    let (values, mut annotations) = records.into_parts();
    let data = match annotations.take_positions() {
        Some(positions) => (compressed(py, values, positions)?, shape).into_bound_py_any(py)?,
        None => to_numpy(py, values, &shape)?,
    };
    Ok((data, Columns(Arc::new(annotations)), warnings))
}

/// A C-order array of numbers, or a list of strings.
#[derive(FromPyObject)]
pub enum Given<'py> {
    Numbers(Bound<'py, PyUntypedArray>),
    Strings(Vec<String>),
}

impl Given<'_> {
    pub fn copied(self) -> PyResult<SmallArray> {
        let array = match self {
            Self::Numbers(array) => array,
            Self::Strings(strings) => return Ok(SmallArray::Strings(strings)),
        };
        let rows = Annotations::new(array.shape().first().copied().unwrap_or(0));
        let copy = with_view(&array, &rows, |view| {
            view.to_records().map_err(|error| exception(array.py(), &error))
        })?;
        Ok(SmallArray::Numbers(array.shape().to_vec(), copy.into_parts().0))
    }
}

fn small_to_python(py: Python, array: SmallArray) -> PyResult<Bound<PyAny>> {
    match array {
        SmallArray::Numbers(shape, values) => to_numpy(py, values, &shape),
        SmallArray::Strings(strings) => strings.into_bound_py_any(py),
    }
}

type Array<'py, T> = Bound<'py, PyArray1<T>>;

/// The indexes of some records, of which a negative one counts from the end.
#[derive(FromPyObject)]
pub enum Picked<'py> {
    Array(PyReadonlyArray1<'py, i64>),
    List(Vec<i64>),
}

impl Picked<'_> {
    pub fn positions(&self, count: usize) -> PyResult<Vec<usize>> {
        let position = |&index: &i64| {
            let position = if index < 0 { index + count as i64 } else { index };
            let missing =
                || PyIndexError::new_err(format!("there is no record {index} among {count}"));
            usize::try_from(position).ok().filter(|&own| own < count).ok_or_else(missing)
        };
        match self {
            Self::Array(indexes) => indexes.as_array().iter().map(position).collect(),
            Self::List(indexes) => indexes.iter().map(position).collect(),
        }
    }
}

/// The annotations of some records, turned into Python values only when asked for. Stored pickles
/// know the class by this name.
#[pyclass(frozen, module = "featio._native")]
pub struct Columns(pub Arc<Annotations>);

impl Columns {
    fn changed(
        &self,
        py: Python,
        change: impl FnOnce(Annotations) -> featio::Result<Annotations>,
    ) -> PyResult<Self> {
        let changed = change(Annotations::clone(&self.0)).map_err(|error| exception(py, &error))?;
        Ok(Self(Arc::new(changed)))
    }
}

#[pymethods]
impl Columns {
    #[new]
    fn from_state(state: &str) -> PyResult<Self> {
        Ok(Self(Arc::new(from_json(state)?)))
    }

    fn __getnewargs__(&self) -> PyResult<(String,)> {
        Ok((to_json(&*self.0)?,))
    }

    #[staticmethod]
    fn blank(len: usize) -> Self {
        Self(Arc::new(Annotations::new(len)))
    }

    /// Strings, or an array of numbers, which are then the targets too.
    fn with_labels(&self, py: Python, labels: Given) -> PyResult<Self> {
        let labels = labels.copied()?;
        self.changed(py, |own| match &labels {
            SmallArray::Strings(strings) => own.with_labels(strings),
            numbers => own.with_targets(numbers),
        })
    }

    fn with_ids(&self, py: Python, ids: Vec<String>) -> PyResult<Self> {
        self.changed(py, |own| own.with_ids(ids))
    }

    fn with_field(&self, py: Python, name: &str, array: Given) -> PyResult<Self> {
        let array = array.copied()?;
        self.changed(py, |own| own.with_field(name, array))
    }

    fn with_sources(&self, py: Python, names: Vec<String>) -> PyResult<Self> {
        self.changed(py, |own| own.with_sources(names))
    }

    fn ids(&self) -> Option<Vec<&str>> {
        self.0.ids().map(|ids| ids.iter().map(String::as_str).collect())
    }

    /// Each field's name, with an array or a list of strings.
    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Vec<(String, Bound<'py, PyAny>)>> {
        let convert = |(name, array)| Ok((name, small_to_python(py, array)?));
        self.0.fields().iter().cloned().map(convert).collect()
    }

    fn targets<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.0.targets().map(|targets| small_to_python(py, targets)).transpose()
    }

    fn with_names(&self, names: Option<Vec<String>>) -> Self {
        Self(Arc::new(Annotations::clone(&self.0).with_names(names)))
    }

    fn without_shapes(&self) -> Self {
        Self(Arc::new(Annotations::clone(&self.0).without_shapes()))
    }

    fn names(&self) -> Option<Vec<String>> {
        self.0.names().map(<[_]>::to_vec)
    }

    fn take(&self, records: Picked) -> PyResult<Self> {
        Ok(Self(Arc::new(self.0.take(&records.positions(self.0.len())?))))
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    #[staticmethod]
    fn joined(parts: Vec<PyRef<Self>>) -> Self {
        let mut all = Annotations::new(0);
        parts.iter().for_each(|part| all.append(&part.0));
        Self(Arc::new(all))
    }

    fn distinct(&self) -> Self {
        Self(Arc::new(self.0.one_per_label()))
    }

    /// Records with the same label share one string.
    fn labels<'py>(&self, py: Python<'py>) -> Option<Vec<Bound<'py, PyString>>> {
        let mut strings = Vec::new();
        let positions = self.0.map_labels(|label| {
            strings.push(PyString::new(py, label));
            strings.len() - 1
        })?;
        Some(positions.into_iter().map(|at| strings[at].clone()).collect())
    }

    fn classes(&self) -> Option<Vec<String>> {
        self.0.classes()
    }

    fn sources(&self) -> Vec<String> {
        self.0.sources()
    }

    fn meta(&self) -> PyResult<String> {
        to_json(&self.0.meta())
    }

    fn label_codes<'py>(&self, py: Python<'py>) -> Option<Array<'py, u32>> {
        self.0.label_codes().map(|codes| codes.into_pyarray(py))
    }

    fn label_ids<'py>(&self, py: Python<'py>) -> Option<Array<'py, i32>> {
        self.0.label_ids().map(|ids| ids.into_pyarray(py))
    }

    fn source_ids<'py>(&self, py: Python<'py>) -> Array<'py, i32> {
        self.0.source_ids().into_pyarray(py)
    }

    fn shapes<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let table = |(rank, sizes): (usize, &[i64])| {
            to_numpy(py, sizes.to_vec().into(), &[self.0.len(), rank])
        };
        self.0.shapes().map(table).transpose()
    }
}
