//! Driving an encoder: batches in, and a finished output with its lists of labels.

use std::fs::File;
use std::path::Path;

use serde::Serialize;

use super::commit::{Commit, closed_pipe};
use super::{Guard, Lists, Output, PendingFile, PendingFolder};
use crate::base::error::{Error, Result, Warning};
use crate::base::options::{ReadOptions, WriteOptions};
use crate::base::paths::{split_extension, without_compression};
use crate::base::phrase::Phrase;
use crate::base::scratch::Scratch;
use crate::base::values::Dtype;
use crate::format::{Destination, Encoder, Format, LabelStorage, Setup};
use crate::formats::{self, usual};
use crate::records::RecordQueue;
use crate::records::{Annotations, Chunk, Classes, Records, RecordsView, Schema};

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
    let extension = split_extension(&shown).1;
    // A format may read an index of its files, which is not what it writes.
    let is_index =
        |format: &Format| format.is_companion.is_some_and(|test| test(&format!("a.{extension}")));
    let by_extension = formats::for_extension(extension)
        .filter(|format| without_compression(&shown) == shown && !is_index(format));
    let name = options.to.as_deref().or(default).or(output.path().is_none().then_some(usual::TEXT));
    let name = name.or(by_extension.map(|format| format.name)).ok_or_else(|| {
        Error::option("the extension names no format that featio writes")
            .in_file(output.shown())
            .with_hint("name one with --to; `featio formats` lists them")
    })?;
    let format = formats::to_write(name)?;
    let given = options.given_for_some_formats().into_iter();
    match given
        .chain(options.epsilon.map(|_| "epsilon"))
        .find(|&option| !format.takes_option(option))
    {
        Some(option) => {
            Err(Error::option(phrase!("--{} does not apply to {}", option, format.name)))
        }
        None if options.decimals.is_some_and(|n| n > 1100) => {
            Err(Error::option("--decimals is at most 1100"))
        }
        None if options.epsilon.is_some_and(|epsilon| !(0.0..f64::INFINITY).contains(&epsilon)) => {
            Err(Error::option("--epsilon must be finite and at least 0"))
        }
        None => Ok(format),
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
            all: Annotations::default(),
            values: 0,
            shown: output.shown(),
            origin,
        })
    }

    fn begin(&mut self, batch: &RecordsView) -> Result<Box<dyn Encoder>> {
        self.lists.check(batch.schema.labelled)?;
        if let Some(only) = self.format.dtype.filter(|&only| only != batch.schema.dtype) {
            let (name, found) = (self.format.name, batch.schema.dtype);
            return Err(Error::unsupported(format!("{name} holds {only}, not {found}"))
                .with_hint(phrase!("cast with [--dtype {}]", only)));
        }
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

    fn encode(&mut self, batch: &RecordsView) -> Result<()> {
        let stored = self.format.stored_type(batch.schema.dtype)?;
        let widened = (stored != batch.schema.dtype).then(|| batch.cast(stored)).transpose()?;
        let batch = &widened.as_ref().map_or_else(|| batch.clone(), Records::view);
        if self.encoder.is_none() {
            self.encoder = Some((self.begin(batch)?, batch.schema.clone()));
        }
        self.all.try_append(batch.annotations)?;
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

    /// Labels that a caller handed over are missed more than those that a file happened to have.
    fn dropped_labels(&self, message: Phrase) -> Warning {
        if self.queue.is_some() {
            Warning::note("dropped-labels", message)
        } else {
            Warning::new("dropped-labels", message)
        }
    }

    fn remarks(&self) -> Option<Warning> {
        let labels = self.all.labels.as_ref()?;
        let stores_ids = match self.format.labels {
            LabelStorage::Nothing if self.options.labels_out.is_none() => {
                let cause = phrase!(
                    "{} holds no labels, so they were dropped; write npz, or add [--labels-out FILE]",
                    self.format.name
                );
                return Some(self.dropped_labels(cause));
            }
            LabelStorage::Nothing | LabelStorage::Texts => false,
            LabelStorage::Ids => true,
            LabelStorage::IdsUnless(holds_them) => !holds_them(&labels.present()),
        };
        (stores_ids && self.all.classes.is_none()).then(|| Warning::note("other", 
            "label ids number the labels present, so they differ between sets; --classes fixes them",
        ))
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
        let mut warnings: Vec<_> = self.remarks().into_iter().collect();
        if self.options.epsilon.is_some_and(|epsilon| epsilon >= 1.0) {
            warnings.push(Warning::new(
                "other",
                "an --epsilon of 1 or more is not applied when the file is compared",
            ));
        }
        // This is the last moment at which a request to stop can leave the old outputs.
        self.origin.reading.report(0, 0)?;
        let (last, main) = match self.pending {
            Pending::File(pending, _) => {
                (last(pending.scratch().map(|own| &**own.file()))?, pending.into_commit())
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
            warnings,
        };
        Ok((written, self.all))
    }
}
