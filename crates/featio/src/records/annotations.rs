//! Everything about records but their values.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::gb;
use super::labels::{Classes, Coding, Labels};
use super::sources::{Meta, Source, Sources};
use crate::base::error::{Error, Result};
use crate::base::memory::{require_room, require_room_to_grow};

/// What is known of each record beside its values: label, source, frame, shape and box.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Annotations {
    pub(crate) len: usize,
    pub(crate) labels: Option<Labels>,
    /// The numbering of the labels, where an option or a stored file fixes it.
    pub(crate) classes: Option<Classes>,
    pub(crate) sources: Sources,
    pub(crate) frames: Option<Vec<i64>>,
    pub(crate) shapes: Option<Table<i64>>,
    pub(crate) boxes: Option<Table<i32>>,
    #[serde(default)]
    pub(crate) names: Option<ColumnNames>,
}

/// A name for each value of a record that is a vector.
pub type ColumnNames = Arc<[String]>;

/// A fixed number of integers for each record.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Table<T> {
    pub width: usize,
    pub cells: Vec<T>,
}

impl<T: Copy> Table<T> {
    pub fn row(&self, record: usize) -> &[T] {
        &self.cells[record * self.width..][..self.width]
    }

    pub fn take(&self, records: impl Iterator<Item = usize>) -> Self {
        Self { width: self.width, cells: records.flat_map(|i| self.row(i)).copied().collect() }
    }
}

impl Table<i64> {
    /// The number of values in a record of this shape.
    pub fn size(&self, record: usize) -> usize {
        self.row(record)
            .iter()
            .fold(1, |product: usize, &size| product.saturating_mul(size as usize))
    }
}

/// Joins two optional columns. One that only some records have is dropped.
fn join<T>(ours: &mut Option<T>, theirs: &Option<T>, append: impl FnOnce(&mut T, &T)) {
    match (ours.as_mut(), theirs) {
        (Some(ours), Some(theirs)) => append(ours, theirs),
        _ => *ours = None,
    }
}

impl Annotations {
    /// Columns for `len` records about which nothing is known.
    pub fn new(len: usize) -> Self {
        Self { len, ..Self::default() }
    }

    /// Gives each record a label.
    pub fn with_labels<S: AsRef<str>>(self, labels: impl IntoIterator<Item = S>) -> Result<Self> {
        let labels = Labels::from_texts(labels);
        self.require_one_each(labels.keys.len(), "labels")?;
        Ok(Self { labels: Some(labels), classes: None, ..self })
    }

    /// Gives each record the name of its source. A run of records with one source is a video.
    pub fn with_sources<S: AsRef<str>>(self, names: impl IntoIterator<Item = S>) -> Result<Self> {
        let mut known: HashMap<String, Arc<Source>> = HashMap::new();
        let mut sources = Sources::default();
        let mut count = 0;
        for name in names {
            let name = name.as_ref();
            if !known.contains_key(name) {
                known.insert(name.to_owned(), Source::named(name));
            }
            sources.push(&known[name], 1);
            count += 1;
        }
        self.require_one_each(count, "sources")?;
        Ok(Self { sources, ..self })
    }

    /// Names the values of a record, or with `None` drops their names.
    #[must_use]
    pub fn with_names(self, names: Option<Vec<String>>) -> Self {
        Self { names: names.map(Into::into), ..self }
    }

    /// The same columns for records that are all of one shape.
    #[must_use]
    pub fn without_shapes(self) -> Self {
        Self { shapes: None, ..self }
    }

    fn require_one_each(&self, count: usize, what: &str) -> Result<()> {
        if count == self.len {
            return Ok(());
        }
        Err(Error::option(format!("there are {count} {what} for {} records", self.len)))
    }

    /// The number of records.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no records.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// One record's label.
    pub fn label(&self, record: usize) -> Option<String> {
        self.labels.as_ref().map(|labels| labels.text(record).into_owned())
    }

    /// Each record's label.
    pub fn labels(&self) -> Option<Vec<String>> {
        let labels = self.labels.as_ref()?;
        Some((0..self.len).map(|record| labels.text(record).into_owned()).collect())
    }

    /// What `convert` makes of each record's label. It is called once for each different one.
    pub fn map_labels<T: Copy>(&self, convert: impl FnMut(&str) -> T) -> Option<Vec<T>> {
        self.labels.as_ref().map(|labels| labels.map(convert))
    }

    /// Each record's code in a CASIA file, as code tables print it: `0xB6F3` for 扼.
    pub fn label_codes(&self) -> Option<Vec<u32>> {
        let Labels { coding, keys } = self.labels.as_ref()?;
        match coding {
            Coding::Gb => Some(keys.iter().map(|&key| gb::value(key)).collect()),
            Coding::Hex(len) => {
                Some(keys.iter().map(|k| k.swap_bytes() >> (32 - 8 * len)).collect())
            }
            Coding::Table(_) => None,
        }
    }

    /// The labels alone, each once. Appending these for the parts of a set finds its classes.
    #[must_use]
    pub fn one_per_label(&self) -> Self {
        let mut labels = self.labels.clone();
        let len = labels.as_mut().map_or(0, |Labels { keys, .. }| {
            keys.sort_unstable();
            keys.dedup();
            keys.len()
        });
        Self { labels, classes: self.classes.clone(), ..Self::new(len) }
    }

    pub(crate) fn class_table(&self) -> Option<Classes> {
        let labels = self.labels.as_ref()?;
        Some(self.classes.clone().unwrap_or_else(|| labels.present()))
    }

    pub(crate) fn numbering(&self) -> Option<(Classes, Vec<i32>)> {
        let classes = self.class_table()?;
        let ids = self.labels.as_ref()?.ids(&classes);
        Some((classes, ids))
    }

