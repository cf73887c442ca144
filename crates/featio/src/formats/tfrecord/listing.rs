//! What the features of a file are as arrays, which only a pass over all of it shows.

use std::collections::BTreeMap;

use super::example::Example;
use super::notes::{Form, NOTES, Notes};
use super::source::Examples;
use crate::base::error::Result;
use crate::base::memory::{MemoryBudget, require_room};
use crate::base::names::NameDecoder;
use crate::base::values::Dtype;
use crate::format::kit::container::NameList;

pub enum Listed {
    Numbers(Dtype, Vec<usize>),
    Strings(usize),
    Unreadable(&'static str),
}

pub struct Listing {
    /// Writers keep features in no fixed order, so these are sorted.
    pub names: NameList,
    pub arrays: Vec<Listed>,
}

/// What has been seen of one name.
#[derive(Default)]
struct Seen {
    examples: usize,
    records: usize,
    form: Option<Form>,
    varies: bool,
    has_other_than_text: bool,
}

impl Seen {
    fn add(
        &mut self,
        example: &Example,
        name: &str,
        notes: &Notes,
        names: &NameDecoder,
    ) -> Result<()> {
        let Some(content) = example.get(name)? else { return Ok(()) };
        self.examples += 1;
        for feature in content.features() {
            let form = notes.form(example, name, feature)?;
            if self.records == 0 {
                self.form.clone_from(&form);
            }
            self.varies |= form != self.form;
            self.has_other_than_text =
                self.has_other_than_text || !notes.is_text(name, feature, names);
            self.records += 1;
        }
        Ok(())
    }

    fn listed(self, examples: usize) -> Listed {
        match self.form {
            _ if self.examples < examples => Listed::Unreadable("some records lack it"),
            _ if self.records > 0 && !self.has_other_than_text => Listed::Strings(self.records),
            _ if self.varies => Listed::Unreadable("its length or type varies"),
            Some((dtype, shape)) => Listed::Numbers(dtype, [&[self.records], &shape[..]].concat()),
            None => Listed::Unreadable("it holds no array"),
        }
    }
}

pub fn list(examples: &Examples, notes: &Notes) -> Result<Listing> {
    let limits = examples.options.limits;
    let mut all: BTreeMap<String, Seen> = BTreeMap::new();
    let mut count = 0;
    let mut held = 0;
    let mut budget = MemoryBudget::new(limits);
    examples.for_each(|example| {
        count += 1;
        for name in example.names().into_iter().filter(|&name| name != NOTES) {
            if let Some(seen) = all.get_mut(name) {
                seen.add(&example, name, notes, &examples.names)?;
                continue;
            }
            held += name.len() + size_of::<Seen>();
            limits.check_header(held as u64)?;
            budget.charge(name.len() + 4 * size_of::<Seen>())?;
            all.entry(name.to_owned()).or_default().add(&example, name, notes, &examples.names)?;
        }
        Ok(())
    })?;
    require_room(4 * held)?;
    let names = all.keys().cloned().collect();
    Ok(Listing { names, arrays: all.into_values().map(|seen| seen.listed(count)).collect() })
}
