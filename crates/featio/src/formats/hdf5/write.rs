//! Writing records, or the arrays of a whole container.

use std::collections::BTreeSet;
use std::fs::File;

use super::new_dataset::{NewDataset, check_axes, check_strings, write_numbers, write_strings};
use super::output::{Output, path_of};
use super::videos;
use crate::base::error::{Error, Result};
use crate::format::kit::array::region_of;
use crate::format::kit::container::Item;
use crate::format::kit::stored::{DATA, arrays_of};
use crate::format::kit::strided::Strided;
use crate::format::*;
use crate::records::{Annotations, RecordsView, SmallArray};

/// Fails if an item cannot be stored beside the datasets that are `taken`.
fn check_fit(name: &str, item: &Item, taken: &BTreeSet<String>, setup: &ArraySetup) -> Result<()> {
    let path = path_of(name).map_err(|error| error.with_hint("give it another with --rename"))?;
    let as_group = format!("{path}/");
    let below = taken.range(as_group.clone()..).next().filter(|own| own.starts_with(&as_group));
    let above = as_group.match_indices('/').find_map(|(end, _)| taken.get(&as_group[..end]));
    if let Some(other) = above.or(below) {
        let cause = format!("hdf5 cannot hold \"{name}\" beside \"{other}\"");
        return Err(Error::unsupported(cause).with_hint("change one with --rename"));
    }
    let fits = match item {
        Item::Numbers(array) if array.is_sparse && setup.progress.sparse => {
            Err(Error::unsupported("hdf5 cannot keep a matrix sparse").with_hint("write mat"))
        }
        Item::Numbers(array) => check_axes(array.shape.len()),
        Item::Strings(strings) => check_strings(strings),
        Item::Other(what) => Err(Error::unsupported(format!("hdf5 cannot hold {what}"))),
    };
    fits.map_err(|error| error.within(name))
}

pub fn write_arrays(file: File, arrays: Vec<(String, Item)>, setup: &ArraySetup) -> Result<()> {
    let mut taken = BTreeSet::new();
    let mut fitting = Vec::new();
    for (name, item) in arrays {
        match check_fit(&name, &item, &taken, setup) {
            Err(error) => (setup.leave_out)(&name, error)?,
            Ok(()) => {
                taken.insert(path_of(&name)?.to_owned());
                fitting.push((name, item));
            }
        }
    }
    let mut output = Output::new(file, setup.progress)?;
    for (name, item) in fitting {
        let written = match item {
            Item::Numbers(own) => write_numbers(&name, own, setup.options.compress, &mut output),
            Item::Strings(strings) => write_strings(&name, &strings, &mut output),
            Item::Other(_) => unreachable!("it does not fit"),
        };
        written.map_err(|error| error.within(&name))?;
    }
    output.finish()
}

struct Hdf5Encoder {
    output: Output,
    data: Option<NewDataset>,
    compress: bool,
}

pub fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    if setup.options.layout.is_some() {
        return videos::begin(file, setup);
    }
    let output = Output::new(file, setup.progress)?;
    Ok(Box::new(Hdf5Encoder { output, data: None, compress: setup.options.compress }))
}

impl Encoder for Hdf5Encoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        let data = match &mut self.data {
            Some(data) => data,
            none => {
                let row = batch.schema.sizes().unwrap_or_default();
                let data = NewDataset::of_records(batch.schema.dtype, row, &self.output)?;
                none.insert(data.in_chunks(batch.bytes.len(), self.compress)?)
            }
        };
        data.push(batch.bytes, &mut self.output)
    }

    fn finish(self: Box<Self>, all: &Annotations) -> Result<()> {
        let Self { mut output, data, compress } = *self;
        data.map_or(Ok(()), |data| data.finish(DATA, true, &mut output))?;
        for (name, array) in arrays_of(all)? {
            match array {
                SmallArray::Numbers(shape, values) => {
                    let strided = Strided::c_order(values.dtype().into(), &shape);
                    let array = strided.array(region_of(values).into())?;
                    write_numbers(&name, array, compress, &mut output)?;
                }
                SmallArray::Strings(strings) => write_strings(&name, &strings, &mut output)?,
            }
        }
        output.finish()
    }
}
