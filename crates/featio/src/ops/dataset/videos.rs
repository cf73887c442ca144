//! Datasets whose records are videos: all their clips, or what a recipe makes of them.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::indexer::Indexer;
use super::{Dataset, Delivery, Made, reused_or_made};
use crate::base::error::{Error, Result, Warning};
use crate::base::options::ReadOptions;
use crate::base::values::{Dtype, Values};
use crate::engine::Mode;
use crate::engine::groups::{Video, Videos};
use crate::ops::pool::{Pool, Pooling};
use crate::ops::videos::{Labelling, Shared, VideoPlan, concluded};
use crate::records::{Annotations, Chunk, Data, Records, Schema, SmallArray, Table};
use crate::source::Input;

/// The stored records that are one video's clips.
#[derive(Serialize, Deserialize)]
pub struct VideoClips {
    first: usize,
    count: usize,
    /// That of one clip. Only its number of axes and its type on delivery agree between videos.
    schema: Schema,
    /// Those of the clips, if the options ask for any.
    #[serde(default)]
    fields: Vec<(String, SmallArray)>,
}

impl ReadOptions {
    /// Like [`dataset`](Self::dataset), with a record for each video, whose name is its id.
    ///
    /// Without `pooling`, a record is the video's array of (clips, …), so that records vary in
    /// shape. With it, the videos are pooled at once, and the cache holds the results.
    ///
    /// ```
    /// use featio::{Input, ReadOptions};
    ///
    /// let walk = Input::from_reader("walk.txt", &b"1 2\n3 4\n5 6\n"[..]);
    /// let run = Input::from_reader("run.txt", &b"7 8\n"[..]);
    /// let (videos, _warnings) = ReadOptions::new().video_dataset([walk, run], None, None)?;
    /// assert_eq!(videos.columns().sources(), ["walk", "run"]);
    /// assert_eq!(videos.get(&[0])?.extents().next(), Some((vec![3, 2], 0..6)));
    /// # Ok::<(), featio::Error>(())
    /// ```
    pub fn video_dataset(
        &self,
        inputs: impl IntoIterator<Item = impl Into<Input>>,
        pooling: Option<&Pooling>,
        cache_folder: Option<&Path>,
    ) -> Result<(Dataset, Vec<Warning>)> {
        let inputs = inputs.into_iter().map(Into::into).collect();
        let options = Self { sources_may_differ: true, ..self.wanting_any_rows() };
        let how = json!({ "videos": pooling });
        reused_or_made((inputs, &options), (cache_folder, how), |inputs| match pooling {
            Some(pooling) => pooled(&Pool::new(inputs, self, pooling, Dtype::F32)?, cache_folder),
            None => whole(&VideoPlan::new(inputs, &options, self)?, cache_folder),
        })
    }
}

fn pooled(pool: &Pool, cache_folder: Option<&Path>) -> Made {
    let mut indexer = Indexer::new(&pool.input.plan, cache_folder);
    let mut annotations = Annotations::default();
    let mut schema = None;
    let warnings = pool.run(pool.videos()?, |mut chunk| {
        annotations.try_append(&chunk.annotations)?;
        schema.get_or_insert_with(|| chunk.schema.clone());
        indexer.add(&mut chunk, None)
    })?;
    let schema = schema.expect("a run without videos is an error");
    Ok((Dataset::new(schema, annotations, Delivery::default(), indexer.finish()?), warnings))
}

/// Clips that are cut anew or resized are cached, which makes those of a video alike.
fn mode_for(options: &ReadOptions) -> Mode {
    let changes_clips = options.shape.is_some() || options.resize.is_some();
    if changes_clips { Mode::Decode } else { Mode::Index }
}

/// Indexes one video's clips.
fn index(
    input: &VideoPlan,
    video: &Video,
    indexer: &mut Indexer,
    shared: &mut Shared,
    warnings: &mut Vec<Warning>,
) -> Result<VideoClips> {
    let options = &input.plan.options;
    let first = indexer.records;
    let mut schema = None;
    let mut all = Annotations::default();
    *warnings =
        video.read(&input.plan, mode_for(options), options.threads, |mut chunk, in_file| {
            chunk.schema.sizes_for("a video's array")?;
            indexer.add(&mut chunk, in_file)?;
            shared.add(&chunk.annotations);
            schema.get_or_insert(chunk.schema.labelled(false));
            if options.fields.is_empty() { Ok(()) } else { all.try_append(&chunk.annotations) }
        })?;
    let schema = schema.expect("every video gives a chunk");
    Ok(VideoClips { first, count: indexer.records - first, schema, fields: all.fields })
}

