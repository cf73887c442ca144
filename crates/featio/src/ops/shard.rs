//! `--shard`: writing one part, unless the same inputs and options have made it already.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_128;

use super::convert::stream;
use super::folder::Target;
use crate::base::error::{Error, Result, Warning};
use crate::base::options::{ReadOptions, Shard, WriteOptions};
use crate::base::temporary::prefix;
use crate::engine::Plan;
use crate::output::{Commit, Guard, Output, PendingFile, Written};
use crate::select::{PartRecord, state_of};

pub(super) fn hash(value: &Value) -> String {
    format!("{:032x}", xxh3_128(value.to_string().as_bytes()))
}

/// The options that are set. A later release may have more options, and must get the same hash.
pub(super) fn those_set<T: Serialize + Default>(options: &T) -> Value {
    let defaults = json!(T::default());
    let mut all = json!(options);
    if let Some(all) = all.as_object_mut() {
        all.retain(|name, value| *value != defaults[name]);
    }
    all
}

/// What this run would make a part from.
fn record_of(plan: &Plan, to: Target) -> PartRecord {
    // What cannot change the records does not count. Lists count by their content, not their path.
    let reading = ReadOptions {
        shard: None,
        threads: None,
        limits: Default::default(),
        allow_path: Vec::new(),
        files_from: None,
        classes: None,
        labels: None,
        ids: None,
        ..plan.options.clone()
    };
    let writing = WriteOptions {
        to: None,
        force: false,
        labels_out: None,
        classes_out: None,
        ..to.options.clone()
    };
    let mut lists =
        vec![json!(plan.transform.classes), json!(plan.options.labels.as_deref().map(state_of))];
    lists.extend(plan.options.ids.as_deref().map(|ids| json!(state_of(ids))));
    let options = json!([to.format.name, those_set(&reading), those_set(&writing), lists]);
    let files = plan.selection.files.iter().map(|file| &file.entry);
    let has_stream = files.clone().any(|entry| entry.path().is_none() && entry.broken().is_none());
    let states = files.map(|entry| json!([entry.name, entry.size, entry.path().map(state_of)]));
    PartRecord {
        options: hash(&options),
        inputs: (!has_stream).then(|| hash(&states.map(|state| hash(&state)).collect())),
        named_files: Vec::new(),
    }
}

/// Why the `part` that is there cannot stand for the one that `wanted` describes, if it cannot.
fn objection(part: &Path, wanted: &PartRecord) -> Option<String> {
    let Some(found) = PartRecord::of(part).filter(|_| wanted.inputs.is_some()) else {
        return Some(
            "this part exists, and nothing shows that it was made from these inputs".into(),
        );
    };
    let is_changed = |(path, state): &&(std::path::PathBuf, _)| state_of(path) != *state;
    match found.named_files.iter().find(is_changed) {
        Some((path, _)) => Some(format!("{} has changed since this part was made", path.display())),
        None => found.difference(wanted).map(|how| format!("this part was made {how}")),
    }
}

/// Stores the record with `file`, which is about to become `part`, and gives the steps that are left.
fn store(mut record: PartRecord, plan: &Plan, file: Option<&File>, part: &Path) -> Result<Commit> {
    let mut named = plan.selection.listing.neighbours.opened();
    named.sort();
    let lasting = named.into_iter().filter_map(|path| std::path::absolute(path).ok());
    // JSON has no way to spell a path that is not Unicode, so a rerun cannot check such a file.
    let (spelt, unspelt): (Vec<_>, Vec<_>) = lasting.partition(|path| path.to_str().is_some());
    record.named_files = spelt.into_iter().map(|path| (path.clone(), state_of(&path))).collect();
    record.inputs.take_if(|_| !unspelt.is_empty());
    let beside = PartRecord::path_for(part);
    if file.is_some_and(|file| record.attach_to(file)) {
        return Ok(Commit { outdated: vec![beside], ..Commit::default() });
    }
    let output = Output::from(beside);
    let write = || {
        let (pending, mut file) = PendingFile::create(&output, &Guard::new(true, Vec::new), true)?;
        writeln!(file, "{}", record.to_json())?;
        pending.into_commit()
    };
    write().map_err(|error| error.in_file(output.shown()))
}

pub fn write_shard(plan: &Arc<Plan>, to: Target, shard: Shard) -> Result<Written> {
    let Target { output, format, options } = to;
    let folder = output.folder()?;
    if format.writes_folder() {
        let cause = phrase!("--shard writes single files, and {} is a folder", format.name);
        return Err(Error::option(cause));
    }
    let name = format!("part-{}-of-{}.{}", shard.index, shard.count, format.extension());
    let part = folder.join(name);
    let output = &Output::from(&part);
    let record = record_of(plan, to);
    let is_there = || !options.force && part.is_file();
    let keep_unless = |objection: Option<String>| match objection {
        Some(cause) => Err(Error::io(ErrorKind::AlreadyExists, cause)
            .in_file(part.display())
            .with_hint("use --force to write it again, or name a new folder")),
        None => {
            let note = Warning::note(
                "part-finished",
                "this part is finished already; --force writes it again",
            );
            Ok(Written {
                output: output.shown(),
                format: format.name.into(),
                warnings: vec![note.in_file(part.display())],
                ..Written::default()
            })
        }
    };
    let written = if is_there() {
        keep_unless(objection(&part, &record))?
    } else {
        fs::create_dir_all(folder).map_err(|error| Error::from(error).in_file(folder.display()))?;
        match stream(plan, Target { output, ..to }, |file| store(record.clone(), plan, file, &part))
        {
            // A record that is a file of its own appears a moment after its part.
            Err(error) if is_lost_race(&error, output) && is_there() => {
                keep_unless(PartRecord::of(&part).and_then(|_| objection(&part, &record)))?
            }
            attempt => attempt?,
        }
    };
    remove_leftovers(folder, &part);
    Ok(written)
}

/// A scheduler may run one shard twice at once. The run that loses finds the part there, or finds
/// that the winner has cleared its temporary file away.
fn is_lost_race(error: &Error, part: &Output) -> bool {
    matches!(error.io_kind(), Some(ErrorKind::AlreadyExists | ErrorKind::NotFound))
        && error.file() == Some(&part.shown())
}

/// Removes the temporary files of runs that were killed while they wrote `part`.
fn remove_leftovers(folder: &Path, part: &Path) {
    for left in fs::read_dir(folder).into_iter().flatten().flatten() {
        if left.file_name().to_string_lossy().starts_with(&prefix(part)) {
            let _ = fs::remove_file(left.path());
        }
    }
}
