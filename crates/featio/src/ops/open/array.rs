//! One array of an open container.

use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use super::Container;
use crate::base::error::{Error, Result, Warning};
use crate::base::pages::ask_for_huge_pages;
use crate::base::parallel;
use crate::base::values::{Dtype, Values};
use crate::format::Piece;
use crate::format::kit::array as kit;
use crate::format::kit::container::Item;
use crate::format::kit::layout::RecordLayout;
use crate::format::kit::sparse::too_large_to_be_dense;
use crate::format::kit::strided::Blocked;
use crate::records::{Annotations, Positions, Schema, product};
use crate::source::Reader;

/// Bytes that a thread reads at a time.
const PIECE: usize = 1 << 20;

/// A type, a shape and a way to get any rows. Values are read only when they are asked for.
pub struct Array {
    container: Container,
    name: String,
    dtype: Dtype,
    /// With at least one axis.
    shape: Vec<usize>,
    is_scalar: bool,
    is_sparse: bool,
    expands_from: Option<u64>,
    warnings: Vec<Warning>,
    /// What the container gave, until a read has used it up. Later ones open the array anew.
    unread: Mutex<Option<kit::Array>>,
    in_place: OnceLock<Blocked>,
}

/// Rows that are read together, and each one's place among the rows that were asked for.
struct Run<'a> {
    rows: Range<usize>,
    places: &'a [usize],
}

impl Array {
    pub(super) fn new(container: &Container, name: String, mut array: kit::Array) -> Self {
        let shown = &container.plan.selection.listing.first;
        Self {
            container: container.clone(),
            name,
            dtype: array.dtype,
            shape: array.shape.clone(),
            is_scalar: array.is_scalar,
            is_sparse: array.is_sparse,
            expands_from: array.expands_from(),
            warnings: array.warnings.drain(..).map(|own| own.in_file(shown)).collect(),
            unread: Mutex::new(Some(array)),
            in_place: OnceLock::new(),
        }
    }

    /// The type of the values.
    pub fn dtype(&self) -> Dtype {
        self.dtype
    }

    /// The size of each axis. A scalar has none, and reads as one row.
    pub fn shape(&self) -> &[usize] {
        if self.is_scalar { &[] } else { &self.shape }
    }

    /// Whether the file leaves its zeros out, so that [`sparse`](Self::sparse) can give it.
    pub fn is_sparse(&self) -> bool {
        self.is_sparse
    }

