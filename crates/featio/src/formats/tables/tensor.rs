//! Arrow's fixed-shape tensors: flat lists, whose field has their shape in its metadata.

use arrow_schema::Field;
use serde::Deserialize;

use crate::base::error::{Error, Result};
use crate::base::values::{Values, with_vec};
use crate::base::wording::tuple;
use crate::records::product;

#[derive(Clone, Deserialize)]
pub struct Tensor {
    /// The sizes in the order in which the values are stored.
    shape: Vec<usize>,
    /// For each axis of the tensor, the stored axis that it is. Rust's writer adds an `s`.
    #[serde(alias = "permutations")]
    permutation: Option<Vec<usize>>,
}

impl Tensor {
    pub fn of(field: &Field) -> Result<Option<Self>> {
        let json = field.extension_type_metadata().unwrap_or_default();
        let is_tensor = field.extension_type_name() == Some("arrow.fixed_shape_tensor");
        let tensor = match serde_json::from_str::<Self>(json) {
            Ok(tensor) if json.trim_start().starts_with('{') => tensor,
            _ if is_tensor => return Err(Error::corrupt("its tensors' shape cannot be read")),
            _ => return Ok(None),
        };
        let mut axes = tensor.axes();
        axes.sort_unstable();
        if !axes.into_iter().eq(0..tensor.shape.len()) {
            let axes = tuple(tensor.axes());
            let shape = tuple(&tensor.shape);
            return Err(Error::corrupt(format!("{axes} is no permutation of the shape {shape}")));
        }
        Ok(Some(tensor))
    }

    fn axes(&self) -> Vec<usize> {
        self.permutation.clone().unwrap_or_else(|| (0..self.shape.len()).collect())
    }

    pub fn sizes(&self) -> Vec<usize> {
        self.axes().into_iter().map(|axis| self.shape[axis]).collect()
    }

    pub fn is_permuted(&self) -> bool {
        !self.axes().is_sorted()
    }

    /// Puts the stored values of whole tensors into C order.
    pub fn reorder(&self, stored: &Values) -> Values {
        if stored.is_empty() {
            return stored.clone();
        }
        let mut positions = vec![0];
        for axis in self.axes() {
            let stride = product(&self.shape[axis + 1..]);
            let along = |start| (0..self.shape[axis]).map(move |index| start + index * stride);
            positions = positions.into_iter().flat_map(along).collect();
        }
        with_vec!(stored, stored => {
            let mut ordered = Vec::with_capacity(stored.len());
            for tensor in stored.chunks_exact(positions.len()) {
                ordered.extend(positions.iter().map(|&position| tensor[position]));
            }
            ordered.into()
        })
    }
}
