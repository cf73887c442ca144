//! Rows that are rearranged in a temporary file.
//!
//! The input is read in slabs, in the order in which it is stored. Each slab is turned into C order
//! and appended to the file as a tile, in which any range of rows is one range of bytes. Whichever
//! threads need the rows share that work, so it takes no threads of its own.

use std::io::Write;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use super::block::{Block, c_strides};
use super::blocked::Blocked;
use crate::base::error::{Error, Result};
use crate::base::parallel::lock;
use crate::base::values::Values;
use crate::source::{Region, Spool};

struct Tile {
    block: Block,
    /// Where its values start in the temporary file.
    offset: u64,
}

/// The temporary file while it is written.
#[derive(Default)]
struct Store {
    spool: Option<Spool>,
    len: u64,
    /// What became of each slab, with its number.
    outcomes: Vec<(usize, Result<Tile>)>,
}

impl Store {
    fn append(&mut self, block: Block, values: &Values) -> Result<Tile> {
        let spool = self.spool.take().map_or_else(Spool::new, Ok)?;
        self.spool.insert(spool).write_all(values.as_bytes())?;
        let offset = self.len;
        self.len += values.as_bytes().len() as u64;
        Ok(Tile { block, offset })
    }
}

type Slabs = Box<dyn Iterator<Item = (usize, Block)> + Send>;

pub struct Layer {
    pub rows: Range<usize>,
    pub slab_count: usize,
    array: Arc<Blocked>,
    unread: Mutex<Slabs>,
    /// Shared by those who are storing a slab, so that holding it alone means waiting for them.
    storing: RwLock<()>,
    store: Mutex<Store>,
    finished: OnceLock<Result<(Region, Vec<Tile>)>>,
}

impl Layer {
    /// Nothing is read before a slab is stored.
    pub fn new(array: Arc<Blocked>, rows: Range<usize>, slab: &[usize]) -> Self {
        let stored = array.stored(rows.clone());
        let slabs = stored.cells(slab).map(move |cell| cell.overlap(&stored));
        Self {
            rows,
            slab_count: slabs.len(),
            array,
            unread: Mutex::new(Box::new(slabs.enumerate())),
            storing: RwLock::default(),
            store: Mutex::default(),
            finished: OnceLock::new(),
        }
    }

    /// Stores the next slab, and says whether there was one. A failure is kept for `fill`.
    pub fn store_a_slab(&self) -> bool {
        let _storing = self.storing.read().unwrap_or_else(PoisonError::into_inner);
        let mut unread = lock(&self.unread);
        let Some((number, slab)) = unread.next() else { return false };
        let turn = self.array.source.is_stream().then_some(unread);
        let values = self.array.source.read(&slab);
        drop(turn);
        let arranged = values.and_then(|values| self.array.arranged(&slab, values));
        let tile = arranged.and_then(|(block, values)| {
            let tile = lock(&self.store).append(block, &values);
            self.array.source.recycle(values);
            tile
        });
        if tile.is_err() {
            *lock(&self.unread) = Box::new(std::iter::empty());
        }
        lock(&self.store).outcomes.push((number, tile));
        true
    }

    fn finish(&self) -> Result<(Region, Vec<Tile>)> {
        let _alone = self.storing.write().unwrap_or_else(PoisonError::into_inner);
        let Store { spool, mut outcomes, .. } = std::mem::take(&mut *lock(&self.store));
        // The first failure in the file is reported, whichever thread met its own first.
        outcomes.sort_by_key(|(number, _)| *number);
        let tiles = outcomes.into_iter().map(|(_, tile)| tile).collect::<Result<Vec<_>>>()?;
        match spool {
            Some(spool) if tiles.len() == self.slab_count => Ok((spool.into_region(), tiles)),
            _ => Err(Error::corrupt("a part of the array could not be read")),
        }
    }

    /// Overwrites those `values` of a block of whole rows that lie in this layer.
    pub fn fill(&self, wanted: &Block, values: &mut Values) -> Result<()> {
        while self.store_a_slab() {}
        let finished = self.finished.get_or_init(|| self.finish());
        let (region, tiles) = finished.as_ref().map_err(Error::clone)?;
        let size = self.array.dtype.size();
        let rows = &wanted.0[0];
        for Tile { block, offset } in tiles {
            if block.0[0].start < rows.end && rows.start < block.0[0].end {
                let part = block.overlap(wanted);
                let skipped = block.offset_of(&part, &c_strides(&block.shape())) * size;
                let len = part.value_count() * size;
                let bytes = region.slice(offset + skipped as u64, len as u64).read()?;
                wanted.paste(values, &part, &bytes);
            }
        }
        Ok(())
    }
}
