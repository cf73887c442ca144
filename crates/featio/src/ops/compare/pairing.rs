//! Comparing what records have besides values: labels, ids, fields and shapes of their own.

use std::collections::VecDeque;
use std::ops::Range;

use super::block::Block;
use super::report::Tolerance;
use super::score::{Score, Verdicts};
use super::side::Sides;
use crate::base::values::with_vec;
use crate::base::wording::tuple;
use crate::records::{Annotations, FRAMES, SmallArray, product};

/// Records that may wait for the other side's, which bounds their memory.
const MOST_AHEAD: usize = 1 << 20;

/// One side's records that have been read and not yet paired.
#[derive(Default)]
pub struct Waiting {
    chunks: VecDeque<Annotations>,
    /// The records of the first chunk that are paired already.
    used: usize,
    len: usize,
}

impl Waiting {
    pub fn push(&mut self, annotations: Annotations) {
        if annotations.len > 0 {
            self.len += annotations.len;
            self.chunks.push_back(annotations);
        }
    }

    fn at_hand(&self) -> usize {
        self.chunks.front().map_or(0, |first| first.len - self.used)
    }

    fn run(&self, count: usize) -> Run<'_> {
        Run { of: &self.chunks[0], records: self.used..self.used + count }
    }

    fn advance(&mut self, count: usize) {
        self.len -= count;
        self.used += count;
        if self.at_hand() == 0 {
            self.chunks.pop_front();
            self.used = 0;
        }
    }

    /// Both sides are at the same value, so one gets far ahead only if their records differ in size.
    fn is_far_ahead(&self) -> bool {
        self.len > self.chunks.back().map_or(0, |latest| latest.len) + MOST_AHEAD
    }
}

/// Some records of one chunk.
struct Run<'a> {
    of: &'a Annotations,
    records: Range<usize>,
}

/// What is compared beside the values, and how far that has come.
pub struct Pairing {
    pub tolerance: Tolerance,
    /// Whether the sources are the keys of containers, which must then agree.
    pub compares_keys: bool,
    /// Whether frames were read from files' names, where they only put the clips in order.
    pub skips_frames: bool,
    pub paired: usize,
}

/// The last part of a source's name, which is the same whatever file holds the array.
fn key_of(annotations: &Annotations, record: usize) -> Option<&str> {
    annotations.sources.of(record)?.name.rsplit('/').next()
}

impl Pairing {
    /// Whether both sides have something that must agree record by record.
    fn has_work(&self, ours: &Annotations, theirs: &Annotations) -> bool {
        let both = |has: fn(&Annotations) -> bool| has(ours) && has(theirs);
        self.compares_keys
            || both(|own| own.labels.is_some())
            || both(|own| own.ids.is_some())
            || both(|own| own.shapes.is_some())
            || self.common_fields(ours, theirs).next().is_some()
    }

