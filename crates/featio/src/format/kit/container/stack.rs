//! The arrays that a pattern matches, end to end. Each is a source, named by what `*` matched.

use std::collections::HashMap;
use std::iter::{from_fn, once};
use std::sync::Arc;

use super::annotate::{Use, check_label_count, load};
use super::choose::{is_pattern, matching};
use super::info::none_of;
use super::read::open_numbers;
use super::{Alike, Choice, Container, Item, Matched};
use crate::base::error::{Error, Result, Warning};
use crate::base::options::OnError;
use crate::base::values::Values;
use crate::base::wording::{counted, listed};
use crate::format::kit::layout::{RecordLayout, stored_source};
use crate::format::{AnyRows, Context, Cutter, Piece, Scan};
use crate::records::{Annotations, Chunk, Data, Schema, Shape, Sources, Table};
use crate::source::Reader;

/// A match that holds numbers.
struct Found {
    matched: Matched,
    layout: RecordLayout,
    /// Whether the array has one axis, and so is one record.
    is_vector: bool,
    /// Whether its rows can be read in any order, if the caller wants that.
    is_in_place: bool,
}

/// The layouts of the matches that hold numbers. Settings count only if there is nothing else.
fn find_numbers(
    container: &dyn Container,
    matches: &[Matched],
    choice: &Choice,
    context: &Context,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Found>> {
    let options = context.options;
    let mut found = Vec::new();
    let mut passed_over = Vec::new();
    let mut records = 0usize;
    for matched in matches {
        options.report(0, 0)?;
        let name = &matched.name;
        if container.count_strings(name).is_some() {
            passed_over.push(name.clone());
            continue;
        }
        let mut array = match container.open(name).map_err(|error| error.within(name)) {
            Ok(Item::Numbers(array)) => array.transposed_if(options.transpose),
            Ok(_) => {
                passed_over.push(name.clone());
                continue;
            }
            Err(error) if options.on_error == OnError::Skip && error.is_about_one_file() => {
                warnings.push(Warning::skipped("an array", &error));
                continue;
            }
            Err(error) if error.is_about_one_file() && error.hint().is_none() => {
                return Err(error
                    .with_hint("leave it out with a narrower --key, or with [--on-error skip]"));
            }
            Err(error) => return Err(error),
        };
        let is_vector = array.stored_shape().len() == 1;
        let layout = match is_vector {
            true => array.layout_as_one_record(&matched.source, &options.limits),
            false => array.layout(&options.limits),
        };
        let layout = layout.map_err(|error| error.within(name))?;
        if choice.describing().next().is_some() {
            records = records.saturating_add(layout.annotations.len);
            check_label_count(records, array.expands_from(), &options.limits)?;
        }
        array.warnings.retain(|warning| !warnings.contains(warning));
        warnings.append(&mut array.warnings);
        let is_in_place = options.wants_any_rows && array.finely_in_place()?.is_ok();
        found.push(Found { matched: matched.clone(), layout, is_vector, is_in_place });
    }
    let is_setting = |own: &mut Found| container.is_setting(&own.matched.name);
    if !found.iter_mut().all(is_setting) {
        passed_over.extend(found.extract_if(.., is_setting).map(|own| own.matched.name));
    }
    if !passed_over.is_empty() {
        let (count, names) = (counted(passed_over.len(), "item"), listed(passed_over, 8));
        let message = format!("passed over {count} with no array of numbers: {names}");
        warnings.push(Warning::new("items-without-numbers", message));
    }
    Ok(found)
}

/// Vectors of several lengths are records of varying shape.
fn let_vectors_vary(found: &mut [Found]) {
    let first = found[0].layout.schema.shape.clone();
    let are_alike = found.iter().all(|own| own.layout.schema.shape == first);
    if are_alike || !found.iter().all(|own| own.is_vector) {
        return;
    }
    for RecordLayout { schema, annotations } in found.iter_mut().map(|own| &mut own.layout) {
        let len = schema.width().unwrap_or(0);
        annotations.shapes = Some(Table { width: 1, cells: vec![len as i64] });
        schema.shape = Shape::Varying(1);
    }
}

/// The schema of all, or the error that names the first that differs. An array without records
/// suits any other.
fn common_schema(found: &[Found], context: &Context) -> Result<Schema> {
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
                other.matched.source, first.matched.source
            ));
            return Err(error.with_hint(match same_shape {
                true => "give all one type with --dtype",
                false => "pick arrays that are alike with --key",
            }));
        }
    }
    Ok(expected.clone())
}

