//! The named arrays that featio keeps beside `data` in a container.
//!
//! | Name | Content |
//! | --- | --- |
//! | `shapes` | (n, rank) i64, for records of varying shape |
//! | `label_ids`, `classes` | (n,) i32 and the strings that they index |
//! | `source_ids`, `sources` | likewise |
//! | `frames` | (n,) i64 |
//! | `boxes` | (n, 4) i32 |
//! | `columns` | a string for each value of a record |

use std::ops::Range;
use std::sync::Arc;

use crate::base::error::{Error, Result, Warning};
use crate::base::memory::require_room;
use crate::base::values::{Dtype, Values};
use crate::format::Context;
use crate::records::*;

pub const DATA: &str = "data";
/// The arrays that hold strings.
pub const TEXT_ARRAYS: [&str; 3] = ["classes", "sources", "columns"];

/// An array that is held whole.
pub enum SmallArray {
    Numbers(Vec<usize>, Values),
    Strings(Vec<String>),
}

/// The arrays that hold `all`, wider types first so that each stays aligned.
pub fn arrays_of(all: &Annotations) -> Vec<(&'static str, SmallArray)> {
    use SmallArray::{Numbers, Strings};
    let n = all.len;
    let mut arrays = Vec::new();
    if let Some(shapes) = all.shapes.clone() {
        arrays.push(("shapes", Numbers(vec![n, shapes.width], shapes.cells.into())));
    }
    if let Some(frames) = all.frames.clone() {
        arrays.push(("frames", Numbers(vec![n], frames.into())));
    }
    if let Some(boxes) = all.boxes.clone() {
        arrays.push(("boxes", Numbers(vec![n, 4], boxes.cells.into())));
    }
    if let Some((classes, ids)) = all.numbering() {
        arrays.push(("label_ids", Numbers(vec![n], ids.into())));
        arrays.push(("classes", Strings(classes.iter().cloned().collect())));
    }
    if !all.sources.is_empty() {
        arrays.push(("source_ids", Numbers(vec![n], all.source_ids().into())));
        arrays.push(("sources", Strings(all.sources())));
    }
    if let Some(names) = &all.names {
        arrays.push(("columns", Strings(names.to_vec())));
    }
    arrays
}

/// A source that a container names.
pub fn stored_source(name: &str, prefix: Option<&str>) -> Arc<Source> {
    Source::named(prefix.map_or_else(|| name.to_owned(), |prefix| format!("{prefix}/{name}")))
}

/// What an array's records are, and their columns.
pub struct RecordLayout {
    pub schema: Schema,
    pub annotations: Annotations,
}

/// Looks up the arrays beside `data`, and remembers those that could not be used.
pub struct Beside<'a> {
    /// Gives the array of a name, if there is one.
    pub fetch: &'a dyn Fn(&str) -> Result<Option<SmallArray>>,
    pub warnings: Vec<Warning>,
}

fn misfit(name: &str) -> Error {
    Error::corrupt(format!("its array \"{name}\" does not fit \"{DATA}\""))
}

impl Beside<'_> {
    /// Other programs use these names for other things, so an array of another form is no error.
    fn leave_out<T>(&mut self, name: &str) -> Option<T> {
        let cause = format!("its array \"{name}\" does not describe \"{DATA}\", and was left out");
        self.warnings.push(Warning::new(cause));
        None
    }

    /// The shape and values of an array of integers whose shape `fits`.
    fn integers(
        &mut self,
        name: &str,
        fits: impl Fn(&[usize]) -> bool,
    ) -> Result<Option<(Vec<usize>, Vec<i64>)>> {
        match (self.fetch)(name)? {
            Some(SmallArray::Numbers(shape, values))
                if fits(&shape) && !values.dtype().is_float() =>
            {
                let wide = cast(&values, Dtype::I64, &mut Tally::default(), |index| index as u64)?;
                Ok(wide.into_vec().map(|wide| (shape, wide)))
            }
            Some(_) => Ok(self.leave_out(name)),
            None => Ok(None),
        }
    }

    /// A list of distinct strings, and an index into it for each of `count` records.
    fn indexed(
        &mut self,
        ids: &str,
        table: &str,
        count: usize,
    ) -> Result<Option<(Names, Vec<i64>)>> {
        let Some((shape, keys)) = self.integers(ids, |_| true)? else { return Ok(None) };
        let strings = match (self.fetch)(table)? {
            Some(SmallArray::Strings(strings)) => strings,
            Some(SmallArray::Numbers(shape, values)) if shape.len() == 1 => {
                require_room(64 * values.len())?;
                label_texts(&values)
            }
            _ => return Ok(self.leave_out(ids)),
        };
        let listed = strings.len();
        // Each string joins a table and may become a source, which holds a copy of it.
        let of_strings: usize = strings.iter().map(|text| 250 + text.len()).sum();
        require_room(of_strings + 40 * keys.len())?;
        let names: Names = strings.into_iter().collect();
        let is_listed = |key: &i64| (0..listed as i64).contains(key);
        if shape == [count] && names.len() == listed && keys.iter().all(is_listed) {
            Ok(Some((names, keys)))
        } else {
            Err(misfit(ids))
        }
    }
}

