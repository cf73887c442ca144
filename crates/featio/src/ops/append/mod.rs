//! Writing records as they are computed: into one file, or into a folder of parts that survives a kill.

mod lock;
mod one_file;
mod parts;
mod pattern;

use std::path::Path;

use indexmap::IndexSet;

use self::one_file::OneFile;
use self::parts::Parts;
use self::pattern::Pattern;
use crate::base::error::{Error, Result, Warning};
use crate::base::options::{ReadOptions, WriteOptions};
use crate::base::values::Values;
use crate::engine::classes::transform_for;
use crate::format::Format;
use crate::output::{Origin, Output, Written, format_for, refuse_dropping_labels};
use crate::records::{Chunk, Data, RecordsView};
use crate::transform::Transform;

/// Takes batches of records, and holds few of their values at a time.
///
/// All batches are alike in type and shape, and in whether they have labels, ids and each field.
/// One that is not is an error, after which the writer goes on as if it had not been offered.
///
/// ```
/// use featio::{Annotations, RecordsView, WriteOptions, Writer};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("embeddings");
/// for _run in 0..2 {
///     let mut writer = Writer::resume(&path, &WriteOptions::new())?;
///     for id in ["cat.jpg", "dog.jpg"] {
///         if !writer.contains(id) {
///             let ids = Annotations::new(1).with_ids([id])?;
///             writer.add(RecordsView::new(&[0.5f32, 2.0], &[1, 2], &ids)?)?;
///         }
///     }
///     writer.finish()?;
/// }
/// assert_eq!(featio::read(&path)?.shape(), [2, 2]);
/// # Ok::<(), featio::Error>(())
/// ```
pub struct Writer {
    sink: Sink,
    settings: Settings,
    shown: String,
    transform: Transform,
    contents: Contents,
    /// A forked child must leave its parent's output alone.
    process: u32,
}

enum Sink {
    OneFile(OneFile),
    Parts(Box<Parts>),
}

/// What is known of the records that a writer has.
#[derive(Default)]
struct Contents {
    pattern: Option<Pattern>,
    ids: IndexSet<String>,
    records: usize,
}

/// What each file is written with.
#[derive(Clone)]
struct Settings {
    format: &'static Format,
    options: WriteOptions,
    origin: Origin,
}

impl ReadOptions {
    /// Like [`Writer::create`], with these options' `dtype`, `classes` and `threads`.
    pub fn writer(&self, output: impl Into<Output>, options: &WriteOptions) -> Result<Writer> {
        let output = output.into();
        let (settings, transform) = self.settings(format_for(&output, options, None)?, options)?;
        let shown = output.shown();
        let sink = Sink::OneFile(OneFile::begin(output, settings.clone())?);
        Ok(Writer::new(sink, settings, shown, transform, Contents::default()))
    }

    /// Like [`Writer::resume`], with these options' `dtype`, `classes` and `threads`.
    pub fn resuming_writer(
        &self,
        folder: impl AsRef<Path>,
        options: &WriteOptions,
    ) -> Result<Writer> {
        let shown = folder.as_ref().display().to_string();
        let resume = || {
            let found = parts::Folder::claim(folder.as_ref(), options)?;
            let (settings, transform) = self.settings(found.format, options)?;
            let contents = found.contents(self)?;
            let sink = Sink::Parts(Box::new(Parts::new(found, settings.clone())));
            Ok(Writer::new(sink, settings, shown.clone(), transform, contents))
        };
        resume().map_err(|error: Error| error.in_file(&shown))
    }

    fn settings(
        &self,
        format: &'static Format,
        options: &WriteOptions,
    ) -> Result<(Settings, Transform)> {
        if options.per.is_some() {
            return Err(Error::option("--per applies to convert and pool"));
        }
        let transform =
            transform_for(&Self::new().classes(self.classes.clone()).dtype(self.dtype))?;
        let reading =
            Self::new().threads(self.threads).dtype(self.dtype).classes(self.classes.clone());
        let origin = Origin { classes: transform.classes.clone(), root: "video".into(), reading };
        Ok((Settings { format, options: options.clone(), origin }, transform))
    }
}

impl Writer {
    /// Begins one output, which appears whole at [`finish`](Self::finish) or not at all.
    pub fn create(output: impl Into<Output>, options: &WriteOptions) -> Result<Self> {
        ReadOptions::new().writer(output, options)
    }

