//! Cutting records of one size, whose number a header or the file's size gives.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use crate::base::error::{Error, Place, Result};
use crate::base::limits::Limits;
use crate::base::values::Dtype;
use crate::base::wording::{counted, tuple};
use crate::format::{Context, Cutter, Piece};
use crate::records::Chunk;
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

/// Fails at once if a sparse file of `stored` bytes stands for a matrix that is too large to be
/// made dense. One that is not much larger than its file passes, since it can be streamed.
pub fn check_dense(shape: [usize; 2], dtype: Dtype, stored: u64, context: &Context) -> Result<()> {
    const MODEST_GROWTH: u64 = 100;
    let limits = &context.options.limits;
    let row_bytes = (shape[1] as u64).saturating_mul(dtype.size() as u64);
    let too_large = |rows: u64, limit: &'static str| {
        let bytes = u128::from(rows) * u128::from(row_bytes);
        Error::limit(format!(
            "the sparse matrix of shape {} is over the {limit} limit: dense, {} of {dtype} would \
             take {bytes} bytes",
            tuple(shape),
            counted(rows, "row")
        ))
        .with_hint(phrase!("use a reader that keeps it sparse, or raise [--limit {}=N]", limit))
    };
    let wanted = context.options.rows.and_then(|rows| Some(rows.end()? - rows.start()));
    let rows = wanted.unwrap_or(u64::MAX).min(shape[0] as u64);
    limits.check_record(row_bytes).map_err(|_| too_large(rows, "record"))?;
    match rows.saturating_mul(row_bytes) {
        bytes if bytes / MODEST_GROWTH <= stored => Ok(()),
        bytes => limits.check_memory(bytes).map_err(|_| too_large(rows, "memory")),
    }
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

/// Cuts the rest of a file into pieces of `count` records in all, each of `stride` bytes.
/// `decode` gets a piece's bytes and its range of records.
pub fn cut_evenly(
    reader: &mut Reader,
    context: &Context,
    (count, stride): (u64, u64),
    decode: impl Fn(Bytes, Range<usize>) -> Result<Chunk> + Send + Sync + 'static,
) -> Result<Cutter> {
    let promised = Promised::rest_of(reader, count, stride)?;
    check_claim(count, stride, &context.options.limits)?;
    let most = (context.piece as u64 / stride.max(1)).max(1);
    let decode = Arc::new(decode);
    let mut done = 0;
    Ok(Box::new(move |reader| {
        let records = most.min(count - done);
        if records == 0 {
            return promised.expect_end(reader).map(|()| None);
        }
        let bytes = promised.take(reader, records)?;
        let range = done as usize..(done + records) as usize;
        done += records;
        let decode = decode.clone();
        Ok(Some(Piece::new(bytes, Some(range.len()), move |bytes| decode(bytes, range))))
    }))
}
