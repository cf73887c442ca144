//! Reading the chosen columns of a table in one pass.

use std::sync::Arc;

use arrow_array::RecordBatch;

use super::annotate::Annotator;
use super::column::Column;
use super::decode::{Decoder, Features};
use super::file::{Batch, Part, Pieces, TableFile, from_record};
use super::form::Form;
use super::in_place::any_rows;
use super::lists::{item_of, stated_lengths};
use super::table::Table;
use super::{dtype_of, wide};
use crate::base::error::{ErrorKind, Result};
use crate::base::values::Dtype;
use crate::format::kit::at_once::AtOnce;
use crate::format::kit::container::Choice;
use crate::format::kit::stored::DATA;
use crate::format::*;
use crate::records::{Annotations, Chunk, Data, Tally, product};

type File = Arc<dyn TableFile>;

fn cut(file: &File, part: Part, decoder: &Arc<Decoder>) -> Result<Pieces> {
    from_record(part.first, || file.clone().cut(part, decoder))
}

/// The form that all rows of a column have. Lists of no fixed length may change it in any part, so a
/// part whose metadata does not bear it out is decoded, which finds the record. So is a small table.
pub fn checked_form(table: &Table, column: &Column, dtype: Dtype) -> Result<Form> {
    const FEW_VALUES: usize = 1 << 16;
    let shapes = Annotator::of_shapes(table, column.name == DATA)?;
    if shapes.shapes.is_some() {
        return Ok(Form::default());
    }
    let form = Form::of(table, column)?;
    if !stated_lengths(column.data_type()).contains(&None) {
        return Ok(form);
    }
    let (file, features) = (&table.file, Features::One(column.clone()));
    let decoder = Arc::new(Decoder::new(table, features, form.clone(), dtype, shapes, ""));
    let is_small = table.rows().saturating_mul(product(&form.lengths)) <= FEW_VALUES;
    let root = column.as_root().filter(|_| !is_small || file.outline().parts.len() == 1);
    let mut decoded = 0u64;
    for &part in &file.outline().parts {
        table.options.report(0, 0)?;
        let may_differ =
            |root| from_record(part.first, || file.may_differ(part, root, &form.lengths));
        if !root.map_or(Ok(true), may_differ)? {
            continue;
        }
        // The frame is not there yet to stop the work.
        decoded = decoded.saturating_add(part.rows.saturating_mul(decoder.record_bytes) as u64);
        table.limits().check_expansion(decoded, file.stored_bytes())?;
        for piece in cut(file, part, &decoder)? {
            table.options.report(0, 0)?;
            piece.run()?;
        }
    }
    Ok(form)
}

/// Lists that are no array of one shape are records of varying shape.
fn form_of(table: &Table, features: &Features, dtype: Dtype) -> Result<Form> {
    let Features::One(column) = features else { return Ok(Form::default()) };
    match checked_form(table, column, dtype) {
        Err(error) if error.kind() == ErrorKind::Unsupported && column.is_lists() => {
            Ok(Form::varying(column))
        }
        form => form.map_err(|error| error.within(&column.name)),
    }
}

/// The annotations of all records, which are read without the values.
pub fn annotations(table: &Table, annotator: &Annotator, tally: &mut Tally) -> Result<Annotations> {
    let mut all = annotator.annotations(&no_rows(&table.file)?, 0, tally)?;
    table.all_batches(&Vec::from_iter(annotator.columns()), |batch, first| {
        all.try_append(&annotator.annotations(batch, first, tally)?).map(|()| true)
    })?;
    Ok(all)
}

fn no_rows(file: &File) -> Result<Batch> {
    let schema = &file.outline().schema;
    let roots: Vec<_> = (0..schema.fields().len()).collect();
    from_record(0, || {
        Batch::without_arrays(0).with(&roots, &RecordBatch::new_empty(schema.clone()))
    })
}