/// Describes the records by one array for all, or with `*` in the key by an array for each source.
fn describe(
    container: &dyn Container,
    found: &mut [Found],
    (key, to): (&String, Use),
    context: &Context,
) -> Result<()> {
    let limits = &context.options.limits;
    if !is_pattern(container, key)? {
        let counts: Vec<_> = found.iter().map(|own| own.layout.annotations.len).collect();
        let all = load(container, key, limits)?.fitted((key, to), &counts, limits)?;
        let mut start = 0;
        for (own, count) in found.iter_mut().zip(counts) {
            all.slice(start..start + count).apply(to, &mut own.layout, limits)?;
            start += count;
        }
        return Ok(());
    }
    let matches = matching(container, key, context.options)?;
    let by_source: HashMap<_, _> = matches.iter().map(|own| (&own.source, &own.name)).collect();
    for Found { matched: Matched { source, .. }, layout, is_vector, .. } in found {
        let missing = || Error::not_found(format!("no \"{key}\" goes with \"{source}\""));
        let name = by_source.get(source).ok_or_else(missing)?;
        let mut loaded = load(container, name, limits)?;
        if *is_vector {
            loaded.as_one_row();
        }
        loaded.fitted((name, to), &[layout.annotations.len], limits)?.apply(to, layout, limits)?;
    }
    Ok(())
}

impl Found {
    fn bytes(&self) -> usize {
        let RecordLayout { schema, annotations } = &self.layout;
        schema.values_in(annotations, 0..annotations.len).saturating_mul(schema.dtype.size())
    }
}

/// One piece for small arrays of one schema, since a piece costs more than such an array does.
fn together(container: Arc<dyn Container>, arrays: Vec<Found>, transpose: bool) -> Piece {
    let records = arrays.iter().map(|own| own.layout.annotations.len).sum();
    Piece::computed(records, arrays.iter().map(Found::bytes).sum(), move || {
        let schema = arrays[0].layout.schema.clone();
        let (mut values, mut annotations) = (Values::new(schema.dtype), Annotations::default());
        for Found { matched: Matched { name, .. }, layout, .. } in &arrays {
            let array = open_numbers(&*container, name)?.transposed_if(transpose);
            array
                .for_each_part(|part| values.push_bytes(part))
                .map_err(|error| error.within(name))?;
            annotations.try_append(&layout.annotations)?;
        }
        Ok(Chunk::new(schema, Data::Owned(values), annotations))
    })
}

/// Cuts one array after the other. Each is opened anew when its turn comes, so that only one
/// holds buffers at a time.
fn cutter(
    container: Arc<dyn Container>,
    found: Vec<Found>,
    schema: Schema,
    context: &Context,
) -> Cutter {
    let usual = context.piece;
    let transpose = context.options.transpose;
    let mut found = found.into_iter().peekable();
    let is_small = move |own: &Found| (1..usual / 16).contains(&own.bytes());
    let mut current: Option<(String, Cutter)> = None;
    Box::new(move |reader: &mut Reader| {
        loop {
            if let Some((name, cutter)) = &mut current
                && let Some(piece) = cutter(reader).map_err(|error| error.within(name))?
            {
                let Piece { bytes, records, weight, decode } = piece;
                let name = name.clone();
                let decode = move |bytes| decode(bytes).map_err(|error| error.within(&name));
                return Ok(Some(Piece { weight, ..Piece::new(bytes, records, decode) }));
            }
            let Some(first) = found.next() else { return Ok(None) };
            if is_small(&first) {
                let (schema, mut bytes) = (first.layout.schema.clone(), 0);
                let mut fits = |own: &Found| {
                    bytes += own.bytes().clamp(usual / 256, usual);
                    is_small(own) && own.layout.schema == schema && bytes < usual
                };
                let arrays = once(first).chain(from_fn(|| found.next_if(&mut fits))).collect();
                current = None;
                return Ok(Some(together(container.clone(), arrays, transpose)));
            }
            let Found { matched, layout, .. } = first;
            if layout.annotations.len == 0 {
                let mut empty = Chunk::empty(schema.clone());
                empty.annotations.sources = layout.annotations.sources;
                current = None;
                return Ok(Some(Piece::ready(empty)));
            }
            let array = open_numbers(&*container, &matched.name)?.transposed_if(transpose);
            current = Some((matched.name, array.cutter(layout, usual)));
        }
    })
}

