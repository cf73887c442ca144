//! A folder of parts. Each is an ordinary file of whole batches, and gets its name only when it is
//! on disk. So the folder needs no journal and no repair, whenever a writer was killed.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::lock::{FolderLock, LOCK_FILE};
use super::{Contents, Pattern, Settings};
use crate::base::error::{Error, Result};
use crate::base::options::{ReadOptions, WriteOptions};
use crate::base::warning::merged;
use crate::engine::{Joiner, Mode, Plan};
use crate::format::Format;
use crate::formats::{for_extension, usual};
use crate::output::{Commit, Guard, Output, Writer, Written, format_for};
use crate::records::Chunk;
use crate::select::Selection;
use crate::source::split_extension;

/// A part is written once this many bytes wait, or this long after the last one.
const PART_BYTES: usize = 32 << 20;
const PART_TIME: Duration = Duration::from_secs(30);
/// About what a waiting batch takes, and each of its records, beside values and fields.
const FOR_A_BATCH: usize = 1 << 10;
const FOR_A_RECORD: usize = 64;

/// A folder that this writer has to itself.
pub struct Folder {
    /// Canonical, so that it holds in any working directory.
    path: PathBuf,
    lock: FolderLock,
    /// The number and the file name of each part that earlier runs stored, in order.
    earlier: Vec<(u64, String)>,
    pub format: &'static Format,
}

fn names_in(folder: &Path) -> Result<Vec<String>> {
    let name = |entry: std::io::Result<fs::DirEntry>| {
        Ok(entry?.file_name().to_string_lossy().into_owned())
    };
    fs::read_dir(folder)?.map(name).collect()
}

fn parts_among(names: &[String]) -> Vec<(u64, String)> {
    let part = |name: &String| Some((Selection::number_of_part(name)?, name.clone()));
    let mut parts: Vec<_> = names.iter().filter_map(part).collect();
    parts.sort();
    parts
}

/// The format that the options name, or else that of the `earlier` parts or the folder's extension.
fn format_of(
    folder: &Path,
    earlier: &[(u64, String)],
    options: &WriteOptions,
) -> Result<&'static Format> {
    let by_name = |name: &str| for_extension(&split_extension(name).1.to_lowercase());
    let stored = earlier.first().and_then(|(_, name)| by_name(name));
    let default = stored.or_else(|| by_name(&folder.to_string_lossy()));
    let default = default.map_or(usual::COMPLETE, |format| format.name);
    let format = format_for(&folder.into(), options, Some(default))?;
    if let Some(stored) = stored.filter(|stored| stored.name != format.name) {
        return Err(Error::option(format!("its parts are {}, not {}", stored.name, format.name)));
    } else if !(format.holds_ids && format.holds_fields) {
        let cause = format!("parts must hold ids and fields, which {} does not", format.name);
        return Err(Error::option(cause).with_hint("use [--to npz] or [--to parquet]"));
    }
    Ok(format)
}

impl Folder {
    pub fn claim(given: &Path, options: &WriteOptions) -> Result<Self> {
        if options.force || options.labels_out.is_some() || options.classes_out.is_some() {
            return Err(Error::option(
                "--force, --labels-out and --classes-out do not apply to a folder of parts",
            ));
        } else if given.is_file() {
            return Err(Error::io(
                ErrorKind::NotADirectory,
                "only a folder of parts can be resumed",
            ));
        }
        // Whatever is refused leaves no trace, so the folder is looked at before it is locked too.
        let names = if given.exists() { names_in(given)? } else { Vec::new() };
        let parts = parts_among(&names);
        let is_ours = !parts.is_empty() || names.iter().any(|name| name == LOCK_FILE);
        if !is_ours && names.iter().any(|name| !name.starts_with('.')) {
            return Err(Error::io(ErrorKind::AlreadyExists, "the folder holds other files")
                .with_hint("name a new or empty folder"));
        }
        format_of(given, &parts, options)?;
        fs::create_dir_all(given)?;
        let path = given.canonicalize()?;
        let lock = FolderLock::take(&path)?;
        let names = names_in(&path)?;
        let is_unfinished =
            |name: &&String| name.starts_with(".part-") && name.contains(".featio-");
        for name in names.iter().filter(is_unfinished).filter(|_| lock.is_exclusive()) {
            fs::remove_file(path.join(name))?;
        }
        let earlier = parts_among(&names);
        Ok(Self { format: format_of(given, &earlier, options)?, path, lock, earlier })
    }

