//! Which of featio's types holds the numbers of an HDF5 type.

use rust_hdf5::{ByteOrder, DatatypeMessage as Type};

use crate::base::error::{Error, Result, Warning};
use crate::base::values::Dtype;
use crate::base::wording::listed;

#[derive(Clone, Copy)]
pub struct NumberType {
    pub dtype: Dtype,
    /// Whether the stored bits are those of `dtype`, apart from their byte order.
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

impl NumberType {
    fn find(datatype: &Type) -> Option<Self> {
        match *datatype {
            Type::FixedPoint { size, signed, byte_order, bit_precision, .. } => {
                integer(if signed { 'i' } else { 'u' }, size, byte_order, bit_precision)
            }
            // PyTables keeps booleans as bit fields.
            Type::BitField { size, byte_order, bit_precision, .. } => {
                integer('u', size, byte_order, bit_precision).filter(|own| own.is_plain)
            }
            Type::Enum { .. } if is_boolean(datatype) => {
                integer('u', 1, ByteOrder::LittleEndian, 8)
            }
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
                _ => "it is not an array of integers or floats".to_owned(),
            })
        })
    }
}

/// The warning about numbers that stand for names.
pub fn enumeration(datatype: &Type) -> Option<Warning> {
    let Type::Enum { members, .. } = datatype else { return None };
    let names = listed(members.iter().map(|member| &member.name), 8);
    (!is_boolean(datatype))
        .then(|| Warning::new("other", format!("the values are codes for {names}")))
}
