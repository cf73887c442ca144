//! PyTorch's files, put together from their description. Their pickles are in protocol 0.

use std::io::{Cursor, Write};

use half::f16;
use num_complex::Complex;
use zip::CompressionMethod;

use super::super::storages::LEGACY_MAGIC;
use super::*;
use crate::{Element, Records, Rows};

/// The class of a storage, the bytes of one value, and the bytes of all.
type Storage = (&'static str, usize, Vec<u8>);

fn storage<T: Element>(class: &'static str, values: &[T]) -> Storage {
    (class, size_of::<T>(), bytes_of(values))
}

fn counting() -> Storage {
    storage("Float", &Vec::from_iter((0..24u8).map(f32::from)))
}

fn sizes(sizes: &[u64]) -> String {
    format!("({}t", String::from_iter(sizes.iter().map(|size| format!("I{size}\n"))))
}

/// How a pickle names the storage with the key 0.
fn id((class, size, bytes): &Storage) -> String {
    format!("(Vstorage\nctorch\n{class}Storage\nV0\nVcuda:0\nI{}\ntQ", bytes.len() / size)
}

fn view(id: &str, offset: u64, shape: &[u64], strides: &[u64]) -> String {
    let (shape, strides) = (sizes(shape), sizes(strides));
    format!("ctorch._utils\n_rebuild_tensor_v2\n({id}I{offset}\n{shape}{strides}I00\n}}tR")
}

fn whole(storage: &Storage) -> String {
    view(&id(storage), 0, &[(storage.2.len() / storage.1) as u64], &[1])
}

fn zip_of(members: &[(&str, &[u8])], method: CompressionMethod) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        let options = zip::write::SimpleFileOptions::default().compression_method(method);
        zip.start_file(name, options).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn zipped(object: &str, storage: &Storage) -> Vec<u8> {
    let pickle = format!("{object}.");
    let members =
        [("any/data.pkl", pickle.as_bytes()), ("any/data/0", &storage.2), ("any/version", b"3\n")];
    zip_of(&members, CompressionMethod::STORE)
}

fn legacy_of(object: &str, storages: &[(&str, &Storage)]) -> Vec<u8> {
    let keys = String::from_iter(storages.iter().map(|(key, _)| format!("V{key}\n")));
    let pickles = format!(".I1001\n.}}.{object}.({keys}l.");
    let mut file = [b"\x80\x02", LEGACY_MAGIC, pickles.as_bytes()].concat();
    for (_, (_, size, bytes)) in storages {
        file.extend(((bytes.len() / size) as u64).to_le_bytes());
        file.extend(bytes);
    }
    file
}

fn legacy(object: &str, storage: &Storage) -> Vec<u8> {
    legacy_of(object, &[("0", storage)])
}

/// Reads an object from both kinds of file, which must agree.
#[track_caller]
fn read_both(object: &str, storage: &Storage) -> Records {
    let [new, old] = [zipped, legacy].map(|layout| read("a.pt", &layout(object, storage)));
    assert_eq!((new.shape(), new.values()), (old.shape(), old.values()));
    new
}

#[test]
fn every_type_of_storage() {
    fn check<T: Element + PartialEq + std::fmt::Debug>(class: &'static str, values: [T; 2]) {
        let storage = storage(class, &values);
        assert_values(&read_both(&whole(&storage), &storage), &[2], &values);
    }
    check("Double", [0.1f64, -2.0]);
    check("Float", [0.1f32, -2.0]);
    check("Half", [f16::ONE, f16::MIN]);
    check("Long", [i64::MIN, 2]);
    check("Int", [i32::MIN, 2]);
    check("Short", [i16::MIN, 2]);
    check("Char", [i8::MIN, 2]);
    check("Byte", [255u8, 2]);
    check("Bool", [true, false].map(crate::base::values::Bool::from));
    check("BFloat16", [0x3fc0, 0xc000].map(half::bf16::from_bits));
    check("ComplexFloat", [Complex::new(0.1f32, -2.0), Complex::I]);
    check("ComplexDouble", [Complex::new(0.1f64, -2.0), Complex::I]);
}

#[test]
fn the_third_version_names_its_type() {
    let untyped = storage("Untyped", &[1u8, 0, 0, 1]);
    let tensor = view(&id(&untyped), 0, &[2], &[1]).replace("v2", "v3");
    let tensor = tensor.replace("}tR", "}ctorch\nuint16\ntR");
    assert_values(&read_both(&tensor, &untyped), &[2], &[1u16, 256]);
}

#[test]
fn negated_and_conjugated_views_are_refused() {
    for (flag, cause) in [("neg", "negated"), ("conj", "conjugated")] {
        let view = whole(&counting()).replace("}tR", &format!("}}(V{flag}\nI01\ndtR"));
        for layout in [zipped, legacy] {
            assert_refused("a.pt", &layout(&view, &counting()), &ReadOptions::new(), &[cause]);
        }
    }
}

#[test]
fn storages_follow_in_the_order_of_their_list_even_if_one_is_unreadable() {
    let (first, second) = (storage("Short", &[1i16, 2]), storage("ComplexFloat", &[0u64]));
    let object = format!("(Vlayer.0\n({}{}ld", whole(&first), whole(&second).replace("V0", "V1"));
    let file = legacy_of(&object, &[("1", &second), ("0", &first)]);
    assert_values(&read_with("a.pt", &file, &key("layer.0/0")), &[2], &[1i16, 2]);
}

#[test]
fn a_tensor_is_a_view_of_its_storage() {
    let storage = counting();
    let id = id(&storage);
    let check = |tensor: String, shape: &[usize], values: &[u8]| {
        let values = Vec::from_iter(values.iter().map(|&value| f32::from(value)));
        assert_values(&read_both(&tensor, &storage), shape, &values);
    };
    check(
        view(&id, 0, &[2, 2, 3], &[1, 12, 4]),
        &[2, 2, 3],
        &[0, 4, 8, 12, 16, 20, 1, 5, 9, 13, 17, 21],
    );
    check(view(&id, 5, &[2, 2], &[12, 2]), &[2, 2], &[5, 7, 17, 19]);
    check(view(&id, 4, &[3, 2], &[0, 1]), &[3, 2], &[4, 5, 4, 5, 4, 5]);
    check(view(&id, 23, &[], &[]), &[1], &[23]);
    check(view(&id, 99, &[0, 4], &[4, 1]), &[0, 4], &[]);
    let inner = view(&id, 1, &[2], &[1]);
    check(format!("ctorch._utils\n_rebuild_parameter\n({inner}I01\n}}tR"), &[2], &[1, 2]);
    for layout in [zipped, legacy] {
        let file = layout(&view(&id, 1, &[24], &[1]), &storage);
        assert_refused("a.pt", &file, &ReadOptions::new(), &["beyond its storage"]);
    }
}

#[test]
fn a_numpy_array_may_lie_beside_tensors() {
    let array = "cnumpy\n_frombuffer\n(S'\\x07'\ncnumpy\ndtype\n(Vu1\ntR(I1\ntVC\ntR";
    for layout in [zipped, legacy] {
        let file = layout(&format!("({}{array}l", whole(&counting())), &counting());
        assert_values(&read_with("a.pt", &file, &key("1")), &[1], &[7u8]);
    }
}

#[test]
fn an_old_storage_may_itself_be_a_view() {
    let id = id(&counting()).replace("tQ", "(Vview\nI10\nI4\nttQ");
    let file = legacy(&view(&id, 1, &[3], &[1]), &counting());
    assert_values(&read("a.pt", &file), &[3], &[11f32, 12.0, 13.0]);
}

#[test]
fn a_zip_may_be_deflated_and_big_endian() {
    let pickle = format!("{}.", whole(&storage("Short", &[0i16; 2])));
    let members =
        [("a/data.pkl", pickle.as_bytes()), ("a/byteorder", b"big"), ("a/data/0", &[0, 1, 1, 0])];
    assert_values(&read("a.pt", &zip_of(&members, CompressionMethod::DEFLATE)), &[2], &[1i16, 256]);
}

#[test]
fn an_ordinary_pickle_has_a_whole_file_for_each_storage() {
    let inner = legacy(&id(&counting()), &counting());
    let spelt = String::from_iter(inner.iter().map(|byte| format!("\\x{byte:02x}")));
    let call = format!("ctorch.storage\n_load_from_bytes\n(S'{spelt}'\ntR");
    let pickle = format!("(Vx\n{}d.", view(&call, 1, &[2], &[3]));
    assert_values(&read("a.pkl", pickle.as_bytes()), &[2], &[1f32, 4.0]);
}

#[test]
fn saves_in_a_row_count_as_a_list_though_their_keys_are_the_same() {
    let [first, second] = [1u8, 2].map(|value| storage("Byte", &[value]));
    let file = [legacy(&whole(&first), &first), legacy(&whole(&second), &second)].concat();
    let records = read_with("a.pt", &file, &key("*"));
    assert_values(&records, &[2, 1], &[1u8, 2]);
    assert_eq!(records.columns().sources(), ["0", "1"]);
}

#[test]
fn other_bytes_after_a_save_are_refused() {
    let tensor = whole(&counting());
    let file = legacy(&tensor, &counting());
    let words = ["3 bytes too many", &format!("byte {}", file.len())];
    assert_refused("a.pt", &[&file[..], b"abc"].concat(), &ReadOptions::new(), &words);
    let file = zipped(&format!("{tensor}.N"), &counting());
    assert_refused("a.pt", &file, &ReadOptions::new(), &["too many", "data.pkl"]);
}

#[test]
fn an_expanded_tensor_gives_some_rows_but_not_all() {
    let storage = storage("Byte", &[7u8; 1 << 16]);
    let file = zipped(&view(&id(&storage), 0, &[1 << 40, 1 << 16], &[0, 1]), &storage);
    assert_refused("a.pt", &file, &ReadOptions::new(), &["expansion limit"]);
    let first_rows = ReadOptions::new().rows("0:2".parse::<Rows>().unwrap());
    assert_values(&read_with("a.pt", &file, &first_rows), &[2, 1 << 16], &[7u8; 2 << 16]);
}

#[test]
fn an_expanded_tensor_does_not_give_endless_labels() {
    let storage = counting();
    let object = format!("({}{}l", whole(&storage), view(&id(&storage), 0, &[1 << 26], &[0]));
    let options = key("0").label_key("1");
    assert_refused("a.pt", &zipped(&object, &storage), &options, &["expansion limit"]);
}

#[test]
fn one_label_is_not_repeated_for_endless_rows() {
    let storage = counting();
    let object = format!("({}Vcat\nl", view(&id(&storage), 0, &[1 << 30, 1], &[0, 0]));
    for name in ["0", "0*"] {
        let options = key(name).label_key("1");
        assert_refused("a.pt", &zipped(&object, &storage), &options, &["expansion limit"]);
    }
}

#[test]
fn a_zip_is_one_file_whatever_its_name() {
    let file = zipped(&whole(&counting()), &counting());
    for extension in ["pt", "bin", "ckpt", "zip", "npz", "pkl", "pth.tar", "txt"] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(format!("a.{extension}"));
        std::fs::write(&path, &file).unwrap();
        for input in [&*path, folder.path()] {
            let records = ReadOptions::new().read([input]).unwrap();
            assert_eq!(records.values().as_bytes(), counting().2, "{extension}");
        }
    }
}

#[test]
fn a_zip_of_pickles_is_still_a_folder() {
    let members =
        [("set/data.pkl", &b"\x80\x02]K\x01a."[..]), ("set/more.pkl", b"\x80\x02]K\x02a.")];
    assert_values(&read("a.zip", &zip_of(&members, CompressionMethod::STORE)), &[2, 1], &[1i64, 2]);
}

#[test]
fn a_changed_value_fails_the_checksum_even_outside_the_view() {
    let storage = storage("Byte", b"values");
    let mut file = zipped(&view(&id(&storage), 0, &[2], &[1]), &storage);
    let start = memchr::memmem::find(&file, b"values").unwrap();
    file[start + 5] = b'!';
    assert_refused("a.pt", &file, &ReadOptions::new(), &["checksum"]);
}

#[test]
fn an_exported_program_is_not_walked_as_a_folder() {
    for version in ["model/.data/version", "model/version"] {
        let members =
            ["model/archive_version", "model/byteorder", version].map(|own| (own, &b"3\n"[..]));
        let file = zip_of(&members, CompressionMethod::STORE);
        assert_refused("model.pt2", &file, &ReadOptions::new(), &["PyTorch"]);
    }
}
