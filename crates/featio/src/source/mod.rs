//! Named bytes: files, folders, archive members and streams, unpacked if need be. Nothing here knows a format.

pub(crate) mod archive;
mod archive_bytes;
mod blocks;
mod buffer;
mod checked;
mod compression;
mod finder;
mod gathering;
pub(crate) mod inflate;
mod listing;
mod neighbours;
mod pipe;
mod ranges;
mod reader;
mod region;
mod tar;
mod unpack;
mod walk;

use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use self::archive_bytes::ArchiveBytes;
use self::compression::unpacked;
pub(crate) use self::finder::{FileFinder, FileIdentity};
pub use self::gathering::Mapped;
pub(crate) use self::listing::{Listing, lists_named_by, read_lines};
pub(crate) use self::neighbours::{Neighbours, folder_of};
pub use self::ranges::ByteRanges;
pub(crate) use self::reader::Reader;
#[cfg(feature = "parquet")]
pub(crate) use self::region::RegionReader;
pub(crate) use self::region::{Disk, OpenFile, Region, Spool, read_exact_at};
pub(crate) use self::unpack::{is_archive, is_archive_extension, member_names};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::parallel::lock;
use crate::base::paths::without_compression;
pub(crate) use crate::base::paths::{base_name, split_extension};

/// The path that leads to the file which standard input is redirected from.
const STDIN: &str = "/dev/stdin";

/// Something to read: a file, a folder, an archive or any stream. Paths convert to it.
#[derive(Clone)]
pub struct Input(Given);

#[derive(Clone)]
enum Given {
    Path(PathBuf),
    /// A stream's name, its bytes, and the path of its file, which is empty if none is known.
    Stream(String, Arc<Mutex<Once>>, PathBuf),
    /// A file that an earlier listing found, and that listing's way to other files.
    Listed(Box<Entry>, Arc<Neighbours>),
}

impl Input {
    /// Reads from a stream. `name` appears in messages, and its extension helps detection.
    pub fn from_reader(name: impl Into<String>, reader: impl Read + Send + 'static) -> Self {
        let once = Once::Unread(Reader::stream(Box::new(reader), None));
        Self(Given::Stream(name.into(), Arc::new(Mutex::new(once)), PathBuf::new()))
    }

    /// Reads only the ranges that are needed, where the format allows that. `name` is as for
    /// [`from_reader`](Self::from_reader).
    pub fn from_ranges(name: impl Into<String>, source: impl ByteRanges + 'static) -> Self {
        let once = Once::Kept(Region::of_ranges(Box::new(source)));
        Self(Given::Stream(name.into(), Arc::new(Mutex::new(once)), PathBuf::new()))
    }

    /// Something that a higher layer has opened already, and that stands for `size` bytes.
    pub(crate) fn opened(name: &str, size: u64, opened: Opened) -> Self {
        Self::of_entry(Entry::opened(name, size, opened), &Arc::default())
    }

    /// Says which file a stream comes from, so that no output replaces that file.
    #[must_use]
    pub fn reading_from(mut self, path: impl Into<PathBuf>) -> Self {
        if let Given::Stream(.., file) = &mut self.0 {
            *file = path.into();
        }
        self
    }

    /// A file of a folder or archive, as if the user had named it.
    pub(crate) fn of_entry(entry: Entry, neighbours: &Arc<Neighbours>) -> Self {
        Self(Given::Listed(Box::new(Entry { explicit: true, ..entry }), neighbours.clone()))
    }

    /// The path, if the input is one.
    pub(crate) fn path(&self) -> Option<&Path> {
        if let Given::Path(path) = &self.0 { Some(path) } else { None }
    }

    /// Reads from standard input.
    pub fn stdin() -> Self {
        Self::from_reader("stdin", std::io::stdin()).reading_from(STDIN)
    }
}

impl<P: AsRef<Path>> From<P> for Input {
    fn from(path: P) -> Self {
        Self(Given::Path(path.as_ref().to_owned()))
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Given::Path(path) => path.fmt(f),
            Given::Stream(name, ..) => name.fmt(f),
            Given::Listed(entry, _) => entry.shown.fmt(f),
        }
    }
}

