//! LMDB: a [`tree`] of keys and values. In [`caffe`]'s databases each value is a [`datum`], and in
//! any other it is what [`keyed`] finds it to be.

mod build;
mod caffe;
mod datum;
mod keyed;
mod read;
#[cfg(test)]
mod tests;
mod tree;
mod write;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::datum::Datum;
use self::tree::{Tree, Walk};
use crate::base::error::Result;
use crate::format::kit::container::Container;
use crate::format::*;
use crate::source::{Reader, base_name};

pub const FORMATS: &[Format] = &[Format {
    takes: &["bytes-as"],
    detect,
    reading: Some(Reading::Container(open)),
    is_companion: Some(is_lock),
    destination: Some(Destination::Folder {
        begin: write::begin,
        marker: DATA_FILE,
        earlier_output,
    }),
    labels: LabelStorage::IdsUnless(write::are_integers),
    holds_ids: true,
    ..Format::named("lmdb", &["lmdb", "mdb"], "LMDB, such as Caffe's databases")
}];

/// The file in a database's folder that holds all of it.
const DATA_FILE: &str = "data.mdb";

/// The lock describes the readers of the old database, and LMDB makes a new one when it needs it.
fn earlier_output(folder: &Path) -> Option<Vec<PathBuf>> {
    Some(vec![folder.join(DATA_FILE), folder.join("lock.mdb")])
}

/// A database that is a single file has its lock beside it, with `-lock` added to its name.
fn is_lock(path: &str) -> bool {
    base_name(path) == "lock.mdb" || path.ends_with("mdb-lock")
}

/// A 32-bit program puts the magic number four bytes earlier, and LMDB 1.0 eight bytes later.
fn detect(probe: &Probe) -> Match {
    Match::sure_if([12, 16, 24].iter().any(|&at| probe.head.get(at..at + 4) == Some(tree::MAGIC)))
}

/// A database is Caffe's if either end has a datum, so that one damaged datum is still an error.
fn open(reader: &mut Reader, context: &Context) -> Result<Arc<dyn Container>> {
    header_bytes(reader, 1, context)?;
    let tree = Tree::open(reader.rest_with_progress(context.options)?)?;
    let starts_as_caffe = |mut walk: Walk| match walk.next_entry()? {
        Some(entry) => Datum::is_at(&tree.file.slice(entry.start, entry.len)),
        None => Ok(true),
    };
    let is_caffe = starts_as_caffe(tree.walk())? || starts_as_caffe(tree.walk().backwards())?;
    match is_caffe && context.options.bytes_as.is_none() {
        true => caffe::open(tree, context),
        false => keyed::open(tree, context),
    }
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    let large = (0..3 * 2100).map(|value| (value % 251) as u8).collect();
    vec![
        Sample::new("lmdb", &[3, 3, 7, 100], large).labelled(&["7", "-1"]),
        Sample::counting::<f32>("lmdb", &[3, 2, 1, 1]),
    ]
}
