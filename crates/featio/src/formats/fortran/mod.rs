//! Fortran's unformatted sequential files. Each `WRITE` leaves one record:
//!
//! | Bytes | Field |
//! | --- | --- |
//! | 4, or 8 from old compilers | the marker: the payload's length |
//! | that many | the payload |
//! | 4 or 8 | the marker again |
//!
//! A long record is split into parts of this form. A negative first marker says that another part
//! follows, and a negative second one that a part came before. Nothing states the type, so the
//! format's name does, along with the byte order that markers and values share.

mod markers;
#[cfg(test)]
mod tests;

use std::io::Write;
use std::ops::Range;

use self::markers::{Markers, Survey};
use crate::base::error::{Error, Place, Result};
use crate::base::limits::Limits;
use crate::base::memory::no_memory;
use crate::base::options::ReadOptions;
use crate::base::values::{Dtype, Values};
use crate::format::kit::fields::window::Window;
use crate::format::kit::fields::{after_skipped_bytes, for_each_type};
use crate::format::kit::strided::swap_bytes;
use crate::format::*;
use crate::records::{Annotations, Chunk, Data, Schema, Table};
use crate::source::{Reader, Region};

pub const FORMATS: &[Format] = for_each_type!("fortran", sequential);

const fn sequential<const TYPE: usize, const BIG_ENDIAN: bool>(name: &'static str) -> Format {
    let about = if BIG_ENDIAN { "big-endian Fortran records" } else { "Fortran records" };
    Format {
        family: "fortran",
        takes: &["skip-bytes"],
        // One of the names speaks for all.
        explain: if TYPE == 0 && !BIG_ENDIAN { explain } else { |_| None },
        reading: Some(Reading::Records(|reader, context| {
            scan(reader, context, Dtype::ALL[TYPE], BIG_ENDIAN)
        })),
        ..Format::named(name, &[], about)
    }
}

/// A first record of at most this many bytes, unlike the others, probably holds sizes.
const SHORT_HEADER: u64 = 64;

fn explain(probe: &Probe) -> Option<Error> {
    let mut all = [false, true].into_iter().flat_map(Markers::both_sizes);
    let (markers, len) = all.find_map(|markers| Some((markers, markers.first_length(probe)?)))?;
    let order = if markers.is_big_endian { "be" } else { "" };
    let cause = format!(
        "this looks like a Fortran sequential file, which does not state its type; its first \
         record has {len} bytes"
    );
    Some(Error::ambiguous(cause).with_hint(phrase!(
        "name the type, as in [--from fortran-f64{}], [--from fortran-f32{}] or [--from fortran-i32{}]",
        order,
        order,
        order
    )))
}

/// The size of marker with which the file can be walked to its end.
fn find_markers(
    records: &Region,
    dtype: Dtype,
    is_big_endian: bool,
    options: &ReadOptions,
) -> Result<(Markers, Survey)> {
    let skipped = options.skip_bytes;
    let walk = |is_big_endian| {
        let [usual, wide] = Markers::both_sizes(is_big_endian);
        let with = |markers: Markers| {
            Ok((markers, markers.survey(records, skipped, dtype.size(), options)?))
        };
        with(usual).or_else(|error: Error| {
            if error.stops_the_run() {
                return Err(error);
            }
            // The walk that came further has the true complaint.
            let further = |other: Error| {
                let is_further = other.place().byte > error.place().byte;
                if is_further || other.stops_the_run() { other } else { error }
            };
            with(wide).map_err(further)
        })
    };
    let error = match walk(is_big_endian) {
        Err(error) if !error.stops_the_run() => error,
        outcome => return outcome,
    };
    Err(match walk(!is_big_endian) {
        Err(other) if other.stops_the_run() => other,
        Ok(_) => error.with_hint(phrase!(
            "its markers have the other byte order: use [--from fortran-{}{}]",
            dtype,
            if is_big_endian { "" } else { "be" }
        )),
        Err(_) if error.place().record == Some(0) => error.with_hint(phrase!(
            "stream and direct-access files have no markers: use [--from raw-{}]",
            dtype
        )),
        Err(_) => error,
    })
}

