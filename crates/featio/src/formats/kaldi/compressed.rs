//! Compressed matrices. Each step is rounded where Kaldi rounds it, so that the bits are Kaldi's.
//!
//! | Tag | Values |
//! | --- | --- |
//! | `CM` | four u16 for each column: its least value, quartiles and largest; then bytes, column after column |
//! | `CM2`, `CM3` | u16 or u8, by rows |

use std::ops::Range;

use crate::base::error::Result;
use crate::base::memory::no_memory;
use crate::source::Region;

const COLUMN_HEADER: usize = 8;
/// Each part of a `CM` matrix costs a read and a table for every column, so none has fewer rows.
pub const SHORTEST_PART: usize = 4096;

/// What the levels of a matrix span.
#[derive(Clone, Copy, PartialEq)]
pub struct Scale {
    pub least: f32,
    pub range: f32,
}

pub fn bytes_by_column(rows: usize, columns: usize) -> u64 {
    columns as u64 * (COLUMN_HEADER + rows) as u64
}

/// Some rows of a `CM` matrix that has the `stored` values, laid out as if it had no others.
pub fn gather(stored: &Region, columns: usize, rows: Range<usize>) -> Result<Vec<u8>> {
    let headers = (columns * COLUMN_HEADER) as u64;
    let len = bytes_by_column(rows.len(), columns) as usize;
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(len).map_err(|_| no_memory(len))?;
    bytes.extend_from_slice(&stored.slice(0, headers).read()?);
    for column in 0..columns as u64 {
        let top = headers + column * ((stored.len() - headers) / columns as u64);
        bytes.extend_from_slice(&stored.slice(top + rows.start as u64, rows.len() as u64).read()?);
    }
    Ok(bytes)
}

impl Scale {
    /// The values of levels of `size` bytes.
    pub fn levels(self, bytes: &[u8], size: usize) -> Vec<f32> {
        let step = |top: f64| (f64::from(self.range) * (1.0 / top)) as f32;
        if size == 1 {
            let step = step(255.0);
            return bytes.iter().map(|&level| self.least + f32::from(level) * step).collect();
        }
        let step = step(65535.0);
        let value = |&level: &[u8; 2]| self.least + f32::from(u16::from_le_bytes(level)) * step;
        bytes.as_chunks().0.iter().map(value).collect()
    }

    /// The value of each byte in a column with this header.
    fn table(self, header: &[u8; COLUMN_HEADER]) -> [f32; 256] {
        let [p0, p25, p75, p100] = bytemuck::cast::<_, [u16; 4]>(*header)
            .map(|level| self.least + self.range * (1.0 / 65535.0) * f32::from(level));
        let mut table = [0.0; 256];
        // Where two stretches meet, the byte belongs to the lower, which therefore comes later.
        for (low, high, first, steps) in
            [(p75, p100, 192, 63), (p25, p75, 64, 128), (p0, p25, 0, 64)]
        {
            let share = 1.0 / f64::from(steps);
            for (value, step) in table[first..].iter_mut().zip(0..steps + 1) {
                *value = (f64::from(low) + f64::from((high - low) * step as f32) * share) as f32;
            }
        }
        table
    }

    /// Some rows of a matrix that is stored by column, given all of its bytes.
    pub fn by_column(self, bytes: &[u8], columns: usize, rows: Range<usize>) -> Vec<f32> {
        let mut values = vec![0.0; rows.len() * columns];
        if values.is_empty() {
            return values;
        }
        let (headers, levels) = bytes.split_at(columns * COLUMN_HEADER);
        let stored = headers.as_chunks().0.iter().zip(levels.chunks_exact(levels.len() / columns));
        for (column, (header, levels)) in stored.enumerate() {
            let table = self.table(header);
            for (row, &level) in values.chunks_exact_mut(columns).zip(&levels[rows.clone()]) {
                row[column] = table[usize::from(level)];
            }
        }
        values
    }
}
