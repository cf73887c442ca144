//! What a format provides for writing.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::kit::container::Item;
use crate::base::error::{Error, Result};
use crate::base::options::{ReadOptions, WriteOptions};
use crate::base::scratch::Scratch;
use crate::records::{Annotations, Classes, RecordsView, Schema};

/// What an output keeps of the labels.
#[derive(Clone, Copy)]
pub enum LabelStorage {
    Nothing,
    Texts,
    /// Their positions in a class list.
    Ids,
    /// The labels themselves if this says that the classes allow it, and else their ids.
    IdsUnless(fn(&Classes) -> bool),
}

/// What an encoder starts with.
pub struct Setup<'a> {
    /// The temporary file, or folder, that will become the output. Empty for a stream.
    pub path: &'a Path,
    /// The file at `path`, unless the output is a folder or a stream.
    pub scratch: Option<&'a Scratch>,
    pub schema: &'a Schema,
    /// The first batch's columns.
    pub first: &'a Annotations,
    /// The classes, if the user fixed them.
    pub classes: Option<&'a Classes>,
    pub options: &'a WriteOptions,
    /// The name of the folder that source names are relative to.
    #[cfg_attr(not(feature = "hdf5"), expect(dead_code))]
    pub root: &'a str,
    /// The group that a source belongs to, given its name and whether its records have frames.
    pub group_of: fn(&str, bool) -> &str,
    pub threads: Option<usize>,
    /// The options of the run. Work that takes long between two batches, or after the last, calls
    /// their `report` now and then, which fails if the caller has asked to stop.
    pub progress: &'a ReadOptions,
}

impl Setup<'_> {
    /// The folder that holds `path`. A stream has none.
    pub fn folder(&self) -> Option<&Path> {
        self.scratch.map(Scratch::folder).or(self.path.parent())
    }

    /// A file without a name for bytes that must wait. It lies beside the output, since that is
    /// where there must be room for them anyway.
    pub fn spool(&self) -> Result<File> {
        Ok(self.folder().map_or_else(tempfile::tempfile, tempfile::tempfile_in)?)
    }
}

/// Writes batches of records, then whatever needs to know them all.
pub trait Encoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()>;
    fn finish(self: Box<Self>, all: &Annotations) -> Result<()>;
}

/// What an [`ArrayWriter`] starts with. The fields are as in [`Setup`].
pub struct ArraySetup<'a> {
    pub options: &'a WriteOptions,
    pub progress: &'a ReadOptions,
    /// Is told of an item that the format cannot hold, by its name and with the cause. The writer
    /// goes on without the item unless this fails.
    pub leave_out: &'a dyn Fn(&str, Error) -> Result<()>,
}

/// Writes a file of named arrays, each with its name, its type and its stored shape.
///
/// The items are numbers of a type that the format holds, or strings, and their names differ. No
/// values have been read yet, and memory stays bounded if each array is written in its turn. A name
/// or an item that the format cannot hold goes to `leave_out`, and never merges with another.
pub type ArrayWriter = fn(File, Vec<(String, Item)>, &ArraySetup) -> Result<()>;

/// The kind of output that a format needs, and the function that begins one.
#[derive(Clone, Copy)]
pub enum Destination {
    /// It writes front to back, so a pipe will do.
    Stream(fn(File, &Setup) -> Result<Box<dyn Encoder>>),
    /// It goes back to patch its header.
    File(fn(File, &Setup) -> Result<Box<dyn Encoder>>),
    Folder {
        begin: fn(&Setup) -> Result<Box<dyn Encoder>>,
        /// The file that every output has, whatever its records.
        marker: &'static str,
        /// The files and folders that an earlier output left in a folder that has the marker. Only
        /// those are ever removed. `None` says that the marker is somebody else's file.
        earlier_output: fn(&Path) -> Option<Vec<PathBuf>>,
    },
}
