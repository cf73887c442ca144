//! What happens to records between decoding and delivery.

mod cast;
mod classes;
mod resample;
mod reshape;
pub(crate) mod resize;

use regex::Regex;

pub(crate) use self::cast::{Exact, Scalar, cast};
pub(crate) use self::reshape::Reshape;
use crate::error::{Error, Result};
use crate::options::ReadOptions;
use crate::records::{Chunk, Classes, Data, Labels, Schema, Shape, Table};
use crate::values::Dtype;

/// The steps that need no other chunk, so that any thread can take them.
#[derive(Clone, Default)]
pub(crate) struct Transform {
    label_regex: Option<Regex>,
    pub classes: Option<Classes>,
    resize: Option<usize>,
    dtype: Option<Dtype>,
    flatten: bool,
}

impl Transform {
    pub fn new(options: &ReadOptions) -> Result<Self> {
        let regex = |pattern: &str| {
            Regex::new(pattern).map_err(|error| {
                let cause = error.to_string();
                let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
                Error::option(format!("--label-regex {pattern}: {cause}"))
            })
        };
        if options.resize.is_some_and(|side| !(1..=4096).contains(&side)) {
            return Err(Error::option("--resize takes a side from 1 to 4096"));
        }
        Ok(Self {
            label_regex: options.label_regex.as_deref().map(regex).transpose()?,
            classes: options
                .classes
                .as_ref()
                .map(|list| classes::load(list, options))
                .transpose()?,
            ..Self::of_values(options)
        })
    }

    /// The steps of [`convert`](Self::convert) alone.
    pub fn of_values(options: &ReadOptions) -> Self {
        Self {
            resize: options.resize,
            dtype: options.dtype,
            flatten: options.flatten,
            ..Self::default()
        }
    }

    /// The schema that records of `schema` will have.
    pub fn schema_after(&self, schema: &Schema) -> Result<Schema> {
        let mut chunk = Chunk::empty(schema.clone());
        self.select(&mut chunk)?;
        self.convert(&mut chunk, 0)?;
        Ok(chunk.schema)
    }

    /// Labels the records by their source's name, and keeps those of the wanted classes.
    pub fn select(&self, chunk: &mut Chunk) -> Result<()> {
        if let Some(regex) = &self.label_regex {
            let mut texts = Vec::with_capacity(chunk.columns.len);
            for (source, records) in chunk.columns.sources.runs().filter(|(_, run)| !run.is_empty())
            {
                let groups = regex.captures(&source.name);
                let label = groups
                    .and_then(|groups| groups.iter().skip(1).flatten().next().or(groups.get(0)));
                let label = label.ok_or_else(|| {
                    Error::corrupt(format!(
                        "--label-regex {regex} does not match \"{}\"",
                        source.name
                    ))
                })?;
                texts.extend(std::iter::repeat_n(label.as_str(), records.len()));
            }
            (chunk.columns.labels, chunk.columns.classes) = (Some(Labels::from_texts(texts)), None);
            chunk.schema.labelled = true;
        }
        if let Some(classes) = &self.classes {
            let labels = chunk.columns.labels.as_ref().ok_or_else(|| {
                Error::option("--classes needs labels, and these records have none")
                    .with_hint("give them labels with --label-column or --label-regex")
            })?;
            let ids = labels.ids(classes);
            let kept: Vec<_> = (0..ids.len()).filter(|&record| ids[record] >= 0).collect();
            chunk.tally.left_out += (ids.len() - kept.len()) as u64;
            if kept.len() < ids.len() {
                chunk.keep(&kept)?;
            }
            chunk.columns.classes = Some(classes.clone());
        }
        Ok(())
    }

    /// Resizes, casts and flattens. `first_record` is the chunk's position in its file.
    pub fn convert(&self, chunk: &mut Chunk, first_record: u64) -> Result<()> {
        if let Some(side) = self.resize {
            resize::resize(chunk, side)?;
        }
        if let Some(dtype) = self.dtype.filter(|&dtype| dtype != chunk.schema.dtype) {
            let values = chunk.take_values()?;
            let (schema, columns) = (&chunk.schema, &chunk.columns);
            let record_of = |value: usize| {
                let mut end = 0;
                let passes = |&record: &usize| {
                    end += schema.values_in(columns, record..record + 1);
                    end > value
                };
                first_record + (0..columns.len).find(passes).unwrap_or(0) as u64
            };
            chunk.data = Data::Owned(cast(&values, dtype, &mut chunk.tally, record_of)?);
            chunk.schema.dtype = dtype;
        }
        if self.flatten {
            chunk.schema.shape =
                chunk.schema.width().map_or(Shape::Varying(1), |w| Shape::Fixed(vec![w]));
            if let Some(shapes) = &mut chunk.columns.shapes {
                let cells =
                    (0..chunk.columns.len).map(|record| shapes.size(record) as i64).collect();
                *shapes = Table { width: 1, cells };
            }
        }
        Ok(())
    }
}
