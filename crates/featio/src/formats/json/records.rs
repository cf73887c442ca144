//! Records from the rows of a table, or from rows of varying shape. Each piece of text gives its
//! values together with their labels, ids and fields.

use std::ops::Range;
use std::slice;
use std::sync::Arc;

use super::column::{Cells, Column, Conversion, Part};
use super::container::Json;
use super::profile::{Cell, seen};
use super::source::Source;
use crate::base::error::{Place, Result, Warning};
use crate::base::wording::counted;
use crate::format::kit::container::{Choice, Chosen};
use crate::format::{Context, Piece, Scan};
use crate::records::gb::UNLABELLED;
use crate::records::*;

enum Use {
    Labels,
    Ids,
    Field(String),
}

/// Where the labels, ids or a field come from.
enum Origin {
    /// Cells of the same rows, which have this shape.
    Numbers(Part, Vec<usize>),
    /// The cells at this position of the same rows.
    Texts(usize),
    /// Another list, which is held whole.
    Held(SmallArray),
}

struct Decoder {
    source: Arc<Source>,
    conversion: Conversion,
    schema: Schema,
    values: Part,
    describing: Vec<(Use, Origin)>,
}

fn texts_of(array: SmallArray) -> Vec<String> {
    match array {
        SmallArray::Strings(texts) => texts,
        SmallArray::Numbers(shape, values) => joined_by_row(label_texts(&values), &shape),
    }
}

fn set_labels(chunk: &mut Chunk, array: SmallArray, rows: Range<usize>) {
    if let SmallArray::Numbers(_, values) = &array {
        chunk.annotations.target_type = Some(values.dtype());
    }
    let texts = texts_of(array);
    for (row, _) in rows.zip(&texts).filter(|(_, text)| *text == UNLABELLED) {
        chunk.tally.count(Event::MissingLabel, 1, Place::record(row as u64));
    }
    chunk.annotations.labels = Some(Labels::from_texts(texts));
}

impl Decoder {
    /// Says whether the column has a row for each record, in a form that can describe it.
    fn describe(&mut self, column: &Arc<Column>, to: Use) -> Result<bool> {
        let Self { source, conversion, .. } = self;
        // Ids keep every digit, even if one is missing or no type holds them.
        let is_whole_ids = matches!(to, Use::Ids)
            && column.profile.sizes.is_empty()
            && !column.profile.has(seen::FLOAT | seen::BOOL);
        let origin = match &column.cell {
            Cell::Varying(_) | Cell::Unreadable(_) => return Ok(false),
            _ if column.rows.len != conversion.rows.len => return Ok(false),
            _ if !Arc::ptr_eq(&column.rows, &conversion.rows) => Origin::Held(column.load(source)?),
            Cell::Fixed(sizes) if !is_whole_ids => {
                source.options.limits.check_expansion(
                    column.missing().saturating_mul(8) as u64,
                    source.bytes.len(),
                )?;
                let part = conversion.add_numbers(slice::from_ref(column), column.dtype());
                Origin::Numbers(part, sizes.clone())
            }
            _ => Origin::Texts(conversion.add_texts(column)),
        };
        self.describing.push((to, origin));
        Ok(true)
    }

    fn decode(&self, cells: &Cells) -> Result<Chunk> {
        let rows = cells.span.rows.clone();
        let mut tally = Tally::default();
        let (values, sizes) = cells.numbers(&self.values, &mut tally)?;
        let mut annotations = Annotations::new(rows.len());
        if let Shape::Varying(width) = self.schema.shape {
            annotations.shapes = Some(Table { width, cells: sizes });
        }
        let chunk = Chunk::new(self.schema.clone(), Data::Owned(values), annotations);
        let mut chunk = Chunk { tally, ..chunk };
        for (to, origin) in &self.describing {
            let mut own = Tally::default();
            let array = match origin {
                Origin::Numbers(part, sizes) => SmallArray::Numbers(
                    [&[rows.len()], &sizes[..]].concat(),
                    cells.numbers(part, &mut own)?.0,
                ),
                Origin::Texts(at) => SmallArray::Strings(cells.texts(*at)?),
                Origin::Held(all) => all.take(rows.clone()),
            };
            match to {
                Use::Labels => {
                    own.events.retain(|(event, ..)| *event != Event::Missing);
                    set_labels(&mut chunk, array, rows.clone());
                }
                Use::Ids => chunk.annotations.ids = Some(texts_of(array)),
                Use::Field(name) => chunk.annotations.set_field(name, array),
            }
            chunk.tally.absorb(&own, true);
        }
        Ok(chunk)
    }

