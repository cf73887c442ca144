//! Driving an encoder: batches in, and a finished output with its lists of labels.

use std::fs::File;
use std::path::Path;

use serde::Serialize;

use super::commit::{Commit, closed_pipe};
use super::losses::Losses;
use super::{Guard, Lists, Output, PendingFile, PendingFolder};
use crate::base::error::{Error, Result, Warning};
use crate::base::options::{ReadOptions, WriteOptions};
use crate::base::scratch::Scratch;
use crate::base::values::{Dtype, Values};
use crate::format::{Destination, Encoder, Format, Setup};
use crate::formats;
use crate::records::RecordQueue;
use crate::records::{Annotations, Chunk, Classes, RecordsView, Schema};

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
    /// The number of arrays, if a whole container was copied. It has no records then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arrays: Option<usize>,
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

/// What a writer needs to know about the run that its records come from.
#[derive(Clone)]
pub struct Origin {
    /// The classes, if the user fixed them.
    pub classes: Option<Classes>,
    /// The name of the folder that source names are relative to.
    pub root: String,
    /// The options that set the threads and the progress hook.
    pub reading: ReadOptions,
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
    guard: &'a Guard<'a>,
    queue: Option<RecordQueue>,
    losses: Losses<'a>,
    all: Annotations,
    values: usize,
    /// The name that errors give.
    pub shown: String,
    pub origin: Origin,
}

impl<'a> Writer<'a> {
    /// Claims the outputs, so that a wrong path fails before any work is done.
    pub fn new(
        output: &Output,
        format: &'static Format,
        options: &'a WriteOptions,
        guard: &'a Guard<'a>,
        origin: Origin,
    ) -> Result<Self> {
        let pending = match format.destination {
            Some(Destination::Folder { marker, earlier_output, .. }) => {
                PendingFolder::replacing(output.folder()?, marker, earlier_output, guard)
                    .map(Pending::Folder)
            }
            begin => {
                PendingFile::create(output, guard, matches!(begin, Some(Destination::Stream(_))))
                    .map(|(pending, file)| Pending::File(pending, Some(file)))
            }
        };
        let pending = pending.map_err(|error| error.in_file(output.shown()))?;
        let folder = if let Pending::Folder(folder) = &pending { Some(folder) } else { None };
        Ok(Self {
            encoder: None,
            lists: Lists::create(options, output, folder, guard)?,
            pending,
            format,
            options,
            guard,
            queue: None,
            losses: Losses::new(format, options),
            all: Annotations::default(),
            values: 0,
            shown: output.shown(),
            origin,
        })
    }

    fn begin(&mut self, batch: &RecordsView) -> Result<Box<dyn Encoder>> {
        self.lists.check(batch.schema.labelled)?;
        let (file, path, scratch) = match &mut self.pending {
            Pending::File(pending, file) => {
                let scratch = pending.scratch();
                (file.take(), scratch.map_or(Path::new(""), Scratch::path), scratch)
            }
            Pending::Folder(pending) => (None, pending.path(), None),
        };
        let setup = Setup {
            path,
            scratch,
            schema: &batch.schema,
            first: batch.annotations,
            classes: self.origin.classes.as_ref(),
            options: self.options,
            root: &self.origin.root,
            group_of: formats::group_of,
            threads: self.origin.reading.threads,
            progress: &self.origin.reading,
        };
        match (self.format.destination, file) {
            (Some(Destination::Stream(begin) | Destination::File(begin)), Some(file)) => {
                begin(file, &setup)
            }
            (Some(Destination::Folder { begin, .. }), _) => begin(&setup),
            _ => unreachable!("the output was made to suit a writable format"),
        }
    }

    /// The values in the type that the format stores them in, if that is another.
    fn converted(&mut self, batch: &RecordsView) -> Result<Option<Values>> {
        let found = batch.schema.dtype;
        let stored = self.format.stored_type(found)?;
        match self.format.dtype.filter(|&only| only != stored) {
            Some(only) if self.origin.reading.dtype.is_some() => {
                Err(Error::unsupported(format!("{} holds {only}, not {found}", self.format.name))
                    .with_hint(phrase!("cast with [--dtype {}]", only)))
            }
            Some(only) => self.losses.narrow(batch, only, self.all.len).map(Some),
            None if stored == found => Ok(None),
            None => Ok(Some(batch.cast(stored)?.values)),
        }
    }

