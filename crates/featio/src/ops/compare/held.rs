//! The values of the chunk that is being compared, wherever they lie.

use bytes::Bytes;

use crate::base::error::Result;
use crate::base::values::{Dtype, Element, Values};
use crate::records::{Chunk, Data};

/// The bytes are aligned for their type.
pub enum Held<'a> {
    Owned(Values),
    /// In the buffer that a file was read into.
    Read(Dtype, Bytes),
    /// In the caller's memory.
    Lent(Dtype, &'a [u8]),
}

impl Held<'_> {
    /// Takes the values out of a chunk, without a copy if they lie end to end and are aligned.
    pub fn out_of(chunk: &mut Chunk) -> Result<Self> {
        let dtype = chunk.schema.dtype;
        if let Data::Spans(bytes, spans) = &chunk.data
            && let [span] = &spans[..]
            && bytes[span.clone()].as_ptr().addr().is_multiple_of(dtype.size())
        {
            return Ok(Self::Read(dtype, bytes.slice(span.clone())));
        }
        chunk.take_values().map(Self::Owned)
    }

    pub fn dtype(&self) -> Dtype {
        match self {
            Self::Owned(values) => values.dtype(),
            Self::Read(dtype, _) | Self::Lent(dtype, _) => *dtype,
        }
    }

    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Owned(values) => values.as_bytes(),
            Self::Read(_, bytes) => bytes,
            Self::Lent(_, bytes) => bytes,
        }
    }

    pub fn len(&self) -> usize {
        self.bytes().len() / self.dtype().size()
    }

    /// `T` must be their type.
    pub fn typed<T: Element>(&self) -> &[T] {
        if self.bytes().is_empty() { &[] } else { bytemuck::cast_slice(self.bytes()) }
    }
}
