//! From the inputs that a user names to a list of entries with unique names.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::pipe::Pipe;
use super::walk::{self, Folder};
use super::{Disk, Entry, Given, Input, Neighbours, Origin, Region, STDIN, base_name};
use crate::base::error::{Error, Result, Warning};
use crate::base::memory::require_room;
use crate::base::names::{NameDecoder, escaped};
use crate::base::options::{ClassList, ReadOptions};

/// A lone file up to this size is read as it is listed, which saves opening it again.
const PRELOADED: u64 = 256 << 10;

#[derive(Clone, Default)]
pub struct Listing {
    pub entries: Vec<Entry>,
    /// Folders that hold no other folder, as messages show them.
    pub leaves: Vec<String>,
    /// The first input, for messages about all of them.
    pub first: String,
    /// The folder that names are relative to.
    pub(crate) root: PathBuf,
    /// Inputs that may have no entry of their own: the files that the user named, archives, and the
    /// lists of options.
    pub other_inputs: Vec<PathBuf>,
    /// The files behind streams. A path such as `/dev/stdin` holds only during this run.
    pub streamed: Vec<PathBuf>,
    pub neighbours: Arc<Neighbours>,
    pub warnings: Vec<Warning>,
}

/// The lists that the options name, with `-` as standard input.
pub fn lists_named_by(options: &ReadOptions) -> Vec<PathBuf> {
    let classes = match &options.classes {
        Some(ClassList::Path(path)) => Some(path),
        _ => None,
    };
    let all = options.files_from.iter().chain(&options.labels).chain(&options.ids).chain(classes);
    all.map(|path| if path == Path::new("-") { STDIN.into() } else { path.clone() }).collect()
}

/// The lines of a list that a user wrote, without their ends.
pub fn read_lines(path: &Path) -> Result<Vec<String>> {
    let mut bytes = Vec::new();
    let read = match path.to_str() {
        Some("-") => std::io::stdin().read_to_end(&mut bytes),
        _ => File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)),
    };
    read.map_err(|error| Error::from(error).in_file(path.display()))?;
    // Each line becomes a name, a label or an input, and is held a few times over.
    let lines = memchr::memchr2_iter(b'\n', b'\r', &bytes).count();
    require_room(4 * bytes.len() + 300 * lines).map_err(|error| error.in_file(path.display()))?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        let error = Error::corrupt("the list is not UTF-8 text").with_hint("save it as UTF-8");
        return Err(error.in_file(path.display()));
    }
    Ok(text.replace("\r\n", "\n").split(['\n', '\r']).map(str::to_owned).collect())
}

/// The parts of a path from the root, with `..` resolved by name.
fn parts(path: &Path) -> Vec<String> {
    let mut parts = Vec::new();
    for part in std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).components() {
        match part {
            Component::Normal(name) => parts.push(escaped(name.as_encoded_bytes()).into_owned()),
            Component::ParentDir => drop(parts.pop()),
            _ => {}
        }
    }
    parts
}

fn shown(path: &Path) -> String {
    escaped(path.as_os_str().as_encoded_bytes()).replace(std::path::MAIN_SEPARATOR, "/")
}

/// Each path's name below the folder that all have in common, and that folder.
fn names(paths: &[(&Path, bool)]) -> (Vec<String>, PathBuf) {
    if let [(path, is_folder)] = *paths {
        return match path.parent().filter(|_| !is_folder) {
            Some(parent) => (vec![base_name(&shown(path)).to_owned()], parent.join(".")),
            None => (vec![String::new()], path.to_owned()),
        };
    }
    let all: Vec<_> = paths.iter().map(|(path, _)| parts(path)).collect();
    let shared = |(own, &(_, is_folder)): (&Vec<String>, &(&Path, bool))| {
        let folder = &own[..own.len().saturating_sub(usize::from(!is_folder))];
        folder.iter().zip(&all[0]).take_while(|(a, b)| a == b).count()
    };
    let common = all.iter().zip(paths).map(shared).min().unwrap_or(0);
    let root = all.first().map(|first| first[..common].iter().collect()).unwrap_or_default();
    (all.iter().map(|own| own[common..].join("/")).collect(), root)
}

