//! Containers taken whole: every array by its name, instead of the records of one.

mod contents;
mod copy;
mod opened;
mod rename;

use std::collections::HashMap;
use std::sync::Arc;

pub use self::contents::{Contents, survey};
pub use self::copy::require_fit_for_copy;
pub use self::opened::Opened;
use self::rename::Renaming;
use crate::base::error::{Error, Result, Warning};
use crate::base::options::ReadOptions;
use crate::base::values::Values;
use crate::base::wording::{listed, some_quoted};
use crate::engine::Plan;
use crate::format::kit::array::Array;
use crate::format::kit::container::{Item, Pattern};
use crate::records::product;
use crate::source::Input;

impl ReadOptions {
    /// Whether an option says that the arrays are to be taken by name.
    pub(crate) fn asks_for_whole(&self) -> bool {
        !self.array_patterns.is_empty() || !self.rename.is_empty()
    }

    /// The flag of an option that picks one array, or says what its records are.
    pub(crate) fn choosing_flag(&self) -> Option<&'static str> {
        first_given([
            ("key", self.key.is_some()),
            ("label-key", self.label_key.is_some()),
            ("id-key", self.id_key.is_some()),
            ("with", !self.fields.is_empty()),
            ("columns", self.columns.is_some()),
            ("label-column", self.label_column.is_some()),
            ("labels", self.labels.is_some()),
            ("label-regex", self.label_regex.is_some()),
            ("classes", self.classes.is_some()),
            ("ids", self.ids.is_some()),
            ("shard", self.shard.is_some()),
        ])
    }

    /// The flag of an option that has a meaning only for the records of one array.
    pub(crate) fn flag_for_records(&self) -> Option<&'static str> {
        self.choosing_flag().or(first_given([
            ("shape", self.shape.is_some()),
            ("rows", self.rows.is_some()),
            ("transpose", self.transpose),
            ("flatten", self.flatten),
            ("resize", self.resize.is_some()),
        ]))
    }
}

