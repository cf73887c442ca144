//! What the operations that make one record of each video share: its name and its label.

use std::sync::Arc;

use crate::base::error::{Error, Result, Warning};
use crate::base::options::{OnError, ReadOptions};
use crate::base::values::Dtype;
use crate::base::warning::merged;
use crate::engine::Plan;
use crate::engine::classes::transform_for;
use crate::engine::groups::Video;
use crate::output::Origin;
use crate::records::{Annotations, Chunk, Data, Labels, Schema, Source, Sources, gb};
use crate::select::Selection;
use crate::source::Input;
use crate::transform::Transform;

/// A plan that reads clips, and the steps that apply to the videos that they form.
pub struct VideoPlan {
    pub plan: Arc<Plan>,
    /// Labels and selects videos, and casts what is made of them.
    pub transform: Transform,
}

/// What was made of a video, or nothing if it is left out, and its warnings.
pub struct Made<T> {
    pub result: Option<T>,
    pub warnings: Vec<Warning>,
}

/// All that there is to say at the end of a run whose videos `transform` labelled, with each thing
/// said once. A run that kept no video is an error.
pub fn concluded(
    mut warnings: Vec<Warning>,
    transform: &Transform,
    kept_any: bool,
) -> Result<Vec<Warning>> {
    // Every video has been seen, since the option `rows` chooses only within each.
    warnings.extend(transform.closing_warnings(true)?);
    let warnings = merged(warnings);
    if kept_any {
        return Ok(warnings);
    }
    let first = warnings.iter().find(|warning| !warning.note);
    let reason = first.map(|warning| format!(": {warning}")).unwrap_or_default();
    Err(Error::corrupt(format!("no video is left{reason}")))
}

/// The label that all of a video's clips so far have.
#[derive(Default)]
pub struct SharedLabel {
    /// The columns of the first clip.
    first: Option<Annotations>,
    is_mixed: bool,
}

impl SharedLabel {
    pub fn add(&mut self, clips: &Annotations) {
        if clips.is_empty() {
            return;
        }
        let first = self.first.get_or_insert_with(|| clips.slice(0..1));
        if let (Some(wanted), Some(labels)) = (first.label(0), &clips.labels) {
            self.is_mixed |= labels.map(|label| label != wanted).contains(&true);
        }
    }
}

/// A video as one record without values.
pub struct VideoRecord {
    pub chunk: Chunk,
    /// Whether its clips have several labels, so that it has none.
    is_mixed: bool,
}

impl VideoPlan {
    /// `of_clips` says how the clips are read. Its options about labels go to the videos instead.
    pub fn new(
        inputs: impl IntoIterator<Item = impl Into<Input>>,
        of_clips: &ReadOptions,
        of_videos: &ReadOptions,
    ) -> Result<Self> {
        if of_clips.shard.is_some() {
            return Err(Error::option("--shard would cut videos in two, so it does not apply"));
        }
        let transform = transform_for(of_videos)?;
        let of_clips = ReadOptions { sources_may_differ: true, ..of_clips.clone() };
        let selection = Selection::new(inputs.into_iter().map(Into::into).collect(), &of_clips)?;
        let transform = transform.below(|| selection.listing.root_path());
        let plan = Plan::of_selection(selection, Transform::of_values(&of_clips), &of_clips)?;
        let plan = Arc::new(plan.of_one_array()?.measured()?);
        plan.keep_streams(&plan.files());
        Ok(Self { plan, transform })
    }

    /// For a run that keeps the clips, whose labels and classes are the plan's own.
    pub fn of_clips(plan: &Arc<Plan>) -> Self {
        Self { plan: plan.clone(), transform: plan.transform.clone() }
    }

    pub fn origin(&self) -> Origin {
        Origin { classes: self.transform.classes.clone(), ..self.plan.origin() }
    }

    /// Gives a video's record and what `read` makes of its clips, unless the options leave it out.
    /// `read` shows the clips to the [`SharedLabel`], and is not called if the name decides.
    pub fn make<T>(
        &self,
        video: &Video,
        read: impl FnOnce(&mut SharedLabel, &mut Vec<Warning>) -> Result<T>,
    ) -> Result<Made<(VideoRecord, T)>> {
        let mut warnings = Vec::new();
        let sources = Sources::single(Source::named(&video.name), 1);
        let annotations = Annotations { sources, ..Annotations::new(1) };
        let chunk = Chunk::new(Schema::fixed(Dtype::F64, [0]), Data::Counted(0), annotations);
        let mut record = VideoRecord { chunk, is_mixed: false };
        let labels_by_name = self.plan.options.labels_by_name();
        if labels_by_name && !self.select(&mut record, &mut warnings)? {
            return Ok(Made { result: None, warnings });
        }
        let mut shared = SharedLabel::default();
        let made = read(&mut shared, &mut warnings)?;
        let first = shared.first.unwrap_or_default();
        record.chunk.annotations.names = first.names;
        if !labels_by_name {
            let unlabelled = shared.is_mixed.then(|| Labels::from_texts([gb::UNLABELLED]));
            record.is_mixed = shared.is_mixed;
            record.chunk.schema.labelled = first.labels.is_some();
            record.chunk.annotations.labels = unlabelled.or(first.labels);
            record.chunk.annotations.classes = first.classes.filter(|_| !shared.is_mixed);
            if !self.select(&mut record, &mut warnings)? {
                return Ok(Made { result: None, warnings });
            }
        }
        Ok(Made { result: Some((record, made)), warnings })
    }

    /// Applies the options about labels, and says whether the video stays.
    fn select(&self, record: &mut VideoRecord, warnings: &mut Vec<Warning>) -> Result<bool> {
        self.transform.select(&mut record.chunk)?;
        warnings.extend(Warning::outside_classes(record.chunk.tally.left_out));
        Ok(!record.chunk.annotations.is_empty())
    }

    /// Names the video in an error, or makes a warning of the error if bad videos are skipped.
    pub fn or_skip<T>(&self, video: &Video, made: Result<Made<T>>) -> Result<Made<T>> {
        let skips = self.plan.options.on_error == OnError::Skip;
        match made.map_err(|error| error.in_file(&video.name)) {
            Err(error) if skips && error.is_about_one_file() => {
                let warning = Warning::skipped(&format!("the video {}", video.name), &error);
                Ok(Made { result: None, warnings: vec![warning] })
            }
            made => made,
        }
    }
}

/// Makes the records of one array agree on whether they have labels. Labels that change within the
/// first video are taken to be about clips, such as a writer's characters, and no video gets any.
#[derive(Default)]
pub struct Labelling {
    are_about_clips: Option<bool>,
}

impl Labelling {
    pub fn apply(&mut self, record: VideoRecord, warnings: &mut Vec<Warning>) -> Chunk {
        let VideoRecord { mut chunk, is_mixed } = record;
        if *self.are_about_clips.get_or_insert(is_mixed) {
            chunk.schema.labelled = false;
            chunk.annotations.labels = None;
            chunk.annotations.classes = None;
            warnings.extend(is_mixed.then(|| {
                Warning::note("other", "the labels change within a video, so the videos have none")
            }));
        } else if let Some(source) = chunk.annotations.sources.first().filter(|_| is_mixed) {
            let warning =
                Warning::new("other", "its clips have several labels, so it is unlabelled");
            warnings.push(warning.in_file(&source.name));
        }
        chunk
    }
}
