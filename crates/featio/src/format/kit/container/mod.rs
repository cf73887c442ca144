//! The one way to list the named arrays of a container and to choose among them.

mod labels;
mod matching;

use serde::Serialize;

use self::labels::{check_label_count, labels_of, unused_labels};
pub use self::matching::Pattern;
use super::array::Array;
use super::layout::{Beside, DATA, SmallArray};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::limits::Limits;
use crate::base::memory::require_room;
use crate::base::options::ReadOptions;
use crate::base::values::Dtype;
use crate::base::wording::{listed, tuple};
use crate::format::{Context, FormatOption, Scan};

/// The options that every container takes.
pub const OPTIONS: [FormatOption; 2] = [FormatOption::Key, FormatOption::LabelKey];

/// Names that a message lists.
const MOST_LISTED: usize = 20;

/// What a name in a container stands for.
pub enum Item {
    Numbers(Array),
    /// Strings, in C order. They can serve as labels.
    Strings(Vec<String>),
    /// Something that is no array at all, described as in "a Python function".
    Other(String),
}

/// A file of named arrays.
pub trait Container: Send {
    /// Every name, in the order in which a pattern takes them. Nested names are joined by `/`.
    fn names(&self) -> &[String];

    /// The item of the name at `index`. Opening numbers must be cheap, since it is also how they
    /// are listed. An array of a kind that featio cannot read gives an error that is `Unsupported`,
    /// which a pattern passes over with a warning. Any other error stops the work.
    fn open(&self, index: usize) -> Result<Item>;

    /// Whether the item is a lone number or string, such as a setting. It is read only when it is
    /// asked for by name, or when there is nothing else.
    fn is_setting(&self, _index: usize) -> bool {
        false
    }

    /// The key to use if the user names none, for a layout that the format knows.
    fn default_key(&self) -> Option<&str> {
        None
    }
}

/// One of the arrays of a container.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ArrayInfo {
    /// The name that the option `key` takes.
    pub name: String,
    /// The type of its values, if it holds numbers that featio reads.
    pub dtype: Option<Dtype>,
    /// Its shape, if it holds numbers or strings.
    pub shape: Option<Vec<usize>>,
    /// Why it cannot be read as numbers, if it cannot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

impl ArrayInfo {
    pub(crate) fn numbers(name: &str, dtype: Dtype, shape: Vec<usize>) -> Self {
        Self { name: name.into(), dtype: Some(dtype), shape: Some(shape), problem: None }
    }

    pub(crate) fn strings(name: &str, count: usize) -> Self {
        Self { shape: Some(vec![count]), ..Self::unreadable(name, "strings, which can be labels") }
    }

    pub(crate) fn unreadable(name: &str, problem: &str) -> Self {
        Self { name: name.into(), dtype: None, shape: None, problem: Some(problem.into()) }
    }

    fn words(&self) -> String {
        match (self.dtype, &self.shape) {
            (Some(dtype), Some(shape)) => format!("{} is {dtype} {}", self.name, tuple(shape)),
            (None, Some(shape)) => format!("{} is strings {}", self.name, tuple(shape)),
            _ => format!("{} is unreadable", self.name),
        }
    }
}

fn describe(container: &dyn Container, index: usize) -> ArrayInfo {
    described(&container.names()[index], container.open(index))
}

fn described(name: &str, item: Result<Item>) -> ArrayInfo {
    match item {
        Ok(Item::Numbers(array)) => ArrayInfo::numbers(name, array.dtype, array.shape),
        Ok(Item::Strings(strings)) => ArrayInfo::strings(name, strings.len()),
        Ok(Item::Other(what)) => ArrayInfo::unreadable(name, &format!("unreadable: {what}")),
        Err(error) => ArrayInfo::unreadable(name, &format!("unreadable: {}", error.message())),
    }
}

pub fn list(container: &dyn Container, options: &ReadOptions) -> Result<Vec<ArrayInfo>> {
    let count = container.names().len();
    require_room(count.saturating_mul(2 * size_of::<ArrayInfo>()))?;
    let line = |(index, name): (usize, &String)| match container.open(index) {
        Err(error) if error.stops_the_run() => Err(error),
        item => options.report(0, 0).map(|()| described(name, item)),
    };
    container.names().iter().enumerate().map(line).collect()
}

/// The position of the name that a key spells. Slashes at the start of either do not count.
pub fn position(names: &[String], key: &str) -> Option<usize> {
    let exact = names.iter().position(|name| name == key);
    let trimmed = key.trim_start_matches('/');
    exact.or_else(|| names.iter().position(|name| name.trim_start_matches('/') == trimmed))
}

