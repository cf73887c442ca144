//! A file as a container, whose names are its keys. The empty name stands for all entries end to end.

use std::sync::{Arc, OnceLock};

use super::entries::Entries;
use super::object::Form;
use super::pieces::check_repeats;
use super::{Entry, header_of};
use crate::base::error::{Error, Result};
use crate::base::memory::require_room;
use crate::format::kit::array::Array;
use crate::format::kit::container::{Choice, Chosen, Container, Item, NameList};
use crate::format::kit::stored::DATA;
use crate::format::{Context, Scan};

pub struct Keyed {
    entries: Arc<Entries>,
    /// Reading all entries has no use for these, so they are made when they are asked for.
    names: OnceLock<NameList>,
}

impl Keyed {
    pub fn new(entries: Entries) -> Self {
        Self { entries: Arc::new(entries), names: OnceLock::new() }
    }

    fn all(&self) -> Result<Array> {
        let (schema, is_uniform) = self.entries.schema()?;
        let Some(width) = schema.width().filter(|_| is_uniform) else {
            return Err(Error::unsupported("its entries differ in length, so they are no matrix"));
        };
        let at_once = self.entries.all.iter().map(Entry::rows_at_once).max().unwrap_or(1);
        let (shape, read) = ([self.entries.count(), width], self.entries.any_rows(schema.clone()));
        Ok(Array::by_rows(schema.dtype, &shape, at_once, move |rows| read(rows)?.take_values()))
    }

    fn one(&self, entry: &Entry) -> Array {
        let Entry { object, rows, columns, .. } = entry;
        let dtype =
            self.entries.wanted_type().filter(|_| object.is_text()).unwrap_or(object.dtype());
        let (entries, own) = (self.entries.clone(), entry.clone());
        let mut array = match object.form {
            _ if !object.is_vector => {
                let read = move |rows| own.with_rows(rows).read(&entries.files, dtype);
                Array::by_rows(dtype, &[rows.len(), columns.len()], entry.rows_at_once(), read)
            }
            form => {
                let at_once = if matches!(form, Form::Plain(_)) { 1 } else { columns.len() };
                let read = move |values| own.with_values(values).read(&entries.files, dtype);
                Array::by_rows(dtype, &[columns.len()], at_once, read)
            }
        };
        array.header = header_of(object);
        array
    }
}

impl Container for Keyed {
    fn names(&self) -> Result<&NameList> {
        if let Some(names) = self.names.get() {
            return Ok(names);
        }
        let entries = &self.entries;
        let keys =
            entries.all.iter().map(|own| if entries.has_keys { entries.key(own) } else { DATA });
        require_room(keys.clone().map(|key| key.len() + 100).sum())?;
        Ok(self.names.get_or_init(|| keys.map(str::to_owned).collect()))
    }

    fn has(&self, name: &str) -> Result<bool> {
        Ok(name.is_empty() || self.names()?.contains(name))
    }

    fn open(&self, name: &str) -> Result<Item> {
        Ok(Item::Numbers(match name {
            "" => self.all()?,
            key => self.one(&self.entries.all[self.names()?.position(key)]),
        }))
    }

    fn default_key(&self) -> Result<Option<String>> {
        Ok(Some(String::new()))
    }

    fn scan(&self, choice: &Choice, context: &Context) -> Result<Option<Scan>> {
        match (&choice.values, choice.describing().next()) {
            (Chosen::One(all), None) if all.is_empty() => self.entries.scan(context).map(Some),
            (Chosen::One(all), Some(other)) if all.is_empty() => Err(Error::option(format!(
                "\"{other}\" would be among the values that it describes"
            ))
            .with_hint("name the values with --key, or take all other entries with [--key *]")),
            (Chosen::EndToEnd(matches), _) => {
                let names = self.names()?;
                let chosen = matches.iter().map(|own| &self.entries.all[names.position(&own.name)]);
                check_repeats(&self.entries, chosen).map(|()| None)
            }
            _ => Ok(None),
        }
    }
}
