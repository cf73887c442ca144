//! What happens to records between decoding and delivery.

mod resample;
mod reshape;
pub(crate) mod resize;

use regex::Regex;

pub(crate) use self::reshape::Reshape;
use crate::base::error::{Error, Result};
use crate::base::options::ReadOptions;
use crate::base::values::Dtype;
use crate::records::{Chunk, Classes, Labels, Schema, Shape, Table};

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
    /// `classes` is the list that the options name, already loaded.
    pub fn new(options: &ReadOptions, classes: Option<Classes>) -> Result<Self> {
        let regex = |pattern: &str| {
            Regex::new(pattern).map_err(|error| {
                let cause = error.to_string();
                let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
                Error::option(phrase!("[--label-regex {}]: {}", pattern, cause))
            })
        };
        if options.resize.is_some_and(|side| !(1..=4096).contains(&side)) {
            return Err(Error::option("--resize takes a side from 1 to 4096"));
        }
        Ok(Self {
            label_regex: options.label_regex.as_deref().map(regex).transpose()?,
            classes,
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
                    Error::corrupt(phrase!(
                        "[--label-regex {}] does not match \"{}\"",
                        regex,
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
        if let Some(dtype) = self.dtype {
            chunk.cast(dtype, first_record)?;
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
