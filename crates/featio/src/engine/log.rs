//! Adding up what the chunks of each file report, in the order in which they are delivered.

use super::{Outcome, Plan};
use crate::base::error::{Error, Place, Warning};
use crate::base::warning::merged;
use crate::format::kit::sparse::too_large_to_be_dense;
use crate::records::{Chunk, Schema, Tally};

#[derive(Default)]
pub struct WarningLog {
    file: usize,
    tally: Tally,
    /// The schema of the file's first records, and how many records it has given.
    schema: Option<Schema>,
    records: u64,
    /// Records whose labels are not among the classes.
    outside_classes: u64,
    pub warnings: Vec<Warning>,
}

impl WarningLog {
    fn close_file(&mut self, plan: &Plan) {
        let shown = &plan.file(self.file).entry.shown;
        self.warnings
            .extend(std::mem::take(&mut self.tally).summary().map(|own| own.in_file(shown)));
        self.schema = None;
        self.records = 0;
    }

    /// Adds the warnings that sum up all files.
    pub fn close(&mut self, plan: &Plan) {
        self.close_file(plan);
        self.warnings.extend(Warning::outside_classes(std::mem::take(&mut self.outside_classes)));
        self.warnings = merged(std::mem::take(&mut self.warnings));
    }

    /// The error for a chunk whose records are unlike the file's earlier ones.
    fn misfit(&mut self, chunk: &Chunk, plan: &Plan) -> Option<Error> {
        let first = self.records;
        self.records += chunk.annotations.len as u64;
        if chunk.annotations.is_empty() || plan.options.allows_mixed_shapes() {
            return None;
        }
        let expected = self.schema.get_or_insert_with(|| chunk.schema.clone());
        (*expected != chunk.schema).then(|| {
            Error::corrupt(format!(
                "from here on it holds {}, but before that {expected}",
                chunk.schema
            ))
            .at(Place::record(first))
        })
    }

    /// Gives the outcome's errors their file and line.
    pub fn enter(&mut self, outcome: &mut Outcome, plan: &Plan) {
        if outcome.file != self.file {
            self.close_file(plan);
            self.file = outcome.file;
        }
        if let Some(error) = outcome.result.as_ref().ok().and_then(|chunk| self.misfit(chunk, plan))
        {
            outcome.result = Err(error);
        }
        let shown = &plan.file(self.file).entry.shown;
        let from_top = outcome.from_top;
        let forget_line = |place: &mut Place| *place = Place { line: None, column: None, ..*place };
        if let Ok(chunk) = &mut outcome.result {
            self.tally.drop_repeated_faults(&mut chunk.tally);
        }
        let locate = |error: &mut Error| {
            if from_top {
                self.tally.locate(error.place_mut())
            } else {
                forget_line(error.place_mut())
            }
            *error = error.clone().in_file(shown);
        };
        match &mut outcome.result {
            Err(error) => {
                locate(error);
                if outcome.is_made_dense {
                    *error = too_large_to_be_dense(error.clone());
                }
            }
            Ok(chunk) => {
                chunk.tally.faults.iter_mut().for_each(locate);
                if !from_top {
                    chunk.tally.events.iter_mut().for_each(|(.., place)| forget_line(place));
                }
                self.warnings.extend(chunk.tally.warnings.drain(..).map(|own| own.in_file(shown)));
                self.outside_classes += chunk.tally.left_out;
                self.tally.absorb(&chunk.tally, chunk.annotations.len > 0);
            }
        }
    }
}
