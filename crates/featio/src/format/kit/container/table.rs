//! The rules for choosing among arrays that are the columns of a table.

use std::collections::HashSet;

use super::choose::{field_name, is_pattern, matching, require};
use super::info::none_of;
use super::{Choice, Chosen, Container, Item, find};
use crate::base::error::{Error, Result, Warning};
use crate::base::options::{Column, ReadOptions};
use crate::base::wording::some_quoted;
use crate::format::kit::columns::resolve;
use crate::format::kit::stored::column::{ID, LABEL, is_for_ids};
use crate::format::kit::stored::{DATA, array, column};
use crate::records::product;

/// What each row of a column is.
#[derive(Clone, PartialEq)]
pub enum Holds {
    Number,
    /// A list of numbers, or of such lists.
    List,
    /// A string or a category.
    Text,
    /// Anything else, described as in "dates".
    Other(String),
}

/// What a column is for, unless an option says otherwise. Only ordinary ones have numbers.
#[derive(Clone, PartialEq)]
pub enum Role {
    Ordinary,
    /// It names the rows, as a pandas index does, and so gives the ids.
    Index,
    /// It is no part of the rows as a data frame shows them, as a key in a folder's name is not.
    Extra,
    /// It lies within a struct, which is listed before it as a column that holds structs.
    Member,
    /// featio stored it as the field of this name.
    Field(String),
    /// The format makes use of it by itself, or it only counts the rows.
    Implied,
}

#[derive(Clone)]
pub struct TableColumn {
    /// Its name in the container.
    pub name: String,
    pub holds: Holds,
    pub role: Role,
}

impl TableColumn {
    fn is_single(&self) -> bool {
        matches!(self.holds, Holds::Number | Holds::Text)
    }
}

struct Table<'a> {
    container: &'a dyn Container,
    /// What the names of all columns begin with.
    prefix: String,
    columns: &'a [TableColumn],
    options: &'a ReadOptions,
}

/// The columns of a name, number or range. Only ordinary columns are counted.
fn resolved<'a>(
    columns: &'a [TableColumn],
    prefix: &str,
    wanted: &Column,
) -> Result<Vec<&'a TableColumn>> {
    let short = |column: &'a TableColumn| column.name.strip_prefix(prefix).unwrap_or(&column.name);
    let is_named = |column: &&'a TableColumn| matches!(wanted, Column::Name(name) if *name == column.name || name == short(column));
    if let Some(column) = columns.iter().find(is_named) {
        return Ok(vec![column]);
    }
    let counted: Vec<_> = columns.iter().filter(|own| own.role == Role::Ordinary).collect();
    let names: Vec<_> = counted.iter().map(|own| short(own).to_owned()).collect();
    Ok(resolve(wanted, &names, names.len())?.into_iter().map(|at| counted[at]).collect())
}

