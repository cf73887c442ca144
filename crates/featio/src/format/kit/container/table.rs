//! The rules for choosing among arrays that are the columns of a table.

use std::collections::HashSet;

use super::choose::{field_name, is_pattern, matching, require};
use super::info::none_of;
use super::{Choice, Chosen, Container, find};
use crate::base::error::{Error, Result, Warning};
use crate::base::options::{Column, ReadOptions};
use crate::base::wording::some_quoted;
use crate::format::kit::columns::resolve;
use crate::format::kit::stored::DATA;
use crate::format::kit::stored::column::{LABEL, USUAL_IDS};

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

fn usual_label<'a>(columns: &'a [TableColumn], prefix: &str) -> Option<&'a TableColumn> {
    let is_label = |name: &str| name.eq_ignore_ascii_case(LABEL);
    columns
        .iter()
        .find(|own| own.is_single() && own.name.strip_prefix(prefix).is_some_and(is_label))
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

    /// Takes the labels, ids and fields that the table's own names and roles offer.
    fn add_usual(&self, choice: &mut Choice) {
        let unused = self.unused(choice);
        let label = usual_label(self.columns, &self.prefix).map(|own| &own.name);
        let label = label.filter(|&name| unused.iter().any(|own| own.name == *name));
        let is_id = |own: &&&TableColumn| USUAL_IDS.contains(&self.short(own)) && own.is_single();
        let is_index = |own: &&&TableColumn| own.role == Role::Index && own.is_single();
        let may_be_id = || unused.iter().filter(|own| own.role != Role::Implied);
        let id = may_be_id().find(is_index).or_else(|| may_be_id().find(is_id));
        let id = id.map(|own| &own.name).filter(|&name| Some(name) != label);
        choice.label = choice.label.take().or(label.cloned());
        choice.id = choice.id.take().or(id.cloned());
        for column in unused {
            if let Role::Field(field) = &column.role {
                choice.fields.push((field.clone(), column.name.clone()));
            }
        }
    }

    /// The only column of lists, or else all columns of numbers side by side.
    fn default_values(&self, choice: &Choice) -> Result<Chosen> {
        let mut free = self.unused(choice);
        free.retain(|own| own.role == Role::Ordinary);
        let holding = |holds| Vec::from_iter(free.iter().copied().filter(|own| own.holds == holds));
        let (lists, numbers) = (holding(Holds::List), holding(Holds::Number));
        let data = lists.iter().find(|own| self.short(own) == DATA);
        match (data, &lists[..], &numbers[..]) {
            (Some(only), ..) | (_, [only], _) => Ok(Chosen::One(only.name.clone())),
            // This is how featio stores a flat list.
            (_, [], [only]) if self.short(only) == DATA => Ok(Chosen::One(only.name.clone())),
            (_, [], [_, ..]) => side_by_side(&numbers),
            (_, [], []) => side_by_side(&free),
            _ => Err(none_of(self.container, DATA, "key", lists.iter().map(|own| &own.name))),
        }
    }

    /// Makes fields of the other columns if the output can hold them, and names those that are left.
    fn account_for_others(&self, choice: &mut Choice, warnings: &mut Vec<Warning>) {
        let mut others = self.unused(choice);
        others.retain(|own| own.role != Role::Implied);
        if self.options.carries_other_columns && !self.options.transpose {
            let carried = others.extract_if(.., |own| !matches!(own.holds, Holds::Other(_)));
            choice.fields.extend(carried.map(|own| (self.short(own).into(), own.name.clone())));
        }
        if !others.is_empty() {
            let names = some_quoted("column", others.iter().map(|own| self.short(own)));
            let message =
                phrase!("left out {}; --with, --label-column or --id-key takes one along", names);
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
    let mut choice = Choice { is_from_table, ..table.asked_for(key)? };
    let asked = choice.clone();
    table.add_usual(&mut choice);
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
    Ok(columns.iter().filter(|own| own.role != Role::Ordinary).map(|own| &own.name).collect())
}
