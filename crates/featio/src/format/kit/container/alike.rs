//! Many small arrays of one type and shape, read as one. Opening each would cost more than its values do.

use super::{Container, Matched};
use crate::base::error::Result;
use crate::base::values::{Dtype, Values};
use crate::format::kit::layout::stored_source;
use crate::format::kit::strided::{Block, Blocked, Blocks, CHEAP_READ};
use crate::format::{Context, Scan};
use crate::records::product;
use crate::source::Region;

/// The most bytes of one read for several arrays, which are then copied out of the cache.
const LONGEST_READ: u64 = 128 << 10;

/// An array of at least one axis whose bytes are its values in C order.
pub struct Plain<'a> {
    pub dtype: Dtype,
    pub shape: &'a [usize],
    /// The same for all arrays of a container.
    pub file: &'a Region,
    pub start: u64,
}

/// Arrays that differ only in their place.
pub struct Alike {
    pub dtype: Dtype,
    /// That of each array.
    pub shape: Vec<usize>,
    file: Region,
    starts: Vec<u64>,
}

impl Alike {
    /// The arrays of the leading `names`, for as long as they are [plain](Container::plain), alike,
    /// not empty, and together no longer than `most` bytes or their file.
    pub fn leading<'a>(
        container: &dyn Container,
        names: impl Iterator<Item = &'a String>,
        most: u64,
    ) -> Option<Self> {
        let mut arrays = names.map_while(|name| container.plain(name)).peekable();
        let &Plain { dtype, shape, file, .. } = arrays.peek()?;
        let bytes = product(shape).saturating_mul(dtype.size()) as u64;
        let count = most.min(file.len()).checked_div(bytes).filter(|&count| count > 0)?;
        let alike =
            arrays.take(count as usize).take_while(|own| (own.dtype, own.shape) == (dtype, shape));
        let starts = alike.map(|own| own.start).collect();
        Some(Self { dtype, shape: shape.to_vec(), file: file.clone(), starts })
    }

    pub fn count(&self) -> usize {
        self.starts.len()
    }

    /// The arrays end to end, each of which gives `rows` rows of the shape `row`.
    pub fn end_to_end(self, rows: usize, row: &[usize]) -> Blocked {
        let (dtype, shape) = (self.dtype, [&[self.count() * rows], row].concat());
        Blocked::new(EndToEnd { arrays: self, row: row.to_vec() }, dtype, &shape)
    }

    /// Reads them as [`stack`](super::stack) would read the same `matches`.
    pub(super) fn scan(self, matches: &[Matched], context: &Context) -> Result<Scan> {
        let shape = self.shape.clone();
        let (rows, row) = if shape.len() == 1 { (1, &shape[..]) } else { (shape[0], &shape[1..]) };
        let array = self.end_to_end(rows, row).array();
        let mut layout = array
            .layout(&context.options.limits)
            .map_err(|error| error.within(&matches[0].name))?;
        let annotations = &mut layout.annotations;
        for Matched { source, .. } in matches {
            annotations.sources.push(&stored_source(source, context.source_prefix), rows);
        }
        annotations.ids =
            (shape.len() == 1).then(|| matches.iter().map(|own| own.source.clone()).collect());
        array.scan_as(layout, context)
    }

    /// Fills `into` with the bytes of the arrays end to end, from `offset` on.
    fn read_at(&self, offset: usize, mut into: &mut [u8]) -> Result<()> {
        let size = product(&self.shape) * self.dtype.size();
        let (mut starts, mut skipped) = (&self.starts[offset / size..], offset % size);
        while !into.is_empty() {
            let is_near = |pair: &&[u64]| {
                let gap = pair[1].checked_sub(pair[0] + size as u64);
                gap.is_some_and(|gap| gap <= CHEAP_READ as u64)
                    && pair[1] + size as u64 - starts[0] <= LONGEST_READ
            };
            let whole = if skipped == 0 { into.len() / size } else { 0 };
            let count = 1 + starts[..whole].windows(2).take_while(is_near).count();
            let len = (count * size - skipped).min(into.len());
            let room = into.split_off_mut(..len).unwrap_or_default();
            let span = starts[count - 1] - starts[0] + size as u64;
            if span == (count * size) as u64 {
                self.file.read_at(starts[0] + skipped as u64, room)?;
            } else {
                let bytes = self.file.slice(starts[0], span).read()?;
                for (start, own) in starts.iter().zip(room.chunks_exact_mut(size)) {
                    own.copy_from_slice(&bytes[(start - starts[0]) as usize..][..size]);
                }
            }
            (starts, skipped) = (&starts[count..], 0);
        }
        Ok(())
    }
}

struct EndToEnd {
    arrays: Alike,
    row: Vec<usize>,
}

impl Blocks for EndToEnd {
    fn grain(&self) -> Vec<usize> {
        [&[1], &self.row[..]].concat()
    }

    fn read(&self, block: &Block) -> Result<Values> {
        let mut values = Values::zeros(self.arrays.dtype, block.value_count())?;
        self.read_into(block, values.as_bytes_mut()).map(|()| values)
    }

    fn reads_in_place(&self) -> bool {
        true
    }

    fn read_into(&self, block: &Block, into: &mut [u8]) -> Result<()> {
        let row_bytes = product(&self.row) * self.arrays.dtype.size();
        self.arrays.read_at(block.0[0].start * row_bytes, into)
    }
}
