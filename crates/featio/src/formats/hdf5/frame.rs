//! The data frames that pandas' `to_hdf` writes in its fixed format. A frame is a group of these datasets:
//!
//! | Name | Content |
//! | --- | --- |
//! | `axis0`, `axis1` | the names of the columns, and the index |
//! | `blockN_items` | the names of the columns in block N, which are of one type |
//! | `blockN_values` | their values, of shape (rows, columns), or a pickle of them if they are objects |
//!
//! In place of each list of names, a MultiIndex has `NAME_levelN` and `NAME_labelN`: the distinct
//! names of a level, and for each entry a position among those.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::attributes::Attributes;
use super::dataset::Dataset;
use super::frame_block::{FrameBlock, is_pickled, pickled_strings};
use super::location::Location;
use super::node::{Group, Node};
use super::sparse::names_in;
use super::table::Table;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::values::Dtype;
use crate::format::kit::array::{Array, Categories};
use crate::format::kit::container::{Holds, Item, NameList, Role};

const COLUMNS: &str = "axis0";
const INDEX: &str = "axis1";
/// How PyTables spells Python's `None` in an attribute.
const NONE: &str = "N.";

/// Whether a dataset is the one arbitrary value that pandas stores in place of an empty array.
pub fn is_placeholder(attributes: &Attributes) -> bool {
    attributes.has("value_type") && attributes.has("shape")
}

pub struct Frame {
    axes: Axes,
    /// The columns in the frame's order, and then the index.
    names: NameList,
    /// For each column, its block and its position in that.
    places: Vec<(usize, usize)>,
    blocks: Vec<Arc<FrameBlock>>,
    /// Whether the columns are only numbered, as those of a frame that was made of a bare matrix are.
    is_bare: bool,
    is_index_a_count: OnceLock<bool>,
}

/// The lists of names of a frame.
struct Axes {
    group: Location,
    attributes: Attributes,
}

impl Axes {
    fn dataset(&self, name: &str) -> Result<Dataset> {
        let dataset = Dataset::open(&self.group.find(name)?)?;
        match dataset.attributes.text("kind") {
            _ if is_placeholder(&dataset.attributes) => Err(Error::unsupported("it is empty")),
            Some(kind) if kind.starts_with("date") || kind.starts_with("time") => {
                Err(Error::unsupported("it holds dates or times"))
            }
            _ => Ok(dataset),
        }
    }

    fn levels(&self, axis: &str) -> Option<usize> {
        self.attributes.sizes(&format!("{axis}_nlevels"))?.first().copied()
    }

    fn flat_texts(&self, name: &str) -> Result<Vec<String>> {
        let dataset = self.dataset(name)?;
        if is_pickled(&dataset) { pickled_strings(&dataset) } else { names_in(dataset) }
    }

    /// The levels of a MultiIndex are joined by slashes.
    fn texts(&self, axis: &str) -> Result<Vec<String>> {
        let Some(levels) = self.levels(axis) else { return self.flat_texts(axis) };
        let level = |number: usize| {
            let names = self.flat_texts(&format!("{axis}_level{number}"))?;
            let codes = self.dataset(&format!("{axis}_label{number}"))?.load()?;
            Categories::from_iter((0..).zip(names)).names_of(&codes)
        };
        (1..levels).try_fold(level(0)?, |joined, number| {
            Ok(joined
                .into_iter()
                .zip(level(number)?)
                .map(|(outer, own)| outer + "/" + &own)
                .collect())
        })
    }

    fn index(&self) -> Result<Item> {
        let flat = self.levels(INDEX).is_none().then(|| self.dataset(INDEX)).transpose()?;
        match flat.filter(|dataset| !is_pickled(dataset)) {
            Some(dataset) => dataset.item(),
            None => self.texts(INDEX).map(Item::Strings),
        }
    }

    fn index_name(&self) -> String {
        let dataset = self.group.find(INDEX).and_then(|own| Dataset::open(&own));
        let name = dataset.ok().and_then(|dataset| dataset.attributes.text("name"));
        // Any name but a string is pickled.
        name.filter(|own| !own.is_empty() && own != NONE && !own.contains('\n'))
            .unwrap_or("index".into())
    }
}

