//! Summing up what inputs hold, reading as little as possible.

mod arrays;
mod files;
mod kinds;

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;

pub use self::arrays::ArraySummary;
use self::arrays::{Listed, has_named_arrays};
pub use self::files::{FileInfo, FileList};
pub use self::kinds::Kind;
use self::kinds::KindSummary;
use super::whole::{Whole, not_by_name};
use crate::base::error::{Result, Warning};
use crate::base::options::{ReadOptions, WriteOptions, options};
use crate::base::warning::merged;
use crate::base::wording::counted;
use crate::engine::{Decoding, Joiner, Mode, Outcome, Plan};
use crate::format::Format;
use crate::format::kit::container::ArrayInfo;
use crate::output::{Lists, Output};
use crate::records::{Annotations, Chunk, Schema};
use crate::select::FileKind;
use crate::source::Input;

/// What inputs hold.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Info {
    /// The only kind, if there is just one. In JSON its fields stand at the top.
    #[serde(flatten)]
    only: Option<Kind>,
    /// The number of data files, where the only kind does not give it.
    #[serde(rename = "files", skip_serializing_if = "Option::is_none")]
    all_files: Option<usize>,
    /// The format, where no kind gives it.
    #[serde(rename = "format", skip_serializing_if = "Option::is_none")]
    container_format: Option<String>,
    /// The arrays of the first container among the inputs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arrays: Option<Vec<ArraySummary>>,
    /// That container.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arrays_of: Option<String>,
    /// Each layer, format and record shape.
    pub kinds: Vec<Kind>,
    /// The size of the data files, with zip members counted unpacked.
    pub bytes: u64,
    /// The number of files that are not data.
    pub passed_over: usize,
    /// What came up.
    pub warnings: Vec<Warning>,
}

/// What the files have given so far.
struct Survey<'a> {
    plan: &'a Arc<Plan>,
    stats: bool,
    kinds: IndexMap<(FileKind, Schema), KindSummary>,
    /// Containers of several arrays, among which no option chooses.
    undecided: Vec<usize>,
}

impl Survey<'_> {
    fn add(&mut self, file: usize, format: &'static Format, chunk: Chunk) -> Result<()> {
        let kind = FileKind { family: format.family, ..self.plan.file(file).kind() };
        let summary = self
            .kinds
            .entry((kind, chunk.schema.clone()))
            .or_insert_with(|| KindSummary::new(format));
        if summary.files.last() != Some(&file) {
            summary.files.push(file);
        }
        summary.add(chunk, self.stats)
    }

    fn read(&mut self, files: Vec<usize>) -> Result<Vec<Warning>> {
        let plan = self.plan;
        let options = &plan.options;
        let mode = if self.stats { Mode::Decode } else { Mode::Skim };
        if needs_one_array(options) {
            let joiner = Joiner::of(plan, files.clone(), mode, options.threads)?;
            let warnings =
                joiner.run_all(|chunk| self.add(files[0], plan.file(files[0]).format, chunk))?;
            self.kinds[0].files = files;
            return Ok(warnings);
        }

        Decoding::new(plan, files, mode).run_all(
            |Outcome { file, format, result, .. }| match result {
                Err(error) if error.is_undecided() && may_be_undecided(options) => {
                    self.undecided.push(file);
                    Ok(())
                }
                Ok(chunk) if options.labels.is_some() && chunk.annotations.sources.is_empty() => {
                    Ok(())
                }
                result => self.add(file, format, result?),
            },
        )
    }
}

/// These options count through all files, so the files must form one array.
fn needs_one_array(options: &ReadOptions) -> bool {
    options.shape.is_some() || options.rows.is_some()
}

fn may_be_undecided(options: &ReadOptions) -> bool {
    options.key.is_none() && options.label_key.is_none() && !needs_one_array(options)
}

fn summarise(plan: &Arc<Plan>, stats: bool) -> Result<Info> {
    plan.require_all_parts()?;
    let mut warnings = Vec::new();
    let files = plan.sound_files(&mut warnings)?;
    let bytes = files.iter().map(|&file| plan.file(file).entry.size).sum();
    let container = files.iter().copied().find(|&file| has_named_arrays(plan, file));
    plan.keep_streams(container.as_slice());
    let mut survey = Survey { plan, stats, kinds: IndexMap::new(), undecided: Vec::new() };
    // A lone container is listed first, since that shows whether it has any records to go through.
    let is_lone = files.len() == 1 && !stats && may_be_undecided(&plan.options);
    let lone =
        container.filter(|_| is_lone).map_or(Ok(None), |file| Listed::with_choice(plan, file))?;
    match lone {
        Some((_, true)) => survey.undecided = files,
        _ => warnings.extend(survey.read(files)?),
    }
    warnings.extend(plan.closing_warnings()?);
    let Survey { kinds, undecided, .. } = survey;
    // For a single file, the list of its arrays says all that the two remarks would.
    if plan.selection.is_one_file() {
        warnings.retain(|warning| warning.kind != "unused-arrays");
    } else if !undecided.is_empty() {
        let verb = if undecided.len() == 1 { "holds" } else { "hold" };
        let files = counted(undecided.len(), "file");
        warnings.push(Warning::note(
            "several-arrays",
            phrase!("{} {} several arrays; --key picks one", files, verb),
        ));
    }
    let kinds: Vec<_> = kinds
        .into_iter()
        .map(|((_, schema), summary)| summary.into_kind(plan, &schema, stats))
        .collect::<Result<_>>()?;
    let only = kinds.first().filter(|_| kinds.len() == 1 && undecided.is_empty()).cloned();
    let listed = undecided.first().copied().or(container);
    let mut of_names = Vec::new();
    let whole = listed.filter(|_| stats).map(|file| Whole::of_file(plan, file, &plan.options));
    let arrays = match (whole.transpose()?.flatten(), listed) {
        (Some(whole), _) => Some(arrays::of_whole(&whole, true, &mut of_names)?),
        (None, Some(file)) if has_named_arrays(plan, file) => {
            let Listed { arrays, warning } =
                lone.map_or_else(|| Listed::of_file(plan, file), |(own, _)| Ok(own))?;
            of_names.extend(warning);
            Some(arrays.into_iter().map(Into::into).collect())
        }
        _ => None,
    };
    of_names.retain(|warning| !warnings.contains(warning));
    warnings.extend(of_names);
    let file_count = undecided.len() + kinds.iter().map(|kind| kind.files).sum::<usize>();
    Ok(Info {
        all_files: only.is_none().then_some(file_count),
        container_format: listed
            .filter(|_| kinds.is_empty())
            .map(|file| plan.file(file).format.name.into()),
        arrays,
        arrays_of: listed.map(|file| plan.file(file).entry.shown.clone()),
        only,
        kinds,
        bytes,
        passed_over: plan.selection.passed_over.len(),
        warnings: merged(warnings),
    })
}

