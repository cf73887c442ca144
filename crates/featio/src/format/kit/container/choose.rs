//! What the options choose from a container. Nothing is read here.

use super::info::none_of;
use super::{Container, Item, Pattern, table};
use crate::base::error::{Error, Result, Warning};
use crate::base::memory::MemoryBudget;
use crate::base::options::ReadOptions;
use crate::base::wording::some_quoted;
use crate::format::kit::stored::DATA;
use crate::records::Source;

/// An array that a pattern matches.
#[derive(Clone)]
pub struct Matched {
    pub name: String,
    /// What the stars matched, which names the source of its records.
    pub source: String,
}

/// The arrays that give the records' values.
#[derive(Clone)]
pub enum Chosen {
    /// An array whose rows are the records.
    One(String),
    /// Columns of a table, each of which gives one value of every record.
    SideBySide(Vec<String>),
    /// Arrays whose records follow one another. One that has a single axis is one record.
    EndToEnd(Vec<Matched>),
}

/// The arrays that make records, by their names. Beside [`Chosen::EndToEnd`] a label, id or field
/// may be a pattern, whose match with the same text for the stars belongs to each source.
#[derive(Clone)]
pub struct Choice {
    pub values: Chosen,
    pub label: Option<String>,
    pub id: Option<String>,
    /// Each field's own name, and that of its array.
    pub fields: Vec<(String, String)>,
    /// Whether the arrays are the columns of a table, so that `--columns` has been applied.
    pub is_from_table: bool,
}

impl Choice {
    pub fn of(values: Chosen) -> Self {
        Self { values, label: None, id: None, fields: Vec::new(), is_from_table: false }
    }

    /// The names of the arrays that describe the records.
    pub fn describing(&self) -> impl Iterator<Item = &String> {
        self.label.iter().chain(&self.id).chain(self.fields.iter().map(|(_, name)| name))
    }

    /// Whether the values are the array `data`, beside which featio keeps its own arrays.
    pub fn is_data(&self) -> bool {
        matches!(&self.values, Chosen::One(name) if name.trim_start_matches('/') == DATA)
    }
}

/// The name that a key spells. Slashes at the start of either do not count.
pub fn find(container: &dyn Container, key: &str) -> Result<Option<String>> {
    let trimmed = key.trim_start_matches('/');
    for name in [key, trimmed, &format!("/{trimmed}")] {
        if container.has(name)? {
            return Ok(Some(name.into()));
        }
    }
    Ok(None)
}

pub(super) fn is_pattern(container: &dyn Container, key: &str) -> Result<bool> {
    Ok(key.contains('*') && find(container, key)?.is_none())
}

/// The name that the `key` of the option `flag` spells, which must be there.
pub(super) fn require(container: &dyn Container, key: &str, flag: &str) -> Result<String> {
    match find(container, key)? {
        Some(name) => Ok(name),
        None => Err(missing(container, key, flag)?),
    }
}

fn missing(container: &dyn Container, key: &str, flag: &str) -> Result<Error> {
    check_nothing_is_hidden(container, &Pattern::new(key)?)?;
    Ok(none_of(container, key, flag, container.names()?.iter()))
}

fn check_nothing_is_hidden(container: &dyn Container, pattern: &Pattern) -> Result<()> {
    let mut groups = container.unlisted_groups()?.into_iter();
    let hidden = groups.find(|(group, _)| pattern.may_match_below(group));
    hidden.map_or(Ok(()), |(group, cause)| Err(cause.within(&group)))
}

/// The arrays that a pattern matches.
pub(super) fn matching(
    container: &dyn Container,
    key: &str,
    options: &ReadOptions,
) -> Result<Vec<Matched>> {
    let pattern = Pattern::new(key)?;
    check_nothing_is_hidden(container, &pattern)?;
    let mut budget = MemoryBudget::new(options.limits);
    let mut found = Vec::new();
    for name in container.names()?.iter() {
        if let Some(source) = pattern.matched(name) {
            // A name is held here, with its array's layout, and again with its records.
            budget.charge(600 + name.len() + 2 * (source.len() + size_of::<Source>()))?;
            found.push(Matched { name: name.clone(), source });
        }
    }
    Ok(found)
}

/// What a field is called: the last part of its array's name, without the stars of a pattern.
pub(super) fn field_name(key: &str) -> String {
    let parts = key.rsplit('/').map(|part| part.replace('*', ""));
    let trimmed = |part: String| match key.contains('*') {
        true => part.trim_matches(['_', '.', '-']).to_owned(),
        false => part,
    };
    parts.map(trimmed).find(|part| !part.is_empty()).unwrap_or_else(|| key.into())
}

