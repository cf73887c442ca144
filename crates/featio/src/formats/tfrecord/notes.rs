//! What a feature cannot say about itself. featio adds it to a file's first example, as JSON.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::example::{Example, Feature};
use crate::base::error::Result;
use crate::base::names::NameDecoder;
use crate::base::values::Dtype;
use crate::format::kit::stored::DATA;
use crate::format::kit::stored::column::{ID, LABEL, SHAPE, SOURCE};
use crate::records::{Classes, product};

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

    /// The form of a feature of `example`. That of a field is noted, and the shape of `data` may be
    /// stated beside it.
    pub fn form(&self, example: &Example, name: &str, feature: &Feature) -> Result<Option<Form>> {
        let Some((dtype, own)) = feature.form() else { return Ok(None) };
        if let Some(Some((noted, shape))) = self.fields.get(name) {
            let is_bytes = feature.strings().len() == 1;
            let len = product(shape).saturating_mul(if is_bytes { noted.size() } else { 1 });
            return Ok(Some(if own == [len] { (*noted, shape.clone()) } else { (dtype, own) }));
        }
        let stated = if name == DATA { example.once(SHAPE)? } else { None };
        let sizes = stated.as_ref().and_then(Feature::integers);
        let sizes: Option<Vec<usize>> =
            sizes.and_then(|sizes| sizes.iter().map(|&size| size.try_into().ok()).collect());
        Ok(Some((dtype, sizes.filter(|sizes| product(sizes) == product(&own)).unwrap_or(own))))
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
