//! Scanning an open table, and listing its columns.

use std::sync::Arc;

use arrow_array::RecordBatch;

use super::cells::is_text;
use super::choose::{Choice, Chooser, Features};
use super::column::Column;
use super::decode::Decoder;
use super::file::{Batch, Part, Pieces, TableFile, from_record};
use super::lists::stated_lengths;
use crate::base::error::{Error, Result};
use crate::base::options::ReadOptions;
use crate::format::kit::container::ArrayInfo;
use crate::format::*;
use crate::records::Chunk;

type File = Arc<dyn TableFile>;

fn cut(file: &File, part: Part, decoder: &Arc<Decoder>) -> Result<Pieces> {
    from_record(part.first, || file.clone().cut(part, decoder))
}

/// Decodes a part before the file is read, when the frame is not there to stop the work. `decoded`
/// counts the bytes of all such parts.
fn decode_now(
    file: &File,
    part: Part,
    decoder: &Arc<Decoder>,
    decoded: &mut u64,
    options: &ReadOptions,
    mut user: impl FnMut(Chunk) -> Result<()>,
) -> Result<()> {
    *decoded = decoded.saturating_add(part.rows.saturating_mul(decoder.record_bytes) as u64);
    options.limits.check_expansion(*decoded, file.stored_bytes())?;
    cut(file, part, decoder)?.try_for_each(|piece| {
        options.report(0, 0)?;
        user(piece.run()?)
    })
}

/// A decoder whose shape `info` can trust. Lists of no fixed length may change it in any part, so
/// a part whose metadata does not bear the shape out is decoded, which finds the record.
fn checked_decoder(file: &File, choice: Choice, context: &Context) -> Result<Arc<Decoder>> {
    let decoder = Arc::new(Decoder::new(&**file, choice, context)?);
    let Features::One(column) = &decoder.choice.features else { return Ok(decoder) };
    if decoder.schema.width().is_none() || !stated_lengths(column.data_type()).contains(&None) {
        return Ok(decoder);
    }
    let mut decoded = 0;
    for &part in &file.outline().parts {
        context.options.report(0, 0)?;
        let may_differ = || file.may_differ(part, column.root, &decoder.lengths);
        if !column.path.is_empty() || from_record(part.first, may_differ)? {
            decode_now(file, part, &decoder, &mut decoded, context.options, |_| Ok(()))?;
        }
    }
    Ok(decoder)
}

/// The shape of the array that a column gives. Records of varying shape lie end to end.
fn shape_of(file: &File, column: &Column, context: &Context) -> Result<Vec<usize>> {
    let outline = file.outline();
    let choice = Choice::new(Features::One(column.clone()), None, &outline.schema);
    let Some(shapes) = choice.beside.shape.clone() else {
        let schema = &checked_decoder(file, choice, context)?.schema;
        return Ok(schema.array_shape(outline.rows as usize, 0));
    };
    let choice = Choice::new(Features::One(shapes), None, &outline.schema);
    let decoder = checked_decoder(file, choice, context)?;
    let rank = decoder.schema.width().unwrap_or(1).max(1);
    let mut values = 0usize;
    let mut decoded = 0;
    for &part in &outline.parts {
        decode_now(file, part, &decoder, &mut decoded, context.options, |mut chunk| {
            let sizes = chunk.take_values()?.into_vec::<i64>().unwrap_or_default();
            let size = |shape: &[i64]| shape.iter().fold(1, |all, &own| own.saturating_mul(all));
            values = sizes
                .chunks(rank)
                .map(|shape| size(shape) as usize)
                .fold(values, usize::saturating_add);
            Ok(())
        })?;
    }
    Ok(vec![values])
}

