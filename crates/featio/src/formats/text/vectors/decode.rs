//! The cell of a row into values.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use featio_numbers::Layout;

use super::Vectors;
use super::cell::{Spelling, base64_of, bracketed, items, nested_shape};
use crate::base::error::{Error, Result};
use crate::base::memory::require_room;
use crate::base::values::Dtype;
use crate::base::wording::{counted, quoted, tuple};
use crate::formats::text::faults::Fault;
use crate::formats::text::fields::Field;
use crate::formats::text::rows::RowParser;
use crate::formats::text::tokens::{is_missing, is_wrapped};
use crate::records::product;

/// What a piece's vectors leave beside the parsed values.
#[derive(Default)]
pub struct Decoded {
    /// The values, if they come from base64.
    pub bytes: Vec<u8>,
    /// Each record's sizes, if they vary.
    pub shapes: Vec<i64>,
}

/// The values of a cell without the outer brackets, and its shape if it has several axes.
fn unpacked(cell: &[u8], spelling: Spelling) -> Result<(&[u8], Option<Vec<usize>>)> {
    let fault = |cause: &str| Error::corrupt(format!("{} {cause}", quoted(cell)));
    if spelling == Spelling::List {
        return Ok((cell, None));
    }
    let list =
        bracketed(cell).ok_or_else(|| fault("is no list in brackets, as those above it are"))?;
    let inner = &list[1..list.len() - 1];
    if memchr::memchr2(b'[', b']', inner).is_none() {
        return Ok((inner, None));
    }
    Ok((inner, Some(nested_shape(list).ok_or_else(|| fault("has lists of uneven length"))?)))
}

/// Appends the values of `dtype` that a cell has in base64, and counts them.
fn append_base64(cell: &[u8], dtype: Dtype, bytes: &mut Vec<u8>) -> Result<usize> {
    let before = bytes.len();
    STANDARD_PAD_INDIFFERENT
        .decode_vec(base64_of(cell), bytes)
        .map_err(|cause| Error::corrupt(format!("{} is not base64: {cause}", quoted(cell))))?;
    let len = bytes.len() - before;
    if !len.is_multiple_of(dtype.size()) {
        let cause = format!(
            "the base64 has {}, which are no whole number of {dtype}",
            counted(len, "byte")
        );
        return Err(Error::corrupt(cause).with_hint("name the values' type with --bytes-as"));
    }
    Ok(len / dtype.size())
}

/// The shape of the vector in a cell, unless that is missing or unsound.
pub fn shape_of(cell: &[u8], spelling: Spelling, stored: Dtype) -> Option<Vec<usize>> {
    match spelling {
        _ if is_missing(cell) => None,
        Spelling::Base64 => {
            append_base64(cell, stored, &mut Vec::new()).ok().map(|count| vec![count])
        }
        _ => unpacked(cell, spelling)
            .ok()
            .map(|(inner, shape)| shape.unwrap_or_else(|| vec![items(inner).count()])),
    }
}

impl RowParser<'_> {
    /// Adds the values of a list, and counts them.
    fn list(
        &mut self,
        line: &[u8],
        column: usize,
        field: &Field,
        inner: &[u8],
    ) -> Result<usize, Fault> {
        let before = self.values.len();
        let has_commas = memchr::memchr(b',', inner).is_some();
        let separator = has_commas.then_some(b',');
        let layout = Layout { separator, point: b'.', width: None, closing: false };
        let needs_tokens = self.dialect.markers.has_numbers();
        if !needs_tokens && self.values.push_lines(inner, &layout).bytes == inner.len() {
            return Ok(self.values.len() - before);
        }
        // NumPy wraps its lines, and lists may be nested.
        self.values.truncate(before);
        let blank = |&byte: &u8| if matches!(byte, b',' | b'[' | b']') { b' ' } else { byte };
        let blanked: Vec<_> = inner.iter().map(blank).collect();
        let layout = Layout { separator: None, ..layout };
        if needs_tokens || self.values.push_lines(&blanked, &layout).bytes < blanked.len() {
            self.values.truncate(before);
            for item in items(inner) {
                // A list of NumPy's scalars prints each as `np.float32(0.5)`.
                let number = item.split(|byte| b"()".contains(byte)).nth(1);
                let text = number.filter(|_| is_wrapped(item)).unwrap_or(item);
                self.value(line, column, &Field { text, ..*field })?;
            }
        }
        let count = self.values.len() - before;
        let commas = memchr::memchr_iter(b',', inner).count();
        if has_commas && commas + 1 != count + usize::from(inner.trim_ascii_end().ends_with(b",")) {
            let cause = format!(
                "{} has {} for {}",
                quoted(field.text),
                counted(commas, "comma"),
                counted(count, "value")
            );
            return Err(Error::corrupt(cause).at(self.place(Some(field.start))).into());
        }
        Ok(count)
    }

    /// Adds a cell's values, and gives their shape.
    fn cell(
        &mut self,
        vectors: &Vectors,
        line: &[u8],
        column: usize,
        field: &Field,
    ) -> Result<Vec<usize>, Fault> {
        let place = self.place(Some(field.start));
        let cell = field.text.trim_ascii();
        if let (true, Some(shape), None) = (is_missing(cell), &vectors.shape, vectors.stored) {
            require_room(product(shape).saturating_mul(16).saturating_add(8 * self.values.len()))?;
            (0..product(shape)).try_for_each(|_| self.value(line, column, field))?;
            return Ok(shape.clone());
        }
        if let Some(dtype) = vectors.stored {
            let count = append_base64(cell, dtype, &mut self.decoded.bytes);
            return Ok(vec![count.map_err(|error| error.at(place))?]);
        }
        let (inner, shape) = unpacked(cell, vectors.spelling).map_err(|error| error.at(place))?;
        let count = self.list(line, column, field, inner)?;
        Ok(shape.unwrap_or_else(|| vec![count]))
    }

    /// Adds the record that is in the `field` of this `column`.
    pub fn vector(
        &mut self,
        vectors: &Vectors,
        line: &[u8],
        column: usize,
        field: &Field,
    ) -> Result<(), Fault> {
        let before = self.decoded.bytes.len();
        let added = self.cell(vectors, line, column, field).and_then(|own| {
            let error = match &vectors.shape {
                Some(shape) if *shape == own => return Ok(()),
                None if own.len() == vectors.rank => {
                    self.decoded.shapes.extend(own.iter().map(|&size| size as i64));
                    return Ok(());
                }
                Some(shape) => Error::corrupt(format!(
                    "this cell has the shape {}, but those at the top have {}",
                    tuple(&own),
                    tuple(shape)
                ))
                .with_hint("use [--shape -1] to read all values as one list"),
                None => Error::corrupt(format!(
                    "this cell has the shape {}, but those at the top have another number of axes",
                    tuple(&own)
                )),
            };
            Err(Fault::stray("shape", 0, error.at(self.place(Some(field.start)))))
        });
        added.inspect_err(|_| self.decoded.bytes.truncate(before))
    }
}
