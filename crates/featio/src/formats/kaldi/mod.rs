//! Kaldi's tables: a matrix or a vector for each key, which is usually an utterance.
//!
//! | File | Content |
//! | --- | --- |
//! | an archive | entries end to end: a key, one space and an [`object`] |
//! | a [`script`] | a line for each key, with the file and the offset of its object |
//! | a lone object | one object without a key |
//!
//! Whether all records have one length shows only in the last entry, so the headers of all are
//! listed first. Each of the [`entries`] is an array by its key, as [`keyed`] gives it. With no key
//! they are read end to end, and [`pieces`] shares out their values.

mod archive;
mod compressed;
mod encode;
mod entries;
mod files;
mod keyed;
mod object;
mod pieces;
mod script;
#[cfg(test)]
mod tests;
mod text;

use std::ops::Range;
use std::sync::Arc;

use serde_json::json;

use self::entries::Entries;
use self::files::{Files, NamedFile};
use self::keyed::Keyed;
use self::object::{Form, Object};
use crate::base::error::{Error, ErrorKind, Place, Result};
use crate::base::memory::MemoryBudget;
use crate::base::names::escaped;
use crate::format::kit::container::Container;
use crate::format::kit::fixed::check_claim;
use crate::format::kit::layout::stored_source;
use crate::format::*;
use crate::records::{Header, Meta, Source, meta};
use crate::source::Reader;

pub const FORMATS: &[Format] = &[Format {
    claims_extension: |extension| extension == script::EXTENSION,
    detect,
    reading: Some(Reading::Container(open)),
    is_companion: Some(script::is_index),
    named_files: Some(script::named_files),
    expands: true,
    destination: Some(Destination::File(encode::begin)),
    write_arrays: Some(encode::write_arrays),
    holds_ids: true,
    ..Format::named("kaldi", &[archive::EXTENSION], "Kaldi's archives, and their .scp lists")
}];

fn detect(probe: &Probe) -> Match {
    Match::sure_if(archive::is_evident(probe) || script::is_evident(probe))
}

/// An object, and the part of it that is wanted.
#[derive(Clone)]
struct Entry {
    /// Named by the key.
    source: Arc<Source>,
    /// The file that holds it, unless that is the one being read.
    file: Option<Arc<NamedFile>>,
    object: Object,
    rows: Range<usize>,
    columns: Range<usize>,
}

impl Entry {
    /// Gives an error that quotes nothing its key, its file and its object's place.
    fn locate(&self, error: Error) -> Error {
        let error = error.within(&self.source.name).at(Place::byte(self.object.start));
        match &self.file {
            Some(file) => error.in_file(&file.entry.shown),
            None => error,
        }
    }
}

/// Names the key of an error in an object, and the `file` that a script named for it. A script may
/// name somebody's private archive, so a cause that could quote that file is replaced.
fn blame(error: Error, key: &str, file: Option<&NamedFile>) -> Error {
    let Some(file) = file else { return error.within(key) };
    let error = match error.kind() {
        ErrorKind::Corrupt => Error::corrupt("no object of the wanted type can be read here")
            .at(error.place())
            .with_hint("the list may be stale; else read this file itself, which gives the cause"),
        _ => error,
    };
    error.within(key).in_file(&file.entry.shown)
}

/// The entries of a file, as they are found.
struct Table<'a> {
    context: &'a Context<'a>,
    entries: Vec<Entry>,
    budget: MemoryBudget,
    /// The rows of all matrices that have no columns, for which no bytes vouch.
    empty_rows: u64,
}

/// What an entry and its source take, beside the key.
const FOR_AN_ENTRY: usize = size_of::<Entry>() + 160;
/// An object that is longer than this may take a while to measure, if it is text.
const LONG_OBJECT: u64 = 64 << 10;

/// What a key's source says of its object, so that a copy has an object of the same sort.
fn describe(raw: &[u8]) -> Meta {
    meta(json!({ "object": escaped(raw) }))
}

const MATRIX: &str = "matrix";
const EMPTY_MATRIX: &str = "empty matrix";
const VECTOR: &str = "vector";

