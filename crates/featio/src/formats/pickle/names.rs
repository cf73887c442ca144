//! Walking through dicts and lists, to give a name to everything in them.

use foldhash::HashSet;

use super::graph::{Graph, Node, Value};
use super::lists::{self, Form, Forms, MOST_DEPTH, Sequence};
use super::{numbers, records};
use crate::base::error::{Error, Result};
use crate::base::options::ReadOptions;
use crate::base::wording::tuple;
use crate::format::kit::layout::{DATA, SmallArray};
use crate::records::label_texts;

/// What a name is charged beside its own bytes.
const NAME_OVERHEAD: u64 = 64;

/// What a name stands for.
pub enum Leaf {
    Value(Value, Form),
    /// A list that the options name as a whole, with its shape and items.
    Stack(Vec<usize>, Vec<Value>),
    /// One of the columns of featio's own `Records`.
    Column(SmallArray),
    /// Something that is not looked into, with its description.
    Closed(&'static str),
}

pub struct Walk<'a> {
    graph: &'a Graph,
    options: &'a ReadOptions,
    forms: Forms<'a>,
    /// The dicts and lists around the current value.
    path: Vec<Value>,
    /// Bytes of names that the size of the pickle itself accounts for.
    allowance: u64,
    spent: u64,
    taken: HashSet<String>,
    pub names: Vec<String>,
    pub leaves: Vec<Leaf>,
}

fn join(name: &str, part: &str) -> String {
    if name.is_empty() { part.to_owned() } else { format!("{name}/{part}") }
}

/// The positions along each axis of the item at `index` in C order, as in `2/0`.
fn position(mut index: usize, shape: &[usize]) -> String {
    let mut parts = Vec::new();
    for size in shape.iter().rev() {
        parts.push((index % size).to_string());
        index /= size;
    }
    parts.reverse();
    parts.join("/")
}

/// The keys and values of a dict, or of an object that is filled like one.
fn entries(graph: &Graph, value: Value) -> Option<Vec<[Value; 2]>> {
    let pairs = |entries: &[Value]| Some(entries.as_chunks().0.to_vec());
    let object = match graph.node(value)? {
        Node::Dict(entries) => return pairs(entries),
        Node::Object(object) => object,
        _ => return None,
    };
    match (graph.name(object.class), graph.items(object.arguments)) {
        // A sparse matrix may be a dict of its cells.
        (("scipy", _), _) => None,
        // Python 2 gives the entries as a list of pairs.
        (("collections", "OrderedDict"), &[list]) if object.entries.is_empty() => {
            graph.items(list).iter().map(|&pair| graph.items(pair).try_into().ok()).collect()
        }
        (("collections", "OrderedDict" | "defaultdict"), _) => pairs(&object.entries),
        // Protocols 0 and 1 give a subclass of dict its entries after the two classes.
        (_, &[_, base, content]) if graph.name(base).1 == "dict" => match graph.node(content)? {
            Node::Dict(entries) => pairs(entries),
            _ => None,
        },
        _ if object.entries.is_empty() => None,
        _ => pairs(&object.entries),
    }
}

impl<'a> Walk<'a> {
    /// `steps` is the number of instructions that made the graph.
    pub fn new(graph: &'a Graph, steps: u64, options: &'a ReadOptions) -> Self {
        Self {
            graph,
            options,
            forms: Forms::new(graph),
            path: Vec::new(),
            allowance: steps * NAME_OVERHEAD,
            spent: 0,
            taken: HashSet::default(),
            names: Vec::new(),
            leaves: Vec::new(),
        }
    }

    /// A part that is shared has a name for each way to it, which can be far more than the file's size suggests.
    fn charge(&mut self, name: &str) -> Result<()> {
        self.spent += NAME_OVERHEAD + name.len() as u64;
        if self.spent.saturating_sub(self.allowance) <= self.options.limits.header {
            return Ok(());
        }
        let limit = self.options.limits.header;
        Err(Error::limit(format!(
            "its parts are shared so often that their names are over the header limit of {limit}"
        ))
        .with_hint("if the file is sound, raise it with [--limit header=N]"))
    }

