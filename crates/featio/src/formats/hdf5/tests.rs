use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use rust_hdf5::H5File;

use crate::format::testing::*;
use crate::{ErrorKind, Input, ReadOptions, WriteOptions};

fn make(path: &Path, fill: impl FnOnce(&H5File)) -> PathBuf {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let file = H5File::options().no_locking().create(path).unwrap();
    fill(&file);
    file.close_no_sync().unwrap();
    path.to_owned()
}

fn bytes_made_by(fill: impl FnOnce(&H5File)) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::read(make(&folder.path().join("a.h5"), fill)).unwrap()
}

fn put(file: &H5File, name: &str, values: &[u8]) {
    let dataset = file.new_dataset::<u8>().shape([values.len() as u64]).create(name).unwrap();
    dataset.write_raw(values).unwrap();
}

/// Groups `g0` to `g{levels}`, each with the links `a` and `b` to the next. The last holds `x`.
fn groups_linked_twice(levels: usize) -> Vec<u8> {
    bytes_made_by(|file| {
        put(file, "data", &[1, 2]);
        let groups: Vec<_> =
            (0..=levels).map(|level| file.create_group(&format!("g{level}")).unwrap()).collect();
        put(file, &format!("g{levels}/x"), &[7]);
        for (level, group) in groups[..levels].iter().enumerate() {
            group.link("a", &format!("/g{}", level + 1)).unwrap();
            group.create_soft_link("b", &format!("/g{}", level + 1)).unwrap();
        }
    })
}

#[test]
fn groups_that_are_each_linked_twice_block_only_a_pattern() {
    let bytes = groups_linked_twice(30);
    let mut options = ReadOptions::new();
    options.limits.expansion = 100;
    assert_values(&read_with("a.h5", &bytes, &options), &[2], &[1u8, 2]);
    let deep = options.clone().key(format!("g0/{}x", "b/a/".repeat(15)));
    assert_values(&read_with("a.h5", &bytes, &deep), &[1], &[7u8]);
    assert_refused("a.h5", &bytes, &options.key("*/x"), &["expansion limit of 100"]);
}

#[test]
fn a_few_groups_that_are_linked_twice_give_every_name() {
    let records = read_with("a.h5", &groups_linked_twice(3), &ReadOptions::new().key("*/x"));
    assert_eq!(records.len(), 8 + 4 + 2 + 1);
}

#[test]
fn listing_stops_when_the_caller_asks() {
    let calls = AtomicUsize::new(0);
    let options =
        ReadOptions::new().on_progress(move |_, _| calls.fetch_add(1, Ordering::Relaxed) < 20);
    let input = Input::from_reader("a.h5", std::io::Cursor::new(groups_linked_twice(30)));
    assert_eq!(options.arrays(input).unwrap_err().kind(), ErrorKind::Interrupted);
}

#[test]
fn soft_links_in_a_circle_block_nothing_else() {
    let bytes = bytes_made_by(|file| {
        put(file, "data", &[3]);
        file.create_soft_link("a", "/b").unwrap();
        file.create_soft_link("b", "a").unwrap();
    });
    assert_values(&read("a.h5", &bytes), &[1], &[3u8]);
    assert_refused("a.h5", &bytes, &ReadOptions::new().key("a"), &["circle"]);
}

#[test]
fn a_link_out_of_the_folder_is_refused_and_blocks_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    make(&folder.path().join("private/p.h5"), |file| put(file, "secret", &[9]));
    let path = make(&folder.path().join("in/a.h5"), |file| {
        put(file, "data", &[1]);
        file.create_external_link("out", "../private/p.h5", "/").unwrap();
        file.create_soft_link("through", "/out/secret").unwrap();
    });
    assert_values(&ReadOptions::new().read([&path]).unwrap(), &[1], &[1u8]);
    let listed = ReadOptions::new().arrays(&path).unwrap();
    assert_eq!(Vec::from_iter(listed.iter().map(|own| &own.name)), ["data", "out", "through"]);
    for key in ["out", "out/secret", "through", "*"] {
        let error = ReadOptions::new().key(key).read([&path]).unwrap_err().to_string();
        assert!(error.contains("p.h5") && error.contains("--allow-path"), "{error}");
    }
    let mut trusting = ReadOptions::new().key("through");
    trusting.allow_path.push(folder.path().join("private"));
    assert_values(&trusting.read([&path]).unwrap(), &[1], &[9u8]);
}

