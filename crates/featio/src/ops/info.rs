//! Summing up what inputs hold, reading as little as possible.

use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;

use super::stats::Stats;
use crate::base::error::{Result, Warning};
use crate::base::options::{ReadOptions, WriteOptions};
use crate::base::values::Dtype;
use crate::base::warning::merged;
use crate::engine::{Decoding, Joiner, Mode, Outcome, Plan};
use crate::output::{Lists, Output};
use crate::records::{Chunk, Columns, Meta, Schema};
use crate::source::Input;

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
    /// The first file.
    pub first: String,
    /// The first file's header fields.
    pub meta: Meta,
    /// A summary of the values, if it was asked for.
    pub stats: Option<Stats>,
}

/// What inputs hold.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Info {
    /// The only kind, if there is just one. In JSON its fields stand at the top.
    #[serde(flatten)]
    only: Option<Kind>,
    /// The number of data files, where the only kind does not give it.
    #[serde(rename = "files", skip_serializing_if = "Option::is_none")]
    all_files: Option<usize>,
    /// Each layer, format and record shape.
    pub kinds: Vec<Kind>,
    /// The size of the data files, with zip members counted unpacked.
    pub bytes: u64,
    /// The number of files that are not data.
    pub passed_over: usize,
    /// What came up.
    pub warnings: Vec<Warning>,
}

#[derive(Default)]
struct Tally {
    files: Vec<usize>,
    records: usize,
    values: usize,
    meta: Option<Meta>,
    stats: Stats,
    labels: Columns,
}

impl Tally {
    fn add(&mut self, mut chunk: Chunk, stats: bool) -> Result<()> {
        self.records += chunk.columns.len;
        self.values += chunk.value_count();
        let header = || chunk.columns.sources.first().map(|source| source.header.fields());
        self.meta.get_or_insert_with(|| header().unwrap_or_default());
        if stats {
            self.stats.add(&chunk.take_values()?);
            let Columns { len, labels, classes, .. } = chunk.columns;
            self.labels.append(&Columns { len, labels, classes, ..Columns::default() });
        }
        Ok(())
    }

    fn into_kind(mut self, plan: &Plan, schema: &Schema, stats: bool) -> Kind {
        if let Some((classes, ids)) = self.labels.numbering() {
            self.stats.class_counts = classes.iter().map(|class| (class.clone(), 0)).collect();
            ids.into_iter().for_each(|id| self.stats.class_counts[id as usize] += 1);
        }
        let first = plan.file(self.files[0]);
        Kind {
            format: first.format.name.into(),
            layer: Some(first.entry.extension().to_owned())
                .filter(|layer| first.format.is_clip && !layer.is_empty()),
            dtype: schema.dtype,
            shape: schema.array_shape(self.records, self.values),
            varying: schema.sizes().is_none(),
            records: self.records,
            files: self.files.len(),
            videos: first.format.is_clip.then(|| plan.videos(&self.files).len()),
            labelled: schema.labelled,
            first: first.entry.shown.clone(),
            meta: self.meta.unwrap_or_default(),
            stats: stats.then_some(self.stats),
        }
    }
}

impl ReadOptions {
    /// Sums up the inputs. With `stats`, all values are read.
    pub fn info(
        &self,
        inputs: impl IntoIterator<Item = impl Into<Input>>,
        stats: bool,
    ) -> Result<Info> {
        let plan = Arc::new(if self.shape.is_some() {
            Plan::for_one_array(inputs, self)?
        } else {
            Plan::new(inputs, self)?
        });
        plan.require_all_parts()?;
        let (mut warnings, mut tallies) = (Vec::new(), IndexMap::<_, Tally>::new());
        let (files, mode) =
            (plan.sound_files(&mut warnings)?, if stats { Mode::Decode } else { Mode::Skim });
        let bytes = files.iter().map(|&file| plan.file(file).entry.size).sum();
        let mut add = |file: usize, chunk: Chunk| {
            let tally = tallies.entry((plan.file(file).kind(), chunk.schema.clone())).or_default();
            if tally.files.last() != Some(&file) {
                tally.files.push(file);
            }
            tally.add(chunk, stats)
        };
        if self.shape.is_some() {
            warnings.extend(
                Joiner::of(&plan, files.clone(), mode, self.threads)?
                    .run_all(|chunk| add(files[0], chunk))?,
            );
            tallies[0].files = files;
        } else {
            warnings.extend(
                Decoding::new(&plan, files, mode)
                    .run_all(|Outcome { file, result, .. }| add(file, result?))?,
            );
        }
        let kinds: Vec<_> = tallies
            .into_iter()
            .map(|((_, schema), tally)| tally.into_kind(&plan, &schema, stats))
            .collect();
        let only = kinds.first().filter(|_| kinds.len() == 1).cloned();
        let all_files = only.is_none().then(|| kinds.iter().map(|kind| kind.files).sum());
        Ok(Info {
            only,
            all_files,
            kinds,
            bytes,
            passed_over: plan.selection.passed_over.len(),
            warnings: merged(warnings),
        })
    }

    /// The inputs' size in bytes and whether their records have labels, which is what choosing
    /// shards takes. Only the top of one file is read.
    pub fn glance(
        &self,
        inputs: impl IntoIterator<Item = impl Into<Input>>,
    ) -> Result<(u64, bool)> {
        let plan = Plan::for_one_array(inputs, self)?;
        let labelled = self.label_regex.is_some()
            || plan.stored_schema().is_some_and(|schema| schema.labelled);
        Ok((plan.total_bytes(), labelled))
    }

    /// The columns of all records, without keeping their values. The lists that `options` names
    /// in `labels_out` and `classes_out` are written.
    pub fn columns_of(
        &self,
        inputs: impl IntoIterator<Item = impl Into<Input>>,
        options: &WriteOptions,
    ) -> Result<(Columns, Vec<Warning>)> {
        let plan = Arc::new(Plan::for_one_array(inputs, self)?);
        let mut lists = Lists::create(options, &Output::stdout(), &plan.guard(options.force))?;
        let mut all = Columns::default();
        let warnings = Joiner::new(&plan, Mode::Index)?.run_all(|chunk| {
            all.append(&chunk.columns);
            Ok(())
        })?;
        lists.write(&all)?;
        lists.commit().map(|()| (all, warnings))
    }
}
