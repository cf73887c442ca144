//! Read buffers that each thread reuses, so that they stay in its cache.

use std::ops::Range;
use std::sync::{Arc, Mutex, Weak};

use bytes::Bytes;

use crate::base::error::Result;
use crate::base::memory::{no_memory, require_room_after};

/// Bytes that a thread keeps for reuse.
const KEPT: usize = 4 << 20;
/// Bytes start on a cache line, so that no vector of them lies across two.
const LINE: usize = 64;

#[derive(Default)]
struct Shelf {
    buffers: Vec<Vec<u8>>,
    bytes: usize,
}

thread_local! {
    // Never waiting for its lock keeps a forked child safe from one that its parent held.
static SHELF: Arc<Mutex<Shelf>> = Arc::default();
}

struct Lent {
    buffer: Vec<u8>,
    used: Range<usize>,
    /// The shelf of the thread that has read it, which need not be the one that is done with it.
    home: Weak<Mutex<Shelf>>,
}

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        &self.buffer[self.used.clone()]
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        if let Some(home) = self.home.upgrade()
            && let Ok(mut shelf) = home.try_lock()
            && shelf.bytes + self.buffer.capacity() <= KEPT
        {
            shelf.bytes += self.buffer.capacity();
            shelf.buffers.push(std::mem::take(&mut self.buffer));
        }
    }
}

/// `len` bytes, all of which `fill` must overwrite.
pub fn filled(len: usize, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Bytes> {
    let (mut buffer, home) = SHELF.with(|home| {
        let kept = home
            .try_lock()
            .ok()
            .and_then(|mut shelf| shelf.buffers.pop().inspect(|own| shelf.bytes -= own.capacity()));
        (kept.unwrap_or_default(), Arc::downgrade(home))
    });
    if let Some(more) = len.saturating_add(LINE).checked_sub(buffer.len()) {
        buffer.try_reserve_exact(more).map_err(|_| no_memory(len))?;
        require_room_after(len)?;
        buffer.resize(len + LINE, 0);
    }
    let start = buffer.as_ptr().addr().wrapping_neg() % LINE;
    fill(&mut buffer[start..start + len])?;
    Ok(Bytes::from_owner(Lent { buffer, used: start..start + len, home }))
}
