//! The values of the columns and indexes of [pandas](super::pandas), and of structured and masked arrays.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;

use super::arrow_strings;
use super::container::Content;
use super::graph::{Value, malformed};
use super::lists::{self, Form, Forms, is_gap, is_string};
use super::ndarray::{self, Field, Ndarray};
use super::pandas::{index_part, index_range};
use super::stack::stacked;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::memory::MemoryBudget;
use crate::base::values::Dtype;
use crate::format::kit::array::{Array, Categories, cached};
use crate::format::kit::container::Item;
use crate::format::kit::foreign::with_gaps;
use crate::format::kit::strided::Strided;
use crate::formats::numpy::Description;
use crate::records::{label_texts, product};
use crate::source::Region;

/// Extension arrays and indexes wrap each other to this depth at most.
const MOST_WRAPPERS: usize = 6;

/// The values that several columns share.
pub struct Block {
    pub values: Value,
    pub width: usize,
    /// The values in C order, once a column has needed them so.
    cache: OnceLock<Region>,
}

impl Block {
    pub fn new(values: Value, width: usize) -> Arc<Self> {
        Arc::new(Self { values, width, cache: OnceLock::new() })
    }
}

#[derive(Clone)]
pub enum Column {
    /// By its position in the block.
    InBlock(Arc<Block>, usize),
    Index(Value),
    Field(Arc<Field>),
}

impl Content {
    pub fn column(&self, column: &Column) -> Result<Item> {
        match column {
            Column::InBlock(block, position) => self.in_block(block, *position, 0),
            Column::Index(index) => self.index(*index, 0),
            Column::Field(field) => self.field(field),
        }
    }

    fn field(&self, field: &Field) -> Result<Item> {
        let limits = &self.options.limits;
        let shape = [&field.rows[..], &field.shape].concat();
        let len = product(&field.shape).saturating_mul(field.value_type.bytes());
        limits.check_room((field.bytes.size() as usize).saturating_mul(2))?;
        let all = field.bytes.to_bytes()?;
        if field.offset.saturating_add(len) > field.stride || field.stride == 0 {
            return Err(malformed("a structured array"));
        }
        let own = all.chunks_exact(field.stride).flat_map(|row| &row[field.offset..][..len]);
        let own = Region::from(Bytes::from_iter(own.copied()));
        Description::new(field.value_type, shape, false).item(
            own.into(),
            limits,
            &self.graph.decoder,
        )
    }

    pub fn texts(&self, item: Item) -> Result<Vec<String>> {
        match item {
            Item::Numbers(array) => {
                let categories = array.categories.clone();
                let values = array.expanding_from(self.stored).load(&self.options.limits)?;
                categories.map_or_else(|| Ok(label_texts(&values)), |own| own.names_of(&values))
            }
            Item::Strings(strings) => Ok(strings),
            Item::Other(what) => Err(Error::unsupported(format!("it is {what}"))),
        }
    }

    /// The levels of a MultiIndex are joined by slashes.
    fn index(&self, index: Value, depth: usize) -> Result<Item> {
        let part = |key| index_part(&self.graph, index, key).filter(|_| depth < MOST_WRAPPERS);
        if let Some([start, stop, step]) = index_range(&self.graph, index) {
            let span = (i128::from(stop) - i128::from(start)) * i128::from(step.signum());
            let len = (span.max(0) as u64).div_ceil(step.unsigned_abs()) as usize;
            let read = move |rows: std::ops::Range<usize>| {
                Ok(Vec::from_iter(
                    rows.map(|row| start.wrapping_add(step.wrapping_mul(row as i64))),
                )
                .into())
            };
            return Ok(Item::Numbers(Array::by_rows(Dtype::I64, &[len], 1, read)));
        } else if let Some((levels, codes)) =
            part("levels").zip(part("codes")).filter(|_| depth == 0)
        {
            let mut joined: Option<Vec<String>> = None;
            let [levels, codes] = [levels, codes]
                .map(|own| lists::Sequence::of(&self.graph, own).map_or(&[][..], |own| own.items));
            self.options.limits.check_rank(levels.len())?;
            for (&level, &codes) in levels.iter().zip(codes) {
                let texts = self.texts(self.categorical(codes, level, depth)?)?;
                joined = Some(match joined {
                    Some(outer) => outer
                        .into_iter()
                        .zip(texts)
                        .map(|(outer, own)| outer + "/" + &own)
                        .collect(),
                    None => texts,
                });
            }
            return joined.map(Item::Strings).ok_or_else(|| malformed("a MultiIndex"));
        }
        let data = part("data")
            .ok_or_else(|| Error::unsupported("it is an index of dates or intervals"))?;
        self.vector(data, depth)
    }

    fn vector(&self, values: Value, depth: usize) -> Result<Item> {
        self.in_block(&Block::new(values, 1), 0, depth + 1)
    }

