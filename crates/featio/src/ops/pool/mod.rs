//! Pooling each video's clips into segments, by the recipes of the papers that use them.

mod recipes;

use std::sync::Arc;

use self::recipes::Sums;
pub use self::recipes::{Pooling, Recipe};
use super::folder::{split_threads, write_each};
use crate::base::error::{Error, Result, Warning};
use crate::base::options::{OnError, Per, ReadOptions, WriteOptions};
use crate::base::parallel;
use crate::base::values::Dtype;
use crate::base::warning::merged;
use crate::engine::classes::transform_for;
use crate::engine::groups::Group;
use crate::engine::{Joiner, Mode, Plan, mismatch};
use crate::formats::usual;
use crate::output::{Output, Writer, Written, format_for};
use crate::records::RecordQueue;
use crate::records::groups::video_of;
use crate::records::{Chunk, Columns, Data, Records, Schema, Shape, Source, Sources};
use crate::source::Input;
use crate::transform::Transform;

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
        let transform = transform_for(&of_videos)?;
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
        let mut sums = Sums::new(&self.pooling, clips);
        let (is_container, mut only) = (!self.plan.file(video.files[0]).format.is_clip, None);
        let warnings = Joiner::of(&self.plan, video.files.clone(), Mode::Decode, threads)?
            .run_all(|chunk| {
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
            return Ok((None, Warning::outside_classes(1).into_iter().collect()));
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
        let (mut all, mut first) = (self.plan.warnings(), None);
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
        let all = merged(all);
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
        let (pool, mut queue) = (Pool::new(inputs, self, pooling, Dtype::F32)?, None);
        let warnings = pool.run(|chunk| {
            let room = chunk.value_count().saturating_mul(pool.videos.len());
            let queue =
                queue.get_or_insert_with(|| RecordQueue::new(&chunk.schema).with_room(room));
            self.limits.check_memory(queue.bytes() as u64)?;
            queue.push(chunk)
        })?;
        Ok(Records { warnings, ..queue.expect("a run without videos is an error").into_records() })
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
            options.per.map(|_| if is_sultani { usual::TEXT } else { usual::ARRAY }),
        )?;
        let like_matlab = is_sultani && format.name == usual::TEXT;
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
                &pool.plan.guard(options.force),
                pool.plan.origin(),
            )?;
            writer.origin.classes = pool.transform.classes.clone();
            let warnings = pool.run(|chunk| writer.push(chunk))?;
            return Ok(writer.finish()?.0.after(warnings));
        } else if options.per != Some(Per::Video) {
            return Err(Error::option("pool writes [--per video], not [--per file]"));
        } else if like_matlab {
            (options.decimals, options.space_after_last) = (options.decimals.or(Some(6)), true);
        }
        let ending = if like_matlab { "_C.txt".into() } else { format!(".{}", format.extension()) };
        let videos = std::mem::take(&mut pool.videos);
        let written = write_each(
            &pool.plan,
            videos,
            &ending,
            (&output, format, &options),
            |video, threads, writer| {
                let (chunk, warnings) = pool.pool_or_skip(video, threads)?;
                let Some(chunk) = chunk else { return Ok(Err(warnings)) };
                writer.origin.classes = pool.transform.classes.clone();
                writer.push(&as_rows(chunk)).map(|()| Ok(warnings))
            },
        );
        Ok(written?.after(pool.plan.warnings()))
    }
}
