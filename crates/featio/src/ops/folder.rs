//! `--per`: one output for each group of files, in a folder that mirrors the input.

use std::collections::HashSet;

use crate::error::{Error, Result, Warning};
use crate::formats::Format;
use crate::options::WriteOptions;
use crate::output::{Guard, Lists, Output, PendingFolder, Writer, Written};
use crate::parallel;
use crate::plan::Plan;
use crate::plan::video::Group;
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
    if format.is_folder() {
        return Err(Error::option("png makes a folder for each class, so --per does not apply"));
    }
    let guard = Guard::new(options.force, Some(plan));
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
        let writer = Writer::new(&path.into(), format, &each, &Guard::new(false, Some(plan)));
        let mut writer = writer.map_err(|error| error.about(&shown))?;
        (writer.shown, writer.threads) = (shown, inner);
        Ok(match fill(group, inner, &mut writer)? {
            Ok(warnings) => {
                writer.finish().map(|(written, columns)| (written.after(warnings), columns))?
            }
            Err(warnings) => (Written { warnings, ..Written::default() }, Columns::default()),
        })
    };
    let mut total =
        Written { output: output.shown(), format: format.name.into(), ..Written::default() };
    let (mut all, mut said) = (Columns::default(), HashSet::new());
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
            let is_news =
                |w: &Warning| w.file.is_some() || w.left_out > 0 || said.insert(w.message.clone());
            total.warnings.extend(written.warnings.into_iter().filter(is_news));
            all.append(&columns);
            Ok(())
        },
    )?;
    total.warnings = crate::plan::merge_left_out(total.warnings);
    if options.labels_out.is_some() {
        total.warnings.retain(|warning| !warning.message.contains("--labels-out"));
    }
    if total.files == 0 {
        return Err(crate::ops::pool::nothing_left(&total.warnings));
    }
    lists.write(&all)?;
    folder.commit().map_err(named)?;
    lists.commit().map(|()| total)
}
