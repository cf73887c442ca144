//! What a piece has to report, in a form that adds up over a file.

use featio_numbers::Loss;

use crate::base::error::{Error, Place, Result, Warning};
use crate::base::wording::counted;

const FOR_AN_OVERFLOW: &str = "a float --dtype accepts infinity in its place";
const FOR_ROUNDING: &str =
    "[--dtype i64] or [--dtype u64] keeps all digits, and [--dtype f64] rounds";

/// Something that is counted, and reported once for a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Missing,
    MissingLabel,
    Lost(Loss),
    /// A row of bare separators with data after it.
    EmptyRow,
    /// A row of bare separators that no data has followed yet.
    LastEmptyRow,
}

/// What many bad lines of a file may have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cause {
    pub name: &'static str,
    /// What tells two causes of one name apart, such as the column.
    pub detail: usize,
}

/// Lines count from the start of the piece until [`Tally::absorb`] places them in the file.
#[derive(Default)]
pub struct Tally {
    /// Line ends passed.
    pub lines: u64,
    /// Bytes since the last line end, for a piece that stops inside a line.
    pub open_line: u64,
    pub events: Vec<(Event, u64, Place)>,
    /// Warnings whose places are already those of the file.
    pub warnings: Vec<Warning>,
    /// The warning that names were spelt with escapes, which any piece may repeat.
    pub escaped_names: Option<Box<Warning>>,
    /// Bad lines that were passed over, when the caller wants all faults instead of the first.
    pub faults: Vec<Error>,
    /// For each of those, its cause if it stands for all of the file's lines that have that cause.
    pub causes: Vec<Option<Cause>>,
    /// Records whose label is not among the classes.
    pub left_out: u64,
}

impl Tally {
    pub fn count(&mut self, event: Event, count: u64, first: Place) {
        match self.events.iter_mut().find(|(known, ..)| *known == event) {
            Some((_, total, _)) => *total += count,
            None => self.events.push((event, count, first)),
        }
    }

    /// Notes that data came after the empty rows seen so far.
    pub fn saw_data(&mut self) {
        if let Some(at) = self.events.iter().position(|(event, ..)| *event == Event::LastEmptyRow) {
            let (_, count, first) = self.events.remove(at);
            self.count(Event::EmptyRow, count, first);
        }
    }

    /// Turns a place in the next piece into a place in the file.
    pub fn locate(&self, place: &mut Place) {
        if let Some(line) = &mut place.line {
            place.column = place.column.map(|c| if *line == 1 { c + self.open_line } else { c });
            *line += self.lines;
        }
    }

    /// An error of the next piece, with its place in the file.
    pub fn located(&self, mut error: Error) -> Error {
        self.locate(error.place_mut());
        error
    }

    /// Takes the faults out of the next piece whose cause an earlier piece has stated.
    pub fn drop_repeated_faults(&mut self, next: &mut Self) {
        let mut causes = std::mem::take(&mut next.causes).into_iter();
        next.faults.retain(|_| {
            let cause = causes.next().flatten();
            let is_new = cause.is_none() || !self.causes.contains(&cause);
            if cause.is_some() && is_new {
                self.causes.push(cause);
            }
            is_new
        });
    }

    /// Adds the next piece's counts.
    pub fn absorb(&mut self, next: &Self, has_data: bool) {
        if has_data {
            self.saw_data();
        }
        for &(event, count, mut first) in &next.events {
            self.locate(&mut first);
            self.count(event, count, first);
        }
        if self.escaped_names.is_none() {
            self.escaped_names.clone_from(&next.escaped_names);
        }
        self.open_line = next.open_line + if next.lines == 0 { self.open_line } else { 0 };
        self.lines += next.lines;
    }

    /// The error for `what`, which overflows or loses digits in a type that nobody asked for.
    pub fn refusal(what: &str, loss: Loss) -> Error {
        let (cause, hint) = match loss {
            Loss::Inexact => ("has more digits than a float keeps", FOR_ROUNDING),
            _ => ("is too large for a float", FOR_AN_OVERFLOW),
        };
        Error::unsupported(format!("{what} {cause}")).with_hint(hint)
    }

    /// Whether an error is the [`refusal`](Self::refusal) of a whole number that would be rounded.
    pub fn is_loss(error: &Error) -> bool {
        error.hint().is_some() && error.hint() == Self::refusal("", Loss::Inexact).hint()
    }

    /// Fails if a number has overflowed or lost digits, which only `--dtype` may bring about.
    pub fn refuse_losses(&self) -> Result<()> {
        self.events.iter().try_for_each(|&(event, _, first)| match event {
            Event::Lost(loss @ (Loss::Overflow | Loss::Inexact)) => {
                Err(Self::refusal("a number", loss).at(first))
            }
            _ => Ok(()),
        })
    }

    /// One warning for each kind of event, at its first place.
    pub fn summary(&self) -> impl Iterator<Item = Warning> {
        let of_events = self.events.iter().filter_map(|&(event, count, first)| {
            let say =
                |noun, outcome: &'static str| phrase!("{} ", counted(count, noun)).then(outcome);
            let warning = match event {
                Event::Missing => {
                    Warning::new("missing-values", say("missing value", "read as NaN"))
                }
                Event::MissingLabel => Warning::new(
                    "missing-labels",
                    say("missing label", "read as U+FFFD, which stands for no label"),
                ),
                Event::Lost(Loss::Overflow) => {
                    Warning::new("overflow", say("number", "overflowed to infinity"))
                }
                Event::Lost(Loss::Underflow) => {
                    Warning::new("underflow", say("number", "underflowed to zero"))
                }
                Event::Lost(Loss::Inexact) => Warning::new(
                    "rounded-integers",
                    say(
                        "whole number",
                        "rounded to fit a float; an integer --dtype keeps all digits",
                    ),
                ),
                Event::EmptyRow => {
                    Warning::new("empty-rows", say("row", "of bare separators skipped"))
                }
                Event::LastEmptyRow => return None,
            };
            Some(warning.at(first))
        });
        of_events.chain(self.escaped_names.as_deref().cloned())
    }
}