    /// Begins a folder of parts, or goes on with one. It reads as one input at any time, and a
    /// process that is killed loses only the batches since the last [`flush`](Self::flush).
    /// While one writer has the folder, another is refused.
    pub fn resume(folder: impl AsRef<Path>, options: &WriteOptions) -> Result<Self> {
        ReadOptions::new().resuming_writer(folder, options)
    }

    fn new(
        sink: Sink,
        settings: Settings,
        shown: String,
        transform: Transform,
        contents: Contents,
    ) -> Self {
        Self { sink, settings, shown, transform, contents, process: std::process::id() }
    }

    fn require_own_process(&self) -> Result<()> {
        if self.process == std::process::id() {
            return Ok(());
        }
        Err(Error::option("a writer works only in the process that made it").in_file(&self.shown))
    }

    /// Adds a batch, and returns what there is to say about it.
    pub fn add(&mut self, batch: RecordsView) -> Result<Vec<Warning>> {
        self.require_own_process()?;
        self.add_copy(&batch).map_err(|error| error.in_file(&self.shown))
    }

    fn add_copy(&mut self, batch: &RecordsView) -> Result<Vec<Warning>> {
        let Settings { format, options, .. } = &self.settings;
        if batch.schema.labelled && batch.annotations.sources.is_empty() {
            refuse_dropping_labels(format, options)?;
        }
        let values = Data::Owned(Values::from_bytes(batch.schema.dtype, batch.bytes)?);
        let mut chunk = Chunk::new(batch.schema.clone(), values, batch.annotations.clone());
        // Each batch may number its labels in another way, so only the options fix the classes.
        chunk.annotations.classes = None;
        chunk.annotations.names.take_if(|names| batch.schema.sizes() != Some(&[names.len()]));
        self.transform.select(&mut chunk)?;
        self.transform.convert(&mut chunk, self.len() as u64)?;
        // Parts are compared with what earlier runs stored, so a type is widened before that.
        if let Sink::Parts(_) = self.sink {
            chunk.cast(format.stored_type(chunk.schema.dtype)?, 0)?;
        }
        let left_out = Warning::outside_classes(chunk.tally.left_out);
        let warnings = chunk.tally.summary().chain(left_out).collect();
        let contents = &mut self.contents;
        if chunk.annotations.is_empty() && contents.pattern.is_some() {
            return Ok(warnings);
        }
        let pattern = Pattern::of(&chunk);
        contents.pattern.as_ref().map_or(Ok(()), |earlier| earlier.require_alike(&pattern))?;
        let (records, ids) = (chunk.annotations.len, chunk.annotations.ids.clone());
        match &mut self.sink {
            Sink::OneFile(file) => file.add(chunk)?,
            Sink::Parts(_) if records == 0 => return Ok(warnings),
            Sink::Parts(parts) => parts.add(chunk)?,
        }
        contents.pattern.get_or_insert(pattern);
        contents.ids.extend(ids.into_iter().flatten());
        contents.records += records;
        Ok(warnings)
    }

    /// Whether a record with this id was added, by this run or an earlier one.
    pub fn contains(&self, id: &str) -> bool {
        self.contents.ids.contains(id)
    }

    /// The different ids, in the order in which they were added.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = &str> {
        self.contents.ids.iter().map(String::as_str)
    }

    /// The number of records, with those of earlier runs.
    pub fn len(&self) -> usize {
        self.contents.records
    }

    /// Whether there are no records.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// In a folder of parts, stores all that was added. One file appears only at the end.
    pub fn flush(&mut self) -> Result<()> {
        self.require_own_process()?;
        match &mut self.sink {
            Sink::OneFile(_) => Ok(()),
            Sink::Parts(parts) => parts.flush(),
        }
    }

    /// Completes the output. A writer that is only dropped leaves no file, or flushes its parts.
    pub fn finish(mut self) -> Result<Written> {
        self.flush()?;
        self.transform.closing_warnings(self.is_empty())?;
        match self.sink {
            Sink::OneFile(file) => file.finish(),
            Sink::Parts(parts) => {
                let Contents { pattern, records, .. } = self.contents;
                let schema = pattern.map(|own| own.schema);
                let sizes = schema.as_ref().and_then(|own| own.sizes());
                let shape = sizes.map(|sizes| [&[records], sizes].concat());
                let dtype = schema.map(|own| own.dtype);
                Ok(Written { output: self.shown, records, dtype, shape, ..parts.written() })
            }
        }
    }
}

#[cfg(test)]
mod tests;
