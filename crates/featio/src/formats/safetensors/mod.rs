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
use std::sync::Arc;

use safetensors::tensor::{Metadata, TensorInfo};
use serde_json::json;

use crate::base::error::{Error, Place, Result};
use crate::base::memory::require_room;
use crate::base::options::ReadOptions;
use crate::base::values::Dtype;
use crate::base::wording::natural_paths;
use crate::format::kit::container::{Container, Item, NameList};
use crate::format::kit::foreign::guarded;
use crate::format::kit::stored::{DATA, array::OF_STRINGS, arrays_of};
use crate::format::kit::strided::{Encoding, Strided};
use crate::format::*;
use crate::records::SmallArray;
use crate::records::{Annotations, Meta, RecordsView, Schema, product};
use crate::source::{Reader, Region, read_exact_at};

pub const FORMATS: &[Format] = &[Format {
    detect,
    reading: Some(Reading::Container(open)),
    destination: Some(Destination::File(begin)),
    labels: LabelStorage::Ids,
    ..Format::named("safetensors", &["safetensors"], "safetensors")
}];

/// Bytes to move between two looks at the progress hook.
const STEP: usize = 1 << 20;

fn detect(probe: &Probe) -> Match {
    Match::sure_if(probe.head.get(4..10).is_some_and(|start| start == b"\0\0\0\0{\""))
}

fn encoding(tensor: &TensorInfo) -> Result<Encoding> {
    match format!("{:?}", tensor.dtype).as_str() {
        "BOOL" => Ok(Dtype::U8.into()),
        "BF16" => Ok(Dtype::BF16.into()),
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
    names: NameList,
}

/// The list of strings that the metadata has under this name.
fn strings(header: &Metadata, name: &str) -> Result<Option<Vec<String>>> {
    let Some(json) = header.metadata().as_ref().and_then(|metadata| metadata.get(name)) else {
        return Ok(None);
    };
    require_room(parsed_size(json.as_bytes()))?;
    Ok(serde_json::from_str(json).ok())
}

/// About the most that JSON takes while it is parsed. The crate holds all of it as a tree first.
fn parsed_size(json: &[u8]) -> usize {
    let mut size = 3 * json.len();
    let mut is_in_string = false;
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match (byte, is_in_string) {
            (b'"', _) => is_in_string = !is_in_string,
            (b'\\', true) => _ = bytes.next(),
            (b'{', false) => size += 400,
            (b'[', false) => size += 150,
            (b',', false) => size += 100,
            _ => {}
        }
    }
    size
}

impl Container for Tensors {
    fn names(&self) -> Result<&NameList> {
        Ok(&self.names)
    }

    fn open(&self, name: &str) -> Result<Item> {
        let Some(tensor) = self.header.info(name) else {
            return Ok(Item::Strings(strings(&self.header, name)?.unwrap_or_default()));
        };
        let (start, end) = tensor.data_offsets;
        let bytes = self.values.slice(start as u64, (end - start) as u64);
        Strided::c_order(encoding(tensor)?, &tensor.shape).array(bytes.into()).map(Item::Numbers)
    }
}

fn open(reader: &mut Reader, context: &Context) -> Result<Arc<dyn Container>> {
    let size = le::<u64>(header_bytes(reader, 8, context)?, 0).min(1 << 62) + 8;
    let json = &header_bytes(reader, size, context)?[8..];
    if let Err(error) = str::from_utf8(json) {
        let cause = "the header is damaged: a name is not UTF-8, which JSON requires";
        return Err(Error::corrupt(cause).at(Place::byte(8 + error.valid_up_to() as u64)));
    }
    context.options.limits.check_room(parsed_size(json))?;
    let header: Metadata = guarded(|| {
        serde_json::from_slice(json).map_err(|error| {
            Error::corrupt(format!("the header is damaged: {error}")).at(Place::byte(8))
        })
    })?;
    reader.take(size as usize)?;
    let tensors = reader.rest_with_progress(context.options)?;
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
        for name in OF_STRINGS {
            if header.info(name).is_none() && strings(&header, name)?.is_some() {
                names.push(name.into());
            }
        }
    }
    Ok(Arc::new(Tensors { header, values: tensors, names: names.into_iter().collect() }))
}

/// Writes `data` first, and moves it up once the size of what must precede it is known.
struct SafetensorsEncoder {
    file: File,
    schema: Schema,
    bytes: usize,
    progress: ReadOptions,
}

fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    let schema = setup.schema.clone();
    Ok(Box::new(SafetensorsEncoder { file, schema, bytes: 0, progress: setup.progress.clone() }))
}

/// A tensor that is to be written.
struct Tensor<'a> {
    name: &'a str,
    dtype: Dtype,
    shape: &'a [usize],
    /// None for `data`, whose values are in the file already.
    values: Option<&'a [u8]>,
}

impl Tensor<'_> {
    fn size(&self) -> usize {
        product(self.shape) * self.dtype.size()
    }
}

