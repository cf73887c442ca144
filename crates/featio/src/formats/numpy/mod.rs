//! NumPy's own files.

mod description;
mod npy;
mod npz;
pub mod scipy;
#[cfg(test)]
mod tests;

pub use self::description::{Description, ValueType, bytes_of_codes};
pub use self::npy::holds_objects;
use crate::format::*;

pub const FORMATS: &[Format] = &[
    Format {
        detect: npy::detect,
        reading: Some(Reading::Array(npy::open)),
        values_need_no_checks: true,
        destination: Some(Destination::File(npy::begin)),
        ..Format::named("npy", &["npy"], "NumPy array")
    },
    Format {
        takes: &["compress"],
        detect: npz::detect,
        reading: Some(Reading::Container(npz::open)),
        // A zip of arrays that is named so is a folder, unless the user says otherwise.
        claims_zip: Some(|_| false),
        expands: true,
        destination: Some(Destination::File(npz::begin)),
        labels: LabelStorage::Ids,
        ..Format::named("npz", &["npz"], "NumPy archive")
    },
];

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    let archive = Sample::counting::<i16>("npz", &[3, 2, 2]).labelled(&["a", "b"]);
    vec![Sample::counting::<f32>("npy", &[3, 2, 2]), Sample { has_checksums: true, ..archive }]
}