    /// Keys such as `1` and `"1"` are spelt alike, so the later one gets its position added.
    fn add(&mut self, name: &str, leaf: Leaf) {
        let mut name = if name.is_empty() { DATA } else { name }.to_owned();
        while !self.taken.insert(name.clone()) {
            name = format!("{name}#{}", self.names.len());
        }
        self.names.push(name);
        self.leaves.push(leaf);
    }

    fn lone_key(&mut self, key: Value) -> Option<String> {
        match (key, self.forms.of(key, MOST_DEPTH)) {
            (Value::None, _) => Some("None".into()),
            (Value::Bool(flag), _) => Some(if flag { "True" } else { "False" }.into()),
            (_, Form::String) => lists::string(self.graph, key, &self.options.limits).ok(),
            _ => {
                let dtype = numbers::of(self.graph, key)?.dtype;
                label_texts(&lists::values(self.graph, key, dtype, &[]).ok()?).pop()
            }
        }
    }

    /// A key as text, if it is a string, a number or a short tuple of those.
    fn key(&mut self, key: Value) -> Option<String> {
        let parts = self.graph.items(key);
        if !(1..=16).contains(&parts.len()) {
            return self.lone_key(key).map(|key| if key.is_empty() { "''".into() } else { key });
        }
        parts.iter().map(|&part| self.lone_key(part)).collect::<Option<Vec<_>>>().map(tuple)
    }

    /// Names `value` and all that it holds.
    pub fn visit(&mut self, name: &str, value: Value) -> Result<()> {
        self.charge(name)?;
        if self.path.contains(&value) {
            self.add(name, Leaf::Closed("a reference to what holds it"));
        } else if self.path.len() >= MOST_DEPTH {
            self.add(name, Leaf::Closed("something that is nested too deeply"));
        } else {
            self.path.push(value);
            self.look_into(name, value)?;
            self.path.pop();
        }
        Ok(())
    }

    /// Whether a key spells just this name.
    fn is_asked_for(&self, name: &str) -> bool {
        let name = if name.is_empty() { DATA } else { name.trim_start_matches('/') };
        let mut keys = self.options.key.iter().chain(&self.options.label_key);
        keys.any(|key| key.trim_start_matches('/') == name)
    }

    fn look_into(&mut self, name: &str, value: Value) -> Result<()> {
        let form = self.forms.of(value, self.path.len());
        if form != Form::Other {
            self.add(name, Leaf::Value(value, form));
        } else if let Some(Sequence { shape, items }) = Sequence::of(self.graph, value) {
            if !shape.is_empty() && self.is_asked_for(name) {
                self.add(name, Leaf::Stack(shape, items.to_vec()));
                return Ok(());
            }
            for (index, &item) in items.iter().enumerate() {
                // NumPy saves anything that is no array as the one item of an array without axes.
                let own = if shape.is_empty() {
                    name.into()
                } else {
                    join(name, &position(index, &shape))
                };
                self.visit(&own, item)?;
            }
        } else if let Some(entries) = entries(self.graph, value) {
            if entries.is_empty() {
                self.add(name, Leaf::Closed("a pickled dict with nothing in it"));
            }
            for (index, [key, item]) in entries.into_iter().enumerate() {
                let key = self.key(key).unwrap_or_else(|| index.to_string());
                self.visit(&join(name, &key), item)?;
            }
        } else if let Some((data, json)) = records::parts(self.graph, value) {
            self.visit(&join(name, DATA), data)?;
            self.spent += json.size();
            for (own, column) in records::columns(json, &self.options.limits)? {
                self.add(&join(name, own), Leaf::Column(column));
            }
        } else {
            self.add(name, Leaf::Value(value, form));
        }
        Ok(())
    }
}
