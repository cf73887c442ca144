//! The options that pick files by name.

use std::collections::BTreeSet;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::base::error::{Error, Result};
use crate::base::options::ReadOptions;
use crate::base::phrase::Phrase;
use crate::base::wording::listed;
use crate::source::{Entry, base_name};

/// Keeps the entries that are `wanted`, of which there must be one. Those that could not be listed
/// stay, since they may hold what is wanted.
fn keep(entries: &mut Vec<Entry>, option: Phrase, wanted: impl Fn(&Entry) -> bool) -> Result<()> {
    if !entries.is_empty() && !entries.iter().any(&wanted) {
        let extensions: BTreeSet<_> = entries.iter().map(Entry::extension).collect();
        return Err(Error::not_found(Phrase::from("no file matches ").then(option))
            .with_hint(format!("the extensions present are: {}", listed(extensions, 20))));
    }
    entries.retain(|entry| entry.broken().is_some() || wanted(entry));
    Ok(())
}

fn glob_set(patterns: &[&String]) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        set.add(GlobBuilder::new(pattern).case_insensitive(true).build()?);
    }
    set.build()
}

pub fn filter(entries: &mut Vec<Entry>, options: &ReadOptions) -> Result<()> {
    let patterns: Vec<_> = options.globs.iter().collect();
    if !patterns.is_empty() {
        let set = glob_set(&patterns).map_err(|error| Error::option(error.to_string()))?;
        let matches =
            |entry: &Entry| set.is_match(&entry.name) || set.is_match(base_name(&entry.name));
        keep(entries, phrase!("[--glob {}]", listed(&patterns, 8)), matches)?;
    }
    if let Some(layer) = &options.layer {
        let extension = layer.trim_start_matches('.');
        let is_layer = |entry: &Entry| entry.extension().eq_ignore_ascii_case(extension);
        keep(entries, phrase!("[--layer {}]", layer), is_layer)?;
    }
    Ok(())
}

/// A list of labels often lies among the files that it is about, and is not one of them.
pub fn leave_out_lists(entries: &mut Vec<Entry>, options: &ReadOptions) {
    let Some(list) = options.labels.as_ref().and_then(|path| path.canonicalize().ok()) else {
        return;
    };
    let is_list = |path: &std::path::Path| {
        path.file_name() == list.file_name() && path.canonicalize().is_ok_and(|real| real == list)
    };
    entries.retain(|entry| !entry.plain_path().is_some_and(is_list));
}
