//! The columns that travel beside the values: the ids and the fields.

use super::fields::Field;
use super::rows::RowParser;
use super::tokens::{is_missing, respelt};
use crate::base::error::{Error, Result};
use crate::base::wording::quoted;
use crate::records::{Annotations, SmallArray};

#[derive(Clone)]
pub struct Carried {
    pub column: usize,
    /// The field's name. `None` for the ids.
    pub field: Option<String>,
    /// Whether it is a field of f64, instead of strings.
    pub is_numeric: bool,
}

/// One such column of a piece. Only one of the lists is used.
#[derive(Clone, Default)]
pub struct Cells {
    numbers: Vec<f64>,
    strings: Vec<String>,
}

impl Cells {
    pub fn truncate(&mut self, rows: usize) {
        self.numbers.truncate(rows);
        self.strings.truncate(rows);
    }

    pub fn add_to(self, annotations: &mut Annotations, carried: &Carried) {
        let Some(name) = &carried.field else { return annotations.ids = Some(self.strings) };
        let array = match carried.is_numeric {
            true => SmallArray::list(self.numbers),
            false => SmallArray::Strings(self.strings),
        };
        annotations.fields.push((name.clone(), array));
    }
}

impl RowParser<'_> {
    fn number_of_a_field(&self, token: &[u8]) -> Result<f64> {
        if is_missing(token) || self.dialect.markers.contains(token) {
            return Ok(f64::NAN);
        }
        let parse = |token: &[u8]| featio_numbers::parse(token, self.dialect.point).ok();
        match parse(token).or_else(|| parse(respelt(token)?.as_bytes())) {
            Some((number, None | Some(featio_numbers::Loss::Underflow))) => Ok(number),
            _ => Err(Error::corrupt(format!(
                "{} is no f64, as the rest of its field is",
                quoted(token)
            ))
            .with_hint(
                "name a missing value with --missing; --id-key and --label-column take any text",
            )),
        }
    }

    /// Adds the current row's cell to the carried column of this position among them.
    pub fn carry(&mut self, position: usize, field: &Field) -> Result<()> {
        if self.dialect.carried[position].is_numeric {
            let number = self.number_of_a_field(field.text.trim_ascii());
            let number = number.map_err(|error| error.at(self.place(Some(field.start))))?;
            self.cells[position].numbers.push(number);
        } else {
            let text = self.text_of(field)?.into_owned();
            self.cells[position].strings.push(text);
        }
        Ok(())
    }
}
