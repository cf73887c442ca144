//! Pooling each video's clips into segments, by the recipes of the papers that use them.

mod recipes;
mod sums;

use featio_numbers::Loss;

pub use self::recipes::{Crops, Pooling, Recipe};
use self::sums::{Means, Sums};
use super::folder::{Target, write_each};
use super::videos::{Labelling, Made, Shared, VideoPlan, VideoRecord, concluded};
use crate::base::error::{Error, Result, Warning};
use crate::base::options::{Per, ReadOptions, WriteOptions};
use crate::base::values::Dtype;
use crate::engine::groups::{Video, Videos};
use crate::engine::{Mode, mismatch};
use crate::formats::usual;
use crate::output::{Output, Writer, Written, format_for, require_place_for_labels};
use crate::records::{Chunk, Data, Event, RecordQueue, Records, Schema, Shape};
use crate::source::Input;

pub(super) struct Pool {
    pub input: VideoPlan,
    pooling: Pooling,
    /// Whether the options name the results' type, which may then lose range.
    is_type_asked: bool,
}

/// What a video gave, and where it came from.
struct Pooled {
    name: String,
    file: usize,
    schema: Schema,
}

impl Pool {
    /// The results are of `dtype` unless the options name another type.
    pub fn new(
        inputs: impl IntoIterator<Item = impl Into<Input>>,
        options: &ReadOptions,
        pooling: &Pooling,
        dtype: Dtype,
    ) -> Result<Self> {
        pooling.check()?;
        // Clips are summed in the type that they have.
        let of_clips = ReadOptions { dtype: None, flatten: false, ..options.clone() };
        let dtype = options.dtype.or(Some(dtype));
        let of_videos = ReadOptions { resize: None, dtype, ..options.clone() };
        let input = VideoPlan::new(inputs, &of_clips, &of_videos)?;
        Ok(Self { input, pooling: pooling.clone(), is_type_asked: options.dtype.is_some() })
    }

    pub fn videos(&self) -> Result<Videos> {
        Videos::new(&self.input.plan, true)
    }

    fn means(
        &self,
        video: &Video,
        threads: Option<usize>,
        shared: &mut Shared,
        warnings: &mut Vec<Warning>,
    ) -> Result<Means> {
        let plan = &self.input.plan;
        let mut sum = |expected: usize| -> Result<_> {
            let mut sums = Sums::new(&self.pooling, &plan.options.limits, expected);
            *warnings = video.read(plan, Mode::Decode, threads, |chunk, _| {
                shared.add(&chunk.annotations);
                sums.add(&chunk)
            })?;
            Ok(sums)
        };
        let needs_count = self.pooling.needs_count();
        let expected = if needs_count { video.likely_len(plan)? } else { 1 };
        let mut sums = sum(expected)?;
        // If the number was wrong, that pass has counted the records for a second.
        if needs_count && sums.records != expected {
            sums = sum(sums.records)?;
        }
        // The rows of a resized picture are no crops.
        if plan.options.resize.is_none() || self.pooling.crops.is_some() {
            sums.check_crops()?;
        }
        sums.finish()
    }

    fn pool(&self, video: &Video, threads: Option<usize>) -> Result<Made<VideoRecord>> {
        let Made { result, mut warnings } = self
            .input
            .make(video, |shared, warnings| self.means(video, threads, shared, warnings))?;
        let Some((mut record, means)) = result else { return Ok(Made { result: None, warnings }) };
        record.take_fields(&self.input.plan.options, &mut warnings)?;
        let chunk = &mut record.chunk;
        let names_fit =
            |names: &[String]| self.pooling.clip_axis == 0 && means.shape == [names.len()];
        chunk.annotations.names.take_if(|names| !names_fit(names));
        chunk.data = Data::Owned(means.values.into());
        chunk.schema.shape = Shape::Fixed(means.shape);
        self.input.transform.convert(chunk, 0)?;
        let overflowed = chunk.tally.events.iter().any(|own| own.0 == Event::Lost(Loss::Overflow));
        if overflowed && !self.is_type_asked {
            return Err(Error::unsupported(format!(
                "a mean is too large for {}",
                chunk.schema.dtype
            ))
            .with_hint("use [--dtype f64]"));
        }
        warnings.extend(chunk.tally.summary().map(|warning| warning.in_file(&video.name)));
        Ok(Made { result: Some(record), warnings })
    }

    fn require_alike(&self, first: &Pooled, other: &Pooled) -> Result<()> {
        let plan = &self.input.plan;
        if first.schema == other.schema {
            return Ok(());
        } else if first.file != other.file {
            return Err(mismatch(plan, (first.file, &first.schema), other.file, &other.schema));
        }
        let cause = format!(
            "\"{}\" gives {}, but \"{}\" gives {}",
            other.name, other.schema, first.name, first.schema
        );
        Err(Error::corrupt(cause).in_file(&plan.file(other.file).entry.shown).with_hint(
            "pick videos that are alike with --key, or write each alone with [--per video]",
        ))
    }

