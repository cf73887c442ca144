//! Lists, tuples and arrays of objects. One of numbers, or of such lists that are alike, is an
//! array, and one of strings can be labels.

use std::ops::Range;

use foldhash::HashMap;

use super::graph::{Graph, Value};
use super::ndarray::{Content, Ndarray};
use super::numbers::{self, common_type};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::memory::MemoryBudget;
use crate::base::memory::require_room;
use crate::base::options::ReadOptions;
use crate::base::values::{Dtype, Values, with_type};
use crate::format::kit::container::Item;
use crate::records::gb::UNLABELLED;
use crate::records::{Scalar, product};

/// Lists and dicts within each other. The walks are recursive, so this bounds the stack.
pub const MOST_DEPTH: usize = 100;

/// About what a string takes beside its text.
pub const STRING_BYTES: usize = 56;
/// About what is noted of each list while its form is found or its values are gathered.
const LIST_BYTES: usize = 128;
/// Items between two looks at the progress hook.
const ROUND: usize = 1 << 12;

pub struct Sequence<'a> {
    /// Only an array of objects has other than one axis.
    pub shape: Vec<usize>,
    pub items: &'a [Value],
}

impl<'a> Sequence<'a> {
    pub fn of(graph: &'a Graph, value: Value) -> Option<Self> {
        let flat = |items: &'a [Value]| Some(Self { shape: vec![items.len()], items });
        match (graph.list(value), graph.object(value)) {
            (Some(items), _) => flat(items),
            // It is of a subclass of list, or a deque.
            (_, Some(object)) if !object.items.is_empty() => flat(&object.items),
            _ => match Ndarray::of(graph, value)?.ok()? {
                Ndarray { description, content: Content::Objects(items) } => {
                    Some(Self { shape: description.shape, items })
                }
                _ => None,
            },
        }
    }
}

/// What a value is when taken as a whole.
#[derive(Clone, PartialEq)]
pub enum Form {
    /// The shape of a lone number has no axes.
    Numbers(Dtype, Vec<usize>),
    String,
    /// `None` or NaN may stand for a missing one.
    Strings,
    /// A list of lone values that are neither all numbers nor all strings.
    Mixed,
    /// A list of nothing but `None`.
    Gaps,
    /// Anything else. If it is a list, its items are looked at one by one.
    Other,
}

pub fn is_gap(value: Value) -> bool {
    matches!(value, Value::None) || matches!(value, Value::Float(float) if float.is_nan())
}

pub fn is_string(graph: &Graph, value: Value) -> bool {
    let is_scalar =
        |own: Ndarray| own.description.shape.is_empty() && own.description.value_type.is_string();
    graph.span(value).is_some()
        || Ndarray::of(graph, value).is_some_and(|own| own.is_ok_and(is_scalar))
}

/// Finds forms, each list's only once, since a few shared lists can stand for very many.
pub struct Forms<'a> {
    graph: &'a Graph,
    known: HashMap<usize, Form>,
    options: &'a ReadOptions,
    budget: MemoryBudget,
    nodes_seen: usize,
}

impl<'a> Forms<'a> {
    pub fn new(graph: &'a Graph, options: &'a ReadOptions) -> Self {
        let budget = MemoryBudget::new(options.limits);
        Self { graph, known: HashMap::default(), options, budget, nodes_seen: 0 }
    }

    pub fn of(&mut self, value: Value, depth: usize) -> Result<Form> {
        let number = numbers::of(self.graph, value);
        let number = number.map(|number| Form::Numbers(number.dtype, Vec::new()));
        let Value::Node(index) = value else { return Ok(number.unwrap_or(Form::Other)) };
        self.nodes_seen += 1;
        if self.nodes_seen.is_multiple_of(ROUND) {
            self.options.report(0, 0)?;
        }
        if let Some(form) = number.or_else(|| self.known.get(&index).cloned()) {
            return Ok(form);
        }
        let Some(sequence) = Sequence::of(self.graph, value).filter(|_| depth < MOST_DEPTH) else {
            return Ok(if is_string(self.graph, value) { Form::String } else { Form::Other });
        };
        self.budget.charge(LIST_BYTES)?;
        // This is what a list that holds itself finds.
        self.known.insert(index, Form::Other);
        let form = self.of_numbers(&sequence, depth)?.unwrap_or_else(|| self.of_others(&sequence));
        self.known.insert(index, form.clone());
        Ok(form)
    }

