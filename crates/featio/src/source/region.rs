//! Bytes that any thread can read at any offset.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;

use super::buffer;
use crate::base::error::{Error, Place, Result};
use crate::base::temporary::Temporary;

/// A file on disk that is opened only when needed, so that few are open at once.
#[derive(Debug)]
pub enum Disk {
    Path(PathBuf),
    Spooled(Temporary),
}

impl Disk {
    pub fn path(&self) -> &Path {
        match self {
            Self::Path(path) => path,
            Self::Spooled(temporary) => temporary.path(),
        }
    }
}

#[derive(Clone)]
enum Store {
    File(Arc<File>, Arc<Disk>),
    Memory(Bytes),
}

/// A range of an open file or of memory.
#[derive(Clone)]
pub struct Region {
    store: Store,
    start: u64,
    len: u64,
}

pub fn read_exact_at(file: &File, mut into: &mut [u8], mut offset: u64) -> Result<()> {
    while !into.is_empty() {
        #[cfg(unix)]
        let read = std::os::unix::fs::FileExt::read_at(file, into, offset);
        #[cfg(windows)]
        let read = std::os::windows::fs::FileExt::seek_read(file, into, offset);
        match read {
            Ok(0) => {
                return Err(
                    Error::corrupt("the file shrank while it was read").at(Place::byte(offset))
                );
            }
            Ok(count) => (into, offset) = (&mut into[count..], offset + count as u64),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

impl From<Bytes> for Region {
    fn from(bytes: Bytes) -> Self {
        Self { start: 0, len: bytes.len() as u64, store: Store::Memory(bytes) }
    }
}

impl Region {
    pub fn open(disk: &Arc<Disk>, len: u64) -> Result<Self> {
        Ok(Self {
            store: Store::File(Arc::new(File::open(disk.path())?), disk.clone()),
            start: 0,
            len,
        })
    }

    /// Copies a stream into a temporary file.
    pub fn spool(mut stream: impl Read) -> Result<Self> {
        let mut spool = Spool::new()?;
        io::copy(&mut stream, &mut spool)?;
        Ok(spool.into_region())
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn in_memory(&self) -> bool {
        matches!(self.store, Store::Memory(_))
    }

    /// A part of the region, cut short at its end.
    pub fn slice(&self, offset: u64, len: u64) -> Self {
        let offset = offset.min(self.len);
        Self {
            store: self.store.clone(),
            start: self.start + offset,
            len: len.min(self.len - offset),
        }
    }

    /// The file and the offset in it at which the region starts.
    pub fn on_disk(&self) -> Option<(&Arc<Disk>, u64)> {
        match &self.store {
            Store::File(_, disk) => Some((disk, self.start)),
            Store::Memory(_) => None,
        }
    }

    /// A file that holds just this region: its own where possible, else a copy.
    pub fn to_disk(&self) -> Result<Arc<Disk>> {
        match &self.store {
            Store::File(file, disk) if file.metadata()?.len() == self.len => Ok(disk.clone()),
            _ => Self::spool(self.reader())?.to_disk(),
        }
    }

    pub fn read(&self) -> Result<Bytes> {
        match &self.store {
            Store::Memory(bytes) => {
                Ok(bytes.slice(self.start as usize..(self.start + self.len) as usize))
            }
            Store::File(file, _) => {
                buffer::filled(self.len as usize, |into| read_exact_at(file, into, self.start))
            }
        }
    }

    pub fn reader(&self) -> RegionReader {
        RegionReader { region: self.clone(), position: 0 }
    }
}

/// A temporary file that is written front to back, and then read at any offset.
pub struct Spool {
    temporary: Temporary,
    file: File,
    len: u64,
}

impl Spool {
    pub fn new() -> Result<Self> {
        let (temporary, file) = Temporary::spool(None)?;
        Ok(Self { temporary, file, len: 0 })
    }

    pub fn into_region(self) -> Region {
        let disk = Arc::new(Disk::Spooled(self.temporary));
        Region { store: Store::File(Arc::new(self.file), disk), start: 0, len: self.len }
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).inspect(|&count| self.len += count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct RegionReader {
    region: Region,
    position: u64,
}

impl Read for RegionReader {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.region.len.saturating_sub(self.position).min(into.len() as u64) as usize;
        let (into, start) =
            (&mut into[..count], self.region.start + self.position.min(self.region.len));
        match &self.region.store {
            Store::Memory(bytes) => into.copy_from_slice(&bytes[start as usize..][..count]),
            Store::File(file, _) => read_exact_at(file, into, start).map_err(io::Error::other)?,
        }
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for RegionReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(offset) => self.region.len.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
