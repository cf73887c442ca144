//! A key with `*`. The features are then arrays as in any container, and each takes a pass over
//! the file.

use std::io::{BufWriter, Write};

use super::example::{Feature, label};
use super::listing::{for_each, list};
use crate::base::error::{Error, Result};
use crate::base::options::ReadOptions;
use crate::base::values::{Dtype, Values};
use crate::format::kit::array::Array;
use crate::format::kit::container::{self, ArrayInfo, Container, Item, Pattern};
use crate::format::kit::strided::Strided;
use crate::format::{Context, Scan};
use crate::source::{Entry, Reader, Region, Spool};

/// A file, with all that reading it again takes.
#[derive(Clone)]
struct Examples {
    file: Region,
    options: ReadOptions,
    entry: Entry,
    piece: usize,
}

impl Examples {
    /// Hands each record's feature of this name to `user`.
    fn for_each(&self, name: &str, mut user: impl FnMut(&Feature) -> Result<()>) -> Result<()> {
        let Self { file, options, entry, piece } = self;
        let (neighbours, names) = (&Default::default(), &Default::default());
        let context = Context {
            options,
            entry,
            neighbours,
            names,
            piece: *piece,
            lenient: false,
            source_prefix: None,
        };
        for_each(&mut file.clone().into(), &context, |example| match example.get(name)? {
            Some(content) => content.features().iter().try_for_each(&mut user),
            None => Ok(()),
        })
    }

    fn labels(&self, name: &str) -> Result<Vec<String>> {
        let mut labels = Vec::new();
        self.for_each(name, |feature| {
            labels.push(label(&feature.texts()));
            Ok(())
        })?;
        Ok(labels)
    }

    fn spooled(&self, name: &str, dtype: Dtype, shape: &[usize]) -> Result<Array> {
        let mut spool = BufWriter::new(Spool::new()?);
        self.for_each(name, |feature| {
            let mut values = Values::new(dtype);
            feature.append_to(&mut values)?;
            Ok(spool.write_all(values.as_bytes())?)
        })?;
        let spool = spool.into_inner().map_err(|error| error.into_error())?;
        Strided::c_order(dtype.into(), shape).array(spool.into_region().into())
    }
}

struct Features {
    examples: Examples,
    names: Vec<String>,
    arrays: Vec<ArrayInfo>,
    of_labels: Option<Pattern>,
}

impl Container for Features {
    fn names(&self) -> &[String] {
        &self.names
    }

    fn open(&self, index: usize) -> Result<Item> {
        let ArrayInfo { name, dtype, shape, .. } = self.arrays[index].clone();
        if self.of_labels.as_ref().is_some_and(|labels| labels.matched(&name).is_some()) {
            return self.examples.labels(&name).map(Item::Strings);
        }
        let Some((dtype, shape)) = dtype.zip(shape) else {
            return Ok(Item::Other("a feature that differs between records".into()));
        };
        let examples = self.examples.clone();
        let own_shape = shape.clone();
        let spooled = move || examples.spooled(&name, dtype, &own_shape);
        Ok(Item::Numbers(Array::deferred(dtype, &shape, spooled)))
    }
}

pub fn scan(reader: &mut Reader, context: &Context) -> Result<Scan> {
    let options = context.options;
    if options.transpose {
        return Err(Error::unsupported("--transpose turns one feature of a TFRecord at a time"));
    }
    let file = reader.rest_with_progress(options)?;
    let arrays = list(&mut file.clone().into(), context)?;
    let entry = context.entry.clone();
    let features = Features {
        examples: Examples { file, options: options.clone(), entry, piece: context.piece },
        names: arrays.iter().map(|array| array.name.clone()).collect(),
        arrays,
        of_labels: options.label_key.as_deref().map(Pattern::new).transpose()?,
    };
    container::scan(Box::new(features), context)
}
