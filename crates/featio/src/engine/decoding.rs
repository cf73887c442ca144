//! One pass over some files: tasks run in parallel, and their outcomes are placed and delivered in order.

use std::sync::Arc;

use super::fill::FillTask;
use super::tasks::{Mode, Outcome, Task, Tasks};
use super::{Plan, SharedArray};
use crate::base::error::{Place, Result, Warning};
use crate::base::parallel;
use crate::records::Tally;

/// Input bytes after which a limited run stops, since its caller holds all that it gives.
const ROUND: usize = 10 << 20;

pub struct Decoding {
    tasks: Tasks,
    mode: Mode,
    pub threads: Option<usize>,
    pub log: WarningLog,
}

/// Adds up what the chunks of each file report.
pub struct WarningLog {
    plan: Arc<Plan>,
    file: usize,
    tally: Tally,
    /// Records whose labels are not among the classes.
    pub left_out: u64,
    pub warnings: Vec<Warning>,
}

impl WarningLog {
    fn close_file(&mut self) {
        let shown = &self.plan.file(self.file).entry.shown;
        self.warnings.extend(std::mem::take(&mut self.tally).summary().map(|w| w.in_file(shown)));
    }

    /// Gives the outcome's errors their file and line.
    fn enter(&mut self, outcome: &mut Outcome) {
        if outcome.file != self.file {
            self.close_file();
            self.file = outcome.file;
        }
        let (shown, from_top) = (&self.plan.file(self.file).entry.shown, outcome.from_top);
        let forget_line = |place: &mut Place| (place.line, place.column) = (None, None);
        let locate = |error: &mut crate::Error| {
            if from_top {
                self.tally.locate(error.place_mut())
            } else {
                forget_line(error.place_mut())
            }
            *error = error.clone().in_file(shown);
        };
        match &mut outcome.result {
            Err(error) => locate(error),
            Ok(chunk) => {
                chunk.tally.faults.iter_mut().for_each(locate);
                if !from_top {
                    chunk.tally.events.iter_mut().for_each(|(.., place)| forget_line(place));
                }
                self.warnings.extend(chunk.tally.warnings.drain(..).map(|w| w.in_file(shown)));
                self.left_out += chunk.tally.left_out;
                self.tally.absorb(&chunk.tally, chunk.columns.len > 0);
            }
        }
    }
}

impl Decoding {
    pub fn new(plan: &Arc<Plan>, files: Vec<usize>, mode: Mode) -> Self {
        let (tally, warnings) = (Tally::default(), Vec::new());
        let log = WarningLog { plan: plan.clone(), file: 0, tally, left_out: 0, warnings };
        Self {
            tasks: Tasks::new(plan.clone(), files, mode),
            mode,
            threads: plan.options.threads,
            log,
        }
    }

    /// Runs up to `most` tasks, and says whether the pass is over. With an arena, the threads decode
    /// the values into it and `sink` gets only their count.
    pub fn run(
        &mut self,
        most: usize,
        array: Option<&SharedArray>,
        mut sink: impl FnMut(Outcome) -> Result<()>,
    ) -> Result<bool> {
        let (plan, mode, log) = (self.log.plan.clone(), self.mode, &mut self.log);
        // Tasks that were cut but not run would be lost, so the limit goes on the cutting.
        let mut room = if most == usize::MAX { usize::MAX } else { ROUND };
        let tasks = std::iter::from_fn(|| {
            (room > 0)
                .then(|| self.tasks.next())?
                .inspect(|task| room = room.saturating_sub(task.weight()))
        });
        let mut tasks = tasks.take(most).peekable();
        let deliver = |outcomes: Vec<Outcome>| {
            let position = outcomes.last().map_or(0, |outcome| outcome.position);
            for mut outcome in outcomes {
                log.enter(&mut outcome);
                sink(outcome)?;
            }
            plan.report(position)
        };
        if let Some(array) = array {
            let works = std::iter::from_fn(|| FillTask::next(&mut tasks));
            let fill = |index, work: FillTask| work.fill(&plan, array, array.turn(index));
            parallel::ordered(self.threads, works, FillTask::weight, fill, deliver)?;
            drop(tasks);
        } else {
            let run = |_, task: Task| task.run(&plan, mode);
            parallel::ordered(self.threads, tasks, Task::weight, run, deliver)?;
        }
        let over = self.tasks.is_done();
        if over {
            log.close_file();
        }
        Ok(over)
    }

    /// Runs the whole pass, and returns its warnings.
    pub fn run_all(mut self, sink: impl FnMut(Outcome) -> Result<()>) -> Result<Vec<Warning>> {
        self.run(usize::MAX, None, sink)?;
        self.log.warnings.extend(Warning::outside_classes(self.log.left_out));
        Ok(self.log.warnings)
    }
}
