//! NumPy's own files.

mod description;
mod literal;
mod npy;
mod npz;
pub mod scipy;
mod several;
mod structured;
#[cfg(test)]
mod tests;

pub use self::description::{Description, ValueType, bytes_of_codes};
pub use self::npy::holds_objects;
use self::npy::{Layout, layout};
use crate::format::*;

pub const FORMATS: &[Format] = &[
    Format {
        detect: |probe| Match::sure_if(layout(probe) == Some(Layout::OneArray)),
        reading: Some(Reading::Array(npy::open)),
        values_need_no_checks: true,
        destination: Some(Destination::File(npy::begin)),
        batch_bytes: 32 << 20,
        holds: npy::holds,
        ..Format::named("npy", &["npy"], "NumPy array")
    },
    Format {
        family: "npy",
        detect: |probe| Match::sure_if(layout(probe) == Some(Layout::Table)),
        reading: Some(Reading::Container(structured::open)),
        ..Format::named("npy-table", &[], "the same with a structured type")
    },
    Format {
        family: "npy",
        detect: |probe| Match::sure_if(layout(probe) == Some(Layout::SeveralArrays)),
        reading: Some(Reading::Container(several::open)),
        ..Format::named("npy-arrays", &[], "several of them end to end")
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
    let table = tests::npy(
        "[('x', '<i2'), ('', '|V1'), ('y', '>i2')]",
        "(3,)",
        b"\x01\0!\0\x02\x03\0!\0\x04\x05\0!\0\x06",
    );
    let several =
        [tests::npy("|u1", "(2, 2)", &[1, 2, 3, 4]), tests::npy("|u1", "(1, 2)", &[5, 6])];
    vec![
        Sample::counting::<f32>("npy", &[3, 2, 2]),
        Sample { file: Some(table), ..Sample::counting::<i16>("npy-table", &[3, 2]) },
        Sample {
            file: Some(several.concat()),
            may_end_anywhere: true,
            ..Sample::counting::<u8>("npy-arrays", &[3, 2])
        },
        Sample { has_checksums: true, ..archive },
    ]
}
