//! Videos: the clips whose paths agree up to the start frame.

use indexmap::IndexMap;

use super::Plan;
use crate::records::groups::video_of;

/// Files that go to one output, or into one result.
pub struct Group {
    pub name: String,
    /// Indexes into the plan's files.
    pub files: Vec<usize>,
}

impl Plan {
    pub fn frame_of(&self, file: usize) -> Option<i64> {
        let file = &self.selection.files[file];
        video_of(&file.entry.name, file.format.is_clip).1
    }

    /// The videos among `files`, each with its clips in frame order.
    pub fn videos(&self, files: &[usize]) -> Vec<Group> {
        let mut videos: IndexMap<&str, Vec<(Option<i64>, usize)>> = IndexMap::new();
        for &index in files {
            let file = &self.selection.files[index];
            let (video, frame) = video_of(&file.entry.name, file.format.is_clip);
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
}
