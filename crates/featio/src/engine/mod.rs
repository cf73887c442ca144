//! The engine: files are cut into pieces, which are decoded in parallel and delivered in order.
//!
//! A [`Plan`] has the chosen files. [`tasks`] cuts them into work for the threads, [`decoding`] runs
//! that work and hands on each file's chunks in order, and [`joiner`] makes one array's records of
//! them. [`fill`] is how `read` gets the values into its result without holding them twice.

mod alignment;
mod applying;
pub(crate) mod classes;
mod containers;
mod cutting;
mod decoding;
mod expansion;
pub(crate) mod fill;
pub(crate) mod groups;
pub(crate) mod in_place;
mod joiner;
mod listed_ids;
mod log;
mod partial;
mod piece;
mod tasks;

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use self::applying::does_not_apply;
pub(crate) use self::decoding::Decoding;
pub(crate) use self::fill::SharedArray;
pub(crate) use self::joiner::{Joiner, mismatch};
pub(crate) use self::piece::{Mode, Outcome};
use crate::base::error::{Error, Result, Warning};
use crate::base::names::NameDecoder;
use crate::base::options::{OnError, ReadOptions};
use crate::base::parallel;
use crate::base::values::Dtype;
use crate::format::{Context, Format, Scan};
use crate::records::Schema;
use crate::select::{DataFile, Selection};
use crate::source::{Input, Reader, split_extension};
use crate::transform::Transform;

/// A piece and its values should fit a core's own cache.
const PIECE: usize = 256 << 10;

pub(crate) struct Plan {
    pub selection: Selection,
    pub options: ReadOptions,
    /// What formats get in place of `options`, if those ask for a type that is not plain.
    for_formats: Option<Box<ReadOptions>>,
    /// The flags of the options that were dropped because no file has a use for them.
    pub unused_options: Vec<&'static str>,
    pub transform: Transform,
    pub stores: in_place::Stores,
    listed_ids: Option<listed_ids::ListedIds>,
    /// What the files of a format that asks for it have in common.
    common: Option<Arc<dyn Any + Send + Sync>>,
    /// Where each file starts when all are laid end to end, and where the last one ends.
    starts: Vec<u64>,
    /// Whether the list of labels names files, so that those which it lacks need not be read.
    labels_list_files: bool,
    /// Whether stored source names need their container's name to stay apart.
    prefix_sources: bool,
}

fn survey_all(
    selection: &Selection,
    options: &ReadOptions,
) -> Result<Option<Arc<dyn Any + Send + Sync>>> {
    let sound = || selection.files.iter().filter(|file| file.entry.broken().is_none());
    let first = sound().find_map(|file| Some((file.format.survey_all?, file.format.family)));
    let Some((survey, family)) = first else { return Ok(None) };
    let of_family = sound().filter(|file| file.format.family == family);
    let entries: Vec<_> = of_family.map(|file| &file.entry).collect();
    (entries.len() > 1).then(|| survey(&entries, options)).transpose()
}

impl Plan {
    /// A plan that is good only for [`read_alike`](Self::read_alike) until it is
    /// [`measured`](Self::measured).
    pub fn unmeasured(
        inputs: impl IntoIterator<Item = impl Into<Input>>,
        options: &ReadOptions,
    ) -> Result<Self> {
        let transform = classes::transform_for(options)?;
        let selection = Selection::new(inputs.into_iter().map(Into::into).collect(), options)?;
        Self::of_selection(selection, transform, options)
    }

    /// Like [`unmeasured`](Self::unmeasured), for files that are chosen already.
    pub fn of_selection(
        selection: Selection,
        transform: Transform,
        options: &ReadOptions,
    ) -> Result<Self> {
        let selection = containers::with_folder_as_container(selection, options)?;
        let transform = transform.below(|| selection.listing.root_path());
        let files = selection.files.iter().map(|file| (&*file.entry.name, file.frame().is_some()));
        let labels_list_files = transform.lists_any(files);
        let prefix_sources = selection.files.len() > 1 && !selection.is_one_set_of_parts();
        let (options, unused_options) = applying::applicable(options, &selection)?;
        let common = survey_all(&selection, &options)?;
        // Formats parse or merge values to f64, and the transform then casts them.
        let for_formats = options.dtype.filter(|dtype| !dtype.is_plain());
        let for_formats = for_formats.map(|_| Box::new(options.clone().dtype(Dtype::F64)));
        Ok(Self {
            selection,
            options,
            for_formats,
            unused_options,
            transform,
            stores: in_place::Stores::default(),
            listed_ids: None,
            common,
            starts: vec![0],
            labels_list_files,
            prefix_sources,
        })
    }

