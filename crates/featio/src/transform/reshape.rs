//! `--shape`: all values as one run, cut into new records.

use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::base::options::ReadOptions;
use crate::base::wording::{counted, tuple};
use crate::records::{Annotations, Chunk, Shape, Source, product};

pub struct Reshape {
    wanted: Vec<i64>,
    sizes: Vec<usize>,
    is_sharded: bool,
    /// Whether the labels are those of the sources, so that they hold for any records cut from them.
    labels_sources: bool,
    last_source: Option<Arc<Source>>,
    /// The values so far.
    values: usize,
}

fn misfit(values: usize, wanted: &[i64]) -> Error {
    Error::corrupt(format!("{} cannot take the shape {}", counted(values, "value"), tuple(wanted)))
}

impl Reshape {
    /// `count_values` is called only if a size other than the first is left open.
    pub fn new(
        options: &ReadOptions,
        count_values: impl FnOnce() -> Result<usize>,
    ) -> Result<Option<Self>> {
        // Sparse records are never cut anew.
        let Some(wanted) = options.shape.as_ref().filter(|_| !options.sparse) else {
            return Ok(None);
        };
        let open = wanted.iter().filter(|&&size| size == -1).count();
        if wanted.is_empty()
            || open > 1
            || wanted.iter().any(|&s| s < -1)
            || wanted[1..].contains(&0)
        {
            return Err(Error::option("--shape takes positive sizes, of which one may be -1"));
        }
        if options.shard.is_some() && wanted[0] != -1 {
            return Err(Error::option("with --shard, the first size of --shape must be -1"));
        }
        options.limits.check_rank(wanted.len())?;
        let mut sizes: Vec<_> = wanted.iter().map(|size| size.unsigned_abs() as usize).collect();
        if let Some(axis) = wanted.iter().position(|&size| size == -1).filter(|&axis| axis > 0) {
            let values = count_values()?;
            let known = product(&sizes);
            if values == 0 || known == 0 || values % known != 0 {
                return Err(misfit(values, wanted));
            }
            sizes[axis] = values / known;
        }
        Ok(Some(Self {
            wanted: wanted.clone(),
            sizes: sizes.split_off(1),
            is_sharded: options.shard.is_some(),
            labels_sources: options.labels_by_name(),
            last_source: None,
            values: 0,
        }))
    }

    /// The values in a new record.
    pub fn width(&self) -> usize {
        product(&self.sizes)
    }

    /// Gives the chunk the annotations of the records that end in it.
    pub fn apply(&mut self, chunk: &mut Chunk) -> Result<()> {
        let width = self.width();
        if chunk.schema.width() == Some(width) && self.values.is_multiple_of(width) {
            self.values += chunk.value_count();
        } else if chunk.schema.labelled && !self.labels_sources {
            let cause = format!(
                "the shape {} would part {} from their labels",
                tuple(&self.wanted),
                chunk.schema
            );
            return Err(Error::corrupt(cause).with_hint("with labels, the first axis must stay"));
        } else if self.is_sharded
            && !chunk.schema.width().is_some_and(|old| old.is_multiple_of(width))
        {
            return Err(Error::option(
                "with --shard, --shape cannot join values into larger records",
            ));
        } else {
            chunk.annotations = self.new_annotations(chunk)?;
        }
        chunk.annotations.names.take_if(|names| self.sizes != [names.len()]);
        chunk.schema.shape = Shape::Fixed(self.sizes.clone());
        Ok(())
    }

    /// A label is a source's, so no labelled record may reach from one source into the next.
    fn start_source(&mut self, source: &Arc<Source>) -> Result<()> {
        match self.last_source.replace(source.clone()) {
            Some(last) if last != *source && !self.values.is_multiple_of(self.width()) => {
                let cause =
                    format!("its values do not make whole records of shape {}", tuple(&self.sizes));
                Err(Error::corrupt(cause)
                    .in_file(&last.name)
                    .with_hint("with labels, each file must give whole records"))
            }
            _ => Ok(()),
        }
    }

    fn new_annotations(&mut self, chunk: &Chunk) -> Result<Annotations> {
        let old = &chunk.annotations;
        let mut runs: Vec<_> =
            old.sources.runs().map(|(source, run)| (Some(source), run)).collect();
        if runs.is_empty() {
            runs.push((None, 0..old.len));
        }
        let mut annotations = Annotations::default();
        // For each new record, an old one of the same source.
        let mut relatives = Vec::new();
        for (source, records) in runs {
            if let Some(source) = source.filter(|_| chunk.schema.labelled && !records.is_empty()) {
                self.start_source(source)?;
            }
            let before = self.values / self.width();
            self.values += chunk.schema.values_in(old, records.clone());
            let ended = self.values / self.width() - before;
            annotations.len += ended;
            source.inspect(|source| annotations.sources.push(source, ended));
            if old.labels.is_some() {
                relatives.extend(std::iter::repeat_n(records.start, ended));
            }
        }
        annotations.labels = old.labels.as_ref().map(|labels| labels.take(relatives.into_iter()));
        annotations.classes = old.classes.clone();
        Ok(annotations)
    }

    pub fn finish(&self) -> Result<()> {
        let records = usize::try_from(self.wanted[0]).unwrap_or(self.values / self.width());
        if records.checked_mul(self.width()) == Some(self.values) {
            Ok(())
        } else {
            Err(misfit(self.values, &self.wanted))
        }
    }
}
