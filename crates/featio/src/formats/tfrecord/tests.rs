use super::checksum;
use crate::format::testing::*;
use crate::{ReadOptions, WriteOptions};

/// A field of protobuf that has a length.
fn field(number: u8, bytes: &[u8]) -> Vec<u8> {
    let mut field = vec![number << 3 | 2];
    prost::encoding::encode_varint(bytes.len() as u64, &mut field);
    [field, bytes.to_vec()].concat()
}

fn string(bytes: &[u8]) -> Vec<u8> {
    field(1, &field(1, bytes))
}

fn floats(values: &[f32]) -> Vec<u8> {
    field(2, &field(1, &bytes_of(values)))
}

/// Integers below 128 take one byte each.
fn integers(values: &[u8]) -> Vec<u8> {
    field(3, &field(1, values))
}

fn map<N: AsRef<[u8]>>(number: u8, named: &[(N, Vec<u8>)]) -> Vec<u8> {
    let entry = |(name, value): &(N, Vec<u8>)| {
        field(1, &[field(1, name.as_ref()), field(2, value)].concat())
    };
    field(number, &Vec::from_iter(named.iter().flat_map(entry)))
}

fn framed(payload: &[u8]) -> Vec<u8> {
    let length = (payload.len() as u64).to_le_bytes();
    [&length[..], &checksum(&length).to_le_bytes(), payload, &checksum(payload).to_le_bytes()]
        .concat()
}

fn example<N: AsRef<[u8]>>(named: &[(N, Vec<u8>)]) -> Vec<u8> {
    framed(&map(1, named))
}

fn sources(records: &crate::Records) -> Vec<String> {
    records.columns().sources.runs().map(|(source, _)| source.name.clone()).collect()
}

#[test]
fn the_checksum_is_a_masked_crc32c() {
    // The CRC-32C of these digits is 0xe3069283, by the catalogue of CRC algorithms.
    assert_eq!(checksum(b"123456789"), 0x2507_c60d_u32.wrapping_add(0xa282_ead8));
}

#[test]
fn the_record_that_cannot_be_read_is_named() {
    let sound = example(&[("x", floats(&[1.0, 2.0]))]);
    let mut changed = sound.clone();
    changed[sound.len() - 5] ^= 1;
    let cases: [(Vec<u8>, &[&str]); 6] = [
        (example(&[("y", floats(&[1.0, 2.0]))]), &["no feature \"x\""]),
        (example(&[("x", floats(&[1.0]))]), &["is f32 (1,)", "with f32 (2,)"]),
        (example(&[("x", integers(&[1, 2]))]), &["i64"]),
        (sound[..sound.len() - 1].to_vec(), &["cut short"]),
        (changed, &["checksum"]),
        (framed(b"\x09 a TensorBoard event"), &["no Example"]),
    ];
    for (second, words) in cases {
        let (bytes, words) = ([sound.clone(), second].concat(), [&["record 1 "], words].concat());
        assert_refused("a.tfrecord", &bytes, &ReadOptions::new().key("x"), &words);
    }
}

#[test]
fn a_length_may_look_like_another_format() {
    // As the first bytes of a file, these lengths spell the marks of lzma, zlib and a pickle.
    for length in [0x5d, 0x178, 0x9c78, 0x280] {
        let of_size = |size| example(&[("x", string(&vec![0; size]))]);
        let size = (length - 40..length).find(|&size| of_size(size).len() == length + 16).unwrap();
        assert_eq!(read("records", &of_size(size)).shape(), [1, size]);
    }
}

#[test]
fn a_pattern_takes_each_feature_with_its_labels() {
    let record = |first: f32, a: &[u8], b: &[u8]| {
        let (f_a, f_b) = (floats(&[first, first + 1.0]), floats(&[first + 2.0, first + 3.0]));
        example(&[("y_b", string(b)), ("f_b", f_b), ("f_a", f_a), ("y_a", string(a))])
    };
    let bytes = [record(1.0, b"p", b"r"), record(5.0, b"q", b"s")].concat();
    let records = read_with("a.tfrecord", &bytes, &ReadOptions::new().key("f_*").label_key("y_*"));
    assert_values(&records, &[4, 2], &[1f32, 2.0, 5.0, 6.0, 3.0, 4.0, 7.0, 8.0]);
    assert_eq!(sources(&records), ["a", "b"]);
    assert_eq!(labels(&records), ["p", "q", "r", "s"]);
}

