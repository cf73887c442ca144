//! Finding one name by following its links, without a look at the rest of the file.

use std::sync::{Arc, Mutex};

use super::compound::Compound;
use super::location::{Identity, Location};
use super::matlab;
use super::node::{Group, Member, Node};
use super::sparse::Parted;
use super::table::{self, Table};
use crate::base::error::Result;
use crate::base::parallel::lock;
use crate::format::kit::stored::DATA;

/// Where a name leads.
pub enum Reached {
    Nothing,
    Array(Node),
    Table(Arc<dyn Table>),
    /// Into MATLAB's references, which the crate resolves by going through the whole file anyway.
    References,
}

pub struct Finder {
    pub root: Group,
    /// The table that was used last, since its columns are asked for one after the other.
    last_table: Mutex<Option<(Identity, Arc<dyn Table>)>>,
}

fn first_part(path: &str) -> (&str, Option<&str>) {
    path.split_once('/').map_or((path, None), |(first, rest)| (first, Some(rest)))
}

impl Finder {
    pub fn new(root: &Location) -> Result<Self> {
        Ok(Self { root: Group::root(root)?, last_table: Mutex::default() })
    }

    fn table(
        &self,
        location: &Location,
        open: impl FnOnce() -> Result<Option<Arc<dyn Table>>>,
    ) -> Result<Option<Arc<dyn Table>>> {
        let identity = location.identity();
        if let Some((_, table)) =
            lock(&self.last_table).as_ref().filter(|(own, _)| *own == identity)
        {
            return Ok(Some(table.clone()));
        }
        Ok(open()?.inspect(|table| *lock(&self.last_table) = Some((identity, table.clone()))))
    }

    fn frame(&self, group: &Group) -> Result<Option<Arc<dyn Table>>> {
        self.table(&group.location, || table::of_group(group))
    }

    pub fn find(&self, name: &str) -> Result<Reached> {
        if name.is_empty() {
            return Ok(self.frame(&self.root)?.map_or(Reached::Nothing, Reached::Table));
        }
        // An array whose parts are the members of the root is called `data`, like one of those parts.
        let (first, rest) = first_part(name);
        let is_the_root = first == DATA && self.root.parted(None)?.is_some();
        self.within(if is_the_root { rest } else { Some(name) })
    }

    /// What `path` leads to from the root, or what the root itself is. No name is asked for that
    /// may be missing, unless the answer depends on it: see [`Group::has`].
    fn within(&self, mut path: Option<&str>) -> Result<Reached> {
        let mut inner: Option<Group> = None;
        loop {
            let group = inner.as_ref().unwrap_or(&self.root);
            let whole = |parted| Reached::Array(Node::Parted(parted, group.location.clone()));
            let frame = self.frame(group)?;
            let Some(remaining) = path else {
                let array = group.parted(None)?.map_or(Reached::Nothing, whole);
                return Ok(frame.map_or(array, Reached::Table));
            };
            if let Some(column) = frame.and_then(|frame| table::column(frame, remaining)) {
                return Ok(Reached::Array(column));
            } else if matches!(remaining, "csr" | "csc")
                && let Some(Parted::Compressed(_)) = group.parted(None)?
            {
                return Ok(whole(Parted::Compressed(Some(remaining == "csr"))));
            }
            let (name, rest) = first_part(remaining);
            if matches!(name, "" | ".") || matlab::HIDDEN.contains(&name) {
                return Ok(Reached::Nothing);
            } else if matlab::is_struct(&group.attributes) && name.parse::<usize>().is_ok() {
                return Ok(Reached::References);
            }
            match group.member(name, false)?.map(|(member, _)| member) {
                Some(Member::Group(group)) => (inner, path) = (Some(group), rest),
                Some(Member::Listed(node) | Member::Unlisted(node)) if rest.is_none() => {
                    return Ok(Reached::Array(node));
                }
                Some(Member::Compound(location)) => {
                    let table =
                        self.table(&location, || Ok(Some(Arc::new(Compound::of(&location)?))))?;
                    let reach = |table| match rest {
                        Some(name) => table::column(table, name).map(Reached::Array),
                        None => Some(Reached::Table(table)),
                    };
                    return Ok(table.and_then(reach).unwrap_or(Reached::Nothing));
                }
                Some(Member::Cell(..)) => return Ok(Reached::References),
                _ => return Ok(Reached::Nothing),
            }
        }
    }
}
