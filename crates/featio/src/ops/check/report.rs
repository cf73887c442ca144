//! What a check answers.

use std::fmt;

use serde::Serialize;

use crate::base::error::{Place, write_located};

/// One thing that is wrong, or doubtful.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// `error` or `warning`.
    pub severity: &'static str,
    /// The type of finding, such as `damaged` or `gap`.
    pub kind: &'static str,
    /// The file, folder or video.
    pub file: String,
    /// Where in the file.
    #[serde(flatten)]
    pub place: Place,
    /// What was found.
    pub message: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: ", self.severity)?;
        write_located(f, Some(&self.file), self.place, &self.message)
    }
}

/// The result of a check.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// Whether there are no errors.
    pub ok: bool,
    /// The data files that were checked.
    pub files: usize,
    /// The records that were decoded.
    pub records: usize,
    /// The arrays that were decoded, in the containers that were checked array by array.
    pub arrays: usize,
    /// The files that are not data.
    pub passed_over: usize,
    /// The number of errors.
    pub errors: usize,
    /// The number of warnings.
    pub warnings: usize,
    /// Errors, then warnings.
    pub findings: Vec<Finding>,
    /// The files that were passed over.
    pub unchecked: Vec<Unchecked>,
}

/// A file that a check passed over.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Unchecked {
    /// The file.
    pub file: String,
    /// Why, and the option that would have it read if there is one.
    pub reason: String,
}
