//! The values that a virtual dataset takes from a source, and the places where it puts them.
//!
//! A selection is some ranges on each axis. Its values form a smaller array without gaps, here
//! called packed: rows 2, 3 and 7 of a dataset are the packed rows 0, 1 and 2.

use std::collections::BTreeSet;
use std::ops::Range;

use rust_hdf5::format::selection::UNLIMITED;
use rust_hdf5::{Hyperslab, HyperslabBlock, RegularHyperslab};

use super::effort::Effort;
use crate::base::error::{Error, Result};
use crate::base::memory::require_room;
use crate::format::kit::strided::Block;
use crate::records::product;

/// Neighbouring positions on an axis.
#[derive(Clone)]
struct Run {
    stored: Range<usize>,
    /// The packed position of the first.
    packed: usize,
}

#[derive(Default)]
struct Axis(Vec<Run>);

fn overlapping() -> Error {
    Error::corrupt("the parts of its selection overlap")
}

impl Axis {
    fn len(&self) -> usize {
        self.0.last().map_or(0, |last| last.packed + last.stored.len())
    }

    fn push(&mut self, stored: Range<usize>) -> Result<()> {
        let packed = self.len();
        match self.0.last_mut() {
            _ if stored.is_empty() => {}
            Some(last) if stored.start < last.stored.end => return Err(overlapping()),
            Some(last) if stored.start == last.stored.end => last.stored.end = stored.end,
            _ => self.0.push(Run { stored, packed }),
        }
        Ok(())
    }

    /// The first `len` positions of one axis of a pattern.
    fn regular(pattern: &RegularHyperslab, axis: usize, len: u64, effort: &Effort) -> Result<Self> {
        let [start, stride, block, len] =
            [pattern.start[axis], pattern.stride[axis], pattern.block[axis], len]
                .map(|number| number as usize);
        let block = if stride == block { len } else { block }.max(1);
        effort.charge(len.div_ceil(block))?;
        require_room(len.div_ceil(block).saturating_mul(2 * size_of::<Run>()))?;
        let mut runs = Self::default();
        for (index, before) in (0..len).step_by(block).enumerate() {
            let first = start.saturating_add(index.saturating_mul(stride));
            runs.push(first..first.saturating_add(block.min(len - before)))?;
        }
        Ok(runs)
    }

    /// How many of its positions are before the stored position `end`.
    fn count_before(&self, end: usize) -> usize {
        let begun = &self.0[..self.0.partition_point(|run| run.stored.start < end)];
        begun.last().map_or(0, |run| run.packed + run.stored.end.min(end) - run.stored.start)
    }

    /// Its runs, cut to a packed range.
    fn within(&self, packed: &Range<usize>) -> Vec<Run> {
        let first = self.0.partition_point(|run| run.packed + run.stored.len() <= packed.start);
        let cut = |run: &Run| {
            let skipped = packed.start.saturating_sub(run.packed);
            let end = run.stored.start + run.stored.len().min(packed.end - run.packed);
            Run { stored: run.stored.start + skipped..end, packed: run.packed + skipped }
        };
        self.0[first..].iter().take_while(|run| run.packed < packed.end).map(cut).collect()
    }
}

/// A block of a selection that has no gaps.
pub struct Part {
    pub stored: Block,
    pub packed: Block,
}

pub struct Selection(Vec<Axis>);

impl Selection {
    pub fn all(shape: &[usize]) -> Self {
        let whole = |&size: &usize| Axis(vec![Run { stored: 0..size, packed: 0 }]);
        Self(shape.iter().map(whole).collect())
    }

