//! An HDF5 file as a container of named arrays.

use std::sync::{Arc, OnceLock};

use rust_hdf5::DatatypeMessage as Type;

use super::attributes::Attributes;
use super::dataset::Dataset;
use super::files::Input;
use super::location::Location;
use super::look_up::{Finder, Reached};
use super::node::Node;
use super::sparse::{ENCODING, with_categories};
use super::superblock::Superblock;
use super::walk::Walk;
use super::{FEATURES, is_video, matlab, ragged};
use crate::base::error::{Error, Result, Warning};
use crate::base::memory::MemoryBudget;
use crate::base::wording::{counted, listed, natural_paths};
use crate::format::kit::array::Array;
use crate::format::kit::container::{Choice, Chosen, Container, Item, NameList, TableColumn};
use crate::format::kit::foreign::guarded;
use crate::format::kit::stored::DATA;
use crate::format::*;
use crate::source::{Disk, Reader};

const VIDEOS: &str = "*/c3d_features";
/// A file with more names than this is not searched for being one dataset with several.
const MOST_ALIASES: usize = 8;

/// What only a walk through the whole file shows.
struct Listing {
    names: NameList,
    nodes: Vec<Node>,
    default_key: Option<String>,
    /// Goes with each video, if some groups lack theirs.
    missing_videos: Option<Warning>,
}

/// The key for a layout that says which arrays are the data.
fn default_key(root: &Location, walk: &Walk) -> Option<String> {
    let names = || walk.found.iter().map(|(name, _)| name);
    let mut sound =
        walk.found.iter().filter(|(_, node)| !matches!(node, Node::Broken(_) | Node::Other(_)));
    if names().any(|name| is_video(name)) && sound.all(|(name, _)| is_video(name)) {
        return Some(VIDEOS.to_owned());
    }
    if walk.tables.iter().any(|table| table == DATA) {
        return Some(DATA.into());
    }
    if let [frame] = &walk.tables[..]
        && names().all(|name| name.strip_prefix(frame).is_some_and(|rest| rest.starts_with('/')))
    {
        return Some(frame.clone());
    }
    let may_be_aliases = (2..=MOST_ALIASES).contains(&walk.found.len())
        && !walk.has_external_links
        && walk.found.iter().all(|(name, node)| name != DATA && matches!(node, Node::Dataset(_)));
    may_be_aliases.then(|| root.only_dataset()).flatten()
}

impl Listing {
    fn of(root: &Location) -> Result<Self> {
        let mut walk = Walk::of(root)?;
        // The columns of a frame keep their order, and stand where the frame does.
        let place = |name: &'_ String, node: &Node| match node {
            Node::Column(frame, at) => name.len() - frame.names()[*at].len(),
            _ => name.len(),
        };
        walk.found.sort_by(|(a, one), (b, other)| {
            natural_paths(&a[..place(a, one)], &b[..place(b, other)])
        });
        let missing_videos = (!walk.empty_groups.is_empty()).then(|| {
            let (count, names) =
                (counted(walk.empty_groups.len(), "group"), listed(&walk.empty_groups, 8));
            Warning::new("empty-groups", format!("passed over {count} without {FEATURES}: {names}"))
        });
        let default_key = default_key(root, &walk);
        let (names, nodes): (Vec<_>, _) = walk.found.into_iter().unzip();
        Ok(Self { names: names.into_iter().collect(), nodes, default_key, missing_videos })
    }

    fn node(&self, name: &str) -> Option<Node> {
        Some(self.nodes[self.names.get_index_of(name)?].clone())
    }
}

struct Datasets {
    finder: Finder,
    listing: OnceLock<Listing>,
    /// Whether axes are given in MATLAB's order, which is the reverse of the stored one.
    as_matlab: bool,
}

impl Datasets {
    fn root(&self) -> &Location {
        &self.finder.root.location
    }

    fn listing(&self) -> Result<&Listing> {
        if let Some(listing) = self.listing.get() {
            return Ok(listing);
        }
        let listing = guarded(|| Listing::of(self.root()))?;
        Ok(self.listing.get_or_init(|| listing))
    }