impl Table<'_> {
    fn short<'c>(&self, column: &'c TableColumn) -> &'c str {
        column.name.strip_prefix(&self.prefix).unwrap_or(&column.name)
    }

    fn first_of(&self, wanted: &Column) -> Result<String> {
        Ok(resolved(self.columns, &self.prefix, wanted)?[0].name.clone())
    }

    /// The array that a key names: a column by its own name or its number, or any other array.
    fn keyed(&self, key: &str, flag: &str) -> Result<String> {
        match (find(self.container, &format!("{}{key}", self.prefix))?, Column::from(key)) {
            (Some(name), _) => Ok(name),
            (None, number @ Column::Index(_)) if flag != "label-key" => self.first_of(&number),
            _ => require(self.container, key, flag),
        }
    }

    /// What the options name, with `values` standing for no columns if they name none.
    fn asked_for(&self, key: Option<String>) -> Result<Choice> {
        let options = self.options;
        let mut choice =
            Choice { is_from_table: true, ..Choice::of(Chosen::SideBySide(Vec::new())) };
        choice.label = match (&options.label_key, &options.label_column) {
            (Some(key), _) => Some(self.keyed(key, "label-key")?),
            (None, wanted) => wanted.as_ref().map(|wanted| self.first_of(wanted)).transpose()?,
        };
        choice.id = options.id_key.as_ref().map(|key| self.keyed(key, "id-key")).transpose()?;
        for key in &options.fields {
            let own = format!("{}{key}", self.prefix);
            let is_several = is_pattern(self.container, &own)?;
            let found =
                if is_several { matching(self.container, &own, options)? } else { Vec::new() };
            let mut names: Vec<_> = found.into_iter().map(|own| own.name).collect();
            if names.is_empty() {
                names.push(self.keyed(key, "with")?);
            }
            choice.fields.extend(names.into_iter().map(|name| (field_name(&name), name)));
        }
        if let Some(key) = key {
            choice.values = Chosen::One(key);
        } else if let Some(wanted) = &options.columns {
            let each = wanted.iter().map(|wanted| resolved(self.columns, &self.prefix, wanted));
            choice.values = side_by_side(&each.collect::<Result<Vec<_>>>()?.concat())?;
        }
        Ok(choice)
    }

    /// The columns that `choice` does not name.
    fn unused(&self, choice: &Choice) -> Vec<&TableColumn> {
        let values = match &choice.values {
            Chosen::One(name) => std::slice::from_ref(name),
            Chosen::SideBySide(names) => names,
            Chosen::EndToEnd(_) => &[],
        };
        let used: HashSet<_> = values.iter().chain(choice.describing()).collect();
        self.columns.iter().filter(|own| !used.contains(&own.name)).collect()
    }

    fn has_id_name(&self, column: &TableColumn) -> bool {
        is_for_ids(self.short(column)) && column.is_single()
    }

    /// Takes the labels, ids and fields that the table's own names and roles offer. An index of
    /// several columns gives no ids, since none of them names a row by itself.
    fn add_usual(&self, choice: &mut Choice, wants_fields: bool) {
        let mut free = self.unused(choice);
        for column in free.iter().filter(|_| wants_fields) {
            if let Role::Field(field) = &column.role {
                choice.fields.push((field.clone(), column.name.clone()));
            }
        }
        free.retain(|own| !matches!(own.role, Role::Field(_) | Role::Implied));
        let is_label = |own: &&TableColumn| {
            self.short(own).eq_ignore_ascii_case(LABEL) && !matches!(own.holds, Holds::Other(_))
        };
        if let (None, Some(at)) = (&choice.label, free.iter().position(is_label)) {
            choice.label = Some(free.remove(at).name.clone());
        }
        let has_one_index = self.columns.iter().filter(|own| own.role == Role::Index).count() == 1;
        let is_index = |own: &TableColumn| has_one_index && own.role == Role::Index;
        let ids = free
            .into_iter()
            .filter(|own| self.has_id_name(own) || (is_index(own) && own.is_single()));
        let id = ids.min_by_key(|own| (self.short(own) != ID, !is_index(own)));
        choice.id = choice.id.take().or(id.map(|own| own.name.clone()));
    }

    /// Whether plain columns of numbers are as likely to be the features as the only column of lists
    /// is: there are more of them than a list has values, or they have fractions and it has none.
    fn are_rivals(&self, lists: &TableColumn, numbers: &[&TableColumn]) -> Result<bool> {
        let open = |column: &TableColumn| match self.container.open(&column.name) {
            Ok(Item::Numbers(array)) => Ok(Some(array)),
            Err(error) if error.stops_the_run() => Err(error),
            _ => Ok(None),
        };
        if numbers.len() < 2 {
            return Ok(false);
        }
        let Some(array) = open(lists)? else { return Ok(true) };
        if numbers.len() > product(&array.shape[1..]) {
            return Ok(true);
        }
        let mut floats = 0;
        for column in numbers.iter().filter(|_| !array.dtype.is_float()) {
            floats += usize::from(open(column)?.is_some_and(|own| own.dtype.is_float()));
        }
        Ok(floats >= 2)
    }

    fn two_readings(&self, lists: &TableColumn, numbers: &[&TableColumn]) -> Error {
        let counted = self.columns.iter().filter(|own| own.role == Role::Ordinary);
        let wanted: HashSet<_> = numbers.iter().map(|own| &own.name).collect();
        let positions = counted.enumerate().filter(|(_, own)| wanted.contains(&own.name));
        let positions: Vec<_> = positions.map(|(position, _)| position).collect();
        let spelt = |run: &[usize]| match *run {
            [first, .., last] => format!("{first}:{}", last + 1),
            _ => run[0].to_string(),
        };
        let runs: Vec<_> = positions.chunk_by(|one, next| one + 1 == *next).map(spelt).collect();
        let plain = some_quoted("column", numbers.iter().map(|own| self.short(own)));
        Error::ambiguous(format!("the values may be the lists in \"{}\", or {plain}", lists.name))
            .with_hint(phrase!(
                "choose with [--key {}] or [--columns {}]",
                lists.name,
                runs.join(",")
            ))
            .undecided()
    }

    /// The only column of lists, or else all columns of numbers side by side.
    fn default_values(&self, choice: &Choice) -> Result<Chosen> {
        let mut free = self.unused(choice);
        free.retain(|own| own.role == Role::Ordinary && !self.has_id_name(own));
        let holding = |holds| Vec::from_iter(free.iter().copied().filter(|own| own.holds == holds));
        let (lists, numbers) = (holding(Holds::List), holding(Holds::Number));
        let data = lists.iter().find(|own| self.short(own) == DATA);
        match (data, &lists[..], &numbers[..]) {
            (None, [only], _) if self.are_rivals(only, &numbers)? => {
                Err(self.two_readings(only, &numbers))
            }
            (Some(only), ..) | (_, [only], _) => Ok(Chosen::One(only.name.clone())),
            // This is how featio stores a flat list.
            (_, [], [only]) if self.short(only) == DATA => Ok(Chosen::One(only.name.clone())),
            (_, [], [_, ..]) => side_by_side(&numbers),
            (_, [], []) => side_by_side(&free),
            _ => Err(none_of(self.container, DATA, "key", lists.iter().map(|own| &own.name))),
        }
    }

    /// Whether a column can be read as a field, and stored as one under its name.
    fn can_be_carried(&self, column: &TableColumn) -> bool {
        let name = self.short(column);
        let opens = || match self.container.open(&column.name) {
            Ok(Item::Numbers(array)) => !array.shape[1..].contains(&0),
            opened => matches!(opened, Ok(Item::Strings(_))),
        };
        let is_readable = || {
            !matches!(column.holds, Holds::Other(_))
                && (self.container.count_strings(&column.name).is_some() || opens())
        };
        !column::ALL.contains(&name)
            && !array::ALL.contains(&name)
            && !name.is_empty()
            && is_readable()
    }

    /// Makes fields of the other columns if the output can hold them, and names those that are left.
    fn account_for_others(&self, choice: &mut Choice, warnings: &mut Vec<Warning>) {
        let pairs = self.columns.windows(2);
        let structs =
            pairs.filter(|pair| pair[0].role != Role::Member && pair[1].role == Role::Member);
        let structs: HashSet<_> = structs.map(|pair| &pair[0].name).collect();
        let mut others = self.unused(choice);
        others.retain(|own| own.role != Role::Implied && !structs.contains(&own.name));
        if self.options.carries_other_columns && !self.options.transpose {
            let carried = others.extract_if(.., |own| self.can_be_carried(own));
            choice.fields.extend(carried.map(|own| (self.short(own).into(), own.name.clone())));
        }
        if !others.is_empty() {
            let names = some_quoted("column", others.iter().map(|own| self.short(own)));
            let message = match others.iter().all(|own| matches!(own.holds, Holds::Other(_))) {
                true => phrase!("left out {}, since featio reads only numbers and strings", names),
                false => phrase!(
                    "left out {}; --with, --label-column or --id-key takes one along",
                    names
                ),
            };
            warnings.push(Warning::new("unused-columns", message));
        }
    }
}

