//! safetensors.
//!
//! | Offset | Bytes | Field |
//! | --- | --- | --- |
//! | 0 | 8 | N |
//! | 8 | N | JSON: each tensor's type, shape and byte range, and `__metadata__` |
//! | 8+N | | the tensors, end to end |
//!
//! There are no tensors of strings, so a list of strings is JSON in the metadata, under its name. The
//! list `string_arrays` there has those names, but for the ones that featio
//! [stores](crate::format::kit::stored) beside any `data`.

#[cfg(test)]
mod tests;
mod write;

use std::sync::Arc;

use safetensors::tensor::{Metadata, TensorInfo};

use crate::base::error::{Error, Place, Result};
use crate::base::memory::require_room;
use crate::base::values::Dtype;
use crate::base::wording::natural_paths;
use crate::format::kit::container::{Container, Item, NameList};
use crate::format::kit::foreign::guarded;
use crate::format::kit::stored::{DATA, array::OF_STRINGS};
use crate::format::kit::strided::Strided;
use crate::format::*;
use crate::records::Names;
use crate::source::{Reader, Region};

pub const FORMATS: &[Format] = &[Format {
    detect,
    reading: Some(Reading::Container(open)),
    destination: Some(Destination::File(write::begin)),
    write_arrays: Some(write::write_arrays),
    holds: |dtype| dtype != Dtype::C128,
    labels: LabelStorage::Ids,
    holds_ids: true,
    holds_fields: true,
    ..Format::named("safetensors", &["safetensors"], "safetensors")
}];

const STRING_ARRAYS: &str = "string_arrays";

fn detect(probe: &Probe) -> Match {
    Match::sure_if(matches!(probe.head.get(4..10), Some(b"\0\0\0\0{\"" | b"\0\0\0\0{}")))
}

fn dtype_of(tensor: &TensorInfo) -> Result<Dtype> {
    let name = format!("{:?}", tensor.dtype);
    name.parse().map_err(|_| Error::unsupported(format!("tensors of {name} are not supported")))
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
        Strided::c_order(dtype_of(tensor)?.into(), &tensor.shape)
            .array(bytes.into())
            .map(Item::Numbers)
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
    let usual = OF_STRINGS.into_iter().filter(|_| header.info(DATA).is_some()).map(String::from);
    let listed = strings(&header, STRING_ARRAYS)?.unwrap_or_default();
    for name in Names::from_iter(listed.into_iter().chain(usual)) {
        if header.info(&name).is_none() && strings(&header, &name)?.is_some() {
            names.push(name);
        }
    }
    Ok(Arc::new(Tensors { header, values: tensors, names: names.into_iter().collect() }))
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    vec![Sample::counting::<f32>("safetensors", &[3, 2, 2]).labelled(&["a", "b"])]
}
