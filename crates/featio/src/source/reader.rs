//! One cursor over files, memory and streams, so that a format is written once for all three.

use std::io::{self, Cursor, Read};

use bytes::Bytes;

use super::region::Region;
use crate::base::error::{Error, Result};
use crate::base::memory::{no_memory, require_room_after};
use crate::base::options::ReadOptions;

/// A stream that ends within this many bytes is held in memory instead of being spooled.
pub const HELD: usize = 8 << 20;

pub type Stream = Box<dyn Read + Send>;

enum Backing {
    /// `window` holds the bytes from `window_start` that were last looked at.
    Region { region: Region, window: Bytes, window_start: u64 },
    /// `ahead` holds what was looked at but not yet taken.
    Stream { stream: Stream, ahead: Vec<u8>, ended: bool, size: Option<u64> },
}

pub struct Reader {
    backing: Backing,
    position: u64,
    /// For a stream that only checks bytes which lie plainly in a file: those bytes.
    unchecked: Option<Region>,
}

impl From<Region> for Reader {
    fn from(region: Region) -> Self {
        let backing = Backing::Region { region, window: Bytes::new(), window_start: 0 };
        Self { backing, position: 0, unchecked: None }
    }
}

impl Default for Reader {
    fn default() -> Self {
        Region::from(Bytes::new()).into()
    }
}

/// Reads until `ahead` has `len` bytes. It grows as bytes arrive, never on a header's word.
fn fill(stream: &mut Stream, ahead: &mut Vec<u8>, ended: &mut bool, len: usize) -> Result<()> {
    while ahead.len() < len && !*ended {
        let step = (len - ahead.len()).min(ahead.len().max(1 << 20));
        ahead.try_reserve(step).map_err(|_| no_memory(ahead.len() + step))?;
        require_room_after(step)?;
        *ended = stream.take(step as u64).read_to_end(ahead)? < step;
    }
    Ok(())
}

impl Reader {
    /// `size` is what the stream is said to hold; it must fail if that proves wrong.
    pub fn stream(stream: Stream, size: Option<u64>) -> Self {
        Self {
            backing: Backing::Stream { stream, ahead: Vec::new(), ended: false, size },
            position: 0,
            unchecked: None,
        }
    }

    /// Says where the bytes of a stream lie that does nothing but verify their checksum.
    #[must_use]
    pub fn checking(self, unchecked: Region) -> Self {
        Self { unchecked: Some(unchecked), ..self }
    }

