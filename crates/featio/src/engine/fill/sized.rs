//! Runs of pieces whose size is known before they are read, which fill the arena together.

use std::iter::Peekable;

use super::shared_array::{LONG_CLAIM, SharedArray};
use crate::base::error::Error;
use crate::base::parallel::Turn;
use crate::base::values::Dtype;
use crate::engine::Plan;
use crate::engine::tasks::{FilePiece, Mode, Outcome, Task, failure};
use crate::records::Schema;

/// Smaller inputs would make too few runs for all threads.
const SMALLEST_INPUT: u64 = 16 * LONG_CLAIM as u64;
/// The files of a run are open until it is done.
const MOST_FILES: usize = 4;

/// The values that a piece will give.
#[derive(Clone, Copy)]
pub struct ExpectedSize {
    pub dtype: Dtype,
    pub record_bytes: usize,
    pub records: usize,
}

impl ExpectedSize {
    /// What each record of a file gives, if all give the same and the plan is large enough for runs.
    pub fn of_record(plan: &Plan, schema: &Schema) -> Option<Self> {
        if plan.total_bytes() < SMALLEST_INPUT || plan.transform.classes.is_some() {
            return None;
        }
        let after = plan.transform.schema_after(schema).ok()?;
        let record_bytes = after.width()?.checked_mul(after.dtype.size())?;
        Some(Self { dtype: after.dtype, record_bytes, records: 1 })
    }
}

/// The bytes of a job's values.
fn yield_of(job: &FilePiece) -> usize {
    job.yields.map_or(0, |own| own.records * own.record_bytes)
}

pub enum FillTask {
    Alone(Task),
    SizedPieces(SizedPieces),
}

pub struct SizedPieces {
    jobs: Vec<FilePiece>,
    first: ExpectedSize,
    /// The bytes of all values, and those that they come from.
    bytes: usize,
    input: usize,
}

impl SizedPieces {
    fn takes(&self, task: &Task) -> bool {
        let Task::Piece(job) = task else { return false };
        let alike = |own: ExpectedSize| {
            (own.dtype, own.record_bytes) == (self.first.dtype, self.first.record_bytes)
        };
        self.bytes < LONG_CLAIM
            && self.input < 2 * LONG_CLAIM
            && job.yields.is_some_and(alike)
            && job.file < self.jobs[0].file + MOST_FILES
    }

    fn fill(self, plan: &Plan, array: &SharedArray, turn: Turn) -> Vec<Outcome> {
        let ExpectedSize { dtype, record_bytes, .. } = self.first;
        for job in &self.jobs {
            if let Err(error) = array.check_promise(job.promised, record_bytes) {
                return vec![failure(plan, job.file, error)];
            }
        }
        let mut stretch = match array.claim(turn, dtype, self.bytes, self.input) {
            Ok(stretch) => stretch,
            Err(error) => return vec![failure(plan, self.jobs[0].file, error)],
        };
        let run = |job: FilePiece| {
            let (foreseen, mut outcome) = (yield_of(&job), job.run(plan, Mode::Decode));
            match &mut outcome.result {
                Ok(chunk) if chunk.value_count() * dtype.size() == foreseen => stretch.put(chunk),
                Ok(_) => outcome.result = Err(Error::corrupt("the file changed while it was read")),
                Err(_) => {}
            }
            outcome
        };
        self.jobs.into_iter().map(run).collect()
    }
}

impl FillTask {
    /// The next task, with those after it if they make a run.
    pub fn next(tasks: &mut Peekable<impl Iterator<Item = Task>>) -> Option<Self> {
        let task = tasks.next()?;
        let first = if let Task::Piece(job) = &task { job.yields } else { None };
        let Some(first) = first else {
            return Some(Self::Alone(task));
        };
        let (mut run, mut next) =
            (SizedPieces { jobs: Vec::new(), first, bytes: 0, input: 0 }, Some(task));
        while let Some(Task::Piece(job)) = next {
            run.bytes += yield_of(&job);
            run.input += job.weight();
            run.jobs.push(*job);
            next = tasks.next_if(|task| run.takes(task));
        }
        Some(Self::SizedPieces(run))
    }

    /// A run holds only one piece at a time, but its weight also keeps the open files few.
    pub fn weight(&self) -> usize {
        match self {
            Self::Alone(task) => task.weight(),
            Self::SizedPieces(run) => run.jobs[0].weight().max(LONG_CLAIM / 8),
        }
    }

    /// Decodes, and leaves the values in the arena.
    pub fn fill(self, plan: &Plan, array: &SharedArray, turn: Turn) -> Vec<Outcome> {
        match self {
            Self::SizedPieces(run) => run.fill(plan, array, turn),
            Self::Alone(task) => {
                let (weight, mut outcomes) = (task.weight(), task.run(plan, Mode::Decode));
                array.place(turn, &mut outcomes, weight);
                outcomes
            }
        }
    }
}
