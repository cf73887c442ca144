//! Lone numbers, whether Python's or NumPy's.

use num_complex::Complex64;

use super::graph::{Graph, Value};
use super::ndarray::value_type;
use crate::base::values::{Dtype, with_vec};
use crate::records::{Exact, Scalar};

/// The most that a pickle takes to spell the eight bytes of a number.
const LONGEST_SPELLING: u64 = 80;

#[derive(Clone, Copy)]
pub struct Number {
    pub value: Exact,
    pub dtype: Dtype,
}

impl Number {
    pub fn to_size(self) -> Option<usize> {
        if let Exact::Int(int) = self.value { int.try_into().ok() } else { None }
    }
}

#[inline]
pub fn of(graph: &Graph, value: Value) -> Option<Number> {
    let number = |value, dtype| Some(Number { value, dtype });
    match value {
        Value::None => None,
        Value::Bool(flag) => number(Exact::Int(flag.into()), Dtype::Bool),
        Value::Int(int) => number(Exact::Int(int.into()), Dtype::I64),
        Value::Unsigned(int) => number(Exact::Int(int.into()), Dtype::U64),
        Value::Float(float) => number(Exact::Float(float), Dtype::F64),
        Value::Node(_) => of_numpy(graph, value).or_else(|| complex(graph, value)),
    }
}

/// Python's own complex number is a call with its two parts.
fn complex(graph: &Graph, value: Value) -> Option<Number> {
    let object = graph.object(value)?;
    let (("builtins" | "__builtin__", "complex"), &[Value::Float(real), Value::Float(imaginary)]) =
        (graph.name(object.class), graph.items(object.arguments))
    else {
        return None;
    };
    Some(Number { value: Complex64::new(real, imaginary).exact(), dtype: Dtype::C128 })
}

fn of_numpy(graph: &Graph, value: Value) -> Option<Number> {
    let object = graph.object(value)?;
    let (("numpy", "scalar"), &[dtype, bytes]) =
        (graph.name(object.class), graph.items(object.arguments))
    else {
        return None;
    };
    let bytes = graph.string(bytes).filter(|bytes| bytes.size() <= LONGEST_SPELLING)?;
    let values = value_type(graph, dtype).ok()?.value(&bytes.to_bytes().ok()?)?;
    Some(Number { value: with_vec!(&values, all => all.first()?.exact()), dtype: values.dtype() })
}

/// The type for numbers of two types. A number that it cannot hold is an error when it is read.
pub fn common_type(a: Dtype, b: Dtype) -> Dtype {
    match (a, b) {
        _ if a == b => a,
        _ if a.is_complex() || b.is_complex() => Dtype::C128,
        _ if a.is_float() || b.is_float() => Dtype::F64,
        (Dtype::U64, _) | (_, Dtype::U64) => Dtype::U64,
        _ => Dtype::I64,
    }
}
