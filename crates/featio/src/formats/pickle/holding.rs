//! Telling an object with data in it, such as a DataFrame, from one of settings, such as a `Namespace`.

use foldhash::HashSet;

use super::graph::{Graph, Node, Value};
use super::ndarray::Ndarray;

/// Settings have no longer lists or strings than these, and no more parts in all.
const LONGEST_LIST: usize = 32;
const LONGEST_STRING: u64 = 4 << 10;
const MOST_PARTS: usize = 2000;

/// Whether an array, a tensor's storage, or more than settings amount to, can be reached from `value`.
pub fn holds_data(graph: &Graph, value: Value) -> bool {
    let mut seen = HashSet::default();
    let mut waiting = vec![value];
    let mut count = 0;
    while let Some(value) = waiting.pop() {
        let Value::Node(index) = value else { continue };
        if !seen.insert(index) {
            continue;
        }
        if let Some(array) = Ndarray::of(graph, value) {
            match array {
                Ok(scalar) if scalar.description.shape.is_empty() => continue,
                _ => return true,
            }
        }
        let parts: &[&[Value]] = match (&graph.nodes[index], graph.object(value)) {
            (Node::PersistentId(_), _) => return true,
            (Node::String(string), _) if string.size() > LONGEST_STRING => return true,
            (_, Some(own)) if graph.name(own.class).1 == "_load_from_bytes" => return true,
            (_, Some(own)) => &[&[own.arguments, own.state], &own.items, &own.entries],
            (Node::Dict(parts), _) => &[parts],
            _ if graph.items(value).len() > LONGEST_LIST => return true,
            _ => &[graph.items(value)],
        };
        count += parts.iter().map(|own| own.len()).sum::<usize>();
        if count > MOST_PARTS {
            return true;
        }
        waiting.extend(parts.iter().copied().flatten());
    }
    false
}
