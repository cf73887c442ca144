//! TensorFlow's TFRecord. There is no header; each record is
//!
//! | Offset | Bytes | Field |
//! | --- | --- | --- |
//! | 0 | 8 | N |
//! | 8 | 4 | the checksum of those 8 bytes |
//! | 12 | N | an [`example`] |
//! | 12+N | 4 | its checksum |
//!
//! A file is a table whose columns are the [`features`]. Its first example shows enough to [`read`]
//! a choice of them in one pass. As arrays by themselves they need a [`listing`], and are [`sorted`].

mod example;
mod features;
mod listing;
mod notes;
mod numbers;
mod read;
mod room;
mod sorted;
mod source;
#[cfg(test)]
mod tests;
mod write;

use bytes::Bytes;

use self::example::Example;
use crate::base::error::{Error, Result};
use crate::base::names::NameDecoder;
use crate::format::kit::sized::SelfSized;
use crate::format::*;

pub const FORMATS: &[Format] = &[Format {
    takes: &["bytes-as"],
    detect: |probe| Match::sure_if(probe.head.get(..PREFIX).is_some_and(|own| size(own).is_ok())),
    reading: Some(Reading::Container(features::open)),
    destination: Some(Destination::Stream(write::begin)),
    labels: LabelStorage::Texts,
    holds_ids: true,
    holds_fields: true,
    ..Format::named("tfrecord", &["tfrecord", "tfrecords", "tfrec"], "TensorFlow's Examples")
}];

const PREFIX: usize = 12;
const SUFFIX: usize = 4;
const LAYOUT: SelfSized = SelfSized { prefix: PREFIX, size };

/// CRC-32C, masked so that it stays a good checksum for bytes that hold one.
fn checksum(bytes: &[u8]) -> u32 {
    crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8)
}

fn size(prefix: &[u8]) -> Result<usize, String> {
    if checksum(&prefix[..8]) != le::<u32>(prefix, 8) {
        return Err(
            "not a TFRecord, or a damaged one: the checksum of a length does not match".into()
        );
    }
    Ok(le::<u64>(prefix, 0).min(1 << 62) as usize + PREFIX + SUFFIX)
}

/// The example in a whole record.
fn unwrap(record: Bytes, names: &NameDecoder) -> Result<Example> {
    let end = record.len() - SUFFIX;
    if checksum(&record[PREFIX..end]) != le::<u32>(&record, end) {
        return Err(Error::corrupt("the record is damaged: its checksum does not match"));
    }
    Example::parse(record.slice(PREFIX..end), names)
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    let framed = |sample| Sample { may_end_anywhere: true, has_checksums: true, ..sample };
    vec![
        framed(Sample::counting::<f32>("tfrecord", &[3, 2, 2]).labelled(&["a", "b"])),
        framed(Sample::counting::<u8>("tfrecord", &[3, 4])),
        framed(Sample::counting::<i64>("tfrecord", &[3])),
    ]
}
