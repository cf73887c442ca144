//! Reading into memory, at once or batch by batch.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::base::error::{Error, Result, Warning};
use crate::base::options::ReadOptions;
use crate::base::parallel::thread_count;
use crate::base::values::Values;
use crate::engine::{Decoding, Joiner, Mode, Outcome, Plan, SharedArray};
use crate::records::RecordQueue;
use crate::records::{Annotations, Chunk, Records};
use crate::source::Input;

/// Reads a file, a folder or an archive with the default options.
///
/// ```
/// let table = featio::Input::from_reader("table.txt", &b"1 2 3\n4 5 6\n"[..]);
/// let records = featio::read(table)?;
/// assert_eq!(records.shape(), [2, 3]);
/// # Ok::<(), featio::Error>(())
/// ```
pub fn read(input: impl Into<Input>) -> Result<Records> {
    ReadOptions::new().read([input])
}

/// If the files together are over the memory limit, their headers may show at once that the result
/// would be too. Text has no header to ask.
fn refuse_early(plan: &Arc<Plan>) -> Result<()> {
    let limits = plan.options.limits;
    let may_shrink = plan.file(0).format.parses
        || !plan.transform.keeps_all()
        || plan.options.rows.is_some()
        || plan.options.resize.is_some();
    if may_shrink
        || plan.selection.files.len() < 2
        || limits.check_memory(plan.total_bytes()).is_ok()
    {
        return Ok(());
    }
    plan.keep_streams(&plan.files());
    let mut bytes = 0u64;
    let add = |outcome: Outcome| {
        let size = outcome
            .result
            .map_or(0, |chunk| chunk.value_count().saturating_mul(chunk.schema.dtype.size()));
        bytes = bytes.saturating_add(size as u64);
        limits.check_memory(bytes).map_err(|error| error.in_file(&plan.selection.listing.first))
    };
    Decoding::new(plan, plan.files(), Mode::Skim).run_all(add).map(drop)
}

impl ReadOptions {
    /// Reads all inputs into one array.
    pub fn read(&self, inputs: impl IntoIterator<Item = impl Into<Input>>) -> Result<Records> {
        let plan = Plan::unmeasured(inputs, self)?.of_one_array()?;
        if let Some(records) = plan.read_alike()? {
            return Ok(records);
        }
        let plan = Arc::new(plan.for_one_result().measured()?);
        refuse_early(&plan)?;
        let mut joiner = Joiner::new(&plan, Mode::Decode)?;
        if self.rows.is_some() {
            return self.read_range(joiner);
        }
        let share = plan.total_bytes() / self.shard.map_or(1, |shard| shard.count);
        let array = SharedArray::new(share, plan.options.holds_all, self.limits);
        let mut schema = None;
        let mut annotations = Annotations::default();
        joiner.run(usize::MAX, Some(&array), |chunk, _| {
            annotations.try_append(&chunk.annotations)?;
            schema.get_or_insert(chunk.schema);
            Ok(())
        })?;
        let schema = schema.expect("every file gives a chunk");
        let values = array.into_values().unwrap_or_else(|| Values::new(schema.dtype));
        Ok(Records { schema, values, annotations, warnings: joiner.take_warnings() })
    }

    /// Which values belong to a range of records is known only in order, so one thread gathers them.
    fn read_range(&self, joiner: Joiner) -> Result<Records> {
        let mut queue: Option<RecordQueue> = None;
        let warnings = joiner.run_all(|chunk| {
            let queue = queue.get_or_insert_with(|| RecordQueue::new(&chunk.schema));
            self.limits.check_memory(queue.bytes() as u64)?;
            queue.push(&chunk)
        })?;
        Ok(Records { warnings, ..queue.expect("every file gives a chunk").into_records() })
    }

