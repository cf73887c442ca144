//! `--ids FILE`: an id for each record of the input, one a line.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Mode, Plan};
use crate::base::error::{Error, Result};
use crate::base::wording::counted;
use crate::format::Piece;
use crate::format::kit::stored::column::is_for_ids;
use crate::records::Chunk;
use crate::source::read_lines;

#[derive(Clone)]
pub struct ListedIds {
    path: PathBuf,
    ids: Arc<[String]>,
    /// For each piece of each file, the position of its first record in the list. Empty if the
    /// records are cut anew, and so get their ids only afterwards.
    starts: Arc<[Vec<usize>]>,
}

/// The records in each piece of a file. A piece that does not tell is decoded.
fn piece_lengths(plan: &Plan, file: usize) -> Result<Vec<usize>> {
    let entry = &plan.file(file).entry;
    entry.keep();
    let mut reader = entry.open(&plan.options.limits)?;
    let (_, mut scan) = plan.scan(file, Mode::Decode, &mut reader)?;
    let mut lengths = Vec::new();
    while let Some(piece) = (scan.cutter)(&mut reader)? {
        plan.options.report(0, 0)?;
        lengths.push(piece.records.map_or_else(|| piece.run().map(|own| own.annotations.len), Ok)?);
    }
    Ok(lengths)
}

impl ListedIds {
    /// Counts the records first, so that each piece can get its ids on any thread and in any shard,
    /// and before any record is left out.
    pub fn load(path: &Path, plan: &Plan) -> Result<Self> {
        let lines = read_lines(path)?;
        let mut ids: Vec<_> =
            lines.iter().map(|id| id.trim()).filter(|id| !id.is_empty()).collect();
        let mut starts = Vec::new();
        let mut records = 0;
        for file in (0..plan.selection.files.len()).filter(|_| plan.options.shape.is_none()) {
            let lengths = piece_lengths(plan, file)
                .map_err(|error| error.in_file(&plan.file(file).entry.shown))?;
            let start = |length: usize| {
                records += length;
                records - length
            };
            starts.push(lengths.into_iter().map(start).collect());
        }
        let is_header = |first: &&str| is_for_ids(first) || is_for_ids(first.to_lowercase());
        if ids.len() != records && ids.first().is_some_and(is_header) {
            ids.remove(0);
        }
        let ids = ids.into_iter().map(str::to_owned).collect();
        let listed = Self { path: path.to_owned(), ids, starts: starts.into() };
        if plan.options.shape.is_none() {
            listed.check_count(records)?;
        }
        Ok(listed)
    }

    fn misfit(&self, records: String) -> Error {
        let cause = format!("it lists {} for {records}", counted(self.ids.len(), "id"));
        Error::corrupt(cause).in_file(self.path.display())
    }

    pub fn check_count(&self, records: usize) -> Result<()> {
        if records == self.ids.len() {
            Ok(())
        } else {
            Err(self.misfit(counted(records, "record")))
        }
    }

    /// Gives a chunk the ids from position `first` on.
    pub fn give(&self, chunk: &mut Chunk, first: usize) -> Result<()> {
        let ids = self.ids.get(first..first + chunk.annotations.len);
        chunk.annotations.ids =
            Some(ids.ok_or_else(|| self.misfit("more records".into()))?.to_vec());
        Ok(())
    }

    /// The piece of this `number` in its file, which will give its records their ids.
    pub fn give_to(&self, piece: Piece, file: usize, number: usize) -> Piece {
        let Some(&first) = self.starts.get(file).and_then(|starts| starts.get(number)) else {
            return piece;
        };
        let listed = self.clone();
        piece.map(move |mut chunk| listed.give(&mut chunk, first).map(|()| chunk))
    }
}