    /// What came up when it was opened.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    fn opened(&self) -> Result<kit::Array> {
        // Never waiting for the lock keeps a forked child safe from one that its parent held.
        let unread = self.unread.try_lock().ok().and_then(|mut unread| unread.take());
        match unread
            .map_or_else(|| self.container.arrays.open(&self.name), |own| Ok(Item::Numbers(own)))?
        {
            Item::Numbers(array) if array.dtype == self.dtype && array.shape == self.shape => {
                Ok(array)
            }
            _ => Err(Error::corrupt("the file changed while it was read")),
        }
    }

    fn run<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.container.run(|| work().map_err(|error| error.within(&self.name)))
    }

    fn row_bytes(&self) -> usize {
        product(&self.shape[1..]).saturating_mul(self.dtype.size())
    }

    /// Room for this many rows, if the limits allow it.
    fn room_for(&self, rows: usize) -> Result<Values> {
        let limits = self.container.limits();
        let bytes = rows.saturating_mul(self.row_bytes());
        let allowed =
            self.expands_from.map_or(Ok(()), |own| limits.check_expansion(bytes as u64, own));
        let allowed = allowed.and_then(|()| limits.check_memory(bytes as u64));
        allowed
            .map_err(|error| if self.is_sparse { too_large_to_be_dense(error) } else { error })?;
        let values = Values::zeros(self.dtype, bytes / self.dtype.size())?;
        ask_for_huge_pages(&values);
        Ok(values)
    }

    /// One thread for little work, since starting more would cost more than it saves.
    fn threads_for(&self, values: &Values) -> Option<usize> {
        if values.as_bytes().len() > 2 * PIECE {
            self.container.plan.options.threads
        } else {
            Some(1)
        }
    }

    /// All values, in C order.
    pub fn read(&self) -> Result<Values> {
        self.run(|| {
            let mut values = self.room_for(self.shape[0])?;
            if values.is_empty() {
                return Ok(values);
            }
            let array = match self.opened()?.without_copies()? {
                Ok(source) => return self.filled(&source, 0, values),
                Err(array) => array,
            };
            let (threads, row_bytes) = (self.threads_for(&values), self.row_bytes());
            let schema = Schema::fixed(self.dtype, &self.shape[1..]);
            let layout = RecordLayout { schema, annotations: Annotations::new(self.shape[0]) };
            let mut cutter = array.cutter(layout, PIECE / 4);
            let mut rest = values.as_bytes_mut();
            let tasks = std::iter::from_fn(|| {
                let with_room = |piece: Piece| {
                    let len = piece.records.unwrap_or(0) * row_bytes;
                    (piece, rest.split_off_mut(..len).unwrap_or_default())
                };
                cutter(&mut Reader::default()).transpose().map(|piece| piece.map(with_room))
            });
            let weigh =
                |task: &Result<(Piece, &mut [u8])>| task.as_ref().map_or(0, |own| own.0.weight);
            let fill = |_, task: Result<(Piece, &mut [u8])>| {
                let (piece, mut room) = task?;
                for part in piece.run()?.parts() {
                    room.split_off_mut(..part.len()).unwrap_or_default().copy_from_slice(part);
                }
                Ok(())
            };
            let options = &self.container.plan.options;
            parallel::ordered(threads, tasks, weigh, fill, |done: Result<()>| {
                done.and(options.report(0, 0))
            })?;
            Ok(values)
        })
    }

    /// The values of a range of rows.
    pub fn rows(&self, rows: Range<usize>) -> Result<Values> {
        if rows == (0..self.shape[0]) {
            return self.read();
        }
        self.run(|| {
            self.check_row(rows.clone().last())?;
            self.filled(self.in_place()?, rows.start, self.room_for(rows.len())?)
        })
    }

    /// Overwrites `values` with the rows from `first` on.
    fn filled(&self, source: &Blocked, first: usize, mut values: Values) -> Result<Values> {
        let options = &self.container.plan.options;
        source.fill((first, values.as_bytes_mut()), options.threads, |_| options.report(0, 0))?;
        Ok(values)
    }

    /// The values of these rows, in this order. Rows that lie close are read together.
    pub fn take(&self, rows: &[usize]) -> Result<Values> {
        self.run(|| {
            self.check_row(rows.iter().copied().max())?;
            let mut values = self.room_for(rows.len())?;
            let (source, size) = (self.in_place()?, self.row_bytes());
            let mut places: Vec<_> = (0..rows.len()).collect();
            places.sort_unstable_by_key(|&place| rows[place]);
            let at_once = source.rows_at_once();
            let runs = places.chunk_by(|&one, &next| rows[one] / at_once == rows[next] / at_once);
            let runs = runs.map(|places| Run {
                rows: rows[places[0]]..rows[places[places.len() - 1]] + 1,
                places,
            });
            let threads = self.threads_for(&values);
            let read = |_, run: Run<'_>| {
                Ok((source.read_rows(run.rows.clone())?, run.rows.start, run.places.to_vec()))
            };
            let put = |read: Result<(Values, usize, Vec<usize>)>| {
                let (read, first, places) = read?;
                for place in places {
                    let row = &read.as_bytes()[(rows[place] - first) * size..][..size];
                    values.as_bytes_mut()[place * size..][..size].copy_from_slice(row);
                }
                self.container.plan.options.report(0, 0)
            };
            parallel::ordered(threads, runs, |run| run.rows.len() * size, read, put)?;
            Ok(values)
        })
    }

    /// The stored values of a matrix that [is sparse](Self::is_sparse), and where they stand.
    pub fn sparse(&self) -> Result<(Values, Positions)> {
        self.run(|| self.opened()?.into_sparse()?.rows(0..self.shape[0]))
    }

    fn check_row(&self, row: Option<usize>) -> Result<()> {
        match row.filter(|&row| row >= self.shape[0]) {
            Some(row) => {
                Err(Error::option(format!("there is no row {row} among {}", self.shape[0])))
            }
            None => Ok(()),
        }
    }

    fn in_place(&self) -> Result<&Blocked> {
        if let Some(ready) = self.in_place.get() {
            return Ok(ready);
        }
        let ready = self.opened()?.in_place(&|| self.container.plan.options.report(0, 0))?;
        Ok(self.in_place.get_or_init(|| ready))
    }
}