impl RecordLayout {
    pub fn set_labels(&mut self, labels: Labels) {
        self.annotations.labels = Some(labels);
        self.annotations.classes = None;
        self.schema.labelled = true;
    }

    /// Makes a flat list into records of these shapes.
    fn set_shapes(&mut self, shapes: Table<i64>, count: usize, context: &Context) -> Result<()> {
        let limits = &context.options.limits;
        limits.check_rank(shapes.width)?;
        let sizes = || (0..count).map(|record| shapes.size(record));
        if shapes.width == 0
            || shapes.cells.iter().any(|&size| size < 0)
            || sizes().fold(0, usize::saturating_add) != self.annotations.len
        {
            return Err(misfit("shapes"));
        }
        let largest = sizes().max().unwrap_or(0);
        limits.check_record(largest.saturating_mul(self.schema.dtype.size()) as u64)?;
        self.schema.shape = Shape::Varying(shapes.width);
        self.annotations = Annotations { shapes: Some(shapes), ..Annotations::new(count) };
        Ok(())
    }

    /// Adds the columns that lie beside `data`.
    pub fn add_columns(&mut self, beside: &mut Beside, context: &Context) -> Result<()> {
        let is_flat = self.schema.sizes().is_some_and(<[_]>::is_empty);
        if let Some((shape, cells)) = beside.integers("shapes", |own| is_flat && own.len() == 2)? {
            self.set_shapes(Table { width: shape[1], cells }, shape[0], context)?;
        }
        let n = self.annotations.len;
        if let Some((classes, keys)) = beside.indexed("label_ids", "classes", n)? {
            let classes = Arc::new(classes);
            let keys = keys.into_iter().map(|key| key as u32).collect();
            self.set_labels(Labels { coding: Coding::Table(classes.clone()), keys });
            self.annotations.classes = Some(classes);
        }
        if let Some((names, ids)) = beside.indexed("source_ids", "sources", n)? {
            let sources: Vec<_> =
                names.iter().map(|name| stored_source(name, context.source_prefix)).collect();
            // Listing all first keeps their ids, whatever order the records are in.
            sources.iter().for_each(|source| self.annotations.sources.push(source, 0));
            ids.into_iter().for_each(|id| self.annotations.sources.push(&sources[id as usize], 1));
        }
        self.annotations.frames =
            beside.integers("frames", |own| own == [n])?.map(|(_, frames)| frames);
        if let Some((_, cells)) = beside.integers("boxes", |own| own == [n, 4])? {
            let narrow: Option<_> = cells.into_iter().map(|cell| cell.try_into().ok()).collect();
            let cells = narrow.or_else(|| beside.leave_out("boxes"));
            self.annotations.boxes = cells.map(|cells| Table { width: 4, cells });
        }
        if let Some(SmallArray::Strings(names)) = (beside.fetch)("columns")? {
            let fits = self.schema.sizes() == Some(&[names.len()]);
            self.annotations.names =
                if fits { Some(names.into()) } else { beside.leave_out("columns") };
        }
        Ok(())
    }

    /// The records and values of each piece of about `bytes` bytes.
    pub fn pieces(
        self: &Arc<Self>,
        bytes: usize,
    ) -> impl Iterator<Item = (Range<usize>, Range<usize>)> + use<> {
        let layout = self.clone();
        let most = bytes / self.schema.dtype.size();
        // Records of one size are taken all at once, and others one by one until there are enough.
        let step = self.schema.width().map_or(1, |width| (most / width.max(1)).max(1));
        let mut records = 0..0;
        let mut values = 0..0;
        std::iter::from_fn(move || {
            records.start = records.end;
            values.start = values.end;
            while records.end < layout.annotations.len
                && (records.is_empty() || (layout.schema.width().is_none() && values.len() < most))
            {
                let next = records.end..(records.end + step).min(layout.annotations.len);
                records.end = next.end;
                values.end += layout.schema.values_in(&layout.annotations, next);
            }
            (!records.is_empty()).then(|| (records.clone(), values.clone()))
        })
    }
}
