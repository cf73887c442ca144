//! Tests of text, a file for each subject, and what they share.

mod bounds;
mod columns;
mod dialects;
mod doubts;
mod encodings;
mod labels;
mod line_breaks;
mod long_lines;
mod octave;
mod printed;
mod refusals;
mod short_cuts;
mod titles;
mod vectors;
mod writing;

use std::io::Write;

use regex::Regex;

use crate::format::testing::{self, assert_values, labels, warnings};
use crate::{Column, Dtype, Error, Limits, ReadOptions, Records, Result};

fn plain() -> ReadOptions {
    ReadOptions::new()
}

/// `--shape -1`.
fn flat() -> ReadOptions {
    plain().shape(vec![-1])
}

/// `--label-column`.
fn labelled(column: &str) -> ReadOptions {
    plain().label_column(Column::from(column))
}

/// `--columns`.
fn chosen(columns: &str) -> ReadOptions {
    plain().columns(columns.split(',').map(Column::from).collect::<Vec<_>>())
}

/// Makes a short text take many pieces, as a long one does.
fn in_small_pieces(options: ReadOptions) -> ReadOptions {
    ReadOptions { piece_bytes: Some(1000), ..options }
}

/// Reads a file on disk, which is cut in another way than the streams of [`testing::try_read`].
fn try_read(text: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Records> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("a.txt");
    std::fs::write(&path, text)?;
    options.read([path])
}

fn start_of(text: &[u8]) -> String {
    text[..text.len().min(200)].escape_ascii().to_string()
}

#[track_caller]
fn read_anyway(text: impl AsRef<[u8]>, options: &ReadOptions) -> Records {
    match try_read(&text, options) {
        Ok(records) => records,
        Err(error) => panic!("{}\n{error}", start_of(text.as_ref())),
    }
}

/// Reads text that must bring no warning. It may bring notes.
#[track_caller]
fn read(text: impl AsRef<[u8]>, options: &ReadOptions) -> Records {
    let records = read_anyway(&text, options);
    let is_quiet = records.warnings().iter().all(|warning| warning.note);
    assert!(is_quiet, "{}\n{}", start_of(text.as_ref()), warnings(&records));
    records
}

/// Reads text that must bring a warning which matches the regular expression.
#[track_caller]
fn read_warned(text: impl AsRef<[u8]>, options: &ReadOptions, pattern: &str) -> Records {
    let records = read_anyway(&text, options);
    let pattern = Regex::new(pattern).unwrap();
    let is_said = records.warnings().iter().any(|w| !w.note && pattern.is_match(&w.to_string()));
    assert!(is_said, "{}\nno {pattern} in: {}", start_of(text.as_ref()), warnings(&records));
    records
}

/// Reads text that must bring an error which matches the regular expression.
#[track_caller]
fn refused(text: impl AsRef<[u8]>, options: &ReadOptions, pattern: &str) -> Error {
    let start = start_of(text.as_ref());
    let Err(error) = try_read(&text, options) else { panic!("{start} was read") };
    let is_said = Regex::new(pattern).unwrap().is_match(&error.to_string());
    assert!(is_said, "{start}\nno {pattern} in: {error}");
    error
}

/// The values as nested lists, such as `[[1, 2.5], [NaN, -0]]`, which shows their shape too.
fn shown(records: &Records) -> String {
    let values = records.values();
    let text = |index| values.text(index).trim_end_matches(".0").to_owned();
    let mut items: Vec<_> = (0..values.len()).map(text).collect();
    for &size in records.shape().iter().rev() {
        items = items.chunks(size.max(1)).map(|list| format!("[{}]", list.join(", "))).collect();
    }
    items.concat()
}

/// The names of the columns.
fn names(records: &Records) -> &[String] {
    records.columns().names().unwrap_or_default()
}

fn ids(records: &Records) -> &[String] {
    records.columns().ids().unwrap_or_default()
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes.as_ref()).unwrap();
    packer.finish().unwrap()
}

fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes_of).collect()
}

/// Numbers of both signs, with up to 17 digits.
fn numbers(count: usize) -> Vec<f64> {
    (1..=count).map(|index| (index as f64).sin()).collect()
}

fn joined<T: ToString>(values: &[T], separator: &str) -> String {
    values.iter().map(T::to_string).collect::<Vec<_>>().join(separator)
}
