//! Walking through dicts and lists, to give a name to everything in them.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};

use super::graph::{Graph, Node, Value};
use super::lists::{self, Form, Forms, MOST_DEPTH, Sequence};
use super::{numbers, records, sharing};
use crate::base::error::{Error, Result};
use crate::base::memory::MemoryBudget;
use crate::base::options::ReadOptions;
use crate::base::wording::tuple;
use crate::format::kit::stored::DATA;
use crate::records::SmallArray;
use crate::records::label_texts;

/// What a name is charged beside its own bytes.
const NAME_OVERHEAD: u64 = 64;

/// About what is held for each name, beside its text.
const LEAF_BYTES: usize = size_of::<Leaf>() + 160;

/// What a name stands for.
pub enum Leaf {
    Value(Value, Form),
    /// One of the columns of featio's own `Records`.
    Column(SmallArray),
    /// Something that holds no data of its own, with its description.
    Closed(&'static str),
    TooDeep,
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
    budget: MemoryBudget,
    /// The size of the file.
    stored: u64,
    /// The bytes of the columns of all `Records` so far.
    column_bytes: u64,
    /// About how many bytes the names and leaves take.
    pub held: usize,
    pub names: Vec<String>,
    pub leaves: Vec<Leaf>,
    /// The lists whose items have names of their own. Such a list's name stands for the items stacked.
    pub lists: HashMap<String, Value>,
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
fn entries(graph: &Graph, value: Value) -> Option<Cow<'_, [[Value; 2]]>> {
    fn pairs(entries: &[Value]) -> Option<Cow<'_, [[Value; 2]]>> {
        Some(entries.as_chunks().0.into())
    }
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
    /// `steps` is the number of instructions that made the graph from a file of `stored` bytes.
    pub fn new(graph: &'a Graph, steps: u64, stored: u64, options: &'a ReadOptions) -> Self {
        Self {
            graph,
            options,
            forms: Forms::new(graph, options),
            path: Vec::new(),
            allowance: steps * NAME_OVERHEAD,
            spent: 0,
            taken: HashSet::default(),
            budget: MemoryBudget::new(options.limits),
            stored,
            column_bytes: 0,
            held: 0,
            names: Vec::new(),
            leaves: Vec::new(),
            lists: HashMap::default(),
        }
    }

    /// A part that is shared has a name for each way to it, which can be far more than the file's size suggests.
    fn charge(&mut self, name: &str) -> Result<()> {
        self.spent += NAME_OVERHEAD + name.len() as u64;
        if self.spent.saturating_sub(self.allowance) <= self.options.limits.header {
            return self.options.report(0, 0);
        }
        let limit = self.options.limits.header;
        Err(Error::limit(format!(
            "its parts are shared so often that their names are over the header limit of {limit}"
        ))
        .with_hint("if the file is sound, raise it with [--limit header=N]"))
    }

    /// Counts the memory for one more name.
    fn hold(&mut self, name: &str) -> Result<()> {
        let bytes = LEAF_BYTES + 2 * name.len();
        self.held += bytes;
        self.budget.charge(bytes)
    }

    /// Keys such as `1` and `"1"` are spelt alike, so the later one gets its position added.
    fn add(&mut self, name: &str, leaf: Leaf) -> Result<()> {
        self.hold(name)?;
        let mut name = if name.is_empty() { DATA } else { name }.to_owned();
        while !self.taken.insert(name.clone()) {
            name = format!("{name}#{}", self.names.len());
        }
        self.names.push(name);
        self.leaves.push(leaf);
        Ok(())
    }

    fn lone_key(&mut self, key: Value) -> Result<Option<String>> {
        let text = match (key, self.forms.of(key, MOST_DEPTH)?) {
            (Value::None, _) => Ok(Some("None".into())),
            (Value::Bool(flag), _) => Ok(Some(if flag { "True" } else { "False" }.into())),
            (_, Form::String) => {
                // NumPy's strings are padded, so a short key can take long to read.
                if self.graph.string(key).is_none() {
                    self.spent += sharing::stored_size(self.graph, key);
                }
                lists::string(self.graph, key, &self.options.limits).map(Some)
            }
            _ => {
                let Some(number) = numbers::of(self.graph, key) else { return Ok(None) };
                let one = lists::values(self.graph, key, number.dtype, &[], self.options);
                one.map(|one| label_texts(&one).pop())
            }
        };
        text.or_else(|error| if error.stops_the_run() { Err(error) } else { Ok(None) })
    }

    /// A key as text, if it is a string, a number or a short tuple of those.
    fn key(&mut self, key: Value) -> Result<Option<String>> {
        let parts = self.graph.items(key);
        if !(1..=16).contains(&parts.len()) {
            return Ok(self
                .lone_key(key)?
                .map(|key| if key.is_empty() { "''".into() } else { key }));
        }
        let texts: Result<Option<Vec<_>>> = parts.iter().map(|&part| self.lone_key(part)).collect();
        Ok(texts?.map(tuple))
    }

    /// Names `value` and all that it holds.
    pub fn visit(&mut self, name: &str, value: Value) -> Result<()> {
        self.charge(name)?;
        if self.path.contains(&value) {
            self.add(name, Leaf::Closed("a reference to what holds it"))?;
        } else if self.path.len() >= MOST_DEPTH {
            self.add(name, Leaf::TooDeep)?;
        } else {
            self.path.push(value);
            self.look_into(name, value)?;
            self.path.pop();
        }
        Ok(())
    }

    fn look_into(&mut self, name: &str, value: Value) -> Result<()> {
        let form = self.forms.of(value, self.path.len())?;
        if form != Form::Other {
            self.add(name, Leaf::Value(value, form))?;
        } else if let Some(Sequence { shape, items }) = Sequence::of(self.graph, value) {
            if !shape.is_empty() {
                self.hold(name)?;
                self.lists.entry(if name.is_empty() { DATA } else { name }.into()).or_insert(value);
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
                self.add(name, Leaf::Closed("a pickled dict with nothing in it"))?;
            }
            for (index, &[key, item]) in entries.iter().enumerate() {
                let key = self.key(key)?.unwrap_or_else(|| index.to_string());
                self.visit(&join(name, &key), item)?;
            }
        } else if let Some((data, json)) = records::parts(self.graph, value) {
            self.visit(&join(name, DATA), data)?;
            self.spent += json.size();
            let limits = &self.options.limits;
            let admit = |bytes: u64| {
                self.column_bytes = self.column_bytes.saturating_add(bytes);
                limits.check_expansion(self.column_bytes, self.stored)?;
                self.budget.charge(bytes as usize)
            };
            for (own, column) in records::columns(json, limits, admit)? {
                self.add(&join(name, &own), Leaf::Column(column))?;
            }
        } else {
            self.add(name, Leaf::Value(value, form))?;
        }
        Ok(())
    }
}
