//! Netpbm's pictures, and the float maps that are modelled on them.
//!
//! The header is text: a magic word, the width, the height and one more number, parted by white
//! space and `#` comments. Exactly one byte of white space follows it.
//!
//! | Magic: grey, RGB | The last number | Values |
//! | --- | --- | --- |
//! | `P5`, `P6` | the largest value | u8, or big-endian u16 if that is above 255; top row first |
//! | `P2`, `P3` | the same | the same as decimal text |
//! | `Pf`, `PF` | a scale, negative for little-endian | f32; bottom row first |

mod encode;
mod header;
mod series;
#[cfg(test)]
mod tests;

use std::ops::Range;

use bytes::Bytes;

use self::header::{Picture, Pixels};
use crate::base::error::{Error, Place, Result};
use crate::base::memory::no_memory;
use crate::base::values::Dtype;
use crate::base::wording::{counted, quoted, tuple};
use crate::format::kit::array::Array;
use crate::format::kit::fields::text::{Lines, tokens, whole_number};
use crate::format::kit::strided::{Encoding, Strided};
use crate::format::*;
use crate::records::{Header, product};
use crate::source::{Reader, Region};

pub const FORMATS: &[Format] = &[
    Format {
        detect: |probe| detect(probe, false),
        explain,
        reading: Some(Reading::Array(open)),
        destination: Some(Destination::Stream(encode::begin_pnm)),
        ..Format::named("pnm", &["pnm", "pgm", "ppm"], "a Netpbm picture's rows")
    },
    Format {
        detect: |probe| detect(probe, true),
        reading: Some(Reading::Array(open)),
        destination: Some(Destination::Stream(encode::begin_pfm)),
        dtype: Some(Dtype::F32),
        ..Format::named("pfm", &["pfm"], "a float picture's rows")
    },
    Format {
        reading: Some(Reading::Records(series::scan)),
        is_picture: true,
        ..Format::named("pnm-series", &[], "binary pictures end to end, each one record")
    },
];

fn detect(probe: &Probe, wants_floats: bool) -> Match {
    // A table may well have a title or a column that is called P2 or P5.
    let is_named = FORMATS.iter().any(|format| format.extensions.contains(&probe.extension));
    let Some(picture) = Picture::parse(probe.head) else {
        let kinds: &[u8] = if wants_floats { b"fF" } else { b"2356" };
        let has_magic = matches!(probe.head, [b'P', kind, ..] if kinds.contains(kind));
        return if is_named && has_magic { Match::Maybe } else { Match::No };
    };
    if wants_floats != (picture.dtype() == Dtype::F32) {
        return Match::No;
    }
    if matches!(picture.pixels, Pixels::Decimal(_)) {
        return Match::sure_if(is_named || (picture.has_usual_lines && holds_all(probe, &picture)));
    }
    let is_binary = probe.head.contains(&0) || str::from_utf8(probe.head).is_err();
    match probe.size == Some(picture.end()) {
        true if is_named || is_binary || picture.has_usual_lines => Match::Sure,
        _ if is_named || (is_binary && picture.has_usual_lines) => Match::Maybe,
        _ => Match::No,
    }
}

/// Whether the decimal values that can be seen are as many and as small as the header says.
fn holds_all(probe: &Probe, picture: &Picture) -> bool {
    let seen = probe.head[picture.start..].split(u8::is_ascii_whitespace);
    let mut seen = seen.filter(|token| !token.is_empty());
    let count = seen.clone().count();
    let needed = product(&picture.shape);
    seen.all(|token| picture.pixels.level(token).is_some())
        && if probe.is_whole() { count == needed } else { count <= needed }
}

fn explain(probe: &Probe) -> Option<Error> {
    let what = match probe.head.get(..3)? {
        b"P4\n" => "a PBM bitmap",
        b"P7\n" => "a PAM picture",
        _ => return None,
    };
    Some(Error::unsupported(format!("this is {what}")).with_hint("save it as PGM or PPM"))
}

fn open(reader: &mut Reader, context: &Context) -> Result<Array> {
    let file = reader.rest_with_progress(context.options)?;
    let picture = picture_at(&file, 0)?.ok_or_else(|| no_picture(0))?;
    let encoding = Encoding::from(picture.dtype());
    let mut array = match picture.pixels {
        Pixels::Decimal(_) => {
            context.options.limits.check_memory(file.len())?;
            let values = decimal_values(&file.read()?, &picture, context)?;
            let bytes = Region::from(Bytes::from(values));
            Strided::c_order(encoding, &picture.shape).array(bytes.into())?
        }
        Pixels::Binary(_) => {
            let values = binary_values(&file, &picture)?;
            Strided::c_order(encoding.big_endian_if(true), &picture.shape).array(values.into())?
        }
        Pixels::Floats(scale) => {
            let values = binary_values(&file, &picture)?;
            let encoding = encoding.big_endian_if(scale > 0.0);
            let row_bytes = product(&picture.shape[1..]) * encoding.size();
            Array::by_rows(Dtype::F32, &picture.shape, 1, move |rows| {
                encoding.values(&turned(&values, row_bytes, rows)?)
            })
        }
    };
    array.header = Header::with_fields(picture.fields());
    Ok(array)
}

