//! Listing the arrays of a file: every link is followed, and other programs' bookkeeping is set aside.

use std::collections::HashSet;
use std::sync::Arc;

use super::compound::Compound;
use super::location::{Identity, Location};
use super::matlab;
use super::node::{Group, Member, Node, Role};
use super::sparse::Parted;
use super::table::{self, Table};
use crate::base::error::{Error, Result};
use crate::base::memory::MemoryBudget;
use crate::base::options::ReadOptions;
use crate::format::kit::foreign::{NameBudget, foreign};
use crate::format::kit::stored::DATA;

/// What the crate keeps of each object that it has opened.
const HELD_BY_THE_CRATE: usize = 2 << 10;

pub struct Walk<'a> {
    pub found: Vec<(String, Node)>,
    pub empty_groups: Vec<String>,
    pub tables: Vec<String>,
    pub has_external_links: bool,
    options: &'a ReadOptions,
    names: NameBudget,
    memory: MemoryBudget,
    /// Whether one of the two budgets is spent, which ends the walk.
    is_stopped: bool,
    /// The groups and cells that are being walked. A link back to one of them holds nothing new.
    ancestors: Vec<Identity>,
    entered: HashSet<Identity>,
    /// Whether the walk is in a group or cell that it has been through under another name.
    is_repeating: bool,
    /// How many names were found in that way, and how many otherwise.
    repeated_names: u64,
    first_names: u64,
}

fn joined(parent: &str, name: &str) -> String {
    if parent.is_empty() { name.to_owned() } else { format!("{parent}/{name}") }
}

impl<'a> Walk<'a> {
    pub fn of(root: &'a Location) -> Result<Self> {
        let options = &root.input.options;
        let mut walk = Self {
            found: Vec::new(),
            empty_groups: Vec::new(),
            tables: Vec::new(),
            has_external_links: false,
            options,
            names: NameBudget::new(options),
            memory: MemoryBudget::new(options.limits),
            is_stopped: false,
            ancestors: Vec::new(),
            entered: HashSet::new(),
            is_repeating: false,
            repeated_names: 0,
            first_names: 0,
        };
        walk.add("", Member::Group(Group::root(root)?))?;
        Ok(walk)
    }

    fn push(&mut self, name: &str, node: Node) -> Result<()> {
        self.found.push((if name.is_empty() { DATA } else { name }.to_owned(), node));
        Ok(())
    }

    fn charge(&mut self, name: &str) -> Result<()> {
        let (count, held) = match self.is_repeating {
            true => (&mut self.repeated_names, 0),
            false => (&mut self.first_names, HELD_BY_THE_CRATE),
        };
        *count += 1;
        let charged = self.names.charge(name).and_then(|()| self.memory.charge(held));
        charged.inspect_err(|_| self.is_stopped = true)
    }

    /// Runs `add` for a name. A fault in one object, or a link that is refused, does not block
    /// the others.
    fn guard(&mut self, name: &str, add: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.charge(name)?;
        match add(self) {
            Err(error) if !self.is_stopped && !error.stops_the_run() => {
                self.push(name, Node::Broken(error))
            }
            outcome => outcome,
        }
    }

    /// Fails if a group is not to be walked once more. Thirty groups that each link twice to the
    /// next have a billion names.
    fn check_repeat(&self) -> Result<()> {
        let limits = &self.options.limits;
        // A name is far more work than a byte of values, which is what the limit counts.
        if self.repeated_names <= (limits.expansion / 50).saturating_add(16 * self.first_names) {
            return Ok(());
        }
        Err(Error::limit(format!(
            "links lead to the same groups so often that their names are over the expansion \
             limit of {}",
            limits.expansion
        ))
        .with_hint("name one array with --key, or raise [--limit expansion=N]"))
    }

    /// Runs `add` for what a group or cell holds.
    fn enter(
        &mut self,
        location: &Location,
        add: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let identity = location.identity();
        if self.ancestors.contains(&identity) {
            return Ok(());
        }
        let is_repeat = !self.entered.insert(identity.clone());
        if is_repeat {
            self.check_repeat()?;
        }
        let was_repeating = std::mem::replace(&mut self.is_repeating, is_repeat);
        self.ancestors.push(identity);
        let outcome = add(self);
        self.ancestors.pop();
        self.is_repeating = was_repeating;
        outcome
    }

    fn add(&mut self, name: &str, member: Member) -> Result<()> {
        match member {
            Member::Listed(node) => self.push(name, node),
            Member::Compound(location) => self.table(name, Arc::new(Compound::of(&location)?)),
            Member::Unlisted(_) | Member::Hidden => Ok(()),
            Member::Group(group) => {
                self.enter(&group.location.clone(), |walk| walk.group(name, group))
            }
            Member::Cell(location, shape) => {
                self.enter(&location, |walk| walk.cell(name, &location, &shape))
            }
            Member::Field(location) => self.enter(&location, |walk| walk.field(name, &location)),
        }
    }

    fn cell(&mut self, name: &str, location: &Location, shape: &[usize]) -> Result<()> {
        let positions = matlab::positions(location)?;
        let is_vector = shape.iter().filter(|&&size| size != 1).count() <= 1;
        if is_vector && matlab::are_strings(&positions)? {
            return self.push(name, Node::MatlabStrings(positions));
        }
        self.each(positions, |position| format!("{name}/{position}"))
    }

    /// In a struct array the position comes before the field, as it does in MATLAB.
    fn field(&mut self, name: &str, location: &Location) -> Result<()> {
        let (parent, field) = name.rsplit_once('/').unwrap_or(("", name));
        self.each(matlab::positions(location)?, |position| {
            joined(parent, &format!("{position}/{field}"))
        })
    }

    fn each(&mut self, positions: Vec<Location>, name_of: impl Fn(usize) -> String) -> Result<()> {
        for (position, location) in positions.into_iter().enumerate() {
            let name = name_of(position);
            self.guard(&name, |walk| walk.add(&name, Member::at(location, "", Role::Data)?))?;
        }
        Ok(())
    }

    fn table(&mut self, name: &str, table: Arc<dyn Table>) -> Result<()> {
        self.tables.push(name.to_owned());
        table.listed()?.into_iter().try_for_each(|(own, node)| {
            let name = joined(name, &own);
            self.charge(&name).and_then(|()| self.push(&name, node))
        })
    }

    fn group(&mut self, name: &str, group: Group) -> Result<()> {
        if let Some(table) = table::of_group(&group)? {
            return self.table(name, table);
        }
        let members = group.h5.link_names().map_err(|error| {
            foreign(error).with_hint("an array that --key names is read without a listing")
        })?;
        if members.is_empty() {
            self.empty_groups.push(name.to_owned());
        }
        let parted = group.parted(Some(&members))?;
        if let Some(parted) = parted {
            self.push(name, Node::Parted(parted, group.location.clone()))?;
        }
        let has_plain_names = !members.iter().any(|member| member.contains('/'));
        let parts = parted.map_or(&[][..], Parted::parts);
        for member in
            members.iter().filter(|own| !group.hides(own) && !parts.contains(&own.as_str()))
        {
            let name = joined(name, member);
            self.guard(&name, |walk| {
                let damaged = || Error::corrupt("its link is damaged");
                let (member, is_external) =
                    group.member(member, has_plain_names)?.ok_or_else(damaged)?;
                walk.has_external_links |= is_external;
                walk.add(&name, member)
            })?;
        }
        Ok(())
    }
}
