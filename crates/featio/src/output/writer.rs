//! Driving an encoder: batches in, and a finished output with its lists of labels.

use std::fs::File;

use serde::Serialize;

use super::{Guard, Lists, Output, PendingFile, PendingFolder};
use crate::error::{Error, Result, Warning};
use crate::formats::{self, Begin, Encoder, Format, Keeps, Start};
use crate::options::WriteOptions;
use crate::plan::Pile;
use crate::records::{Chunk, Classes, Columns, RecordsView, Schema};
use crate::source::split_extension;
use crate::values::Dtype;

/// Bytes to gather before an encoder gets them.
const BATCH: usize = 4 << 20;

/// What was written.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Written {
    /// The file or folder.
    pub output: String,
    /// The format's name.
    pub format: String,
    /// The number of outputs: more than 1 with `per`, and 0 for a shard that was done already.
    pub files: usize,
    /// Records in all of them.
    pub records: usize,
    /// The type of the values.
    pub dtype: Option<Dtype>,
    /// The array's shape, if there is just one.
    pub shape: Option<Vec<usize>>,
    /// What came up on the way.
    pub warnings: Vec<Warning>,
}

impl Written {
    /// Puts earlier warnings first.
    pub(crate) fn after(mut self, mut warnings: Vec<Warning>) -> Self {
        warnings.append(&mut self.warnings);
        Self { warnings, ..self }
    }
}

/// The format that the options or the output's extension ask for, or else `default`.
pub fn format_for(
    output: &Output,
    options: &WriteOptions,
    default: Option<&str>,
) -> Result<&'static Format> {
    let shown = output.shown().to_lowercase();
    let by_extension =
        Format::for_extension(split_extension(&shown).1).filter(|_| !shown.ends_with(".gz"));
    let name = options.to.as_deref().or(default).or(output.path().is_none().then_some("txt"));
    let name = name.or(by_extension.map(|format| format.name)).ok_or_else(|| {
        Error::option("the extension names no format that featio writes")
            .in_file(output.shown())
            .with_hint("name one with --to; `featio formats` lists them")
    })?;
    let format = Format::named(name, "write", Format::writable)?;
    let misplaced = [
        ("--compress", options.compress && !format.compresses),
        ("--layout", options.layout.is_some() && format.name != "hdf5"),
        ("--epsilon", options.epsilon.is_some() && !format.is_text()),
        ("--decimals", options.decimals.is_some() && !format.is_text() && format.name != "libsvm"),
    ];
    match misplaced.into_iter().find(|(_, misplaced)| *misplaced) {
        Some((option, _)) => {
            Err(Error::option(format!("{option} does not apply to {}", format.name)))
        }
        None if options.decimals.is_some_and(|n| n > 1100) => {
            Err(Error::option("--decimals is at most 1100"))
        }
        None if options.epsilon.is_some_and(|epsilon| !(0.0..1.0).contains(&epsilon)) => {
            Err(Error::option("--epsilon must be at least 0 and less than 1"))
        }
        None => Ok(format),
    }
}

enum Pending {
    File(PendingFile, Option<File>),
    Folder(PendingFolder),
}

pub struct Writer<'a> {
    // Declared first, so that its file is closed before the temporary one is removed.
    encoder: Option<(Box<dyn Encoder>, Schema)>,
    pending: Pending,
    lists: Lists,
    format: &'static Format,
    options: &'a WriteOptions,
    pile: Option<Pile>,
    all: Columns,
    values: usize,
    /// The name that errors give.
    pub shown: String,
    /// The classes, if the user fixed them.
    pub classes: Option<Classes>,
    pub threads: Option<usize>,
    root: String,
}

impl<'a> Writer<'a> {
    /// Claims the outputs, so that a wrong path fails before any work is done.
    pub fn new(
        output: &Output,
        format: &'static Format,
        options: &'a WriteOptions,
        guard: &Guard,
    ) -> Result<Self> {
        let pending = match format.begin {
            Some(Begin::Folder(_)) => {
                PendingFolder::replacing(output.folder()?, formats::png::INDEX, guard)
                    .map(Pending::Folder)
            }
            begin => PendingFile::create(output, guard, matches!(begin, Some(Begin::Stream(_))))
                .map(|(pending, file)| Pending::File(pending, Some(file))),
        };
        Ok(Self {
            encoder: None,
            pending: pending.map_err(|error| error.in_file(output.shown()))?,
            lists: Lists::create(options, output, guard)?,
            format,
            options,
            pile: None,
            all: Columns::default(),
            values: 0,
            shown: output.shown(),
            classes: guard.plan.and_then(|plan| plan.transform.classes.clone()),
            threads: guard.plan.and_then(|plan| plan.options.threads),
            root: guard
                .plan
                .filter(|_| options.layout.is_some())
                .map_or("video".into(), |plan| plan.chosen.listing.root_name()),
        })
    }

