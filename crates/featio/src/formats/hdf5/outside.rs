//! Values that lie in other files. HDF5 gives zeros for those that it cannot find, and looks in the
//! working directory too, so each is looked for here first, and only beside the file that names it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use rust_hdf5::format::messages::virtual_mapping::parse_source_name;
use rust_hdf5::{H5Dataset, Selection, VirtualMapping};

use super::dataset::checked_chunk;
use super::location::{Found, Holders, Location};
use crate::base::error::{Error, Result};
use crate::base::wording::tuple;
use crate::format::kit::foreign::foreign;
use crate::records::product;

/// Virtual datasets may have others as their sources, to this depth.
const MOST_LEVELS: usize = 8;

fn home<'a>(location: &'a Location, name: &str) -> Result<&'a Path> {
    location.home.as_ref().map(|home| &*home.path).ok_or_else(|| {
        Error::unsupported(format!("it needs the file \"{name}\", but is not in a folder itself"))
            .with_hint("unpack the files side by side")
    })
}

fn existing(path: PathBuf) -> Result<Found> {
    if path.is_file() {
        return Ok(Found { size: path.metadata()?.len(), path: path.into() });
    }
    Err(Error::corrupt(format!("it needs the file \"{}\", which is missing", path.display())))
}

/// The HDF5 file that the object at `location` calls `name`. An absolute path that leads nowhere
/// stands for its last part, so that files can be moved together.
pub fn find(location: &Location, name: &str) -> Result<Found> {
    let home = home(location, name)?;
    let named = Path::new(name);
    match named.file_name() {
        Some(last) if named.is_absolute() && !named.is_file() => {
            existing(home.with_file_name(last))
        }
        _ => existing(home.with_file_name(named)),
    }
}

/// External storage is raw bytes in a list of files.
fn storage_files(dataset: &H5Dataset, location: &Location) -> Result<Vec<Found>> {
    let mut files = Vec::new();
    let count = dataset.total_elements().map_err(foreign)?;
    let mut left = count.saturating_mul(dataset.element_size() as u64);
    for part in dataset.external_files().map_err(foreign)? {
        let needed = part.size.min(left);
        if needed == 0 {
            continue;
        }
        left -= needed;
        let file =
            existing(home(location, &part.name)?.canonicalize()?.with_file_name(&part.name))?;
        let end = part.offset.saturating_add(needed);
        if file.size < end {
            let path = file.path.display();
            return Err(Error::corrupt(format!("\"{path}\" is cut short: it needs {end} bytes")));
        }
        files.push(file);
    }
    Ok(files)
}

/// A name in a mapping, unless it is a pattern for any number of sources.
fn literal(name: &str) -> Result<String> {
    let parsed = parse_source_name(name).map_err(foreign)?;
    if parsed.nsubs() > 0 {
        let cause = format!(
            "it takes whichever sources match \"{name}\", so a missing one would go unnoticed"
        );
        return Err(Error::unsupported(cause));
    }
    Ok(parsed.build(0))
}

fn selected(selection: &Selection, shape: &[u64]) -> Result<u64> {
    let boxes = selection.to_boxes(shape).map_err(foreign)?;
    let size = |(_, counts): (Vec<u64>, Vec<u64>)| {
        product(&Vec::from_iter(counts.into_iter().map(|count| count as usize))) as u64
    };
    Ok(boxes.into_iter().map(size).fold(0, u64::saturating_add))
}

/// Whether a source of `shape` has all that the virtual dataset of `whole` takes from it.
fn is_covered(mapping: &VirtualMapping, shape: &[u64], whole: &[u64]) -> Result<bool> {
    let VirtualMapping { source_selection, virtual_selection, .. } = mapping;
    // Such a mapping grows with its source.
    if source_selection.unlim_dim().is_some() {
        return Ok(true);
    }
    Ok(match source_selection.bounds() {
        Some((_, last)) => last.len() == shape.len() && last.iter().zip(shape).all(|(a, b)| a < b),
        None => selected(source_selection, shape)? == selected(virtual_selection, whole)?,
    })
}

#[derive(Default)]
struct Checked {
    /// Each source's file, and its path in that file.
    sources: HashSet<(Option<Found>, String)>,
    files: IndexSet<Found>,
}

impl Checked {
    fn dataset(&mut self, dataset: &H5Dataset, location: &Location, level: usize) -> Result<()> {
        if level > MOST_LEVELS {
            return Err(Error::corrupt("virtual datasets lead in a circle, or too far"));
        }
        self.files.extend(location.home.clone());
        self.files.extend(storage_files(dataset, location)?);
        for mapping in dataset.virtual_mappings().map_err(foreign)? {
            let source = format!("{}:{}", mapping.source_file_name, mapping.source_dset_name);
            self.source(&mapping, dataset, location, level)
                .map_err(|error| error.within(&source))?;
        }
        Ok(())
    }

    fn source(
        &mut self,
        mapping: &VirtualMapping,
        whole: &H5Dataset,
        location: &Location,
        level: usize,
    ) -> Result<()> {
        let path = literal(&mapping.source_dset_name)?;
        let location = match &*literal(&mapping.source_file_name)? {
            "." => location.target(whole, &path),
            name => Location::root(location.input.clone(), Some(find(location, name)?))?
                .child(path.trim_start_matches('/')),
        };
        let source = location.dataset()?;
        checked_chunk(&source, &location.input.limits)?;
        let shape = source.shape().map_err(foreign)?;
        if !is_covered(mapping, &shape, &whole.shape().map_err(foreign)?)? {
            let shape = tuple(shape);
            return Err(Error::corrupt(format!(
                "its shape {shape} does not fit the virtual dataset"
            )));
        }
        let key = (location.home.clone(), path);
        if !self.sources.contains(&key) {
            self.dataset(&source, &location, level + 1)?;
            self.sources.insert(key);
        }
        Ok(())
    }
}

/// Fails unless all values that a dataset takes from elsewhere are there.
pub fn holders(dataset: &H5Dataset, location: &Location) -> Result<Holders> {
    let mut checked = Checked::default();
    checked.dataset(dataset, location, 0)?;
    let input = location.input.clone();
    let others =
        checked.files.into_iter().filter(|file| *file.path != *input.disk.path()).collect();
    Ok(Holders { input, others })
}
