//! A text for each row of a column: its label, its id or the name of its source.

use std::collections::HashMap;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;

use super::cells::{is_text, looked_up, number_type, stored_numbers};
use super::column::Column;
use super::lists::{flattened, innermost, item_of};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::memory::{MemoryBudget, require_room};
use crate::base::names::NameDecoder;
use crate::records::{Classes, gb, intern, label_texts};

/// A string of more bytes than this is known again by its address, without being read again. With
/// a dictionary, any number of rows can have the same long string.
const LONG: usize = 256;
/// What a short text takes as a string of its own, with its place in a table.
const FOR_A_TEXT: usize = 80;

/// A text for each row, of which each different one is held once.
pub struct Texts {
    pub table: Classes,
    /// Each row's position in the table.
    pub keys: Vec<u32>,
    /// How many rows have a missing value or NaN, and which is the first.
    pub missing: Option<(u64, usize)>,
    budget: MemoryBudget,
}

/// The decoder for the cells of a column. Only plain bytes can be in another encoding than UTF-8.
fn decoder_for(cells: &DataType, names: &NameDecoder) -> NameDecoder {
    match cells {
        DataType::Dictionary(_, entries) => decoder_for(entries, names),
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView => names.clone(),
        _ => names.for_utf8(),
    }
}

/// Fails unless the cells of a column can be spelt.
pub fn require_texts(column: &Column) -> Result<()> {
    let cells = innermost(column.data_type());
    if is_text(cells) || number_type(cells).is_some() {
        return Ok(());
    }
    let cause = format!("it holds {}, not numbers or strings", column.content());
    Err(Error::unsupported(cause).within(&column.name))
}

impl Texts {
    fn new(rows: usize, limits: Limits) -> Result<Self> {
        require_room(rows.saturating_mul(size_of::<u32>()))?;
        let (table, keys) = (Classes::default(), Vec::with_capacity(rows));
        Ok(Self { table, keys, missing: None, budget: MemoryBudget::new(limits) })
    }

    /// The texts of some rows of a column. The values of a list are joined by commas.
    pub fn of(
        column: &Column,
        rows: &ArrayRef,
        names: &NameDecoder,
        limits: Limits,
    ) -> Result<Self> {
        let names = decoder_for(innermost(column.data_type()), names);
        let of_cells = |cells: &ArrayRef| match &column.class_names {
            Some(classes) => Self::of_cells(cells, &names, limits)?.looked_up(classes, limits),
            None => Self::of_cells(cells, &names, limits),
        };
        if item_of(rows.data_type()).is_none() {
            return of_cells(rows);
        }
        let (cells, ends) = flattened(rows)?;
        let cells = of_cells(&cells)?;
        let mut texts = Self::new(ends.len(), limits)?;
        let mut start = 0;
        for end in ends {
            let row: Vec<_> = (start..end).map(|cell| cells.text(cell)).collect();
            limits.check_room(row.iter().map(|text| text.len() + 1).sum())?;
            texts.push((!row.is_empty()).then(|| row.join(",")).as_deref())?;
            start = end;
        }
        Ok(texts)
    }

    pub fn text(&self, row: usize) -> &str {
        &self.table[self.keys[row] as usize]
    }

    /// A string of its own for each row.
    pub fn strings(&self, limits: &Limits) -> Result<Vec<String>> {
        let texts = (0..self.keys.len()).map(|row| self.text(row));
        limits.check_room(texts.clone().map(|text| 2 * size_of::<String>() + text.len()).sum())?;
        Ok(texts.map(str::to_owned).collect())
    }

    /// The names that these numbers stand for. Any other number, such as -1, is a missing name.
    fn looked_up(self, classes: &[String], limits: Limits) -> Result<Self> {
        let name = |number: &String| classes.get(number.parse::<usize>().ok()?);
        let names: Vec<_> = self.table.iter().map(name).collect();
        let mut texts = Self::new(self.keys.len(), limits)?;
        self.keys
            .iter()
            .try_for_each(|&key| texts.push(names[key as usize].map(String::as_str)))?;
        Ok(texts)
    }

    fn of_cells(array: &ArrayRef, names: &NameDecoder, limits: Limits) -> Result<Self> {
        let array = looked_up(array)?;
        let mut texts = Self::new(array.len(), limits)?;
        match array.data_type() {
            DataType::Utf8 => texts.extend(array.as_string::<i32>().iter(), names)?,
            DataType::LargeUtf8 => texts.extend(array.as_string::<i64>().iter(), names)?,
            DataType::Utf8View => texts.extend(array.as_string_view().iter(), names)?,
            DataType::Binary => texts.extend(array.as_binary::<i32>().iter(), names)?,
            DataType::LargeBinary => texts.extend(array.as_binary::<i64>().iter(), names)?,
            DataType::BinaryView => texts.extend(array.as_binary_view().iter(), names)?,
            _ => {
                require_room(array.len().saturating_mul(FOR_A_TEXT))?;
                let nulls = array.logical_nulls();
                for (row, text) in label_texts(&stored_numbers(&array)?).iter().enumerate() {
                    let is_null = nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
                    texts.push((!is_null && text != gb::UNLABELLED).then_some(text))?;
                }
            }
        }
        Ok(texts)
    }

    fn push(&mut self, text: Option<&str>) -> Result<()> {
        if text.is_none() {
            self.missing.get_or_insert((0, self.keys.len())).0 += 1;
        }
        let text = text.unwrap_or(gb::UNLABELLED);
        let known = self.table.len();
        self.keys.push(intern(&mut self.table, text));
        if self.table.len() > known { self.budget.charge(FOR_A_TEXT + text.len()) } else { Ok(()) }
    }

    fn extend<'a, T: AsRef<[u8]> + ?Sized + 'a>(
        &mut self,
        cells: impl Iterator<Item = Option<&'a T>>,
        names: &NameDecoder,
    ) -> Result<()> {
        let mut long = HashMap::new();
        let mut last = None;
        for cell in cells {
            let Some(bytes) = cell.map(T::as_ref) else {
                self.push(None)?;
                continue;
            };
            let address = (bytes.as_ptr(), bytes.len());
            let known = match bytes.len() > LONG {
                true => long.get(&address).copied(),
                false => last.filter(|(own, _)| *own == bytes).map(|(_, key)| key),
            };
            if let Some(key) = known {
                self.keys.push(key);
                continue;
            }
            self.push(Some(&names.decode(bytes)))?;
            let key = self.keys[self.keys.len() - 1];
            last = Some((bytes, key));
            if bytes.len() > LONG {
                long.insert(address, key);
            }
        }
        Ok(())
    }
}
