//! Cutting records of one size, whose number a header or the file's size gives.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use crate::base::error::{Error, Place, Result};
use crate::base::limits::Limits;
use crate::base::wording::counted;
use crate::format::{AnyRows, Context, Piece, Scan};
use crate::records::{Annotations, Chunk, Schema};
use crate::source::{Reader, Region};

/// Fails if a header claims records that are too large, or too many that hold nothing.
pub fn check_claim(count: u64, stride: u64, limits: &Limits) -> Result<()> {
    limits.check_record(stride)?;
    // No bytes vouch for such a count, yet each record takes room in an output.
    if stride == 0 && count > 1 << 20 {
        return Err(Error::corrupt(format!(
            "the header promises {count} records that hold nothing"
        )));
    }
    Ok(())
}

/// Records of one size that a header promises.
#[derive(Clone, Copy)]
pub struct Promised {
    /// The offset of the first.
    pub start: u64,
    pub count: u64,
    /// The bytes of each.
    pub stride: u64,
}

impl Promised {
    fn words(self) -> String {
        format!("the header promises {}", counted(self.count, "record"))
    }

    fn cut_short(self, end: u64) -> Error {
        let record = end.saturating_sub(self.start) / self.stride.max(1);
        Error::corrupt(format!("cut short: {}", self.words()))
            .at(Place::record_at(record, self.start + record * self.stride))
    }

    pub fn check_size(self, size: u64) -> Result<()> {
        let end = self.start.saturating_add(self.count.saturating_mul(self.stride));
        match size.checked_sub(end) {
            Some(0) => Ok(()),
            Some(extra) => Err(Error::corrupt(format!(
                "{} too many: {}",
                counted(extra, "byte"),
                self.words()
            ))
            .at(Place::byte(end))),
            None => Err(self.cut_short(size)),
        }
    }

    /// The records that fill the rest of a file. Where its size is known, it is checked at once.
    pub fn rest_of(reader: &Reader, count: u64, stride: u64) -> Result<Self> {
        let promised = Self { start: reader.position(), count, stride };
        reader.size().map_or(Ok(()), |size| promised.check_size(size))?;
        Ok(promised)
    }

    /// The bytes of the next `records` records.
    pub fn take(self, reader: &mut Reader, records: u64) -> Result<Region> {
        let bytes = reader.take((records * self.stride) as usize)?;
        if bytes.len() < records * self.stride {
            return Err(self.cut_short(reader.position()));
        }
        Ok(bytes)
    }

    /// Fails unless the file ends here.
    pub fn expect_end(self, reader: &mut Reader) -> Result<()> {
        reader.expect_end(|| self.words())
    }
}

/// Gives any of the records that fill the rest of a file, unless that is a stream. `decode` gets
/// their bytes and their range.
pub fn any_rows(
    reader: &mut Reader,
    stride: u64,
    decode: impl Fn(Bytes, Range<usize>) -> Result<Chunk> + Send + Sync + 'static,
) -> Result<Option<AnyRows>> {
    if reader.is_stream() {
        return Ok(None);
    }
    let records = reader.rest()?;
    Ok(Some(Arc::new(move |range: Range<usize>| {
        let bytes = records.slice(range.start as u64 * stride, range.len() as u64 * stride);
        decode(bytes.read()?, range)
    })))
}

/// Reads the rest of a file as `count` records of `stride` bytes each. `decode` gets a piece's
/// bytes and its range of records.
pub fn scan_evenly(
    reader: &mut Reader,
    context: &Context,
    schema: Schema,
    (count, stride): (u64, u64),
    decode: impl Fn(Bytes, Range<usize>) -> Result<Chunk> + Send + Sync + 'static,
) -> Result<Scan> {
    let promised = Promised::rest_of(reader, count, stride)?;
    check_claim(count, stride, &context.options.limits)?;
    let most = (context.piece as u64 / stride.max(1)).max(1);
    let decode = Arc::new(decode);
    let shared = decode.clone();
    let any_rows = any_rows(reader, stride, move |bytes, range| shared(bytes, range))?;
    let mut done = 0;
    let cutter = Box::new(move |reader: &mut Reader| {
        let records = most.min(count - done);
        if records == 0 {
            return promised.expect_end(reader).map(|()| None);
        }
        let bytes = promised.take(reader, records)?;
        let range = done as usize..(done + records) as usize;
        done += records;
        let decode = decode.clone();
        Ok(Some(Piece::new(bytes, Some(range.len()), move |bytes| decode(bytes, range))))
    });
    Ok(with_any_rows(Scan::new(schema, Some(count), cutter), any_rows))
}

/// Adds the means to get any records, of which nothing is known but their values and labels.
pub fn with_any_rows(scan: Scan, any_rows: Option<AnyRows>) -> Scan {
    let count = scan.count.filter(|_| any_rows.is_some() && !scan.schema.labelled);
    Scan { any_rows, annotations: count.map(|count| Annotations::new(count as usize)), ..scan }
}
