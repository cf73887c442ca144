//! Files that can form one array, and what their records add up to.

use serde::Serialize;

use crate::base::error::Result;
use crate::base::memory::require_room;
use crate::base::values::Dtype;
use crate::engine::Plan;
use crate::format::Format;
use crate::format::kit::stored::is_known_field;
use crate::ops::stats::Stats;
use crate::records::{Annotations, Chunk, Meta, Schema};

/// Files that can form one array.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Kind {
    /// The format's name.
    pub format: String,
    /// The layer, for C3D blobs.
    pub layer: Option<String>,
    /// The type of the values.
    pub dtype: Dtype,
    /// The shape of the array that they would form.
    pub shape: Vec<usize>,
    /// Whether each record has its own shape. The array then has one axis.
    pub varying: bool,
    /// The number of records: samples, clips or rows.
    pub records: usize,
    /// The number of files.
    pub files: usize,
    /// The number of videos, for C3D blobs.
    pub videos: Option<usize>,
    /// Whether the records have labels.
    pub labelled: bool,
    /// Whether the records have ids.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_ids: bool,
    /// The names of the records' fields.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<String>,
    /// For sparse records: how many values they store.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stored_values: Option<usize>,
    /// The first file.
    pub first: String,
    /// The first file's header fields.
    pub meta: Meta,
    /// A summary of the values, if it was asked for.
    pub stats: Option<Stats>,
}

pub struct KindSummary {
    format: &'static Format,
    pub files: Vec<usize>,
    records: usize,
    values: usize,
    has_ids: bool,
    fields: Vec<String>,
    meta: Option<Meta>,
    stats: Stats,
    labels: Annotations,
}

impl KindSummary {
    pub fn new(format: &'static Format) -> Self {
        Self {
            format,
            files: Vec::new(),
            records: 0,
            values: 0,
            has_ids: false,
            fields: Vec::new(),
            meta: None,
            stats: Stats::default(),
            labels: Annotations::default(),
        }
    }

    pub fn add(&mut self, mut chunk: Chunk, stats: bool) -> Result<()> {
        self.records += chunk.annotations.len;
        self.values += chunk.value_count();
        self.has_ids |= chunk.annotations.ids.is_some();
        if self.fields.is_empty() {
            let names = chunk.annotations.fields.iter().map(|(name, _)| name);
            self.fields
                .extend(names.filter(|own| !is_known_field(&chunk.annotations, own)).cloned());
        }
        let header = || chunk.annotations.sources.first().map(|source| source.header.fields());
        self.meta.get_or_insert_with(|| header().unwrap_or_default());
        if stats {
            self.stats.add(&chunk.take_values()?);
            let Annotations { len, labels, classes, .. } = chunk.annotations;
            self.labels.try_append(&Annotations {
                len,
                labels,
                classes,
                ..Annotations::default()
            })?;
        }
        Ok(())
    }

    pub fn into_kind(mut self, plan: &Plan, schema: &Schema, stats: bool) -> Result<Kind> {
        if let Some((classes, ids)) = self.labels.numbering() {
            // The report holds each class twice, and is then made into text.
            require_room(classes.iter().map(|class| 250 + 5 * class.len()).sum())?;
            self.stats.class_counts = classes.iter().map(|class| (class.clone(), 0)).collect();
            ids.into_iter().for_each(|id| self.stats.class_counts[id as usize] += 1);
        }
        let width = schema.sparse_width();
        self.stats.fill_with_zeros(self.records.saturating_mul(width.unwrap_or(0)) as u64);
        let first = plan.file(self.files[0]);
        Ok(Kind {
            format: self.format.name.into(),
            layer: first.layer().filter(|layer| !layer.is_empty()).map(str::to_owned),
            dtype: schema.dtype,
            shape: schema.array_shape(self.records, self.values),
            varying: schema.sizes().is_none() && width.is_none(),
            records: self.records,
            files: self.files.len(),
            videos: first.layer().map(|_| plan.videos(&self.files).len()),
            labelled: schema.labelled,
            has_ids: self.has_ids,
            fields: self.fields,
            stored_values: width.map(|_| self.values),
            first: first.entry.shown.clone(),
            meta: self.meta.unwrap_or_default(),
            stats: stats.then_some(self.stats),
        })
    }
}
