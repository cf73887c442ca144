//! fvecs, ivecs and bvecs, from TEXMEX. There is no header, and each record is:
//!
//! | Bytes | Field |
//! | --- | --- |
//! | 4 | the number of values, which is the same in all records |
//! | | the values |

use std::fs::File;
use std::io::{BufWriter, Write};

use bytes::Bytes;

use super::{is_id, named_type};
use crate::base::error::{Error, Place, Result};
use crate::base::values::{Dtype, Element};
use crate::base::wording::counted;
use crate::format::kit::fixed::{any_rows, with_any_rows};
use crate::format::*;
use crate::records::{Annotations, Chunk, Data, RecordsView, Schema, product};
use crate::source::{Reader, Region};

/// `name` is also the extension.
pub const fn format<T: Element>(name: &'static [&'static str; 1], about: &'static str) -> Format {
    Format {
        detect: |probe| detect(probe, T::DTYPE),
        reading: Some(Reading::Records(|reader, context| scan(reader, context, T::DTYPE))),
        destination: Some(Destination::Stream(begin)),
        dtype: Some(T::DTYPE),
        ..Format::named(name[0], name, about)
    }
}

const PREFIX: usize = 4;

/// What the first record says about all.
#[derive(Clone, Copy)]
struct Vectors {
    dtype: Dtype,
    width: usize,
}

impl Vectors {
    fn of(head: &[u8], dtype: Dtype) -> Option<Self> {
        let width = usize::try_from(i32::from_le_bytes(*head.first_chunk()?)).ok()?;
        (width > 0).then_some(Self { dtype, width })
    }

    fn stride(self) -> usize {
        PREFIX + self.width * self.dtype.size()
    }

    fn schema(self) -> Schema {
        Schema::fixed(self.dtype, [self.width])
    }

    /// Whether a record states the right length, as far as it is there.
    fn is_sound(self, record: &[u8]) -> bool {
        record.len() < PREFIX || le::<u32>(record, 0) as usize == self.width
    }

    /// The error for a record that states another length or is cut short.
    fn fault(self, index: u64, record: &[u8]) -> Error {
        let cause = if self.is_sound(record) {
            format!("cut short: {} need {} bytes", counted(self.width, "value"), self.stride())
        } else {
            format!("its length is {}, but the first one's is {}", le::<i32>(record, 0), self.width)
        };
        let error = Error::corrupt(cause).at(Place::record_at(index, index * self.stride() as u64));
        match index > 0 && self.is_sound(record) {
            true => error
                .with_hint(phrase!("[--rows 0:{}] reads the whole vectors of this file", index)),
            false => error,
        }
    }

    /// Why a file is no whole number of records. No length lies where it should after the first
    /// wrong one, so halving finds that record without reading the file through.
    fn misfit(self, file: &Region) -> Result<Error> {
        let prefix = |index: u64| file.slice(index * self.stride() as u64, PREFIX as u64).read();
        let mut suspects = 0..file.len() / self.stride() as u64;
        while !suspects.is_empty() {
            let middle = suspects.start.midpoint(suspects.end);
            if self.is_sound(&prefix(middle)?) {
                suspects.start = middle + 1;
            } else {
                suspects.end = middle;
            }
        }
        Ok(self.fault(suspects.start, &prefix(suspects.start)?))
    }

    /// `first` is the index of the piece's first record.
    fn decode(self, bytes: Bytes, first: u64) -> Result<Chunk> {
        let stride = self.stride();
        let mut spans = Vec::with_capacity(bytes.len() / stride);
        for (index, record) in bytes.chunks(stride).enumerate() {
            if record.len() < stride || !self.is_sound(record) {
                return Err(self.fault(first + index as u64, record));
            }
            spans.push(index * stride + PREFIX..(index + 1) * stride);
        }
        let columns = Annotations::new(spans.len());
        Ok(Chunk::new(self.schema(), Data::Spans(bytes, spans), columns))
    }

    /// Whether a file whose name says nothing shows by its values that it has this type. A dump of
    /// one integer over and over would pass for vectors of that length.
    fn is_evident(self, head: &[u8]) -> bool {
        let records = head.chunks_exact(self.stride());
        let words = records.clone().flat_map(|record| record[PREFIX..].as_chunks::<4>().0);
        let is_usual_float = |bytes: &[u8; 4]| {
            let size = f32::from_le_bytes(*bytes).abs();
            size == 0.0 || (1e-30..1e30).contains(&size)
        };
        let has_type = match self.dtype {
            Dtype::F32 => words.clone().all(is_usual_float),
            Dtype::I32 => 2 * words.clone().filter(|&word| is_id(word)).count() > words.count(),
            _ => true,
        };
        let varies = head.as_chunks::<4>().0.iter().any(|word| !self.is_sound(word));
        records.len() >= 2 && varies && has_type
    }
}

