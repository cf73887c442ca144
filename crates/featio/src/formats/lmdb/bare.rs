//! A database that is not Caffe's: each key names its value's bytes.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::tree::Tree;
use crate::base::error::{Error, Result};
use crate::base::memory::MemoryBudget;
use crate::base::names::NameDecoder;
use crate::base::options::ReadOptions;
use crate::base::values::Dtype;
use crate::format::Context;
use crate::format::kit::container::{Container, Item, NameList};
use crate::format::kit::strided::Strided;

struct Listing {
    names: NameList,
    /// Where the value of each lies in the file.
    values: Vec<Range<u64>>,
}

struct Database {
    tree: Tree,
    options: ReadOptions,
    decoder: NameDecoder,
    listing: OnceLock<Listing>,
}

pub fn open(tree: Tree, context: &Context) -> Arc<dyn Container> {
    let (options, decoder) = (context.options.clone(), context.names.clone());
    Arc::new(Database { tree, options, decoder, listing: OnceLock::new() })
}

impl Database {
    fn listing(&self) -> Result<&Listing> {
        if let Some(listing) = self.listing.get() {
            return Ok(listing);
        }
        let mut listing = Listing { names: NameList::default(), values: Vec::new() };
        let mut budget = MemoryBudget::new(self.options.limits);
        let mut walk = self.tree.walk();
        while let Some(entry) = walk.next_entry()? {
            self.options.report(0, 0)?;
            let name = self.decoder.decode(&entry.key).into_owned();
            budget.charge(name.len() + 150)?;
            listing.names.push(name);
            listing.values.push(entry.start..entry.start + entry.len);
        }
        Ok(self.listing.get_or_init(|| listing))
    }

    /// Where the value of a name lies. A name that can only be the key's own bytes is looked up in
    /// the tree, without listing the others.
    fn find(&self, name: &str) -> Result<Option<Range<u64>>> {
        let is_as_stored =
            name.is_ascii() && !name.contains(['\\', '(']) && self.options.encoding.is_none();
        if is_as_stored && self.tree.is_in_byte_order && self.listing.get().is_none() {
            return Ok(self.tree.get(name.as_bytes())?.map(|own| own.start..own.start + own.len));
        }
        let listing = self.listing()?;
        Ok(listing.names.get_index_of(name).map(|at| listing.values[at].clone()))
    }
}

impl Container for Database {
    fn names(&self) -> Result<&NameList> {
        Ok(&self.listing()?.names)
    }

    fn has(&self, name: &str) -> Result<bool> {
        Ok(self.find(name)?.is_some())
    }

    fn open(&self, name: &str) -> Result<Item> {
        let changed = || Error::corrupt("the file changed while it was read");
        let Range { start, end } = self.find(name)?.ok_or_else(changed)?;
        let bytes = Strided::c_order(Dtype::U8.into(), &[(end - start) as usize]);
        bytes.array(self.tree.file.slice(start, end - start).into()).map(Item::Numbers)
    }
}
