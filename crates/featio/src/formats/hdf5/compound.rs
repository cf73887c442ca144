//! Datasets whose values are compounds or arrays. The crate gives their bytes only all at once.
//!
//! pandas' `format="table"` is a compound too, called `table`. Its member `index` is the index, and
//! each other member has columns of one type. These attributes, which are pickles or strings, go with it:
//!
//! | Attribute | Content |
//! | --- | --- |
//! | `MEMBER_kind` | the names of the member's columns |
//! | `MEMBER_dtype`, `MEMBER_meta` | their type, and `category` if they are codes for those in `meta/MEMBER/meta` |
//! | `non_index_axes`, on the group | the order of all columns |

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use rust_hdf5::DatatypeMessage as Type;
use rust_hdf5::format::global_heap::{GlobalHeapCollection, decode_vlen_reference};

use super::attributes::Attributes;
use super::dataset::{Dataset, unpadded};
use super::location::Location;
use super::mappings::with_an_axis;
use super::node::{Group, Node};
use super::output::SIZES;
use super::table::Table;
use super::types::{NumberType, enumeration};
use crate::base::error::{Error, Result};
use crate::base::memory::MemoryBudget;
use crate::format::kit::array::{Array, Categories};
use crate::format::kit::container::{Holds, Item, NameList, Role};
use crate::format::kit::foreign::{NameBudget, foreign, guarded};
use crate::format::kit::stored::DATA;
use crate::format::kit::strided::Encoding;
use crate::formats::pickle;
use crate::records::gb::UNLABELLED;
use crate::records::{label_texts, product};

/// The bytes of a dataset's values, which are read when they are first needed.
struct Rows {
    location: Location,
    shape: Vec<usize>,
    /// The bytes of one value.
    size: usize,
    bytes: OnceLock<Vec<u8>>,
}

impl Rows {
    fn of(dataset: &Dataset) -> Arc<Self> {
        let (location, shape) = (dataset.location.clone(), with_an_axis(&dataset.shape));
        Arc::new(Self { location, shape, size: dataset.h5.element_size(), bytes: OnceLock::new() })
    }

    fn bytes(&self) -> Result<&[u8]> {
        if self.bytes.get().is_none() {
            let bytes = guarded(|| Dataset::open(&self.location)?.raw_bytes())?;
            self.bytes.get_or_init(|| bytes);
        }
        Ok(self.bytes.wait())
    }

    /// The bytes `within` each value of some rows.
    fn gather(&self, rows: Range<usize>, within: Range<usize>) -> Result<Vec<u8>> {
        let row_bytes = product(&self.shape[1..]) * self.size;
        let all = self.bytes()?.get(rows.start * row_bytes..rows.end * row_bytes);
        let all = all.ok_or_else(|| Error::corrupt("a dataset is cut short"))?;
        self.location.limits().check_room(all.len() / self.size * within.len())?;
        Ok(all.chunks_exact(self.size).flat_map(|value| &value[within.clone()]).copied().collect())
    }
}

#[derive(Clone)]
struct Field {
    /// Never an array, whose shape is kept apart.
    datatype: Type,
    shape: Vec<usize>,
    offset: usize,
    role: Role,
    categories: Option<Categories>,
    /// The text that stands for a missing string.
    gap: Option<String>,
    is_date: bool,
}

impl Field {
    fn new(mut datatype: &Type, offset: usize) -> Self {
        let mut shape = Vec::new();
        while let Type::Array { dims, base } = datatype {
            shape.extend(dims.iter().map(|&size| size as usize));
            datatype = base;
        }
        let categories = enumeration(datatype);
        Self {
            datatype: datatype.clone(),
            shape,
            offset,
            role: Role::Ordinary,
            categories,
            gap: None,
            is_date: false,
        }
    }

    fn size(&self) -> usize {
        self.datatype.element_size_ctx(&SIZES) as usize
    }

    fn holds(&self, rows: &Rows) -> Holds {
        let is_single = rows.shape.len() == 1 && self.shape.is_empty();
        match self.datatype {
            _ if self.is_date => Holds::Other("dates or times".into()),
            Type::FixedString { .. } | Type::VarLenString { .. } if is_single => Holds::Text,
            _ if !NumberType::of(&self.datatype).is_ok_and(|own| own.is_plain) => {
                Holds::Other("values of a type that featio lacks".into())
            }
            _ if !is_single => Holds::List,
            _ if self.categories.is_some() => Holds::Text,
            _ => Holds::Number,
        }
    }