    fn of_numbers(&mut self, sequence: &Sequence, depth: usize) -> Result<Option<Form>> {
        let mut common: Option<(Dtype, Vec<usize>)> = None;
        for &item in sequence.items {
            let Form::Numbers(own, own_shape) = self.of(item, depth + 1)? else { return Ok(None) };
            match &mut common {
                Some((dtype, shape)) if *shape == own_shape => *dtype = common_type(*dtype, own),
                Some(_) => return Ok(None),
                None => common = Some((own, own_shape)),
            }
        }
        let (dtype, inner) = common.unwrap_or((Dtype::F64, Vec::new()));
        let shape = [&sequence.shape[..], &inner].concat();
        self.budget.charge(size_of_val(&shape[..]))?;
        // With shared lists, the depth of the search does not bound the depth of what it finds.
        let is_array = shape.len() < MOST_DEPTH && !sequence.shape.is_empty();
        Ok(is_array.then_some(Form::Numbers(dtype, shape)))
    }

    fn of_others(&self, sequence: &Sequence) -> Form {
        let graph = self.graph;
        let items = || sequence.items.iter().copied().filter(|&item| !is_gap(item));
        let is_lone = |item| is_string(graph, item) || numbers::of(graph, item).is_some();
        if sequence.shape.is_empty() || !items().all(is_lone) {
            Form::Other
        } else if items().next().is_none() {
            Form::Gaps
        } else if items().all(|item| is_string(graph, item)) {
            Form::Strings
        } else {
            Form::Mixed
        }
    }
}

/// Gathers the numbers of lists within lists.
struct Gathering<'a, T> {
    graph: &'a Graph,
    options: &'a ReadOptions,
    values: Vec<T>,
    /// Where the values of each list went, so that those of a shared one are only copied.
    places: HashMap<usize, Range<usize>>,
    budget: MemoryBudget,
}

impl<T: Scalar> Gathering<'_, T> {
    fn add(&mut self, value: Value) -> Result<()> {
        let Some(number) = numbers::of(self.graph, value) else { return self.add_list(value) };
        let (nearest, is_faithful) = T::nearest(number.value);
        if !is_faithful {
            return Err(Error::unsupported("no one type holds all of its numbers exactly"));
        }
        self.values.push(nearest);
        Ok(())
    }

    fn add_list(&mut self, list: Value) -> Result<()> {
        let Value::Node(index) = list else { return Ok(()) };
        if let Some(place) = self.places.get(&index) {
            self.values.extend_from_within(place.clone());
            return Ok(());
        }
        let start = self.values.len();
        let items = Sequence::of(self.graph, list).map_or(&[][..], |sequence| sequence.items);
        for round in items.chunks(ROUND) {
            round.iter().try_for_each(|&item| self.add(item))?;
            if round.len() == ROUND || self.places.len() % ROUND == ROUND - 1 {
                self.options.report(0, 0)?;
            }
        }
        self.budget.charge(LIST_BYTES)?;
        self.places.insert(index, start..self.values.len());
        Ok(())
    }
}

/// The values of something whose form is `Numbers(dtype, shape)`.
pub fn values(
    graph: &Graph,
    value: Value,
    dtype: Dtype,
    shape: &[usize],
    options: &ReadOptions,
) -> Result<Values> {
    let count = product(shape);
    if count == 0 {
        return Ok(Values::new(dtype));
    }
    options.limits.check_room(count.saturating_mul(dtype.size()))?;
    let budget = MemoryBudget::new(options.limits);
    with_type!(dtype, T => {
        let values: Vec<T> = Vec::with_capacity(count);
        let mut all = Gathering { graph, options, values, places: HashMap::default(), budget };
        all.add(value).map(|()| all.values.into())
    })
}

/// The text of something whose form is `String`.
pub fn string(graph: &Graph, value: Value, limits: &Limits) -> Result<String> {
    if let Some(text) = graph.short_text(value) {
        return limits.check_token(text.len()).map(|()| text.into());
    } else if let Some(string) = graph.string(value) {
        limits.check_token(string.size() as usize)?;
        return string.to_name(&graph.decoder);
    }
    match Ndarray::of(graph, value).map(|scalar| scalar?.item(graph, limits)).transpose()? {
        Some(Item::Strings(mut one)) if one.len() == 1 => Ok(one.remove(0)),
        _ => Ok(UNLABELLED.into()),
    }
}

/// The texts of something whose form is `String` or `Strings`.
pub fn strings(graph: &Graph, value: Value, options: &ReadOptions) -> Result<Vec<String>> {
    let lone = [value];
    let items = Sequence::of(graph, value).map_or(&lone[..], |sequence| sequence.items);
    require_room(items.len() * size_of::<String>())?;
    let mut texts = Vec::with_capacity(items.len());
    let mut budget = MemoryBudget::new(options.limits);
    for &item in items {
        let text = string(graph, item, &options.limits)?;
        budget.charge(STRING_BYTES + text.len())?;
        texts.push(text);
        if texts.len().is_multiple_of(ROUND) {
            options.report(0, 0)?;
        }
    }
    Ok(texts)
}
