//! A piece on its way through a thread, and what comes of it.

use std::sync::Arc;

use super::Plan;
use super::alignment::Alignment;
use crate::base::error::{Error, Result, Warning};
use crate::base::names::NameDecoder;
use crate::format::{Format, Piece};
use crate::records::{Chunk, ColumnNames, FRAMES, SmallArray, Source, Sources};
use crate::source::{Disk, OpenFile};

/// How much of each file is needed.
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
    /// The format that the file was read with.
    pub format: &'static Format,
    /// How far into all files the work has come.
    pub position: u64,
    /// Where the bytes that the chunk points into start, if they lie plainly in a file.
    pub origin: Option<(Arc<Disk>, u64)>,
    /// False once pieces of the file were passed over, so that its lines cannot be counted.
    pub from_top: bool,
    /// With a file's first chunk: the records that its header promises.
    pub promised: u64,
    /// Whether the file leaves out the zeros that its records are given.
    pub is_made_dense: bool,
    pub result: Result<Chunk>,
}

impl Outcome {
    pub fn failure(plan: &Plan, file: usize, error: Error) -> Self {
        Self {
            file,
            format: plan.file(file).format,
            position: plan.end_of(file),
            origin: None,
            from_top: true,
            promised: 0,
            is_made_dense: false,
            result: Err(error),
        }
    }
}

/// What all pieces of one file have in common.
pub struct FileFacts {
    pub file: usize,
    pub format: &'static Format,
    /// The source of its records, unless they name their own.
    pub source: Option<Arc<Source>>,
    pub names: Option<ColumnNames>,
    pub decoder: NameDecoder,
    pub alignment: Option<Alignment>,
    pub is_made_dense: bool,
    /// The file on disk, which must not change while its pieces are read.
    pub watched: Option<Arc<OpenFile>>,
}

/// A piece with its place in the plan.
pub struct FilePiece {
    pub piece: Piece,
    pub facts: Arc<FileFacts>,
    pub first_record: u64,
    pub position: u64,
    pub from_top: bool,
    pub promised: u64,
    /// Whether it only counts records whose values nobody needs, so that no transform applies.
    pub is_blank: bool,
    pub warnings: Vec<Warning>,
}

impl FilePiece {
    pub fn run(self, plan: &Plan, mode: Mode) -> Outcome {
        let on_disk = self.piece.bytes.on_disk().filter(|_| mode == Mode::Index);
        Outcome {
            file: self.facts.file,
            format: self.facts.format,
            position: self.position,
            origin: on_disk.map(|(disk, start)| (disk.clone(), start)),
            from_top: self.from_top,
            promised: self.promised,
            is_made_dense: self.facts.is_made_dense,
            result: self.decode(plan, mode),
        }
    }

    fn decode(self, plan: &Plan, mode: Mode) -> Result<Chunk> {
        let facts = self.facts;
        let decoded = self.piece.run();
        // A change explains any fault in the bytes, so it is the error to report.
        facts.watched.as_ref().map_or(Ok(()), |file| file.check_unchanged())?;
        let mut chunk = decoded?;
        if !plan.options.allows_losses() {
            chunk.tally.refuse_losses()?;
        }
        chunk.tally.warnings.extend(self.warnings);
        chunk.tally.escaped_names = facts.decoder.warning().map(Box::new);
        let records = chunk.annotations.len;
        if let Some(source) = &facts.source {
            chunk.annotations.sources = Sources::single(source.clone(), records);
        }
        chunk.annotations.names = facts.names.clone();
        if self.is_blank {
            return Ok(chunk);
        }
        if let Some(alignment) = &facts.alignment {
            alignment.apply(&mut chunk)?;
        }
        if let Some(frame) = plan.file(facts.file).frame() {
            chunk.annotations.set_field(FRAMES, SmallArray::list(vec![frame; records]));
        }
        plan.transform.select(&mut chunk)?;
        if mode != Mode::Index {
            plan.transform.convert(&mut chunk, self.first_record)?;
        }
        Ok(chunk)
    }
}
