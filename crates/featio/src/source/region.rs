//! Bytes that any thread can read at any offset.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;

use super::buffer;
use super::ranges::{ByteRanges, Merging};
use crate::base::error::{Error, Place, Result};
use crate::base::memory::no_memory;
use crate::base::scratch::Scratch;

/// A file on disk that is opened only when needed, so that few are open at once.
#[derive(Debug)]
pub enum Disk {
    Path(PathBuf),
    Spooled(Scratch),
}

impl Disk {
    pub fn path(&self) -> &Path {
        match self {
            Self::Path(path) => path,
            Self::Spooled(scratch) => scratch.path(),
        }
    }
}

/// An open file, and what it was like when it was opened.
pub struct OpenFile {
    file: Arc<File>,
    disk: Arc<Disk>,
    len: u64,
    modified: Option<SystemTime>,
}

fn resized(before: u64, now: u64) -> Error {
    let change = if now < before { "shrank" } else { "grew" };
    Error::corrupt(format!("the file {change} while it was read")).at(Place::byte(now.min(before)))
}

impl OpenFile {
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Fails if the file has been written to, so that what was read may be of two versions.
    pub fn check_unchanged(&self) -> Result<()> {
        let about = self.file.metadata()?;
        if about.len() != self.len {
            return Err(resized(self.len, about.len()));
        }
        if self.modified.is_some_and(|before| about.modified().ok() != Some(before)) {
            return Err(Error::corrupt("the file changed while it was read"));
        }
        Ok(())
    }
}

#[derive(Clone)]
enum Store {
    File(Arc<OpenFile>),
    Memory(Bytes),
    Ranges(Arc<Merging>),
}

/// A range of an open file, of memory, or of a caller's [`ByteRanges`].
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
    /// A file that had `len` bytes when it was listed, and must still have them.
    pub fn open(disk: &Arc<Disk>, len: u64) -> Result<Self> {
        let file = Arc::new(File::open(disk.path())?);
        let about = file.metadata()?;
        if about.len() != len {
            return Err(resized(len, about.len()));
        }
        let opened = OpenFile { file, disk: disk.clone(), len, modified: about.modified().ok() };
        Ok(Self { store: Store::File(Arc::new(opened)), start: 0, len })
    }

    /// Like [`open`](Self::open), for a small file that is read at once.
    pub fn load(disk: &Disk, len: u64) -> Result<Self> {
        let mut file = File::open(disk.path())?;
        // Asking for a byte more shows a longer file at no cost, where asking for its size would
        // be one more system call for each of many small files.
        let bytes = buffer::filled(len as usize + 1, |into| {
            let mut count = file.read(into)?;
            while count < len as usize {
                match file.read(&mut into[count..])? {
                    0 => break,
                    more => count += more,
                }
            }
            if count as u64 == len { Ok(()) } else { Err(resized(len, count as u64)) }
        })?;
        Ok(bytes.slice(..len as usize).into())
    }

    pub fn of_ranges(source: Box<dyn ByteRanges>) -> Self {
        Self { start: 0, len: source.size(), store: Store::Ranges(Arc::new(Merging::new(source))) }
    }

    /// A temporary file to which `len` bytes were written.
    pub fn of_scratch(scratch: Scratch, len: u64) -> Self {
        let file = scratch.file().clone();
        let opened = OpenFile { file, disk: Arc::new(Disk::Spooled(scratch)), len, modified: None };
        Self { store: Store::File(Arc::new(opened)), start: 0, len }
    }

    /// The open file that the region is a part of.
    pub fn file(&self) -> Option<&Arc<OpenFile>> {
        match &self.store {
            Store::File(file) => Some(file),
            _ => None,
        }
    }

    /// Copies a stream into a temporary file.
    /// `go_on` is asked now and then, and may stop the work.
    pub fn spool(stream: impl Read, go_on: impl Fn() -> Result<()>) -> Result<Self> {
        let mut spool = Spool::new()?;
        spool.copy_from(stream, go_on)?;
        Ok(spool.into_region())
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn in_memory(&self) -> bool {
        matches!(self.store, Store::Memory(_))
    }

    /// Whether both regions are the very same bytes in memory.
    pub fn is_same_memory(&self, other: &Self) -> bool {
        let (Store::Memory(ours), Store::Memory(theirs)) = (&self.store, &other.store) else {
            return false;
        };
        ours.as_ptr() == theirs.as_ptr() && (self.start, self.len) == (other.start, other.len)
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
        self.file().map(|opened| (&opened.disk, self.start))
    }

    /// A file that holds just this region: its own where possible, else a copy.
    #[cfg(feature = "hdf5")]
    pub fn to_disk(&self) -> Result<Arc<Disk>> {
        match &self.store {
            Store::File(opened) if opened.len == self.len => Ok(opened.disk.clone()),
            _ => Self::spool(self.reader(), || Ok(()))?.to_disk(),
        }
    }

    pub fn read(&self) -> Result<Bytes> {
        match &self.store {
            Store::Memory(bytes) => {
                Ok(bytes.slice(self.start as usize..(self.start + self.len) as usize))
            }
            _ => buffer::filled(self.len as usize, |into| self.read_at(0, into)),
        }
    }

    /// Fills `into` with bytes that lie within the region, from `offset` on.
    pub fn read_at(&self, offset: u64, into: &mut [u8]) -> Result<()> {
        let start = self.start + offset;
        match &self.store {
            Store::Memory(bytes) => into.copy_from_slice(&bytes[start as usize..][..into.len()]),
            Store::File(opened) => read_exact_at(&opened.file, into, start)?,
            Store::Ranges(source) => source.read_at(start, into)?,
        }
        Ok(())
    }

    pub fn reader(&self) -> RegionReader {
        RegionReader { region: self.clone(), position: 0 }
    }
}

