//! A small file cannot stand for endless values.

use super::*;
use crate::{ErrorKind, Rows};

/// A matrix of 8 GB, of which one value is stored.
const ONE_ENTRY: &str = "%%MatrixMarket matrix coordinate real general\n1000000 1000 1\n2 1 7\n";

#[test]
fn decoding_it_all_is_refused_by_its_header() {
    let folder = Folder::with(&[("a.mtx", ONE_ENTRY)]);
    let refused = folder.convert("a.mtx", "a.npy", &WriteOptions::new()).unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::Limit);
    assert_says(refused, &["a.mtx", "8000000000 bytes", "expansion limit", "--limit expansion="]);
    assert!(!ReadOptions::new().check([folder.path("a.mtx")], None).unwrap().ok);
}

#[test]
fn its_header_and_a_few_of_its_rows_can_be_read() {
    let folder = Folder::with(&[("a.mtx", ONE_ENTRY)]);
    let info = ReadOptions::new().info([folder.path("a.mtx")], false).unwrap();
    assert_eq!(info.kinds[0].shape, [1_000_000, 1000]);
    let rows = Rows::new(1, Some(2)).unwrap();
    let options = ReadOptions::new().rows(rows);
    assert_eq!(floats(&folder.read("a.mtx", &options).unwrap())[..2], [7.0, 0.0]);
    let last = ReadOptions::new().rows(Rows::new(999_998, None).unwrap());
    assert_eq!(folder.read("a.mtx", &last).unwrap().shape(), [2, 1000]);
    let picture = folder.path("a.png");
    let drawn = ReadOptions::new().preview([folder.path("a.mtx")], (0, Some(3)), picture, false);
    assert_eq!(drawn.unwrap().records, 3);
}

#[test]
fn the_limit_can_be_raised() {
    let folder = Folder::with(&[("a.mtx", ONE_ENTRY)]);
    let mut options = ReadOptions::new();
    options.limits.expansion = u64::MAX;
    let first = options.batches([folder.path("a.mtx")], 2).unwrap().next().unwrap().unwrap();
    assert_eq!(floats(&first)[1000], 7.0);
}
