//! Walking through dicts and lists, to give a name to everything in them.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::columns::{Block, Column};
use super::container::Content;
use super::graph::{Graph, Node, Value, malformed};
use super::holding::holds_data;
use super::lists::{self, Form, Forms, MOST_DEPTH, Sequence};
use super::machine::is_damage;
use super::pandas::{self, Frame};
use super::plain::{Kinds, Placed};
use super::{ndarray, numbers, records, sharing};
use crate::base::error::{Error, Result};
use crate::base::memory::MemoryBudget;
use crate::base::options::ReadOptions;
use crate::base::wording::tuple;
use crate::format::kit::stored::DATA;
use crate::records::{Names, SmallArray, label_texts};

/// What a name is charged beside its own bytes.
const NAME_OVERHEAD: u64 = 64;

/// What is charged between two looks at the progress hook.
const ROUND: u64 = 8 << 10;

/// Instances that refer to each other have endless names, so each is looked into only so often.
const MOST_VISITS: usize = 8;

/// About what is held for each name, beside its text.
const LEAF_BYTES: usize = size_of::<Leaf>() + 160;

/// What a name stands for.
pub enum Leaf {
    Value(Value, Form),
    /// An array that is also found without the graph.
    Plain(Value, Placed),
    /// One of the columns of featio's own `Records`.
    Column(SmallArray),
    /// Something that holds no data of its own, with its description.
    Closed(&'static str),
    TooDeep,
    /// A column or index of a table, or a series.
    OfTable(Column),
}

#[derive(Default)]
pub struct Tables {
    /// For each table, the leaves that are its columns, and whether the last of them is its index.
    pub columns: HashMap<String, (Range<usize>, bool)>,
    /// The index of each series, under the series' name and `/index`.
    pub indexes: HashMap<String, Value>,
}

pub struct Walk<'a> {
    content: &'a Content,
    graph: &'a Graph,
    options: &'a ReadOptions,
    /// How often each instance has been looked into.
    visits: HashMap<usize, usize>,
    pub tables: Tables,
    forms: Forms<'a>,
    /// The dicts and lists around the current value.
    path: Vec<Value>,
    /// Bytes of names that the size of the pickle itself accounts for.
    allowance: u64,
    spent: u64,
    pub kinds: Kinds,
    budget: MemoryBudget,
    /// The size of the file.
    stored: u64,
    /// The bytes of the columns of all `Records` so far.
    column_bytes: u64,
    /// About how many bytes the names and leaves take.
    pub held: usize,
    pub names: Names,
    pub leaves: Vec<Leaf>,
    /// The lists whose items have names of their own. Such a list's name stands for the items stacked.
    pub lists: HashMap<String, Value>,
}

