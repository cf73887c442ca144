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
        holds: npy::holds,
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
        write_arrays: Some(npz::write_arrays),
        holds: npy::holds,
        labels: LabelStorage::Ids,
        holds_ids: true,
        holds_fields: true,
        holds_sparse: true,
        ..Format::named("npz", &["npz"], "NumPy archive")
    },
];

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    let archive = Sample::counting::<i16>("npz", &[3, 2, 2]).labelled(&["a", "b"]);
    vec![Sample::counting::<f32>("npy", &[3, 2, 2]), Sample { has_checksums: true, ..archive }]
}
