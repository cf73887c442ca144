use super::*;

const CAFFE: &[u8] = b"\x08\x01\x10\x03\x18\x01\x20\x02\x2a";
const VOLUME: &[u8] = b"\x08\x01\x10\x03\x18\x02\x20\x01\x28\x01\x32";

/// A message in which six packed values stand between other fields.
fn message(before: &[u8], after: &[u8]) -> Vec<u8> {
    [before, b"\x18", &bytes_of(&counting(6)), after].concat()
}

#[test]
fn both_schemas_are_read_and_written() {
    for (fields, shape) in [(CAFFE, &[1, 3, 1, 2][..]), (VOLUME, &[1, 3, 2, 1, 1])] {
        assert_values(&read("a.binaryproto", &message(fields, b"")), shape, &counting(6));
        assert_eq!(write("b.binaryproto", shape, &counting(6), &[]), message(fields, b""));
    }
}

#[test]
fn the_shape_may_be_a_field_of_its_own() {
    let file = message(b"\x2a", b"\x3a\x04\x0a\x02\x02\x03");
    assert_values(&read("a.binaryproto", &file), &[2, 3], &counting(6));
}

#[test]
fn three_axes_are_written_as_one_picture() {
    assert_eq!(write("a.binaryproto", &[3, 1, 2], &counting(6), &[]), message(CAFFE, b""));
}

#[test]
fn a_shape_is_held_to_the_values_and_to_the_rank_limit() {
    let many_axes = [&b"\x3a\x2a\x0a\x28\x06"[..], &[1; 39]].concat();
    for (file, words) in [
        (message(b"\x2a", &many_axes), "rank limit"),
        (message(b"\x08\xff\xff\xff\xff\x07\x10\x03\x18\x01\x20\x02\x2a", b""), "and it has 6"),
        (message(CAFFE, b"").repeat(2), "needs 6 values, and it has 12"),
    ] {
        assert_refused("a.binaryproto", &file, &ReadOptions::new(), &[words]);
    }
}