fn join<'a>(name: &str, part: &'a str) -> Cow<'a, str> {
    if name.is_empty() { part.into() } else { [name, "/", part].concat().into() }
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
        _ => graph.object(value)?,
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
    pub fn new(content: &'a Content, steps: u64) -> Self {
        let (graph, options, stored) = (&*content.graph, &*content.options, content.stored);
        Self {
            content,
            graph,
            options,
            visits: HashMap::default(),
            tables: Tables::default(),
            forms: Forms::new(graph, options),
            path: Vec::new(),
            allowance: steps * NAME_OVERHEAD + stored,
            spent: 0,
            kinds: graph.kinds.clone(),
            budget: MemoryBudget::new(options.limits),
            stored,
            column_bytes: 0,
            held: 0,
            names: Names::default(),
            leaves: Vec::new(),
            lists: HashMap::default(),
        }
    }

    /// A part that is shared has a name for each way to it, which can be far more than the file's size suggests.
    fn charge(&mut self, name: &str) -> Result<()> {
        let before = self.spent;
        self.spent += NAME_OVERHEAD + name.len() as u64;
        if self.spent.saturating_sub(self.allowance) <= self.options.limits.header {
            let is_due = self.spent / ROUND != before / ROUND;
            return if is_due { self.options.report(0, 0) } else { Ok(()) };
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
        let name = if name.is_empty() { DATA } else { name };
        let mut unique = name.to_owned();
        for times in 1.. {
            if self.names.insert(unique) {
                break;
            }
            unique = format!("{name}{}", format!("#{}", self.names.len()).repeat(times));
        }
        self.leaves.push(leaf);
        Ok(())
    }

    fn lone_key(&mut self, key: Value) -> Result<Option<String>> {
        let text = match (key, self.forms.of(key, MOST_DEPTH)?) {
            (Value::None, _) => Ok(Some("None".into())),
            (Value::Bool(flag), _) => Ok(Some(if flag { "True" } else { "False" }.into())),
            (_, Form::String) => {
                // NumPy's strings are padded, so a short key can take long to read.
                if self.graph.span(key).is_none() {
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
        if let Some(placed) = self.kinds.find(self.graph, value) {
            self.add(name, Leaf::Plain(value, placed))?;
        } else if self.path.contains(&value) {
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
                    join(name, &position(index, &shape)).into_owned()
                };
                self.visit(&own, item)?;
            }
        } else if let Some(frame) = Frame::of(self.graph, value) {
            match self.add_frame(name, &frame) {
                Err(error) if is_damage(&error) => self.add(name, Leaf::Value(value, form))?,
                added => added?,
            }
        } else if let Some(fields) = ndarray::fields(self.graph, value) {
            let named = |(key, field)| {
                Ok((self.key(key)?.unwrap_or_default(), Column::Field(Arc::new(field))))
            };
            let columns = fields.into_iter().map(named).collect::<Result<_>>()?;
            self.add_table(name, columns, false)?;
        } else if let Some(entries) = entries(self.graph, value) {
            if entries.is_empty() {
                self.add(name, Leaf::Closed("a pickled dict with nothing in it"))?;
            }
            self.names.reserve(entries.len());
            for (index, &[key, item]) in entries.iter().enumerate() {
                let key = match self.graph.short_text(key).filter(|own| !own.is_empty()) {
                    Some(text) => Cow::from(text),
                    None => self.key(key)?.unwrap_or_else(|| index.to_string()).into(),
                };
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
            for (own, column) in records::columns(&json, limits, admit)? {
                self.add(&join(name, &own), Leaf::Column(column))?;
            }
        } else if let Some(parts) = self.parts_of_instance(value) {
            parts.into_iter().try_for_each(|part| self.visit(name, part))?;
        } else {
            self.add(name, Leaf::Value(value, form))?;
        }
        Ok(())
    }

    /// The dicts of an instance's attributes, or whatever else holds its data. The arrays of the
    /// libraries that featio knows are not taken apart.
    fn parts_of_instance(&mut self, value: Value) -> Option<Vec<Value>> {
        let (graph, Value::Node(index)) = (self.graph, value) else { return None };
        let object = graph.object(value)?;
        let (package, class) = graph.name(object.class);
        let visits = self.visits.entry(index).and_modify(|count| *count += 1).or_insert(1);
        let is_an_array = ["numpy", "pandas", "pyarrow"].contains(&package)
            || (package == "scipy" && (class.ends_with("_matrix") || class.ends_with("_array")))
            || (package == "torch" && class.starts_with('_'))
            || class.ends_with("ArrayWrapper");
        if is_an_array || *visits > MOST_VISITS {
            return None;
        }
        let is_filled = |own: &Value| matches!(graph.node(*own), Some(Node::Dict(entries)) if !entries.is_empty());
        // With slots, the state is a pair of dicts.
        let parts = match *graph.items(object.state) {
            [Value::None, slots] if is_filled(&slots) => vec![slots],
            [own, slots] if is_filled(&own) && is_filled(&slots) => vec![own, slots],
            _ if is_filled(&object.state) => vec![object.state],
            _ => [object.state, object.arguments]
                .into_iter()
                .filter(|&own| holds_data(graph, own))
                .collect(),
        };
        Some(parts).filter(|parts| !parts.is_empty())
    }

    fn add_table(
        &mut self,
        name: &str,
        columns: Vec<(String, Column)>,
        has_index: bool,
    ) -> Result<()> {
        let first = self.leaves.len();
        for (own, column) in columns {
            let own = join(name, &own);
            self.charge(&own)?;
            self.add(&own, Leaf::OfTable(column))?;
        }
        self.tables.columns.insert(name.into(), (first..self.leaves.len(), has_index));
        Ok(())
    }

    fn add_frame(&mut self, name: &str, frame: &Frame) -> Result<()> {
        let damaged = || malformed("a frame");
        let is_a_count = matches!(pandas::index_range(self.graph, frame.index), Some([0, _, 1]));
        let Some(header) = frame.columns else {
            let &(values, _) = frame.blocks.first().ok_or_else(damaged)?;
            self.add(name, Leaf::OfTable(Column::InBlock(Block::new(values, 1), 0)))?;
            let index = format!("{}/index", self.names[self.names.len() - 1]);
            self.tables.indexes.extend((!is_a_count).then_some((index, frame.index)));
            return Ok(());
        };
        let names = self.content.texts(self.content.column(&Column::Index(header))?)?;
        let mut columns = vec![None; names.len()];
        for &(values, places) in &frame.blocks {
            let places = pandas::positions(self.graph, places, names.len(), &self.options.limits)
                .ok_or_else(damaged)?;
            let block = Block::new(values, places.len());
            for (position, place) in places.into_iter().enumerate() {
                if columns[place].replace(Column::InBlock(block.clone(), position)).is_some() {
                    return Err(damaged());
                }
            }
        }
        let columns = names.into_iter().zip(columns).map(|(name, column)| Some((name, column?)));
        let mut columns: Vec<_> = columns.collect::<Option<_>>().ok_or_else(damaged)?;
        if !is_a_count {
            let name = pandas::index_part(self.graph, frame.index, "name")
                .and_then(|own| self.graph.word(own));
            columns.push((name.unwrap_or("index".into()), Column::Index(frame.index)));
        }
        self.add_table(name, columns, !is_a_count)
    }
}
