//! Tests of CASIA's formats, and builders of their files that share no code with the writers.

mod dgrl;
mod gnt;
mod mpf;
mod pot;

use std::io::Cursor;

use crate::format::testing::*;
use crate::{Input, ReadOptions, Records, WriteOptions};

/// 扼, 遏 and 鄂, which follow each other in GBK.
const CODES: [&[u8]; 3] = [b"\xb6\xf3", b"\xb6\xf4", b"\xb6\xf5"];

fn padded(bytes: &[u8], len: usize) -> Vec<u8> {
    [bytes, &vec![0; len - bytes.len()]].concat()
}

/// The bytes of the file `output` that a file `input` of these bytes is converted to.
fn converted(input: &str, bytes: &[u8], output: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let input = Input::from_reader(input, Cursor::new(bytes.to_vec()));
    let output = folder.path().join(output);
    ReadOptions::new().convert([input], &output, &WriteOptions::new()).unwrap();
    std::fs::read(output).unwrap()
}

/// The bytes of the file `name` that the records are written to.
fn written(name: &str, records: &Records) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    crate::write(folder.path().join(name), records.view(), &WriteOptions::new()).unwrap();
    std::fs::read(folder.path().join(name)).unwrap()
}

fn shapes(records: &Records) -> Vec<Vec<usize>> {
    records.extents().map(|(shape, _)| shape).collect()
}
