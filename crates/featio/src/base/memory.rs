//! Running out of memory as an error.
//!
//! Rust ends the process when an ordinary allocation fails, and in a library that is somebody else's
//! process. One large buffer can be asked for with `try_reserve`. Things that grow by many small
//! allocations, such as a million names, cannot. For those, featio asks the system now and then
//! whether there is room for them to grow, and stops while there still is.

use super::error::{Error, Result};
use super::limits::Limits;

/// Room for what threads allocate between two checks.
const MARGIN: usize = 33 << 20;
/// Anything smaller than this is not worth a question to the system.
const SMALL: usize = 1 << 20;

/// About what a run holds for each file or member of an archive.
pub const FOR_A_FILE: usize = 700;

pub const STREAM: &str = "use convert, batches or Dataset, which stream";

/// The error for an allocation that the system refused.
pub fn no_memory(bytes: usize) -> Error {
    Error::limit(format!("{bytes} bytes are over the memory limit that the system sets"))
        .with_hint("give the process more memory. If this is `read`, use convert, batches or Dataset, which stream")
        .of_the_machine()
}

/// Fails unless the system would give `bytes` more. The pages are never touched, so asking is cheap.
pub fn require_room(bytes: usize) -> Result<()> {
    if bytes < SMALL || has_room(bytes.saturating_add(MARGIN)) {
        Ok(())
    } else {
        Err(no_memory(bytes))
    }
}

/// For a buffer of `bytes` that the system has just given: fails if that has used up the room for
/// the ordinary allocations that follow.
pub fn require_room_after(bytes: usize) -> Result<()> {
    if bytes < 8 * SMALL || has_room(MARGIN) { Ok(()) } else { Err(no_memory(bytes)) }
}

fn has_room(bytes: usize) -> bool {
    let mut probe = Vec::<u8>::new();
    let is_given = probe.try_reserve_exact(bytes).is_ok();
    // The compiler may drop an allocation that nothing uses.
    std::hint::black_box(&probe);
    is_given
}

/// For something that has grown from `before` to `after` bytes: fails unless it has room to double,
/// as vectors and tables do when they are full. The system is asked eight times for each doubling.
pub fn require_room_to_grow(before: usize, after: usize) -> Result<()> {
    let step = after.max(SMALL).ilog2() - 3;
    if before >> step == after >> step {
        Ok(())
    } else {
        require_room(after.saturating_add(after / 4))
    }
}

impl Limits {
    /// Fails unless the memory limit and the system both allow `bytes` more to be held.
    pub(crate) fn check_room(&self, bytes: usize) -> Result<()> {
        self.check_memory(bytes as u64)?;
        require_room(bytes)
    }
}

/// Counts what is held of a file while it is read, such as the entries of a sparse matrix.
#[derive(Clone)]
pub struct MemoryBudget {
    limits: Limits,
    held: usize,
}

impl MemoryBudget {
    pub fn new(limits: Limits) -> Self {
        Self { limits, held: 0 }
    }

    /// Call this before allocating `bytes` more.
    #[inline]
    pub fn charge(&mut self, bytes: usize) -> Result<()> {
        let before = self.held;
        self.held = before.saturating_add(bytes);
        // Most charges are a few bytes, and stay within one page of the count.
        if before >> 12 == self.held >> 12 {
            return Ok(());
        }
        self.limits.check_memory(self.held as u64)?;
        require_room_to_grow(before, self.held)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    #[test]
    fn room_that_no_system_has_is_a_limit_that_stops_the_run() {
        let error = require_room(usize::MAX / 4).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit);
        assert!(!error.is_about_one_file());
    }

    #[test]
    fn small_charges_add_up_to_the_memory_limit() {
        let mut budget = MemoryBudget::new(Limits { memory: Some(100_000), ..Limits::default() });
        let charged = (0..).take_while(|_| budget.charge(100).is_ok()).count();
        assert!((1000..1050).contains(&charged), "{charged}");
    }
}
