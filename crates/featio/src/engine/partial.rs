//! Ids and fields that only some records have, and that the result therefore lacks.

use indexmap::IndexMap;

use crate::base::error::Warning;
use crate::records::{Annotations, FRAMES, SmallArray};

/// Each thing that some records have, with a field's form, and whether all so far have kept it.
#[derive(Default)]
pub struct PartialAnnotations {
    ids: Option<bool>,
    fields: IndexMap<String, (SmallArray, bool)>,
    has_records: bool,
}

impl PartialAnnotations {
    /// Notes what records have as they are read.
    pub fn note_read(&mut self, read: &Annotations) {
        let is_first = !self.has_records;
        if read.ids.is_some() {
            self.ids.get_or_insert(is_first);
        }
        // A clip's frame only repeats the name of its source, and a name that starts with NUL is
        // the engine's own.
        let is_news = |name: &str| name != FRAMES && !name.starts_with('\0');
        for (name, field) in read.fields.iter().filter(|(name, _)| is_news(name)) {
            if !self.fields.contains_key(name) {
                self.fields.insert(name.clone(), (field.take(0..0), is_first));
            }
        }
    }

    /// Notes what records have as they are delivered.
    pub fn note_delivered(&mut self, delivered: &Annotations) {
        if delivered.is_empty() {
            return;
        }
        self.has_records = true;
        self.ids = self.ids.map(|is_kept| is_kept && delivered.ids.is_some());
        for (name, (form, is_kept)) in &mut self.fields {
            *is_kept &= delivered.field(name).is_some_and(|field| field.is_like(form));
        }
    }

    /// `cause` says why records may lack something.
    pub fn warnings(&self, cause: &'static str) -> impl Iterator<Item = Warning> {
        let ids = (self.ids == Some(false)).then(|| "the ids".to_owned());
        let fields = self.fields.iter().filter(|(_, (_, is_kept))| !is_kept);
        let lost = ids.into_iter().chain(fields.map(|(name, _)| format!("the field \"{name}\"")));
        lost.map(move |what| {
            Warning::new("partial-annotations", phrase!("left out {}, since ", what).then(cause))
        })
    }
}
