//! The features of a file, each by itself. A record has a bit of every feature, so one pass over
//! the file sorts them into a temporary file.

use std::io::Write;
use std::ops::Range;

use super::example::{Example, Feature};
use super::features::File;
use super::listing::{Listed, Listing};
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::base::memory::{MemoryBudget, require_room_to_grow};
use crate::base::values::Values;
use crate::format::le;
use crate::source::{Region, Spool};

/// In usual pieces: the most of all features that waits in memory.
const WAITING_FACTOR: usize = 64;

/// One feature of all records: its values, or its strings, each after its length as u64.
#[derive(Clone, Default)]
struct Collected {
    waiting: Vec<u8>,
    /// Where its bytes so far lie in the temporary file.
    runs: Vec<Range<u64>>,
}

impl Collected {
    /// Gives the number of bytes that were added.
    fn add(
        &mut self,
        file: &File,
        (example, name): (&Example, &str),
        feature: &Feature,
        listed: &Listed,
    ) -> Result<usize> {
        let before = self.waiting.len();
        match *listed {
            Listed::Strings(_) => {
                let text = feature.text(&file.examples.names)?;
                self.waiting.extend((text.len() as u64).to_le_bytes());
                self.waiting.extend(text.as_bytes());
            }
            Listed::Numbers(dtype, _) => {
                let mut values = Values::new(dtype);
                file.numbers(example, name, feature)?.1.append_to(&mut values)?;
                require_room_to_grow(before, before + values.as_bytes().len())?;
                self.waiting.extend(values.as_bytes());
            }
            Listed::Unreadable(_) => {}
        }
        Ok(self.waiting.len() - before)
    }
}

pub struct Sorted {
    bytes: Region,
    /// In the order of the listing.
    features: Vec<Collected>,
}

impl Sorted {
    pub fn new(file: &File, listing: &Listing, piece: usize) -> Result<Self> {
        let examples = &file.examples;
        let most_waiting = piece.saturating_mul(WAITING_FACTOR);
        let mut features = vec![Collected::default(); listing.arrays.len()];
        let mut spool = Spool::in_memory_up_to(most_waiting / 4);
        let mut budget = MemoryBudget::new(examples.options.limits);
        let mut store = |features: &mut [Collected]| -> Result<()> {
            for own in features.iter_mut().filter(|own| !own.waiting.is_empty()) {
                budget.charge(size_of::<Range<u64>>())?;
                let start = spool.len();
                spool.write_all(&std::mem::take(&mut own.waiting))?;
                own.runs.push(start..spool.len());
            }
            Ok(())
        };
        let mut waiting = 0;
        examples.for_each(|example| {
            for name in example.names() {
                let Some(at) = listing.names.get_index_of(name) else { continue };
                let Some(content) = example.get(name)? else { continue };
                for feature in content.features() {
                    waiting +=
                        features[at].add(file, (&example, name), feature, &listing.arrays[at])?;
                }
            }
            if waiting < most_waiting {
                return Ok(());
            }
            waiting = 0;
            store(&mut features)
        })?;
        store(&mut features)?;
        Ok(Self { bytes: spool.into_region(), features })
    }

    /// The bytes of the feature at this position in the listing, end to end.
    pub fn bytes_of(&self, position: usize) -> Result<Region> {
        let part = |run: &Range<u64>| self.bytes.slice(run.start, run.end - run.start);
        let runs = &self.features[position].runs;
        if let [only] = &runs[..] {
            return Ok(part(only));
        }
        let mut spool = Spool::in_memory_up_to(1 << 20);
        runs.iter().try_for_each(|run| spool.copy_from(part(run).reader(), || Ok(())))?;
        Ok(spool.into_region())
    }

    pub fn strings(&self, position: usize, limits: Limits) -> Result<Vec<String>> {
        let bytes = self.bytes_of(position)?.read()?;
        let mut budget = MemoryBudget::new(limits);
        let mut rest = &bytes[..];
        let mut strings = Vec::new();
        while let Some(len) = rest.split_off(..8) {
            let text = rest.split_off(..le::<u64>(len, 0) as usize).unwrap_or_default();
            budget.charge(2 * size_of::<String>() + text.len())?;
            strings.push(String::from_utf8(text.to_vec()).expect("it was written as text"));
        }
        Ok(strings)
    }
}
