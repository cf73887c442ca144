//! NumPy's arrays and scalars in a pickle.
//!
//! | Call | Arguments | State |
//! | --- | --- | --- |
//! | `_reconstruct` | class, … | version, shape, dtype, is Fortran, bytes or a list of objects |
//! | `_frombuffer` | bytes, dtype, shape, `C`, `F` or `K`, and for `K` an order of axes | |
//! | `scalar` | dtype, bytes | |
//! | joblib's `NumpyArrayWrapper` | | a dict of `shape`, `order` and `dtype` |
//! | `dtype` | a code such as `f4`, … | version, byte order, …, flags |

use std::collections::HashMap;

use super::graph::{Graph, Node, Object, Value, malformed};
use super::strings::{Spelling, Stored};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::format::kit::container::Item;
use crate::formats::numpy::{Description, ValueType};
use crate::records::product;

pub enum Content<'a> {
    Bytes(Stored),
    /// In C order, whatever the array's own.
    Objects(&'a [Value]),
}

pub struct Ndarray<'a> {
    pub description: Description,
    pub content: Content<'a>,
}

pub fn value_type(graph: &Graph, dtype: Value) -> Result<ValueType> {
    let object = graph.object(dtype).ok_or_else(|| malformed("a dtype"))?;
    let code = graph.items(object.arguments).first().copied().unwrap_or(Value::None);
    let order = graph.items(object.state).get(1).and_then(|&order| graph.word(order));
    let is_big_endian = order.as_deref() == Some(">");
    if graph.name(code).1 == "bfloat16" {
        return Ok(ValueType { is_big_endian, ..ValueType::BFLOAT16 });
    }
    let code = graph.word(code).filter(|_| graph.name(object.class) == ("numpy", "dtype"));
    let code = code.ok_or_else(|| Error::unsupported("it holds values of a type of its own"))?;
    let kind = code.chars().next().ok_or_else(|| malformed("a dtype"))?;
    let size = code[kind.len_utf8()..].parse().map_err(|_| malformed("a dtype"))?;
    Ok(ValueType { kind, size, is_big_endian })
}

/// The bytes that follow the state of joblib's wrapper, unless a pickle follows it.
pub fn trailer_size(graph: &Graph, state: Value) -> Result<Option<u64>> {
    let field = |name| graph.field(state, name).ok_or_else(|| malformed("a joblib array"));
    let dtype = field("dtype")?;
    let flags = graph.object(dtype).and_then(|dtype| graph.items(dtype.state).get(7));
    let is_of_own_class = graph.object(dtype).is_some_and(|own| graph.name(own.class).1 != "dtype");
    // The lowest flag is set if a value refers to other memory, as a record with an object does.
    if is_of_own_class || matches!(flags, Some(Value::Int(flags)) if flags & 1 == 1) {
        return Ok(None);
    }
    let count = product(&graph.sizes(field("shape")?)?);
    Ok(Some(count.saturating_mul(value_type(graph, dtype)?.bytes()) as u64))
}

fn bytes(graph: &Graph, value: Value) -> Result<Content<'_>> {
    graph.string(value).map(Content::Bytes).ok_or_else(|| {
        Error::unsupported("its values are kept outside the file, as protocol 5 allows")
    })
}

fn describe(graph: &Graph, dtype: Value, shape: Value, is_fortran: bool) -> Result<Description> {
    Ok(Description::new(value_type(graph, dtype)?, graph.sizes(shape)?, is_fortran))
}

fn is_fortran(graph: &Graph, order: Value) -> bool {
    graph.word(order).as_deref() == Some("F")
}

fn reconstructed<'a>(graph: &'a Graph, object: &Object) -> Result<Ndarray<'a>> {
    // The oldest states have no version. A subclass with a longer one means more than its values.
    let (&[_, shape, dtype, flag, data] | &[shape, dtype, flag, data]) = graph.items(object.state)
    else {
        return Err(Error::unsupported("it is of a subclass of NumPy's array with more to it"));
    };
    let is_fortran = !matches!(flag, Value::Bool(false) | Value::Int(0));
    let description = describe(graph, dtype, shape, is_fortran)?;
    if description.value_type.kind != 'O' {
        // Records with objects in them come as a list, and are refused for being records.
        description.value_type.require_plain()?;
        return Ok(Ndarray { description, content: bytes(graph, data)? });
    }
    let items = graph.items(data);
    if items.len() != product(&description.shape) {
        return Err(malformed("an array of objects"));
    }
    Ok(Ndarray { description, content: Content::Objects(items) })
}

fn from_buffer<'a>(graph: &'a Graph, object: &Object) -> Result<Ndarray<'a>> {
    let &[data, dtype, shape, order, ref rest @ ..] = graph.items(object.arguments) else {
        return Err(malformed("an array"));
    };
    let mut description = describe(graph, dtype, shape, is_fortran(graph, order))?;
    if let Some(&axes) = rest.first().filter(|&&axes| axes != Value::None) {
        let permuted = description.permuted(&graph.sizes(axes)?);
        description = permuted.ok_or_else(|| malformed("an order of axes"))?;
    }
    Ok(Ndarray { description, content: bytes(graph, data)? })
}

