//! What the operations that make one record of each video share: its id, label and fields.

use std::sync::Arc;

use crate::base::error::{Error, Result, Warning};
use crate::base::options::{OnError, ReadOptions};
use crate::base::values::Dtype;
use crate::base::warning::merged;
use crate::base::wording::{counted, listed, some_quoted};
use crate::engine::Plan;
use crate::engine::classes::transform_for;
use crate::engine::groups::Video;
use crate::output::Origin;
use crate::records::{
    Annotations, Chunk, Data, FRAMES, Labels, Schema, SmallArray, Source, Sources, gb,
};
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

/// What all of a video's clips so far have in common.
#[derive(Default)]
pub struct Shared {
    /// The annotations of the first clip.
    first: Option<Annotations>,
    is_mixed: bool,
    /// The fields in which the clips differ.
    varying: Vec<String>,
}

/// Whether every row of `all` is the `one`.
fn repeats(all: &SmallArray, one: &SmallArray) -> bool {
    match (all, one) {
        (SmallArray::Numbers(_, all), SmallArray::Numbers(_, one)) => {
            all.as_bytes().chunks(one.as_bytes().len().max(1)).all(|row| row == one.as_bytes())
        }
        (SmallArray::Strings(all), SmallArray::Strings(one)) => {
            all.iter().all(|own| *own == one[0])
        }
        _ => false,
    }
}

impl Shared {
    pub fn add(&mut self, clips: &Annotations) {
        if clips.is_empty() {
            return;
        }
        let first = self.first.get_or_insert_with(|| {
            let mut first = clips.slice(0..1);
            first.fields.retain(|(name, _)| name != FRAMES);
            first
        });
        if let (Some(wanted), Some(labels)) = (first.label(0), &clips.labels) {
            self.is_mixed |= labels.map(|label| label != wanted).contains(&true);
        }
        first.ids.take_if(|one| !clips.ids.iter().flatten().all(|id| *id == one[0]));
        let differs = |(name, one): &mut (String, SmallArray)| {
            !clips.field(name).is_some_and(|all| repeats(all, one))
        };
        self.varying.extend(first.fields.extract_if(.., differs).map(|(name, _)| name));
    }
}

/// A video as one record without values.
pub struct VideoRecord {
    pub chunk: Chunk,
    /// Whether its clips have several labels, so that it has none.
    is_mixed: bool,
    /// The fields that all its clips agree in, and the names of the others.
    fields: (Vec<(String, SmallArray)>, Vec<String>),
}

