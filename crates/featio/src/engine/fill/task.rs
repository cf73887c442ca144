//! Filling the array from any task of the engine.

use super::shared_array::SharedArray;
use crate::base::parallel::Turn;
use crate::engine::Outcome;
use crate::engine::cutting::Request;
use crate::engine::tasks::Task;

/// Runs a task, and then claims room for what it gave. A task that pauses keeps its turn, since
/// all that it gives must lie end to end.
pub fn fill_from(task: Task, request: &Request, array: &SharedArray, turn: Turn) -> Vec<Outcome> {
    let weight = task.weight();
    let (mut all, mut rest) = task.run(request);
    let mut placed = 0;
    while let Some(task) = rest {
        array.place(&turn, &mut all[placed..], 0);
        placed = all.len();
        let stop = request.plan.options.report(0, 0).err();
        if let Some((error, last)) = stop.zip(all.last_mut()) {
            last.result = Err(error);
        }
        if all.iter().any(|outcome| outcome.result.is_err()) {
            return all;
        }
        let more;
        (more, rest) = task.run(request);
        all.extend(more);
    }
    array.place(turn, &mut all[placed..], weight);
    all
}
