//! safetensors.
//!
//! | Offset | Bytes | Field |
//! | --- | --- | --- |
//! | 0 | 8 | N |
//! | 8 | N | JSON: each tensor's type, shape and byte range, and `__metadata__` |
//! | 8+N | | the tensors, end to end |
//!
//! The [named arrays](crate::format::kit::layout) are tensors, but for the lists of strings, which are JSON
//! in the metadata.

use std::fs::File;
use std::io::Write;

use safetensors::tensor::{Metadata, TensorInfo};
use serde_json::json;

use crate::base::error::{Error, Place, Result};
use crate::base::values::Dtype;
use crate::base::wording::natural_paths;
use crate::format::kit::container::{Container, Item};
use crate::format::kit::foreign::guarded;
use crate::format::kit::layout::{DATA, SmallArray, TEXT_ARRAYS, arrays_of};
use crate::format::kit::strided::{Encoding, Strided};
use crate::format::*;
use crate::records::{Columns, Meta, RecordsView, Schema};
use crate::source::{Reader, Region, read_exact_at};

pub const FORMATS: &[Format] = &[Format {
    detect,
    reading: Some(Reading::Container(open)),
    destination: Some(Destination::File(begin)),
    labels: LabelStorage::Ids,
    ..Format::named("safetensors", &["safetensors"], "safetensors")
}];

fn detect(probe: &Probe) -> Match {
    Match::sure_if(probe.head.get(4..10).is_some_and(|start| start == b"\0\0\0\0{\""))
}

fn encoding(tensor: &TensorInfo) -> Result<Encoding> {
    match format!("{:?}", tensor.dtype).as_str() {
        "BOOL" => Ok(Dtype::U8.into()),
        "BF16" => Ok(Encoding::BFLOAT16),
        name => name
            .parse::<Dtype>()
            .map(Encoding::from)
            .map_err(|_| Error::unsupported(format!("tensors of {name} are not supported"))),
    }
}

struct Tensors {
    header: Metadata,
    /// All bytes after the header.
    values: Region,
    names: Vec<String>,
}

/// The list of strings that the metadata has under this name.
fn strings(header: &Metadata, name: &str) -> Option<Vec<String>> {
    serde_json::from_str(header.metadata().as_ref()?.get(name)?).ok()
}

impl Container for Tensors {
    fn names(&self) -> &[String] {
        &self.names
    }

    fn open(&self, index: usize) -> Result<Item> {
        let name = &self.names[index];
        let Some(tensor) = self.header.info(name) else {
            return Ok(Item::Strings(strings(&self.header, name).unwrap_or_default()));
        };
        let (start, end) = tensor.data_offsets;
        let bytes = self.values.slice(start as u64, (end - start) as u64);
        Strided::c_order(encoding(tensor)?, &tensor.shape).array(bytes.into()).map(Item::Numbers)
    }
}

fn open(reader: &mut Reader, context: &Context) -> Result<Box<dyn Container>> {
    let size = le::<u64>(header_bytes(reader, 8, context)?, 0).min(1 << 62) + 8;
    let json = &header_bytes(reader, size, context)?[8..];
    let header: Metadata = guarded(|| {
        serde_json::from_slice(json).map_err(|error| {
            Error::corrupt(format!("the header is damaged: {error}")).at(Place::byte(8))
        })
    })?;
    reader.take(size as usize)?;
    let tensors = reader.rest()?;
    if tensors.len() != header.data_len() as u64 {
        let needed = header.data_len();
        let fault = if tensors.len() < needed as u64 { "cut short" } else { "too long" };
        return Err(Error::corrupt(format!(
            "{fault}: the tensors need {needed} bytes, and it has {}",
            tensors.len()
        ))
        .at(Place::byte(size + tensors.len().min(needed as u64))));
    }
    let mut names = header.offset_keys();
    names.sort_by(|a, b| natural_paths(a, b));
    if header.info(DATA).is_some() {
        let is_listed =
            |name: &&str| header.info(name).is_none() && strings(&header, name).is_some();
        names.extend(TEXT_ARRAYS.into_iter().filter(is_listed).map(String::from));
    }
    Ok(Box::new(Tensors { header, values: tensors, names }))
}

/// Writes `data` first, and moves it up once the size of what must precede it is known.
struct SafetensorsEncoder {
    file: File,
    schema: Schema,
    bytes: usize,
}

fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    Ok(Box::new(SafetensorsEncoder { file, schema: setup.schema.clone(), bytes: 0 }))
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
                SmallArray::Strings(list) => {
                    drop(strings.insert((*name).into(), json!(list).to_string().into()))
                }
                SmallArray::Numbers(shape, values) => {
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

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    vec![Sample::counting::<f32>("safetensors", &[3, 2, 2]).labelled(&["a", "b"])]
}