    /// Reads `size` records at a time, in bounded memory.
    ///
    /// ```
    /// let table = featio::Input::from_reader("table.csv", &b"1,2\n3,\n5,6\n"[..]);
    /// let mut lengths = Vec::new();
    /// let mut warnings = Vec::new();
    /// for batch in featio::ReadOptions::new().batches([table], 2)? {
    ///     let batch = batch?;
    ///     lengths.push(batch.len());
    ///     warnings.extend(batch.warnings().iter().map(ToString::to_string));
    /// }
    /// assert_eq!(lengths, [2, 1]);
    /// assert!(warnings[0].contains("1 missing value"));
    /// # Ok::<(), featio::Error>(())
    /// ```
    pub fn batches(
        &self,
        inputs: impl IntoIterator<Item = impl Into<Input>>,
        size: usize,
    ) -> Result<Batches> {
        if size == 0 {
            return Err(Error::option("a batch holds at least one record"));
        }
        Batches::new(&Arc::new(Plan::for_one_array(inputs, self)?), size)
    }
}

/// Joined records whose chunks are asked for one at a time.
pub(crate) struct Chunks {
    joiner: Joiner,
    ready: VecDeque<Chunk>,
    /// What follows the ready chunks: the end, or an error.
    end: Option<Result<()>>,
    /// Tasks for the next round. It starts small, for callers that want only the first records.
    round: usize,
    most: usize,
}

impl Chunks {
    pub fn new(plan: &Arc<Plan>) -> Result<Self> {
        let most = (8 * thread_count(plan.options.threads)).min(64);
        Ok(Self {
            joiner: Joiner::new(plan, Mode::Decode)?,
            ready: VecDeque::new(),
            end: None,
            round: 1,
            most,
        })
    }

    fn decode_more(&mut self) {
        while self.ready.is_empty() && self.end.is_none() {
            let ran = self.joiner.run(self.round, None, |chunk, _| {
                self.ready.push_back(chunk);
                Ok(())
            });
            self.end = ran.map(|over| over.then_some(())).transpose();
            self.round = (self.round * 2).min(self.most);
        }
    }

    /// Whether the next call gives an error. The records before an error are delivered first.
    fn fails_next(&mut self) -> bool {
        self.decode_more();
        self.ready.is_empty() && matches!(self.end, Some(Err(_)))
    }

    pub fn next(&mut self) -> Result<Option<Chunk>> {
        self.decode_more();
        match self.ready.pop_front() {
            Some(chunk) => Ok(Some(chunk)),
            None => self.end.replace(Ok(())).unwrap_or(Ok(())).map(|()| None),
        }
    }

    pub fn take_warnings(&mut self) -> Vec<Warning> {
        self.joiner.take_warnings()
    }
}

/// An iterator of [`Records`]. Each has the sources of its own records; label ids agree between
/// batches only if the options fix the classes.
pub struct Batches {
    chunks: Chunks,
    queue: Option<RecordQueue>,
    size: usize,
    /// Warnings that were given with a batch, and not yet by `take_warnings`.
    given: Vec<Warning>,
}

impl Batches {
    pub(crate) fn new(plan: &Arc<Plan>, size: usize) -> Result<Self> {
        Ok(Self { chunks: Chunks::new(plan)?, queue: None, size, given: Vec::new() })
    }

    /// The warnings that came up since the last call. The batches carry the same ones, so this is
    /// needed only for an input without records.
    pub fn take_warnings(&mut self) -> Vec<Warning> {
        self.given.extend(self.chunks.take_warnings());
        std::mem::take(&mut self.given)
    }

    fn fill(&mut self) -> Result<Option<Records>> {
        // Looking one record further shows which batch is the last, and so gets the last warnings.
        while self.queue.as_ref().is_none_or(|queue| queue.len() <= self.size) {
            let is_full = self.queue.as_ref().is_some_and(|queue| queue.len() == self.size);
            if is_full && self.chunks.fails_next() {
                break;
            }
            let Some(chunk) = self.chunks.next()? else { break };
            self.queue.get_or_insert_with(|| RecordQueue::new(&chunk.schema)).push(&chunk)?;
        }
        let queue = self.queue.as_mut().filter(|queue| queue.len() > 0);
        let batch = queue.map(|queue| queue.take(queue.len().min(self.size))).transpose()?;
        Ok(batch.map(|batch| {
            let warnings = self.chunks.take_warnings();
            self.given.extend(warnings.iter().cloned());
            Records { warnings, ..batch }
        }))
    }
}

impl Iterator for Batches {
    type Item = Result<Records>;

    fn next(&mut self) -> Option<Result<Records>> {
        self.fill().inspect_err(|_| self.queue = None).transpose()
    }
}
