//! Random access to records that stay on disk.

mod indexer;
mod lasting;
mod storage;
mod videos;

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::indexer::Indexer;
use self::lasting::LastingCache;
use self::storage::Storage;
use self::videos::VideoClips;
use crate::base::error::{Error, Result, Warning};
use crate::base::options::ReadOptions;
use crate::base::values::{Dtype, Values};
use crate::engine::{Joiner, Mode, Plan};
use crate::records::{Annotations, Chunk, Data, Records, Schema};
use crate::source::Input;
use crate::transform::Transform;

/// An index of records, any of which can be read without the others.
///
/// Where a file's layout allows it, the index is made from its header and its labels, and records
/// are read in place. The others, such as those in a compressed archive or in text, are decoded
/// into one cache file. A serialised copy uses the same files; see [`reopen`](Self::reopen).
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
    if !has_pattern
        && (plan.selection.files.len() == 1 || format.parses || format.extension_is_layer)
    {
        return false;
    }
    // The matches of a pattern can be read in place only if they have one type.
    let type_of = |file| {
        let top = plan.top_of(file)?;
        Some((!has_pattern || top.any_rows.is_some()).then_some(top.schema.dtype))
    };
    let mut types = plan.files().into_iter().filter_map(type_of);
    types.next().is_some_and(|first| first.is_none() || types.any(|dtype| dtype != first))
}

type Made = Result<(Dataset, Vec<Warning>)>;

/// Takes the dataset from `cache_folder` if an earlier run left it there, and else has it made.
/// `how` is all that decides what it holds beside the inputs and options.
fn reused_or_made(
    (inputs, options): (Vec<Input>, &ReadOptions),
    (cache_folder, how): (Option<&Path>, Value),
    make: impl FnOnce(Vec<Input>) -> Made,
) -> Made {
    let lasting = cache_folder.and_then(|folder| LastingCache::of(folder, &inputs, options, how));
    let Some(lasting) = lasting else { return make(inputs) };
    if let Some((mut dataset, warnings)) = lasting.load() {
        if dataset.storage.lacks_plan() {
            dataset.storage.plan = Some(Arc::new(Plan::for_one_array(inputs, options)?));
        }
        return Ok((dataset, warnings));
    }
    let (mut dataset, warnings) = make(inputs)?;
    lasting.store(&mut dataset, &warnings)?;
    Ok((dataset, warnings))
}

impl ReadOptions {
    /// Indexes the inputs for random access. ///
    /// Text and compressed streams are first decoded into a cache. In `cache_folder` it stays, and
    /// serves later calls with the same inputs and options. By default it is a temporary file.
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
        let inputs = inputs.into_iter().map(Into::into).collect();
        let options = self.wanting_any_rows();
        reused_or_made((inputs, &options), (cache_folder, Value::Null), |inputs| {
            options.index(inputs, cache_folder)
        })
    }

    /// The same options, which ask for records in place unless all must be read anyway. A shard
    /// ends where a file's usual pieces do.
    fn wanting_any_rows(&self) -> Self {
        let wants_any_rows = self.shape.is_none() && !self.sparse && self.shard.is_none();
        Self { wants_any_rows, ..self.clone() }
    }

    fn index(&self, inputs: Vec<Input>, cache_folder: Option<&Path>) -> Made {
        let plan = Arc::new(Plan::for_one_array(inputs, self)?);
        // Records that are cut anew or made sparse do not start where the old ones did, and those of
        // several types have no one size. They go through the cache, as they are to be delivered.
        let is_converted = self.shape.is_some()
            || self.sparse
            || (self.dtype.is_some() && types_may_differ(&plan));
        let mut joiner = Joiner::new(&plan, if is_converted { Mode::Decode } else { Mode::Index })?;
        let mut indexer = Indexer::new(&plan, cache_folder);
        let mut annotations = Annotations::default();
        let mut schema = None;
        joiner.run(usize::MAX, None, |mut chunk, in_file| {
            indexer.add(&mut chunk, in_file)?;
            annotations.try_append(&chunk.annotations)?;
            schema.get_or_insert(chunk.schema);
            Ok(())
        })?;
        let schema = schema.expect("every file gives a chunk");
        let Self { dtype, resize, flatten, .. } = *self;
        let options =
            if is_converted { Delivery::default() } else { Delivery { dtype, resize, flatten } };
        options.transform().schema_after(&schema)?;
        let storage = indexer.finish()?;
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

    /// Labels, ids, sources and fields of all records.
    pub fn columns(&self) -> &Annotations {
        &self.annotations
    }

    /// Readies a deserialised copy. It takes hold of the cache, which it can then read even after
    /// the original has gone.
    ///
    /// The result is `false` if the dataset must be made again, and its inputs are as they were. That
    /// is so if the cache has gone, or if records are read through an open container, whose headers
    /// a copy does not have. A file that is needed and has changed is an error.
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
        let width = self.schema.width();
        let total = width.map_or_else(
            || records.iter().map(|&record| count(record)).sum(),
            |width| width.saturating_mul(records.len()),
        );
        let mut values = Values::zeros(dtype, total)?;
        let mut rest = values.as_bytes_mut();
        if width.is_none() || !self.storage.gather(records, rest) {
            for run in records.chunk_by(|&one, &next| width.is_some() && one + 1 == next) {
                let bytes = run.len() * count(run[0]) * dtype.size();
                self.storage.read(
                    run[0],
                    run.len(),
                    rest.split_off_mut(..bytes).unwrap_or_default(),
                )?;
            }
        }
        let Annotations { shapes, positions, .. } = &self.annotations;
        let annotations = Annotations {
            shapes: shapes.as_ref().map(|own| own.take(records.iter().copied())),
            positions: positions.as_ref().map(|own| own.take(records.iter().copied())),
            ..Annotations::new(records.len())
        };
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
