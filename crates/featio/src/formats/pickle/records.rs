//! featio's own `Records`, whose state is `data` and the columns as JSON.

use serde_json::Value as Json;

use super::graph::{Graph, Value, malformed};
use super::strings::Stored;
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::format::kit::stored::{DATA, arrays_of};
use crate::records::{Annotations, Positions, SmallArray};

/// The values and the columns' JSON, if `value` is `Records`.
pub fn parts(graph: &Graph, value: Value) -> Option<(Value, Stored)> {
    let object =
        graph.object(value).filter(|own| graph.name(own.class) == ("featio", "Records"))?;
    let annotations = graph.object(graph.field(object.state, "_columns")?)?;
    let json = graph.string(*graph.items(annotations.arguments).first()?)?;
    Some((graph.field(object.state, DATA)?, json))
}

/// Whether every index points into its table, and every column has `len` records. `Annotations` takes
/// that on trust.
fn are_consistent(annotations: &Json, len: u64) -> Option<bool> {
    let count = |list: &Json| list.as_array().map(|items| items.len() as u64);
    let mut records = 0u64;
    for run in annotations["sources"][1].as_array()? {
        run[0].as_u64().filter(|&id| Some(id) < count(&annotations["sources"][0]))?;
        records = records.checked_add(run[1].as_u64()?)?;
    }
    if let Some(keys) = annotations["labels"]["keys"].as_array() {
        let coding = &annotations["labels"]["coding"];
        let known = count(&coding["Table"]).unwrap_or(u64::MAX);
        let is_known = |key: &Json| key.as_u64().is_some_and(|key| key < known);
        let is_code = coding["Hex"].as_u64().is_none_or(|bytes| (1..=4).contains(&bytes));
        (keys.len() as u64 == len && is_code && keys.iter().all(is_known)).then_some(())?;
    }
    Some(records == len || count(&annotations["sources"][1]) == Some(0))
}

/// Whether the ids, fields, shapes and positions are those of just so many records.
fn has_a_row_for_each(all: &Annotations) -> bool {
    let is_whole = |own: &Positions| {
        let starts = own.starts();
        starts.len() == all.len + 1 && starts.is_sorted() && starts[all.len] == own.columns().len()
    };
    all.ids.as_ref().is_none_or(|ids| ids.len() == all.len)
        && all.fields.iter().all(|(_, field)| field.is_whole() && field.len() == all.len)
        && all
            .shapes
            .as_ref()
            .is_none_or(|own| own.width.checked_mul(all.len) == Some(own.cells.len()))
        && all.positions.as_ref().is_none_or(is_whole)
}

/// The columns as the arrays that featio keeps beside `data`. `admit` is told their bytes, which a
/// short text can make very many, before they are made.
pub fn columns(
    json: &Stored,
    limits: &Limits,
    admit: impl FnOnce(u64) -> Result<()>,
) -> Result<Vec<(String, SmallArray)>> {
    let damaged = || malformed("a Records object");
    limits.check_room((json.size() as usize).saturating_mul(size_of::<Json>()))?;
    let json: Json = serde_json::from_str(&json.to_text()?).map_err(|_| damaged())?;
    let len = json["len"].as_u64().ok_or_else(damaged)?;
    admit(len.saturating_mul(size_of::<i64>() as u64))?;
    if are_consistent(&json, len) != Some(true) {
        return Err(damaged());
    }
    let annotations: Annotations = serde_json::from_value(json).map_err(|_| damaged())?;
    if !has_a_row_for_each(&annotations) {
        return Err(damaged());
    }
    arrays_of(&annotations)
}
