//! fbin, ibin, u8bin and i8bin, from DiskANN and the Big ANN benchmarks.
//!
//! | Offset | Bytes | Field |
//! | --- | --- | --- |
//! | 0 | 4 | the number of vectors |
//! | 4 | 4 | the number of values in each |
//! | 8 | | the values, vector after vector |
//!
//! A file of ground truth is an ibin of ids, with as many f32 distances after them.

use std::fs::File;
use std::io::Write;

use super::{is_id, named_type};
use crate::base::error::{Error, Place, Result, Warning};
use crate::base::phrase::Phrase;
use crate::base::values::{Dtype, Element};
use crate::base::wording::counted;
use crate::format::kit::array::Array;
use crate::format::kit::strided::Strided;
use crate::format::*;
use crate::records::{Annotations, RecordsView, product};
use crate::source::{Reader, Region};

/// `name` is also the extension.
pub const fn format<T: Element>(name: &'static [&'static str; 1], about: &'static str) -> Format {
    Format {
        detect: |probe| detect(probe, T::DTYPE),
        reading: Some(Reading::Array(|reader, context| open(reader, context, T::DTYPE))),
        values_need_no_checks: true,
        destination: Some(Destination::File(begin)),
        dtype: Some(T::DTYPE),
        ..Format::named(name[0], name, about)
    }
}

const HEADER: u64 = 8;
/// The bytes of an id with its distance.
const NEIGHBOUR: u64 = 8;

#[derive(Clone, Copy)]
struct Sizes {
    count: u64,
    width: u64,
}

impl Sizes {
    fn of(header: &[u8]) -> Self {
        Self { count: le::<u32>(header, 0).into(), width: le::<u32>(header, 4).into() }
    }

    fn of_probe(probe: &Probe) -> Option<Self> {
        probe.head.get(..HEADER as usize).map(Self::of)
    }

    fn values(self) -> u64 {
        self.count * self.width
    }

    /// The bytes that a file of `size` bytes has for each value, if that is a whole number.
    fn value_size(self, size: u64) -> Option<u64> {
        let body = size.checked_sub(HEADER)?;
        body.checked_div(self.values()).filter(|each| each * self.values() == body)
    }

    /// How to read a file of `size` bytes, if its size suits some type.
    fn advice(self, size: u64) -> Option<Phrase> {
        let as_dump = |dtype: &str| {
            phrase!("[--from raw-{}] [--skip-bytes 8] [--shape -1,{}]", dtype, self.width)
        };
        Some(match self.value_size(size)? {
            1 => "its values have one byte: use [--from u8bin] or [--from i8bin]".into(),
            2 => Phrase::from("its values have two bytes: for f16 use ").then(as_dump("f16")),
            4 => "its values have four bytes: use [--from fbin] or [--from ibin]".into(),
            NEIGHBOUR => Phrase::from("for ids with their distances use [--from ibin]; for f64, ")
                .then(as_dump("f64")),
            _ => return None,
        })
    }

    fn misfit(self, size: u64, dtype: Dtype) -> Error {
        let row_bytes = self.width * dtype.size() as u64;
        let whole = (size - HEADER) / row_bytes;
        let rest = (size - HEADER) % row_bytes;
        let and_rest = format!(" and {}", counted(rest, "byte"));
        let error = Error::corrupt(format!(
            "{}: the header promises {} of {} {dtype} values, and the file holds {whole}{}",
            if whole < self.count { "cut short" } else { "too long" },
            counted(self.count, "vector"),
            self.width,
            if rest > 0 { &and_rest } else { "" }
        ))
        .at(Place::byte(HEADER + whole.min(self.count) * row_bytes));
        let cut_download = (rest == 0 && whole < self.count).then(|| {
            phrase!(
                "if only the first vectors were fetched, use [--from raw-{}] [--skip-bytes 8] \
                 [--shape -1,{}]",
                dtype,
                self.width
            )
        });
        match (cut_download, self.advice(size)) {
            (Some(cut), Some(advice)) => error.with_hint(cut.then("; or else ").then(advice)),
            (Some(hint), None) | (None, Some(hint)) => error.with_hint(hint),
            (None, None) => error,
        }
    }
}

