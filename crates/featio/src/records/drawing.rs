//! Which records are pictures.

use super::{Schema, Shape};
use crate::base::values::Dtype;

/// Records that can be drawn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Drawing {
    /// u8 (height, width).
    Bitmap,
    /// i16 (points, 3).
    Trace,
}

impl Drawing {
    pub fn of(schema: &Schema) -> Option<Self> {
        match (schema.dtype, &schema.shape) {
            (Dtype::U8, Shape::Varying(2)) => Some(Self::Bitmap),
            (Dtype::U8, Shape::Fixed(sizes)) if sizes.len() == 2 => Some(Self::Bitmap),
            (Dtype::I16, Shape::Varying(2)) => Some(Self::Trace),
            _ => None,
        }
    }
}
