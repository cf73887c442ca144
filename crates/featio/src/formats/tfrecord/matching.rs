//! A key with `*`. The features are then arrays as in any container. A record has a bit of each, so
//! one pass over the file sorts them into a temporary file, feature by feature.

use std::collections::HashMap;
use std::io::Write;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use super::example::{Feature, label};
use super::listing::{Pass, list};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::memory::{MemoryBudget, require_room};
use crate::base::names::NameDecoder;
use crate::base::values::Values;
use crate::format::kit::array::Array;
use crate::format::kit::container::{self, ArrayInfo, Container, Item, NameList, Pattern};
use crate::format::kit::strided::Strided;
use crate::format::{Context, Scan, le};
use crate::source::{Reader, Region, Spool};

/// In usual pieces: the most of all features that waits in memory.
const WAITING_FACTOR: usize = 64;

/// One feature of all records: its values, or its labels, each after its length as u64.
struct Collected {
    is_labels: bool,
    waiting: Vec<u8>,
    /// Where its bytes so far lie in the temporary file.
    runs: Vec<Range<u64>>,
}

impl Collected {
    /// Gives the number of bytes that were added.
    fn add(&mut self, feature: &Feature, names: &NameDecoder) -> Result<usize> {
        let before = self.waiting.len();
        if self.is_labels {
            let label = label(&feature.texts(names)?);
            self.waiting.extend((label.len() as u64).to_le_bytes());
            self.waiting.extend(label.as_bytes());
        } else if let Some((dtype, _)) = feature.form() {
            let mut values = Values::new(dtype);
            feature.append_to(&mut values)?;
            require_room(values.as_bytes().len())?;
            self.waiting.extend(values.as_bytes());
        }
        Ok(self.waiting.len() - before)
    }
}

/// The features that the options choose, by name.
type Chosen = HashMap<String, Collected>;

struct Sorted {
    bytes: Region,
    features: Chosen,
}

/// Reads `features` from the whole of `file`.
fn sort(
    pass: Pass,
    file: Region,
    mut features: Chosen,
    names: &NameDecoder,
    most_waiting: usize,
    limits: Limits,
) -> Result<Sorted> {
    require_room(2 * most_waiting.min(file.len() as usize))?;
    let mut spool = Spool::in_memory_up_to(most_waiting / 4);
    let mut budget = MemoryBudget::new(limits);
    let mut end = 0;
    let mut store = |features: &mut Chosen| {
        for own in features.values_mut().filter(|own| !own.waiting.is_empty()) {
            budget.charge(size_of::<Range<u64>>())?;
            let bytes = std::mem::take(&mut own.waiting);
            spool.write_all(&bytes)?;
            own.runs.push(end..end + bytes.len() as u64);
            end += bytes.len() as u64;
        }
        Ok(())
    };
    let mut waiting = 0;
    pass.run(&mut file.into(), |example| {
        for name in example.names() {
            let Some(own) = features.get_mut(name) else { continue };
            let Some(content) = example.get(name)? else { continue };
            for feature in content.features() {
                waiting += own.add(feature, names)?;
            }
        }
        if waiting < most_waiting {
            return Ok(());
        }
        waiting = 0;
        store(&mut features)
    })?;
    store(&mut features)?;
    Ok(Sorted { bytes: spool.into_region(), features })
}

impl Sorted {
    /// The bytes of one feature, end to end.
    fn bytes_of(&self, name: &str) -> Result<Region> {
        let part = |run: &Range<u64>| self.bytes.slice(run.start, run.end - run.start);
        let runs = self.features.get(name).map_or(&[][..], |own| &own.runs);
        if let [only] = runs {
            return Ok(part(only));
        }
        let mut spool = Spool::in_memory_up_to(1 << 20);
        runs.iter().try_for_each(|run| spool.copy_from(part(run).reader(), || Ok(())))?;
        Ok(spool.into_region())
    }

    fn labels(&self, name: &str, limits: Limits) -> Result<Vec<String>> {
        let bytes = self.bytes_of(name)?.read()?;
        let mut budget = MemoryBudget::new(limits);
        let mut rest = &bytes[..];
        let mut labels = Vec::new();
        while let Some(len) = rest.split_off(..8) {
            let text = rest.split_off(..le::<u64>(len, 0) as usize).unwrap_or_default();
            budget.charge(2 * size_of::<String>() + text.len())?;
            labels.push(String::from_utf8(text.to_vec()).expect("a label was written as text"));
        }
        Ok(labels)
    }
}

type Sorting = Box<dyn FnOnce() -> Result<Sorted> + Send>;

struct Features {
    /// Made when the first values or labels are needed.
    sorted: Arc<LazyLock<Result<Sorted>, Sorting>>,
    names: NameList,
    arrays: Vec<ArrayInfo>,
    of_labels: Option<Pattern>,
    limits: Limits,
}

fn matches(pattern: Option<&Pattern>, name: &str) -> bool {
    pattern.is_some_and(|pattern| pattern.matched(name).is_some())
}

impl Container for Features {
    fn names(&self) -> Result<&NameList> {
        Ok(&self.names)
    }

    fn open(&self, name: &str) -> Result<Item> {
        let index = self.names.position(name);
        let ArrayInfo { name, dtype, shape, .. } = self.arrays[index].clone();
        let sorted = self.sorted.clone();
        if matches(self.of_labels.as_ref(), &name) {
            let sorted = (**sorted).as_ref().map_err(Error::clone)?;
            return sorted.labels(&name, self.limits).map(Item::Strings);
        }
        let Some((dtype, shape)) = dtype.zip(shape) else {
            return Ok(Item::Other("a feature that differs between records".into()));
        };
        let strided = Strided::c_order(dtype.into(), &shape);
        Ok(Item::Numbers(Array::deferred(dtype, &shape, move || {
            strided.array((**sorted).as_ref().map_err(Error::clone)?.bytes_of(&name)?.into())
        })))
    }
}

pub fn scan(reader: &mut Reader, context: &Context) -> Result<Scan> {
    let options = context.options;
    if options.transpose {
        return Err(Error::unsupported("--transpose turns one feature of a TFRecord at a time"));
    }
    let file = reader.rest_with_progress(options)?;
    let arrays = list(&mut file.clone().into(), context)?;
    require_room(arrays.iter().map(|array| 2 * array.name.len() + 512).sum())?;
    let of_values = options.key.as_deref().map(Pattern::new).transpose()?;
    let of_labels = options.label_key.as_deref().map(Pattern::new).transpose()?;
    let choose = |ArrayInfo { name, dtype, .. }: &ArrayInfo| {
        let is_labels = matches(of_labels.as_ref(), name);
        let is_chosen = is_labels || (dtype.is_some() && matches(of_values.as_ref(), name));
        is_chosen
            .then(|| (name.clone(), Collected { is_labels, waiting: Vec::new(), runs: Vec::new() }))
    };
    let chosen = arrays.iter().filter_map(choose).collect();
    let (pass, names, limits) = (Pass::new(context), context.names.clone(), options.limits);
    let most_waiting = context.piece.saturating_mul(WAITING_FACTOR);
    let sorting: Sorting = Box::new(move || sort(pass, file, chosen, &names, most_waiting, limits));
    let features = Features {
        sorted: Arc::new(LazyLock::new(sorting)),
        names: arrays.iter().map(|array| array.name.clone()).collect(),
        arrays,
        of_labels,
        limits,
    };
    container::scan(Arc::new(features), context)
}
