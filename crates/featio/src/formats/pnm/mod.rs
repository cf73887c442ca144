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
#[cfg(test)]
mod tests;

use std::ops::Range;

use bytes::Bytes;

use self::header::{Picture, Pixels};
use crate::base::error::{Error, Place, Result, Warning};
use crate::base::memory::no_memory;
use crate::base::values::Dtype;
use crate::base::wording::{counted, quoted, tuple};
use crate::format::kit::array::{Array, RowCutter, Storage};
use crate::format::kit::fields::text::{Lines, tokens, whole_number};
use crate::format::kit::strided::{Encoding, Strided};
use crate::format::*;
use crate::records::{Data, Header, product};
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
];

fn detect(probe: &Probe, wants_floats: bool) -> Match {
    let Some(picture) = Picture::parse(probe.head) else { return Match::No };
    if wants_floats != (picture.dtype() == Dtype::F32) {
        return Match::No;
    }
    // A table may well have a title or a column that is called P2 or P5.
    let is_named = FORMATS.iter().any(|format| format.extensions.contains(&probe.extension));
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
    let picture = picture_at(&file, 0)?.ok_or_else(|| {
        Error::corrupt(
            "not a PGM, PPM or PFM picture: it does not start with P2, P3, P5, P6, Pf or PF, a \
             width, a height, and a largest value up to 65535 or a scale",
        )
        .at(Place::byte(0))
    })?;
    let mut warnings = Vec::new();
    let encoding = Encoding::from(picture.dtype());
    let mut array = match picture.pixels {
        Pixels::Decimal(_) => {
            context.options.limits.check_memory(file.len())?;
            let values = decimal_values(&file.read()?, &picture, context)?;
            let bytes = Region::from(Bytes::from(values));
            Strided::c_order(encoding, &picture.shape).array(bytes.into())?
        }
        Pixels::Binary(_) => {
            let values = binary_values(&file, &picture, &mut warnings)?;
            Strided::c_order(encoding.big_endian_if(true), &picture.shape).array(values.into())?
        }
        Pixels::Floats(scale) => {
            let rows = BottomUp {
                values: binary_values(&file, &picture, &mut warnings)?,
                encoding: encoding.big_endian_if(scale > 0.0),
                row_bytes: product(&picture.shape[1..]) * encoding.size(),
            };
            Array::new(Dtype::F32, &picture.shape, Storage::Other(Box::new(rows)))
        }
    };
    array.header = Header::with_fields(picture.fields());
    array.warnings = warnings;
    Ok(array)
}

fn picture_at(file: &Region, offset: u64) -> Result<Option<Picture>> {
    Ok(Picture::parse(&file.slice(offset, Probe::HEAD as u64).read()?))
}

/// The bytes of the first picture's values, after which only another picture may come.
fn binary_values(file: &Region, picture: &Picture, warnings: &mut Vec<Warning>) -> Result<Region> {
    let end = picture.end();
    let place = Place::byte(end.min(file.len()));
    if file.len() > end && picture_at(file, end)?.is_some() {
        warnings.push(
            Warning::new("other", "more pictures follow, and only the first is read").at(place),
        );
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

/// Rows that are stored last first.
struct BottomUp {
    values: Region,
    encoding: Encoding,
    row_bytes: usize,
}

impl BottomUp {
    /// The bytes of some rows, in the order that is opposite to the stored one.
    fn turned(values: &Region, row_bytes: usize, rows: Range<usize>) -> Result<Vec<u8>> {
        let start = values.len() - (rows.end * row_bytes) as u64;
        let stored = values.slice(start, (rows.len() * row_bytes) as u64).read()?;
        let mut turned = room_for(stored.len())?;
        stored.rchunks(row_bytes).for_each(|row| turned.extend_from_slice(row));
        Ok(turned)
    }
}

impl RowCutter for BottomUp {
    fn take(&mut self, rows: Range<usize>) -> Result<Piece<Data>> {
        let Self { encoding, row_bytes, .. } = *self;
        let values = self.values.clone();
        Ok(Piece::computed(rows.len(), rows.len() * row_bytes, move || {
            encoding.decode(Self::turned(&values, row_bytes, rows)?.into())
        }))
    }
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    let with_file = |file: &[u8], sample| Sample { file: Some(file.to_vec()), ..sample };
    let decimal = Sample { may_end_anywhere: true, ..Sample::counting::<u8>("pnm", &[3, 2]) };
    vec![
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
