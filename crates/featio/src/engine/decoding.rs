//! Decoding some files once: tasks run in parallel, and their outcomes are delivered in order.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::alignment::ColumnOrder;
use super::cutting::Request;
use super::fill::fill_from;
use super::log::WarningLog;
use super::tasks::{Task, Tasks};
use super::{Mode, Outcome, Plan, SharedArray};
use crate::base::error::{Result, Warning};
use crate::base::parallel::{self, Threads};
use crate::transform::Unwanted;

/// Input bytes after which a limited run stops, since its caller holds all that it gives.
const ROUND: usize = 10 << 20;

pub struct Decoding {
    request: Arc<Request>,
    tasks: Tasks,
    has_stream: bool,
    /// Set by whoever gets the outcomes, once no more of them are needed.
    pub is_satisfied: Arc<AtomicBool>,

    pub log: WarningLog,
}

impl Decoding {
    pub fn new(plan: &Arc<Plan>, files: Vec<usize>, mode: Mode) -> Self {
        // The columns of every shard must have the order of the whole input's first file.
        let all_files = plan.options.shard.map(|_| (0..plan.selection.files.len()).collect());
        let order = ColumnOrder::new(all_files.unwrap_or_else(|| files.clone()));
        let request = Arc::new(Request { plan: plan.clone(), mode, order });
        Self {
            has_stream: files.iter().any(|&file| plan.file(file).entry.is_stream()),
            tasks: Tasks::new(request.clone(), files),
            request,
            is_satisfied: Arc::default(),

            log: WarningLog::default(),
        }
    }

    pub fn use_threads(&mut self, threads: Option<usize>) {
        self.tasks.threads = threads;
    }

    /// Lets records at the start be counted instead of read, where their format allows it.
    pub fn pass_over(&mut self, unwanted: Unwanted) {
        self.tasks.unwanted = unwanted;
    }

    /// Runs up to `most` tasks, and says whether all are done. With an array, the threads decode
    /// the values into it and `sink` gets only their count.
    pub fn run(
        &mut self,
        most: usize,
        array: Option<&SharedArray>,
        mut sink: impl FnMut(Outcome) -> Result<()>,
    ) -> Result<bool> {
        let Self { request, log, is_satisfied, .. } = self;
        let (plan, count) = (&request.plan, self.tasks.threads);
        let is_satisfied = || is_satisfied.load(Ordering::Relaxed);
        // Tasks that were cut but not run would be lost, so the limit goes on the cutting.
        let mut room = if most == usize::MAX { usize::MAX } else { ROUND };
        let tasks = std::iter::from_fn(|| {
            let task = (room > 0 && !is_satisfied()).then(|| self.tasks.next())??;
            room = room.saturating_sub(task.weight());
            Some(task)
        });
        let mut tasks = tasks.take(most).peekable();
        let mut deliver = |outcomes: Vec<Outcome>| {
            let position = outcomes.last().map_or(0, |outcome| outcome.position);
            // How far the threads have got beyond what is needed must not show in the result.
            for mut outcome in outcomes.into_iter().take_while(|_| !is_satisfied()) {
                log.enter(&mut outcome, plan);
                sink(outcome)?;
            }
            plan.report(position)
        };
        // A stream may block for ever, and only the caller's own thread can be interrupted then.
        let threads = Threads { count, only_caller_cuts: self.has_stream };
        if let Some(array) = array {
            let fill = |index, task| fill_from(task, request, array, array.turn(index));
            parallel::ordered(threads, tasks.by_ref(), Task::weight, fill, deliver)?;
        } else {
            let run = |_, task: Task| task.run(request);
            parallel::ordered(
                threads,
                tasks.by_ref(),
                Task::weight,
                run,
                |(outcomes, mut rest)| {
                    deliver(outcomes)?;
                    while let Some(task) = rest.take().filter(|_| !is_satisfied()) {
                        let outcomes;
                        (outcomes, rest) = task.run(request);
                        deliver(outcomes)?;
                    }
                    Ok(())
                },
            )?;
        }
        drop(tasks);
        let is_over = is_satisfied() || self.tasks.is_done();
        if is_over {
            self.log.close(&self.request.plan);
        }
        Ok(is_over)
    }

    /// Decodes everything, and returns the warnings.
    pub fn run_all(mut self, sink: impl FnMut(Outcome) -> Result<()>) -> Result<Vec<Warning>> {
        self.run(usize::MAX, None, sink)?;
        Ok(self.log.warnings)
    }
}
