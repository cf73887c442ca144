//! Choosing features, and decoding them piece by piece.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;

use super::example::{Content, Example, Feature, label};
use super::listing::{examples, list};
use super::{LAYOUT, PREFIX, beside, matching, size, unwrap};
use crate::base::error::{Error, Place, Result, Warning};
use crate::base::memory::require_room;
use crate::base::names::NameDecoder;
use crate::base::options::ReadOptions;
use crate::base::values::{Dtype, Values};
use crate::base::wording::{counted, tuple};
use crate::format::kit::container::{Pattern, no_such_array};
use crate::format::kit::layout::stored_source;
use crate::format::kit::stored::DATA;
use crate::format::*;
use crate::records::{
    Annotations, Chunk, Classes, Coding, Data, FRAMES, Labels, Schema, SmallArray, intern, product,
};
use crate::source::Reader;

/// The features that name a `SequenceExample`.
const IDS: [&str; 2] = ["video_id", "id"];

/// The shape of a record whose feature has the shape `own`. That of `data` may be stated beside it.
pub fn record_shape(example: &Example, key: &str, own: Vec<usize>) -> Result<Vec<usize>> {
    let stated = if key == DATA { example.once(beside::SHAPE)? } else { None };
    let sizes = stated.as_ref().and_then(Feature::integers);
    let sizes: Option<Vec<usize>> =
        sizes.and_then(|sizes| sizes.iter().map(|&size| size.try_into().ok()).collect());
    Ok(sizes.filter(|sizes| product(sizes) == product(&own)).unwrap_or(own))
}

/// The example `offset` bytes on and its size, unless the file ends within it.
fn peek(
    reader: &mut Reader,
    offset: usize,
    record: u64,
    context: &Context,
) -> Result<Option<(Example, usize)>> {
    let here = |error: Error| error.at(Place::record_at(record, offset as u64));
    let prefix = reader.peek_at(offset, PREFIX)?;
    if prefix.len() < PREFIX {
        return Ok(None);
    }
    let size = size(prefix).map_err(|cause| here(Error::corrupt(cause)))?;
    context.options.limits.check_record(size as u64).map_err(here)?;
    let bytes = reader.peek_at(offset, size)?;
    require_room(bytes.len())?;
    let bytes = Bytes::copy_from_slice(bytes);
    (bytes.len() == size)
        .then(|| Ok((unwrap(bytes, context.names).map_err(here)?, size)))
        .transpose()
}

/// The error that lists the features. It is about damage instead, if listing them finds any.
fn no_such_feature(
    key: &str,
    option: &'static str,
    reader: &mut Reader,
    context: &Context,
) -> Error {
    match list(reader, context) {
        Ok(all) => {
            let names: Vec<_> = all.iter().map(|own| own.name.clone()).collect();
            no_such_array(key, option, &names, |index| all[index].clone())
        }
        Err(error) => error,
    }
}

/// The feature to read if no key is given: `data`, or the only one beside the labels. In a
/// sequence only the feature lists count.
fn obvious(first: &Example, label_key: Option<&str>) -> String {
    let mut names: Vec<_> = first.list_names().collect();
    if names.is_empty() {
        names.extend(first.feature_names());
    }
    names.retain(|name| Some(*name) != label_key);
    if names.len() == 1 { names[0].into() } else { DATA.into() }
}

/// Where the records' sources come from.
#[derive(PartialEq)]
enum Naming {
    File,
    /// Each example is a source.
    Sequence,
    /// The feature that featio writes.
    Stored,
}

struct Decoder {
    key: String,
    label_key: Option<String>,
    schema: Schema,
    naming: Naming,
    has_frames: bool,
    source_prefix: Option<String>,
    names: NameDecoder,
    /// Whether a label of several values has been warned of.
    has_warned: AtomicBool,
}

/// The records of a piece, as far as they are decoded.
struct Decoded {
    values: Values,
    /// The different labels, and each record's position among them.
    classes: Classes,
    keys: Vec<u32>,
    frames: Vec<i64>,
    annotations: Annotations,
    warnings: Vec<Warning>,
}

fn lacks(name: &str) -> Error {
    Error::corrupt(format!("it has no feature \"{name}\""))
}

