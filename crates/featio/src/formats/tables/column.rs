//! The columns of a schema, and what each can serve as.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_schema::{DataType, FieldRef, Schema};

use super::cells::{is_text, number_type};
use super::lists::innermost;
use crate::base::error::{Error, Result};
use crate::base::values::Dtype;

/// A field of the schema, or of a struct in it.
#[derive(Clone, PartialEq)]
pub struct Column {
    /// The names of the structs around it come first, joined by slashes.
    pub name: String,
    /// The position in the schema of the field that it is, or lies in.
    pub root: usize,
    /// Its position in each struct on the way down.
    pub path: Vec<usize>,
    pub field: FieldRef,
}

impl Column {
    /// The schema's own fields.
    pub fn roots(schema: &Schema) -> Vec<Self> {
        let column = |(root, field): (usize, &FieldRef)| Self {
            name: field.name().clone(),
            root,
            path: Vec::new(),
            field: field.clone(),
        };
        schema.fields().iter().enumerate().map(column).collect()
    }

    /// What a key can name: the schema's fields, with a struct's fields in place of the struct.
    pub fn arrays(schema: &Schema) -> Vec<Self> {
        Self::roots(schema).into_iter().flat_map(Self::members).collect()
    }

    fn members(self) -> Vec<Self> {
        let DataType::Struct(fields) = self.field.data_type() else { return vec![self] };
        let member = |(position, field): (usize, &FieldRef)| Self {
            name: format!("{}/{}", self.name, field.name()),
            root: self.root,
            path: [&self.path[..], &[position]].concat(),
            field: field.clone(),
        };
        fields.iter().enumerate().map(member).flat_map(Self::members).collect()
    }

    /// Its array, given that of its root.
    pub fn within(&self, root: &ArrayRef) -> ArrayRef {
        // Flattening makes the fields of a missing struct missing too.
        let member =
            |array: ArrayRef, &position| array.as_struct().flatten().1.swap_remove(position);
        self.path.iter().fold(root.clone(), member)
    }

    pub fn data_type(&self) -> &DataType {
        self.field.data_type()
    }

    /// The type of its numbers, however deep in lists they lie.
    pub fn dtype(&self) -> Result<Dtype> {
        number_type(innermost(self.data_type())).ok_or_else(|| {
            let name = &self.name;
            let held = self.content();
            Error::unsupported(format!("the column \"{name}\" holds no numbers, but {held}"))
        })
    }

    /// What it holds, in words.
    pub fn content(&self) -> String {
        let cells = innermost(self.data_type());
        let lists = if cells == self.data_type() { "" } else { "lists of " };
        match cells {
            DataType::Struct(_) => format!("{lists}structs"),
            DataType::Binary | DataType::LargeBinary | DataType::BinaryView => {
                format!("{lists}bytes")
            }
            _ if is_text(cells) => format!("{lists}strings"),
            _ => format!("{lists}{cells}"),
        }
    }

    /// Whether each row is one number.
    pub fn is_numbers(&self) -> bool {
        number_type(self.data_type()).is_some()
    }

    /// Whether each row is a list of numbers, or of such lists.
    pub fn is_lists(&self) -> bool {
        !self.is_numbers() && number_type(innermost(self.data_type())).is_some()
    }

    /// Whether each row is a number or a string, as a label is.
    pub fn is_names(&self) -> bool {
        self.is_numbers() || is_text(self.data_type())
    }

    /// Whether it is an index that pandas or Dask made up a name for.
    pub fn is_unnamed_index(&self) -> bool {
        self.name.starts_with("__index_level_") || self.name == "__null_dask_index__"
    }
}

pub fn names(columns: &[Column]) -> Vec<String> {
    columns.iter().map(|column| column.name.clone()).collect()
}
