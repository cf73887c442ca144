//! One pass over files that name their records' sources, which gives their videos in turn.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use super::gathered::Growing;
use super::video::Video;
use crate::base::error::{Error, Result, Warning};
use crate::base::paths::{base_name, split_extension};
use crate::engine::{Decoding, Mode, Plan};
use crate::formats::group_of;
use crate::records::Chunk;

/// Tasks to run before the videos that they completed are handed on.
const ROUND: usize = 64;

/// The video whose records are going by.
struct Current {
    name: String,
    first_file: usize,
    /// Whether no other video came before it in its file.
    begins_file: bool,
    /// Whether its sources are named as files are.
    came_from_files: bool,
    records: Growing,
}

/// Sorts the records of chunks into videos.
struct Sorter {
    plan: Arc<Plan>,
    /// Whether the files are parts of one output, so that a video may go on in the next.
    are_parts: bool,
    current: Option<Current>,
    seen: HashSet<String>,
    complete: VecDeque<Video>,
    /// The file of the latest records.
    file: Option<usize>,
}

impl Sorter {
    fn add(&mut self, file: usize, chunk: &Chunk) -> Result<()> {
        let spans = chunk.record_spans();
        for (source, records) in chunk.annotations.sources.runs() {
            if records.is_empty() && !self.is_empty_video(chunk) {
                continue;
            }
            let current = self.video_of(file, &source.name, chunk)?;
            let pushed = current.records.push(chunk, records, &spans);
            pushed.map_err(|error| error.within(&current.name))?;
        }
        Ok(())
    }

    /// A source without records is a video, if an empty one, unless it is merely listed beside
    /// others or the options left its records out.
    fn is_empty_video(&self, chunk: &Chunk) -> bool {
        let is_alone =
            chunk.annotations.is_empty() && chunk.annotations.sources.runs().nth(1).is_none();
        is_alone && self.plan.transform.keeps_all() && !self.are_parts
    }

    /// The video that a source's records join. If it is a new one, the last is complete.
    fn video_of(&mut self, file: usize, source: &str, chunk: &Chunk) -> Result<&mut Current> {
        let name = match source == self.plan.file(file).entry.name {
            true => split_extension(source).0,
            false => group_of(source, chunk.annotations.frames().is_some()),
        };
        let begins_file = self.file.replace(file) != Some(file);
        if self.current.as_ref().is_some_and(|current| current.name != name) {
            self.close(begins_file)?;
        }
        if self.current.is_none() && !self.seen.insert(name.to_owned()) {
            return Err(Error::corrupt(format!("the records of \"{name}\" are not consecutive"))
                .with_hint("sort the records by their source"));
        }
        Ok(self.current.get_or_insert_with(|| Current {
            name: name.to_owned(),
            first_file: file,
            begins_file,
            came_from_files: name != source,
            records: Growing::new(&chunk.schema),
        }))
    }

    /// A file that was made from a single video's files, or for one video, gives it its own name.
    fn final_name(&self, video: &Current, ends_file: bool) -> String {
        let entry = &self.plan.file(video.first_file).entry;
        let stem = split_extension(&entry.name).0;
        let is_whole_file = video.begins_file && ends_file && !self.are_parts && !entry.is_stream();
        let is_its_file = video.came_from_files || base_name(&video.name) == base_name(stem);
        if video.name.is_empty() && self.are_parts {
            self.plan.selection.listing.root_name()
        } else if video.name.is_empty() || (is_whole_file && is_its_file) {
            stem.to_owned()
        } else {
            video.name.clone()
        }
    }

    fn close(&mut self, ends_file: bool) -> Result<()> {
        let Some(current) = self.current.take() else { return Ok(()) };
        let name = self.final_name(&current, ends_file);
        let own_plan = Some(Arc::new(current.records.into_plan(&name, &self.plan.options)?));
        self.complete.push_back(Video { name, file: current.first_file, own_plan, files: vec![0] });
        Ok(())
    }
}

pub struct Gathering {
    decoding: Decoding,
    sorter: Sorter,
    is_over: bool,
}

impl Gathering {
    pub fn new(plan: &Arc<Plan>, files: Vec<usize>, mode: Mode) -> Self {
        let sorter = Sorter {
            plan: plan.clone(),
            are_parts: plan.selection.is_one_set_of_parts(),
            current: None,
            seen: HashSet::new(),
            complete: VecDeque::new(),
            file: None,
        };
        Self { is_over: files.is_empty(), decoding: Decoding::new(plan, files, mode), sorter }
    }

    fn run_round(&mut self) -> Result<()> {
        let sorter = &mut self.sorter;
        self.is_over = self.decoding.run(ROUND, None, |outcome| {
            let added = sorter.add(outcome.file, &outcome.result?);
            added.map_err(|error| error.in_file(&sorter.plan.file(outcome.file).entry.shown))
        })?;
        if self.is_over { sorter.close(true) } else { Ok(()) }
    }

    pub fn into_warnings(self) -> Vec<Warning> {
        self.decoding.log.warnings
    }
}

impl Iterator for Gathering {
    type Item = Result<Video>;

    fn next(&mut self) -> Option<Result<Video>> {
        while self.sorter.complete.is_empty() && !self.is_over {
            if let Err(error) = self.run_round() {
                self.is_over = true;
                self.sorter.complete.clear();
                return Some(Err(error));
            }
        }
        self.sorter.complete.pop_front().map(Ok)
    }
}
