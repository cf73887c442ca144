//! One matrix element of versions 5 to 7. It holds these elements:
//!
//! | Element | Content |
//! | --- | --- |
//! | flags | the class in the lowest byte, `0x200` if logical, `0x800` if complex; then a spare word |
//! | dimensions | two or more, but an opaque object lacks this element |
//! | name | empty within a cell or struct |
//! | numbers, letters | the values, often in a narrower type than their class; then any imaginary parts |
//! | sparse | row indices, where each column starts among them, and values |
//! | cell | a matrix for each position |
//! | struct | the width of a name, the names, and for each position a matrix for each field |

use super::complex::{self, Plane};
use super::elements::{Elements, I32, NUMBERS, Tag, UTF8};
use super::source::Source;
use crate::base::error::{Error, Result};
use crate::base::memory::require_room;
use crate::base::names::NameDecoder;
use crate::base::values::{Dtype, Values};
use crate::base::wording::tuple;
use crate::format::kit::array::{Array, by_columns, converted};
use crate::format::kit::strided::{Strided, rows_as_strings};
use crate::records::product;

pub const CELL: u8 = 1;
pub const STRUCT: u8 = 2;
pub const CHAR: u8 = 4;
pub const SPARSE: u8 = 5;
const DOUBLE: u8 = 6;
const BYTES: u8 = 9;
pub const FUNCTION: u8 = 16;
pub const OBJECT: u8 = 3;
pub const OPAQUE: u8 = 17;

pub const LOGICAL: u32 = 0x200;
pub const COMPLEX: u32 = 0x800;

/// What the first elements of a matrix say.
pub struct Matrix {
    pub class: u8,
    flags: u32,
    /// Only a sparse matrix needs this word, for its room for entries. In a dense one featio notes
    /// how many axes it added to a list or a scalar, since MATLAB wants two.
    pub spare: u32,
    pub shape: Vec<usize>,
    pub name: Vec<u8>,
}

impl Matrix {
    pub fn read(elements: &mut Elements) -> Result<Self> {
        elements.look_ahead()?;
        // A cell that was never assigned to has no elements at all.
        if elements.reader.at_end()? {
            return Ok(Self {
                class: DOUBLE,
                flags: 0,
                spare: 0,
                shape: vec![0, 0],
                name: Vec::new(),
            });
        }
        let [flags, spare] = elements.words()?[..] else {
            return Err(Error::corrupt("a matrix does not start with its flags"));
        };
        let class = flags as u8;
        let sizes = if class == OPAQUE { vec![1, 1] } else { elements.words()? };
        elements.limits.check_rank(sizes.len())?;
        if sizes.is_empty() || sizes.iter().any(|&size| i32::try_from(size).is_err()) {
            return Err(Error::corrupt("a matrix has impossible dimensions"));
        }
        let shape = sizes.into_iter().map(|size| size as usize).collect();
        let name = elements.field()?;
        // Octave gives a logical sparse matrix the class of a dense one. Its row indices tell.
        let is_sparse = class == BYTES && flags & LOGICAL != 0 && elements.is_next(I32)?;
        Ok(Self { class: if is_sparse { SPARSE } else { class }, flags, spare, shape, name })
    }

    pub fn value_count(&self) -> usize {
        product(&self.shape)
    }

    /// Whether it is one string, as those in a cell of labels are.
    pub fn is_string(&self) -> bool {
        self.class == CHAR && (self.shape[0] == 1 || self.value_count() == 0)
    }

    pub fn is_vector(&self) -> bool {
        self.shape.iter().filter(|&&size| size != 1).count() <= 1
    }

    /// The type in which the values are delivered.
    pub fn dtype(&self) -> Result<Dtype> {
        let of_class = NUMBERS.iter().find(|(.., class)| *class == self.class).map(|row| row.0);
        match of_class.or((self.class == SPARSE).then_some(Dtype::F64)) {
            None => Err(Error::corrupt(format!("there is no class {}", self.class))),
            Some(Dtype::F32) if self.flags & COMPLEX != 0 => Ok(Dtype::C64),
            Some(Dtype::I64 | Dtype::U64) if self.flags & COMPLEX != 0 => {
                Err(Error::unsupported("it holds complex integers of 64 bits"))
            }
            Some(_) if self.flags & COMPLEX != 0 => Ok(Dtype::C128),
            Some(_) if self.flags & LOGICAL != 0 => Ok(Dtype::Bool),
            Some(dtype) => Ok(dtype),
        }
    }

    fn misfit(&self, found: usize, unit: &str) -> Error {
        Error::corrupt(format!("{found} {unit} do not make a matrix of {}", tuple(&self.shape)))
    }

    /// The next tag, which must be that of a number for each position.
    fn tag_of_values(&self, elements: &mut Elements) -> Result<Tag> {
        let tag = elements.tag()?;
        if self.value_count().saturating_mul(tag.dtype()?.size()) != tag.len {
            return Err(self.misfit(tag.len, "bytes"));
        }
        Ok(tag)
    }