fn first_given<const N: usize>(flags: [(&'static str, bool); N]) -> Option<&'static str> {
    flags.into_iter().find_map(|(flag, is_given)| is_given.then_some(flag))
}

/// The error for an option that does not go with arrays by name.
pub fn not_by_name(flag: &str) -> Error {
    Error::option(phrase!("--{} does not go with --arrays or --rename", flag))
}

/// An array's name in its container, and the one that it goes by.
pub struct Named {
    pub stored: String,
    pub name: String,
}

/// The arrays of a container that the options ask for.
pub struct Whole {
    pub container: Opened,
    pub options: ReadOptions,
    pub arrays: Vec<Named>,
    /// The names that no pattern matches.
    pub left_out: Vec<String>,
    /// The patterns that match no name.
    pub unmatched: Vec<String>,
    /// Why some groups could not be listed, in which there may be further arrays.
    pub unlisted: Vec<(String, Error)>,
    warnings: Vec<Warning>,
}

/// A pattern stands for the arrays that it matches, and for those in the groups that it matches.
fn covers(pattern: &Pattern, name: &str) -> bool {
    let groups = name.match_indices('/').map(|(at, _)| &name[..at]);
    groups.chain([name]).any(|name| pattern.matched(name).is_some())
}

impl Whole {
    /// A pattern may match an array's name before or after it is changed.
    pub fn new(container: Opened, options: &ReadOptions) -> Result<Self> {
        let renaming = Renaming::new(&options.rename)?;
        let patterns =
            options.array_patterns.iter().map(|key| Pattern::new(key.trim_end_matches('/')));
        let patterns = patterns.collect::<Result<Vec<_>>>()?;
        let mut is_used = vec![false; patterns.len()];
        let (mut arrays, mut left_out) = (Vec::new(), Vec::new());
        for stored in container.names()? {
            let name = renaming.apply(stored);
            let mut is_wanted = patterns.is_empty();
            for (pattern, is_used) in patterns.iter().zip(&mut is_used) {
                if covers(pattern, stored) || covers(pattern, &name) {
                    (is_wanted, *is_used) = (true, true);
                }
            }
            match is_wanted {
                true => arrays.push(Named { stored: stored.into(), name }),
                false => left_out.push(name),
            }
        }
        let unmatched = options.array_patterns.iter().zip(is_used).filter(|(_, is_used)| !is_used);
        let mut unlisted = container.run(|| container.arrays.unlisted_groups())?;
        unlisted.retain(|(group, _)| {
            let may_match = |own: &Pattern| own.may_match_below(group) || covers(own, group);
            let is_listed = arrays.iter().any(|own| own.stored == *group);
            !is_listed && (patterns.is_empty() || patterns.iter().any(may_match))
        });
        let mut whole = Self {
            unmatched: unmatched.map(|(key, _)| key.clone()).collect(),
            options: options.clone(),
            warnings: Vec::new(),
            container,
            arrays,
            left_out,
            unlisted,
        };
        whole.check_new_names()?;
        Ok(whole)
    }

    fn check_new_names(&mut self) -> Result<()> {
        if self.options.rename.is_empty() {
            return Ok(());
        }
        let mut seen = HashMap::new();
        for Named { stored, name } in &self.arrays {
            let cause = match seen.insert(name, stored) {
                Some(other) => {
                    let both = some_quoted("array", [other, stored]);
                    phrase!("--rename gives {} the one name \"{}\"", both, name)
                }
                None if name.is_empty() => phrase!("--rename leaves \"{}\" without a name", stored),
                None => continue,
            };
            return Err(Error::option(cause).in_file(self.shown()));
        }
        if self.arrays.iter().all(|own| own.name == own.stored) {
            let warning = Warning::new("nothing-renamed", "--rename changed no name");
            self.warnings.push(warning.in_file(self.shown()));
        }
        Ok(())
    }

    /// The inputs as one container, for options that [ask for that](ReadOptions::asks_for_whole).
    pub fn asked_for(
        inputs: impl IntoIterator<Item = impl Into<Input>>,
        options: &ReadOptions,
    ) -> Result<Self> {
        options.flag_for_records().map_or(Ok(()), |flag| Err(not_by_name(flag)))?;
        let plan = Arc::new(Plan::new(inputs, &options.for_opening())?);
        let whole = Self::new(Opened::of_plan(&plan)?, options)?;
        whole.unmatched.first().map_or(Ok(()), |key| Err(whole.no_match(key)))?;
        Ok(whole)
    }

    /// A plan's only file, if it has [several arrays](Contents::Arrays) and no option is for records.
    pub fn if_several(plan: &Arc<Plan>, options: &ReadOptions) -> Result<Option<Self>> {
        if plan.selection.is_one_file() { Self::of_file(plan, 0, options) } else { Ok(None) }
    }

    /// Like [`if_several`](Self::if_several), for any one of a plan's files.
    pub fn of_file(plan: &Arc<Plan>, file: usize, options: &ReadOptions) -> Result<Option<Self>> {
        if options.flag_for_records().is_some() {
            return Ok(None);
        }
        let several = survey(plan, file)?.filter(|(_, contents)| *contents == Contents::Arrays);
        several.map(|(container, _)| Self::new(container, options)).transpose()
    }

    pub fn no_match(&self, pattern: &str) -> Error {
        let names = listed(self.arrays.iter().map(|own| &own.name).chain(&self.left_out), 20);
        Error::not_found(phrase!("[--arrays {}] matches none of {}", pattern, names))
            .in_file(self.shown())
    }

    /// The container's name in messages.
    pub fn shown(&self) -> &str {
        self.container.shown()
    }

    pub fn warnings(&self) -> Vec<Warning> {
        self.container.warning().into_iter().chain(self.warnings.clone()).collect()
    }

    /// The arrays, each after the progress hook has heard how many are done.
    pub fn in_turn(&self) -> impl Iterator<Item = Result<&Named>> {
        let total: u64 = self.container.plan.selection.files.iter().map(|own| own.entry.size).sum();
        let share =
            move |done: usize| (total as f64 * done as f64 / self.arrays.len() as f64) as u64;
        let told = move |(done, named)| self.options.report(share(done), total).map(|()| named);
        self.arrays.iter().enumerate().map(told)
    }

    /// Runs `work` on an array, and names that in its error.
    pub fn run<T>(&self, array: &Named, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.container.run(|| work().map_err(|error| error.within(&array.stored)))
    }

    /// An array's item, with its warnings moved to `warnings`. Categories are their names.
    pub fn open(&self, named: &Named, warnings: &mut Vec<Warning>) -> Result<Item> {
        self.options.report(0, 0)?;
        self.run(named, || match self.container.arrays.open(&named.stored)? {
            Item::Numbers(mut array) => {
                warnings.extend(array.warnings.drain(..).map(|own| own.in_file(self.shown())));
                match array.categories.take() {
                    Some(categories) => {
                        categories.names_of(&array.load(&self.options.limits)?).map(Item::Strings)
                    }
                    None => Ok(Item::Numbers(array)),
                }
            }
            other => Ok(other),
        })
    }

    /// Decodes an array's values in order, and hands them to `user` some at a time. A sparse matrix
    /// gives only those that it stores.
    pub fn decode(&self, named: &Named, array: Array, mut user: impl FnMut(&Values)) -> Result<()> {
        let dtype = array.dtype;
        self.run(named, || {
            if array.is_sparse {
                let rows = 0..array.shape[0];
                self.options.limits.check_room(rows.len().saturating_mul(size_of::<usize>()))?;
                user(&array.into_sparse()?.rows(rows)?.0);
                return Ok(());
            }
            self.check_size(&array)?;
            array.for_each_part(|part| {
                user(&Values::from_bytes(dtype, part)?);
                self.options.report(0, 0)
            })
        })
    }

    /// Fails if an array has far more values than its file could hold.
    fn check_size(&self, array: &Array) -> Result<()> {
        self.options.limits.check_rank(array.shape.len())?;
        let bytes = product(&array.shape).saturating_mul(array.dtype.size()) as u64;
        array.expands_from().map_or(Ok(()), |own| self.options.limits.check_expansion(bytes, own))
    }
}

/// The warning for items that hold no data, each with what it is.
pub fn without_data(items: &[(&str, String)], shown: &str) -> Option<Warning> {
    let each = items.iter().map(|(name, what)| format!("\"{name}\" ({what})"));
    let message = format!("passed over what holds no array: {}", listed(each, 8));
    (!items.is_empty()).then(|| Warning::new("items-without-data", message).in_file(shown))
}
