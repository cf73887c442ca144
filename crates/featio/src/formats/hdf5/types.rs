//! Which of featio's types holds the numbers of an HDF5 type, and the reverse.

use rust_hdf5::format::messages::datatype::{CompoundMember, EnumMember};
use rust_hdf5::{ByteOrder, DatatypeMessage as Type};

use crate::base::error::{Error, Result};
use crate::base::values::Dtype;
use crate::base::wording::listed;
use crate::format::kit::array::Categories;
use crate::format::kit::strided::Encoding;

/// What h5py and MATLAB call the two parts of a complex number.
const COMPLEX_PARTS: [[&str; 2]; 2] = [["r", "i"], ["real", "imag"]];

#[derive(Clone, Copy)]
pub struct NumberType {
    pub dtype: Dtype,
    /// Whether the crate gives the stored bits as those of `dtype`, apart from their byte order.
    pub is_plain: bool,
    pub is_big_endian: bool,
}

/// The narrower of f32 and f64 that holds every value of a float with these fields.
fn float_for(size: u32, exponent_bits: u8, mantissa_bits: u8, bias: u32) -> Option<Dtype> {
    let highest = (1i64 << exponent_bits.min(32)) - 2 - i64::from(bias);
    let lowest = 1 - i64::from(bias) - i64::from(mantissa_bits);
    match (size, mantissa_bits, lowest, highest) {
        (..=4, ..=23, -149.., ..=127) => Some(Dtype::F32),
        (..=8, ..=52, -1074.., ..=1023) => Some(Dtype::F64),
        _ => None,
    }
}

fn integer(kind: char, size: u32, order: ByteOrder, bits: u16) -> Option<NumberType> {
    Some(NumberType {
        dtype: Dtype::of(kind, size as usize)?,
        is_plain: u32::from(bits) == 8 * size,
        is_big_endian: order == ByteOrder::BigEndian,
    })
}

fn is_boolean(datatype: &Type) -> bool {
    let Type::Enum { members, .. } = datatype else { return false };
    let is = |name: &str, value: u8| {
        members.iter().any(|own| own.name.eq_ignore_ascii_case(name) && own.value == [value])
    };
    members.len() == 2 && is("false", 0) && is("true", 1)
}

fn complex(size: u32, members: &[CompoundMember]) -> Option<NumberType> {
    let [real, imaginary] = members else { return None };
    let part =
        NumberType::find(&real.datatype).filter(|own| own.is_plain && own.dtype.is_float())?;
    let is_pair = COMPLEX_PARTS.contains(&[&real.name, &imaginary.name])
        && real.datatype == imaginary.datatype
        && [real.offset, imaginary.offset, size / 2] == [0, size / 2, part.dtype.size() as u32];
    Some(NumberType { dtype: Dtype::of('c', size as usize).filter(|_| is_pair)?, ..part })
}

fn bfloat16(order: ByteOrder) -> Type {
    let mut datatype = Type::f16_type();
    if let Type::FloatingPoint {
        byte_order,
        exponent_location,
        exponent_size,
        mantissa_size,
        exponent_bias,
        ..
    } = &mut datatype
    {
        *byte_order = order;
        (*exponent_location, *exponent_size, *mantissa_size, *exponent_bias) = (7, 8, 7, 127);
    }
    datatype
}

impl NumberType {
    pub const BOOL: Self = Self { dtype: Dtype::Bool, is_plain: true, is_big_endian: false };

