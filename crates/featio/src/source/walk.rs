//! Walking a folder tree, a level at a time and in parallel.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Disk, Entry, Origin};
use crate::base::error::{Error, Result};
use crate::base::memory::{FOR_A_FILE, require_room_to_grow};
use crate::base::names::NameDecoder;
use crate::base::options::ReadOptions;
use crate::base::parallel;
use crate::base::wording::natural;

/// Thirty folders that each have two links to the next would be a billion folders to walk.
const MOST_TIMES_LINKED: usize = 1000;

pub fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || name == "__MACOSX"
}

pub fn join(folder: &str, name: &str) -> String {
    match folder {
        "" => name.to_owned(),
        _ if folder.ends_with('/') => [folder, name].concat(),
        _ => [folder, "/", name].concat(),
    }
}

pub struct Folder {
    pub path: PathBuf,
    pub shown: String,
    pub name: String,
    pub is_link: bool,
}

enum Child {
    File(Entry),
    /// A folder's position in the list of all folders.
    Folder(usize),
}

/// Whether a link leads back to a folder that the walk came through.
fn is_loop(link: &Path) -> bool {
    let Ok(target) = link.canonicalize() else { return false };
    link.ancestors().skip(1).any(|above| above.canonicalize().is_ok_and(|above| above == target))
}

/// A folder's files, and its folders as `Err`, in natural order.
fn list(folder: &Folder, names: &NameDecoder) -> Result<Vec<Result<Entry, Folder>>> {
    let mut found = Vec::new();
    for child in fs::read_dir(&folder.path)? {
        let child = child?;
        require_room_to_grow(found.len() * FOR_A_FILE, (found.len() + 1) * FOR_A_FILE)?;
        // A name that the system gives as Unicode has stated its encoding.
        let name = child.file_name().into_string();
        let name = name.unwrap_or_else(|own| names.decode(own.as_encoded_bytes()).into_owned());
        if !is_hidden(&name) {
            found.push((name, child));
        }
    }
    found.sort_unstable_by(|(a, _), (b, _)| natural(a, b));
    let mut children = Vec::with_capacity(found.len());
    for (base, child) in found {
        let (path, kind) = (child.path(), child.file_type()?);
        let is_link = kind.is_symlink();
        let (shown, name) = (join(&folder.shown, &base), join(&folder.name, &base));
        // Only Windows lists sizes with the names, and many files never need theirs.
        if kind.is_file() && !cfg!(windows) {
            let origin = Origin::Unmeasured(Arc::new(Disk::Path(path)));
            children.push(Ok(Entry { shown, name, size: 0, explicit: false, depth: 0, origin }));
            continue;
        }
        let size = match if is_link { fs::metadata(&path) } else { child.metadata() } {
            Ok(about) if about.is_dir() => {
                if !(is_link && is_loop(&path)) {
                    children.push(Err(Folder { path, shown, name, is_link }));
                }
                continue;
            }
            Ok(about) if !about.is_file() => continue,
            Ok(about) => about.len(),
            // A dangling link matters only if it proves to be data, and then fails to open.
            Err(_) => 0,
        };
        let origin = Origin::File(Arc::new(Disk::Path(path)));
        children.push(Ok(Entry { shown, name, size, explicit: false, depth: 0, origin }));
    }
    Ok(children)
}

/// Adds the files below `root` to `entries`, and its folders that hold no folder to `leaves`.
pub fn walk(
    root: Folder,
    names: &NameDecoder,
    options: &ReadOptions,
    entries: &mut Vec<Entry>,
    leaves: &mut Vec<String>,
) -> Result<()> {
    let mut listed: Vec<Vec<Child>> = Vec::new();
    let mut held = entries.len() * FOR_A_FILE;
    let mut times_linked = HashMap::new();
    let mut level = vec![root];
    while !level.is_empty() {
        let first_below = listed.len() + level.len();
        let mut below = Vec::new();
        let work = |_, folder: Folder| (list(&folder, names), folder);
        parallel::ordered(
            options.threads,
            level.into_iter(),
            |_| 0,
            work,
            |(children, folder)| {
                let children = children.or_else(|error| {
                    let error = error.in_file(&folder.shown);
                    if error.stops_the_run() {
                        return Err(error);
                    }
                    let origin = Origin::Broken(error);
                    let (shown, name) = (folder.shown.clone(), folder.name);
                    Ok(vec![Ok(Entry { shown, name, size: 0, explicit: false, depth: 0, origin })])
                })?;
                let before = held;
                held += children.len() * FOR_A_FILE;
                require_room_to_grow(before, held)?;
                if children.iter().all(Result::is_ok) {
                    leaves.push(folder.shown);
                }
                let place = |child: Result<Entry, Folder>| {
                    child.map(Child::File).unwrap_or_else(|folder| {
                        below.push(folder);
                        Child::Folder(first_below + below.len() - 1)
                    })
                };
                listed.push(children.into_iter().map(place).collect());
                options.report(0, 0)
            },
        )?;
        for link in below.iter().filter(|folder| folder.is_link) {
            let times = times_linked.entry(link.path.canonicalize()?).or_insert(0);
            *times += 1;
            if *times > MOST_TIMES_LINKED {
                let cause =
                    format!("links lead to this folder in more than {MOST_TIMES_LINKED} ways");
                return Err(Error::limit(cause).in_file(&link.shown));
            }
        }
        level = below;
    }
    let mut open = vec![std::mem::take(&mut listed[0]).into_iter()];
    while let Some(children) = open.last_mut() {
        match children.next() {
            Some(Child::File(entry)) => entries.push(entry),
            Some(Child::Folder(index)) => open.push(std::mem::take(&mut listed[index]).into_iter()),
            None => drop(open.pop()),
        }
    }
    Ok(())
}
