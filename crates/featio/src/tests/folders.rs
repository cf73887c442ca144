//! Which files of a folder are read, in what order and under what names.

use super::*;
use crate::format::testing::{labels, warnings};
use crate::{Column, OnError, Warning};

/// Three MPF files of two records each, among files that hold no data.
fn set() -> Folder {
    let folder = Folder::new();
    for (name, first) in [("2.mpf", 1u8), ("10.MPF", 3), ("sub/1.mpf", 5)] {
        folder.put_array(&format!("set/{name}"), &[2, 1], &[first, first + 1], &["扼", "遏"]);
    }
    for clutter in ["README.txt", ".hidden.mpf", "__MACOSX/._2.mpf", "list.txt"] {
        folder.put(&format!("set/{clutter}"), "see set/2.mpf\n");
    }
    folder
}

/// Two clips of `width` values in the layer `layer`.
fn put_clips(folder: &Folder, layer: &str, width: usize) {
    for frame in ["000001", "000017"] {
        let name = format!("v/{frame}.{layer}");
        folder.put(&name, write("a.fc6", &[1, width, 1, 1, 1], &vec![0.5f32; width], &[]));
    }
}

#[test]
fn a_folder_is_walked_in_natural_order() {
    let records = set().read("set", &ReadOptions::new()).unwrap();
    assert_eq!(records.as_slice::<u8>(), Some(&[1, 2, 3, 4, 5, 6][..]));
    assert_eq!(records.columns().sources(), ["2.mpf", "10.MPF", "sub/1.mpf"]);
    assert_eq!(records.columns().source_ids(), [0, 0, 1, 1, 2, 2]);
    assert_says(warnings(&records), &["passed over 2 files"]);
}

#[test]
fn patterns_match_names_or_paths_in_any_letter_case() {
    let sources = |patterns: &[&str]| {
        let options =
            ReadOptions::new().globs(Vec::from_iter(patterns.iter().map(|&own| own.into())));
        set().read("set", &options).unwrap().columns().sources()
    };
    assert_eq!(sources(&["1*.mpf"]), ["10.MPF", "sub/1.mpf"]);
    assert_eq!(sources(&["2*", "sub/*"]), ["2.mpf", "sub/1.mpf"]);
}

#[test]
fn a_list_of_files_keeps_its_order_and_may_leave_out_the_layer() {
    let folder = set();
    let read = |list: String, options: ReadOptions| {
        options.files_from(folder.put("list", list)).read([""; 0]).unwrap()
    };
    let line = |name| format!("{}\r\n\r\n", folder.path(name).display());
    let listed = read(line("set/sub/1.mpf") + &line("set/2.mpf"), ReadOptions::new());
    assert_eq!(listed.columns().sources(), ["sub/1.mpf", "2.mpf"]);
    put_clips(&folder, "fc7", 5);
    assert_eq!(read(line("v/000017"), ReadOptions::new().layer("fc7")).shape(), [1, 5, 1, 1, 1]);
}

#[test]
fn layers_are_kinds_of_their_own() {
    let folder = Folder::new();
    put_clips(&folder, "fc6", 3);
    put_clips(&folder, "fc7", 5);
    assert_says(folder.read("v", &ReadOptions::new()).unwrap_err(), &["--layer"]);
    assert_says(folder.read("v", &ReadOptions::new().layer("fc8")).unwrap_err(), &["fc6, fc7"]);
    let kinds = ReadOptions::new().info([folder.path("v")], false).unwrap().kinds;
    let found = kinds.iter().map(|kind| (kind.layer.as_deref(), kind.videos, kind.records));
    assert_eq!(Vec::from_iter(found), [(Some("fc6"), Some(1), 2), (Some("fc7"), Some(1), 2)]);
}

#[test]
fn source_names_are_never_repeated() {
    let folder = set();
    let sources = |names: [&str; 2]| {
        ReadOptions::new().read(names.map(|name| folder.path(name))).unwrap().columns().sources()
    };
    assert_eq!(sources(["set/2.mpf", "set/2.mpf"]).len(), 2);
    for output in ["train.npz", "test.npz"] {
        folder.convert("set", output, &WriteOptions::new()).unwrap();
    }
    let stored = sources(["train.npz", "test.npz"]);
    assert_eq!([&stored[0], &stored[3]], ["train.npz/2.mpf", "test.npz/2.mpf"]);
}