    fn item(&self, rows: &Arc<Rows>) -> Result<Item> {
        let within = self.offset
            ..product(&self.shape).saturating_mul(self.size()).saturating_add(self.offset);
        if within.end > rows.size || within.is_empty() {
            return Err(Error::corrupt("a member does not lie within its compound"));
        } else if let Holds::Other(what) = self.holds(rows) {
            return Err(Error::unsupported(format!("it holds {what}")));
        } else if matches!(self.datatype, Type::FixedString { .. } | Type::VarLenString { .. }) {
            return self
                .strings(&rows.gather(0..rows.shape[0], within)?, &rows.location)
                .map(Item::Strings);
        }
        let number = NumberType::of(&self.datatype)?;
        let encoding = Encoding::from(number.dtype).big_endian_if(number.is_big_endian);
        let (shape, rows) = ([&rows.shape[..], &self.shape].concat(), rows.clone());
        rows.location.limits().check_rank(shape.len())?;
        let mut array = Array::deferred(number.dtype, &shape.clone(), move || {
            rows.bytes()?;
            Ok(Array::by_rows(number.dtype, &shape, 1, move |range| {
                encoding.values(&rows.gather(range, within.clone())?)
            }))
        });
        array.categories = self.categories.clone();
        Ok(Item::Numbers(array))
    }

    fn strings(&self, slots: &[u8], location: &Location) -> Result<Vec<String>> {
        let mut budget = MemoryBudget::new(*location.limits());
        let mut heaps = HashMap::new();
        let text = |slot: &[u8]| {
            let bytes = match self.datatype {
                Type::FixedString { padding, .. } => unpadded(slot, padding),
                _ => {
                    let (len, address, index) =
                        decode_vlen_reference(slot, &SIZES).map_err(foreign)?;
                    match heaps.entry(address) {
                        _ if len == 0 => &[][..],
                        Entry::Occupied(known) => object(known.into_mut(), index)?,
                        Entry::Vacant(place) => {
                            object(place.insert(heap_at(address, location, &mut budget)?), index)?
                        }
                    }
                }
            };
            budget.charge(56 + bytes.len())?;
            let text = location.input.names.decode(bytes).into_owned();
            Ok(if Some(&text) == self.gap.as_ref() { UNLABELLED.into() } else { text })
        };
        slots.chunks_exact(self.size()).map(text).collect()
    }
}

/// The strings in one of the heaps that hold those of any length, by their indexes.
type Heap = HashMap<u32, Vec<u8>>;

fn heap_at(address: u64, location: &Location, budget: &mut MemoryBudget) -> Result<Heap> {
    let rest = location.addressed_bytes()?.slice(address, u64::MAX);
    let size =
        GlobalHeapCollection::decode_size(&rest.slice(0, 32).read()?, &SIZES).map_err(foreign)?;
    let bytes = rest.slice(0, size as u64);
    budget.charge(4 * bytes.len() as usize)?;
    let (heap, _) = GlobalHeapCollection::decode(&bytes.read()?, &SIZES).map_err(foreign)?;
    Ok(heap.objects.into_iter().map(|own| (own.index.into(), own.data)).collect())
}

fn object(heap: &Heap, index: u32) -> Result<&[u8]> {
    heap.get(&index).map(Vec::as_slice).ok_or_else(|| Error::corrupt("a string is not in its heap"))
}

/// A dataset whose values are arrays, which add their axes to its own.
pub fn of_arrays(dataset: &Dataset) -> Result<Item> {
    Field::new(&dataset.datatype, 0).item(&Rows::of(dataset))
}

/// Whether a dataset of this type is a table. A complex number is not.
pub fn is_table(datatype: &Type) -> bool {
    matches!(datatype, Type::Compound { .. }) && NumberType::of(datatype).is_err()
}

/// Adds the members of a compound. The names of nested ones are joined by slashes.
fn add_fields(datatype: &Type, path: &str, offset: usize, all: &mut Vec<(String, Field)>) {
    let Type::Compound { members, .. } = datatype else { return };
    for member in members {
        let (name, offset) = (format!("{path}{}", member.name), offset + member.offset as usize);
        match is_table(&member.datatype) {
            true => add_fields(&member.datatype, &(name + "/"), offset, all),
            false => all.push((name, Field::new(&member.datatype, offset))),
        }
    }
}

pub struct Compound {
    names: NameList,
    fields: Vec<Field>,
    rows: Arc<Rows>,
}

