//! The lists of labels and classes that may go with an output.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use super::commit::Commit;
use super::{Guard, Output, PendingFile, PendingFolder, place_of};
use crate::base::error::{Error, Result};
use crate::base::options::WriteOptions;
use crate::records::Annotations;

/// The files of `--labels-out` and `--classes-out`.
pub struct Lists(Vec<List>);

struct List {
    output: Output,
    /// Whether it has a line for each record, or else one for each class.
    per_record: bool,
    pending: PendingFile,
    file: File,
}

impl Lists {
    /// `folder` is the `main` output, if that is a folder. The lists may lie inside it.
    pub fn create(
        options: &WriteOptions,
        main: &Output,
        folder: Option<&PendingFolder>,
        guard: &Guard,
    ) -> Result<Self> {
        let mut taken: Vec<PathBuf> = main.path().map(place_of).into_iter().collect();
        let mut lists = Vec::new();
        for (path, per_record) in [(&options.labels_out, true), (&options.classes_out, false)] {
            let Some(path) = path else { continue };
            if taken.contains(&place_of(path)) {
                return Err(Error::option("two outputs have this path").in_file(path.display()));
            }
            taken.push(place_of(path));
            let output = if path == Path::new("-") { Output::stdout() } else { path.into() };
            let created = match folder.and_then(|folder| folder.place_for(path)) {
                Some(inside) => {
                    PendingFile::create(&inside.into(), &Guard::new(false, Vec::new), false)
                }
                None => PendingFile::create(&output, guard, false),
            };
            let (pending, file) = created.map_err(|error| error.in_file(output.shown()))?;
            lists.push(List { output, per_record, pending, file });
        }
        Ok(Self(lists))
    }

    pub fn check(&self, labelled: bool) -> Result<()> {
        if labelled || self.0.is_empty() {
            return Ok(());
        }
        Err(Error::option("there are no labels for --labels-out or --classes-out").with_hint(
            "give the records labels with --label-column, --label-key, --label-regex or --labels",
        ))
    }

    pub fn write(&mut self, all: &Annotations) -> Result<()> {
        self.check(all.labels.is_some())?;
        let Some((classes, ids)) = (!self.0.is_empty()).then(|| all.numbering()).flatten() else {
            return Ok(());
        };
        if let Some(label) = classes.iter().find(|label| label.contains(['\n', '\r'])) {
            return Err(Error::unsupported(format!(
                "the label \"{label}\" does not fit on one line"
            )));
        }
        for List { output, per_record, file, .. } in &mut self.0 {
            let mut out = BufWriter::new(file);
            let written = match per_record {
                true => ids.iter().try_for_each(|&id| writeln!(out, "{}", classes[id as usize])),
                false => classes.iter().try_for_each(|class| writeln!(out, "{class}")),
            };
            written
                .and_then(|()| out.flush())
                .map_err(|error| Error::from(error).in_file(output.shown()))?;
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What is left to do once the lists are written. It must come before the main output's steps,
    /// since a list may lie in a folder that is still to be moved.
    pub fn into_commit(self) -> Result<Commit> {
        let mut each = self.0.into_iter().map(|list| list.pending.into_commit());
        each.try_fold(Commit::default(), |all, one| Ok(all.and(one?)))
    }
}
