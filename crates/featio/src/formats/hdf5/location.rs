//! Where a group or dataset is, so that it can be opened when it is needed, and following links.

use std::path::Path;
use std::sync::Arc;

use rust_hdf5::{DatasetAccess, H5Dataset, H5File, H5Group, Hdf5Error, LinkClass};

use super::files::{Found, Input};
use super::storage::{OWN_FOLDER, notice_prefix_variable};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::format::kit::foreign::foreign;
use crate::source::Region;

/// The soft and external links that one path may lead through.
const MOST_LINKS: usize = 64;

/// A file other than the input, and a path in it.
pub type Identity = (Option<Arc<Path>>, String);

/// A location keeps no file open but the input, so there can be any number of them.
#[derive(Clone)]
pub struct Location {
    pub input: Arc<Input>,
    /// The file that holds the object, unless that is the input.
    pub home: Option<Found>,
    /// The path within that file, of hard links only. The root's is empty.
    path: String,
    /// Whether every group above it was listed, and has no link with a slash in its name.
    is_vouched_for: bool,
}

pub enum Object {
    Group(H5Group),
    Dataset(H5Dataset),
    NamedType,
}

fn group_in(file: &H5File, path: &str) -> rust_hdf5::Result<H5Group> {
    if path.is_empty() { Ok(file.root_group()) } else { file.root_group().group(path) }
}

fn dataset_in(file: &H5File, path: &str) -> Result<H5Dataset> {
    notice_prefix_variable();
    // Otherwise external storage would be looked for in the working directory.
    file.dataset_with(path, DatasetAccess::new().efile_prefix(OWN_FOLDER)).map_err(foreign)
}

impl Location {
    pub fn root(input: Arc<Input>) -> Self {
        Self { input, home: None, path: String::new(), is_vouched_for: true }
    }

    pub fn limits(&self) -> &Limits {
        &self.input.options.limits
    }

    pub fn identity(&self) -> Identity {
        (self.home.as_ref().map(|home| home.real.clone()), self.path.clone())
    }

    /// The root of the file that this one calls `name`.
    pub fn other_file(&self, name: &str) -> Result<Self> {
        let home = self.input.find(self.home.as_ref(), name)?;
        Ok(Self { home, ..Self::root(self.input.clone()) })
    }

    /// The object of this file whose path of hard links is `path`, as that of a reference is.
    pub fn at(&self, path: &str) -> Self {
        let path = path.trim_end_matches('/').to_owned();
        let is_vouched_for = path.is_empty() || (self.is_vouched_for && path == self.path);
        Self { input: self.input.clone(), home: self.home.clone(), path, is_vouched_for }
    }

    /// Notes that the listing of `parent` has no name with a slash, which saves the check in
    /// [`file`](Self::file) for the members that it holds by hard links.
    pub fn vouched_for_by(mut self, parent: &Self) -> Self {
        let (home, path) = self.identity();
        let above = path.rsplit_once('/').map(|(above, _)| (home, above.to_owned()));
        self.is_vouched_for |= parent.is_vouched_for && above == Some(parent.identity());
        self
    }

    /// The same group by the one path that it has however it was reached. The crate tells that path
    /// only in its error for a member that is not there, and no member is called ".".
    pub fn by_true_path(&self, group: &H5Group) -> Self {
        match group.link_class(".") {
            Err(Hdf5Error::NotFound(path)) => self.at(path.strip_suffix('.').unwrap_or(&path)),
            _ => self.clone(),
        }
    }

    /// The object that `path` leads to from this group, through links of any kind.
    pub fn find(&self, path: &str) -> Result<Self> {
        self.follow(path, &mut 0)
    }

    /// The same as [`find`](Self::find) for one member, given this location's open group.
    pub fn member(&self, group: &H5Group, name: &str) -> Result<Option<Self>> {
        if name.contains('/') {
            return Err(Error::corrupt("the name of a link has a slash in it"));
        }
        self.step(group, name, &mut 0)
    }

    fn follow(&self, path: &str, links: &mut usize) -> Result<Self> {
        let mut here = if path.starts_with('/') { self.at("") } else { self.clone() };
        for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
            let missing = || Error::corrupt(format!("it needs \"{path}\", which does not exist"));
            let Object::Group(group) = here.open()? else { return Err(missing()) };
            here = here.step(&group, name, links)?.ok_or_else(missing)?;
        }
        Ok(here)
    }

    fn step(&self, group: &H5Group, name: &str, links: &mut usize) -> Result<Option<Self>> {
        let (start, path) = match group.link_class(name) {
            Ok(LinkClass::Hard) => return Ok(Some(self.at(&format!("{}/{name}", self.path)))),
            Ok(LinkClass::Soft { path }) => (self.clone(), path),
            Ok(LinkClass::External { file, path }) => (self.other_file(&file)?, path),
            Ok(LinkClass::UserDefined { .. }) => {
                return Err(Error::corrupt("it is a link of a kind that only its writer knows"));
            }
            Err(Hdf5Error::NotFound(_)) => return Ok(None),
            Err(error) => return Err(foreign(error)),
        };
        *links += 1;
        if *links > MOST_LINKS {
            return Err(Error::corrupt("its links lead in a circle, or too far"));
        }
        start.follow(&path, links).map(Some)
    }

    /// The open file, once it is certain that the crate stays in it on this path. The crate looks
    /// links up by their whole paths, so an external link with a slash in its name can pose as a
    /// hard one. Asking about an object's header is the one call that reveals this and opens nothing.
    fn file(&self) -> Result<Arc<H5File>> {
        let file = self.input.file(self.home.as_ref())?;
        if !self.is_vouched_for
            && let Err(Hdf5Error::NotFound(why)) = file.object_message_flags(&self.path)
            && why.ends_with("is not this file's to read")
        {
            return Err(Error::corrupt("its links are damaged"));
        }
        Ok(file)
    }

    pub fn open(&self) -> Result<Object> {
        let file = self.file()?;
        if let Ok(group) = group_in(&file, &self.path) {
            return Ok(Object::Group(group));
        }
        match dataset_in(&file, &self.path) {
            Err(_) if file.named_datatype(&self.path).is_ok() => Ok(Object::NamedType),
            opened => opened.map(Object::Dataset),
        }
    }

    /// The bytes of its file from where addresses count.
    pub fn addressed_bytes(&self) -> Result<Region> {
        Ok(self.input.bytes(self.home.as_ref())?.slice(self.file()?.userblock_size(), u64::MAX))
    }

    pub fn group(&self) -> Result<H5Group> {
        group_in(&*self.file()?, &self.path).map_err(foreign)
    }

    pub fn dataset(&self) -> Result<H5Dataset> {
        dataset_in(&*self.file()?, &self.path)
    }

    /// The name of the file's dataset if it has exactly one, however many links lead to it.
    pub fn only_dataset(&self) -> Option<String> {
        let [only] = <[String; 1]>::try_from(self.file().ok()?.dataset_names().ok()?).ok()?;
        Some(only)
    }
}
