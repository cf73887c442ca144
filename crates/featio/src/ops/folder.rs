//! `--per`: one output for each group of files, in a folder that mirrors the input.

use std::collections::HashSet;

use crate::base::warning::{WarningKind, merged};

use crate::base::error::{Error, Result, Warning};
use crate::base::options::WriteOptions;
use crate::base::parallel;
use crate::engine::Plan;
use crate::engine::groups::Group;
use crate::format::Format;
use crate::output::{Lists, Output, PendingFolder, Writer, Written};
use crate::records::Columns;

/// Threads go to the groups if there are many, and else to the pieces within each.
pub fn split_threads(plan: &Plan, groups: usize) -> (Option<usize>, Option<usize>) {
    let threads = plan.options.threads;
    if groups >= parallel::thread_count(threads) { (threads, Some(1)) } else { (Some(1), threads) }
}

/// Writes `<group's name><ending>` for each group. `fill` feeds a group's records to its writer and
/// gives its warnings, as `Err` if the group is to be left out.
pub fn write_each(
    plan: &Plan,
    groups: Vec<Group>,
    ending: &str,
    (output, format, options): (&Output, &'static Format, &WriteOptions),
    fill: impl Fn(&Group, Option<usize>, &mut Writer) -> Result<Result<Vec<Warning>, Vec<Warning>>>
    + Sync,
) -> Result<Written> {
    if format.writes_folder() {
        return Err(Error::option(phrase!(
            "{} is a folder itself, so --per does not apply",
            format.name
        )));
    }
    let guard = plan.guard(options.force);
    let named = |error: Error| error.in_file(output.shown());
    let folder = PendingFolder::adding_to(output.folder()?).map_err(named)?;
    let mut lists = Lists::create(options, output, &guard)?;
    let (mut paths, mut taken) = (Vec::new(), HashSet::new());
    for group in &groups {
        let path = folder.place(&format!("{}{ending}", group.name), &guard).map_err(named)?;
        if !taken.insert(path.clone()) {
            return Err(named(Error::corrupt(format!(
                "two inputs would both become {}{ending}",
                group.name
            ))));
        }
        paths.push(path);
    }
    let each = WriteOptions { labels_out: None, classes_out: None, ..options.clone() };
    let (outer, inner) = split_threads(plan, groups.len());
    let work = |_, (group, path): (&Group, std::path::PathBuf)| {
        let shown = format!("{}/{}{ending}", output.shown(), group.name);
        let writer = Writer::new(&path.into(), format, &each, &plan.guard(false), plan.origin());
        let mut writer = writer.map_err(|error| error.about(&shown))?;
        writer.shown = shown;
        writer.origin.reading.threads = inner;
        Ok(match fill(group, inner, &mut writer)? {
            Ok(warnings) => {
                writer.finish().map(|(written, columns)| (written.after(warnings), columns))?
            }
            Err(warnings) => (Written { warnings, ..Written::default() }, Columns::default()),
        })
    };
    let mut total =
        Written { output: output.shown(), format: format.name.into(), ..Written::default() };
    let mut all = Columns::default();
    // Each writer holds a batch, so the weight keeps their number within the memory bound.
    parallel::ordered(
        outer,
        groups.iter().zip(paths),
        |_| 1 << 20,
        work,
        |done: Result<(Written, Columns)>| {
            let (written, columns) = done?;
            (total.files, total.records) =
                (total.files + written.files, total.records + written.records);
            total.dtype = total.dtype.or(written.dtype);
            total.warnings.extend(written.warnings);
            all.append(&columns);
            Ok(())
        },
    )?;
    total.warnings = merged(total.warnings);
    if options.labels_out.is_some() {
        total.warnings.retain(|warning| warning.kind != WarningKind::DroppedLabels);
    }
    if total.files == 0 {
        return Err(crate::ops::pool::nothing_left(&total.warnings));
    }
    lists.write(&all)?;
    folder.commit().map_err(named)?;
    lists.commit().map(|()| total)
}
