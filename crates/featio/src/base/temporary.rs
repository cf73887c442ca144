//! Temporary files and folders, which go when dropped or when the process is told to end.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::base::error::{Error, Result};
use crate::base::parallel::lock;

static UNFINISHED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

fn remove(path: &Path) {
    // Other threads may still be adding to a folder.
    for _ in 0..100 {
        if fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)).is_ok() || !path.exists() {
            return;
        }
    }
}

/// Removes every unfinished output and exits. For a handler of Ctrl-C: an output that is being
/// moved into place is completed first, and no other is after.
pub fn abandon_outputs_and_exit(status: i32) -> ! {
    let unfinished = lock(&UNFINISHED);
    unfinished.iter().for_each(|path| remove(path));
    std::process::exit(status)
}

/// Runs `moves` without being cut off by [`abandon_outputs_and_exit`].
pub fn uninterrupted<T>(moves: impl FnOnce() -> T) -> T {
    let _unfinished = lock(&UNFINISHED);
    moves()
}

#[derive(Debug)]
pub struct Temporary {
    path: PathBuf,
    /// A forked child must leave its parent's files alone.
    owner: u32,
}

/// How the hidden names of an output's temporary files begin.
pub fn prefix(target: &Path) -> String {
    let name = target.file_name().unwrap_or_default().to_string_lossy();
    format!(".{}.featio-", name.chars().take(48).collect::<String>())
}

impl Temporary {
    fn make<T>(
        folder: &Path,
        prefix: &str,
        make: impl Fn(&Path) -> std::io::Result<T>,
    ) -> Result<(Self, T)> {
        let mut unfinished = lock(&UNFINISHED);
        let made =
            tempfile::Builder::new().prefix(prefix).disable_cleanup(true).make_in(folder, make)?;
        let (made, path) = made.into_parts();
        unfinished.insert(path.to_path_buf());
        Ok((Self { path: path.to_path_buf(), owner: std::process::id() }, made))
    }

    /// A hidden file in `folder` with ordinary permissions, to become `target`.
    pub fn file(folder: &Path, target: &Path) -> Result<(Self, File)> {
        Self::make(folder, &prefix(target), |path| File::create_new(path))
    }

    pub fn folder(folder: &Path, target: &Path) -> Result<Self> {
        Ok(Self::make(folder, &prefix(target), |path| fs::create_dir(path))?.0)
    }

    /// A private file for bytes on their way, by default in the system's temporary folder.
    pub fn spool(folder: Option<&Path>) -> Result<(Self, File)> {
        let mut options = File::options();
        options.read(true).write(true).create_new(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let folder = folder.map_or_else(std::env::temp_dir, Path::to_owned);
        Self::make(&folder, ".featio-", |path| options.open(path))
            .map_err(|e: Error| e.in_file(folder.display()))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        if self.owner == std::process::id() {
            remove(&self.path);
            lock(&UNFINISHED).remove(&self.path);
        }
    }
}
