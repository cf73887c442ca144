//! The handwriting formats of the CASIA databases. All integers are little-endian.

pub mod dgrl;
pub mod gnt;
pub mod mpf;
pub mod pot;

use bytes::Bytes;

use super::contract::{Context, Cutter, Piece};
use crate::error::{Error, Place, Result};
use crate::records::{Chunk, Coding, Columns, Labels, RecordsView, Schema, Table};

/// A string field, which ends at its first NUL. What follows is often junk.
fn string(field: &[u8]) -> String {
    let end = memchr::memchr(0, field).unwrap_or(field.len());
    encoding_rs::GBK.decode_without_bom_handling(&field[..end]).0.into_owned()
}

fn coding(code_type: &str, code_length: usize) -> Coding {
    let name = code_type.trim().to_uppercase();
    if name.starts_with("GB") || name == "ASCII" { Coding::Gb } else { Coding::Hex(code_length) }
}

/// Each record's label code, or the mark of an unlabelled sample.
fn codes(batch: &RecordsView, length: usize) -> Result<Vec<u32>> {
    batch
        .columns
        .labels
        .as_ref()
        .map_or(Ok(vec![u32::MAX; batch.len()]), |labels| labels.codes(length))
}

/// The columns of records that each have a GBK code and two sizes.
fn glyph_columns(keys: Vec<u32>, sizes: Vec<i64>) -> Columns {
    let (len, shapes) = (keys.len(), Some(Table { width: 2, cells: sizes }));
    Columns { len, labels: Some(Labels { coding: Coding::Gb, keys }), shapes, ..Columns::default() }
}

/// Fails unless each record is a matrix.
fn require_matrices(schema: &Schema, format: &str, shape: &str) -> Result<()> {
    let rank =
        schema.sizes().map_or(schema.shape == crate::records::Shape::Varying(2), |s| s.len() == 2);
    if rank {
        Ok(())
    } else {
        Err(Error::unsupported(format!("{format} holds {shape} records, not {schema}")))
    }
}

/// A format without a header, whose records begin with their own size.
struct SelfSized {
    /// Bytes needed to tell a record's size.
    prefix: usize,
    /// The record's size, or what is wrong with its start.
    size: fn(&[u8]) -> Result<usize, String>,
    /// Decodes whole records, given the place of the first.
    decode: fn(Bytes, u64, u64) -> Result<Chunk>,
}

impl SelfSized {
    /// Walks the size fields to cut between records, so that pieces decode in parallel.
    fn cutter(self, context: &Context) -> Cutter {
        let (target, limits, mut done) = (context.piece, context.options.limits, 0);
        Box::new(move |reader| {
            let start = reader.position();
            let window = reader.peek(target + self.prefix)?;
            let place = |records: usize, end: usize| {
                Place::record_at(done + records as u64, start + end as u64)
            };
            let (mut records, mut last, mut end) = (0, 0, 0);
            while end < target && end < window.len() {
                let Some(prefix) = window.get(end..end + self.prefix) else {
                    return Err(
                        Error::corrupt("cut short in the record's header").at(place(records, end))
                    );
                };
                let size = (self.size)(prefix)
                    .map_err(|cause| Error::corrupt(cause).at(place(records, end)))?;
                limits.check_record(size as u64).map_err(|error| error.at(place(records, end)))?;
                (records, last, end) = (records + 1, end, end + size);
            }
            if records == 0 {
                return if start == 0 {
                    Err(Error::corrupt("the file is empty").at(Place::byte(0)))
                } else {
                    Ok(None)
                };
            }
            let bytes = reader.take(end)?;
            if bytes.len() < end as u64 {
                let cause = format!("cut short: the record needs {} bytes", end - last);
                return Err(Error::corrupt(cause).at(place(records - 1, last)));
            }
            let (decode, first) = (self.decode, done);
            done += records as u64;
            Ok(Some(Piece::new(bytes, Some(records), move |bytes| decode(bytes, first, start))))
        })
    }

    /// The records of a piece, each with its place in the piece. They are measured again, since
    /// the file may have changed after it was cut.
    fn split<'a>(
        &self,
        bytes: &'a [u8],
    ) -> impl Iterator<Item = Result<(usize, &'a [u8])>> + use<'a> {
        let (prefix, size, mut at) = (self.prefix, self.size, 0);
        std::iter::from_fn(move || {
            let rest = bytes.get(at..).filter(|rest| !rest.is_empty())?;
            let record = rest.get(..prefix).and_then(|prefix| rest.get(..size(prefix).ok()?));
            let start = at;
            at += record.map_or(rest.len(), <[u8]>::len);
            Some(
                record
                    .map(|record| (start, record))
                    .ok_or_else(|| Error::corrupt("the file changed while it was read")),
            )
        })
    }
}
