//! Caffe's databases: an LMDB [`tree`] whose values are each a [`datum`].

mod build;
mod datum;
mod read;
#[cfg(test)]
mod tests;
mod tree;
mod write;

use std::path::{Path, PathBuf};

use crate::format::*;
use crate::source::base_name;

pub const FORMATS: &[Format] = &[Format {
    detect,
    reading: Some(Reading::Records(read::scan)),
    is_companion: Some(is_lock),
    destination: Some(Destination::Folder {
        begin: write::begin,
        marker: DATA_FILE,
        earlier_output,
    }),
    labels: LabelStorage::IdsUnless(write::are_integers),
    ..Format::named("lmdb", &["lmdb", "mdb"], "Caffe's database of Datums")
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

/// A 32-bit program puts the magic number four bytes earlier.
fn detect(probe: &Probe) -> Match {
    Match::sure_if([12, 16].iter().any(|&at| probe.head.get(at..at + 4) == Some(tree::MAGIC)))
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    let large = (0..3 * 2100).map(|value| (value % 251) as u8).collect();
    vec![
        Sample::new("lmdb", &[3, 3, 7, 100], large).labelled(&["7", "-1"]),
        Sample::counting::<f32>("lmdb", &[3, 2, 1, 1]),
    ]
}