    /// Hands each video's record to `sink`, and returns the warnings.
    pub fn run(
        &self,
        videos: Videos,
        mut sink: impl FnMut(Chunk) -> Result<()>,
    ) -> Result<Vec<Warning>> {
        let mut of_videos = Vec::new();
        let mut labelling = Labelling::default();
        let mut first: Option<Pooled> = None;
        let work = |video: Video, threads| {
            let made = self.input.or_skip(&video, self.pool(&video, threads))?;
            Ok((video.name, video.file, made))
        };
        let mut warnings = videos.for_each(work, |(name, file, made)| {
            of_videos.extend(made.warnings);
            let Some(record) = made.result else { return Ok(()) };
            let own = Pooled { name, file, schema: record.chunk.schema.clone() };
            match &first {
                Some(first) => self.require_alike(first, &own)?,
                None => first = Some(own),
            }
            labelling.push(record, &mut sink)
        })?;
        of_videos.extend(labelling.finish(sink)?);
        warnings.extend(of_videos);
        concluded(warnings, &self.input.transform, first.is_some())
    }

    fn write_one(&self, to: Target) -> Result<Written> {
        let guard = self.input.plan.guard(to.options.force);
        let mut writer =
            Writer::new(to.output, to.format, to.options, &guard, self.input.origin())?;
        let warnings = self.run(self.videos()?, |chunk| writer.push(&chunk))?;
        Ok(writer.finish()?.0.after(warnings))
    }

    fn write_each(&self, to: Target, ending: &str) -> Result<Written> {
        let fill = |video: &Video, threads, writer: &mut Writer| {
            let Made { result, mut warnings } =
                self.input.or_skip(video, self.pool(video, threads))?;
            let Some(record) = result else { return Ok(Made { result: None, warnings }) };
            let mut write = |chunk: Chunk| writer.push(&as_rows(chunk));
            let mut labelling = Labelling::default();
            labelling.push(record, &mut write)?;
            warnings.extend(labelling.finish(write)?);
            Ok(Made { result: Some(()), warnings })
        };
        write_each(&self.input, self.videos()?, to, |_| ending.to_owned(), fill)
    }
}

/// One video's record as the array of its own file, whose records are its segments or its crops.
/// The file's name is its id.
fn as_rows(mut chunk: Chunk) -> Chunk {
    chunk.annotations.ids = None;
    if let Some([rows, rest @ ..]) = chunk.schema.sizes().filter(|sizes| sizes.len() > 1) {
        chunk.annotations = chunk.annotations.keep(&vec![0; *rows]);
        chunk.schema.shape = Shape::Fixed(rest.to_vec());
    }
    chunk
}

impl ReadOptions {
    /// Pools each video into one record, of f32 unless `dtype` says otherwise.
    ///
    /// A video is a folder of clips such as `run/v1/`, a file such as `v1.npy` with a row for each
    /// clip, or such an array in a container. The video's name becomes the id of its record.
    ///
    /// ```
    /// use featio::{Input, Pooling, ReadOptions, Recipe};
    ///
    /// let video = Input::from_reader("walk.txt", &b"1 2\n3 4\n5 6\n7 8\n"[..]);
    /// let pooling = Pooling::new().recipe(Recipe::Rtfm).segments(2);
    /// let pooled = ReadOptions::new().pool([video], &pooling)?;
    /// assert_eq!(pooled.shape(), [1, 2, 2]);
    /// assert_eq!(pooled.as_slice::<f32>(), Some(&[2.0, 3.0, 6.0, 7.0][..]));
    /// assert_eq!(pooled.columns().sources(), ["walk"]);
    /// # Ok::<(), featio::Error>(())
    /// ```
    pub fn pool(
        &self,
        inputs: impl IntoIterator<Item = impl Into<Input>>,
        pooling: &Pooling,
    ) -> Result<Records> {
        let pool = Pool::new(inputs, self, pooling, Dtype::F32)?;
        let videos = pool.videos()?;
        let known = videos.known().len();
        let mut queue = None;
        let warnings = pool.run(videos, |chunk| {
            let room = chunk.value_count().saturating_mul(known);
            let queue =
                queue.get_or_insert_with(|| RecordQueue::new(&chunk.schema).with_room(room));
            self.limits.check_memory(queue.bytes() as u64)?;
            queue.push(&chunk)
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
        if options.per == Some(Per::File) {
            return Err(Error::option("pool writes [--per video], not [--per file]"));
        }
        let output = output.into();
        // The paper's text files have no axis for crops.
        let is_matrix = pooling.crops != Some(Crops::Keep);
        let is_sultani = pooling.recipe == Recipe::Sultani && options.per.is_some() && is_matrix;
        let default = options.per.map(|_| if is_sultani { usual::TEXT } else { usual::ARRAY });
        let format = format_for(&output, options, default)?;
        require_place_for_labels(self, format, options).map_err(|e| e.in_file(output.shown()))?;
        if is_sultani && format.name == usual::TEXT {
            // These are the files of the paper's MATLAB script, byte for byte.
            let decimals = options.decimals.or(Some(6));
            let options = &WriteOptions { decimals, space_after_last: true, ..options.clone() };
            let pool = Pool::new(inputs, self, pooling, Dtype::F64)?;
            return pool.write_each(Target { output: &output, format, options }, "_C.txt");
        }
        let pool = Pool::new(inputs, self, pooling, format.dtype.unwrap_or(Dtype::F32))?;
        let to = Target { output: &output, format, options };
        match options.per {
            None => pool.write_one(to),
            Some(_) => pool.write_each(to, &format!(".{}", format.extension())),
        }
    }
}
