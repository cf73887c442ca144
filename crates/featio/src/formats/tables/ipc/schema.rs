//! The schema in a file's footer or in a stream's first message.

use std::sync::Arc;

use arrow_ipc::{Field, Schema, Type};
use arrow_schema::SchemaRef;

use crate::base::error::{Error, Result};
use crate::base::memory::require_room;
use crate::format::kit::foreign::foreign;

/// About what is held for a field. Stored fields can share their names and children.
fn field_bytes(field: Field) -> usize {
    let children: usize = field.children().into_iter().flatten().map(field_bytes).sum();
    512 + 4 * field.name().map_or(0, str::len) + children
}

/// Adds the place of each byte that gives a field the type of an integer of over 64 bits.
fn find_wide_integers(field: Field, places: &mut Vec<usize>) {
    if field.type_as_int().is_some_and(|int| int.bitWidth() > 64) {
        places.push(field._tab.loc() + usize::from(field._tab.vtable().get(Field::VT_TYPE_TYPE)));
    }
    field.children().into_iter().flatten().for_each(|child| find_wide_integers(child, places));
}

/// The schema that `find` takes from `bytes`.
///
/// Polars writes integers of 128 bits, for which the crate would refuse the whole schema. They
/// become bytes of a fixed size, which are described and laid out alike, and are never read.
pub fn schema_of(bytes: &[u8], find: impl Fn(&[u8]) -> Result<Schema<'_>>) -> Result<SchemaRef> {
    let stored = find(bytes)?;
    if !stored.endianness().equals_to_target_endianness() {
        return Err(Error::unsupported("featio does not read big-endian Arrow"));
    }
    let fields = || stored.fields().into_iter().flatten();
    require_room(fields().map(field_bytes).sum())?;
    let mut places = Vec::new();
    fields().for_each(|field| find_wide_integers(field, &mut places));
    let convert = |stored: Schema| {
        arrow_ipc::convert::try_fb_to_schema(stored).map(Arc::new).map_err(foreign)
    };
    if places.is_empty() {
        return convert(stored);
    }
    let mut changed = bytes.to_vec();
    places.into_iter().for_each(|place| changed[place] = Type::FixedSizeBinary.0);
    convert(find(&changed)?)
}