#[test]
fn a_pattern_for_the_one_list_keeps_the_sequences_as_sources() {
    let sequence = |id: &[u8], steps: usize| {
        let list = field(1, &floats(&[1.0])).repeat(steps);
        framed(&[map(1, &[("id", string(id))]), map(2, &[("x", list)])].concat())
    };
    let bytes = [sequence(b"u", 2), sequence(b"v", 1)].concat();
    assert_eq!(sources(&read_with("a.tfrecord", &bytes, &ReadOptions::new().key("*"))), ["u", "v"]);
}

#[test]
fn thousands_of_features_are_sorted_through_a_temporary_file() {
    let record = |row: u8| {
        let feature = |index: usize| (format!("{index:04}"), string(&[row, index as u8]));
        example(&Vec::from_iter((0..3000).rev().map(feature)))
    };
    let bytes = Vec::from_iter((0..3).flat_map(record));
    let options = ReadOptions { piece_bytes: Some(64), ..ReadOptions::new().key("*") };
    let expected =
        (0..3000).flat_map(|index: usize| (0..3).flat_map(move |row| [row, index as u8]));
    assert_values(
        &read_with("a.tfrecord", &bytes, &options),
        &[9000, 2],
        &Vec::from_iter(expected),
    );
}

#[test]
fn of_two_features_of_one_name_the_later_counts() {
    let bytes = example(&[("x", integers(&[1])), ("w", integers(&[2])), ("x", integers(&[3]))]);
    for key in ["x", "x*"] {
        assert_values(
            &read_with("a.tfrecord", &bytes, &ReadOptions::new().key(key)),
            &[1, 1],
            &[3i64],
        );
    }
}

#[test]
fn names_and_labels_that_are_not_utf8_stay_apart() {
    let named: [(&[u8], _); 3] =
        [(b"f\xb0", integers(&[1])), (b"f\xb1", integers(&[2])), (b"y", string(b"\xb6\xfe"))];
    let bytes = example(&named);
    assert_eq!(
        sources(&read_with("a.tfrecord", &bytes, &ReadOptions::new().key("f*"))),
        ["\\xb0", "\\xb1"]
    );
    let options = ReadOptions::new().key("f\\xb1").label_key("y");
    let records = read_with("a.tfrecord", &bytes, &options);
    assert_values(&records, &[1, 1], &[2i64]);
    assert_eq!(labels(&records), ["\\xb6\\xfe"]);
    assert!(warnings(&records).contains("--encoding"));
    let options = options.key("*\\xb1").encoding("gbk");
    assert_eq!(labels(&read_with("a.tfrecord", &bytes, &options)), ["二"]);
}

#[test]
fn room_is_asked_for_each_entry_and_integer_but_not_for_the_bytes_of_a_string() {
    assert!(super::room::of_example(&field(1, &field(1, b"").repeat(1000))) > 64 * 1000);
    assert!(super::room::of_feature(&integers(&[1; 1000])) > 8 * 1000);
    assert!(super::room::of_feature(&string(&[1; 1000])) < 1000);
}

#[test]
fn videos_and_frames_are_kept() {
    let clips = ReadOptions::new()
        .read([concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/data/clips")])
        .unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.tfrecord");
    crate::write(&path, clips.view(), &WriteOptions::new()).unwrap();
    let again = ReadOptions::new().read([&path]).unwrap();
    assert_eq!((again.shape(), again.values()), (clips.shape(), clips.values()));
    assert_eq!(again.columns().frames().unwrap(), clips.columns().frames().unwrap());
    assert_eq!(sources(&again), sources(&clips));
}
