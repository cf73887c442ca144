//! HTK's parameter files: the frames of one utterance. They are big-endian unless the program was
//! told otherwise, which nothing marks.
//!
//! | Bytes | Field |
//! | --- | --- |
//! | 4 | the number of frames |
//! | 4 | the frame period, in units of 100 ns |
//! | 2 | the bytes of a frame |
//! | 2 | the kind: a base in the low 6 bits, and flags |
//! | 4 for each value of a frame, twice | with `_C`: the scales, then the offsets. They count as 4 frames |
//! | | the frames: f32, or i16 with `_C` and for a few bases |
//! | 2 | with `_K`: a checksum of all between the header and itself |

mod encode;
mod header;
#[cfg(test)]
mod tests;

use bytes::Bytes;

use self::header::{Fields, HEADER, Kind};
use crate::base::error::{Error, Place, Result};
use crate::base::options::ReadOptions;
use crate::base::values::Dtype;
use crate::base::wording::counted;
use crate::format::kit::fixed::{scan_evenly, with_any_rows};
use crate::format::kit::strided::Encoding;
use crate::format::*;
use crate::records::{Annotations, Chunk, Data, Schema};
use crate::source::{Reader, Region};

const EXTENSIONS: &[&str] = &["htk", "mfc", "plp", "fbank"];

pub const FORMATS: &[Format] = &[Format {
    detect,
    reading: Some(Reading::Records(scan)),
    destination: Some(Destination::File(encode::begin)),
    dtype: Some(Dtype::F32),
    ..Format::named("htk", EXTENSIONS, "HTK's speech frames")
}];

fn detect(probe: &Probe) -> Match {
    let is_named = EXTENSIONS.contains(&probe.extension);
    match Fields::best(probe.head, probe.size) {
        Some(fields) if Some(fields.size()) == probe.size && (is_named || fields.frames > 0) => {
            Match::Sure
        }
        // A dump of round integers starts like a little-endian header.
        Some(fields)
            if fields.has_usual_period() && (fields.is_big_endian || probe.size.is_none()) =>
        {
            Match::Maybe
        }
        _ => Match::No,
    }
}

/// Sphinx's files share the extension `.mfc`. They are a count, and then that many floats.
fn explain_sphinx(header: &[u8], size: u64) -> Option<Error> {
    let count = le::<u32>(header, 0);
    let orders = [("", count), ("be", count.swap_bytes())];
    let (order, _) = orders.into_iter().find(|&(_, count)| 4 + 4 * u64::from(count) == size)?;
    let cause = "this is a Sphinx feature file, which does not state the size of a frame";
    Some(Error::unsupported(cause).at(Place::byte(0)).with_hint(phrase!(
        "use [--from raw-f32{}] [--skip-bytes 4], with [--shape -1,13] or as it was made",
        order
    )))
}

fn read_header(reader: &mut Reader, size: u64, context: &Context) -> Result<Fields> {
    let header = header_bytes(reader, HEADER, context)?;
    let error = match Fields::best(header, Some(size)) {
        Some(fields) if fields.kind.has(Kind::CODEBOOK) => {
            Error::unsupported("the kind has _V, so its frames mix values with codebook indices")
                .at(Place::byte(10))
        }
        Some(fields) if fields.size() == size => return Ok(fields),
        Some(fields) => Error::corrupt(format!(
            "{}: the header promises {}, or {} bytes, and the file has {size}",
            if size < fields.size() { "cut short" } else { "too long" },
            counted(fields.frames, "frame"),
            fields.size()
        ))
        .at(Place::byte(size.min(fields.size()))),
        None => {
            Error::corrupt("not an HTK file: in neither byte order does it start with a header")
                .at(Place::byte(0))
        }
    };
    Err(explain_sphinx(header, size).unwrap_or(error))
}

