//! Streaming inputs into one output, a shard's part, or a folder of outputs.

mod integers;

use std::collections::HashMap;
use std::fs::File;
use std::sync::Arc;

use self::integers::Integers;
use super::folder::{Target, write_each};
use super::shard::write_shard;
use super::videos::{Made, VideoPlan};
use super::whole::{self, Whole};
use crate::base::error::{Error, Result};
use crate::base::options::{Per, ReadOptions, WriteOptions};
use crate::engine::classes::transform_for;
use crate::engine::groups::{Group, Video, Videos};
use crate::engine::{Joiner, Mode, Plan};
use crate::format::Format;
use crate::formats::usual;
use crate::output::{Commit, Output, Writer, Written, format_for, require_place_for_labels};
use crate::source::{Input, split_extension};

impl ReadOptions {
    /// Streams all inputs into one output, or with `per` or `shard` into a folder.
    ///
    /// A container of several arrays is copied array by array, if no option chooses among them and
    /// the output has named arrays too.
    ///
    /// ```
    /// use featio::{Dtype, Input, ReadOptions, WriteOptions};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("table.npy");
    /// let table = Input::from_reader("table.csv", &b"1,2,3\n4,5,6\n"[..]);
    /// let written = ReadOptions::new().dtype(Dtype::U8).convert([table], &path, &WriteOptions::new())?;
    /// assert_eq!(written.shape, Some(vec![2, 3]));
    /// # Ok::<(), featio::Error>(())
    /// ```
    pub fn convert(
        &self,
        inputs: impl IntoIterator<Item = impl Into<Input>>,
        output: impl Into<Output>,
        options: &WriteOptions,
    ) -> Result<Written> {
        let output = output.into();
        let default = self.shard.map(|_| usual::COMPLETE).or(options.per.map(|_| usual::ARRAY));
        let format = format_for(&output, options, default)?;
        let to = Target { output: &output, format, options };
        if self.asks_for_whole() {
            whole::require_fit_for_copy(self, to)?;
            return Whole::asked_for(inputs, self)?.copy(to);
        }
        let plan = Arc::new(plan_for(inputs, self, to)?);
        require_place_for_labels(self, format, options).map_err(|e| e.in_file(output.shown()))?;
        if whole::require_fit_for_copy(self, to).is_ok()
            && let Some(whole) = Whole::if_several(&plan, self)?
        {
            return whole.copy(to);
        }
        match (options.per, self.shard) {
            (Some(_), Some(_)) => Err(Error::option("--per and --shard exclude each other")),
            (None, Some(shard)) => write_shard(&plan, to, shard),
            (Some(Per::File), None) => convert_each(&plan, each_file(&plan, format)?, to),
            (Some(Per::Video), None) => convert_each(&plan, Videos::new(&plan, false)?, to),
            (None, None) => stream(&plan, to, |_| Ok(Commit::default())),
        }
    }
}

fn plan_for(
    inputs: impl IntoIterator<Item = impl Into<Input>>,
    reading: &ReadOptions,
    Target { format, options, .. }: Target,
) -> Result<Plan> {
    let mut reading = ReadOptions {
        sources_may_differ: options.per == Some(Per::Video),
        keeps_files_apart: options.per == Some(Per::File),
        carries_other_columns: format.holds_fields && options.layout.is_none(),
        ..reading.clone()
    };
    let mut plan = Plan::unmeasured(inputs, &reading)?;
    // Text is parsed straight to the one type that the format holds, so that it is rounded once.
    let is_text = plan.selection.files.iter().all(|file| file.format.parses);
    if is_text && reading.dtype.is_none() && format.dtype.is_some() {
        reading.dtype = format.dtype;
        reading.dtype_is_implied = true;
        plan = Plan::of_selection(plan.selection, transform_for(&reading)?, &reading)?;
    }
    // With an output for each file, they need not be of one kind.
    if reading.keeps_files_apart { plan.measured() } else { plan.of_one_array()?.measured() }
}

