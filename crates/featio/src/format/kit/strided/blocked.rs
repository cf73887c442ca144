//! The rows of an array that is stored in another order: by columns, or in chunks.
//!
//! A layer is the fewest rows that can be read without waste. Where that is small, a piece reads
//! its own layers. Where it is large, the layer is first rearranged in a temporary file, so that
//! the input is still read once and memory stays bounded.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::block::{Block, grown, in_order, permuted};
use super::layer::Layer;
use crate::base::error::Result;
use crate::base::values::{Dtype, Values};
use crate::format::Piece;
use crate::format::kit::array::{Array, RowCutter, Storage};
use crate::records::{Data, product};
use crate::source::Region;

/// Reading fewer bytes than this costs about as much as reading this many.
pub const CHEAP_READ: usize = 4 << 10;
/// The following sizes are multiples of the usual piece, which is 256 KiB.
const SMALLEST_PIECE: usize = 4;
const SLAB: usize = 16;
const LARGEST_PIECE: usize = 80;

/// Gives any block of an array's values. Axes are in the order in which they are stored.
pub trait Blocks: Send + Sync {
    /// The shape of the parts that can only be read whole, such as compressed chunks.
    fn grain(&self) -> Vec<usize>;

    /// Whether blocks must be read front to back, one at a time.
    fn is_stream(&self) -> bool {
        false
    }

    /// The values of a block that has some.
    fn read(&self, block: &Block) -> Result<Values>;

    /// The bytes that hold all values end to end just as they are delivered, if any do.
    fn plain(&self) -> Option<Region> {
        None
    }

    /// Whether [`read_into`](Self::read_into) needs no copy.
    fn reads_in_place(&self) -> bool {
        self.plain().is_some()
    }

    /// Reads whole rows into aligned bytes of just their size, for a source that reads in place
    /// although it has no [plain](Self::plain) bytes.
    fn read_into(&self, block: &Block, into: &mut [u8]) -> Result<()> {
        self.read(block).map(|values| into.copy_from_slice(values.as_bytes()))
    }

    /// Offers values that are no longer needed, so that their memory may serve the next `read`.
    fn recycle(&self, _values: Values) {}
}

/// Clones share their source.
#[derive(Clone)]
pub struct Blocked {
    pub(super) source: Arc<dyn Blocks>,
    pub(super) dtype: Dtype,
    stored_shape: Vec<usize>,
    /// For each axis, which of the stored ones it is.
    pub(super) order: Vec<usize>,
}

impl Blocked {
    /// `shape` has at least one axis.
    pub fn new(source: impl Blocks + 'static, dtype: Dtype, shape: &[usize]) -> Self {
        let order = (0..shape.len()).collect();
        Self { source: Arc::new(source), dtype, stored_shape: shape.to_vec(), order }
    }

    /// The array whose axes are these of the stored ones.
    pub(super) fn in_order(self, order: Vec<usize>) -> Self {
        Self { order, ..self }
    }

    pub fn shape(&self) -> Vec<usize> {
        in_order(&self.stored_shape, &self.order)
    }

    pub fn array(self) -> Array {
        Array::new(self.dtype, &self.shape(), Storage::Blocked(self))
    }

    /// The stored block that holds these rows.
    pub(super) fn stored(&self, rows: Range<usize>) -> Block {
        Block::whole(&self.stored_shape).with_range(self.order[0], rows)
    }

    /// A stored block and its values, with the axes in the array's order.
    pub(super) fn arranged(&self, stored: &Block, values: Values) -> Result<(Block, Values)> {
        let values = permuted(values, &stored.shape(), &self.order)?;
        Ok((Block(in_order(&stored.0, &self.order)), values))
    }

    /// The stored shape of blocks of about `bytes` bytes that are read without waste.
    fn step(&self, bytes: usize) -> Vec<usize> {
        grown(&self.source.grain(), &self.stored_shape, bytes / self.dtype.size())
    }

    pub(super) fn bytes_of(&self, rows: usize) -> usize {
        product(&self.shape()[1..]).saturating_mul(self.dtype.size()).saturating_mul(rows)
    }

    #[must_use]
    pub fn reversed_if(mut self, wanted: bool) -> Self {
        if wanted {
            self.order.reverse();
        }
        self
    }

    /// The values of any range of rows. Only the blocks that hold them are read.
    pub fn read_rows(&self, rows: Range<usize>) -> Result<Values> {
        let stored = self.stored(rows);
        if stored.value_count() == 0 {
            return Ok(Values::new(self.dtype));
        }
        // A source need only give blocks whose other axes are whole multiples of its grain.
        let grain = self.source.grain();
        let axis = self.order[0];
        if axis == 0 || grain[axis] < self.stored_shape[axis] {
            return Ok(self.arranged(&stored, self.source.read(&stored)?)?.1);
        }
        let mut values = Values::zeros(self.dtype, stored.value_count())?;
        let whole = Block::whole(&self.stored_shape);
        for slab in whole.cells(&self.step(1 << 20)).map(|cell| cell.overlap(&whole)) {
            stored.paste(&mut values, &slab, self.source.read(&slab)?.as_bytes());
        }
        Ok(self.arranged(&stored, values)?.1)
    }

