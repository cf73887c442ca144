//! Reading any rows of an array, in any order.
//!
//! This is also the one place where values that can only be read in order are cached.

use std::io::{BufWriter, Write};
use std::ops::Range;

use super::{Array, Storage};
use crate::base::error::{Error, Result};
use crate::base::values::{Dtype, Values};
use crate::format::kit::at_once::AtOnce;
use crate::format::kit::layout::RecordLayout;
use crate::format::kit::strided::{Block, Blocked, Blocks, Strided};
use crate::format::{Context, Cutter};
use crate::records::{Chunk, Data, Event, Tally, cast};
use crate::source::{Region, Spool};

/// A cache of up to this many bytes stays in memory.
const MOST_IN_MEMORY: usize = 1 << 20;

/// Rows that can only be read this many bytes at a time are still worth reading one by one.
const MOST_AT_ONCE: usize = 2 << 20;

/// Whole rows, from a function that gives any range of them.
struct WholeRows<F> {
    grain: Vec<usize>,
    read: F,
}

impl<F: Fn(Range<usize>) -> Result<Values> + Send + Sync> Blocks for WholeRows<F> {
    fn grain(&self) -> Vec<usize> {
        self.grain.clone()
    }

    fn read(&self, block: &Block) -> Result<Values> {
        (self.read)(block.0[0].clone())
    }
}