/// What an entry holds that has no bytes to parse, such as arrays in memory.
pub(crate) type Opened = Arc<dyn std::any::Any + Send + Sync>;

/// A stream, which can be read once unless it is kept.
enum Once {
    Unread(Reader),
    Kept(Region),
    /// Reading on after an error could pass for a clean end.
    Failed(Error),
    Spent,
}

#[derive(Clone)]
enum Origin {
    File(Arc<Disk>),
    /// A file in a folder, whose size has not been asked for.
    Unmeasured(Arc<Disk>),
    /// A small file that was read when it was listed.
    Loaded(Arc<Disk>, Region),
    InZip(Arc<ArchiveBytes>, archive::Member),
    /// A member of a tar, and its offset.
    InTar(Arc<ArchiveBytes>, u64),
    SparseInTar(Arc<ArchiveBytes>, tar::SparseFile),
    /// A member that fails to open, which matters only if it proves to be data.
    Unreadable(Error),
    Stream(Arc<Mutex<Once>>),
    Opened(Opened),
    /// A folder or archive that could not be listed.
    Broken(Error),
}

/// One file among the inputs.
#[derive(Clone)]
pub(crate) struct Entry {
    /// The path as the user would write it, for messages.
    pub shown: String,
    /// The path below the inputs' common folder.
    pub name: String,
    /// Bytes, before any decompression; 0 for a stream, and until [`Entry::measure`] for a file in a folder.
    pub size: u64,
    /// Whether the user named this very file.
    pub explicit: bool,
    /// Archives around it.
    depth: usize,
    origin: Origin,
}

impl Entry {
    pub fn opened(name: &str, size: u64, opened: Opened) -> Self {
        let origin = Origin::Opened(opened);
        Self { shown: name.into(), name: name.into(), size, explicit: true, depth: 0, origin }
    }

    /// A file whose bytes are at hand.
    pub fn of_region(name: &str, bytes: Region) -> Self {
        let size = bytes.len();
        let origin = Origin::Stream(Arc::new(Mutex::new(Once::Kept(bytes))));
        Self { shown: name.into(), name: name.into(), size, explicit: true, depth: 0, origin }
    }

    /// What it holds, if it has no bytes to parse.
    pub fn as_opened(&self) -> Option<&Opened> {
        if let Origin::Opened(opened) = &self.origin { Some(opened) } else { None }
    }

    pub fn extension(&self) -> &str {
        split_extension(&self.name).1
    }

    pub fn is_member(&self) -> bool {
        matches!(self.origin, Origin::InZip(..) | Origin::InTar(..) | Origin::SparseInTar(..))
    }

    /// Whether it is a member that is inflated faster whole than piece by piece.
    pub fn is_zip_member(&self) -> bool {
        matches!(self.origin, Origin::InZip(..))
    }

    pub fn is_stream(&self) -> bool {
        matches!(self.origin, Origin::Stream(_))
    }

    /// Whether its name ends like that of a compressed file.
    pub fn is_named_compressed(&self) -> bool {
        without_compression(&self.name).len() < self.name.len()
    }

    pub fn broken(&self) -> Option<&Error> {
        if let Origin::Broken(error) = &self.origin { Some(error) } else { None }
    }

    /// Makes every attempt to open the entry give `error`.
    pub fn fail(&mut self, error: Error) {
        self.origin = Origin::Broken(error.about(&self.shown));
    }

    /// The file on disk that holds it: itself or its archive.
    pub fn path(&self) -> Option<&Path> {
        match &self.origin {
            Origin::File(disk) | Origin::Unmeasured(disk) | Origin::Loaded(disk, _) => {
                Some(disk.path())
            }
            Origin::InZip(archive, _)
            | Origin::InTar(archive, _)
            | Origin::SparseInTar(archive, _) => archive.path(),
            _ => None,
        }
    }

