//! Files that other files name, as an index names its archives and an HDF5 link its target.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Entry;
use crate::base::error::{Error, Result};
use crate::base::options::ReadOptions;
use crate::base::parallel::lock;

/// The one way for a format to get at another file than its own. It knows which files a run may
/// open, and remembers those that it has opened, so that no output replaces one.
#[derive(Default)]
pub struct Neighbours {
    /// The folders that are inputs, and those of the option `allow_path`.
    folders: Vec<PathBuf>,
    opened: Mutex<HashSet<PathBuf>>,
    /// The size of all that were opened.
    bytes: AtomicU64,
}

/// The folder in which a path lies: `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl Neighbours {
    pub fn new<'a>(
        input_folders: impl Iterator<Item = &'a Path>,
        options: &ReadOptions,
    ) -> Result<Self> {
        let mut folders: Vec<_> = input_folders.filter_map(|own| own.canonicalize().ok()).collect();
        for allowed in &options.allow_path {
            let real = allowed.canonicalize().map_err(Error::from);
            folders.push(
                real.map_err(|error| error.after("--allow-path: ").in_file(allowed.display()))?,
            );
        }
        Ok(Self { folders, ..Self::default() })
    }

    /// Lets the file `namer` name the file at `path`, and gives that file's path with all links
    /// resolved. Without this rule, a downloaded file could copy a private one into an output.
    ///
    /// `namer` is the input, also if the name stands in a file that the input names.
    #[cfg_attr(not(feature = "hdf5"), allow(dead_code))]
    pub fn admit(&self, namer: &Path, path: &Path) -> Result<PathBuf> {
        let real =
            path.canonicalize().map_err(|error| Error::from(error).in_file(path.display()))?;
        // If the input is a link, its own folder is both where the link is and where the file is.
        let real_namer = namer.canonicalize()?;
        let own = [folder_of(namer).canonicalize()?, folder_of(&real_namer).to_owned()];
        if !own.iter().chain(&self.folders).any(|folder| real.starts_with(folder)) {
            let cause = format!("it names \"{}\", which is outside its folder", real.display());
            let remedy =
                phrase!("if you trust the file, add [--allow-path {}]", folder_of(&real).display());
            return Err(Error::limit(cause).with_hint(remedy));
        }
        self.note(&real, real.metadata()?.len());
        Ok(real)
    }

    fn note(&self, path: &Path, bytes: u64) {
        if lock(&self.opened).insert(path.to_owned()) {
            self.bytes.fetch_add(bytes, Ordering::Relaxed);
        }
    }

    /// Every file that was opened so far.
    pub fn opened(&self) -> Vec<PathBuf> {
        lock(&self.opened).iter().cloned().collect()
    }

    /// The bytes that those files hold.
    pub fn bytes(&self) -> u64 {
        self.bytes.load(Ordering::Relaxed)
    }

    /// Remembers a file that a [`FileFinder`](super::FileFinder) gave, and that unpacks to `bytes`.
    pub fn note_found(&self, file: &Entry, bytes: u64) {
        match file.plain_path() {
            Some(path) => self.note(path, bytes),
            None => drop(self.bytes.fetch_add(bytes, Ordering::Relaxed)),
        }
    }
}
