//! What the unit tests of formats share: reading byte literals, and writing records to bytes.

use std::io::Cursor;

use crate::{
    Annotations, ArrayInfo, Element, Error, Input, ReadOptions, Records, RecordsView, Result,
    WriteOptions,
};

fn input(name: &str, bytes: &[u8]) -> Input {
    Input::from_reader(name, Cursor::new(bytes.to_vec()))
}

/// Reads `bytes` as a file of this name.
pub fn try_read(name: &str, bytes: &[u8], options: &ReadOptions) -> Result<Records> {
    options.read([input(name, bytes)])
}

#[track_caller]
pub fn read(name: &str, bytes: &[u8]) -> Records {
    read_with(name, bytes, &ReadOptions::new())
}

#[track_caller]
pub fn read_with(name: &str, bytes: &[u8], options: &ReadOptions) -> Records {
    match try_read(name, bytes, options) {
        Ok(records) => records,
        Err(error) => panic!("{error}"),
    }
}

/// Asserts that reading fails, and that the error as the command prints it has all of `words`.
#[track_caller]
pub fn assert_refused(name: &str, bytes: &[u8], options: &ReadOptions, words: &[&str]) -> Error {
    let Err(error) = try_read(name, bytes, options) else {
        panic!("{name} was read: {}", bytes.escape_ascii());
    };
    let text = error.to_string();
    assert!(words.iter().all(|word| text.contains(word)), "{words:?} are not all in: {text}");
    error
}

/// The arrays of a container.
#[track_caller]
pub fn arrays(name: &str, bytes: &[u8]) -> Vec<ArrayInfo> {
    ReadOptions::new().arrays(input(name, bytes)).unwrap()
}

#[track_caller]
pub fn assert_values<T: Element + PartialEq + std::fmt::Debug>(
    records: &Records,
    shape: &[usize],
    values: &[T],
) {
    assert_eq!((records.dtype(), &records.shape()[..]), (T::DTYPE, shape));
    assert_eq!(records.as_slice::<T>(), Some(values));
}

#[track_caller]
pub fn labels(records: &Records) -> Vec<String> {
    records.columns().labels().expect("the records have labels")
}

/// The warnings and notes as the command prints them, a line for each.
pub fn warnings(records: &Records) -> String {
    records.warnings().iter().map(|warning| format!("{warning}\n")).collect()
}

/// The bytes of the file of this name that `values` are written to. `labels` may be empty.
pub fn try_write<T: Element>(
    name: &str,
    shape: &[usize],
    values: &[T],
    labels: &[&str],
    options: &WriteOptions,
) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    let annotations = Annotations::new(shape[0]);
    let annotations =
        if labels.is_empty() { annotations } else { annotations.with_labels(labels)? };
    crate::write(
        folder.path().join(name),
        RecordsView::new(values, shape, &annotations)?,
        options,
    )?;
    Ok(std::fs::read(folder.path().join(name))?)
}

#[track_caller]
pub fn write<T: Element>(name: &str, shape: &[usize], values: &[T], labels: &[&str]) -> Vec<u8> {
    try_write(name, shape, values, labels, &WriteOptions::new()).unwrap()
}

/// The little-endian bytes of `values`.
pub fn bytes_of<T: Element>(values: &[T]) -> Vec<u8> {
    bytemuck::cast_slice(values).to_vec()
}