    fn scan(self, piece: usize) -> Scan {
        let (schema, count) = (self.schema.clone(), self.conversion.rows.len);
        let decoder = Arc::new(self);
        let mut rows = 0..count;
        let cutter = move |_: &mut _| {
            if rows.is_empty() {
                return Ok(None);
            }
            let span = decoder.conversion.span(rows.clone(), piece);
            rows.start = span.rows.end;
            let decoder = decoder.clone();
            let (start, end) = (span.from.offset, span.to.offset);
            let text = decoder.source.bytes.slice(start, end - start);
            Ok(Some(Piece::new(text, Some(span.rows.len()), move |text| {
                let Self { source, conversion, .. } = &*decoder;
                let cells = conversion.cells(source, span, &text);
                cells
                    .and_then(|cells| decoder.decode(&cells))
                    .map_err(|error| source.located(error))
            })))
        };
        Scan::new(schema, Some(count as u64), Box::new(cutter))
    }
}

/// The names of columns without that of their table.
fn short_names(json: &Json, names: &[String]) -> ColumnNames {
    let tables = &json.contents.tables;
    let ends = names[0].rmatch_indices('/').map(|(at, _)| at);
    let skipped = ends.into_iter().find(|&at| tables.contains_key(&names[0][..at]));
    let prefix = skipped.map_or("", |at| &names[0][..=at]);
    names.iter().map(|name| name.strip_prefix(prefix).unwrap_or(name).to_owned()).collect()
}

/// The columns that give the values, and the records' shape. The kit reads all other choices.
fn values_of(json: &Json, choice: &Choice) -> Option<(Vec<Arc<Column>>, Shape)> {
    match &choice.values {
        Chosen::SideBySide(names) => {
            Some((json.side_by_side(names)?, Shape::Fixed(vec![names.len()])))
        }
        Chosen::One(name) => {
            let column = json.contents.column(name);
            let shape = match &column.cell {
                Cell::Varying(rank) => Shape::Varying(*rank),
                Cell::Fixed(sizes) if choice.is_from_table => Shape::Fixed(sizes.clone()),
                _ => return None,
            };
            Some((vec![column.clone()], shape))
        }
        Chosen::EndToEnd(_) => None,
    }
}

pub fn scan(json: &Json, choice: &Choice, context: &Context) -> Result<Option<Scan>> {
    let Some((columns, shape)) = values_of(json, choice) else { return Ok(None) };
    let (first, options) = (&columns[0], context.options);
    let dtype = json.type_of_values(&columns);
    options.limits.check_rank(first.profile.sizes.len() + 1)?;
    options.limits.check_record(first.width().saturating_mul(dtype.size()) as u64)?;
    let mut warnings = Vec::new();
    if matches!(shape, Shape::Varying(_)) && first.gaps() > 0 {
        let message = format!("{} without a list read as empty", counted(first.gaps(), "row"));
        warnings.push(Warning::new("missing-lists", message));
    }
    let mut conversion = Conversion::new(first);
    let mut decoder = Decoder {
        source: json.source.clone(),
        values: conversion.add_numbers(&columns, dtype),
        conversion,
        schema: Schema { dtype, shape, labelled: choice.label.is_some() },
        describing: Vec::new(),
    };
    let label = choice.label.iter().map(|name| (name, Use::Labels));
    let id = choice.id.iter().map(|name| (name, Use::Ids));
    let fields = choice.fields.iter().map(|(field, name)| (name, Use::Field(field.clone())));
    for (name, to) in label.chain(id).chain(fields) {
        let column = json.contents.column(name);
        let is_unasked = matches!(to, Use::Field(_)) && options.fields.is_empty();
        if is_unasked && matches!(column.cell, Cell::Varying(_) | Cell::Unreadable(_)) {
            let message =
                format!("left out the column \"{name}\", whose rows have no common shape");
            warnings.push(Warning::new("unused-columns", message));
        } else if !decoder.describe(column, to)? {
            return Ok(None);
        }
    }
    let names = match &choice.values {
        Chosen::SideBySide(names) => Some(short_names(json, names)),
        _ => None,
    };
    Ok(Some(Scan { names, warnings, ..decoder.scan(context.piece) }))
}