/// The type and shape of a feature as a record.
fn form(example: &Example, key: &str, feature: &Feature) -> Result<(Dtype, Vec<usize>)> {
    let (dtype, shape) = feature.form().ok_or_else(|| {
        Error::unsupported(format!("\"{key}\" holds nothing, or strings of several lengths"))
    })?;
    Ok((dtype, record_shape(example, key, shape)?))
}

impl Decoder {
    /// The file's first example shows which of featio's own features lie beside `data`.
    fn new(key: String, first: &Example, reader: &mut Reader, context: &Context) -> Result<Self> {
        let is_own = key == DATA && !first.is_sequence();
        let has = |name| first.once(name).map(|feature| is_own && feature.is_some());
        let stored_labels = has(beside::LABEL)?.then(|| beside::LABEL.into());
        let label_key = context.options.label_key.clone().or(stored_labels);
        let naming = match has(beside::SOURCE)? {
            true => Naming::Stored,
            false if first.is_sequence() => Naming::Sequence,
            false => Naming::File,
        };
        let (dtype, shape) = first_form(reader, &key, context)?;
        Ok(Self {
            key,
            schema: Schema::fixed(dtype, shape).labelled(label_key.is_some()),
            label_key,
            has_frames: naming == Naming::Stored && frame(first)?.is_some(),
            naming,
            source_prefix: context.source_prefix.map(str::to_owned),
            names: context.names.clone(),
            has_warned: AtomicBool::new(false),
        })
    }

    fn add_values(&self, example: &Example, feature: &Feature, values: &mut Values) -> Result<()> {
        let (dtype, shape) = form(example, &self.key, feature)?;
        let expected = self.schema.sizes().unwrap_or_default();
        if dtype != self.schema.dtype || shape != expected {
            return Err(Error::corrupt(format!(
                "\"{}\" is {dtype} {}, but the file starts with {} {}",
                self.key,
                tuple(shape),
                self.schema.dtype,
                tuple(expected)
            )));
        }
        feature.append_to(values)
    }

    /// A label that an example has once goes for all of its `records`.
    fn add_labels(
        &self,
        example: &Example,
        key: &str,
        records: usize,
        out: &mut Decoded,
    ) -> Result<()> {
        let content = example.get(key)?.ok_or_else(|| lacks(key))?;
        let repeats = if matches!(content, Content::Once(_)) { records } else { 1 };
        if content.features().len() * repeats != records {
            let found = counted(content.features().len(), "label");
            return Err(Error::corrupt(format!(
                "\"{key}\" has {found} for {}",
                counted(records, "record")
            )));
        }
        for feature in content.features() {
            let texts = feature.texts(&self.names)?;
            if texts.len() > 1 && !self.has_warned.swap(true, Ordering::Relaxed) {
                let cause = format!(
                    "where \"{key}\" has several values, they were joined by commas into one label"
                );
                out.warnings.push(Warning::new("other", cause));
            }
            out.keys.extend(std::iter::repeat_n(intern(&mut out.classes, &label(&texts)), repeats));
        }
        Ok(())
    }

    fn source_name(&self, example: &Example, position: u64) -> Result<Option<String>> {
        let text = |name| {
            let texts = example.once(name)?.map(|feature| feature.texts(&self.names));
            Ok(texts.transpose()?.map(|texts| label(&texts)))
        };
        match self.naming {
            Naming::File => Ok(None),
            Naming::Stored => text(beside::SOURCE)?.ok_or_else(|| lacks(beside::SOURCE)).map(Some),
            Naming::Sequence => {
                let id: Result<_> =
                    IDS.into_iter().find_map(|name| text(name).transpose()).transpose();
                Ok(Some(id?.unwrap_or_else(|| position.to_string())))
            }
        }
    }

    fn add(&self, example: &Example, position: u64, out: &mut Decoded) -> Result<()> {
        let content = example.get(&self.key)?.ok_or_else(|| lacks(&self.key))?;
        let records = content.features().len();
        if self.naming != Naming::Sequence && matches!(content, Content::Steps(_)) {
            return Err(Error::corrupt(
                "it is a SequenceExample, but the file starts with an Example",
            ));
        }
        for feature in content.features() {
            self.add_values(example, feature, &mut out.values)?;
        }
        if let Some(key) = &self.label_key {
            self.add_labels(example, key, records, out)?;
        }
        if let Some(name) = self.source_name(example, position)? {
            let source = stored_source(&name, self.source_prefix.as_deref());
            // Records of one source form one run only if they share it.
            let last = out
                .annotations
                .len
                .checked_sub(1)
                .and_then(|last| out.annotations.sources.of(last));
            let source = last.filter(|last| **last == source).cloned().unwrap_or(source);
            out.annotations.sources.push(&source, records);
        }
        if self.has_frames {
            out.frames.push(frame(example)?.ok_or_else(|| lacks(beside::FRAME))?);
        }
        out.annotations.len += records;
        Ok(())
    }

