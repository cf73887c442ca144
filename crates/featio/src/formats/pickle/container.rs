//! A pickle as a container of named arrays.

use std::sync::Arc;

use foldhash::HashMap;

use super::columns::Column;
use super::graph::{Graph, Node, Object, Value, malformed};
use super::holding::holds_data;
use super::lists::{self, Form, MOST_DEPTH, Sequence};
use super::machine::Machine;
use super::names::{Leaf, Tables, Walk};
use super::ndarray::Ndarray;
use super::plain::{Kind, Kinds};
use super::stack::stacked;
use super::storages::Storages;
use super::{sharing, tensors};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::memory::require_room;
use crate::base::names::NameDecoder;
use crate::base::options::ReadOptions;
use crate::base::values::{Dtype, Values};
use crate::format::kit::array::{Array, region_of};
use crate::format::kit::container::{Container, Holds, Item, NameList, Plain, Role, TableColumn};
use crate::format::kit::strided::Strided;
use crate::formats::numpy::scipy;
use crate::records::SmallArray;
use crate::records::product;
use crate::source::Region;

pub struct Pickled {
    content: Content,
    names: NameList,
    leaves: Vec<Leaf>,
    /// The lists that can be stacked, which are not among the names.
    lists: HashMap<String, Value>,
    tables: Tables,
    /// Those of the plain leaves.
    kinds: Kinds,
    /// About how many bytes of memory it takes.
    pub held: usize,
}

/// All that is needed to make an item of a value. Arrays that are read later keep a clone.
#[derive(Clone)]
pub struct Content {
    pub graph: Arc<Graph>,
    storages: Arc<Storages>,
    pub options: Arc<ReadOptions>,
    /// The size of the file.
    pub stored: u64,
}

fn in_memory(values: Values, shape: &[usize]) -> Result<Array> {
    Strided::c_order(values.dtype().into(), shape).array(region_of(values).into())
}

fn unreadable(what: &str) -> Error {
    Error::unsupported(format!("it is {what}"))
}

impl Pickled {
    /// Names all that `root` holds, which `machine` read from `file`. Each name starts with `prefix`.
    pub fn new(
        mut machine: Machine,
        root: Value,
        storages: Storages,
        file: &Region,
        prefix: &str,
        decoder: &NameDecoder,
    ) -> Result<Self> {
        machine.graph.decoder = decoder.clone();
        let held = machine.held() + if file.in_memory() { file.len() as usize } else { 0 };
        let (graph, steps, options) = machine.finish();
        let stored = file.len();
        let shared = Arc::new(options.clone());
        let content =
            Content { graph: graph.into(), storages: storages.into(), options: shared, stored };
        let mut walk = Walk::new(&content, steps);
        walk.visit(prefix, root)?;
        let held = held + walk.held;
        let Walk { names, leaves, lists, tables, kinds, .. } = walk;
        options
            .limits
            .check_expansion(sharing::repeated_work(&content.graph, &leaves, steps), stored)?;
        Ok(Self { content, names: names.into(), leaves, lists, tables, kinds, held })
    }
}

#[cfg(feature = "hdf5")]
impl Pickled {
    pub(super) fn texts(&self, name: &str) -> Result<Vec<String>> {
        match self.names.contains(name) {
            true => self.content.texts(self.open(name)?),
            false => Err(Error::unsupported("it holds Python objects of several kinds")),
        }
    }
}

impl Content {
    /// Numbers that the pickle spells one by one.
    pub fn list(&self, value: Value, dtype: Dtype, shape: &[usize]) -> Array {
        let Self { graph, options, stored, .. } = self.clone();
        let own_shape = shape.to_vec();
        Array::deferred(dtype, shape, move || {
            let bytes = product(&own_shape).saturating_mul(dtype.size()) as u64;
            // A few shared lists can stand for any number of values.
            options.limits.check_expansion(bytes, stored)?;
            options.limits.check_record(bytes)?;
            in_memory(lists::values(&graph, value, dtype, &own_shape, &options)?, &own_shape)
        })
    }

    fn strings(&self, value: Value) -> Result<Item> {
        let Self { graph, options, stored, .. } = self;
        if graph.span(value).is_some_and(|own| own.size() > options.limits.token) {
            return Err(unreadable("a string that is too long for a label"));
        }
        // A list may hold one long string many times.
        options.limits.check_expansion(sharing::text_bytes(graph, value), *stored)?;
        lists::strings(graph, value, options).map(Item::Strings)
    }

