//! What the features of a file are as arrays, which only a pass over all of it shows.

use std::collections::BTreeMap;

use super::example::Example;
use super::features::File;
use super::notes::{Form, NOTES};
use crate::base::error::{Error, Result};
use crate::base::memory::{MemoryBudget, require_room};
use crate::base::values::Dtype;
use crate::format::kit::container::NameList;

pub enum Listed {
    Numbers(Dtype, Vec<usize>),
    Strings(usize),
    Unreadable(Error),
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
    /// That of all records, or why they have none.
    form: Option<Result<Form>>,
    has_other_than_text: bool,
}

impl Seen {
    fn add(&mut self, file: &File, example: &Example, name: &str) -> Result<()> {
        let Some(content) = example.get(name)? else { return Ok(()) };
        self.examples += 1;
        for feature in content.features() {
            self.records += 1;
            self.has_other_than_text = self.has_other_than_text
                || !file.notes.is_text(name, feature, &file.examples.names);
            let own = || file.numbers(example, name, feature).map(|(form, _)| form);
            let varies = || Error::unsupported("its length or type varies");
            self.form = match self.form.take() {
                None => Some(own()),
                Some(known) => Some(
                    known.and_then(|known| if own()? == known { Ok(known) } else { Err(varies()) }),
                ),
            };
            if let Some(Err(error)) =
                self.form.take_if(|form| form.as_ref().is_err_and(Error::stops_the_run))
            {
                return Err(error);
            }
        }
        Ok(())
    }

    fn listed(self, examples: usize) -> Listed {
        match self.form {
            _ if self.examples < examples => {
                Listed::Unreadable(Error::unsupported("some records lack it"))
            }
            None => Listed::Unreadable(Error::unsupported("it holds no array")),
            _ if !self.has_other_than_text => Listed::Strings(self.records),
            Some(Ok((dtype, shape))) => {
                Listed::Numbers(dtype, [&[self.records], &shape[..]].concat())
            }
            Some(Err(cause)) => Listed::Unreadable(cause),
        }
    }
}

pub fn list(file: &File) -> Result<Listing> {
    let examples = &file.examples;
    let limits = examples.options.limits;
    let mut all: BTreeMap<String, Seen> = BTreeMap::new();
    let mut count = 0;
    let mut held = 0;
    let mut budget = MemoryBudget::new(limits);
    examples.for_each(|example| {
        count += 1;
        for name in example.names().into_iter().filter(|&name| name != NOTES) {
            if let Some(seen) = all.get_mut(name) {
                seen.add(file, &example, name)?;
                continue;
            }
            held += name.len() + size_of::<Seen>();
            limits.check_header(held as u64)?;
            budget.charge(name.len() + 4 * size_of::<Seen>())?;
            all.entry(name.to_owned()).or_default().add(file, &example, name)?;
        }
        Ok(())
    })?;
    require_room(4 * held)?;
    let names = all.keys().cloned().collect();
    Ok(Listing { names, arrays: all.into_values().map(|seen| seen.listed(count)).collect() })
}
