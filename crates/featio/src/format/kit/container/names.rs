//! The names of a container, and the keys and patterns that pick among them.

use std::ops::Deref;

use regex::Regex;

use crate::base::error::{Error, Result};
use crate::records::Names;

/// Names in order, each of which can be looked up.
#[derive(Clone, Default)]
pub struct NameList(Names);

impl NameList {
    /// Adds a name. One that is there already gets a number, as in `x (2)`, so that no array hides
    /// another.
    pub fn push(&mut self, name: String) {
        let mut unique = name.clone();
        // Starting at the length of the list keeps many repeats of one name from taking long.
        let mut numbers = (2..10).chain(self.0.len()..);
        while !self.0.insert(unique) {
            unique = format!("{name} ({})", numbers.next().unwrap_or_default());
        }
    }

    /// The position of a name that the container has.
    pub fn position(&self, name: &str) -> usize {
        self.0.get_index_of(name).expect("only a name that is there is opened")
    }
}

impl Deref for NameList {
    type Target = Names;

    fn deref(&self) -> &Names {
        &self.0
    }
}

impl From<Names> for NameList {
    fn from(names: Names) -> Self {
        Self(names)
    }
}

impl FromIterator<String> for NameList {
    fn from_iter<I: IntoIterator<Item = String>>(names: I) -> Self {
        let mut list = Self::default();
        names.into_iter().for_each(|name| list.push(name));
        list
    }
}

/// A key in which each `*` stands for any text, slashes included.
pub struct Pattern {
    /// What stands before the first star, and after the last.
    start: String,
    end: String,
    /// For what lies between those, if there are several stars.
    middle: Option<Regex>,
    has_star: bool,
}

impl Pattern {
    pub fn new(key: &str) -> Result<Self> {
        let parts: Vec<_> = key.trim_start_matches('/').split('*').collect();
        let inner = parts.get(1..parts.len() - 1).unwrap_or_default();
        let middle = (!inner.is_empty()).then(|| {
            let inner: Vec<_> = inner.iter().copied().map(regex::escape).collect();
            Regex::new(&format!("(?s)^(.*){}(.*)$", inner.join("(.*)")))
        });
        Ok(Self {
            start: parts[0].into(),
            end: parts[1..].last().copied().unwrap_or_default().into(),
            middle: middle.transpose().map_err(|error| Error::option(error.to_string()))?,
            has_star: parts.len() > 1,
        })
    }

    /// What the stars matched, joined by slashes.
    pub fn matched(&self, name: &str) -> Option<String> {
        let mut rest = name.trim_start_matches('/');
        // Comparing with an empty `String`, whose address is no memory, stalls some processors.
        if !self.start.is_empty() {
            rest = rest.strip_prefix(&self.start)?;
        }
        if !self.end.is_empty() {
            rest = rest.strip_suffix(&self.end)?;
        }
        if !self.has_star && !rest.is_empty() {
            return None;
        }
        let Some(middle) = &self.middle else { return Some(rest.into()) };
        let groups = middle.captures(rest)?;
        let parts: Vec<_> = groups.iter().skip(1).flatten().map(|group| group.as_str()).collect();
        Some(parts.join("/"))
    }

    /// Whether a name below `group` could match.
    pub fn may_match_below(&self, group: &str) -> bool {
        let group = format!("{group}/");
        self.start.starts_with(&group) || (self.has_star && group.starts_with(&self.start))
    }
}
