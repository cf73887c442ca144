//! One video's records, and the work on all videos of a plan.

use std::sync::Arc;

use super::Group;
use super::gathered::Gathered;
use super::gathering::Gathering;
use crate::base::error::{Result, Warning};
use crate::base::parallel;
use crate::engine::{Joiner, Mode, Plan};
use crate::records::{Chunk, Data, RecordQueue};
use crate::source::Disk;

/// Bytes that the work on one video is taken to hold, such as a writer's batch.
const WEIGHT: usize = 1 << 20;

/// The file and the offset that a chunk points into, if it lies plainly in one.
pub type InFile = Option<(Arc<Disk>, u64)>;

/// A group of records, which can be read any number of times and on any thread.
pub struct Video {
    pub name: String,
    /// The first of the plan's files that holds it.
    pub file: usize,
    pub(super) clips: Clips,
}

pub(super) enum Clips {
    Files(Vec<usize>),
    Gathered(Box<Gathered>),
}

impl From<Group> for Video {
    fn from(Group { name, files }: Group) -> Self {
        Self { name, file: files[0], clips: Clips::Files(files) }
    }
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
        let is_cut_anew = plan.options.shape.is_some() && mode != Mode::Skim;
        let mut waiting = None;
        let mut deliver = |chunk: Chunk, in_file: InFile| match is_cut_anew {
            true => sink(whole_records(chunk, &mut waiting)?, None),
            false => sink(chunk, in_file),
        };
        let warnings = match &self.clips {
            Clips::Files(files) => {
                let mut joiner = Joiner::of(plan, files.clone(), mode, threads)?;
                joiner.run(usize::MAX, None, deliver)?;
                joiner.take_warnings()
            }
            Clips::Gathered(gathered) => gathered.read(plan, |chunk| deliver(chunk, None))?,
        };
        let placed = |warning: Warning| match warning.file {
            Some(_) => warning,
            None => warning.in_file(&self.name),
        };
        Ok(warnings.into_iter().map(placed).collect())
    }

    /// The number of records, as far as it can be told without decoding them.
    pub fn likely_len(&self, plan: &Arc<Plan>) -> Result<usize> {
        let first = plan.file(self.file);
        match &self.clips {
            Clips::Gathered(gathered) => Ok(gathered.len()),
            // A clip's file is nearly always one record, and text has no header to ask.
            Clips::Files(files) if first.frame().is_some() || first.format.parses => {
                Ok(files.len())
            }
            Clips::Files(_) => {
                let mut records = 0usize;
                self.read(plan, Mode::Skim, Some(1), |chunk, _| {
                    records = records.saturating_add(chunk.annotations.len);
                    Ok(())
                })?;
                Ok(records)
            }
        }
    }

    fn weight(&self) -> usize {
        match &self.clips {
            Clips::Files(_) => WEIGHT,
            Clips::Gathered(gathered) => WEIGHT + gathered.bytes(),
        }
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
    supply: Supply,
    /// What there is to say about the choice of files.
    warnings: Vec<Warning>,
}

enum Supply {
    Listed(Vec<Group>),
    Gathering(Box<Gathering>),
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
        let supply = match are_stored {
            true => Supply::Gathering(Box::new(Gathering::new(plan, files))),
            false => Supply::Listed(plan.videos(&files)),
        };
        Ok(Self::of(plan, supply, warnings))
    }

    fn of(plan: &Arc<Plan>, supply: Supply, mut warnings: Vec<Warning>) -> Self {
        let is_one = matches!(&supply, Supply::Listed(groups) if groups.len() == 1);
        if plan.options.rows.is_some() && !is_one {
            warnings.push(Warning::note("other", "--rows counts within each video or file"));
        }
        Self { plan: plan.clone(), supply, warnings }
    }

    /// Groups of the caller's own choice.
    pub fn listed(plan: &Arc<Plan>, groups: Vec<Group>, warnings: Vec<Warning>) -> Self {
        Self::of(plan, Supply::Listed(groups), warnings)
    }

    /// The videos that are known before any is read.
    pub fn known(&self) -> &[Group] {
        match &self.supply {
            Supply::Listed(groups) => groups,
            Supply::Gathering(_) => &[],
        }
    }

    /// Hands the videos to `user` one after the other. Returns the warnings that are about no one
    /// video.
    pub fn in_turn(mut self, mut user: impl FnMut(Video) -> Result<()>) -> Result<Vec<Warning>> {
        match self.supply {
            Supply::Listed(groups) => groups.into_iter().map(Video::from).try_for_each(user)?,
            Supply::Gathering(mut gathering) => {
                gathering.try_for_each(|video| user(video?))?;
                self.warnings.extend(gathering.into_warnings());
            }
        }
        Ok(self.warnings)
    }

    /// Runs `work` on the videos in parallel, and hands its results to `sink` in order. `work` is
    /// told how many threads it may use itself. Returns the warnings that are about no one video.
    pub fn for_each<R: Send>(
        mut self,
        work: impl Fn(Video, Option<usize>) -> Result<R> + Sync,
        mut sink: impl FnMut(R) -> Result<()>,
    ) -> Result<Vec<Warning>> {
        let threads = self.plan.options.threads;
        let deliver = |result: Result<R>| sink(result?);
        match self.supply {
            Supply::Listed(groups) => {
                // Threads go to the videos if there are many, and else to the pieces within each.
                let are_many = groups.len() >= parallel::thread_count(threads);
                let across = if are_many { threads } else { Some(1) };
                let within = if are_many { Some(1) } else { threads };
                let videos = groups.into_iter().map(Video::from);
                let run = |_, video| work(video, within);
                parallel::ordered(across, videos, Video::weight, run, deliver)?;
            }
            Supply::Gathering(mut gathering) => {
                let weigh = |video: &Result<Video>| video.as_ref().map_or(0, Video::weight);
                let run = |_, video: Result<Video>| work(video?, Some(1));
                parallel::ordered(threads, &mut *gathering, weigh, run, deliver)?;
                self.warnings.extend(gathering.into_warnings());
            }
        }
        Ok(self.warnings)
    }
}