impl Compound {
    fn new(fields: Vec<(String, Field)>, dataset: &Dataset) -> Self {
        let (names, fields): (Vec<_>, _) = fields.into_iter().unzip();
        Self { names: names.into_iter().collect(), fields, rows: Rows::of(dataset) }
    }

    pub fn of(location: &Location) -> Result<Self> {
        let (dataset, mut fields) = (Dataset::open(location)?, Vec::new());
        add_fields(&dataset.datatype, "", 0, &mut fields);
        Ok(Self::new(fields, &dataset))
    }

    /// The texts of a categorical member of a pandas table.
    fn categories(group: &Group, member: &str) -> Result<Categories> {
        let table = Self::of(&group.location.find(&format!("meta/{member}/meta/table"))?)?;
        let names = match table.fields.last().map(|field| field.item(&table.rows)).transpose()? {
            Some(Item::Numbers(array)) => label_texts(&array.load(group.location.limits())?),
            Some(Item::Strings(strings)) => strings,
            _ => Vec::new(),
        };
        Ok((0..).zip(names).collect())
    }

    pub fn of_pandas(group: &Group) -> Result<Self> {
        let (dataset, mut members) = (Dataset::open(&group.location.find("table")?)?, Vec::new());
        add_fields(&dataset.datatype, "", 0, &mut members);
        let input = &group.location.input;
        let pickled = |attributes: &Attributes, key: &str, name: &str| {
            let bytes = Bytes::from(attributes.bytes(key).unwrap_or_default());
            pickle::texts_in(bytes.into(), name, &input.options, &input.names)
        };
        let mut budget = NameBudget::new(&input.options);
        let mut fields = Vec::new();
        for (member, mut field) in members {
            let about = |what: &str| dataset.attributes.text(&format!("{member}_{what}"));
            let kind = about(if member == "index" { "kind" } else { "dtype" }).unwrap_or_default();
            field.is_date = kind.starts_with("date") || kind.starts_with("time");
            if member == "index" {
                fields.push((member, Field { role: Role::Index, ..field }));
                continue;
            }
            field.gap = about("nan_rep")
                .or_else(|| group.attributes.text("nan_rep"))
                .filter(|own| own != "N.");
            if about("meta").is_some_and(|own| own == "category") {
                field.categories = Some(Self::categories(group, &member)?);
            }
            let names = match pickled(&dataset.attributes, &format!("{member}_kind"), DATA) {
                Err(error) if error.stops_the_run() => return Err(error),
                names => names.ok().filter(|names| names.len() == product(&field.shape)),
            };
            let Some(names) = names else {
                fields.push((member, field));
                continue;
            };
            for (position, name) in names.into_iter().enumerate() {
                budget.charge(&name)?;
                let offset = field.offset + position * field.size();
                fields.push((name, Field { shape: Vec::new(), offset, ..field.clone() }));
            }
        }
        let order = pickled(&group.attributes, "non_index_axes", "0/1").unwrap_or_default();
        let places: HashMap<_, _> = order.iter().zip(0usize..).collect();
        fields.sort_by_key(|(name, own)| (own.role == Role::Index, places.get(name).copied()));
        Ok(Self::new(fields, &dataset))
    }

    /// Whether a field only counts the rows from 0.
    fn is_a_count(&self, field: &Field) -> Result<bool> {
        let Some(Item::Numbers(array)) = field.item(&self.rows).ok() else { return Ok(false) };
        let values = array.load(self.rows.location.limits())?;
        Ok(values.as_slice::<i64>().is_some_and(|all| all.iter().copied().eq(0..all.len() as i64)))
    }
}

impl Table for Compound {
    fn names(&self) -> &NameList {
        &self.names
    }

    fn open(&self, position: usize) -> Result<Item> {
        self.fields[position].item(&self.rows)
    }

    fn kinds(&self) -> Result<Vec<(Holds, Role)>> {
        let kind = |field: &Field| {
            let is_implied = field.role == Role::Index && self.is_a_count(field)?;
            Ok((
                field.holds(&self.rows),
                if is_implied { Role::Implied } else { field.role.clone() },
            ))
        };
        self.fields.iter().map(kind).collect()
    }

    fn listed(self: Arc<Self>) -> Result<Vec<(String, Node)>> {
        let column = |(name, at): (&String, _)| (name.clone(), Node::Column(self.clone(), at));
        Ok(self.names.iter().zip(0..).map(column).collect())
    }
}
