//! Writing records, or any arrays by name.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{BufWriter, Write};

use serde_json::json;

use super::STRING_ARRAYS;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::memory::require_room;
use crate::base::options::ReadOptions;
use crate::base::values::Dtype;
use crate::format::kit::container::Item;
use crate::format::kit::stored::{DATA, array::OF_STRINGS, arrays_of};
use crate::format::*;
use crate::records::{Annotations, Meta, RecordsView, Schema, SmallArray, product};
use crate::source::read_exact_at;

const METADATA: &str = "__metadata__";
/// safetensors' own reader refuses a longer header.
const LONGEST_HEADER: usize = 100_000_000;
/// Bytes to move between two looks at the progress hook.
const STEP: usize = 1 << 20;

/// A tensor that is to be written, with the means to get its values.
struct Tensor<V> {
    name: String,
    dtype: Dtype,
    shape: Vec<usize>,
    values: V,
}

impl<V> Tensor<V> {
    fn size(&self) -> usize {
        product(&self.shape).saturating_mul(self.dtype.size())
    }
}

/// All that a file is to hold.
struct Contents<V> {
    tensors: Vec<Tensor<V>>,
    metadata: Meta,
}

fn reserved(name: &str) -> Error {
    Error::unsupported(format!("safetensors cannot hold the name \"{name}\""))
        .with_hint("change it with --rename, or write npz")
}

impl<V> Contents<V> {
    fn new() -> Self {
        Self { tensors: Vec::new(), metadata: Meta::new() }
    }

    fn add_tensor(
        &mut self,
        name: String,
        dtype: Dtype,
        shape: Vec<usize>,
        values: V,
    ) -> Result<()> {
        if name == METADATA {
            return Err(reserved(&name));
        } else if dtype == Dtype::C128 {
            let error = Error::unsupported("safetensors cannot hold c128").within(&name);
            return Err(error.with_hint("write npz"));
        }
        self.tensors.push(Tensor { name, dtype, shape, values });
        Ok(())
    }

    fn add_strings(&mut self, name: String, strings: &[String]) -> Result<()> {
        if name == STRING_ARRAYS {
            return Err(reserved(&name));
        }
        // The list is copied as JSON, and then with the header that holds it.
        require_room(strings.iter().map(|text| 6 * text.len() + 100).sum())?;
        self.metadata.insert(name, json!(strings).to_string().into());
        Ok(())
    }

    /// The header with its length, and the tensors in the order in which they must follow it.
    fn arranged(self) -> Result<(Vec<u8>, Vec<Tensor<V>>)> {
        let Self { mut tensors, mut metadata } = self;
        // Readers that map the file need each tensor aligned, and the format allows no gaps.
        tensors.sort_by_key(|tensor| Reverse(tensor.dtype.size()));
        let has_data = tensors.iter().any(|tensor| tensor.name == DATA);
        let is_unusual = |name: &&String| !has_data || !OF_STRINGS.contains(&name.as_str());
        let listed: Vec<_> = metadata.keys().filter(is_unusual).collect();
        if !listed.is_empty() {
            let listed = json!(listed).to_string();
            metadata.insert(STRING_ARRAYS.into(), listed.into());
        }
        let mut header = Meta::new();
        if !metadata.is_empty() {
            header.insert(METADATA.into(), metadata.into());
        }
        let mut start = 0usize;
        for tensor in &tensors {
            let dtype = tensor.dtype.name().to_uppercase();
            let end = start.saturating_add(tensor.size());
            let info =
                json!({ "dtype": dtype, "shape": tensor.shape, "data_offsets": [start, end] });
            header.insert(tensor.name.clone(), info);
            start = end;
        }
        let mut json = serde_json::Value::from(header).to_string().into_bytes();
        json.resize(json.len().next_multiple_of(8), b' ');
        if json.len() > LONGEST_HEADER {
            let cause = format!(
                "the names and strings need a header of {} bytes, and safetensors allows {LONGEST_HEADER}",
                json.len()
            );
            return Err(Error::unsupported(cause).with_hint("write npz"));
        }
        Ok(([&(json.len() as u64).to_le_bytes(), &json[..]].concat(), tensors))
    }
}

pub fn write_arrays(file: File, items: Vec<(String, Item)>, setup: &ArraySetup) -> Result<()> {
    let mut contents = Contents::new();
    for (name, item) in items {
        let added = match item {
            Item::Numbers(array) if array.is_sparse && setup.progress.sparse => {
                let error = Error::unsupported("safetensors holds no sparse matrix").within(&name);
                Err(error.with_hint("make it dense by leaving out --sparse"))
            }
            Item::Numbers(array) => {
                contents.add_tensor(name.clone(), array.dtype, array.stored_shape().to_vec(), array)
            }
            Item::Strings(strings) => contents.add_strings(name.clone(), &strings),
            Item::Other(what) => Err(Error::unsupported(format!("\"{name}\" is {what}"))),
        };
        match added {
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                (setup.leave_out)(&name, error)?
            }
            added => added?,
        }
    }
    let (header, tensors) = contents.arranged()?;
    let mut out = BufWriter::new(file);
    out.write_all(&header)?;
    for Tensor { name, values, .. } in tensors {
        let copy = |part: &[u8]| {
            out.write_all(part)?;
            setup.progress.report(0, 0)
        };
        values.for_each_part(copy).map_err(|error| error.within(&name))?;
    }
    Ok(out.flush()?)
}

/// Writes `data` first, and moves it up once the size of what must precede it is known.
struct SafetensorsEncoder {
    file: File,
    schema: Schema,
    bytes: usize,
    progress: ReadOptions,
}

pub fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    let schema = setup.schema.clone();
    Ok(Box::new(SafetensorsEncoder { file, schema, bytes: 0, progress: setup.progress.clone() }))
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
        let mut contents = Contents::new();
        // The values of `data` are in the file already.
        contents.add_tensor(DATA.into(), dtype, shape, None)?;
        for (name, array) in arrays_of(all)? {
            match array {
                SmallArray::Strings(strings) => contents.add_strings(name, &strings)?,
                SmallArray::Numbers(shape, values) => {
                    contents.add_tensor(name, values.dtype(), shape, Some(values))?;
                }
            }
        }
        let (header, tensors) = contents.arranged()?;
        let before_data = tensors.iter().take_while(|tensor| tensor.name != DATA);
        self.move_data(header.len() + before_data.map(Tensor::size).sum::<usize>())?;
        patch(&mut self.file, 0, &header)?;
        let mut offset = header.len();
        for tensor in &tensors {
            if let Some(values) = &tensor.values {
                patch(&mut self.file, offset as u64, values.as_bytes())?;
            }
            offset += tensor.size();
        }
        Ok(())
    }
}
