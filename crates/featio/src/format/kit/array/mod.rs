//! An array whose rows are records, and which is read a range of rows at a time.

mod categories;
mod compressed;
mod in_place;

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

pub use self::categories::Categories;
#[cfg(feature = "hdf5")]
pub use self::compressed::indices;
pub use self::compressed::{by_columns, converted};
pub use self::in_place::cached;
use super::fixed::check_claim;
use super::layout::RecordLayout;
use super::sparse::{SortedEntries, Sparse, too_large_to_be_dense};
use super::strided::{Blocked, Strided};
use crate::base::error::{Error, Result, Warning};
use crate::base::limits::Limits;
use crate::base::values::{Dtype, Values};
use crate::format::{Context, Cutter, Piece, Scan};
use crate::records::{Annotations, Chunk, Data, Header, Schema, Shape, Tally, product};
use crate::source::{Reader, Region};

/// About what a value takes once it is a label, as most values that are held whole become.
const HELD_VALUE: u64 = 64;

/// The bytes of values, without a copy.
pub fn region_of(values: Values) -> Region {
    struct Owner(Values);
    impl AsRef<[u8]> for Owner {
        fn as_ref(&self) -> &[u8] {
            self.0.as_bytes()
        }
    }
    Bytes::from_owner(Owner(values)).into()
}

/// Gives the values of an array, in C order.
pub trait RowCutter: Send {
    /// The bytes of values that make a good piece, if `usual` does not suit how they are stored.
    fn piece_bytes(&self, usual: usize) -> usize {
        usual
    }

    /// Work that the next rows will need. It is offered as pieces without records, so that threads
    /// share it and a run can stop in between. The rows must not depend on those pieces being run.
    fn ahead(&mut self) -> Option<Piece<()>> {
        None
    }

    /// A range of the first axis. Each call's range starts where the last one's ended.
    fn take(&mut self, rows: Range<usize>) -> Result<Piece<Data>>;

    /// Checks whatever must follow the last row.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

/// How an array's values lie.
pub enum Storage {
    Strided(Box<Strided>, Reader),
    Sparse(Sparse),
    Blocked(Blocked),
    /// Finding the values takes work, which is put off until they are read. The function gives
    /// the same array, with another storage.
    Deferred(Box<dyn FnOnce() -> Result<Array> + Send>),
    /// In a way that only the format knows, and that can only be read front to back.
    Other(Box<dyn RowCutter>),
}

/// An array whose values have not been read yet.
pub struct Array {
    pub dtype: Dtype,
    /// With at least one axis.
    pub shape: Vec<usize>,
    pub header: Header,
    pub warnings: Vec<Warning>,
    /// The names that its numbers stand for, which they give as labels, ids or a field.
    pub categories: Option<Categories>,
    /// Whether it was stored without any axis, and `shape` only makes a list of its one value.
    pub is_scalar: bool,
    /// Whether it is a [`Sparse`] matrix, now or once it is no longer deferred.
    pub is_sparse: bool,
    storage: Storage,
    /// See [`or_unchecked`](Self::or_unchecked).
    unchecked: Option<Box<dyn FnOnce() -> Result<Array> + Send>>,
    /// Whether the stored axes are the reverse of `shape`.
    is_reversed: bool,
    /// The size of its file, if that does not store each of its values.
    expands_from: Option<u64>,
}

impl Array {
    /// An array without axes counts as a list of one value.
    pub fn new(dtype: Dtype, shape: &[usize], storage: Storage) -> Self {
        Self {
            dtype,
            shape: if shape.is_empty() { vec![1] } else { shape.to_vec() },
            header: Header::default(),
            warnings: Vec::new(),
            categories: None,
            is_scalar: shape.is_empty(),
            is_sparse: matches!(storage, Storage::Sparse(_)),
            storage,
            unchecked: None,
            is_reversed: false,
            expands_from: None,
        }
    }

    /// The shape as its file has it, which is empty for a scalar.
    pub fn stored_shape(&self) -> &[usize] {
        if self.is_scalar { &[] } else { &self.shape }
    }

    /// The entries of an array that [is sparse](Self::is_sparse).
    pub fn into_sparse(self) -> Result<SortedEntries> {
        match self.storage {
            Storage::Sparse(sparse) => sparse.sorted(self.is_reversed),
            Storage::Deferred(open) => open()?.transposed_if(self.is_reversed).into_sparse(),
            _ => Err(Error::unsupported("it is not sparse")),
        }
    }

    /// An array that `open` gives once its values are read. That must have this type and shape.
    pub fn deferred(
        dtype: Dtype,
        shape: &[usize],
        open: impl FnOnce() -> Result<Self> + Send + 'static,
    ) -> Self {
        Self::new(dtype, shape, Storage::Deferred(Box::new(open)))
    }