    fn decode(&self, bytes: &Bytes, first: u64, start: u64) -> Result<Chunk> {
        let mut out = Decoded {
            values: Values::new(self.schema.dtype),
            classes: Classes::default(),
            keys: Vec::new(),
            frames: Vec::new(),
            annotations: Annotations::new(0),
            warnings: Vec::new(),
        };
        for (found, position) in examples(bytes, first, start, &self.names).zip(first..) {
            let (example, place) = found?;
            self.add(&example, position, &mut out).map_err(|error| error.at(place))?;
        }
        out.annotations.labels = self
            .schema
            .labelled
            .then(|| Labels { coding: Coding::Table(out.classes), keys: out.keys });
        if self.has_frames {
            out.annotations.set_field(FRAMES, SmallArray::list(out.frames));
        }
        let mut chunk = Chunk::new(self.schema.clone(), Data::Owned(out.values), out.annotations);
        chunk.tally.warnings = out.warnings;
        Ok(chunk)
    }
}

fn frame(example: &Example) -> Result<Option<i64>> {
    let feature = example.once(beside::FRAME)?;
    Ok(if let Some(&[frame]) = feature.as_ref().and_then(Feature::integers) {
        Some(frame)
    } else {
        None
    })
}

/// The type and shape of the first record. The first sequences may have no steps to show them.
fn first_form(reader: &mut Reader, key: &str, context: &Context) -> Result<(Dtype, Vec<usize>)> {
    let mut offset = 0;
    let mut record = 0;
    while let Some((example, size)) = peek(reader, offset, record, context)? {
        if let Some(feature) = example.get(key)?.as_ref().and_then(|own| own.features().first()) {
            let place = Place::record_at(record, offset as u64);
            return form(&example, key, feature).map_err(|error| error.at(place));
        }
        offset += size;
        record += 1;
        context.options.limits.check_header(offset as u64)?;
    }
    Ok((Dtype::F32, vec![0]))
}

/// The one feature that the options choose, unless they choose by a pattern. A pattern for the
/// one feature list of a sequence keeps the sequences as the sources.
fn chosen_key(first: &Example, options: &ReadOptions) -> Result<Option<String>> {
    let label_key = options.label_key.as_deref();
    let Some(key) = &options.key else { return Ok(Some(obvious(first, label_key))) };
    if !key.contains('*') || first.get(key)?.is_some() {
        return Ok(Some(key.clone()));
    }
    let pattern = Pattern::new(key)?;
    let is_chosen = |name: &&str| pattern.matched(name).is_some() && Some(*name) != label_key;
    let mut lists: Vec<_> = first.list_names().filter(is_chosen).collect();
    Ok(lists.pop().filter(|_| lists.is_empty()).map(str::to_owned))
}

pub fn scan(reader: &mut Reader, context: &Context) -> Result<Scan> {
    let Some((first, _)) = peek(reader, 0, 0, context)? else {
        return Err(no_such_feature(DATA, "key", reader, context));
    };
    let Some(key) = chosen_key(&first, context.options)? else {
        return matching::scan(reader, context);
    };
    if first.get(&key)?.is_none() {
        return Err(no_such_feature(&key, "key", reader, context));
    }
    if let Some(label_key) = &context.options.label_key
        && first.get(label_key)?.is_none()
    {
        return Err(no_such_feature(label_key, "label-key", reader, context));
    }
    let decoder = Arc::new(Decoder::new(key, &first, reader, context)?);
    let shared = decoder.clone();
    let mut cutter =
        LAYOUT.cutter(context, move |bytes, first, start| shared.decode(&bytes, first, start));
    if decoder.naming == Naming::Sequence {
        // The cutter counts examples, and the records are their steps.
        let uncounted = |piece| Piece { records: None, ..piece };
        cutter = Box::new(move |reader| Ok(cutter(reader)?.map(uncounted)));
    }
    Ok(Scan {
        has_sources: decoder.naming != Naming::File,
        ..Scan::new(decoder.schema.clone(), None, cutter)
    })
}