#[test]
fn a_damaged_file_among_its_kind_is_never_passed_over() {
    let folder = Folder::with(&[("t/1.out", "oops\n"), ("t/2.out", "1 2\n")]);
    assert_says(folder.read("t", &ReadOptions::new()).unwrap_err(), &["t/1.out"]);
}

#[test]
fn a_table_with_a_flaw_is_an_error_among_tables() {
    let folder = Folder::with(&[("t/a.csv", "1.5,2\n"), ("t/b.out", "1.5 oops\n3.5 4 ? 5\n")]);
    assert_says(folder.read("t", &ReadOptions::new()).unwrap_err(), &["t/b.out"]);
}

#[test]
fn only_a_file_that_may_be_data_is_worth_a_warning() {
    let folder = set();
    let loud = || {
        let records = folder.read("set", &ReadOptions::new()).unwrap();
        Vec::from_iter(records.warnings().iter().filter(|own| !own.note).map(Warning::to_string))
    };
    folder.put("set/train.lst", "set/2.mpf 1 0\nset/10.MPF 17 1\n");
    folder.put("set/settings.json", r#"{"size": 2, "name": "set"}"#);
    assert_eq!(loud(), [""; 0]);
    folder.put("set/tenths.raw", 0.1f32.to_le_bytes().repeat(9));
    folder.put("set/words.out", "first 3\nsecond 4\n");
    folder.put("set/dump.bin", [0xff; 4].map(|byte| [0, byte, 0, byte]).concat());
    assert_says(loud().concat(), &["may hold data", "dump.bin", "tenths.raw", "words.out"]);
}

#[test]
fn data_that_only_lacks_its_type_is_an_error() {
    let folder = set();
    folder.put("set/more.bin", write("a.fbin", &[3, 2], &[0.5f32; 6], &[]));
    let refusal = folder.read("set", &ReadOptions::new()).unwrap_err();
    assert_says(refusal, &["more.bin", "--glob", "--from fbin"]);
    let rest = folder.read("set", &ReadOptions::new().on_error(OnError::Skip)).unwrap();
    assert_says(warnings(&rest), &["may hold data", "more.bin"]);
}

#[test]
fn the_fallback_beats_a_guess_that_a_dump_is_text() {
    let folder = Folder::with(&[("d/README", "Made by a kernel.\n")]);
    // The bytes of the last two spell `333?` and `3333`.
    let values = [0.1f32, 0.7, f32::from_le_bytes(*b"3333")];
    for (name, value) in ["d/a.bin", "d/b.out", "d/c.raw"].into_iter().zip(values) {
        folder.put(name, value.to_le_bytes());
    }
    let options = ReadOptions::new().fallback("raw-f32");
    assert_eq!(folder.read("d", &options).unwrap().as_slice(), Some(&values[..]));
    assert_eq!(folder.read("d/b.out", &options).unwrap().as_slice(), Some(&values[1..2]));
}

#[test]
fn a_pointer_or_a_page_is_named_under_any_extension_and_option() {
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:ab12\nsize 31457280\n";
    let page = "\n<!DOCTYPE html>\n<html><body>Quota exceeded 1 2</body></html>\n";
    let extensions = crate::formats().iter().flat_map(|format| format.extensions.iter().copied());
    let named = ReadOptions::new();
    let others = [
        named.clone().format("raw-u8"),
        named.clone().fallback("raw-u8"),
        named.clone().label_column(Column::Index(0)),
    ];
    for (text, says) in [(pointer, "Git LFS"), (page, "web page")] {
        for extension in extensions.clone().chain(["zip", "tar.gz", "bin"]) {
            let name = format!("a.{extension}");
            let folder = Folder::with(&[(&name, text)]);
            assert_says(folder.read(&name, &named).unwrap_err(), &[&name, says]);
        }
        let folder = set();
        folder.put("a.bin", text);
        others
            .iter()
            .for_each(|options| assert_says(folder.read("a.bin", options).unwrap_err(), &[says]));
        folder.put("set/3.mpf", text);
        assert_says(folder.read("set", &named).unwrap_err(), &["3.mpf", says]);
    }
}

#[test]
fn the_files_of_other_programs_are_named_with_a_way_out() {
    let cases: [(&str, &[u8], &str); 8] = [
        ("a.npy", b"SQLite format 3\0\x10\0\x01\x01", "sqlite3 "),
        ("a.mat", b"RDX3\nX\n\0\0\0\x03\0\x04", "Rscript "),
        ("a.pt", b"\x04\0\0\0\x01\0\0\0\x03\0\0\0V 1\x11\0\0\0torch.FloatTensor", "torchfile"),
        ("a.onnx", b"\x08\x07\x12\x07pytorch\x1a\0", "onnx.load"),
        ("a.data-00000-of-00001", b"\0\0\0\x3f\0\0\0\x3f", "load_checkpoint"),
        ("a.zip", b"Rar!\x1a\x07\x01\0", "unrar x"),
        ("a.pkl", b"7z\xbc\xaf\x27\x1c\0\x04", "7z x"),
        ("a.npy", b"\xff\xd8\xff\xe0\0\x10JFIF\0\x01\x01", "image/jpeg"),
    ];
    for (name, bytes, says) in cases {
        let folder = Folder::new();
        folder.put(name, bytes);
        assert_says(folder.read(name, &ReadOptions::new()).unwrap_err(), &[name, says]);
    }
    let store = Folder::with(&[("a.zarr/.zgroup", "{}"), ("a.zarr/x/0", "1 2\n")]);
    assert_says(store.read("a.zarr", &ReadOptions::new()).unwrap_err(), &["Zarr", "zarr.open"]);
}

#[test]
fn unlike_files_name_the_way_out() {
    let folder = set();
    let refusal = || folder.read("set", &ReadOptions::new()).unwrap_err();
    folder.put_array("set/3.mpf", &[1, 2], &[0u8, 0], &["扼"]);
    assert_says(refusal(), &["3.mpf", "(2,)", "2.mpf", "(1,)"]);
    folder.put_array("set/x.npy", &[1], &[0u8], &[]);
    assert_says(refusal(), &["mpf", "npy", "\n", "--glob"]);
}

#[test]
fn a_sound_file_is_not_damaged_because_of_its_neighbour() {
    let folder = Folder::new();
    folder.put("in/1.bin", write("a.mpf", &[1, 2], &[1f32, 2.0], &["a"]));
    folder.put("in/2.bin", write("a.npy", &[1, 2], &[1f32, 2.0], &[]));
    let kinds = ReadOptions::new().info([folder.path("in")], false).unwrap().kinds;
    assert_eq!(Vec::from_iter(kinds.iter().map(|kind| &kind.format)), ["mpf", "npy"]);
    let refused = folder.read("in", &ReadOptions::new()).unwrap_err();
    assert_says(refused, &["2.bin: it is npy, but ", "in/1.bin is mpf"]);
}

#[test]
#[cfg(unix)]
fn links_are_followed_but_not_in_circles() {
    let folder = set();
    std::os::unix::fs::symlink("..", folder.path("set/sub/up")).unwrap();
    std::fs::create_dir(folder.path("view")).unwrap();
    std::os::unix::fs::symlink("../set", folder.path("view/linked")).unwrap();
    assert_eq!(folder.read("view", &ReadOptions::new()).unwrap().len(), 6);
}

#[test]
#[cfg(unix)]
fn folders_that_are_each_linked_twice_do_not_take_for_ever() {
    let folder = Folder::with(&[("30/a.txt", "1\n")]);
    for level in 0..30 {
        std::fs::create_dir(folder.path(&level.to_string())).unwrap();
        for link in ["a", "b"] {
            let target = format!("../{}", level + 1);
            std::os::unix::fs::symlink(target, folder.path(&format!("{level}/{link}"))).unwrap();
        }
    }
    assert_says(folder.read("0", &ReadOptions::new()).unwrap_err(), &["more than 1000 ways"]);
}

#[test]
#[cfg(unix)]
fn skip_leaves_out_a_file_that_fails_half_way() {
    let rows: String = (0..600).map(|n| format!("w{n} {n} 1\n")).collect();
    let half_bad = format!("{rows}x oops 3\n{rows}");
    let folder =
        Folder::with(&[("d/1.txt", "a 1 2\n"), ("d/2.txt", &half_bad), ("d/3.txt", "b 3 4\n")]);
    std::os::unix::fs::symlink("gone", folder.path("d/4.txt")).unwrap();
    for threads in [1, 2, 9] {
        let options = ReadOptions::new().label_column(Column::Index(0)).on_error(OnError::Skip);
        let options = ReadOptions { piece_bytes: Some(500), ..options.threads(threads) };
        let records = folder.read("d", &options).unwrap();
        assert_eq!(floats(&records), [1.0, 2.0, 3.0, 4.0]);
        assert_eq!(labels(&records), ["a", "b"]);
        assert_eq!(records.warnings().len(), 2);
        assert_says(warnings(&records), &["d/2.txt: line 601", "\n", "d/4.txt"]);
    }
}
