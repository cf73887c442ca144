//! Deciding whether an existing file may be replaced.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::source::FileIdentity;

pub struct Guard<'a> {
    pub force: bool,
    /// Lists the files that the run has read or will read. That is needed only if an output exists.
    list_inputs: Box<dyn Fn() -> Vec<PathBuf> + 'a>,
    known_at_first: OnceCell<HashSet<FileIdentity>>,
}

fn require_not_among(inputs: &HashSet<FileIdentity>, path: &Path) -> Result<()> {
    if FileIdentity::at(path).is_some_and(|id| inputs.contains(&id)) {
        let error = Error::option("the output is also an input").with_hint("write to another path");
        return Err(error.in_file(path.display()));
    }
    Ok(())
}

impl<'a> Guard<'a> {
    pub fn new(force: bool, list_inputs: impl Fn() -> Vec<PathBuf> + 'a) -> Self {
        Self { force, list_inputs: Box::new(list_inputs), known_at_first: OnceCell::new() }
    }

    fn inputs(&self) -> HashSet<FileIdentity> {
        (self.list_inputs)().iter().filter_map(|path| FileIdentity::at(path)).collect()
    }

    /// Fails unless the file at `path` may go. This is asked before the work starts.
    pub fn may_replace(&self, path: &Path) -> Result<()> {
        require_not_among(self.known_at_first.get_or_init(|| self.inputs()), path)?;
        if self.force { Ok(()) } else { Err(exists(path)) }
    }

    /// Fails if any of `paths` is an input. This is asked when the work is done, since only then is
    /// it known which other files the inputs named.
    pub fn require_no_input<'p>(&self, paths: impl Iterator<Item = &'p Path>) -> Result<()> {
        let inputs = OnceCell::new();
        let mut taken = paths.filter(|path| path.exists());
        taken.try_for_each(|path| require_not_among(inputs.get_or_init(|| self.inputs()), path))
    }
}

pub fn exists(path: &Path) -> Error {
    Error::io(ErrorKind::AlreadyExists, "the output exists")
        .in_file(path.display())
        .with_hint("use --force to replace it")
}
