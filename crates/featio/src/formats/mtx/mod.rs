//! Matrix Market: one matrix as text.
//!
//! | Line | Content |
//! | --- | --- |
//! | the first | `%%MatrixMarket matrix LAYOUT FIELD SYMMETRY`, in any letter case |
//! | those with `%` | comments |
//! | the next | `rows columns`, and for the layout `coordinate` the number of entries |
//! | the rest, for `array` | the values, column after column |
//! | the rest, for `coordinate` | `row column value` from 1, without the value for the field `pattern` |
//!
//! Unless the symmetry is `general`, only one triangle is stored. Some writers store both all the same,
//! and the format's name then says what to make of that.

mod clean;
mod encode;
mod entries;
mod parts;
#[cfg(test)]
mod tests;

use serde_json::json;

use self::parts::Parts;
use crate::base::error::{Error, Place, Result};
use crate::base::wording::{listed, quoted, tuple};
use crate::format::kit::array::Array;
use crate::format::kit::fields::text::{Line, Lines, tokens, whole_number};
use crate::format::*;
use crate::records::{Header, meta};
use crate::source::Reader;

pub const FORMATS: &[Format] = &[
    Format {
        takes: &["decimals"],
        detect,
        reading: Some(Reading::Array(|reader, context| open(reader, context, Twins::Refused))),
        destination: Some(Destination::Stream(encode::begin)),
        holds_sparse: true,
        ..matrix_market("mtx", EXTENSIONS, "Matrix Market, dense or sparse")
    },
    Format {
        reading: Some(Reading::Array(|reader, context| open(reader, context, Twins::AsListed))),
        ..matrix_market("mtx-listed", &[], "the same, symmetric with both triangles listed")
    },
    Format {
        reading: Some(Reading::Array(|reader, context| open(reader, context, Twins::Summed))),
        ..matrix_market("mtx-summed", &[], "the same, adding the two triangles as SciPy does")
    },
];

const fn matrix_market(
    name: &'static str,
    extensions: &'static [&'static str],
    about: &'static str,
) -> Format {
    Format { family: "mtx", parses: true, expands: true, ..Format::named(name, extensions, about) }
}

/// What becomes of two entries of a symmetric matrix that are each other's mirror images.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Twins {
    Refused,
    /// Neither is mirrored.
    AsListed,
    /// Each is mirrored, and so added to the other.
    Summed,
}

const EXTENSIONS: &[&str] = &["mtx", "mm"];
const LAYOUTS: &[&str] = &["coordinate", "array"];
const FIELDS: &[&str] = &["real", "double", "integer", "unsigned-integer", "pattern", "complex"];
const SYMMETRIES: &[&str] = &["general", "symmetric", "skew-symmetric", "hermitian"];

/// The words of the first line.
#[derive(Clone, Copy)]
struct Banner {
    layout: &'static str,
    field: &'static str,
    symmetry: &'static str,
}

/// Some programs write one percent sign instead of two.
/// The mark alone decides. As plain text, a file with a damaged banner would give its triplets.
fn is_banner(line: &[u8]) -> bool {
    let marks: [&[u8]; 2] = [b"%%MatrixMarket", b"%MatrixMarket"];
    let first = tokens(line).next().unwrap_or_default();
    marks
        .iter()
        .any(|mark| first.get(..mark.len()).is_some_and(|own| own.eq_ignore_ascii_case(mark)))
}

fn detect(probe: &Probe) -> Match {
    let mut filled = Lines::from_top(probe.head).filter(|line| tokens(line.text).next().is_some());
    let is_cut = EXTENSIONS.contains(&probe.extension) && b"%%MatrixMarket".starts_with(probe.head);
    Match::sure_if(is_cut || filled.next().is_some_and(|line| is_banner(line.text)))
}