/// Bytes that are written front to back, and then read at any offset.
pub struct Spool {
    /// The bytes, for as long as there is no file.
    memory: Vec<u8>,
    most_in_memory: usize,
    scratch: Option<Scratch>,
    len: u64,
}

impl Spool {
    /// A spool in a temporary file.
    pub fn new() -> Result<Self> {
        Ok(Self { scratch: Some(Scratch::private(None)?), ..Self::in_memory_up_to(0) })
    }

    /// A spool that moves to a temporary file only once it has more than `bytes` bytes.
    pub fn in_memory_up_to(bytes: usize) -> Self {
        Self { memory: Vec::new(), most_in_memory: bytes, scratch: None, len: 0 }
    }

    /// The bytes that were written so far.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Appends all of a stream. `go_on` is asked now and then, and may stop the work.
    pub fn copy_from(
        &mut self,
        mut stream: impl Read,
        go_on: impl Fn() -> Result<()>,
    ) -> Result<()> {
        let mut part = Vec::new();
        while stream.by_ref().take(1 << 20).read_to_end(&mut part)? > 0 {
            self.write_all(&part)?;
            part.clear();
            go_on()?;
        }
        Ok(())
    }

    pub fn into_region(self) -> Region {
        match self.scratch {
            Some(scratch) => Region::of_scratch(scratch, self.len),
            None => Bytes::from(self.memory).into(),
        }
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let total = self.memory.len() + bytes.len();
        if self.scratch.is_none() && total > self.most_in_memory {
            let mut scratch = Scratch::private(None).map_err(io::Error::other)?;
            scratch.write_all(&std::mem::take(&mut self.memory))?;
            self.scratch = Some(scratch);
        }
        match &mut self.scratch {
            Some(scratch) => scratch.write_all(bytes)?,
            None => {
                let reserved = self.memory.try_reserve(bytes.len());
                reserved.map_err(|_| io::Error::other(no_memory(total)))?;
                self.memory.extend_from_slice(bytes);
            }
        }
        self.len += bytes.len() as u64;
        Ok(bytes.len())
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
        let offset = self.position.min(self.region.len);
        self.region.read_at(offset, &mut into[..count]).map_err(io::Error::other)?;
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
