//! The hidden file beside a shard's part, which says what the part was made from.
//!
//! It is a file of its own because most formats, such as npy and CSV, have no place for it. Parts
//! from before version 0.2 have none, and a part reads the same without it.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// A file's size and time of change.
pub type FileState = Option<(u64, SystemTime)>;

pub fn state_of(path: &Path) -> FileState {
    let about = path.metadata().ok()?;
    Some((about.len(), about.modified().ok()?))
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PartRecord {
    /// A hash of the options that decide what is written. Like `inputs`, all parts of a run share it.
    pub options: String,
    /// A hash of the inputs' names, sizes and times of change. A stream has none of those.
    pub inputs: Option<String>,
    /// The other files that this part's inputs named. They are known only once those have been read.
    pub named_files: Vec<(PathBuf, FileState)>,
}

impl PartRecord {
    pub fn path_for(part: &Path) -> PathBuf {
        let name = part.file_name().unwrap_or_default().to_string_lossy();
        part.with_file_name(format!(".{name}.made-from"))
    }

    /// The record of a part, if it has one that can be read.
    pub fn of(part: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(Self::path_for(part)).ok()?).ok()
    }

    /// What differs between two runs, if anything does.
    pub fn difference(&self, other: &Self) -> Option<&'static str> {
        if self.inputs != other.inputs {
            Some("from other inputs")
        } else {
            (self.options != other.options).then_some("with other options")
        }
    }
}
