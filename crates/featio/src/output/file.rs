//! One output file, written under a hidden name and then renamed.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::{Guard, Output, Temporary, exists, parent};
use crate::base::error::{Error, Result};
use crate::base::temporary::uninterrupted;

pub enum PendingFile {
    Renamed {
        temporary: Temporary,
        target: PathBuf,
        force: bool,
    },
    /// A pipe or device that gets the bytes once they are complete.
    Copied(Temporary, File),
    /// A pipe or device that gets them as they come.
    Direct,
}

fn stdout() -> io::Result<File> {
    #[cfg(unix)]
    let handle = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
    #[cfg(windows)]
    let handle = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
    handle.map(File::from)
}

impl PendingFile {
    /// `streams` says that the writer never goes back.
    pub fn create(output: &Output, guard: &Guard, streams: bool) -> Result<(Self, File)> {
        let device = |device: File| {
            if streams {
                return Ok((Self::Direct, device));
            }
            let (temporary, file) = Temporary::spool(None)?;
            Ok((Self::Copied(temporary, device), file))
        };
        let Some(path) = output.path() else { return device(stdout()?) };
        let (target, permissions) = match fs::metadata(path) {
            Ok(about) if about.is_dir() => {
                return Err(Error::io(io::ErrorKind::IsADirectory, "the output is a folder")
                    .with_hint("name a file, or use [--per file]"));
            }
            Ok(about) if !about.is_file() => {
                return device(File::options().write(true).open(path)?);
            }
            Ok(about) => {
                guard.may_replace(path)?;
                // Through a link, it is the file linked to that is replaced.
                (path.canonicalize()?, Some(about.permissions()))
            }
            Err(_) => (path.to_owned(), None),
        };
        let (temporary, file) = Temporary::file(parent(&target), &target)?;
        if let Some(permissions) = permissions.filter(|permissions| !permissions.readonly()) {
            // Some file systems have no permissions to set.
            let _ = file.set_permissions(permissions);
        }
        Ok((Self::Renamed { temporary, target, force: guard.force }, file))
    }

    /// Where the bytes are for now. Empty if they go straight out.
    pub fn path(&self) -> &Path {
        match self {
            Self::Renamed { temporary, .. } | Self::Copied(temporary, _) => temporary.path(),
            Self::Direct => Path::new(""),
        }
    }

    pub fn commit(self) -> Result<()> {
        match self {
            Self::Renamed { temporary, target, force } => {
                if target.exists() {
                    if !force {
                        return Err(exists(&target));
                    }
                    // The old file goes for good, so the new one must be on disk first.
                    File::options().write(true).open(temporary.path())?.sync_all()?;
                }
                uninterrupted(|| fs::rename(temporary.path(), &target))?;
            }
            Self::Copied(temporary, mut device) => {
                io::copy(&mut File::open(temporary.path())?, &mut device)?;
            }
            Self::Direct => {}
        }
        Ok(())
    }
}
