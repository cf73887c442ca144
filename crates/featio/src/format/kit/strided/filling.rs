//! Reading a range of rows into the caller's memory, on all threads.

use super::blocked::Blocked;
use crate::base::error::Result;
use crate::base::pages::HUGE_PAGE;
use crate::base::parallel;

/// Fewer bytes are not worth a thread.
const SHORTEST_TASK: usize = 512 << 10;
/// Threads whose parts are this long seldom meet on a page that is not ready yet.
const LONGEST_TASK: usize = 2 * HUGE_PAGE;

impl Blocked {
    /// Whether [`fill`](Self::fill) reads the values straight to their place.
    pub fn reads_in_place(&self) -> bool {
        self.order.is_sorted() && self.source.reads_in_place()
    }

    /// Fills `into`, which is aligned, with the rows from `first` on. `report` hears of the bytes
    /// that are done, and may stop the work.
    pub fn fill(
        &self,
        (first, into): (usize, &mut [u8]),
        threads: Option<usize>,
        report: impl Fn(usize) -> Result<()>,
    ) -> Result<()> {
        let (plain, in_place, row_bytes) =
            (self.plain(), self.reads_in_place(), self.bytes_of(1).max(1));
        // Values that are copied should still be in the cache by then.
        let longest = if in_place { LONGEST_TASK } else { 2 * SHORTEST_TASK };
        let usual =
            (into.len() / parallel::thread_count(threads) / 2).clamp(SHORTEST_TASK, longest);
        let unit = if plain.is_some() { 1 } else { self.bytes_of(self.rows_at_once()).max(1) };
        let step = usual.next_multiple_of(unit);
        let fill = |task: usize, room: &mut [u8]| {
            let start = first + task * step / row_bytes;
            let rows = start..start + room.len() / row_bytes;
            match &plain {
                Some(plain) => plain.read_at((first * row_bytes + task * step) as u64, room)?,
                None if in_place => self.source.read_into(&self.stored(rows), room)?,
                None => room.copy_from_slice(self.read_rows(rows)?.as_bytes()),
            }
            Ok(task * step + room.len())
        };
        parallel::ordered(
            threads,
            into.chunks_mut(step),
            |_| 0,
            fill,
            |done: Result<usize>| report(done?),
        )
    }
}
