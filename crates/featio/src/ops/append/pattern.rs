//! What all batches of a writer have in common.

use crate::base::error::{Error, Result};
use crate::base::wording::{listed, tuple};
use crate::records::{Annotations, Chunk, ColumnNames, Schema, SmallArray};

pub struct Pattern {
    pub schema: Schema,
    /// What describes each record, in words and in order.
    annotations: Vec<String>,
    names: Option<ColumnNames>,
    /// The shape of a record's target, if the labels are known to be numbers.
    target: Option<Vec<usize>>,
    /// Unknown for stored parts, which are their own sources if they name none.
    has_sources: Option<bool>,
}

fn target_shape(annotations: &Annotations) -> Option<Vec<usize>> {
    match annotations.slice(0..annotations.len.min(1)).targets()? {
        SmallArray::Numbers(shape, _) => Some(shape[1..].to_vec()),
        SmallArray::Strings(_) => None,
    }
}

impl Pattern {
    /// That of records which were read from a part.
    pub fn of_stored(chunk: &Chunk) -> Self {
        Self { has_sources: None, target: target_shape(&chunk.annotations), ..Self::of(chunk) }
    }

    pub fn of(chunk: &Chunk) -> Self {
        let describe = |(name, array): &(String, SmallArray)| match array {
            SmallArray::Numbers(shape, values) => {
                format!("the field \"{name}\" of {} {}", values.dtype(), tuple(&shape[1..]))
            }
            SmallArray::Strings(_) => format!("the field \"{name}\" of strings"),
        };
        let own = &chunk.annotations;
        let mut annotations: Vec<_> = own.fields.iter().map(describe).collect();
        annotations.extend(own.ids.as_ref().map(|_| "ids".to_owned()));
        annotations.sort();
        let has_sources = Some(!own.sources.is_empty());
        let target = own.target_type.and_then(|_| target_shape(own));
        let (schema, names) = (chunk.schema.clone(), own.names.clone());
        Self { schema, annotations, names, target, has_sources }
    }

    /// Fails unless a `batch` is like the earlier ones, whose pattern this is.
    pub fn require_alike(&self, batch: &Self) -> Result<()> {
        let all = |items: &[String], nothing: &str| match items {
            [] => nothing.to_owned(),
            _ => listed(items, 12),
        };
        let (found, expected) = if self.schema != batch.schema {
            (batch.schema.to_string(), self.schema.to_string())
        } else if self.annotations != batch.annotations {
            let describe = |own: &Self| all(&own.annotations, "no ids or fields");
            (describe(batch), describe(self))
        } else if let (Some(ours), Some(theirs)) = (&self.target, &batch.target)
            && ours != theirs
        {
            (format!("targets of shape {}", tuple(theirs)), format!("the shape {}", tuple(ours)))
        } else if self.names != batch.names {
            let describe = |own: &Self| all(own.names.as_deref().unwrap_or_default(), "no names");
            (format!("columns with {}", describe(batch)), describe(self))
        } else if self.has_sources.is_some() && self.has_sources != batch.has_sources {
            let describe = |own: &Self| if own.has_sources == Some(true) { "some" } else { "no" };
            (format!("{} sources", describe(batch)), format!("{} sources", describe(self)))
        } else {
            return Ok(());
        };
        Err(Error::option(format!(
            "this batch has {found}, but the earlier ones have {expected}, so it was not added"
        )))
    }
}
