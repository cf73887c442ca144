//! The first pass, which looks only at the indexes. It leaves bad pairs to the second.

use super::line::{Record, for_each_colon, index_before, is_record};
use crate::base::error::{Place, Result};
use crate::base::parallel;
use crate::format::Context;
use crate::format::kit::fields::text::Lines;
use crate::format::kit::lines::line_end;
use crate::source::{Reader, Region};

#[derive(Default)]
pub struct Survey {
    pub records: usize,
    pub has_zero: bool,
    /// The largest index, and the first line that has it.
    pub largest: Option<(usize, Place)>,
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
            let pairs = Record::of(line.text).pairs;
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
        self.lines += next.lines;
    }
}

pub fn survey(file: &Region, context: &Context) -> Result<Survey> {
    let options = context.options;
    let target = context.piece;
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
    Ok(all)
}
