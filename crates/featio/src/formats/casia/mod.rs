//! The handwriting formats of the CASIA databases. All integers are little-endian.

pub mod dgrl;
pub mod gnt;
pub mod mpf;
pub mod pot;
#[cfg(test)]
mod tests;

use crate::base::error::{Error, Result};
use crate::base::memory::require_room;
use crate::format::{Context, header_bytes};
use crate::records::{Annotations, Coding, Header, Labels, Meta, RecordsView, Schema, Table};
use crate::source::Reader;

/// Takes a header of `size` bytes.
fn take_header(
    reader: &mut Reader,
    size: usize,
    describe: fn(&[u8]) -> Meta,
    context: &Context,
) -> Result<Header> {
    let bytes = header_bytes(reader, size as u64, context)?;
    // Its free text may grow threefold when it is decoded, and is then copied several times.
    require_room(32 * size)?;
    let header = Header::binary(bytes, describe);
    reader.take(size)?;
    Ok(header)
}

/// A string field, which ends at its first NUL. What follows is often junk. The format defines it
/// to be GBK, so `--encoding` does not apply.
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
        .annotations
        .labels
        .as_ref()
        .map_or(Ok(vec![u32::MAX; batch.len()]), |labels| labels.codes(length))
}

/// The columns of records that each have a GBK code and two sizes.
fn glyph_columns(keys: Vec<u32>, sizes: Vec<i64>) -> Annotations {
    let len = keys.len();
    let shapes = Some(Table { width: 2, cells: sizes });
    Annotations {
        len,
        labels: Some(Labels { coding: Coding::Gb, keys }),
        shapes,
        ..Annotations::default()
    }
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
