//! Tables that have each record in one cell, as pandas saves a column of lists or arrays.
//!
//! ```text
//! id,embedding
//! a,"[0.5, 0.25]"
//! ```
//!
//! [`find`] looks for such cells at the top, by their [`cell::Spelling`]. The rows are then cut and
//! split like any others, and [`decode`] gives the one cell to the vector parser.

mod cell;
mod decode;
mod find;

use self::cell::Spelling;
pub use self::decode::Decoded;
use self::decode::shape_of;
use self::find::{Found, Outcome, find};
use super::head::{HEAD, Head};
use super::header::{Body, Header, is_index_name};
use super::table::Table;
use super::tokens::is_any_number;
use super::top::Top;
use crate::base::error::{Error, Result};
use crate::base::memory::require_room;
use crate::base::options::{Column, ReadOptions};
use crate::base::values::Dtype;
use crate::base::wording::{listed, quoted};
use crate::format::kit::columns::resolve;
use crate::records::{Schema, product};
use crate::source::Reader;

/// The most bytes that are read to see the first vector whole.
const MOST_AT_THE_TOP: usize = 64 << 20;
/// The rows, or else the bytes, that show whether all vectors have one shape.
const SAMPLE_ROWS: usize = 8;
const SAMPLE_BYTES: usize = 4 << 20;
/// A shorter list beside columns of numbers may be a box or some tags instead of the record.
const SURELY_A_RECORD: usize = 8;

/// The column that has the records.
pub struct Vectors {
    spelling: Spelling,
    /// The type of the values in base64.
    stored: Option<Dtype>,
    /// `None` if the first rows differ in it.
    shape: Option<Vec<usize>>,
    rank: usize,
    /// What each cell starts with, such as `[`.
    opening: Vec<u8>,
}

impl Vectors {
    /// `parsed` is the type that text is read as.
    pub fn schema(&self, parsed: Dtype) -> Schema {
        let dtype = self.stored.unwrap_or(parsed);
        self.shape
            .as_ref()
            .map_or(Schema::varying(dtype, self.rank), |own| Schema::fixed(dtype, &own[..]))
    }

    /// Whether a field, which may be cut short, is the start of such a cell and not a later line of one.
    pub fn starts(&self, field: &[u8]) -> bool {
        let text = field.strip_prefix(b"\"").unwrap_or(field);
        match self.spelling {
            Spelling::Brackets => text.starts_with(&self.opening),
            _ => !text.is_empty() && !text.ends_with(b"\""),
        }
    }
}

/// Whether the top of a file shows vectors in cells.
pub fn are_in(head: &[u8], is_complete: bool, options: &ReadOptions) -> bool {
    find(head, is_complete, options).is_some()
}

/// The column to read, or `None` if the table's plain numbers are wanted.
fn choose(found: &Found, names: &[String], head: &Head) -> Result<Option<(usize, Spelling)>> {
    let options = head.options;
    let cells: Vec<_> = found.splitter.split(found.example.text).collect();
    let resolved = |column: &Column| resolve(column, names, cells.len());
    let shown = |at: usize| {
        names.get(at).map_or(at.to_string(), |name| format!("{at} ({})", quoted(name.as_bytes())))
    };
    let refused = |cause: String| Error::ambiguous(cause).at(head.place(&found.example));
    let mut columns = found.columns.clone();
    columns.retain(|(_, own)| options.bytes_as.is_none() || *own == Spelling::Base64);
    if let Some(wanted) = &options.columns {
        let wanted = wanted.iter().map(resolved).collect::<Result<Vec<_>>>()?.concat();
        return match columns.into_iter().find(|(at, _)| wanted.contains(at)) {
            Some((at, _)) if wanted.len() > 1 => {
                Err(refused(format!("column {} has a vector in each cell", shown(at))).with_hint(
                    phrase!(
                        "read it alone with [--columns {}], and take others along with --with",
                        at
                    ),
                ))
            }
            chosen => Ok(chosen),
        };
    }
    let label = options.label_column.as_ref().map(resolved).transpose()?.unwrap_or_default();
    let only_label =
        label.first().copied().filter(|&at| matches!(columns[..], [(only, _)] if only == at));
    let keys =
        options.id_key.iter().chain(&options.fields).map(|key| resolved(&Column::from(&**key)));
    let taken: Vec<_> = keys.flatten().flatten().chain(label).collect();
    let is_free = |at: usize| {
        let is_heading = |name: &String| {
            is_index_name(name.as_bytes(), at) || name.eq_ignore_ascii_case("label")
        };
        !taken.contains(&at) && !names.get(at).is_some_and(is_heading)
    };
    columns.retain(|&(at, _)| is_free(at));
    // With `--bytes-as`, a short word is base64 too.
    let longest = columns.iter().map(|&(at, _)| cells[at].text.len()).max().unwrap_or(0);
    columns.retain(|&(at, own)| own != Spelling::Base64 || cells[at].text.len() >= longest.min(64));
    let numbers: Vec<_> =
        (0..cells.len()).filter(|&at| is_free(at) && is_any_number(cells[at].text)).collect();
    // One number beside the vectors is an id rather than the data that they label.
    if let Some(only) = only_label.filter(|_| numbers.len() < 2) {
        return Err(refused(format!(
            "column {} has a vector in each cell, so it holds the records",
            shown(only)
        ))
        .with_hint("leave --label-column out, or name the columns of values with --columns"));
    }
    let values = |&(at, own): &(usize, Spelling)| match own {
        Spelling::Base64 => usize::MAX,
        _ => {
            shape_of(cells[at].text.trim_ascii(), own, Dtype::U8).map_or(0, |shape| product(&shape))
        }
    };
    let Some(&(widest, spelling)) =
        columns.iter().max_by_key(|own| (values(own), cells[own.0].text.len()))
    else {
        return Ok(None);
    };
    let width = values(&(widest, spelling));
    if spelling == Spelling::Base64 && options.bytes_as.is_none() {
        Ok(Some((widest, spelling)))
    } else if width <= numbers.len() && !numbers.is_empty() && !names.is_empty() {
        Ok(None)
    } else if columns.len() > 1 {
        let all = listed(columns.iter().map(|&(at, _)| shown(at)), 12);
        Err(refused(format!("the columns {all} each have vectors"))
            .with_hint(phrase!("choose one, as with [--columns {}]", widest)))
    } else if width < SURELY_A_RECORD && !numbers.is_empty() && !names.is_empty() {
        let plain = Vec::from_iter(numbers.iter().map(usize::to_string)).join(",");
        Err(refused(format!(
            "the records may be the vectors in column {}, or the numbers beside them",
            shown(widest)
        ))
        .with_hint(phrase!(
            "use [--columns {}] for the first, or [--columns {}] for the second",
            widest,
            plain
        )))
    } else {
        Ok(Some((widest, spelling)))
    }
}

