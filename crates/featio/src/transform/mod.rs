//! What happens to records between decoding and delivery.

mod label_list;
mod resample;
mod reshape;
pub(crate) mod resize;
mod rows;
mod sparse;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use regex::Regex;

pub(crate) use self::label_list::LabelList;
pub(crate) use self::reshape::Reshape;
pub(crate) use self::rows::{RowRange, Unwanted};
use crate::base::error::{Error, Result, Warning};
use crate::base::options::ReadOptions;
use crate::base::values::Dtype;
use crate::records::{Chunk, Classes, Labels, Schema, Shape, Sources, Table};

/// The steps that need no other chunk, so that any thread can take them.
#[derive(Clone, Default)]
pub(crate) struct Transform {
    label_regex: Option<Regex>,
    label_list: Option<Arc<LabelList>>,
    /// The path of the folder that sources are named from.
    root: String,
    pub classes: Option<Classes>,
    classes_met: Arc<ClassesMet>,
    resize: Option<usize>,
    dtype: Option<Dtype>,
    flatten: bool,
    sparse: bool,
    /// The width that `--shape` states for sparse records.
    sparse_width: Option<usize>,
}

/// What the class list has done to the records so far, on any thread.
#[derive(Default)]
struct ClassesMet {
    kept_any: AtomicBool,
    /// A label that is not among the classes.
    outsider: OnceLock<String>,
}

impl Transform {
    /// The two lists are those that the options name, already loaded.
    pub fn new(
        options: &ReadOptions,
        classes: Option<Classes>,
        label_list: Option<LabelList>,
    ) -> Result<Self> {
        let regex = |pattern: &str| {
            Regex::new(pattern).map_err(|error| {
                let cause = error.to_string();
                let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
                Error::option(phrase!("[--label-regex {}]: {}", pattern, cause))
            })
        };
        if options.resize.is_some_and(|side| !(1..=4096).contains(&side)) {
            return Err(Error::option("--resize takes a side from 1 to 4096"));
        }
        if options.sparse && !matches!(options.shape.as_deref(), None | Some([-1, 1..=i64::MAX])) {
            return Err(Error::option(
                "beside --sparse, --shape can only state the width, as in [--shape -1,100]",
            ));
        }
        if options.labels.is_some() && options.label_regex.is_some() {
            return Err(Error::option("--labels and --label-regex exclude each other"));
        }
        Ok(Self {
            label_regex: options.label_regex.as_deref().map(regex).transpose()?,
            classes,
            label_list: label_list.map(Arc::new),
            ..Self::of_values(options)
        })
    }

    /// The steps of [`convert`](Self::convert) alone.
    pub fn of_values(options: &ReadOptions) -> Self {
        Self {
            resize: options.resize,
            dtype: options.dtype,
            flatten: options.flatten,
            sparse: options.sparse,
            sparse_width: options
                .shape
                .as_ref()
                .and_then(|shape| shape.get(1))
                .map(|&width| width as usize),
            ..Self::default()
        }
    }

    /// The schema that records of `schema` will have.
    pub fn schema_after(&self, schema: &Schema) -> Result<Schema> {
        let mut chunk = Chunk::empty(schema.clone());
        self.select(&mut chunk)?;
        self.convert(&mut chunk, 0)?;
        Ok(chunk.schema)
    }

    /// Lets the names in the list of labels reach into the folder that sources are named from.
    #[must_use]
    pub fn below(self, root: impl FnOnce() -> String) -> Self {
        Self { root: self.label_list.as_ref().map(|_| root()).unwrap_or_default(), ..self }
    }

    /// Whether every record is kept, so that a header's count holds for the result.
    pub fn keeps_all(&self) -> bool {
        self.classes.is_none() && self.label_list.is_none()
    }

    fn path_of(&self, source: &str) -> String {
        format!("{}/{source}", self.root)
    }

