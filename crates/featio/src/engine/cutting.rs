//! Cutting one file into the pieces that are wanted of it.

use std::cmp::Ordering;
use std::sync::Arc;

use super::alignment::ColumnOrder;
use super::expansion::Expansion;
use super::piece::{FileFacts, FilePiece};
use super::{Mode, Plan};
use crate::base::error::{Result, Warning};
use crate::base::names::NameDecoder;
use crate::format::kit::sparse::too_large_to_be_dense;
use crate::format::{Cutter, Piece};
use crate::records::{Annotations, Chunk, Data, Schema, Source};
use crate::source::{OpenFile, Reader};
use crate::transform::Unwanted;

/// What is wanted of some files.
pub struct Request {
    pub plan: Arc<Plan>,
    pub mode: Mode,
    pub order: ColumnOrder,
}

/// A file that is being cut.
pub struct FileCutter {
    facts: Arc<FileFacts>,
    reader: Reader,
    cutter: Cutter,
    schema: Schema,
    expansion: Expansion,
    /// The file's records, or else its bytes: the unit in which a piece's position is known.
    count: Option<u64>,
    size: Option<u64>,
    warnings: Vec<Warning>,
    /// The records that were cut so far, as far as the pieces tell.
    records: u64,
    /// The pieces that were cut so far.
    pieces: usize,
    from_top: bool,
    gave_any: bool,
    ended: bool,
    /// A piece that was cut while looking for the end of the unwanted ones.
    held: Option<FilePiece>,
}

impl FileCutter {
    pub fn new(
        request: &Request,
        file: usize,
        mut reader: Reader,
        watched: Option<Arc<OpenFile>>,
    ) -> Result<Self> {
        let Request { plan, mode, order } = request;
        let decoder = NameDecoder::new(&plan.options);
        let size_before = reader.size();
        let (format, mut scan) = plan.scan_with(file, *mode, &mut reader, &decoder)?;
        // A format may take the reader away, which leaves an empty one, or spool it, which gives a
        // stream a size.
        let unpacked = size_before.or(reader.size().filter(|&size| size > 0));
        // The header of a compressed file may promise more than its packed bytes are allowed.
        let stored =
            plan.file(file).entry.plain_path().map(|_| plan.file(file).entry.size).or(unpacked);
        let name = plan.file(file).entry.name.clone();
        let is_left_out = plan.labels_list_files
            && !scan.has_sources
            && plan.transform.leaves_out(&name, plan.file(file).frame().is_some());
        let expansion = Expansion::new(plan, *mode, &scan, stored.filter(|_| !is_left_out));
        let is_made_dense = scan.is_stored_sparse && !plan.options.sparse;
        let expansion = expansion
            .map_err(|error| if is_made_dense { too_large_to_be_dense(error) } else { error })?;
        let names = scan.names.take().filter(|names| scan.schema.sizes() == Some(&[names.len()]));
        let to_align = names.as_ref().filter(|_| *mode != Mode::Skim && !is_left_out);
        let alignment = to_align.and_then(|names| order.align(plan, file, names));
        if *mode == Mode::Index && alignment.is_none() {
            super::in_place::locate(plan, file, &mut scan);
        }
        let source = (!scan.has_sources).then(|| Arc::new(Source { name, header: scan.header }));
        Ok(Self {
            facts: Arc::new(FileFacts {
                file,
                format,
                source,
                names,
                decoder,
                alignment,
                watched,
                is_made_dense,
            }),
            expansion,
            size: reader.size(),
            reader,
            cutter: scan.cutter,
            schema: scan.schema,
            count: scan.count,
            warnings: scan.warnings,
            records: 0,
            pieces: 0,
            from_top: true,
            gave_any: false,
            ended: is_left_out,
            held: None,
        })
    }

    pub fn file(&self) -> usize {
        self.facts.file
    }

    /// How far into all files the cutting has come.
    fn position(&self, plan: &Plan) -> u64 {
        let start = plan.starts[self.file()];
        let span = plan.end_of(self.file()) - start;
        let (done, all) = match (self.count, self.size) {
            (Some(count), _) => (self.records, count),
            (None, Some(size)) => (self.reader.position(), size),
            (None, None) => (0, 1),
        };
        let share = u128::from(span) * u128::from(done) / u128::from(all.max(1));
        start + (share as u64).min(span - 1)
    }

