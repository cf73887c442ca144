use std::sync::Arc;

use arrow_array::{
    ArrayRef, BinaryArray, DictionaryArray, Int32Array, RecordBatch, StringArray, UInt8Array,
};
use arrow_ipc::writer::StreamWriter;

use super::FORMATS;
use crate::ReadOptions;
use crate::format::testing::*;

/// An Arrow stream of zeros with these labels.
fn stream(labels: ArrayRef) -> Vec<u8> {
    let zeros: ArrayRef = Arc::new(UInt8Array::from(vec![0; labels.len()]));
    let batch = RecordBatch::try_from_iter([("data", zeros), ("label", labels)]).unwrap();
    let mut writer = StreamWriter::try_new(Vec::new(), batch.schema_ref()).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn labels_that_are_not_utf8_are_escaped_or_decoded() {
    let bytes = stream(Arc::new(BinaryArray::from_vec(vec![b"\xb6\xfe", b"\xc8\xfd"])));
    let records = read("a.arrow", &bytes);
    assert_eq!(labels(&records), ["\\xb6\\xfe", "\\xc8\\xfd"]);
    assert!(warnings(&records).contains("--encoding"));
    let gbk = ReadOptions::new().encoding("gbk");
    assert_eq!(labels(&read_with("a.arrow", &bytes, &gbk)), ["二", "三"]);
    let declared = stream(Arc::new(StringArray::from(vec!["二"])));
    assert_eq!(labels(&read_with("a.arrow", &declared, &gbk)), ["二"]);
}

#[test]
fn a_long_entry_of_a_dictionary_is_not_copied_for_each_row() {
    let long = "x".repeat(1 << 20);
    let entries = Arc::new(StringArray::from(vec![&long[..]]));
    let bytes = stream(Arc::new(DictionaryArray::new(Int32Array::from(vec![0; 100_000]), entries)));
    let records = read("a.arrow", &bytes);
    assert_eq!(
        (records.len(), records.columns().label(99_999).unwrap().len()),
        (100_000, long.len())
    );
}

#[test]
fn a_second_file_after_the_first_is_an_error_with_its_place() {
    for format in FORMATS {
        let name = format!("a.{}", format.name);
        let long = write(&name, &[300], &[1.5f32; 300], &[]);
        for second in [long.clone(), write(&name, &[300], &[2.5f32; 300], &[])] {
            let words = [&format!("byte {}", long.len())[..], "another file follows"];
            assert_refused(&name, &[&long[..], &second].concat(), &ReadOptions::new(), &words);
        }
        let short = write(&name, &[1], &[1.5f32], &[]);
        for bytes in [[&long[..], &short].concat(), [&short[..], &long].concat()] {
            assert_refused(&name, &bytes, &ReadOptions::new(), &["byte "]);
        }
    }
}

#[test]
fn a_partition_that_is_not_utf8_is_escaped() {
    let folder = tempfile::tempdir().unwrap();
    for value in ["%B6%FE", "%C8%FD"] {
        let partition = folder.path().join(format!("label={value}"));
        std::fs::create_dir(&partition).unwrap();
        std::fs::write(partition.join("a.arrow"), write("a.arrow", &[1], &[1u8], &[])).unwrap();
    }
    assert_eq!(
        labels(&ReadOptions::new().read([folder.path()]).unwrap()),
        ["\\xb6\\xfe", "\\xc8\\xfd"]
    );
    assert_eq!(
        labels(&ReadOptions::new().encoding("gbk").read([folder.path()]).unwrap()),
        ["二", "三"]
    );
}

#[cfg(feature = "parquet")]
mod pages {
    use super::*;
    use crate::{Element, WriteOptions};

    /// Values that do not compress to nothing, and a file of them in 60 rows.
    fn file<T: Element + From<u8>>(compress: bool) -> (Vec<T>, Vec<u8>) {
        let value = |index: u32| T::from((index.pow(2).wrapping_mul(0x9e37_79b9) >> 24) as u8);
        let values = Vec::from_iter((0..60 * 200).map(value));
        let options = WriteOptions::new().compress(compress);
        let bytes = try_write("a.parquet", &[60, 200], &values, &[], &options).unwrap();
        (values, bytes)
    }

    #[test]
    fn a_changed_value_is_found() {
        for compress in [false, true] {
            for mut bytes in [file::<u8>(compress).1, file::<f32>(compress).1] {
                let middle = bytes.len() / 2;
                bytes[middle] ^= 1;
                assert_refused(
                    "a.parquet",
                    &bytes,
                    &ReadOptions::new(),
                    &["record 0 (byte ", "checksum"],
                );
            }
        }
    }

    fn assert_both_ways_read<T: Element + From<u8> + PartialEq + std::fmt::Debug>(compress: bool) {
        let (values, ours) = file::<T>(compress);
        let found = Vec::from_iter(memchr::memmem::find_iter(&ours, b"featio version"));
        let [writer] = found[..] else { panic!("the writer is named at {found:?}") };
        let mut others = ours.clone();
        others[writer..writer + 6].copy_from_slice(b"others");
        for bytes in [ours, others] {
            assert_values(&read("a.parquet", &bytes), &[60, 200], &values);
            let file = tempfile::NamedTempFile::with_suffix(".parquet").unwrap();
            std::fs::write(file.path(), bytes).unwrap();
            let (dataset, _) = ReadOptions::new().dataset([file.path()], None).unwrap();
            assert_eq!(dataset.get(&[59]).unwrap().as_slice(), Some(&values[59 * 200..]));
        }
    }

    #[test]
    fn the_general_way_reads_the_same() {
        for compress in [false, true] {
            assert_both_ways_read::<u8>(compress);
            assert_both_ways_read::<i16>(compress);
            assert_both_ways_read::<f32>(compress);
        }
    }
}

#[cfg(feature = "parquet")]
#[test]
fn a_compressed_page_that_is_flagged_as_plain_is_unpacked() {
    use parquet::basic::Compression;
    use parquet::file::properties::{WriterProperties, WriterVersion};

    let values = Vec::from_iter((0..300).map(|value| (value % 7) as f32));
    let column: ArrayRef = Arc::new(arrow_array::Float32Array::from(values.clone()));
    let batch = RecordBatch::try_from_iter([("x", column)]).unwrap();
    let properties = WriterProperties::builder()
        .set_writer_version(WriterVersion::PARQUET_2_0)
        .set_compression(Compression::SNAPPY)
        .set_dictionary_enabled(false)
        .set_created_by("parquet-cpp version 1.5.1-SNAPSHOT".into());
    let mut writer =
        parquet::arrow::ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build()))
            .unwrap();
    writer.write(&batch).unwrap();
    let mut bytes = writer.into_inner().unwrap();
    // The flag follows the length of the repetition levels, which is 0.
    let flag = memchr::memmem::find(&bytes, b"\x15\x00\x11").unwrap() + 2;
    bytes[flag] = 0x12;
    assert_values(&read("a.parquet", &bytes), &[300, 1], &values);
}
