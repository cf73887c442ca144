//! Cutting files into tasks, and carrying one out.

use std::cmp::Ordering;
use std::iter::Peekable;
use std::sync::Arc;

use super::Plan;
use super::fill::ExpectedSize;
use crate::base::error::{Result, Warning};
use crate::format::{Cutter, Piece};
use crate::records::{Chunk, ColumnNames, Columns, Data, Schema, Source, Sources};
use crate::source::{Disk, Reader};

/// A zip member up to this size is inflated whole by one thread, so that many inflate at once.
const WHOLE_MEMBER: u64 = 6 << 20;
/// Only gzip data under another name gets past this in a file that one thread takes whole.
const MOST_AT_ONCE: u64 = 32 << 20;
const FILES_PER_TASK: usize = 64;

/// How much of each file a pass needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Decode,
    /// Like `Decode`, for whole files even if a shard is wanted.
    Verify,
    /// Like `Decode`, going on after bad lines.
    Check,
    /// Like `Decode`, without casting or resizing binary records, which then still point into files.
    Index,
    /// Only counts and shapes: values are left unread where that is possible.
    Skim,
}

/// A chunk of one file, or why there is none.
pub struct Outcome {
    pub file: usize,
    /// How far into all files the work has come.
    pub position: u64,
    /// Where the bytes that the chunk points into start, if they lie plainly in a file.
    pub origin: Option<(Arc<Disk>, u64)>,
    /// False once pieces of the file were passed over, so that its lines cannot be counted.
    pub from_top: bool,
    /// With a file's first chunk: the records that its header promises.
    pub promised: u64,
    pub result: Result<Chunk>,
}

/// A piece with its place in the plan.
pub struct FilePiece {
    piece: Piece,
    pub file: usize,
    source: Option<Arc<Source>>,
    names: Option<ColumnNames>,
    first_record: u64,
    position: u64,
    from_top: bool,
    pub promised: u64,
    /// For a piece that is still on disk: its values, if that is known.
    pub yields: Option<ExpectedSize>,
    /// Whether the piece's chunk is final as it is.
    counted: bool,
    warnings: Vec<Warning>,
}

pub enum Task {
    /// Small files, each opened, read and decoded by the thread that gets them.
    Files(Vec<usize>, usize),
    Piece(Box<FilePiece>),
    Failed(usize, crate::Error),
}

/// A file that is being cut.
struct Open {
    file: usize,
    reader: Reader,
    cutter: Cutter,
    schema: Schema,
    /// What one record gives, if all give the same.
    record: Option<ExpectedSize>,
    source: Option<Arc<Source>>,
    names: Option<ColumnNames>,
    /// The file's records, or else its bytes: the unit in which a piece's position is known.
    count: Option<u64>,
    size: Option<u64>,
    warnings: Vec<Warning>,
    records: u64,
    from_top: bool,
    gave_any: bool,
    ended: bool,
}

impl Open {
    fn new(plan: &Plan, file: usize, mode: Mode, mut reader: Reader) -> Result<Self> {
        let is_long = reader.size().is_some_and(|size| size > plan.piece_bytes() as u64);
        let scan = plan.scan(file, mode, &mut reader)?;
        let source = Source { name: plan.file(file).entry.name.clone(), header: scan.header };
        let record = is_long.then(|| ExpectedSize::of_record(plan, &scan.schema)).flatten();
        Ok(Self {
            file,
            record,
            size: reader.size(),
            reader,
            cutter: scan.cutter,
            schema: scan.schema,
            source: (!scan.has_sources).then(|| Arc::new(source)),
            names: scan.names,
            count: scan.count,
            warnings: scan.warnings,
            records: 0,
            from_top: true,
            gave_any: false,
            ended: false,
        })
    }

    fn position(&self, plan: &Plan) -> u64 {
        let (start, span) =
            (plan.starts[self.file], plan.end_of(self.file) - plan.starts[self.file]);
        let (done, all) = match (self.count, self.size) {
            (Some(count), _) => (self.records, count),
            (None, Some(size)) => (self.reader.position(), size),
            (None, None) => (0, 1),
        };
        start
            + ((u128::from(span) * u128::from(done) / u128::from(all.max(1))) as u64).min(span - 1)
    }

