//! The strings that pandas keeps in Arrow's arrays, which PyArrow pickles as their buffers.

use super::graph::{Graph, Value, malformed};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::records::gb::UNLABELLED;

/// The strings of a plain or a chunked array.
pub fn strings(graph: &Graph, array: Value, limits: &Limits) -> Result<Vec<String>> {
    let call = graph.object(array).ok_or_else(|| malformed("an Arrow array"))?;
    let chunks = match (graph.name(call.class).1, graph.items(call.arguments)) {
        ("chunked_array", &[chunks, ..]) => graph.items(chunks),
        _ => std::slice::from_ref(&array),
    };
    let (mut strings, mut held) = (Vec::new(), 0);
    chunks.iter().try_for_each(|&chunk| add(graph, chunk, &mut strings, &mut held, limits))?;
    Ok(strings)
}

fn add(
    graph: &Graph,
    chunk: Value,
    strings: &mut Vec<String>,
    held: &mut usize,
    limits: &Limits,
) -> Result<()> {
    let damaged = || malformed("an Arrow array");
    let argument = |call: Value| graph.items(graph.object(call)?.arguments).first().copied();
    let &[kind, len, _nulls, first, buffers, ..] =
        graph.items(argument(chunk).ok_or_else(damaged)?)
    else {
        return Err(damaged());
    };
    let width = match argument(kind).and_then(|name| graph.word(name)).as_deref() {
        Some("string") => 4,
        Some("large_string") => 8,
        _ => return Err(Error::unsupported("it is an Arrow array of other than strings")),
    };
    let &[validity, ends, text] = graph.items(buffers) else { return Err(damaged()) };
    let [validity, ends, text] = [validity, ends, text].map(|buffer| {
        let Some(bytes) = argument(buffer).and_then(|own| graph.string(own)) else {
            return Ok(Default::default());
        };
        // An offset of four bytes stands for a string of its own.
        *held = held.saturating_add((bytes.size() as usize).saturating_mul(8));
        limits.check_room(*held).and_then(|()| bytes.to_bytes())
    });
    let (validity, ends, text) = (validity?, ends?, text?);
    let end = |at: usize| {
        let bytes = ends.get(at.checked_mul(width)?..)?.get(..width)?;
        Some(bytes.iter().rev().fold(0, |end, &byte| end << 8 | usize::from(byte)))
    };
    let first = graph.size(first)?;
    for at in first..first.saturating_add(graph.size(len)?) {
        let own = end(at)
            .zip(end(at + 1))
            .and_then(|(start, end)| text.get(start..end))
            .ok_or_else(damaged)?;
        let is_missing = validity.get(at / 8).is_some_and(|byte| byte >> (at % 8) & 1 == 0);
        strings.push(if is_missing {
            UNLABELLED.into()
        } else {
            graph.decoder.for_utf8().decode(own).into_owned()
        });
    }
    Ok(())
}
