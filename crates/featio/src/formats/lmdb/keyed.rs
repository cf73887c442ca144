//! A database that is not Caffe's. A key names its value, and the arrays of a value that has several
//! are named `key/name`.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::tree::{Entry, Tree};
use crate::base::error::{Error, Result, Warning};
use crate::base::memory::MemoryBudget;
use crate::base::names::NameDecoder;
use crate::base::options::ReadOptions;
use crate::base::values::Dtype;
use crate::format::kit::array::Array;
use crate::format::kit::container::{Container, Item, NameList};
use crate::format::kit::embedded::{Embedded, bare_values, unpack};
use crate::format::kit::strided::Strided;
use crate::format::{Context, OpenEmbedded};
use crate::source::Region;

/// Where a value lies in the file, and a name within it if it has several.
#[derive(Clone)]
struct Located {
    value: Range<u64>,
    within: Option<String>,
}

struct Listing {
    names: NameList,
    places: Vec<Located>,
}

/// What a value holds whose length is that of the first.
struct Presumed {
    len: u64,
    dtype: Dtype,
    shape: Vec<usize>,
}

struct Database {
    tree: Tree,
    options: ReadOptions,
    decoder: NameDecoder,
    open_embedded: OpenEmbedded,
    listing: OnceLock<Listing>,
    /// For a caller who wants any rows, and so no value read before it is asked for.
    presumed: Option<Presumed>,
}

pub fn open(tree: Tree, context: &Context) -> Result<Arc<dyn Container>> {
    let mut database = Database {
        tree,
        options: context.options.clone(),
        decoder: context.names.clone(),
        open_embedded: context.open_embedded,
        listing: OnceLock::new(),
        presumed: None,
    };
    if context.options.wants_any_rows
        && let Some(first) = database.tree.walk().next_entry()?
    {
        let array = database.packed_array(&value_of(&first)).ok().flatten();
        let array = array.filter(|own| !own.is_scalar && !own.is_sparse);
        database.presumed =
            array.map(|own| Presumed { len: first.len, dtype: own.dtype, shape: own.shape });
    }
    Ok(Arc::new(Arc::new(database)))
}

fn array(dtype: Dtype, shape: &[usize], values: Region) -> Result<Array> {
    Strided::c_order(dtype.into(), shape).array(values.into())
}

fn value_of(entry: &Entry) -> Range<u64> {
    entry.start..entry.start + entry.len
}

impl Database {
    fn bytes(&self, value: &Range<u64>) -> Region {
        self.tree.file.slice(value.start, value.end - value.start)
    }

    fn unpack(&self, value: &Range<u64>) -> Result<Embedded> {
        unpack("value", &self.bytes(value), self.open_embedded, &self.options)
    }

    /// The array of a value that packs just one.
    fn packed_array(&self, value: &Range<u64>) -> Result<Option<Array>> {
        Ok(match self.unpack(value)? {
            Embedded::File(file) if file.names()?.len() == 1 => {
                match file.open(&file.names()?[0])? {
                    Item::Numbers(array) => Some(array),
                    _ => None,
                }
            }
            Embedded::Tensor(dtype, shape, values) => Some(array(dtype, &shape, values)?),
            _ => None,
        })
    }

    fn presumed(&self, value: &Range<u64>) -> Option<&Presumed> {
        self.presumed.as_ref().filter(|own| own.len == value.end - value.start)
    }

    /// The array of a name, if it is presumed. Each read finds out whether that is so.
    fn as_presumed(self: &Arc<Self>, name: &str) -> Result<Option<Array>> {
        if self.presumed.is_none() {
            return Ok(None);
        }
        let Some(Located { value, .. }) = self.locate(name)? else { return Ok(None) };
        let Some(Presumed { dtype, shape, .. }) = self.presumed(&value) else { return Ok(None) };
        let (own, expected, name) = (self.clone(), (*dtype, shape.clone()), name.to_owned());
        Ok(Some(Array::by_rows(*dtype, shape, 1, move |rows| {
            let array = own.packed_array(&value)?;
            let array = array.filter(|own| own.dtype == expected.0 && own.shape == expected.1);
            let differs =
                || Error::corrupt("it is not an array like that of the first key").within(&name);
            array.ok_or_else(differs)?.in_place(&|| Ok(()))?.read_rows(rows)
        })))
    }

    /// The names within a value, if it has several. One that cannot be listed goes by its key alone,
    /// and gives its error when that is opened.
    fn names_within(&self, value: &Range<u64>) -> Result<Option<Vec<String>>> {
        if self.presumed(value).is_some() {
            return Ok(None);
        }
        let names = self.unpack(value).and_then(|own| match own {
            Embedded::File(file) => Ok(Vec::from_iter(file.names()?.iter().cloned())),
            _ => Ok(Vec::new()),
        });
        match names {
            Err(error) if error.stops_the_run() => Err(error),
            names => Ok(names.ok().filter(|names| names.len() > 1)),
        }
    }

