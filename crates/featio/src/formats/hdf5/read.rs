//! An HDF5 file as a container of named arrays.

use std::sync::Arc;

use super::attributes::Attributes;
use super::dataset::Dataset;
use super::files::Input;
use super::location::Location;
use super::sparse::ENCODING;
use super::superblock::Superblock;
use super::walk::{Node, Walk, leads_through};
use super::{FEATURES, is_video, matlab};
use crate::base::error::{Result, Warning};
use crate::base::memory::MemoryBudget;
use crate::base::options::ReadOptions;
use crate::base::wording::{counted, listed, natural_paths};
use crate::format::kit::container::{Container, Item, NameList, position};
use crate::format::kit::foreign::guarded;
use crate::format::kit::stored::DATA;
use crate::format::*;
use crate::source::{Disk, Reader};

const VIDEOS: &str = "*/c3d_features";
/// A file with more names than this is not searched for being one dataset with several.
const MOST_ALIASES: usize = 8;
const SOME_COLUMNS: &str =
    "this is only the columns of one type: pandas keeps the others in blocks beside it";
const BOOKKEEPING: &str =
    "this array is another program's bookkeeping, such as an index, and not its data";

struct Datasets {
    names: NameList,
    nodes: Vec<Node>,
    default_key: Option<String>,
    /// Whether axes are given in MATLAB's order, which is the reverse of the stored one.
    as_matlab: bool,
    /// They go with whichever datasets are read.
    warnings: Vec<Warning>,
}

impl Datasets {
    fn dataset(&self, location: &Location, warning: Option<&'static str>) -> Result<Item> {
        Ok(match matlab::item(Dataset::open(location)?)? {
            Item::Numbers(mut array) => {
                array.warnings.extend(
                    self.warnings
                        .iter()
                        .cloned()
                        .chain(warning.map(|text| Warning::new("other", text))),
                );
                Item::Numbers(array.transposed_if(self.as_matlab))
            }
            other => other,
        })
    }

    fn strings(&self, positions: &[Location]) -> Result<Vec<String>> {
        let mut all = Vec::new();
        let mut budget = None;
        for location in positions {
            location.input.options.report(0, 0)?;
            if let Item::Strings(own) = self.dataset(location, None)? {
                let budget = budget.get_or_insert_with(|| MemoryBudget::new(*location.limits()));
                budget.charge(own.iter().map(|text| size_of::<String>() + text.len()).sum())?;
                all.extend(own);
            }
        }
        Ok(all)
    }
}

impl Container for Datasets {
    fn names(&self) -> Result<&NameList> {
        Ok(&self.names)
    }

    fn open(&self, name: &str) -> Result<Item> {
        let index = self.names.position(name);
        guarded(|| match &self.nodes[index] {
            Node::Dataset(location) => self.dataset(location, None),
            Node::SomeColumns(location) => self.dataset(location, Some(SOME_COLUMNS)),
            Node::Bookkeeping(location) => self.dataset(location, Some(BOOKKEEPING)),
            Node::Parted(parted, group) => parted.item(group),
            Node::MatlabSparse(group) => matlab::sparse(group).map(Item::Numbers),
            Node::MatlabStrings(positions) => self.strings(positions).map(Item::Strings),
            Node::Other(what) => Ok(Item::Other(what.clone())),
            Node::Broken(error) => Err(error.clone()),
        })
    }

    fn default_key(&self) -> Result<Option<String>> {
        Ok(self.default_key.clone())
    }
}

/// The key for a layout that says which arrays are the data.
fn default_key(root: &Location, walk: &Walk) -> Option<String> {
    let has = |wanted: &str| walk.found.iter().any(|(name, _)| name == wanted);
    let mut sound =
        walk.found.iter().filter(|(_, node)| !matches!(node, Node::Broken(_) | Node::Other(_)));
    if walk.found.iter().any(|(name, _)| is_video(name)) && sound.all(|(name, _)| is_video(name)) {
        return Some(VIDEOS.to_owned());
    }
    let encoding = Attributes::of_group(&root.group().ok()?).ok()?.text(ENCODING);
    if encoding.is_some_and(|encoding| encoding == "anndata") && has("X") {
        return Some("X".to_owned());
    }
    let may_be_aliases = (2..=MOST_ALIASES).contains(&walk.found.len())
        && !walk.has_external_links
        && walk.found.iter().all(|(_, node)| matches!(node, Node::Dataset(_)));
    (may_be_aliases && !has(DATA)).then(|| root.only_dataset()).flatten()
}

