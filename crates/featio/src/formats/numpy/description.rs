//! What NumPy says about an array, in an `.npy` header and in a pickle alike.

use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::memory::require_room;
use crate::base::names::NameDecoder;
use crate::base::values::{Dtype, Values};
use crate::format::kit::array::Array;
use crate::format::kit::container::Item;
use crate::format::kit::fixed::check_claim;
use crate::format::kit::strided::{Encoding, Strided};
use crate::records::product;
use crate::source::Reader;

#[derive(Clone, Copy)]
pub struct ValueType {
    /// NumPy's letter for the kind of value.
    pub kind: char,
    /// The number after the letter: characters for `U`, and otherwise bytes.
    pub size: usize,
    pub is_big_endian: bool,
}

pub fn not_numbers(what: &str) -> Error {
    Error::unsupported(format!("it holds {what}; featio reads arrays of numbers"))
}

impl ValueType {
    /// The type that the package `ml_dtypes` adds, with its letter.
    pub const BFLOAT16: Self = Self { kind: 'E', size: 2, is_big_endian: false };

    /// The type that a text such as `<f4`, `|O` or `<M8[s]` stands for.
    pub fn parse(text: &str) -> Option<Self> {
        // NumPy gives its own raw bytes no byte order, but it gives one to the bfloat16 of `ml_dtypes`.
        if text == "<V2" {
            return Some(Self::BFLOAT16);
        }
        let mut letters = text.strip_prefix(['<', '>', '|', '=']).unwrap_or(text).chars();
        let kind = letters.next().filter(|&kind| "biufcmMSUVO".contains(kind))?;
        let size = match (kind, letters.as_str()) {
            ('O', "") => size_of::<u64>(),
            ('m' | 'M', size) => size.split('[').next()?.parse().ok()?,
            (_, size) => size.parse().ok()?,
        };
        Some(Self { kind, size, is_big_endian: text.starts_with('>') })
    }

    pub fn bytes(self) -> usize {
        self.size.saturating_mul(if self.kind == 'U' { 4 } else { 1 })
    }

    pub fn is_string(self) -> bool {
        matches!(self.kind, 'U' | 'S')
    }

    /// Fails unless the values are numbers or strings that featio reads.
    pub fn require_plain(self) -> Result<()> {
        if self.is_string() { Ok(()) } else { self.encoding().map(drop) }
    }

    /// The one number that `bytes` are.
    pub fn value(self, bytes: &[u8]) -> Option<Values> {
        let encoding = self.encoding().ok().filter(|own| own.size() == bytes.len())?;
        encoding.values(bytes).ok()
    }

    pub(super) fn encoding(self) -> Result<Encoding> {
        let encoding = match self.kind {
            'E' => Some(Dtype::BF16.into()),
            'b' => (self.size == 1).then(|| Dtype::Bool.into()),
            kind => Dtype::of(kind, self.size).map(Encoding::from),
        };
        encoding.map(|own| own.big_endian_if(self.is_big_endian)).ok_or_else(|| match self.kind {
            'O' => {
                not_numbers("pickled Python objects").with_hint("look inside with [--from pickle]")
            }
            'U' | 'S' => not_numbers("strings"),
            'c' => not_numbers("extended-precision complex numbers"),
            'f' => not_numbers("extended-precision floats"),
            'V' if self.size == 2 => {
                not_numbers("raw pairs of bytes, which may once have been bfloat16")
                    .with_hint("save it as float32, or in safetensors")
            }
            'V' => not_numbers("a structured type, or raw bytes"),
            _ => not_numbers("dates or raw bytes"),
        })
    }
}

pub struct Description {
    pub value_type: ValueType,
    pub shape: Vec<usize>,
    /// The distance between neighbours along each axis, counted in values.
    strides: Vec<usize>,
}

impl Description {
    pub fn new(value_type: ValueType, shape: Vec<usize>, is_fortran: bool) -> Self {
        let stride = |axis| product(if is_fortran { &shape[..axis] } else { &shape[axis + 1..] });
        let strides = (0..shape.len()).map(stride).collect();
        Self { value_type, shape, strides }
    }

