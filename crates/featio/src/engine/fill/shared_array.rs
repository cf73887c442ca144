//! The array of a `read`, which all threads fill at once.
//!
//! A task learns how many values it has only by reading its bytes. It then waits for its turn,
//! claims the next part of the array, passes the turn on, and copies while the others go on.
//! So each file is read once, and the result is never held twice.
#![allow(unsafe_code)]

use std::borrow::Borrow;
use std::ops::Range;
use std::sync::{Mutex, PoisonError, RwLock, RwLockReadGuard};

use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::base::memory::{no_memory, require_room};
use crate::base::pages::{HUGE_PAGE, ask_for_huge_pages, populate};
use crate::base::parallel::{Turn, Turns, lock};
use crate::base::values::{Dtype, Values, with_vec};
use crate::engine::Outcome;
use crate::records::{Chunk, Data};

/// Threads with claims this long seldom meet on a page.
pub const LONG_CLAIM: usize = 2 * HUGE_PAGE;

/// A vector and the address of its buffer, which threads write through.
struct Block {
    values: Values,
    address: usize,
    capacity: usize,
}

#[derive(Default)]
struct Claims {
    /// Bytes claimed so far.
    filled: usize,
    /// Input bytes that gave them.
    consumed: u64,
    /// Bytes whose pages some thread has asked for.
    populated: usize,
}

pub struct SharedArray {
    /// Copying holds this for reading, and growing for writing.
    block: RwLock<Option<Block>>,
    claims: Mutex<Claims>,
    turns: Turns,
    input_bytes: u64,
    /// Whether the records that one header promises are all that there will be.
    holds_all: bool,
    limits: Limits,
}

/// Copies `part`. Lines ahead of a short one are asked for, as a long copy does by itself.
///
/// # Safety
/// `to` must be writable for the part's length.
unsafe fn copy(part: &[u8], to: *mut u8) {
    for line in (0..if part.len() < 2048 { part.len() } else { 0 }).step_by(64) {
        crate::base::pages::prefetch(to.wrapping_add(line + 2048));
    }
    // SAFETY: the caller vouches for the memory.
    unsafe { to.copy_from_nonoverlapping(part.as_ptr(), part.len()) };
}

impl Block {
    /// Makes room for `wanted` bytes, or failing that for `needed`, keeping the first `filled`.
    fn grow(&mut self, filled: usize, needed: usize, wanted: usize) -> Result<()> {
        let size = self.values.dtype().size();
        with_vec!(&mut self.values, vec => {
            // SAFETY: the caller holds the write lock, so every claim so far has been copied.
            unsafe { vec.set_len(filled / size) };
            // The threads need some room beside the array.
            let mut reserve = |bytes: usize| {
                require_room(bytes.saturating_sub(self.capacity))?;
                vec.try_reserve_exact((bytes - filled) / size).map_err(|_| no_memory(needed))
            };
            let fallback = needed.saturating_add(needed / 8);
            reserve(wanted).or_else(|_| reserve(fallback))?;
            self.address = vec.as_mut_ptr() as usize;
            self.capacity = vec.capacity() * size;
        });
        ask_for_huge_pages(&self.values);
        Ok(())
    }
}

/// A part of the array that one task fills.
struct Claim<'a> {
    block: RwLockReadGuard<'a, Option<Block>>,
    /// The addresses that are still to be written.
    left: Range<usize>,
    /// The addresses of the pages after it that its owner should ask for.
    ahead: Range<usize>,
}

impl Claim<'_> {
    /// Moves the chunk's values into the array. One of another type than the array's stays as it
    /// is, to be refused in order.
    fn put(&mut self, chunk: &mut Chunk) {
        let dtype = chunk.schema.dtype;
        let first = self.left.start;
        if self.block.as_ref().is_none_or(|block| block.values.dtype() != dtype) {
            return;
        }
        for part in chunk.parts() {
            assert!(part.len() <= self.left.len(), "a task has more values than it claimed");
            // SAFETY: a claim lies within the capacity and overlaps no other. The read lock keeps
            // the buffer where it is.
            unsafe { copy(part, self.left.start as *mut u8) };
            self.left.start += part.len();
        }
        chunk.data = Data::Counted((self.left.start - first) / dtype.size());
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        if !self.left.is_empty() {
            // SAFETY: as in `put`. This is left of a task that failed, and no claimed byte may stay
            // unwritten.
            unsafe { (self.left.start as *mut u8).write_bytes(0, self.left.len()) };
        }
        if !self.ahead.is_empty() {
            populate(self.ahead.clone());
        }
    }
}

impl SharedArray {
    pub fn new(input_bytes: u64, holds_all: bool, limits: Limits) -> Self {
        Self {
            block: RwLock::default(),
            claims: Mutex::default(),
            turns: Turns::default(),
            input_bytes,
            holds_all,
            limits,
        }
    }

    fn block(&self) -> RwLockReadGuard<'_, Option<Block>> {
        self.block.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes room for `needed` bytes, and for as many more as the rest of the input promises.
    fn make_room(&self, claims: &Claims, dtype: Dtype, needed: usize) -> Result<()> {
        // Untouched pages cost nothing, so a generous guess is cheaper than growing again.
        let share = claims.consumed.max(1) as f64 / self.input_bytes.max(1) as f64;
        let guess = if share < 1.0 { (needed as f64 / share * 1.125) as usize } else { needed };
        let wanted = guess.min(needed.saturating_mul(1 << 14)).max(needed + claims.filled / 2);
        let mut block = self.block.write().unwrap_or_else(PoisonError::into_inner);
        let empty = || Block { values: Values::new(dtype), address: 0, capacity: 0 };
        block.get_or_insert_with(empty).grow(claims.filled, needed, wanted.next_multiple_of(16))
    }

