//! The sets that nearest-neighbour search is measured on. Neither layout states its type, so the
//! extension does. All numbers are little-endian.

mod counted;
mod prefixed;
#[cfg(test)]
mod tests;

use crate::base::values::Dtype;
use crate::format::*;

pub const FORMATS: &[Format] = &[
    prefixed::format::<f32>(&["fvecs"], "f32 vectors, each after its length"),
    prefixed::format::<i32>(&["ivecs"], "i32 vectors, each after its length"),
    prefixed::format::<u8>(&["bvecs"], "u8 vectors, each after its length"),
    // One of the names speaks for all.
    Format {
        explain: counted::explain,
        ..counted::format::<f32>(&["fbin"], "f32 vectors below their count and length")
    },
    counted::format::<i32>(&["ibin"], "i32 vectors below their count and length"),
    counted::format::<u8>(&["u8bin"], "u8 vectors below their count and length"),
    counted::format::<i8>(&["i8bin"], "i8 vectors below their count and length"),
];

/// Whether four bytes are an id and hardly a float: ids below 2^23 are subnormal as floats, and the
/// -1 that stands for no neighbour is a NaN.
fn is_id(bytes: &[u8; 4]) -> bool {
    f32::from_le_bytes(*bytes).is_subnormal() || *bytes == [0xff; 4]
}

/// The type that an extension gives a file, among the formats that end like `suffix`.
fn named_type(extension: &str, suffix: &str) -> Option<Dtype> {
    let is_named = |format: &&Format| format.name == extension && extension.ends_with(suffix);
    FORMATS.iter().find(is_named)?.dtype
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    let unending = |sample| Sample { may_end_anywhere: true, ..sample };
    let named = |sample| Sample { is_detected_by_content: false, ..sample };
    let with_file = |file: &[u8], sample| Sample { file: Some(file.to_vec()), ..sample };
    let with_distances = [3, 1, 1, 2, 3, 0, 0.5f32.to_bits(), 2f32.to_bits()].map(u32::to_le_bytes);
    vec![
        unending(Sample::counting::<f32>("fvecs", &[3, 2])),
        unending(Sample::counting::<i32>("ivecs", &[3, 2])),
        unending(with_file(
            b"\x02\0\0\0\x01\x02\x02\0\0\0\x03\x04\x02\0\0\0\x05\x06",
            Sample::counting::<u8>("bvecs", &[3, 2]),
        )),
        named(Sample::counting::<f32>("fbin", &[3, 2])),
        named(Sample::counting::<i32>("ibin", &[3, 2])),
        named(with_file(with_distances.as_flattened(), Sample::counting::<i32>("ibin", &[3, 1]))),
        named(Sample::counting::<u8>("u8bin", &[3, 2])),
        named(with_file(
            b"\x03\0\0\0\x01\0\0\0\x01\xfe\x03",
            Sample::new("i8bin", &[3, 1], vec![1i8, -2, 3]),
        )),
    ]
}
