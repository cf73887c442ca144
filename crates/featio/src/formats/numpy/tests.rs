use std::io::{Cursor, Write};

use crate::format::testing::*;
use crate::{ErrorKind, ReadOptions, Rows};

pub fn npy(descr: &str, shape: &str, values: &[u8]) -> Vec<u8> {
    let descr = if descr.starts_with('[') { descr.into() } else { format!("'{descr}'") };
    let text = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\0", &(text.len() as u16).to_le_bytes()[..], text.as_bytes(), values].concat()
}

fn integers(values: &[i64]) -> Vec<u8> {
    npy("<i8", &format!("({},)", values.len()), &bytes_of(values))
}

fn npz(members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// A CSR matrix with the entries 5 and 6, and the vector `x` beside it.
fn csr(shape: &[i64], indptr: &[i64], indices: &[i64]) -> Vec<u8> {
    npz(&[
        ("format.npy", npy("|S3", "()", b"csr")),
        ("shape.npy", integers(shape)),
        ("indptr.npy", integers(indptr)),
        ("indices.npy", integers(indices)),
        ("data.npy", integers(&[5, 6])),
        ("x.npy", integers(&[1, 2])),
    ])
}

fn key(key: &str) -> ReadOptions {
    ReadOptions::new().key(key)
}

#[test]
fn python_2_ends_the_sizes_with_an_l() {
    assert_values(&read("a.npy", &npy("<i2", "(1L, 2L)", b"\x01\0\x02\0")), &[1, 2], &[1i16, 2]);
}

#[test]
fn raw_pairs_of_bytes_are_not_taken_for_numbers() {
    assert_refused("a.npy", &npy("|V2", "(1,)", &[0; 2]), &ReadOptions::new(), &["bfloat16"]);
}

#[test]
fn a_shape_without_values_may_not_be_endless() {
    for shape in ["(1152921504606846976, 0)", "(0, 1152921504606846976)"] {
        let endless = npy("<f4", shape, &[]);
        let archive = npz(&[("x.npy", integers(&[1])), ("y.npy", endless.clone())]);
        for transpose in [false, true] {
            let options = ReadOptions::new().transpose(transpose);
            assert!(try_read("a.npy", &endless, &options).is_err());
            assert!(try_read("a.npz", &archive, &options.clone().key("y*")).is_err());
            assert!(try_read("a.npz", &archive, &options.key("x").label_key("y")).is_err());
        }
    }
}

#[test]
fn members_that_are_no_arrays_are_passed_over() {
    let file = npz(&[("notes.txt", b"1 2 3".into()), ("x", integers(&[7]))]);
    assert_values(&read("a.npz", &file), &[1], &[7i64]);
    assert_refused("a.npz", &file, &key("notes.txt"), &["no array"]);
}

#[test]
fn a_key_may_start_with_a_slash() {
    let file = npz(&[("/videos/a.npy", integers(&[1])), ("/videos/b.npy", integers(&[2]))]);
    for name in ["/videos/b", "videos/b"] {
        assert_values(&read_with("a.npz", &file, &key(name)), &[1], &[2i64]);
    }
    assert_eq!(read_with("a.npz", &file, &key("/videos/*")).columns().sources(), ["a", "b"]);
}

#[test]
fn nothing_may_follow_the_array_in_a_member() {
    for labels in [npy("<i2", "(1,)", b"ab!"), npy("|S2", "(1,)", b"ab!"), npy("|S0", "(1,)", b"!")]
    {
        let file = npz(&[("x.npy", integers(&[7])), ("y.npy", labels)]);
        assert_refused("a.npz", &file, &key("x").label_key("y"), &["1 byte too many"]);
    }
}

#[test]
fn labels_of_bytes_or_surrogates_follow_the_encoding() {
    let surrogates = bytes_of(&[0xdcb0u32, 0xdca1, 0xdcb0, 0xdca2]);
    for y in [npy("|S2", "(2,)", b"\xb0\xa1\xb0\xa2"), npy("<U2", "(2,)", &surrogates)] {
        let file = npz(&[("x.npy", integers(&[1, 2])), ("y.npy", y)]);
        let options = ReadOptions::new().label_key("y");
        let escaped = read_with("a.npz", &file, &options);
        assert_eq!(labels(&escaped), ["\\xb0\\xa1", "\\xb0\\xa2"]);
        assert!(warnings(&escaped).contains("--encoding"));
        assert_eq!(labels(&read_with("a.npz", &file, &options.encoding("gbk"))), ["啊", "阿"]);
    }
}

#[test]
fn the_names_of_members_follow_the_encoding() {
    let mut file = npz(&[("@1.npy", integers(&[1])), ("@2.npy", integers(&[2]))]);
    for (ascii, gbk) in [(b"@1.npy", b"\xb0\xa1"), (b"@2.npy", b"\xb0\xa2")] {
        while let Some(at) = memchr::memmem::find(&file, ascii) {
            file[at..at + 2].copy_from_slice(gbk);
        }
    }
    let sources = |options| read_with("a.npz", &file, &options).columns().sources();
    assert_eq!(sources(key("*")), ["\\xb0\\xa1", "\\xb0\\xa2"]);
    assert_eq!(sources(key("*").encoding("gbk")), ["啊", "阿"]);
}

#[test]
fn sparse_parts_must_fit_each_other() {
    assert_values(&read("a.npz", &csr(&[2, 2], &[0, 1, 2], &[1, 0])), &[2, 2], &[0i64, 5, 6, 0]);
    for (indptr, indices) in
        [([0, 2, 1], [0, 1]), ([0, 1, 9], [0, 1]), ([0, 1, 2], [0, 2]), ([0, 1, 2], [0, -1])]
    {
        let file = csr(&[2, 2], &indptr, &indices);
        assert_refused("a.npz", &file, &ReadOptions::new(), &["sparse matrix"]);
    }
}

#[test]
fn a_tiny_sparse_matrix_does_not_stand_for_endless_zeros() {
    let file = csr(&[1 << 27], &[0, 2], &[0, 1]);
    for options in [key("data"), key("d*"), key("x").label_key("data")] {
        assert_refused("a.npz", &file, &options, &["expansion limit"]);
    }
    let first_rows = ReadOptions::new().rows("0:3".parse::<Rows>().unwrap());
    assert_values(&read_with("a.npz", &file, &first_rows), &[3], &[5i64, 6, 0]);
}

#[test]
fn listing_stops_when_the_caller_asks() {
    // Without a stop, the key would be the error.
    let options = key("y").on_progress(|_, _| false);
    let error = try_read("a.npz", &npz(&[("x.npy", integers(&[1]))]), &options).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Interrupted);
}

