//! A short cut for many small files of one size and one header, such as the clips of a layer.
//!
//! The first file is decoded as usual. If its values are simply the bytes after its header, the
//! same holds for every file with that header and size, so each needs one `open` and one read,
//! straight into the result. Any other file ends the attempt, and the usual way then reads or
//! refuses it.

use std::fs::File;
use std::io::{IoSliceMut, Read};
use std::ops::Range;
use std::sync::Arc;

use super::shared_array::LONG_CLAIM;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::pages::ask_for_huge_pages;
use crate::base::parallel;
use crate::base::values::Values;
use crate::engine::{Mode, PIECE, Plan};
use crate::records::{
    Annotations, Chunk, Data, FRAMES, Header, Records, Schema, SmallArray, Source,
};
use crate::source::Entry;

/// Fewer files gain nothing.
const FEWEST: usize = 8;
const FILES_PER_TASK: usize = 256;

/// What the first file has shown.
struct Model {
    /// Every byte before the values.
    head: Vec<u8>,
    header: Header,
    schema: Schema,
    records: usize,
    /// Whether each file is one record, whose id is the file's name.
    has_ids: bool,
    /// The bytes of the values.
    len: usize,
}

fn unlike() -> Error {
    Error::unsupported("the files are not alike")
}

impl Model {
    fn of(plan: &Plan) -> Option<Self> {
        let mut reader = plan.file(0).entry.open(&plan.options.limits).ok()?;
        let size = reader.size().filter(|&size| size <= PIECE as u64)? as usize;
        let mut head = reader.peek(size).ok()?.to_vec();
        let (_, mut scan) = plan.scan(0, Mode::Decode, &mut reader).ok()?;
        let piece = (scan.cutter)(&mut reader).ok()??;
        head.truncate(piece.bytes.on_disk()?.1 as usize);
        let chunk = piece.run().ok()?;
        let len = size - head.len();
        let as_stored = matches!(&chunk.data, Data::Spans(_, spans) if spans.len() == 1 && spans[0] == (0..len));
        let uncast = plan.options.dtype.is_none_or(|dtype| dtype == chunk.schema.dtype);
        (as_stored && uncast && len > 0 && scan.warnings.is_empty()).then_some(Self {
            head,
            header: scan.header,
            schema: chunk.schema,
            records: chunk.annotations.len,
            has_ids: chunk.annotations.ids.is_some(),
            len,
        })
    }

    fn read_file(&self, entry: &Entry, head: &mut [u8], values: &mut [u8]) -> Option<()> {
        let mut file = File::open(entry.plain_path()?).ok()?;
        // A longer file would fill the byte beyond.
        let mut beyond = [0];
        let mut parts = [&mut *head, values, &mut beyond].map(IoSliceMut::new);
        let count = file.read_vectored(&mut parts).ok()?;
        (count == self.head.len() + self.len && *head == self.head).then_some(())
    }

    /// Reads some files into `into`, and gives the rest of what is known of their records.
    fn read_files(&self, plan: &Plan, files: Range<usize>, into: &mut [u8]) -> Result<Chunk> {
        let values = Data::Counted(into.len() / self.schema.dtype.size());
        let mut annotations = Annotations::new(files.len() * self.records);
        let mut head = self.head.clone();
        for (file, values) in files.clone().zip(into.chunks_exact_mut(self.len)) {
            let entry = &plan.file(file).entry;
            self.read_file(entry, &mut head, values).ok_or_else(unlike)?;
            let source = Source { name: entry.name.clone(), header: self.header.clone() };
            annotations.sources.push(&Arc::new(source), self.records);
        }
        let ids = files
            .clone()
            .map(|file| plan.vector_id(file).filter(|_| self.has_ids).map(str::to_owned));
        annotations.ids = ids.collect();
        let frames =
            files.flat_map(|file| std::iter::repeat_n(plan.file(file).frame(), self.records));
        if let Some(frames) = frames.collect() {
            annotations.set_field(FRAMES, SmallArray::list(frames));
        }
        let mut chunk = Chunk::new(self.schema.clone(), values, annotations);
        plan.transform.select(&mut chunk)?;
        plan.transform.convert(&mut chunk, 0)?;
        Ok(chunk)
    }

    fn read_all(&self, plan: &Plan) -> Result<Records> {
        let total = self.len.saturating_mul(plan.selection.files.len());
        plan.options.limits.check_memory(total as u64)?;
        let mut values = Values::zeros(self.schema.dtype, total / self.schema.dtype.size())?;
        ask_for_huge_pages(&values);
        let step = (LONG_CLAIM / self.len).min(FILES_PER_TASK);
        let work = |task: usize, into: &mut [u8]| {
            self.read_files(plan, task * step..task * step + into.len() / self.len, into)
        };
        let mut schema = self.schema.clone();
        let mut annotations = Annotations::default();
        let tasks = values.as_bytes_mut().chunks_mut(step * self.len);
        parallel::ordered(
            plan.options.threads,
            tasks,
            |_| 0,
            work,
            |chunk| {
                let chunk = chunk?;
                annotations.try_append(&chunk.annotations)?;
                schema = chunk.schema;
                plan.options
                    .report((annotations.len / self.records * self.len) as u64, total as u64)
            },
        )?;
        Ok(Records { schema, values, annotations, warnings: plan.warnings() })
    }
}

impl Plan {
    /// All records, if the files are alike. The plan need not be measured.
    pub fn read_alike(&self) -> Result<Option<Records>> {
        let files = &self.selection.files;
        let options = &self.options;
        let all_as_they_are = options.shard.is_none()
            && options.rows.is_none()
            && options.labels.is_none()
            && options.ids.is_none()
            && !options.sparse
            && !options.transpose
            && options.shape.is_none()
            && options.classes.is_none()
            && options.resize.is_none();
        let is_plain = |file: &crate::select::DataFile| {
            std::ptr::eq(file.format, files[0].format) && file.entry.plain_path().is_some()
        };
        // Elsewhere a read into several buffers fills only the first.
        let worth_trying = cfg!(unix)
            && files.len() >= FEWEST
            && files[0].format.values_need_no_checks
            && all_as_they_are
            && files.iter().all(is_plain);
        match worth_trying.then(|| Model::of(self)).flatten().map(|model| model.read_all(self)) {
            Some(Err(error)) if error.kind() == ErrorKind::Interrupted => Err(error),
            read => Ok(read.and_then(Result::ok)),
        }
    }
}
