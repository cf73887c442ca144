//! Moving the finished outputs of a run into place: all of them, or none.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::guard::exists;
use super::{Guard, place_of};
use crate::base::error::{Error, Result};
use crate::base::scratch::Scratch;
use crate::base::temporary::{Temporary, uninterrupted};
use crate::source::folder_of;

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
    pub copies: Vec<(Scratch, File, String)>,
    /// What an earlier output left. A file goes unless a move replaces it, and a folder goes if that
    /// leaves it empty and no move has a use for it.
    pub outdated: Vec<PathBuf>,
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
    /// Gives the new file the permissions and, as far as the user may, the owners of the old one.
    fn inherit(&self) {
        let Some(old) = self.to.metadata().ok().filter(fs::Metadata::is_file) else { return };
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, chown};
            let _ = chown(&self.from, Some(old.uid()), Some(old.gid()))
                .or_else(|_| chown(&self.from, None, Some(old.gid())));
        }
        // Some file systems have no permissions to set.
        let _ = fs::set_permissions(&self.from, old.permissions());
    }

    /// What it replaces stays at `aside`, from where it can be put back.
    fn make(&self, aside: Option<&Path>) -> io::Result<()> {
        let Some(aside) = aside else {
            return if self.replaces {
                fs::rename(&self.from, &self.to)
            } else {
                rename_if_free(&self.from, &self.to)
            };
        };
        // With a second link, the name never leads nowhere. Some file systems have no such links.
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
        self.outdated.append(&mut other.outdated);
        self.temporaries.append(&mut other.temporaries);
        self
    }

    /// Fails if two outputs would land on one path, or one on a folder.
    fn check_targets(&self) -> Result<HashSet<PathBuf>> {
        let mut targets = HashSet::new();
        for step in &self.moves {
            if !targets.insert(place_of(&step.to)) {
                return Err(Error::option("two outputs have this path").in_file(step.to.display()));
            } else if step.to.is_dir() {
                return Err(step.blame(match step.from.is_dir() {
                    true => io::ErrorKind::AlreadyExists.into(),
                    false => io::ErrorKind::IsADirectory.into(),
                }));
            } else if step.from.is_dir() && step.to.exists() {
                return Err(step.blame(io::ErrorKind::NotADirectory.into()));
            }
        }
        Ok(targets)
    }

    /// For each move that replaces a file, a place to keep that file until all moves are made.
    fn prepare(&mut self) -> Result<Vec<Option<PathBuf>>> {
        let is_taken = |step: &Move| step.replaces && step.to.symlink_metadata().is_ok();
        // The old files go for good, so the new ones must be on disk first.
        sync(&Vec::from_iter(self.moves.iter().filter(|step| is_taken(step))))?;
        let mut asides = Vec::new();
        let mut keeper: Option<Temporary> = None;
        for (index, step) in self.moves.iter().enumerate() {
            step.inherit();
            // Nothing can fail after the last file is renamed, so nothing has to be put back.
            if !is_taken(step) || index + 1 == self.moves.len() {
                asides.push(None);
                continue;
            }
            let folder = folder_of(&step.to);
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
    pub fn run(mut self, guard: &Guard) -> Result<()> {
        let targets = self.check_targets()?;
        self.outdated.retain(|path| !targets.contains(&place_of(path)));
        let replaced = self.moves.iter().map(|step| &step.to).chain(&self.outdated);
        guard.require_no_input(replaced.map(PathBuf::as_path))?;
        let asides = self.prepare()?;
        let has_files = !self.moves.is_empty();
        for (scratch, device, shown) in &mut self.copies {
            let copied =
                File::open(scratch.path()).and_then(|mut file| io::copy(&mut file, device));
            copied.map_err(|error| closed_pipe(error.into(), has_files).in_file(shown))?;
        }
        let steps: Vec<_> = self.moves.iter().zip(&asides).collect();
        let (folders, files): (Vec<_>, Vec<_>) = self.outdated.iter().partition(|own| own.is_dir());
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
            files.into_iter().try_for_each(|file| remove_outdated(file))
        })?;
        self.temporaries.clear();
        // A folder that still holds anything refuses, as it should.
        folders.into_iter().for_each(|folder| drop(fs::remove_dir(folder)));
        Ok(())
    }
}

fn remove_outdated(file: &Path) -> Result<()> {
    match fs::remove_file(file) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::from(error)
            .after("the output is written, but this file of the earlier one remains: ")
            .in_file(file.display())),
        _ => Ok(()),
    }
}

/// Waits until the new files of these moves are on disk.
fn sync(moves: &[&Move]) -> Result<()> {
    // For the thousands of files of a folder, one wait for the whole file system is far quicker.
    #[cfg(target_os = "linux")]
    let moves = match moves {
        [few @ .., last] if few.len() > 64 => {
            let synced = File::open(&last.from).and_then(|file| Ok(rustix::fs::syncfs(file)?));
            synced.map_err(|error| last.blame(error))?;
            // The lists of labels come first, and may lie on another file system.
            &few[..2]
        }
        all => all,
    };
    moves.iter().try_for_each(|step| {
        let synced = File::options().write(true).open(&step.from).and_then(|file| file.sync_all());
        synced.map_err(|error| step.blame(error))
    })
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
        assert_eq!(
            commit.run(&Guard::new(true, Vec::new)).unwrap_err().io_kind(),
            Some(io::ErrorKind::AlreadyExists)
        );
        assert_eq!(fs::read_to_string(folder.path().join("b")).unwrap(), "theirs");
        assert!(!folder.path().join("a").exists());
    }

    #[test]
    fn a_move_that_fails_puts_back_what_the_earlier_ones_replaced() {
        let (folder, mut commit) = two_moves(true);
        fs::write(folder.path().join("a"), "old").unwrap();
        commit.moves[1].to = folder.path().join("no/such/folder");
        assert!(commit.run(&Guard::new(true, Vec::new)).is_err());
        assert_eq!(fs::read_to_string(folder.path().join("a")).unwrap(), "old");
    }
}
