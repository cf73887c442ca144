//! Moving the finished outputs of a run into place: all of them, or none.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::{exists, parent};
use crate::base::error::{Error, Result};
use crate::base::temporary::{Temporary, uninterrupted};

/// A finished file or folder, and where it belongs.
pub struct Move {
    pub from: PathBuf,
    pub to: PathBuf,
    /// Whether it may replace what is there.
    pub replaces: bool,
}

/// The last steps of some outputs.
#[derive(Default)]
pub struct Commit {
    pub moves: Vec<Move>,
    /// Finished files that go to a pipe or device, each with the name that errors give.
    pub copies: Vec<(PathBuf, File, String)>,
    /// What holds the outputs until then.
    pub temporaries: Vec<Temporary>,
}

/// Renames, unless something has the new name. Looking first would miss what another process
/// makes in between.
fn rename_if_free(from: &Path, to: &Path) -> io::Result<()> {
    let mut path = tempfile::TempPath::try_from_path(from)?;
    path.disable_cleanup(true);
    match path.persist_noclobber(to).map_err(|refusal| refusal.error) {
        // Some network file systems have no way to do it in one step.
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => match to.symlink_metadata() {
            Ok(_) => Err(io::ErrorKind::AlreadyExists.into()),
            Err(_) => fs::rename(from, to),
        },
        done => done,
    }
}

impl Move {
    /// What it replaces stays at `aside`, from where it can be put back.
    fn make(&self, aside: Option<&Path>) -> io::Result<()> {
        let Some(aside) = aside else {
            return if self.replaces {
                fs::rename(&self.from, &self.to)
            } else {
                rename_if_free(&self.from, &self.to)
            };
        };
        // With a second link, the name never leads nowhere. A folder cannot have one.
        fs::hard_link(&self.to, aside).or_else(|_| fs::rename(&self.to, aside))?;
        fs::rename(&self.from, &self.to).inspect_err(|_| self.undo(Some(aside)))
    }

    /// The failure that led here is the one to report, so one of these steps is not.
    fn undo(&self, aside: Option<&Path>) {
        if !self.from.exists() {
            let _ = fs::rename(&self.to, &self.from);
        }
        if let Some(aside) = aside {
            let _ = fs::rename(aside, &self.to);
        }
    }

    fn blame(&self, error: io::Error) -> Error {
        match error.kind() {
            io::ErrorKind::AlreadyExists => exists(&self.to),
            _ => Error::from(error).in_file(self.to.display()),
        }
    }
}

impl Commit {
    #[must_use]
    pub fn and(mut self, mut other: Self) -> Self {
        self.moves.append(&mut other.moves);
        self.copies.append(&mut other.copies);
        self.temporaries.append(&mut other.temporaries);
        self
    }

    /// For each move that replaces something, a place to keep that until all moves are made.
    fn prepare(&mut self) -> Result<Vec<Option<PathBuf>>> {
        let mut asides = Vec::new();
        let mut keeper: Option<Temporary> = None;
        for (index, step) in self.moves.iter().enumerate() {
            let is_taken = step.replaces && step.to.symlink_metadata().is_ok();
            let is_file = step.from.is_file();
            if is_taken && is_file {
                // The old file goes for good, so the new one must be on disk first.
                let synced =
                    File::options().write(true).open(&step.from).and_then(|file| file.sync_all());
                synced.map_err(|error| step.blame(error))?;
                if step.to.is_dir() {
                    return Err(step.blame(io::ErrorKind::IsADirectory.into()));
                }
            }
            // Nothing can fail after the last file is renamed, so nothing has to be put back.
            if !is_taken || (is_file && index + 1 == self.moves.len()) {
                asides.push(None);
                continue;
            }
            let folder = parent(&step.to);
            if !keeper.as_ref().is_some_and(|keeper| {
                keeper.path().parent().is_some_and(|own| own.ends_with(folder))
            }) {
                self.temporaries.extend(keeper.replace(Temporary::folder(folder, &step.to)?));
            }
            asides.push(keeper.as_ref().map(|keeper| keeper.path().join(index.to_string())));
        }
        self.temporaries.extend(keeper);
        Ok(asides)
    }

    /// Pipes come first, since what they have got cannot be taken back.
    pub fn run(mut self) -> Result<()> {
        let asides = self.prepare()?;
        let has_files = !self.moves.is_empty();
        for (path, device, shown) in &mut self.copies {
            let copied = File::open(path).and_then(|mut file| io::copy(&mut file, device));
            copied.map_err(|error| closed_pipe(error.into(), has_files).in_file(shown))?;
        }
        let steps: Vec<_> = self.moves.iter().zip(&asides).collect();
        uninterrupted(|| {
            for (index, (step, aside)) in steps.iter().enumerate() {
                if let Err(error) = step.make(aside.as_deref()) {
                    steps[..index]
                        .iter()
                        .rev()
                        .for_each(|(made, aside)| made.undo(aside.as_deref()));
                    return Err(step.blame(error));
                }
            }
            Ok(())
        })
    }
}

/// A closed pipe alone only means that its reader has seen enough, and the command ends quietly.
/// If the run has other outputs, those were not written, which must not pass for success.
pub fn closed_pipe(error: Error, has_other_outputs: bool) -> Error {
    if has_other_outputs && error.io_kind() == Some(io::ErrorKind::BrokenPipe) {
        return Error::io(
            io::ErrorKind::Other,
            "the pipe was closed, so no other output was written",
        );
    }
    error
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A folder with the files `new-a` and `new-b`, and a move for each to `a` and `b`.
    fn two_moves(replaces: bool) -> (tempfile::TempDir, Commit) {
        let folder = tempfile::tempdir().unwrap();
        let moves = ["a", "b"].map(|name| {
            let from = folder.path().join(format!("new-{name}"));
            fs::write(&from, "new").unwrap();
            Move { from, to: folder.path().join(name), replaces }
        });
        (folder, Commit { moves: moves.into(), ..Commit::default() })
    }

    #[test]
    fn a_file_that_appears_at_the_last_moment_is_not_replaced() {
        let (folder, commit) = two_moves(false);
        fs::write(folder.path().join("b"), "theirs").unwrap();
        assert_eq!(commit.run().unwrap_err().io_kind(), Some(io::ErrorKind::AlreadyExists));
        assert_eq!(fs::read_to_string(folder.path().join("b")).unwrap(), "theirs");
        assert!(!folder.path().join("a").exists());
    }

    #[test]
    fn a_move_that_fails_puts_back_what_the_earlier_ones_replaced() {
        let (folder, mut commit) = two_moves(true);
        fs::write(folder.path().join("a"), "old").unwrap();
        commit.moves[1].to = folder.path().join("no/such/folder");
        assert!(commit.run().is_err());
        assert_eq!(fs::read_to_string(folder.path().join("a")).unwrap(), "old");
    }
}