    /// A name that leads to or through a broken link stands for the cause.
    fn reach(&self, name: &str) -> Result<Reached> {
        if let Some(node) = self.listing.get().and_then(|listing| listing.node(name)) {
            return Ok(Reached::Array(node));
        }
        match guarded(|| self.finder.find(name)) {
            Err(error) if !error.stops_the_run() => Ok(Reached::Array(Node::Broken(error))),
            reached => reached,
        }
    }

    fn node(&self, name: &str) -> Result<Option<Node>> {
        Ok(match self.reach(name)? {
            Reached::Array(node) => Some(node),
            Reached::References => self.listing()?.node(name),
            _ => None,
        })
    }

    fn dataset(&self, location: &Location) -> Result<Item> {
        let dataset = Dataset::open(location)?;
        // AnnData 0.7 gives a column of codes a reference to their names.
        let categories = dataset.attributes.reference("categories");
        Ok(match (matlab::item(dataset)?, categories) {
            (Item::Numbers(codes), Some(path)) => {
                Item::Numbers(with_categories(codes, &location.at(&path))?)
            }
            (Item::Numbers(array), None) => Item::Numbers(array.transposed_if(self.as_matlab)),
            (other, _) => other,
        })
    }

    fn strings(&self, positions: &[Location]) -> Result<Vec<String>> {
        let mut all = Vec::new();
        let mut budget = None;
        for location in positions {
            location.input.options.report(0, 0)?;
            if let Item::Strings(own) = self.dataset(location)? {
                let budget = budget.get_or_insert_with(|| MemoryBudget::new(*location.limits()));
                budget.charge(own.iter().map(|text| size_of::<String>() + text.len()).sum())?;
                all.extend(own);
            }
        }
        Ok(all)
    }

    /// What to say if the numbers of `name` are read.
    fn warning(&self, name: &str, node: &Node, array: &Array) -> Option<Warning> {
        if let Some(categories) = &array.categories {
            let names = listed(categories.names(), 8);
            let message =
                phrase!("the values are codes for {}; --label-key gives the names", names);
            return Some(Warning::new("category-codes", message));
        } else if let (Node::SomeColumns(_), Some((frame, _))) = (node, name.rsplit_once('/')) {
            let message = phrase!(
                "left out the columns of other types; [--key {}] reads the whole frame",
                frame
            );
            return Some(Warning::new("part-of-a-frame", message));
        }
        self.listing.get().filter(|_| is_video(name))?.missing_videos.clone()
    }

    /// The name of the index, if the group is a pandas series that has strings for one.
    fn series_names(&self, group: &str) -> Option<String> {
        let location = self.root().find(group).ok()?;
        Attributes::of_group(&location.group().ok()?).ok()?.text("pandas_type")?;
        let kind = Dataset::open(&location.find("index").ok()?).ok()?.attributes.text("kind")?;
        (kind == "string").then(|| format!("{group}/index"))
    }

    /// The name of the array that names the cells, if the file is AnnData's.
    fn cell_names(&self) -> Option<String> {
        let attributes = Attributes::of_group(&self.root().find("obs").ok()?.group().ok()?).ok()?;
        Some(format!("obs/{}", attributes.text("_index")?))
    }
}

impl Container for Datasets {
    fn names(&self) -> Result<&NameList> {
        Ok(&self.listing()?.names)
    }

    fn has(&self, name: &str) -> Result<bool> {
        Ok(self.node(name)?.is_some())
    }

    fn open(&self, name: &str) -> Result<Item> {
        let node =
            self.node(name)?.ok_or_else(|| Error::corrupt("the file changed while it was read"))?;
        let mut item = guarded(|| match &node {
            Node::Dataset(location) | Node::SomeColumns(location) => self.dataset(location),
            Node::Column(frame, position) => frame.open(*position),
            Node::Parted(parted, group) => parted.item(name, group),
            Node::MatlabSparse(group) => matlab::sparse(group).map(Item::Numbers),
            Node::MatlabStrings(positions) => self.strings(positions).map(Item::Strings),
            Node::Other(what) => Ok(Item::Other((*what).into())),
            Node::Unreadable(error) | Node::Broken(error) => Err(error.clone()),
        })?;
        if let Item::Numbers(array) = &mut item {
            array.warnings.extend(self.warning(name, &node, array));
        }
        Ok(item)
    }

