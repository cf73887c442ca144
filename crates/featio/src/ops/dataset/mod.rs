//! Random access to records that stay on disk.

mod storage;
mod videos;

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::storage::{Indexer, Storage};
use self::videos::VideoClips;
use crate::base::error::{Error, Result, Warning};
use crate::base::options::ReadOptions;
use crate::base::values::{Dtype, Values};
use crate::engine::{Joiner, Mode, Plan};
use crate::records::{Annotations, Chunk, Data, Records, Schema};
use crate::source::Input;
use crate::transform::Transform;

/// An index of records, any of which can be read with one system call.
///
/// Building it reads the inputs once. Records that lie plainly in a file are then read in place.
/// The others, such as those in a compressed archive or in text, are decoded into one cache file,
/// which goes when the dataset is dropped. A serialised copy uses the same files; see
/// [`reopen`](Self::reopen).
#[derive(Serialize, Deserialize)]
pub struct Dataset {
    /// The records as they are stored, before `options` casts or resizes them.
    schema: Schema,
    #[serde(alias = "columns")]
    annotations: Annotations,
    options: Delivery,
    /// If each record is a whole video: the stored clips that form it.
    #[serde(default)]
    videos: Option<Vec<VideoClips>>,
    #[serde(flatten)]
    storage: Storage,
}

/// The options that can wait until a record is asked for. Earlier releases stored all options here,
/// so fields that are unknown are ignored.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Delivery {
    dtype: Option<Dtype>,
    resize: Option<usize>,
    flatten: bool,
}

impl Delivery {
    fn transform(&self) -> Transform {
        let Self { dtype, resize, flatten } = *self;
        Transform::of_values(&ReadOptions { dtype, resize, flatten, ..ReadOptions::new() })
    }
}

/// Whether the files store several types, or a pattern may match arrays that do.
fn types_may_differ(plan: &Plan) -> bool {
    let has_pattern = plan.options.key.as_ref().is_some_and(|key| key.contains('*'));
    let format = plan.file(0).format;
    if has_pattern || plan.selection.files.len() == 1 || format.parses || format.extension_is_layer
    {
        return has_pattern;
    }
    let mut types =
        plan.files().into_iter().filter_map(|file| Some(plan.top_of(file)?.schema.dtype));
    types.next().is_some_and(|first| types.any(|dtype| dtype != first))
}

impl ReadOptions {
    /// Indexes the inputs for random access. The cache, if one is needed, goes into `cache_folder`
    /// or else the system's temporary folder.
    ///
    /// ```
    /// use featio::{Input, ReadOptions};
    ///
    /// let table = Input::from_reader("table.txt", &b"1 2\n3 4\n5 6\n"[..]);
    /// let (dataset, _warnings) = ReadOptions::new().dataset([table], None)?;
    /// assert_eq!(dataset.len(), 3);
    /// assert_eq!(dataset.get(&[2, 0])?.as_slice::<f64>(), Some(&[5.0, 6.0, 1.0, 2.0][..]));
    /// # Ok::<(), featio::Error>(())
    /// ```
    pub fn dataset(
        &self,
        inputs: impl IntoIterator<Item = impl Into<Input>>,
        cache_folder: Option<&Path>,
    ) -> Result<(Dataset, Vec<Warning>)> {
        let plan = Arc::new(Plan::for_one_array(inputs, self)?);
        // Records that are cut anew do not start where the old ones did, and those of several types
        // have no one size. Either go through the cache, as they are to be delivered.
        let is_converted =
            self.shape.is_some() || (self.dtype.is_some() && types_may_differ(&plan));
        let mut joiner = Joiner::new(&plan, if is_converted { Mode::Decode } else { Mode::Index })?;
        let mut indexer = Indexer::new(cache_folder);
        let mut annotations = Annotations::default();
        let mut schema = None;
        joiner.run(usize::MAX, None, |chunk, in_file| {
            indexer.add(&chunk, in_file)?;
            annotations.try_append(&chunk.annotations)?;
            schema.get_or_insert(chunk.schema);
            Ok(())
        })?;
        let schema = schema.expect("every file gives a chunk");
        let Self { dtype, resize, flatten, .. } = *self;
        let options =
            if is_converted { Delivery::default() } else { Delivery { dtype, resize, flatten } };
        options.transform().schema_after(&schema)?;
        let storage = indexer.finish(plan.input_paths())?;
        Ok((Dataset::new(schema, annotations, options, storage), joiner.take_warnings()))
    }
}

impl Dataset {
    fn new(
        schema: Schema,
        mut annotations: Annotations,
        options: Delivery,
        storage: Storage,
    ) -> Self {
        annotations.classes = annotations.class_table();
        Self { schema, annotations, options, videos: None, storage }
    }

    /// The number of records.
    pub fn len(&self) -> usize {
        self.annotations.len
    }

    /// Whether there are no records.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Labels, sources and frames of all records.
    pub fn columns(&self) -> &Annotations {
        &self.annotations
    }

    /// Readies a deserialised copy. It takes hold of the cache, which it can then read even after
    /// the original has gone.
    ///
    /// The result is `false` if the cache has gone already but its inputs are as they were, so
    /// that the dataset can be made again. A file that is needed and has changed is an error.
    pub fn reopen(&self) -> Result<bool> {
        self.storage.reopen()
    }

    /// Reads some records. Their columns have only their shapes; see [`columns`](Self::columns)
    /// for the rest.
    pub fn get(&self, records: &[usize]) -> Result<Records> {
        if let Some(record) = records.iter().find(|&&record| record >= self.len()) {
            return Err(Error::option(format!("there is no record {record} among {}", self.len())));
        }
        if let Some(videos) = &self.videos {
            return self.get_videos(records.iter().map(|&record| &videos[record]));
        }
        let dtype = self.schema.dtype;
        let count = |record: usize| self.schema.values_in(&self.annotations, record..record + 1);
        let mut values = Values::zeros(dtype, records.iter().map(|&record| count(record)).sum())?;
        let mut rest = values.as_bytes_mut();
        for &record in records {
            let into = rest.split_off_mut(..count(record) * dtype.size()).unwrap_or_default();
            self.storage.read(record, 1, into)?;
        }
        let shapes =
            self.annotations.shapes.as_ref().map(|shapes| shapes.take(records.iter().copied()));
        let annotations = Annotations { shapes, ..Annotations::new(records.len()) };
        let chunk =
            Chunk::new(self.schema.clone().labelled(false), Data::Owned(values), annotations);
        self.converted(chunk, records.first().map_or(0, |&record| record as u64))
    }

    /// Resizes, casts and flattens stored records. `first_record` is for messages.
    fn converted(&self, mut chunk: Chunk, first_record: u64) -> Result<Records> {
        self.options.transform().convert(&mut chunk, first_record)?;
        let warnings = chunk.tally.summary().collect();
        Ok(Records { warnings, ..chunk.into_records()? })
    }
}
