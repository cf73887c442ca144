//! An open table as a container of its columns.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::Array as _;
use arrow_schema::DataType;
use serde::de::DeserializeOwned;

use super::column::Column;
use super::decode::Features;
use super::file::{Batch, TableFile};
use super::in_place::{self, BatchReader};
use super::lists::flattened;
use super::texts::Texts;
use super::{read, roles};
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::base::memory::MemoryBudget;
use crate::base::names::NameDecoder;
use crate::base::options::ReadOptions;
use crate::base::values::Dtype;
use crate::format::kit::container::*;
use crate::format::kit::stored::column::{ID, LABEL};
use crate::format::{Context, Scan};

/// The rows at a time of a pass over columns that describe the records.
const ROWS_OF_A_PASS: usize = 1 << 14;

#[derive(Clone)]
pub struct Table {
    pub file: Arc<dyn TableFile>,
    pub options: ReadOptions,
    pub decoder: NameDecoder,
    /// The bytes to aim for in a piece.
    pub piece: usize,
    names: NameList,
    /// A column for each of the names.
    arrays: Vec<Column>,
    /// The arrays and the structs around them.
    described: Vec<TableColumn>,
}

pub fn open(file: Arc<dyn TableFile>, context: &Context) -> Result<Arc<dyn Container>> {
    let mut table = Table {
        file,
        options: context.options.clone(),
        decoder: context.names.clone(),
        piece: context.piece,
        names: NameList::default(),
        arrays: Vec::new(),
        described: Vec::new(),
    };
    for (mut column, role) in roles::columns(&table, context)? {
        let is_struct = matches!(column.data_type(), DataType::Struct(_));
        if !is_struct {
            table.names.push(column.name);
            column.name = table.names[table.arrays.len()].clone();
            table.arrays.push(column.clone());
        }
        let holds = if is_strings(&column) { Holds::Text } else { column.holds() };
        table.described.push(TableColumn { name: column.name, holds, role });
    }
    Ok(Arc::new(table))
}

/// Some writers store strings as plain bytes, which count as strings under the names of labels and ids.
fn is_strings(column: &Column) -> bool {
    (column.holds() == Holds::Text && column.class_names.is_none())
        || (column.is_bytes() && [LABEL, ID].contains(&&column.name[..]))
}

/// The fields of the schema that some columns lie in, in the file's order.
pub fn roots_of<'a>(columns: impl IntoIterator<Item = &'a Column>) -> Vec<usize> {
    BTreeSet::from_iter(columns.into_iter().filter_map(Column::root)).into_iter().collect()
}

impl Table {
    pub fn limits(&self) -> &Limits {
        &self.options.limits
    }

    /// The type that the user has asked for. To that of an output the frame casts, with its own checks.
    pub fn asked_type(&self) -> Option<Dtype> {
        self.options.dtype.filter(|_| !self.options.dtype_is_implied)
    }

    pub fn rows(&self) -> usize {
        self.file.outline().rows as usize
    }

    /// What the schema's metadata has under a key, if that is JSON of this form.
    pub fn metadata<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.file.outline().schema.metadata().get(key)?).ok()
    }

    pub fn column(&self, name: &str) -> &Column {
        &self.arrays[self.names.position(name)]
    }

    /// The column of this name, if it is one that featio writes for its own use.
    pub fn implied(&self, name: &str) -> Option<&Column> {
        let is_implied = |own: &TableColumn| own.role == Role::Implied && own.name == name;
        self.described.iter().any(is_implied).then(|| self.column(name))
    }

    /// Goes through some columns on this thread, for as long as the batches pass `test`, and says
    /// whether all do. `test` also gets the position of a batch's first row.
    pub fn all_batches(
        &self,
        columns: &[&Column],
        mut test: impl FnMut(&Batch, u64) -> Result<bool>,
    ) -> Result<bool> {
        let outline = self.file.outline();
        self.limits().check_expansion(outline.rows.saturating_mul(8), self.file.stored_bytes())?;
        let reader = BatchReader::new(&self.file, roots_of(columns.iter().copied()), None);
        for &part in &outline.parts {
            for rows in part.ranges(ROWS_OF_A_PASS) {
                self.options.report(0, 0)?;
                let first = part.first + rows.start as u64;
                if !reader.with_batch(part, rows, |batch| test(batch, first))? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Hands the texts of all rows of a column to `user`, a batch at a time.
    pub fn for_each_texts(
        &self,
        column: &Column,
        mut user: impl FnMut(Texts) -> Result<()>,
    ) -> Result<()> {
        let each = |batch: &Batch, first| user(self.texts(column, batch, first)?).map(|()| true);
        self.all_batches(&[column], each).map(drop)
    }

    pub fn texts(&self, column: &Column, batch: &Batch, first: u64) -> Result<Texts> {
        Texts::of(column, &column.array(batch, first), &self.decoder, *self.limits())
    }

    /// Whether any of a column's numbers is missing, which only reading them shows.
    pub fn has_gaps(&self, column: &Column) -> Result<bool> {
        let is_whole = |batch: &Batch, first| {
            Ok(flattened(&column.array(batch, first))?.0.logical_null_count() == 0)
        };
        Ok(!self.file.outline().is_complete && !self.all_batches(&[column], is_whole)?)
    }

    fn strings(&self, column: &Column) -> Result<Vec<String>> {
        let mut budget = MemoryBudget::new(*self.limits());
        let mut all = Vec::new();
        self.for_each_texts(column, |texts| {
            let strings = texts.strings(self.limits())?;
            budget.charge(strings.iter().map(|own| 2 * size_of::<String>() + own.len()).sum())?;
            all.extend(strings);
            Ok(())
        })?;
        Ok(all)
    }
}

impl Container for Table {
    fn names(&self) -> Result<&NameList> {
        Ok(&self.names)
    }

    fn open(&self, name: &str) -> Result<Item> {
        let column = self.column(name);
        match is_strings(column) {
            true => self.strings(column).map(Item::Strings),
            false => in_place::array(self, column).map(Item::Numbers),
        }
    }

    fn count_strings(&self, name: &str) -> Option<usize> {
        is_strings(self.column(name)).then(|| self.rows())
    }

    /// A struct is a table of its members.
    fn columns(&self, name: &str) -> Result<Option<Vec<TableColumn>>> {
        if name.is_empty() {
            return Ok(Some(self.described.clone()));
        }
        let prefix = format!("{name}/");
        let is_member =
            |own: &&TableColumn| own.role == Role::Member && own.name.starts_with(&prefix);
        let members = self.described.iter().filter(is_member);
        let members = members.map(|own| TableColumn { role: Role::Ordinary, ..own.clone() });
        Ok(Some(Vec::from_iter(members))
            .filter(|all| !all.is_empty() && !self.names.contains(name)))
    }

    fn scan(&self, choice: &Choice, context: &Context) -> Result<Option<Scan>> {
        let features = match &choice.values {
            Chosen::One(name) if self.column(name).dtype().is_ok() => {
                Features::One(self.column(name).clone())
            }
            Chosen::SideBySide(names) => {
                Features::Matrix(names.iter().map(|name| self.column(name).clone()).collect())
            }
            _ => return Ok(None),
        };
        read::scan(self, features, choice, context).map(Some)
    }
}
