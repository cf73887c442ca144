//! Comparing what records have besides values: a label, and a shape of their own.

use std::collections::VecDeque;

use super::side::Sides;
use crate::base::wording::tuple;
use crate::records::Annotations;

/// Records that may wait for the other side's, which bounds their memory.
const MOST_AHEAD: usize = 1 << 20;

struct Traits {
    label: Option<String>,
    shape: Option<Vec<i64>>,
}

/// One side's records that have been read and not yet paired.
#[derive(Default)]
pub struct Waiting {
    records: VecDeque<Traits>,
    /// The records of the latest chunk.
    at_hand: usize,
    paired: usize,
}

impl Waiting {
    pub fn push(&mut self, annotations: &Annotations) {
        self.at_hand = annotations.len;
        if annotations.labels.is_some() || annotations.shapes.is_some() {
            self.records.extend((0..annotations.len).map(|record| Traits {
                label: annotations.label(record),
                shape: annotations.shapes.as_ref().map(|shapes| shapes.row(record).to_vec()),
            }));
        }
    }

    /// Both sides are at the same value, so one gets far ahead only if their records differ in size.
    fn is_far_ahead(&self) -> bool {
        self.records.len() > self.at_hand + MOST_AHEAD
    }
}

fn difference(record: usize, actual: Traits, expected: Traits) -> Option<String> {
    let labels = actual.label.zip(expected.label);
    if let Some((actual, expected)) = labels.filter(|(actual, expected)| actual != expected) {
        return Some(format!(
            "labels differ: record {record} is \"{actual}\", expected \"{expected}\""
        ));
    }
    let (actual, expected) = actual.shape.zip(expected.shape)?;
    (actual != expected).then(|| {
        format!("shapes differ: record {record} is {}, expected {}", tuple(actual), tuple(expected))
    })
}

impl Sides<'_> {
    pub fn both_labelled(&self) -> bool {
        self.actual.schema.labelled && self.expected.schema.labelled
    }

    pub fn both_varying(&self) -> bool {
        self.actual.schema.sizes().is_none() && self.expected.schema.sizes().is_none()
    }

    fn stop_pairing(&mut self) {
        self.actual.waiting = None;
        self.expected.waiting = None;
    }

    /// Pairs the records that both sides have read, and gives the first difference. After one, no
    /// more are paired.
    pub fn pair_records(&mut self) -> Option<String> {
        if !self.both_labelled() && !self.both_varying() {
            self.stop_pairing();
        }
        let actual = self.actual.waiting.as_mut()?;
        let expected = self.expected.waiting.as_mut()?;
        let count = actual.records.len().min(expected.records.len());
        let pairs = actual.records.drain(..count).zip(expected.records.drain(..count));
        let mut reason = (actual.paired..)
            .zip(pairs)
            .find_map(|(record, (actual, expected))| difference(record, actual, expected));
        actual.paired += count;
        if reason.is_none() && (actual.is_far_ahead() || expected.is_far_ahead()) {
            reason = Some(unpaired());
        }
        if reason.is_some() {
            self.stop_pairing();
        }
        reason
    }

    /// Whether, with all values compared, one side has labels that the other had no record for.
    pub fn has_labels_left(&self) -> bool {
        let mut waiting = self.actual.waiting.iter().chain(&self.expected.waiting);
        self.both_labelled() && waiting.any(|waiting| !waiting.records.is_empty())
    }
}

pub fn unpaired() -> String {
    "records differ in size, so their labels cannot be paired".into()
}
