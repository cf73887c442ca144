//! The named arrays that npz, safetensors and HDF5 keep beside `data`.
//!
//! | Name | Content |
//! | --- | --- |
//! | `shapes` | (n, rank) i64, for records of varying shape |
//! | `label_ids`, `classes` | (n,) i32 and the strings that they index |
//! | `source_ids`, `sources` | likewise |
//! | `frames` | (n,) i64 |
//! | `boxes` | (n, 4) i32 |

use std::ops::Range;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::formats::contract::{Context, Cutter, Scan, records_per_piece};
use crate::records::*;
use crate::values::{Dtype, Values};
use crate::wording::listed;

pub const DATA: &str = "data";

pub enum Array {
    Numbers(Vec<usize>, Values),
    Strings(Vec<String>),
}

/// The arrays that hold `all`, wider types first so that each stays aligned.
pub fn arrays_of(all: &Columns) -> Vec<(&'static str, Array)> {
    let n = all.len;
    let mut arrays = Vec::new();
    let mut numbers = |name, shape: &[usize], values: Values| {
        arrays.push((name, Array::Numbers(shape.to_vec(), values)))
    };
    all.shapes
        .clone()
        .into_iter()
        .for_each(|shapes| numbers("shapes", &[n, shapes.width], shapes.cells.into()));
    all.frames.clone().into_iter().for_each(|frames| numbers("frames", &[n], frames.into()));
    all.boxes.clone().into_iter().for_each(|boxes| numbers("boxes", &[n, 4], boxes.cells.into()));
    if let Some((classes, ids)) = all.numbering() {
        arrays.push(("label_ids", Array::Numbers(vec![n], ids.into())));
        arrays.push(("classes", Array::Strings(classes.iter().cloned().collect())));
    }
    if !all.sources.is_empty() {
        arrays.push(("source_ids", Array::Numbers(vec![n], all.source_ids().into())));
        arrays.push(("sources", Array::Strings(all.sources())));
    }
    arrays
}

/// The array that the options ask for: `--key`, `data`, or the only one.
pub fn pick<'a>(names: &[&'a str], context: &Context) -> Result<&'a str> {
    let wanted = context.options.key.as_deref().map(|key| key.trim_start_matches('/'));
    let only = if let ([only], None) = (names, wanted) { Some(*only) } else { None };
    names.iter().copied().find(|name| *name == wanted.unwrap_or(DATA)).or(only).ok_or_else(|| {
        match names {
            [] => Error::corrupt("it holds no arrays"),
            _ => Error::corrupt(format!(
                "it has no array \"{}\", only {}",
                wanted.unwrap_or(DATA),
                listed(names, 20)
            ))
            .with_hint("pick one with --key"),
        }
    })
}

/// A source that a container names.
pub fn stored_source(name: &str, prefix: Option<&str>) -> Arc<Source> {
    Source::named(prefix.map_or_else(|| name.to_owned(), |prefix| format!("{prefix}/{name}")))
}

/// What an array's records are, and their columns.
pub struct Described {
    pub schema: Schema,
    pub columns: Columns,
}

/// The shape and values of an array of integers.
fn integers(array: Option<Array>) -> Result<Option<(Vec<usize>, Vec<i64>)>> {
    let Some(Array::Numbers(shape, values)) = array else { return Ok(None) };
    if values.dtype().is_float() {
        return Ok(None);
    }
    let wide =
        crate::transform::cast(&values, Dtype::I64, &mut Tally::default(), |index| index as u64)?;
    Ok(wide.into_vec().map(|wide| (shape, wide)))
}

impl Described {
    /// An array alone. One without axes counts as a list of one value.
    pub fn plain(dtype: Dtype, shape: &[usize], context: &Context) -> Result<Self> {
        let (count, sizes) = shape.split_first().unwrap_or((&1, &[]));
        records_per_piece(
            context,
            *count as u64,
            product(sizes).saturating_mul(dtype.size()) as u64,
        )?;
        Ok(Self { schema: Schema::fixed(dtype, sizes), columns: Columns::new(*count) })
    }