    /// Stands in for `records` records whose values nobody needs.
    fn blank(&self, plan: &Plan, records: usize) -> Result<Piece> {
        let schema = plan.transform.schema_after(&self.schema)?;
        let values = records.saturating_mul(schema.width().unwrap_or(0));
        let chunk = Chunk::new(schema, Data::Counted(values), Columns::new(records));
        Ok(Piece { weight: 0, ..Piece::ready(chunk) })
    }

    fn next(&mut self, plan: &Plan, mode: Mode) -> Result<Option<FilePiece>> {
        let skim =
            mode == Mode::Skim && self.schema.width().is_some() && plan.transform.classes.is_none();
        let sharded = plan.options.shard.is_some() && mode != Mode::Verify;
        while !self.ended {
            let (position, first_record) = (self.position(plan), self.records);
            let against = if sharded { plan.against_shard(position) } else { Ordering::Equal };
            if let Some(count) = self.count.filter(|_| skim && !sharded) {
                self.ended = true;
                return Ok(Some(self.job(
                    plan,
                    self.blank(plan, count as usize)?,
                    0,
                    position,
                    true,
                )));
            }
            // One piece past the shard is still cut: if there is none, that checks the file's end.
            let Some(piece) = (self.cutter)(&mut self.reader)?.filter(|_| against.is_le()) else {
                break;
            };
            self.records += piece.records.unwrap_or(0) as u64;
            match piece.records {
                _ if against.is_lt() => self.from_top = false,
                Some(records) if skim => {
                    return Ok(Some(self.job(
                        plan,
                        self.blank(plan, records)?,
                        first_record,
                        position,
                        true,
                    )));
                }
                _ => return Ok(Some(self.job(plan, piece, first_record, position, false))),
            }
        }
        self.ended = true;
        let empty = |open: &Self| Piece::ready(Chunk::empty(open.schema.clone()));
        Ok((!self.gave_any).then(|| self.job(plan, empty(self), 0, self.position(plan), false)))
    }

    fn job(
        &mut self,
        plan: &Plan,
        piece: Piece,
        first_record: u64,
        position: u64,
        counted: bool,
    ) -> FilePiece {
        let is_all_wanted = plan.options.shard.is_none() && plan.transform.classes.is_none();
        let promised = self.count.filter(|_| is_all_wanted && !self.gave_any).unwrap_or(0);
        let unread =
            piece.records.filter(|_| piece.bytes.on_disk().is_some() && piece.bytes.len() > 0);
        let yields =
            self.record.zip(unread).map(|(record, records)| ExpectedSize { records, ..record });
        self.gave_any = true;
        let (file, source, from_top) = (self.file, self.source.clone(), self.from_top);
        let warnings = std::mem::take(&mut self.warnings);
        FilePiece {
            piece,
            file,
            source,
            names: self.names.clone(),
            first_record,
            position,
            from_top,
            promised,
            yields,
            counted,
            warnings,
        }
    }
}

impl FilePiece {
    pub fn weight(&self) -> usize {
        self.piece.weight
    }

    pub fn run(self, plan: &Plan, mode: Mode) -> Outcome {
        let Self { piece, file, position, from_top, .. } = self;
        let on_disk = piece.bytes.on_disk().filter(|_| mode == Mode::Index);
        let origin = on_disk.map(|(disk, start)| (disk.clone(), start));
        let result = piece.bytes.read().and_then(piece.decode).and_then(|mut chunk| {
            chunk.tally.warnings.extend(self.warnings);
            let records = chunk.columns.len;
            if let Some(source) = self.source {
                chunk.columns.sources = Sources::single(source, records);
            }
            chunk.columns.names = self.names;
            if !self.counted {
                if let Some(frame) = plan.frame_of(file) {
                    chunk.columns.frames = Some(vec![frame; records]);
                }
                plan.transform.select(&mut chunk)?;
                if mode != Mode::Index {
                    plan.transform.convert(&mut chunk, self.first_record)?;
                }
            }
            Ok(chunk)
        });
        Outcome { file, position, origin, from_top, promised: self.promised, result }
    }
}

