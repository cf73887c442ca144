//! Files for the conformance test, put together from the format's description.

use std::io::Write;

use crate::base::options::ReadOptions;
use crate::base::values::Bool;
use crate::format::Sample;

pub fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_be_bytes()).collect()
}

pub fn element(kind: u32, payload: &[u8]) -> Vec<u8> {
    let mut element = [&words(&[kind, payload.len() as u32]), payload].concat();
    element.resize(element.len().next_multiple_of(8), 0);
    element
}

pub fn matrix(name: &str, class: u32, shape: &[u32], body: &[Vec<u8>]) -> Vec<u8> {
    let start =
        [element(6, &words(&[class, 0])), element(5, &words(shape)), element(1, name.as_bytes())];
    element(14, &[start.concat(), body.concat()].concat())
}

pub fn compressed(matrix: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(matrix).unwrap();
    let stream = encoder.finish().unwrap();
    [words(&[15, stream.len() as u32]), stream].concat()
}

/// A big-endian file of version 5.
pub fn file(variable: &[u8]) -> Vec<u8> {
    [&[b' '; 124][..], b"\x01\0MI", variable].concat()
}

pub fn samples() -> Vec<Sample> {
    let doubles = || Sample::new("mat", &[3, 2], vec![1.0, 0.0, 2.0, 0.0, 0.0, -6.0]);
    let columns: Vec<u8> =
        [1i16, 2, 0, 0, 0, -6].iter().flat_map(|own| own.to_be_bytes()).collect();
    let narrowed = |name| matrix(name, 6, &[3, 2], &[element(3, &columns)]);
    let entries =
        [&[0, 1, 2][..], &[0, 2, 3], &[1, 2, -6i32 as u32]].map(|own| element(5, &words(own)));
    // A logical sparse matrix, whose row indices have as many bytes as a dense one would.
    let as_in_octave = [
        element(5, &words(&[0, 1, 2])),
        element(5, &words(&[0, 2, 2, 2, 3])),
        element(9, &1f64.to_be_bytes().repeat(3)),
    ];
    let labels = ["a", "b", "a"].map(|own| matrix("", 4, &[1, 1], &[element(16, own.as_bytes())]));
    let fields = [
        element(5, &words(&[2])),
        element(1, b"x\0y\0"),
        narrowed(""),
        matrix("", 1, &[3, 1], &labels),
    ];
    vec![
        Sample::counting::<f32>("mat", &[3, 2, 2]).labelled(&["a", "字"]),
        Sample { file: Some(file(&compressed(&narrowed("x")))), has_checksums: true, ..doubles() },
        Sample { file: Some(file(&matrix("x", 5, &[3, 2], &entries))), ..doubles() },
        Sample {
            file: Some(file(&matrix("x", 0x209, &[3, 4], &as_in_octave))),
            ..Sample::new(
                "mat",
                &[3, 4],
                Vec::from([1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 1].map(|own| Bool::from(own == 1))),
            )
        },
        Sample {
            file: Some(file(&matrix("s", 2, &[1, 1], &fields))),
            options: ReadOptions::new().key("s/x").label_key("s/y"),
            ..doubles().labelled(&["a", "b"])
        },
        Sample {
            file: Some([&words(&[1030, 3, 2, 0, 2]), &b"x\0"[..], &columns].concat()),
            ..doubles()
        },
    ]
}