fn scan(reader: &mut Reader, context: &Context, dtype: Dtype, is_big_endian: bool) -> Result<Scan> {
    let records = after_skipped_bytes(reader, context)?;
    let skipped = context.options.skip_bytes;
    let (markers, survey) = find_markers(&records, dtype, is_big_endian, context.options)?;
    let first =
        survey.first.ok_or_else(|| Error::corrupt("it has no records").at(Place::byte(skipped)))?;
    let skip_first = phrase!("[--skip-bytes {}] passes over the first record", skipped + first.end);
    if let Some((place, len)) = survey.misfit {
        let cause = format!("the record's {len} bytes are not a whole number of {dtype} values");
        let hint = match place.record {
            Some(0) if survey.count > 1 => skip_first,
            _ => "name another type with --from; a record that mixes types cannot be read".into(),
        };
        return Err(Error::corrupt(cause).at(place).with_hint(hint));
    }
    let [least, most] = survey.others.unwrap_or([first.len; 2]);
    let schema = if [least, most] == [first.len; 2] {
        Schema::fixed(dtype, [first.len as usize / dtype.size()])
    } else {
        Schema::varying(dtype, 1)
    };
    let is_short = first.len <= SHORT_HEADER;
    let stands_out = is_short && first.len < least && least == most;
    // Small integers read as floats that no computation leaves.
    let has_integers = is_short
        && dtype.is_float()
        && markers.are_small_integers(&records.slice(markers.size as u64, first.len).read()?);
    // A range that has the first record alone, or none of it, or that is just `0:`, is the user's word.
    let is_settled = context
        .options
        .rows
        .is_some_and(|rows| rows.start() > 0 || rows.end().is_none_or(|end| end <= 1));
    if (stands_out || has_integers) && survey.count > 1 && !is_settled {
        return Err(Error::ambiguous(format!(
            "the short first record may hold sizes instead of {dtype} values"
        ))
        .at(Place::record_at(0, skipped))
        .with_hint(skip_first.then(", and [--rows 0:] reads it like the others")));
    }
    let mut walk = Walk {
        window: Window::new(records),
        markers,
        schema: schema.clone(),
        offset: 0,
        target: context.piece as u64,
        limits: context.options.limits,
    };
    let cutter = Box::new(move |_: &mut Reader| walk.next_piece());
    Ok(Scan::new(schema, Some(survey.count), cutter))
}

/// The second walk, which cuts the pieces.
struct Walk {
    window: Window,
    markers: Markers,
    schema: Schema,
    offset: u64,
    target: u64,
    limits: Limits,
}

impl Walk {
    fn next_piece(&mut self) -> Result<Option<Piece>> {
        let start = self.offset;
        let mut parts = Vec::new();
        let mut lengths = Vec::new();
        while self.offset < self.window.region().len() && self.offset - start < self.target {
            let keep = |part: Range<u64>| {
                // One record may be split into any number of parts.
                parts.try_reserve(1).map_err(|_| no_memory(2 * size_of_val(&parts[..])))?;
                parts.push((part.start - start) as usize..(part.end - start) as usize);
                Ok(())
            };
            let record = self.markers.record(&mut self.window, self.offset, keep)?;
            self.limits.check_record(record.len)?;
            let values = record.len as usize / self.schema.dtype.size();
            if self.schema.width().is_some_and(|width| width != values) {
                return Err(Error::corrupt("the file changed while it was read"));
            }
            lengths.push(values as i64);
            self.offset = record.end;
        }
        if lengths.is_empty() {
            return Ok(None);
        }
        let count = lengths.len();
        let schema = self.schema.clone();
        let is_big_endian = self.markers.is_big_endian;
        let bytes = self.window.region().slice(start, self.offset - start);
        Ok(Some(Piece::new(bytes, Some(count), move |bytes| {
            let shapes = schema.width().is_none().then_some(Table { width: 1, cells: lengths });
            let columns = Annotations { shapes, ..Annotations::new(count) };
            if parts.len() == count && !is_big_endian {
                return Ok(Chunk::new(schema, Data::Spans(bytes, parts), columns));
            }
            let len = parts.iter().map(Range::len).sum::<usize>() / schema.dtype.size();
            let mut values = Values::zeros(schema.dtype, len)?;
            // A part may end inside a value.
            let mut unfilled = values.as_bytes_mut();
            parts.into_iter().try_for_each(|part| unfilled.write_all(&bytes[part]))?;
            if is_big_endian {
                swap_bytes(&mut values);
            }
            Ok(Chunk::new(schema, Data::Owned(values), columns))
        })))
    }
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    let undetected = |sample| Sample { is_detected: false, may_end_anywhere: true, ..sample };
    // Three records of one value each, whose bytes read the same in either order.
    let of_format = |(index, format): (usize, &Format)| {
        let dtype = Dtype::ALL[index / 2];
        let len = dtype.size() as u32;
        let marker = if index % 2 == 1 { len.to_be_bytes() } else { len.to_le_bytes() };
        let payloads = [1, 2, 3].map(|byte| vec![byte; dtype.size()]);
        let file = payloads.iter().flat_map(|own| [&marker, &own[..], &marker].concat()).collect();
        let values = Values::from_bytes(dtype, &payloads.concat()).unwrap();
        Sample { values, file: Some(file), ..Sample::counting::<u8>(format.name, &[3, 1]) }
    };
    let split: &[&[u8]] = &[
        b"\xff\xff\xff\xff\x01\0\0\0\x01\0\0\0\x01\x02\xff\xff\xff\xff",
        b"\0\0\0\x02\xff\xfe\0\0\0\x02",
        b"\0\0\0\x02\0\x07\0\0\0\x02",
    ];
    let split = Sample {
        file: Some(split.concat()),
        ..Sample::new("fortran-i16be", &[3, 1], vec![258i16, -2, 7])
    };
    FORMATS.iter().enumerate().map(of_format).chain([split]).map(undetected).collect()
}