/// A broken or refused link may have been a group with matches in it, so neither a pattern nor a
/// path must go past it.
fn check_key(key: &str, found: &[(String, Node)]) -> Result<()> {
    let key = key.trim_start_matches('/');
    let may_match = |name: &str| match key.split_once('*') {
        Some((start, _)) => name.starts_with(start) || leads_through(start, name),
        None => key != name && leads_through(key, name),
    };
    found.iter().try_for_each(|(name, node)| match node {
        Node::Broken(error) if may_match(name) => Err(error.clone().within(name)),
        _ => Ok(()),
    })
}

fn datasets(root: &Location, options: &ReadOptions) -> Result<Datasets> {
    let mut walk = Walk::of(root, options)?;
    let keys = Vec::from_iter(options.key.iter().chain(&options.label_key).cloned());
    walk.found.retain(|(name, node)| {
        !matches!(node, Node::Bookkeeping(_)) || position(&keys, name).is_some()
    });
    walk.found.sort_by(|(a, _), (b, _)| natural_paths(a, b));
    let default_key = default_key(root, &walk);
    let key = options.key.as_deref().or(default_key.as_deref());
    key.into_iter()
        .chain(options.label_key.as_deref())
        .try_for_each(|key| check_key(key, &walk.found))?;
    let mut warnings = Vec::new();
    if key == Some(VIDEOS) && !walk.empty_groups.is_empty() {
        let count = counted(walk.empty_groups.len(), "group");
        let names = listed(&walk.empty_groups, 8);
        warnings.push(Warning::new(
            "other",
            format!("passed over {count} without {FEATURES}: {names}"),
        ));
    }
    let (names, nodes): (Vec<_>, _) = walk.found.into_iter().unzip();
    let names = names.into_iter().collect();
    Ok(Datasets { names, nodes, default_key, as_matlab: false, warnings })
}

fn open_datasets(reader: &mut Reader, context: &Context) -> Result<Datasets> {
    header_bytes(reader, 8, context)?;
    let region = reader.rest_with_progress(context.options)?;
    let size = region.len();
    // A small file may have been read into memory, but its folder is needed to find its neighbours.
    let is_unwrapped = |path: &&std::path::Path| path.metadata().is_ok_and(|own| own.len() == size);
    let own_path = context.entry.plain_path().filter(is_unwrapped);
    let disk = match own_path {
        Some(path) if region.in_memory() => Arc::new(Disk::Path(path.to_owned())),
        _ => region.to_disk()?,
    };
    guarded(|| {
        let root = Location::root(Input::open(disk, size, context)?);
        if let Some(superblock) = Superblock::find(&region)? {
            superblock.check_nothing_follows(context.options)?;
            superblock.check_room_for_root(&context.options.limits)?;
        }
        datasets(&root, context.options)
    })
}

pub fn open(reader: &mut Reader, context: &Context) -> Result<Arc<dyn Container>> {
    let head = reader.peek(128)?;
    let is_matlab = head.starts_with(b"MATLAB 7.3") || head.get(124..) == Some(b"\0\x02IM");
    let mut datasets = open_datasets(reader, context)?;
    if is_matlab && context.options.format.is_none() {
        datasets.warnings.push(Warning::new(
            "other",
            "this MATLAB file was read as HDF5, which has the axes reversed; \
             [--from mat] gives them as MATLAB shows them",
        ));
    }
    Ok(Arc::new(datasets))
}

/// Opens a MAT file of version 7.3.
pub fn open_as_matlab(reader: &mut Reader, context: &Context) -> Result<Arc<dyn Container>> {
    Ok(Arc::new(Datasets { as_matlab: true, ..open_datasets(reader, context)? }))
}
