//! A file as a table whose columns are its features.

use std::sync::{Arc, OnceLock};

use super::example::Example;
use super::listing::{Listed, Listing, list};
use super::notes::{NOTES, Notes};
use super::read::{self, SEQUENCE_IDS};
use super::sorted::Sorted;
use super::source::Examples;
use crate::base::error::{Error, Place, Result};
use crate::base::values::Dtype;
use crate::format::kit::array::Array;
use crate::format::kit::container::*;
use crate::format::kit::stored::DATA;
use crate::format::kit::stored::column::{self, FRAME, LABEL, LABEL_ID, SHAPE, SOURCE};
use crate::format::kit::strided::Strided;
use crate::format::{Context, OpenEmbedded, Scan};
use crate::source::Reader;

pub struct File {
    pub examples: Examples,
    pub first: Example,
    pub notes: Notes,
    /// Whether it has only features that featio writes, so that a string `data` is surely u8.
    pub is_own: bool,
    pub open_embedded: OpenEmbedded,
    /// The features of the first example.
    columns: Vec<TableColumn>,
    piece: usize,
    listing: OnceLock<Result<Listing>>,
    sorted: OnceLock<Result<Sorted>>,
}

pub fn open(reader: &mut Reader, context: &Context) -> Result<Arc<dyn Container>> {
    let examples = Examples::new(reader, context);
    let first = examples.find_at_top(|example| Ok(Some(example.sorted())))?;
    let first = first.ok_or_else(|| Error::corrupt("the file is empty").at(Place::byte(0)))?;
    let placed = |error: Error| error.at(Place::record_at(0, 0));
    let has_numbers_as_labels =
        first.once(LABEL).map_err(placed)?.is_some_and(|own| !own.is_strings());
    let has_own_names = first.names().iter().all(|name| column::ALL.contains(name));
    let mut file = File {
        is_own: first.has(NOTES) || (has_own_names && !has_numbers_as_labels),
        open_embedded: context.open_embedded,
        notes: Notes::of(&first).map_err(placed)?,
        examples,
        first,
        columns: Vec::new(),
        piece: context.piece,
        listing: OnceLock::new(),
        sorted: OnceLock::new(),
    };
    file.columns = file.describe_columns().map_err(placed)?;
    Ok(Arc::new(Arc::new(file)))
}

impl File {
    fn listing(&self) -> Result<&Listing> {
        let listing = self.listing.get_or_init(|| list(self));
        listing.as_ref().map_err(Error::clone)
    }

    fn sorted(&self) -> Result<&Sorted> {
        let sorted = self.sorted.get_or_init(|| Sorted::new(self, self.listing()?, self.piece));
        sorted.as_ref().map_err(Error::clone)
    }

    /// Whether the first example has one integer under this name.
    fn has_integer(&self, name: &str) -> Result<bool> {
        Ok(self.first.once(name)?.is_some_and(|own| matches!(own.integers(), Some([_]))))
    }

    /// Whether featio wrote this feature for its own use.
    pub fn is_implied(&self, name: &str) -> bool {
        self.columns.iter().any(|own| own.role == Role::Implied && own.name == name)
    }

    /// The rows of a sequence are its steps, so what it has once is no part of them.
    fn role(&self, name: &str) -> Result<Role> {
        if self.first.is_sequence() {
            return Ok(match self.first.is_list(name) {
                true => Role::Ordinary,
                false if SEQUENCE_IDS.contains(&name) => Role::Implied,
                false => Role::Extra,
            });
        }
        let is_implied = match name {
            SHAPE | SOURCE => self.first.has(DATA),
            FRAME => self.first.has(DATA) && self.has_integer(name)?,
            LABEL_ID => {
                self.first.once(LABEL)?.is_some_and(|own| own.is_strings())
                    && self.has_integer(name)?
            }
            _ => false,
        };
        Ok(match self.notes.fields.contains_key(name) {
            true => Role::Field(name.into()),
            false if is_implied => Role::Implied,
            false => Role::Ordinary,
        })
    }

    /// The only feature is the values, even if its bytes could be text.
    fn holds(&self, name: &str, is_alone: bool) -> Result<Holds> {
        let feature = self.first.once(name)?.filter(|_| !is_alone && name != DATA);
        Ok(match feature {
            Some(own) if self.notes.is_text(name, &own, &self.examples.names) => Holds::Text,
            Some(own)
                if own.form().is_some_and(|(dtype, shape)| dtype != Dtype::U8 && shape == [1]) =>
            {
                Holds::Number
            }
            _ => Holds::List,
        })
    }

    fn describe_columns(&self) -> Result<Vec<TableColumn>> {
        let mut names = self.first.names();
        names.retain(|&name| name != NOTES);
        self.examples
            .options
            .limits
            .check_room(names.iter().map(|name| 3 * name.len() + 400).sum())?;
        let is_alone = names.len() == 1;
        let describe = |name: &str| {
            Ok(TableColumn {
                name: name.into(),
                holds: self.holds(name, is_alone)?,
                role: self.role(name)?,
            })
        };
        names.into_iter().map(describe).collect()
    }
}

impl Container for Arc<File> {
    fn names(&self) -> Result<&NameList> {
        Ok(&self.listing()?.names)
    }

    fn has(&self, name: &str) -> Result<bool> {
        Ok(name != NOTES && (self.first.has(name) || self.names()?.contains(name)))
    }

    fn open(&self, name: &str) -> Result<Item> {
        let listing = self.listing()?;
        let changed = || Error::corrupt("the file changed while it was read");
        let position = listing.names.get_index_of(name).ok_or_else(changed)?;
        match &listing.arrays[position] {
            Listed::Unreadable(cause) => Err(cause.clone()),
            Listed::Strings(_) => {
                self.sorted()?.strings(position, self.examples.options.limits).map(Item::Strings)
            }
            Listed::Numbers(dtype, shape) => {
                let (file, strided) = (self.clone(), Strided::c_order((*dtype).into(), shape));
                let read = move || strided.array(file.sorted()?.bytes_of(position)?.into());
                Ok(Item::Numbers(Array::deferred(*dtype, shape, read)))
            }
        }
    }

    fn count_strings(&self, name: &str) -> Option<usize> {
        let listing = self.listing().ok()?;
        let listed = &listing.arrays[listing.names.get_index_of(name)?];
        if let Listed::Strings(count) = listed { Some(*count) } else { None }
    }

    fn columns(&self, name: &str) -> Result<Option<Vec<TableColumn>>> {
        Ok(name.is_empty().then(|| self.columns.clone()))
    }

    /// A pattern for the one feature list of a sequence keeps the sequences as the sources.
    fn scan(&self, choice: &Choice, context: &Context) -> Result<Option<Scan>> {
        let names = match &choice.values {
            Chosen::One(name) => std::slice::from_ref(name),
            Chosen::SideBySide(names) => names,
            Chosen::EndToEnd(matches) => match &matches[..] {
                [only] if self.first.is_list(&only.name) => std::slice::from_ref(&only.name),
                _ => return Ok(None),
            },
        };
        read::scan(self, names, choice, context).map(Some)
    }
}