fn no_picture(offset: u64) -> Error {
    Error::corrupt(
        "not a PGM, PPM or PFM picture: it does not start with P2, P3, P5, P6, Pf or PF, a \
         width, a height, and a largest value up to 65535 or a scale",
    )
    .at(Place::byte(offset))
}

fn picture_at(file: &Region, offset: u64) -> Result<Option<Picture>> {
    Ok(Picture::parse(&file.slice(offset, Probe::HEAD as u64).read()?))
}

/// The bytes of the values of a file's only picture.
fn binary_values(file: &Region, picture: &Picture) -> Result<Region> {
    let end = picture.end();
    let place = Place::byte(end.min(file.len()));
    if picture_at(file, series::after_gap(file, end)?)?.is_some() {
        return Err(Error::ambiguous("it holds several pictures, and the second starts here")
            .at(place)
            .with_hint("[--from pnm-series] makes each a record, among which --rows chooses"));
    } else if file.len() != end {
        let error = Error::corrupt(format!(
            "{}: {} values of shape {} need {end} bytes, and it has {}",
            if file.len() < end { "cut short" } else { "too long" },
            picture.dtype(),
            tuple(&picture.shape),
            file.len()
        ));
        let hint = "a picture grows like this when it is copied or saved as text";
        return Err(if file.len() < end { error } else { error.with_hint(hint) }.at(place));
    }
    Ok(file.slice(picture.start as u64, end - picture.start as u64))
}

/// An empty vector with room for `len` bytes.
fn room_for(len: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(len).map_err(|_| no_memory(len))?;
    Ok(bytes)
}

/// The little-endian bytes of the values.
fn decimal_values(file: &[u8], picture: &Picture, context: &Context) -> Result<Vec<u8>> {
    let (needed, size) = (product(&picture.shape), picture.dtype().size());
    // Each value takes a digit and a space, so the header's word alone allocates nothing.
    let mut bytes = room_for(needed.min(file.len() / 2) * size)?;
    let mut found = 0;
    for line in Lines::from_top(file) {
        if line.number % 4096 == 0 {
            context.options.report(0, 0)?;
        }
        let in_header = (picture.start as u64).saturating_sub(line.offset) as usize;
        let text = line.text.get(in_header..).unwrap_or_default();
        for token in tokens(text).take_while(|token| !token.starts_with(b"#")) {
            let level = picture.pixels.level(token).ok_or_else(|| {
                let fault = match whole_number(token) {
                    Some(_) => "is above the header's largest value",
                    None if found == needed && matches!(token, b"P2" | b"P3") => {
                        "starts another picture, and a file of plain ones holds only one"
                    }
                    None => "is not a whole number",
                };
                Error::corrupt(format!("{} {fault}", quoted(token))).at(line.place_of(token))
            })?;
            found += 1;
            if found <= needed {
                bytes.extend(level.to_le_bytes().into_iter().take(size));
            }
        }
    }
    if found != needed {
        let found = counted(found, "value");
        let shape = tuple(&picture.shape);
        return Err(Error::corrupt(format!("it has {found}, but the header's shape is {shape}"))
            .at(Place::byte(file.len() as u64)));
    }
    Ok(bytes)
}

/// The bytes of some rows of a picture that stores its last row first.
fn turned(values: &Region, row_bytes: usize, rows: Range<usize>) -> Result<Vec<u8>> {
    let start = values.len() - (rows.end * row_bytes) as u64;
    let stored = values.slice(start, (rows.len() * row_bytes) as u64).read()?;
    let mut turned = room_for(stored.len())?;
    stored.rchunks(row_bytes).for_each(|row| turned.extend_from_slice(row));
    Ok(turned)
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    let with_file = |file: &[u8], sample| Sample { file: Some(file.to_vec()), ..sample };
    let decimal = Sample { may_end_anywhere: true, ..Sample::counting::<u8>("pnm", &[3, 2]) };
    let series = Sample {
        is_detected: false,
        may_end_anywhere: true,
        ..Sample::counting::<u8>("pnm-series", &[3, 1, 2])
    };
    vec![
        with_file(b"P5 2 1 9\n\x01\x02P5 2 1 9\n\x03\x04\nP5\n2 1\n255\n\x05\x06", series),
        Sample::counting::<u8>("pnm", &[3, 2, 3]),
        with_file(b"P2\n# plain\n2 3\n15\n1 2 3\n4 5 6\n", decimal),
        with_file(
            b"P5 1#wide\n3 1000\n\x01\x02\0\x20\0\x07",
            Sample::new("pnm", &[3, 1], vec![258u16, 32, 7]),
        ),
        Sample::counting::<f32>("pfm", &[3, 2, 3]),
        with_file(
            b"Pf\n1 3\n1.0\n\x40\x40\0\0\x40\0\0\0\x3f\x80\0\0",
            Sample::counting::<f32>("pfm", &[3, 1]),
        ),
    ]
}