fn whole(input: &VideoPlan, cache_folder: Option<&Path>) -> Made {
    let mut indexer = Indexer::new(&input.plan, cache_folder);
    let mut all = Vec::new();
    let mut annotations = Annotations::default();
    let mut keep = |chunk: Chunk| annotations.try_append(&chunk.annotations);
    let mut labelling = Labelling::default();
    let mut of_videos = Vec::new();
    let videos = Videos::new(&input.plan, true)?;
    let mut warnings = videos.in_turn(mode_for(&input.plan.options), |videos| {
        for video in videos {
            let video = video?;
            let read =
                |shared: &mut _, said: &mut _| index(input, &video, &mut indexer, shared, said);
            let made = input.or_skip(&video, input.make(&video, read))?;
            of_videos.extend(made.warnings);
            if let Some((record, clips)) = made.result {
                labelling.push(record, &mut keep)?;
                all.push(clips);
            }
        }
        Ok(())
    })?;
    warnings.extend(of_videos.into_iter().chain(labelling.finish(keep)?));
    let warnings = concluded(warnings, &input.transform, !all.is_empty())?;
    // A new shape and size are in the cache already.
    let reading = &input.plan.options;
    let flatten = reading.flatten && reading.shape.is_none();
    let options = Delivery { dtype: reading.dtype, resize: None, flatten };
    let schema = common_schema(&all, &annotations, &options)?;
    let dataset = Dataset::new(schema, annotations, options, indexer.finish()?);
    Ok((Dataset { videos: Some(all), ..dataset }, warnings))
}

/// The schema of the videos as records of varying shape, or the error that names one that differs.
fn common_schema(
    all: &[VideoClips],
    annotations: &Annotations,
    options: &Delivery,
) -> Result<Schema> {
    let transform = options.transform();
    let as_record = |video: &VideoClips| -> Result<Schema> {
        let clip = transform.schema_after(&video.schema)?;
        Ok(Schema::varying(clip.dtype, 1 + clip.sizes().map_or(0, <[_]>::len)))
    };
    let expected = as_record(&all[0])?;
    for (index, video) in all.iter().enumerate() {
        let found = as_record(video)?;
        if found != expected {
            let name = |index| annotations.sources.of(index).map_or("", |source| &source.name);
            let cause = format!("holds {}, but {} holds {}", video.schema, name(0), all[0].schema);
            return Err(Error::corrupt(cause).in_file(name(index)).with_hint(
                match found.shape == expected.shape {
                    true => "give all one type with --dtype",
                    false => "pick videos that are alike with --glob or --key",
                },
            ));
        }
    }
    Ok(expected)
}

impl Dataset {
    /// If the records are whole videos: the annotations of one's clips, which have the fields that
    /// the options asked for.
    pub fn clips(&self, video: usize) -> Option<Annotations> {
        let VideoClips { count, fields, .. } = self.videos.as_ref()?.get(video)?;
        Some(Annotations { fields: fields.clone(), ..Annotations::new(*count) })
    }

    fn clips_of(&self, video: &VideoClips) -> Result<Records> {
        let annotations = Annotations::new(video.count);
        let len = video.schema.values_in(&annotations, 0..video.count);
        let mut values = Values::zeros(video.schema.dtype, len)?;
        self.storage.read(video.first, video.count, values.as_bytes_mut())?;
        self.converted(Chunk::new(video.schema.clone(), Data::Owned(values), annotations), 0)
    }

    pub(super) fn get_videos<'a>(
        &self,
        videos: impl ExactSizeIterator<Item = &'a VideoClips>,
    ) -> Result<Records> {
        let mut all = Chunk::empty(self.schema.clone()).into_records()?;
        all.annotations.len = videos.len();
        for video in videos {
            let clips = self.clips_of(video)?;
            if let Some(Table { cells, .. }) = &mut all.annotations.shapes {
                cells.extend(clips.shape().into_iter().map(|size| size as i64));
            }
            all.warnings.extend(clips.warnings);
            // Mostly one video is asked for, and its values need no copy.
            if all.values.is_empty() {
                all.values = clips.values;
            } else {
                all.values.push_bytes(clips.values.as_bytes())?;
            }
        }
        Ok(all)
    }
}
