//! Structured arrays, whose fields are the columns of a table.
//!
//! The type is a list of `(name, type)` or `(name, type, shape)`, in the order of the bytes. A type
//! may be such a list again, and padding is a field without a name.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use once_cell::race::OnceBox;

use super::literal::Literal;
use super::npy::NpyHeader;
use super::{Description, ValueType};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::memory::{no_memory, require_room};
use crate::base::names::NameDecoder;
use crate::base::options::ReadOptions;
use crate::base::values::{Dtype, Values};
use crate::format::Context;
use crate::format::kit::array::{Array, region_of};
use crate::format::kit::container::{Container, Holds, Item, NameList, Role, TableColumn};
use crate::format::kit::fixed::{Promised, check_claim};
use crate::format::kit::strided::Strided;
use crate::records::product;
use crate::source::{Reader, Region};

/// The bytes of structures to read at a time.
const STEP: usize = 256 << 10;
/// The longest name of a nested field. Each repeats its parents', so a header could stand for far more.
const LONGEST_PATH: usize = 1 << 10;

#[derive(Clone)]
struct Field {
    /// The names of nested fields are joined by `/`.
    name: String,
    value_type: ValueType,
    offset: usize,
    shape: Vec<usize>,
}

impl Field {
    fn bytes(&self) -> usize {
        product(&self.shape).saturating_mul(self.value_type.bytes())
    }

    /// Appends its bytes in each of some structures of `size` bytes.
    fn gather(&self, structures: &[u8], size: usize, into: &mut Vec<u8>) -> Result<()> {
        let (len, count) = (self.bytes(), structures.len() / size);
        into.try_reserve(len * count).map_err(|_| no_memory(len * count))?;
        structures
            .chunks_exact(size)
            .for_each(|own| into.extend_from_slice(&own[self.offset..][..len]));
        Ok(())
    }
}

pub struct Structure {
    fields: Vec<Field>,
    /// The bytes of one.
    pub size: usize,
}

impl Structure {
    pub(super) fn parse(fields: &Literal) -> Option<Self> {
        let mut structure = Self { fields: Vec::new(), size: 0 };
        structure.add(fields, "")?;
        Some(structure)
    }

    fn add(&mut self, fields: &Literal, path: &str) -> Option<()> {
        let Literal::List(fields) = fields else { return None };
        for field in fields {
            let Literal::List(parts) = field else { return None };
            let (name, of) = (parts.first()?, parts.get(1)?);
            let shape = parts.get(2).map_or(Some(Vec::new()), Literal::sizes)?;
            // A field that has a title is named by the pair of both.
            let name = if let Literal::List(pair) = name { pair.get(1)? } else { name };
            let Literal::Text(name) = name else { return None };
            let value_type = match of {
                Literal::Text(text) => ValueType::parse(text)?,
                nested if shape.is_empty() && path.len() + name.len() < LONGEST_PATH => {
                    self.add(nested, &format!("{path}{name}/"))?;
                    continue;
                }
                nested => {
                    ValueType { kind: 'V', size: Self::parse(nested)?.size, is_big_endian: false }
                }
            };
            let field =
                Field { name: format!("{path}{name}"), value_type, offset: self.size, shape };
            self.size = self.size.checked_add(field.bytes())?;
            if !(name.is_empty() && value_type.kind == 'V') {
                self.fields.push(field);
            }
        }
        Some(())
    }
}

/// The bytes of all structures, which are found when they are first needed.
struct Rows {
    find: Box<dyn Fn() -> Result<Region> + Send + Sync>,
    found: OnceBox<Region>,
    /// The bytes of a structure, and the structures in a row of the first axis.
    size: usize,
    in_row: usize,
    count: usize,
}

impl Rows {
    fn stride(&self) -> usize {
        self.size.saturating_mul(self.in_row)
    }

    /// Shows `user` the bytes of some rows, a part at a time, with the first row of each part.
    fn visit(
        &self,
        rows: Range<usize>,
        mut user: impl FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let stride = self.stride();
        let region = self.found.get_or_try_init(|| {
            let region = (self.find)()?;
            let promised = Promised { start: 0, count: self.count as u64, stride: stride as u64 };
            promised.check_size(region.len()).map(|()| Box::new(region))
        })?;
        let step = (STEP / stride.max(1)).max(1);
        rows.clone().step_by(step).try_for_each(|first| {
            let len = step.min(rows.end - first) * stride;
            user(first, &region.slice((first * stride) as u64, len as u64).read()?)
        })
    }

    fn bytes_of(&self, field: &Field, rows: Range<usize>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.visit(rows, |_, structures| field.gather(structures, self.size, &mut bytes))?;
        Ok(bytes)
    }
}

pub struct StructuredArray {
    /// The table's own name, with which those of its columns begin.
    name: String,
    names: NameList,
    fields: Vec<Field>,
    shape: Vec<usize>,
    rows: Arc<Rows>,
    limits: Limits,
    asked: Option<Dtype>,
    decoder: NameDecoder,
}

