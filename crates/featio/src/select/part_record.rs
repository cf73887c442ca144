//! What a shard's part was made from.
//!
//! Most formats, such as npy and CSV, have no place for this. So it is an extended attribute of the
//! part, which appears and goes together with it and leaves the folder with nothing but parts. Where
//! the file system has no such attributes, it is a hidden file beside the part. Parts from before
//! version 0.2 have neither, and a part reads the same without its record.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

#[cfg(any(target_os = "linux", target_os = "macos"))]
const ATTRIBUTE: &str = "user.featio.made-from";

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
        let json = attribute_of(part).or_else(|| std::fs::read(Self::path_for(part)).ok())?;
        serde_json::from_slice(&json).ok()
    }

    pub fn to_json(&self) -> String {
        serde_json::json!(self).to_string()
    }

    /// Makes the record an attribute of the part, and says whether the file system allowed that.
    pub fn attach_to(&self, part: &File) -> bool {
        set_attribute(part, self.to_json().as_bytes())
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

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn attribute_of(part: &Path) -> Option<Vec<u8>> {
    let mut value = vec![0; 64 << 10];
    let len = rustix::fs::getxattr(part, ATTRIBUTE, &mut value[..]).ok()?;
    value.truncate(len);
    Some(value)
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn set_attribute(part: &File, value: &[u8]) -> bool {
    rustix::fs::fsetxattr(part, ATTRIBUTE, value, rustix::fs::XattrFlags::empty()).is_ok()
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn attribute_of(_part: &Path) -> Option<Vec<u8>> {
    None
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn set_attribute(_part: &File, _value: &[u8]) -> bool {
    false
}