    /// The array with its axes in this order, if that names each once.
    pub fn permuted(&self, axes: &[usize]) -> Option<Self> {
        let rank = self.shape.len();
        (axes.len() == rank && (0..rank).all(|axis| axes.contains(&axis))).then(|| Self {
            value_type: self.value_type,
            shape: axes.iter().map(|&axis| self.shape[axis]).collect(),
            strides: axes.iter().map(|&axis| self.strides[axis]).collect(),
        })
    }

    /// The rest of `reader` as numbers.
    pub fn array(&self, reader: Reader) -> Result<Array> {
        Strided::view(self.value_type.encoding()?, &self.shape, &self.strides).array(reader)
    }

    /// The rest of `reader` as numbers or strings.
    pub fn item(&self, reader: Reader, limits: &Limits, names: &NameDecoder) -> Result<Item> {
        match self.value_type.is_string() {
            true => self.strings(reader, limits, names).map(Item::Strings),
            false => self.array(reader).map(Item::Numbers),
        }
    }

    /// Strings are read as an array with one more axis, along which zeros pad them.
    fn strings(
        &self,
        mut reader: Reader,
        limits: &Limits,
        names: &NameDecoder,
    ) -> Result<Vec<String>> {
        let ValueType { kind, size, is_big_endian } = self.value_type;
        let count = product(&self.shape);
        check_claim(count as u64, size as u64, limits)?;
        if size == 0 {
            reader.expect_end(|| "the header promises only empty strings".into())?;
            require_room(count * size_of::<String>())?;
            return Ok(vec![String::new(); count]);
        }
        let unit = Encoding::from(if kind == 'U' { Dtype::U32 } else { Dtype::U8 });
        let shape = [&self.shape[..], &[size]].concat();
        let strides = self.strides.iter().map(|stride| stride.saturating_mul(size));
        let strides: Vec<_> = strides.chain([1]).collect();
        let strided = Strided::view(unit.big_endian_if(is_big_endian), &shape, &strides);
        let values = strided.array(reader)?.load(limits)?;
        limits.check_memory(count.saturating_mul(size_of::<String>()) as u64)?;
        // A string takes a block of its own, and an escape takes four bytes for one.
        require_room(count.saturating_mul(56 + 4 * size))?;
        let mut strings = Vec::with_capacity(count);
        if let Some(codes) = values.as_slice::<u32>() {
            for codes in codes.chunks_exact(size).map(unpadded) {
                strings.push(match codes.iter().map(|&code| char::from_u32(code)).collect() {
                    Some(text) => text,
                    None => names.decode(&bytes_of_codes(codes)?).into_owned(),
                });
            }
        } else {
            let all = values.as_bytes().chunks_exact(size);
            strings.extend(all.map(|padded| names.decode(unpadded(padded)).into_owned()));
        }
        Ok(strings)
    }
}

/// The bytes of a Python string, which are UTF-8 unless it has surrogates. Python keeps a byte that
/// it could not decode, as in a file's name, as U+DC00 plus that byte.
pub fn bytes_of_codes(codes: &[u32]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for &code in codes {
        match (code, char::from_u32(code)) {
            (_, Some(letter)) => bytes.extend(letter.encode_utf8(&mut [0; 4]).bytes()),
            (0xdc80..=0xdcff, _) => bytes.push(code as u8),
            (0xd800..=0xdfff, _) => {
                bytes.extend([0xed, 0x80 | (code >> 6) as u8 & 0x3f, 0x80 | code as u8 & 0x3f]);
            }
            _ => return Err(Error::corrupt(format!("a string has {code:#x}, which is no letter"))),
        }
    }
    Ok(bytes)
}

fn unpadded<T: Default + PartialEq>(padded: &[T]) -> &[T] {
    &padded[..padded.iter().rposition(|unit| *unit != T::default()).map_or(0, |last| last + 1)]
}
