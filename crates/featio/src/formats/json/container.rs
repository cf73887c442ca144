//! A surveyed file as named arrays and tables.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use featio_numbers::Loss;

use super::column::{Column, Conversion};
use super::document::Contents;
use super::profile::{Cell, seen};
use super::records;
use super::source::Source;
use crate::base::error::{Error, Place, Result, Warning};
use crate::base::values::Dtype;
use crate::format::kit::array::Array;
use crate::format::kit::container::{Choice, Chosen, Container, Item, NameList, TableColumn};
use crate::format::kit::stored::DATA;
use crate::format::{Context, Scan};
use crate::records::{Event, SmallArray, Tally};

pub struct Json {
    pub source: Arc<Source>,
    pub contents: Contents,
    /// The arrays that give the records' values, once they are known, and the type to parse them
    /// to. `--dtype` is meant for these, and must not round the labels.
    values: OnceLock<(HashSet<String>, Dtype)>,
}

impl Json {
    pub fn new(source: Source, contents: Contents) -> Self {
        Self { source: Arc::new(source), contents, values: OnceLock::new() }
    }

    /// The type to parse these columns to, if they give the values together. Integers of one type
    /// stay in it, since the frame casts them with a single rounding.
    pub fn type_of_values(&self, columns: &[Arc<Column>]) -> Dtype {
        let first = columns.first().map_or(Dtype::F64, |first| first.dtype());
        if first != Dtype::F64 && columns.iter().all(|own| own.dtype() == first) {
            return first;
        }
        self.source.options.dtype.filter(|asked| asked.is_plain()).unwrap_or(Dtype::F64)
    }

    fn type_of(&self, name: &str, column: &Arc<Column>) -> Dtype {
        match self.values.get() {
            Some((names, dtype)) if names.contains(name) => *dtype,
            Some(_) => column.dtype(),
            None => Some(self.type_of_values(std::slice::from_ref(column)))
                .filter(|dtype| dtype.is_float())
                .unwrap_or(column.dtype()),
        }
    }

    /// What the survey shows of the values that reading these columns will change. Rows that are
    /// read in any order have no way to report it.
    fn warnings(&self, columns: &[Arc<Column>], dtype: Dtype) -> Vec<Warning> {
        let mut tally = Tally::default();
        let missing = columns.iter().map(|own| own.missing()).fold(0, usize::saturating_add);
        if missing > 0 {
            tally.count(Event::Missing, missing as u64, Place::default());
        }
        let may_round = dtype.is_float() && self.source.options.allows_losses();
        let is_rounded = may_round && columns.iter().any(|own| own.profile.has(seen::LONG));
        let message = format!("whole numbers beyond 2^53 are rounded to fit {dtype}");
        let rounded = is_rounded.then(|| Warning::new("rounded-integers", message));
        tally.summary().chain(rounded).collect()
    }

    /// One column, or several side by side, whose rows have the shape `sizes`.
    fn array(&self, columns: &[Arc<Column>], sizes: &[usize], dtype: Dtype) -> Array {
        let mut conversion = Conversion::new(&columns[0]);
        let part = conversion.add_numbers(columns, dtype);
        let rows = &columns[0].rows;
        let shape = [&[rows.len], sizes].concat();
        let rows_at_once = rows.len / (rows.marks.len() - 1).max(1);
        let source = self.source.clone();
        let read = move |rows| {
            let mut tally = Tally::default();
            let values = conversion.read(&source, &part, rows, &mut tally)?;
            if !source.options.allows_losses() {
                tally.refuse_losses()?;
            }
            // No warning can come from here, and an infinity must not arise in silence.
            let overflow = Event::Lost(Loss::Overflow);
            match tally.events.iter().find(|(event, ..)| *event == overflow) {
                Some(&(.., place)) if dtype != Dtype::F64 => {
                    let error = Error::unsupported(format!("a number is too large for {dtype}"));
                    Err(error.at(place).with_hint("choose a --dtype that holds it"))
                }
                _ => Ok(values),
            }
        };
        let mut array = Array::by_rows(dtype, &shape, rows_at_once, read);
        array.is_scalar = columns[0].is_scalar;
        array.warnings = self.warnings(columns, dtype);
        array.expanding_from(self.source.bytes.len())
    }

    pub fn columns_of<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Vec<Arc<Column>> {
        names.into_iter().map(|name| self.contents.column(name).clone()).collect()
    }

