//! Files that other files name, as an index names its archives and an HDF5 link its target.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::compression::unpacked;
use super::unpack::members_of;
use super::{Disk, Entry, Origin, Region};
use crate::base::error::{Error, Result};
use crate::base::names::{NameDecoder, escaped};
use crate::base::options::ReadOptions;
use crate::base::parallel::lock;

/// The one way for a format to get at another file than its own. It knows which files a run may
/// open, and remembers those that it has opened, so that no output replaces one.
#[derive(Default)]
pub struct Neighbours {
    /// The folders that are inputs, and those of the option `allow_path`.
    folders: Vec<PathBuf>,
    opened: Mutex<HashSet<PathBuf>>,
    /// The size of all that were opened.
    bytes: AtomicU64,
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl Neighbours {
    pub fn new<'a>(
        input_folders: impl Iterator<Item = &'a Path>,
        options: &ReadOptions,
    ) -> Result<Self> {
        let mut folders: Vec<_> = input_folders.filter_map(|own| own.canonicalize().ok()).collect();
        for allowed in &options.allow_path {
            let real = allowed.canonicalize().map_err(Error::from);
            folders.push(
                real.map_err(|error| error.after("--allow-path: ").in_file(allowed.display()))?,
            );
        }
        Ok(Self { folders, ..Self::default() })
    }

    /// Lets the file `namer` name the file at `path`, and gives that file's path with all links
    /// resolved. Without this rule, a downloaded file could copy a private one into an output.
    ///
    /// `namer` is the input, also if the name stands in a file that the input names.
    #[cfg_attr(not(feature = "hdf5"), allow(dead_code))]
    pub fn admit(&self, namer: &Path, path: &Path) -> Result<PathBuf> {
        let real =
            path.canonicalize().map_err(|error| Error::from(error).in_file(path.display()))?;
        // If the input is a link, its own folder is both where the link is and where the file is.
        let real_namer = namer.canonicalize()?;
        let own = [folder_of(namer).canonicalize()?, folder_of(&real_namer).to_owned()];
        if !own.iter().chain(&self.folders).any(|folder| real.starts_with(folder)) {
            let cause = format!("it names \"{}\", which is outside its folder", real.display());
            let remedy =
                phrase!("if you trust the file, add [--allow-path {}]", folder_of(&real).display());
            return Err(Error::limit(cause).with_hint(remedy));
        }
        self.note(&real, real.metadata()?.len());
        Ok(real)
    }

    fn note(&self, path: &Path, bytes: u64) {
        if lock(&self.opened).insert(path.to_owned()) {
            self.bytes.fetch_add(bytes, Ordering::Relaxed);
        }
    }

    /// Every file that was opened so far.
    pub fn opened(&self) -> Vec<PathBuf> {
        lock(&self.opened).iter().cloned().collect()
    }

    /// The bytes that those files hold.
    pub fn bytes(&self) -> u64 {
        self.bytes.load(Ordering::Relaxed)
    }

    /// Opens a file that `namer` names, wherever it is. The caller must take nothing from it that
    /// is not of its own format, and must quote nothing of it in an error.
    ///
    /// A relative `path` starts from the working directory, or else from the namer's folder. A
    /// member of an archive finds the archive's other members first.
    pub fn open_anywhere(
        &self,
        namer: &Entry,
        path: &[u8],
        options: &ReadOptions,
    ) -> Result<Region> {
        if let Some(member) = namer.fellow_member(path, options)? {
            let region = member.open(&options.limits)?.rest_with_progress(options)?;
            self.bytes.fetch_add(region.len(), Ordering::Relaxed);
            return Ok(region);
        }
        let folder = namer.plain_path().and_then(Path::parent).unwrap_or(Path::new(""));
        let places = [path_of(path), folder.join(path_of(path))];
        let found = places.into_iter().find(|place| place.is_file()).ok_or_else(|| {
            Error::corrupt(format!("it names \"{}\", and there is no such file", escaped(path)))
        })?;
        let size = found.metadata()?.len();
        let packed = Region::open(&Arc::new(Disk::Path(found.clone())), size)?;
        let region =
            unpacked(packed.into(), namer.depth, &options.limits)?.rest_with_progress(options)?;
        self.note(&found, region.len());
        Ok(region)
    }
}

/// A path on Unix is any bytes.
fn path_of(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return escaped(bytes).into_owned().into();
}

impl Entry {
    /// The member of this entry's archive that `path` leads to, from this entry's folder or from
    /// any folder above it.
    fn fellow_member(&self, path: &[u8], options: &ReadOptions) -> Result<Option<Self>> {
        let (Origin::InZip(bytes, _) | Origin::InTar(bytes, _)) = &self.origin else {
            return Ok(None);
        };
        let names = NameDecoder::new(options);
        let path = names.decode(path);
        let leads_here = |name: &str| {
            let folder =
                name.trim_start_matches("./").strip_suffix(path.trim_start_matches("./"))?;
            let is_above = folder.is_empty()
                || (folder.ends_with('/') && self.shown.contains(&format!("/{folder}")));
            is_above.then_some(folder.len())
        };
        let members = members_of(bytes.open()?.into(), "", &names, options, |_| bytes.clone())?;
        let found =
            members.into_iter().filter_map(|(name, file)| Some((leads_here(&name)?, file?)));
        let nearest = found.max_by_key(|(folder, _)| *folder);
        Ok(nearest.map(|(_, (origin, size))| Self { origin, size, ..self.clone() }))
    }
}
