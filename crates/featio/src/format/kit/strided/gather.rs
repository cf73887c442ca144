//! Reading blocks of a strided array from a file or a stream.

use std::io::{self, Read};
use std::sync::Mutex;

use super::block::{Block, c_strides, copy, moves};
use super::blocked::{Blocks, CHEAP_READ};
use super::{Strided, span};
use crate::base::error::Result;
use crate::base::parallel::lock;
use crate::base::values::Values;
use crate::format::kit::fixed::Promised;
use crate::source::Region;

/// The most that is read at once, so that it is still in the cache when it is copied.
const LONGEST_READ: usize = 256 << 10;

/// Values at any offsets of a file.
pub struct Gathered {
    pub strided: Strided,
    pub region: Region,
}

impl Gathered {
    /// Copies a box of the file, whose first value is at `from`, to the `values` from `to` on. A box
    /// whose values lie far apart is halved until reading the gaps costs little.
    fn fill(&self, part: &mut Part, from: usize, values: &mut Values, to: usize) -> Result<()> {
        let Strided { encoding, strides, .. } = &self.strided;
        let size = encoding.size();
        let wanted = part.shape.iter().product::<usize>() * size;
        let spanned = span(&part.shape, strides) * size;
        if spanned <= (wanted + wanted / 8).clamp(CHEAP_READ, LONGEST_READ) {
            let bytes = self.region.slice((from * size) as u64, spanned as u64).read()?;
            copy(&moves(&part.shape, strides, &part.out_strides), &bytes, values, to);
            return Ok(());
        }
        let axes = 0..strides.len();
        let widest = axes.max_by_key(|&axis| (part.shape[axis] - 1) * strides[axis]).unwrap_or(0);
        let whole = part.shape[widest];
        let half = whole / 2;
        part.shape[widest] = half;
        self.fill(part, from, values, to)?;
        part.shape[widest] = whole - half;
        let second_to = to + half * part.out_strides[widest];
        self.fill(part, from + half * strides[widest], values, second_to)?;
        part.shape[widest] = whole;
        Ok(())
    }
}

/// A box within the block that is being read.
struct Part {
    shape: Vec<usize>,
    /// The strides of the whole block's values.
    out_strides: Vec<usize>,
}

impl Blocks for Gathered {
    fn grain(&self) -> Vec<usize> {
        vec![1; self.strided.shape.len()]
    }

    fn plain(&self) -> Option<Region> {
        let encoding = self.strided.encoding;
        (self.strided.is_c_order() && encoding == encoding.stored.into())
            .then(|| self.region.clone())
    }

    fn read(&self, block: &Block) -> Result<Values> {
        let Strided { encoding, shape, strides, .. } = &self.strided;
        let first = Block::whole(shape).offset_of(block, strides);
        let mut part = Part { shape: block.shape(), out_strides: c_strides(&block.shape()) };
        let mut values = Values::zeros(encoding.stored, block.value_count())?;
        self.fill(&mut part, first, &mut values, 0)?;
        encoding.convert(values)
    }
}

/// Values that lie end to end in a stream.
pub struct Streamed {
    strided: Strided,
    promised: Promised,
    stream: Mutex<Box<dyn Read + Send>>,
    /// All threads wait for the one that reads, so it should not have to clear fresh pages.
    spare: Mutex<Option<Values>>,
}

impl Streamed {
    pub fn new(strided: Strided, promised: Promised, stream: Box<dyn Read + Send>) -> Self {
        Self { strided, promised, stream: stream.into(), spare: Mutex::default() }
    }

    /// Stored values that are about to be overwritten.
    fn room_for(&self, count: usize) -> Result<Values> {
        let dtype = self.strided.encoding.stored;
        let fits = |spare: &Values| spare.dtype() == dtype && spare.len() == count;
        let spare = lock(&self.spare).take().filter(fits);
        spare.map_or_else(|| Values::zeros(dtype, count), Ok)
    }
}

impl Blocks for Streamed {
    fn grain(&self) -> Vec<usize> {
        vec![1; self.strided.shape.len()]
    }

    fn is_stream(&self) -> bool {
        true
    }

    fn read(&self, block: &Block) -> Result<Values> {
        let Strided { encoding, shape, strides, .. } = &self.strided;
        let before = Block::whole(shape).offset_of(block, strides) * encoding.size();
        // No other thread can read meanwhile, so the bytes go to their place without a copy.
        let mut values = self.room_for(block.value_count())?;
        let mut stream = lock(&self.stream);
        let count = read_up_to(&mut *stream, values.as_bytes_mut())?;
        let read = (before + count) as u64;
        if count < values.as_bytes().len() || read == self.strided.span() {
            let extra = io::copy(&mut *stream, &mut io::sink())?;
            self.promised.check_size(self.promised.start + read + extra)?;
        }
        encoding.convert(values)
    }

    fn recycle(&self, values: Values) {
        *lock(&self.spare) = Some(values);
    }
}

/// Fills `into` unless the stream ends first, and returns the number of bytes.
fn read_up_to(mut stream: impl Read, into: &mut [u8]) -> io::Result<usize> {
    let mut count = 0;
    while count < into.len() {
        match stream.read(&mut into[count..]) {
            Ok(0) => break,
            Ok(more) => count += more,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(count)
}