    /// Marks an array that may have far more values than its file of `stored` bytes holds, such as
    /// a sparse one. The `expansion` limit then applies to [`load`](Self::load) too.
    #[must_use]
    pub fn expanding_from(self, stored: u64) -> Self {
        Self { expands_from: Some(stored), ..self }
    }

    /// The size of the file, for an array that was marked as [expanding](Self::expanding_from).
    pub fn expands_from(&self) -> Option<u64> {
        self.expands_from
    }

    /// The values of all records of a file, which are decoded into a cache for this. Records of
    /// varying shape lie end to end. `stored` is the file's size, where that is known.
    pub fn of_scan(
        mut scan: Scan,
        reader: &mut Reader,
        stored: Option<u64>,
        context: &Context,
    ) -> Result<Self> {
        let options = context.options;
        let size = scan.schema.dtype.size();
        let check_expansion = |bytes: u64| {
            let all = stored.map(|own| own.saturating_add(context.neighbours.bytes()));
            all.map_or(Ok(()), |all| options.limits.check_expansion(bytes, all))
        };
        let record_bytes = scan.schema.width().unwrap_or(0).saturating_mul(size).max(1) as u64;
        check_expansion(scan.count.unwrap_or(0).saturating_mul(record_bytes))?;
        let mut tally = Tally::default();
        let mut records = 0;
        let region = cached(|keep| {
            while let Some(piece) = (scan.cutter)(reader)? {
                let mut chunk = piece.run().map_err(|error| tally.located(error))?;
                if let Some(fault) = chunk.tally.faults.drain(..).next() {
                    return Err(tally.located(fault));
                } else if chunk.schema != scan.schema {
                    return Err(Error::corrupt(format!(
                        "holds {} and {}",
                        scan.schema, chunk.schema
                    )));
                }
                chunk.parts().try_for_each(&mut *keep)?;
                records += chunk.annotations.len;
                check_expansion((records as u64).saturating_mul(record_bytes))?;
                options.report(0, 0)?;
                tally.absorb(&chunk.tally, chunk.annotations.len > 0);
                scan.warnings.append(&mut chunk.tally.warnings);
            }
            Ok(())
        })?;
        if !options.allows_losses() {
            tally.refuse_losses()?;
        }
        scan.warnings.extend(tally.summary());
        let shape = scan.schema.array_shape(records, region.len() as usize / size);
        let array = Strided::c_order(scan.schema.dtype.into(), &shape).array(region.into())?;
        Ok(Self { header: scan.header, warnings: scan.warnings, ..array })
    }

    /// Reverses the axes. Nothing is moved until the values are read, so doing it twice is free.
    #[must_use]
    pub fn transposed_if(mut self, wanted: bool) -> Self {
        if wanted && self.shape.len() > 1 {
            self.shape.reverse();
            self.is_reversed = !self.is_reversed;
        }
        self
    }

    /// The rows as records, with nothing else known about them.
    pub fn layout(&self, limits: &Limits) -> Result<RecordLayout> {
        limits.check_rank(self.shape.len())?;
        let schema = Schema::fixed(self.dtype, &self.shape[1..]);
        let row_bytes = product(&self.shape[1..]).saturating_mul(self.dtype.size());
        // A row of a sparse matrix is held to the limit when it is made dense.
        let row_bytes = if self.is_sparse { row_bytes.min(1) } else { row_bytes };
        check_claim(self.shape[0] as u64, row_bytes as u64, limits)?;
        Ok(RecordLayout { schema, annotations: Annotations::new(self.shape[0]) })
    }

    /// An array of one axis as the one record that has this id.
    pub fn layout_as_one_record(&self, id: &str, limits: &Limits) -> Result<RecordLayout> {
        limits.check_record(self.shape[0].saturating_mul(self.dtype.size()) as u64)?;
        let annotations = Annotations { ids: Some(vec![id.into()]), ..Annotations::new(1) };
        Ok(RecordLayout { schema: Schema::fixed(self.dtype, &self.shape[..]), annotations })
    }

    /// The records that it gives if it is all that its file holds.
    pub fn layout_in(&self, context: &Context) -> Result<RecordLayout> {
        let limits = &context.options.limits;
        match context.vector_id.filter(|_| self.stored_shape().len() == 1) {
            Some(id) => self.layout_as_one_record(id, limits),
            None => self.layout(limits),
        }
    }

    /// Gives the values front to back, about `usual` bytes at a time.
    pub fn into_rows(self, usual: usize) -> Result<Box<dyn RowCutter>> {
        match self.storage {
            Storage::Strided(strided, reader) => {
                strided.reversed_if(self.is_reversed).rows(reader, usual)
            }
            Storage::Blocked(blocked) => Ok(blocked.reversed_if(self.is_reversed).rows(usual)),
            Storage::Sparse(sparse) => sparse.sorted(self.is_reversed)?.dense().into_rows(usual),
            Storage::Deferred(open) => open()?.transposed_if(self.is_reversed).into_rows(usual),
            Storage::Other(_) if self.is_reversed => Ok(self.in_place(&|| Ok(()))?.rows(usual)),
            Storage::Other(rows) => Ok(rows),
        }
    }