    pub fn numbers(self, mut elements: Elements, source: &Source) -> Result<Array> {
        let dtype = self.dtype()?;
        if self.value_count() == 0 && elements.reader.at_end()? {
            return Strided::c_order(dtype.into(), &self.shape).array(Default::default());
        } else if dtype.is_complex() {
            return Ok(Array::deferred(dtype, &self.shape.clone(), move || {
                self.complex(elements, dtype)
            }));
        }
        let tag = self.tag_of_values(&mut elements)?;
        let stored =
            if tag.dtype()? == Dtype::U8 && dtype == Dtype::Bool { dtype } else { tag.dtype()? };
        let encoding = elements.order.encoding(stored).delivered_as(dtype);
        Strided::fortran_order(encoding, &self.shape).array(source.last_payload(elements, tag)?)
    }

    fn complex(&self, mut elements: Elements, dtype: Dtype) -> Result<Array> {
        elements.reader = elements.reader.rest()?.into();
        let mut plane = || -> Result<Plane> {
            let tag = self.tag_of_values(&mut elements)?;
            let encoding = elements.order.encoding(tag.dtype()?);
            Ok(Plane { encoding, bytes: elements.payload(tag)? })
        };
        let planes = [plane()?, plane()?];
        elements.finish()?;
        complex::array(planes, dtype, &self.shape)
    }

    pub fn sparse(&self, mut elements: Elements) -> Result<Array> {
        let dtype = self.dtype()?;
        let [rows, columns] = self.shape[..] else {
            return Err(Error::corrupt("a sparse matrix does not have two dimensions"));
        };
        let mut matrix = Array::deferred(dtype, &self.shape, move || {
            let matrix = entries(&mut elements, dtype, [rows, columns])?;
            elements.finish().map(|()| matrix)
        });
        matrix.is_sparse = true;
        Ok(matrix)
    }

    /// A string for each row.
    pub fn strings(&self, mut elements: Elements, names: &NameDecoder) -> Result<Vec<String>> {
        if self.value_count() == 0 && elements.reader.at_end()? {
            return Ok(vec![String::new()]);
        }
        if self.shape.len() > 2 && self.value_count() > 0 {
            return Err(Error::unsupported("it is text of more than two dimensions"));
        }
        let tag = elements.tag()?;
        elements.limits.check_memory(32 * tag.len as u64)?;
        require_room(12 * tag.len)?;
        let units = elements.numbers(tag, tag.dtype()?)?;
        elements.finish()?;
        if self.value_count() == 0 {
            return Ok(vec![String::new()]);
        }
        let letters = match tag.kind {
            UTF8 if units.len() == self.value_count() => return self.rows_of_bytes(units, names),
            UTF8 => self.letters_of_utf8(&tagged_as_utf8(units.as_bytes(), names)),
            _ => letters(units)?,
        };
        if letters.len() != self.value_count() && !self.is_string() {
            return Err(self.misfit(letters.len(), "letters"));
        }
        rows_as_strings(&letters, self.shape[0])
    }

    /// Octave's dimensions count bytes, so that those of one letter lie apart like any others.
    fn rows_of_bytes(&self, bytes: Values, names: &NameDecoder) -> Result<Vec<String>> {
        let mut rows = rows_as_strings(&letters(bytes)?, self.shape[0])?;
        for row in rows.iter_mut().filter(|row| !row.is_ascii()) {
            *row = tagged_as_utf8(&Vec::from_iter(row.chars().map(|byte| byte as u8)), names);
        }
        Ok(rows)
    }

    /// SciPy's dimensions count code points, and MATLAB's count UTF-16 units.
    fn letters_of_utf8(&self, text: &str) -> Vec<u32> {
        if text.chars().count() == self.value_count() {
            return text.chars().map(u32::from).collect();
        }
        text.encode_utf16().map(u32::from).collect()
    }
}

/// Octave tags a string as UTF-8 whatever bytes it has.
fn tagged_as_utf8(bytes: &[u8], names: &NameDecoder) -> String {
    str::from_utf8(bytes).map_or_else(|_| names.decode(bytes).into_owned(), str::to_owned)
}

fn entries(elements: &mut Elements, dtype: Dtype, shape: [usize; 2]) -> Result<Array> {
    let mut next = || {
        let tag = elements.tag()?;
        elements.numbers(tag, tag.dtype()?)
    };
    let rows = next()?;
    let starts = next()?;
    let values = if dtype.is_complex() {
        complex::joined(&converted(next()?, Dtype::F64)?, &converted(next()?, Dtype::F64)?, dtype)?
    } else {
        let tag = elements.tag()?;
        // MATLAB tags logical values as doubles, although each is one byte.
        let are_bytes = dtype == Dtype::Bool && tag.len <= rows.len();
        converted(elements.numbers(tag, if are_bytes { dtype } else { tag.dtype()? })?, dtype)?
    };
    by_columns(shape, starts, rows, &values, &elements.limits)
}

pub fn letters(units: Values) -> Result<Vec<u32>> {
    Ok(converted(units, Dtype::U32)?.into_vec().expect("that type was asked for"))
}
