//! MATLAB's MAT files. All versions store arrays in Fortran order.
//!
//! | Version | Bytes 124 to 128 | Then | Module |
//! | --- | --- | --- | --- |
//! | 4 | it has no header | variables | [`v4`] |
//! | 5, 6, 7 | `00 01 I M`, or `01 00 M I` if big-endian | tagged [`elements`] | [`variables`] |
//! | 7.3 | `00 02 I M` | HDF5 from byte 512 on | that of HDF5 |

mod complex;
mod elements;
mod matrix;
mod members;
mod nesting;
mod new_matrix;
mod repeats;
mod source;
mod v4;
mod variables;
mod write;

#[cfg(test)]
mod samples;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use self::elements::ByteOrder;
#[cfg(test)]
pub use self::samples::samples;
use crate::base::error::{Error, Place, Result};
use crate::base::values::Dtype;
use crate::format::kit::container::Container;
use crate::format::*;
use crate::source::Reader;

pub const FORMATS: &[Format] = &[Format {
    takes: &["compress"],
    detect,
    reading: Some(Reading::Container(open)),
    expands: true,
    destination: Some(Destination::File(write::begin)),
    write_arrays: Some(write::write_arrays),
    holds: |dtype| !matches!(dtype, Dtype::F16 | Dtype::BF16),
    labels: LabelStorage::Ids,
    holds_ids: true,
    holds_fields: true,
    holds_sparse: true,
    ..Format::named("mat", &["mat"], "MATLAB")
}];

const HEADER: usize = 128;
/// How the header of a file that featio wrote starts.
const OWN_TITLE: &str = "MATLAB 5.0 MAT-file, written by featio";
const OCTAVE_TEXT: &[u8] = b"# Created by Octave";
const OCTAVE_BINARY: &[u8] = b"Octave-1-";

enum Version {
    Tagged(ByteOrder),
    Hdf5,
}

fn version(head: &[u8]) -> Option<Version> {
    match head.get(HEADER - 4..HEADER)? {
        b"\0\x01IM" => Some(Version::Tagged(ByteOrder::Little)),
        b"\x01\0MI" => Some(Version::Tagged(ByteOrder::Big)),
        b"\0\x02IM" | b"\x02\0MI" => Some(Version::Hdf5),
        _ => None,
    }
}

fn detect(probe: &Probe) -> Match {
    match version(probe.head) {
        Some(_) => Match::Sure,
        None if probe.head.starts_with(OCTAVE_BINARY) => Match::Sure,
        None => v4::detect(probe),
    }
}

fn open(reader: &mut Reader, context: &Context) -> Result<Arc<dyn Container>> {
    header_bytes(reader, 1, context)?;
    let head = reader.peek(HEADER)?;
    match version(head) {
        Some(Version::Tagged(order)) => {
            variables::open(&reader.rest_with_progress(context.options)?, order, context)
        }
        #[cfg(feature = "hdf5")]
        Some(Version::Hdf5) => super::hdf5::open_as_matlab(reader, context),
        #[cfg(not(feature = "hdf5"))]
        Some(Version::Hdf5) => Err(Error::unsupported(
            "version 7.3 is HDF5, and this build lacks the cargo feature for that",
        )
        .with_hint("save it with -v7")),
        None if v4::starts(head) => v4::open(&reader.rest_with_progress(context.options)?, context),
        None if head.starts_with(OCTAVE_TEXT) || head.starts_with(OCTAVE_BINARY) => {
            Err(Error::unsupported("this is Octave's own format").with_hint("save it with -v7"))
        }
        None => {
            header_bytes(reader, HEADER as u64, context)?;
            let cause = "not a MAT file: it starts with neither MATLAB's header nor a variable";
            Err(Error::corrupt(cause).at(Place::byte(0)))
        }
    }
}
