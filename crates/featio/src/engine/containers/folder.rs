//! A folder or an archive as a container. A name is a file's path without its extension, and then
//! `/` and the name within the file if that has several.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use indexmap::IndexMap;

use crate::base::error::{Error, Result};
use crate::base::names::NameDecoder;
use crate::engine::Plan;
use crate::format::Reading;
use crate::format::kit::container::{Container, Item, NameList, TableColumn};
use crate::format::kit::foreign::NameBudget;
use crate::source::split_extension;

pub struct Folder {
    plan: Arc<Plan>,
    decoder: NameDecoder,
    /// Each file's name, and its number in the plan.
    files: IndexMap<String, usize>,
    names: OnceLock<NameList>,
    /// Only the file that was used last stays open, since there may be any number of them.
    latest: Mutex<Option<(usize, Arc<dyn Container>)>>,
}

/// Where an array of the folder is.
struct Located {
    file: usize,
    container: Arc<dyn Container>,
    /// Its name within that file.
    name: String,
}

impl Folder {
    /// Files that differ only in their extensions keep them in their names.
    pub fn new(plan: &Arc<Plan>, decoder: &NameDecoder) -> Self {
        let paths = plan.selection.files.iter().map(|file| file.entry.name.as_str());
        let mut uses: HashMap<&str, usize> = HashMap::new();
        paths.clone().for_each(|path| *uses.entry(split_extension(path).0).or_default() += 1);
        let name =
            |path| Some(split_extension(path).0).filter(|stem| uses[stem] == 1).unwrap_or(path);
        let names: NameList = paths.map(|path| name(path).to_owned()).collect();
        Self {
            plan: plan.clone(),
            decoder: decoder.clone(),
            files: names.iter().cloned().zip(0..).collect(),
            names: OnceLock::new(),
            latest: Mutex::default(),
        }
    }

    fn container(&self, file: usize) -> Result<Arc<dyn Container>> {
        // Never waiting for the lock keeps a forked child safe from one that its parent held.
        let latest = self.latest.try_lock().ok().and_then(|latest| latest.clone());
        if let Some((_, container)) = latest.filter(|(own, _)| *own == file) {
            return Ok(container);
        }
        let (container, _) = self.plan.container_of(file, &self.decoder)?;
        if let Ok(mut latest) = self.latest.try_lock() {
            *latest = Some((file, container.clone()));
        }
        Ok(container)
    }

    /// The names within a file, if it has several. One that cannot be listed goes by its own name
    /// alone, and gives its error when that is opened.
    fn names_within(&self, file: usize) -> Result<Option<Vec<String>>> {
        if !matches!(self.plan.file(file).format.reading, Some(Reading::Container(_))) {
            return Ok(None);
        }
        match self.container(file).and_then(|own| Ok(Vec::from_iter(own.names()?.iter().cloned())))
        {
            Err(error) if error.stops_the_run() => Err(error),
            names => Ok(names.ok().filter(|names| names.len() != 1)),
        }
    }

    /// The files that `name` may lie within, each with the rest of the name.
    fn files_around<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
        let cut = |(at, _)| Some((*self.files.get(&name[..at])?, &name[at + 1..]));
        name.rmatch_indices('/').filter_map(cut)
    }

    fn locate(&self, name: &str) -> Result<Option<Located>> {
        if let Some(&file) = self.files.get(name) {
            let container = self.container(file)?;
            if let [only] = Vec::from_iter(container.names()?.iter().take(2))[..] {
                return Ok(Some(Located { file, name: only.clone(), container }));
            }
        }
        for (file, name) in self.files_around(name) {
            let container = self.container(file)?;
            if container.has(name)? {
                return Ok(Some(Located { file, name: name.into(), container }));
            }
        }
        Ok(None)
    }
}

impl Container for Folder {
    fn names(&self) -> Result<&NameList> {
        if let Some(names) = self.names.get() {
            return Ok(names);
        }
        let mut names = NameList::default();
        let mut budget = NameBudget::new(&self.plan.options);
        for (stem, &file) in &self.files {
            let Some(within) = self.names_within(file)? else {
                names.push(stem.clone());
                continue;
            };
            for name in within {
                budget.charge(&name)?;
                names.push(format!("{stem}/{name}"));
            }
        }
        Ok(self.names.get_or_init(|| names))
    }

    fn has(&self, name: &str) -> Result<bool> {
        match self.files.get(name) {
            Some(&file) if self.names_within(file)?.is_none() => Ok(true),
            _ => Ok(self.locate(name)?.is_some()),
        }
    }

    fn open(&self, name: &str) -> Result<Item> {
        let shadowed = || Error::unsupported("another array of the folder has the same name");
        let Located { file, container, name } = self.locate(name)?.ok_or_else(shadowed)?;
        container.open(&name).map_err(|error| error.in_file(&self.plan.file(file).entry.shown))
    }

    fn count_strings(&self, name: &str) -> Option<usize> {
        let Located { container, name, .. } = self.locate(name).ok()??;
        container.count_strings(&name)
    }

    fn is_setting(&self, name: &str) -> bool {
        let within = |(file, name)| {
            self.container(file)
                .is_ok_and(|own| own.has(name).is_ok_and(|has| has) && own.is_setting(name))
        };
        self.files_around(name).any(within)
    }

    fn columns(&self, name: &str) -> Result<Option<Vec<TableColumn>>> {
        let whole = self.files.get(name).map(|&file| (file, ""));
        let Some((file, within)) = whole.or_else(|| self.files_around(name).next()) else {
            return Ok(None);
        };
        let stem = self.files.get_index(file).map_or("", |(stem, _)| stem);
        let columns = self.container(file)?.columns(within)?;
        let rename = |own: TableColumn| TableColumn { name: format!("{stem}/{}", own.name), ..own };
        Ok(columns.map(|columns| columns.into_iter().map(rename).collect()))
    }
}
