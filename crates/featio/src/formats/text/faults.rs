//! The bad lines of a piece, gathered so that `check` states each cause once.

use indexmap::IndexMap;

use crate::base::error::{Error, Place};
use crate::base::wording::counted;
use crate::records::{Cause, Tally};

/// Causes that are listed for one piece.
const MOST_CAUSES: usize = 200;
/// Up to this many slips of one kind are listed one by one. More are a trait of the file.
const MOST_STRAYS: usize = 5;

/// A bad line.
pub struct Fault {
    pub error: Error,
    cause: Cause,
    /// Whether its message says all there is to say about other lines with that cause.
    is_general: bool,
}

impl Fault {
    /// A fault in how the file was written, such as a column of words.
    pub fn general(name: &'static str, detail: usize, error: Error) -> Self {
        Self { error, cause: Cause { name, detail }, is_general: true }
    }

    /// A fault that may be a slip in this one line.
    pub fn stray(name: &'static str, detail: usize, error: Error) -> Self {
        Self { is_general: false, ..Self::general(name, detail, error) }
    }

    pub fn at(self, place: Place) -> Self {
        Self { error: self.error.at(place), ..self }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::stray("other", 0, error)
    }
}

/// The lines that have one cause.
#[derive(Default)]
struct Alike {
    first: Vec<Error>,
    count: usize,
    is_general: bool,
}

#[derive(Default)]
pub struct Faults(IndexMap<Cause, Alike, rustc_hash::FxBuildHasher>);

impl Faults {
    pub fn add(&mut self, fault: Fault) {
        if self.0.len() == MOST_CAUSES && !self.0.contains_key(&fault.cause) {
            return;
        }
        let alike = self.0.entry(fault.cause).or_default();
        alike.count += 1;
        alike.is_general = fault.is_general || alike.count > MOST_STRAYS;
        if alike.first.len() < MOST_STRAYS {
            alike.first.push(fault.error);
        }
    }

    /// Lists the faults in the order of their lines.
    pub fn list_in(self, tally: &mut Tally) {
        let mut listed = Vec::new();
        for (cause, Alike { mut first, count, is_general }) in self.0 {
            if !is_general {
                listed.extend(first.into_iter().map(|error| (error, None)));
                continue;
            }
            let mut error = first.swap_remove(0);
            if count > 1 {
                let more = format!(" (and so in at least {})", counted(count - 1, "more line"));
                error = Error::corrupt(error.cause_and_hint().then(more)).at(error.place());
            }
            listed.push((error, Some(cause)));
        }
        listed.sort_by_key(|(error, _)| error.place().line);
        (tally.faults, tally.causes) = listed.into_iter().unzip();
    }
}
