//! Writing records, from memory or streamed from inputs.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use super::folder::write_each;
use crate::base::error::{Error, Result, Warning};
use crate::base::options::{Per, ReadOptions, Shard, WriteOptions};
use crate::base::temporary::prefix;
use crate::base::values::Dtype;
use crate::engine::groups::Group;
use crate::engine::{Joiner, Mode, Plan};
use crate::format::Format;
use crate::formats::usual;
use crate::output::{Guard, Origin, Output, Writer, Written, format_for};
use crate::records::RecordsView;
use crate::source::{Input, split_extension};

/// Writes records that are in memory. The output appears whole or not at all.
pub fn write(
    output: impl Into<Output>,
    records: RecordsView,
    options: &WriteOptions,
) -> Result<Written> {
    ReadOptions::new().write(output, records, options)
}

/// The warning for a format that holds only narrower floats than the data's.
fn narrowing(format: &Format, found: Dtype) -> Option<Warning> {
    let only = format.dtype.filter(|only| only.is_float() && only.size() < found.size())?;
    Some(Warning::new(format!("{} holds {only}, so {found} values were rounded", format.name)))
}

impl ReadOptions {
    /// Like [`write`](fn@write), with these options' `dtype`, `threads` and progress hook.
    pub fn write(
        &self,
        output: impl Into<Output>,
        records: RecordsView,
        options: &WriteOptions,
    ) -> Result<Written> {
        let output = output.into();
        if options.per.is_some() {
            return Err(Error::option("--per applies to convert and pool"));
        }
        let format = format_for(&output, options, None)?;
        let classes = records.columns.classes.clone();
        let origin = Origin { classes, root: "video".into(), reading: self.clone() };
        let guard = Guard::new(options.force, Vec::new);
        let mut writer = Writer::new(&output, format, options, &guard, origin)?;
        let found = records.schema.dtype;
        let wanted = self.dtype.or(format.dtype).filter(|&dtype| dtype != found);
        let cast = wanted.map(|dtype| records.cast(dtype)).transpose()?;
        let mut warnings = cast.as_ref().map(|cast| cast.warnings.clone()).unwrap_or_default();
        warnings.extend(narrowing(format, found).filter(|_| self.dtype.is_none()));
        let records = cast.as_ref().map_or(records, |cast| cast.view());
        writer.write(&records, |done| self.report(done as u64, records.bytes.len() as u64))?;
        Ok(writer.finish()?.0.after(warnings))
    }

    /// Streams all inputs into one output, or with `per` or `shard` into a folder.
    pub fn convert(
        &self,
        inputs: impl IntoIterator<Item = impl Into<Input>>,
        output: impl Into<Output>,
        options: &WriteOptions,
    ) -> Result<Written> {
        let output = output.into();
        let default = self.shard.map(|_| usual::COMPLETE).or(options.per.map(|_| usual::ARRAY));
        let format = format_for(&output, options, default)?;
        // Text is parsed straight to the one type that the format holds.
        let reading = self.clone().dtype(self.dtype.or(format.dtype));
        let plan = Arc::new(Plan::for_one_array(inputs, &reading)?);
        let guard = plan.guard(options.force);
        let narrowed = self.dtype.is_none()
            && format.dtype.is_some_and(Dtype::is_float)
            && !plan.file(0).format.parses;
        let narrowed = narrowed.then(|| narrowing(format, plan.stored_schema()?.dtype)).flatten();
        let written = match (options.per, self.shard) {
            (Some(_), Some(_)) => Err(Error::option("--per and --shard exclude each other")),
            (None, Some(shard)) => write_shard(&plan, output.folder()?, format, options, shard),
            (Some(per), None) => convert_each(&plan, &output, format, options, per),
            (None, None) => stream(
                &plan,
                Writer::new(&output, format, options, &guard, plan.origin())?,
                options,
            ),
        };
        Ok(written?.after(narrowed.into_iter().collect()))
    }
}

/// This names a whole command, which is spelt alike for the users of every face.
const LIST_LABELS: &str = "use gb2312-1, or list the labels with `featio info --classes-out FILE`";

fn stream(plan: &Arc<Plan>, mut writer: Writer, options: &WriteOptions) -> Result<Written> {
    let mut warnings = Vec::new();
    let mut files = plan.sound_files(&mut warnings)?;
    if options.layout.is_some() {
        files = plan.videos(&files).into_iter().flat_map(|video| video.files).collect();
    }
    let needs_classes = plan.options.shard.is_some() && plan.transform.classes.is_none();
    warnings.extend(Joiner::of(plan, files, Mode::Decode, plan.options.threads)?.run_all(
        |chunk| {
            if needs_classes && chunk.schema.labelled {
                return Err(Error::option(
                    "shards of labelled data need --classes, so that their ids agree",
                )
                .with_hint(LIST_LABELS.to_owned()));
            }
            writer.push(&chunk)
        },
    )?);
    Ok(writer.finish()?.0.after(warnings))
}

fn write_shard(
    plan: &Arc<Plan>,
    folder: &Path,
    format: &'static Format,
    options: &WriteOptions,
    shard: Shard,
) -> Result<Written> {
    if format.writes_folder() {
        return Err(Error::option(phrase!(
            "--shard writes single files, and {} is a folder",
            format.name
        )));
    }
    let part =
        folder.join(format!("part-{}-of-{}.{}", shard.index, shard.count, format.extension()));
    let is_done = || !options.force && part.is_file();
    let output = Output::from(&part);
    let attempt = (!is_done()).then(|| {
        fs::create_dir_all(folder).map_err(|error| Error::from(error).in_file(folder.display()))?;
        stream(
            plan,
            Writer::new(&output, format, options, &plan.guard(options.force), plan.origin())?,
            options,
        )
    });
    // A scheduler may run one shard twice at once. The run that loses finds the part there.
    let written = attempt.filter(|attempt| attempt.is_ok() || !is_done()).unwrap_or_else(|| {
        let warnings = vec![
            Warning::note("this part is finished already; --force writes it again")
                .in_file(part.display()),
        ];
        Ok(Written {
            output: output.shown(),
            format: format.name.into(),
            warnings,
            ..Written::default()
        })
    })?;
    // Runs that were killed leave their temporary files.
    for left in fs::read_dir(folder).into_iter().flatten().flatten() {
        if left.file_name().to_string_lossy().starts_with(&prefix(&part)) {
            let _ = fs::remove_file(left.path());
        }
    }
    Ok(written)
}

fn convert_each(
    plan: &Arc<Plan>,
    output: &Output,
    format: &'static Format,
    options: &WriteOptions,
    per: Per,
) -> Result<Written> {
    let mut warnings = Vec::new();
    let files = plan.sound_files(&mut warnings)?;
    let alone = |&file: &usize| Group {
        name: split_extension(&plan.file(file).entry.name).0.into(),
        files: vec![file],
    };
    let groups =
        if per == Per::Video { plan.videos(&files) } else { files.iter().map(alone).collect() };
    // A blob's extension is its layer, which a copy keeps.
    let first = plan.file(files[0]);
    let extension = if format.is_clip && first.format.is_clip {
        first.entry.extension()
    } else {
        format.extension()
    };
    let written = write_each(
        plan,
        groups,
        &format!(".{extension}"),
        (output, format, options),
        |group, threads, writer| {
            Joiner::of(plan, group.files.clone(), Mode::Decode, threads)?
                .run_all(|chunk| writer.push(&chunk))
                .map(Ok)
        },
    );
    Ok(written?.after(warnings))
}