    /// The next `bytes` of the array, once it is the task's turn. `weight` is the input that they
    /// come from.
    fn claim(&self, turn: &Turn, dtype: Dtype, bytes: usize, weight: usize) -> Result<Claim<'_>> {
        turn.wait();
        let mut claims = lock(&self.claims);
        let start = claims.filled;
        let needed = start + bytes;
        claims.consumed += weight as u64;
        self.limits.check_memory(needed as u64)?;
        if self.block().as_ref().is_none_or(|block| block.capacity < needed) {
            self.make_room(&claims, dtype, needed)?;
        }
        let mut claim = Claim { block: self.block(), left: 0..0, ahead: 0..0 };
        let of_this_type = claim.block.as_ref().filter(|block| block.values.dtype() == dtype);
        if let Some(&Block { address, capacity, .. }) = of_this_type {
            claims.filled = needed;
            claim.left = address + start..address + needed;
            // Two threads with short claims would fault on one huge page and each clear one, so
            // one of them asks for the next page before anyone needs it.
            let end = (claim.left.end + HUGE_PAGE).next_multiple_of(HUGE_PAGE) - address;
            if bytes < LONG_CLAIM && capacity >= 2 * HUGE_PAGE && end > claims.populated {
                let page = (end - HUGE_PAGE).max(std::mem::replace(&mut claims.populated, end));
                claim.ahead = address + page..address + end.min(capacity);
            }
        }
        Ok(claim)
    }

    /// Fails if the records that a header promises would be over the memory limit.
    fn check_promise(&self, records: u64, record_bytes: usize) -> Result<()> {
        self.limits.check_memory(records.saturating_mul(record_bytes as u64))
    }

    /// Makes the array of a chunk's own values, if they are the first and as many as the input
    /// promises. Says whether it has.
    fn adopt(&self, turn: &Turn, outcomes: &mut [Outcome]) -> bool {
        let [Outcome { result: Ok(chunk), promised, .. }] = outcomes else { return false };
        let is_all = *promised > 0 && *promised == chunk.annotations.len as u64;
        let Data::Owned(values) = &mut chunk.data else { return false };
        let bytes = values.as_bytes().len();
        if !is_all || self.limits.check_memory(bytes as u64).is_err() {
            return false;
        }
        turn.wait();
        let mut claims = lock(&self.claims);
        if self.block().is_some() {
            return false;
        }
        let mut values = std::mem::replace(values, Values::new(chunk.schema.dtype));
        chunk.data = Data::Counted(values.len());
        let address = values.as_bytes_mut().as_mut_ptr() as usize;
        *self.block.write().unwrap_or_else(PoisonError::into_inner) =
            Some(Block { values, address, capacity: bytes });
        claims.filled = bytes;
        true
    }

    /// Claims room for the leading chunks of one type, and moves them there. A turn that is handed
    /// over is passed on before the copying, so that the other threads need not wait for it.
    pub fn place<'a>(&self, turn: impl Borrow<Turn<'a>>, outcomes: &mut [Outcome], weight: usize) {
        fn leading(outcomes: &mut [Outcome], dtype: Dtype) -> impl Iterator<Item = &mut Chunk> {
            let chunks = outcomes.iter_mut().map_while(|outcome| outcome.result.as_mut().ok());
            chunks.take_while(move |chunk| chunk.schema.dtype == dtype || is_left_out(chunk))
        }
        /// Nothing is left of a file that the list of labels leaves out, and its type does not count.
        fn is_left_out(chunk: &Chunk) -> bool {
            chunk.annotations.is_empty()
                && chunk.annotations.sources.is_empty()
                && chunk.value_count() == 0
        }
        let counts = |outcome: &Outcome| !outcome.result.as_ref().is_ok_and(is_left_out);
        let Some(first) = outcomes.iter().position(counts) else { return };
        let outcomes = &mut outcomes[first..];
        if self.holds_all && self.adopt(turn.borrow(), outcomes) {
            return;
        }
        let Ok(first) = &outcomes[0].result else { return };
        let dtype = first.schema.dtype;
        let record = first.schema.width().unwrap_or(0).saturating_mul(dtype.size());
        let bytes = leading(outcomes, dtype)
            .map(|chunk| chunk.parts().map(<[u8]>::len).sum::<usize>())
            .sum();
        let allowed = self.check_promise(outcomes[0].promised, record);
        let claimed = allowed.and_then(|()| self.claim(turn.borrow(), dtype, bytes, weight));
        drop(turn);
        match claimed {
            Ok(mut claim) => leading(outcomes, dtype).for_each(|chunk| claim.put(chunk)),
            Err(error) => outcomes[0].result = Err(error),
        }
    }

    pub fn turn(&self, index: usize) -> Turn<'_> {
        self.turns.of(index)
    }

    pub fn into_values(self) -> Option<Values> {
        let filled = lock(&self.claims).filled;
        let mut values = self.block.into_inner().unwrap_or_else(PoisonError::into_inner)?.values;
        let count = filled / values.dtype().size();
        with_vec!(&mut values, vec => {
            // SAFETY: claims lie end to end from 0 to `filled`, each was copied before its task
            // ended, and any bytes are a valid number.
            unsafe { vec.set_len(count) };
            vec.shrink_to_fit();
        });
        Some(values)
    }
}
