//! Where a group or dataset is, so that it can be opened when it is needed.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use rust_hdf5::{DatasetAccess, H5Dataset, H5File, H5Group};

use crate::base::error::{Error, Place, Result};
use crate::base::limits::Limits;
use crate::format::kit::foreign::foreign;
use crate::source::Disk;

/// A file, with the size that it had when it was found.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Found {
    pub path: Arc<Path>,
    pub size: u64,
}

/// The file that the user named.
pub struct Input {
    /// A spooled copy must outlast the reading.
    pub disk: Arc<Disk>,
    pub size: u64,
    pub limits: Limits,
}

/// The files that hold a dataset's values.
pub struct Holders {
    pub input: Arc<Input>,
    pub others: Vec<Found>,
}

fn check_size(path: &Path, before: u64) -> Result<()> {
    let size = File::open(path)?.metadata()?.len();
    if size < before {
        return Err(Error::corrupt("the file shrank while it was read").at(Place::byte(size)));
    }
    Ok(())
}

impl Holders {
    /// The crate gives zeros for what lies past the end of a file, and for a virtual dataset whose
    /// source it lacked a file descriptor for. Opening the files after a read reveals both.
    pub fn check_after_reading(&self) -> Result<()> {
        check_size(self.input.disk.path(), self.input.size)?;
        self.others.iter().try_for_each(|Found { path, size }| {
            check_size(path, *size).map_err(|error| error.within(&path.to_string_lossy()))
        })
    }
}

#[derive(Clone)]
pub struct Location {
    pub input: Arc<Input>,
    file: Arc<H5File>,
    /// The path within `file`, which may lead through links.
    path: String,
    /// The file that holds the object, from whose folder its names for other files start. A file
    /// in an archive or a pipe has no such folder.
    pub home: Option<Found>,
}

impl Location {
    /// The root group of `home`, or else of the input.
    pub fn root(input: Arc<Input>, home: Option<Found>) -> Result<Self> {
        let path = home.as_ref().map_or_else(|| input.disk.real_path(), |home| Ok(&*home.path))?;
        let file = H5File::options().no_locking().open(path).map_err(foreign)?;
        Ok(Self { input, file: Arc::new(file), path: String::new(), home })
    }

    pub fn child(&self, name: &str) -> Self {
        Self { path: format!("{}/{name}", self.path), ..self.clone() }
    }

    /// The object that `dataset`, which is here, names by a path from the root of its own file.
    pub fn target(&self, dataset: &H5Dataset, path: &str) -> Self {
        Self { file: Arc::new(dataset.file()), path: path.to_owned(), ..self.clone() }
    }

    pub fn group(&self) -> Result<H5Group> {
        match &*self.path {
            "" => Ok(self.file.root_group()),
            path => self.file.root_group().group(path).map_err(foreign),
        }
    }

    pub fn dataset(&self) -> Result<H5Dataset> {
        // Otherwise external storage would be looked for in the working directory.
        let access = DatasetAccess::new().efile_prefix("${ORIGIN}");
        self.file.dataset_with(&self.path, access).map_err(|error| match error {
            rust_hdf5::Hdf5Error::DanglingLink { target, .. } => {
                Error::corrupt(format!("it is a link to \"{target}\", which does not exist"))
            }
            other => foreign(other),
        })
    }

    pub fn is_named_type(&self) -> bool {
        self.file.named_datatype(&self.path).is_ok()
    }

    /// The name of the file's dataset if it has exactly one, however many links lead to it.
    pub fn only_dataset(&self) -> Option<String> {
        let [only] = <[String; 1]>::try_from(self.file.dataset_names().ok()?).ok()?;
        Some(only)
    }
}
