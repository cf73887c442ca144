//! Octave's own text files, in which comments part one variable from the next.
//!
//! ```text
//! # name: A
//! # type: matrix
//! # rows: 1
//! # columns: 2
//!  1 2
//! ```

use std::ops::Range;
use std::str::FromStr;
use std::sync::Arc;

use super::cut;
use super::dialect::Dialect;
use super::encoding::{Words, convert_to_utf8, head_in_utf8, skip_byte_order_mark};
use super::fields::{Splitter, first_line, is_comment_line};
use super::head::{HEAD, lines};
use crate::base::error::{Error, Place, Result};
use crate::base::names::escaped;
use crate::base::options::ReadOptions;
use crate::base::values::Dtype;
use crate::base::wording::counted;
use crate::format::kit::array::{Array, cached};
use crate::format::kit::container::{Container, Item, NameList};
use crate::format::kit::foreign::NameBudget;
use crate::format::kit::lines::line_end;
use crate::format::kit::strided::Strided;
use crate::format::*;
use crate::records::Tally;
use crate::source::{Reader, Region};

pub const FORMAT: Format = Format {
    family: "text",
    takes: &["missing"],
    detect: |probe| {
        Match::sure_if(is_octave(&head_in_utf8(probe.head, probe.options), probe.options))
    },
    reading: Some(Reading::Container(open)),
    parses: true,
    ..Format::named("octave", &[], "Octave's variables as text")
};

/// More bytes than the name of any of Octave's types has.
const LONGEST_KIND: usize = 64;

struct Variable {
    name: String,
    kind: String,
    /// Whether its values are listed one a line, column by column, below a line of sizes.
    has_sizes: bool,
    /// Lines above it.
    lines: u64,
    /// The rows that it is said to have.
    rows: Option<u64>,
    rows_found: u64,
    /// The columns that it is said to have.
    columns: Option<usize>,
    /// The values in its first row.
    columns_found: usize,
    bytes: Range<u64>,
}

/// What follows `# key:`.
fn entry<'a>(line: &'a [u8], key: &str) -> Option<&'a [u8]> {
    let rest = line.strip_prefix(b"# ").or(line.strip_prefix(b"% "))?;
    let value = rest.strip_prefix(key.as_bytes())?.strip_prefix(b":")?;
    Some(value.trim_ascii())
}

fn number<T: FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}

/// Whether the comments at the top begin a variable. Other files have a name and a type too, but
/// then the type is none of Octave's. A user who counts lines to pass over wants plain text.
pub fn is_octave(head: &[u8], options: &ReadOptions) -> bool {
    if options.literal.is_some() || options.skip_rows > 0 || options.skip_footer > 0 {
        return false;
    }
    let kinds = ["matrix", "scalar", "bool", "string", "range", "cell", "struct"];
    let comments = lines(head).take(4).take_while(|line| is_comment_line(line.text));
    comments.clone().zip(comments.skip(1)).any(|(first, second)| {
        let is_known = |kind: &[u8]| kinds.iter().any(|known| kind.ends_with(known.as_bytes()));
        entry(first.text, "name").is_some() && entry(second.text, "type").is_some_and(is_known)
    })
}

impl Variable {
    fn note(&mut self, line: &[u8]) {
        if let Some(kind) = entry(line, "type") {
            self.kind = escaped(&kind[..kind.len().min(LONGEST_KIND)]).into_owned();
        } else if let Some(rows) = entry(line, "rows") {
            self.rows = number(rows);
        } else if let Some(columns) = entry(line, "columns") {
            self.columns = number(columns);
        } else if entry(line, "ndims").is_some() {
            self.has_sizes = true;
        } else if !is_comment_line(line) && !line.trim_ascii().is_empty() {
            if self.rows_found == 0 {
                self.columns_found = Splitter::new(None, None).split(line).count();
            }
            self.rows_found += 1;
        }
    }

    /// Fails unless its lines are its rows.
    fn check(&self) -> Result<()> {
        let kind = &self.kind;
        let plain = kind.trim_start_matches("global ").trim_start_matches("float ");
        let is_table = plain == "matrix" || plain == "bool" || plain.ends_with("scalar");
        let error = if !is_table || self.has_sizes || kind.contains("complex") {
            let axes = if self.has_sizes { " that is listed by columns" } else { "" };
            Error::unsupported(format!("it is Octave's \"{kind}\"{axes}, not a table"))
                .with_hint("save it with Octave's option -v7, or choose another with --key")
        } else if let Some(rows) = self.rows.filter(|&rows| rows != self.rows_found) {
            let found = counted(self.rows_found, "row");
            Error::corrupt(format!("it has {found}, but should have {rows}"))
        } else if let Some(columns) = self.columns
            && self.rows_found > 0
            && columns != self.columns_found
        {
            let found = counted(self.columns_found, "column");
            Error::corrupt(format!("it has {found}, but should have {columns}"))
        } else {
            return Ok(());
        };
        Err(error.at(Place::line(self.lines + 1)))
    }
}

