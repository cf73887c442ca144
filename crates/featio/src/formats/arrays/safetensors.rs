//! safetensors.
//!
//! | Offset | Bytes | Field |
//! | --- | --- | --- |
//! | 0 | 8 | N |
//! | 8 | N | JSON: each tensor's type, shape and byte range, and `__metadata__` |
//! | 8+N | | the tensors, end to end |
//!
//! The [named arrays](super::named) are tensors, but for the two lists of strings, which are JSON
//! in the metadata.

use std::fs::File;
use std::io::Write;

use safetensors::tensor::{Metadata, TensorInfo};
use serde_json::json;

use super::named::{Array, DATA, Described, arrays_of, pick};
use super::raw::{self, Order};
use crate::error::{Error, Place, Result};
use crate::formats::contract::*;
use crate::records::{Columns, Meta, RecordsView, Schema};
use crate::source::{Reader, read_exact_at};
use crate::values::{Dtype, Values};

pub fn detect(probe: &Probe) -> Match {
    Match::sure_if(probe.head.get(4..10).is_some_and(|start| start == b"\0\0\0\0{\""))
}

fn dtype(tensor: &TensorInfo) -> Result<Dtype> {
    let name = format!("{:?}", tensor.dtype);
    name.replace("BOOL", "U8")
        .parse()
        .map_err(|_| Error::unsupported(format!("tensors of {name} are not supported")))
}

pub fn scan(reader: &mut Reader, context: &Context) -> Result<Scan> {
    let size = le::<u64>(header_bytes(reader, 8, context)?, 0).min(1 << 62) + 8;
    let json = &header_bytes(reader, size, context)?[8..];
    let header: Metadata = super::guarded(|| {
        serde_json::from_slice(json).map_err(|error| {
            Error::corrupt(format!("the header is damaged: {error}")).at(Place::byte(8))
        })
    })?;
    reader.take(size as usize)?;
    let tensors = reader.rest()?;
    if tensors.len() != header.data_len() as u64 {
        let (fault, needed) = (
            if tensors.len() < header.data_len() as u64 { "cut short" } else { "too long" },
            header.data_len(),
        );
        return Err(Error::corrupt(format!(
            "{fault}: the tensors need {needed} bytes, and it has {}",
            tensors.len()
        ))
        .at(Place::byte(size + tensors.len().min(needed as u64))));
    }
    let bytes = |&TensorInfo { data_offsets: (start, end), .. }: &TensorInfo| {
        tensors.slice(start as u64, (end - start) as u64)
    };
    let mut names = header.offset_keys();
    names.sort();
    let key = pick(&names.iter().map(String::as_str).collect::<Vec<_>>(), context)?;
    let tensor = header.info(key).expect("the key is one of the header's");
    let mut array = Described::plain(dtype(tensor)?, &tensor.shape, context)?;
    if key == DATA {
        array = array.with_columns(context, |name| {
            if let Some(json) = header.metadata().as_ref().and_then(|metadata| metadata.get(name)) {
                return Ok(serde_json::from_str(json).ok().map(Array::Strings));
            }
            let Some((tensor, Ok(dtype))) = header.info(name).map(|tensor| (tensor, dtype(tensor)))
            else {
                return Ok(None);
            };
            Ok(Some(Array::Numbers(
                tensor.shape.clone(),
                Values::from_bytes(dtype, &bytes(tensor).read()?)?,
            )))
        })?;
    }
    *reader = bytes(tensor).into();
    raw::scan(reader, context, array, Order::default())
}

/// Writes `data` first, and moves it up once the size of what must precede it is known.
struct SafetensorsEncoder {
    file: File,
    schema: Schema,
    bytes: usize,
}

pub fn begin(file: File, start: &Start) -> Begun {
    Ok(Box::new(SafetensorsEncoder { file, schema: start.schema.clone(), bytes: 0 }))
}

impl Encoder for SafetensorsEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        self.bytes += batch.bytes.len();
        Ok(self.file.write_all(batch.bytes)?)
    }

    fn finish(mut self: Box<Self>, all: &Columns) -> Result<()> {
        let (dtype, arrays) = (self.schema.dtype, arrays_of(all));
        let data_shape = self.schema.array_shape(all.len, self.bytes / dtype.size());
        let (mut strings, mut tensors) = (Meta::new(), vec![(DATA, dtype, &data_shape, None)]);
        for (name, array) in &arrays {
            match array {
                Array::Strings(list) => {
                    drop(strings.insert((*name).into(), json!(list).to_string().into()))
                }
                Array::Numbers(shape, values) => {
                    tensors.push((name, values.dtype(), shape, Some(values.as_bytes())))
                }
            }
        }
        // Readers that map the file need each tensor aligned, and the format allows no gaps.
        tensors.sort_by_key(|(_, dtype, ..)| std::cmp::Reverse(dtype.size()));
        let (mut header, mut offsets, mut end) = (Meta::new(), Vec::new(), 0);
        header.extend((!strings.is_empty()).then(|| ("__metadata__".into(), strings.into())));
        for (name, dtype, shape, bytes) in &tensors {
            let start = end;
            end += bytes.map_or(self.bytes, <[u8]>::len);
            offsets.push(start as u64);
            let info = json!({ "dtype": dtype.name().to_uppercase(), "shape": shape, "data_offsets": [start, end] });
            header.insert((*name).into(), info);
        }
        let mut json = json!(header).to_string().into_bytes();
        json.resize(json.len().next_multiple_of(8), b' ');
        let base = 8 + json.len() as u64;
        let data_at =
            tensors.iter().position(|(name, ..)| *name == DATA).map_or(0, |index| offsets[index]);
        let mut buffer = vec![0; self.bytes.clamp(1, 1 << 20)];
        for start in (0..self.bytes).step_by(buffer.len()).rev() {
            let part = &mut buffer[..(self.bytes - start).min(1 << 20)];
            read_exact_at(&self.file, part, start as u64)?;
            patch(&mut self.file, base + data_at + start as u64, part)?;
        }
        patch(&mut self.file, 0, &[&(json.len() as u64).to_le_bytes(), &json[..]].concat())?;
        let place = |((.., bytes), offset): (&(_, _, _, Option<&[u8]>), u64)| {
            bytes.map_or(Ok(()), |b| patch(&mut self.file, base + offset, b))
        };
        tensors.iter().zip(offsets).try_for_each(place)
    }
}
