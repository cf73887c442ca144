//! The input and the other files that it names.
//!
//! The crate can open other files by itself, but it opens any path, searches the working directory
//! and the `HDF5_*_PREFIX` variables, keeps every file open, and gives zeros for those that it does
//! not find. So featio finds, admits and opens each file here, and never lets the crate follow a name.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rust_hdf5::H5File;

use crate::base::error::{Error, Place, Result};
use crate::base::names::NameDecoder;
use crate::base::options::ReadOptions;
use crate::base::parallel::lock;
use crate::format::Context;
use crate::format::kit::foreign::foreign;
use crate::source::{Disk, Neighbours, Region};

/// How many other files of one input stay open between reads.
const MOST_KEPT_OPEN: usize = 4;

/// A file that the input may name.
#[derive(Clone)]
pub struct Found {
    /// The path as it was named. The names in the file start from this path's folder.
    named: Arc<Path>,
    /// The path with all symbolic links resolved.
    pub real: Arc<Path>,
    /// The size that the file had when it was found.
    pub size: u64,
}

fn check_size(path: &Path, before: u64) -> Result<()> {
    let size = path.metadata()?.len();
    if size < before {
        return Err(Error::corrupt("the file shrank while it was read").at(Place::byte(size)));
    }
    Ok(())
}

impl Found {
    /// The crate gives zeros for what lies past the end of a file, so this follows each read.
    pub fn check_size(&self) -> Result<()> {
        let within = |error: Error| error.within(&self.named.display().to_string());
        check_size(&self.real, self.size).map_err(within)
    }
}

/// The file that the user named.
pub struct Input {
    /// A spooled copy must outlast the reading.
    disk: Arc<Disk>,
    size: u64,
    file: Arc<H5File>,
    /// The other files that were used last, the latest first.
    others: Mutex<VecDeque<(Arc<Path>, Arc<H5File>)>>,
    neighbours: Arc<Neighbours>,
    pub options: ReadOptions,
    pub names: NameDecoder,
}

fn open(path: &Path) -> Result<Arc<H5File>> {
    H5File::options().no_locking().open(path).map(Arc::new).map_err(foreign)
}

impl Input {
    pub fn open(disk: Arc<Disk>, size: u64, context: &Context) -> Result<Arc<Self>> {
        let file = match &*disk {
            Disk::Path(path) => open(path)?,
            Disk::Spooled(scratch) => scratch.with_a_name(open)?,
        };
        Ok(Arc::new(Self {
            disk,
            size,
            file,
            others: Mutex::default(),
            neighbours: context.neighbours.clone(),
            options: context.options.clone(),
            names: context.names.clone(),
        }))
    }

    /// The open file `home`. Here and below, `None` stands for the input itself.
    pub fn file(&self, home: Option<&Found>) -> Result<Arc<H5File>> {
        let Some(Found { real, .. }) = home else { return Ok(self.file.clone()) };
        let mut others = lock(&self.others);
        let known = others.iter().position(|(path, _)| path == real);
        let file = match known.and_then(|position| others.remove(position)) {
            Some((_, file)) => file,
            None => open(real)?,
        };
        others.push_front((real.clone(), file.clone()));
        others.truncate(MOST_KEPT_OPEN);
        Ok(file)
    }

    pub fn bytes(&self, home: Option<&Found>) -> Result<Region> {
        match home {
            Some(home) => Region::open(&Arc::new(Disk::Path(home.real.to_path_buf())), home.size),
            None => Region::open(&self.disk, self.size),
        }
    }

    pub fn check_size(&self, home: Option<&Found>) -> Result<()> {
        home.map_or_else(|| check_size(self.disk.path(), self.size), Found::check_size)
    }

    /// The bytes of the input and of the files that it has named so far.
    pub fn stored_bytes(&self) -> u64 {
        self.size.saturating_add(self.neighbours.bytes())
    }

    /// The input's own path, which it must have to name the file `name`.
    fn path_for(&self, name: &str) -> Result<&Path> {
        let Disk::Path(path) = &*self.disk else {
            let cause = format!("it needs the file \"{name}\", but is not in a folder itself");
            return Err(Error::unsupported(cause).with_hint("unpack the files side by side"));
        };
        Ok(path)
    }

    fn admit(&self, name: &str, path: PathBuf) -> Result<Found> {
        let missing = || {
            Error::corrupt(format!("it needs the file \"{}\", which is missing", path.display()))
        };
        if !path.exists() {
            return Err(missing());
        }
        let real = self.neighbours.admit(self.path_for(name)?, &path)?;
        let about = real.metadata()?;
        // Opening a pipe would wait for ever.
        if !about.is_file() {
            return Err(missing());
        }
        Ok(Found { named: path.into(), real: real.into(), size: about.len() })
    }

    /// The HDF5 file that `home` calls `name`. An absolute path that leads nowhere stands for its
    /// last part, so that files can be moved together.
    pub fn find(&self, home: Option<&Found>, name: &str) -> Result<Option<Found>> {
        let own = self.path_for(name)?;
        let named = Path::new(name);
        let is_moved = named.is_absolute() && !named.is_file();
        let named = named.file_name().filter(|_| is_moved).map_or(named, Path::new);
        let found = self.admit(name, home.map_or(own, |home| &home.named).with_file_name(named))?;
        Ok((*found.real != *own.canonicalize()?).then_some(found))
    }

    /// The file of raw values that `home` calls `name`. The crate reads such a file itself, so this
    /// is the very path that it makes: from the folder that `home` is really in.
    pub fn find_raw(&self, home: Option<&Found>, name: &str) -> Result<Found> {
        let real_home = match home {
            Some(home) => home.real.to_path_buf(),
            None => self.path_for(name)?.canonicalize()?,
        };
        self.admit(name, real_home.with_file_name(name))
    }
}