    fn default_key(&self) -> Result<Option<String>> {
        let is_marked =
            self.finder.root.attributes.text(ENCODING).is_some_and(|own| own == "anndata");
        if (is_marked || guarded(|| Ok(self.cell_names()))?.is_some()) && self.has("X")? {
            return Ok(Some("X".into()));
        }
        Ok(self.listing()?.default_key.clone())
    }

    fn unlisted_groups(&self) -> Result<Vec<(String, Error)>> {
        let Listing { names, nodes, .. } = self.listing()?;
        let broken = names.iter().zip(nodes).filter_map(|(name, node)| match node {
            Node::Broken(error) => Some((name.clone(), error.clone())),
            _ => None,
        });
        Ok(broken.collect())
    }

    fn columns(&self, name: &str) -> Result<Option<Vec<TableColumn>>> {
        let Reached::Table(table) = self.reach(name)? else { return Ok(None) };
        let prefix = if name.is_empty() { String::new() } else { format!("{name}/") };
        let column =
            |(name, (holds, role))| TableColumn { name: format!("{prefix}{name}"), holds, role };
        Ok(Some(table.names().iter().zip(guarded(|| table.kinds())?).map(column).collect()))
    }

    fn scan(&self, choice: &Choice, context: &Context) -> Result<Option<Scan>> {
        let Chosen::One(name) = &choice.values else { return Ok(None) };
        let Some(Node::Dataset(location)) = self.node(name)? else { return Ok(None) };
        let is_ragged =
            || Ok(matches!(location.dataset()?.datatype(), Ok(Type::VarLenSequence { .. })));
        if !guarded(is_ragged).unwrap_or(false) {
            return Ok(None);
        }
        let rows = guarded(|| ragged::rows(&Dataset::open(&location)?))
            .map_err(|error| error.within(name))?;
        let Some((values, mut layout)) = rows else { return Ok(None) };
        choice.annotate(self, &mut layout, &context.options.limits)?;
        values.scan_as(layout, context).map(Some)
    }

    fn row_names(&self, name: &str) -> Result<Option<String>> {
        let index = guarded(|| {
            Ok(match (name.split_once('/'), name.rsplit_once('/')) {
                (Some(("layers" | "obsm", _) | ("raw", "X")), _) => self.cell_names(),
                (_, Some((series, "values"))) => self.series_names(series),
                _ => (name == "X").then(|| self.cell_names()).flatten(),
            })
        })?;
        match index {
            Some(index) if self.has(&index)? => Ok(Some(index)),
            _ => Ok(None),
        }
    }

    fn matrix_of(&self, columns: &[String]) -> Result<Option<Array>> {
        let mut frame = None;
        let mut positions = Vec::new();
        for name in columns {
            let Some(Node::Column(own, position)) = self.node(name)? else { return Ok(None) };
            positions.push(position);
            frame = Some(own);
        }
        frame.map_or(Ok(None), |frame| guarded(|| frame.matrix_of(&positions)))
    }
}

fn open_datasets(
    reader: &mut Reader,
    context: &Context,
    as_matlab: bool,
) -> Result<Arc<dyn Container>> {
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
    let finder = guarded(|| {
        let root = Location::root(Input::open(disk, size, context)?);
        if let Some(superblock) = Superblock::find(&region)? {
            superblock.check_nothing_follows(context.options)?;
            superblock.check_room_for_root(&context.options.limits)?;
        }
        Finder::new(&root)
    })?;
    Ok(Arc::new(Datasets { finder, listing: OnceLock::new(), as_matlab }))
}

pub fn open(reader: &mut Reader, context: &Context) -> Result<Arc<dyn Container>> {
    open_datasets(reader, context, false)
}

/// Opens a MAT file of version 7.3.
pub fn open_as_matlab(reader: &mut Reader, context: &Context) -> Result<Arc<dyn Container>> {
    open_datasets(reader, context, true)
}
