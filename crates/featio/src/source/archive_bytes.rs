//! Where the members of a listed archive are read from.
//!
//! A compressed tar, or an archive inside a zip, must be unpacked before a member can be read. A
//! folder may hold thousands, so only the latest few stay unpacked, and any other is unpacked again
//! when its turn comes.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};

use super::{Disk, Entry, Origin, Region};
use crate::base::error::{Error, Result};
use crate::base::options::ReadOptions;
use crate::base::parallel::lock;

/// Unpacked bytes to keep, in memory or in temporary files.
const MOST_KEPT: u64 = 48 << 20;

/// The archives of one listing that were unpacked or used last.
pub struct LatestArchives {
    /// The latest comes last.
    regions: Mutex<VecDeque<Arc<Region>>>,
    options: ReadOptions,
}

impl LatestArchives {
    pub fn new(options: &ReadOptions) -> Arc<Self> {
        Arc::new(Self { regions: Mutex::default(), options: options.clone() })
    }

    /// Lets go of old archives. The latest stays whatever its size, since some threads may still
    /// have members of it to open when another thread starts on the next archive.
    pub fn make_room(&self) {
        let mut regions = lock(&self.regions);
        let mut bytes: u64 = regions.iter().map(|region| region.len()).sum();
        while regions.len() > 1 && (bytes > MOST_KEPT || regions.len() > 128) {
            bytes -= regions.pop_front().map_or(0, |region| region.len());
        }
    }

    fn keep(&self, region: Region) -> Arc<Region> {
        let region = Arc::new(region);
        lock(&self.regions).push_back(region.clone());
        region
    }
}

pub enum ArchiveBytes {
    /// They lie plainly in a file of `file_len` bytes.
    InPlace { disk: Arc<Disk>, file_len: u64, start: u64, len: u64 },
    Unpacked {
        archive: Box<Entry>,
        len: u64,
        held: Mutex<Weak<Region>>,
        latest: Arc<LatestArchives>,
    },
}

impl ArchiveBytes {
    /// `region` is what opening `archive` gave.
    pub fn new(archive: &Entry, region: Region, latest: &Arc<LatestArchives>) -> Arc<Self> {
        let len = region.len();
        let in_file = match (&archive.origin, region.file().zip(region.on_disk())) {
            (Origin::Loaded(disk, loaded), _) if loaded.is_same_memory(&region) => {
                Some((disk, len, 0))
            }
            (_, Some((file, (disk, start)))) => Some((disk, file.len(), start)),
            _ => None,
        };
        Arc::new(match in_file.filter(|(disk, ..)| matches!(***disk, Disk::Path(_))) {
            Some((disk, file_len, start)) => {
                Self::InPlace { disk: disk.clone(), file_len, start, len }
            }
            None => Self::Unpacked {
                archive: Box::new(archive.clone()),
                len,
                held: Mutex::new(Arc::downgrade(&latest.keep(region))),
                latest: latest.clone(),
            },
        })
    }

    /// The file on disk that the archive is, or is in.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::InPlace { disk, .. } => Some(disk.path()),
            Self::Unpacked { archive, .. } => archive.path(),
        }
    }

    pub fn open(&self) -> Result<Region> {
        match self {
            Self::InPlace { disk, file_len, start, len } => {
                Ok(Region::open(disk, *file_len)?.slice(*start, *len))
            }
            Self::Unpacked { archive, len, held, latest } => {
                // Other threads that need this archive wait here, instead of unpacking it too.
                let mut held = lock(held);
                if let Some(region) = held.upgrade() {
                    return Ok(Region::clone(&region));
                }
                latest.make_room();
                let options = &latest.options;
                let region = archive.open(&options.limits)?.rest_with_progress(options)?;
                if region.len() != *len {
                    return Err(Error::corrupt("the archive changed while it was read"));
                }
                *held = Arc::downgrade(&latest.keep(region.clone()));
                Ok(region)
            }
        }
    }
}
