//! The label column: raw codes or interned text, numbered only when asked.

use std::borrow::Cow;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{canonical_label, gb};
use crate::base::error::{Error, Result};
use crate::base::wording::natural;

/// Class names in the order of their ids.
pub type Classes = Arc<Names>;
pub type Names = IndexSet<String, foldhash::fast::RandomState>;

/// What the keys of a [`Labels`] stand for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Coding {
    /// GBK codes.
    Gb,
    /// Codes of this many bytes in an unknown encoding.
    Hex(usize),
    /// Indexes into a table.
    Table(Classes),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Labels {
    pub coding: Coding,
    pub keys: Vec<u32>,
}

impl Labels {
    pub fn from_texts<S: AsRef<str>>(texts: impl IntoIterator<Item = S>) -> Self {
        let mut table = Classes::default();
        let keys = texts.into_iter().map(|text| intern(&mut table, text.as_ref())).collect();
        Self { coding: Coding::Table(table), keys }
    }

    fn text_of(&self, key: u32) -> Cow<'_, str> {
        match &self.coding {
            Coding::Gb => gb::text(key).into(),
            Coding::Hex(len) => gb::hex(key, *len).into(),
            Coding::Table(table) => table[key as usize].as_str().into(),
        }
    }

    pub fn text(&self, record: usize) -> Cow<'_, str> {
        self.text_of(self.keys[record])
    }

    /// Maps every record's key, calling `convert` once for each different one.
    fn map_keys<T: Copy>(&self, mut convert: impl FnMut(u32) -> T) -> Vec<T> {
        let (keys, most) = (self.keys.iter().copied(), self.keys.iter().copied().fold(0, u32::max));
        if (most as usize) / 4 < self.keys.len() {
            let mut seen = vec![None; most as usize + 1];
            return keys
                .map(|key| *seen[key as usize].get_or_insert_with(|| convert(key)))
                .collect();
        }
        let mut seen = FxHashMap::default();
        keys.map(|key| *seen.entry(key).or_insert_with(|| convert(key))).collect()
    }

    /// Maps every record's label, calling `convert` once for each different one.
    pub fn map<T: Copy>(&self, mut convert: impl FnMut(&str) -> T) -> Vec<T> {
        self.map_keys(|key| convert(&self.text_of(key)))
    }

    /// Every record's label as a CASIA code of at most `len` bytes.
    pub fn codes(&self, len: usize) -> Result<Vec<u32>> {
        let codes = match self.coding {
            Coding::Table(_) => self.map(gb::encode),
            _ => self.keys.iter().copied().map(Some).collect(),
        };
        let fitting = |(record, code): (usize, Option<u32>)| {
            code.filter(|&code| u64::from(code) >> (8 * len) == 0).ok_or_else(|| {
                let label = self.text(record);
                Error::unsupported(format!("the label \"{label}\" has no GBK code of {len} bytes"))
                    .with_hint("write npz, which holds any label")
            })
        };
        codes.into_iter().enumerate().map(fitting).collect()
    }

    pub fn take(&self, records: impl Iterator<Item = usize>) -> Self {
        Self { coding: self.coding.clone(), keys: records.map(|i| self.keys[i]).collect() }
    }

    pub fn append(&mut self, other: &Self) {
        let alike = match (&self.coding, &other.coding) {
            (Coding::Gb, Coding::Gb) => true,
            (Coding::Hex(a), Coding::Hex(b)) => a == b,
            (Coding::Table(a), Coding::Table(b)) => Arc::ptr_eq(a, b),
            _ => false,
        };
        if alike || self.move_to_table_of(other) {
            return self.keys.extend(&other.keys);
        }
        if !matches!(self.coding, Coding::Table(_)) {
            *self = Self::from_texts((0..self.keys.len()).map(|record| self.text(record)));
        }
        if let Coding::Table(table) = &mut self.coding {
            self.keys.extend(other.map(|text| intern(table, text)));
        }
    }

    /// Takes over the other's table, if that has all these labels and they are still few.
    ///
    /// The pieces of a text file soon share one table, and are then appended without lookups.
    fn move_to_table_of(&mut self, other: &Self) -> bool {
        const MOST_MOVED: usize = 1 << 15;
        let Coding::Table(table) = &other.coding else { return false };
        if self.keys.len() > MOST_MOVED.min(32 * other.keys.len()) {
            return false;
        }
        let keys = self.map(|text| table.get_index_of(text).map(|key| key as u32));
        let Some(keys) = keys.into_iter().collect() else { return false };
        *self = Self { coding: other.coding.clone(), keys };
        true
    }

    /// The labels that occur: CASIA's by code, others in natural order.
    pub fn present(&self) -> Classes {
        let mut keys = Vec::new();
        self.map_keys(|key| keys.push(key));
        match &self.coding {
            Coding::Gb => keys.sort_unstable_by_key(|&key| (gb::value(key), key)),
            Coding::Hex(_) => keys.sort_unstable_by_key(|key| key.swap_bytes()),
            Coding::Table(t) => {
                keys.sort_unstable_by(|&a, &b| natural(&t[a as usize], &t[b as usize]))
            }
        }
        Arc::new(keys.into_iter().map(|key| self.text_of(key).into_owned()).collect())
    }

    /// Each record's position in `classes`, or -1.
    pub fn ids(&self, classes: &Classes) -> Vec<i32> {
        let id_of = |text: &str| {
            classes.get_index_of(text).or_else(|| classes.get_index_of(&*canonical_label(text)))
        };
        self.map(|text| id_of(text).map_or(-1, |id| id as i32))
    }
}

/// The text's position in the table. A shared table is copied only if the text is new to it.
#[inline]
pub fn intern(table: &mut Classes, text: &str) -> u32 {
    let known = table.get_index_of(text);
    known.unwrap_or_else(|| Arc::make_mut(table).insert_full(text.to_owned()).0) as u32
}