    /// `None` stands for all of a dataset. An axis without end gets `endless` positions.
    pub fn new(
        stored: &rust_hdf5::Selection,
        endless: u64,
        effort: &Effort,
    ) -> Result<Option<Self>> {
        let form = match stored {
            rust_hdf5::Selection::All => return Ok(None),
            rust_hdf5::Selection::None => return Ok(Some(Self::all(&[0]))),
            rust_hdf5::Selection::Points(_) => return Err(irregular()),
            rust_hdf5::Selection::Hyperslab { form, .. } => form,
        };
        let axes: Result<_> = match form {
            Hyperslab::Blocks(blocks) => return Self::of_blocks(blocks).map(Some),
            Hyperslab::Regular(pattern) => (0..pattern.start.len())
                .map(|axis| {
                    let len = match [pattern.count[axis], pattern.block[axis]] {
                        [UNLIMITED, _] | [_, UNLIMITED] => endless,
                        [count, block] => count.saturating_mul(block),
                    };
                    Axis::regular(pattern, axis, len, effort)
                })
                .collect(),
        };
        axes.map(|axes| Some(Self(axes)))
    }

    /// A list of blocks, which must be every combination of some ranges on each axis.
    fn of_blocks(blocks: &[HyperslabBlock]) -> Result<Self> {
        let Some(first) = blocks.first() else { return Ok(Self::all(&[0])) };
        let mut axes = Vec::new();
        let mut combinations = 1usize;
        for axis in 0..first.start.len() {
            let ends = blocks.iter().map(|block| (block.start[axis], block.end[axis]));
            let ends = BTreeSet::from_iter(ends);
            combinations = combinations.saturating_mul(ends.len());
            let mut runs = Axis::default();
            for (first, last) in ends {
                let range = first as usize..(last as usize).saturating_add(1);
                runs.push(range).map_err(|_| irregular())?;
            }
            axes.push(runs);
        }
        if combinations == blocks.len() { Ok(Self(axes)) } else { Err(irregular()) }
    }

    pub fn packed_shape(&self) -> Vec<usize> {
        self.0.iter().map(Axis::len).collect()
    }

    pub fn value_count(&self) -> usize {
        product(&self.packed_shape())
    }

    /// The shape of the smallest dataset that has all of it.
    pub fn reach(&self) -> Vec<usize> {
        self.0.iter().map(|axis| axis.0.last().map_or(0, |last| last.stored.end)).collect()
    }

    pub fn fits(&self, shape: &[usize]) -> bool {
        self.0.len() == shape.len() && self.reach().iter().zip(shape).all(|(own, size)| own <= size)
    }

    /// Its values that lie in a stored block, as a packed block, if there are any.
    pub fn packed_within(&self, stored: &Block) -> Option<Block> {
        let packed = |(axis, range): (&Axis, &Range<usize>)| {
            Some(axis.count_before(range.start)..axis.count_before(range.end))
                .filter(|packed| !packed.is_empty())
        };
        self.0.iter().zip(&stored.0).map(packed).collect::<Option<_>>().map(Block)
    }

    /// The smallest stored block that holds a packed one, and the parts of the packed one.
    pub fn parts(&self, packed: &Block) -> (Block, impl ExactSizeIterator<Item = Part> + use<>) {
        let runs: Vec<_> =
            self.0.iter().zip(&packed.0).map(|(axis, own)| axis.within(own)).collect();
        let around = runs.iter().map(|runs| runs[0].stored.start..runs[runs.len() - 1].stored.end);
        let around = Block(around.collect());
        let counts: Vec<_> = runs.iter().map(Vec::len).collect();
        let parts = Block::whole(&counts).cells(&vec![1; counts.len()]).map(move |choice| {
            let chosen = || runs.iter().zip(&choice.0).map(|(runs, index)| &runs[index.start]);
            Part {
                stored: Block(chosen().map(|run| run.stored.clone()).collect()),
                packed: Block(
                    chosen().map(|run| run.packed..run.packed + run.stored.len()).collect(),
                ),
            }
        });
        (around, parts)
    }
}

fn irregular() -> Error {
    Error::unsupported("it is virtual, with a selection that is not some ranges on each axis")
}