fn never_written(shape: [u64; 2], chunk: [u64; 2]) -> Vec<u8> {
    bytes_made_by(|file| {
        let dataset = file.new_dataset::<u8>().shape(shape).chunk(&chunk).resizable().deflate(1);
        dataset.fill_value(5).create("data").unwrap();
    })
}

#[test]
fn a_huge_dataset_that_was_never_written_is_listed_but_not_read_whole() {
    let bytes = never_written([1 << 40, 4], [16, 4]);
    assert_eq!(arrays("a.h5", &bytes)[0].shape, Some(vec![1 << 40, 4]));
    let first = ReadOptions::new().rows("0:1".parse::<crate::Rows>().unwrap());
    assert_values(&read_with("a.h5", &bytes, &first), &[1, 4], &[5u8; 4]);
    assert_refused("a.h5", &bytes, &ReadOptions::new(), &["limit"]);
    let in_columns = never_written([1 << 20, 1 << 20], [1 << 20, 1]);
    assert_refused("a.h5", &in_columns, &first, &["expansion limit"]);
}

#[test]
fn countless_tiny_chunks_are_over_the_expansion_limit() {
    let bytes = never_written([100, 1 << 20], [1, 1]);
    assert_refused("a.h5", &bytes, &ReadOptions::new(), &["chunks", "expansion limit"]);
}

#[test]
fn only_padding_may_follow_the_end() {
    let whole = write("a.h5", &[2], &[1u8, 2], &[]);
    for user_block in [&[][..], &[b'#'; 512]] {
        let padded = [user_block, &whole, &[0; 98], b"\r\n"].concat();
        assert_values(&read("a.h5", &padded), &[2], &[1u8, 2]);
        let place = format!("byte {}", user_block.len() + whole.len());
        let longer = [&padded[..], b"x"].concat();
        assert_refused("a.h5", &longer, &ReadOptions::new(), &[&place, "101 bytes follow"]);
    }
}

#[test]
fn strings_that_are_not_utf8_are_escaped_or_decoded() {
    let mut bytes = bytes_made_by(|file| {
        put(file, "data", &[1, 2]);
        file.write_vlen_strings_ascii("y", &["<1>", "<2>"]).unwrap();
    });
    for (mark, gbk) in [(b"<1>", b"\xd2\xbb."), (b"<2>", b"\xb6\xfe.")] {
        let at = bytes.windows(3).position(|own| own == mark).unwrap();
        bytes[at..at + 3].copy_from_slice(gbk);
    }
    let options = ReadOptions::new().label_key("y");
    let records = read_with("a.h5", &bytes, &options);
    assert_eq!(labels(&records)[1], "\\xb6\\xfe.");
    assert!(warnings(&records).contains("--encoding"));
    assert_eq!(labels(&read_with("a.h5", &bytes, &options.encoding("gbk"))), ["一.", "二."]);
}

#[test]
fn a_video_reads_back_plain_or_deflated() {
    for compress in [false, true] {
        let options = WriteOptions::new().layout(crate::Layout::ActivityNet).compress(compress);
        let bytes = try_write("a.h5", &[3, 2], &[1i16, 2, 3, 4, 5, 6], &[], &options).unwrap();
        assert_values(&read("a.h5", &bytes), &[3, 2], &[1i16, 2, 3, 4, 5, 6]);
    }
}

#[test]
fn column_names_survive() {
    for (output, names) in
        [("a.h5", "height,größe"), ("a.h5", "x"), ("a.mat", "height,größe"), ("a.mat", "x")]
    {
        let folder = tempfile::tempdir().unwrap();
        let [first, middle, last] = ["a.csv", output, "b.csv"].map(|name| folder.path().join(name));
        let row = Vec::from_iter(names.split(',').map(|_| "1")).join(",");
        std::fs::write(&first, format!("{names}\n{row}\n{row}\n")).unwrap();
        ReadOptions::new().convert([&first], &middle, &WriteOptions::new()).unwrap();
        ReadOptions::new().convert([&middle], &last, &WriteOptions::new()).unwrap();
        assert_eq!(std::fs::read_to_string(last).unwrap().lines().next(), Some(names));
    }
}
