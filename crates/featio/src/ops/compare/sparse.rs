//! Pairing the values of sparse records, in a time that grows only with those that are stored.

use super::side::Sides;
use crate::base::error::Result;

/// The next cells in which either side stores a value. The other side may have none there.
#[derive(Default)]
pub struct Cells {
    /// Each cell's offset in the dense array.
    pub offsets: Vec<usize>,
    /// How far ahead each side's value is.
    pub actual: Vec<Option<usize>>,
    pub expected: Vec<Option<usize>>,
}

impl Sides<'_> {
    /// There are no cells once both sides have ended.
    pub fn next_cells(&mut self) -> Result<Cells> {
        let counts = [self.actual.available()?, self.expected.available()?];
        let sides = [&self.actual, &self.expected];
        let mut cells = Cells::default();
        let mut aheads = [0, 0];
        // When one side's block is used up, its next block may come before the rest of the other's.
        while (0..2).all(|side| aheads[side] < counts[side] || counts[side] == 0) {
            let next =
                [0, 1].map(|side| (counts[side] > 0).then(|| sides[side].offset(aheads[side])));
            let Some(offset) = next.into_iter().flatten().min() else { break };
            cells.offsets.push(offset);
            for (side, list) in [&mut cells.actual, &mut cells.expected].into_iter().enumerate() {
                let is_stored = next[side] == Some(offset);
                list.push(is_stored.then_some(aheads[side]));
                aheads[side] += usize::from(is_stored);
            }
        }
        Ok(cells)
    }

    pub fn pass(&mut self, cells: &Cells) {
        self.actual.advance(cells.actual.iter().flatten().count());
        self.expected.advance(cells.expected.iter().flatten().count());
    }
}
