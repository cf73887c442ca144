//! The group that a source belongs to: the clips of a video have names that agree up to the frame.

use crate::base::paths::split_extension;

/// The video's path and the start frame in `<video>/<frame>` or `<video>_<frame>`.
pub fn split_frame(stem: &str) -> Option<(&str, i64)> {
    let before = stem.trim_end_matches(|c: char| c.is_ascii_digit());
    let video = if before.is_empty() { before } else { before.strip_suffix(['/', '_'])? };
    Some((video.trim_end_matches('/'), stem[before.len()..].parse().ok()?))
}

/// The video that a source belongs to. A source that is no clip is a video by itself.
pub fn video_of(source: &str, has_frames: bool) -> (&str, Option<i64>) {
    let stem = split_extension(source).0;
    match split_frame(stem).filter(|_| has_frames) {
        Some((video, frame)) => (video, Some(frame)),
        None => (stem, None),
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
