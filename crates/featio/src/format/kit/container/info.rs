//! Saying what the arrays of a container are.

use serde::Serialize;

use super::{Container, Item};
use crate::base::error::{Error, Result};
use crate::base::memory::require_room;
use crate::base::options::ReadOptions;
use crate::base::values::Dtype;
use crate::base::wording::{listed, tuple};

/// Names that a message lists.
const MOST_LISTED: usize = 20;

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

    /// Only an error that says nothing about the array is passed on.
    fn of(container: &dyn Container, name: &str) -> Result<Self> {
        if let Some(plain) = container.plain(name) {
            return Ok(Self::numbers(name, plain.dtype, plain.shape.to_vec()));
        } else if let Some(count) = container.count_strings(name) {
            return Ok(Self::strings(name, count));
        }
        Ok(match container.open(name) {
            Ok(Item::Numbers(array)) => {
                Self::numbers(name, array.dtype, array.stored_shape().to_vec())
            }
            Ok(Item::Strings(strings)) => Self::strings(name, strings.len()),
            Ok(Item::Other(what)) => Self::unreadable(name, &format!("unreadable: {what}")),
            Err(error) if error.stops_the_run() => return Err(error),
            Err(error) => Self::unreadable(name, &format!("unreadable: {}", error.message())),
        })
    }

    fn words(&self) -> String {
        match (self.dtype, &self.shape) {
            (Some(dtype), Some(shape)) => format!("{} is {dtype} {}", self.name, tuple(shape)),
            (None, Some(shape)) => format!("{} is strings {}", self.name, tuple(shape)),
            _ => format!("{} is unreadable", self.name),
        }
    }
}

pub fn list(container: &dyn Container, options: &ReadOptions) -> Result<Vec<ArrayInfo>> {
    let names = container.names()?;
    require_room(names.len().saturating_mul(2 * size_of::<ArrayInfo>()))?;
    let line = |name: &String| options.report(0, 0).and_then(|()| ArrayInfo::of(container, name));
    names.iter().map(line).collect()
}

/// The error for the `key` of the option `flag`, which is none of `names`. `describe` is asked about
/// the first few.
fn no_such_array(
    key: &str,
    flag: &str,
    names: &[String],
    describe: impl Fn(usize) -> ArrayInfo,
) -> Error {
    if names.is_empty() {
        return Error::not_found("it holds no arrays");
    }
    let shapes = (0..names.len().min(MOST_LISTED)).map(|index| describe(index).words());
    Error::not_found(format!("it has no array \"{key}\", only {}", listed(names, MOST_LISTED)))
        .with_hint(phrase!("pick one with --{}: {}", flag, listed(shapes, MOST_LISTED)))
        .undecided()
}

/// Like [`no_such_array`], for some of a container's names.
pub(super) fn none_of<'a>(
    container: &dyn Container,
    key: &str,
    flag: &str,
    names: impl IntoIterator<Item = &'a String>,
) -> Error {
    let names: Vec<_> = names.into_iter().cloned().collect();
    let describe = |at: usize| {
        ArrayInfo::of(container, &names[at])
            .unwrap_or_else(|_| ArrayInfo::unreadable(&names[at], ""))
    };
    no_such_array(key, flag, &names, describe)
}
