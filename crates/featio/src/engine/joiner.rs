//! The chunks of many files as the records of one array.

use std::sync::Arc;

use super::{Decoding, Mode, Outcome, Plan, SharedArray};
use crate::base::error::{Error, ErrorKind, Result, Warning};
use crate::base::options::OnError;
use crate::records::{Chunk, Schema};
use crate::source::Disk;
use crate::transform::Reshape;

pub struct Joiner {
    plan: Arc<Plan>,
    pass: Decoding,
    several: bool,
    /// The first file, and the schema that it sets for the rest.
    first: Option<(usize, Schema)>,
    reshape: Option<Reshape>,
}

/// The error for a file whose records differ from those of an earlier one.
pub fn mismatch(
    plan: &Plan,
    (first, expected): (usize, &Schema),
    file: usize,
    found: &Schema,
) -> Error {
    let hint = if expected.shape == found.shape && expected.labelled == found.labelled {
        "give all one type with --dtype"
    } else {
        "pick files that are alike with --glob or --layer"
    };
    Error::corrupt(format!("holds {found}, but {} holds {expected}", plan.file(first).entry.shown))
        .in_file(&plan.file(file).entry.shown)
        .with_hint(hint)
}

impl Joiner {
    /// All sound files of a plan.
    pub fn new(plan: &Arc<Plan>, mode: Mode) -> Result<Self> {
        let mut warnings = Vec::new();
        let mut joiner =
            Self::of(plan, plan.sound_files(&mut warnings)?, mode, plan.options.threads)?;
        joiner.pass.log.warnings = warnings;
        Ok(joiner)
    }

    pub fn of(
        plan: &Arc<Plan>,
        files: Vec<usize>,
        mode: Mode,
        threads: Option<usize>,
    ) -> Result<Self> {
        let count_values = || {
            plan.keep_streams(&files);
            let mut values = 0;
            let count =
                |outcome: Outcome| outcome.result.map(|chunk| values += chunk.value_count());
            Decoding::new(plan, files.clone(), Mode::Skim).run_all(count)?;
            Ok(values)
        };
        let reshape = Reshape::new(&plan.options, count_values)
            .map_err(|error| Self::blame_inputs(plan, error))?;
        let several = files.len() > 1;
        let mut pass = Decoding::new(plan, files, mode);
        pass.threads = threads;
        Ok(Self { plan: plan.clone(), pass, several, first: None, reshape })
    }

    fn blame_inputs(plan: &Plan, error: Error) -> Error {
        if error.is_about_one_file() { error.in_file(&plan.selection.listing.first) } else { error }
    }

    /// Runs up to `most` tasks, and says whether all records have been delivered. After `--shape`,
    /// a chunk's values may end inside a record that the next chunk completes.
    pub fn run(
        &mut self,
        most: usize,
        array: Option<&SharedArray>,
        mut sink: impl FnMut(Chunk, Option<(Arc<Disk>, u64)>) -> Result<()>,
    ) -> Result<bool> {
        let Self { plan, first, reshape, several, .. } = self;
        let over = self.pass.run(most, array, |Outcome { file, origin, result, .. }| {
            let mut chunk = result.map_err(|error| {
                let can_skip =
                    *several && plan.options.on_error == OnError::Fail && error.hint().is_none();
                if can_skip && error.kind() == ErrorKind::Corrupt {
                    return error.with_hint("use [--on-error skip] to leave this file out");
                }
                error
            })?;
            let dtype = first.as_ref().map_or(chunk.schema.dtype, |(_, schema)| schema.dtype);
            if let Some(reshape) = reshape.as_mut().filter(|_| dtype == chunk.schema.dtype) {
                reshape.apply(&mut chunk).map_err(|e| e.in_file(&plan.file(file).entry.shown))?;
            }
            let (first, expected) = first.get_or_insert_with(|| (file, chunk.schema.clone()));
            if *expected != chunk.schema {
                return Err(mismatch(plan, (*first, expected), file, &chunk.schema));
            }
            sink(chunk, origin)
        })?;
        if over {
            let log = &mut self.pass.log;
            log.warnings.extend(Warning::outside_classes(std::mem::take(&mut log.left_out)));
            let whole = self.reshape.as_ref().map_or(Ok(()), Reshape::finish);
            whole.map_err(|error| Self::blame_inputs(&self.plan, error))?;
        }
        Ok(over)
    }

    /// Delivers all records, and returns the warnings.
    pub fn run_all(mut self, mut sink: impl FnMut(Chunk) -> Result<()>) -> Result<Vec<Warning>> {
        self.run(usize::MAX, None, |chunk, _| sink(chunk))?;
        Ok(self.take_warnings())
    }

    pub fn take_warnings(&mut self) -> Vec<Warning> {
        std::mem::take(&mut self.pass.log.warnings)
    }
}