    fn begin(&mut self, batch: &RecordsView) -> Result<Box<dyn Encoder>> {
        self.lists.check(batch.schema.labelled)?;
        if let Some(only) = self.format.dtype.filter(|&only| only != batch.schema.dtype) {
            let (name, found) = (self.format.name, batch.schema.dtype);
            return Err(Error::unsupported(format!("{name} holds {only}, not {found}"))
                .with_hint(format!("cast with --dtype {only}")));
        }
        let (file, path) = match &mut self.pending {
            Pending::File(pending, file) => (file.take(), pending.path()),
            Pending::Folder(pending) => (None, pending.path()),
        };
        let (schema, first, classes) = (&batch.schema, batch.columns, self.classes.as_ref());
        let start = Start {
            path,
            schema,
            first,
            classes,
            options: self.options,
            root: &self.root,
            threads: self.threads,
        };
        match (self.format.begin, file) {
            (Some(Begin::Stream(begin) | Begin::File(begin)), Some(file)) => begin(file, &start),
            (Some(Begin::Folder(begin)), _) => begin(&start),
            _ => unreachable!("the output was made to suit a writable format"),
        }
    }

    fn encode(&mut self, batch: &RecordsView) -> Result<()> {
        if self.encoder.is_none() {
            self.encoder = Some((self.begin(batch)?, batch.schema.clone()));
        }
        self.all.append(batch.columns);
        self.values += batch.bytes.len() / batch.schema.dtype.size();
        self.encoder.as_mut().map_or(Ok(()), |(encoder, _)| encoder.write(batch))
    }

    /// Writes records that are in memory. `between` runs after each batch, and may stop the work.
    pub fn write(
        &mut self,
        records: &RecordsView,
        mut between: impl FnMut(usize) -> Result<()>,
    ) -> Result<()> {
        let average = records.bytes.len() / records.len().max(1);
        // Text is printed in small parts anyway, and each batch starts its threads anew.
        let most = if self.format.is_text() { 8 * BATCH } else { BATCH };
        records.in_batches((most / average.max(1)).max(1), |batch| {
            self.encode(batch).map_err(|error| error.in_file(&self.shown))?;
            between(self.values * batch.schema.dtype.size())
        })
    }

    pub fn push(&mut self, chunk: &Chunk) -> Result<()> {
        let pile = self.pile.get_or_insert_with(|| Pile::new(&chunk.schema));
        pile.push(chunk)?;
        if pile.bytes() >= BATCH && pile.len() > 0 { self.drain() } else { Ok(()) }
    }

    fn drain(&mut self) -> Result<()> {
        let Some(mut pile) = self.pile.take() else { return Ok(()) };
        let written = pile.lend(pile.len(), |batch| self.encode(&batch));
        self.pile = Some(pile);
        written.map_err(|error| error.in_file(&self.shown))
    }

    /// Labels that a caller handed over are missed more than those that a file happened to have.
    fn dropped_labels(&self, message: String) -> Warning {
        if self.pile.is_some() { Warning::note(message) } else { Warning::new(message) }
    }

    fn remarks(&self) -> Option<Warning> {
        let labels = self.all.labels.as_ref()?;
        let as_they_are =
            || self.format.name == "libsvm" && formats::text::are_numbers(&labels.present());
        match self.format.keeps {
            Keeps::Nothing if self.options.labels_out.is_none() => {
                Some(self.dropped_labels(format!(
                    "{} holds no labels, so they were dropped; write npz, or add --labels-out FILE",
                    self.format.name
                )))
            }
            Keeps::Ids if self.all.classes.is_none() && !as_they_are() => Some(Warning::note(
                "label ids number the labels present, so they differ between sets; --classes fixes them",
            )),
            _ => None,
        }
    }

    /// Completes the outputs and moves them into place. Also returns the columns of all records.
    pub fn finish(mut self) -> Result<(Written, Columns)> {
        self.drain()?;
        let (encoder, schema) =
            self.encoder.take().ok_or_else(|| Error::corrupt("there is nothing to write"))?;
        let named = |error: Error| error.in_file(&self.shown);
        encoder.finish(&self.all).map_err(named)?;
        self.lists.write(&self.all)?;
        let warnings = self.remarks().into_iter().collect();
        match self.pending {
            Pending::File(pending, _) => pending.commit().map_err(named)?,
            Pending::Folder(pending) => pending.commit().map_err(named)?,
        }
        self.lists.commit()?;
        let written = Written {
            output: self.shown,
            format: self.format.name.into(),
            files: 1,
            records: self.all.len,
            dtype: Some(schema.dtype),
            shape: Some(schema.array_shape(self.all.len, self.values)),
            warnings,
        };
        Ok((written, self.all))
    }
}
