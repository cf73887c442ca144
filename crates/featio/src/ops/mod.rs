//! The operations that the three faces share.

pub mod append;
pub mod check;
pub mod compare;
pub mod convert;
pub mod dataset;
mod folder;
pub mod info;
pub mod list;
pub mod memory;
pub mod open;
pub mod pool;
pub mod preview;
pub mod read;
mod shard;
pub mod stats;
mod videos;
mod whole;
pub mod write;

use std::path::PathBuf;

use crate::engine::Plan;
use crate::output::{Guard, Origin};
use crate::select::DataFile;

/// What the outputs of a run need to know about its inputs.
impl Plan {
    fn guard(&self, force: bool) -> Guard<'_> {
        Guard::new(force, || self.guarded_paths())
    }

    /// The files that no output may replace.
    fn guarded_paths(&self) -> Vec<PathBuf> {
        // A file that cannot be read now names nothing, and fails when its turn comes.
        let named_by = |file: &DataFile| file.format.named_files?(&file.entry, &self.options).ok();
        let named = self.selection.files.iter().filter_map(named_by).flatten().collect();
        [self.input_paths(), self.selection.listing.streamed.clone(), named].concat()
    }

    fn origin(&self) -> Origin {
        Origin {
            classes: self.transform.classes.clone(),
            root: self.selection.listing.root_name(),
            reading: self.options.clone(),
        }
    }
}
