//! What an array's records are, and how they fall into pieces.

use std::ops::Range;
use std::sync::Arc;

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
