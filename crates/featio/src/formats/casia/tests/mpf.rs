use super::*;
use crate::{Dtype, Element, Limits};

/// The fields of a header that tests change.
#[derive(Clone, Copy)]
struct Layout<'a> {
    illustration: &'a [u8],
    code_type: &'a [u8],
    code_length: u16,
    data_type: &'a str,
}

const USUAL: Layout = Layout {
    illustration: b"test\0",
    code_type: b"GB",
    code_length: 2,
    data_type: "unsigned char",
};

impl Layout<'_> {
    fn header(self, count: u32, width: u32) -> Vec<u8> {
        [
            bytes_of(&[62 + self.illustration.len() as u32]),
            padded(b"MPF", 8),
            self.illustration.to_vec(),
            padded(self.code_type, 20),
            bytes_of(&[self.code_length]),
            padded(self.data_type.as_bytes(), 20),
            bytes_of(&[count, width]),
        ]
        .concat()
    }

    fn file<T: Element>(self, codes: &[&[u8]], width: usize, values: &[T]) -> Vec<u8> {
        let mut file = self.header(codes.len() as u32, width as u32);
        for (code, vector) in codes.iter().zip(values.chunks(width)) {
            file.extend_from_slice(&padded(code, self.code_length.into()));
            file.extend_from_slice(bytemuck::cast_slice(vector));
        }
        file
    }
}

fn assert_reads_and_copies<T: Element + PartialEq + std::fmt::Debug>(
    data_type: &str,
    values: [T; 6],
) {
    let narrow: ([&[u8]; 3], _, _) = ([b"a", b"!", b"Z"], ["a", "!", "Z"], [0x61, 0x21, 0x5a]);
    let wide: ([&[u8]; 3], _, _) =
        ([CODES[0], b"!", b"\x86\xaa"], ["扼", "!", "啰"], [0xb6f3, 0x21, 0x86aa]);
    for (code_length, (codes, texts, numbers)) in [(1, narrow), (2, wide), (4, wide)] {
        let (illustration, code_type) = (b"#k=v\0\xcc\xcc", b"GB\0junk");
        let original =
            Layout { illustration, code_type, code_length, data_type }.file(&codes, 2, &values);
        let records = read("a.mpf", &original);
        assert_values(&records, &[3, 2], &values);
        assert_eq!(labels(&records), texts);
        assert_eq!(records.columns().label_codes().unwrap(), numbers);
        let meta = &records.columns().meta()[0];
        assert_eq!([&meta["illustration"], &meta["code_type"]], ["#k=v", "GB"]);
        assert_eq!(converted("a.mpf", &original, "b.mpf"), original);
        assert_eq!(written("c.mpf", &records), original);
    }
}

#[test]
fn every_type_and_code_length_is_read_and_copied_exactly() {
    assert_reads_and_copies("unsigned char", [0u8, 1, 2, 128, 254, 255]);
    assert_reads_and_copies("short", [0i16, -1, 258, i16::MIN, i16::MAX, 7]);
    assert_reads_and_copies("float", [0.0f32, -1.5, 1e-40, f32::MAX, 0.1, 7.0]);
}

#[test]
fn header_and_labels_are_gbk_whatever_the_option_says() {
    let file = Layout { illustration: b"\xb6\xfe\0", ..USUAL }.file(&CODES[..1], 1, &[0u8]);
    let records = read_with("a.mpf", &file, &ReadOptions::new().encoding("shift_jis"));
    assert_eq!(records.columns().meta()[0]["illustration"], "二");
    assert_eq!(labels(&records), ["扼"]);
}

#[test]
fn odd_labels_stay_distinct() {
    let odd = USUAL.file(&[b"\xff\xff", b"\x81\x20", b"\x81\x21"], 1, &[0u8; 3]);
    assert_eq!(labels(&read("a.mpf", &odd)), ["\u{fffd}", "0x8120", "0x8121"]);
    let foreign = Layout { code_type: b"BIG5", ..USUAL }.file(&CODES[..1], 1, &[0u8]);
    assert_eq!(labels(&read("b.mpf", &foreign)), ["0xB6F3"]);
}

#[test]
fn classes_are_ordered_by_gbk_code() {
    let file = USUAL.file(&[b"\xd7\xf9", b"\xb0\xa1", b"!", b"\xb0\xa1"], 1, &[0u8; 4]);
    let records = read("a.mpf", &file);
    assert_eq!(records.columns().classes().unwrap(), ["!", "啊", "座"]);
    assert_eq!(records.columns().label_ids().unwrap(), [2, 1, 0, 1]);
}

