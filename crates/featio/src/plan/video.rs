//! Videos: the clips whose paths agree up to the start frame.

use indexmap::IndexMap;

use super::Plan;
use crate::source::split_extension;

/// The video's path and the start frame in `<video>/<frame>` or `<video>_<frame>`.
pub fn split_frame(stem: &str) -> Option<(&str, i64)> {
    let before = stem.trim_end_matches(|c: char| c.is_ascii_digit());
    let video = if before.is_empty() { before } else { before.strip_suffix(['/', '_'])? };
    Some((video.trim_end_matches('/'), stem[before.len()..].parse().ok()?))
}

/// The video that a source belongs to. A source that is no clip is a video by itself.
pub fn video_of(source: &str, is_clip: bool) -> (&str, Option<i64>) {
    let stem = split_extension(source).0;
    match split_frame(stem).filter(|_| is_clip) {
        Some((video, frame)) => (video, Some(frame)),
        None => (stem, None),
    }
}

/// Files that go to one output, or into one result.
pub struct Group {
    pub name: String,
    /// Indexes into the plan's files.
    pub files: Vec<usize>,
}

impl Plan {
    pub fn frame_of(&self, file: usize) -> Option<i64> {
        let file = &self.chosen.files[file];
        video_of(&file.entry.name, file.format.is_blob()).1
    }

    /// The videos among `files`, each with its clips in frame order.
    pub fn videos(&self, files: &[usize]) -> Vec<Group> {
        let mut videos: IndexMap<&str, Vec<(Option<i64>, usize)>> = IndexMap::new();
        for &index in files {
            let file = &self.chosen.files[index];
            let (video, frame) = video_of(&file.entry.name, file.format.is_blob());
            videos.entry(video).or_default().push((frame, index));
        }
        let group = |(name, mut clips): (&str, Vec<_>)| {
            clips.sort_unstable();
            let name =
                if name.is_empty() { self.chosen.listing.root_name() } else { name.to_owned() };
            Group { name, files: clips.into_iter().map(|(_, index)| index).collect() }
        };
        videos.into_iter().map(group).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_frame_is_the_whole_stem_or_its_final_digits() {
        assert_eq!(video_of("run/v1/000017.fc6-1", true), ("run/v1", Some(17)));
        assert_eq!(video_of("run/v_g01_c01_33.fc6", true), ("run/v_g01_c01", Some(33)));
        assert_eq!(video_of("000001.prob", true), ("", Some(1)));
        assert_eq!(video_of("v_g01_c01.fc6", true), ("v_g01_c01", None));
        assert_eq!(video_of("Abuse_001.npy", false), ("Abuse_001", None));
    }
}
