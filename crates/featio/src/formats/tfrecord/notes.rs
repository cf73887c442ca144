//! What a feature cannot say about itself. featio adds it to a file's first example, as JSON.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::example::{Example, Feature};
use crate::base::error::Result;
use crate::base::names::NameDecoder;
use crate::base::values::Dtype;
use crate::format::kit::stored::DATA;
use crate::format::kit::stored::column::{ID, LABEL, SOURCE};
use crate::records::Classes;

/// The feature that holds the notes.
pub const NOTES: &str = "featio";

/// The type and shape of a record.
pub type Form = (Dtype, Vec<usize>);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// The class list, if the user fixed one.
    pub classes: Option<Classes>,
    /// The features that are fields, each with its form unless it holds strings.
    pub fields: BTreeMap<String, Option<Form>>,
}

impl Notes {
    pub fn of(first: &Example) -> Result<Self> {
        let parse = |feature: Feature| serde_json::from_slice(feature.strings().first()?).ok();
        Ok(first.once(NOTES)?.and_then(parse).unwrap_or_default())
    }

    /// The feature that holds them, unless there is nothing to note.
    pub fn feature(&self) -> Option<Feature> {
        let json = serde_json::to_vec(self).ok()?;
        (self.classes.is_some() || !self.fields.is_empty()).then(|| Feature::of_string(&json))
    }

    /// Whether a feature stands for a string, and not for the bytes of an array.
    pub fn is_text(&self, name: &str, feature: &Feature, names: &NameDecoder) -> bool {
        match self.fields.get(name) {
            Some(form) => form.is_none(),
            None if [LABEL, ID, SOURCE].contains(&name) => feature.is_strings(),
            None => name != DATA && feature.is_text(names),
        }
    }
}
