//! IDX, the format of MNIST. All numbers are big-endian.
//!
//! | Offset | Bytes | Field |
//! | --- | --- | --- |
//! | 0 | 2 | zero |
//! | 2 | 1 | the type's code |
//! | 3 | 1 | the number of axes |
//! | 4 | 4 for each axis | its size |
//! | | | values in C order |

use std::fs::File;
use std::io::Write;

use crate::base::error::{Error, Place, Result};
use crate::base::values::{Dtype, Values};
use crate::base::wording::listed;
use crate::format::kit::array::Array;
use crate::format::kit::strided::{Encoding, Strided, swap_bytes};
use crate::format::*;
use crate::records::{Annotations, RecordsView};
use crate::source::Reader;

pub const FORMATS: &[Format] = &[Format {
    claims_extension: is_spelt_out,
    detect,
    reading: Some(Reading::Array(open)),
    values_need_no_checks: true,
    destination: Some(Destination::File(begin)),
    ..Format::named("idx", &["idx"], "MNIST's arrays")
}];

const TYPES: [(u8, Dtype); 6] = [
    (0x08, Dtype::U8),
    (0x09, Dtype::I8),
    (0x0b, Dtype::I16),
    (0x0c, Dtype::I32),
    (0x0d, Dtype::F32),
    (0x0e, Dtype::F64),
];

/// Whether an extension is like that of `train-images.idx3-ubyte`.
fn is_spelt_out(extension: &str) -> bool {
    extension.starts_with("idx") && extension.ends_with("-ubyte")
}

fn header_size(rank: u8) -> usize {
    4 + 4 * usize::from(rank)
}

/// The array that a file describes, and the size of that description.
fn describe(head: &[u8]) -> Option<(Strided, usize)> {
    let [0, 0, code, rank @ 1..=255, ..] = *head else { return None };
    let (_, dtype) = TYPES.into_iter().find(|(own, _)| *own == code)?;
    let sizes = head.get(4..header_size(rank))?.as_chunks().0;
    let shape: Vec<_> = sizes.iter().map(|&size| u32::from_be_bytes(size) as usize).collect();
    let encoding = Encoding::from(dtype).big_endian_if(true);
    Some((Strided::c_order(encoding, &shape), header_size(rank)))
}

fn detect(probe: &Probe) -> Match {
    match describe(probe.head).map(|(array, header)| array.span().saturating_add(header as u64)) {
        Some(size) if Some(size) == probe.size => Match::Sure,
        // The size of a gzipped file is not known yet, and MNIST comes gzipped.
        Some(..0x100_0000_0000) if probe.size.is_none() => Match::Fits,
        Some(..0x100_0000_0000) => Match::Maybe,
        _ => Match::No,
    }
}

fn open(reader: &mut Reader, context: &Context) -> Result<Array> {
    let rank = header_bytes(reader, 4, context)?[3];
    let header = header_bytes(reader, header_size(rank) as u64, context)?;
    let (array, size) = describe(header).ok_or_else(|| {
        Error::corrupt("not an IDX file: it does not start with two zeros, a type and a rank")
            .at(Place::byte(0))
    })?;
    reader.take(size)?;
    array.array(std::mem::take(reader))
}

struct IdxEncoder(File);

fn begin(mut file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    let dtype = setup.schema.dtype;
    let (code, _) = TYPES.into_iter().find(|(_, own)| *own == dtype).ok_or_else(|| {
        let held = listed(TYPES.map(|(_, dtype)| dtype), TYPES.len());
        Error::unsupported(format!("idx holds {held}, not {dtype}")).with_hint("cast with --dtype")
    })?;
    let sizes = setup.schema.sizes_for("idx")?;
    // The number of records is filled in at the end.
    let mut header = vec![0, 0, code, field(sizes.len() + 1, "a rank")?, 0, 0, 0, 0];
    for &size in sizes {
        header.extend(field::<u32>(size, "an axis")?.to_be_bytes());
    }
    file.write_all(&header)?;
    Ok(Box::new(IdxEncoder(file)))
}

impl Encoder for IdxEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        let mut values = Values::from_bytes(batch.schema.dtype, batch.bytes)?;
        swap_bytes(&mut values);
        Ok(self.0.write_all(values.as_bytes())?)
    }

    fn finish(mut self: Box<Self>, all: &Annotations) -> Result<()> {
        patch(&mut self.0, 4, &field::<u32>(all.len, "a record count")?.to_be_bytes())
    }
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    let by_hand = b"\0\0\x0b\x01\0\0\0\x03\x01\x02\xff\xfe\0\x07".to_vec();
    vec![
        Sample { file: Some(by_hand), ..Sample::new("idx", &[3], vec![258i16, -2, 7]) },
        Sample::counting::<u8>("idx", &[3, 2, 2]),
        Sample::counting::<f64>("idx", &[3, 2]),
    ]
}

#[cfg(test)]
mod tests {
    use crate::format::testing::*;
    use crate::{ReadOptions, WriteOptions};

    const TWO_BY_TWO: &[u8] = b"\0\0\x0b\x02\0\0\0\x02\0\0\0\x02\x01\x02\xff\xfe\0\x07\0\0";

    #[test]
    fn sizes_and_values_are_big_endian() {
        assert_values(&read("a.idx", TWO_BY_TWO), &[2, 2], &[258i16, -2, 7, 0]);
        assert_eq!(write("a.idx", &[2, 2], &[258i16, -2, 7, 0], &[]), TWO_BY_TWO);
    }

    #[test]
    fn a_cut_names_the_record_that_it_falls_in() {
        let words = ["cut short", "record 1 (byte 16)", "promises 2 records"];
        assert_refused("a.idx", &TWO_BY_TWO[..19], &ReadOptions::new(), &words);
    }

    #[test]
    fn a_type_without_a_code_is_not_written() {
        let error = try_write("a.idx", &[1], &[1u16], &[], &WriteOptions::new()).unwrap_err();
        assert_eq!(error.message(), "idx holds u8, i8, i16, i32, f32, f64, not u16");
    }
}
