//! One message of Arrow IPC.
//!
//! | Bytes | Content |
//! | --- | --- |
//! | 4 | all ones, absent before Arrow 0.15 |
//! | 4 | the metadata's length, or 0 at the end of a stream |
//! | … | the metadata, a flatbuffer |
//! | … | the [body](super::body) |

use arrow_ipc as ipc;
use bytes::Bytes;

use super::body::Body;
use crate::base::error::{Error, Place, Result};
use crate::base::limits::Limits;
use crate::format::le;
use crate::source::Region;

pub const CONTINUATION: [u8; 4] = [0xff; 4];

pub fn damaged(byte: u64) -> Error {
    Error::corrupt("damaged or cut short: a message does not fit the file").at(Place::byte(byte))
}

pub struct Message {
    start: u64,
    pub end: u64,
    metadata: Region,
    body: Region,
}

impl Message {
    /// The message at `start`, or none if the stream's end marker is there.
    pub fn at(file: &Region, start: u64, limits: &Limits) -> Result<Option<Self>> {
        let part = |offset: u64, len: u64| {
            Some(file.slice(offset, len))
                .filter(|part| part.len() == len)
                .ok_or_else(|| damaged(start))
        };
        let is_continued = part(start, 4)?.read()? == CONTINUATION[..];
        let metadata_start = start + if is_continued { 8 } else { 4 };
        let len = u64::from(le::<u32>(&part(metadata_start - 4, 4)?.read()?, 0));
        if len == 0 {
            return Ok(None);
        }
        let metadata = part(metadata_start, len)?;
        limits.check_memory(len)?;
        let bytes = metadata.read()?;
        let body_len =
            ipc::root_as_message(&bytes).map_err(|_| damaged(start))?.bodyLength() as u64;
        let body = part(metadata_start + len, body_len)?;
        Ok(Some(Self { start, end: metadata_start + len + body_len, metadata, body }))
    }

    pub fn damaged(&self) -> Error {
        damaged(self.start)
    }

    pub fn metadata(&self) -> Result<Bytes> {
        self.metadata.read()
    }

    pub fn parse<'a>(&self, metadata: &'a [u8]) -> Result<ipc::Message<'a>> {
        ipc::root_as_message(metadata).map_err(|_| self.damaged())
    }

    /// The body of a batch or dictionary, of which nothing is read yet.
    pub fn body(&self) -> Result<Body> {
        let metadata = self.metadata()?;
        let parsed = self.parse(&metadata)?;
        let of_dictionary = || parsed.header_as_dictionary_batch()?.data();
        let batch = parsed.header_as_record_batch().or_else(of_dictionary);
        let batch = batch.ok_or_else(|| self.damaged())?;
        let range = |buffer: &ipc::Buffer| {
            let start = buffer.offset() as u64;
            let end = start.checked_add(buffer.length() as u64);
            end.filter(|&end| end <= self.body.len()).map(|end| start..end)
        };
        let buffers: Option<_> = batch.buffers().into_iter().flatten().map(range).collect();
        Ok(Body {
            start: self.start,
            bytes: self.body.clone(),
            nodes: batch.nodes().into_iter().flatten().copied().collect(),
            buffers: buffers.ok_or_else(|| self.damaged())?,
            views: batch.variadicBufferCounts().into_iter().flatten().collect(),
            codec: batch.compression().map(|compression| compression.codec()),
            version: parsed.version(),
        })
    }
}
