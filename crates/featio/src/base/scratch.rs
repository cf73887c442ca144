//! Files for bytes on their way. Where the system allows, they have no name, so that nothing is left
//! behind however the process ends.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::error::{Error, Result};
use super::temporary::Temporary;

/// Only the owner may read or write.
const PRIVATE: u32 = 0o600;
/// What any new file gets, before the user's mask.
const ORDINARY: u32 = 0o666;

/// An open file that goes when it is dropped, unless it has been given a name.
#[derive(Debug)]
pub struct Scratch {
    file: Arc<File>,
    folder: PathBuf,
    /// The name that a hidden name would recall.
    target: PathBuf,
    /// What opens it again in this process and in those forked from it.
    path: PathBuf,
    /// Its hidden name, if the system has no files without one or a name was asked for.
    named: Option<Temporary>,
}

/// A new file in `folder` that has no name, and the path in `/proc` that opens it.
#[cfg(target_os = "linux")]
fn nameless(folder: &Path, mode: u32) -> Option<(File, PathBuf)> {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::OpenOptionsExt;

    let mut options = File::options();
    options.read(true).write(true).mode(mode).custom_flags(libc::O_TMPFILE);
    let file = options.open(folder).ok()?;
    let path = PathBuf::from(format!("/proc/self/fd/{}", file.as_raw_fd()));
    path.exists().then_some((file, path))
}

#[cfg(not(target_os = "linux"))]
fn nameless(_folder: &Path, _mode: u32) -> Option<(File, PathBuf)> {
    None
}

/// Gives the file that `path` in `/proc` stands for a name.
#[cfg(target_os = "linux")]
fn link(path: &Path, name: &Path) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, linkat};

    Ok(linkat(CWD, path, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
}

#[cfg(not(target_os = "linux"))]
fn link(_path: &Path, _name: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// No input is to blame for trouble with the temporary folder.
fn blame_folder(folder: &Path, error: Error) -> Error {
    let remedy = match folder == std::env::temp_dir() {
        true => "make room there, or name another folder in the environment variable TMPDIR",
        false => "make room there, or name another folder",
    };
    let error = error.after("cannot write a temporary file in this folder: ");
    error.in_file(folder.display()).with_hint(remedy).of_the_machine()
}

impl Scratch {
    fn new(folder: &Path, target: &Path, mode: u32) -> Result<Self> {
        let (file, path, named) = match nameless(folder, mode) {
            Some((file, path)) => (file, path, None),
            None => {
                let mut options = File::options();
                options.read(true).write(true).create_new(true);
                #[cfg(unix)]
                std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
                let (named, file) = Temporary::make(folder, target, |path| options.open(path))?;
                (file, named.path().to_owned(), Some(named))
            }
        };
        Ok(Self {
            file: Arc::new(file),
            folder: folder.to_owned(),
            target: target.to_owned(),
            path,
            named,
        })
    }

    /// A file that only its owner can read, by default in the system's temporary folder.
    pub fn private(folder: Option<&Path>) -> Result<Self> {
        let folder = folder.map_or_else(std::env::temp_dir, Path::to_owned);
        Self::new(&folder, Path::new("scratch"), PRIVATE).map_err(|e| blame_folder(&folder, e))
    }

    /// A file in `folder` with ordinary permissions, which is to become `target`.
    pub fn for_output(folder: &Path, target: &Path) -> Result<Self> {
        Self::new(folder, target, ORDINARY)
    }

    pub fn file(&self) -> &Arc<File> {
        &self.file
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// A path that opens the file in this process, for as long as this value lives.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A path that opens the file in the user's other processes too.
    pub fn shared_path(&self) -> Result<PathBuf> {
        Ok(match self.path.strip_prefix("/proc/self") {
            Ok(descriptor) => Path::new("/proc/self").canonicalize()?.join(descriptor),
            Err(_) => std::path::absolute(&self.path)?,
        })
    }

    fn link(&self) -> Result<Temporary> {
        Ok(Temporary::make(&self.folder, &self.target, |name| link(&self.path, name))?.0)
    }

    /// Lets `open` open the file, which is written to its end, by a hidden name that goes right after.
    /// This is for a crate that resolves the links in a path before it opens the file, which
    /// [`path`](Self::path) does not survive.
    #[cfg(feature = "hdf5")]
    pub fn with_a_name<T>(&self, open: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        if let Some(named) = &self.named {
            return open(named.path());
        }
        // Linux gives no name to a file that has had one and lost it, so a second call needs a copy.
        let copy = |_| {
            let copy = Self::new(&self.folder, &self.target, PRIVATE)?;
            io::copy(&mut File::open(&self.path)?, &mut &*copy.file)?;
            copy.into_named()
        };
        open(self.link().or_else(copy).map_err(|e| blame_folder(&self.folder, e))?.path())
    }

    /// Gives the file a hidden name, from which it can be renamed.
    pub fn into_named(mut self) -> Result<Temporary> {
        self.named.take().map_or_else(|| self.link(), Ok)
    }
}

impl Write for Scratch {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&*self.file).write(bytes).map_err(|error| match error.kind() {
            io::ErrorKind::Interrupted => error,
            _ => io::Error::other(blame_folder(&self.folder, error.into())),
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn it_can_be_opened_again_and_leaves_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let mut scratch = Scratch::private(Some(folder.path())).unwrap();
        scratch.write_all(b"abc").unwrap();
        assert_eq!(fs::read(scratch.path()).unwrap(), b"abc");
        assert_eq!(fs::read(scratch.shared_path().unwrap()).unwrap(), b"abc");
        drop(scratch);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }

    #[test]
    fn a_folder_that_is_missing_is_named_and_stops_the_run() {
        let error = Scratch::private(Some(Path::new("no/such/folder"))).unwrap_err().about("a.npy");
        assert_eq!(error.file(), Some("no/such/folder"));
        assert!(!error.is_about_one_file());
    }
}