/// The header with its length, for tensors that lie end to end in this order.
fn header(tensors: &[Tensor], metadata: Meta) -> Vec<u8> {
    let mut header = Meta::new();
    if !metadata.is_empty() {
        header.insert("__metadata__".into(), metadata.into());
    }
    let mut start = 0;
    for tensor in tensors {
        let dtype = tensor.dtype.name().to_uppercase();
        let offsets = [start, start + tensor.size()];
        let info = json!({ "dtype": dtype, "shape": tensor.shape, "data_offsets": offsets });
        header.insert(tensor.name.into(), info);
        start += tensor.size();
    }
    let mut json = json!(header).to_string().into_bytes();
    json.resize(json.len().next_multiple_of(8), b' ');
    [&(json.len() as u64).to_le_bytes(), &json[..]].concat()
}

impl SafetensorsEncoder {
    /// Moves the values from the file's start to `offset`, the last ones first.
    fn move_data(&mut self, offset: usize) -> Result<()> {
        let mut buffer = vec![0; self.bytes.min(STEP)];
        for start in (0..self.bytes).step_by(STEP).rev() {
            self.progress.report(0, 0)?;
            let part = &mut buffer[..(self.bytes - start).min(STEP)];
            read_exact_at(&self.file, part, start as u64)?;
            patch(&mut self.file, (offset + start) as u64, part)?;
        }
        Ok(())
    }
}

impl Encoder for SafetensorsEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        self.bytes += batch.bytes.len();
        Ok(self.file.write_all(batch.bytes)?)
    }

    fn finish(mut self: Box<Self>, all: &Annotations) -> Result<()> {
        let dtype = self.schema.dtype;
        let shape = self.schema.array_shape(all.len, self.bytes / dtype.size());
        let arrays = arrays_of(all)?;
        let mut metadata = Meta::new();
        let mut tensors = vec![Tensor { name: DATA, dtype, shape: &shape, values: None }];
        for (name, array) in &arrays {
            match array {
                SmallArray::Strings(list) => {
                    // The list is copied as JSON, and then with the header that holds it.
                    require_room(list.iter().map(|text| 6 * text.len() + 100).sum())?;
                    metadata.insert(name.clone(), json!(list).to_string().into());
                }
                SmallArray::Numbers(shape, own) => {
                    let values = Some(own.as_bytes());
                    tensors.push(Tensor { name, dtype: own.dtype(), shape, values });
                }
            }
        }
        // Readers that map the file need each tensor aligned, and the format allows no gaps.
        tensors.sort_by_key(|tensor| std::cmp::Reverse(tensor.dtype.size()));
        let header = header(&tensors, metadata);
        let before_data = tensors.iter().take_while(|tensor| tensor.name != DATA);
        self.move_data(header.len() + before_data.map(Tensor::size).sum::<usize>())?;
        patch(&mut self.file, 0, &header)?;
        let mut offset = header.len();
        for tensor in &tensors {
            if let Some(values) = tensor.values {
                patch(&mut self.file, offset as u64, values)?;
            }
            offset += tensor.size();
        }
        Ok(())
    }
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    vec![Sample::counting::<f32>("safetensors", &[3, 2, 2]).labelled(&["a", "b"])]
}

#[cfg(test)]
mod tests {
    use crate::ReadOptions;
    use crate::format::testing::*;

    fn file(json: &[u8], values: &[u8]) -> Vec<u8> {
        [&(json.len() as u64).to_le_bytes(), json, values].concat()
    }

    const PAIR: &[u8] = br#"{"x":{"dtype":"BF16","shape":[1,2],"data_offsets":[0,4]}}"#;

    #[test]
    fn bfloat16_is_the_upper_half_of_f32() {
        let records = read("a.safetensors", &file(PAIR, b"\x80\x3f\x20\xc0"));
        assert_values(&records, &[1, 2], &[1.0f32, -2.5]);
    }

    #[test]
    fn the_tensors_must_fill_the_file() {
        let options = ReadOptions::new();
        assert_refused("a.safetensors", &file(PAIR, &[0; 3]), &options, &["cut short", "byte 68"]);
        assert_refused("a.safetensors", &file(PAIR, &[0; 5]), &options, &["too long", "byte 69"]);
    }

    #[test]
    fn a_name_that_is_not_utf8_is_refused_with_its_place() {
        let mut bytes = file(PAIR, &[0; 4]);
        bytes[10] = 0xb0;
        assert_refused("a.safetensors", &bytes, &ReadOptions::new(), &["byte 10", "not UTF-8"]);
    }

    #[test]
    fn many_tensors_count_against_the_memory_limit() {
        let tensor =
            |name| format!(r#""{name}":{{"dtype":"U8","shape":[0],"data_offsets":[0,0]}}"#);
        let json = format!("{{{}}}", Vec::from_iter((0..200).map(tensor)).join(","));
        let mut options = ReadOptions::new().key("7");
        options.limits.memory = Some(100_000);
        assert_refused("a.safetensors", &file(json.as_bytes(), &[]), &options, &["memory limit"]);
    }

    #[test]
    fn labels_come_back_from_the_metadata() {
        let bytes = write("a.safetensors", &[2, 1], &[4u8, 5], &["猫", "a \"b\""]);
        assert_eq!(labels(&read("a.safetensors", &bytes)), ["猫", "a \"b\""]);
    }
}
