//! Everything about records but their values.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::fields::{BOXES, FRAMES, SmallArray, held_by};
use super::gb;
use super::labels::{Classes, Coding, Labels};
use super::sources::{Meta, Source, Sources};
use super::sparse::Positions;
use crate::base::error::{Error, Result};
use crate::base::memory::{require_room, require_room_to_grow};
use crate::base::values::Dtype;

/// What is known of each record beside its values: its label, id, source and fields.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Pickled")]
pub struct Annotations {
    pub(crate) len: usize,
    pub(crate) labels: Option<Labels>,
    /// The numbering of the labels, where an option or a stored file fixes it.
    pub(crate) classes: Option<Classes>,
    /// The type of the numbers that the labels spell, if a file stored them as numbers.
    pub(crate) target_type: Option<Dtype>,
    pub(crate) ids: Option<Vec<String>>,
    pub(crate) sources: Sources,
    pub(crate) fields: Vec<(String, SmallArray)>,
    pub(crate) shapes: Option<Table<i64>>,
    pub(crate) positions: Option<Positions>,
    pub(crate) names: Option<ColumnNames>,
}

/// What a pickle of any version has. Up to version 2, `frames` and `boxes` were not among `fields`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Pickled {
    len: usize,
    labels: Option<Labels>,
    classes: Option<Classes>,
    target_type: Option<Dtype>,
    ids: Option<Vec<String>>,
    sources: Sources,
    fields: Vec<(String, SmallArray)>,
    shapes: Option<Table<i64>>,
    positions: Option<Positions>,
    names: Option<ColumnNames>,
    frames: Option<Vec<i64>>,
    boxes: Option<Table<i32>>,
}

impl From<Pickled> for Annotations {
    fn from(own: Pickled) -> Self {
        let Pickled {
            len,
            labels,
            classes,
            target_type,
            ids,
            sources,
            shapes,
            positions,
            names,
            ..
        } = own;
        let mut fields = own.fields;
        fields.extend(own.frames.map(|frames| (FRAMES.into(), SmallArray::list(frames))));
        fields.extend(own.boxes.map(|Table { cells, .. }| {
            (BOXES.into(), SmallArray::Numbers(vec![cells.len() / 4, 4], cells.into()))
        }));
        Self { len, labels, classes, target_type, ids, sources, fields, shapes, positions, names }
    }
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

/// Joins two optional lists. One that only some records have is dropped.
fn join<T>(ours: &mut Option<T>, theirs: &Option<T>, append: impl FnOnce(&mut T, &T)) {
    match (ours.as_mut(), theirs) {
        (Some(ours), Some(theirs)) => append(ours, theirs),
        _ => *ours = None,
    }
}

/// The class list for the records of two parts, if theirs agree. Only a part that has a missing label
/// lists it, after the others. Taking the newer of two equal lists makes the next comparison one of
/// pointers.
fn common_classes((ours, theirs): (Classes, Classes)) -> Option<Classes> {
    fn declared(own: &Classes) -> impl Iterator<Item = &String> {
        own.iter()
            .take(own.len() - usize::from(own.last().is_some_and(|last| last == gb::UNLABELLED)))
    }
    let agree = Arc::ptr_eq(&ours, &theirs) || declared(&ours).eq(declared(&theirs));
    agree.then(|| if ours.len() > theirs.len() { ours } else { theirs })
}

impl Annotations {
    /// Annotations for `len` records about which nothing is known.
    pub fn new(len: usize) -> Self {
        Self { len, ..Self::default() }
    }

    /// Gives each record a label.
    pub fn with_labels<S: AsRef<str>>(self, labels: impl IntoIterator<Item = S>) -> Result<Self> {
        let labels = Labels::from_texts(labels);
        self.require_one_each(labels.keys.len(), "labels")?;
        Ok(Self { labels: Some(labels), classes: None, target_type: None, ..self })
    }

    /// Gives each record an id, by which it can be looked up.
    pub fn with_ids<S: Into<String>>(self, ids: impl IntoIterator<Item = S>) -> Result<Self> {
        let ids: Vec<_> = ids.into_iter().map(Into::into).collect();
        self.require_one_each(ids.len(), "ids")?;
        Ok(Self { ids: Some(ids), ..self })
    }

    /// Adds a field, or replaces the one of this name. `array` has a row for each record.
    pub fn with_field(mut self, name: &str, array: SmallArray) -> Result<Self> {
        if !array.is_whole() {
            return Err(Error::option(format!("the shape of \"{name}\" does not fit its values")));
        }
        self.require_one_each(array.len(), &format!("rows of \"{name}\""))?;
        self.set_field(name, array);
        Ok(self)
    }

