//! Keeping a second writer out of a folder. The system lets go of the lock however its process ends.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::base::error::{Error, Result};
use crate::base::parallel::lock;

/// The empty file that is locked. Like all hidden files, it is no input.
pub const LOCK_FILE: &str = ".featio-writer";

/// The folders that each process has locked, since a process does not conflict with its own locks.
static HELD: Mutex<Vec<(u32, PathBuf)>> = Mutex::new(Vec::new());

pub struct FolderLock {
    file: Option<File>,
    holder: (u32, PathBuf),
}

/// Unlike `flock`, this kind of lock does not pass to forked children, such as a DataLoader's
/// workers, which may outlive a process that was killed.
#[cfg(any(target_os = "linux", target_os = "macos"))]
fn try_lock(file: &File) -> io::Result<()> {
    Ok(rustix::fs::fcntl_lock(file, rustix::fs::FlockOperation::NonBlockingLockExclusive)?)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn try_lock(file: &File) -> io::Result<()> {
    Ok(file.try_lock()?)
}

impl FolderLock {
    /// `folder` is canonical. On a file system without locks, any number of writers succeed.
    pub fn take(folder: &Path) -> Result<Self> {
        let busy = || {
            Error::io(ErrorKind::ResourceBusy, "another writer is at work in this folder")
                .with_hint("wait until it ends, or give each job a folder of its own")
        };
        let holder = (std::process::id(), folder.to_owned());
        let mut held = lock(&HELD);
        // Closing a second descriptor of the file would release the lock, so none is opened.
        if held.contains(&holder) {
            return Err(busy());
        }
        let file = File::options().append(true).create(true).open(folder.join(LOCK_FILE))?;
        let file = match try_lock(&file).map_err(|error| error.kind()) {
            Err(ErrorKind::WouldBlock | ErrorKind::PermissionDenied) => return Err(busy()),
            locked => locked.ok().map(|()| file),
        };
        held.push(holder.clone());
        Ok(Self { file, holder })
    }

    /// Whether other processes are kept out.
    pub fn is_exclusive(&self) -> bool {
        self.file.is_some()
    }

    /// False for the copy in a forked child.
    pub fn is_of_this_process(&self) -> bool {
        self.holder.0 == std::process::id()
    }
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        if self.is_of_this_process() {
            self.file = None;
            lock(&HELD).retain(|holder| *holder != self.holder);
        }
    }
}
