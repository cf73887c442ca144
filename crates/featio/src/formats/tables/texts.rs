//! Arrays without lists, as labels or as the names of sources.

use std::collections::HashMap;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;

use super::cells::{looked_up, stored_numbers};
use crate::base::error::Result;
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
pub fn decoder_for(cells: &DataType, names: &NameDecoder) -> NameDecoder {
    match cells {
        DataType::Dictionary(_, entries) => decoder_for(entries, names),
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView => names.clone(),
        _ => names.for_utf8(),
    }
}

impl Texts {
    fn new(rows: usize, limits: Limits) -> Result<Self> {
        require_room(rows.saturating_mul(size_of::<u32>()))?;
        let (table, keys) = (Classes::default(), Vec::with_capacity(rows));
        Ok(Self { table, keys, missing: None, budget: MemoryBudget::new(limits) })
    }

    pub fn repeated(text: Option<&str>, rows: usize, limits: Limits) -> Result<Self> {
        let mut texts = Self::new(rows, limits)?;
        (0..rows).try_for_each(|_| texts.push(text))?;
        Ok(texts)
    }

    pub fn of(array: &ArrayRef, names: &NameDecoder, limits: Limits) -> Result<Self> {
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