    /// What is left, if it can be read at any offset as it is. A checksum covers all of a file, so
    /// it is not verified for such reads.
    pub fn rest_in_place(&self) -> Option<Region> {
        let own =
            if let Backing::Region { region, .. } = &self.backing { Some(region) } else { None };
        own.or(self.unchecked.as_ref()).map(|all| all.slice(self.position, u64::MAX))
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    /// Whether the bytes can only be read in order.
    pub fn is_stream(&self) -> bool {
        matches!(self.backing, Backing::Stream { .. })
    }

    /// The size of the whole source, where that is known without reading on.
    pub fn size(&self) -> Option<u64> {
        match &self.backing {
            Backing::Region { region, .. } => Some(region.len()),
            Backing::Stream { ahead, ended: true, .. } => Some(self.position + ahead.len() as u64),
            Backing::Stream { size, .. } => *size,
        }
    }

    /// Up to `len` bytes that start `offset` bytes on. Fewer only at the end.
    pub fn peek_at(&mut self, offset: usize, len: usize) -> Result<&[u8]> {
        match &mut self.backing {
            Backing::Region { region, window, window_start } => {
                let start = self.position.saturating_add(offset as u64).min(region.len());
                let end = start.saturating_add(len as u64).min(region.len());
                if start < *window_start || end > *window_start + window.len() as u64 {
                    *window = Bytes::new();
                    let len = if region.in_memory() { u64::MAX } else { end - start };
                    *window = region.slice(start, len).read()?;
                    *window_start = start;
                }
                Ok(&window[(start - *window_start) as usize..(end - *window_start) as usize])
            }
            Backing::Stream { stream, ahead, ended, .. } => {
                let end = offset.saturating_add(len);
                fill(stream, ahead, ended, end)?;
                Ok(&ahead[offset.min(ahead.len())..end.min(ahead.len())])
            }
        }
    }

    pub fn peek(&mut self, len: usize) -> Result<&[u8]> {
        self.peek_at(0, len)
    }

    pub fn at_end(&mut self) -> Result<bool> {
        match &self.backing {
            Backing::Region { region, .. } => Ok(self.position >= region.len()),
            Backing::Stream { .. } => Ok(self.peek(1)?.is_empty()),
        }
    }

    /// Moves on by up to `len` bytes. Those of a file are read later, by whoever gets the region.
    pub fn take(&mut self, len: usize) -> Result<Region> {
        let taken = match &mut self.backing {
            Backing::Region { region, .. } => region.slice(self.position, len as u64),
            Backing::Stream { stream, ahead, ended, .. } => {
                fill(stream, ahead, ended, len)?;
                let rest = ahead.split_off(len.min(ahead.len()));
                Bytes::from(std::mem::replace(ahead, rest)).into()
            }
        };
        self.position += taken.len();
        Ok(taken)
    }

    /// Like [`take`](Self::take), but bytes that were just looked at are not read a second time.
    pub fn take_seen(&mut self, len: usize) -> Result<Region> {
        let Backing::Region { window, window_start, .. } = &self.backing else {
            return self.take(len);
        };
        if *window_start != self.position || window.len() < len {
            return self.take(len);
        }
        self.position += len as u64;
        Ok(window.slice(..len).into())
    }

    /// Frees the bytes that were looked at in a file.
    pub fn forget(&mut self) {
        if let Backing::Region { window, .. } = &mut self.backing {
            *window = Bytes::new();
        }
    }

    /// What is left, as a stream.
    pub fn into_stream(self) -> Stream {
        match self.backing {
            Backing::Region { region, .. } => {
                Box::new(io::BufReader::new(region.slice(self.position, u64::MAX).reader()))
            }
            Backing::Stream { ahead, ended: true, .. } => Box::new(Cursor::new(ahead)),
            Backing::Stream { stream, ahead, .. } => Box::new(Cursor::new(ahead).chain(stream)),
        }
    }

    /// What is left, for positional reads. A long stream is spooled to a temporary file.
    pub fn rest(&mut self) -> Result<Region> {
        self.spooled(|| Ok(()))
    }

    /// Like [`rest`](Self::rest), and stops if the progress hook says so.
    pub fn rest_with_progress(&mut self, options: &ReadOptions) -> Result<Region> {
        self.spooled(|| options.report(0, 0))
    }

    fn spooled(&mut self, go_on: impl Fn() -> Result<()>) -> Result<Region> {
        if let Backing::Region { region, .. } = &self.backing {
            return Ok(region.slice(self.position, u64::MAX));
        }
        let region = if self.peek(HELD)?.len() < HELD {
            self.take(HELD)?
        } else {
            Region::spool(std::mem::take(self).into_stream(), go_on)?
        };
        *self = region.clone().into();
        Ok(region)
    }

    /// The size of a source from which nothing was taken yet, even if that means spooling it.
    pub fn measure(&mut self) -> Result<u64> {
        self.size().map_or_else(|| Ok(self.rest()?.len()), Ok)
    }

    /// Fails unless all bytes were taken. This also makes a compressed stream verify its checksum.
    pub fn expect_end(&mut self, expected: impl FnOnce() -> String) -> Result<()> {
        if self.at_end()? {
            return Ok(());
        }
        let extra = self.size().map(|size| size.saturating_sub(self.position));
        let extra =
            extra.map_or("bytes".into(), |extra| crate::base::wording::counted(extra, "byte"));
        Err(Error::corrupt(format!("{extra} too many: {}", expected()))
            .at(crate::Place::byte(self.position)))
    }
}