/// The bytes that `fill` hands over, kept so that they can be read at any offset.
pub fn cached(
    fill: impl FnOnce(&mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()>,
) -> Result<Region> {
    let mut spool = BufWriter::new(Spool::in_memory_up_to(MOST_IN_MEMORY));
    fill(&mut |bytes| Ok(spool.write_all(bytes)?))?;
    Ok(spool.into_inner().map_err(|error| error.into_error())?.into_region())
}

impl Array {
    /// An array of at least one axis, any range of whose rows `read` gives, on any thread. Reading
    /// fewer than `rows_at_once` saves no work, as within a page or a compressed block.
    pub fn by_rows(
        dtype: Dtype,
        shape: &[usize],
        rows_at_once: usize,
        read: impl Fn(Range<usize>) -> Result<Values> + Send + Sync + 'static,
    ) -> Self {
        let grain = [&[rows_at_once.max(1)], &shape[1..]].concat();
        Blocked::new(WholeRows { grain, read }, dtype, shape).array()
    }

    /// Gives an array that reads in place but verifies no checksum, for one that must read all of
    /// its storage to verify one. It serves only for [`in_place`](Self::in_place).
    #[must_use]
    pub fn or_unchecked(self, open: impl FnOnce() -> Result<Self> + Send + 'static) -> Self {
        Self { unchecked: Some(Box::new(open)), ..self }
    }

    /// The array with its deferred work done, and its rows in any order if they need no cache.
    fn try_in_place(mut self) -> Result<Result<Blocked, Self>> {
        let is_reversed = self.is_reversed;
        self.storage = self.unchecked.take().map_or(self.storage, Storage::Deferred);
        let blocked = match self.storage {
            Storage::Deferred(open) => return open()?.transposed_if(is_reversed).try_in_place(),
            Storage::Sparse(sparse) => return sparse.sorted(is_reversed)?.dense().try_in_place(),
            Storage::Blocked(ref blocked) => Some(blocked.clone()),
            Storage::Strided(ref strided, ref reader) => {
                reader.rest_in_place().map(|own| strided.at(own))
            }
            Storage::Other(_) => None,
        };
        Ok(blocked.map(|blocked| blocked.reversed_if(is_reversed)).ok_or(self))
    }

    /// Its rows, if all can be [read straight to their place](Blocked::reads_in_place) with every
    /// checksum verified. Else the array itself.
    pub fn without_copies(self) -> Result<Result<Blocked, Self>> {
        let blocked = match self.storage {
            Storage::Deferred(open) => {
                return open()?.transposed_if(self.is_reversed).without_copies();
            }
            Storage::Blocked(ref blocked) => Some(blocked.clone()),
            Storage::Strided(ref strided, ref reader) if !reader.is_stream() => {
                reader.rest_in_place().map(|own| strided.at(own))
            }
            _ => None,
        };
        let blocked = blocked.map(|blocked| blocked.reversed_if(self.is_reversed));
        Ok(blocked.filter(Blocked::reads_in_place).ok_or(self))
    }

    /// Like [`cutter`](Self::cutter), with one piece for all records if that needs no copy.
    pub(super) fn cutter_for_all(self, layout: RecordLayout, context: &Context) -> Cutter {
        let picks_columns =
            context.options.columns.is_some() || context.options.label_column.is_some();
        let at_once = AtOnce::of(context, &layout.schema, layout.annotations.len);
        let usual = context.piece;
        let Some(at_once) = at_once.filter(|_| !picks_columns) else {
            return self.cutter(layout, usual);
        };
        at_once.cutter(move |at_once| {
            let blocked = match self.without_copies()? {
                Ok(blocked) => blocked,
                Err(array) => return Ok(Err(array.cutter(layout, usual))),
            };
            let mut values = at_once.zeros()?;
            let all = values.as_bytes().len();
            blocked.fill((0, values.as_bytes_mut()), at_once.options.threads, |done| {
                at_once.report(done, all)
            })?;
            Ok(Ok(Chunk::new(layout.schema, Data::Owned(values), layout.annotations)))
        })
    }

    /// Readies the array for [`Blocked::read_rows`]. If its values can only be read in order, all
    /// are decoded into a cache now. `go_on` is asked meanwhile, and may stop the work.
    pub fn in_place(self, go_on: &dyn Fn() -> Result<()>) -> Result<Blocked> {
        self.try_in_place()?.or_else(|array| {
            let is_reversed = array.is_reversed;
            let stored = array.transposed_if(is_reversed);
            let strided = Strided::c_order(stored.dtype.into(), &stored.shape);
            let all =
                cached(|keep| stored.for_each_part(|part| go_on().and_then(|()| keep(part))))?;
            Ok(strided.at(all).reversed_if(is_reversed))
        })
    }

    /// Its rows in any order, if one can be had without reading much more. Else the array itself.
    #[expect(clippy::result_large_err, reason = "the array is handed back, and is no error")]
    pub fn finely_in_place(self) -> Result<Result<Blocked, Self>> {
        Ok(self.try_in_place()?.and_then(|blocked| match blocked.bytes_at_once() <= MOST_AT_ONCE {
            true => Ok(blocked),
            false => Err(blocked.array()),
        }))
    }

    /// The matrix whose columns are these arrays of one axis, each with its name. Columns of several
    /// types share f64, unless an integer type is `asked` for.
    pub fn side_by_side(columns: Vec<(String, Self)>, asked: Option<Dtype>) -> Result<Self> {
        let (first_name, first) = &columns[0];
        let rows = first.shape[0];
        if let Some((name, _)) = columns.iter().find(|(_, own)| own.shape != [rows]) {
            return Err(Error::corrupt(format!(
                "\"{name}\" and \"{first_name}\" differ in length"
            )));
        }
        let dtype = match columns.iter().all(|(_, own)| own.dtype == first.dtype) {
            true => first.dtype,
            false if columns.iter().any(|(_, own)| own.dtype.is_complex()) => Dtype::C128,
            false => asked.filter(|asked| !asked.is_float()).unwrap_or(Dtype::F64),
        };
        let shape = [rows, columns.len()];
        let expands_from = columns.iter().find_map(|(_, own)| own.expands_from);
        let open = move || {
            let ready = |(name, array): (String, Self)| Ok((name, array.in_place(&|| Ok(()))?));
            let columns: Vec<_> = columns.into_iter().map(ready).collect::<Result<_>>()?;
            let read = move |rows: Range<usize>| {
                let mut matrix = Values::zeros(dtype, rows.len() * columns.len())?;
                let whole = Block::whole(&[rows.len(), columns.len()]);
                for (at, (name, column)) in columns.iter().enumerate() {
                    let values = column_as(column, rows.clone(), dtype, asked.is_some());
                    let values = values.map_err(|error| error.within(name))?;
                    whole.paste(
                        &mut matrix,
                        &whole.clone().with_range(1, at..at + 1),
                        values.as_bytes(),
                    );
                }
                Ok(matrix)
            };
            Ok(Self::by_rows(dtype, &shape, 1024, read))
        };
        Ok(Self { expands_from, ..Self::deferred(dtype, &shape, open) })
    }
}

fn column_as(
    column: &Blocked,
    rows: Range<usize>,
    dtype: Dtype,
    may_round: bool,
) -> Result<Values> {
    let values = column.read_rows(rows.clone())?;
    if values.dtype() == dtype {
        return Ok(values);
    }
    let mut tally = Tally::default();
    let values = cast(&values, dtype, &mut tally, |row| (rows.start + row) as u64)?;
    match tally.events.iter().find(|(event, ..)| matches!(event, Event::Lost(_)) && !may_round) {
        Some(&(.., place)) => {
            Err(Error::unsupported(format!("{dtype} would round a whole number"))
                .at(place)
                .with_hint("leave the column out with --columns, or choose a --dtype"))
        }
        None => Ok(values),
    }
}
