//! C3D blobs.
//!
//! | Offset | Bytes | Field |
//! | --- | --- | --- |
//! | 0 | 20 | i32 num, channels, length, height, width |
//! | 20 | | values in C order |
//!
//! There is no magic number, and only the file's size tells f32 from f64 and u8.

use std::fs::File;
use std::io::Write;

use serde_json::json;

use crate::base::error::{Error, Place, Result};
use crate::base::values::Dtype;
use crate::base::wording::tuple;
use crate::format::kit::fixed::scan_evenly;
use crate::format::*;
use crate::records::{Annotations, Chunk, Data, Header, Meta, RecordsView, Schema, meta};
use crate::source::Reader;

pub const FORMATS: &[Format] = &[
    Format {
        detect: detect_f32,
        explain,
        claims_extension: is_layer,
        ..blob("c3d", "C3D blob of f32; a layer's name is an extension too", Dtype::F32, scan)
    },
    Format { detect: detect_f64, ..blob("c3d-f64", "C3D blob of f64", Dtype::F64, scan_f64) },
    Format { detect: detect_u8, ..blob("c3d-u8", "C3D blob of bytes", Dtype::U8, scan_u8) },
];

const fn blob(
    name: &'static str,
    about: &'static str,
    dtype: Dtype,
    scan: fn(&mut Reader, &Context) -> Result<Scan>,
) -> Format {
    Format {
        family: "c3d",
        reading: Some(Reading::Records(scan)),
        values_need_no_checks: true,
        frame_in_name: |name| crate::records::groups::video_of(name, true).1,
        extension_is_layer: true,
        destination: Some(Destination::File(begin)),
        dtype: Some(dtype),
        ..Format::named(name, &["blob"], about)
    }
}

const HEADER: u64 = 20;

/// Whether an extension in lower case names a layer, such as `fc6-1`, `conv5b` or `prob`.
fn is_layer(extension: &str) -> bool {
    let numbered = |kind| {
        extension.strip_prefix(kind).is_some_and(|n| n.starts_with(|c: char| c.is_ascii_digit()))
    };
    extension == "prob" || ["fc", "conv", "pool", "res", "relu"].into_iter().any(numbered)
}

/// The number of values, if the five sizes make sense.
fn count(header: &[u8]) -> Option<u64> {
    let sizes = le::<[i32; 5]>(header.get(..HEADER as usize)?, 0);
    let count =
        sizes.iter().try_fold(1u64, |count, &size| count.checked_mul(size.try_into().ok()?));
    count.filter(|&count| count < 1 << 48 && !sizes[1..].contains(&0))
}

fn holds(probe: &Probe, value_size: u64) -> bool {
    count(probe.head).is_some_and(|count| probe.size == Some(HEADER + count * value_size))
}

fn detect_f32(probe: &Probe) -> Match {
    match count(probe.head) {
        _ if holds(probe, 4) => Match::Sure,
        Some(1..0x1_0000_0000) if probe.extension != "c3d" => Match::Maybe,
        _ => Match::No,
    }
}

fn explain(probe: &Probe) -> Option<Error> {
    let cause =
        "this looks like a C3D motion-capture file, which is unrelated to C3D video features";
    let hint = "read it with a motion-capture library such as ezc3d";
    (probe.extension == "c3d").then(|| Error::unsupported(cause).with_hint(hint))
}

fn detect_f64(probe: &Probe) -> Match {
    if holds(probe, 8) { Match::Sure } else { Match::No }
}

/// A blob of f32 that is cut to a quarter has the size of one of bytes.
fn detect_u8(probe: &Probe) -> Match {
    if holds(probe, 1) && !is_layer(probe.extension) { Match::Fits } else { Match::No }
}

fn describe(header: &[u8]) -> Meta {
    let [num, channels, length, height, width] = le::<[i32; 5]>(header, 0);
    meta(
        json!({ "num": num, "channels": channels, "length": length, "height": height, "width": width }),
    )
}

fn scan(reader: &mut Reader, context: &Context) -> Result<Scan> {
    scan_as(reader, context, &[Dtype::F32, Dtype::F64])
}

fn scan_f64(reader: &mut Reader, context: &Context) -> Result<Scan> {
    scan_as(reader, context, &[Dtype::F64])
}