    /// One of SciPy's matrices. `layout` is the start of its class's name, such as `csr`.
    fn sparse(&self, object: &Object, layout: &str) -> Result<Array> {
        let graph = &self.graph;
        let field = |name| graph.field(object.state, name);
        let shape = field("_shape").or_else(|| field("shape"));
        let shape = graph.sizes(shape.ok_or_else(|| malformed("a sparse matrix"))?)?;
        let mut parts = HashMap::default();
        let mut named: Vec<_> =
            scipy::PARTS.into_iter().filter_map(|name| Some((name, field(name)?))).collect();
        let coords = field("coords").map_or(&[][..], |coords| graph.items(coords));
        named.extend(["row", "col"].into_iter().zip(coords.iter().copied()));
        for (name, value) in named {
            let Some(array) = Ndarray::of(graph, value).transpose()? else { continue };
            if let Item::Numbers(numbers) = array.item(graph, &self.options.limits)? {
                parts.insert(name, numbers);
            }
        }
        scipy::matrix(layout, shape, parts, &self.options.limits)
    }

    fn object(&self, value: Value, object: &Object) -> Result<Item> {
        if let Some(tensor) = tensors::open(&self.graph, object, &self.storages, &self.options) {
            return tensor.map(Item::Numbers);
        }
        let (package, name) = self.graph.name(object.class);
        let layout = name.strip_suffix("_matrix").or(name.strip_suffix("_array"));
        if let Some(layout) =
            layout.filter(|own| package == "scipy" && scipy::LAYOUTS.contains(own))
        {
            return self.sparse(object, layout).map(Item::Numbers);
        }
        let what = match (package, name) {
            ("numpy", "_mareconstruct") => return self.masked(object.state),
            ("joblib" | "sklearn", "NDArrayWrapper" | "ZNDArrayWrapper") => {
                "an array that a joblib before 0.10 kept in a file beside this one".into()
            }
            ("torch", "_rebuild_qtensor") => "a quantised tensor".into(),
            ("torch", "_rebuild_sparse_tensor") => "a sparse tensor".into(),
            ("", _) => "a pickled object".into(),
            _ => format!("a pickled {package}.{name}"),
        };
        // Even the smallest sparse matrix is data, and so is an array that lies in another file.
        let is_array = layout.is_some() || name.ends_with("NDArrayWrapper");
        match is_array || holds_data(&self.graph, value) {
            true => Err(unreadable(&what)),
            false => Ok(Item::Other(what)),
        }
    }

    /// The items of a list as one array.
    fn stack(&self, list: Value) -> Result<Array> {
        let shape = Sequence::of(&self.graph, list).map(|own| own.shape).unwrap_or_default();
        let own = self.clone();
        let open = move |index: usize| {
            let item = Sequence::of(&own.graph, list).map_or(Value::None, |all| all.items[index]);
            own.other(item)
        };
        Ok(stacked(open, &shape, self.stored, self.options.clone())?.expanding_from(self.stored))
    }

    /// Anything that is no number, string, list or dict.
    pub fn other(&self, value: Value) -> Result<Item> {
        if let Some(array) = Ndarray::of(&self.graph, value) {
            return array?.item(&self.graph, &self.options.limits);
        }
        Ok(Item::Other(match self.graph.node(value) {
            Some(&Node::Object(at)) => return self.object(value, &self.graph.objects[at]),
            Some(Node::Global(global)) => format!("the name {}.{}", global.module, global.name),
            Some(Node::Opaque(what)) => (*what).into(),
            Some(Node::PersistentId(_)) => {
                return Err(unreadable("something that is kept outside the pickle"));
            }
            Some(_) => "a string, list or dict".into(),
            None => "None".into(),
        }))
    }
}

impl Container for Pickled {
    fn names(&self) -> Result<&NameList> {
        Ok(&self.names)
    }

    fn has(&self, name: &str) -> Result<bool> {
        Ok(self.names.contains(name)
            || self.lists.contains_key(name)
            || self.tables.indexes.contains_key(name))
    }

