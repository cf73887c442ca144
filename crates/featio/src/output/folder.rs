//! A folder of outputs, built under a hidden name and moved into place when all are written.

use std::collections::HashSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use super::commit::{Commit, Move};
use super::{Guard, place_of};
use crate::base::error::{Error, Result};
use crate::base::temporary::Temporary;
use crate::source::folder_of;

/// A folder that exists is never replaced itself. The new files join it, and only those of an
/// earlier output go, so it keeps its permissions and all of the user's own files.
pub struct PendingFolder {
    staging: Temporary,
    target: PathBuf,
    /// Whether the files join those in an existing folder.
    merging: bool,
    /// What an earlier output left there.
    earlier: Vec<PathBuf>,
}

impl PendingFolder {
    /// A folder whose files will join whatever `target` holds.
    pub fn adding_to(target: &Path) -> Result<Self> {
        if target.exists() && !target.is_dir() {
            return Err(Error::io(ErrorKind::NotADirectory, "the output must be a folder"));
        }
        let merging = target.is_dir();
        fs::create_dir_all(folder_of(target))?;
        let staging = Temporary::folder(if merging { target } else { folder_of(target) }, target)?;
        Ok(Self { staging, target: target.to_owned(), merging, earlier: Vec::new() })
    }

    /// A folder that is one output as a whole. `target` must be empty, or hold an earlier output,
    /// which has the file `marker` and whose files `earlier_output` lists.
    pub fn replacing(
        target: &Path,
        marker: &str,
        earlier_output: fn(&Path) -> Option<Vec<PathBuf>>,
        guard: &Guard,
    ) -> Result<Self> {
        if !target.is_dir() || fs::read_dir(target)?.next().is_none() {
            return Self::adding_to(target);
        }
        let marker = target.join(marker);
        let earlier =
            marker.is_file().then(|| earlier_output(target)).flatten().ok_or_else(|| {
                Error::io(ErrorKind::AlreadyExists, "the folder holds other files")
                    .with_hint("name a new or empty folder")
            })?;
        guard.may_replace(&marker).map_err(|error| error.about(target.display()))?;
        Ok(Self { earlier, ..Self::adding_to(target)? })
    }

    pub fn path(&self) -> &Path {
        self.staging.path()
    }

    /// Where to write the file that will be `name` in the folder. No name leads out of it.
    pub fn place(&self, name: &str, guard: &Guard) -> Result<PathBuf> {
        let name = name.replace(|c: char| c.is_control() || (cfg!(windows) && c == ':'), "_");
        let plain = |part: &Component| matches!(part, Component::Normal(_));
        let relative: PathBuf = Path::new(&name).components().filter(plain).collect();
        if self.target.join(&relative).exists() {
            guard.may_replace(&self.target.join(&relative))?;
        }
        // Only the folders below the hidden one are made. If that has been cleared away because the
        // process is ending, a thread that is still at work must not bring it back.
        let mut folder = self.path().to_owned();
        for part in relative.parent().into_iter().flat_map(Path::components) {
            folder.push(part);
            match fs::create_dir(&folder) {
                Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error.into()),
                _ => {}
            }
        }
        Ok(self.path().join(relative))
    }

    /// Where to write another output of the run that belongs in the folder, if the folder is still
    /// to be made.
    pub fn place_for(&self, path: &Path) -> Option<PathBuf> {
        let is_inside = !self.merging && place_of(folder_of(path)) == place_of(&self.target);
        Some(self.path().join(path.file_name().filter(|_| is_inside)?))
    }

    /// What is left to do once all files are written.
    pub fn into_commit(self, force: bool) -> Result<Commit> {
        let mut commit = Commit::default();
        let mut joined = HashSet::new();
        match self.merging {
            true => add_moves(self.path(), &self.target, force, &mut commit.moves, &mut joined)?,
            false => commit.moves.push(Move {
                from: self.path().into(),
                to: self.target,
                replaces: false,
            }),
        }
        commit.outdated = self.earlier.into_iter().filter(|own| !joined.contains(own)).collect();
        commit.temporaries.push(self.staging);
        Ok(commit)
    }
}

/// The moves that make the files of `from` join those of `into`. The folders that both have are
/// added to `joined`.
fn add_moves(
    from: &Path,
    into: &Path,
    replaces: bool,
    moves: &mut Vec<Move>,
    joined: &mut HashSet<PathBuf>,
) -> io::Result<()> {
    for child in fs::read_dir(from)? {
        let child = child?;
        let to = into.join(child.file_name());
        if child.file_type()?.is_dir() && to.is_dir() {
            add_moves(&child.path(), &to, replaces, moves, joined)?;
            joined.insert(to);
        } else {
            moves.push(Move { from: child.path(), to, replaces });
        }
    }
    Ok(())
}