/// HTK calls it a CRC, but it is the plain remainder of the 16-bit words as one long number.
fn verify_checksum(file: &Region, fields: Fields, options: &ReadOptions) -> Result<()> {
    const DIVISOR: u32 = 36897;
    const STEP: u64 = 1 << 20;
    let word = |bytes: [u8; 2]| {
        u32::from(if fields.is_big_endian { u16::from_be_bytes } else { u16::from_le_bytes }(bytes))
    };
    let end = file.len() - 2;
    let float_words = (fields.float_bytes() / 2) as usize;
    // A little-endian file may have been summed before its floats were turned, high half first.
    let mut remainders = [0; 2];
    for start in (HEADER..end).step_by(STEP as usize) {
        options.report(0, 0)?;
        let bytes = file.slice(start, STEP.min(end - start)).read()?;
        let words = bytes.as_chunks().0;
        let floats_left = float_words.saturating_sub((start - HEADER) as usize / 2);
        for index in 0..words.len() {
            let turned =
                if fields.is_big_endian || index >= floats_left { index } else { index ^ 1 };
            for (remainder, index) in remainders.iter_mut().zip([index, turned]) {
                *remainder = ((*remainder << 16) | word(words[index])) % DIVISOR;
            }
        }
    }
    let stated = word(le(&file.slice(end, 2).read()?, 0));
    if remainders.contains(&stated) {
        return Ok(());
    }
    let cause = format!("the CRC checksum is {stated}, but the frames give {}", remainders[0]);
    Err(Error::corrupt(cause).at(Place::byte(end)))
}

/// The values of compressed frames. `table` has a scale for each column, then an offset for each.
fn expand(stored: &[u8], table: &[f32], is_big_endian: bool) -> Vec<f32> {
    let (scales, offsets) = table.split_at(table.len() / 2);
    let mut values = Vec::with_capacity(stored.len() / 2);
    for frame in stored.as_chunks().0.chunks_exact(scales.len()) {
        values.extend(frame.iter().zip(scales).zip(offsets).map(|((&level, scale), offset)| {
            let level = i16::from_le_bytes(level);
            (f32::from(if is_big_endian { level.swap_bytes() } else { level }) + offset) / scale
        }));
    }
    values
}

fn scan(reader: &mut Reader, context: &Context) -> Result<Scan> {
    let file = reader.rest_with_progress(context.options)?;
    let fields = read_header(reader, file.len(), context)?;
    let Fields { kind, is_big_endian, .. } = fields;
    let float = if is_big_endian { f32::from_be_bytes } else { f32::from_le_bytes };
    let table = file.slice(HEADER, fields.table_bytes()).read()?;
    let table: Vec<f32> = table.as_chunks().0.iter().map(|&bytes| float(bytes)).collect();
    let schema = Schema::fixed(kind.delivered(), [fields.width()]);
    let count = u64::from(fields.frames);
    let stride = u64::from(fields.frame_bytes);
    *reader = file.slice(HEADER + fields.table_bytes(), count * stride).into();
    let of_chunks = schema.clone();
    let decode = move |bytes: Bytes, frames: std::ops::Range<usize>| {
        let data = if kind.has(Kind::COMPRESSED) {
            Data::Owned(expand(&bytes, &table, is_big_endian).into())
        } else {
            Encoding::from(kind.stored()).big_endian_if(is_big_endian).decode(bytes)?
        };
        Ok(Chunk::new(of_chunks.clone(), data, Annotations::new(frames.len())))
    };
    let scan = scan_evenly(reader, context, schema, (count, stride), decode)?;
    let mut frames = scan.cutter;
    // Reading frames by themselves would never check the checksum, and such a file is small.
    let any_rows = scan.any_rows.filter(|_| !kind.has(Kind::CHECKSUM));
    // The checksum waits for the first piece, so that a look at the shape reads only the header.
    let mut unverified = kind.has(Kind::CHECKSUM).then(|| (file, context.options.clone()));
    let cutter = Box::new(move |reader: &mut Reader| {
        unverified.take().map_or(Ok(()), |(file, run)| verify_checksum(&file, fields, &run))?;
        frames(reader)
    });
    let scan = with_any_rows(Scan::new(scan.schema, scan.count, cutter), any_rows);
    Ok(Scan { header: fields.header(), ..scan })
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    let with_file = |file: &[&[u8]], sample| Sample { file: Some(file.concat()), ..sample };
    let three = || Sample::counting::<f32>("htk", &[3, 1]);
    let little_endian: &[&[u8]] =
        &[b"\x03\0\0\0\xa0\x86\x01\0\x04\0\x09\0", b"\0\0\x80\x3f\0\0\0\x40\0\0\x40\x40"];
    // The scale is 2 and the offset 4. The checksum is 0x4000_0000_4080_0000_fffe_0000_0002 % 36897.
    let compressed: &[&[u8]] = &[
        b"\0\0\0\x07\0\x01\x86\xa0\0\x02\x14\x06",
        b"\x40\0\0\0\x40\x80\0\0",
        b"\xff\xfe\0\0\0\x02",
        b"\x36\x6e",
    ];
    vec![
        Sample::counting::<f32>("htk", &[3, 2]),
        with_file(little_endian, three()),
        with_file(compressed, Sample { has_checksums: true, ..three() }),
    ]
}
