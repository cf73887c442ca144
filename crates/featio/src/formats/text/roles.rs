//! What each column of a table becomes: values, the labels, the ids, a field, or nothing.

use super::carried::Carried;
use super::contents::{Contents, survey};
use super::header::{Body, SAMPLE, is_index_name};
use super::sniff::count_up;
use super::tokens::{Markers, is_any_number, is_word};
use crate::base::error::{Error, Result, Warning};
use crate::base::options::Column;
use crate::base::wording::some_quoted;
use crate::format::kit::columns::resolve;
use crate::format::kit::container::{NameList, Pattern};
use crate::format::kit::stored;

/// The columns of one name that are looked at. Each look splits the first rows anew.
const MOST_CANDIDATES: usize = 64;

pub struct Roles {
    pub label: Option<usize>,
    /// The ids and the fields, in the order of their columns.
    pub carried: Vec<Carried>,
    /// The columns of values, if they are not simply all the others.
    pub kept: Option<Vec<usize>>,
    /// The columns that are lost although no option says so.
    left_out: Vec<String>,
    /// Whether each column gives values.
    is_value: Vec<bool>,
}

/// A table's columns, and which of them have no role yet.
struct Columns<'t, 'h, 'a> {
    body: &'t Body<'h, 'a>,
    /// One for each column, or none.
    names: &'t [String],
    is_free: Vec<bool>,
}

impl Columns<'_, '_, '_> {
    fn resolve(&self, column: &Column) -> Result<Vec<usize>> {
        resolve(column, self.names, self.is_free.len())
    }

    fn take(&mut self, column: usize) -> usize {
        self.is_free[column] = false;
        column
    }

    fn asked_for(&mut self, column: Option<&Column>) -> Result<Option<usize>> {
        column.map(|column| Ok(self.take(self.resolve(column)?[0]))).transpose()
    }

    /// The columns that a key of `--with` stands for.
    fn matching(&self, key: &str) -> Result<Vec<usize>> {
        self.resolve(&Column::from(key)).or_else(|absent| {
            let pattern = Pattern::new(key)?;
            let is_matched = |&at: &usize| pattern.matched(&self.names[at]).is_some();
            let found: Vec<_> = (0..self.names.len()).filter(is_matched).collect();
            if found.is_empty() { Err(absent) } else { Ok(found) }
        })
    }

    /// Its name, or else its number.
    fn name(&self, column: usize) -> String {
        let name = self.names.get(column).filter(|name| !name.is_empty());
        name.cloned().unwrap_or_else(|| column.to_string())
    }

    fn free(&self) -> impl Iterator<Item = usize> {
        (0..self.is_free.len()).filter(|&column| self.is_free[column])
    }

    fn contents(&self, columns: &[usize]) -> Vec<Contents> {
        let Body { head, first, splitter, .. } = *self.body;
        let rows = head.whole_rows(first, splitter).map(|row| row.text);
        survey(rows, splitter, columns, &Markers::new(&head.options.missing))
    }

    /// The column headed `label`. `--columns` can claim its numbers, unless it comes first.
    fn usual_label(&mut self, is_chosen: impl Fn(usize) -> bool) -> Option<usize> {
        let is_named =
            |&at: &usize| self.is_free[at] && self.names[at].eq_ignore_ascii_case("label");
        let is_label = |&at: &usize| {
            at == 0 || !is_chosen(at) || self.body.column(at).any(|field| is_word(field.text))
        };
        let found = (0..self.names.len()).filter(is_named).take(MOST_CANDIDATES).find(is_label);
        found.map(|column| self.take(column))
    }

    /// The columns that name or number the rows. `--columns` can claim those that have a name.
    fn indexes(&mut self, is_chosen: impl Fn(usize) -> bool) -> Vec<usize> {
        let unnamed = self.names.iter().take_while(|name| name.is_empty()).count();
        let is_named =
            |at: usize| self.names.len() > 1 && is_index_name(self.names[at].as_bytes(), at);
        let is_index =
            |&at: &usize| self.is_free[at] && (at < unnamed || (is_named(at) && !is_chosen(at)));
        let found: Vec<_> = (0..self.names.len()).filter(is_index).collect();
        found.iter().for_each(|&column| self.is_free[column] = false);
        // A spreadsheet's empty columns at the left have no name either.
        let Body { head, first, splitter, .. } = *self.body;
        let mut is_filled = vec![false; unnamed];
        for row in head.whole_rows(first, splitter).take(if unnamed > 0 { SAMPLE } else { 0 }) {
            let cells = is_filled.iter_mut().zip(splitter.split(row.text));
            cells.for_each(|(is_filled, field)| *is_filled |= !field.is_bare());
        }
        found.into_iter().filter(|&column| is_filled.get(column) != Some(&false)).collect()
    }

    /// Whether the first column is pandas' default index, which gives no ids. Only a file that was
    /// seen to its end cannot prove otherwise further down.
    fn has_plain_count(&self) -> bool {
        let Body { head, first, splitter, .. } = *self.body;
        let cells = head.rows(first, splitter).filter_map(|row| splitter.split(row.text).next());
        head.is_complete && self.names.first().is_some_and(String::is_empty) && count_up(cells, 0)
    }

    /// Takes the ids out of `indexes`: names rather than a count, and a named count if there is one.
    fn best_index(&self, indexes: &mut Vec<usize>) -> Option<usize> {
        let rank = |&at: &usize| match self.body.counts_rows(indexes[at]) {
            false => 0,
            true if self.names[indexes[at]] == stored::column::ID => 1,
            true => 2,
        };
        let best = (0..indexes.len().min(MOST_CANDIDATES)).min_by_key(rank)?;
        Some(indexes.remove(best))
    }

    /// The columns under a header that hold words and no numbers.
    fn words(&mut self) -> Vec<usize> {
        let first = self.body.splitter.split(self.body.first.text).take(self.names.len());
        // A number in the first row settles it, so most tables need no look at the others.
        let is_open = |&(at, text): &(usize, &[u8])| {
            self.is_free[at]
                && !(is_any_number(text) && text.last().is_some_and(u8::is_ascii_digit))
        };
        let open = first.map(|field| field.text).enumerate().filter(is_open);
        let open: Vec<_> = open.map(|(column, _)| column).collect();
        let found = self.contents(&open).into_iter().zip(open);
        found.filter(|(own, _)| own.is_only_words()).map(|(_, at)| self.take(at)).collect()
    }

    fn fields(&self, mut columns: Vec<usize>) -> Vec<Carried> {
        columns.sort_unstable();
        columns.dedup();
        let names: NameList = columns.iter().map(|&column| self.name(column)).collect();
        let field = |((&column, name), contents): ((&usize, &String), Contents)| Carried {
            column,
            field: Some(name.clone()),
            is_numeric: contents.has_numbers && !contents.has_words && !contents.has_codes,
        };
        columns.iter().zip(names.iter()).zip(self.contents(&columns)).map(field).collect()
    }
}