fn header_of(object: &Object) -> Header {
    let sort = match object.rows {
        _ if object.is_vector => VECTOR,
        0 => EMPTY_MATRIX,
        _ => MATRIX,
    };
    Header::binary(sort.as_bytes(), describe)
}

impl Table<'_> {
    /// Adds all of an object. `place` is that of its key.
    fn push(&mut self, key: &[u8], place: Place, object: Object) -> Result<&mut Entry> {
        let options = self.context.options;
        let key = self.context.names.decode(key);
        let Object { rows, columns, .. } = object;
        let row_bytes = columns as u64 * object.dtype().size() as u64;
        if columns == 0 && !object.is_vector {
            self.empty_rows += rows as u64;
        }
        check_claim(self.empty_rows, row_bytes, &options.limits)
            .map_err(|error| error.within(&key).at(place))?;
        let name = stored_source(&key, self.context.source_prefix).name.clone();
        self.budget.charge(FOR_AN_ENTRY + name.len())?;
        if self.entries.len() % 1024 == 1023 || object.end - object.start > LONG_OBJECT {
            options.report(0, 0)?;
        }
        let source = Arc::new(Source { name, header: header_of(&object) });
        self.entries.push(Entry { source, file: None, object, rows: 0..rows, columns: 0..columns });
        let last = self.entries.len() - 1;
        Ok(&mut self.entries[last])
    }

    /// Text spells an empty matrix like an empty vector, so the other entries decide.
    fn settle_empty_text(&mut self) {
        if self.entries.iter().all(|entry| entry.object.is_vector) {
            return;
        }
        let is_empty_text = |own: &Object| own.form == Form::Text && own.columns == 0;
        for entry in self.entries.iter_mut().filter(|entry| is_empty_text(&entry.object)) {
            entry.object.is_vector = false;
            entry.object.rows = 0;
            entry.rows = 0..0;
            let name = entry.source.name.clone();
            entry.source = Arc::new(Source { name, header: header_of(&entry.object) });
        }
    }
}

fn open(reader: &mut Reader, context: &Context) -> Result<Arc<dyn Container>> {
    let is_script = script::is_script(reader.peek(Probe::HEAD)?, context.entry.extension());
    let file = reader.rest_with_progress(context.options)?;
    let limits = context.options.limits;
    let budget = MemoryBudget::new(limits);
    let mut table = Table { context, entries: Vec::new(), budget, empty_rows: 0 };
    let (has_keys, files) = match is_script {
        true => (true, script::list(file, &mut table)?),
        false => (archive::list(file.clone(), &mut table)?, Files::new(file, limits)),
    };
    if table.entries.is_empty() {
        return Err(Error::corrupt("it has no entries").at(Place::byte(0)));
    }
    table.settle_empty_text();
    Ok(Arc::new(Keyed::new(Entries::new(table.entries, files, has_keys, context))))
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    // Nothing says how many entries there are.
    let with_file = |file: &[&[u8]], sample| Sample {
        file: Some(file.concat()),
        may_end_anywhere: true,
        ..sample
    };
    let floats = || Sample::counting::<f32>("kaldi", &[3, 2]);
    let mixed: &[&[u8]] = &[
        b"a \0BFM \x04\x01\0\0\0\x04\x02\0\0\0\0\0\x80\x3f\0\0\0\x40",
        b"none \0BFM \x04\0\0\0\0\x04\0\0\0\0",
        b"b  [\n  3 4 \n  5 6 ]\n",
    ];
    // The least value is 0 and the range 255, so each byte stands for itself.
    let bytes: &[&[u8]] =
        &[b"a \0BCM3 \0\0\0\0\0\0\x7f\x43\x03\0\0\0\x02\0\0\0", b"\x01\x02\x03\x04\x05\x06"];
    vec![
        floats(),
        Sample::counting::<f64>("kaldi", &[3, 2]),
        with_file(mixed, floats()),
        with_file(bytes, floats()),
        with_file(&[b"a  [ 1 2 ]\nb  [ 3 4 ]\r\nc  [ 5 6 ]\n"], floats()),
        with_file(&[b" [\n  1 2 \n  3 4 \n  5 6 ]\n"], floats()),
    ]
}
