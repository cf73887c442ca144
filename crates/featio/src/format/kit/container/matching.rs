//! A key with `*`: every array that matches is one source, named by what `*` matched.

use std::collections::HashMap;

use regex::Regex;

use super::labels::{check_label_count, labels_of};
use super::{Container, Item, describe, find, no_such_array, open_numbers, position};
use crate::base::error::{Error, ErrorKind, Result, Warning};
use crate::base::memory::MemoryBudget;
use crate::base::wording::{counted, listed};
use crate::format::kit::layout::{RecordLayout, stored_source};
use crate::format::{Context, Cutter, FormatOption, Piece, Scan};
use crate::records::{Chunk, Schema, Source, Sources};
use crate::source::Reader;

/// A key in which each `*` stands for any text, slashes included.
pub struct Pattern(Regex);

impl Pattern {
    pub fn new(key: &str) -> Result<Self> {
        let parts: Vec<_> = key.trim_start_matches('/').split('*').map(regex::escape).collect();
        let regex = Regex::new(&format!("(?s)^/*{}$", parts.join("(.*)")));
        regex.map(Self).map_err(|error| Error::option(error.to_string()))
    }

    /// What the stars matched, joined by slashes.
    pub fn matched(&self, name: &str) -> Option<String> {
        let groups = self.0.captures(name)?;
        let parts: Vec<_> = groups.iter().skip(1).flatten().map(|group| group.as_str()).collect();
        Some(parts.join("/"))
    }
}

/// An array that matches.
struct Matched {
    index: usize,
    source: String,
    layout: RecordLayout,
}