impl Banner {
    fn parse(line: Line) -> Result<Self> {
        if !is_banner(line.text) {
            return Err(Error::corrupt("it does not start with %%MatrixMarket").at(line.place()));
        }
        let mut words = tokens(line.text).skip(1);
        let mut next_among = |known: &[&'static str]| {
            let word = words.next().unwrap_or_default();
            let found = known.iter().find(|own| own.as_bytes().eq_ignore_ascii_case(word));
            found.copied().ok_or_else(|| {
                let known = listed(known, usize::MAX);
                Error::unsupported(format!("the banner has {} instead of {known}", quoted(word)))
                    .at(line.place())
            })
        };
        next_among(&["matrix"])?;
        let layout = next_among(LAYOUTS)?;
        let field = next_among(FIELDS)?;
        let symmetry = next_among(SYMMETRIES)?;
        let refusal = match (layout, field) {
            (_, "complex") => Error::unsupported(
                "the matrix is complex, and featio reads no such numbers from text",
            )
            .with_hint("save it as npy, or as SciPy's npz"),
            ("array", "pattern") => Error::corrupt("a dense array cannot be a pattern"),
            _ => return Ok(Self { layout, field, symmetry }),
        };
        Err(refusal.at(line.place()))
    }

    /// The matrix's shape, and the number of entries that follow the size line.
    fn sizes(self, line: Line) -> Result<([usize; 2], usize)> {
        let sizes: Option<Vec<_>> = tokens(line.text).take(4).map(whole_number).collect();
        let (shape, stated) = match (self.layout, sizes.as_deref()) {
            ("array", Some(&[rows, columns])) => ([rows, columns], None),
            ("coordinate", Some(&[rows, columns, entries])) => ([rows, columns], Some(entries)),
            _ => {
                let third = if self.layout == "array" { "" } else { " entries" };
                let cause = format!("{} is not \"rows columns{third}\"", quoted(line.text));
                return Err(Error::corrupt(cause).at(line.place()));
            }
        };
        if self.symmetry != "general" && shape[0] != shape[1] {
            let cause =
                format!("a {} matrix cannot have the shape {}", self.symmetry, tuple(shape));
            return Err(Error::corrupt(cause).at(line.place()));
        }
        let cells = shape[0].saturating_mul(shape[1]);
        let in_array = match self.symmetry {
            "general" => cells,
            "skew-symmetric" => (cells - shape[0]) / 2,
            _ => cells.saturating_add(shape[0]) / 2,
        };
        Ok((shape, stated.unwrap_or(in_array)))
    }
}

/// No row is complete before the last line, so all entries are read here.
fn open(reader: &mut Reader, context: &Context, twins: Twins) -> Result<Array> {
    let mut parts = Parts::new(context, reader.size().unwrap_or(0));
    parts.read(reader)?;
    let end = Place::byte(reader.position());
    let (banner, entries) = (parts.banner.zip(parts.entries))
        .ok_or_else(|| Error::corrupt("cut short before the line with the sizes").at(end))?;
    if context.options.dtype.is_none() || context.options.dtype_is_implied {
        entries.require_exact()?;
    }
    let mut array = entries.into_array(end, twins)?;
    // The triangle of a dense array is held as entries too.
    array.is_sparse = banner.layout == "coordinate";
    if array.is_sparse {
        array = array.expanding_from(reader.position());
    }
    array.header = Header::with_fields(meta(
        json!({ "layout": banner.layout, "field": banner.field, "symmetry": banner.symmetry }),
    ));
    Ok(array)
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    let of_text = |text: &str, values: [i8; 9]| Sample {
        file: Some(format!("%%MatrixMarket matrix {text}").into_bytes()),
        ..Sample::new("mtx", &[3, 3], values.map(f64::from).to_vec())
    };
    let both = "coordinate real symmetric\n3 3 3\n1 2 4\n3 1 5\n2 1 4\n";
    let named = |format, sample| Sample { format, is_detected: false, ..sample };
    vec![
        named("mtx-listed", of_text(both, [0, 4, 5, 4, 0, 0, 5, 0, 0])),
        named("mtx-summed", of_text(both, [0, 8, 5, 8, 0, 0, 5, 0, 0])),
        Sample::counting::<f64>("mtx", &[3, 2]),
        of_text("array real symmetric\n3 3\n1\n2\n3\n4\n5\n6\n", [1, 2, 3, 2, 4, 5, 3, 5, 6]),
        of_text("array integer skew-symmetric\n3 3\n1\n-2\n3", [0, -1, 2, 1, 0, -3, -2, 3, 0]),
        of_text(
            "coordinate real general\r\n% note\r\n\r\n 3 3 3\r\n3 1 5\r\n1 2 1\r\n1 2 2\r\n",
            [0, 3, 0, 0, 0, 0, 5, 0, 0],
        ),
        of_text("COORDINATE Pattern symmetric\n3 3 2\n1 1\n3 2\n", [1, 0, 0, 0, 0, 1, 0, 1, 0]),
    ]
}
