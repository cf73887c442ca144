//! Hidden files and folders, which go when dropped or when the process is told to end.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use once_cell::race::OnceBox;

use crate::base::error::Result;
use crate::base::parallel::lock;

/// The temporary files of one process.
///
/// A forked child inherits its parent's lock in whatever state it was, and no thread that would
/// release it. So each process has a list of its own, found without taking any lock.
struct Unfinished {
    process: u32,
    paths: Mutex<BTreeSet<PathBuf>>,
    /// The list of a process that was forked from this one.
    next: OnceBox<Self>,
}

fn unfinished() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    static FIRST: OnceBox<Unfinished> = OnceBox::new();
    let process = std::process::id();
    let fresh = || Box::new(Unfinished { process, paths: Mutex::default(), next: OnceBox::new() });
    let mut list = FIRST.get_or_init(fresh);
    while list.process != process {
        list = list.next.get_or_init(fresh);
    }
    lock(&list.paths)
}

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
    let unfinished = unfinished();
    unfinished.iter().for_each(|path| remove(path));
    std::process::exit(status)
}

/// Runs `moves` without being cut off by [`abandon_outputs_and_exit`].
pub fn uninterrupted<T>(moves: impl FnOnce() -> T) -> T {
    let _unfinished = unfinished();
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
    /// Lets `make` create something in `folder`, under a new hidden name that recalls `target`.
    pub fn make<T>(
        folder: &Path,
        target: &Path,
        make: impl Fn(&Path) -> std::io::Result<T>,
    ) -> Result<(Self, T)> {
        let mut unfinished = unfinished();
        let prefix = prefix(target);
        let made =
            tempfile::Builder::new().prefix(&prefix).disable_cleanup(true).make_in(folder, make)?;
        let (made, path) = made.into_parts();
        unfinished.insert(path.to_path_buf());
        Ok((Self { path: path.to_path_buf(), owner: std::process::id() }, made))
    }

    pub fn folder(folder: &Path, target: &Path) -> Result<Self> {
        Ok(Self::make(folder, target, |path| fs::create_dir(path))?.0)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        if self.owner == std::process::id() {
            remove(&self.path);
            unfinished().remove(&self.path);
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    #[allow(unsafe_code)]
    fn a_child_that_was_forked_while_the_lock_was_held_can_make_temporary_files() {
        // SAFETY: the child makes one file and exits, and the parent only waits for it.
        let status = uninterrupted(|| unsafe {
            let child = libc::fork();
            if child == 0 {
                // A child that hangs is ended by this, which fails the test.
                libc::alarm(60);
                let made = Temporary::folder(&std::env::temp_dir(), Path::new("child")).map(drop);
                libc::_exit(i32::from(made.is_err()));
            }
            let mut status = -1;
            libc::waitpid(child, &mut status, 0);
            status
        });
        assert_eq!(status, 0);
    }
}
