//! Labels from a list, and from the names of files.

use super::*;
use crate::format::testing::{assert_values, labels, warnings};

#[test]
fn labels_come_from_a_list_however_it_was_saved() {
    let lists = [
        "Abuse/a.mp4,1\nb,0\ngone,1\n",
        "\u{feff}name;label\r\nin\\Abuse\\a.avi;1\r\n\r\n\"b\";0\r\ngone;1\r\n",
        "# videos\na 1\nNormal/b.npy   0\ngone 1",
        "Labels of the study, March\n\nsplit,file,label,note\ntest,a,1.0,\"x, y\"\ntest,b,0,\ntest,gone,1,z\n",
        "Study\nvideo_id,grade,note\na,+1,x\nb,0,y\ngone,1,z\n",
        "name label split\na 1 train\nb 0 test\ngone 1 test\n",
        ",clip,class\n0,a,1\n1,b,0\n2,gone,1\n",
    ];
    for list in lists {
        let folder = Folder::new();
        folder.put_array("in/Abuse/a.npy", &[1, 1], &[1u8], &[]);
        folder.put_array("in/Normal/b.npy", &[2, 1], &[2u8, 3], &[]);
        folder.put_array("in/Normal/ab.npy", &[2], &[9f64, 9.0], &[]);
        let options = ReadOptions::new().labels(folder.put("in/list.csv", list));
        let records = folder.read("in", &options).unwrap();
        assert_values(&records, &[3, 1], &[1u8, 2, 3]);
        assert_eq!(labels(&records), ["1", "0", "0"]);
        assert_eq!(records.columns().sources(), ["Abuse/a.npy", "Normal/b.npy"]);
        assert_says(warnings(&records), &["1 name with no source: gone"]);
        assert_says(warnings(&records), &["left out 1 source"]);
    }
}

#[test]
fn a_list_names_clips_by_their_video_and_must_name_something() {
    let folder = Folder::new();
    for name in ["v1/000001", "v1/000017", "v2/000001"] {
        folder.put_array(&format!("in/{name}.fc6"), &[1, 2, 1, 1, 1], &[1f32, 2.0], &[]);
    }
    let read = |list| folder.read("in", &ReadOptions::new().labels(folder.put("list", list)));
    assert_eq!(labels(&read("v1 a\nv2.avi b\n").unwrap()), ["a", "a", "b"]);
    assert_says(read("v3 a\n").unwrap_err(), &["names none"]);
    assert_says(read("v1 a\nv1 b\n").unwrap_err(), &["line 2", "two labels"]);
}

#[test]
fn labelled_files_that_give_whole_records_can_be_reshaped() {
    let folder = Folder::with(&[("in/a_C.txt", "1 2\n3 4\n"), ("in/b_C.txt", "5 6\n7 8\n")]);
    let read = |shape: &[i64]| {
        folder.read("in", &ReadOptions::new().label_regex("(.)_C").shape(shape.to_vec()))
    };
    let records = read(&[-1, 2, 2]).unwrap();
    assert_values(&records, &[2, 2, 2], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]);
    assert_eq!(labels(&records), ["a", "b"]);
    assert_says(read(&[-1, 8]).unwrap_err(), &["a_C.txt", "whole records"]);
}

#[test]
fn a_list_matches_accents_however_they_are_composed() {
    for (file, listed) in [("cafe\u{301}", "caf\u{e9}"), ("caf\u{e9}", "cafe\u{301}")] {
        let folder = Folder::with(&[(&*format!("in/{file}.txt"), "1 2\n")]);
        let options = ReadOptions::new().labels(folder.put("list", format!("{listed},x\n")));
        assert_eq!(labels(&folder.read("in", &options).unwrap()), ["x"]);
    }
}

#[test]
fn a_class_that_is_a_number_may_be_spelt_in_any_way() {
    let folder = Folder::with(&[("a.csv", "label,x\n1.0,5\n-1,6\n")]);
    let classes = crate::ClassList::Labels(vec!["+1".into(), "-1.0".into()]);
    let records = folder.read("a.csv", &ReadOptions::new().classes(classes)).unwrap();
    assert_eq!(records.columns().label_ids(), Some(vec![0, 1]));
}

#[test]
fn files_whose_columns_have_other_names_are_stacked_only_on_request() {
    let folder = Folder::with(&[("in/a.csv", "x,y\n1,2\n"), ("in/b.csv", "z,x\n3,4\n")]);
    let error = folder.read("in", &ReadOptions::new()).unwrap_err();
    assert_says(error, &["b.csv", "z, x", "x, y", "--ignore-names"]);
    let records = folder.read("in", &ReadOptions::new().ignore_names(true)).unwrap();
    assert_values(&records, &[2, 2], &[1.0, 2.0, 3.0, 4.0]);
}