/// Sets the dialect, and returns the bytes above the rows, unless no column of vectors is wanted.
fn settle(top: &mut Top, head: &Head, found: Found) -> Result<Option<usize>> {
    let Found { splitter, header, first, example, .. } = found;
    let options = head.options;
    let body = Body::new(head, splitter, first);
    body.check_room()?;
    let names =
        header.map(|line| Vec::from_iter(splitter.split(line.text).map(|own| own.name(true))));
    let Some((column, spelling)) = choose(&found, names.as_deref().unwrap_or_default(), head)?
    else {
        return Ok(None);
    };
    let stored = options.bytes_as.filter(|_| spelling == Spelling::Base64);
    if spelling == Spelling::Base64 && stored.is_none() {
        return Err(Error::ambiguous(format!(
            "column {column} is base64, which does not state the type of its values"
        ))
        .at(head.place(&example))
        .with_hint(phrase!(
            "name the type, as with [--bytes-as f32] [--columns {}], or choose other columns",
            column
        )));
    }
    let rows = head
        .whole_rows(example, splitter)
        .take_while(|row| splitter.stray_quote(row.text).is_none() || row.start == example.start);
    let cells =
        rows.filter_map(|row| Some(splitter.split(row.text).nth(column)?.text.trim_ascii()));
    let shapes: Vec<_> = cells
        .clone()
        .take(64)
        .filter_map(|cell| shape_of(cell, spelling, stored.unwrap_or(Dtype::U8)))
        .collect();
    let is_one_list = options.shape.as_ref().is_some_and(|shape| shape.len() == 1);
    let shape =
        shapes.first().filter(|first| !is_one_list && shapes.iter().all(|own| own == *first));
    let rank = shapes.first().map_or(1, Vec::len);
    options.limits.check_rank(rank + 1)?;
    let start = cells.clone().next().unwrap_or_default();
    let bracket = start.iter().position(|&byte| byte == b'[').filter(|&at| at < 16).unwrap_or(0);
    let opening = start[..start.len().min(bracket + rank)].to_vec();

    let header = header.zip(names).map(|(line, names)| Header { line, names });
    let table = Table::new(body, header, &found.titles, Some(column))?;
    let taken = top.adopt(&table, false)?;
    top.names = None;
    top.dialect.point = b'.';
    top.dialect.refuses_codes = false;
    top.dialect.vectors = Some(Vectors { spelling, stored, shape: shape.cloned(), rank, opening });
    Ok(Some(taken))
}

/// Finds the dialect and takes the lines above the rows, if the records are in cells.
pub fn sniff(top: &mut Top, reader: &mut Reader, options: &ReadOptions) -> Result<bool> {
    let mut size = HEAD;
    loop {
        let offset = reader.position();
        let text = reader.peek(size)?;
        let is_complete = text.len() < size;
        let lines_above = top.lines;
        let head = Head {
            text,
            is_complete,
            offset,
            lines_above,
            is_flat: false,
            is_in_csv: true,
            options,
        };
        let has_enough = |found: &Found| {
            let rows = head.whole_rows(found.example, found.splitter);
            is_complete || size >= SAMPLE_BYTES || rows.take(SAMPLE_ROWS).count() == SAMPLE_ROWS
        };
        let taken = match find(text, is_complete, options) {
            Some(Outcome::Found(found)) if has_enough(&found) => settle(top, &head, *found)?,
            Some(_) if size < MOST_AT_THE_TOP => {
                options.report(0, 0)?;
                size *= 4;
                require_room(2 * size)?;
                continue;
            }
            _ => None,
        };
        return match taken {
            Some(taken) => reader.take(taken).map(|_| true),
            None if options.bytes_as.is_some() => Err(Error::option(
                "--bytes-as needs a column of base64, and none was found or chosen",
            )),
            None => Ok(false),
        };
    }
}
