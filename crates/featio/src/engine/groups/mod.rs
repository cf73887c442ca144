//! Videos, and other groups of records, wherever they come from.
//!
//! A [`Video`] is a list of files, which are read by themselves. Mostly their names say which belong
//! together. If files name the sources of their records, they are read through once instead, and
//! the records of each video are gathered into a file of its own as they go by.

mod gathered;
mod gathering;
mod video;

use indexmap::IndexMap;

pub use self::video::{InFile, Video, Videos};
use super::{Mode, Plan};
use crate::base::error::{Error, Result};
use crate::base::parallel;
use crate::format::{Reading, Scan};
use crate::records::groups::video_of;

/// Files that go to one output, or into one result.
pub struct Group {
    pub name: String,
    /// Indexes into the plan's files.
    pub files: Vec<usize>,
}

fn frame_twice(frame: i64, one: &str, other: &str) -> Error {
    Error::ambiguous(format!("frame {frame} is in both {one} and {other}"))
        .with_hint("remove one of them, or leave the video out with [--on-error skip]")
}

impl Plan {
    /// The videos among `files`, each with its clips in frame order.
    pub fn videos(&self, files: &[usize]) -> Vec<Group> {
        let mut videos: IndexMap<&str, Vec<(Option<i64>, usize)>> = IndexMap::new();
        for &index in files {
            let file = &self.selection.files[index];
            let (video, frame) = video_of(&file.entry.name, file.frame().is_some());
            videos.entry(video).or_default().push((frame, index));
        }
        let group = |(name, mut clips): (&str, Vec<_>)| {
            clips.sort_unstable();
            let name =
                if name.is_empty() { self.selection.listing.root_name() } else { name.to_owned() };
            Group { name, files: clips.into_iter().map(|(_, index)| index).collect() }
        };
        videos.into_iter().map(group).collect()
    }

    /// What the top of a file says. An error is left to the pass that reads the file.
    pub fn top_of(&self, file: usize) -> Option<Scan> {
        let entry = &self.file(file).entry;
        entry.keep();
        let mut reader = entry.open(&self.options.limits).ok()?;
        self.scan(file, Mode::Skim, &mut reader).ok().map(|(_, scan)| scan)
    }

    /// Whether any file names the sources of its records.
    fn has_stored_sources(&self) -> Result<bool> {
        let may_have = |&file: &usize| {
            let file = self.file(file);
            file.frame().is_none() && !matches!(file.format.reading, Some(Reading::Array(_)))
        };
        let candidates: Vec<_> = self.files().into_iter().filter(may_have).collect();
        let has = |&file: &usize| self.top_of(file).is_some_and(|top| top.has_sources);
        let Some((first, others)) = candidates.split_first() else { return Ok(false) };
        if has(first) {
            return Ok(true);
        }
        let mut found = false;
        let look = |_, files: &[usize]| files.iter().any(has);
        let note = |any: bool| {
            found |= any;
            self.report(0)
        };
        parallel::ordered(self.options.threads, others.chunks(16), |_| 0, look, note)?;
        Ok(found)
    }
}
