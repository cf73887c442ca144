//! Walking from record to record by their markers.

use std::ops::Range;

use bytes::Bytes;

use crate::base::error::{Error, Place, Result};
use crate::base::options::ReadOptions;
use crate::format::Probe;
use crate::format::kit::fields::window::Window;
use crate::source::Region;

#[derive(Clone, Copy)]
pub struct Markers {
    pub size: usize,
    pub is_big_endian: bool,
}

/// Where one record lies.
pub struct Record {
    /// The payload's bytes, in all parts.
    pub len: u64,
    pub end: u64,
}

/// What a walk over all markers shows.
#[derive(Default)]
pub struct Survey {
    pub count: u64,
    pub first: Option<Record>,
    /// The lengths of the shortest and the longest record after the first.
    pub others: Option<[u64; 2]>,
    /// The first record that holds no whole number of values, and its length.
    pub misfit: Option<(Place, u64)>,
}

impl Markers {
    pub fn both_sizes(is_big_endian: bool) -> [Self; 2] {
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

    /// Whether a payload is 32-bit words below 2^23, not all of which are zero.
    pub fn are_small_integers(self, payload: &[u8]) -> bool {
        let word = if self.is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
        let (words, rest) = payload.as_chunks();
        let largest = words.iter().map(|&bytes| word(bytes)).max();
        rest.is_empty() && matches!(largest, Some(1..0x80_0000))
    }

    /// Follows the record at `start`, and shows the payload of each of its parts to `visit`.
    pub fn record(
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
    pub fn survey(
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
    pub fn first_length(self, probe: &Probe) -> Option<u64> {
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
