//! Raw dumps, as `fwrite` and `tofile` leave them: values end to end, and nothing that says their
//! type or shape. They are never detected, so the format's name gives the type and byte order.

use std::fs::File;
use std::io::Write;

use crate::base::error::{Error, Place, Result};
use crate::base::values::{Dtype, Values};
use crate::base::wording::counted;
use crate::format::kit::array::Array;
use crate::format::kit::fields::{after_skipped_bytes, for_each_type};
use crate::format::kit::strided::{Encoding, Strided, swap_bytes};
use crate::format::*;
use crate::records::{Annotations, RecordsView};
use crate::source::Reader;

pub const FORMATS: &[Format] = for_each_type!("raw", dump, BF16 "bf16", C64 "c64", C128 "c128");

const fn dump<const TYPE: usize, const BIG_ENDIAN: bool>(name: &'static str) -> Format {
    Format {
        family: "raw",
        takes: &["skip-bytes"],
        reading: Some(Reading::Array(|reader, context| {
            open(reader, context, Dtype::ALL[TYPE], BIG_ENDIAN)
        })),
        values_need_no_checks: true,
        destination: Some(Destination::Stream(|file, _| {
            Ok(Box::new(RawEncoder { file, is_big_endian: BIG_ENDIAN }))
        })),
        dtype: Some(Dtype::ALL[TYPE]),
        holds: |dtype| dtype.is_plain() || dtype == Dtype::ALL[TYPE],
        ..Format::named(
            name,
            &[],
            if BIG_ENDIAN { "bare big-endian values" } else { "bare values" },
        )
    }
}

fn open(
    reader: &mut Reader,
    context: &Context,
    dtype: Dtype,
    is_big_endian: bool,
) -> Result<Array> {
    let values = after_skipped_bytes(reader, context)?;
    let size = dtype.size() as u64;
    let surplus = values.len() % size;
    if surplus > 0 {
        let bytes = counted(values.len(), "byte");
        return Err(Error::corrupt(format!("{bytes} are not a whole number of {dtype} values"))
            .at(Place::byte(context.options.skip_bytes + values.len() - surplus))
            .with_hint("name another type with --from, or pass over a header with --skip-bytes"));
    }
    let encoding = Encoding::from(dtype).big_endian_if(is_big_endian);
    Strided::c_order(encoding, &[(values.len() / size) as usize]).array(values.into())
}

struct RawEncoder {
    file: File,
    is_big_endian: bool,
}

impl Encoder for RawEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        if !self.is_big_endian {
            return Ok(self.file.write_all(batch.bytes)?);
        }
        let mut values = Values::from_bytes(batch.schema.dtype, batch.bytes)?;
        swap_bytes(&mut values);
        Ok(self.file.write_all(values.as_bytes())?)
    }

    fn finish(self: Box<Self>, _: &Annotations) -> Result<()> {
        Ok(())
    }
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    let undetected = |sample| Sample { is_detected: false, may_end_anywhere: true, ..sample };
    let of_format = |format: &Format| {
        let dtype = format.dtype.unwrap();
        let bytes: Vec<u8> = (1..=3 * dtype.size() as u8).collect();
        let values = Values::from_bytes(dtype, &bytes).unwrap();
        Sample { values, ..Sample::counting::<u8>(format.name, &[3]) }
    };
    let below_header = Sample {
        file: Some(b"abc\x01\x02\xff\xfe\0\x07".to_vec()),
        options: crate::base::options::ReadOptions::new().skip_bytes(3u64),
        ..Sample::new("raw-i16be", &[3], vec![258i16, -2, 7])
    };
    FORMATS.iter().map(of_format).chain([below_header]).map(undetected).collect()
}

#[cfg(test)]
mod tests {
    use crate::format::testing::*;
    use crate::{ReadOptions, WriteOptions};

    fn floats() -> ReadOptions {
        ReadOptions::new().format("raw-f32")
    }

    #[test]
    fn the_name_gives_the_byte_order() {
        for (name, dump) in [("raw-i16", b"\x02\x01\xfe\xff"), ("raw-i16be", b"\x01\x02\xff\xfe")] {
            let records = read_with("a", dump, &ReadOptions::new().format(name));
            assert_values(&records, &[2], &[258i16, -2]);
            let written = try_write("b", &[2], &[258i16, -2], &[], &WriteOptions::new().to(name));
            assert_eq!(written.unwrap(), dump);
        }
    }

    #[test]
    fn bfloat16_is_read_and_written_as_it_is() {
        let values = [1.0, -2.5].map(half::bf16::from_f32);
        let dump = b"\x80\x3f\x20\xc0";
        assert_values(&read_with("a", dump, &ReadOptions::new().format("raw-bf16")), &[2], &values);
        let written = try_write("b", &[2], &values, &[], &WriteOptions::new().to("raw-bf16"));
        assert_eq!(written.unwrap(), dump);
    }

    #[test]
    fn a_dump_takes_a_header_and_a_shape() {
        let values = [1f32, 2.0, 3.0, 4.0];
        let dump = [&b"header!"[..], &bytes_of(&values)].concat();
        let records = read_with("a.raw", &dump, &floats().skip_bytes(7u64).shape(vec![-1, 2]));
        assert_values(&records, &[2, 2], &values);
        assert_refused("a.raw", &dump, &floats(), &["--skip-bytes"]);
        assert_refused("a.raw", &dump, &floats().skip_bytes(24u64), &["more than its 23 bytes"]);
    }

    #[test]
    fn many_dumps_may_have_headers_that_differ() {
        let folder = tempfile::tempdir().unwrap();
        let values: Vec<f32> = (0..72u8).map(f32::from).collect();
        for (index, row) in values.chunks(6).enumerate() {
            let dump = [bytes_of(&[index as u32]), bytes_of(row)].concat();
            std::fs::write(folder.path().join(format!("{index}.raw")), dump).unwrap();
        }
        let records = floats().skip_bytes(4u64).shape(vec![-1, 6]).read([folder.path()]);
        assert_values(&records.unwrap(), &[12, 6], &values);
    }

    #[test]
    fn a_dump_is_never_taken_for_another_format() {
        let wave = |at: u32| f64::from(at + 1).sin();
        let noise = |at: u32| (wave(at) * 1e9) as i64 as u8;
        for dump in [
            bytes_of(&Vec::from_iter((0..999).map(|at| wave(at) as f32))),
            bytes_of(&Vec::from_iter((0..70_000).map(wave))),
            bytes_of(&[0f32; 64]),
            bytes_of(&[1f32; 64]),
            bytes_of(&[3i32; 64]),
            bytes_of(&[1i32; 64]),
            bytes_of(&Vec::from_iter(0..64i32)),
            (0..5000).map(noise).collect(),
        ] {
            assert_refused("a.bin", &dump, &ReadOptions::new(), &["--from raw-f32"]);
        }
    }

    #[test]
    fn a_table_stays_one_under_the_extensions_of_dumps() {
        for name in ["a.raw", "a.bin"] {
            assert_values(&read(name, b"1 2\n3 4\n"), &[2, 2], &[1.0, 2.0, 3.0, 4.0]);
        }
    }
}
