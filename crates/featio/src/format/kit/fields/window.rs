//! Walking over the headers of records without reading what lies between them.

use bytes::Bytes;

use crate::base::error::Result;
use crate::source::Region;

/// Reading this many bytes costs about as much as reading one.
const SHORT_READ: usize = 4 << 10;
const LONG_READ: usize = 64 << 10;
/// Enough for a header, and little enough that walking a remote file fetches only a small part of it.
const AFTER_JUMP: usize = 256;

/// A view of a region that reads ahead only while the places asked for lie close together.
pub struct Window {
    region: Region,
    held: Bytes,
    start: u64,
}

impl Window {
    pub fn new(region: Region) -> Self {
        Self { region, held: Bytes::new(), start: 0 }
    }

    pub fn region(&self) -> &Region {
        &self.region
    }

    /// Frees what is held, if that is more than is ever read ahead.
    pub fn forget_if_large(&mut self) {
        if self.held.len() > LONG_READ {
            self.held = Bytes::new();
        }
    }

    /// Up to `len` bytes from `offset` on. Fewer only at the end.
    pub fn at(&mut self, offset: u64, len: usize) -> Result<&[u8]> {
        let start = offset.min(self.region.len());
        let end = start.saturating_add(len as u64).min(self.region.len());
        let held_end = self.start + self.held.len() as u64;
        if start < self.start || end > held_end {
            let is_near = (self.start..held_end + SHORT_READ as u64).contains(&start);
            let ahead = if is_near && !self.held.is_empty() { LONG_READ } else { AFTER_JUMP };
            self.forget_if_large();
            self.held = self.region.slice(start, len.max(ahead) as u64).read()?;
            self.start = start;
        }
        Ok(&self.held[(start - self.start) as usize..(end - self.start) as usize])
    }

    /// The offset of the first byte from `offset` on that passes `test`.
    pub fn find(&mut self, offset: u64, test: impl Fn(u8) -> bool) -> Result<Option<u64>> {
        self.search(offset, |bytes| bytes.iter().position(|&byte| test(byte)))
    }

    /// Like [`find`](Self::find), with a function that looks through many bytes at a time.
    pub fn search(
        &mut self,
        mut offset: u64,
        position: impl Fn(&[u8]) -> Option<usize>,
    ) -> Result<Option<u64>> {
        // What is sought is mostly near, and a longer look could cost a read.
        let mut step = 64;
        while offset < self.region.len() {
            if let Some(at) = position(self.at(offset, step)?) {
                return Ok(Some(offset + at as u64));
            }
            offset += step as u64;
            step = SHORT_READ;
        }
        Ok(None)
    }
}
