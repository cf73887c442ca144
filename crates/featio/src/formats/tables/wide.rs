//! Turning many columns into rows.

use std::sync::Mutex;

use super::column::Column;
use super::decode::Decoder;
use super::file::{Part, TableFile, from_record};
use super::table::roots_of;
use crate::base::error::Result;
use crate::base::pages::prefetch;
use crate::base::parallel::{self, lock};
use crate::base::values::with_type;
use crate::format::kit::at_once::AtOnce;
use crate::records::{Chunk, Tally};

/// The columns that are moved together. They fill whole cache lines of each row.
pub const BAND: usize = 32;
/// The bytes of the result that one thread may write to at a time.
const TILE: usize = 2 << 20;

/// The columns in bands, each with the position of its first.
pub fn bands(columns: &[Column]) -> impl Iterator<Item = (usize, &[Column])> {
    (0..).step_by(BAND).zip(columns.chunks(BAND))
}

fn paste_items<T: Copy>(band: &[&[T]], rows: &mut [T], (start, width): (usize, usize)) {
    // Going through a small square keeps the reads and the writes in runs.
    const ROWS: usize = 8;
    let mut groups = rows.chunks_exact_mut(ROWS * width);
    let (mut square, mut top) = ([[band[0][0]; BAND]; ROWS], 0);
    for group in groups.by_ref() {
        // The rows lie too far apart for the processor to foresee the next ones.
        for row in ROWS..2 * ROWS {
            let next = group.as_ptr().wrapping_add(row * width + start).cast::<u8>();
            (0..=BAND * size_of::<T>())
                .step_by(64)
                .for_each(|line| prefetch(next.wrapping_add(line)));
        }
        for (at, column) in band.iter().enumerate().take(BAND) {
            let cells: &[T; ROWS] = column[top..].first_chunk().expect("a column has every row");
            (0..ROWS).for_each(|row| square[row][at] = cells[row]);
        }
        for (row, cells) in group.chunks_exact_mut(width).zip(&square) {
            row[start..][..band.len()].copy_from_slice(&cells[..band.len()]);
        }
        top += ROWS;
    }
    for (row, cells) in (top..).zip(groups.into_remainder().chunks_exact_mut(width)) {
        cells[start..].iter_mut().zip(band).for_each(|(cell, column)| *cell = column[row]);
    }
}

/// Copies a band's values from the row `top` on into `rows`, which have `width` values each. The
/// band's place in a row is `start`.
pub fn paste(band: &[Chunk], top: usize, rows: &mut [u8], place: (usize, usize)) {
    with_type!(band[0].schema.dtype, T => {
        let cells = band.iter().map(|column| &column.spanned_bytes().as_chunks().0[top..]);
        paste_items::<[u8; size_of::<T>()]>(&Vec::from_iter(cells), rows.as_chunks_mut().0, place);
    });
}

/// Fills `into` with all rows of these columns. Each thread decodes a band of a part by itself, so
/// the file is read once and nothing waits in a temporary file.
pub fn fill(
    file: &dyn TableFile,
    decoder: &Decoder,
    mut into: &mut [u8],
    at_once: &AtOnce,
) -> Result<Tally> {
    let columns = decoder.features.columns();
    let row_bytes = columns.len() * decoder.schema.dtype.size();
    let tile_rows = (TILE / row_bytes).max(1);
    let tiles_of = |part: &Part| {
        let rows = into.split_off_mut(..part.rows * row_bytes).unwrap_or_default();
        (*part, Vec::from_iter(rows.chunks_mut(tile_rows * row_bytes).map(Mutex::new)))
    };
    let parts = Vec::from_iter(file.outline().parts.iter().map(tiles_of));
    let tasks = parts
        .iter()
        .flat_map(|(part, tiles)| bands(columns).map(move |band| (*part, &tiles[..], band)));
    let (all, mut done) = (parts.len() * columns.len().div_ceil(BAND), 0);
    let mut total = Tally::default();
    parallel::ordered(
        at_once.options.threads,
        tasks,
        |_| 0,
        |task, (part, tiles, (start, band))| {
            from_record(part.first, || {
                let (batch, mut tally) =
                    (file.whole_batch(part, &roots_of(band))?, Tally::default());
                let read = |column| decoder.column(column, &batch, part.first, &mut tally);
                let band = band.iter().map(read).collect::<Result<Vec<_>>>()?;
                // Each task starts at another tile, so that the threads seldom wait for each other.
                for tile in
                    (0..tiles.len()).map(|step| (step + task * tiles.len() * 5 / 13) % tiles.len())
                {
                    paste(&band, tile * tile_rows, &mut lock(&tiles[tile]), (start, columns.len()));
                }
                Ok(tally)
            })
        },
        |tally| {
            total.absorb(&tally?, true);
            done += 1;
            at_once.report(done, all)
        },
    )?;
    Ok(total)
}