    fn open(&self, name: &str) -> Result<Item> {
        let content = &self.content;
        let Some(index) = self.names.get_index_of(name) else {
            return match self.tables.indexes.get(name) {
                Some(&index) => content.column(&Column::Index(index)),
                None => content.stack(self.lists[name]).map(Item::Numbers),
            };
        };
        let item = match &self.leaves[index] {
            Leaf::Value(value, Form::Numbers(dtype, shape)) => {
                Item::Numbers(content.list(*value, *dtype, shape))
            }
            Leaf::Value(value, Form::String | Form::Strings) => content.strings(*value)?,
            Leaf::Value(_, Form::Mixed) => return Err(unreadable("a list of mixed values")),
            Leaf::Value(_, Form::Gaps) => Item::Other("a list of None".into()),
            Leaf::Value(value, Form::Other) | Leaf::Plain(value, _) => content.other(*value)?,
            Leaf::Column(SmallArray::Numbers(shape, values)) => {
                let copy = Values::from_bytes(values.dtype(), values.as_bytes())?;
                return in_memory(copy, shape).map(Item::Numbers);
            }
            Leaf::Column(SmallArray::Strings(strings)) => {
                require_room(strings.iter().map(|own| lists::STRING_BYTES + own.len()).sum())?;
                Item::Strings(strings.clone())
            }
            Leaf::OfTable(column) => content.column(column)?,
            Leaf::TooDeep => {
                return Err(unreadable(&format!("nested over {MOST_DEPTH} levels deep")));
            }
            Leaf::Closed(what) => Item::Other((*what).into()),
        };
        Ok(match item {
            Item::Numbers(array) => Item::Numbers(array.expanding_from(content.stored)),
            other => other,
        })
    }

    fn plain(&self, name: &str) -> Option<Plain<'_>> {
        let Leaf::Plain(_, placed) = self.leaves[self.names.get_index_of(name)?] else {
            return None;
        };
        let Kind { dtype, shape, .. } = &self.kinds.all[placed.kind];
        let file = &self.content.graph.strings.file;
        Some(Plain { dtype: *dtype, shape, file, start: placed.start })
    }

    fn default_key(&self) -> Result<Option<String>> {
        let mut tables = self.tables.columns.iter();
        let only = tables
            .find(|(name, (leaves, _))| !name.is_empty() && leaves.len() == self.leaves.len());
        Ok(only.map(|(name, _)| name.clone()))
    }

    fn row_names(&self, name: &str) -> Result<Option<String>> {
        Ok(Some(format!("{name}/index")).filter(|index| self.tables.indexes.contains_key(index)))
    }

    fn columns(&self, name: &str) -> Result<Option<Vec<TableColumn>>> {
        let Some((leaves, has_index)) = self.tables.columns.get(name) else { return Ok(None) };
        let column = |at: usize| {
            let name = self.names[at].clone();
            let holds = match self.open(&name) {
                Ok(Item::Numbers(array)) if array.shape.len() > 1 => Holds::List,
                Ok(Item::Numbers(array)) if array.categories.is_none() => Holds::Number,
                Err(error) if error.kind() == ErrorKind::Unsupported => {
                    Holds::Other("dates or Python objects".into())
                }
                other => other.map(|_| Holds::Text).map_err(|error| error.within(&name))?,
            };
            let role =
                if *has_index && at + 1 == leaves.end { Role::Index } else { Role::Ordinary };
            Ok(TableColumn { name, holds, role })
        };
        leaves.clone().map(column).collect::<Result<_>>().map(Some)
    }

    /// A whole block of a frame is read in place.
    fn matrix_of(&self, columns: &[String]) -> Result<Option<Array>> {
        let place = |name: &String| match &self.leaves[self.names.get_index_of(name)?] {
            Leaf::OfTable(Column::InBlock(block, position)) => Some((block, *position)),
            _ => None,
        };
        let Some((block, _)) = columns.first().and_then(place) else { return Ok(None) };
        let is_in_order = |(name, at)| {
            place(name).is_some_and(|(own, position)| Arc::ptr_eq(own, block) && position == at)
        };
        let is_whole = columns.len() == block.width && columns.iter().zip(0..).all(is_in_order);
        Ok(match is_whole.then(|| self.content.other(block.values)) {
            Some(Ok(Item::Numbers(array))) if array.shape.len() == 2 => {
                Some(array.transposed_if(true))
            }
            _ => None,
        })
    }

    fn is_setting(&self, name: &str) -> bool {
        match self.names.get_index_of(name).map(|index| &self.leaves[index]) {
            Some(Leaf::Value(_, Form::Numbers(_, shape))) => shape.is_empty(),
            Some(Leaf::Value(Value::None, _) | Leaf::Closed(_)) => true,
            Some(Leaf::Value(_, form)) => matches!(form, Form::String | Form::Gaps),
            _ => false,
        }
    }
}
