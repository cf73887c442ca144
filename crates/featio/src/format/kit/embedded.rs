//! A string of bytes within a database: an array in some packing, or bare values.
//!
//! Bare values can begin with anything, and a database may have a billion of them. So a packing is
//! known by its start together with its end or its exact length.

use std::sync::Arc;

use super::container::Container;
use crate::base::error::{Error, Result};
use crate::base::options::ReadOptions;
use crate::base::values::Dtype;
use crate::format::OpenEmbedded;
use crate::records::product;
use crate::source::Region;

/// The bytes that show a packing, and that hold the header of a tensor.
const HEAD: u64 = 96;

pub enum Embedded {
    /// A file of its own.
    File(Arc<dyn Container>),
    /// The type, the shape and the values of a tensor that TensorFlow has serialised.
    Tensor(Dtype, Vec<usize>, Region),
    Bare,
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let len = bytes.iter().take(9).position(|&byte| byte < 0x80)? + 1;
    Some(bytes.split_off(..len)?.iter().rfold(0, |all, &byte| all << 7 | u64::from(byte & 0x7f)))
}

/// The number after a key of protobuf, if the bytes go on with that key.
fn after_key(bytes: &mut &[u8], key: u8) -> Option<u64> {
    *bytes = bytes.strip_prefix(&[key])?;
    varint(bytes)
}

/// A `TensorProto` has the fields 1 type, 2 shape and 4 values. A shape repeats field 2, an axis,
/// whose field 1 is its size.
fn tensor(head: &[u8], value: &Region) -> Option<Embedded> {
    use Dtype::*;
    const TYPES: [(u64, Dtype); 15] = [
        (1, F32),
        (2, F64),
        (3, I32),
        (4, U8),
        (5, I16),
        (6, I8),
        (8, C64),
        (9, I64),
        (10, Bool),
        (14, BF16),
        (17, U16),
        (18, C128),
        (19, F16),
        (22, U32),
        (23, U64),
    ];
    let mut rest = head;
    let code = after_key(&mut rest, 0x08)?;
    let dtype = TYPES.into_iter().find(|&(own, _)| own == code)?.1;
    let len = after_key(&mut rest, 0x12)?;
    let mut axes = rest.split_off(..len as usize)?;
    let mut shape = Vec::new();
    while !axes.is_empty() {
        let len = after_key(&mut axes, 0x12)?;
        shape.push(after_key(&mut axes.split_off(..len as usize)?, 0x08).unwrap_or(0) as usize);
    }
    let len = after_key(&mut rest, 0x22).unwrap_or(0);
    let values = value.slice((head.len() - rest.len()) as u64, u64::MAX);
    let is_whole =
        values.len() == len && product(&shape).saturating_mul(dtype.size()) as u64 == len;
    is_whole.then_some(Embedded::Tensor(dtype, shape, values))
}

/// What is left after one item of MessagePack, with all that it holds.
fn after_message(mut bytes: &[u8]) -> Option<&[u8]> {
    let mut items = 1u64;
    while items > 0 {
        let mark = *bytes.split_off_first()?;
        let mut size = |bits: u8| {
            let field = bytes.split_off(..1 << bits)?;
            Some(field.iter().fold(0, |all, &byte| all << 8 | u64::from(byte)))
        };
        let (inside, len) = match mark {
            0x80..=0x8f => (2 * u64::from(mark & 0x0f), 0),
            0x90..=0x9f => (u64::from(mark & 0x0f), 0),
            0xa0..=0xbf => (0, u64::from(mark & 0x1f)),
            0xc4..=0xc6 => (0, size(mark - 0xc4)?),
            0xc7..=0xc9 => (0, size(mark - 0xc7)? + 1),
            0xca..=0xd3 => (0, 1 << (mark & 3)),
            0xd4..=0xd8 => (0, (1 << (mark - 0xd4)) + 1),
            0xd9..=0xdb => (0, size(mark - 0xd9)?),
            0xdc..=0xdd => (size(mark - 0xdb)?, 0),
            0xde..=0xdf => (2 * size(mark - 0xdd)?, 0),
            _ => (0, 0),
        };
        bytes = bytes.get(len as usize..)?;
        items = (items - 1).saturating_add(inside);
    }
    Some(bytes)
}