fn detect(probe: &Probe, dtype: Dtype) -> Match {
    let is_named = named_type(probe.extension, "bin") == Some(dtype);
    // Text has no zero, and a real vector has fewer than 2^24 values.
    let Some(sizes) = Sizes::of_probe(probe).filter(|_| is_named && probe.head[7] == 0) else {
        return Match::No;
    };
    match probe.size.and_then(|size| sizes.value_size(size)) {
        Some(each) if each == dtype.size() as u64 => Match::Sure,
        Some(NEIGHBOUR) if dtype == Dtype::I32 => Match::Sure,
        _ => Match::Maybe,
    }
}

pub fn explain(probe: &Probe) -> Option<Error> {
    let sizes = Sizes::of_probe(probe)?;
    let cause = format!(
        "this looks like {} of {} below their count and length, but nothing states their type",
        counted(sizes.count, "vector"),
        counted(sizes.width, "value")
    );
    Some(Error::ambiguous(cause).with_hint(sizes.advice(probe.size?)?))
}

fn open(reader: &mut Reader, context: &Context, dtype: Dtype) -> Result<Array> {
    // Only its size tells a file of ground truth.
    let size = match reader.size() {
        None if dtype == Dtype::I32 => Some(reader.rest_with_progress(context.options)?.len()),
        size => size,
    };
    let sizes = Sizes::of(header_bytes(reader, HEADER, context)?);
    if sizes.width == 0 {
        return Err(Error::corrupt("a vector cannot have the length 0").at(Place::byte(4)));
    }
    reader.take(HEADER as usize)?;
    let values = Strided::c_order(dtype.into(), &[sizes.count as usize, sizes.width as usize]);
    match size.filter(|&size| size - HEADER != values.span()) {
        None => values.array(std::mem::take(reader)),
        Some(size) if dtype == Dtype::I32 && sizes.value_size(size) == Some(NEIGHBOUR) => {
            ground_truth(reader.rest_with_progress(context.options)?, values)
        }
        Some(size) => Err(sizes.misfit(size, dtype)),
    }
}

/// The ids, if what follows them is floats. A file of 64-bit ids has the same size.
fn ground_truth(body: Region, ids: Strided) -> Result<Array> {
    let distances = Place::byte(HEADER + ids.span());
    if body.slice(ids.span(), 4096).read()?.as_chunks().0.iter().any(is_id) {
        return Err(Error::unsupported("its values seem to have 64 bits, and ibin's have 32")
            .at(distances)
            .with_hint("use [--from raw-i64] [--skip-bytes 8], with --shape"));
    }
    let message = phrase!(
        "left out the distances after the ids; [--from raw-f32] [--skip-bytes {}] gives them",
        HEADER + ids.span()
    );
    let stored = body.slice(0, ids.span());
    let mut array = ids.array(stored.into())?;
    array.warnings.push(Warning::new("unread-distances", message).at(distances));
    Ok(array)
}

struct CountedEncoder(File);

fn begin(mut file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    let width = product(setup.schema.sizes_for("this format")?);
    if width == 0 {
        return Err(Error::unsupported("a vector needs at least one value"));
    }
    // The number of vectors is filled in at the end.
    let header = [0, field::<u32>(width, "a vector length")?].map(u32::to_le_bytes);
    file.write_all(header.as_flattened())?;
    Ok(Box::new(CountedEncoder(file)))
}

impl Encoder for CountedEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        Ok(self.0.write_all(batch.bytes)?)
    }

    fn finish(mut self: Box<Self>, all: &Annotations) -> Result<()> {
        patch(&mut self.0, 0, &field::<u32>(all.len, "a record count")?.to_le_bytes())
    }
}
