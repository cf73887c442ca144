//! What an array's records are, and how they fall into pieces.

use std::ops::Range;
use std::sync::Arc;

use super::strided::Blocked;
use crate::format::AnyRows;
use crate::records::*;

/// A source that a container names.
pub fn stored_source(name: &str, prefix: Option<&str>) -> Arc<Source> {
    Source::named(prefix.map_or_else(|| name.to_owned(), |prefix| format!("{prefix}/{name}")))
}

/// What an array's records are, and their annotations.
pub struct RecordLayout {
    pub schema: Schema,
    pub annotations: Annotations,
}

impl RecordLayout {
    pub fn set_labels(&mut self, labels: Labels) {
        self.annotations.labels = Some(labels);
        self.annotations.classes = None;
        self.annotations.target_type = None;
        self.schema.labelled = true;
    }

    /// Reads any of the records from their array. The chunks have no annotations but their shapes.
    pub fn any_rows(&self, array: Blocked) -> AnyRows {
        let schema = self.schema.clone().labelled(false);
        let shapes = self.annotations.shapes.clone();
        let mut starts = vec![0];
        for (own, record) in
            shapes.iter().flat_map(|own| (0..self.annotations.len).map(move |at| (own, at)))
        {
            starts.push(starts[record] + own.size(record));
        }
        // In an array of one axis, records of any shape lie end to end.
        let rows_in_record = if array.shape().len() == 1 { schema.width().unwrap_or(0) } else { 1 };
        Arc::new(move |records| {
            let row_of =
                |record| if shapes.is_some() { starts[record] } else { record * rows_in_record };
            let values = array.read_rows(row_of(records.start)..row_of(records.end))?;
            let shapes = shapes.as_ref().map(|own| own.take(records.clone()));
            let annotations = Annotations { shapes, ..Annotations::new(records.len()) };
            Ok(Chunk::new(schema.clone(), Data::Owned(values), annotations))
        })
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
