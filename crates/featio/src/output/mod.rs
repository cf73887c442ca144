//! Outputs that appear whole or not at all.

mod choosing;
mod commit;
mod compression;
mod file;
mod folder;
mod guard;
mod lists;
mod losses;
mod writer;

use std::path::{Path, PathBuf};

pub(crate) use self::choosing::format_for;
pub(crate) use self::commit::Commit;
pub(crate) use self::file::PendingFile;
pub(crate) use self::folder::PendingFolder;
pub(crate) use self::guard::Guard;
pub(crate) use self::lists::Lists;
pub(crate) use self::losses::{refuse_dropping_labels, require_place_for_labels};
pub use self::writer::Written;
pub(crate) use self::writer::{Origin, Writer};
use crate::base::error::{Error, Result};
use crate::source::folder_of;

/// Where to write: a path, or standard output.
#[derive(Clone, Debug)]
pub struct Output(Option<PathBuf>);

impl Output {
    /// Standard output, as text unless the options name another format.
    pub fn stdout() -> Self {
        Self(None)
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.0.as_deref()
    }

    pub(crate) fn folder(&self) -> Result<&Path> {
        self.path().ok_or_else(|| {
            Error::option("this output is a folder, so it cannot go to standard output")
        })
    }

    pub(crate) fn shown(&self) -> String {
        self.path().map_or("stdout".into(), |path| path.display().to_string())
    }
}

impl<P: AsRef<Path>> From<P> for Output {
    fn from(path: P) -> Self {
        Self(Some(path.as_ref().to_owned()))
    }
}

/// One spelling for all paths to the same place, whether or not a file is there yet.
fn place_of(path: &Path) -> PathBuf {
    match (folder_of(path).canonicalize(), path.file_name()) {
        (Ok(folder), Some(name)) => folder.join(name),
        _ => std::path::absolute(path).unwrap_or_else(|_| path.to_owned()),
    }
}
