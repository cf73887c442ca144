//! Caffe's `Datum`, the protobuf message that each value of the database is.

use bytes::Bytes;
use prost::Message;

use crate::base::error::{Error, Result};
use crate::base::memory::require_room;
use crate::base::values::Dtype;
use crate::base::wording::{counted, tuple};
use crate::records::Schema;

/// Only a value of more bytes than this is worth asking the system for room.
pub const LARGE: usize = 8 << 20;

#[derive(Message)]
pub struct Datum {
    #[prost(int32, optional, tag = "1")]
    pub channels: Option<i32>,
    #[prost(int32, optional, tag = "2")]
    pub height: Option<i32>,
    #[prost(int32, optional, tag = "3")]
    pub width: Option<i32>,
    #[prost(bytes = "bytes", tag = "4")]
    pub data: Bytes,
    #[prost(int32, optional, tag = "5")]
    pub label: Option<i32>,
    /// The values, if `data` is empty.
    #[prost(float, repeated, packed = "false", tag = "6")]
    pub float_data: Vec<f32>,
    #[prost(bool, tag = "7")]
    pub encoded: bool,
}

impl Datum {
    /// A datum whose values fill its shape. Its `data` is a part of `value`, not a copy.
    pub fn parse(value: Bytes) -> Result<Self> {
        // Floats are copied, into a vector that doubles as it grows.
        if value.len() > LARGE {
            require_room(2 * value.len())?;
        }
        let datum = Self::decode(value)
            .map_err(|_| Error::corrupt("it is no Caffe Datum, or a damaged one"))?;
        if datum.encoded {
            return Err(Error::unsupported("it holds an encoded picture, such as a JPEG")
                .with_hint("make the database again without encoding"));
        }
        let count = if datum.data.is_empty() { datum.float_data.len() } else { datum.data.len() };
        let sizes = [datum.channels, datum.height, datum.width].map(|size| size.unwrap_or(0));
        let is_sized = datum.channels.is_some() && sizes.iter().all(|&size| size >= 0);
        if !is_sized || sizes.map(i128::from).iter().product::<i128>() != count as i128 {
            return Err(Error::corrupt(format!(
                "it is no Caffe Datum, or a damaged one: it has {} for the shape {}",
                counted(count, "value"),
                tuple(sizes)
            )));
        }
        Ok(datum)
    }

    pub fn dtype(&self) -> Dtype {
        if self.data.is_empty() && !self.float_data.is_empty() { Dtype::F32 } else { Dtype::U8 }
    }

    pub fn shape(&self) -> [usize; 3] {
        [self.channels, self.height, self.width].map(|size| size.unwrap_or(0) as usize)
    }

    pub fn schema(&self) -> Schema {
        Schema::fixed(self.dtype(), self.shape()).labelled(self.label.is_some())
    }
}