impl Listing {
    pub fn new(mut inputs: Vec<Input>, options: &ReadOptions) -> Result<Self> {
        options.named_encoding()?;
        if let Some(list) = &options.files_from {
            for line in read_lines(list)?.iter().map(|l| l.trim()).filter(|l| !l.is_empty()) {
                // The C3D extractor's list names clips without their layer.
                let layered = options.layer.as_ref().map(|layer| format!("{line}.{layer}"));
                inputs.push(
                    layered.filter(|_| !Path::new(line).exists()).as_deref().unwrap_or(line).into(),
                );
            }
        }
        if inputs.is_empty() {
            return Err(Error::option("no input was given"));
        }
        let paths: Vec<_> = inputs
            .iter()
            .filter_map(|input| match &input.0 {
                Given::Path(path) => Some((path.as_path(), fs::metadata(path))),
                _ => None,
            })
            .collect();
        let is_folder =
            |about: &std::io::Result<fs::Metadata>| about.as_ref().is_ok_and(|a| a.is_dir());
        let kinds: Vec<_> = paths.iter().map(|(path, about)| (*path, is_folder(about))).collect();
        let (names, root) = names(&kinds);
        let mut found = paths.into_iter().zip(names);
        let first = match &inputs[0].0 {
            Given::Path(path) => shown(path),
            Given::Stream(name, ..) => name.clone(),
            Given::Listed(entry, _) => entry.shown.clone(),
        };
        let folders = kinds.iter().filter(|(_, is_folder)| *is_folder).map(|(path, _)| *path);
        let neighbours = Arc::new(Neighbours::new(folders, options)?);
        let other_inputs = lists_named_by(options);
        let mut listing = Self { root, first, other_inputs, neighbours, ..Self::default() };
        for input in &inputs {
            if let Given::Stream(name, once, file) = &input.0 {
                listing.streamed.push(file.clone());
                let own = Some(base_name(name)).filter(|own| !own.is_empty()).unwrap_or("stream");
                listing.add(name.clone(), own.into(), 0, Origin::Stream(once.clone()));
            } else if let Given::Listed(entry, neighbours) = &input.0 {
                listing.neighbours = neighbours.clone();
                listing.entries.push(Entry::clone(entry));
            } else if let Some(((path, about), name)) = found.next() {
                let added = about.map_err(Error::from).and_then(|about| {
                    listing.add_path(path, &about, name.clone(), inputs.len() == 1, options)
                });
                match added.map_err(|error| error.in_file(path.display())) {
                    Err(error) if error.is_about_one_file() && inputs.len() > 1 => {
                        listing.add(shown(path), name, 0, Origin::Broken(error));
                    }
                    added => added?,
                }
            }
        }
        Ok(listing)
    }

    fn add(&mut self, shown: String, name: String, size: u64, origin: Origin) {
        self.entries.push(Entry { shown, name, size, explicit: true, depth: 0, origin });
    }

    fn add_path(
        &mut self,
        path: &Path,
        about: &fs::Metadata,
        name: String,
        alone: bool,
        options: &ReadOptions,
    ) -> Result<()> {
        if about.is_dir() {
            let root = Folder { path: path.to_owned(), shown: shown(path), name, is_link: false };
            let names = NameDecoder::new(options);
            walk::walk(root, &names, options, &mut self.entries, &mut self.leaves)?;
            self.warnings.extend(names.warning().map(|warning| warning.in_file(shown(path))));
            return Ok(());
        }
        self.other_inputs.push(path.to_owned());
        let disk = Arc::new(Disk::Path(path.to_owned()));
        let origin = if !about.is_file() {
            let pipe = super::Reader::stream(Box::new(Pipe::open(path, options)?), None);
            Origin::Stream(Arc::new(super::Once::Unread(pipe).into()))
        } else if alone && about.len() <= PRELOADED {
            let region = Region::load(&disk, about.len())?;
            Origin::Loaded(disk, region)
        } else {
            Origin::File(disk)
        };
        self.add(shown(path), name, about.len(), origin);
        Ok(())
    }

    /// The whole path of the folder that names are relative to.
    pub fn root_path(&self) -> String {
        parts(&self.root).join("/")
    }

    /// The name of the folder that names are relative to.
    pub fn root_name(&self) -> String {
        parts(&self.root).pop().unwrap_or_else(|| "root".into())
    }

    /// Tells entries of the same name apart, as when one file is given twice.
    pub fn make_names_unique(&mut self) {
        if self.entries.len() < 2 {
            return;
        }
        let mut seen = FxHashSet::with_capacity_and_hasher(self.entries.len(), FxBuildHasher);
        let repeated: Vec<usize> = (0..self.entries.len())
            .filter(|&i| !seen.insert(self.entries[i].name.as_str()))
            .collect();
        for index in repeated {
            let entry = &mut self.entries[index];
            entry.name = format!("input {}/{}", index + 1, entry.name);
        }
    }
}
