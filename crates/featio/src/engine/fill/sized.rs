//! The tasks that fill the array. Pieces whose size is known before they are read go together, so
//! that one thread gets a long part of the array and fills the pages that it has just had cleared.

use std::iter::Peekable;

use super::shared_array::{LONG_CLAIM, SharedArray};
use crate::base::error::Error;
use crate::base::parallel::Turn;
use crate::base::values::Dtype;
use crate::engine::cutting::Request;
use crate::engine::piece::FilePiece;
use crate::engine::tasks::Task;
use crate::engine::{Mode, Outcome, Plan};
use crate::records::Schema;

/// Smaller inputs would make too few long claims for all threads.
const SMALLEST_INPUT: u64 = 16 * LONG_CLAIM as u64;
/// The files of pieces that go together are open until all are done.
const MOST_FILES: usize = 4;

/// The values that a piece will give.
#[derive(Clone, Copy)]
pub struct ExpectedSize {
    dtype: Dtype,
    record_bytes: usize,
    records: usize,
}

impl ExpectedSize {
    /// What each record of a file gives, if all give the same and the input is large.
    pub fn of_record(plan: &Plan, schema: &Schema) -> Option<Self> {
        let is_foreseeable = plan.transform.keeps_all();
        if plan.total_bytes() < SMALLEST_INPUT
            || !is_foreseeable
            || std::env::var_os("NO_SIZED").is_some()
        {
            return None;
        }
        let after = plan.transform.schema_after(schema).ok()?;
        let record_bytes = after.width()?.checked_mul(after.dtype.size())?;
        Some(Self { dtype: after.dtype, record_bytes, records: 1 })
    }

    pub fn times(self, records: usize) -> Self {
        Self { records, ..self }
    }
}

/// The bytes of a piece's values.
fn expected_bytes(piece: &FilePiece) -> usize {
    piece.expected.map_or(0, |own| own.records * own.record_bytes)
}

pub enum FillTask {
    Alone(Task),
    Together(SizedPieces),
}

pub struct SizedPieces {
    pieces: Vec<FilePiece>,
    first: ExpectedSize,
    /// The bytes of all values.
    bytes: usize,
    /// The bytes that they come from.
    input: usize,
}

impl SizedPieces {
    fn takes(&self, task: &Task) -> bool {
        let Task::Piece(piece) = task else { return false };
        let is_alike = |own: ExpectedSize| {
            own.dtype == self.first.dtype && own.record_bytes == self.first.record_bytes
        };
        self.bytes < LONG_CLAIM
            && self.input < 2 * LONG_CLAIM
            && piece.expected.is_some_and(is_alike)
            && piece.facts.file < self.pieces[0].facts.file + MOST_FILES
    }

    fn fill(self, plan: &Plan, array: &SharedArray, turn: Turn) -> Vec<Outcome> {
        let ExpectedSize { dtype, record_bytes, .. } = self.first;
        for piece in &self.pieces {
            if let Err(error) = array.check_promise(piece.promised, record_bytes) {
                return vec![Outcome::failure(plan, piece.facts.file, error)];
            }
        }
        let mut claim = match array.claim(&turn, dtype, self.bytes, self.input) {
            Ok(claim) => claim,
            Err(error) => return vec![Outcome::failure(plan, self.pieces[0].facts.file, error)],
        };
        drop(turn);
        let run = |piece: FilePiece| {
            let expected = expected_bytes(&piece);
            let mut outcome = piece.run(plan, Mode::Decode);
            match &mut outcome.result {
                Ok(chunk) if chunk.value_count() * dtype.size() == expected => claim.put(chunk),
                Ok(_) => {
                    outcome.result = Err(Error::corrupt("its records are not all of one size"))
                }
                Err(_) => {}
            }
            outcome
        };
        self.pieces.into_iter().map(run).collect()
    }
}

/// Runs a task, and then claims room for what it gave. A task that pauses keeps its turn, since
/// all that it gives must lie end to end.
fn fill_alone(task: Task, request: &Request, array: &SharedArray, turn: Turn) -> Vec<Outcome> {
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

impl FillTask {
    /// The next task, with those after it if they go together.
    pub fn next(tasks: &mut Peekable<impl Iterator<Item = Task>>) -> Option<Self> {
        let task = tasks.next()?;
        let first = if let Task::Piece(piece) = &task { piece.expected } else { None };
        let Some(first) = first else { return Some(Self::Alone(task)) };
        let mut together = SizedPieces { pieces: Vec::new(), first, bytes: 0, input: 0 };
        let mut next = Some(task);
        while let Some(Task::Piece(piece)) = next {
            together.bytes += expected_bytes(&piece);
            together.input += piece.piece.weight;
            together.pieces.push(*piece);
            next = tasks.next_if(|task| together.takes(task));
        }
        Some(Self::Together(together))
    }

    /// Only one of several pieces is held at a time, but the weight also keeps the open files few.
    pub fn weight(&self) -> usize {
        match self {
            Self::Alone(task) => task.weight(),
            Self::Together(together) => together.pieces[0].piece.weight.max(LONG_CLAIM / 8),
        }
    }

    /// Decodes, and leaves the values in the array.
    pub fn fill(self, request: &Request, array: &SharedArray, turn: Turn) -> Vec<Outcome> {
        match self {
            Self::Together(together) => together.fill(&request.plan, array, turn),
            Self::Alone(task) => fill_alone(task, request, array, turn),
        }
    }
}
