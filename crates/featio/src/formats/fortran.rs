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

use std::io::Write;
use std::ops::Range;

use bytes::Bytes;

use crate::base::error::{Error, Place, Result, Warning};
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

#[derive(Clone, Copy)]
struct Markers {
    size: usize,
    is_big_endian: bool,
}

/// Where one record lies.
struct Record {
    /// The payload's bytes, in all parts.
    len: u64,
    end: u64,
}

/// What a walk over all markers shows.
#[derive(Default)]
struct Survey {
    count: u64,
    first: Option<Record>,
    /// The lengths of the shortest and the longest record after the first.
    others: Option<[u64; 2]>,
    /// The first record that holds no whole number of values, and its length.
    misfit: Option<(Place, u64)>,
}

impl Markers {
    fn both_sizes(is_big_endian: bool) -> [Self; 2] {
        [4, 8].map(|size| Self { size, is_big_endian })
    }

    fn read(self, window: &mut Window, offset: u64) -> Result<i64> {
        let mut marker = [0; 8];
        let bytes = window.at(offset, self.size)?;
        if bytes.len() < self.size {
            return Err(Error::corrupt("cut short: the record's marker is missing"));
        }
        // The marker is put at the high end, so that shifting it down extends its sign.
        marker[..self.size].copy_from_slice(bytes);
        if !self.is_big_endian {
            marker[..self.size].reverse();
        }
        Ok(i64::from_be_bytes(marker) >> (64 - 8 * self.size))
    }

    /// Follows the record at `start`, and shows the payload of each of its parts to `visit`.
    fn record(
        self,
        window: &mut Window,
        start: u64,
        mut visit: impl FnMut(Range<u64>) -> Result<()>,
    ) -> Result<Record> {
        let mut record = Record { len: 0, end: start };
        loop {
            let opening = self.read(window, record.end)?;
            let len = opening.unsigned_abs();
            let payload = record.end + self.size as u64;
            if len > window.region().len() - payload {
                return Err(Error::corrupt(format!("cut short: the marker promises {len} bytes")));
            }
            let closing = self.read(window, payload + len)?;
            if closing.unsigned_abs() != len || (closing < 0 && record.end == start) {
                return Err(Error::corrupt(format!(
                    "the markers around the record differ: {opening} and {closing}"
                )));
            }
            visit(payload..payload + len)?;
            record = Record { len: record.len + len, end: payload + len + self.size as u64 };
            if opening >= 0 {
                return Ok(record);
            }
        }
    }

    /// Walks to the end of `records`, which start at byte `skipped` of their file.
    fn survey(
        self,
        records: &Region,
        skipped: u64,
        value_size: usize,
        options: &ReadOptions,
    ) -> Result<Survey> {
        let mut parts = 0u64;
        let mut go_on = |_| {
            parts += 1;
            if parts.is_multiple_of(4096) { options.report(0, 0) } else { Ok(()) }
        };
        let mut window = Window::new(records.clone());
        let mut survey = Survey::default();
        let mut offset = 0;
        while offset < records.len() {
            let place = Place::record_at(survey.count, skipped + offset);
            let record =
                self.record(&mut window, offset, &mut go_on).map_err(|error| error.at(place))?;
            if record.len % value_size as u64 != 0 {
                survey.misfit.get_or_insert((place, record.len));
            }
            offset = record.end;
            survey.count += 1;
            if survey.first.is_none() {
                survey.first = Some(record);
            } else {
                let [least, most] = survey.others.unwrap_or([record.len; 2]);
                survey.others = Some([least.min(record.len), most.max(record.len)]);
            }
        }
        Ok(survey)
    }

