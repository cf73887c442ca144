//! `.binaryproto` mean files: one protobuf message, in either of two schemas.
//!
//! | Field | C3D v1.0 | Caffe, and C3D v1.1 |
//! | --- | --- | --- |
//! | 1, 2 | num, channels | num, channels |
//! | 3, 4 | length, height | height, width |
//! | 5 | width | data |
//! | 6 | data | diff |
//! | 7 | diff | shape |
//! | 8 | | data as f64 |
//! | 7777 | | length, in video-caffe |
//!
//! Field 5 as a varint tells the first from the second.

use std::fs::File;
use std::io::Write;

use prost::Message;
use serde_json::json;

use crate::base::error::{Error, Place, Result};
use crate::base::limits::Limits;
use crate::base::memory::{no_memory, require_room};
use crate::base::values::Values;
use crate::base::wording::tuple;
use crate::format::*;
use crate::records::{Annotations, Chunk, Data, Header, RecordsView, Schema, meta, product};
use crate::source::Reader;

pub const FORMATS: &[Format] = &[Format {
    detect,
    reading: Some(Reading::Records(scan)),
    is_picture: true,
    destination: Some(Destination::Stream(begin)),
    dtype: Some(crate::Dtype::F32),
    ..Format::named("binaryproto", &["binaryproto"], "Caffe or C3D mean file")
}];

#[derive(Message)]
struct Volume {
    #[prost(int32, optional, tag = "1")]
    num: Option<i32>,
    #[prost(int32, optional, tag = "2")]
    channels: Option<i32>,
    #[prost(int32, optional, tag = "3")]
    length: Option<i32>,
    #[prost(int32, optional, tag = "4")]
    height: Option<i32>,
    #[prost(int32, optional, tag = "5")]
    width: Option<i32>,
    #[prost(float, repeated, tag = "6")]
    data: Vec<f32>,
}

#[derive(Message)]
struct BlobShape {
    #[prost(int64, repeated, tag = "1")]
    sizes: Vec<i64>,
}

#[derive(Message)]
struct Caffe {
    #[prost(int32, optional, tag = "1")]
    num: Option<i32>,
    #[prost(int32, optional, tag = "2")]
    channels: Option<i32>,
    #[prost(int32, optional, tag = "3")]
    height: Option<i32>,
    #[prost(int32, optional, tag = "4")]
    width: Option<i32>,
    #[prost(float, repeated, tag = "5")]
    data: Vec<f32>,
    /// A [`BlobShape`], which is decoded once its length is known to be modest.
    #[prost(bytes = "vec", optional, tag = "7")]
    shape: Option<Vec<u8>>,
    #[prost(double, repeated, tag = "8")]
    double_data: Vec<f64>,
    #[prost(int32, optional, tag = "7777")]
    length: Option<i32>,
}

/// Looks for a few sizes, and then packed values that reach nearly to the file's end.
fn detect(probe: &Probe) -> Match {
    let mut rest = probe.head;
    let mut varint = || prost::encoding::decode_varint(&mut rest).ok();
    for _ in 0..6 {
        match (varint(), varint()) {
            (Some(0x08 | 0x10 | 0x18 | 0x20 | 0x28), Some(_)) => {}
            (Some(0x2a | 0x32), Some(len)) if len % 4 == 0 && len > 0 && probe.head[0] == 0x08 => {
                let around = probe.size.and_then(|size| size.checked_sub(len));
                return Match::sure_if(around.is_some_and(|around| around < 64));
            }
            _ => break,
        }
    }
    Match::No
}