    fn find(datatype: &Type) -> Option<Self> {
        match *datatype {
            Type::FixedPoint { size, signed, byte_order, bit_precision, .. } => {
                integer(if signed { 'i' } else { 'u' }, size, byte_order, bit_precision)
            }
            // PyTables keeps booleans as single bits.
            Type::BitField { size: 1, bit_offset: 0, bit_precision: 1, .. } => Some(Self::BOOL),
            Type::BitField { size, byte_order, bit_precision, .. } => {
                integer('u', size, byte_order, bit_precision).filter(|own| own.is_plain)
            }
            Type::Enum { .. } if is_boolean(datatype) => Some(Self::BOOL),
            Type::Compound { size, ref members } => complex(size, members),
            Type::Enum { ref base, .. } => Self::find(base).filter(|own| own.is_plain),
            Type::FloatingPoint {
                size,
                byte_order,
                exponent_size,
                mantissa_size,
                exponent_bias,
                ..
            } => {
                let is_plain = datatype.ieee_format().is_some();
                let dtype = match is_plain {
                    false if *datatype == bfloat16(byte_order) => Dtype::BF16,
                    true => Dtype::of('f', size as usize)?,
                    false => float_for(size, exponent_size, mantissa_size, exponent_bias)?,
                };
                Some(Self { dtype, is_plain, is_big_endian: byte_order == ByteOrder::BigEndian })
            }
            _ => None,
        }
    }

    pub fn of(datatype: &Type) -> Result<Self> {
        Self::find(datatype).ok_or_else(|| {
            Error::unsupported(match datatype {
                Type::FixedPoint { size, .. } | Type::FloatingPoint { size, .. } => {
                    format!("it holds numbers of {size} bytes that fit none of featio's types")
                }
                Type::Compound { members, .. } => {
                    let fields = listed(members.iter().map(|member| &member.name), 8);
                    format!("it is not an array of integers or floats, but has the fields {fields}")
                }
                Type::VarLenSequence { .. } => {
                    "its rows vary in length, so it is read only as records".to_owned()
                }
                _ => "it is not an array of integers or floats".to_owned(),
            })
        })
    }
}

/// The names of an enumeration, in the order of their codes.
pub fn enumeration(datatype: &Type) -> Option<Categories> {
    let Type::Enum { base, members } = datatype else { return None };
    let base = NumberType::find(base).filter(|_| !is_boolean(datatype))?;
    let encoding = Encoding::from(base.dtype).big_endian_if(base.is_big_endian);
    let code = |member: &EnumMember| {
        let code = encoding.delivered_as(Dtype::I64).values(&member.value).ok()?;
        Some((*code.as_slice::<i64>()?.first()?, member.name.clone()))
    };
    let mut pairs: Vec<_> = members.iter().filter_map(code).collect();
    pairs.sort();
    Some(pairs.into_iter().collect())
}

/// The type in which values are written. Those that HDF5 1.8 lacks are spelt as h5py reads them.
pub fn hdf5_type(dtype: Dtype) -> Type {
    let pair = |part: Type| {
        let size = part.element_size();
        let member = |(name, offset): (&str, u32)| CompoundMember {
            name: name.into(),
            offset,
            datatype: part.clone(),
        };
        Type::compound(2 * size, COMPLEX_PARTS[0].into_iter().zip([0, size]).map(member).collect())
    };
    match dtype {
        Dtype::U8 => Type::u8_type(),
        Dtype::I8 => Type::i8_type(),
        Dtype::U16 => Type::u16_type(),
        Dtype::I16 => Type::i16_type(),
        Dtype::U32 => Type::u32_type(),
        Dtype::I32 => Type::i32_type(),
        Dtype::U64 => Type::u64_type(),
        Dtype::I64 => Type::i64_type(),
        Dtype::F16 => Type::f16_type(),
        Dtype::F32 => Type::f32_type(),
        Dtype::F64 => Type::f64_type(),
        Dtype::BF16 => bfloat16(ByteOrder::LittleEndian),
        Dtype::Bool => {
            let member =
                |(name, value): (&str, u8)| EnumMember { name: name.into(), value: vec![value] };
            Type::enumeration(Type::i8_type(), [("FALSE", 0), ("TRUE", 1)].map(member).into())
        }
        Dtype::C64 => pair(Type::f32_type()),
        Dtype::C128 => pair(Type::f64_type()),
    }
}
