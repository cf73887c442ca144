//! What a pickle describes, as inert data: a class is only a name, and a call only a node.

use std::ops::Range;

use super::plain::{Kinds, Placed};
use super::strings::{Span, Stored, Strings};
use crate::base::error::{Error, Result};
use crate::base::names::NameDecoder;
use crate::source::Region;

#[derive(Clone, Copy, PartialEq)]
pub enum Value {
    None,
    Bool(bool),
    Int(i64),
    /// An integer that is too large for `Int`.
    Unsigned(u64),
    Float(f64),
    /// An index into the graph. Nodes may be shared, and may hold themselves.
    Node(usize),
}

/// The name of a class or function.
pub struct Global {
    pub module: String,
    pub name: String,
    /// The length of the first part of `module`.
    package: usize,
}

impl Global {
    pub fn new(module: String, name: String) -> Box<Self> {
        Box::new(Self { package: module.find('.').unwrap_or(module.len()), module, name })
    }
}

/// The result of a call.
pub struct Object {
    pub class: Value,
    /// A tuple.
    pub arguments: Value,
    pub state: Value,
    /// What was added to it as to a list.
    pub items: Vec<Value>,
    /// What was added to it as to a dict: keys and values in turn.
    pub entries: Vec<Value>,
    /// The values that joblib wrote after the state.
    pub trailer: Option<Region>,
}

pub enum Node {
    String(Span),
    List(Vec<Value>),
    /// A range of [`Graph::tuples`].
    Tuple(Range<usize>),
    /// Keys and values in turn.
    Dict(Vec<Value>),
    Global(Box<Global>),
    /// An index into [`Graph::objects`].
    Object(usize),
    /// An array that was [read in one go](super::plain::Spelt).
    Plain(Placed),
    /// Something that the pickle only names, such as the storage of a tensor.
    PersistentId(Value),
    /// Something that holds no array, with its description.
    Opaque(&'static str),
}

/// One of NumPy's arrays can take seven nodes, so none of those allocates memory of its own.
pub struct Graph {
    pub nodes: Vec<Node>,
    /// The items of all tuples, end to end.
    pub tuples: Vec<Value>,
    pub objects: Vec<Object>,
    pub strings: Strings,
    /// Those of the plain nodes.
    pub kinds: Kinds,
    /// Makes text of the keys and labels.
    pub decoder: NameDecoder,
}

/// The error for an object that lacks what its class always has.
pub fn malformed(what: &str) -> Error {
    Error::corrupt(format!("the pickle is damaged: {what} is not as its library writes it"))
}

impl Graph {
    pub fn new(file: Region) -> Self {
        let (nodes, tuples, objects, held, kinds, decoder) = Default::default();
        Self { nodes, tuples, objects, strings: Strings { file, held }, kinds, decoder }
    }

    #[inline]
    pub fn add(&mut self, node: Node) -> Value {
        self.nodes.push(node);
        Value::Node(self.nodes.len() - 1)
    }

    pub fn node(&self, value: Value) -> Option<&Node> {
        if let Value::Node(index) = value { Some(&self.nodes[index]) } else { None }
    }

    pub fn span(&self, value: Value) -> Option<Span> {
        if let Node::String(span) = self.node(value)? { Some(*span) } else { None }
    }

    pub fn string(&self, value: Value) -> Option<Stored> {
        self.span(value).map(|span| self.strings.stored(span))
    }

    /// See [`Strings::short_text`].
    pub fn short_text(&self, value: Value) -> Option<&str> {
        self.strings.short_text(self.span(value)?)
    }

    /// A string that is short enough to be a name.
    pub fn word(&self, value: Value) -> Option<String> {
        self.string(value).filter(|string| string.size() <= 1024)?.to_text().ok()
    }

    /// The items of a list or tuple.
    pub fn list(&self, value: Value) -> Option<&[Value]> {
        match self.node(value)? {
            Node::List(items) => Some(items),
            Node::Tuple(range) => Some(&self.tuples[range.clone()]),
            _ => None,
        }
    }

    /// Like [`list`](Self::list), where anything else has no items.
    pub fn items(&self, value: Value) -> &[Value] {
        self.list(value).unwrap_or_default()
    }

    pub fn object(&self, value: Value) -> Option<&Object> {
        if let Node::Object(index) = self.node(value)? { Some(&self.objects[*index]) } else { None }
    }

    pub fn global(&self, value: Value) -> Option<&Global> {
        if let Node::Global(global) = self.node(value)? { Some(global) } else { None }
    }

    /// The package and the name of a class or function. The modules between the two are left out,
    /// since libraries move things from one to another.
    pub fn name(&self, value: Value) -> (&str, &str) {
        self.global(value).map_or(("", ""), |own| (&own.module[..own.package], &own.name))
    }

    /// What a dict has under a key.
    pub fn field(&self, dict: Value, key: &str) -> Option<Value> {
        let Node::Dict(entries) = self.node(dict)? else { return None };
        // An object has few attributes, and a long search could be asked for again and again.
        let mut pairs = entries.as_chunks().0.iter().take(64);
        pairs.find(|[own, _]| self.word(*own).as_deref() == Some(key)).map(|[_, value]| *value)
    }

    /// A number that is not negative. Old pickles have NumPy's integers in shapes.
    pub fn size(&self, value: Value) -> Result<usize> {
        let size = super::numbers::of(self, value).and_then(|number| number.to_size());
        size.ok_or_else(|| malformed("a size"))
    }

    /// A tuple of sizes.
    pub fn sizes(&self, value: Value) -> Result<Vec<usize>> {
        // `torch.Size` is a call with the tuple as its argument.
        let wrapped = self.object(value).and_then(|size| self.items(size.arguments).first());
        match self.list(wrapped.copied().unwrap_or(value)) {
            Some(items) if items.len() <= 64 => items.iter().map(|&item| self.size(item)).collect(),
            _ => Err(malformed("a shape")),
        }
    }
}
