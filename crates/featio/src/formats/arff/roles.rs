//! What each attribute becomes: values, the labels, the ids, a field, or nothing.

use super::header::{Attribute, Kind, Top};
use crate::base::error::{Error, Result, Warning};
use crate::base::options::{Column, ReadOptions};
use crate::base::wording::some_quoted;
use crate::format::kit::columns::resolve;
use crate::format::kit::container::Pattern;
use crate::format::kit::stored;

/// Attributes go by their positions.
#[derive(Default)]
pub struct Roles {
    pub values: Vec<usize>,
    pub label: Option<usize>,
    pub id: Option<usize>,
    pub fields: Vec<usize>,
    /// What the rows' weights are called as a field.
    pub weight_name: String,
    pub carries_weights: bool,
    /// The attributes that are lost although no option says so.
    left_out: Vec<usize>,
}

/// The attributes that a key of `--with` stands for.
fn matching(key: &str, names: &[String]) -> Result<Vec<usize>> {
    resolve(&Column::from(key), names, names.len()).or_else(|absent| {
        let pattern = Pattern::new(key)?;
        let is_matched = |&at: &usize| pattern.matched(&names[at]).is_some();
        let found: Vec<_> = (0..names.len()).filter(is_matched).collect();
        if found.is_empty() { Err(absent) } else { Ok(found) }
    })
}

fn is_stored_name(name: &str) -> bool {
    stored::array::ALL.contains(&name) || stored::column::ALL.contains(&name)
}

impl Roles {
    /// The roles that the options name.
    fn asked_for(attributes: &[Attribute], options: &ReadOptions) -> Result<Self> {
        let names: Vec<_> = attributes.iter().map(|own| own.name.clone()).collect();
        let all = |column: &Column| resolve(column, &names, names.len());
        let first = |column: Option<&Column>| column.map(|own| all(own).map(|found| found[0]));
        let values = options.columns.iter().flatten().map(all);
        let mut roles = Self {
            values: values.collect::<Result<Vec<_>>>()?.concat(),
            label: first(options.label_column.as_ref()).transpose()?,
            id: first(options.id_key.as_deref().map(Column::from).as_ref()).transpose()?,
            weight_name: "weight".into(),
            ..Self::default()
        };
        while names.iter().any(|name| name.eq_ignore_ascii_case(&roles.weight_name)) {
            roles.weight_name.insert_str(0, "instance_");
        }
        for key in &options.fields {
            match *key == roles.weight_name {
                true => roles.carries_weights = true,
                false => roles.fields.extend(matching(key, &names)?),
            }
        }
        Ok(roles)
    }

    /// Takes the labels and ids that the header offers among the attributes that are `free`.
    fn add_usual(&mut self, attributes: &[Attribute], free: &[usize]) {
        let is_called = |at: usize, name| attributes[at].name.eq_ignore_ascii_case(name);
        let is_id = |&at: &usize| stored::column::is_for_ids(&attributes[at].name);
        let is_nominal = |&at: &usize| attributes[at].classes().is_some();
        let mut free = free.iter().copied();
        self.id = self.id.or(free.clone().find(is_id).filter(|_| attributes.len() > 1));
        let mut nominal = free.clone().filter(is_nominal);
        let named = nominal.find(|&at| is_called(at, "class") || is_called(at, "label"));
        // If an option has taken the last nominal attribute, the one before it is no class.
        let last = (0..attributes.len()).rfind(|at| is_nominal(at) && Some(*at) != self.id);
        let last = last.filter(|last| free.clone().any(|at| at == *last));
        let usual = named.or(last).or_else(|| free.find(|&at| is_called(at, "label")));
        self.label = self.label.or(usual);
    }

    fn describing(&self) -> impl Iterator<Item = usize> {
        self.label.into_iter().chain(self.id).chain(self.fields.iter().copied())
    }

    pub fn find(top: &Top, options: &ReadOptions) -> Result<Self> {
        let attributes = &top.attributes[..];
        if options.transpose && (options.id_key.is_some() || !options.fields.is_empty()) {
            return Err(Error::option(
                "--id-key and --with describe rows, which --transpose turns",
            ));
        }
        let mut roles = Self::asked_for(attributes, options)?;
        let has_numbers: Vec<_> = attributes.iter().map(Attribute::has_numbers).collect();
        let mut is_free = vec![true; attributes.len()];
        let numbers = roles.values.iter().copied().filter(|&at| has_numbers[at]);
        numbers.chain(roles.describing()).for_each(|at| is_free[at] = false);
        let free: Vec<_> = (0..attributes.len()).filter(|&at| is_free[at]).collect();
        if !options.transpose {
            roles.add_usual(attributes, &free);
        }
        let mut describes = vec![false; attributes.len()];
        roles.describing().for_each(|at| describes[at] = true);
        roles.values.retain(|&at| !describes[at]);
        if options.columns.is_none() {
            let is_value = |&at: &usize| {
                let Attribute { name, kind } = &attributes[at];
                matches!(kind, Kind::Numeric)
                    && !(options.transpose && stored::column::is_for_ids(name))
            };
            (roles.values, roles.left_out) =
                free.into_iter().filter(|&at| !describes[at]).partition(is_value);
        }
        if let Some(&words) = roles.values.iter().find(|&&at| !has_numbers[at]) {
            let cause = format!("the column \"{}\" holds words", attributes[words].name);
            return Err(Error::unsupported(cause).with_hint(
                "leave it out of --columns; --with, --label-column or --id-key takes it along",
            ));
        } else if roles.values.is_empty() {
            let error = Error::not_found("it has no numeric attribute beside its labels and ids");
            return Err(match roles.numbers_left_out(attributes) {
                Some(columns) => error.with_hint(phrase!(
                    "[--columns {}] makes values of the classes that are numbers",
                    columns
                )),
                None => error,
            });
        }
        let keeps_rows =
            !options.transpose && options.shape.as_ref().is_none_or(|own| own.len() > 1);
        if options.carries_other_columns && keeps_rows {
            let may_be_field = |at: &mut usize| !is_stored_name(&attributes[*at].name);
            roles.fields.extend(roles.left_out.extract_if(.., may_be_field));
            roles.carries_weights |= top.has_weights;
        }
        roles.fields.sort_unstable();
        roles.fields.dedup();
        Ok(roles)
    }

    /// If attributes are left out whose classes are numbers: those and the values, as `--columns`
    /// takes them.
    fn numbers_left_out(&self, attributes: &[Attribute]) -> Option<String> {
        let mut all = self.left_out.clone();
        all.retain(|&at| attributes[at].classes().is_some() && attributes[at].has_numbers());
        all.first()?;
        all.extend(&self.values);
        all.sort_unstable();
        let range = |run: &[usize]| match run {
            [first, .., last] => format!("{first}:{}", last + 1),
            _ => run[0].to_string(),
        };
        Some(all.chunk_by(|a, b| a + 1 == *b).map(range).collect::<Vec<_>>().join(","))
    }

    pub fn warning(&self, attributes: &[Attribute]) -> Option<Warning> {
        self.left_out.first()?;
        let names = some_quoted("column", self.left_out.iter().map(|&at| &attributes[at].name));
        let mut message =
            phrase!("left out {}; --with, --label-column or --id-key takes one along", names);
        if let Some(columns) = self.numbers_left_out(attributes) {
            message = message
                .then(phrase!(", and [--columns {}] adds the classes that are numbers", columns));
        }
        Some(Warning::new("unused-columns", message))
    }
}