/// The schema's name, the shape and the values.
fn decode(bytes: &[u8], limits: &Limits) -> Result<(&'static str, Vec<i64>, Values)> {
    // The list of values doubles as it grows.
    require_room(2 * bytes.len())?;
    let size = |field: Option<i32>| i64::from(field.unwrap_or(0));
    let length = |field: Option<i32>| size(field.filter(|&length| length != 0).or(Some(1)));
    if let Ok(Volume { num, channels, length: frames, height, width: width @ Some(_), data }) =
        Volume::decode(bytes)
    {
        let shape =
            vec![size(num.or(Some(1))), size(channels), length(frames), size(height), size(width)];
        return Ok(("c3d-v1.0", shape, data.into()));
    }
    let damaged = |error| {
        Error::corrupt(format!("not a mean file, or cut short: {error}"))
            .at(Place::byte(bytes.len() as u64))
    };
    let blob = Caffe::decode(bytes).map_err(damaged)?;
    let stored_shape = blob.shape.unwrap_or_default();
    // A size takes at most 11 bytes with its tag.
    limits.check_rank(stored_shape.len() / 11)?;
    let mut shape = BlobShape::decode(&stored_shape[..]).map_err(damaged)?.sizes;
    limits.check_rank(shape.len())?;
    if [blob.num, blob.channels, blob.height, blob.width].iter().any(Option::is_some) {
        shape = [blob.num.or(Some(1)), blob.channels, blob.height, blob.width].map(size).to_vec();
        if blob.length.is_some() {
            shape.insert(2, length(blob.length));
        }
    }
    Ok((
        "caffe",
        shape,
        if blob.double_data.is_empty() { blob.data.into() } else { blob.double_data.into() },
    ))
}

fn scan(reader: &mut Reader, context: &Context) -> Result<Scan> {
    header_bytes(reader, 1, context)?;
    let region = reader.rest_with_progress(context.options)?;
    context.options.limits.check_record(region.len())?;
    let (schema, stated, values) = decode(&region.read()?, &context.options.limits)?;
    let mut shape: Vec<_> = stated.iter().map(|&size| usize::try_from(size).unwrap_or(0)).collect();
    if values.is_empty() {
        return Err(Error::corrupt("not a mean file, or cut short: it has no values")
            .at(Place::byte(region.len())));
    } else if context.options.shape.is_some() {
        shape = vec![values.len()];
    } else if shape.is_empty() || product(&shape) != values.len() {
        let (needed, found) = (product(&shape), values.len());
        return Err(Error::corrupt(format!(
            "the shape {} needs {needed} values, and it has {found}",
            tuple(&stated)
        ))
        .at(Place::byte(0))
        .with_hint("if the header is wrong, give the true shape with --shape"));
    }
    let of_records = Schema::fixed(values.dtype(), &shape[1..]);
    let mut chunk =
        Some(Chunk::new(of_records.clone(), Data::Owned(values), Annotations::new(shape[0])));
    let cutter = Box::new(move |_: &mut Reader| Ok(chunk.take().map(Piece::ready)));
    let header = Header::with_fields(meta(json!({ "schema": schema, "shape": stated })));
    Ok(Scan { header, ..Scan::new(of_records, Some(shape[0] as u64), cutter) })
}

/// Holds the values, since a message states its length first.
struct MeanEncoder {
    file: File,
    sizes: Vec<usize>,
    data: Vec<f32>,
}

fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    let sizes = setup.schema.sizes_for("binaryproto")?.to_vec();
    if !(2..=4).contains(&sizes.len()) {
        return Err(Error::unsupported(format!(
            "a mean file has 3 to 5 axes, not {}",
            sizes.len() + 1
        ))
        .with_hint("give it a shape such as [--shape 1,3,128,171]"));
    }
    Ok(Box::new(MeanEncoder { file, sizes, data: Vec::new() }))
}

impl Encoder for MeanEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        field::<i32>(self.data.len() * 4 + batch.bytes.len(), "a size in bytes")?;
        let values = batch.values::<f32>();
        self.data
            .try_reserve(values.len())
            .map_err(|_| no_memory(4 * self.data.len() + batch.bytes.len()))?;
        self.data.extend(values);
        Ok(())
    }

    fn finish(self: Box<Self>, all: &Annotations) -> Result<()> {
        let Self { mut file, sizes, data } = *self;
        require_room(4 * data.len())?;
        let leading: &[usize] = if sizes.len() == 2 { &[1, all.len] } else { &[all.len] };
        let sizes = leading.iter().chain(&sizes).map(|&size| field(size, "an axis").map(Some));
        let message = match sizes.collect::<Result<Vec<_>>>()?[..] {
            _ if data.is_empty() => return Err(Error::unsupported("a mean file cannot be empty")),
            [num, channels, height, width] => {
                Caffe { num, channels, height, width, data, ..Caffe::default() }.encode_to_vec()
            }
            [num, channels, length, height, width] => {
                Volume { num, channels, length, height, width, data }.encode_to_vec()
            }
            _ => unreachable!("the rank was checked at the start"),
        };
        Ok(file.write_all(&message)?)
    }
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    vec![Sample::counting::<f32>("binaryproto", &[3, 2, 2, 2])]
}
