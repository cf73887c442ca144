//! Objects as text.
//!
//! | Object | Spelling |
//! | --- | --- |
//! | a vector | `[ 1 2 3 ]` on one line |
//! | a matrix | `[` and a line break, a line for each row, and `]` after the last |
//! | integers | `1 2 3` up to the end of the line |

use std::ops::Range;

use super::object::{Form, Object, not_features};
use crate::base::error::{Error, Place, Result};
use crate::base::limits::Limits;
use crate::base::values::{Dtype, Plain, Values, with_vec};
use crate::base::wording::counted;
use crate::format::kit::fields::text::{
    Line, Lines, is_gap, number, push_clean_lines, require_room_for_tokens, tokens,
};
use crate::format::kit::fields::window::Window;
use crate::records::Tally;

fn rows(text: &[u8], offset: u64) -> impl Iterator<Item = Line<'_>> {
    Lines { rest: text, number: 0, offset }.filter(|line| !line.text.iter().all(is_gap))
}

/// Finds the end and the shape of the object at `start`.
pub fn measure(window: &mut Window, start: u64, limits: &Limits) -> Result<Object> {
    let len = window.region().len();
    let first = window.find(start, |byte| !is_gap(&byte))?.unwrap_or(len);
    let has_brackets = window.at(first, 1)? == b"[";
    let is_line_end = |byte: u8| byte == b'\n' || byte == b'\r';
    let values = if has_brackets {
        let close = window.search(first, |bytes| memchr::memchr(b']', bytes))?;
        first + 1..close.ok_or_else(|| Error::corrupt("cut short: its [ is never closed"))?
    } else {
        first..window.find(first, is_line_end)?.unwrap_or(len)
    };
    limits.check_record(values.end - values.start)?;
    let text = window.at(values.start, (values.end - values.start) as usize)?;
    let is_vector = !text.iter().copied().any(is_line_end);
    let columns = rows(text, values.start).next().map_or(0, |line| tokens(line.text).count());
    let rows = if is_vector { 1 } else { rows(text, values.start).count() };
    let end = values.end + u64::from(has_brackets);
    let next = window.find(end, |byte| !is_gap(&byte))?.unwrap_or(len);
    if window.at(next, 1)? == b"[" {
        return Err(not_features("posteriors"));
    }
    let form = if has_brackets { Form::Text } else { Form::TextIntegers };
    Ok(Object { form, is_vector, rows, columns, start, values, end })
}

/// The values of some rows, given all of the object's text.
pub fn decode(
    object: &Object,
    text: &[u8],
    wanted: Range<usize>,
    dtype: Dtype,
    tally: &mut Tally,
) -> Result<Values> {
    // A vector that grows may have room for twice its values.
    require_room_for_tokens(text, 2 * dtype.size())?;
    let mut values = Values::new(dtype);
    with_vec!(plain &mut values, vec => read_rows(object, text, wanted, vec, tally))?;
    Ok(values)
}

fn read_rows<T: Plain>(
    object: &Object,
    text: &[u8],
    wanted: Range<usize>,
    values: &mut Vec<T>,
    tally: &mut Tally,
) -> Result<()> {
    let width = object.columns;
    if wanted.len() != object.rows || push_clean_lines(values, text, Some(width)) < text.len() {
        values.clear();
        let lines = rows(text, object.values.start).enumerate();
        for (row, line) in lines.skip(wanted.start).take(wanted.len()) {
            let place = |token| Place::byte(line.offset + line.start_of(token) as u64);
            let before = values.len();
            for token in tokens(line.text) {
                values.push(number(token, tally, || place(token))?);
            }
            if values.len() - before != width {
                let found = counted(values.len() - before, "value");
                let cause = format!("row {row} has {found}, and the first has {width}");
                return Err(Error::corrupt(cause).at(Place::byte(line.offset)));
            }
        }
    }
    if values.len() != wanted.len() * width {
        return Err(Error::corrupt("the file changed while it was read"));
    }
    Ok(())
}