fn describe(file: &File, column: &Column, context: &Context) -> Result<ArrayInfo> {
    let name = &column.name;
    // The options for reading say nothing about what is stored.
    let (limits, progress) = (context.options.limits, context.options.progress.clone());
    let options = ReadOptions { limits, progress, ..ReadOptions::new() };
    options.report(0, 0)?;
    let context = Context { options: &options, ..*context };
    let unreadable = |why: &str| ArrayInfo::unreadable(name, &format!("unreadable: {why}"));
    Ok(match column.dtype() {
        Ok(dtype) => match shape_of(file, column, &context) {
            Ok(shape) => ArrayInfo::numbers(name, dtype, shape),
            Err(error) if error.stops_the_run() => return Err(error),
            Err(error) => unreadable(error.message()),
        },
        Err(_) if is_text(column.data_type()) && column.content() == "strings" => {
            ArrayInfo::strings(name, file.outline().rows as usize)
        }
        Err(_) => unreadable(&column.content()),
    })
}

pub fn list(file: &File, context: &Context) -> Result<Vec<ArrayInfo>> {
    let columns = Column::arrays(&file.outline().schema);
    let named = columns.iter().filter(|column| !column.is_unnamed_index());
    named.map(|column| describe(file, column, context)).collect()
}

/// Fails unless the columns that a pattern matches can form one array.
fn require_alike(decoders: &[Arc<Decoder>], options: &ReadOptions) -> Result<()> {
    let name = |decoder: &Decoder| decoder.choice.feature_columns()[0].name.clone();
    let expected = &decoders[0].schema;
    for other in decoders {
        let found = &other.schema;
        let hint = if found.shape != expected.shape {
            "pick columns that are alike with --key"
        } else if found.dtype != expected.dtype && options.dtype.is_none() {
            "give all one type with --dtype"
        } else {
            continue;
        };
        let cause = format!(
            "\"{}\" holds {found}, but \"{}\" holds {expected}",
            name(other),
            name(&decoders[0])
        );
        return Err(Error::corrupt(cause).with_hint(hint));
    }
    Ok(())
}

/// A table without rows still has its classes and its kinds of columns.
fn only_piece_of_empty(file: &File, decoder: &Decoder) -> Result<Pieces> {
    let schema = &file.outline().schema;
    let roots: Vec<_> = (0..schema.fields().len()).collect();
    let chunk = from_record(0, || {
        let batch =
            Batch::without_arrays(0).with(&roots, &RecordBatch::new_empty(schema.clone()))?;
        decoder.chunk(&batch, 0)
    })?;
    Ok(Box::new(std::iter::once(Piece::ready(chunk))))
}

/// Cuts every part for one decoder after the other.
fn cutter(file: File, decoders: Vec<Arc<Decoder>>) -> Result<Cutter> {
    let parts = file.outline().parts.clone();
    let mut pieces: Pieces = match parts[..] {
        [] => only_piece_of_empty(&file, &decoders[0])?,
        _ => Box::new(std::iter::empty()),
    };
    let mut turns = decoders.into_iter().flat_map(move |decoder| {
        parts.clone().into_iter().map(move |part| (part, decoder.clone()))
    });
    Ok(Box::new(move |_| {
        loop {
            if let Some(piece) = pieces.next() {
                return Ok(Some(piece));
            }
            let Some((part, decoder)) = turns.next() else { return Ok(None) };
            pieces = cut(&file, part, &decoder)?;
        }
    }))
}

pub fn scan(file: File, context: &Context) -> Result<Scan> {
    let outline = file.outline();
    // This only serves the message of an error that is on its way.
    let describe = |column: &Column| {
        describe(&file, column, context)
            .unwrap_or_else(|error| ArrayInfo::unreadable(&column.name, error.message()))
    };
    let chooser = Chooser::new(&outline.schema, context, &describe);
    let choices = chooser.choose()?;
    let warnings = [outline.warnings.clone(), chooser.remarks(&choices)].concat();
    let decoders = choices.into_iter().map(|choice| checked_decoder(&file, choice, context));
    let decoders = decoders.collect::<Result<Vec<_>>>()?;
    require_alike(&decoders, context.options)?;
    let first = decoders[0].clone();
    let count = outline.rows.saturating_mul(decoders.len() as u64);
    Ok(Scan {
        names: first.names.clone(),
        has_sources: first.has_sources(),
        warnings,
        ..Scan::new(first.schema.clone(), Some(count), cutter(file.clone(), decoders)?)
    })
}
