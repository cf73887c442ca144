//! One output file, written under a hidden name and then renamed.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::commit::{Commit, Move};
use super::{Guard, Output, Temporary, parent};
use crate::base::error::{Error, Result};

pub enum PendingFile {
    Renamed {
        temporary: Temporary,
        target: PathBuf,
        force: bool,
    },
    /// A pipe or device that gets the bytes once they are complete.
    Copied {
        temporary: Temporary,
        device: File,
        shown: String,
    },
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
            Ok((Self::Copied { temporary, device, shown: output.shown() }, file))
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
            Self::Renamed { temporary, .. } | Self::Copied { temporary, .. } => temporary.path(),
            Self::Direct => Path::new(""),
        }
    }

    /// What is left to do once all bytes are written.
    pub fn into_commit(self) -> Commit {
        let mut commit = Commit::default();
        match self {
            Self::Renamed { temporary, target, force } => {
                commit.moves.push(Move {
                    from: temporary.path().into(),
                    to: target,
                    replaces: force,
                });
                commit.temporaries.push(temporary);
            }
            Self::Copied { temporary, device, shown } => {
                commit.copies.push((temporary.path().into(), device, shown));
                commit.temporaries.push(temporary);
            }
            Self::Direct => {}
        }
        commit
    }

    /// Moves the file into place, if it is the run's only output.
    pub fn commit(self) -> Result<()> {
        self.into_commit().run()
    }
}
