//! Outputs that appear whole or not at all.

mod commit;
mod file;
mod folder;
mod lists;
mod writer;

use std::cell::OnceCell;
use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

pub(crate) use self::file::PendingFile;
pub(crate) use self::folder::PendingFolder;
pub(crate) use self::lists::Lists;
pub use self::writer::Written;
pub(crate) use self::writer::{Origin, Writer, format_for};
use crate::base::error::{Error, Result};
use crate::base::temporary::Temporary;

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

/// Decides whether an existing file may be replaced.
pub(crate) struct Guard<'a> {
    pub force: bool,
    /// Lists the files that the run reads. That is needed only if an output exists already.
    list_inputs: Box<dyn Fn() -> Vec<PathBuf> + 'a>,
    inputs: OnceCell<HashSet<PathBuf>>,
}

impl<'a> Guard<'a> {
    pub fn new(force: bool, list_inputs: impl Fn() -> Vec<PathBuf> + 'a) -> Self {
        Self { force, list_inputs: Box::new(list_inputs), inputs: OnceCell::new() }
    }

    fn inputs(&self) -> &HashSet<PathBuf> {
        let real = |path: PathBuf| path.canonicalize().ok();
        self.inputs.get_or_init(|| (self.list_inputs)().into_iter().filter_map(real).collect())
    }

    /// Fails unless the file or folder at `path` may go.
    pub fn may_replace(&self, path: &Path) -> Result<()> {
        let is_input = |real: PathBuf| match real.is_dir() {
            true => self.inputs().iter().any(|input| input.starts_with(&real)),
            false => self.inputs().contains(&real),
        };
        if path.canonicalize().is_ok_and(is_input) {
            let error =
                Error::option("the output is also an input").with_hint("write to another path");
            return Err(error.in_file(path.display()));
        }
        if self.force { Ok(()) } else { Err(exists(path)) }
    }
}

fn exists(path: &Path) -> Error {
    Error::io(ErrorKind::AlreadyExists, "the output exists")
        .in_file(path.display())
        .with_hint("use --force to replace it")
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
