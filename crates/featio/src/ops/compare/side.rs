//! One side of a comparison.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::base::error::Result;
use crate::base::values::{Dtype, Values, with_vec};
use crate::base::wording::tuple;
use crate::engine::Plan;
use crate::ops::read::Chunks;
use crate::records::Schema;
use crate::records::{Exact, Scalar};

/// Records that may wait for the other side's, which bounds their memory.
const MOST_AHEAD: usize = 1 << 20;

/// A record's label and its own shape.
type Traits = (Option<String>, Option<Vec<i64>>);

/// One input, read a block at a time.
pub struct Side {
    pub chunks: Chunks,
    pub schema: Schema,
    pub values: Values,
    pub used: usize,
    /// Records and values so far.
    pub seen: (usize, usize),
    /// The records that are not compared yet.
    pub pending: Option<VecDeque<Traits>>,
    /// The records of the values at hand.
    at_hand: usize,
    pub epsilon: Option<f64>,
}

impl Side {
    pub fn new(plan: &Arc<Plan>) -> Result<Self> {
        let (schema, values) = (Schema::fixed(Dtype::U8, []), Values::new(Dtype::U8));
        let mut side = Self {
            chunks: Chunks::new(plan)?,
            schema,
            values,
            used: 0,
            seen: (0, 0),
            pending: Some(VecDeque::new()),
            at_hand: 0,
            epsilon: None,
        };
        side.left().map(|_| side)
    }

    /// The number of values at hand, which is 0 only at the end.
    pub fn left(&mut self) -> Result<usize> {
        while self.used == self.values.len() {
            let Some(mut chunk) = self.chunks.next()? else { break };
            (self.values, self.used) = (chunk.take_values()?, 0);
            let columns = &chunk.columns;
            if self.seen == (0, 0) {
                self.epsilon = columns.epsilon();
            }
            self.seen = (self.seen.0 + columns.len, self.seen.1 + self.values.len());
            if let Some(pending) = self
                .pending
                .as_mut()
                .filter(|_| columns.labels.is_some() || columns.shapes.is_some())
            {
                pending.extend((0..columns.len).map(|i| {
                    (columns.label(i), columns.shapes.as_ref().map(|s| s.row(i).to_vec()))
                }));
            }
            self.at_hand = columns.len;
            self.schema = chunk.schema;
        }
        Ok(self.values.len() - self.used)
    }

    /// Whether the next `count` values of both sides have one type and the same bits.
    pub fn has_same_bits(&self, other: &Self, count: usize) -> bool {
        let size = self.values.dtype().size();
        let range = |side: &Self| side.used * size..(side.used + count) * size;
        self.values.dtype() == other.values.dtype()
            && self.values.as_bytes()[range(self)] == other.values.as_bytes()[range(other)]
    }

    pub fn block(&self, count: usize, into: &mut Vec<Exact>) {
        into.clear();
        with_vec!(&self.values, vec => into.extend(vec[self.used..][..count].iter().map(|value| value.exact())));
    }

    pub fn shape(&self) -> Vec<usize> {
        self.schema.array_shape(self.seen.0, self.seen.1)
    }
}

/// Finds the first record whose label or own shape differs.
pub fn compare_records(actual: &mut Side, expected: &mut Side, done: &mut usize) -> Option<String> {
    let (ours, theirs) = (actual.pending.as_mut()?, expected.pending.as_mut()?);
    let count = ours.len().min(theirs.len());
    let reason =
        ours.drain(..count).zip(theirs.drain(..count)).enumerate().find_map(|(index, pair)| {
            match pair {
                ((Some(a), _), (Some(b), _)) if a != b => Some(format!(
                    "labels differ: record {} is \"{a}\", expected \"{b}\"",
                    *done + index
                )),
                ((_, Some(a)), (_, Some(b))) if a != b => Some(format!(
                    "shapes differ: record {} is {}, expected {}",
                    *done + index,
                    tuple(a),
                    tuple(b)
                )),
                _ => None,
            }
        });
    *done += count;
    // Both sides are at the same value, so one gets far ahead only if their records differ in size.
    let ahead =
        ours.len() > actual.at_hand + MOST_AHEAD || theirs.len() > expected.at_hand + MOST_AHEAD;
    let reason =
        reason.or(ahead.then(|| "records differ in size, so their labels cannot be paired".into()));
    if reason.is_some() {
        (actual.pending, expected.pending) = (None, None);
    }
    reason
}
