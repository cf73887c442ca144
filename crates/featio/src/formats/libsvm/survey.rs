//! The first pass, which looks only at the indexes. It leaves bad pairs to the second.

use std::any::Any;
use std::sync::Arc;

use foldhash::HashMap;

use super::line::{Record, counts, for_each_colon, index_before, is_record};
use crate::base::error::{Error, Place, Result};
use crate::base::options::ReadOptions;
use crate::base::parallel;
use crate::base::wording::counted;
use crate::format::kit::fields::text::Lines;
use crate::format::kit::lines::line_end;
use crate::source::{Entry, Reader, Region};

/// The bytes that a thread looks through at a time.
const PIECE: usize = 256 << 10;

/// What the queries of a file are. A later kind holds all of an earlier one.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Queries {
    #[default]
    Absent,
    Numbers,
    Words,
}

#[derive(Clone, Copy, Default)]
pub struct Survey {
    pub records: usize,
    pub has_zero: bool,
    /// The largest index, and the first line that has it.
    pub largest: Option<(usize, Place)>,
    pub queries: Queries,
    /// The bytes of a first line of counts.
    pub counts_len: usize,
    lines: u64,
}

impl Survey {
    /// The survey of a piece, whose lines count from its own start.
    fn of(text: &[u8], offset: u64) -> Self {
        let mut survey = Self::default();
        for line in (Lines { rest: text, number: 1, offset }) {
            survey.lines = line.number;
            if !is_record(line.text) {
                continue;
            }
            survey.records += 1;
            let record = Record::of(line.text);
            if !record.query.is_empty() {
                let kind = record.query_number().map_or(Queries::Words, |_| Queries::Numbers);
                survey.queries = survey.queries.max(kind);
            }
            let pairs = record.pairs;
            let mut least = usize::MAX;
            let mut most = 0;
            for_each_colon(pairs, |colon| {
                if let Some((index, _)) = index_before(pairs, colon) {
                    least = least.min(index);
                    most = most.max(index);
                }
            });
            survey.has_zero |= least == 0;
            if least <= most {
                survey.note(most, line.place());
            }
        }
        survey
    }

    /// Checks the records against a first line of counts, which fixes the width. Such files count
    /// from 0, unless their largest index shows otherwise.
    fn with_counts(mut self, (records, width): (usize, usize)) -> Result<Self> {
        self.records -= 1;
        if self.records != records {
            return Err(Error::corrupt(format!(
                "{}: the first line promises {}, and the file has {}",
                if self.records < records { "cut short" } else { "too long" },
                counted(records, "record"),
                self.records
            ))
            .at(Place::line(1)));
        }
        self.has_zero |= self.largest.is_none_or(|(index, _)| index < width);
        let last = width - usize::from(self.has_zero);
        if let Some((index, place)) = self.largest.filter(|&(index, _)| index > last) {
            let cause = format!("index {index} is beyond the {width} columns of the first line");
            return Err(Error::corrupt(cause).at(place));
        }
        Ok(Self { largest: Some((last, Place::line(1))), ..self })
    }

    fn note(&mut self, index: usize, place: Place) {
        if self.largest.is_none_or(|(largest, _)| index > largest) {
            self.largest = Some((index, place));
        }
    }

    fn append(&mut self, next: Self) {
        if let Some((index, place)) = next.largest {
            self.note(index, Place { line: place.line.map(|line| line + self.lines), ..place });
        }
        self.records += next.records;
        self.has_zero |= next.has_zero;
        self.queries = self.queries.max(next.queries);
        self.lines += next.lines;
    }
}

pub fn survey(file: &Region, options: &ReadOptions) -> Result<Survey> {
    let target = options.piece_bytes.unwrap_or(PIECE);
    let mut reader = Reader::from(file.clone());
    let mut cut = || {
        let offset = reader.position();
        let len = line_end(&mut reader, target, &options.limits)?;
        let bytes = reader.take(len)?;
        Ok((bytes.len() > 0).then_some((bytes, offset)))
    };
    let look = |_, piece: Result<(Region, u64)>| {
        piece.and_then(|(bytes, offset)| Ok(Survey::of(&bytes.read()?, offset)))
    };
    let mut all = Survey::default();
    let add = |next: Result<Survey>| {
        all.append(next?);
        options.report(0, 0)
    };
    let pieces = std::iter::from_fn(|| Result::transpose(cut()));
    parallel::ordered(options.threads, pieces, |_| target, look, add)?;
    let head = file.slice(0, 256).read()?;
    let mut lines = Lines::from_top(&head);
    let first = lines.next().filter(|_| !lines.rest.is_empty() || head.len() as u64 == file.len());
    match first.and_then(|line| counts(line.text)).filter(|_| all.records > 0) {
        Some(counts) => Survey { counts_len: lines.offset as usize, ..all }.with_counts(counts),
        None => Ok(all),
    }
}

/// The surveys of all files of a call, which share their first index and their width.
#[derive(Default)]
pub struct Surveys {
    by_name: HashMap<String, Survey>,
    all: Survey,
}

impl Surveys {
    /// A file that cannot be read is left to fail in its turn.
    pub fn of(entries: &[&Entry], options: &ReadOptions) -> Result<Arc<dyn Any + Send + Sync>> {
        let mut surveys = Self::default();
        for entry in entries {
            entry.keep();
            let file =
                entry.open(&options.limits).and_then(|mut own| own.rest_with_progress(options));
            match file.and_then(|file| survey(&file, options)) {
                Ok(own) => {
                    surveys.all.append(own);
                    surveys.by_name.insert(entry.name.clone(), own);
                }
                Err(error) if error.is_about_one_file() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Arc::new(surveys))
    }

    /// The survey of one file, with the indexes of all. The largest has a place only in its own file.
    pub fn of_file(&self, name: &str) -> Option<Survey> {
        let (own, all) = (*self.by_name.get(name)?, self.all);
        let index_of = |survey: Survey| survey.largest.map(|(index, _)| index);
        let elsewhere = index_of(all).map(|index| (index, Place::default()));
        Some(Survey {
            has_zero: all.has_zero,
            largest: if index_of(own) == index_of(all) { own.largest } else { elsewhere },
            queries: if own.queries == Queries::Absent { own.queries } else { all.queries },
            ..own
        })
    }
}