/// The label, id and fields that the options name. If the values are `stacked` from a pattern, so
/// may these be.
fn describing(container: &dyn Container, options: &ReadOptions, stacked: bool) -> Result<Choice> {
    let named = |key: &String, flag| match stacked && is_pattern(container, key)? {
        true => Ok(key.clone()),
        false => require(container, key, flag),
    };
    let mut fields = Vec::new();
    for key in &options.fields {
        let is_several = !stacked && is_pattern(container, key)?;
        let matches = if is_several { matching(container, key, options)? } else { Vec::new() };
        match &matches[..] {
            [] => fields.push((field_name(key), named(key, "with")?)),
            all => fields.extend(all.iter().map(|own| (field_name(&own.name), own.name.clone()))),
        }
    }
    Ok(Choice {
        label: options.label_key.as_ref().map(|key| named(key, "label-key")).transpose()?,
        id: options.id_key.as_ref().map(|key| named(key, "id-key")).transpose()?,
        fields,
        ..Choice::of(Chosen::EndToEnd(Vec::new()))
    })
}

fn by_pattern(container: &dyn Container, key: &str, options: &ReadOptions) -> Result<Choice> {
    let mut choice = describing(container, options, true)?;
    let columns = container.columns("")?.unwrap_or_default();
    let not_values = table::beside_a_pattern(&columns, &mut choice, options)?;
    let described = choice.describing().chain(not_values).map(|key| Pattern::new(key));
    let described = described.collect::<Result<Vec<_>>>()?;
    let mut found = matching(container, key, options)?;
    found.retain(|own| described.iter().all(|other| other.matched(&own.name).is_none()));
    if found.is_empty() {
        return Err(missing(container, key, "key")?);
    }
    Ok(Choice { values: Chosen::EndToEnd(found), ..choice })
}

/// The array to read if no key is given: `data`, or the only one beside those that describe it.
fn only_array(container: &dyn Container, choice: &Choice) -> Result<String> {
    let names = container.names()?;
    if let Some(data) = find(container, DATA)?.filter(|data| names.contains(data)) {
        return Ok(data);
    }
    if names.len() == 1 {
        return Ok(names[0].clone());
    }
    let is_array = |name: &&String| {
        container.count_strings(name).is_some()
            || !matches!(container.open(name), Ok(Item::Other(_)))
    };
    let others = names.iter().filter(|&name| choice.describing().all(|own| own != name));
    let (settings, arrays): (Vec<_>, Vec<_>) = others.partition(|name| container.is_setting(name));
    let first_two = |names: Vec<&'_ String>| -> Vec<String> {
        names.into_iter().filter(is_array).take(2).cloned().collect()
    };
    let candidates = Some(first_two(arrays)).filter(|found| !found.is_empty());
    match &candidates.unwrap_or_else(|| first_two(settings))[..] {
        [only] => Ok(only.clone()),
        _ => Err(missing(container, DATA, "key")?),
    }
}

/// Whether the options leave open which of several arrays gives the records.
pub fn is_undecided(container: &dyn Container, options: &ReadOptions) -> bool {
    !container.has_tables_of_cells()
        && choose(container, options, &mut Vec::new()).is_err_and(|error| error.is_undecided())
}

/// Adds to `warnings` what a table's columns give reason to say.
pub fn choose(
    container: &dyn Container,
    options: &ReadOptions,
    warnings: &mut Vec<Warning>,
) -> Result<Choice> {
    if options.label_key.is_some() && options.label_column.is_some() {
        return Err(Error::option("--label-key and --label-column both name the labels"));
    }
    let key = options.key.clone().map_or_else(|| container.default_key(), |key| Ok(Some(key)))?;
    let choice = match key.as_deref() {
        Some(key) if is_pattern(container, key)? => by_pattern(container, key, options)?,
        key => match table::choose(container, key, options, warnings)? {
            Some(choice) => choice,
            None => {
                let values = key.map(|key| require(container, key, "key")).transpose()?;
                let choice = describing(container, options, false)?;
                let name = values.map_or_else(|| only_array(container, &choice), Ok)?;
                let row_names =
                    if options.transpose { None } else { container.row_names(&name)? };
                Choice { values: Chosen::One(name), id: choice.id.or(row_names), ..choice }
            }
        },
    };
    let mut seen = std::collections::HashMap::new();
    for (field, name) in &choice.fields {
        if let Some(other) = seen.insert(field, name).filter(|&other| other != name) {
            let both = some_quoted("array", [other, name]);
            return Err(Error::option(format!("{both} would both be the field \"{field}\"")));
        }
    }
    Ok(choice)
}