    /// The length of the first record, if a file starts with sound ones as far as it is shown.
    fn first_length(self, probe: &Probe) -> Option<u64> {
        let head = Region::from(Bytes::copy_from_slice(probe.head));
        let len = self.read(&mut Window::new(head.clone()), 0).ok()?.unsigned_abs();
        let whole = len.checked_add(2 * self.size as u64)?;
        let fits = match self.survey(&head, 0, 1, &ReadOptions::new()) {
            Ok(_) => true,
            Err(error) if probe.is_whole() || error.place().record == Some(0) => {
                whole > head.len() && probe.size.is_some_and(|size| size % whole == 0)
            }
            Err(error) => {
                let next = error.place().byte?;
                let len = self.read(&mut Window::new(head.clone()), next).unwrap_or(0);
                let end = next.saturating_add(len.unsigned_abs());
                end.saturating_add(2 * self.size as u64) > head.len()
                    && probe.size.is_none_or(|size| end < size)
            }
        };
        // A run of zeros would pass for records that hold nothing.
        (fits && len > 0).then_some(len)
    }
}

fn explain(probe: &Probe) -> Option<Error> {
    let mut all = [false, true].into_iter().flat_map(Markers::both_sizes);
    let (markers, len) = all.find_map(|markers| Some((markers, markers.first_length(probe)?)))?;
    let order = if markers.is_big_endian { "be" } else { "" };
    let cause = format!(
        "this looks like a Fortran sequential file, which does not state its type; its first \
         record has {len} bytes"
    );
    Some(Error::unsupported(cause).with_hint(phrase!(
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
    let mut warnings = Vec::new();
    if first.len <= SHORT_HEADER && first.len < least && least == most {
        let doubt =
            phrase!("the short first record is read as {} too, but may hold sizes: ", dtype);
        warnings
            .push(Warning::new("other", doubt.then(skip_first)).at(Place::record_at(0, skipped)));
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
    Ok(Scan { warnings, ..Scan::new(schema, Some(survey.count), cutter) })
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

#[cfg(test)]
mod tests {
    use crate::format::testing::*;
    use crate::{Element, ErrorKind, ReadOptions};

    fn record<T: Element>(values: &[T]) -> Vec<u8> {
        let marker = bytes_of(&[size_of_val(values) as u32]);
        [&marker[..], &bytes_of(values), &marker].concat()
    }

    fn doubles() -> ReadOptions {
        ReadOptions::new().format("fortran-f64")
    }

    #[test]
    fn records_keep_their_own_lengths() {
        let file = [record(&[1f32, 2.0]), record::<f32>(&[]), record(&[3f32, 4.0, 5.0])].concat();
        let records = read_with("a.dat", &file, &ReadOptions::new().format("fortran-f32"));
        assert_eq!(records.columns().shapes(), Some((1, &[2, 0, 3][..])));
        assert_eq!(records.as_slice(), Some(&[1f32, 2.0, 3.0, 4.0, 5.0][..]));
    }

    #[test]
    fn a_record_of_sizes_is_not_silently_data() {
        let rows = record(&[0.5; 5]).repeat(3);
        let two_sizes = [record(&[3, 5]), rows.clone()].concat();
        assert!(warnings(&read_with("a.dat", &two_sizes, &doubles())).contains("--skip-bytes 16"));
        let three_sizes = [record(&[3, 5, 1]), rows].concat();
        assert_refused("a.dat", &three_sizes, &doubles(), &["--skip-bytes 20"]);
        for (file, skipped) in [(two_sizes, 16u64), (three_sizes, 20)] {
            let records = read_with("a.dat", &file, &doubles().skip_bytes(skipped));
            assert_values(&records, &[3, 5], &[0.5; 15]);
            assert_refused("a.dat", &file, &ReadOptions::new(), &["fortran"]);
        }
    }

    #[test]
    fn a_damaged_record_is_named() {
        let mut file = record(&[0.1; 5]).repeat(3);
        assert_refused("a", &file[..135], &doubles(), &["record 2 (byte 96): cut short"]);
        file[92] = 41;
        assert_refused("a", &file, &doubles(), &["differ: 40 and 41"]);
    }

    #[test]
    fn the_walk_over_the_markers_can_be_stopped() {
        // The last record is cut, so only a walk that stops early ends without that error.
        let file = record(&[0.5]).repeat(5000);
        let error = try_read("a", &file[..file.len() - 1], &doubles().on_progress(|_, _| false));
        assert_eq!(error.unwrap_err().kind(), ErrorKind::Interrupted);
    }
}
