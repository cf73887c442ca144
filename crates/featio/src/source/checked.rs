//! Streams that come out of a decompressor.

use std::io::{self, Read};

use super::reader::{Reader, Stream};
use crate::base::error::{Error, Place};

pub const WRONG_SIZE: &str = "the member is not of its stated size";
pub const WRONG_CHECKSUM: &str = "the CRC checksum does not match";

pub fn damaged(cause: impl std::fmt::Display, byte: u64) -> Error {
    Error::corrupt(format!("the archive is damaged or cut short: {cause}")).at(Place::byte(byte))
}

/// Blames the data for whatever a decompressor rejects, and checks a member's size and checksum.
pub struct Checked {
    inner: Stream,
    read: u64,
    expected: Option<(u64, u32)>,
    crc: crc32fast::Hasher,
}

impl Checked {
    /// `expected` is the size and the CRC, where the decompressor does not check them itself.
    pub fn reader(inner: Stream, expected: Option<(u64, u32)>) -> Reader {
        let checked = Self { inner, read: 0, expected, crc: crc32fast::Hasher::new() };
        Reader::stream(Box::new(checked), expected.map(|(size, _)| size))
    }
}

/// Whether a decoder only passes on an error of the system or of featio's reader below it. Any
/// other error is the decoder's own, and so the fault of the data.
pub fn is_from_below(error: &io::Error) -> bool {
    error.get_ref().is_some_and(|cause| cause.is::<Error>()) || error.raw_os_error().is_some()
}

impl Read for Checked {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(into).map_err(|error| {
            if is_from_below(&error) { error } else { io::Error::other(damaged(error, self.read)) }
        })?;
        self.read += count as u64;
        if let Some((size, crc)) = self.expected {
            self.crc.update(&into[..count]);
            if self.read > size || (count == 0 && !into.is_empty() && self.read < size) {
                return Err(io::Error::other(damaged(WRONG_SIZE, self.read)));
            }
            if self.read == size && self.crc.clone().finalize() != crc {
                return Err(io::Error::other(damaged(WRONG_CHECKSUM, self.read)));
            }
        }
        Ok(count)
    }
}