fn variables(all: &Region, words: &Words, options: &ReadOptions) -> Result<Vec<Variable>> {
    let mut reader = Reader::from(all.clone());
    let mut variables = Vec::<Variable>::new();
    let mut budget = NameBudget::new(options);
    let mut lines = 0;
    while !reader.at_end()? {
        options.report(0, 0)?;
        let mut offset = reader.position();
        let end = line_end(&mut reader, HEAD, &options.limits)?;
        let piece = reader.take(end)?.read()?;
        let mut rest = &piece[..];
        while !rest.is_empty() {
            let (len, next) = first_line(rest);
            if let Some(name) = entry(&rest[..len], "name") {
                let name = options.limits.check_token(name.len()).and_then(|()| words.decode(name));
                let name = name.map_err(|error| error.at(Place::line(lines + 1)))?;
                budget.charge(&name)?;
                variables.push(Variable {
                    name: name.into_owned(),
                    kind: String::new(),
                    has_sizes: false,
                    lines,
                    rows: None,
                    rows_found: 0,
                    columns: None,
                    columns_found: 0,
                    bytes: offset..offset,
                });
            }
            offset += next as u64;
            if let Some(variable) = variables.last_mut() {
                variable.note(&rest[..len]);
                variable.bytes.end = offset;
            }
            lines += 1;
            rest = &rest[next..];
        }
    }
    Ok(variables)
}

struct Variables {
    /// The whole file, in UTF-8.
    text: Region,
    names: NameList,
    variables: Vec<Variable>,
    words: Words,
    options: Arc<ReadOptions>,
    piece: usize,
}

fn open(reader: &mut Reader, context: &Context) -> Result<Arc<dyn Container>> {
    let words = convert_to_utf8(reader, context)?;
    skip_byte_order_mark(reader)?;
    open_utf8(reader, words, context)
}

/// Lists the variables of a reader that gives UTF-8.
pub fn open_utf8(
    reader: &mut Reader,
    words: Words,
    context: &Context,
) -> Result<Arc<dyn Container>> {
    let text = reader.rest_with_progress(context.options)?;
    let variables = variables(&text, &words, context.options)?;
    Ok(Arc::new(Variables {
        names: variables.iter().map(|variable| variable.name.clone()).collect(),
        text,
        variables,
        words,
        options: Arc::new(context.options.clone()),
        piece: context.piece,
    }))
}

impl Container for Variables {
    fn names(&self) -> Result<&NameList> {
        Ok(&self.names)
    }

    fn open(&self, name: &str) -> Result<Item> {
        let variable = &self.variables[self.names.position(name)];
        variable.check()?;
        let shape = [variable.rows_found as usize, variable.columns.unwrap_or(1)];
        let mut dialect = Dialect::new(self.words.clone(), &self.options);
        // Octave prints every digit of a double, so a narrower float is cast from that.
        let dtype = Some(dialect.dtype).filter(|asked| !asked.is_float()).unwrap_or(Dtype::F64);
        dialect.dtype = dtype;
        dialect.fields = Some(shape[1]);
        dialect.landmarks.first_line = variable.lines + 1;
        let mut reader = Reader::from(self.text.slice(0, variable.bytes.end));
        reader.take(variable.bytes.start as usize)?;
        let mut cutter = cut::cutter(Arc::new(dialect), variable.lines, self.piece);
        let options = self.options.clone();
        Ok(Item::Numbers(Array::deferred(dtype, &shape, move || {
            let mut tally = Tally::default();
            let values = cached(|keep| {
                while let Some(piece) = cutter(&mut reader)? {
                    options.report(0, 0)?;
                    let chunk = piece.run().map_err(|error| tally.located(error))?;
                    chunk.parts().try_for_each(&mut *keep)?;
                    tally.absorb(&chunk.tally, true);
                }
                Ok(())
            })?;
            Strided::c_order(dtype.into(), &shape).array(values.into())
        })))
    }

    fn is_setting(&self, name: &str) -> bool {
        let kind = |at: usize| self.variables[at].kind.as_str();
        self.names.get_index_of(name).map(kind).is_some_and(|kind| {
            ["scalar", "bool", "string"].iter().any(|lone| kind.ends_with(lone))
        })
    }
}
