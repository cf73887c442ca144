//! Asking for room before a large message is decoded. Two bytes of protobuf can be an entry that
//! takes 64 in memory, and the crate aborts if the system refuses them.

use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};

use crate::base::error::Result;
use crate::base::memory::require_room;

/// A message of fewer bytes cannot take more than a few megabytes.
const SMALL: usize = 64 << 10;
/// The most that one field takes, in a vector that doubles as it grows.
const FOR_A_FIELD: usize = 192;

/// Adds up what a message's fields take. `inside` tells that for a field's number and its bytes.
/// Damage ends the count, and is left for the decoder to report.
fn fields(mut bytes: &[u8], inside: impl Fn(u32, &[u8]) -> usize) -> usize {
    let mut next = || {
        let (number, kind) = decode_key(&mut bytes).ok()?;
        if kind != WireType::LengthDelimited {
            return skip_field(kind, number, &mut bytes, DecodeContext::default())
                .ok()
                .map(|()| 24);
        }
        let len = decode_varint(&mut bytes).ok()?;
        Some(FOR_A_FIELD + inside(number, bytes.split_off(..len as usize)?))
    };
    std::iter::from_fn(&mut next).sum()
}

pub fn of_example(bytes: &[u8]) -> usize {
    fields(bytes, |_, entries| fields(entries, |_, _| 0))
}

/// Strings are not copied, floats are, and one byte can be an integer of eight.
pub fn of_feature(bytes: &[u8]) -> usize {
    let growth = |kind| match kind {
        2 => 3,
        3 => 24,
        _ => 0,
    };
    fields(bytes, |kind, list| fields(list, |_, packed| packed.len() * growth(kind)))
}

pub fn of_feature_list(bytes: &[u8]) -> usize {
    fields(bytes, |_, step| of_feature(step))
}

/// Fails unless the system has the room that `needed` works out for a message.
pub fn require(bytes: &[u8], needed: fn(&[u8]) -> usize) -> Result<()> {
    if bytes.len() < SMALL { Ok(()) } else { require_room(needed(bytes)) }
}
