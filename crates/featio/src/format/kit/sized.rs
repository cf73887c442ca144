//! Cutting records that begin with their own size.

use std::sync::Arc;

use bytes::Bytes;

use crate::base::error::{Error, Place, Result};
use crate::base::limits::Limits;
use crate::format::{Context, Piece};
use crate::source::Reader;

/// A [`Cutter`](crate::format::Cutter) whose pieces need not decode to records.
type CutterOf<T> = Box<dyn FnMut(&mut Reader) -> Result<Option<Piece<T>>> + Send>;

/// How to tell where a record ends.
#[derive(Clone, Copy)]
pub struct SelfSized {
    /// Bytes needed to tell a record's size.
    pub prefix: usize,
    /// The record's size with its prefix, or what is wrong with its start.
    pub size: fn(&[u8]) -> Result<usize, String>,
}

/// The whole records at the start of a window.
struct Walked {
    records: usize,
    last_start: usize,
    end: usize,
}

impl SelfSized {
    /// Follows the size fields until `target` bytes are covered. The last record may reach past
    /// the window. `place` locates a record, given its index and offset within the window.
    fn walk(
        self,
        window: &[u8],
        target: usize,
        limits: &Limits,
        place: impl Fn(usize, usize) -> Place,
    ) -> Result<Walked> {
        let mut walked = Walked { records: 0, last_start: 0, end: 0 };
        while walked.end < target.min(window.len()) {
            let here = |error: Error| error.at(place(walked.records, walked.end));
            let prefix = window.get(walked.end..walked.end + self.prefix);
            let prefix =
                prefix.ok_or_else(|| here(Error::corrupt("cut short in the record's header")))?;
            let size = (self.size)(prefix).map_err(|cause| here(Error::corrupt(cause)))?;
            limits.check_record(size as u64).map_err(here)?;
            walked.records += 1;
            walked.last_start = walked.end;
            walked.end += size;
        }
        Ok(walked)
    }

    /// Cuts between records, so that pieces decode in parallel. `decode` gets whole records, with
    /// the index and the offset of the first in the file.
    pub fn cutter<T: 'static>(
        self,
        context: &Context,
        decode: impl Fn(Bytes, u64, u64) -> Result<T> + Send + Sync + 'static,
    ) -> CutterOf<T> {
        let target = context.piece;
        let limits = context.options.limits;
        let decode = Arc::new(decode);
        let mut done = 0;
        Box::new(move |reader| {
            let start = reader.position();
            let first = done;
            let place = |record: usize, offset: usize| {
                Place::record_at(first + record as u64, start + offset as u64)
            };
            let Walked { records, last_start, end } =
                self.walk(reader.peek(target + self.prefix)?, target, &limits, place)?;
            match (records, start) {
                (0, 0) => return Err(Error::corrupt("the file is empty").at(Place::byte(0))),
                (0, _) => return Ok(None),
                _ => {}
            }
            let bytes = reader.take(end)?;
            if bytes.len() < end as u64 {
                let cause = format!("cut short: the record needs {} bytes", end - last_start);
                return Err(Error::corrupt(cause).at(place(records - 1, last_start)));
            }
            done += records as u64;
            let decode = decode.clone();
            Ok(Some(Piece::new(bytes, Some(records), move |bytes| decode(bytes, first, start))))
        })
    }

    /// The records of a piece, each with its offset in the piece. They are measured again, since
    /// the file may have changed after it was cut.
    pub fn split(self, bytes: &[u8]) -> impl Iterator<Item = Result<(usize, &[u8])>> {
        let mut at = 0;
        std::iter::from_fn(move || {
            let rest = bytes.get(at..).filter(|rest| !rest.is_empty())?;
            let size = rest.get(..self.prefix).and_then(|prefix| (self.size)(prefix).ok());
            let record = size.and_then(|size| rest.get(..size));
            let start = at;
            at += record.map_or(rest.len(), <[u8]>::len);
            let changed = || Error::corrupt("the file changed while it was read");
            Some(record.map(|record| (start, record)).ok_or_else(changed))
        })
    }
}
