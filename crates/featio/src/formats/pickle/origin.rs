//! Where the memo's count began, in a file of several pickles in protocol 4 or 5.
//!
//! Each call of `pickle.dump` counts from 0, while the dumps of one `Pickler` count on. The file does
//! not say which happened, so the reference 3 may mean a pickle's own fourth entry or that of an
//! earlier one. The entry that has the number 0 is called the origin here.
//!
//! | An origin is ruled out if with it | Example |
//! | --- | --- |
//! | Python could not have written the pickle | A list is a key, or one `Pickler` spells a class twice |
//! | references are misplaced, and a later origin is possible | `_reconstruct` is among the labels |
//! | words are spelt again or a value becomes a key, and the pickle makes sense alone | Each batch spells the keys `x` and `y` |
//!
//! If the origins that remain give different values, the file is refused.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};

use super::graph::{Graph, Node, Value};
use super::memo::{Entry, Memo, Reference, Role};

use crate::base::error::{Error, Result};

/// The hash of something that a pickle spells out.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Spelt {
    Class(u64),
    Key(u64),
    Word(u64),
}

/// The hash of a string that is short enough to be a key or a label.
fn word(graph: &Graph, value: Value) -> Option<u64> {
    Some(FixedState::default().hash_one(graph.strings.short(graph.span(value)?)?))
}

fn spelt(graph: &Graph, entry: &Entry) -> Option<Spelt> {
    if let Some(class) = graph.global(entry.value) {
        return Some(Spelt::Class(FixedState::default().hash_one((&class.module, &class.name))));
    }
    match entry.role {
        Role::Key => word(graph, entry.value).map(Spelt::Key),
        Role::Module | Role::Name => None,
        _ => word(graph, entry.value).map(Spelt::Word),
    }
}

/// What the pickles so far tell about the origin of the next.
#[derive(Default)]
pub struct Origins {
    /// The origins of the `Pickler`s that may still be at work, the latest first.
    earlier: Vec<usize>,
    /// The last entry that spelt each thing, among the first `indexed` entries.
    last_spelt: HashMap<Spelt, usize>,
    indexed: usize,
}

/// The pickle that was just read, with any one of the origins.
struct Evidence<'a> {
    graph: &'a Graph,
    memo: &'a Memo,
    last_spelt: &'a HashMap<Spelt, usize>,
    own: HashSet<Spelt>,
}