/// The arrays of numbers that match, leaving out those that give labels.
fn find_all(
    container: &dyn Container,
    key: &str,
    context: &Context,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Matched>> {
    let options = context.options;
    let pattern = Pattern::new(key)?;
    let of_labels = options.label_key.as_deref().map(Pattern::new).transpose()?;
    let mut found = Vec::new();
    let mut passed_over = Vec::new();
    let mut budget = MemoryBudget::new(options.limits);
    let mut records = 0usize;
    for (index, name) in container.names().iter().enumerate() {
        options.report(0, 0)?;
        let Some(source) = pattern.matched(name) else { continue };
        if of_labels.as_ref().is_some_and(|labels| labels.matched(name).is_some()) {
            continue;
        }
        // The name of a source is held here, and again with its records.
        budget.charge(size_of::<Matched>() + 2 * (source.len() + size_of::<Source>()))?;
        match container.open(index) {
            Ok(Item::Numbers(array)) => {
                let mut array = array.transposed_if(options.transpose);
                let layout = array.layout(&options.limits).map_err(|error| error.within(name))?;
                if of_labels.is_some() {
                    records = records.saturating_add(layout.annotations.len);
                    check_label_count(records, array.expands_from(), &options.limits)?;
                }
                for warning in array.warnings.drain(..) {
                    if !warnings.contains(&warning) {
                        warnings.push(warning);
                    }
                }
                found.push(Matched { index, source, layout });
            }
            // Without a key from the user, the layout promises that every match is data.
            Err(error) if error.kind() != ErrorKind::Unsupported || options.key.is_none() => {
                return Err(error.within(name));
            }
            _ => passed_over.push(name),
        }
    }
    if found.iter().any(|own| !container.is_setting(own.index)) {
        let aside = found.extract_if(.., |own| container.is_setting(own.index));
        passed_over.extend(aside.map(|own| &container.names()[own.index]));
    }
    if !passed_over.is_empty() {
        let count = counted(passed_over.len(), "item");
        let names = listed(passed_over, 8);
        warnings
            .push(Warning::new(format!("passed over {count} with no array of numbers: {names}")));
    }
    Ok(found)
}

/// The schema of all, or the error that names the first that differs. An array without records
/// suits any other.
fn common_schema(found: &[Matched], context: &Context) -> Result<Schema> {
    let mut filled = found.iter().filter(|own| own.layout.annotations.len > 0);
    let first = filled.next().unwrap_or(&found[0]);
    let expected = &first.layout.schema;
    for other in filled {
        let schema = &other.layout.schema;
        let same_shape = schema.shape == expected.shape;
        let shapes_agree = same_shape || context.options.allows_mixed_shapes();
        let types_agree = schema.dtype == expected.dtype || context.options.dtype.is_some();
        if !(context.options.sources_may_differ || shapes_agree && types_agree) {
            let error = Error::corrupt(format!(
                "\"{}\" holds {schema}, but \"{}\" holds {expected}",
                other.source, first.source
            ));
            return Err(error.with_hint(match same_shape {
                true => "give all one type with --dtype",
                false => "pick arrays that are alike with --key",
            }));
        }
    }
    Ok(expected.clone())
}

/// Labels from one array for all, or with `*` from an array for each.
fn add_labels(
    container: &dyn Container,
    found: &mut [Matched],
    key: &str,
    context: &Context,
) -> Result<()> {
    let limits = &context.options.limits;
    let names = container.names();
    if !key.contains('*') || position(names, key).is_some() {
        let counts: Vec<_> = found.iter().map(|own| own.layout.annotations.len).collect();
        let index = find(container, key, FormatOption::LabelKey)?;
        let all = labels_of(container, index, &counts, limits)?;
        let mut start = 0;
        for (own, count) in found.iter_mut().zip(counts) {
            own.layout.set_labels(all.take(start..start + count));
            start += count;
        }
        return Ok(());
    }
    let pattern = Pattern::new(key)?;
    let by_source: HashMap<String, usize> = names
        .iter()
        .enumerate()
        .filter_map(|(at, name)| Some((pattern.matched(name)?, at)))
        .collect();
    for own in found {
        let missing =
            || Error::corrupt(format!("no \"{key}\" has the labels of \"{}\"", own.source));
        let index = *by_source.get(&own.source).ok_or_else(missing)?;
        own.layout.set_labels(labels_of(container, index, &[own.layout.annotations.len], limits)?);
    }
    Ok(())
}

/// Cuts one array after the other. Each is opened anew when its turn comes, so that only one
/// holds buffers at a time.
fn cutter(
    container: Box<dyn Container>,
    found: Vec<Matched>,
    schema: Schema,
    context: &Context,
) -> Cutter {
    let usual = context.piece;
    let transpose = context.options.transpose;
    let mut found = found.into_iter();
    let mut current: Option<(usize, Cutter)> = None;
    Box::new(move |reader: &mut Reader| {
        loop {
            if let Some((index, cutter)) = &mut current {
                let name = container.names()[*index].clone();
                if let Some(piece) = cutter(reader).map_err(|error| error.within(&name))? {
                    let Piece { bytes, records, weight, decode } = piece;
                    let decode = move |bytes| decode(bytes).map_err(|error| error.within(&name));
                    return Ok(Some(Piece { weight, ..Piece::new(bytes, records, decode) }));
                }
            }
            let Some(Matched { index, layout, .. }) = found.next() else { return Ok(None) };
            if layout.annotations.len == 0 {
                let mut empty = Chunk::empty(schema.clone());
                empty.annotations.sources = layout.annotations.sources;
                current = None;
                return Ok(Some(Piece::ready(empty)));
            }
            let array = open_numbers(&*container, index)?.transposed_if(transpose);
            current = Some((index, array.cutter(layout, usual)));
        }
    })
}

pub fn scan(container: Box<dyn Container>, key: &str, context: &Context) -> Result<Scan> {
    let mut warnings = Vec::new();
    let mut found = find_all(&*container, key, context, &mut warnings)?;
    if found.is_empty() {
        let describe = |index| describe(&*container, index);
        return Err(no_such_array(key, FormatOption::Key, container.names(), describe));
    }
    if let Some(label_key) = &context.options.label_key {
        add_labels(&*container, &mut found, label_key, context)?;
    }
    let schema = common_schema(&found, context)?;
    let mut count = 0u64;
    for Matched { source, layout, .. } in &mut found {
        let source = stored_source(source, context.source_prefix);
        layout.annotations.sources = Sources::single(source, layout.annotations.len);
        count = count.saturating_add(layout.annotations.len as u64);
    }
    // A count lets the frame work out the number of values, which needs records of one size.
    let are_alike = found
        .iter()
        .all(|own| own.layout.annotations.len == 0 || own.layout.schema.shape == schema.shape);
    let cutter = cutter(container, found, schema.clone(), context);
    Ok(Scan {
        has_sources: true,
        warnings,
        ..Scan::new(schema, are_alike.then_some(count), cutter)
    })
}
