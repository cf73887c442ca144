//! One video's records, and the work on all videos of a plan.

use std::sync::Arc;

use super::gathering::Gathering;
use super::{Group, frame_twice};
use crate::base::error::{Result, Warning};
use crate::base::parallel;
use crate::engine::{Joiner, Mode, Plan};
use crate::records::{Chunk, Data, RecordQueue};
use crate::source::Disk;

/// Bytes that the work on one video is taken to hold, such as a writer's batch.
const WEIGHT: usize = 1 << 20;

/// The file and the offset that a chunk points into, if it lies plainly in one.
pub type InFile = Option<(Arc<Disk>, u64)>;

/// Files that are read together, any number of times and on any thread.
pub struct Video {
    pub name: String,
    /// The first of the run's files that holds it.
    pub file: usize,
    /// For a video that was gathered from a container: the plan whose file it is.
    pub(super) own_plan: Option<Arc<Plan>>,
    pub(super) files: Vec<usize>,
}

impl Video {
    /// Hands over the records in the order of their frames, whole and in at least one chunk.
    /// Returns the warnings.
    pub fn read(
        &self,
        plan: &Arc<Plan>,
        mode: Mode,
        threads: Option<usize>,
        mut sink: impl FnMut(Chunk, InFile) -> Result<()>,
    ) -> Result<Vec<Warning>> {
        let plan = self.own_plan.as_ref().unwrap_or(plan);
        self.require_distinct_frames(plan)?;
        let is_cut_anew = plan.options.shape.is_some() && mode != Mode::Skim;
        let mut waiting = None;
        let mut joiner = Joiner::of(plan, self.files.clone(), mode, threads)?;
        joiner.run(usize::MAX, None, |chunk, in_file| match is_cut_anew {
            true => sink(whole_records(chunk, &mut waiting)?, None),
            false => sink(chunk, in_file),
        })?;
        let placed = |warning: Warning| match warning.file {
            Some(_) => warning,
            None => warning.in_file(&self.name),
        };
        Ok(joiner.take_warnings().into_iter().map(placed).collect())
    }

    fn require_distinct_frames(&self, plan: &Plan) -> Result<()> {
        let mut last = None;
        for file in self.files.iter().map(|&file| plan.file(file)) {
            let Some(frame) = file.frame() else { continue };
            let name = file.entry.shown.as_str();
            if let Some((_, other)) = last.replace((frame, name)).filter(|own| own.0 == frame) {
                return Err(frame_twice(frame, other, name));
            }
        }
        Ok(())
    }

    /// The number of records, as far as it can be told without decoding them.
    pub fn likely_len(&self, plan: &Arc<Plan>) -> Result<usize> {
        let first = self.own_plan.as_ref().unwrap_or(plan).file(self.files[0]);
        // A clip's file is nearly always one record, and text has no header to ask.
        if first.frame().is_some() || first.format.parses {
            return Ok(self.files.len());
        }
        let mut records = 0usize;
        self.read(plan, Mode::Skim, Some(1), |chunk, _| {
            records = records.saturating_add(chunk.annotations.len);
            Ok(())
        })?;
        Ok(records)
    }
}

/// After the option `shape`, a chunk's values may end inside a record. Those stay `waiting` for the
/// chunk that completes it.
fn whole_records(chunk: Chunk, waiting: &mut Option<RecordQueue>) -> Result<Chunk> {
    let needed = chunk.schema.values_in(&chunk.annotations, 0..chunk.annotations.len);
    if waiting.is_none() && chunk.value_count() == needed {
        return Ok(chunk);
    }
    let queue = waiting.get_or_insert_with(|| RecordQueue::new(&chunk.schema));
    queue.push(&chunk)?;
    let (values, annotations) = queue.take(queue.len())?.into_parts();
    Ok(Chunk::new(chunk.schema, Data::Owned(values), annotations))
}

/// All videos of a plan, for one pass over them.
pub struct Videos {
    plan: Arc<Plan>,
    /// The videos that the names of the files tell.
    listed: Vec<Group>,
    /// The files that must be read through to find their videos.
    to_gather: Vec<usize>,
    /// What there is to say about the choice of files.
    warnings: Vec<Warning>,
}

impl Videos {
    /// The videos of the plan's sound files. A caller that `skips_videos` leaves out a video with a
    /// bad file itself, so bad files stay listed wherever it is known whose they are.
    pub fn new(plan: &Arc<Plan>, skips_videos: bool) -> Result<Self> {
        let are_stored = plan.has_stored_sources()?;
        let mut warnings = Vec::new();
        let files = if skips_videos && !are_stored {
            warnings = plan.warnings();
            plan.files()
        } else {
            plan.sound_files(&mut warnings)?
        };
        Ok(match are_stored {
            true => Self { to_gather: files, ..Self::listed(plan, Vec::new(), warnings) },
            false => Self::listed(plan, plan.videos(&files), warnings),
        })
    }

    /// Groups of the caller's own choice.
    pub fn listed(plan: &Arc<Plan>, listed: Vec<Group>, warnings: Vec<Warning>) -> Self {
        Self { plan: plan.clone(), listed, to_gather: Vec::new(), warnings }
    }

    /// The videos that are known before any is read.
    pub fn known(&self) -> &[Group] {
        &self.listed
    }

    /// Lends the videos, which are to be read in `mode`, to `user`. Returns the warnings that are
    /// about no one video.
    pub fn in_turn(
        self,
        mode: Mode,
        user: impl FnOnce(&mut (dyn Iterator<Item = Result<Video>> + Send)) -> Result<()>,
    ) -> Result<Vec<Warning>> {
        let Self { plan, listed, to_gather, mut warnings } = self;
        let listed = listed
            .into_iter()
            .map(|Group { name, files }| Ok(Video { name, file: files[0], own_plan: None, files }));
        let mut gathering = Gathering::new(&plan, to_gather, mode);
        user(&mut listed.chain(&mut gathering))?;
        warnings.extend(gathering.into_warnings());
        Ok(warnings)
    }

    /// Runs `work` on the videos in parallel, and hands its results to `sink` in order. `work` is
    /// told how many threads it may use itself. Returns the warnings that are about no one video.
    pub fn for_each<R: Send>(
        self,
        work: impl Fn(Video, Option<usize>) -> Result<R> + Sync,
        mut sink: impl FnMut(R) -> Result<()>,
    ) -> Result<Vec<Warning>> {
        // Threads go to the videos if there may be many, and else to the pieces within each.
        let threads = self.plan.options.threads;
        let are_few = (1..parallel::thread_count(threads)).contains(&self.listed.len());
        let (across, within) = if are_few { (Some(1), threads) } else { (threads, Some(1)) };
        let held = |video: &Video| video.own_plan.as_ref().map_or(0, |own| own.total_bytes());
        let weigh = |video: &Result<Video>| WEIGHT + video.as_ref().map_or(0, held) as usize;
        let run = |_, video: Result<Video>| work(video?, within);
        self.in_turn(Mode::Decode, |videos| {
            parallel::ordered(across, videos, weigh, run, |result: Result<R>| sink(result?))
        })
    }
}
