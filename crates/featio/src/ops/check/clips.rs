//! The clips that are not there: gaps in the frames, empty folders, and those that a list expects.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::{Checker, ERROR, WARNING};
use crate::base::error::{Place, Result};
use crate::base::wording::listed;
use crate::engine::groups::Group;
use crate::records::groups::{split_frame, video_of};
use crate::source::{read_lines, split_extension};

/// A clip's start frame and its file.
type Clip = (i64, usize);

fn steps(clips: &[Clip]) -> impl Iterator<Item = i64> {
    clips.windows(2).map(|pair| pair[1].0 - pair[0].0).filter(|&step| step > 0)
}

/// The step between clips. A few videos can have more gaps than steps, so a smaller step wins if
/// it divides the commonest and is not rare.
fn usual_step(videos: &[Vec<Clip>]) -> i64 {
    let mut seen: HashMap<i64, usize> = HashMap::new();
    videos
        .iter()
        .flat_map(|clips| steps(clips))
        .for_each(|step| *seen.entry(step).or_default() += 1);
    let Some((&commonest, &most)) = seen.iter().max_by_key(|&(step, count)| (count, -step)) else {
        return 16;
    };
    let plausible = |step: &i64| commonest % step == 0 && seen[step] * 4 >= most;
    seen.keys().copied().filter(plausible).min().unwrap_or(commonest)
}

/// A path without its extension as a video and a frame, so that zero padding does not matter.
fn clip_key(stem: &str) -> (&str, Option<i64>) {
    split_frame(stem).map_or((stem, None), |(video, frame)| (video, Some(frame)))
}

/// A path, and each shorter one that it ends with.
fn tails(path: &str) -> impl Iterator<Item = &str> {
    std::iter::once(path).chain(path.match_indices('/').map(|(at, _)| &path[at + 1..]))
}

impl Checker<'_> {
    pub(super) fn gaps(&mut self, videos: &[Group]) {
        let plan = self.plan;
        let clips = |video: &Group| {
            video.files.iter().filter_map(|&file| Some((plan.file(file).frame()?, file))).collect()
        };
        let videos: Vec<Vec<Clip>> = videos.iter().map(clips).collect();
        let usual = usual_step(&videos);
        // If no video starts at its first frame, the extraction may have meant to start later.
        let starts_at_top =
            videos.iter().filter_map(|clips| clips.first()).any(|&(frame, _)| frame <= 1);
        let shown = |file: usize| plan.file(file).entry.shown.as_str();
        for clips in &videos {
            let step = steps(clips).min().filter(|own| own % usual != 0).unwrap_or(usual);
            if let Some(&(frame, file)) =
                clips.first().filter(|(frame, _)| *frame >= step.max(2) && frame % step <= 1)
            {
                let message = format!(
                    "the first clip starts at frame {frame}, so those from frame {} are missing",
                    frame % step
                );
                let severity = if starts_at_top { ERROR } else { WARNING };
                self.add(
                    (severity, "gap"),
                    video_of(shown(file), true).0,
                    Place::default(),
                    message,
                );
            }
            for pair in clips.windows(2) {
                let (before, earlier) = pair[0];
                let (after, file) = pair[1];
                if before == after {
                    let message = format!("frame {after} is also in {}", shown(earlier));
                    self.add((ERROR, "repeated_frame"), shown(file), Place::default(), message);
                } else if after - before > step {
                    let missing =
                        listed((before + step..after).step_by(step as usize).take(1 << 16), 8);
                    let layer = plan.file(file).entry.extension();
                    let message = format!(
                        "gap in {layer} between frames {before} and {after}: missing {missing}"
                    );
                    self.add(
                        (ERROR, "gap"),
                        video_of(shown(file), true).0,
                        Place::default(),
                        message,
                    );
                }
            }
        }
    }

    pub(super) fn empty_folders(&mut self) {
        let selection = &self.plan.selection;
        let used: HashSet<_> = selection
            .files
            .iter()
            .filter_map(|file| Some(file.entry.shown.rsplit_once('/')?.0))
            .collect();
        for folder in selection
            .listing
            .leaves
            .iter()
            .filter(|folder| !used.contains(folder.trim_end_matches('/')))
        {
            self.add(
                (WARNING, "empty_folder"),
                folder,
                Place::default(),
                "the video folder is empty: it holds no clips",
            );
        }
    }

    /// The list's paths are those of the machine that extracted, so a line need only end with a
    /// file's path below the input folder. It may also be a key or an id.
    pub(super) fn expected(&mut self, list: &Path, files: &[usize]) -> Result<()> {
        let plan = self.plan;
        let root = plan.selection.listing.root_name();
        let present: HashSet<_> = files
            .iter()
            .map(|&file| clip_key(split_extension(&plan.file(file).entry.name).0))
            .collect();
        let names = self.present.clone().unwrap_or_default();
        let is_named = |line: &str| {
            tails(line).chain(tails(split_extension(line).0)).any(|tail| names.contains(tail))
        };
        let of_folder = files.first().filter(|_| !plan.selection.is_one_file());
        let ending = of_folder.map(|&file| format!(".{}", plan.file(file).entry.extension()));
        let ending = ending.unwrap_or_default();
        for (index, line) in
            read_lines(list)?.iter().enumerate().filter(|(_, line)| !line.trim().is_empty())
        {
            let path = line.trim().replace('\\', "/");
            if names.contains(line.trim()) || is_named(&path) {
                continue;
            }
            let path = path.strip_suffix(&ending).unwrap_or(&path);
            let (video, frame) = clip_key(path);
            // The clips of a lone video have no folder in their names.
            let is_root = tails(video).any(|tail| tail == root);
            if !tails(video)
                .chain(is_root.then_some(""))
                .any(|tail| present.contains(&(tail, frame)))
            {
                let message =
                    format!("missing: {} expects it on line {}", list.display(), index + 1);
                self.add((ERROR, "missing"), &format!("{path}{ending}"), Place::default(), message);
            }
        }
        Ok(())
    }
}
