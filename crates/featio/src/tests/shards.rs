//! A part is kept only if the same inputs and options have made it.

use std::fs::{self, File};
use std::time::SystemTime;

use super::*;
use crate::select::PartRecord;
use crate::{Dtype, Input, Shard};

const PART: &str = "parts/part-0-of-2.npz";

fn write_part(folder: &Folder, index: u64, reading: ReadOptions, force: bool) -> Result<usize> {
    let reading = reading.shard(Shard::new(index, 2)?);
    let writing = WriteOptions::new().force(force);
    Ok(reading.convert([folder.path("in")], folder.path("parts"), &writing)?.files)
}

fn with_both_parts() -> Folder {
    let folder = Folder::with(&[("in/a.txt", "1 2\n"), ("in/b.txt", "3 4\n")]);
    for index in 0..2 {
        assert_eq!(write_part(&folder, index, ReadOptions::new(), false).unwrap(), 1);
    }
    folder
}

/// Gives the first input other values, of the same size.
fn change_input(folder: &Folder) {
    let file = File::options().write(true).open(folder.put("in/a.txt", "5 6\n")).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
}

#[test]
fn a_rerun_with_the_same_inputs_keeps_the_part_whatever_its_threads() {
    let folder = with_both_parts();
    assert_eq!(write_part(&folder, 0, ReadOptions::new().threads(3), false).unwrap(), 0);
}

#[test]
fn a_rerun_with_other_inputs_or_options_is_refused_until_it_is_forced() {
    let folder = with_both_parts();
    let refused = write_part(&folder, 0, ReadOptions::new().dtype(Dtype::U8), false);
    assert_says(refused.unwrap_err(), &["part-0-of-2.npz", "other options", "--force"]);
    change_input(&folder);
    let refused = write_part(&folder, 0, ReadOptions::new(), false);
    assert_says(refused.unwrap_err(), &["other inputs", "--force"]);
    assert_eq!(write_part(&folder, 0, ReadOptions::new(), true).unwrap(), 1);
    assert_eq!(write_part(&folder, 0, ReadOptions::new(), false).unwrap(), 0);
}

#[test]
fn a_new_file_in_the_input_outdates_every_part() {
    let folder = with_both_parts();
    folder.put("in/c.txt", "5 6\n");
    assert_says(write_part(&folder, 0, ReadOptions::new(), false).unwrap_err(), &["other inputs"]);
}

#[test]
fn parts_of_different_runs_do_not_read_as_one() {
    let folder = with_both_parts();
    change_input(&folder);
    write_part(&folder, 0, ReadOptions::new(), true).unwrap();
    let refused = folder.read("parts", &ReadOptions::new()).unwrap_err();
    assert_says(refused, &["part-1-of-2.npz", "other inputs than part-0-of-2.npz", "--glob"]);
    let as_they_are = ReadOptions::new().globs(vec!["part-*".into()]);
    assert_eq!(floats(&folder.read("parts", &as_they_are).unwrap()), [5.0, 6.0, 3.0, 4.0]);
}

#[test]
fn a_part_without_a_record_reads_but_is_not_taken_for_finished() {
    let folder = with_both_parts();
    let record = PartRecord::of(&folder.path(PART)).unwrap();
    let bytes = fs::read(folder.path(PART)).unwrap();
    fs::remove_file(folder.path(PART)).unwrap();
    let _ = fs::remove_file(PartRecord::path_for(&folder.path(PART)));
    folder.put(PART, bytes);
    assert_eq!(floats(&folder.read("parts", &ReadOptions::new()).unwrap()), [1.0, 2.0, 3.0, 4.0]);
    assert_says(write_part(&folder, 0, ReadOptions::new(), false).unwrap_err(), &["--force"]);

    // This is where the record lies on a file system without extended attributes.
    fs::write(PartRecord::path_for(&folder.path(PART)), record.to_json()).unwrap();
    assert_eq!(write_part(&folder, 0, ReadOptions::new(), false).unwrap(), 0);
}

#[test]
fn a_part_from_a_stream_is_never_taken_for_finished() {
    let folder = Folder::new();
    let write = |text: &'static str| {
        let input = Input::from_reader("a.txt", text.as_bytes());
        let reading = ReadOptions::new().shard(Shard::new(0, 1)?);
        reading.convert([input], folder.path("parts"), &WriteOptions::new())
    };
    write("1\n").unwrap();
    assert_says(write("2\n").unwrap_err(), &["--force"]);
}

#[test]
fn a_part_knows_the_files_that_its_input_names() {
    let folder = Folder::new();
    let archive = |value: &str| folder.put("feats.ark", format!("a [\n {value} ]\n"));
    let list = folder.put("feats.scp", format!("a {}:2\n", archive("1 2").display()));
    let write = || {
        let reading = ReadOptions::new().shard(Shard::new(0, 1)?);
        reading.convert([&list], folder.path("parts"), &WriteOptions::new())
    };
    assert_eq!([write().unwrap().files, write().unwrap().files], [1, 0]);
    archive("10 20");
    assert_says(write().unwrap_err(), &["feats.ark has changed", "--force"]);
}
