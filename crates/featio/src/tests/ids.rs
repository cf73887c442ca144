//! Ids and fields, on their way from any input to the records.

use super::*;
use crate::format::testing::{assert_values, warnings};
use crate::{ClassList, Input, MemoryArray, Rows, Shard, SmallArray};

fn ids(records: &Records) -> String {
    records.columns().ids().expect("the records have ids").join(" ")
}

fn vectors(all: &[(&str, &[u8])]) -> Input {
    let held = |(name, values): &(&str, &[u8])| {
        ((*name).to_owned(), MemoryArray::new(values.to_vec(), &[values.len()]).unwrap())
    };
    Input::from_arrays("vectors", all.iter().map(held))
}

#[test]
fn each_vector_under_a_pattern_is_one_record() {
    let options = ReadOptions::new().key("*/x").label_key("*/y").fields(vec!["*/box".to_owned()]);
    let input = vectors(&[
        ("a/x", &[1, 2]),
        ("a/y", &[5]),
        ("a/box", &[0, 1, 2]),
        ("b/x", &[3, 4]),
        ("b/y", &[6]),
        ("b/box", &[3, 4, 5]),
    ]);
    let records = options.read([input]).unwrap();
    assert_values(&records, &[2, 2], &[1u8, 2, 3, 4]);
    assert_eq!(ids(&records), "a b");
    assert_eq!(records.columns().targets(), Some(SmallArray::list(vec![5u8, 6])));
    let boxes = SmallArray::Numbers(vec![2, 3], vec![0u8, 1, 2, 3, 4, 5].into());
    assert_eq!(records.columns().field("box"), Some(&boxes));
}

#[test]
fn vectors_of_several_lengths_are_records_of_varying_shape() {
    let records =
        ReadOptions::new().key("*").read([vectors(&[("a", &[1, 2]), ("b", &[3])])]).unwrap();
    assert_eq!(Vec::from_iter(records.extents()), [(vec![2], 0..2), (vec![1], 2..3)]);
}

#[test]
fn each_vector_of_a_folder_is_one_record() {
    // Many files of one size take a short cut, and few do not.
    for count in [2, 9] {
        let folder = Folder::new();
        (0..count).for_each(|at| folder.put_array(&format!("in/v{at}.npy"), &[2], &[at, 9u8], &[]));
        let records = folder.read("in", &ReadOptions::new()).unwrap();
        assert_values(
            &records,
            &[count.into(), 2],
            &Vec::from_iter((0..count).flat_map(|at| [at, 9])),
        );
        assert!(ids(&records).starts_with("v0 v1"));
    }
}

#[test]
fn listed_ids_stay_with_their_records() {
    let folder = Folder::with(&[
        ("in/a.csv", "label,x\ncat,1\ndog,2\n"),
        ("in/b.csv", "label,x\ncat,3\n"),
        ("ids", "id\r\np\r\nq\r\n\r\nr\r\n"),
    ]);
    let listed = ReadOptions { piece_bytes: Some(1), ..ReadOptions::new().ids(folder.path("ids")) };
    let ids_with = |options: ReadOptions| ids(&folder.read("in", &options).unwrap());
    assert_eq!(ids_with(listed.clone()), "p q r");
    assert_eq!(ids_with(listed.clone().rows(Rows::new(1, None).unwrap())), "q r");
    assert_eq!(ids_with(listed.clone().classes(ClassList::Labels(vec!["cat".into()]))), "p r");
    let shards = [0, 1].map(|index| ids_with(listed.clone().shard(Shard::new(index, 2).unwrap())));
    assert_eq!(shards, ["p q", "r"]);
}

#[test]
fn listed_ids_go_to_records_that_are_cut_anew() {
    let folder = Folder::with(&[("a.txt", "1 2 3 4\n"), ("ids", "p\nq\n")]);
    let listed = ReadOptions::new().ids(folder.path("ids"));
    assert_eq!(ids(&folder.read("a.txt", &listed.clone().shape(vec![-1, 2])).unwrap()), "p q");
    assert_says(folder.read("a.txt", &listed).unwrap_err(), &["ids: it lists 2 ids for 1 record"]);
}

#[test]
fn ids_that_only_some_files_have_are_not_dropped_in_silence() {
    let with_ids = || {
        let data = ("data".to_owned(), MemoryArray::new(vec![1u8], &[1, 1]).unwrap());
        Input::from_arrays("a", [data, ("ids".to_owned(), MemoryArray::strings(vec!["p".into()]))])
    };
    let without = || {
        Input::from_arrays(
            "b",
            [("data".to_owned(), MemoryArray::new(vec![2u8], &[1, 1]).unwrap())],
        )
    };
    for inputs in [[with_ids(), without()], [without(), with_ids()]] {
        assert_says(warnings(&ReadOptions::new().read(inputs).unwrap()), &["left out the ids"]);
    }
}