/// The arrays that `--arrays` and `--rename` ask for, without any records.
fn summarise_whole(whole: &Whole, stats: bool) -> Result<Info> {
    let plan = &whole.container.plan;
    let mut warnings = [plan.warnings(), whole.warnings()].concat();
    let arrays = arrays::of_whole(whole, stats, &mut warnings)?;
    Ok(Info {
        only: None,
        all_files: Some(plan.selection.files.len()),
        container_format: Some(plan.file(0).format.name.into()),
        arrays: Some(arrays),
        arrays_of: Some(whole.shown().into()),
        kinds: Vec::new(),
        bytes: plan.selection.files.iter().map(|file| file.entry.size).sum(),
        passed_over: plan.selection.passed_over.len(),
        warnings: merged(warnings),
    })
}

/// Goes through all records for their labels, and writes the lists that `options` names.
fn write_lists(plan: &Arc<Plan>, options: &WriteOptions) -> Result<()> {
    let guard = plan.guard(options.force);
    let mut lists = Lists::create(options, &Output::stdout(), None, &guard)?;
    let mut all = Annotations::default();
    Joiner::new(plan, Mode::Index)?.run_all(|chunk| all.try_append(&chunk.annotations))?;
    lists.write(&all)?;
    lists.into_commit()?.run(&guard)
}

options! {
    /// What [`info`](ReadOptions::info) does beside reading headers. A `bool` stands for `stats`.
    InfoOptions {
        /// Read all values, for their range, mean, zeros, NaN and counts per class. A container of
        /// several arrays gets them for each.
        stats: bool = All("stats"),
        /// Also write each record's label to this file, one a line.
        labels_out: Option<PathBuf> = All("labels-out" "FILE"),
        /// Also write the class list to this file, one a line.
        classes_out: Option<PathBuf> = All("classes-out" "FILE"),
        /// Replace those files if they exist.
        force: bool = All("force"),
    }
}

impl From<bool> for InfoOptions {
    fn from(stats: bool) -> Self {
        Self::new().stats(stats)
    }
}

impl ReadOptions {
    /// Sums up the inputs.
    ///
    /// ```
    /// let table = featio::Input::from_reader("table.csv", &b"x,y\n1,2\n3,4\n5,6\n"[..]);
    /// let info = featio::ReadOptions::new().info([table], false)?;
    /// assert_eq!(info.kinds[0].shape, [3, 2]);
    /// # Ok::<(), featio::Error>(())
    /// ```
    pub fn info(
        &self,
        inputs: impl IntoIterator<Item = impl Into<Input>>,
        options: impl Into<InfoOptions>,
    ) -> Result<Info> {
        let InfoOptions { stats, labels_out, classes_out, force } = options.into();
        let has_lists = labels_out.is_some() || classes_out.is_some();
        match self.asks_for_whole() {
            true if labels_out.is_some() => return Err(not_by_name("labels-out")),
            true if classes_out.is_some() => return Err(not_by_name("classes-out")),
            true => return summarise_whole(&Whole::asked_for(inputs, self)?, stats),
            false => {}
        }
        let plan = Arc::new(match has_lists || needs_one_array(self) {
            true => Plan::for_one_array(inputs, self)?,
            false => Plan::new(inputs, self)?,
        });
        if !has_lists {
            return summarise(&plan, stats);
        }
        plan.keep_streams(&plan.files());
        let info = summarise(&plan, stats)?;
        let lists = WriteOptions { labels_out, classes_out, force, ..WriteOptions::new() };
        write_lists(&plan, &lists).map(|()| info)
    }

    /// The arrays of a container, without reading their values.
    pub fn arrays(&self, input: impl Into<Input>) -> Result<Vec<ArrayInfo>> {
        self.open(input)?.list()
    }

    /// The size of the inputs' data files, from which to choose a number of shards. No records are
    /// read.
    pub fn input_bytes(&self, inputs: impl IntoIterator<Item = impl Into<Input>>) -> Result<u64> {
        Ok(Plan::for_one_array(inputs, self)?.total_bytes())
    }
}