    fn encode(&mut self, batch: &RecordsView) -> Result<()> {
        self.losses.admit(batch, self.origin.classes.is_some())?;
        let converted = self.converted(batch)?;
        let mut batch = batch.clone();
        if let Some(values) = &converted {
            batch.schema.dtype = values.dtype();
            batch.bytes = values.as_bytes();
        }
        let batch = &batch;
        if self.encoder.is_none() {
            self.encoder = Some((self.begin(batch)?, batch.schema.clone()));
        }
        self.all.try_append(batch.annotations)?;
        self.losses.trim(&mut self.all);
        self.values += batch.bytes.len() / batch.schema.dtype.size();
        self.encoder.as_mut().map_or(Ok(()), |(encoder, _)| encoder.write(batch))
    }

    fn blame(&self, error: Error) -> Error {
        closed_pipe(error, !self.lists.is_empty()).in_file(&self.shown)
    }

    /// Writes records that are in memory. `between` runs after each batch, and may stop the work.
    pub fn write(
        &mut self,
        records: &RecordsView,
        mut between: impl FnMut(usize) -> Result<()>,
    ) -> Result<()> {
        let average = records.bytes.len() / records.len().max(1);
        let most = self.format.batch_bytes;
        records.in_batches((most / average.max(1)).max(1), |batch| {
            self.encode(batch).map_err(|error| self.blame(error))?;
            between(self.values * batch.schema.dtype.size())
        })
    }

    pub fn push(&mut self, chunk: &Chunk) -> Result<()> {
        if self.origin.reading.dtype_is_implied {
            self.losses.refuse_changes(&chunk.tally).map_err(|error| self.blame(error))?;
        }
        let queue = self.queue.get_or_insert_with(|| RecordQueue::new(&chunk.schema));
        queue.push(chunk)?;
        if queue.bytes() >= BATCH && queue.len() > 0 { self.drain() } else { Ok(()) }
    }

    fn drain(&mut self) -> Result<()> {
        let Some(mut queue) = self.queue.take() else { return Ok(()) };
        let written = queue.lend(queue.len(), |batch| self.encode(&batch));
        self.queue = Some(queue);
        written.map_err(|error| self.blame(error))
    }

    /// Completes the outputs and moves them into place. Also returns the columns of all records.
    pub fn finish(self) -> Result<(Written, Annotations)> {
        self.finish_with(|_| Ok(Commit::default()))
    }

    /// Like [`finish`](Self::finish). `last` sees the complete file, if the output is one, and gives
    /// further steps that stand or fall with it.
    pub fn finish_with(
        mut self,
        last: impl FnOnce(Option<&File>) -> Result<Commit>,
    ) -> Result<(Written, Annotations)> {
        self.drain()?;
        let (encoder, schema) =
            self.encoder.take().ok_or_else(|| Error::corrupt("there is nothing to write"))?;
        let has_lists = !self.lists.is_empty();
        let named = |error: Error| closed_pipe(error, has_lists).in_file(&self.shown);
        encoder.finish(&self.all).map_err(named)?;
        self.lists.write(&self.all)?;
        let mut warnings = self.losses.warnings(&self.all);
        if self.options.epsilon.is_some_and(|epsilon| epsilon >= 1.0) {
            warnings.push(Warning::new(
                "unused-epsilon",
                "an --epsilon of 1 or more is not applied when the file is compared",
            ));
        }
        // This is the last moment at which a request to stop can leave the old outputs.
        self.origin.reading.report(0, 0)?;
        let (last, main) = match self.pending {
            Pending::File(pending, _) => {
                let last = last(pending.scratch().map(|own| &**own.file()))?;
                (last, pending.into_commit_while(&|| self.origin.reading.report(0, 0)))
            }
            Pending::Folder(pending) => (last(None)?, pending.into_commit(self.options.force)),
        };
        self.lists.into_commit()?.and(main.map_err(named)?).and(last).run(self.guard)?;
        let written = Written {
            output: self.shown,
            format: self.format.name.into(),
            files: 1,
            records: self.all.len,
            dtype: Some(schema.dtype),
            shape: Some(schema.array_shape(self.all.len, self.values)),
            arrays: None,
            warnings,
        };
        Ok((written, self.all))
    }
}
