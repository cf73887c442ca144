//! An output replaces only what it is meant to.

use std::fs;

use super::*;
use crate::{Input, Per};

fn forced(format: &str) -> WriteOptions {
    WriteOptions::new().to(format).force(true)
}

/// `two.npz` has two labelled images, and `one.npz` has one.
fn with_images() -> Folder {
    let folder = Folder::new();
    folder.put_array("two.npz", &[2, 1, 1], &[1u8, 2], &["4", "5"]);
    folder.put_array("one.npz", &[1, 1, 1], &[3u8], &["6"]);
    folder
}

#[test]
fn a_folder_of_images_loses_its_old_images_and_keeps_the_users_files() {
    let folder = with_images();
    folder.convert("two.npz", "out", &WriteOptions::new().to("png")).unwrap();
    for own in ["out/train.py", "out/0/notes.txt", "out/src/00000001.png"] {
        folder.put(own, "mine");
    }
    let refused = folder.convert("one.npz", "out", &WriteOptions::new().to("png"));
    assert_says(refused.unwrap_err(), &["out: the output exists", "--force"]);
    folder.convert("one.npz", "out", &forced("png")).unwrap();
    let expected =
        "0/ 0/00000000.png 0/notes.txt classes.txt index.csv src/ src/00000001.png train.py";
    assert_eq!(folder.tree("out").join(" "), expected);
    assert_eq!(folder.text("out/classes.txt"), "6\n");
}

#[test]
fn an_index_that_is_not_featios_is_not_replaced() {
    let folder = with_images();
    folder.put("out/index.csv", "file,score\n00000000.png,1\n");
    let refused = folder.convert("one.npz", "out", &forced("png"));
    assert_says(refused.unwrap_err(), &["the folder holds other files"]);
    assert_eq!(folder.tree("out"), ["index.csv"]);
}

#[test]
fn a_database_is_replaced_without_the_files_beside_it() {
    let folder = with_images();
    folder.convert("two.npz", "db", &WriteOptions::new().to("lmdb")).unwrap();
    folder.put("db/lock.mdb", "stale");
    folder.put("db/src/train.py", "mine");
    folder.convert("one.npz", "db", &forced("lmdb")).unwrap();
    assert_eq!(folder.tree("db"), ["data.mdb", "src/", "src/train.py"]);
    let read = folder.read("db/data.mdb", &ReadOptions::new()).unwrap();
    assert_eq!(read.as_slice::<u8>(), Some(&[3][..]));
}

#[test]
fn a_list_may_lie_inside_the_folder_that_is_written() {
    let per_file = WriteOptions::new().per(Per::File).force(true);
    for options in [forced("png"), forced("lmdb"), per_file] {
        let folder = with_images();
        let options = options.labels_out(folder.path("out/labels.txt"));
        for (input, labels) in [("two.npz", "4\n5\n"), ("one.npz", "6\n")] {
            folder.convert(input, "out", &options).unwrap();
            assert_eq!(folder.text("out/labels.txt"), labels);
        }
    }
}

#[test]
fn two_spellings_of_one_path_are_not_two_outputs() {
    let folder = with_images();
    fs::create_dir(folder.path("sub")).unwrap();
    let options = WriteOptions::new().force(true).labels_out(folder.path("sub/../a.npy"));
    assert_says(folder.convert("two.npz", "a.npy", &options).unwrap_err(), &["two outputs"]);
    assert!(!folder.path("a.npy").exists());
}

#[test]
#[cfg(unix)]
fn what_is_replaced_keeps_its_permissions() {
    use std::os::unix::fs::PermissionsExt;

    let per_file = WriteOptions::new().per(Per::File).force(true);
    let outputs = [
        ("a.npy", forced("npy"), &[("a.npy", 0o440)][..]),
        ("db", forced("lmdb"), &[("db", 0o700), ("db/data.mdb", 0o600)]),
        ("images", forced("png"), &[("images/0", 0o710), ("images/0/00000000.png", 0o640)]),
        ("each", per_file, &[("each/two.npy", 0o600)]),
    ];
    for (output, options, modes) in outputs {
        let folder = with_images();
        folder.convert("two.npz", output, &options).unwrap();
        for &(name, mode) in modes {
            fs::set_permissions(folder.path(name), fs::Permissions::from_mode(mode)).unwrap();
        }
        folder.convert("two.npz", output, &options).unwrap();
        for &(name, mode) in modes {
            assert_eq!(folder.path(name).metadata().unwrap().permissions().mode() & 0o777, mode);
        }
    }
}

#[test]
fn no_file_that_a_run_reads_is_replaced() {
    let folder =
        Folder::with(&[("a.txt", "1 2\n"), ("list.txt", "a,cat\n"), ("bad.bin", "\0\u{1}")]);
    let path = |name| folder.path(name);
    let stream = || Input::from_reader("a.txt", &b"1 2\n"[..]).reading_from(path("a.txt"));
    let skipping = ReadOptions::new().on_error(crate::OnError::Skip);
    let runs = [
        (ReadOptions::new(), vec![stream()], "a.txt"),
        (ReadOptions::new().labels(path("list.txt")), vec![path("a.txt").into()], "list.txt"),
        (skipping, vec![path("a.txt").into(), path("bad.bin").into()], "bad.bin"),
    ];
    for (reading, inputs, output) in runs {
        let before = folder.text(output);
        let refused = reading.convert(inputs, path(output), &forced("npz"));
        assert_says(refused.unwrap_err(), &[output, "also an input"]);
        assert_eq!(folder.text(output), before);
    }
}