    /// Tells the formats if the result will be just the values of one file.
    pub fn for_one_result(mut self) -> Self {
        let ReadOptions { rows, shard, resize, sparse, transpose, ids, on_error, .. } =
            &self.options;
        let takes_all = rows.is_none() && shard.is_none() && self.transform.keeps_all();
        let reads_once = ids.is_none() && *on_error == OnError::Fail;
        let keeps_values = resize.is_none() && !sparse && !transpose;
        self.options.holds_all =
            self.selection.files.len() == 1 && takes_all && reads_once && keeps_values;
        self
    }

    /// Finds the size of every file.
    pub fn measured(mut self) -> Result<Self> {
        let Self { selection, options, starts, .. } = &mut self;
        let measure =
            |_, files: &mut [DataFile]| files.iter_mut().for_each(|file| file.entry.measure());
        let tasks = selection.files.chunks_mut(256);
        parallel::ordered(options.threads, tasks, |_| 0, measure, |()| options.report(0, 0))?;
        for file in &selection.files {
            starts.push(starts[starts.len() - 1].saturating_add(file.entry.size.max(1)));
        }
        let load = |path| listed_ids::ListedIds::load(path, &self);
        self.listed_ids = self.options.ids.as_deref().map(load).transpose()?;
        Ok(self)
    }

    /// A plan for files of any kinds.
    pub fn new(
        inputs: impl IntoIterator<Item = impl Into<Input>>,
        options: &ReadOptions,
    ) -> Result<Self> {
        Self::unmeasured(inputs, options)?.measured()
    }

    /// A plan for files that must form one array.
    pub fn for_one_array(
        inputs: impl IntoIterator<Item = impl Into<Input>>,
        options: &ReadOptions,
    ) -> Result<Self> {
        Self::unmeasured(inputs, options)?.of_one_array()?.measured()
    }

    /// Fails unless the files can form one array.
    pub fn of_one_array(self) -> Result<Self> {
        self.selection.require_one_kind()?;
        self.require_all_parts()?;
        Ok(self)
    }

    pub fn require_all_parts(&self) -> Result<()> {
        if self.options.globs.is_empty() { self.selection.require_all_parts() } else { Ok(()) }
    }

    pub fn file(&self, index: usize) -> &DataFile {
        &self.selection.files[index]
    }

    pub fn total_bytes(&self) -> u64 {
        self.starts[self.starts.len() - 1]
    }

    /// The position just after a file, for progress.
    pub fn end_of(&self, file: usize) -> u64 {
        self.starts[file + 1]
    }

    pub fn report(&self, position: u64) -> Result<()> {
        let unknown = self.selection.files[0].entry.is_stream();
        self.options.report(position, if unknown { 0 } else { self.total_bytes() })
    }

    /// The bytes to aim for in a piece. Resizing can make a record hundreds of times larger.
    fn piece_bytes(&self) -> usize {
        let usual = self.options.piece_bytes.unwrap_or(PIECE);
        self.options.resize.map_or(usual, |side| (PIECE * 1024 / (side * side)).clamp(256, PIECE))
    }

    /// Whether a position lies before the wanted shard, in it or after it.
    fn against_shard(&self, position: u64) -> std::cmp::Ordering {
        self.options.shard.map_or(std::cmp::Ordering::Equal, |shard| {
            let index =
                u128::from(position) * u128::from(shard.count) / u128::from(self.total_bytes());
            index.cmp(&shard.index.into())
        })
    }

    /// The files that the wanted shard touches. There is always one, to give an empty shard its type.
    pub fn files(&self) -> Vec<usize> {
        let count = self.selection.files.len();
        let touched = |&file: &usize| {
            self.against_shard(self.starts[file]).is_le()
                && (self.against_shard(self.starts[file + 1] - 1).is_ge() || file + 1 == count)
        };
        (0..count).filter(touched).collect()
    }

    /// The schema of the first file that has one, before any transform.
    pub fn stored_schema(&self) -> Option<Schema> {
        self.selection.files.iter().enumerate().find_map(|(index, DataFile { entry, .. })| {
            entry.keep();
            let mut reader = entry.open(&self.options.limits).ok()?;
            Some(self.scan(index, Mode::Skim, &mut reader).ok()?.1.schema)
        })
    }

