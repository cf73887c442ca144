//! `--sparse`, whatever the format.

use super::*;
use crate::format::testing::read_with;
use crate::{Input, MemoryArray, Positions, Rows};

fn assert_stored(
    records: &Records,
    shape: [usize; 2],
    starts: &[usize],
    columns: &[i64],
    values: &[f64],
) {
    let positions = records.columns().positions().expect("the records are sparse");
    assert_eq!(
        (&records.shape()[..], positions.starts(), positions.columns()),
        (&shape[..], starts, columns)
    );
    assert_eq!(floats(records), values);
}

/// Three rows of `width` values. The first has column 5 twice, and the second is empty.
fn matrix(width: usize) -> Input {
    let positions = Positions::new(vec![0, 3, 3, 4], vec![5, 1, 5, 0]).unwrap();
    let matrix = MemoryArray::sparse(vec![1.0, 2.0, 3.0, 4.0].into(), positions, width);
    Input::from_arrays("matrix", [("data".to_owned(), matrix)])
}

#[test]
fn a_dense_matrix_loses_its_zeros() {
    let records = read_with("a.txt", b"0 2 0\n0 0 0\n3 0 4\n", &ReadOptions::new().sparse(true));
    assert_stored(&records, [3, 3], &[0, 1, 1, 3], &[1, 0, 2], &[2.0, 3.0, 4.0]);
}

#[test]
fn a_sparse_matrix_is_never_made_dense() {
    let width = 1 << 40;
    for piece_bytes in [None, Some(1)] {
        let sparse = ReadOptions { piece_bytes, ..ReadOptions::new().sparse(true) };
        assert_stored(
            &sparse.read([matrix(width)]).unwrap(),
            [3, width],
            &[0, 2, 2, 3],
            &[1, 5, 0],
            &[2.0, 4.0, 4.0],
        );
        let last = sparse.rows(Rows::new(1, None).unwrap()).read([matrix(width)]).unwrap();
        assert_stored(&last, [2, width], &[0, 0, 1], &[0], &[4.0]);
    }
}

#[test]
fn a_matrix_too_large_to_be_dense_names_the_option() {
    assert_says(crate::read(matrix(1 << 40)).unwrap_err(), &["limit", "--sparse"]);
    let mut small = ReadOptions::new();
    small.limits.memory = Some(1000);
    assert_says(small.read([matrix(100)]).unwrap_err(), &["memory limit", "--sparse"]);
}
