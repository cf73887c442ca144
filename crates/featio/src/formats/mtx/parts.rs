//! Going through a file's lines: those at the top one by one, and the entries on all threads.

use super::Banner;
use super::clean::Clean;
use super::entries::Entries;
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::base::memory::MemoryBudget;
use crate::base::parallel::{self, Threads};
use crate::base::values::Dtype;
use crate::format::Context;
use crate::format::kit::fields::text::{Line, Lines, require_room_for_tokens, tokens};
use crate::format::kit::lines::line_end;
use crate::source::{Reader, Region};

/// The parts of a file, in the order in which its lines fill them.
pub struct Parts<'a> {
    context: &'a Context<'a>,
    /// The size of the file, or 0 for a stream.
    size: u64,
    pub banner: Option<Banner>,
    pub entries: Option<Entries>,
    /// The number of the next line.
    number: u64,
    budget: MemoryBudget,
    charged: usize,
}

/// Some whole lines, and their offset.
type Text = (Region, u64);

fn next_lines(reader: &mut Reader, piece: usize, limits: &Limits) -> Result<Option<Text>> {
    let offset = reader.position();
    let len = line_end(reader, piece, limits)?;
    let text = reader.take(len)?;
    Ok((text.len() > 0).then_some((text, offset)))
}

impl<'a> Parts<'a> {
    pub fn new(context: &'a Context<'a>, size: u64) -> Self {
        let budget = MemoryBudget::new(context.options.limits);
        Self { context, size, banner: None, entries: None, number: 1, budget, charged: 0 }
    }

    /// Adds some lines, whose entries may have been read by the short cut.
    fn add_lines(&mut self, (text, offset): Text, clean: Option<Clean>) -> Result<()> {
        if let Some((entries, clean)) = self.entries.as_mut().zip(clean)
            && entries.add_clean(&clean)?
        {
            self.number += clean.lines as u64;
        } else {
            let text = text.read()?;
            require_room_for_tokens(&text, Entries::MOST_FOR_A_TOKEN)?;
            let mut lines = Lines { rest: &text, number: self.number, offset };
            lines.try_for_each(|line| self.add(line))?;
            self.number = lines.number;
        }
        let held = self.entries.as_ref().map_or(0, Entries::bytes);
        self.budget.charge(held - std::mem::replace(&mut self.charged, held))?;
        self.context.options.report(offset + text.len(), self.size)
    }

    pub fn read(&mut self, reader: &mut Reader) -> Result<()> {
        let context = self.context;
        let (banner, shape, dtype) = loop {
            if let Some(entries) = &self.entries {
                break entries.form();
            }
            let Some(text) = next_lines(reader, context.piece, &context.options.limits)? else {
                return Ok(());
            };
            self.add_lines(text, None)?;
        };
        // A stream may block for ever, and only the caller's own thread can be interrupted then.
        let threads =
            Threads { count: context.options.threads, only_caller_cuts: reader.is_stream() };
        let longest = 4 * context.piece as u64 + 1024;
        let parse = |_, lines: Result<Text>| {
            let (text, offset) = lines?;
            // A very long line is left to the way that asks for room first.
            let bytes = (text.len() <= longest).then(|| text.read()).transpose()?;
            Ok(((text, offset), bytes.and_then(|bytes| Clean::of(&bytes, banner, shape, dtype))))
        };
        let piece = context.piece;
        let (limits, mut has_failed) = (context.options.limits, false);
        let pieces = std::iter::from_fn(|| {
            let next = (!has_failed).then(|| next_lines(reader, piece, &limits))?;
            has_failed = next.is_err();
            next.transpose()
        });
        let add = |parsed: Result<_>| parsed.and_then(|(text, clean)| self.add_lines(text, clean));
        parallel::ordered(threads, pieces, |_| piece, parse, add)
    }

    fn add(&mut self, line: Line) -> Result<()> {
        match (tokens(line.text).next(), self.banner, &mut self.entries) {
            (None, ..) => {}
            (_, None, _) => self.banner = Some(Banner::parse(line)?),
            (Some([b'%', ..]), ..) => {}
            (_, _, Some(entries)) => entries.add(line)?,
            (_, Some(banner), None) => {
                let (shape, count) = banner.sizes(line)?;
                let dtype = self.context.options.dtype.unwrap_or(Dtype::F64);
                self.entries
                    .insert(Entries::new(banner, shape, count, dtype))
                    .reserve(self.size)?;
            }
        }
        Ok(())
    }
}