impl Evidence<'_> {
    /// Each reference, with the entry that it means by a possible `origin`.
    fn targets(&self, origin: usize) -> impl Iterator<Item = (&Reference, &Entry)> {
        let memo = self.memo;
        memo.references.iter().map(move |own| (own, &memo.entries[origin + own.number]))
    }

    fn was_spelt_since(&self, origin: usize, spelt: Spelt) -> bool {
        self.last_spelt.get(&spelt).is_some_and(|&entry| entry >= origin)
    }

    fn repeats(&self, origin: usize, is_of_kind: fn(&Spelt) -> bool) -> bool {
        self.own.iter().any(|own| is_of_kind(own) && self.was_spelt_since(origin, *own))
    }

    fn repeats_a_key(&self, origin: usize) -> bool {
        self.repeats(origin, |own| matches!(own, Spelt::Key(_)))
    }

    fn is_possible(&self, origin: usize) -> bool {
        let suits = |(reference, entry): (&Reference, &Entry)| {
            let node = self.graph.node(entry.value);
            match reference.role {
                Role::Module | Role::Name => matches!(node, Some(Node::String(_))),
                Role::Class => matches!(node, Some(Node::Global(_) | Node::Object(_))),
                Role::Key => !entry.is_mutable,
                _ => true,
            }
        };
        self.memo.references.iter().all(|own| origin + own.number < own.entries)
            && self.targets(origin).all(suits)
            && !self.repeats(origin, |own| matches!(own, Spelt::Class(_)))
    }

    fn agree(&self, one: usize, other: usize) -> bool {
        self.targets(one).zip(self.targets(other)).all(|((_, a), (_, b))| {
            let word = |entry: &Entry| word(self.graph, entry.value);
            a.value == b.value || word(a).is_some_and(|own| Some(own) == word(b))
        })
    }

    /// Whether a reference takes the workings of an object for data, or data for such workings, puts
    /// something else into a list of strings, or puts the pickle's whole object into itself.
    fn misplaces(&self, origin: usize) -> bool {
        self.targets(origin).any(|(reference, entry)| {
            let differ_in = |role| (reference.role == role) != (entry.role == role);
            let is_string = self.graph.span(entry.value).is_some();
            [Role::Module, Role::Name, Role::Class, Role::Inner].into_iter().any(differ_in)
                || (reference.role == Role::AmongStrings && !is_string)
                || entry.batch == self.memo.batch
        })
    }

    /// Whether, with a memo of its own, the pickle refers to keys as keys and to values as values.
    fn makes_sense_alone(&self) -> bool {
        let start = self.memo.start;
        !self.misplaces(start)
            && self
                .targets(start)
                .all(|(own, entry)| (own.role == Role::Key) == (entry.role == Role::Key))
    }

    /// Whether the pickle spells a word of earlier pickles again, and with a memo of its own refers
    /// to it as to a label. One `Pickler` also spells equal strings again if they are different
    /// objects, as ids often are. So the word must lie beside the reference, or the word that the
    /// reference means by `origin` must be spelt here too.
    fn repeats_a_label(&self, origin: usize) -> bool {
        let mut both = self.targets(self.memo.start).zip(self.targets(origin));
        both.any(|((reference, alone), (_, shared))| {
            let spelt = |entry| spelt(self.graph, entry);
            spelt(alone).is_some_and(|word| self.was_spelt_since(origin, word))
                && (alone.batch == reference.batch
                    || spelt(shared).is_some_and(|word| self.own.contains(&word)))
        })
    }

    fn takes_a_value_for_a_key(&self, origin: usize) -> bool {
        self.targets(origin).any(|(own, entry)| own.role == Role::Key && entry.role != Role::Key)
    }

    /// Whether the `latest` possible origin rules out an `earlier` one.
    fn rules_out(&self, latest: usize, earlier: usize) -> bool {
        (self.misplaces(earlier) && !self.misplaces(latest))
            || (latest == self.memo.start
                && (self.repeats_a_key(earlier)
                    || self.repeats_a_label(earlier)
                    || self.takes_a_value_for_a_key(earlier))
                && self.makes_sense_alone())
    }
}

fn undecidable() -> Error {
    Error::unsupported(
        "its pickles give other values if one Pickler wrote them than if each came from a call of \
         pickle.dump, and nothing shows which it was",
    )
    .with_hint("load them in Python, and dump them as one list")
}

impl Origins {
    /// The origins to try for a pickle that follows `start` entries, the latest first.
    pub fn candidates(&self, start: usize) -> Vec<usize> {
        let earlier = self.earlier.iter().copied().filter(|&origin| origin < start);
        [start].into_iter().chain(earlier).collect()
    }

    /// The origin of the pickle that was just read.
    pub fn decide(&mut self, graph: &Graph, memo: &Memo) -> Result<usize> {
        let start = memo.start;
        if start == 0 {
            self.earlier = vec![0];
            return Ok(0);
        }
        for index in self.indexed..start {
            self.last_spelt.extend(spelt(graph, &memo.entries[index]).map(|own| (own, index)));
        }
        self.indexed = start;
        let own = memo.entries[start..].iter().filter_map(|entry| spelt(graph, entry)).collect();
        let evidence = Evidence { graph, memo, last_spelt: &self.last_spelt, own };
        let mut origins = self.candidates(start);
        origins.retain(|&origin| evidence.is_possible(origin));
        let &latest = origins.first().ok_or_else(undecidable)?;
        let mut remaining = vec![latest];
        for &earlier in &origins[1..] {
            if evidence.agree(latest, earlier) {
                remaining.push(earlier);
            } else if !evidence.rules_out(latest, earlier) {
                return Err(undecidable());
            }
        }
        // Any pickle might be the first of another `Pickler`, as when a file is appended to. To keep
        // the candidates few, only the last one that spells a word again stays beside the oldest.
        if let [_, .., oldest] = remaining[..] {
            if latest == start && !evidence.repeats(oldest, |_| true) {
                remaining.remove(0);
            } else {
                remaining = vec![latest, oldest];
            }
        }
        self.earlier = remaining;
        Ok(latest)
    }
}
