//! Version 4, which is variables end to end.
//!
//! | Offset | Bytes | Field |
//! | --- | --- | --- |
//! | 0 | 4 | decimal digits: the byte order, 0, the type of the values, and the kind of matrix |
//! | 4 | 4, 4 | rows and columns |
//! | 12 | 4 | 1 if complex |
//! | 16 | 4 | the length of the name, with its NUL |
//! | 20 | | the name, the real parts, the imaginary parts |
//!
//! The class is always double. A sparse matrix is a table of row, column and value, counted from 1,
//! whose last row gives the shape. If it is complex, a fourth column has the imaginary parts.

use std::sync::Arc;

use super::complex::{self, Plane};
use super::elements::ByteOrder;
use super::matrix::letters;
use super::repeats::Repeats;
use crate::base::error::{Error, Place, Result};
use crate::base::limits::Limits;
use crate::base::memory::MemoryBudget;
use crate::base::values::{Dtype, Values};
use crate::format::kit::array::Array;
use crate::format::kit::container::{Container, Item, NameList};
use crate::format::kit::sparse::{Sparse, list_for};
use crate::format::kit::strided::{Encoding, Strided, rows_as_strings};
use crate::format::*;
use crate::source::Region;

const FIELDS: usize = 20;
const LONGEST_NAME: usize = 108;
const TYPES: [Dtype; 6] = [Dtype::F64, Dtype::F32, Dtype::I32, Dtype::I16, Dtype::U16, Dtype::U8];

#[derive(Clone, Copy)]
enum Kind {
    Numbers,
    Text,
    Sparse,
}

struct Variable {
    name: Vec<u8>,
    kind: Kind,
    encoding: Encoding,
    shape: [usize; 2],
    is_complex: bool,
    /// The bytes before the values.
    header: u64,
}

impl Variable {
    /// The variable that `head` starts with, if it does with one.
    fn parse(head: &[u8]) -> Option<Self> {
        let fields = head.get(..FIELDS)?;
        let is_little = ByteOrder::Little.word(fields, 0) < 1000;
        let order = if is_little { ByteOrder::Little } else { ByteOrder::Big };
        let field = |index: usize| usize::try_from(order.word(fields, 4 * index) as i32).ok();
        let digits = field(0)?.checked_sub(if is_little { 0 } else { 1000 })?;
        let [name @ .., 0] = head.get(FIELDS..FIELDS + field(4)?)? else { return None };
        let is_name =
            name.first().is_some_and(|first| first.is_ascii_alphabetic() || !first.is_ascii())
                && name.len() < LONGEST_NAME
                && name.iter().all(|byte| byte.is_ascii_graphic() || !byte.is_ascii());
        if !is_name {
            return None;
        }
        Some(Self {
            name: name.to_vec(),
            kind: *[Kind::Numbers, Kind::Text, Kind::Sparse].get(digits % 10)?,
            encoding: order.encoding(*TYPES.get(digits / 10)?).delivered_as(Dtype::F64),
            shape: [field(1)?, field(2)?],
            is_complex: *[false, true].get(field(3)?)?,
            header: (FIELDS + name.len() + 1) as u64,
        })
    }

    fn strided(&self) -> Strided {
        Strided::fortran_order(self.encoding, &self.shape)
    }

    /// The bytes of the whole variable.
    fn size(&self) -> u64 {
        let parts = if self.is_complex { 2 } else { 1 };
        self.strided().span().saturating_mul(parts).saturating_add(self.header)
    }
}

pub fn starts(head: &[u8]) -> bool {
    Variable::parse(head).is_some()
}

/// There is no magic number, so the variables must end exactly where the file does.
pub fn detect(probe: &Probe) -> Match {
    let mut end = 0;
    while let Some(variable) = probe.head.get(end..).and_then(Variable::parse) {
        end = end.saturating_add(variable.size() as usize);
    }
    let is_out_of_sight =
        !probe.is_whole() && end.saturating_add(FIELDS + LONGEST_NAME) > probe.head.len();
    match probe.size {
        _ if end == 0 => Match::No,
        Some(size) if size == end as u64 => Match::Sure,
        size if is_out_of_sight && size.is_none_or(|size| size > end as u64) => Match::Fits,
        _ => Match::Maybe,
    }
}