    fn common_fields<'a>(
        &self,
        ours: &'a Annotations,
        theirs: &'a Annotations,
    ) -> impl Iterator<Item = (&'a str, &'a SmallArray, &'a SmallArray)> {
        let fields = ours.fields.iter().filter(|(name, _)| !(self.skips_frames && name == FRAMES));
        fields.filter_map(|(name, own)| Some((name.as_str(), own, theirs.field(name)?)))
    }

    /// The first pair of records for which `text` gives two different texts.
    fn first_other<T: PartialEq + std::fmt::Display>(
        &self,
        what: &str,
        [ours, theirs]: [&Run; 2],
        text: impl Fn(usize, usize) -> (T, T),
    ) -> Option<String> {
        let texts = ours.records.clone().zip(theirs.records.clone()).map(|(a, b)| text(a, b));
        let (record, (ours, theirs)) = (self.paired..).zip(texts).find(|(_, (a, b))| a != b)?;
        Some(format!("{what}: record {record} is \"{ours}\", expected \"{theirs}\""))
    }

    fn difference(&self, ours: &Run, theirs: &Run) -> Option<String> {
        let runs = [ours, theirs];
        let (a, b) = (ours.of, theirs.of);
        let keys = || {
            let key = |of, record| key_of(of, record).unwrap_or_default();
            self.first_other("keys differ", runs, |i, j| (key(a, i), key(b, j)))
        };
        let ids = || {
            let (a, b) = a.ids().zip(b.ids())?;
            self.first_other("ids differ", runs, |i, j| (&a[i], &b[j]))
        };
        let labels = || {
            let (a, b) = a.labels.as_ref().zip(b.labels.as_ref())?;
            self.first_other("labels differ", runs, |i, j| (a.text(i), b.text(j)))
        };
        let shapes = || {
            let (a, b) = a.shapes.as_ref().zip(b.shapes.as_ref())?;
            let rows = ours.records.clone().zip(theirs.records.clone());
            let rows = rows.map(|(i, j)| (a.row(i), b.row(j)));
            let (record, (a, b)) = (self.paired..).zip(rows).find(|(_, (a, b))| a != b)?;
            Some(format!("shapes differ: record {record} is {}, expected {}", tuple(a), tuple(b)))
        };
        let fields = || self.common_fields(a, b).find_map(|field| self.of_field(field, runs));
        self.compares_keys
            .then(keys)
            .flatten()
            .or_else(ids)
            .or_else(labels)
            .or_else(shapes)
            .or_else(fields)
    }

    /// The numbers of a field are judged one by one, with the tolerance of the values.
    fn of_field(
        &self,
        (name, ours, theirs): (&str, &SmallArray, &SmallArray),
        runs: [&Run; 2],
    ) -> Option<String> {
        let what = format!("the field \"{name}\" differs");
        let (shapes, values) = match (ours, theirs) {
            (SmallArray::Strings(a), SmallArray::Strings(b)) => {
                return self.first_other(&what, runs, |i, j| (&a[i], &b[j]));
            }
            (SmallArray::Numbers(shape, a), SmallArray::Numbers(other, b)) => {
                ([shape, other], [a, b])
            }
            _ => return Some(format!("{what}: one side has strings, and the other numbers")),
        };
        let [width, other_width] = shapes.map(|shape| product(&shape[1..]));
        if width != other_width {
            return Some(format!("{what}: a record has {width} values, expected {other_width}"));
        }
        let starts = runs.map(|run| run.records.start * width);
        let count = runs[0].records.len() * width;
        let [ours, theirs] = [0, 1].map(|side| {
            let mut block = Block::default();
            with_vec!(values[side], vec => block.fill(vec[starts[side]..][..count].iter().copied()));
            block
        });
        let tolerance = self.tolerance.clone().max_mismatch(None);
        let mut score = Score::new(&tolerance, values.map(|own| own.dtype()));
        let mut verdicts = Verdicts::default();
        score.add(&ours, &theirs, score.atol(None), &mut verdicts);
        let reason = score.reasons().pop()?;
        Some(match verdicts.matches.iter().position(|&matches| !matches) {
            Some(at) => {
                let [ours, theirs] = [0, 1].map(|side| values[side].text(starts[side] + at));
                format!("{what}: record {} has {ours}, expected {theirs}", self.paired + at / width)
            }
            None => format!("{what}: {reason}"),
        })
    }
}

impl Sides<'_> {
    pub fn both_varying(&self) -> bool {
        self.actual.is_varying() && self.expected.is_varying()
    }

    fn stop_pairing(&mut self) {
        self.actual.waiting = None;
        self.expected.waiting = None;
    }

    /// Pairs the records that both sides have read, and gives the first difference. After one, no
    /// more are paired.
    pub fn pair_records(&mut self, pairing: &mut Pairing) -> Option<String> {
        let actual = self.actual.waiting.as_mut()?;
        let expected = self.expected.waiting.as_mut()?;
        let reason = loop {
            let count = actual.at_hand().min(expected.at_hand());
            if count == 0 {
                break Some((actual.is_far_ahead() || expected.is_far_ahead()).then(unpaired)?);
            }
            let (ours, theirs) = (actual.run(count), expected.run(count));
            if !pairing.has_work(ours.of, theirs.of) {
                break None;
            } else if let Some(reason) = pairing.difference(&ours, &theirs) {
                break Some(reason);
            }
            actual.advance(count);
            expected.advance(count);
            pairing.paired += count;
        };
        self.stop_pairing();
        reason
    }

    /// Whether, with all values compared, one side has records that could not be paired.
    pub fn has_records_left(&self) -> bool {
        self.actual.waiting.iter().chain(&self.expected.waiting).any(|waiting| waiting.len > 0)
    }
}

pub fn unpaired() -> String {
    "records differ in size, so their labels, ids or fields cannot be paired".into()
}