    /// What the earlier parts hold. Their values are left unread where the format allows it.
    pub(super) fn contents(&self, options: &ReadOptions) -> Result<Contents> {
        let mut contents = Contents::default();
        if self.earlier.is_empty() {
            return Ok(contents);
        }
        let progress = options.progress.clone();
        let reading = ReadOptions { progress, wants_any_rows: true, ..ReadOptions::new() };
        let paths = self.earlier.iter().map(|(_, name)| self.path.join(name));
        let plan = Arc::new(Plan::for_one_array(paths, &reading)?);
        Joiner::new(&plan, Mode::Index)?.run_all(|mut chunk| {
            plan.stores.take_places(&mut chunk.annotations);
            if contents.pattern.is_none() && !chunk.annotations.is_empty() {
                contents.pattern = Some(Pattern::of_stored(&chunk));
            }
            contents.records += chunk.annotations.len;
            contents.ids.extend(chunk.annotations.ids.take().into_iter().flatten());
            Ok(())
        })?;
        Ok(contents)
    }
}

pub struct Parts {
    folder: Folder,
    settings: Settings,
    next_number: u64,
    waiting: Vec<Chunk>,
    waiting_bytes: usize,
    /// When this run last wrote a part.
    flushed_at: Option<Instant>,
    written: Written,
}

impl Parts {
    pub(super) fn new(folder: Folder, settings: Settings) -> Self {
        let format = settings.format.name.into();
        Self {
            next_number: folder.earlier.last().map_or(0, |(number, _)| number + 1),
            written: Written { format, files: folder.earlier.len(), ..Written::default() },
            folder,
            settings,
            waiting: Vec::new(),
            waiting_bytes: 0,
            flushed_at: None,
        }
    }

    /// The first batch of a run is written at once. What the format cannot hold is so refused before
    /// any other batch waits with it.
    pub fn add(&mut self, batch: Chunk) -> Result<()> {
        let of_fields: usize = batch.annotations.fields.iter().map(|own| own.1.held_bytes()).sum();
        let of_values = batch.value_count() * batch.schema.dtype.size();
        let bytes = of_values + of_fields + FOR_A_BATCH + FOR_A_RECORD * batch.annotations.len;
        self.waiting.push(batch);
        let is_early = self.flushed_at.is_some_and(|time| time.elapsed() < PART_TIME);
        if is_early && self.waiting_bytes + bytes < PART_BYTES {
            self.waiting_bytes += bytes;
            return Ok(());
        }
        self.flush().inspect_err(|_| drop(self.waiting.pop()))
    }

    fn write_part(&self, path: &Path) -> Result<Written> {
        let Settings { format, options, origin } = &self.settings;
        let guard = Guard::new(false, Vec::new);
        let mut writer = Writer::new(&Output::from(path), format, options, &guard, origin.clone())?;
        self.waiting.iter().try_for_each(|batch| writer.push(batch))?;
        // If the machine fails, a part must not be left with its name but without its bytes.
        let sync = |file: Option<&File>| {
            file.map_or(Ok(()), File::sync_all)?;
            Ok(Commit::default())
        };
        Ok(writer.finish_with(sync)?.0)
    }

    /// After an error the batches still wait, so that it can be tried again.
    pub fn flush(&mut self) -> Result<()> {
        while !self.waiting.is_empty() {
            let stem = Selection::name_of_part(self.next_number);
            let path =
                self.folder.path.join(format!("{stem}.{}", self.settings.format.extension()));
            match self.write_part(&path) {
                // Without locks, another writer may have taken the number.
                Err(error)
                    if error.io_kind() == Some(ErrorKind::AlreadyExists) && path.exists() => {}
                part => {
                    self.written.warnings.extend(part?.warnings);
                    self.written.files += 1;
                    self.waiting.clear();
                    self.waiting_bytes = 0;
                    self.flushed_at = Some(Instant::now());
                    // Not every system can sync a folder.
                    drop(File::open(&self.folder.path).and_then(|folder| folder.sync_all()));
                }
            }
            self.next_number += 1;
        }
        Ok(())
    }

    /// The format, the number of parts and the warnings.
    pub fn written(&self) -> Written {
        Written { warnings: merged(self.written.warnings.clone()), ..self.written.clone() }
    }
}

impl Drop for Parts {
    fn drop(&mut self) {
        if self.folder.lock.is_of_this_process() {
            drop(self.flush());
        }
    }
}