/// The parts of a square matrix with an entry in each line, saved without `format`.
fn square(indices: &[i64], data: &[i64]) -> Vec<u8> {
    npz(&[
        ("data.npy", integers(data)),
        ("indices.npy", integers(indices)),
        ("indptr.npy", integers(&[0, 1, 2])),
        ("shape.npy", integers(&[2, 2])),
    ])
}

#[test]
fn a_square_matrix_of_unstated_order_is_refused_unless_it_is_symmetric() {
    let file = square(&[1, 0], &[5, 6]);
    let says = ["--key data/csr", "--key data/csc"];
    let error = assert_refused("a.npz", &file, &ReadOptions::new(), &says);
    assert_eq!(error.kind(), ErrorKind::Ambiguous);
    assert_values(&read_with("a.npz", &file, &key("data/csr")), &[2, 2], &[0i64, 5, 6, 0]);
    assert_values(&read_with("a.npz", &file, &key("data/csc")), &[2, 2], &[0i64, 6, 5, 0]);
    assert_values(&read_with("a.npz", &file, &key("indptr")), &[3], &[0i64, 1, 2]);
    assert_values(&read("a.npz", &square(&[1, 0], &[5, 5])), &[2, 2], &[0i64, 5, 5, 0]);
}

#[test]
fn the_bfloat16_of_ml_dtypes_is_read() {
    let records = read("a.npy", &npy("<V2", "(2,)", b"\x80\x3f\x20\xc0"));
    assert_values(&records, &[2], &[1.0, -2.5].map(half::bf16::from_f32));
}

#[test]
fn a_damaged_member_does_not_block_the_others() {
    let file = npz(&[
        ("data.npy", integers(&[1])),
        ("indices.npy", integers(&[1])),
        ("shape.npy", b"\x93NUMPY".into()),
        ("objects.npy", npy("|O", "(1,)", b"\x80")),
        ("a\\b.npy", integers(&[7])),
        ("a/b.npy", integers(&[8])),
    ]);
    assert_values(&read_with("a.npz", &file, &key("a\\b")), &[1], &[7i64]);
    assert_values(&read_with("a.npz", &file, &key("a/b")), &[1], &[8i64]);
    assert_refused("a.npz", &file, &key("data"), &["\"shape\"", "cut short"]);
}

#[test]
fn bare_values_called_npy_are_told_how_to_be_read() {
    let dump = bytes_of(&[0.5f32; 6]);
    assert_refused("a.npy", &dump, &ReadOptions::new(), &["--from raw-f32", "--shape"]);
    assert_values(
        &read_with("a.npy", &dump, &ReadOptions::new().format("raw-f32")),
        &[6],
        &[0.5f32; 6],
    );
}

#[test]
fn a_rounded_integer_of_a_structured_array_has_its_place() {
    let mut rows = [0i64, 0].repeat(40_000);
    rows[2 * 39_000] = (1 << 60) + 1;
    let file = npy("[('n', '<i8'), ('x', '<f8')]", "(40000,)", &bytes_of(&rows));
    assert_refused("a.npy", &file, &ReadOptions::new(), &["record 39000", "\"n\"", "--dtype"]);
}

#[test]
fn a_sparse_matrix_is_written_as_its_parts() {
    let input =
        crate::Input::from_reader("a.npz", Cursor::new(csr(&[3, 9], &[0, 1, 1, 2], &[8, 2])));
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("b.npz");
    key("data").sparse(true).convert([input], &path, &crate::WriteOptions::new()).unwrap();
    assert_values(&key("indptr").read([&path]).unwrap(), &[4], &[0, 1, 1, 2]);
    assert_values(&key("indices").read([&path]).unwrap(), &[2], &[8, 2]);
}

#[test]
fn unlike_arrays_in_one_file_are_a_sound_container() {
    let file = [npy("|u1", "(2, 1)", &[7, 8]), integers(&[0, 1])].concat();
    assert_refused("a.npy", &file, &ReadOptions::new(), &["--key"]);
    assert_eq!(labels(&read_with("a.npy", &file, &key("0").label_key("1"))), ["0", "1"]);
    let input = crate::Input::from_reader("a.npy", Cursor::new(file));
    assert!(ReadOptions::new().check([input], None).unwrap().ok);
}