#[test]
fn damage_is_a_located_error_and_leaves_no_output() {
    let good = USUAL.file(&CODES, 5, &[7u8; 15]);
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (folder.path().join("a.mpf"), folder.path().join("out.npz"));
    for (bytes, words) in [
        (good[..good.len() - 3].to_vec(), "record 2 (byte 81): cut short"),
        ([&good[..], b"x"].concat(), "1 byte too many"),
        (Vec::new(), "empty"),
        (Layout { data_type: "double", ..USUAL }.file(&CODES, 5, &[7u8; 15]), "\"double\""),
        (b"G01 X10 Y20 ; a CNC program\n".to_vec(), "not MPF"),
        ([&USUAL.header(u32::MAX, u32::MAX), &good[67..]].concat(), "cut short"),
        (USUAL.header(u32::MAX, 0), "cut short"),
    ] {
        std::fs::write(&input, bytes).unwrap();
        let converted = ReadOptions::new().convert([&input], &output, &WriteOptions::new());
        let message = converted.unwrap_err().to_string();
        assert!(["a.mpf", words, "byte"].iter().all(|part| message.contains(part)), "{message}");
        assert!(!output.exists());
    }
}

#[test]
fn labels_from_elsewhere_are_written_as_gbk_codes() {
    let layout = Layout { illustration: b"Written by featio\0", ..USUAL };
    let values = [1u8, 2, 3, 4, 5, 6];
    assert_eq!(
        write("a.mpf", &[2, 3], &values, &["扼", "!"]),
        layout.file(&[CODES[0], b"!"], 3, &values)
    );
    let refusal = try_write("a.mpf", &[2, 3], &values, &["扼", "dog"], &WriteOptions::new());
    assert!(refusal.unwrap_err().message().contains("GBK"));
}

#[test]
fn a_new_shape_must_keep_labels_with_their_records() {
    let file = USUAL.file(&CODES[..2], 6, &[0u8; 12]);
    let shaped = |shape: &[i64]| ReadOptions::new().shape(shape.to_vec());
    assert_eq!(labels(&read_with("a.mpf", &file, &shaped(&[-1, 2, 3]))), ["扼", "遏"]);
    assert_refused("a.mpf", &file, &shaped(&[-1, 3]), &["first axis must stay"]);
    assert_refused(
        "a.txt",
        b"1 2 3",
        &shaped(&[-1, 2]),
        &["3 values cannot take the shape (-1, 2)"],
    );
}

/// Some files are many pieces long, and the small ones between them share a task.
#[test]
fn pieces_of_large_and_small_files_fill_the_result_in_order() {
    const WIDTH: usize = 512;
    let counts = [1125, 1, 3750, 88, 88, 88, 88, 88, 0, 11_250, 312];
    let total: usize = counts.iter().sum();
    // No record's length or piece's is a multiple of this period, so any shift shows.
    let period: Vec<u8> =
        (0..65_521u32).map(|index| (index.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    let mut values = period.repeat(total * WIDTH / period.len() + 1);
    values.truncate(total * WIDTH);
    let class = |record: usize| usize::from(values[record]) % 3;
    let codes: Vec<_> = (0..total).map(|record| CODES[class(record)]).collect();
    let expected: Vec<_> = (0..total).map(|record| ["扼", "遏", "鄂"][class(record)]).collect();
    let folder = tempfile::tempdir().unwrap();
    let save = |index: usize, bytes: Vec<u8>| {
        std::fs::write(folder.path().join(format!("{index}.mpf")), bytes).unwrap();
    };
    let mut start = 0;
    for (index, count) in counts.into_iter().enumerate() {
        save(index, USUAL.file(&codes[start..start + count], WIDTH, &values[start * WIDTH..]));
        start += count;
    }
    let read = |options: ReadOptions| options.read([folder.path()]);
    for threads in [1, 2] {
        let records = read(ReadOptions::new().threads(threads)).unwrap();
        assert!(records.values().as_bytes() == values && records.shape() == [total, WIDTH]);
        assert_eq!(labels(&records), expected);
    }
    let cast = read(ReadOptions::new().threads(5).dtype(Dtype::I16)).unwrap();
    let wide_period: Vec<_> = period.iter().map(|&value| i16::from(value)).collect();
    let mut parts = cast.as_slice::<i16>().unwrap().chunks(period.len());
    assert!(parts.all(|part| wide_period.starts_with(part)) && cast.shape() == [total, WIDTH]);
    assert_eq!(labels(&cast), expected);

    let assert_fails = |options, words: &[&str]| {
        let message = read(options).err().unwrap().to_string();
        assert!(words.iter().all(|word| message.contains(word)), "{message}");
    };
    assert_fails(ReadOptions::new().dtype(Dtype::I8), &["0.mpf", "out of range"]);
    let limits = Limits { memory: Some(12 << 20), ..Limits::default() };
    assert_fails(ReadOptions::new().dtype(Dtype::I16).limits(limits), &["memory limit"]);
    let shorts =
        Layout { data_type: "short", ..USUAL }.file(&codes[..375], WIDTH, &vec![0i16; 375 * WIDTH]);
    for other in [shorts, USUAL.file(&codes[..375], 500, &values)] {
        save(4, other);
        assert_fails(ReadOptions::new(), &["4.mpf: holds"]);
    }
}