fn scalar<'a>(graph: &'a Graph, object: &Object) -> Result<Ndarray<'a>> {
    let &[dtype, data] = graph.items(object.arguments) else { return Err(malformed("a scalar")) };
    let description = Description::new(value_type(graph, dtype)?, Vec::new(), false);
    description.value_type.require_plain()?;
    Ok(Ndarray { description, content: bytes(graph, data)? })
}

fn wrapped<'a>(graph: &'a Graph, object: &Object) -> Result<Ndarray<'a>> {
    let incomplete = || malformed("a joblib array");
    let field = |name| graph.field(object.state, name).ok_or_else(incomplete);
    let is_fortran = is_fortran(graph, field("order")?);
    let description = describe(graph, field("dtype")?, field("shape")?, is_fortran)?;
    let values = object.trailer.clone().ok_or_else(incomplete)?;
    Ok(Ndarray { description, content: Content::Bytes(Stored::bytes(values, Spelling::Plain)) })
}

/// The values and the mask in the state of a masked array.
pub fn masked_parts<'a>(graph: &'a Graph, state: Value) -> Result<[Ndarray<'a>; 2]> {
    let &[_, shape, dtype, flag, data, mask, _] = graph.items(state) else {
        return Err(malformed("a masked array"));
    };
    let is_fortran = !matches!(flag, Value::Bool(false) | Value::Int(0));
    let description = describe(graph, dtype, shape, is_fortran)?;
    description.value_type.require_plain()?;
    let flags = ValueType { kind: 'b', size: 1, is_big_endian: false };
    let of_mask = Description::new(flags, description.shape.clone(), is_fortran);
    Ok([
        Ndarray { description, content: bytes(graph, data)? },
        Ndarray { description: of_mask, content: bytes(graph, mask)? },
    ])
}

/// A field of a structured array.
pub struct Field {
    /// All structures, each of `stride` bytes, in an array of the shape `rows`.
    pub bytes: Stored,
    pub stride: usize,
    pub rows: Vec<usize>,
    pub offset: usize,
    pub value_type: ValueType,
    pub shape: Vec<usize>,
}

/// The names and fields of a structured array of one axis that holds no objects.
pub fn fields(graph: &Graph, value: Value) -> Option<Vec<(Value, Field)>> {
    let object = graph.object(value)?;
    let part = |name| graph.field(object.state, name);
    let (shape, dtype, bytes) = match (
        graph.name(object.class),
        graph.items(object.state),
        graph.items(object.arguments),
    ) {
        (("numpy", "_reconstruct"), &[_, shape, dtype, _, data], _)
        | (("numpy", "_frombuffer"), _, &[data, dtype, shape, ..]) => {
            (shape, dtype, graph.string(data)?)
        }
        (("joblib" | "sklearn", "NumpyArrayWrapper"), ..) => (
            part("shape")?,
            part("dtype")?,
            Stored::bytes(object.trailer.clone()?, Spelling::Plain),
        ),
        _ => return None,
    };
    // A dtype's state has a subarray's type and shape, the names of fields, and their types and offsets.
    let state = |dtype: Value| graph.items(graph.object(dtype)?.state).get(2..5);
    let (&[_, names, places], whole) = (state(dtype)?, dtype) else { return None };
    let Node::Dict(places) = graph.node(places)? else { return None };
    let (rows, stride) = (
        graph.sizes(shape).ok().filter(|own| own.len() == 1)?,
        value_type(graph, whole).ok()?.size,
    );
    let places: HashMap<_, _> =
        places.as_chunks().0.iter().map(|&[name, place]| (graph.word(name), place)).collect();
    let field = |&name: &Value| {
        let &[dtype, offset] = graph.items(*places.get(&graph.word(name))?).first_chunk()?;
        let (dtype, shape) = match *graph.items(state(dtype)?[0]) {
            [base, shape] => (base, graph.sizes(shape).ok()?),
            _ => (dtype, Vec::new()),
        };
        let (offset, value_type) = (graph.size(offset).ok()?, value_type(graph, dtype).ok()?);
        Some((
            name,
            Field { bytes: bytes.clone(), stride, rows: rows.clone(), offset, value_type, shape },
        ))
    };
    graph.items(names).iter().map(field).collect()
}

impl<'a> Ndarray<'a> {
    /// The array or scalar that a value is, if it is one of NumPy's.
    pub fn of(graph: &'a Graph, value: Value) -> Option<Result<Self>> {
        if let Node::Plain(placed) = graph.node(value)? {
            let kind = &graph.kinds.all[placed.kind];
            let bytes = Stored::bytes(
                graph.strings.file.slice(placed.start, kind.bytes()),
                Spelling::Plain,
            );
            let description = Description::new(kind.value_type, kind.shape.clone(), false);
            return Some(Ok(Self { description, content: Content::Bytes(bytes) }));
        }
        let object = graph.object(value)?;
        Some(match graph.name(object.class) {
            ("numpy", "_reconstruct") => reconstructed(graph, object),
            ("numpy", "_frombuffer") => from_buffer(graph, object),
            ("numpy", "scalar") => scalar(graph, object),
            ("joblib" | "sklearn", "NumpyArrayWrapper") => wrapped(graph, object),
            _ => return None,
        })
    }

    pub fn item(&self, graph: &Graph, limits: &Limits) -> Result<Item> {
        match &self.content {
            Content::Bytes(bytes) => self.description.item(bytes.reader(), limits, &graph.decoder),
            Content::Objects(_) => Err(Error::unsupported("it is an array of pickled objects")),
        }
    }
}
