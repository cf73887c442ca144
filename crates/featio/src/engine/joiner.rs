//! The chunks of many files as the records of one array.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::partial::PartialAnnotations;
use super::{Decoding, Mode, Outcome, Plan, SharedArray};
use crate::base::error::{Error, ErrorKind, Result, Warning};
use crate::base::options::OnError;
use crate::format::Format;
use crate::records::{Chunk, Schema};
use crate::source::Disk;
use crate::transform::{Reshape, RowRange};

pub struct Joiner {
    decoding: Decoding,
    steps: OrderedSteps,
    /// Whether it reads all that the plan has, and so has the last word on the list of labels.
    is_whole: bool,
}

/// The first file that gave records, which sets the pattern for the rest.
struct First {
    file: usize,
    format: &'static Format,
    schema: Schema,
}

/// What must be done to the chunks one after the other.
struct OrderedSteps {
    plan: Arc<Plan>,
    has_several_files: bool,
    first: Option<First>,
    reshape: Option<Reshape>,
    rows: Option<RowRange>,
    /// A chunk of which nothing is wanted. It gives the result its schema if no other comes.
    spare: Option<Chunk>,
    delivered_any: bool,
    /// `None` if only the records' number and shape are read.
    partial: Option<PartialAnnotations>,
    /// The records that were cut anew so far.
    reshaped: usize,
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

fn blame_inputs(plan: &Plan, error: Error) -> Error {
    if error.is_about_one_file() { error.in_file(&plan.selection.listing.first) } else { error }
}

impl OrderedSteps {
    fn with_skip_hint(&self, error: Error) -> Error {
        let can_skip = self.has_several_files && self.plan.options.on_error == OnError::Fail;
        if can_skip && error.hint().is_none() && error.kind() == ErrorKind::Corrupt {
            return error.with_hint("use [--on-error skip] to leave this file out");
        }
        error
    }

    /// Fails unless a chunk of `file` is like those before it.
    fn require_alike(
        &mut self,
        file: usize,
        format: &'static Format,
        schema: &Schema,
    ) -> Result<()> {
        let first =
            self.first.get_or_insert_with(|| First { file, format, schema: schema.clone() });
        if first.format.family != format.family {
            let shown = |file: usize| &self.plan.file(file).entry.shown;
            let cause = format!(
                "it is {}, but {} is {}, so they cannot form one array",
                format.name,
                shown(first.file),
                first.format.name
            );
            return Err(Error::corrupt(cause).in_file(shown(file)).with_hint(
                "pick files that are alike with --glob, or read all one way with --from",
            ));
        }
        if first.schema != *schema {
            return Err(mismatch(&self.plan, (first.file, &first.schema), file, schema));
        }
        Ok(())
    }

    /// The chunk as it is to be delivered, if it is.
    fn apply(
        &mut self,
        file: usize,
        format: &'static Format,
        result: Result<Chunk>,
    ) -> Result<Option<Chunk>> {
        let mut chunk = result.map_err(|error| self.with_skip_hint(error))?;
        // A file that the list of labels leaves out may hold anything.
        let is_left_out =
            self.plan.options.labels.is_some() && chunk.annotations.sources.is_empty();
        let dtype = self.first.as_ref().map_or(chunk.schema.dtype, |first| first.schema.dtype);
        if let Some(partial) = &mut self.partial {
            partial.note_read(&chunk.annotations);
        }
        if let Some(reshape) = self.reshape.as_mut().filter(|_| dtype == chunk.schema.dtype) {
            reshape
                .apply(&mut chunk)
                .map_err(|error| error.in_file(&self.plan.file(file).entry.shown))?;
            self.plan.listed_ids.iter().try_for_each(|ids| ids.give(&mut chunk, self.reshaped))?;
            self.reshaped += chunk.annotations.len;
        }
        if !is_left_out {
            self.require_alike(file, format, &chunk.schema)?;
        }
        let is_in_range = self.rows.as_mut().map_or(Ok(true), |rows| rows.apply(&mut chunk))?;
        if is_left_out || !is_in_range {
            self.spare = Some(chunk);
            return Ok(None);
        }
        self.delivered_any = true;
        if let Some(partial) = &mut self.partial {
            partial.note_delivered(&chunk.annotations);
        }
        Ok(Some(chunk))
    }