    fn placed(&mut self, plan: &Plan, piece: Piece, first_record: u64, position: u64) -> FilePiece {
        let is_all_wanted = plan.options.shard.is_none() && plan.transform.keeps_all();
        let is_first = !std::mem::replace(&mut self.gave_any, true);
        FilePiece {
            piece,
            facts: self.facts.clone(),
            first_record,
            position,
            from_top: self.from_top,
            promised: self.count.filter(|_| is_all_wanted && is_first).unwrap_or(0),
            is_blank: false,
            warnings: std::mem::take(&mut self.warnings),
        }
    }

    /// Stands in for `records` records whose values nobody needs.
    fn blank(&mut self, request: &Request, records: usize, position: u64) -> Result<FilePiece> {
        let plan = &request.plan;
        let mut schema = plan.transform.schema_after(&self.schema)?;
        if request.mode == Mode::Index {
            schema = self.schema.clone().labelled(schema.labelled);
        }
        let values = records.saturating_mul(schema.width().unwrap_or(0));
        let chunk = Chunk::new(schema, Data::Counted(values), Annotations::new(records));
        let piece = Piece { weight: 0, ..Piece::ready(chunk) };
        Ok(FilePiece { is_blank: true, ..self.placed(plan, piece, 0, position) })
    }

    /// The next piece of the wanted shard, with the index of its first record and its position.
    fn cut(&mut self, plan: &Plan, is_sharded: bool) -> Result<Option<(Piece, u64, u64)>> {
        while !self.ended {
            let position = self.position(plan);
            let first_record = self.records;
            let against = if is_sharded { plan.against_shard(position) } else { Ordering::Equal };
            // One piece past the shard is still cut: if there is none, that checks the file's end.
            let Some(piece) = (self.cutter)(&mut self.reader)?.filter(|_| against.is_le()) else {
                break;
            };
            self.expansion.add_cut(plan)?;
            let piece = match &plan.listed_ids {
                Some(ids) => ids.give_to(piece, self.file(), self.pieces),
                None => piece,
            };
            self.pieces += 1;
            self.records += piece.records.unwrap_or(0) as u64;
            if against.is_eq() {
                return Ok(Some((piece, first_record, position)));
            }
            self.from_top = false;
        }
        self.ended = true;
        Ok(None)
    }

    /// The next piece. A file gives at least one, so that even an empty one has a schema. Pieces
    /// that lie within what is `unwanted` are not read, and one blank stands for them all.
    pub fn next(
        &mut self,
        request: &Request,
        unwanted: &mut Unwanted,
    ) -> Result<Option<FilePiece>> {
        if let Some(held) = self.held.take() {
            return Ok(Some(held));
        }
        let Request { plan, mode, .. } = request;
        let is_sharded = plan.options.shard.is_some() && *mode != Mode::Verify;
        let only_counts =
            *mode == Mode::Skim && self.schema.width().is_some() && plan.transform.keeps_all();
        let start = self.position(plan);
        if let Some(count) = self.count.filter(|_| only_counts && !is_sharded && !self.ended) {
            self.ended = true;
            return self.blank(request, count as usize, start).map(Some);
        }
        let mut passed = 0;
        while let Some((piece, first_record, position)) = self.cut(plan, is_sharded)? {
            if unwanted.covers(piece.records, &self.schema) {
                passed += piece.records.unwrap_or(0);
                self.from_top = false;
                continue;
            }
            let next = match piece.records.filter(|_| only_counts) {
                Some(records) => self.blank(request, records, position)?,
                None => {
                    self.expansion.add(plan, &piece)?;
                    self.placed(plan, piece, first_record, position)
                }
            };
            if passed == 0 {
                return Ok(Some(next));
            }
            self.held = Some(next);
            break;
        }
        if passed > 0 {
            return self.blank(request, passed, start).map(Some);
        }
        let empty = (!self.gave_any).then(|| Piece::ready(Chunk::empty(self.schema.clone())));
        Ok(empty.map(|piece| self.placed(plan, piece, 0, self.position(plan))))
    }
}
