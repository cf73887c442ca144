//! Values in memory as an input. They are a container like any other, and are read where they lie.

use std::sync::Arc;

use bytes::Bytes;

use crate::base::error::{Error, Result};
use crate::base::values::{Dtype, Element, Values};
use crate::base::wording::tuple;
use crate::format::kit::array::region_of;
use crate::format::kit::container::{Container, Item, NameList};
use crate::format::kit::sparse::Sparse;
use crate::format::kit::stored::{DATA, arrays_of};
use crate::format::kit::strided::Strided;
use crate::records::{Annotations, Positions, SmallArray, product};
use crate::source::{Input, Region};

/// An array in memory, for [`Input::from_arrays`].
pub struct MemoryArray(Held);

enum Held {
    Numbers(Strided, Region),
    /// The length of a row, and the values with their positions.
    Sparse(usize, Values, Positions),
    Strings(Vec<String>),
}

impl MemoryArray {
    /// Values of `shape` in C order. An empty shape makes a scalar.
    pub fn new<T: Element>(values: Vec<T>, shape: &[usize]) -> Result<Self> {
        Self::of_region(T::DTYPE, shape, region_of(values.into()))
    }

    /// Like [`new`](Self::new), for little-endian bytes that `owner` keeps. They are not copied.
    pub fn from_bytes(
        dtype: Dtype,
        shape: &[usize],
        owner: impl AsRef<[u8]> + Send + 'static,
    ) -> Result<Self> {
        Self::of_region(dtype, shape, Bytes::from_owner(owner).into())
    }

    fn of_region(dtype: Dtype, shape: &[usize], region: Region) -> Result<Self> {
        if product(shape).saturating_mul(dtype.size()) as u64 != region.len() {
            let cause = format!("{} bytes are not {dtype} of shape {}", region.len(), tuple(shape));
            return Err(Error::option(cause));
        }
        Ok(Self(Held::Numbers(Strided::c_order(dtype.into(), shape), region)))
    }

    /// A matrix whose rows have `width` values, all but these of which are zero.
    pub fn sparse(values: Values, positions: Positions, width: usize) -> Self {
        Self(Held::Sparse(width, values, positions))
    }

    /// Strings, which can serve as labels, ids or a field.
    pub fn strings(strings: Vec<String>) -> Self {
        Self(Held::Strings(strings))
    }

    fn of_small(array: SmallArray) -> Result<Self> {
        match array {
            SmallArray::Numbers(shape, values) => {
                Self::of_region(values.dtype(), &shape, region_of(values))
            }
            SmallArray::Strings(strings) => Ok(Self::strings(strings)),
        }
    }
}

struct InMemory {
    names: NameList,
    arrays: Vec<MemoryArray>,
}

impl Container for InMemory {
    fn names(&self) -> Result<&NameList> {
        Ok(&self.names)
    }

    fn open(&self, name: &str) -> Result<Item> {
        match &self.arrays[self.names.position(name)].0 {
            Held::Numbers(strided, region) => {
                strided.clone().array(region.clone().into()).map(Item::Numbers)
            }
            Held::Sparse(width, values, positions) => {
                let shape = [positions.starts().len() - 1, *width];
                let cells = positions.cells(0).collect();
                Sparse { shape, cells, values: values.clone() }.array().map(Item::Numbers)
            }
            Held::Strings(strings) => Ok(Item::Strings(strings.clone())),
        }
    }
}

impl Input {
    /// Named arrays that are in memory. `name` appears in messages.
    ///
    /// ```
    /// use featio::{Input, MemoryArray, ReadOptions};
    ///
    /// let arrays = [
    ///     ("x".into(), MemoryArray::new(vec![1.0f32, 2.0, 3.0, 4.0], &[2, 2])?),
    ///     ("y".into(), MemoryArray::strings(vec!["cat".into(), "dog".into()])),
    /// ];
    /// let input = Input::from_arrays("pets", arrays);
    /// let records = ReadOptions::new().key("x").label_key("y").read([input])?;
    /// assert_eq!(records.columns().label(1).as_deref(), Some("dog"));
    /// # Ok::<(), featio::Error>(())
    /// ```
    pub fn from_arrays(
        name: &str,
        arrays: impl IntoIterator<Item = (String, MemoryArray)>,
    ) -> Self {
        let (names, arrays): (Vec<_>, Vec<_>) = arrays.into_iter().unzip();
        let bytes =
            |array: &MemoryArray| if let Held::Numbers(_, own) = &array.0 { own.len() } else { 0 };
        let size = arrays.iter().map(bytes).sum();
        let container: Arc<dyn Container> =
            Arc::new(InMemory { names: names.into_iter().collect(), arrays });
        Self::opened(name, size, Arc::new(container))
    }

    /// Records that are in memory: their values, whose first axis counts them, and all else.
    pub fn from_records(name: &str, data: MemoryArray, annotations: &Annotations) -> Result<Self> {
        let mut arrays = vec![(DATA.to_owned(), data)];
        for (name, array) in arrays_of(annotations)? {
            arrays.push((name, MemoryArray::of_small(array)?));
        }
        Ok(Self::from_arrays(name, arrays))
    }
}