fn cutter(file: File, decoder: Arc<Decoder>) -> Result<Cutter> {
    let mut parts = file.outline().parts.clone().into_iter();
    // A table without rows still has its classes and its kinds of columns.
    let of_empty = || from_record(0, || decoder.chunk(&no_rows(&file)?, 0)).map(Piece::ready);
    let mut pieces: Pieces = Box::new((parts.len() == 0).then(of_empty).transpose()?.into_iter());
    Ok(Box::new(move |_| {
        loop {
            if let Some(piece) = pieces.next() {
                return Ok(Some(piece));
            }
            let Some(part) = parts.next() else { return Ok(None) };
            pieces = cut(&file, part, &decoder)?;
        }
    }))
}

/// Whether a table has many columns in parts of which a band can be held, or one column of plain lists.
fn gains_at_once(table: &Table, decoder: &Decoder, choice: &Choice) -> bool {
    const MOST_ROWS: usize = 1 << 20;
    match &decoder.features {
        Features::Matrix(columns) => {
            columns.len() >= 2 * wide::BAND
                && table.file.outline().parts.iter().all(|part| part.rows <= MOST_ROWS)
        }
        Features::One(column) => {
            let is_plain = item_of(column.data_type())
                .is_some_and(|item| dtype_of(item.data_type()) == Some(decoder.schema.dtype));
            is_plain && decoder.form.is_in_c_order() && choice.is_from_table
        }
    }
}

/// All records in one chunk, unless the file's short cut has given up.
fn all_records(table: &Table, decoder: &Decoder, at_once: &AtOnce) -> Result<Option<Chunk>> {
    let mut values = at_once.zeros()?;
    let mut tally = Tally::default();
    if let Features::One(column) = &decoder.features {
        let Some(root) = column.as_root() else { return Ok(None) };
        let form = (decoder.schema.dtype, product(&decoder.form.lengths));
        if !table.file.fill_with_lists(root, form, values.as_bytes_mut(), at_once)? {
            return Ok(None);
        }
    } else {
        tally = wide::fill(&*table.file, decoder, values.as_bytes_mut(), at_once)?;
    }
    let annotations = annotations(table, &decoder.annotator, &mut tally)?;
    Ok(Some(Chunk {
        tally,
        ..Chunk::new(decoder.schema.clone(), Data::Owned(values), annotations)
    }))
}

pub fn scan(table: &Table, features: Features, choice: &Choice, context: &Context) -> Result<Scan> {
    let outline = table.file.outline();
    let mut warnings = outline.warnings.clone();
    let annotator = Annotator::new(table, choice, context.source_prefix, &mut warnings)?;
    let (dtype, name) = (features.dtype(table)?, &features.columns()[0].name);
    let form = form_of(table, &features, dtype)?;
    let decoder_with = |annotator| {
        Arc::new(Decoder::new(table, features.clone(), form.clone(), dtype, annotator, name))
    };
    let decoder = decoder_with(annotator);
    let mut cutter = cutter(table.file.clone(), decoder.clone())?;
    if let Some(at_once) = AtOnce::of(context, &decoder.schema, table.rows())
        .filter(|_| gains_at_once(table, &decoder, choice))
    {
        let (table, decoder) = (table.clone(), decoder.clone());
        cutter = at_once
            .cutter(move |at_once| Ok(all_records(&table, &decoder, at_once)?.ok_or(cutter)));
    }
    let mut scan = Scan {
        names: features.names(table, &decoder.schema),
        has_sources: decoder.annotator.has_sources(),
        warnings,
        ..Scan::new(decoder.schema.clone(), Some(outline.rows), cutter)
    };
    if context.options.wants_any_rows && form.varying_rank.is_none() {
        let mut tally = Tally::default();
        let all = annotations(table, &decoder.annotator, &mut tally)?;
        scan.annotations = Some(Annotations { names: scan.names.clone(), ..all });
        scan.warnings.append(&mut tally.warnings);
        if table.file.reads_single_rows() {
            scan.warnings.extend(tally.summary());
            let shapes = Annotator::of_shapes(table, choice.is_data())?;
            scan.any_rows = Some(any_rows(&table.file, decoder_with(shapes)));
        }
    }
    Ok(scan)
}
