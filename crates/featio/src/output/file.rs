//! One output file, which gets its name only when it is complete.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use super::commit::{Commit, Move};
use super::compression::Compression;
use super::{Guard, Output};
use crate::base::error::{Error, Result};
use crate::base::scratch::Scratch;
use crate::source::folder_of;

pub enum PendingFile {
    Renamed {
        scratch: Scratch,
        target: PathBuf,
        force: bool,
    },
    /// A pipe or device that gets the bytes once they are complete.
    Copied {
        scratch: Scratch,
        device: File,
        shown: String,
    },
    /// A pipe or device that gets them as they come.
    Direct,
    /// Bytes that are compressed into another output once they are complete, so that a writer may
    /// go back in them.
    Compressed {
        plain: Scratch,
        compression: Compression,
        packed: Box<(Self, File)>,
    },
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
        let Some(compression) = output.path().map(Compression::of).transpose()?.flatten() else {
            return Self::uncompressed(output, guard, streams);
        };
        let packed = Box::new(Self::uncompressed(output, guard, false)?);
        let plain = Scratch::private(packed.0.scratch().map(Scratch::folder))?;
        let file = plain.file().try_clone()?;
        Ok((Self::Compressed { plain, compression, packed }, file))
    }

    fn uncompressed(output: &Output, guard: &Guard, streams: bool) -> Result<(Self, File)> {
        let device = |device: File| {
            if streams {
                return Ok((Self::Direct, device));
            }
            let scratch = Scratch::private(None)?;
            let file = scratch.file().try_clone()?;
            Ok((Self::Copied { scratch, device, shown: output.shown() }, file))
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
        let scratch = Scratch::for_output(folder_of(&target), &target)?;
        let file = scratch.file().try_clone()?;
        // A private file must not be readable under its hidden name either. A read-only one could
        // not be opened again, and gets its permissions when it is moved into place.
        if let Some(permissions) = permissions.filter(|permissions| !permissions.readonly()) {
            // Some file systems have no permissions to set.
            let _ = file.set_permissions(permissions);
        }
        Ok((Self::Renamed { scratch, target, force: guard.force }, file))
    }

    /// Where the bytes are for now, unless they go straight out.
    pub fn scratch(&self) -> Option<&Scratch> {
        match self {
            Self::Renamed { scratch, .. } | Self::Copied { scratch, .. } => Some(scratch),
            Self::Compressed { plain, .. } => Some(plain),
            Self::Direct => None,
        }
    }

    /// What is left to do once all bytes are written.
    pub fn into_commit(self) -> Result<Commit> {
        self.into_commit_while(&|| Ok(()))
    }

    /// Like [`into_commit`](Self::into_commit). Compressing takes long, and `go_on` may stop it.
    pub fn into_commit_while(self, go_on: &dyn Fn() -> Result<()>) -> Result<Commit> {
        let mut commit = Commit::default();
        match self {
            Self::Renamed { scratch, target, force } => {
                let named = scratch.into_named().map_err(|e| e.in_file(target.display()))?;
                commit.moves.push(Move { from: named.path().into(), to: target, replaces: force });
                commit.temporaries.push(named);
            }
            Self::Copied { scratch, device, shown } => commit.copies.push((scratch, device, shown)),
            Self::Direct => {}
            Self::Compressed { plain, compression, packed } => {
                let (pending, file) = *packed;
                compression.run(File::open(plain.path())?, file, go_on)?;
                return pending.into_commit();
            }
        }
        Ok(commit)
    }
}