    /// The columns of these names, if all have single numbers in the same rows.
    pub fn side_by_side(&self, names: &[String]) -> Option<Vec<Arc<Column>>> {
        let columns = self.columns_of(names);
        let rows = &columns.first()?.rows;
        let fits = |own: &Arc<Column>| {
            Arc::ptr_eq(&own.rows, rows) && !rows.is_flat && own.cell == Cell::Fixed(Vec::new())
        };
        columns.iter().all(fits).then_some(columns)
    }

    /// Notes which arrays give the values. They get one type, since a vector that happens to have
    /// only whole numbers must still join the others.
    fn note_values(&self, names: HashSet<String>) {
        let mut columns = self.columns_of(&names);
        columns.retain(|own| matches!(own.cell, Cell::Fixed(_)) && own.rows.len > 0);
        if !columns.iter().all(|own| own.is_scalar) {
            columns.retain(|own| !own.is_scalar);
        }
        self.values.get_or_init(|| (names, self.type_of_values(&columns)));
    }
}

impl Container for Json {
    fn names(&self) -> Result<&NameList> {
        Ok(&self.contents.names)
    }

    fn open(&self, name: &str) -> Result<Item> {
        let column = self.contents.column(name);
        match &column.cell {
            _ if column.is_scalar && column.gaps() > 0 => Ok(Item::Other("null".into())),
            Cell::Fixed(sizes) => {
                let dtype = self.type_of(name, column);
                Ok(Item::Numbers(self.array(std::slice::from_ref(column), sizes, dtype)))
            }
            Cell::Text => match column.load(&self.source)? {
                SmallArray::Strings(strings) => Ok(Item::Strings(strings)),
                SmallArray::Numbers(..) => unreachable!("a column of text gives strings"),
            },
            Cell::Varying(_) => Err(Error::unsupported("its rows vary in shape")
                .with_hint(phrase!("[--key {}] reads them as records of varying shape", name))),
            Cell::Unreadable(what) => {
                let place = column.profile.first_non_number.map(Place::byte).unwrap_or_default();
                let error = Error::unsupported(format!("it holds {what}, which form no array"));
                // The lines before a place are counted, which must not be done for many names.
                let is_one_of_few = self.contents.columns.len() <= 16;
                Err(if is_one_of_few { self.source.located(error.at(place)) } else { error })
            }
        }
    }

    fn count_strings(&self, name: &str) -> Option<usize> {
        let column = self.contents.column(name);
        (column.cell == Cell::Text).then_some(column.rows.len)
    }

    fn matrix_of(&self, names: &[String]) -> Result<Option<Array>> {
        let matrix = |all: Vec<_>| self.array(&all, &[all.len()], self.type_of_values(&all));
        Ok(self.side_by_side(names).map(matrix))
    }

    fn is_setting(&self, name: &str) -> bool {
        self.contents.names.get_index_of(name).is_some_and(|at| self.contents.columns[at].is_scalar)
    }

    /// A service's answer is often one table among some settings. pandas' `orient="table"` has a
    /// `schema` beside its `data`.
    fn default_key(&self) -> Result<Option<String>> {
        let Contents { names, columns, tables } = &self.contents;
        let has_schema = tables.contains_key(DATA) && tables.contains_key("schema/fields");
        let is_described = |name: &str| has_schema && name.starts_with("schema/");
        let mut others = tables.iter().filter(|(name, _)| !is_described(name));
        let (Some((table, own)), None) = (others.next(), others.next()) else { return Ok(None) };
        let arrays = names.iter().zip(columns);
        let arrays = arrays.filter(|(name, column)| !column.is_scalar && !is_described(name));
        Ok((!table.is_empty() && arrays.count() == own.len()).then(|| table.clone()))
    }

    fn columns(&self, name: &str) -> Result<Option<Vec<TableColumn>>> {
        Ok(self.contents.tables.get(name).cloned())
    }

    fn scan(&self, choice: &Choice, context: &Context) -> Result<Option<Scan>> {
        self.note_values(match &choice.values {
            Chosen::One(name) => [name.clone()].into(),
            Chosen::SideBySide(names) => names.iter().cloned().collect(),
            Chosen::EndToEnd(all) => all.iter().map(|own| own.name.clone()).collect(),
        });
        records::scan(self, choice, context)
    }
}