pub fn failure(plan: &Plan, file: usize, error: crate::Error) -> Outcome {
    Outcome {
        file,
        position: plan.end_of(file),
        origin: None,
        from_top: true,
        promised: 0,
        result: Err(error),
    }
}

impl Task {
    pub fn weight(&self) -> usize {
        match self {
            Self::Files(_, bytes) => *bytes,
            Self::Piece(job) => job.weight(),
            Self::Failed(..) => 0,
        }
    }

    pub fn run(self, plan: &Plan, mode: Mode) -> Vec<Outcome> {
        let files = match self {
            Self::Piece(job) => return vec![job.run(plan, mode)],
            Self::Failed(file, error) => return vec![failure(plan, file, error)],
            Self::Files(files, _) => files,
        };
        let mut outcomes = Vec::with_capacity(files.len());
        for file in files {
            let (entry, limits) = (&plan.file(file).entry, &plan.options.limits);
            let lazily = matches!(mode, Mode::Skim | Mode::Index);
            let reader = if lazily { entry.open(limits) } else { entry.load(limits) };
            let whole = reader.and_then(|reader| {
                let mut open = Open::new(plan, file, mode, reader)?;
                while let Some(job) = open.next(plan, mode)? {
                    if open.reader.position() > MOST_AT_ONCE {
                        return Err(crate::Error::limit(format!(
                            "it is gzip data that unpacks to more than {} MiB",
                            MOST_AT_ONCE >> 20
                        ))
                        .with_hint("add .gz to its name, so that it is read a piece at a time"));
                    }
                    outcomes.push(job.run(plan, mode));
                }
                Ok(())
            });
            outcomes.extend(whole.err().map(|error| failure(plan, file, error)));
        }
        outcomes
    }
}

/// The tasks of some files, cut as they are asked for.
pub struct Tasks {
    plan: Arc<Plan>,
    mode: Mode,
    files: Peekable<std::vec::IntoIter<usize>>,
    open: Option<Open>,
}

impl Tasks {
    pub fn new(plan: Arc<Plan>, files: Vec<usize>, mode: Mode) -> Self {
        Self { plan, mode, files: files.into_iter().peekable(), open: None }
    }

    pub fn is_done(&mut self) -> bool {
        self.open.is_none() && self.files.peek().is_none()
    }

    /// A file's size, if one thread should take all of it. Anything that may unpack to an unknown
    /// size is cut piece by piece instead.
    fn small(plan: &Plan, file: usize) -> Option<usize> {
        let crate::select::DataFile { entry, format, .. } = plan.file(file);
        let inflated = entry.is_member() && plan.options.resize.is_none();
        let most = if inflated { WHOLE_MEMBER } else { plan.piece_bytes() as u64 };
        let bounded = !(entry.is_stream() || entry.is_gzipped() || format.expands);
        (bounded && entry.size <= most).then_some(entry.size as usize)
    }
}

impl Iterator for Tasks {
    type Item = Task;

    fn next(&mut self) -> Option<Task> {
        let plan = &*self.plan;
        loop {
            if let Some(mut open) = self.open.take() {
                match open.next(plan, self.mode) {
                    Ok(Some(job)) => {
                        self.open = Some(open);
                        return Some(Task::Piece(Box::new(job)));
                    }
                    Ok(None) => {}
                    Err(error) => return Some(Task::Failed(open.file, error)),
                }
            }
            let (mut files, mut bytes) = (Vec::new(), 0);
            while bytes < plan.piece_bytes() && files.len() < FILES_PER_TASK {
                let Some(size) = self.files.peek().and_then(|&file| Self::small(plan, file)) else {
                    break;
                };
                bytes += size;
                files.extend(self.files.next());
            }
            if !files.is_empty() {
                return Some(Task::Files(files, bytes));
            }
            let file = self.files.next()?;
            let reader = plan.file(file).entry.open(&plan.options.limits);
            match reader.and_then(|reader| Open::new(plan, file, self.mode, reader)) {
                Ok(open) => self.open = Some(open),
                Err(error) => return Some(Task::Failed(file, error)),
            }
        }
    }
}