    /// See [`Blocks::plain`].
    pub fn plain(&self) -> Option<Region> {
        self.source.plain().filter(|_| self.order.is_sorted())
    }

    /// The number of rows that cost no more to read than one of them.
    pub fn rows_at_once(&self) -> usize {
        self.step(CHEAP_READ)[self.order[0]]
    }

    /// The bytes that must be read to get one row, if that is more than the row itself.
    pub fn bytes_at_once(&self) -> usize {
        let rows = self.rows_at_once();
        if rows > 1 { self.bytes_of(rows) } else { 0 }
    }

    pub fn rows(self, usual: usize) -> Box<dyn RowCutter> {
        let layer_rows = self.rows_at_once();
        let layer_bytes = self.bytes_of(layer_rows);
        let is_small = layer_rows == 1 || layer_bytes <= LARGEST_PIECE * usual;
        if is_small && !self.source.is_stream() {
            return Box::new(Direct { array: Arc::new(self), layer_bytes });
        }
        let slab = self.step(SLAB * usual);
        // A stream cannot go back, so all of it is one layer.
        let sizes = if self.source.is_stream() { &self.stored_shape } else { &slab };
        let layer_rows = sizes[self.order[0]];
        let array = Arc::new(self);
        let layers = VecDeque::new();
        Box::new(Staged { array, slab, layer_rows, layers, begun_rows: 0, slabs_to_offer: 0 })
    }
}

/// Each piece reads its own layers.
struct Direct {
    array: Arc<Blocked>,
    layer_bytes: usize,
}

impl RowCutter for Direct {
    fn piece_bytes(&self, usual: usize) -> usize {
        (SMALLEST_PIECE * usual).next_multiple_of(self.layer_bytes.max(1))
    }

    fn take(&mut self, rows: Range<usize>) -> Result<Piece<Data>> {
        let array = self.array.clone();
        Ok(Piece::computed(rows.len(), array.bytes_of(rows.len()), move || {
            array.read_rows(rows).map(Data::Owned)
        }))
    }
}

/// Each piece is put together from layers in temporary files.
struct Staged {
    array: Arc<Blocked>,
    /// The stored shape of the blocks in which a layer is read.
    slab: Vec<usize>,
    layer_rows: usize,
    /// The layers that have rows which were not taken yet.
    layers: VecDeque<Arc<Layer>>,
    /// The rows of all layers so far.
    begun_rows: usize,
    /// How many slabs of the last layer have not been offered as work ahead.
    slabs_to_offer: usize,
}

impl Staged {
    fn begin_layer(&mut self) {
        let end = (self.begun_rows + self.layer_rows).min(self.array.shape()[0]);
        let layer = Layer::new(self.array.clone(), self.begun_rows..end, &self.slab);
        self.begun_rows = end;
        self.slabs_to_offer = layer.slab_count;
        self.layers.push_back(Arc::new(layer));
    }

    fn slab_bytes(&self) -> usize {
        product(&self.slab).saturating_mul(self.array.dtype.size())
    }
}

impl RowCutter for Staged {
    /// A piece reads from each slab, so it grows with their number to keep those reads long.
    fn piece_bytes(&self, usual: usize) -> usize {
        let slabs = self.array.bytes_of(self.layer_rows) / self.slab_bytes();
        slabs.saturating_mul(4 * CHEAP_READ).clamp(SMALLEST_PIECE * usual, LARGEST_PIECE * usual)
    }

    fn ahead(&mut self) -> Option<Piece<()>> {
        if self.layers.is_empty() && self.begun_rows < self.array.shape()[0] {
            self.begin_layer();
        }
        self.slabs_to_offer = self.slabs_to_offer.checked_sub(1)?;
        let layer = self.layers.back()?.clone();
        Some(Piece::computed(0, 2 * self.slab_bytes(), move || {
            layer.store_a_slab();
            Ok(())
        }))
    }

    fn take(&mut self, rows: Range<usize>) -> Result<Piece<Data>> {
        while self.begun_rows < rows.end {
            self.begin_layer();
        }
        let layers = self.layers.clone();
        self.layers.retain(|layer| layer.rows.end > rows.end);
        let dtype = self.array.dtype;
        let block = Block::whole(&self.array.shape()).with_range(0, rows.clone());
        Ok(Piece::computed(rows.len(), self.array.bytes_of(rows.len()), move || {
            let mut values = Values::zeros(dtype, block.value_count())?;
            layers.iter().try_for_each(|layer| layer.fill(&block, &mut values))?;
            Ok(Data::Owned(values))
        }))
    }
}
