//! Caffe's `Datum`, the protobuf message that each value of the database is.

use bytes::Bytes;
use prost::Message;
use prost::encoding::{WireType, decode_key, decode_varint};

use crate::base::error::{Error, Result};
use crate::base::memory::require_room;
use crate::base::values::Dtype;
use crate::base::wording::{counted, tuple};
use crate::records::Schema;
use crate::source::Region;

/// Only a value of more bytes than this is worth asking the system for room.
pub const LARGE: usize = 8 << 20;

/// The bytes that hold any datum's sizes, and what follows them.
const HEAD: u64 = 32;

/// The integers at the start of some bytes of a datum, by their fields' numbers, and the key of the
/// field after them. `bytes` are left after that key.
fn leading_integers(bytes: &mut &[u8]) -> ([Option<u64>; 8], Option<(u32, WireType)>) {
    let mut integers = [None; 8];
    loop {
        match decode_key(bytes).ok() {
            Some((number @ 1..8, WireType::Varint)) => {
                integers[number as usize] = decode_varint(bytes).ok()
            }
            other => return (integers, other),
        }
    }
}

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
    /// Whether a value starts as Caffe writes a datum: with its sizes, and then its values.
    pub fn is_at(value: &Region) -> Result<bool> {
        let head = value.slice(0, HEAD).read()?;
        let mut rest = &head[..];
        let (integers, next) = leading_integers(&mut rest);
        let is_sized = integers[1..4].iter().all(Option::is_some);
        Ok(match next {
            // An encoded picture may come without sizes, and is followed by little else.
            Some((4, WireType::LengthDelimited)) => decode_varint(&mut rest).is_ok_and(|len| {
                let end = len.saturating_add((head.len() - rest.len()) as u64);
                is_sized
                    || (end < value.len() && value.len() - end < HEAD && value.len() > 4 * HEAD)
            }),
            Some((6, _)) | None => is_sized,
            _ => false,
        })
    }

    /// A datum's label, which is found without reading its values if it stands where Caffe puts it:
    /// after bytes, and before floats.
    pub fn label_at(value: &Region) -> Result<i32> {
        let head = value.slice(0, HEAD).read()?;
        let mut rest = &head[..];
        let (mut integers, next) = leading_integers(&mut rest);
        if next == Some((4, WireType::LengthDelimited))
            && let Ok(len) = decode_varint(&mut rest)
        {
            let tail =
                value.slice(len.saturating_add((head.len() - rest.len()) as u64), HEAD).read()?;
            integers = leading_integers(&mut &tail[..]).0;
        }
        match integers[5] {
            Some(label) => Ok(label as i32),
            None => Ok(Self::parse(value.read()?)?.label.unwrap_or(0)),
        }
    }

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
