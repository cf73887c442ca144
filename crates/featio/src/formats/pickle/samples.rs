//! Files for the conformance test, put together from the descriptions.

use std::io::{Cursor, Write};

use crate::base::options::ReadOptions;
use crate::format::Sample;

/// A dict of a (3, 2) array of i16 and a list of labels, as Python 2 writes it in protocol 0.
const TEXT: &[u8] = b"(dp0\nS'data'\np1\ncnumpy.core.multiarray\n_reconstruct\np2\n\
    (cnumpy\nndarray\np3\n(I0\ntS'b'\ntR(I1\n(L3L\nI2\ntcnumpy\ndtype\n(S'i2'\nI0\nI1\ntR\
    (I3\nS'<'\nNNNI-1\nI-1\nI0\ntbI00\n\
    S'\\x01\\x00\\x02\\x00\\x03\\x00\\x04\\x00\\x05\\x00\\x06\\x00'\ntbs\
    S'names'\n(lp4\nVa\naVb\np5\naVa\nas.";

/// A (3, 2) array of u8 in Fortran order, in protocol 5.
const BUFFER: &[u8] = b"\x80\x05\x8c\x13numpy._core.numeric\x8c\x0b_frombuffer\x93\x94\
    (\x96\x06\0\0\0\0\0\0\0\x01\x03\x05\x02\x04\x06\
    \x8c\x05numpy\x8c\x05dtype\x93\x8c\x02u1\x89\x88\x87R(K\x03\x8c\x01|NNNK\0K\0K\0tb\
    K\x03K\x02\x86\x8c\x01FtR.";

/// `[[1, 2], [3, 4], [5, 6]]` in protocol 2.
const LISTS: &[u8] = b"\x80\x02]q\0(]q\x01(K\x01K\x02e](K\x03K\x04e](K\x05K\x06ee.";

/// A (3, 2) view at the offset 1 with the strides (1, 3).
const TENSOR: &[u8] = b"\x80\x02ctorch._utils\n_rebuild_tensor_v2\n\
    ((U\x07storagectorch\nByteStorage\nU\x010U\x03cpuK\x07tQ\
    K\x01K\x03K\x02\x86K\x01K\x03\x86\x89}tR.";
const STORAGE: &[u8] = &[9, 1, 3, 5, 2, 4, 6];

fn torch_zip() -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default();
    for (name, bytes) in [("a/data.pkl", TENSOR), ("a/data/0", STORAGE), ("a/version", b"3\n")] {
        zip.start_file(name, options.compression_method(zip::CompressionMethod::STORE)).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn torch_legacy() -> Vec<u8> {
    let top =
        [b"\x80\x02", super::storages::LEGACY_MAGIC, b".\x80\x02M\xe9\x03.\x80\x02}."].concat();
    [&top, TENSOR, b"\x80\x02]U\x010a.", &7u64.to_le_bytes(), STORAGE].concat()
}

pub fn samples() -> Vec<Sample> {
    let tensor = Sample::counting::<u8>("torch", &[3, 2]);
    vec![
        Sample {
            file: Some(TEXT.into()),
            options: ReadOptions::new().label_key("names"),
            ..Sample::counting::<i16>("pickle", &[3, 2]).labelled(&["a", "b"])
        },
        Sample { file: Some(BUFFER.into()), ..Sample::counting::<u8>("pickle", &[3, 2]) },
        Sample { file: Some(LISTS.into()), ..Sample::counting::<i64>("pickle", &[3, 2]) },
        Sample { file: Some(torch_zip()), has_checksums: true, ..tensor.clone() },
        Sample { file: Some(torch_legacy()), ..tensor },
    ]
}
