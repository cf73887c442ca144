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

mod header;
#[cfg(test)]
mod tests;
mod write;

use std::collections::HashMap;
use std::sync::Arc;

use self::header::{Header, Tensor};

use crate::base::error::{Error, Place, Result};
use crate::base::memory::require_room;
use crate::base::values::Dtype;
use crate::base::wording::natural_paths;
use crate::format::kit::container::{Container, Item, NameList, Plain};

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

struct Tensors {
    /// In the order of the names, which has the lists of strings last.
    tensors: Vec<Tensor>,
    metadata: HashMap<String, String>,
    /// All bytes after the header.
    values: Region,
    names: NameList,
}

/// The list of strings that the metadata has under this name.
fn strings(metadata: &HashMap<String, String>, name: &str) -> Result<Option<Vec<String>>> {
    let Some(json) = metadata.get(name) else {
        return Ok(None);
    };
    require_room(parsed_size(json.as_bytes()))?;
    Ok(serde_json::from_str(json).ok())
}

/// About the most that JSON takes while it is parsed.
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
        let Some(tensor) = self.tensors.get(self.names.position(name)) else {
            return Ok(Item::Strings(strings(&self.metadata, name)?.unwrap_or_default()));
        };
        let (start, end) = tensor.data_offsets;
        let bytes = self.values.slice(start, end - start);
        Strided::c_order(tensor.dtype()?.into(), &tensor.shape)
            .array(bytes.into())
            .map(Item::Numbers)
    }

    fn plain(&self, name: &str) -> Option<Plain<'_>> {
        let tensor =
            self.tensors.get(self.names.get_index_of(name)?).filter(|own| !own.shape.is_empty())?;
        let dtype = tensor.dtype().ok().filter(|&own| own != Dtype::Bool)?;
        Some(Plain {
            dtype,
            shape: &tensor.shape,
            file: &self.values,
            start: tensor.data_offsets.0,
        })
    }
}

fn open(reader: &mut Reader, context: &Context) -> Result<Arc<dyn Container>> {
    let size = le::<u64>(header_bytes(reader, 8, context)?, 0).min(1 << 62) + 8;
    let json = &header_bytes(reader, size, context)?[8..];
    let json = str::from_utf8(json).map_err(|error| {
        let cause = "the header is damaged: a name is not UTF-8, which JSON requires";
        Error::corrupt(cause).at(Place::byte(8 + error.valid_up_to() as u64))
    })?;
    context.options.limits.check_room(parsed_size(json.as_bytes()))?;
    let damaged = |cause: String| {
        Error::corrupt(format!("the header is damaged: {cause}")).at(Place::byte(8))
    };
    let Header { mut tensors, metadata, len: needed } =
        serde_json::from_str(json).map_err(|error| damaged(error.to_string()))?;
    reader.take(size as usize)?;
    let values = reader.rest_with_progress(context.options)?;
    if values.len() != needed {
        let fault = if values.len() < needed { "cut short" } else { "too long" };
        let cause =
            format!("{fault}: the tensors need {needed} bytes, and it has {}", values.len());
        return Err(Error::corrupt(cause).at(Place::byte(size + values.len().min(needed))));
    }
    tensors.sort_by(|(a, _), (b, _)| natural_paths(a, b));
    if let Some([(name, _), _]) = tensors.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        return Err(damaged(format!("two tensors are called \"{name}\"")));
    }
    let (mut names, tensors): (Names, _) = tensors.into_iter().unzip();
    let usual = OF_STRINGS.into_iter().filter(|_| names.contains(DATA)).map(String::from);
    let listed = strings(&metadata, STRING_ARRAYS)?.unwrap_or_default();
    for name in Names::from_iter(listed.into_iter().chain(usual)) {
        if !names.contains(&name) && strings(&metadata, &name)?.is_some() {
            names.insert(name);
        }
    }
    Ok(Arc::new(Tensors { tensors, metadata, values, names: names.into() }))
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    vec![Sample::counting::<f32>("safetensors", &[3, 2, 2]).labelled(&["a", "b"])]
}
