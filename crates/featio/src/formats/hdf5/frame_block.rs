//! The columns of one type in a pandas [frame](super::frame).

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;

use super::dataset::Dataset;
use super::frame::is_placeholder;
use super::location::Location;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::values::{Dtype, Values};
use crate::format::kit::array::{Array, cached};
use crate::format::kit::container::{Holds, Item};
use crate::format::kit::stored::DATA;
use crate::format::kit::strided::Strided;
use crate::formats::pickle;
use crate::source::Region;

/// Bytes of a block that are read at a time to pick columns from them.
const STRIPE: usize = 1 << 20;
/// Picking a column goes over the whole block. After this many, the block is cached by columns.
const MOST_PASSES: usize = 4;

/// Whether PyTables pickled the dataset's values.
pub fn is_pickled(dataset: &Dataset) -> bool {
    dataset.attributes.text("PSEUDOATOM").is_some_and(|own| own == "object")
}

/// The strings of a dataset that [is pickled](is_pickled), in C order.
pub fn pickled_strings(dataset: &Dataset) -> Result<Vec<String>> {
    let input = &dataset.location.input;
    dataset.charge_reading_whole(0)?;
    let Ok([bytes]) = <[_; 1]>::try_from(dataset.bytes_of_any_length()?) else {
        return Err(Error::corrupt("it does not hold one pickle, as pandas writes it"));
    };
    pickle::texts_in(Bytes::from(bytes).into(), DATA, &input.options, &input.names)
}

enum Content {
    /// With the number of rows.
    Numbers(Dtype, usize),
    Objects(OnceLock<Result<Vec<String>>>),
    Other(&'static str),
}

pub struct FrameBlock {
    pub location: Location,
    width: usize,
    content: Content,
    passes: AtomicUsize,
    by_columns: OnceLock<Region>,
}

impl FrameBlock {
    pub fn open(location: Location, width: usize) -> Result<Self> {
        let dataset = Dataset::open(&location)?;
        let content = match dataset.shape[..] {
            _ if is_placeholder(&dataset.attributes) => {
                return Err(Error::unsupported("it is empty"));
            }
            _ if is_pickled(&dataset) => Content::Objects(OnceLock::new()),
            // Dates are stored as integers, and marked so.
            _ if dataset.attributes.has("value_type") => Content::Other("dates or times"),
            [rows, columns] if columns == width => match dataset.array() {
                Err(error) if error.kind() == ErrorKind::Unsupported => {
                    Content::Other("values of a type that featio lacks")
                }
                array => Content::Numbers(array?.dtype, rows),
            },
            _ => return Err(Error::unsupported("a block does not fit the names of its columns")),
        };
        Ok(Self {
            location,
            width,
            content,
            passes: AtomicUsize::new(0),
            by_columns: OnceLock::new(),
        })
    }

    fn strings<'a>(&self, known: &'a OnceLock<Result<Vec<String>>>) -> Result<&'a [String]> {
        if known.get().is_none() {
            match Dataset::open(&self.location).and_then(|dataset| pickled_strings(&dataset)) {
                Err(error) if error.stops_the_run() => return Err(error),
                strings => drop(known.set(strings)),
            }
        }
        known.wait().as_deref().map_err(Error::clone)
    }

    pub fn holds(&self) -> Result<Holds> {
        match &self.content {
            Content::Numbers(..) => Ok(Holds::Number),
            Content::Other(what) => Ok(Holds::Other((*what).into())),
            Content::Objects(known) => match self.strings(known) {
                Err(error) if error.kind() == ErrorKind::Unsupported => {
                    Ok(Holds::Other("Python objects".into()))
                }
                strings => strings.map(|_| Holds::Text),
            },
        }
    }

    fn matrix(&self) -> Result<Array> {
        Dataset::open(&self.location)?.array()
    }

    /// The columns at these positions, as an array whose rows have the shape `row`.
    fn picked(&self, positions: Vec<usize>, row: &[usize]) -> Result<Array> {
        let matrix = self.matrix()?;
        let (dtype, shape) = (matrix.dtype, [&matrix.shape[..1], row].concat());
        let (size, row_bytes) = (dtype.size(), self.width * dtype.size());
        let matrix = matrix.in_place(&|| Ok(()))?;
        let rows_at_once = matrix.rows_at_once();
        let stripe = (STRIPE / row_bytes).max(1).next_multiple_of(rows_at_once);
        let read = move |rows: Range<usize>| {
            let mut values = Values::zeros(dtype, rows.len() * positions.len())?;
            let mut slots = values.as_bytes_mut().chunks_exact_mut(size);
            for start in rows.clone().step_by(stripe) {
                let whole = matrix.read_rows(start..rows.end.min(start + stripe))?;
                for row in whole.as_bytes().chunks_exact(row_bytes) {
                    for (&at, slot) in positions.iter().zip(&mut slots) {
                        slot.copy_from_slice(&row[at * size..][..size]);
                    }
                }
            }
            Ok(values)
        };
        Ok(Array::by_rows(dtype, &shape, rows_at_once, read))
    }

    pub fn matrix_of(&self, positions: Vec<usize>) -> Result<Array> {
        match positions.len() {
            _ if positions.iter().copied().eq(0..self.width) => self.matrix(),
            count => self.picked(positions, &[count]),
        }
    }

    fn cached_column(&self, position: usize, dtype: Dtype, rows: usize) -> Result<Array> {
        let input = &self.location.input;
        let strided = Strided::c_order(dtype.into(), &[rows]);
        if self.by_columns.get().is_none() {
            let bytes = strided.span().saturating_mul(self.width as u64);
            input.options.limits.check_expansion(bytes, input.stored_bytes())?;
            let columns = self.matrix()?.transposed_if(true);
            let all = cached(|keep| {
                columns.for_each_part(|part| input.options.report(0, 0).and_then(|()| keep(part)))
            })?;
            self.by_columns.get_or_init(|| all);
        }
        let column = self.by_columns.wait().slice(position as u64 * strided.span(), strided.span());
        strided.array(column.into())
    }

    pub fn column(self: &Arc<Self>, position: usize) -> Result<Item> {
        let block = self.clone();
        match self.content {
            Content::Other(what) => Err(Error::unsupported(format!("it holds {what}"))),
            Content::Objects(ref known) => {
                let own = self.strings(known)?.iter().skip(position).step_by(self.width);
                Ok(Item::Strings(own.cloned().collect()))
            }
            Content::Numbers(dtype, rows) => {
                Ok(Item::Numbers(Array::deferred(dtype, &[rows], move || {
                    let is_cheap = block.width <= MOST_PASSES
                        || block.passes.fetch_add(1, Ordering::Relaxed) < MOST_PASSES;
                    if is_cheap {
                        block.picked(vec![position], &[])
                    } else {
                        block.cached_column(position, dtype, rows)
                    }
                })))
            }
        }
    }
}
