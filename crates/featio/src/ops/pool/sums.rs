//! The sums of one video's segments, and the result that a recipe makes of them.

use std::ops::Range;

use super::recipes::{Crops, Pooling};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::memory::no_memory;
use crate::base::values::{Dtype, with_type};
use crate::base::wording::{counted, tuple};
use crate::records::{Chunk, Scalar, product};

pub(super) struct Sums<'a> {
    pooling: &'a Pooling,
    limits: &'a Limits,
    /// The number of records that the sums are laid out for.
    expected: usize,
    /// The records so far. With the clips on axis 1, each is a crop.
    pub records: usize,
    clips: usize,
    /// The shape of one clip.
    clip: Vec<usize>,
    segments: Vec<Range<usize>>,
    /// One clip's worth of sums for each segment.
    sums: Vec<f64>,
}

/// One video's result.
pub(super) struct Means {
    pub values: Vec<f64>,
    pub shape: Vec<usize>,
}

impl<'a> Sums<'a> {
    pub fn new(pooling: &'a Pooling, limits: &'a Limits, expected: usize) -> Self {
        Self {
            pooling,
            limits,
            expected,
            records: 0,
            clips: 0,
            clip: Vec::new(),
            segments: Vec::new(),
            sums: Vec::new(),
        }
    }

    /// Makes room for records of these sizes.
    fn lay_out(&mut self, sizes: &[usize]) -> Result<()> {
        self.clip = sizes.to_vec();
        let clips = match self.pooling.clip_axis {
            0 => self.expected,
            _ => std::mem::replace(&mut self.clip[0], self.expected),
        };
        self.segments = self.pooling.segments_of(clips);
        let len = self.segments.len().saturating_mul(product(&self.clip));
        self.limits.check_memory(len.saturating_mul(size_of::<f64>()) as u64)?;
        self.sums.try_reserve_exact(len).map_err(|_| no_memory(len))?;
        self.sums.resize(len, 0.0);
        Ok(())
    }

    pub fn add(&mut self, chunk: &Chunk) -> Result<()> {
        if chunk.schema.dtype.is_complex() {
            return Err(Error::unsupported("pool takes real numbers, and these are complex"));
        }
        let sizes = chunk.schema.sizes_for("a pooled video")?;
        if sizes.is_empty() {
            return Err(Error::corrupt("a flat list does not say where its clips end")
                .with_hint("give it rows, as with [--shape -1,4096]"));
        }
        if self.records == 0 && !chunk.annotations.is_empty() {
            self.lay_out(sizes)?;
        }
        let dtype = chunk.schema.dtype;
        let bytes = chunk.spanned_bytes();
        for span in chunk.record_spans() {
            if self.pooling.clip_axis == 0 {
                self.add_to_clip(self.records, 0, dtype, &bytes[span]);
                self.clips += 1;
            } else if self.records < self.expected && !span.is_empty() {
                let dim = product(&sizes[1..]);
                for (clip, row) in bytes[span].chunks_exact(dim * dtype.size()).enumerate() {
                    self.add_to_clip(clip, self.records * dim, dtype, row);
                }
                self.clips = sizes[0];
            }
            self.records += 1;
        }
        Ok(())
    }

