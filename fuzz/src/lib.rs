//! What the fuzz targets share.

use std::io::Cursor;

use featio::{ErrorKind, Input, ReadOptions, Records};

/// Reads bytes under a name. The outcome must be consistent records, or an error that names the file.
pub fn read(name: &str, bytes: &[u8], mut options: ReadOptions) -> Option<Records> {
    options.limits.memory = Some(64 << 20);
    match options.threads(1).read([Input::from_reader(name, Cursor::new(bytes.to_vec()))]) {
        Ok(records) => {
            let columns = records.columns();
            assert_eq!(records.shape().iter().product::<usize>(), records.values().len());
            assert!(
                columns
                    .label_ids()
                    .is_none_or(|ids| ids.len() == records.len() && !ids.contains(&-1))
            );
            assert_eq!(columns.meta().len(), columns.sources().len());
            Some(records)
        }
        Err(error) => {
            assert!(error.file().is_some() || error.kind() == ErrorKind::BadOption, "{error}");
            None
        }
    }
}

/// Reads bytes as one format, without detection.
pub fn read_as(format: &str, bytes: &[u8], options: ReadOptions) {
    read("input.bin", bytes, options.format(format));
}

/// Reads bytes as each of these formats, with no options.
pub fn read_as_each(formats: &[&str], bytes: &[u8]) {
    for format in formats {
        read_as(format, bytes, ReadOptions::new());
    }
}

/// Reads bytes as a format that holds named arrays. With several arrays and no key, the reading
/// would stop at their names, so keys are tried too.
pub fn read_container(format: &str, bytes: &[u8]) {
    read_as(format, bytes, ReadOptions::new());
    for key in ["*", "data"] {
        read_as(format, bytes, ReadOptions::new().key(key.to_owned()));
    }
}