    /// Hands the bytes of all values to `user`, in order and on this thread.
    pub fn for_each_part(self, mut user: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let schema = Schema::fixed(self.dtype, &self.shape[1..]);
        // An array without values may claim any number of rows.
        let rows = if self.shape.contains(&0) { 0 } else { self.shape[0] };
        let layout = RecordLayout { schema, annotations: Annotations::new(rows) };
        let mut cutter = self.cutter(layout, 256 << 10);
        while let Some(piece) = cutter(&mut Reader::default())? {
            piece.run()?.parts().try_for_each(&mut user)?;
        }
        Ok(())
    }

    /// All values of an array that is held whole, such as one of labels.
    pub fn load(self, limits: &Limits) -> Result<Values> {
        self.layout(limits)?;
        let count = product(&self.shape) as u64;
        if let Some(stored) = self.expands_from {
            limits.check_expansion(count.saturating_mul(HELD_VALUE), stored)?;
        }
        limits.check_record(count.saturating_mul(self.dtype.size() as u64))?;
        let mut values = Values::new(self.dtype);
        self.for_each_part(|part| values.push_bytes(part))?;
        Ok(values)
    }

    /// Cuts the array into the records of `layout`, about `usual` bytes at a time. The values are
    /// not touched before the first piece is asked for, so a look at the shape stays cheap.
    pub fn cutter(self, layout: RecordLayout, usual: usize) -> Cutter {
        let layout = Arc::new(layout);
        let is_flat = self.shape.len() == 1;
        let mut unopened = Some(self);
        let mut opened = None;
        Box::new(move |_| {
            if let Some(array) = unopened.take() {
                let rows = array.into_rows(usual)?;
                opened = Some((layout.pieces(rows.piece_bytes(usual)), rows));
            }
            let Some((pieces, rows)) = &mut opened else { return Ok(None) };
            if let Some(work) = rows.ahead() {
                let layout = layout.clone();
                return Ok(Some(work.map(move |()| {
                    let nothing = Data::Owned(Values::new(layout.schema.dtype));
                    Ok(Chunk::new(layout.schema.clone(), nothing, layout.annotations.slice(0..0)))
                })));
            }
            let Some((records, values)) = pieces.next() else {
                return rows.finish().map(|()| None);
            };
            // In an array of one axis, records of any shape lie end to end.
            let range = if is_flat { values } else { records.clone() };
            let count = Some(records.len());
            let layout = layout.clone();
            let chunk = move |data| {
                Ok(Chunk::new(layout.schema.clone(), data, layout.annotations.slice(records)))
            };
            Ok(Some(Piece { records: count, ..rows.take(range)?.map(chunk) }))
        })
    }

    /// Reads the array as the records of `layout`.
    pub fn scan_as(mut self, mut layout: RecordLayout, context: &Context) -> Result<Scan> {
        let stays_sparse = self.is_sparse && context.options.sparse;
        if stays_sparse {
            layout.schema.shape = Shape::Sparse(self.shape[1]);
        }
        if self.is_sparse && !stays_sparse {
            let row_bytes = self.shape[1].saturating_mul(self.dtype.size());
            context.options.limits.check_record(row_bytes as u64).map_err(too_large_to_be_dense)?;
        }
        let scan = Scan {
            header: std::mem::take(&mut self.header),
            names: layout.annotations.names.clone(),
            has_sources: !layout.annotations.sources.is_empty(),
            warnings: std::mem::take(&mut self.warnings),
            is_stored_sparse: self.is_sparse,
            ..Scan::new(
                layout.schema.clone(),
                Some(layout.annotations.len as u64),
                Box::new(|_| Ok(None)),
            )
        };
        if stays_sparse {
            return Ok(Scan { cutter: self.into_sparse()?.cutter(layout, context.piece), ..scan });
        }
        let in_place =
            if context.options.wants_any_rows { self.finely_in_place()? } else { Err(self) };
        Ok(match in_place {
            Ok(blocked) => Scan {
                annotations: Some(layout.annotations.clone()),
                any_rows: Some(layout.any_rows(blocked.clone())),
                plain: blocked.plain(),
                cutter: blocked.array().cutter(layout, context.piece),
                ..scan
            },
            Err(array) => Scan { cutter: array.cutter_for_all(layout, context), ..scan },
        })
    }

    /// Reads the rows as records.
    pub fn scan(self, context: &Context) -> Result<Scan> {
        let layout = self.layout_in(context)?;
        self.scan_as(layout, context)
    }
}
