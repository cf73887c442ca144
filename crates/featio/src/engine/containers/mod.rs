//! Any input as a container: a file of named arrays, a file of one array, or a folder of files.

mod folder;
mod one_array;

use std::sync::Arc;

use self::folder::Folder;
use self::one_array::OneArray;
use super::{Mode, Plan};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::names::NameDecoder;
use crate::base::options::ReadOptions;
use crate::format::kit::container::{Container, Pattern, find};
use crate::format::{Destination, Match, Probe, Reading};
use crate::formats::formats;
use crate::select::{DataFile, Selection};
use crate::source::archive::is_zip;
use crate::source::{Entry, Input, Listing, OpenFile, Region, base_name};
use crate::transform::Transform;

/// A container, and the file on disk that must not change while it is read.
pub type Watched = (Arc<dyn Container>, Option<Arc<OpenFile>>);

impl Plan {
    /// One of the files as a container.
    pub fn container_of(self: &Arc<Self>, file: usize, names: &NameDecoder) -> Result<Watched> {
        let data = self.file(file);
        data.entry.keep();
        let open = || {
            let (mut reader, watched) =
                data.entry.open_watched(&self.options.limits, self.options.threads)?;
            let container = match data.own_format(&mut reader, &self.options)?.reading {
                Some(Reading::Container(open)) => {
                    open(&mut reader, &self.context(file, Mode::Decode, names))?
                }
                _ => Arc::new(OneArray::new(self, file, names)),
            };
            Ok((container, watched))
        };
        open().map_err(|error: Error| error.in_file(&data.entry.shown))
    }

    /// All of the input as one container.
    pub fn container(self: &Arc<Self>, names: &NameDecoder) -> Result<Watched> {
        match self.selection.is_one_file() {
            true => self.container_of(0, names),
            false => Ok((Arc::new(Folder::new(self, names)), None)),
        }
    }
}

impl Selection {
    /// Whether the input is a file, or a folder that stands for one file, as a database's does.
    pub fn is_one_file(&self) -> bool {
        let [only] = &self.files[..] else { return false };
        let name = base_name(&only.entry.name);
        only.entry.explicit
            || matches!(only.format.destination, Some(Destination::Folder { marker, .. }) if marker == name)
    }
}

/// See [`Context::open_embedded`](crate::format::Context::open_embedded).
pub fn open_embedded(
    name: &str,
    bytes: Region,
    options: &ReadOptions,
) -> Result<Option<Arc<dyn Container>>> {
    let ReadOptions { limits, encoding, progress, .. } = options.clone();
    // Each level of files within files counts as an archive does.
    let nesting = limits
        .nesting
        .checked_sub(1)
        .ok_or_else(|| Error::limit("its values nest files too deep"))?;
    let options = ReadOptions {
        limits: Limits { nesting, ..limits },
        encoding,
        progress,
        ..ReadOptions::new()
    };
    let head = bytes.slice(0, Probe::HEAD as u64).read()?;
    let probe = Probe {
        head: &head,
        size: Some(bytes.len()),
        extension: "",
        options: &options,
        is_trusted: true,
    };
    if !is_zip(&head) && !formats().iter().any(|format| (format.detect)(&probe) == Match::Sure) {
        return Ok(None);
    }
    let input = Input::of_entry(Entry::of_region(name, bytes), &Arc::default());
    let plan = Arc::new(Plan::unmeasured([input], &options)?);
    Ok(Some(plan.container(&NameDecoder::new(&options))?.0))
}

fn has_key(container: &dyn Container, key: &str) -> Result<bool> {
    let pattern = Pattern::new(key)?;
    let is_matched = |name: &String| pattern.matched(name).is_some();
    Ok(find(container, key)?.is_some()
        || container.columns(key)?.is_some()
        || (key.contains('*') && container.names()?.iter().any(is_matched)))
}

/// A key is looked for in each file of a folder. If the first file lacks it and the folder has it,
/// as `a/feat` names an array of `a.npz`, the selection becomes the folder as one container.
pub fn with_folder_as_container(selection: Selection, options: &ReadOptions) -> Result<Selection> {
    let is_folder = !selection.files[0].entry.explicit && !selection.is_one_file();
    let Some(key) = options.key.as_deref().filter(|_| is_folder) else { return Ok(selection) };
    let plan = Plan::of_selection(selection.clone(), Transform::default(), &options.for_opening())?;
    let plan = Arc::new(plan);
    let names = NameDecoder::new(options);
    // A first file that cannot be opened gives its error when it is read.
    if plan.container_of(0, &names).and_then(|(first, _)| has_key(&*first, key)).unwrap_or(true) {
        return Ok(selection);
    }
    let folder: Arc<dyn Container> = Arc::new(Folder::new(&plan, &names));
    // If no file has names of its own, only the folder can say which names there are to choose from.
    let files_have_names = selection.files.iter().any(|file| file.format.takes_option("key"));
    if !has_key(&*folder, key)? && (files_have_names || options.drops_unused_options) {
        return Ok(selection);
    }
    let entry = Entry::opened(&selection.listing.first, 1 << 30, Arc::new(folder));
    let listing = Listing { other_inputs: plan.input_paths(), ..selection.listing };
    Ok(Selection { files: vec![DataFile::opened(entry)], listing, ..selection })
}