/// The matrix that a table of entries stands for. `table` has its columns end to end.
fn sparse(table: &[f64], shape: [usize; 2]) -> Result<Array> {
    let rows = match shape {
        [rows, 3 | 4] if rows > 0 => rows,
        _ => return Err(Error::corrupt("a sparse matrix is not a table of three columns")),
    };
    let whole = |number: f64, first: usize| {
        let index = (number as usize).checked_sub(first).filter(|_| number.fract() == 0.0);
        index.ok_or_else(|| Error::corrupt(format!("a sparse matrix has the index {number}")))
    };
    let pair = |row: usize, first| -> Result<_> {
        Ok([whole(table[row], first)?, whole(table[rows + row], first)?])
    };
    let mut cells = list_for(rows - 1)?;
    for row in 0..rows - 1 {
        cells.push(pair(row, 1)?);
    }
    let column = |at: usize| {
        Values::from_bytes(Dtype::F64, bytemuck::cast_slice(&table[at * rows..][..rows - 1]))
    };
    let values = match shape[1] {
        3 => column(2)?,
        _ => complex::joined(&column(2)?, &column(3)?, Dtype::C128)?,
    };
    Sparse { shape: pair(rows - 1, 0)?, cells, values }.array()
}

struct Variables {
    names: NameList,
    /// Each variable, with its values.
    variables: Vec<(Variable, Region)>,
    limits: Limits,
    repeats: Repeats,
    /// The size of the file.
    stored: u64,
}

impl Container for Variables {
    fn names(&self) -> Result<&NameList> {
        Ok(&self.names)
    }

    fn open(&self, name: &str) -> Result<Item> {
        let index = self.names.position(name);
        let (variable, region) = &self.variables[index];
        let load = || {
            self.limits.check_memory(32 * region.len())?;
            variable.encoding.values(&region.read()?)
        };
        let item = match variable.kind {
            Kind::Numbers if variable.is_complex => {
                let half = region.len() / 2;
                let plane =
                    |start| Plane { encoding: variable.encoding, bytes: region.slice(start, half) };
                Item::Numbers(complex::array([0, half].map(plane), Dtype::C128, &variable.shape)?)
            }
            _ if variable.is_complex => {
                return Err(Error::corrupt("it is marked as complex, but cannot be"));
            }
            Kind::Numbers => Item::Numbers(variable.strided().array(region.clone().into())?),
            Kind::Text => Item::Strings(rows_as_strings(&letters(load()?)?, variable.shape[0])?),
            Kind::Sparse => {
                let array =
                    sparse(load()?.as_slice().expect("the class is double"), variable.shape)?;
                Item::Numbers(array.expanding_from(self.stored))
            }
        };
        Ok(self.repeats.with_warning(item))
    }

    fn is_setting(&self, name: &str) -> bool {
        self.repeats.is_replaced(name)
    }
}

pub fn open(file: &Region, context: &Context) -> Result<Arc<dyn Container>> {
    let limits = context.options.limits;
    let mut names = Vec::new();
    let mut variables = Vec::new();
    let mut budget = MemoryBudget::new(limits);
    let mut start = 0;
    while start < file.len() {
        context.options.report(0, 0)?;
        let damaged = |cause: String| Error::corrupt(cause).at(Place::byte(start));
        let head = file.slice(start, (FIELDS + LONGEST_NAME) as u64).read()?;
        let variable = Variable::parse(&head)
            .ok_or_else(|| damaged("damaged or cut short where a variable should start".into()))?;
        let name = context.names.decode(&variable.name).into_owned();
        let size = variable.size();
        if size > file.len() - start {
            return Err(damaged(format!("cut short: \"{name}\" needs {size} bytes")));
        }
        let values = file.slice(start + variable.header, size - variable.header);
        budget.charge(2 * size_of::<(Variable, Region)>() + 3 * name.len())?;
        names.push(name);
        variables.push((variable, values));
        start += size;
    }
    let repeats = Repeats::rename(&mut names);
    Ok(Arc::new(Variables {
        names: names.into_iter().collect(),
        variables,
        limits,
        repeats,
        stored: file.len(),
    }))
}