#[test]
fn an_image_folder_does_not_lose_a_file_that_is_an_input() {
    let folder = with_images();
    folder.convert("two.npz", "out", &forced("png")).unwrap();
    folder.put_array("plain.npy", &[1, 1, 1], &[3u8], &[]);
    // The new output has no classes, so the old list would go.
    let reading = ReadOptions::new().files_from(folder.put("out/classes.txt", ""));
    let refused = reading.convert([folder.path("plain.npy")], folder.path("out"), &forced("png"));
    assert_says(refused.unwrap_err(), &["classes.txt", "also an input"]);
}

#[test]
fn an_archive_is_not_written_under_the_name_of_its_index() {
    let folder = Folder::with(&[("a.txt", "1 2\n"), ("a.scp", "mine")]);
    let refused = folder.convert("a.txt", "a.scp", &WriteOptions::new().force(true));
    assert_says(refused.unwrap_err(), &["names no format that featio writes"]);
}

fn kinds_of(written: &Written) -> Vec<&'static str> {
    written.warnings.iter().map(|warning| warning.kind).collect()
}

#[test]
fn labels_that_an_option_asks_for_need_a_place() {
    let folder = Folder::with(&[("t.csv", "label,x\ncat,1\n")]);
    let asking = ReadOptions::new().label_regex("^t");
    let convert = |options: &WriteOptions| {
        asking.convert([folder.path("t.csv")], folder.path("t.npy"), options)
    };
    assert_says(convert(&WriteOptions::new()).unwrap_err(), &["npy cannot hold", "--labels-out"]);
    let beside = WriteOptions::new().labels_out(folder.path("labels.txt"));
    assert_eq!(kinds_of(&convert(&beside).unwrap()), [""; 0]);
    let unasked = folder.convert("t.csv", "u.npy", &WriteOptions::new()).unwrap();
    assert_eq!(kinds_of(&unasked), ["dropped-labels"]);
    assert_eq!(kinds_of(&folder.convert("t.csv", "u.npz", &WriteOptions::new()).unwrap()), [""; 0]);
}

#[test]
fn class_ids_are_not_written_without_their_names() {
    let folder = Folder::new();
    folder.put_array("words.npz", &[2, 1], &[1.0f32, 2.0], &["dog", "cat"]);
    folder.put_array("gap.npz", &[2, 1], &[1.0f32, 2.0], &["5", "\u{fffd}"]);
    let listing = WriteOptions::new().classes_out(folder.path("classes.txt"));
    assert_says(folder.convert("gap.npz", "a.libsvm", &listing).unwrap_err(), &["missing label"]);
    let refused = folder.convert("words.npz", "a.libsvm", &WriteOptions::new());
    assert_says(refused.unwrap_err(), &["--classes FILE", "--classes-out"]);
    assert_eq!(kinds_of(&folder.convert("words.npz", "a.libsvm", &listing).unwrap()), [""; 0]);
}

#[test]
fn a_formats_only_type_rounds_floats_and_changes_nothing_else() {
    let folder = Folder::new();
    folder.put_array("odd.npy", &[2, 1], &[1 << 24, (1i32 << 24) + 1], &[]);
    folder.put_array("huge.npy", &[1, 1], &[1e60], &[]);
    folder.put_array("tenth.npy", &[1, 1], &[0.1], &[]);
    folder.put_array("half.npy", &[1, 2], &[0.5, f64::NAN], &[]);
    let convert = |name| folder.convert(name, "a.fvecs", &forced("fvecs"));
    assert_says(convert("odd.npy").unwrap_err(), &["record 1", "16777217", "--dtype f32"]);
    assert_says(convert("huge.npy").unwrap_err(), &["infinity", "--dtype f32"]);
    folder.put("huge.txt", "1 1e60\n");
    assert_says(convert("huge.txt").unwrap_err(), &["--dtype"]);
    folder.put("odd.txt", "1 16777217\n");
    assert_says(convert("odd.txt").unwrap_err(), &["16777217", "--dtype f32"]);
    folder.put("large.txt", "0.1 16777218 3.4e12 123456789.5\n");
    assert_eq!(kinds_of(&convert("large.txt").unwrap()), [""; 0]);
    assert_eq!(kinds_of(&convert("tenth.npy").unwrap()), ["rounded-floats"]);
    assert_eq!(kinds_of(&convert("half.npy").unwrap()), [""; 0]);
    let asking = ReadOptions::new().dtype(crate::Dtype::F32);
    asking.convert([folder.path("odd.npy")], folder.path("a.fvecs"), &forced("fvecs")).unwrap();
}

#[test]
fn an_output_without_ids_fields_or_sparse_records_says_so() {
    let folder = Folder::new();
    let annotations = crate::Annotations::new(1).with_ids(["a"]).unwrap();
    let annotations = annotations.with_field("score", crate::SmallArray::list(vec![1u8])).unwrap();
    let write = |name: &str, annotations| {
        let records = crate::RecordsView::new(&[1u8], &[1, 1], annotations).unwrap();
        kinds_of(&crate::write(folder.path(name), records, &WriteOptions::new()).unwrap())
    };
    assert_eq!(write("a.npy", &annotations), ["dropped-ids", "dropped-fields"]);
    assert_eq!(write("a.npz", &annotations), [""; 0]);
    let like_sources = annotations.clone().with_sources(["a.npy"]).unwrap();
    assert_eq!(write("b.npy", &like_sources), ["dropped-fields"]);
    let sparse = ReadOptions::new().sparse(true);
    let refused =
        sparse.convert([folder.path("a.npy")], folder.path("c.npy"), &WriteOptions::new());
    assert_says(refused.unwrap_err(), &["npy cannot hold sparse records", "npz"]);
}