    /// The labels that [`label_ids`](Self::label_ids) index. Unless an option or a stored file
    /// fixes them, they are the labels present, so ids differ from one set of files to the next.
    pub fn classes(&self) -> Option<Vec<String>> {
        self.class_table().map(|classes| classes.iter().cloned().collect())
    }

    /// Each record's position in [`classes`](Self::classes).
    pub fn label_ids(&self) -> Option<Vec<i32>> {
        self.numbering().map(|(_, ids)| ids)
    }

    /// The names that [`source_ids`](Self::source_ids) index.
    pub fn sources(&self) -> Vec<String> {
        self.sources.table().0.iter().map(|source| source.name.clone()).collect()
    }

    /// Each record's position in [`sources`](Self::sources).
    pub fn source_ids(&self) -> Vec<i32> {
        let runs = self.sources.table().1.into_iter();
        runs.flat_map(|(id, records)| std::iter::repeat_n(id, records)).collect()
    }

    /// Each source's header fields.
    pub fn meta(&self) -> Vec<Meta> {
        self.sources.table().0.iter().map(|source| source.header.fields()).collect()
    }

    /// The tolerance that the first source states.
    pub(crate) fn epsilon(&self) -> Option<f64> {
        self.sources.first()?.header.fields().get("epsilon")?.as_f64()
    }

    /// A name for each value of a record, if the first source has them.
    pub fn names(&self) -> Option<&[String]> {
        self.names.as_deref()
    }

    /// Each clip's start frame.
    pub fn frames(&self) -> Option<&[i64]> {
        self.frames.as_deref()
    }

    /// For records of varying shape: the rank, and that many sizes for each record.
    pub fn shapes(&self) -> Option<(usize, &[i64])> {
        self.shapes.as_ref().map(|shapes| (shapes.width, &shapes.cells[..]))
    }

    /// Each text line's top, left, height and width on its page.
    pub fn boxes(&self) -> Option<&[i32]> {
        self.boxes.as_ref().map(|boxes| &boxes.cells[..])
    }

    /// The columns of some records, with label and source ids unchanged.
    ///
    /// # Panics
    /// If an index is out of range.
    #[must_use]
    pub fn take(&self, records: &[usize]) -> Self {
        Self { classes: self.class_table(), ..self.keep(records) }
    }

    /// Like [`take`](Self::take), but leaves the classes open if they are.
    pub(crate) fn keep(&self, records: &[usize]) -> Self {
        self.gather(records.iter().copied(), self.sources.take(records.iter().copied()))
    }

    pub(crate) fn slice(&self, range: Range<usize>) -> Self {
        self.gather(range.clone(), self.sources.slice(range))
    }

    fn gather(&self, at: impl ExactSizeIterator<Item = usize> + Clone, sources: Sources) -> Self {
        Self {
            len: at.len(),
            labels: self.labels.as_ref().map(|labels| labels.take(at.clone())),
            classes: self.classes.clone(),
            sources,
            frames: self.frames.as_ref().map(|frames| at.clone().map(|i| frames[i]).collect()),
            shapes: self.shapes.as_ref().map(|shapes| shapes.take(at.clone())),
            boxes: self.boxes.as_ref().map(|boxes| boxes.take(at.clone())),
            names: self.names.clone(),
        }
    }

    /// About how much memory the columns take by the time that they have been written or returned.
    fn held_bytes(&self) -> usize {
        const FOR_A_RECORD: usize = 16;
        const FOR_A_NAME: usize = 160;
        // A name is copied a few times on its way out, and the latest stands for the length of all.
        let of_names = |count: usize, latest: Option<&String>| {
            count.saturating_mul(FOR_A_NAME + 3 * latest.map_or(0, String::len))
        };
        let of_labels = match self.labels.as_ref().map(|labels| &labels.coding) {
            Some(Coding::Table(table)) => of_names(table.len(), table.last()),
            _ => 0,
        };
        let (runs, latest) = self.sources.count_and_latest();
        let has_cells = self.labels.is_some() || self.frames.is_some() || self.shapes.is_some();
        let of_records = if has_cells { self.len.saturating_mul(FOR_A_RECORD) } else { 0 };
        of_records.saturating_add(of_labels).saturating_add(of_names(runs, latest))
    }

    /// Like [`append`](Self::append), for columns that grow with the input. It fails while the
    /// system still has some memory left.
    pub(crate) fn try_append(&mut self, other: &Self) -> Result<()> {
        let before = self.held_bytes();
        require_room(other.held_bytes())?;
        self.append(other);
        require_room_to_grow(before, self.held_bytes())
    }

    /// Adds the columns of more records. A column that only some records have is dropped.
    pub fn append(&mut self, other: &Self) {
        let mut sources = std::mem::take(&mut self.sources);
        sources.append(&other.sources);
        if self.len == 0 && (other.len > 0 || self.labels.is_none()) {
            *self = other.clone();
        } else if other.len > 0 {
            self.len += other.len;
            join(&mut self.labels, &other.labels, Labels::append);
            join(&mut self.frames, &other.frames, |ours, theirs| ours.extend(theirs));
            join(&mut self.shapes, &other.shapes, |ours, theirs| ours.cells.extend(&theirs.cells));
            join(&mut self.boxes, &other.boxes, |ours, theirs| ours.cells.extend(&theirs.cells));
            // Taking the newer of two equal lists makes the next comparison one of pointers.
            let agree = |theirs: &Classes| {
                let same = |ours: &Classes| Arc::ptr_eq(ours, theirs) || ours.iter().eq(&**theirs);
                self.classes.as_ref().is_some_and(same)
            };
            self.classes = other.classes.clone().filter(agree);
        }
        self.sources = sources;
    }
}