    /// Checks the whole, and gives the spare chunk if nothing was delivered.
    fn finish(&mut self, warnings: &mut Vec<Warning>) -> Result<Option<Chunk>> {
        if !self.rows.as_ref().is_some_and(RowRange::is_complete) {
            let whole = self.reshape.as_ref().map_or(Ok(()), Reshape::finish);
            whole.map_err(|error| blame_inputs(&self.plan, error))?;
            let listed = self.plan.listed_ids.as_ref().filter(|_| self.reshape.is_some());
            listed.map_or(Ok(()), |ids| ids.check_count(self.reshaped))?;
        }
        let cause = match self.reshape {
            Some(_) => "--shape cuts the records anew",
            None => "the files differ in that",
        };
        warnings.extend(self.partial.iter().flat_map(|partial| partial.warnings(cause)));
        warnings.extend(self.rows.as_ref().and_then(RowRange::shortfall));
        Ok(self.spare.take().filter(|_| !self.delivered_any))
    }
}

impl Joiner {
    /// All sound files of a plan.
    pub fn new(plan: &Arc<Plan>, mode: Mode) -> Result<Self> {
        let mut warnings = Vec::new();
        let files = plan.sound_files(&mut warnings)?;
        let mut joiner = Self::of(plan, files, mode, plan.options.threads)?;
        joiner.decoding.log.warnings = warnings;
        Ok(Self { is_whole: true, ..joiner })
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
        let reshape =
            Reshape::new(&plan.options, count_values).map_err(|error| blame_inputs(plan, error))?;
        let rows = RowRange::new(&plan.options, reshape.as_ref())?;
        let has_several_files = files.len() > 1;
        let mut decoding = Decoding::new(plan, files, mode);
        decoding.use_threads(threads);
        // Which records come first is known without reading them only if all are kept as they are.
        if let Some(rows) =
            rows.as_ref().filter(|_| plan.transform.keeps_all() && plan.options.resize.is_none())
        {
            decoding.pass_over(rows.unwanted());
        }
        let steps = OrderedSteps {
            plan: plan.clone(),
            has_several_files,
            first: None,
            reshape,
            rows,
            spare: None,
            delivered_any: false,
            partial: (mode != Mode::Skim).then(PartialAnnotations::default),
            reshaped: 0,
        };
        Ok(Self { decoding, steps, is_whole: false })
    }

    /// Runs up to `most` tasks, and says whether all records have been delivered. After `--shape`,
    /// a chunk's values may end inside a record that the next chunk completes. An array cannot be
    /// used with `--rows`, since values are in it before it is known whether they are wanted.
    pub fn run(
        &mut self,
        most: usize,
        array: Option<&SharedArray>,
        mut sink: impl FnMut(Chunk, Option<(Arc<Disk>, u64)>) -> Result<()>,
    ) -> Result<bool> {
        let Self { decoding, steps, is_whole } = self;
        let is_satisfied = decoding.is_satisfied.clone();
        let is_over =
            decoding.run(most, array, |Outcome { file, format, origin, result, .. }| {
                let chunk = steps.apply(file, format, result)?;
                if steps.rows.as_ref().is_some_and(RowRange::is_complete) {
                    is_satisfied.store(true, Ordering::Relaxed);
                }
                chunk.map_or(Ok(()), |chunk| sink(chunk, origin))
            })?;
        if is_over {
            let warnings = &mut decoding.log.warnings;
            if *is_whole {
                warnings.extend(steps.plan.closing_warnings()?);
            }
            steps.finish(warnings)?.map_or(Ok(()), |chunk| sink(chunk, None))?;
        }
        Ok(is_over)
    }

    /// Delivers all records, and returns the warnings.
    pub fn run_all(mut self, mut sink: impl FnMut(Chunk) -> Result<()>) -> Result<Vec<Warning>> {
        self.run(usize::MAX, None, |chunk, _| sink(chunk))?;
        Ok(self.take_warnings())
    }

    pub fn take_warnings(&mut self) -> Vec<Warning> {
        std::mem::take(&mut self.decoding.log.warnings)
    }
}