    /// Adds a clip's values from `offset` on to each segment that has the clip.
    fn add_to_clip(&mut self, clip: usize, offset: usize, dtype: Dtype, bytes: &[u8]) {
        let width = product(&self.clip);
        let first = self.segments.partition_point(|segment| segment.end <= clip);
        for segment in (first..self.segments.len()).take_while(|&k| self.segments[k].start <= clip)
        {
            let sums = &mut self.sums[segment * width..][offset..width];
            with_type!(dtype, T => {
                let values = bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned::<T>);
                sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value.exact().to_f64());
            });
        }
    }

    /// Whether a clip's first axis can count crops. In a blob of (channels, 1, 1, 1) it cannot.
    fn may_have_crops(&self) -> bool {
        self.clip.len() == 2 || self.clip.iter().skip(1).any(|&size| size > 1)
    }

    /// Whether a clip is several rows of features, whatever axes of size 1 it has after its first.
    fn looks_cropped(&self) -> bool {
        let long_axes = self.clip.iter().filter(|&&size| size > 1).count();
        long_axes == 2 && self.clip[0] > 1
    }

    /// Fails unless the clips' shape and the option `crops` go together.
    pub fn check_crops(&self) -> Result<()> {
        let shape = tuple(&self.clip);
        match self.pooling.crops {
            None if self.looks_cropped() => Err(Error::ambiguous(format!(
                "each clip has the shape {shape}, whose rows may be crops or parts of one vector"
            ))
            .with_hint(
                "[--crops mean] averages them, [--crops keep] pools each alone, and [--crops join] makes one vector of them",
            )),
            Some(_) if self.clips > 0 && !self.may_have_crops() => {
                Err(Error::option(phrase!("--crops does not apply to clips of shape {}", shape)))
            }
            _ => Ok(()),
        }
    }

    pub fn finish(mut self) -> Result<Means> {
        let width = product(&self.clip);
        if self.clips == 0 || width == 0 {
            return Err(Error::corrupt("the video has no clips"));
        }
        for (segment, sums) in self.segments.iter().zip(self.sums.chunks_exact_mut(width)) {
            let clips = (segment.end.min(self.clips) - segment.start) as f64;
            if clips != 1.0 {
                sums.iter_mut().for_each(|sum| *sum /= clips);
            }
        }
        // Means can be taken in any order, so the crops are dealt with once and not for each clip.
        let choice = self.pooling.crops.filter(|&own| own != Crops::Join && self.may_have_crops());
        let crops = if choice.is_some() { self.clip[0] } else { 1 };
        let dim = width / crops;
        let mut values = match choice {
            Some(choice) => of_crops(&self.sums, crops, dim, choice)?,
            None => self.sums,
        };
        for (row, values) in values.chunks_exact_mut(dim).enumerate() {
            finish_segment(values, row % self.segments.len(), self.pooling.recipe.normalises())?;
        }
        let kept_crops = (choice == Some(Crops::Keep)).then_some(crops);
        let shape = kept_crops.into_iter().chain(self.pooling.axis()).chain([dim]).collect();
        Ok(Means { values, shape })
    }
}

/// From (segments, crops, dim) to (segments, dim), or to (crops, segments, dim) if all are kept.
fn of_crops(means: &[f64], crops: usize, dim: usize, choice: Crops) -> Result<Vec<f64>> {
    let crop = |number: usize| means.chunks_exact(dim).skip(number).step_by(crops).flatten();
    match choice {
        Crops::Keep => Ok((0..crops).flat_map(crop).copied().collect()),
        Crops::Join => Ok(means.to_vec()),
        Crops::One(number) if number < crops => Ok(crop(number).copied().collect()),
        Crops::One(number) => Err(Error::option(phrase!(
            "[--crops {}] counts from 0, and each clip has {}",
            number,
            counted(crops, "crop")
        ))),
        Crops::Mean => {
            let mut sums = vec![0.0; means.len() / crops];
            for (row, values) in means.chunks_exact(dim).enumerate() {
                let sums = &mut sums[row / crops * dim..];
                sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
            }
            sums.iter_mut().for_each(|sum| *sum /= crops as f64);
            Ok(sums)
        }
    }
}

/// Refuses a segment that would spoil training, and divides it by its norm if it is `normalised`.
fn finish_segment(values: &mut [f64], index: usize, normalised: bool) -> Result<()> {
    let norm = norm(values);
    if !norm.is_finite() || (normalised && norm == 0.0) {
        let fault =
            if norm == 0.0 { "is all zeros, so it has no norm" } else { "holds NaN or infinity" };
        return Err(Error::corrupt(format!("segment {index} {fault}"))
            .with_hint("`featio check` finds the clips"));
    }
    if normalised {
        values.iter_mut().for_each(|value| *value /= norm);
    }
    Ok(())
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
