//! PyTorch's tensors, each a view of a storage.
//!
//! | Call | Arguments |
//! | --- | --- |
//! | `_rebuild_tensor` | storage, offset, shape, strides |
//! | `_rebuild_tensor_v2` | the same, two about gradients, and perhaps flags |
//! | `_rebuild_tensor_v3` | as `_v2`, with the type before the flags |
//! | `_rebuild_parameter` | a tensor, … |
//! | `_rebuild_from_type_v2` | one of the above, a class, its arguments, … |
//!
//! In an ordinary pickle a storage is `_load_from_bytes` of a whole file of the older kind.

use std::sync::Arc;

use super::graph::{Graph, Object, Value, malformed};
use super::machine::Machine;
use super::storages::{Storage, StorageId, Storages, load_legacy};
use super::strings::Stored;
use crate::base::error::{Error, Result};
use crate::base::options::ReadOptions;
use crate::base::values::Dtype;
use crate::format::kit::array::Array;
use crate::format::kit::strided::{Encoding, Strided};
use crate::source::Region;

/// `name` is that of a storage's class or of a dtype.
fn dtype_of(name: &str) -> Result<Dtype> {
    Ok(match name {
        "Double" => Dtype::F64,
        "Float" => Dtype::F32,
        "Half" => Dtype::F16,
        "Long" => Dtype::I64,
        "Int" => Dtype::I32,
        "Short" => Dtype::I16,
        "Char" => Dtype::I8,
        "Byte" => Dtype::U8,
        "ComplexFloat" => Dtype::C64,
        "ComplexDouble" => Dtype::C128,
        _ => name
            .parse()
            .map_err(|_| Error::unsupported(format!("tensors of {name} are not supported")))?,
    })
}

fn look_up(graph: &Graph, value: Value, storages: &Storages) -> Result<(StorageId, Arc<Storage>)> {
    let damaged = || malformed("the storage of a tensor");
    let Value::Node(node) = value else { return Err(damaged()) };
    let id = StorageId::of(graph, &graph.nodes[node]).ok_or_else(damaged)?;
    let storage = storages
        .get(node, &id.key)
        .ok_or_else(|| Error::corrupt(format!("its storage \"{}\" is not in the file", id.key)))?;
    Ok((id, storage))
}

/// The file of the older kind that a storage is in an ordinary pickle.
fn inline_file(graph: &Graph, storage: Value) -> Option<Stored> {
    let call = graph.object(storage).filter(|own| graph.name(own.class).1 == "_load_from_bytes")?;
    graph.string(*graph.items(call.arguments).first()?)
}

/// The bytes of the file within the pickle that must be gone through to open a tensor, if any.
pub fn inline_size(graph: &Graph, object: &Object) -> u64 {
    let storage = unwrapped(graph, object).and_then(|(_, arguments)| arguments.first());
    storage.and_then(|&storage| inline_file(graph, storage)).map_or(0, |own| own.size())
}

fn storage(
    graph: &Graph,
    value: Value,
    storages: &Storages,
    options: &ReadOptions,
) -> Result<(StorageId, Arc<Storage>)> {
    let Some(file) = inline_file(graph, value) else { return look_up(graph, value, storages) };
    let mut machine = Machine::new(file.reader().rest_with_progress(options)?, 0, options);
    let (id, storages) = load_legacy(&mut machine)?;
    look_up(&machine.graph, id, &storages)
}

/// The name and the arguments of the call that makes a tensor, without its wrappers.
fn unwrapped<'a>(graph: &'a Graph, object: &Object) -> Option<(&'a str, &'a [Value])> {
    let mut class = object.class;
    let mut arguments = object.arguments;
    // A parameter may be of a subclass, and hold a tensor of another.
    for _ in 0..4 {
        (class, arguments) = match (graph.name(class), graph.items(arguments)) {
            (("torch", "_rebuild_parameter" | "_rebuild_parameter_with_state"), &[inner, ..]) => {
                graph.object(inner).map(|inner| (inner.class, inner.arguments))?
            }
            (("torch", "_rebuild_from_type" | "_rebuild_from_type_v2"), &[call, _, own, ..]) => {
                (call, own)
            }
            (("torch", name), own) if name.starts_with("_rebuild_tensor") => {
                return Some((name, own));
            }
            _ => return None,
        };
    }
    None
}

/// The tensor that an object is, if it is one.
pub fn open(
    graph: &Graph,
    object: &Object,
    storages: &Storages,
    options: &ReadOptions,
) -> Option<Result<Array>> {
    let (name, arguments) = unwrapped(graph, object)?;
    Some(view(graph, name, arguments, storages, options))
}

fn view(
    graph: &Graph,
    call: &str,
    arguments: &[Value],
    storages: &Storages,
    options: &ReadOptions,
) -> Result<Array> {
    let &[id, offset, shape, strides, ref rest @ ..] = arguments else {
        return Err(malformed("a tensor"));
    };
    for (flag, view) in [("neg", "negated"), ("conj", "conjugated")] {
        if rest.last().and_then(|&flags| graph.field(flags, flag)) == Some(Value::Bool(true)) {
            let cause = format!("it is a {view} view; save its resolve_{flag}() instead");
            return Err(Error::unsupported(cause));
        }
    }
    let (id, storage) = storage(graph, id, storages, options)?;
    let dtype = match (call, rest) {
        ("_rebuild_tensor_v3", &[_, _, dtype, ..]) => dtype_of(graph.name(dtype).1)?,
        _ => dtype_of(&id.class)?,
    };
    let encoding = Encoding::from(dtype);
    let shape = graph.sizes(shape)?;
    let strides = graph.sizes(strides)?;
    if shape.len() != strides.len() {
        return Err(malformed("a tensor"));
    }
    let strided = Strided::view(encoding.big_endian_if(storages.is_big_endian), &shape, &strides);
    let start =
        graph.size(offset)?.saturating_add(id.offset).saturating_mul(encoding.size()) as u64;
    let span = strided.span();
    if span > 0 && start.saturating_add(span) > storage.size() {
        return Err(Error::corrupt(format!(
            "the tensor reaches beyond its storage, which has {} bytes",
            storage.size()
        )));
    }
    let locate = |region: fn(&Storage) -> Result<Region>| {
        let (strided, storage) = (strided.clone(), storage.clone());
        move || strided.array(region(&storage)?.slice(start, span).into())
    };
    Ok(Array::deferred(dtype, &shape, locate(Storage::region))
        .or_unchecked(locate(Storage::unchecked)))
}