    /// What there is to say about the choice of files.
    pub fn warnings(&self) -> Vec<Warning> {
        self.selection.warnings()
    }

    /// What the list of labels has to say once all sources have been seen.
    pub fn closing_warnings(&self) -> Result<Vec<Warning>> {
        let saw_all = self.options.shard.is_none() && self.options.rows.is_none();
        self.transform.closing_warnings(saw_all)
    }

    /// Every file on disk that the run reads by its path. The files that inputs name join the list
    /// as they are opened.
    pub fn input_paths(&self) -> Vec<PathBuf> {
        let listing = &self.selection.listing;
        let data = self.selection.files.iter().filter_map(|file| file.entry.path());
        let distinct: std::collections::HashSet<_> =
            data.chain(listing.other_inputs.iter().map(PathBuf::as_path)).collect();
        distinct.into_iter().map(PathBuf::from).chain(listing.neighbours.opened()).collect()
    }

    /// Reads the top of a file, with the format that it proves to have.
    fn scan(
        &self,
        file: usize,
        mode: Mode,
        reader: &mut Reader,
    ) -> Result<(&'static Format, Scan)> {
        self.scan_with(file, mode, reader, &NameDecoder::new(&self.options))
    }

    /// Like [`scan`](Self::scan), for a caller that will tell of the names that needed escapes.
    fn scan_with(
        &self,
        file: usize,
        mode: Mode,
        reader: &mut Reader,
        names: &NameDecoder,
    ) -> Result<(&'static Format, Scan)> {
        let format = self.file(file).own_format(reader, &self.options)?;
        let scan = format.scan(reader, &self.context(file, mode, names))?;
        self.options.limits.check_rank(scan.schema.sizes().map_or(0, <[_]>::len) + 1)?;
        Ok((format, scan))
    }

    /// The id that a file's array has if it is a vector: among the files of a folder, each vector
    /// is one record. The parts of one output join as a list instead.
    fn vector_id(&self, file: usize) -> Option<&str> {
        let entry = &self.file(file).entry;
        let is_one_of_many =
            self.prefix_sources && !entry.explicit && !self.options.keeps_files_apart;
        is_one_of_many.then(|| split_extension(&entry.name).0)
    }

    pub fn context<'a>(&'a self, file: usize, mode: Mode, names: &'a NameDecoder) -> Context<'a> {
        let entry = &self.file(file).entry;
        Context {
            options: self.for_formats.as_deref().unwrap_or(&self.options),
            entry,
            neighbours: &self.selection.listing.neighbours,
            names,
            piece: self.piece_bytes(),
            lenient: mode == Mode::Check,
            source_prefix: self.prefix_sources.then_some(&entry.name),
            vector_id: self.vector_id(file),
            open_embedded: containers::open_embedded,
            common: self.common.as_deref(),
        }
    }

    /// Lets streams among `files` be read more than once.
    pub fn keep_streams(&self, files: &[usize]) {
        files.iter().for_each(|&file| self.file(file).entry.keep());
    }

    /// The files to read. To skip bad ones, each is first decoded whole, so that nothing that was
    /// delivered has to be taken back.
    pub fn sound_files(self: &Arc<Self>, warnings: &mut Vec<Warning>) -> Result<Vec<usize>> {
        warnings.extend(self.warnings());
        let mut files = self.files();
        if self.options.on_error == OnError::Fail {
            return Ok(files);
        }
        self.keep_streams(&files);
        let mut failed: Vec<(usize, Error)> = Vec::new();
        Decoding::new(self, files.clone(), Mode::Verify).run_all(
            |Outcome { file, result, .. }| {
                match result {
                    Err(error) if !error.is_about_one_file() => return Err(error),
                    Err(error) if failed.last().is_none_or(|(last, _)| *last != file) => {
                        failed.push((file, error))
                    }
                    _ => {}
                }
                Ok(())
            },
        )?;
        if failed.len() == files.len() {
            return Err(failed.remove(0).1);
        }
        warnings.extend(failed.iter().map(|(_, error)| Warning::skipped("the file", error)));
        files.retain(|file| failed.binary_search_by_key(file, |(failed, _)| *failed).is_err());
        Ok(files)
    }
}
