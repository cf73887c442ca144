//! A container that stays open, so that any rows of its arrays can be read by themselves.

mod array;

use std::sync::Arc;

pub use self::array::Array;
use crate::base::error::{Error, Result, Warning};
use crate::base::limits::Limits;
use crate::base::names::NameDecoder;
use crate::base::options::ReadOptions;
use crate::base::values::Values;
use crate::engine::Plan;
use crate::format::kit::container::{self as kit, Alike, ArrayInfo, find};
use crate::source::{Input, OpenFile};

/// Opens a file, a folder or an archive as arrays by name, and reads none of their values.
///
/// ```
/// use featio::{Input, Item};
///
/// let table = Input::from_reader("table.txt", &b"1 2\n3 4\n5 6\n"[..]);
/// let container = featio::open(table)?;
/// assert_eq!(container.names()?, ["data"]);
/// let Item::Numbers(array) = container.get("data")? else { panic!("these are numbers") };
/// assert_eq!(array.shape(), [3, 2]);
/// assert_eq!(array.take(&[2, 0])?.as_slice::<f64>(), Some(&[5.0, 6.0, 1.0, 2.0][..]));
/// # Ok::<(), featio::Error>(())
/// ```
pub fn open(input: impl Into<Input>) -> Result<Container> {
    ReadOptions::new().open(input)
}

/// Arrays by name. Clones share the open file.
#[derive(Clone)]
pub struct Container {
    pub(crate) plan: Arc<Plan>,
    pub(crate) arrays: Arc<dyn kit::Container>,
    watched: Option<Arc<OpenFile>>,
    decoder: NameDecoder,
}

/// What a name in a container holds.
#[non_exhaustive]
pub enum Item {
    /// Numbers, none of which has been read yet.
    Numbers(Box<Array>),
    /// Strings in C order, or the names of a categorical column's values.
    Strings(Vec<String>),
}

impl ReadOptions {
    /// Like [`open`](fn@open), with the options that say which files count and how they are decoded.
    /// Those that choose or change records, such as `key`, play no part.
    pub fn open(&self, input: impl Into<Input>) -> Result<Container> {
        Container::of_plan(&Arc::new(Plan::unmeasured([input], &self.for_opening())?))
    }
}

impl Container {
    pub(crate) fn of_plan(plan: &Arc<Plan>) -> Result<Self> {
        let decoder = NameDecoder::new(&plan.options);
        let (arrays, watched) = plan.container(&decoder)?;
        Ok(Self { plan: plan.clone(), arrays, watched, decoder })
    }

    fn limits(&self) -> &Limits {
        &self.plan.options.limits
    }

    /// Runs `work`, and names the input in its error. A file that was changed meanwhile is an error
    /// too, which explains any other.
    pub(crate) fn run<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let result = work();
        let unchanged = self.watched.as_ref().map_or(Ok(()), |file| file.check_unchanged());
        unchanged.and(result).map_err(|error| error.in_file(&self.plan.selection.listing.first))
    }

    /// Every name. Unlike looking one up, this may go through the whole file's index.
    pub fn names(&self) -> Result<Vec<&str>> {
        self.run(|| Ok(self.arrays.names()?.iter().map(String::as_str).collect()))
    }

    /// Every name, with what it holds.
    pub fn list(&self) -> Result<Vec<ArrayInfo>> {
        self.run(|| kit::list(&*self.arrays, &self.plan.options))
    }

    /// Whether there is an item of this name.
    pub fn contains(&self, name: &str) -> Result<bool> {
        self.run(|| Ok(find(&*self.arrays, name)?.is_some()))
    }

    /// What there is to say about the input and the names that were listed so far.
    pub fn warnings(&self) -> Vec<Warning> {
        let of_names =
            self.decoder.warning().map(|own| own.in_file(&self.plan.selection.listing.first));
        self.plan.warnings().into_iter().chain(of_names).collect()
    }

    /// The small arrays from this position among the names on, stacked, for as long as they are
    /// alike and cheap to read together. It serves callers who go through all names.
    #[doc(hidden)]
    pub fn read_ahead(&self, position: usize) -> Result<Option<(Values, Vec<usize>)>> {
        const BYTES: u64 = 256 << 10;
        self.run(|| {
            let names = self.arrays.names()?.get_range(position..).into_iter().flatten();
            let Some(arrays) = Alike::leading(&*self.arrays, names, BYTES) else { return Ok(None) };
            let (count, shape) = (arrays.count(), arrays.shape.clone());
            let all = arrays.end_to_end(1, &shape);
            Ok(Some((all.read_rows(0..count)?, all.shape())))
        })
    }

    /// The item of a name. One that is neither numbers nor strings is an error that says what it is.
    pub fn get(&self, name: &str) -> Result<Item> {
        self.run(|| {
            let Some(name) = find(&*self.arrays, name)? else {
                return Err(Error::not_found(format!("it has no array \"{name}\"")));
            };
            match self.arrays.open(&name).map_err(|error| error.within(&name))? {
                kit::Item::Numbers(mut array) => match array.categories.take() {
                    Some(categories) => {
                        categories.names_of(&array.load(self.limits())?).map(Item::Strings)
                    }
                    None => Ok(Item::Numbers(Box::new(Array::new(self, name, array)))),
                },
                kit::Item::Strings(strings) => Ok(Item::Strings(strings)),
                kit::Item::Other(what) => {
                    Err(Error::unsupported(format!("\"{name}\" holds {what}, not numbers")))
                }
            }
        })
    }
}