fn side_by_side(columns: &[&TableColumn]) -> Result<Chosen> {
    let no_numbers = |name: &str, held: &str| {
        Error::unsupported(format!("the column \"{name}\" holds no numbers, but {held}"))
            .with_hint("use --label-column, --columns or --key")
            .undecided()
    };
    for TableColumn { name, holds, .. } in columns {
        match holds {
            Holds::Number => {}
            Holds::List => {
                return Err(Error::unsupported(format!("the column \"{name}\" holds lists"))
                    .with_hint(phrase!("read it alone with [--key {}]", name)));
            }
            Holds::Text => return Err(no_numbers(name, "strings")),
            Holds::Other(held) => return Err(no_numbers(name, held)),
        }
    }
    if columns.is_empty() {
        return Err(Error::not_found("it has no column of numbers"));
    }
    Ok(Chosen::SideBySide(columns.iter().map(|own| own.name.clone()).collect()))
}

/// The choice, if `key` names a table or a column of the container's own table, or if there is no
/// key and the container is a table.
pub(super) fn choose(
    container: &dyn Container,
    key: Option<&str>,
    options: &ReadOptions,
    warnings: &mut Vec<Warning>,
) -> Result<Option<Choice>> {
    let group = key.unwrap_or_default().trim_matches('/');
    let (columns, prefix, key) = match container.columns(group)? {
        Some(columns) if group.is_empty() => (columns, String::new(), None),
        Some(columns) => (columns, format!("{group}/"), None),
        None => match key.zip(container.columns("")?) {
            Some((key, columns)) => (columns, String::new(), Some(require(container, key, "key")?)),
            None => return Ok(None),
        },
    };
    let table = Table { container, prefix, columns: &columns, options };
    // Beside a key, `--columns` picks among the values of that one array.
    let is_from_table = key.is_none() || options.columns.is_none();
    let is_explicit = key.is_some() || options.columns.is_some();
    // The fields that featio stored belong to `data`.
    let key_is_data = key.as_ref().is_none_or(|key| key == DATA);
    let mut choice = Choice { is_from_table, ..table.asked_for(key)? };
    let asked = choice.clone();
    table.add_usual(&mut choice, key_is_data);
    if !is_explicit {
        choice.values = table.default_values(&choice)?;
    }
    // Labels and ids belong to the rows, which are no longer the records once they are transposed.
    if options.transpose {
        choice = Choice { values: choice.values, ..asked };
    }
    if !is_explicit {
        table.account_for_others(&mut choice, warnings);
    }
    Ok(Some(choice))
}

/// Applies `--label-column` beside a pattern, and gives the columns that are no values to it.
pub(super) fn beside_a_pattern<'a>(
    columns: &'a [TableColumn],
    choice: &mut Choice,
    options: &ReadOptions,
) -> Result<Vec<&'a String>> {
    if let Some(wanted) = options.label_column.as_ref().filter(|_| !columns.is_empty()) {
        choice.label = Some(resolved(columns, "", wanted)?[0].name.clone());
    }
    let is_no_value =
        |own: &&TableColumn| matches!(own.role, Role::Index | Role::Extra | Role::Implied);
    Ok(columns.iter().filter(is_no_value).map(|own| &own.name).collect())
}
