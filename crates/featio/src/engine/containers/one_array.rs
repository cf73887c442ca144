//! A file of one array, or of records, as a container whose only name is `data`.

use std::sync::{Arc, OnceLock};

use crate::base::error::{Error, ErrorKind, Result, Warning};
use crate::base::names::NameDecoder;
use crate::engine::{Mode, Plan};
use crate::format::kit::array::Array;
use crate::format::kit::container::{Container, Item, NameList};
use crate::format::kit::stored::DATA;
use crate::format::kit::strided::Blocked;
use crate::format::{Reading, Scan};

pub struct OneArray {
    plan: Arc<Plan>,
    file: usize,
    decoder: NameDecoder,
    names: NameList,
    /// The values of records that can only be read in order, once they have been.
    cache: OnceLock<(Blocked, Vec<Warning>)>,
}

/// The array of records that can be read in any order, if they can.
fn in_any_order(scan: &Scan) -> Option<Array> {
    let (read, count, sizes) = (scan.any_rows.clone()?, scan.count?, scan.schema.sizes()?);
    let shape = [&[count as usize], sizes].concat();
    let mut array =
        Array::by_rows(scan.schema.dtype, &shape, 1, move |rows| read(rows)?.take_values());
    array.warnings.clone_from(&scan.warnings);
    Some(array)
}

impl OneArray {
    pub fn new(plan: &Arc<Plan>, file: usize, decoder: &NameDecoder) -> Self {
        let names = NameList::from_iter([DATA.to_owned()]);
        Self { plan: plan.clone(), file, decoder: decoder.clone(), names, cache: OnceLock::new() }
    }

    fn array(&self) -> Result<Array> {
        if let Some((values, warnings)) = self.cache.get() {
            let mut array = values.clone().array();
            array.warnings.clone_from(warnings);
            return Ok(array);
        }
        let options = &self.plan.options;
        let data = self.plan.file(self.file);
        let mut reader = data.entry.open(&options.limits)?;
        let context = self.plan.context(self.file, Mode::Decode, &self.decoder);
        let stored = reader.size();
        let scan = match data.own_format(&mut reader, options)?.reading {
            Some(Reading::Array(open)) => return open(&mut reader, &context),
            Some(Reading::Records(scan)) => match scan(&mut reader, &context) {
                // Even one row of a sparse matrix may be too large to be dense.
                Err(error) if error.kind() == ErrorKind::Limit && data.format.holds_sparse => {
                    return self.sparse();
                }
                scan => scan?,
            },
            _ => return Err(Error::corrupt("the file changed while it was read")),
        };
        if let Some(array) = in_any_order(&scan) {
            return Ok(array);
        } else if scan.is_stored_sparse {
            return self.sparse();
        }
        let mut array = Array::of_scan(scan, &mut reader, stored, &context)?;
        let warnings = std::mem::take(&mut array.warnings);
        let values = array.in_place(&|| Ok(()))?;
        self.cache.get_or_init(|| (values, warnings));
        self.array()
    }

    /// The matrix of a file whose records leave their zeros out.
    fn sparse(&self) -> Result<Array> {
        let options = self.plan.options.clone().sparse(true);
        let data = self.plan.file(self.file);
        let mut reader = data.entry.open(&options.limits)?;
        let context = self.plan.context(self.file, Mode::Decode, &self.decoder);
        let context = crate::format::Context { options: &options, ..context };
        let scan = data.own_format(&mut reader, &options)?.scan(&mut reader, &context)?;
        crate::format::kit::sparse::of_scan(scan, &mut reader, &options)
    }
}

impl Container for OneArray {
    fn names(&self) -> Result<&NameList> {
        Ok(&self.names)
    }

    fn open(&self, _name: &str) -> Result<Item> {
        self.array().map(Item::Numbers)
    }
}
