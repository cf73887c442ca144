//! Bilinear resampling of small grey bitmaps, with the filter widened when shrinking, as Pillow does.
//!
//! General resizers spend most of their time on set-up at the size of a glyph. Here both passes mix
//! whole rows, which the compiler vectorises, and each leaves its result transposed for the next.

use crate::base::error::Result;
use crate::base::memory::no_memory;

/// Floats that are mixed at a time. Rows are padded to a multiple of it.
const LANES: usize = 16;

#[derive(Default)]
pub struct Resampler {
    weights: Vec<f32>,
    source: Vec<f32>,
    between: Vec<f32>,
    result: Vec<f32>,
}

/// Gives a buffer `len` floats, unless the system has no memory for them.
fn set_len(floats: &mut Vec<f32>, len: usize) -> Result<()> {
    let more = len.saturating_sub(floats.len());
    floats.try_reserve(more).map_err(|_| no_memory(len.saturating_mul(4)))?;
    floats.resize(len, 0.0);
    Ok(())
}

/// Resamples `from` padded rows to `to` rows. Their first `width` columns become the rows of `out`,
/// whose padded length is returned.
fn mix_rows(
    rows: &[f32],
    (from, to): (usize, usize),
    width: usize,
    weights: &mut Vec<f32>,
    out: &mut Vec<f32>,
) -> Result<usize> {
    let (stride, out_stride) = (rows.len() / from, to.next_multiple_of(LANES));
    set_len(out, stride * out_stride)?;
    let step = from as f64 / to as f64;
    let reach = step.max(1.0);
    set_len(weights, from.min(2 * reach as usize + 4))?;
    for row in 0..to {
        let centre = (row as f64 + 0.5) * step;
        let (first, end) =
            ((centre - reach + 0.5) as usize, ((centre + reach + 0.5) as usize).min(from));
        weights.clear();
        weights.extend(
            (first..end).map(|at| (reach - (at as f64 + 0.5 - centre).abs()).max(0.0) as f32),
        );
        let scale = 1.0 / weights.iter().sum::<f32>();
        for (block, annotations) in out.chunks_exact_mut(LANES * out_stride).enumerate() {
            let mut sums = [0.0; LANES];
            for (at, weight) in (first..).zip(weights.iter()) {
                let values = &rows[at * stride + block * LANES..][..LANES];
                sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value * weight);
            }
            annotations
                .chunks_exact_mut(out_stride)
                .zip(sums)
                .for_each(|(column, sum)| column[row] = sum * scale);
        }
    }
    out.truncate(width * out_stride);
    Ok(out_stride)
}

impl Resampler {
    /// Scales `pixels` from one (height, width) to another, into the start of each of `out`'s rows.
    pub fn resample<'a>(
        &mut self,
        pixels: &[u8],
        from: (usize, usize),
        to: (usize, usize),
        out: impl Iterator<Item = &'a mut [u8]>,
    ) -> Result<()> {
        let stride = from.1.next_multiple_of(LANES);
        set_len(&mut self.source, from.0 * stride)?;
        for (floats, row) in self.source.chunks_exact_mut(stride).zip(pixels.chunks_exact(from.1)) {
            floats.iter_mut().zip(row).for_each(|(float, &pixel)| *float = pixel.into());
        }
        mix_rows(&self.source, (from.0, to.0), from.1, &mut self.weights, &mut self.between)?;
        let stride =
            mix_rows(&self.between, (from.1, to.1), to.0, &mut self.weights, &mut self.result)?;
        // Adding 2^23 rounds a small float into the low bits, which vectorises where a cast does not.
        let round = |value: f32| (value + 8_388_608.0).to_bits() as u8;
        for (row, values) in out.zip(self.result.chunks_exact(stride)) {
            row.iter_mut().zip(&values[..to.1]).for_each(|(pixel, &value)| *pixel = round(value));
        }
        Ok(())
    }
}
