//! A folder of outputs, built under a hidden name and moved into place when all are written.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::commit::{Commit, Move};
use super::{Guard, Temporary, parent};
use crate::base::error::{Error, Result};

pub struct PendingFolder {
    staging: Temporary,
    target: PathBuf,
    /// Whether the files join those in an existing folder.
    merging: bool,
    /// Whether an earlier output is there, and may go.
    replaces: bool,
}

impl PendingFolder {
    /// A folder whose files will join whatever `target` holds.
    pub fn adding_to(target: &Path) -> Result<Self> {
        if target.exists() && !target.is_dir() {
            return Err(Error::io(
                std::io::ErrorKind::NotADirectory,
                "the output must be a folder",
            ));
        }
        let merging = target.is_dir();
        fs::create_dir_all(parent(target))?;
        let staging = Temporary::folder(if merging { target } else { parent(target) }, target)?;
        Ok(Self { staging, target: target.to_owned(), merging, replaces: false })
    }

    /// A folder that will hold nothing else. Only an earlier output, known by its `marker` file, is
    /// ever replaced.
    pub fn replacing(target: &Path, marker: &str, guard: &Guard) -> Result<Self> {
        if !target.is_dir() || fs::read_dir(target)?.next().is_none() {
            return Self::adding_to(target);
        }
        if !target.join(marker).is_file() {
            return Err(Error::io(
                std::io::ErrorKind::AlreadyExists,
                "the folder holds other files",
            )
            .with_hint("name a new or empty folder"));
        }
        guard.may_replace(target)?;
        let target = target.canonicalize()?;
        Ok(Self {
            staging: Temporary::folder(parent(&target), &target)?,
            target,
            merging: false,
            replaces: true,
        })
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
        let path = self.path().join(relative);
        fs::create_dir_all(parent(&path))?;
        Ok(path)
    }

    /// What is left to do once all files are written.
    pub fn into_commit(self, force: bool) -> Result<Commit> {
        let mut commit = Commit::default();
        match self.merging {
            true => add_moves(self.path(), &self.target, force, &mut commit.moves)?,
            false => commit.moves.push(Move {
                from: self.path().into(),
                to: self.target,
                replaces: self.replaces,
            }),
        }
        commit.temporaries.push(self.staging);
        Ok(commit)
    }
}

/// The moves that make the files of `from` join those of `into`.
fn add_moves(
    from: &Path,
    into: &Path,
    replaces: bool,
    moves: &mut Vec<Move>,
) -> std::io::Result<()> {
    for child in fs::read_dir(from)? {
        let child = child?;
        let to = into.join(child.file_name());
        if child.file_type()?.is_dir() && to.is_dir() {
            add_moves(&child.path(), &to, replaces, moves)?;
        } else {
            moves.push(Move { from: child.path(), to, replaces });
        }
    }
    Ok(())
}
