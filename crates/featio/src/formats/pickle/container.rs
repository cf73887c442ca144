//! A pickle as a container of named arrays.

use std::sync::Arc;

use bytes::Bytes;

use super::graph::{Graph, Node, Object, Value, malformed};
use super::lists::{self, Form};
use super::machine::Machine;
use super::names::{Leaf, Walk};
use super::ndarray::Ndarray;
use super::stack::stacked;
use super::storages::Storages;
use super::strings::Stored;
use super::tensors;
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::base::values::{Dtype, Values};
use crate::format::kit::array::Array;
use crate::format::kit::container::{Container, Item};
use crate::format::kit::layout::SmallArray;
use crate::format::kit::strided::Strided;
use crate::formats::numpy::scipy::{self, Part};
use crate::records::product;
use crate::source::Region;

pub struct Pickled {
    graph: Arc<Graph>,
    storages: Storages,
    names: Vec<String>,
    leaves: Vec<Leaf>,
    limits: Limits,
}

fn held(values: &Values, shape: &[usize]) -> Result<Array> {
    let bytes = Region::from(Bytes::copy_from_slice(values.as_bytes()));
    Strided::c_order(values.dtype().into(), shape).array(bytes.into())
}

impl Pickled {
    /// Names all that `root` holds. Each name starts with `prefix`.
    pub fn new(machine: Machine, root: Value, storages: Storages, prefix: &str) -> Result<Self> {
        let limits = machine.options.limits;
        let mut walk = Walk::new(&machine.graph, machine.steps, machine.options);
        walk.visit(prefix, root)?;
        let Walk { names, leaves, .. } = walk;
        Ok(Self { graph: Arc::new(machine.graph), storages, names, leaves, limits })
    }

    /// Numbers that the pickle spells one by one.
    fn list(&self, value: Value, dtype: Dtype, shape: &[usize]) -> Result<Array> {
        let graph = self.graph.clone();
        let limits = self.limits;
        let own_shape = shape.to_vec();
        let gather = move || {
            let bytes = product(&own_shape).saturating_mul(dtype.size()) as u64;
            // A few shared lists can stand for any number of values.
            limits.check_record(bytes)?;
            limits.check_memory(bytes.saturating_mul(2))?;
            held(&lists::values(&graph, value, dtype, &own_shape)?, &own_shape)
        };
        Ok(Array::deferred(dtype, shape, gather))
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
            if let Item::Numbers(numbers) = array.item(&self.limits)? {
                parts.insert(name, Part::new(&array.description, numbers));
            }
        }
        scipy::matrix(layout, shape, parts, &self.limits)
    }

    fn object(&self, object: &Object) -> Result<Item> {
        if let Some(tensor) = tensors::open(&self.graph, object, &self.storages, &self.limits) {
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
            return array?.item(&self.limits);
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
    fn names(&self) -> &[String] {
        &self.names
    }

    fn open(&self, index: usize) -> Result<Item> {
        match &self.leaves[index] {
            Leaf::Value(value, Form::Numbers(dtype, shape)) => {
                self.list(*value, *dtype, shape).map(Item::Numbers)
            }
            Leaf::Value(value, Form::String | Form::Strings) => {
                let is_blob = |own: &Stored| own.size() > self.limits.token;
                if self.graph.string(*value).is_some_and(is_blob) {
                    return Ok(Item::Other("a long string".into()));
                }
                lists::strings(&self.graph, *value, &self.limits).map(Item::Strings)
            }
            Leaf::Value(_, Form::Mixed) => Ok(Item::Other("a list of mixed values".into())),
            Leaf::Value(value, Form::Other) => self.other(*value),
            Leaf::Column(SmallArray::Numbers(shape, values)) => {
                held(values, shape).map(Item::Numbers)
            }
            Leaf::Column(SmallArray::Strings(strings)) => Ok(Item::Strings(strings.clone())),
            Leaf::Stack(shape, values) => {
                let items = values.iter().map(|&value| self.other(value)).collect::<Result<_>>()?;
                stacked(items, shape, self.limits).map(Item::Numbers)
            }
            Leaf::Closed(what) => Ok(Item::Other((*what).into())),
        }
    }

    fn is_aside(&self, index: usize) -> bool {
        match &self.leaves[index] {
            Leaf::Value(_, Form::Numbers(_, shape)) => shape.is_empty(),
            Leaf::Value(_, form) => *form == Form::String,
            _ => false,
        }
    }
}