/// The error for a key that is none of `names`. `describe` is asked about the first few.
pub fn no_such_array(
    key: &str,
    option: FormatOption,
    names: &[String],
    describe: impl Fn(usize) -> ArrayInfo,
) -> Error {
    if names.is_empty() {
        return Error::corrupt("it holds no arrays");
    }
    let shapes = (0..names.len().min(MOST_LISTED)).map(|index| describe(index).words());
    Error::corrupt(format!("it has no array \"{key}\", only {}", listed(names, MOST_LISTED)))
        .with_hint(phrase!("pick one with --{}: {}", option, listed(shapes, MOST_LISTED)))
        .undecided()
}

fn find(container: &dyn Container, key: &str, option: FormatOption) -> Result<usize> {
    let names = container.names();
    position(names, key)
        .ok_or_else(|| no_such_array(key, option, names, |index| describe(container, index)))
}

/// The array to read if no key is given: `data`, or the only one beside the labels.
fn obvious(container: &dyn Container, context: &Context) -> Result<usize> {
    let names = container.names();
    let labels = context.options.label_key.as_deref().and_then(|key| position(names, key));
    if let Some(data) = position(names, DATA).or((names.len() == 1).then_some(0)) {
        return Ok(data);
    }
    let is_array = |&index: &usize| !matches!(container.open(index), Ok(Item::Other(_)));
    let mut others: Vec<_> = (0..names.len()).filter(|&index| Some(index) != labels).collect();
    if others.iter().any(|&index| !container.is_setting(index) && is_array(&index)) {
        others.retain(|&index| !container.is_setting(index));
    }
    let mut arrays = others.into_iter().filter(is_array);
    match (arrays.next(), arrays.next()) {
        (Some(only), None) => Ok(only),
        _ => find(container, DATA, FormatOption::Key),
    }
}

/// Opens an array that is to give the records' values.
fn open_numbers(container: &dyn Container, index: usize) -> Result<Array> {
    let name = &container.names()[index];
    let refused = |what: &str| Error::unsupported(format!("\"{name}\" holds {what}, not numbers"));
    match container.open(index).map_err(|error| error.within(name))? {
        Item::Numbers(array) => Ok(array),
        Item::Strings(_) => Err(refused("strings").with_hint("they can serve as --label-key")),
        Item::Other(what) => Err(refused(&what)),
    }
}

/// Reads an array whole.
fn load(container: &dyn Container, index: usize, limits: &Limits) -> Result<SmallArray> {
    let loaded = container.open(index).and_then(|item| match item {
        Item::Numbers(array) => Ok(SmallArray::Numbers(array.shape.clone(), array.load(limits)?)),
        Item::Strings(strings) => Ok(SmallArray::Strings(strings)),
        Item::Other(what) => Err(Error::unsupported(format!("it is {what}, not an array"))),
    });
    loaded.map_err(|error| error.within(&container.names()[index]))
}

/// Reads the array, or all arrays, that the options choose.
pub fn scan(container: Box<dyn Container>, context: &Context) -> Result<Scan> {
    let key = context.options.key.as_deref().or(container.default_key()).map(str::to_owned);
    let index = match key {
        Some(key) if key.contains('*') && position(container.names(), &key).is_none() => {
            return matching::scan(container, &key, context);
        }
        Some(key) => find(&*container, &key, FormatOption::Key)?,
        None => obvious(&*container, context)?,
    };
    scan_one(&*container, index, context)
}

fn scan_one(container: &dyn Container, index: usize, context: &Context) -> Result<Scan> {
    let options = context.options;
    let names = container.names();
    let mut array = open_numbers(container, index)?.transposed_if(options.transpose);
    let mut layout = array.layout(&options.limits)?;
    if position(names, DATA) == Some(index) && !options.transpose {
        let fetch = |name: &str| {
            match position(names, name).map(|index| load(container, index, &options.limits)) {
                // It is then reported like any other array that does not describe the data.
                Some(Err(error)) if error.kind() == ErrorKind::Unsupported => {
                    Ok(Some(SmallArray::Strings(Vec::new())))
                }
                loaded => loaded.transpose(),
            }
        };
        let mut beside = Beside { fetch: &fetch, warnings: Vec::new() };
        layout.add_columns(&mut beside, context)?;
        array.warnings.append(&mut beside.warnings);
    }
    if let Some(key) = &options.label_key {
        let labels = find(container, key, FormatOption::LabelKey)?;
        check_label_count(layout.annotations.len, array.expands_from(), &options.limits)?;
        layout.set_labels(labels_of(
            container,
            labels,
            &[layout.annotations.len],
            &options.limits,
        )?);
    } else if !layout.schema.labelled && options.key.is_none() {
        array.warnings.extend(unused_labels(names, index, options));
    }
    Ok(array.scan_as(layout, context))
}
