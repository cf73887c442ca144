//! The features of a file, as arrays.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::example::Example;
use super::read::record_shape;
use super::{LAYOUT, unwrap};
use crate::base::error::{Place, Result};
use crate::base::memory::{MemoryBudget, require_room};
use crate::base::names::NameDecoder;
use crate::base::options::ReadOptions;
use crate::base::values::Dtype;
use crate::format::kit::container::ArrayInfo;
use crate::format::*;
use crate::source::Reader;

/// The examples in whole records, each with its place, given that of the first.
pub fn examples(
    bytes: &Bytes,
    first_record: u64,
    start: u64,
    names: &NameDecoder,
) -> impl Iterator<Item = Result<(Example, Place)>> {
    LAYOUT.split(bytes).zip(first_record..).map(move |(found, record)| {
        let (offset, whole) = found?;
        let place = Place::record_at(record, start + offset as u64);
        Ok((unwrap(bytes.slice_ref(whole), names).map_err(|error| error.at(place))?, place))
    })
}

/// What has been seen of one name.
#[derive(Default)]
struct Seen {
    examples: usize,
    records: usize,
    form: Option<(Dtype, Vec<usize>)>,
    varies: bool,
    is_strings: bool,
}

impl Seen {
    fn add(&mut self, example: &Example, name: &str) -> Result<()> {
        let Some(content) = example.get(name)? else { return Ok(()) };
        self.examples += 1;
        for feature in content.features() {
            let shaped =
                |(dtype, own)| record_shape(example, name, own).map(|shape| (dtype, shape));
            let form = feature.form().map(shaped).transpose()?;
            if self.records == 0 {
                self.form.clone_from(&form);
            }
            self.varies |= form != self.form;
            self.is_strings |= feature.is_strings();
            self.records += 1;
        }
        Ok(())
    }

    fn describe(self, name: &str, examples: usize) -> ArrayInfo {
        match self.form {
            _ if self.examples < examples => {
                ArrayInfo::unreadable(name, "unreadable: some records lack it")
            }
            _ if self.varies && self.is_strings => ArrayInfo::strings(name, self.records),
            _ if self.varies => {
                ArrayInfo::unreadable(name, "unreadable: its length or type varies")
            }
            Some((dtype, shape)) => {
                ArrayInfo::numbers(name, dtype, [&[self.records], &shape[..]].concat())
            }
            None => ArrayInfo::unreadable(name, "unreadable: it holds no array"),
        }
    }
}

/// Gives whole records, with the index and the offset of the first.
type RawCutter = Box<dyn FnMut(&mut Reader) -> Result<Option<Piece<(Bytes, u64, u64)>>> + Send>;

/// One pass over a file's examples, on this thread.
pub struct Pass {
    cutter: RawCutter,
    options: ReadOptions,
    names: NameDecoder,
}

impl Pass {
    pub fn new(context: &Context) -> Self {
        Self {
            cutter: LAYOUT.cutter(context, |bytes, first, start| Ok((bytes, first, start))),
            options: context.options.clone(),
            names: context.names.clone(),
        }
    }

    pub fn run(
        mut self,
        reader: &mut Reader,
        mut user: impl FnMut(Example) -> Result<()>,
    ) -> Result<()> {
        while let Some(piece) = (self.cutter)(reader)? {
            self.options.report(0, 0)?;
            let (bytes, first, start) = piece.run()?;
            for found in examples(&bytes, first, start, &self.names) {
                let (example, place) = found?;
                user(example.sorted()).map_err(|error| error.at(place))?;
            }
        }
        Ok(())
    }
}

/// Reads the whole file, since only that gives the number of records. Writers keep features in no
/// fixed order, so they are sorted by name.
pub fn list(reader: &mut Reader, context: &Context) -> Result<Vec<ArrayInfo>> {
    let limits = context.options.limits;
    let mut all: BTreeMap<String, Seen> = BTreeMap::new();
    let mut count = 0;
    let mut held = 0;
    let mut budget = MemoryBudget::new(limits);
    Pass::new(context).run(reader, |example| {
        count += 1;
        for name in example.names() {
            if let Some(seen) = all.get_mut(name) {
                seen.add(&example, name)?;
                continue;
            }
            held += name.len() + size_of::<Seen>();
            limits.check_header(held as u64)?;
            budget.charge(name.len() + 4 * size_of::<Seen>())?;
            all.entry(name.to_owned()).or_default().add(&example, name)?;
        }
        Ok(())
    })?;
    require_room(held + all.len() * 2 * size_of::<ArrayInfo>())?;
    Ok(all.into_iter().map(|(name, seen)| seen.describe(&name, count)).collect())
}
