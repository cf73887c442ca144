//! Pooling each video's clips into segments, by the recipes of the papers that use them.

use std::ops::Range;
use std::sync::Arc;

use super::folder::{split_threads, write_each};
use crate::error::{Error, Result, Warning};
use crate::options::{OnError, Per, ReadOptions, WriteOptions, options, words};
use crate::output::{Guard, Output, Writer, Written, format_for};
use crate::parallel;
use crate::plan::video::{Group, video_of};
use crate::plan::{Flow, Mode, Pile, Plan, left_out_warning, merge_left_out, mismatch};
use crate::records::{Chunk, Columns, Data, Records, Schema, Shape, Source, Sources};
use crate::source::Input;
use crate::transform::{Scalar, Transform};
use crate::values::{Dtype, with_type};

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
    fn axis(&self) -> Option<usize> {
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

/// The sums of one video's segments.
struct Sums {
    segments: Vec<Range<usize>>,
    dim: usize,
    sums: Vec<f64>,
    clips: usize,
    schema: Option<Schema>,
}

impl Sums {
    fn add(&mut self, mut chunk: Chunk) -> Result<()> {
        if self.schema.is_none() {
            self.dim = crate::records::product(chunk.schema.sizes_for("a pooled video")?);
            let len = self.segments.len().saturating_mul(self.dim);
            self.sums.try_reserve_exact(len).map_err(|_| crate::limits::no_memory(len))?;
            self.sums.resize(len, 0.0);
            self.schema = Some(chunk.schema.clone());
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

    fn finish(&mut self, recipe: Recipe) -> Result<Vec<f64>> {
        let mut means = std::mem::take(&mut self.sums);
        for (index, (segment, values)) in
            self.segments.iter().zip(means.chunks_exact_mut(self.dim)).enumerate()
        {
            let clips = (segment.end.min(self.clips) - segment.start) as f64;
            values.iter_mut().for_each(|value| *value /= clips);
            let norm = values.iter().map(|value| value * value).sum::<f64>().sqrt();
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

struct Pool {
    plan: Arc<Plan>,
    pooling: Pooling,
    /// Labels and selects videos, and casts the results.
    transform: Transform,
    on_error: OnError,
    videos: Vec<Group>,
}

/// A video's record, or none if it is left out, and its warnings.
type Pooled = (Option<Chunk>, Vec<Warning>);

/// The error for a run that left out every video.
pub fn nothing_left(warnings: &[Warning]) -> Error {
    let first = warnings.iter().find(|warning| !warning.note);
    Error::corrupt(format!(
        "no video is left{}",
        first.map(|warning| format!(": {warning}")).unwrap_or_default()
    ))
}

impl Pool {
    fn new(
        inputs: impl IntoIterator<Item = impl Into<Input>>,
        options: &ReadOptions,
        pooling: &Pooling,
        dtype: Dtype,
    ) -> Result<Self> {
        if pooling.segments.is_some_and(|count| !(1..=1 << 20).contains(&count))
            || options.shard.is_some()
        {
            return Err(Error::option("pool takes 1 to 1048576 --segments, and no --shard"));
        }
        // Labels belong to videos here, and clips are summed in the type that they have.
        let of_clips = ReadOptions {
            label_regex: None,
            classes: None,
            dtype: None,
            flatten: false,
            ..options.clone()
        };
        let of_videos =
            ReadOptions { resize: None, ..options.clone() }.dtype(options.dtype.unwrap_or(dtype));
        let transform = Transform::new(&of_videos)?;
        let plan = Arc::new(Plan::for_one_array(inputs, &of_clips)?);
        plan.keep_streams(&plan.files());
        let videos = plan.videos(&plan.files());
        Ok(Self { plan, pooling: pooling.clone(), transform, on_error: options.on_error, videos })
    }

    fn sum(
        &self,
        video: &Group,
        clips: usize,
        threads: Option<usize>,
    ) -> Result<(Sums, Vec<Warning>)> {
        let mut sums = Sums {
            segments: self.pooling.segments_of(clips),
            dim: 0,
            sums: Vec::new(),
            clips: 0,
            schema: None,
        };
        let (is_container, mut only) = (!self.plan.file(video.files[0]).format.is_blob(), None);
        let warnings =
            Flow::of(&self.plan, video.files.clone(), Mode::Decode, threads)?.run_all(|chunk| {
                for (source, _) in chunk.columns.sources.runs().filter(|_| is_container) {
                    let (own, _) = video_of(&source.name, chunk.columns.frames.is_some());
                    if only.get_or_insert_with(|| own.to_owned()) != own {
                        return Err(Error::corrupt("it holds the clips of several videos")
                            .with_hint("pool the clips' own files"));
                    }
                }
                sums.add(chunk)
            })?;
        Ok((sums, warnings))
    }

    fn pool(&self, video: &Group, threads: Option<usize>) -> Result<Pooled> {
        let columns =
            Columns { sources: Sources::single(Source::named(&video.name), 1), ..Columns::new(1) };
        let mut chunk = Chunk::new(Schema::fixed(Dtype::F64, [0]), Data::Counted(0), columns);
        self.transform.select(&mut chunk)?;
        if chunk.columns.is_empty() {
            return Ok((None, left_out_warning(1).into_iter().collect()));
        }
        // A file is nearly always one clip. If not, the first pass has counted them for a second.
        let (mut sums, mut warnings) = self.sum(video, video.files.len(), threads)?;
        if sums.clips == 0 || sums.dim == 0 {
            return Err(Error::corrupt("the video has no clips"));
        } else if sums.clips != video.files.len() && self.pooling.axis().is_some() {
            (sums, warnings) = self.sum(video, sums.clips, threads)?;
        }
        chunk.data = Data::Owned(sums.finish(self.pooling.recipe)?.into());
        chunk.schema.shape =
            Shape::Fixed(self.pooling.axis().into_iter().chain([sums.dim]).collect());
        self.transform.convert(&mut chunk, 0)?;
        warnings.extend(chunk.tally.summary().map(|warning| warning.in_file(&video.name)));
        Ok((Some(chunk), warnings))
    }

    fn pool_or_skip(&self, video: &Group, threads: Option<usize>) -> Result<Pooled> {
        match self.pool(video, threads).map_err(|error| error.in_file(&video.name)) {
            Err(error) if error.is_about_one_file() && self.on_error == OnError::Skip => {
                Ok((None, vec![Warning::skipped(&format!("the video {}", video.name), &error)]))
            }
            pooled => pooled,
        }
    }

    /// Hands each video's record to `sink`, and returns the warnings.
    fn run(&self, mut sink: impl FnMut(&Chunk) -> Result<()>) -> Result<Vec<Warning>> {
        let (outer, inner) = split_threads(&self.plan, self.videos.len());
        let (mut all, mut first) = (Vec::from_iter(self.plan.chosen.note()), None);
        let work = |_, video: &Group| (video.files[0], self.pool_or_skip(video, inner));
        parallel::ordered(
            outer,
            self.videos.iter(),
            |_| 1 << 19,
            work,
            |(file, pooled)| {
                let (chunk, warnings) = pooled?;
                all.extend(warnings);
                let Some(chunk) = chunk else { return Ok(()) };
                let (first, expected) = first.get_or_insert_with(|| (file, chunk.schema.clone()));
                if *expected != chunk.schema {
                    return Err(mismatch(&self.plan, (*first, expected), file, &chunk.schema));
                }
                sink(&chunk)
            },
        )?;
        let all = merge_left_out(all);
        if first.is_some() { Ok(all) } else { Err(nothing_left(&all)) }
    }
}

/// One video's record as a matrix with a row for each segment.
fn as_rows(mut chunk: Chunk) -> Chunk {
    let (rows, dim) = match chunk.schema.sizes() {
        Some(&[rows, dim]) => (rows, dim),
        _ => return chunk,
    };
    (chunk.columns, chunk.schema.shape) =
        (chunk.columns.keep(&vec![0; rows]), Shape::Fixed(vec![dim]));
    chunk
}

impl ReadOptions {
    /// Pools each video into one record, of f32 unless `dtype` says otherwise.
    pub fn pool(
        &self,
        inputs: impl IntoIterator<Item = impl Into<Input>>,
        pooling: &Pooling,
    ) -> Result<Records> {
        let mut pile = None;
        let warnings = Pool::new(inputs, self, pooling, Dtype::F32)?.run(|chunk| {
            let pile = pile.get_or_insert_with(|| Pile::new(&chunk.schema));
            self.limits.check_memory(pile.bytes() as u64)?;
            pile.push(chunk)
        })?;
        Ok(Records { warnings, ..pile.expect("a run without videos is an error").into_records() })
    }

    /// Pools each video and writes the results, in bounded memory.
    pub fn pool_to(
        &self,
        inputs: impl IntoIterator<Item = impl Into<Input>>,
        pooling: &Pooling,
        output: impl Into<Output>,
        options: &WriteOptions,
    ) -> Result<Written> {
        let (output, mut options) = (output.into(), options.clone());
        let is_sultani = pooling.recipe == Recipe::Sultani && options.per.is_some();
        let format = format_for(
            &output,
            &options,
            options.per.map(|_| if is_sultani { "txt" } else { "npy" }),
        )?;
        let like_matlab = is_sultani && format.name == "txt";
        let mut pool = Pool::new(
            inputs,
            self,
            pooling,
            if like_matlab { Dtype::F64 } else { format.dtype.unwrap_or(Dtype::F32) },
        )?;
        if options.per.is_none() {
            let mut writer = Writer::new(
                &output,
                format,
                &options,
                &Guard::new(options.force, Some(&pool.plan)),
            )?;
            writer.classes = pool.transform.classes.clone();
            let warnings = pool.run(|chunk| writer.push(chunk))?;
            return Ok(writer.finish()?.0.after(warnings));
        } else if options.per != Some(Per::Video) {
            return Err(Error::option("pool writes --per video, not --per file"));
        } else if like_matlab {
            (options.decimals, options.space_after_last) = (options.decimals.or(Some(6)), true);
        }
        let ending =
            if like_matlab { "_C.txt".into() } else { format!(".{}", format.extensions[0]) };
        let videos = std::mem::take(&mut pool.videos);
        let written = write_each(
            &pool.plan,
            videos,
            &ending,
            (&output, format, &options),
            |video, threads, writer| {
                let (chunk, warnings) = pool.pool_or_skip(video, threads)?;
                let Some(chunk) = chunk else { return Ok(Err(warnings)) };
                writer.classes = pool.transform.classes.clone();
                writer.push(&as_rows(chunk)).map(|()| Ok(warnings))
            },
        );
        Ok(written?.after(pool.plan.chosen.note().into_iter().collect()))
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
