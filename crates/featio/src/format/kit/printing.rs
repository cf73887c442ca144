//! Printing text on several threads.

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::sync::Mutex;

use crate::base::error::Result;
use crate::base::parallel::{Turns, lock, ordered};

/// Values that one thread prints at a time.
pub const VALUES_PER_TASK: usize = 1 << 15;

/// Prints ranges of `count` items in parallel. Each thread writes its text in turn, while it is
/// still in that core's cache.
pub fn print_in_parallel(
    out: &mut File,
    threads: Option<usize>,
    (count, values_per_item): (usize, usize),
    print: impl Fn(Range<usize>, &mut Vec<u8>) + Sync,
) -> Result<()> {
    let step = (VALUES_PER_TASK / values_per_item.max(1)).max(1);
    let spare = Mutex::new(Vec::new());
    let turns = Turns::default();
    let out = Mutex::new(Some(out));
    let work = |index, start: usize| {
        let turn = turns.of(index);
        let mut text: Vec<u8> = lock(&spare).pop().unwrap_or_default();
        text.clear();
        print(start..(start + step).min(count), &mut text);
        turn.wait();
        let mut out = lock(&out);
        // Nothing may follow a write that failed.
        if let Some(file) = out.take() {
            file.write_all(&text)?;
            *out = Some(file);
        }
        lock(&spare).push(text);
        Ok(())
    };
    ordered(
        threads,
        (0..count).step_by(step),
        |_| step * values_per_item * 8,
        work,
        |written| written,
    )
}

/// Prints `rows` rows of `width` values in parallel. `print` gets a row and a range of its values,
/// which is all of them unless the row is so long that its text should not be held whole.
pub fn print_rows_in_parts(
    out: &mut File,
    threads: Option<usize>,
    (rows, width): (usize, usize),
    print: impl Fn(usize, Range<usize>, &mut Vec<u8>) + Sync,
) -> Result<()> {
    let parts = width.div_ceil(VALUES_PER_TASK).max(1);
    print_in_parallel(out, threads, (rows * parts, width.min(VALUES_PER_TASK)), |items, text| {
        for item in items {
            let start = item % parts * VALUES_PER_TASK;
            print(item / parts, start..width.min(start + VALUES_PER_TASK), text);
        }
    })
}
