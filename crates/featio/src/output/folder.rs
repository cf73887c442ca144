//! A folder of outputs, built under a hidden name and moved into place when all are written.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::{Guard, Temporary, parent};
use crate::base::error::{Error, Result};
use crate::base::temporary::uninterrupted;

pub struct PendingFolder {
    staging: Temporary,
    target: PathBuf,
    /// Whether the files join those in an existing folder.
    merging: bool,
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
        Ok(Self { staging, target: target.to_owned(), merging })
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
        Ok(Self { staging: Temporary::folder(parent(&target), &target)?, target, merging: false })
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

    pub fn commit(self) -> Result<()> {
        if self.merging {
            return Ok(uninterrupted(|| merge(self.path(), &self.target))?);
        }
        let aside =
            self.target.exists().then(|| Temporary::folder(parent(&self.target), &self.target));
        let Some(aside) = aside.transpose()? else {
            return Ok(uninterrupted(|| fs::rename(self.path(), &self.target))?);
        };
        let old = aside.path().join("old");
        Ok(uninterrupted(|| {
            fs::rename(&self.target, &old)?;
            fs::rename(self.path(), &self.target)
                .or_else(|error| fs::rename(&old, &self.target).and(Err(error)))
        })?)
    }
}

fn merge(from: &Path, into: &Path) -> std::io::Result<()> {
    for child in fs::read_dir(from)?.collect::<Result<Vec<_>, _>>()? {
        let target = into.join(child.file_name());
        if child.file_type()?.is_dir() && target.is_dir() {
            merge(&child.path(), &target)?;
        } else {
            fs::rename(child.path(), target)?;
        }
    }
    Ok(())
}