fn is_stored_name(name: &str) -> bool {
    stored::array::ALL.contains(&name) || stored::column::ALL.contains(&name)
}

impl Roles {
    /// For a table of `count` columns, each of which has one of `names` unless there are none.
    /// If one column has `vectors`, no other gives values.
    pub fn find(
        body: &Body,
        names: &[String],
        count: usize,
        vectors: Option<usize>,
    ) -> Result<Self> {
        let options = body.head.options;
        if options.transpose && (options.id_key.is_some() || !options.fields.is_empty()) {
            return Err(Error::option(
                "--id-key and --with describe rows, which --transpose turns",
            ));
        }
        let mut columns = Columns { body, names, is_free: vec![true; count] };
        let wanted = options.columns.iter().flatten().map(|column| columns.resolve(column));
        let mut chosen = wanted.collect::<Result<Vec<_>>>()?.concat();
        let mut sorted = chosen.clone();
        sorted.sort_unstable();
        let is_chosen = |column: usize| sorted.binary_search(&column).is_ok();

        let label = columns.asked_for(options.label_column.as_ref())?;
        let mut id = columns.asked_for(options.id_key.as_deref().map(Column::from).as_ref())?;
        let mut fields = Vec::new();
        for key in &options.fields {
            fields.extend(columns.matching(key)?.into_iter().map(|column| columns.take(column)));
        }
        let label = label.or_else(|| columns.usual_label(is_chosen));
        let mut others = columns.indexes(is_chosen);
        if columns.has_plain_count() {
            others.retain(|&column| column > 0);
        }
        let keeps_rows =
            !options.transpose && options.shape.as_ref().is_none_or(|own| own.len() > 1);
        if id.is_none() && keeps_rows {
            id = columns.best_index(&mut others);
        }
        // Nothing is lost with a first column that has no name and only counts the rows.
        others.retain(|&column| column > 0 || !names[0].is_empty() || !body.counts_rows(0));
        if let (Some(vectors), []) = (vectors, &sorted[..]) {
            others.extend(columns.free().filter(|&column| column != vectors));
            others.sort_unstable();
            chosen = vec![vectors];
        } else if sorted.is_empty() {
            others.extend(columns.words());
            others.sort_unstable();
            chosen = columns.free().collect();
        } else {
            others.clear();
            chosen.retain(|&column| columns.is_free[column]);
        }
        if chosen.is_empty() && sorted.is_empty() && count > usize::from(label.is_some()) {
            return Err(Error::not_found(
                "it has no column of numbers beside its labels, ids and words",
            )
            .with_hint("--columns makes values of a column that would give labels or ids"));
        }
        if options.carries_other_columns && keeps_rows {
            fields.extend(
                others.extract_if(.., |&mut column| !is_stored_name(&columns.name(column))),
            );
        }

        let mut carried = columns.fields(fields);
        carried.extend(id.map(|column| Carried { column, field: None, is_numeric: false }));
        carried.sort_by_key(|own| own.column);
        let mut is_value = vec![false; count];
        chosen.iter().for_each(|&column| is_value[column] = true);
        let with_a_role = columns.is_free.iter().filter(|&&is_free| !is_free).count();
        let is_each_used_once = with_a_role == carried.len() + usize::from(label.is_some())
            && carried.is_sorted_by(|a, b| a.column < b.column)
            && carried.iter().all(|own| Some(own.column) != label);
        Ok(Self {
            label,
            carried,
            kept: (!sorted.is_empty() || vectors.is_some() || !is_each_used_once).then_some(chosen),
            left_out: others.into_iter().map(|column| columns.name(column)).collect(),
            is_value,
        })
    }

    pub fn is_value(&self, column: usize) -> bool {
        self.is_value.get(column).copied().unwrap_or(self.kept.is_none())
    }

    pub fn are_all_values(&self) -> bool {
        self.label.is_none() && self.carried.is_empty() && self.kept.is_none()
    }

    pub fn warning(&self) -> Option<Warning> {
        (!self.left_out.is_empty()).then(|| {
            let names = some_quoted("column", &self.left_out);
            let message =
                phrase!("left out {}; --with, --label-column or --id-key takes one along", names);
            Warning::new("unused-columns", message)
        })
    }
}