    /// Adds the columns that `fetch` finds by name beside `data`.
    pub fn with_columns(
        mut self,
        context: &Context,
        mut fetch: impl FnMut(&str) -> Result<Option<Array>>,
    ) -> Result<Self> {
        let misfit =
            |name: &str| Error::corrupt(format!("its array \"{name}\" does not fit \"{DATA}\""));
        let is_flat = self.schema.sizes().is_some_and(<[_]>::is_empty);
        if let Some((shape, cells)) =
            integers(fetch("shapes")?)?.filter(|(shape, _)| is_flat && shape.len() == 2)
        {
            context.options.limits.check_rank(shape[1])?;
            let shapes = Table { width: shape[1], cells };
            let sizes = || (0..shape[0]).map(|record| shapes.size(record));
            if shape[1] == 0
                || shapes.cells.iter().any(|&size| size < 0)
                || sizes().fold(0, usize::saturating_add) != self.columns.len
            {
                return Err(misfit("shapes"));
            }
            context.options.limits.check_record(
                sizes().max().unwrap_or(0).saturating_mul(self.schema.dtype.size()) as u64,
            )?;
            self.schema.shape = Shape::Varying(shape[1]);
            self.columns = Columns { shapes: Some(shapes), ..Columns::new(shape[0]) };
        }
        let n = self.columns.len;
        let mut indexed = |ids: &str, table: &str| {
            let (Some(Array::Strings(table)), Some((shape, keys))) =
                (fetch(table)?, integers(fetch(ids)?)?)
            else {
                return Ok(None);
            };
            let listed = table.len();
            let table: Names = table.into_iter().collect();
            let fits = shape == [n]
                && table.len() == listed
                && keys.iter().all(|key| (0..listed as i64).contains(key));
            if fits { Ok(Some((table, keys))) } else { Err(misfit(ids)) }
        };
        if let Some((classes, keys)) = indexed("label_ids", "classes")? {
            let (classes, keys) =
                (Arc::new(classes), keys.into_iter().map(|key| key as u32).collect());
            self.columns.labels = Some(Labels { coding: Coding::Table(classes.clone()), keys });
            (self.columns.classes, self.schema.labelled) = (Some(classes), true);
        }
        if let Some((names, ids)) = indexed("source_ids", "sources")? {
            let sources: Vec<_> =
                names.iter().map(|name| stored_source(name, context.source_prefix)).collect();
            // Listing all first keeps their ids, whatever order the records are in.
            sources.iter().for_each(|source| self.columns.sources.push(source, 0));
            ids.into_iter().for_each(|id| self.columns.sources.push(&sources[id as usize], 1));
        }
        self.columns.frames = integers(fetch("frames")?)?
            .filter(|(shape, _)| *shape == [n])
            .map(|(_, frames)| frames);
        let boxes = integers(fetch("boxes")?)?.filter(|(shape, _)| *shape == [n, 4]);
        let narrow = |(_, cells): (_, Vec<i64>)| {
            cells.into_iter().map(|cell| cell.try_into().ok()).collect()
        };
        self.columns.boxes = boxes.and_then(narrow).map(|cells| Table { width: 4, cells });
        Ok(self)
    }

    pub fn chunk(&self, records: Range<usize>, data: Data) -> Chunk {
        Chunk::new(self.schema.clone(), data, self.columns.slice(records))
    }

    /// The records and values of each piece of about `bytes` bytes.
    pub fn pieces(
        self: &Arc<Self>,
        bytes: usize,
    ) -> impl Iterator<Item = (Range<usize>, Range<usize>)> + use<> {
        let (this, most) = (self.clone(), bytes / self.schema.dtype.size());
        let (mut records, mut values) = (0..0, 0..0);
        std::iter::from_fn(move || {
            (records, values) = (records.end..records.end, values.end..values.end);
            let step = this.schema.width().map_or(1, |width| (most / width.max(1)).max(1));
            while records.end < this.columns.len
                && (records.is_empty() || (step == 1 && values.len() < most))
            {
                let next = records.end..(records.end + step).min(this.columns.len);
                (records.end, values.end) =
                    (next.end, values.end + this.schema.values_in(&this.columns, next));
            }
            (!records.is_empty()).then(|| (records.clone(), values.clone()))
        })
    }

    pub fn scan(&self, cutter: Cutter) -> Scan {
        let scan = Scan::new(self.schema.clone(), Some(self.columns.len as u64), cutter);
        Scan { has_sources: !self.columns.sources.is_empty(), ..scan }
    }
}
