//! `--per`: one output for each file or video, in a folder that mirrors the input.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;

use super::videos::{Made, VideoPlan, concluded};
use crate::base::error::{Error, ErrorKind, Result, Warning};
use crate::base::options::{OnError, WriteOptions};
use crate::base::parallel::lock;
use crate::engine::groups::{Video, Videos};
use crate::format::Format;
use crate::output::{Guard, Lists, Output, PendingFolder, Writer, Written};
use crate::records::Annotations;

/// Where to write, and how.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub output: &'a Output,
    pub format: &'static Format,
    pub options: &'a WriteOptions,
}

/// The folder that is being filled, as all threads share it.
struct Filling<'a> {
    input: &'a VideoPlan,
    /// Its options are those for each file, which has no lists of its own.
    to: Target<'a>,
    folder: &'a PendingFolder,
    taken: Mutex<HashSet<PathBuf>>,
}

impl Filling<'_> {
    /// Where to write the file of this name. Whether it may replace one is asked elsewhere, by the
    /// one thread that has the list of inputs.
    fn claim(&self, name: &str) -> Result<PathBuf> {
        let path = self.folder.place(name, &Guard::new(true, Vec::new))?;
        if lock(&self.taken).insert(path.clone()) {
            Ok(path)
        } else {
            Err(Error::corrupt(format!("two inputs would both become {name}")))
        }
    }

    fn write(
        &self,
        name: &str,
        threads: Option<usize>,
        fill: impl FnOnce(&mut Writer) -> Result<Made<()>>,
    ) -> Result<(Written, Annotations)> {
        let Target { output, format, options } = self.to;
        let path = self.claim(name).map_err(|error| error.in_file(output.shown()))?;
        let shown = format!("{}/{name}", output.shown());
        let guard = Guard::new(false, Vec::new);
        let writer = Writer::new(&path.into(), format, options, &guard, self.input.origin());
        let mut writer = writer.map_err(|error| error.about(&shown))?;
        writer.shown = shown;
        writer.origin.reading.threads = threads;
        let Made { result, warnings } = fill(&mut writer)?;
        let (written, annotations) =
            if result.is_some() { writer.finish()? } else { Default::default() };
        Ok((written.after(warnings), annotations))
    }

    /// Among files of several kinds, the format may be unable to hold some.
    fn skip_if_allowed(&self, error: Error) -> Result<(Written, Annotations)> {
        let skips = self.input.plan.options.on_error == OnError::Skip;
        if !skips || error.kind() != ErrorKind::Unsupported {
            return Err(error);
        }
        let warnings = vec![Warning::skipped("the output", &error)];
        Ok((Written::default().after(warnings), Annotations::default()))
    }

    /// Removes the folders that were made only for videos that were then left out.
    fn remove_empty_folders(self) {
        for path in lock(&self.taken).iter().filter(|path| !path.exists()) {
            let mut folders = path.ancestors().skip(1).take_while(|&own| own != self.folder.path());
            // A folder that holds anything refuses, and then so would those above it.
            let _ = folders.try_for_each(fs::remove_dir);
        }
    }
}

/// Writes a file for each video, named by it and the `ending` for its first input file. `fill`
/// feeds a video's records to its writer, or leaves it out.
pub fn write_each(
    input: &VideoPlan,
    videos: Videos,
    to: Target,
    ending: impl Fn(usize) -> String + Sync,
    fill: impl Fn(&Video, Option<usize>, &mut Writer) -> Result<Made<()>> + Sync,
) -> Result<Written> {
    let Target { output, format, options } = to;
    if format.writes_folder() {
        let cause = phrase!("{} is a folder itself, so --per does not apply", format.name);
        return Err(Error::option(cause));
    }
    let guard = input.plan.guard(options.force);
    let named = |error: Error| error.in_file(output.shown());
    let folder = PendingFolder::adding_to(output.folder()?).map_err(named)?;
    let mut lists = Lists::create(options, output, Some(&folder), &guard)?;
    // Where the outputs are known, a file that may not be replaced stops the run before any work.
    let may_write = |name: &str| folder.place(name, &guard).map(drop).map_err(named);
    let known = if input.transform.keeps_all() { videos.known() } else { &[] };
    let are_known = !known.is_empty();
    for video in known {
        may_write(&format!("{}{}", video.name, ending(video.files[0])))?;
    }

    let each = WriteOptions { labels_out: None, classes_out: None, ..options.clone() };
    let to = Target { options: &each, ..to };
    let filling = Filling { input, to, folder: &folder, taken: Mutex::default() };
    let work = |video: Video, threads| {
        let name = format!("{}{}", video.name, ending(video.file));
        let done = filling.write(&name, threads, |writer| fill(&video, threads, writer));
        Ok((name, done.or_else(|error| filling.skip_if_allowed(error))?))
    };
    let mut total =
        Written { output: output.shown(), format: format.name.into(), ..Written::default() };
    let mut all = Annotations::default();
    let warnings = videos.for_each(work, |(name, (written, annotations))| {
        if !are_known && written.files > 0 {
            may_write(&name)?;
        }
        add_to(&mut total, written);
        if !lists.is_empty() {
            all.try_append(&annotations)?;
        }
        Ok(())
    })?;
    filling.remove_empty_folders();

    let total = summed_up(total.after(warnings), input, options)?;
    lists.write(&all)?;
    let files = folder.into_commit(options.force).map_err(named)?;
    lists.into_commit()?.and(files).run(&guard)?;
    Ok(total)
}

fn add_to(total: &mut Written, one: Written) {
    total.files += one.files;
    total.records += one.records;
    total.dtype = total.dtype.or(one.dtype);
    total.warnings.extend(one.warnings);
}

/// Says each thing once, and fails if nothing was written.
fn summed_up(mut total: Written, input: &VideoPlan, options: &WriteOptions) -> Result<Written> {
    total.warnings = concluded(total.warnings, &input.transform, total.files > 0)?;
    if options.labels_out.is_some() {
        total.warnings.retain(|warning| warning.kind != "dropped-labels");
    }
    Ok(total)
}
