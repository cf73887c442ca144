//! Bounding the work that shared parts cause. A part with many names is opened once for each.

use super::graph::{Graph, Value};
use super::lists::{Form, STRING_BYTES, Sequence};
use super::names::Leaf;
use super::ndarray::{Content, Ndarray};
use super::tensors;
use crate::records::product;

/// Looking up one item of a list takes about as long as making this many bytes of values.
const FOR_AN_ITEM: u64 = 128;

/// The bytes that an array or string takes in the file.
pub fn stored_size(graph: &Graph, value: Value) -> u64 {
    match Ndarray::of(graph, value) {
        Some(Ok(Ndarray { content: Content::Bytes(bytes), .. })) => bytes.size(),
        _ => graph.span(value).map_or(0, |string| string.size()),
    }
}

/// The bytes that the texts of a list of strings take, or that of a lone one.
pub fn text_bytes(graph: &Graph, value: Value) -> u64 {
    let lone = [value];
    let items = Sequence::of(graph, value).map_or(&lone[..], |sequence| sequence.items);
    let bytes = |&item: &Value| STRING_BYTES as u64 + stored_size(graph, item);
    items.iter().map(bytes).fold(0, u64::saturating_add)
}

/// The work of opening something, apart from giving its values. `steps` instructions made the graph.
fn work(graph: &Graph, value: Value, form: &Form, steps: u64) -> u64 {
    let for_items = |count: usize| (count as u64).saturating_mul(FOR_AN_ITEM);
    match form {
        Form::Numbers(_, shape) => for_items(product(shape).min(steps as usize)),
        Form::String | Form::Strings => text_bytes(graph, value).saturating_mul(2),
        Form::Mixed | Form::Gaps => 0,
        Form::Other => match (Ndarray::of(graph, value), graph.object(value)) {
            (Some(Ok(Ndarray { description, .. })), _) if description.value_type.is_string() => {
                for_items(product(&description.shape)).saturating_add(stored_size(graph, value))
            }
            (None, Some(object)) => {
                let entries = graph.field(object.state, "data");
                let bytes = entries.map_or(0, |entries| stored_size(graph, entries));
                (bytes + tensors::inline_size(graph, object)).saturating_mul(16)
            }
            _ => 0,
        },
    }
}

/// The work that the second and later names of all parts add, counted like bytes of values.
pub fn repeated_work(graph: &Graph, leaves: &[Leaf], steps: u64) -> u64 {
    let mut is_named = vec![false; graph.nodes.len()];
    let mut known = foldhash::HashMap::default();
    let mut total = 0u64;
    for leaf in leaves {
        if let Leaf::Value(value @ Value::Node(index), form) = leaf
            && std::mem::replace(&mut is_named[*index], true)
        {
            let own = known.entry(*index).or_insert_with(|| work(graph, *value, form, steps));
            total = total.saturating_add(*own);
        }
    }
    total
}
