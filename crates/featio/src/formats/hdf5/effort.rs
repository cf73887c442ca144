//! Bounding the work on one dataset that its number of values does not show.
//!
//! A file of a few bytes can state a billion chunks that were never written, or virtual datasets
//! that each take the next one's values a hundred times.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::files::Input;
use crate::base::error::{Error, Result};

/// A step, such as looking one chunk up, counts for the `expansion` limit like this many bytes.
const STEP_BYTES: u64 = 16 << 10;

/// Clones share one count.
#[derive(Clone)]
pub struct Effort {
    input: Arc<Input>,
    steps: Arc<AtomicU64>,
}

impl Effort {
    pub fn new(input: &Arc<Input>) -> Self {
        Self { input: input.clone(), steps: Arc::default() }
    }

    /// Call this before taking `steps` more.
    pub fn charge(&self, steps: usize) -> Result<()> {
        // Nobody waits for this many, and a sum of such counts does not overflow.
        let steps = (steps as u64).min(1 << 40);
        let all = self.steps.fetch_add(steps, Ordering::Relaxed) + steps;
        let limits = &self.input.options.limits;
        limits.check_expansion(all.saturating_mul(STEP_BYTES), self.input.stored_bytes()).map_err(
            |_| {
                Error::limit(format!(
                    "it has so many chunks or parts for the size of its file that it is over the \
                     expansion limit of {}",
                    limits.expansion
                ))
                .with_hint("if the file is sound, raise it with [--limit expansion=N]")
            },
        )
    }

    /// The same for copying `bytes`.
    pub fn charge_bytes(&self, bytes: usize) -> Result<()> {
        self.charge(bytes / (2 * STEP_BYTES as usize) + 1)
    }
}