    pub(crate) fn set_field(&mut self, name: &str, array: SmallArray) {
        match self.fields.iter_mut().find(|(own, _)| own == name) {
            Some((_, own)) => *own = array,
            None => self.fields.push((name.into(), array)),
        }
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

    /// The same annotations for records that are all of one shape.
    #[must_use]
    pub fn without_shapes(self) -> Self {
        Self { shapes: None, ..self }
    }

    /// Takes away where sparse records have their values, which leaves all else about them.
    pub fn take_positions(&mut self) -> Option<Positions> {
        self.positions.take()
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

    /// Each record's id.
    pub fn ids(&self) -> Option<&[String]> {
        self.ids.as_deref()
    }

    /// The further arrays that have a row for each record, by name.
    pub fn fields(&self) -> &[(String, SmallArray)] {
        &self.fields
    }

    /// The field of this name.
    pub fn field(&self, name: &str) -> Option<&SmallArray> {
        self.fields.iter().find(|(own, _)| own == name).map(|(_, array)| array)
    }

    /// For sparse records: the column of each stored value.
    pub fn positions(&self) -> Option<&Positions> {
        self.positions.as_ref()
    }

    /// Each clip's start frame, which is the field `frames`.
    pub fn frames(&self) -> Option<&[i64]> {
        self.field(FRAMES)?.rows_of(&[])
    }

    /// For records of varying shape: the rank, and that many sizes for each record.
    pub fn shapes(&self) -> Option<(usize, &[i64])> {
        self.shapes.as_ref().map(|shapes| (shapes.width, &shapes.cells[..]))
    }

    /// Each text line's top, left, height and width on its page, which are the field `boxes`.
    pub fn boxes(&self) -> Option<&[i32]> {
        self.field(BOXES)?.rows_of(&[4])
    }

    /// The annotations of some records, with label and source ids unchanged.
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
            target_type: self.target_type,
            ids: self.ids.as_ref().map(|ids| at.clone().map(|i| ids[i].clone()).collect()),
            fields: self
                .fields
                .iter()
                .map(|(name, own)| (name.clone(), own.take(at.clone())))
                .collect(),
            shapes: self.shapes.as_ref().map(|shapes| shapes.take(at.clone())),
            positions: self.positions.as_ref().map(|positions| positions.take(at.clone())),
            names: self.names.clone(),
        }
    }

    /// About how much memory the annotations take by the time that they have been written or returned.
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
        let has_cells = self.labels.is_some() || self.shapes.is_some();
        let of_records = if has_cells { self.len.saturating_mul(FOR_A_RECORD) } else { 0 };
        let of_fields = self.fields.iter().map(|(_, field)| 2 * field.held_bytes());
        let of_ids = self.ids.as_deref().map_or(0, |ids| 3 * held_by(ids));
        let of_positions = self.positions.as_ref().map_or(0, |own| size_of_val(own.columns()));
        let others = [of_records, of_labels, of_names(runs, latest), of_ids, of_positions];
        of_fields.chain(others).fold(0, usize::saturating_add)
    }

    /// Like [`append`](Self::append), for annotations that grow with the input. It fails while the
    /// system still has some memory left.
    pub(crate) fn try_append(&mut self, other: &Self) -> Result<()> {
        let before = self.held_bytes();
        require_room(other.held_bytes())?;
        self.append(other);
        require_room_to_grow(before, self.held_bytes())
    }

    /// Adds the annotations of more records. What only some records have is dropped.
    pub fn append(&mut self, other: &Self) {
        let mut sources = std::mem::take(&mut self.sources);
        sources.append(&other.sources);
        if self.len == 0 && (other.len > 0 || self.labels.is_none()) {
            *self = other.clone();
        } else if other.len > 0 {
            self.len += other.len;
            join(&mut self.labels, &other.labels, Labels::append);
            self.target_type.take_if(|ours| Some(*ours) != other.target_type);
            join(&mut self.ids, &other.ids, |ours, theirs| ours.extend_from_slice(theirs));
            self.fields.retain_mut(|(name, ours)| {
                let theirs = other.field(name).filter(|theirs| ours.is_like(theirs));
                theirs.map(|theirs| ours.append(theirs)).is_some()
            });
            join(&mut self.shapes, &other.shapes, |ours, theirs| ours.cells.extend(&theirs.cells));
            join(&mut self.positions, &other.positions, Positions::append);
            self.classes = self.classes.take().zip(other.classes.clone()).and_then(common_classes);
        }
        self.sources = sources;
    }
}
