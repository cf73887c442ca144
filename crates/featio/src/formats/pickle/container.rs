//! A pickle as a container of named arrays.

use std::sync::Arc;

use super::graph::{Graph, Node, Object, Value, malformed};
use super::lists::{self, Form};
use super::machine::Machine;
use super::names::{Leaf, Walk};
use super::ndarray::Ndarray;
use super::stack::stacked;
use super::storages::Storages;
use super::{sharing, tensors};
use crate::base::error::Result;
use crate::base::memory::require_room;
use crate::base::names::NameDecoder;
use crate::base::options::ReadOptions;
use crate::base::values::{Dtype, Values};
use crate::format::kit::array::{Array, region_of};
use crate::format::kit::container::{Container, Item, NameList};
use crate::format::kit::strided::Strided;
use crate::formats::numpy::scipy::{self, Part};
use crate::records::SmallArray;
use crate::records::product;
use crate::source::Region;

pub struct Pickled {
    content: Content,
    names: NameList,
    leaves: Vec<Leaf>,
    /// About how many bytes of memory it takes.
    pub held: usize,
}

/// All that is needed to make an item of a value. Arrays that are read later keep a clone.
#[derive(Clone)]
struct Content {
    graph: Arc<Graph>,
    storages: Arc<Storages>,
    options: Arc<ReadOptions>,
    /// The size of the file.
    stored: u64,
}

fn in_memory(values: Values, shape: &[usize]) -> Result<Array> {
    Strided::c_order(values.dtype().into(), shape).array(region_of(values).into())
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
        let mut walk = Walk::new(&graph, steps, stored, options);
        walk.visit(prefix, root)?;
        let held = held + walk.held;
        let Walk { names, leaves, .. } = walk;
        options.limits.check_expansion(sharing::repeated_work(&graph, &leaves, steps), stored)?;
        let options = Arc::new(options.clone());
        let content = Content { graph: graph.into(), storages: storages.into(), options, stored };
        Ok(Self { content, names: names.into_iter().collect(), leaves, held })
    }
}

impl Content {
    /// Numbers that the pickle spells one by one.
    fn list(&self, value: Value, dtype: Dtype, shape: &[usize]) -> Array {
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
        if graph.string(value).is_some_and(|own| own.size() > options.limits.token) {
            return Ok(Item::Other("a long string".into()));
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
        let mut parts = scipy::Parts::default();
        let mut named: Vec<_> =
            scipy::PARTS.into_iter().filter_map(|name| Some((name, field(name)?))).collect();
        let coords = field("coords").map_or(&[][..], |coords| graph.items(coords));
        named.extend(["row", "col"].into_iter().zip(coords.iter().copied()));
        for (name, value) in named {
            let Some(array) = Ndarray::of(graph, value).transpose()? else { continue };
            if let Item::Numbers(numbers) = array.item(graph, &self.options.limits)? {
                parts.insert(name, Part::new(&array.description, numbers));
            }
        }
        scipy::matrix(layout, shape, parts, &self.options.limits)
    }

    fn object(&self, object: &Object) -> Result<Item> {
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
        Ok(Item::Other(match (package, name) {
            ("numpy", "_mareconstruct") => "a masked array (save its filled() instead)".into(),
            ("joblib" | "sklearn", "NDArrayWrapper" | "ZNDArrayWrapper") => {
                "an array that a joblib before 0.10 kept in a file beside this one".into()
            }
            ("torch", "_rebuild_qtensor") => "a quantised tensor".into(),
            ("torch", "_rebuild_sparse_tensor") => "a sparse tensor".into(),
            ("", _) => "a pickled object".into(),
            _ => format!("a pickled {package}.{name}"),
        }))
    }

    /// Anything that is no number, string, list or dict.
    fn other(&self, value: Value) -> Result<Item> {
        if let Some(array) = Ndarray::of(&self.graph, value) {
            return array?.item(&self.graph, &self.options.limits);
        }
        Ok(Item::Other(match self.graph.node(value) {
            Some(Node::Object(object)) => return self.object(object),
            Some(Node::Global(global)) => format!("the name {}.{}", global.module, global.name),
            Some(Node::Opaque(what)) => (*what).into(),
            Some(_) => "something that is kept outside the pickle".into(),
            None => "None".into(),
        }))
    }
}

impl Container for Pickled {
    fn names(&self) -> Result<&NameList> {
        Ok(&self.names)
    }

    fn open(&self, name: &str) -> Result<Item> {
        let index = self.names.position(name);
        let content = &self.content;
        let item = match &self.leaves[index] {
            Leaf::Value(value, Form::Numbers(dtype, shape)) => {
                Item::Numbers(content.list(*value, *dtype, shape))
            }
            Leaf::Value(value, Form::String | Form::Strings) => content.strings(*value)?,
            Leaf::Value(_, Form::Mixed) => Item::Other("a list of mixed values".into()),
            Leaf::Value(value, Form::Other) => content.other(*value)?,
            Leaf::Column(SmallArray::Numbers(shape, values)) => {
                let copy = Values::from_bytes(values.dtype(), values.as_bytes())?;
                return in_memory(copy, shape).map(Item::Numbers);
            }
            Leaf::Column(SmallArray::Strings(strings)) => {
                require_room(strings.iter().map(|own| lists::STRING_BYTES + own.len()).sum())?;
                Item::Strings(strings.clone())
            }
            Leaf::Stack(shape, values) => {
                let (own, values) = (content.clone(), values.clone());
                let open = move |index: usize| own.other(values[index]);
                Item::Numbers(stacked(open, shape, content.stored, content.options.clone())?)
            }
            Leaf::Closed(what) => Item::Other((*what).into()),
        };
        Ok(match item {
            Item::Numbers(array) => Item::Numbers(array.expanding_from(content.stored)),
            other => other,
        })
    }

    fn is_setting(&self, name: &str) -> bool {
        let index = self.names.position(name);
        match &self.leaves[index] {
            Leaf::Value(_, Form::Numbers(_, shape)) => shape.is_empty(),
            Leaf::Value(_, form) => *form == Form::String,
            _ => false,
        }
    }
}
