//! A first, quick look at many values, on all threads.
//!
//! Mostly every value matches, and the report needs only the worst error. So each block gets just
//! its [`Extremes`] here, and [`score`](super::score) judges the few blocks that have more to show.

use featio_numbers::with_wide_vectors;

use super::block::Float;
use super::side::{BLOCK, Sides};
use crate::base::error::Result;
use crate::base::parallel;
use crate::base::values::Dtype;

/// Blocks that a thread takes at a time. Starting a thread for fewer would cost more than it saves.
const TASK: usize = 256;

/// What is known of a block whose pairs are all finite, or all have the same bits.
#[derive(Clone, Copy)]
pub struct Extremes {
    pub are_all_near: bool,
    pub max_error: f64,
    pub max_steps: u64,
}

const SAME_BITS: Extremes = Extremes { are_all_near: true, max_error: 0.0, max_steps: 0 };

/// A pair is near if its error is at most `absolute + relative * |expected|`.
#[derive(Clone, Copy)]
pub struct Nearness {
    pub absolute: f64,
    pub relative: f64,
}

/// Works in f64 and counts steps in the narrower type `F`, just as the score does. Floats that are
/// not negative have the order of their bits, whose maximum is cheaper than that of floats and
/// never hides a NaN.
#[inline(always)]
fn extremes<A, E, F>(
    ours: &[u8],
    theirs: &[u8],
    near: Nearness,
    narrow: impl Fn(f64) -> F,
) -> Option<Extremes>
where
    A: bytemuck::Pod + Into<f64>,
    E: bytemuck::Pod + Into<f64>,
    F: Float,
{
    let (ours, theirs): (&[A], &[E]) = (bytemuck::cast_slice(ours), bytemuck::cast_slice(theirs));
    let (mut max_error, mut max_steps, mut far) = (0i64, 0u64, 0u64);
    for at in 0..ours.len().min(theirs.len()) {
        let (ours, theirs): (f64, f64) = (ours[at].into(), theirs[at].into());
        let error = (ours - theirs).abs();
        far |= u64::from(error > near.absolute + near.relative * theirs.abs());
        max_error = max_error.max(error.to_bits() as i64);
        max_steps = max_steps.max(narrow(ours).steps(narrow(theirs)));
    }
    let max_error = f64::from_bits(max_error as u64);
    max_error.is_finite().then_some(Extremes { are_all_near: far == 0, max_error, max_steps })
}

/// Whether no value is beyond the range of an f32, in which its steps are counted.
#[inline(always)]
fn fit_f32(bytes: &[u8]) -> bool {
    let values: &[f64] = bytemuck::cast_slice(bytes);
    values.iter().fold(true, |all, value| all & (value.abs() <= f32::GREATEST))
}

fn of_block(types: [Dtype; 2], ours: &[u8], theirs: &[u8], near: Nearness) -> Option<Extremes> {
    use Dtype::{F32, F64};
    if types[0] == types[1] && ours == theirs {
        return Some(SAME_BITS);
    }
    let single = |value: f64| value as f32;
    with_wide_vectors(
        #[inline(always)]
        || match types {
            [F32, F32] => extremes::<f32, f32, _>(ours, theirs, near, single),
            [F64, F64] => extremes::<f64, f64, _>(ours, theirs, near, |value| value),
            [F32, F64] if fit_f32(theirs) => extremes::<f32, f64, _>(ours, theirs, near, single),
            [F64, F32] if fit_f32(ours) => extremes::<f64, f32, _>(ours, theirs, near, single),
            _ => None,
        },
    )
}

impl Sides<'_> {
    /// The extremes of each block of the next `count` values, where a quick look shows them.
    pub fn screen(
        &self,
        count: usize,
        near: Nearness,
        threads: Option<usize>,
    ) -> Result<Vec<Option<Extremes>>> {
        let types = [self.actual.schema.dtype, self.expected.schema.dtype];
        let sizes = types.map(|dtype| BLOCK * dtype.size());
        let ours = self.actual.bytes(count).chunks(TASK * sizes[0]);
        let tasks = ours.zip(self.expected.bytes(count).chunks(TASK * sizes[1]));
        let look = |_, (ours, theirs): (&[u8], &[u8])| {
            let blocks = ours.chunks(sizes[0]).zip(theirs.chunks(sizes[1]));
            Vec::from_iter(blocks.map(|(ours, theirs)| of_block(types, ours, theirs, near)))
        };
        let mut all = Vec::with_capacity(count.div_ceil(BLOCK));
        let keep = |more| {
            all.extend(more);
            Ok(())
        };
        parallel::ordered(threads, tasks, |_| 0, look, keep)?;
        Ok(all)
    }
}
