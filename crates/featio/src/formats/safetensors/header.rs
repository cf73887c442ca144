//! The JSON at the top of a file.

use std::collections::HashMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, Error as _, MapAccess, Visitor};

use crate::base::error::{Error, Result};
use crate::base::values::Dtype;

#[derive(Deserialize)]
pub struct Tensor {
    dtype: safetensors::Dtype,
    pub shape: Vec<usize>,
    pub data_offsets: (u64, u64),
}

impl Tensor {
    pub fn dtype(&self) -> Result<Dtype> {
        use safetensors::Dtype::*;
        Ok(match self.dtype {
            BOOL => Dtype::Bool,
            U8 => Dtype::U8,
            I8 => Dtype::I8,
            U16 => Dtype::U16,
            I16 => Dtype::I16,
            U32 => Dtype::U32,
            I32 => Dtype::I32,
            U64 => Dtype::U64,
            I64 => Dtype::I64,
            F16 => Dtype::F16,
            BF16 => Dtype::BF16,
            F32 => Dtype::F32,
            F64 => Dtype::F64,
            C64 => Dtype::C64,
            other => {
                return Err(Error::unsupported(format!("tensors of {other:?} are not supported")));
            }
        })
    }

    fn fills_its_range(&self) -> bool {
        let times = |bits: u64, &size: &usize| bits.checked_mul(size as u64);
        let bits =
            self.shape.iter().try_fold(1, times).and_then(|all| times(all, &self.dtype.bitsize()));
        let (start, end) = self.data_offsets;
        bits.is_some_and(|bits| bits % 8 == 0 && end.checked_sub(start) == Some(bits / 8))
    }
}

/// The crate's own type for this holds all of the JSON as a tree first, which takes longer than
/// the rest of opening a file.
#[derive(Default)]
pub struct Header {
    pub tensors: Vec<(String, Tensor)>,
    pub metadata: HashMap<String, String>,
    /// The bytes of all tensors.
    pub len: u64,
}

impl<'de> Visitor<'de> for Header {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object of tensors")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some(name) = map.next_key::<String>()? {
            match &*name {
                "__metadata__" => {
                    self.metadata = map.next_value::<Option<_>>()?.unwrap_or_default()
                }
                _ => self.tensors.push((name, map.next_value()?)),
            }
        }
        self.tensors.sort_by_key(|(_, tensor)| tensor.data_offsets);
        for (name, tensor) in &self.tensors {
            if tensor.data_offsets.0 != self.len {
                return Err(M::Error::custom(format!(
                    "\"{name}\" does not start where the last tensor ends"
                )));
            } else if !tensor.fills_its_range() {
                return Err(M::Error::custom(format!(
                    "the bytes of \"{name}\" do not fit its type and shape"
                )));
            }
            self.len = tensor.data_offsets.1;
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for Header {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_map(Self::default())
    }
}
