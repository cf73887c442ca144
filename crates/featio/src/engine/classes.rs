//! Loading the lists that `--classes` and `--labels` name.

use std::path::Path;
use std::sync::Arc;

use crate::base::error::{Error, Place, Result};
use crate::base::options::{ClassList, ReadOptions};
use crate::engine::{Joiner, Mode, Plan};
use crate::formats::for_extension;
use crate::records::{Annotations, Classes, Names, canonical_label, gb};
use crate::source::{read_lines, split_extension};
use crate::transform::{LabelList, Transform};

/// The steps that the options ask for, with the lists that they name loaded.
pub fn transform_for(options: &ReadOptions) -> Result<Transform> {
    let classes = options.classes.as_ref().map(|list| load(list, options)).transpose()?;
    let read_list =
        |path: &std::path::PathBuf| LabelList::new(&path.display().to_string(), &read_lines(path)?);
    Transform::new(options, classes, options.labels.as_ref().map(read_list).transpose()?)
}

fn load(list: &ClassList, options: &ReadOptions) -> Result<Classes> {
    let path = match list {
        ClassList::Labels(labels) => {
            return distinct(labels.iter().map(String::as_str).enumerate())
                .map_err(|(_, e)| Error::option(e));
        }
        ClassList::Path(path) if path.as_os_str().eq_ignore_ascii_case("gb2312-1") => {
            return Ok(Arc::new(gb::level_one().into_iter().collect()));
        }
        ClassList::Path(path) => path,
    };
    let format = for_extension(&split_extension(&path.to_string_lossy()).1.to_lowercase());
    if path.is_dir() || format.is_some_and(|format| !format.parses) {
        return of_output(path, options);
    }
    let lines = read_lines(path)?;
    let headers = ["label,", "label\t", "id,label,", "id\tlabel\t"];
    if headers.iter().any(|header| lines[0].starts_with(header)) {
        return of_output(path, options);
    }
    let labels = lines.iter().map(|line| line.trim_matches([' ', '\t'])).enumerate();
    distinct(labels.filter(|(_, label)| !label.is_empty())).map_err(|(index, cause)| {
        Error::corrupt(cause).in_file(path.display()).at(Place::line(index as u64 + 1))
    })
}

fn distinct<'a>(
    labels: impl Iterator<Item = (usize, &'a str)>,
) -> Result<Classes, (usize, String)> {
    let mut classes = Names::default();
    for (index, label) in labels {
        if !classes.insert(label.to_owned()) {
            return Err((index, format!("the class \"{label}\" is listed twice")));
        }
    }
    if classes.is_empty() {
        return Err((0, "the class list is empty".into()));
    }
    // A list that tells `1.1` from `1.10` holds words, not numbers.
    let numbers: Names = classes.iter().map(|label| canonical_label(label).into_owned()).collect();
    Ok(Arc::new(if numbers.len() == classes.len() { numbers } else { classes }))
}

/// The classes that an earlier output stores, or else the labels that it holds.
fn of_output(path: &Path, options: &ReadOptions) -> Result<Classes> {
    let plain =
        ReadOptions { threads: options.threads, limits: options.limits, ..ReadOptions::default() };
    let plan = Arc::new(Plan::for_one_array([path], &plain)?);
    let mut joiner = Joiner::new(&plan, Mode::Decode)?;
    let mut all = Annotations::default();
    let alone = plan.selection.files.len() == 1;
    loop {
        let over = joiner.run(if alone { 1 } else { usize::MAX }, None, |chunk, _| {
            all.try_append(&chunk.annotations)?;
            Ok(())
        })?;
        if over || all.labels.is_none() || all.classes.is_some() {
            return all
                .class_table()
                .ok_or_else(|| Error::corrupt("holds no classes").in_file(path.display()));
        }
    }
}
