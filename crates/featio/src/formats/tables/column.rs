//! The columns of a table, and what each can serve as.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, Int64Array, StringViewArray};
use arrow_schema::{DataType, Field, FieldRef};

use super::cells::{is_text, number_type};
use super::file::Batch;
use super::lists::innermost;
use crate::base::error::{Error, Result};
use crate::base::values::Dtype;
use crate::format::kit::container::Holds;

/// Where a column's cells come from.
#[derive(Clone)]
pub enum Origin {
    /// The position of a field in the schema, and the position in each struct on the way down.
    Stored { root: usize, path: Vec<usize> },
    /// A folder's name, which has one value for all rows.
    Partition(Option<String>),
    /// pandas' metadata, which describes evenly spaced numbers.
    Range { start: i64, step: i64 },
}

#[derive(Clone)]
pub struct Column {
    /// The names of the structs around it come first, joined by slashes.
    pub name: String,
    pub origin: Origin,
    pub field: FieldRef,
    /// The names that its numbers stand for, as in Hugging Face's `ClassLabel`.
    pub class_names: Option<Arc<[String]>>,
}

impl Column {
    pub fn new(field: FieldRef, origin: Origin) -> Self {
        Self { name: field.name().clone(), origin, field, class_names: None }
    }

    pub fn of_partition(key: &str, value: Option<String>) -> Self {
        Self::new(Field::new(key, DataType::Utf8View, true).into(), Origin::Partition(value))
    }

    pub fn of_range(name: &str, start: i64, step: i64) -> Self {
        Self::new(Field::new(name, DataType::Int64, false).into(), Origin::Range { start, step })
    }

    /// The position of the schema's field that it is, or lies in.
    pub fn root(&self) -> Option<usize> {
        if let Origin::Stored { root, .. } = self.origin { Some(root) } else { None }
    }

    /// Its position in the schema, if it is one of the schema's own fields.
    pub fn as_root(&self) -> Option<usize> {
        match &self.origin {
            Origin::Stored { root, path } if path.is_empty() => Some(*root),
            _ => None,
        }
    }

    /// The fields of a struct, and of the structs in that. Any other column is its only member.
    pub fn members(self) -> Vec<Self> {
        let (DataType::Struct(fields), Origin::Stored { root, path }) =
            (self.field.data_type(), &self.origin)
        else {
            return vec![self];
        };
        let member = |(position, field): (usize, &FieldRef)| {
            let origin = Origin::Stored { root: *root, path: [&path[..], &[position]].concat() };
            Self {
                name: format!("{}/{}", self.name, field.name()),
                ..Self::new(field.clone(), origin)
            }
        };
        fields.iter().enumerate().map(member).flat_map(Self::members).collect()
    }

    /// Its array in a batch whose first row is the record `first`.
    pub fn array(&self, batch: &Batch, first: u64) -> ArrayRef {
        match &self.origin {
            Origin::Stored { root, path } => {
                // Flattening makes the fields of a missing struct missing too.
                let member = |array: ArrayRef, &position| {
                    array.as_struct().flatten().1.swap_remove(position)
                };
                path.iter().fold(batch.arrays[root].clone(), member)
            }
            Origin::Partition(value) => Arc::new(StringViewArray::from_iter(std::iter::repeat_n(
                value.as_deref(),
                batch.rows,
            ))),
            Origin::Range { start, step } => {
                let number = |row: u64| start.wrapping_add(step.wrapping_mul(row as i64));
                Arc::new(Int64Array::from_iter_values(
                    (first..first + batch.rows as u64).map(number),
                ))
            }
        }
    }

    pub fn data_type(&self) -> &DataType {
        self.field.data_type()
    }

    /// The type of its numbers, however deep in lists they lie.
    pub fn dtype(&self) -> Result<Dtype> {
        number_type(innermost(self.data_type()))
            .ok_or_else(|| Error::unsupported(format!("it holds {}, not numbers", self.content())))
    }

    /// What it holds, in words.
    pub fn content(&self) -> String {
        use DataType::*;
        let cells = innermost(self.data_type());
        let lists = if cells == self.data_type() { "" } else { "lists of " };
        let kind = match cells {
            Struct(_) => "structs",
            Binary | LargeBinary | BinaryView => "bytes",
            FixedSizeBinary(_) => "bytes of a fixed size or integers of 128 bits",
            Date32 | Date64 | Timestamp(..) => "dates",
            Time32(_) | Time64(_) | Duration(_) | Interval(_) => "times",
            Map(..) => "maps",
            Union(..) => "unions",
            RunEndEncoded(..) => "runs of values",
            _ if is_text(cells) => "strings",
            _ => return format!("{lists}{cells}"),
        };
        format!("{lists}{kind}")
    }

    /// Whether each row is one number.
    pub fn is_numbers(&self) -> bool {
        number_type(self.data_type()).is_some()
    }

    /// Whether each row is a list of numbers, or of such lists.
    pub fn is_lists(&self) -> bool {
        !self.is_numbers() && number_type(innermost(self.data_type())).is_some()
    }

    /// Whether each row is a string of plain bytes, which may as well be a picture as a name.
    pub fn is_bytes(&self) -> bool {
        matches!(self.data_type(), DataType::Binary | DataType::LargeBinary | DataType::BinaryView)
    }

    pub fn holds(&self) -> Holds {
        match self.class_names {
            None if self.is_numbers() => Holds::Number,
            None if self.is_lists() => Holds::List,
            Some(_) if self.is_numbers() => Holds::Text,
            Some(_) => Holds::Other("lists of classes".into()),
            None if is_text(self.data_type()) && !self.is_bytes() => Holds::Text,
            None => Holds::Other(self.content()),
        }
    }
}
