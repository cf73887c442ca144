//! Lists, tuples and arrays of objects. One of numbers, or of such lists that are alike, is an
//! array, and one of strings can be labels.

use foldhash::HashMap;

use super::graph::{Graph, Node, Value};
use super::ndarray::{Content, Ndarray};
use super::numbers::{self, common_type};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::values::{Dtype, Values, with_type};
use crate::format::kit::container::Item;
use crate::records::gb::UNLABELLED;
use crate::records::{Scalar, product};

/// Lists and dicts within each other. The walks are recursive, so this bounds the stack.
pub const MOST_DEPTH: usize = 100;

pub struct Sequence<'a> {
    /// Only an array of objects has other than one axis.
    pub shape: Vec<usize>,
    pub items: &'a [Value],
}

impl<'a> Sequence<'a> {
    pub fn of(graph: &'a Graph, value: Value) -> Option<Self> {
        let flat = |items: &'a [Value]| Some(Self { shape: vec![items.len()], items });
        match graph.node(value)? {
            Node::List(items) => flat(items),
            // It is of a subclass of list, or a deque.
            Node::Object(object) if !object.items.is_empty() => flat(&object.items),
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
    /// Anything else. If it is a list, its items are looked at one by one.
    Other,
}

fn is_gap(value: Value) -> bool {
    matches!(value, Value::None) || matches!(value, Value::Float(float) if float.is_nan())
}

fn is_string(graph: &Graph, value: Value) -> bool {
    let is_scalar =
        |own: Ndarray| own.description.shape.is_empty() && own.description.value_type.is_string();
    graph.string(value).is_some()
        || Ndarray::of(graph, value).is_some_and(|own| own.is_ok_and(is_scalar))
}

/// Finds forms, each list's only once, since a few shared lists can stand for very many.
pub struct Forms<'a> {
    graph: &'a Graph,
    known: HashMap<usize, Form>,
}

impl<'a> Forms<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        Self { graph, known: HashMap::default() }
    }

    pub fn of(&mut self, value: Value, depth: usize) -> Form {
        if let Some(number) = numbers::of(self.graph, value) {
            return Form::Numbers(number.dtype, Vec::new());
        }
        let Value::Node(index) = value else { return Form::Other };
        if let Some(known) = self.known.get(&index) {
            return known.clone();
        }
        let Some(sequence) = Sequence::of(self.graph, value).filter(|_| depth < MOST_DEPTH) else {
            return if is_string(self.graph, value) { Form::String } else { Form::Other };
        };
        // This is what a list that holds itself finds.
        self.known.insert(index, Form::Other);
        let form = self.of_numbers(&sequence, depth).unwrap_or_else(|| self.of_others(&sequence));
        self.known.insert(index, form.clone());
        form
    }

    fn of_numbers(&mut self, sequence: &Sequence, depth: usize) -> Option<Form> {
        let mut common: Option<(Dtype, Vec<usize>)> = None;
        for &item in sequence.items {
            let Form::Numbers(own, own_shape) = self.of(item, depth + 1) else { return None };
            match &mut common {
                Some((dtype, shape)) if *shape == own_shape => *dtype = common_type(*dtype, own),
                Some(_) => return None,
                None => common = Some((own, own_shape)),
            }
        }
        let (dtype, inner) = common.unwrap_or((Dtype::F64, Vec::new()));
        let shape = [&sequence.shape[..], &inner].concat();
        // With shared lists, the depth of the search does not bound the depth of what it finds.
        (shape.len() < MOST_DEPTH && !sequence.shape.is_empty())
            .then_some(Form::Numbers(dtype, shape))
    }

    fn of_others(&self, sequence: &Sequence) -> Form {
        let graph = self.graph;
        let items = || sequence.items.iter().copied().filter(|&item| !is_gap(item));
        let is_lone = |item| is_string(graph, item) || numbers::of(graph, item).is_some();
        if sequence.shape.is_empty() || !items().all(is_lone) {
            Form::Other
        } else if items().next().is_some() && items().all(|item| is_string(graph, item)) {
            Form::Strings
        } else {
            Form::Mixed
        }
    }
}

fn gather<T: Scalar>(graph: &Graph, value: Value, values: &mut Vec<T>) -> Result<()> {
    let Some(number) = numbers::of(graph, value) else {
        let items = Sequence::of(graph, value).map_or(&[][..], |sequence| sequence.items);
        return items.iter().try_for_each(|&item| gather(graph, item, values));
    };
    let (nearest, is_faithful) = T::nearest(number.value);
    if !is_faithful {
        return Err(Error::unsupported("no one type holds all of its numbers exactly"));
    }
    values.push(nearest);
    Ok(())
}

/// The values of something whose form is `Numbers(dtype, shape)`.
pub fn values(graph: &Graph, value: Value, dtype: Dtype, shape: &[usize]) -> Result<Values> {
    let mut values = Values::new(dtype);
    if product(shape) == 0 {
        return Ok(values);
    }
    values.reserve(product(shape))?;
    with_type!(dtype, T => {
        let mut all: Vec<T> = values.into_vec().expect("that type was asked for");
        gather(graph, value, &mut all).map(|()| all.into())
    })
}

/// The text of something whose form is `String`.
pub fn string(graph: &Graph, value: Value, limits: &Limits) -> Result<String> {
    if let Some(string) = graph.string(value) {
        limits.check_token(string.size() as usize)?;
        return string.to_text();
    }
    match Ndarray::of(graph, value).map(|scalar| scalar?.item(limits)).transpose()? {
        Some(Item::Strings(mut one)) if one.len() == 1 => Ok(one.remove(0)),
        _ => Ok(UNLABELLED.into()),
    }
}

/// The texts of something whose form is `String` or `Strings`.
pub fn strings(graph: &Graph, value: Value, limits: &Limits) -> Result<Vec<String>> {
    let lone = [value];
    let items = Sequence::of(graph, value).map_or(&lone[..], |sequence| sequence.items);
    let mut held = 0;
    let charged = |&item: &Value| {
        let text = string(graph, item, limits)?;
        held += (size_of::<String>() + text.len()) as u64;
        limits.check_memory(held).map(|()| text)
    };
    items.iter().map(charged).collect()
}