/// Reads any records, opening just the arrays that hold them. `all` are the annotations of all.
fn any_rows(
    container: Arc<dyn Container>,
    found: &[Found],
    (schema, all): (&Schema, &Annotations),
    transpose: bool,
) -> AnyRows {
    let mut end = 0;
    let mut with_end = |own: &Found| {
        end += own.layout.annotations.len;
        (end, own.matched.name.clone(), own.is_vector)
    };
    let arrays: Vec<_> = found.iter().map(&mut with_end).collect();
    let (schema, shapes) = (schema.clone().labelled(false), all.shapes.clone());
    Arc::new(move |records| {
        let mut values = Values::new(schema.dtype);
        let mut next = records.start;
        while next < records.end {
            let at = arrays.partition_point(|(end, ..)| *end <= next);
            let (end, name, is_vector) = &arrays[at];
            let start = at.checked_sub(1).map_or(0, |before| arrays[before].0);
            let array = open_numbers(&*container, name)?.transposed_if(transpose);
            let rows = if *is_vector {
                0..array.shape[0]
            } else {
                next - start..records.end.min(*end) - start
            };
            let read = array.in_place(&|| Ok(())).and_then(|array| array.read_rows(rows));
            values.push_bytes(read.map_err(|error| error.within(name))?.as_bytes())?;
            next = *end;
        }
        let shapes = shapes.as_ref().map(|own| own.take(records.clone()));
        let annotations = Annotations { shapes, ..Annotations::new(records.len()) };
        Ok(Chunk::new(schema.clone(), Data::Owned(values), annotations))
    })
}

pub fn scan(
    container: Arc<dyn Container>,
    matches: &[Matched],
    choice: &Choice,
    context: &Context,
) -> Result<Scan> {
    if choice.describing().next().is_none()
        && !context.options.transpose
        && let Some(arrays) =
            Alike::leading(&*container, matches.iter().map(|own| &own.name), u64::MAX)
        && arrays.count() == matches.len()
    {
        return arrays.scan(matches, context);
    }
    let mut warnings = Vec::new();
    let mut found = find_numbers(&*container, matches, choice, context, &mut warnings)?;
    if found.is_empty() {
        let key = context.options.key.as_deref().unwrap_or("*");
        return Err(none_of(&*container, key, "key", container.names()?.iter()));
    }
    if !context.options.sources_may_differ {
        let_vectors_vary(&mut found);
    }
    // Names are ids only if each stands for one record.
    if !found.iter().all(|own| own.is_vector) {
        found.iter_mut().for_each(|own| own.layout.annotations.ids = None);
    }
    choice.uses().try_for_each(|one| describe(&*container, &mut found, one, context))?;
    let schema = common_schema(&found, context)?;
    let mut count = 0u64;
    for Found { matched, layout, .. } in &mut found {
        let source = stored_source(&matched.source, context.source_prefix);
        layout.annotations.sources = Sources::single(source, layout.annotations.len);
        count = count.saturating_add(layout.annotations.len as u64);
    }
    // A count lets the frame work out the number of values, which needs records of one size.
    let is_alike =
        |own: &Found| own.layout.annotations.len == 0 || own.layout.schema.shape == schema.shape;
    let count = found.iter().all(is_alike).then_some(count);
    let has_type =
        |own: &Found| own.layout.annotations.len == 0 || own.layout.schema.dtype == schema.dtype;
    let (mut annotations, mut any) = (None, None);
    if count.is_some() && found.iter().all(|own| own.is_in_place && has_type(own)) {
        let all = annotations.insert(Annotations::default());
        found.iter().try_for_each(|own| all.try_append(&own.layout.annotations))?;
        any = Some(any_rows(container.clone(), &found, (&schema, all), context.options.transpose));
    }
    let scan = Scan::new(schema.clone(), count, cutter(container, found, schema, context));
    Ok(Scan { has_sources: true, warnings, annotations, any_rows: any, ..scan })
}
