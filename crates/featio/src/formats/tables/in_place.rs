//! Any rows of a table, without the others.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::annotate::Annotator;
use super::column::Column;
use super::decode::{Decoder, Features};
use super::file::{Batch, Part, RowSource, TableFile, from_record};
use super::read::{annotations, checked_form};
use super::table::Table;
use crate::base::error::{ErrorKind, Result};
use crate::base::values::Values;
use crate::format::AnyRows;
use crate::format::kit::array::Array;
use crate::format::kit::stored::DATA;
use crate::records::{Chunk, Data, Tally, product};

/// The most sets of sources that wait for their next read.
const MOST_IDLE: usize = 4;
/// Where rows are decoded a page at a time, this many bytes of them are worth reading together.
const BYTES_AT_ONCE: usize = 3 << 20;

/// A source for each root, within the part of this index.
type Sources = (usize, Vec<Box<dyn RowSource>>);

/// Reads any rows of some roots, on any thread. A read goes on from where an earlier one ended if
/// it can, so that reading all rows in their order decodes each page once.
pub struct BatchReader {
    file: Arc<dyn TableFile>,
    roots: Vec<usize>,
    /// The number of values in each row of the only root, if that is known.
    width: Option<usize>,
    idle: Mutex<Vec<Sources>>,
}

impl BatchReader {
    pub fn new(file: &Arc<dyn TableFile>, roots: Vec<usize>, width: Option<usize>) -> Self {
        Self { file: file.clone(), roots, width, idle: Mutex::default() }
    }

    /// Never waiting for the lock keeps a forked child safe from one that its parent held.
    fn sources(&self, part: Part, row: usize) -> Result<Vec<Box<dyn RowSource>>> {
        let serves =
            |(index, all): &Sources| *index == part.index && all.iter().all(|own| own.reaches(row));
        if let Ok(mut idle) = self.idle.try_lock()
            && let Some(at) = idle.iter().rposition(serves)
        {
            return Ok(idle.remove(at).1);
        }
        self.roots.iter().map(|&root| self.file.rows_from(part, root, row, self.width)).collect()
    }

    /// Hands some rows of a part to `user`.
    pub fn with_batch<T>(
        &self,
        part: Part,
        rows: Range<usize>,
        user: impl FnOnce(&Batch) -> Result<T>,
    ) -> Result<T> {
        from_record(part.first + rows.start as u64, || {
            let mut sources = self.sources(part, rows.start)?;
            let mut batch = Batch::without_arrays(rows.len());
            for (&root, source) in self.roots.iter().zip(&mut sources) {
                batch.arrays.insert(root, source.read(rows.clone())?);
            }
            if let Ok(mut idle) = self.idle.try_lock() {
                if idle.len() == MOST_IDLE {
                    idle.remove(0);
                }
                idle.push((part.index, sources));
            }
            user(&batch)
        })
    }
}

pub fn any_rows(file: &Arc<dyn TableFile>, decoder: Arc<Decoder>) -> AnyRows {
    let is_even = matches!(decoder.features, Features::One(_)) && decoder.schema.width().is_some();
    let width = is_even.then(|| product(&decoder.form.lengths));
    let reader = BatchReader::new(file, decoder.roots.clone(), width);
    Arc::new(move |wanted| {
        let (start, end) = (wanted.start as u64, wanted.end as u64);
        let parts = &reader.file.outline().parts;
        let first = parts.partition_point(|part| part.first + part.rows as u64 <= start);
        let mut all = Chunk::empty(decoder.schema.clone());
        let mut values = Values::new(decoder.schema.dtype);
        for &part in parts[first..].iter().take_while(|part| part.first.max(start) < end) {
            let first = start.max(part.first);
            let rows = (first - part.first) as usize..part.rows.min((end - part.first) as usize);
            let chunk = reader.with_batch(part, rows, |batch| decoder.chunk(batch, first))?;
            chunk.append_to(&mut values)?;
            all.annotations.append(&chunk.annotations);
        }
        all.data = Data::Owned(values);
        Ok(all)
    })
}

/// The values of records of varying shape, end to end.
fn flat_array(table: &Table, decoder: &Decoder, read: AnyRows, at_once: usize) -> Result<Array> {
    let all = annotations(table, &decoder.annotator, &mut Tally::default())?;
    let mut starts = vec![0usize];
    for record in 0..all.len {
        starts.push(
            starts[record].saturating_add(decoder.schema.values_in(&all, record..record + 1)),
        );
    }
    let dtype = decoder.schema.dtype;
    Ok(Array::by_rows(dtype, &[starts[all.len]], at_once, move |wanted| {
        let first = starts.partition_point(|&start| start <= wanted.start) - 1;
        let end = starts.partition_point(|&start| start < wanted.end);
        let values = read(first..end)?.take_values()?;
        let bytes = &values.as_bytes()[(wanted.start - starts[first]) * dtype.size()..];
        Values::from_bytes(dtype, &bytes[..wanted.len() * dtype.size()])
    }))
}

/// A column of numbers as an array. Integers keep their type, unless floats are asked for to fill gaps.
pub fn array(table: &Table, column: &Column) -> Result<Array> {
    let features = Features::One(column.clone());
    let (own, asked) = (column.dtype()?, features.dtype(table)?);
    let dtype = if asked != own && table.has_gaps(column)? { asked } else { own };
    let shapes = Annotator::of_shapes(table, column.name == DATA)?;
    let form = checked_form(table, column, dtype).map_err(|error| match error.kind() {
        ErrorKind::Unsupported => error.with_hint(phrase!(
            "[--key {}] reads its rows as records of varying shape",
            column.name
        )),
        _ => error,
    })?;
    let decoder = Arc::new(Decoder::new(table, features, form, dtype, shapes, ""));
    let read = any_rows(&table.file, decoder.clone());
    let row_bytes = decoder.schema.width().unwrap_or(1).saturating_mul(dtype.size()).max(1);
    let at_once = if table.file.reads_single_rows() { 1 } else { BYTES_AT_ONCE / row_bytes };
    let mut array = match decoder.schema.sizes() {
        Some(sizes) => {
            let shape = [&[table.rows()], sizes].concat();
            Array::by_rows(dtype, &shape, at_once, move |rows| read(rows)?.take_values())
        }
        None => flat_array(table, &decoder, read, at_once)?,
    };
    let names = column.class_names.as_ref().filter(|_| column.is_numbers());
    array.categories = names.map(|names| (0..).zip(names.iter().cloned()).collect());
    array.warnings.clone_from(&table.file.outline().warnings);
    Ok(array.expanding_from(table.file.stored_bytes()))
}
