//! Tests of C3D's files, and a builder of blobs that shares no code with the writer.

mod blob;
mod clips;
mod mean;

use std::fs;

use crate::format::testing::*;
use crate::{Element, ReadOptions};

/// The sizes that `shape` lacks at its end are 1.
fn blob<T: Element>(shape: &[i32], values: &[T]) -> Vec<u8> {
    let mut sizes = [1; 5];
    sizes[..shape.len()].copy_from_slice(shape);
    [bytes_of(&sizes), bytes_of(values)].concat()
}

/// 1, 2, 3 and so on.
fn counting(count: usize) -> Vec<f32> {
    (1..=count).map(|number| number as f32).collect()
}