    fn listing(&self) -> Result<&Listing> {
        if let Some(listing) = self.listing.get() {
            return Ok(listing);
        }
        let mut listing = Listing { names: NameList::default(), places: Vec::new() };
        let mut budget = MemoryBudget::new(self.options.limits);
        let mut walk = self.tree.walk();
        while let Some(entry) = walk.next_entry()? {
            self.options.report(0, 0)?;
            let (key, value) = (self.decoder.decode(&entry.key), value_of(&entry));
            let all = self.names_within(&value)?;
            for within in all.map_or(vec![None], |all| all.into_iter().map(Some).collect()) {
                let name = within.as_ref().map_or(key.to_string(), |own| format!("{key}/{own}"));
                budget.charge(2 * name.len() + 200)?;
                listing.names.push(name);
                listing.places.push(Located { value: value.clone(), within });
            }
        }
        Ok(self.listing.get_or_init(|| listing))
    }

    /// A name that can only be a key's own bytes is looked up in the tree, without listing the others.
    fn locate(&self, name: &str) -> Result<Option<Located>> {
        let is_as_stored =
            name.is_ascii() && !name.contains(['\\', '(']) && self.options.encoding.is_none();
        if !is_as_stored || !self.tree.is_in_byte_order || self.listing.get().is_some() {
            let listing = self.listing()?;
            return Ok(listing.names.get_index_of(name).map(|at| listing.places[at].clone()));
        }
        let cuts =
            name.rmatch_indices('/').map(|(at, _)| (&name[..at], Some(name[at + 1..].to_owned())));
        for (key, within) in [(name, None)].into_iter().chain(cuts) {
            let Some(value) = self.tree.get(key.as_bytes())?.as_ref().map(value_of) else {
                continue;
            };
            let is_there = match (self.names_within(&value)?, &within) {
                (Some(names), Some(within)) => names.contains(within),
                (names, within) => names.is_none() && within.is_none(),
            };
            if is_there {
                return Ok(Some(Located { value, within }));
            }
        }
        Ok(None)
    }

    /// The value of a name, and if that is a file the name within it.
    fn find(&self, name: &str) -> Result<(Range<u64>, Embedded, Option<String>)> {
        let changed = || Error::corrupt("the file changed while it was read");
        let Located { value, mut within } = self.locate(name)?.ok_or_else(changed)?;
        let unpacked = self.unpack(&value)?;
        if let (Embedded::File(file), None) = (&unpacked, &within) {
            within = file.names()?.first().cloned();
        }
        Ok((value, unpacked, within))
    }

    fn bare(&self, value: &Range<u64>) -> Result<Array> {
        let (dtype, count) = bare_values((value.end - value.start) as usize, &self.options)?;
        let mut array = array(dtype, &[count], self.bytes(value))?;
        if self.options.bytes_as.is_none() {
            let message =
                phrase!("bare bytes are read as u8; --bytes-as makes other numbers of them");
            array.warnings.push(Warning::note("bare-bytes", message));
        }
        Ok(array)
    }
}

impl Container for Arc<Database> {
    fn names(&self) -> Result<&NameList> {
        Ok(&self.listing()?.names)
    }

    fn has(&self, name: &str) -> Result<bool> {
        Ok(self.locate(name)?.is_some())
    }

    fn open(&self, name: &str) -> Result<Item> {
        if let Some(array) = self.as_presumed(name)? {
            return Ok(Item::Numbers(array));
        }
        match self.find(name)? {
            (_, Embedded::File(file), Some(within)) => file.open(&within),
            (_, Embedded::File(_), None) => Ok(Item::Other("nothing".into())),
            (_, Embedded::Tensor(dtype, shape, values), _) => {
                array(dtype, &shape, values).map(Item::Numbers)
            }
            (value, Embedded::Bare, _) => self.bare(&value).map(Item::Numbers),
        }
    }

    fn is_setting(&self, name: &str) -> bool {
        let is_presumed = matches!(self.as_presumed(name), Ok(Some(_)));
        !is_presumed
            && matches!(self.find(name), Ok((_, Embedded::File(file), Some(within))) if file.is_setting(&within))
    }

    /// Values that are one array each are read one after the other.
    fn default_key(&self) -> Result<Option<String>> {
        let first = self.tree.walk().next_entry()?;
        let within = first.map(|entry| self.names_within(&value_of(&entry))).transpose()?;
        Ok(within.flatten().is_none().then(|| "*".into()))
    }
}
