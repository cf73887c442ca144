//! Opening inputs in place.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;
use crate::{Array, ByteRanges, Container, ErrorKind, Input, Item};

fn numbers(container: &Container, name: &str) -> Box<Array> {
    let Item::Numbers(array) = container.get(name).unwrap() else {
        panic!("{name} is not numbers")
    };
    array
}

/// Bytes in memory, and how many of them were asked for.
struct Counted(Vec<u8>, Arc<AtomicUsize>);

impl ByteRanges for Counted {
    fn size(&self) -> u64 {
        self.0.len() as u64
    }

    fn read_at(&self, offset: u64, into: &mut [u8]) -> std::io::Result<()> {
        self.1.fetch_add(into.len(), Ordering::Relaxed);
        into.copy_from_slice(&self.0[offset as usize..][..into.len()]);
        Ok(())
    }
}

#[test]
fn a_few_rows_cost_only_their_ranges() {
    let values = Vec::from_iter(0..1_000_000u32);
    for name in ["a.npy", "a.npz", "a.safetensors"] {
        let asked = Arc::new(AtomicUsize::new(0));
        let bytes = Counted(write(name, &[500_000, 2], &values, &[]), asked.clone());
        let array = numbers(&crate::open(Input::from_ranges(name, bytes)).unwrap(), "data");
        let taken = array.take(&[400_000, 3, 400_001]).unwrap();
        assert_eq!(taken.as_slice::<u32>().unwrap(), [800_000, 800_001, 6, 7, 800_002, 800_003]);
        assert!(asked.load(Ordering::Relaxed) < 600_000, "{name}: {asked:?}");
    }
}

#[test]
fn a_folder_names_its_arrays_by_their_files() {
    let folder = Folder::with(&[("in/b.csv", "1,2\n"), ("in/b.txt", "3 4\n")]);
    folder.put_array("in/deep/a.npy", &[1], &[5u8], &[]);
    folder.put_array("in/pets.npz", &[1], &[6u8], &["cat"]);
    let opened = crate::open(folder.path("in")).unwrap();
    let names = ["b.csv", "b.txt", "deep/a", "pets/data", "pets/label_ids", "pets/classes"];
    assert_eq!(opened.names().unwrap(), names);
    assert_eq!(numbers(&opened, "b.txt").read().unwrap().as_slice(), Some(&[3.0, 4.0][..]));
    assert_eq!(numbers(&opened, "pets/data").read().unwrap().as_slice(), Some(&[6u8][..]));
    assert_eq!(opened.get("pets").err().map(|error| error.kind()), Some(ErrorKind::NotFound));
}

#[test]
fn a_damaged_file_does_not_block_its_neighbours() {
    let folder = Folder::with(&[("in/bad.npz", "PK\x03\x04 cut short")]);
    folder.put_array("in/good.npz", &[1], &[5u8], &[]);
    let opened = crate::open(folder.path("in")).unwrap();
    assert_eq!(opened.names().unwrap(), ["bad", "good"]);
    assert_eq!(numbers(&opened, "good").shape(), [1]);
    assert_says(opened.get("bad").err().unwrap(), &["bad.npz", "damaged"]);
}

#[test]
fn a_file_that_changes_while_it_is_open_is_an_error() {
    let folder = Folder::new();
    folder.put_array("a.npy", &[100_000], &[5f32; 100_000], &[]);
    let array = numbers(&crate::open(folder.path("a.npy")).unwrap(), "data");
    folder.put_array("a.npy", &[100_001], &[6f32; 100_001], &[]);
    assert_says(array.rows(0..1).unwrap_err(), &["a.npy", "while it was read"]);
}
