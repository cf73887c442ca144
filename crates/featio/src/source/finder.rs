//! Finding the files that a list names, wherever they are.

use std::collections::HashMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::unpack::members_of;
use super::{Disk, Entry, Origin};
use crate::base::error::{Error, Result};
use crate::base::names::{NameDecoder, escaped};
use crate::base::options::ReadOptions;

/// What is equal for all paths that lead to one file, such as `a.ark` and `./a.ark`.
#[derive(PartialEq, Eq, Hash)]
pub enum FileIdentity {
    Member(String),
    #[cfg(unix)]
    Inode(u64, u64),
    #[cfg(not(unix))]
    RealPath(PathBuf),
}

impl FileIdentity {
    /// The identity of the file at `path`, if there is one.
    pub fn at(path: &Path) -> Option<Self> {
        path.metadata().ok().map(|about| Self::of(path, &about))
    }

    #[cfg(unix)]
    fn of(_: &Path, about: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self::Inode(about.dev(), about.ino())
    }

    #[cfg(not(unix))]
    fn of(path: &Path, _: &Metadata) -> Self {
        Self::RealPath(path.canonicalize().unwrap_or_else(|_| path.to_owned()))
    }
}

/// Resolves the paths in one list. No folder is off limits, so the caller must take nothing from a
/// file that is not of its own format, and must quote nothing of any file in an error.
pub struct FileFinder<'a> {
    list: &'a Entry,
    names: NameDecoder,
    /// If the list is a member of an archive, all files of that archive with their sizes.
    members: HashMap<String, (Origin, u64)>,
    /// The list's own name among them.
    own_name: &'a str,
}

/// A path within an archive, without `./` and doubled slashes.
fn tidy(path: &str) -> String {
    path.split('/').filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/")
}

/// A path on Unix is any bytes.
fn path_of(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return escaped(bytes).into_owned().into();
}

impl<'a> FileFinder<'a> {
    pub fn new(list: &'a Entry, options: &ReadOptions) -> Result<Self> {
        let names = NameDecoder::new(options);
        let mut members = HashMap::new();
        if let Origin::InZip(bytes, _) | Origin::InTar(bytes, _) | Origin::SparseInTar(bytes, _) =
            &list.origin
        {
            let all = members_of(bytes.open()?.into(), "", &names, options, |_| bytes.clone())?;
            members.extend(all.into_iter().filter_map(|(name, file)| Some((tidy(&name), file?))));
        }
        let mut endings = list.shown.match_indices('/').map(|(slash, _)| &list.shown[slash + 1..]);
        let own_name = endings.find(|&ending| members.contains_key(ending)).unwrap_or_default();
        Ok(Self { list, names, members, own_name })
    }

    /// A relative `path` starts from the working directory, or else from the list's folder. A list
    /// in an archive finds the archive's other members first.
    pub fn find(&self, path: &[u8]) -> Result<(Entry, FileIdentity)> {
        let shown = escaped(path).into_owned();
        let (origin, size, identity) = match self.member(path) {
            Some((name, (origin, size))) => {
                (origin.clone(), *size, FileIdentity::Member(name.clone()))
            }
            None => {
                let (found, about) = self.on_disk(path)?;
                let identity = FileIdentity::of(&found, &about);
                (Origin::File(Arc::new(Disk::Path(found))), about.len(), identity)
            }
        };
        let depth = self.list.depth;
        Ok((Entry { name: shown.clone(), shown, size, explicit: false, depth, origin }, identity))
    }

    /// The member that `path` leads to from the list's folder, or else from the nearest one above.
    fn member(&self, path: &[u8]) -> Option<(&String, &(Origin, u64))> {
        if self.members.is_empty() {
            return None;
        }
        let path = tidy(&self.names.decode(path));
        let folders = self.own_name.rmatch_indices('/').map(|(slash, _)| &self.own_name[..=slash]);
        folders.chain([""]).find_map(|own| self.members.get_key_value(&format!("{own}{path}")))
    }

    fn on_disk(&self, path: &[u8]) -> Result<(PathBuf, Metadata)> {
        let folder = self.list.plain_path().and_then(Path::parent).unwrap_or(Path::new(""));
        let mut fault = "and there is no such file";
        for place in [path_of(path), folder.join(path_of(path))] {
            match place.metadata() {
                Ok(about) if about.is_file() => return Ok((place, about)),
                // Opening a FIFO may block for ever, and a device may have no end.
                Ok(_) => fault = "which is not a regular file",
                Err(_) => {}
            }
        }
        Err(Error::corrupt(format!("it names \"{}\", {fault}", escaped(path))))
    }
}
