//! What a pickle describes, as inert data: a class is only a name, and a call only a node.

use super::strings::Stored;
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
    String(Stored),
    /// A list or a tuple.
    List(Vec<Value>),
    /// Keys and values in turn.
    Dict(Vec<Value>),
    Global(Global),
    Object(Box<Object>),
    /// Something that the pickle only names, such as the storage of a tensor.
    PersistentId(Value),
    /// Something that holds no array, with its description.
    Opaque(&'static str),
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    /// Makes text of the keys and labels.
    pub decoder: NameDecoder,
}

/// The error for an object that lacks what its class always has.
pub fn malformed(what: &str) -> Error {
    Error::corrupt(format!("the pickle is damaged: {what} is not as its library writes it"))
}

impl Graph {
    pub fn add(&mut self, node: Node) -> Value {
        self.nodes.push(node);
        Value::Node(self.nodes.len() - 1)
    }

    pub fn node(&self, value: Value) -> Option<&Node> {
        if let Value::Node(index) = value { Some(&self.nodes[index]) } else { None }
    }

    pub fn string(&self, value: Value) -> Option<&Stored> {
        if let Node::String(string) = self.node(value)? { Some(string) } else { None }
    }

    /// A string that is short enough to be a name.
    pub fn word(&self, value: Value) -> Option<String> {
        self.string(value).filter(|string| string.size() <= 1024)?.to_text().ok()
    }

    /// The items of a list or tuple. Anything else has none.
    pub fn items(&self, value: Value) -> &[Value] {
        if let Some(Node::List(items)) = self.node(value) { items } else { &[] }
    }

    pub fn object(&self, value: Value) -> Option<&Object> {
        if let Node::Object(object) = self.node(value)? { Some(object) } else { None }
    }

    pub fn global(&self, value: Value) -> Option<&Global> {
        if let Node::Global(global) = self.node(value)? { Some(global) } else { None }
    }

    /// The package and the name of a class or function. The modules between the two are left out,
    /// since libraries move things from one to another.
    pub fn name(&self, value: Value) -> (&str, &str) {
        let Some(Global { module, name }) = self.global(value) else { return ("", "") };
        (module.split_once('.').map_or(module, |(package, _)| package), name)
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
        match self.node(wrapped.copied().unwrap_or(value)) {
            Some(Node::List(items)) if items.len() <= 64 => {
                items.iter().map(|&item| self.size(item)).collect()
            }
            _ => Err(malformed("a shape")),
        }
    }
}