    fn categorical(&self, codes: Value, names: Value, depth: usize) -> Result<Item> {
        let Item::Numbers(mut codes) = self.vector(codes, depth)? else {
            return Err(malformed("a categorical column"));
        };
        codes.categories =
            Some(Categories::from_iter((0..).zip(self.texts(self.index(names, depth + 1)?)?)));
        Ok(Item::Numbers(codes))
    }

    /// One of pandas' extension arrays.
    fn extension(&self, values: Value, depth: usize) -> Result<Item> {
        let (graph, limits) = (&self.graph, &self.options.limits);
        let unknown = || Error::unsupported("it holds dates, or values of a type of pandas' own");
        let object = graph.object(values).filter(|_| depth < MOST_WRAPPERS).ok_or_else(unknown)?;
        if graph.name(object.class).0 == "pyarrow" {
            return arrow_strings::strings(graph, values, limits).map(Item::Strings);
        }
        let part = |key| graph.field(object.state, key);
        let (dtype, inner) = match *graph.items(object.state) {
            [dtype, inner, ..] => (Some(dtype), Some(inner)),
            _ => (
                part("_dtype"),
                ["_codes", "_ndarray", "_pa_array", "_data"].into_iter().find_map(part),
            ),
        };
        let inner = inner.ok_or_else(unknown)?;
        let dtype = dtype.and_then(|own| graph.object(own));
        if let Some(names) = dtype.and_then(|own| graph.field(own.state, "categories")) {
            return self.categorical(inner, names, depth);
        } else if dtype.is_some_and(|own| graph.name(own.class).1 == "PeriodDtype") {
            return Err(unknown());
        }
        let numbers = |value| match self.vector(value, depth)? {
            Item::Numbers(array) => Ok(array),
            _ => Err(malformed("a masked column")),
        };
        let Some(mask) = part("_mask") else { return self.vector(inner, depth) };
        with_gaps(numbers(inner)?, numbers(mask)?.load(limits)?.as_bytes(), limits)
            .map(Item::Numbers)
    }

    /// Objects that are all strings, or all numbers or arrays of one type and shape.
    fn objects(&self, items: &[Value]) -> Result<Item> {
        let Self { graph, options, .. } = self;
        if items.iter().all(|&item| is_gap(item) || is_string(graph, item)) {
            let mut budget = MemoryBudget::new(options.limits);
            let text = |&item: &Value| {
                let text = lists::string(graph, item, &options.limits)?;
                budget.charge(lists::STRING_BYTES + text.len()).map(|()| text)
            };
            return items.iter().map(text).collect::<Result<_>>().map(Item::Strings);
        }
        let (own, items, count) = (self.clone(), items.to_vec(), items.len());
        let open = move |index: usize| match Forms::new(&own.graph, &own.options)
            .of(items[index], 0)?
        {
            Form::Numbers(dtype, shape) => Ok(Item::Numbers(own.list(items[index], dtype, &shape))),
            _ => own.other(items[index]),
        };
        stacked(open, &[count], self.stored, options.clone()).map(Item::Numbers).map_err(|error| {
            match error.kind() {
                ErrorKind::Unsupported => {
                    Error::unsupported("it holds Python objects that differ in type or shape")
                }
                _ => error,
            }
        })
    }

    fn in_block(&self, block: &Arc<Block>, position: usize, depth: usize) -> Result<Item> {
        let Some(array) = Ndarray::of(&self.graph, block.values).transpose()? else {
            return self.extension(block.values, depth);
        };
        let rows = array.description.shape.last().copied().unwrap_or(1);
        if product(&array.description.shape) != rows.saturating_mul(block.width) {
            return Err(malformed("a block of a frame"));
        } else if let ndarray::Content::Objects(items) = array.content {
            return self.objects(&items[position * rows..][..rows]);
        }
        let whole = match array.item(&self.graph, &self.options.limits)? {
            Item::Numbers(whole) if whole.shape.len() > 1 => whole,
            flat => return Ok(flat),
        };
        let (block, options) = (block.clone(), self.options.clone());
        let strided = Strided::c_order(whole.dtype.into(), &[rows]);
        Ok(Item::Numbers(Array::deferred(whole.dtype, &[rows], move || {
            if block.cache.get().is_none() {
                let all = cached(|keep| {
                    whole.for_each_part(|part| options.report(0, 0).and_then(|()| keep(part)))
                })?;
                block.cache.get_or_init(|| all);
            }
            let column = block.cache.wait().slice(position as u64 * strided.span(), strided.span());
            strided.array(column.into())
        })))
    }

    /// NumPy's masked array, whose state has its values and then its mask.
    pub fn masked(&self, state: Value) -> Result<Item> {
        let (graph, limits) = (&self.graph, &self.options.limits);
        let [values, mask] =
            ndarray::masked_parts(graph, state)?.map(|own| own.item(graph, limits));
        let (Item::Numbers(values), Item::Numbers(mask)) = (values?, mask?) else {
            return Err(Error::unsupported("it is a masked array of strings"));
        };
        with_gaps(values, mask.load(limits)?.as_bytes(), limits).map(Item::Numbers)
    }
}
