//! Where records came from: named sources, and the runs of records that each one gave.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

/// A source's header fields.
pub type Meta = serde_json::Map<String, serde_json::Value>;

/// The fields of a JSON object.
pub fn meta(object: serde_json::Value) -> Meta {
    if let serde_json::Value::Object(fields) = object { fields } else { Meta::new() }
}

/// A file's header. Binary ones stay raw, for exact copies, and are described on demand.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "(Vec<u8>, Meta)")]
pub struct Header {
    pub raw: Vec<u8>,
    describe: Option<fn(&[u8]) -> Meta>,
    fields: Option<Box<Meta>>,
}

impl Header {
    pub fn binary(raw: &[u8], describe: fn(&[u8]) -> Meta) -> Self {
        Self { raw: raw.to_vec(), describe: Some(describe), fields: None }
    }

    pub fn with_fields(fields: Meta) -> Self {
        (Vec::new(), fields).into()
    }

    pub fn fields(&self) -> Meta {
        match self.describe {
            Some(describe) => describe(&self.raw),
            None => self.fields.as_deref().cloned().unwrap_or_default(),
        }
    }
}

impl From<(Vec<u8>, Meta)> for Header {
    fn from((raw, fields): (Vec<u8>, Meta)) -> Self {
        Self { raw, describe: None, fields: (!fields.is_empty()).then(|| Box::new(fields)) }
    }
}

impl Serialize for Header {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.raw, self.fields()).serialize(serializer)
    }
}

/// A file, an archive member or a video. Its name is its identity.
#[derive(Debug, Serialize, Deserialize)]
pub struct Source {
    pub name: String,
    pub header: Header,
}

impl Source {
    pub fn named(name: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), header: Header::default() })
    }
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Source {}

impl Hash for Source {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

/// Consecutive records of one source. A source without records has an empty run.
#[derive(Clone, Debug)]
pub struct Run {
    pub source: Arc<Source>,
    /// The index after the run's last record.
    pub end: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Sources {
    runs: Vec<Run>,
}

impl Sources {
    pub fn single(source: Arc<Source>, records: usize) -> Self {
        Self { runs: vec![Run { source, end: records }] }
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    pub fn push(&mut self, source: &Arc<Source>, records: usize) {
        let end = self.runs.last().map_or(0, |run| run.end) + records;
        match self.runs.last_mut() {
            Some(run) if Arc::ptr_eq(&run.source, source) => run.end = end,
            _ => self.runs.push(Run { source: source.clone(), end }),
        }
    }

    pub fn runs(&self) -> impl Iterator<Item = (&Arc<Source>, Range<usize>)> {
        let mut start = 0;
        self.runs
            .iter()
            .map(move |run| (&run.source, std::mem::replace(&mut start, run.end)..run.end))
    }

    /// Forgets the sources that are listed without records.
    pub fn drop_empty_runs(&mut self) {
        let mut start = 0;
        self.runs.retain(|run| std::mem::replace(&mut start, run.end) < run.end);
    }

    /// The number of runs, and the name of the last one's source.
    pub fn count_and_latest(&self) -> (usize, Option<&String>) {
        (self.runs.len(), self.runs.last().map(|run| &run.source.name))
    }

    pub fn first(&self) -> Option<&Arc<Source>> {
        self.runs.first().map(|run| &run.source)
    }

    pub fn of(&self, record: usize) -> Option<&Arc<Source>> {
        self.runs.get(self.runs.partition_point(|run| run.end <= record)).map(|run| &run.source)
    }

    pub fn append(&mut self, other: &Self) {
        other.runs().for_each(|(source, records)| self.push(source, records.len()));
    }

    /// The runs of a range of records. An empty run goes with the records that follow it, and the
    /// last ones with the last records.
    pub fn slice(&self, range: Range<usize>) -> Self {
        let to_the_end = self.runs.last().is_some_and(|run| run.end == range.end);
        let first = self.runs.partition_point(|run| run.end < range.start);
        let mut start = first.checked_sub(1).map_or(0, |before| self.runs[before].end);
        let mut sliced = Self::default();
        for run in &self.runs[first..] {
            if start >= range.end && !to_the_end {
                break;
            }
            let records = run.end.min(range.end) - start.max(range.start);
            if records > 0 || start == run.end {
                sliced.push(&run.source, records);
            }
            start = run.end;
        }
        sliced
    }

    /// The runs of some records. Every source stays listed, so source ids do not change.
    pub fn take(&self, records: impl Iterator<Item = usize>) -> Self {
        let mut taken = Self::default();
        self.table().0.into_iter().for_each(|source| taken.push(source, 0));
        records.filter_map(|record| self.of(record)).for_each(|source| taken.push(source, 1));
        taken
    }

    /// The different sources in order of appearance, and each run's id and length.
    pub fn table(&self) -> (IndexSet<&Arc<Source>>, Vec<(i32, usize)>) {
        let mut table = IndexSet::new();
        let runs = self.runs().map(|(source, run)| (table.insert_full(source).0 as i32, run.len()));
        let runs = runs.collect();
        (table, runs)
    }
}

#[derive(Serialize, Deserialize)]
struct Stored(Vec<Arc<Source>>, Vec<(i32, usize)>);

impl From<Sources> for Stored {
    fn from(sources: Sources) -> Self {
        let (table, runs) = sources.table();
        Self(table.into_iter().cloned().collect(), runs)
    }
}

impl From<Stored> for Sources {
    fn from(Stored(table, runs): Stored) -> Self {
        let mut sources = Self::default();
        runs.into_iter().for_each(|(id, records)| sources.push(&table[id as usize], records));
        sources
    }
}
