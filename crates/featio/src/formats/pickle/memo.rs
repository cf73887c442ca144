//! The memo, through which a pickle refers to what it has spelt before.
//!
//! Up to protocol 3 each entry states its number. From protocol 4 on, entries are only counted, so
//! a reference depends on where the count began: see [`origin`](super::origin).

use std::iter::repeat_n;

use foldhash::HashMap;

use super::graph::Value;

/// What an instruction did with a value that it took from the stack.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The module of a class.
    Module,
    /// The name of a class.
    Name,
    /// What is called.
    Class,
    /// The arguments of a call, or the state of an object.
    Inner,
    Key,
    /// An item of a list that starts with two strings.
    AmongStrings,
    Other,
}

/// An entry that was counted.
pub struct Entry {
    pub value: Value,
    /// Its role where it was spelt.
    pub role: Role,
    /// Values that one instruction took, such as the items of a list, have the same number.
    pub batch: u32,
    /// Whether it is a list or dict, which cannot be a key.
    pub is_mutable: bool,
}

pub struct Reference {
    pub number: usize,
    /// How many entries there were when it was made, those of earlier pickles included.
    pub entries: usize,
    pub role: Role,
    pub batch: u32,
}

/// The index of an entry or reference whose value is still on the stack.
enum Waiting {
    Entry(usize),
    Reference(usize),
}

#[derive(Default)]
pub struct Memo {
    /// For a quick reading, which serves a file of one pickle: the node of each counted entry, without
    /// any role. An entry that is no node, or was left out, makes the reading fail if it is recalled.
    quick: Option<Vec<u32>>,
    numbered: HashMap<u64, Value>,
    /// The counted entries of all pickles so far.
    pub entries: Vec<Entry>,
    /// The first entry of the current pickle.
    pub start: usize,
    /// The entry that has the number 0.
    origin: usize,
    /// The current pickle's references to counted entries, unless no entries come before its own.
    pub references: Vec<Reference>,
    /// Each with its position on the stack.
    waiting: Vec<(usize, Waiting)>,
    /// The last batch, which at the end of a pickle is its whole object.
    pub batch: u32,
}

const LEFT_OUT: u32 = u32::MAX;

impl Memo {
    pub fn quick() -> Self {
        Self { quick: Some(Vec::new()), ..Self::default() }
    }

    /// The value of a number in a quick reading of a late protocol.
    #[inline]
    pub fn quickly(&self, number: u64) -> Option<Value> {
        let node =
            *self.quick.as_ref().filter(|_| self.numbered.is_empty())?.get(number as usize)?;
        (node != LEFT_OUT).then_some(Value::Node(node as usize))
    }

    /// Remembers a value between some entries that are left out, if the reading is quick.
    #[inline]
    pub fn remember_quickly(&mut self, value: Value, (before, after): (usize, usize)) -> bool {
        let Some(nodes) = &mut self.quick else { return false };
        let node = if let Value::Node(node) = value { node.try_into().ok() } else { None };
        nodes.extend(repeat_n(LEFT_OUT, before));
        nodes.push(node.unwrap_or(LEFT_OUT));
        nodes.extend(repeat_n(LEFT_OUT, after));
        true
    }
    /// Prepares for a pickle that follows the first `start` entries.
    pub fn begin(&mut self, start: usize, origin: usize) {
        self.entries.truncate(start);
        self.references.clear();
        self.waiting.clear();
        (self.start, self.origin) = (start, origin);
    }

    /// A `Pickler` keeps to one protocol, so one that counts cannot mean the numbered entries.
    pub fn forget_numbered(&mut self) {
        self.numbered.clear();
    }

    pub fn remember_as(&mut self, number: u64, value: Value) {
        self.numbered.insert(number, value);
    }

    /// Remembers the value at `position` on the stack under the next number.
    #[inline]
    pub fn remember(&mut self, value: Value, is_mutable: bool, position: usize) {
        if !self.numbered.is_empty() {
            let counted = self.quick.as_ref().map_or(self.entries.len() - self.origin, Vec::len);
            let next = self.numbered.len() + counted;
            return self.remember_as(next as u64, value);
        }
        if !self.remember_quickly(value, (0, 0)) {
            self.waiting.push((position, Waiting::Entry(self.entries.len())));
            self.entries.push(Entry { value, role: Role::Other, batch: 0, is_mutable });
        }
    }

    /// The value of a number, which is about to be put at `position` on the stack.
    #[inline]
    pub fn recall(&mut self, number: u64, position: usize) -> Option<Value> {
        if let Some(&value) = self.numbered.get(&number) {
            return Some(value);
        }
        if self.quick.is_some() {
            return self.quickly(number);
        }
        let number = usize::try_from(number).ok()?;
        let value = self.entries[self.origin..].get(number)?.value;
        if self.start > 0 {
            let entries = self.entries.len();
            self.waiting.push((position, Waiting::Reference(self.references.len())));
            self.references.push(Reference { number, entries, role: Role::Other, batch: 0 });
        }
        Some(value)
    }

    /// Notes that the stack's values from `first` on are taken. `role` counts them from 0.
    #[inline]
    pub fn taken(&mut self, first: usize, role: impl Fn(usize) -> Role) {
        self.batch = self.batch.wrapping_add(1);
        while let Some((position, own)) = self.waiting.pop_if(|(position, _)| *position >= first) {
            let (role, batch) = (role(position - first), self.batch);
            match own {
                Waiting::Entry(at) => self.entries[at] = Entry { role, batch, ..self.entries[at] },
                Waiting::Reference(at) => {
                    self.references[at] = Reference { role, batch, ..self.references[at] };
                }
            }
        }
    }
}
