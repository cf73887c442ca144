//! Labels, ids and fields from other arrays of a container.

use std::sync::Arc;

use super::{Container, Item};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::memory::require_room;
use crate::base::wording::counted;
use crate::format::kit::array::Categories;
use crate::format::kit::layout::RecordLayout;
use crate::records::{Labels, Names, SmallArray, gb, joined_by_row, label_texts};

/// What a short label or id takes as a string of its own.
const A_TEXT: usize = 56;

/// What an array becomes for the records that it describes.
#[derive(Clone, Copy)]
pub enum Use<'a> {
    Labels,
    Ids,
    Field(&'a str),
}

/// An array that is held whole.
pub struct Loaded {
    pub array: SmallArray,
    categories: Option<Categories>,
}

/// Labels are made for all records before the first is read, so one label for endless rows must be
/// stopped here. `stored` is the size of a file that does not store all of its rows.
pub fn check_label_count(records: usize, stored: Option<u64>, limits: &Limits) -> Result<()> {
    let bytes = (records as u64).saturating_mul(A_TEXT as u64);
    stored.map_or(Ok(()), |stored| limits.check_expansion(bytes, stored))
}

pub fn load(container: &dyn Container, name: &str, limits: &Limits) -> Result<Loaded> {
    let loaded = container.open(name).and_then(|item| match item {
        Item::Numbers(mut array) => Ok(Loaded {
            categories: array.categories.take(),
            array: SmallArray::Numbers(array.shape.clone(), array.load(limits)?),
        }),
        Item::Strings(strings) => {
            Ok(Loaded { array: SmallArray::Strings(strings), categories: None })
        }
        Item::Other(what) => Err(Error::unsupported(format!("it is {what}, not an array"))),
    });
    loaded.map_err(|error| error.within(name))
}

impl Loaded {
    /// Makes all of its numbers one row, for a source that is one record.
    pub fn as_one_row(&mut self) {
        if let SmallArray::Numbers(shape, _) = &mut self.array
            && shape[0] != 1
        {
            shape.insert(0, 1);
        }
    }

    /// Gives it a row for each record of some sources, which have `counts` records. It may have one
    /// for each record already, or one for each source.
    pub fn fitted(
        mut self,
        (name, to): (&str, Use),
        counts: &[usize],
        limits: &Limits,
    ) -> Result<Self> {
        let records: usize = counts.iter().sum();
        // MATLAB has no vectors, only matrices of one row or one column.
        if let SmallArray::Numbers(shape, values) = &mut self.array
            && shape[0] != records
            && shape.contains(&values.len())
            && [records, counts.len()].contains(&values.len())
        {
            *shape = vec![values.len()];
        }
        let rows = self.array.len();
        if rows == records {
            return Ok(self);
        } else if rows != counts.len() {
            let noun = match to {
                Use::Labels => "label",
                Use::Ids => "id",
                Use::Field(_) => "row",
            };
            let found = counted(rows, noun);
            let cause = format!("\"{name}\" has {found} for {}", counted(records, "record"));
            return Err(Error::corrupt(cause)
                .with_hint("if the records are the columns of their array, use --transpose"));
        }
        limits.check_room(records.saturating_mul(8 + self.array.held_bytes() / rows))?;
        let each =
            counts.iter().enumerate().flat_map(|(row, &count)| std::iter::repeat_n(row, count));
        Ok(Self { array: self.array.take(Vec::from_iter(each).into_iter()), ..self })
    }

    /// The annotations of some of its rows.
    pub fn slice(&self, rows: std::ops::Range<usize>) -> Self {
        Self { array: self.array.take(rows), categories: self.categories.clone() }
    }

    /// A text for each row. The numbers of one row are joined by commas.
    pub fn texts(self, limits: &Limits) -> Result<Vec<String>> {
        let (shape, values) = match self.array {
            SmallArray::Strings(strings) => return Ok(strings),
            SmallArray::Numbers(shape, values) => (shape, values),
        };
        limits.check_room(values.len().saturating_mul(A_TEXT))?;
        let texts = match &self.categories {
            Some(categories) => categories.names_of(&values)?,
            None => label_texts(&values),
        };
        Ok(joined_by_row(texts, &shape))
    }

    /// Gives it to the records of `layout`, for each of which it has a row.
    pub fn apply(self, to: Use, layout: &mut RecordLayout, limits: &Limits) -> Result<()> {
        match (to, &self.categories) {
            (Use::Ids, _) => layout.annotations.ids = Some(self.texts(limits)?),
            (Use::Field(name), None) => layout.annotations.set_field(name, self.array),
            (Use::Field(name), Some(_)) => {
                layout.annotations.set_field(name, SmallArray::Strings(self.texts(limits)?));
            }
            (Use::Labels, categories) => {
                let mut classes = categories.as_ref().map(Categories::names).map(Names::from_iter);
                let target_type = match &self.array {
                    SmallArray::Numbers(_, values) if classes.is_none() => Some(values.dtype()),
                    _ => None,
                };
                let texts = self.texts(limits)?;
                require_room(texts.iter().map(|text| A_TEXT + text.len()).sum())?;
                // A missing label comes after the categories, which so keep their numbers.
                if let Some(classes) = &mut classes {
                    classes.extend(
                        texts.iter().filter(|text| *text == gb::UNLABELLED).take(1).cloned(),
                    );
                }
                layout.set_labels(Labels::from_texts(texts));
                layout.annotations.classes = classes.map(Arc::new);
                layout.annotations.target_type = target_type;
            }
        }
        Ok(())
    }
}
