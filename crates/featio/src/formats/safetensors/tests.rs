use crate::ReadOptions;
use crate::format::testing::*;

fn file(json: &[u8], values: &[u8]) -> Vec<u8> {
    [&(json.len() as u64).to_le_bytes(), json, values].concat()
}

const PAIR: &[u8] = br#"{"x":{"dtype":"BF16","shape":[1,2],"data_offsets":[0,4]}}"#;

#[test]
fn bfloat16_is_the_upper_half_of_f32() {
    let records = read("a.safetensors", &file(PAIR, b"\x80\x3f\x20\xc0"));
    assert_values(&records, &[1, 2], &[1.0, -2.5].map(half::bf16::from_f32));
}

#[test]
fn the_tensors_must_fill_the_file() {
    let options = ReadOptions::new();
    assert_refused("a.safetensors", &file(PAIR, &[0; 3]), &options, &["cut short", "byte 68"]);
    assert_refused("a.safetensors", &file(PAIR, &[0; 5]), &options, &["too long", "byte 69"]);
}

#[test]
fn a_name_that_is_not_utf8_is_refused_with_its_place() {
    let mut bytes = file(PAIR, &[0; 4]);
    bytes[10] = 0xb0;
    assert_refused("a.safetensors", &bytes, &ReadOptions::new(), &["byte 10", "not UTF-8"]);
}

#[test]
fn many_tensors_count_against_the_memory_limit() {
    let tensor = |name| format!(r#""{name}":{{"dtype":"U8","shape":[0],"data_offsets":[0,0]}}"#);
    let json = format!("{{{}}}", Vec::from_iter((0..200).map(tensor)).join(","));
    let mut options = ReadOptions::new().key("7");
    options.limits.memory = Some(100_000);
    assert_refused("a.safetensors", &file(json.as_bytes(), &[]), &options, &["memory limit"]);
}

#[test]
fn labels_come_back_from_the_metadata() {
    let bytes = write("a.safetensors", &[2, 1], &[4u8, 5], &["猫", "a \"b\""]);
    assert_eq!(labels(&read("a.safetensors", &bytes)), ["猫", "a \"b\""]);
}

#[test]
fn the_ranges_must_follow_each_other_and_fit_their_tensors() {
    let refused = |second: &str, words: &str| {
        let first = r#""a":{"dtype":"U8","shape":[2],"data_offsets":[0,2]}"#;
        let bytes = file(format!("{{{first},{second}}}").as_bytes(), &[0; 4]);
        assert_refused("a.safetensors", &bytes, &ReadOptions::new(), &["damaged", words]);
    };
    refused(r#""b":{"dtype":"U8","shape":[3],"data_offsets":[1,4]}"#, "does not start");
    refused(r#""b":{"dtype":"U8","shape":[1],"data_offsets":[3,4]}"#, "does not start");
    refused(r#""b":{"dtype":"F32","shape":[1],"data_offsets":[2,4]}"#, "do not fit");
    refused(r#""a":{"dtype":"U8","shape":[2],"data_offsets":[2,4]}"#, "two tensors");
}