fn scan_u8(reader: &mut Reader, context: &Context) -> Result<Scan> {
    scan_as(reader, context, &[Dtype::U8])
}

fn wrong_size(sizes: [i32; 5], count: u64, dtype: Dtype, size: u64) -> Error {
    let needed = HEADER + count * dtype.size() as u64;
    let fault = if size < needed { "cut short" } else { "too long" };
    let cause = format!(
        "{fault}: {dtype} values of shape {} need {needed} bytes, and it has {size}",
        tuple(sizes)
    );
    let error = Error::corrupt(cause).at(Place::byte(size.min(needed)));
    match size - HEADER {
        _ if size == needed + 4 * sizes[0] as u64 => error
            .with_hint("it may be a filter dump of C3D v1.0, which appends a bias for each filter"),
        values if values == count => {
            error.with_hint("if it really holds bytes, use [--from c3d-u8]")
        }
        values if values == 4 * count => {
            error.with_hint("if it really holds f32, use [--from c3d]")
        }
        _ => error,
    }
}

/// Any five small integers look like a header, so a file that has no blob's name may be none.
fn with_doubt(error: Error, context: &Context) -> Error {
    let extension = context.entry.extension().to_lowercase();
    let is_named = is_layer(&extension) || FORMATS[0].extensions.contains(&extension.as_str());
    if is_named || context.options.format.is_some() || error.hint().is_some() {
        return error;
    }
    error.with_hint(
        "if it is no C3D blob, name its format, such as [--from raw-f32] for bare values",
    )
}

fn scan_as(reader: &mut Reader, context: &Context, dtypes: &[Dtype]) -> Result<Scan> {
    let header = Header::binary(header_bytes(reader, HEADER, context)?, describe);
    let sizes = le::<[i32; 5]>(&header.raw, 0);
    let count = count(&header.raw).ok_or_else(|| {
        Error::corrupt(format!("not a C3D blob: its shape would be {}", tuple(sizes)))
            .at(Place::byte(0))
    })?;
    let size = reader.measure()?;
    let fits = |dtype: &Dtype| size == HEADER + count * dtype.size() as u64;
    let Some(dtype) = dtypes.iter().copied().find(fits) else {
        return Err(with_doubt(wrong_size(sizes, count, dtypes[0], size), context));
    };
    reader.take(HEADER as usize)?;
    let [records, shape @ ..] = sizes.map(|size| size as usize);
    let schema = Schema::fixed(dtype, shape);
    let stride = crate::records::product(&shape).saturating_mul(dtype.size());
    let decode = move |bytes, records: std::ops::Range<usize>| {
        let annotations = Annotations::new(records.len());
        Ok(Chunk::new(Schema::fixed(dtype, shape), Data::all_of(bytes), annotations))
    };
    Ok(Scan {
        header,
        ..scan_evenly(reader, context, schema, (records as u64, stride as u64), decode)?
    })
}

struct BlobEncoder(File);

fn begin(mut file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    let sizes = match *setup.schema.sizes_for("c3d")? {
        [] => [1; 4],
        [channels] => [channels, 1, 1, 1],
        [channels, length] => [channels, length, 1, 1],
        [channels, height, width] => [channels, 1, height, width],
        [channels, length, height, width] => [channels, length, height, width],
        _ => {
            return Err(Error::unsupported("a blob has at most five axes")
                .with_hint("use --flatten or --shape"));
        }
    };
    if sizes.contains(&0) {
        return Err(Error::unsupported("a blob cannot hold empty records"));
    }
    file.write_all(&[0; 4])?;
    for size in sizes {
        file.write_all(&field::<i32>(size, "an axis")?.to_le_bytes())?;
    }
    Ok(Box::new(BlobEncoder(file)))
}

impl Encoder for BlobEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        Ok(self.0.write_all(batch.bytes)?)
    }

    fn finish(mut self: Box<Self>, all: &Annotations) -> Result<()> {
        patch(&mut self.0, 0, &field::<i32>(all.len, "a record count")?.to_le_bytes())
    }
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    let shape = [3, 2, 1, 2, 1];
    vec![
        Sample::counting::<f32>("c3d", &shape),
        Sample::counting::<f64>("c3d-f64", &shape),
        Sample::counting::<u8>("c3d-u8", &shape),
    ]
}
