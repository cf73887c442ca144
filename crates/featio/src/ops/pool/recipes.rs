//! The recipes: which clips form a segment, and what becomes of their sum.

use std::ops::Range;

use crate::base::error::{Error, Result};
use crate::base::options::{options, words};
use crate::base::values::with_type;
use crate::records::Scalar;
use crate::records::{Chunk, Data};

words! {
    /// How a video's clips become its features.
    #[derive(Default)]
    Recipe {
        /// The mean of all clips.
        #[default]
        Mean "mean",
        /// The mean of all clips, divided by its L2 norm (Tran et al., 2015).
        C3d "c3d",
        /// 32 segment means, each divided by its L2 norm (Sultani et al., 2018).
        Sultani "sultani",
        /// 32 segment means (Tian et al., 2021).
        Rtfm "rtfm",
    }
}

options! {
    /// How to pool.
    Pooling {
        /// The recipe.
        recipe: Recipe,
        /// Segments for each video. Default: 32, for the recipes that have segments.
        segments: Option<usize>,
    }
}

impl Pooling {
    /// The number of segments, if the result has an axis for them.
    pub(super) fn axis(&self) -> Option<usize> {
        self.segments.or(matches!(self.recipe, Recipe::Sultani | Recipe::Rtfm).then_some(32))
    }

    /// The clips of each segment, of `clips` in all.
    fn segments_of(&self, clips: usize) -> Vec<Range<usize>> {
        let Some(count) = self.axis() else { return std::iter::once(0..usize::MAX).collect() };
        let edge = |k: usize| match self.recipe {
            Recipe::Sultani => (2 * k * (clips - 1) + count) / (2 * count),
            _ => k * clips / count,
        };
        (0..count).map(|k| edge(k)..edge(k + 1).max(edge(k) + 1)).collect()
    }
}

/// The L2 norm. Several running sums let the processor add side by side.
fn norm(values: &[f64]) -> f64 {
    let (groups, rest) = values.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for group in groups {
        sums.iter_mut().zip(group).for_each(|(sum, value)| *sum += value * value);
    }
    sums.into_iter().chain(rest.iter().map(|value| value * value)).sum::<f64>().sqrt()
}

/// The sums of one video's segments.
pub(super) struct Sums {
    segments: Vec<Range<usize>>,
    pub dim: usize,
    sums: Vec<f64>,
    pub clips: usize,
}

impl Sums {
    pub fn new(pooling: &Pooling, clips: usize) -> Self {
        Self { segments: pooling.segments_of(clips), dim: 0, sums: Vec::new(), clips: 0 }
    }

    pub fn add(&mut self, mut chunk: Chunk) -> Result<()> {
        if chunk.schema.sizes().is_some_and(<[_]>::is_empty) {
            return Err(Error::corrupt("a flat list does not say where its clips end")
                .with_hint("give it rows, as with [--shape -1,4096]"));
        } else if self.clips == 0 {
            self.dim = crate::records::product(chunk.schema.sizes_for("a pooled video")?);
            let len = self.segments.len().saturating_mul(self.dim);
            self.sums.try_reserve_exact(len).map_err(|_| crate::base::limits::no_memory(len))?;
            self.sums.resize(len, 0.0);
        }
        let (spans, dtype) = (chunk.record_spans(), chunk.schema.dtype);
        let owned =
            matches!(chunk.data, Data::Owned(_)).then(|| chunk.take_values()).transpose()?;
        let bytes: &[u8] = match (&owned, &chunk.data) {
            (Some(values), _) => values.as_bytes(),
            (None, Data::Spans(bytes, _)) => bytes,
            _ => &[],
        };
        for span in spans {
            let first = self.segments.partition_point(|segment| segment.end <= self.clips);
            for segment in
                (first..self.segments.len()).take_while(|&k| self.segments[k].start <= self.clips)
            {
                let sums = &mut self.sums[segment * self.dim..][..self.dim];
                with_type!(dtype, T => {
                    let values = bytes[span.clone()].chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned::<T>);
                    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value.exact().to_f64());
                });
            }
            self.clips += 1;
        }
        Ok(())
    }

    pub fn finish(&mut self, recipe: Recipe) -> Result<Vec<f64>> {
        let mut means = std::mem::take(&mut self.sums);
        for (index, (segment, values)) in
            self.segments.iter().zip(means.chunks_exact_mut(self.dim)).enumerate()
        {
            let clips = (segment.end.min(self.clips) - segment.start) as f64;
            if clips != 1.0 {
                values.iter_mut().for_each(|value| *value /= clips);
            }
            let norm = norm(values);
            let normalised = matches!(recipe, Recipe::C3d | Recipe::Sultani);
            if !norm.is_finite() || (normalised && norm == 0.0) {
                let fault = if norm == 0.0 {
                    "is all zeros, so it has no norm"
                } else {
                    "holds NaN or infinity"
                };
                return Err(Error::corrupt(format!("segment {index} {fault}"))
                    .with_hint("`featio check` finds the clips"));
            }
            if normalised {
                values.iter_mut().for_each(|value| *value /= norm);
            }
        }
        Ok(means)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn segment_edges_follow_each_paper() {
        let of = |recipe, clips| Pooling::new().recipe(recipe).segments(4).segments_of(clips);
        assert_eq!(of(Recipe::Rtfm, 10), [0..2, 2..5, 5..7, 7..10]);
        assert_eq!(of(Recipe::Rtfm, 2), [0..1, 0..1, 1..2, 1..2]);
        // MATLAB's round(linspace(1, 10, 5)) is 1 3 6 8 10, and the last clip is left out.
        assert_eq!(of(Recipe::Sultani, 10), [0..2, 2..5, 5..7, 7..9]);
        assert_eq!(of(Recipe::Sultani, 1), [0..1, 0..1, 0..1, 0..1]);
    }
}