/// This names a whole command, which is spelt alike for the users of every face.
const LIST_LABELS: &str = "use gb2312-1, or list the labels with `featio info --classes-out FILE`";

/// Writes one output. For `last`, see [`Writer::finish_with`].
pub(super) fn stream(
    plan: &Arc<Plan>,
    to: Target,
    last: impl FnOnce(Option<&File>) -> Result<Commit>,
) -> Result<Written> {
    let guard = plan.guard(to.options.force);
    let mut writer = Writer::new(to.output, to.format, to.options, &guard, plan.origin())?;
    let mut warnings = Vec::new();
    let mut files = plan.sound_files(&mut warnings)?;
    if to.options.layout.is_some() {
        files = plan.videos(&files).into_iter().flat_map(|video| video.files).collect();
    }
    let needs_classes = plan.options.shard.is_some() && plan.transform.classes.is_none();
    let (integers, mut is_doubtful) = (Integers::new(plan), false);
    let joiner = Joiner::of(plan, files.clone(), Mode::Decode, plan.options.threads)?;
    warnings.extend(joiner.run_all(|chunk| {
        if needs_classes && chunk.schema.labelled {
            let cause = "shards of labelled data need --classes, so that their ids agree";
            return Err(Error::option(cause).with_hint(LIST_LABELS.to_owned()));
        }
        is_doubtful |= integers.may_be_rounded_in(&chunk);
        writer.push(&chunk)
    })?);
    if is_doubtful {
        integers.require_unchanged(|wide, check| {
            Joiner::of(wide, files, Mode::Decode, plan.options.threads)?.run_all(check)
        })?;
    }
    warnings.extend(plan.closing_warnings()?);
    Ok(writer.finish_with(last)?.0.after(warnings))
}

/// The extension of the output that is made from an input file. A clip's is its layer, which a copy
/// keeps.
fn extension_for<'a>(plan: &'a Plan, file: usize, format: &Format) -> &'a str {
    plan.file(file).layer().filter(|_| format.extension_is_layer).unwrap_or(format.extension())
}

/// Each file as a group of its own. Files that differ only in their extensions keep them in their
/// names, so that their outputs stay apart.
fn each_file(plan: &Arc<Plan>, format: &Format) -> Result<Videos> {
    plan.require_all_parts()?;
    let mut warnings = Vec::new();
    let files = plan.sound_files(&mut warnings)?;
    let name_of = |file: usize| plan.file(file).entry.name.as_str();
    let output_of = |file| (split_extension(name_of(file)).0, extension_for(plan, file, format));
    let mut uses: HashMap<_, usize> = HashMap::new();
    files.iter().for_each(|&file| *uses.entry(output_of(file)).or_default() += 1);
    let alone = |&file: &usize| {
        let output = output_of(file);
        let name = if uses[&output] > 1 { name_of(file) } else { output.0 };
        Group { name: name.into(), files: vec![file] }
    };
    Ok(Videos::listed(plan, files.iter().map(alone).collect(), warnings))
}

fn convert_each(plan: &Arc<Plan>, videos: Videos, to: Target) -> Result<Written> {
    let ending = |file| format!(".{}", extension_for(plan, file, to.format));
    let integers = Integers::new(plan);
    let fill = |video: &Video, threads, writer: &mut Writer| {
        let (mut has_source, mut is_doubtful) = (false, false);
        let read = video.read(plan, Mode::Decode, threads, |chunk, _| {
            has_source |= !chunk.annotations.sources.is_empty();
            is_doubtful |= integers.may_be_rounded_in(&chunk);
            writer.push(&chunk)
        });
        let warnings = read.map_err(|error| error.in_file(&video.name))?;
        if is_doubtful {
            integers.require_unchanged(|wide, check| {
                video.read(wide, Mode::Decode, threads, |chunk, _| check(chunk))
            })?;
        }
        let is_unlisted = !has_source && plan.options.labels.is_some();
        Ok(Made { result: (!is_unlisted).then_some(()), warnings })
    };
    write_each(&VideoPlan::of_clips(plan), videos, to, ending, fill)
}