impl VideoRecord {
    /// Gives it the fields that the options ask for. Others are left out, since it is not known
    /// before the last video whether each has one value for all its clips.
    pub fn take_fields(
        &mut self,
        options: &ReadOptions,
        warnings: &mut Vec<Warning>,
    ) -> Result<()> {
        let (shared, varying) = std::mem::take(&mut self.fields);
        let is_wanted = |name: &String| {
            options.fields.iter().any(|key| key.ends_with(name.as_str()) || key.ends_with('*'))
        };
        if let Some(name) = varying.iter().find(|name| is_wanted(name)) {
            let cause = format!("its clips differ in the field \"{name}\", which cannot be pooled");
            return Err(Error::unsupported(cause).with_hint("leave it out of --with"));
        }
        let (wanted, others): (Vec<_>, Vec<_>) =
            shared.into_iter().partition(|own| is_wanted(&own.0));
        self.chunk.annotations.fields = wanted;
        let mut left_out: Vec<_> = others.iter().map(|(name, _)| name).chain(&varying).collect();
        left_out.sort();
        warnings.extend((!left_out.is_empty()).then(|| {
            let message = phrase!(
                "left out {}; --with keeps one that is the same for all clips of a video",
                some_quoted("field", &left_out)
            );
            Warning::new("unpooled-fields", message)
        }));
        Ok(())
    }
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
        for (flag, is_given) in [("ids", of_clips.ids.is_some()), ("sparse", of_clips.sparse)] {
            if is_given {
                return Err(Error::option(phrase!("--{} does not apply to videos", flag)));
            }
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
    /// `read` shows the clips to the [`Shared`], and is not called if the name decides.
    pub fn make<T>(
        &self,
        video: &Video,
        read: impl FnOnce(&mut Shared, &mut Vec<Warning>) -> Result<T>,
    ) -> Result<Made<(VideoRecord, T)>> {
        let mut warnings = Vec::new();
        let sources = Sources::single(Source::named(&video.name), 1);
        let annotations = Annotations { sources, ..Annotations::new(1) };
        let chunk = Chunk::new(Schema::fixed(Dtype::F64, [0]), Data::Counted(0), annotations);
        let mut record = VideoRecord { chunk, is_mixed: false, fields: Default::default() };
        // A list of labels may name the id that the clips have, which is known once they are read.
        let has_own_id = self.plan.options.id_key.is_some();
        let labels_by_name = self.plan.options.labels_by_name() && !has_own_id;
        if labels_by_name && !self.select(&mut record, &mut warnings)? {
            return Ok(Made { result: None, warnings });
        }
        let mut shared = Shared::default();
        let made = read(&mut shared, &mut warnings)?;
        // The video has an id of its own, so those of its clips are not missed.
        warnings
            .retain(|own| own.kind != "partial-annotations" || !own.message.contains("the ids"));
        let first = shared.first.unwrap_or_default();
        record.chunk.annotations.names = first.names;
        record.chunk.annotations.ids = first.ids.filter(|_| has_own_id);
        record.fields = (first.fields, shared.varying);
        if !labels_by_name {
            let unlabelled = shared.is_mixed.then(|| Labels::from_texts([gb::UNLABELLED]));
            record.is_mixed = shared.is_mixed && !self.plan.options.labels_by_name();
            record.chunk.schema.labelled = first.labels.is_some();
            record.chunk.annotations.labels = unlabelled.or(first.labels);
            record.chunk.annotations.target_type = first.target_type.filter(|_| !shared.is_mixed);
            record.chunk.annotations.classes = first.classes.filter(|_| !shared.is_mixed);
            if !self.select(&mut record, &mut warnings)? {
                return Ok(Made { result: None, warnings });
            }
        }
        record.chunk.annotations.ids.get_or_insert_with(|| vec![video.name.clone()]);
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

/// Hands on the records of videos. One whose clips have several labels is unlabelled. If all are
/// like that, the labels are about clips, as a writer's characters are, and the videos have none.
#[derive(Default)]
pub struct Labelling {
    /// The names of the videos whose clips have several labels.
    mixed: Vec<String>,
    /// The records so far, for as long as all are of such videos.
    waiting: Vec<Chunk>,
    has_handed_on: bool,
}

impl Labelling {
    /// Values that may wait for a video with a label.
    const MOST_WAITING: usize = 4 << 20;

    pub fn push(
        &mut self,
        record: VideoRecord,
        sink: impl FnMut(Chunk) -> Result<()>,
    ) -> Result<()> {
        let VideoRecord { chunk, is_mixed, .. } = record;
        let source = chunk.annotations.sources.first().filter(|_| is_mixed);
        self.mixed.extend(source.map(|own| own.name.clone()));
        let values = chunk.value_count().saturating_mul(self.waiting.len());
        self.waiting.push(chunk);
        self.has_handed_on |= !is_mixed || values > Self::MOST_WAITING;
        if self.has_handed_on { self.waiting.drain(..).try_for_each(sink) } else { Ok(()) }
    }

    pub fn finish(self, mut sink: impl FnMut(Chunk) -> Result<()>) -> Result<Option<Warning>> {
        for mut chunk in self.waiting {
            chunk.schema.labelled = false;
            chunk.annotations.labels = None;
            chunk.annotations.classes = None;
            sink(chunk)?;
        }
        Ok((!self.mixed.is_empty()).then(|| {
            let (count, names) = (counted(self.mixed.len(), "video"), listed(&self.mixed, 8));
            let message =
                format!("left {count} unlabelled whose clips have several labels: {names}");
            Warning::new("mixed-labels", message)
        }))
    }
}