    /// Whether there is a list of labels that names any of these sources, each of which comes with
    /// whether it has frames. One that names none may name ids instead.
    pub fn lists_any<'a>(&self, sources: impl Iterator<Item = (&'a str, bool)>) -> bool {
        let paths = sources.map(|(source, has_frames)| (self.path_of(source), has_frames));
        self.label_list.as_ref().is_some_and(|list| list.names_any(paths))
    }

    fn listed_label<'a>(
        &self,
        list: &'a LabelList,
        source: &str,
        has_frames: bool,
    ) -> Option<&'a str> {
        let label = list.label(&self.path_of(source), has_frames);
        if label.is_none() {
            list.note_unlisted(source, has_frames);
        }
        label
    }

    /// Whether there is a list of labels that lacks this source, which then need not be read.
    pub fn leaves_out(&self, source: &str, has_frames: bool) -> bool {
        self.label_list
            .as_ref()
            .is_some_and(|list| self.listed_label(list, source, has_frames).is_none())
    }

    /// What the lists of labels and classes have to say at the end of a run, which `saw_all` sources or only some.
    pub fn closing_warnings(&self, saw_all: bool) -> Result<Vec<Warning>> {
        let kept_none = saw_all && !self.classes_met.kept_any.load(Ordering::Relaxed);
        if let (true, Some(classes), Some(label)) =
            (kept_none, &self.classes, self.classes_met.outsider.get())
        {
            return Err(Error::not_found(phrase!(
                "no label is among --classes: the list begins with \"{}\", and a record has \"{}\"",
                classes[0],
                label
            )));
        }
        self.label_list.as_ref().map_or(Ok(Vec::new()), |list| list.warnings(saw_all))
    }

    /// Labels the records whose id or source is listed, and drops the others.
    fn label_from_list(&self, list: &LabelList, chunk: &mut Chunk) -> Result<()> {
        let has_frames = chunk.annotations.frames().is_some();
        let mut texts = Vec::new();
        let mut kept = Vec::new();
        let mut sources = Sources::default();
        for (source, records) in chunk.annotations.sources.runs() {
            let before = kept.len();
            let is_listed = match chunk.annotations.ids().filter(|_| !records.is_empty()) {
                Some(ids) => {
                    let of_source = || list.label(&self.path_of(&source.name), has_frames);
                    for record in records {
                        match list.label_of_id(&ids[record]).or_else(of_source) {
                            Some(label) => {
                                texts.push(label);
                                kept.push(record);
                            }
                            None => list.note_unlisted_id(&ids[record]),
                        }
                    }
                    kept.len() > before
                }
                None => self.listed_label(list, &source.name, has_frames).is_some_and(|label| {
                    texts.extend(std::iter::repeat_n(label, records.len()));
                    kept.extend(records);
                    true
                }),
            };
            if is_listed {
                sources.push(source, kept.len() - before);
            }
        }
        if kept.len() < chunk.annotations.len {
            chunk.keep(&kept)?;
        }
        chunk.annotations.sources = sources;
        set_labels(chunk, Labels::from_texts(texts));
        Ok(())
    }

    /// Labels the records by their source's name, and keeps those of the wanted classes.
    pub fn select(&self, chunk: &mut Chunk) -> Result<()> {
        if let Some(list) = &self.label_list {
            self.label_from_list(list, chunk)?;
        }
        if let Some(regex) = &self.label_regex {
            label_by_regex(regex, chunk)?;
        }
        self.classes
            .as_ref()
            .map_or(Ok(()), |classes| keep_classes(classes, &self.classes_met, chunk))
    }

    /// Resizes, casts, flattens and makes sparse. `first_record` is the chunk's position in its file.
    pub fn convert(&self, chunk: &mut Chunk, first_record: u64) -> Result<()> {
        if let Some(side) = self.resize {
            resize::resize(chunk, side)?;
        }
        if let Some(dtype) = self.dtype {
            chunk.cast(dtype, first_record)?;
        }
        if self.flatten && chunk.schema.sparse_width().is_none() {
            chunk.schema.shape =
                chunk.schema.width().map_or(Shape::Varying(1), |w| Shape::Fixed(vec![w]));
            if let Some(shapes) = &mut chunk.annotations.shapes {
                let cells =
                    (0..chunk.annotations.len).map(|record| shapes.size(record) as i64).collect();
                *shapes = Table { width: 1, cells };
            }
        }
        if self.sparse { sparse::make_sparse(chunk, self.sparse_width) } else { Ok(()) }
    }
}

fn set_labels(chunk: &mut Chunk, labels: Labels) {
    chunk.annotations.labels = Some(labels);
    chunk.annotations.classes = None;
    chunk.annotations.target_type = None;
    chunk.schema.labelled = true;
}

fn label_by_regex(regex: &Regex, chunk: &mut Chunk) -> Result<()> {
    let mut texts = Vec::with_capacity(chunk.annotations.len);
    for (source, records) in chunk.annotations.sources.runs().filter(|(_, run)| !run.is_empty()) {
        let groups = regex.captures(&source.name);
        let label =
            groups.and_then(|groups| groups.iter().skip(1).flatten().next().or(groups.get(0)));
        let label = label.ok_or_else(|| {
            Error::corrupt(phrase!("[--label-regex {}] does not match \"{}\"", regex, source.name))
        })?;
        texts.extend(std::iter::repeat_n(label.as_str(), records.len()));
    }
    set_labels(chunk, Labels::from_texts(texts));
    Ok(())
}

fn keep_classes(classes: &Classes, met: &ClassesMet, chunk: &mut Chunk) -> Result<()> {
    let labels = chunk.annotations.labels.as_ref().ok_or_else(|| {
        Error::option("--classes needs labels, and these records have none").with_hint(
            "give them labels with --label-column, --label-key, --label-regex or --labels",
        )
    })?;
    let ids = labels.ids(classes);
    let kept: Vec<_> = (0..ids.len()).filter(|&record| ids[record] >= 0).collect();
    met.kept_any.fetch_or(!kept.is_empty(), Ordering::Relaxed);
    if let Some(record) = ids.iter().position(|&id| id < 0) {
        met.outsider.get_or_init(|| labels.text(record).into_owned());
    }
    chunk.tally.left_out += (ids.len() - kept.len()) as u64;
    if kept.len() < ids.len() {
        chunk.keep(&kept)?;
    }
    chunk.annotations.classes = Some(classes.clone());
    Ok(())
}