    /// The file on disk, if the entry is one.
    pub fn plain_path(&self) -> Option<&Path> {
        self.path().filter(|_| !self.is_member())
    }

    /// Finds the size of a file in a folder. One that has gone fails when it is opened.
    pub fn measure(&mut self) {
        if let Origin::Unmeasured(disk) = &self.origin {
            self.size = disk.path().metadata().map_or(0, |about| about.len());
            self.origin = Origin::File(disk.clone());
        }
    }

    /// Opens the entry for reading piece by piece.
    pub fn open(&self, limits: &Limits) -> Result<Reader> {
        Ok(self.open_watched(limits, Some(1))?.0)
    }

    /// Also gives the file on disk that the bytes come from, to tell later whether it has changed.
    /// Compressed bytes may be unpacked on these `threads`.
    pub fn open_watched(
        &self,
        limits: &Limits,
        threads: Option<usize>,
    ) -> Result<(Reader, Option<Arc<OpenFile>>)> {
        let mut watched = None;
        let mut watch = |region: Region| {
            watched = region.file().cloned();
            region
        };
        let reader = match &self.origin {
            Origin::File(disk) => watch(Region::open(disk, self.size)?).into(),
            Origin::Unmeasured(disk) => {
                watch(Region::open(disk, disk.path().metadata()?.len())?).into()
            }
            Origin::Loaded(_, region) => region.clone().into(),
            Origin::InZip(archive, member) => member.open(&watch(archive.open()?))?,
            Origin::InTar(archive, start) => watch(archive.open()?).slice(*start, self.size).into(),
            Origin::SparseInTar(archive, file) => file.open(&watch(archive.open()?), limits)?,
            Origin::Opened(_) => {
                return Ok((Reader::stream(Box::new(std::io::empty()), None), None));
            }
            Origin::Broken(error) | Origin::Unreadable(error) => return Err(error.clone()),
            Origin::Stream(once) => {
                let mut once = lock(once);
                match std::mem::replace(&mut *once, Once::Spent) {
                    Once::Unread(reader) => reader,
                    Once::Kept(region) => {
                        *once = Once::Kept(region.clone());
                        region.into()
                    }
                    Once::Failed(error) => {
                        *once = Once::Failed(error.clone());
                        return Err(error);
                    }
                    Once::Spent => return Err(Error::option("a stream can be read only once")),
                }
            }
        };
        Ok((unpacked(reader, self.depth, limits, threads)?, watched))
    }

    /// Opens a small entry by reading all of it at once.
    pub fn load(&self, limits: &Limits) -> Result<Reader> {
        let region: Region = match &self.origin {
            Origin::File(disk) => Region::load(disk, self.size)?,
            Origin::InZip(archive, member) => member.load(&archive.open()?)?,
            _ => return self.open(limits),
        };
        unpacked(region.into(), self.depth, limits, Some(1))
    }

    /// Lets `look` peek at the entry without using up a stream.
    pub fn inspect<T>(
        &self,
        limits: &Limits,
        look: impl FnOnce(&mut Reader) -> Result<T>,
    ) -> Result<T> {
        let unread = |once: &Mutex<Once>| matches!(*lock(once), Once::Unread(_));
        match &self.origin {
            Origin::Stream(once) if unread(once) => {
                let seen =
                    self.open(limits).and_then(|mut reader| Ok((look(&mut reader)?, reader)));
                let (seen, reader) =
                    seen.inspect_err(|error| *lock(once) = Once::Failed(error.clone()))?;
                *lock(once) = Once::Unread(reader);
                Ok(seen)
            }
            _ => look(&mut self.open(limits)?),
        }
    }

    /// Keeps a stream's bytes, or its error, so that it can be opened again and again.
    pub fn keep(&self) {
        if let Origin::Stream(once) = &self.origin {
            let mut once = lock(once);
            if let Once::Unread(reader) = &mut *once {
                *once = reader.rest().map_or_else(Once::Failed, Once::Kept);
            }
        }
    }
}