fn detect(probe: &Probe, dtype: Dtype) -> Match {
    let Some(vectors) = Vectors::of(probe.head, dtype) else { return Match::No };
    let records = probe.head.chunks(vectors.stride());
    let starts_soundly = records.clone().all(|record| vectors.is_sound(record));
    let fits = starts_soundly && probe.size.is_none_or(|size| size % vectors.stride() as u64 == 0);
    // Four bytes of text would be a length of more than a hundred million.
    let is_binary = probe.head[PREFIX - 1] == 0;
    match named_type(probe.extension, "vecs") {
        Some(named) if named == dtype && is_binary && fits => Match::Sure,
        Some(named) if named == dtype && is_binary => Match::Maybe,
        Some(named) if named.size() == dtype.size() => Match::No,
        // The user has said what files are that nothing marks.
        _ if probe.options.fallback.is_some() => Match::No,
        _ if fits && vectors.is_evident(probe.head) => Match::Fits,
        // The parts of a split set are cut anywhere, and numbered instead of named.
        _ if starts_soundly && records.len() > 8 && vectors.is_evident(probe.head) => Match::Maybe,
        _ => Match::No,
    }
}

fn scan(reader: &mut Reader, context: &Context, dtype: Dtype) -> Result<Scan> {
    let head = header_bytes(reader, PREFIX as u64, context)?;
    let vectors = Vectors::of(head, dtype).ok_or_else(|| {
        Error::corrupt(format!("a vector cannot have the length {}", le::<i32>(head, 0)))
            .at(Place::record_at(0, 0))
    })?;
    let stride = vectors.stride();
    let is_cut = reader.size().is_some_and(|size| size % stride as u64 != 0);
    // With an end to the rows, a cut vector fails only if it is among them.
    let has_end = context.options.rows.is_some_and(|rows| rows.end().is_some());
    if is_cut && !has_end {
        return Err(vectors.misfit(&reader.rest_with_progress(context.options)?)?);
    }
    context.options.limits.check_record(stride as u64)?;
    let most = (context.piece / stride).max(1);
    // The largest sets come gzipped, so a stream is cut without knowing where it ends.
    let cutter = Box::new(move |reader: &mut Reader| {
        let first = reader.position() / stride as u64;
        let len = match reader.size() {
            Some(size) => {
                size.saturating_sub(reader.position()).min((most * stride) as u64) as usize
            }
            None => reader.peek(most * stride)?.len(),
        };
        if len == 0 {
            return reader.expect_end(|| "the last vector has ended".into()).map(|()| None);
        }
        // A vector that is cut short is a piece of its own.
        let records = (len / stride).max(1);
        let bytes = reader.take(records * stride)?;
        let count = (len >= stride || has_end).then_some(records);
        Ok(Some(Piece::new(bytes, count, move |bytes| vectors.decode(bytes, first))))
    });
    let decode =
        move |bytes, rows: std::ops::Range<usize>| vectors.decode(bytes, rows.start as u64);
    let any_rows = any_rows(reader, stride as u64, decode)?.filter(|_| !is_cut);
    let count = reader.size().map(|size| size.div_ceil(stride as u64));
    Ok(with_any_rows(Scan::new(vectors.schema(), count, cutter), any_rows))
}

struct PrefixedEncoder {
    out: BufWriter<File>,
    prefix: [u8; PREFIX],
    record_bytes: usize,
}

fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    let width = product(setup.schema.sizes_for("this format")?);
    if width == 0 {
        return Err(Error::unsupported("a vector needs at least one value"));
    }
    Ok(Box::new(PrefixedEncoder {
        out: BufWriter::with_capacity(1 << 18, file),
        prefix: field::<i32>(width, "a vector length")?.to_le_bytes(),
        record_bytes: width * setup.schema.dtype.size(),
    }))
}

impl Encoder for PrefixedEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        for values in batch.bytes.chunks(self.record_bytes) {
            self.out.write_all(&self.prefix)?;
            self.out.write_all(values)?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, _: &Annotations) -> Result<()> {
        Ok(self.out.flush()?)
    }
}
