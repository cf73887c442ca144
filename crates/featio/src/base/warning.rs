//! The warnings that travel beside results.

use std::fmt;
use std::ops::Range;

use serde::Serialize;

use super::error::{Error, Place, write_located};
use super::phrase::{Phrase, Spelling};
use super::wording::counted;

/// Something the caller should hear about, although the work was done.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Warning {
    /// A name for what happened, such as `missing-values`. The manual lists them all.
    pub kind: &'static str,
    /// True for a mere remark, such as a title line that was passed over.
    pub note: bool,
    /// The file it concerns.
    pub file: Option<String>,
    /// The first place in that file.
    #[serde(flatten)]
    pub place: Place,
    /// What happened.
    pub message: String,
    /// Where the message names options.
    #[serde(skip)]
    options: Vec<Range<usize>>,
    /// The records that the class list left out, which the warnings of several parts add up.
    #[serde(skip)]
    outside_classes: u64,
}

impl Warning {
    pub(crate) fn new(kind: &'static str, message: impl Into<Phrase>) -> Self {
        let Phrase { text, options } = message.into();
        Self {
            note: false,
            file: None,
            place: Place::default(),
            message: text,
            options,
            kind,
            outside_classes: 0,
        }
    }

    pub(crate) fn note(kind: &'static str, message: impl Into<Phrase>) -> Self {
        Self { note: true, ..Self::new(kind, message) }
    }

    /// Reports that `what` was left out because of `error`.
    pub(crate) fn skipped(what: &str, error: &Error) -> Self {
        let warning =
            Self::new("skipped", Phrase::from(format!("skipped {what}: ")).then(error.cause()));
        Self { file: error.file().map(str::to_owned), ..warning.at(error.place()) }
    }

    /// Reports the records that the class list left out, if there are any.
    pub(crate) fn outside_classes(records: u64) -> Option<Self> {
        (records > 0).then(|| {
            let counted = counted(records, "record");
            let message = format!("left out {counted} with a label outside the classes");
            Self { outside_classes: records, ..Self::new("outside-classes", message) }
        })
    }

    pub(crate) fn at(self, place: Place) -> Self {
        Self { place, ..self }
    }

    pub(crate) fn in_file(self, file: impl fmt::Display) -> Self {
        Self { file: Some(file.to_string()), ..self }
    }

    pub(crate) fn phrase(&self) -> Phrase {
        Phrase { text: self.message.clone(), options: self.options.clone() }
    }

    /// The same warning for another face than the command. See [`Error::spelled`].
    #[must_use]
    pub fn spelled(&self, spelling: Spelling) -> Self {
        Self { message: self.phrase().spelled(spelling), options: Vec::new(), ..self.clone() }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write_located(f, self.file.as_deref(), self.place, &self.message)
    }
}

/// Makes one warning of those that the parts of an input gave about records outside the classes,
/// and drops those that only repeat an earlier one. A warning is kept for each file, but a mere
/// note only for the first.
pub fn merged(warnings: Vec<Warning>) -> Vec<Warning> {
    let mut outside = 0;
    let mut seen = std::collections::HashSet::new();
    let mut kept = Vec::new();
    for warning in warnings {
        if warning.outside_classes > 0 {
            outside += warning.outside_classes;
        } else if (warning.file.is_some() && !warning.note) || seen.insert(warning.message.clone())
        {
            kept.push(warning);
        }
    }
    kept.extend(Warning::outside_classes(outside));
    kept
}