impl Frame {
    /// The frame that a group is. One whose columns have names that featio cannot spell is a plain group.
    pub fn of(group: &Group) -> Result<Option<Arc<Self>>> {
        let blocks = group.attributes.sizes("nblocks");
        let Some(&[blocks]) = blocks.as_deref() else { return Ok(None) };
        match Self::read(group, blocks) {
            Err(error) if error.kind() == ErrorKind::Unsupported => Ok(None),
            frame => Ok(Some(Arc::new(frame?))),
        }
    }

    fn read(group: &Group, block_count: usize) -> Result<Self> {
        let axes =
            Axes { group: group.location.clone(), attributes: Attributes::of_group(&group.h5)? };
        let columns = axes.texts(COLUMNS)?;
        let mut blocks = Vec::new();
        let mut places = HashMap::new();
        for block in 0..block_count {
            group.location.input.options.report(0, 0)?;
            let items = axes.texts(&format!("block{block}_items"))?;
            let values = group.location.find(&format!("block{block}_values"))?;
            blocks.push(Arc::new(FrameBlock::open(values, items.len())?));
            places.extend(items.into_iter().enumerate().map(|(at, name)| (name, (block, at))));
        }
        let place = |name: &String| places.remove(name);
        let places = columns.iter().map(place).collect::<Option<Vec<_>>>();
        let places =
            places.ok_or_else(|| Error::unsupported("its blocks do not name its columns"))?;
        let is_bare =
            block_count == 1 && columns.iter().zip(0..).all(|(name, at)| name.parse() == Ok(at));
        let names = columns.into_iter().chain([axes.index_name()]).collect();
        Ok(Self { axes, names, places, blocks, is_bare, is_index_a_count: OnceLock::new() })
    }

    /// Whether the index only counts the rows from 0.
    fn is_index_a_count(&self) -> Result<bool> {
        if let Some(&known) = self.is_index_a_count.get() {
            return Ok(known);
        }
        let mut counts = false;
        if let Ok(Item::Numbers(index)) = self.axes.index()
            && index.dtype == Dtype::I64
        {
            let mut expected = (0..).map(i64::to_le_bytes);
            counts = true;
            index.for_each_part(|part| {
                counts =
                    counts && part.as_chunks().0.iter().all(|&own| Some(own) == expected.next());
                self.axes.group.input.options.report(0, 0)
            })?;
        }
        Ok(*self.is_index_a_count.get_or_init(|| counts))
    }
}

impl Table for Frame {
    fn names(&self) -> &NameList {
        &self.names
    }

    /// A bare matrix stays one array.
    fn listed(self: Arc<Self>) -> Result<Vec<(String, Node)>> {
        let column = |at: usize| (self.names[at].clone(), Node::Column(self.clone(), at));
        let mut listed = match &self.blocks[..] {
            [only] if self.is_bare && only.holds()? == Holds::Number => {
                vec![("block0_values".into(), Node::Dataset(only.location.clone()))]
            }
            _ => (0..self.places.len()).map(column).collect(),
        };
        listed.extend((!self.is_index_a_count()?).then(|| column(self.places.len())));
        Ok(listed)
    }

    fn open(&self, position: usize) -> Result<Item> {
        match self.places.get(position) {
            Some(&(block, at)) => self.blocks[block].column(at),
            None => self.axes.index(),
        }
    }

    fn kinds(&self) -> Result<Vec<(Holds, Role)>> {
        let holds = self.blocks.iter().map(|block| block.holds()).collect::<Result<Vec<_>>>()?;
        let ordinary = self.places.iter().map(|&(block, _)| (holds[block].clone(), Role::Ordinary));
        let index = match self.axes.index() {
            Ok(Item::Numbers(_)) if self.is_index_a_count()? => (Holds::Number, Role::Implied),
            Ok(Item::Numbers(_)) => (Holds::Number, Role::Index),
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                (Holds::Other("dates or Python objects".into()), Role::Index)
            }
            other => other.map(|_| (Holds::Text, Role::Index))?,
        };
        Ok(ordinary.chain([index]).collect())
    }

    /// These columns side by side, if they lie in one block.
    fn matrix_of(&self, positions: &[usize]) -> Result<Option<Array>> {
        let places: Option<Vec<_>> =
            positions.iter().map(|&at| self.places.get(at).copied()).collect();
        let (blocks, positions): (Vec<_>, Vec<_>) = places.into_iter().flatten().unzip();
        let only = blocks.first().filter(|first| blocks.iter().all(|block| block == *first));
        only.map(|&block| self.blocks[block].matrix_of(positions)).transpose()
    }
}