/// Whether it is one map or list that has a word early on, as the key of a map is.
fn is_message(head: &[u8], value: &Region) -> Result<bool> {
    let is_word = |rest: &[u8], len: u8| {
        let word = rest.get(..usize::from(len)).filter(|word| word.len() >= 2);
        word.is_some_and(|word| word.iter().all(|&own| own.is_ascii_alphanumeric() || own == b'_'))
    };
    let has_key = |at: usize| match head.get(at..).unwrap_or_default() {
        [0x81..=0x8f, mark @ 0xa0..=0xbf, rest @ ..] => is_word(rest, mark & 0x1f),
        [0x81..=0x8f, 0xc4, len, rest @ ..] => is_word(rest, *len),
        _ => false,
    };
    let is_like = has_key(0) || (matches!(head, [0x91..=0x9f, ..]) && (1..12).any(has_key));
    Ok(is_like && after_message(&value.read()?).is_some_and(<[u8]>::is_empty))
}

fn refused(what: &str, remedy: &'static str) -> Error {
    Error::unsupported(format!("it holds {what}, which featio does not decode"))
        .with_hint(phrase!("take its bytes as they are with [--bytes-as u8]"))
        .with_first_hint(remedy)
}

/// What a value is. With `--bytes-as` it is always bare. `name` is for messages.
pub fn unpack(
    name: &str,
    value: &Region,
    open: OpenEmbedded,
    options: &ReadOptions,
) -> Result<Embedded> {
    if options.bytes_as.is_some() {
        return Ok(Embedded::Bare);
    }
    let head = value.slice(0, HEAD).read()?;
    let tail = || value.slice(value.len().saturating_sub(HEAD), HEAD).read();
    let picture = |kind| Err(refused(kind, "decode the pictures with Pillow or OpenCV"));
    let is_file = match &head[..] {
        [0xff, 0xd8, 0xff, 0xdb | 0xe0..=0xef | 0xfe, ..]
            if memchr::memmem::find(&tail()?, b"\xff\xd9").is_some() =>
        {
            return picture("a JPEG picture");
        }
        [0x89, b'P', b'N', b'G', b'\r', b'\n', ..] => return picture("a PNG picture"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => return picture("a GIF picture"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => {
            return picture("a WebP picture");
        }
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] | [b'P', b'K', 3, 4, _, 0, ..] => true,
        // Python's serialiser starts with its version and ends with a full stop.
        [0x80, 2..=5, b'c' | b'}' | b']' | b'(' | b'K' | b'M' | b'J' | b'G' | b'X' | 0x8a, ..]
        | [0x80, 4 | 5, 0x95, ..] => tail()?.ends_with(b"."),
        _ if is_message(&head, value)? => {
            return Err(refused("MessagePack", "unpack it with Python's msgpack"));
        }
        _ => false,
    };
    let file = if is_file { open(name, value.clone(), options)? } else { None };
    Ok(file.map(Embedded::File).or_else(|| tensor(&head, value)).unwrap_or(Embedded::Bare))
}

/// The type of the bare values in `len` bytes, and their number.
pub fn bare_values(len: usize, options: &ReadOptions) -> Result<(Dtype, usize)> {
    let could_be = |asked: &Dtype| *asked != Dtype::U8 && len.is_multiple_of(asked.size());
    let asked = options.dtype.filter(|_| !options.dtype_is_implied);
    match (options.bytes_as, asked.filter(could_be)) {
        (Some(dtype), _) if len.is_multiple_of(dtype.size()) => Ok((dtype, len / dtype.size())),
        (Some(dtype), _) => Err(Error::unsupported(format!(
            "its {len} bytes are no whole number of {dtype} values"
        ))),
        (None, Some(asked)) => Err(Error::ambiguous(format!(
            "it is a string of bytes, which may be {asked} values or a number each"
        ))
        .with_hint(phrase!("say which with [--bytes-as {}] or [--bytes-as u8]", asked))),
        (None, None) => Ok((Dtype::U8, len)),
    }
}