impl StructuredArray {
    /// `values` gives the bytes that follow the header.
    pub fn new(
        name: &str,
        header: NpyHeader,
        options: &ReadOptions,
        decoder: &NameDecoder,
        values: impl Fn() -> Result<Region> + Send + Sync + 'static,
    ) -> Result<Self> {
        let NpyHeader { description: Description { mut shape, .. }, structure, is_fortran, .. } =
            header;
        let Some(Structure { fields, size: size @ 1.. }) = structure else {
            return Err(Error::unsupported("it is no structured array, or one that holds nothing"));
        };
        if fields.iter().any(|field| field.value_type.kind == 'O') {
            return Err(Error::unsupported(
                "it is a structured array with a field of Python objects",
            )
            .with_hint("give that field a type such as U20, or save it as a DataFrame"));
        } else if is_fortran && shape.len() > 1 {
            return Err(Error::unsupported("it is a structured array in Fortran order")
                .with_hint("save np.ascontiguousarray of it"));
        }
        shape.resize(shape.len().max(1), 1);
        let rows = Rows {
            find: Box::new(values),
            found: OnceBox::new(),
            size,
            in_row: product(&shape[1..]),
            count: shape[0],
        };
        check_claim(rows.count as u64, rows.stride() as u64, &options.limits)?;
        require_room(fields.len().saturating_mul(2 * name.len() + 128))?;
        let prefix = if name.is_empty() { String::new() } else { format!("{name}/") };
        Ok(Self {
            name: name.into(),
            names: fields.iter().map(|field| format!("{prefix}{}", field.name)).collect(),
            fields,
            shape,
            rows: Arc::new(rows),
            limits: options.limits,
            asked: options.dtype.filter(|_| !options.dtype_is_implied),
            decoder: decoder.clone(),
        })
    }

    fn field(&self, name: &str) -> &Field {
        &self.fields[self.names.position(name)]
    }

    fn holds(&self, field: &Field) -> Holds {
        let is_single = self.shape.len() == 1 && field.shape.is_empty();
        match field.value_type.kind {
            _ if field.value_type.encoding().is_ok() => {
                if is_single {
                    Holds::Number
                } else {
                    Holds::List
                }
            }
            'U' | 'S' if is_single => Holds::Text,
            'U' | 'S' => Holds::Other("lists of strings".into()),
            'm' | 'M' => Holds::Other("dates".into()),
            'V' => Holds::Other("raw bytes or lists of structures".into()),
            _ => Holds::Other("extended-precision numbers".into()),
        }
    }
}

/// The matrix of some fields of these structures.
fn side_by_side(
    fields: &[Field],
    structures: &[u8],
    size: usize,
    asked: Option<Dtype>,
) -> Result<Array> {
    let column = |field: &Field| {
        let mut bytes = Vec::new();
        field.gather(structures, size, &mut bytes)?;
        let values = field.value_type.encoding()?.values(&bytes)?;
        let strided = Strided::c_order(values.dtype().into(), &[values.len()]);
        Ok((field.name.clone(), strided.array(region_of(values).into())?))
    };
    Array::side_by_side(fields.iter().map(column).collect::<Result<_>>()?, asked)
}

impl Container for StructuredArray {
    fn names(&self) -> Result<&NameList> {
        Ok(&self.names)
    }

    fn open(&self, name: &str) -> Result<Item> {
        let field = self.field(name).clone();
        let shape = [&self.shape[..], &field.shape].concat();
        self.limits.check_rank(shape.len())?;
        let description = Description::new(field.value_type, shape, false);
        let rows = self.rows.clone();
        if field.value_type.is_string() {
            self.limits.check_memory(product(&self.shape).saturating_mul(field.bytes()) as u64)?;
            let bytes = Region::from(Bytes::from(rows.bytes_of(&field, 0..rows.count)?));
            return description.item(bytes.into(), &self.limits, &self.decoder);
        }
        let encoding = field.value_type.encoding()?;
        let dtype = encoding.values(&[])?.dtype();
        let read = move |range| encoding.values(&rows.bytes_of(&field, range)?);
        Ok(Item::Numbers(Array::by_rows(dtype, &description.shape, 1, read)))
    }

    fn count_strings(&self, name: &str) -> Option<usize> {
        (self.holds(self.field(name)) == Holds::Text).then_some(self.shape[0])
    }

    fn columns(&self, name: &str) -> Result<Option<Vec<TableColumn>>> {
        let column = |(name, field): (&String, _)| TableColumn {
            name: name.clone(),
            holds: self.holds(field),
            role: Role::Ordinary,
        };
        Ok((name == self.name).then(|| self.names.iter().zip(&self.fields).map(column).collect()))
    }

    /// One column after the other would read every structure once for each.
    fn matrix_of(&self, columns: &[String]) -> Result<Option<Array>> {
        let field = |name: &String| {
            Some(&self.fields[self.names.get_index_of(name)?])
                .filter(|own| self.holds(own) == Holds::Number)
                .cloned()
        };
        let Some(fields) = columns.iter().map(field).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let (rows, asked) = (self.rows.clone(), self.asked);
        let dtype = side_by_side(&fields, &[], rows.size, asked)?.dtype;
        let shape = [rows.count, fields.len()];
        Ok(Some(Array::by_rows(dtype, &shape, 1, move |range| {
            let mut values = Values::new(dtype);
            rows.visit(range, |first, structures| {
                let matrix = side_by_side(&fields, structures, rows.size, asked)?;
                matrix.for_each_part(|part| values.push_bytes(part)).map_err(|mut error| {
                    error.place_mut().record.iter_mut().for_each(|record| *record += first as u64);
                    error
                })
            })?;
            Ok(values)
        })))
    }
}

/// An `.npy` file that holds a structured array.
pub fn open(reader: &mut Reader, context: &Context) -> Result<Arc<dyn Container>> {
    let options = context.options;
    let header = NpyHeader::read(reader, &options.limits)?;
    let (start, values) = (header.len, reader.rest_with_progress(options)?);
    let size = start + values.len();
    let table =
        StructuredArray::new("", header, options, context.names, move || Ok(values.clone()))?;
    Promised { start, count: table.rows.count as u64, stride: table.rows.stride() as u64 }
        .check_size(size)?;
    Ok(Arc::new(table))
}
