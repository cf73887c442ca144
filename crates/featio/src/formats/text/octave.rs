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

use super::encoding::{Words, convert_to_utf8, head_in_utf8, skip_byte_order_mark};
use super::fields::{Splitter, first_line, is_comment_line};
use super::head::{HEAD, lines};
use crate::base::error::{Error, Place, Result};
use crate::base::memory::require_room;
use crate::base::names::escaped;
use crate::base::options::ReadOptions;
use crate::base::values::Dtype;
use crate::base::wording::{counted, listed};
use crate::format::kit::container::ArrayInfo;
use crate::format::kit::foreign::NameBudget;
use crate::format::kit::lines::line_end;
use crate::format::*;
use crate::source::{Reader, Region};

pub const FORMAT: Format = Format {
    family: "text",
    takes: &["key", "missing", "columns", "label-column"],
    detect: |probe| Match::sure_if(is_octave(&head_in_utf8(probe.head, probe.options))),
    reading: Some(Reading::Records(super::scan)),
    list: Some(list),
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
/// then the type is none of Octave's.
pub fn is_octave(head: &[u8]) -> bool {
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
        let Self { name, kind, .. } = self;
        let plain = kind.trim_start_matches("global ").trim_start_matches("float ");
        let is_table = plain == "matrix" || plain == "bool" || plain.ends_with("scalar");
        let error = if !is_table || self.has_sizes || kind.contains("complex") {
            let axes = if self.has_sizes { " that is listed by columns" } else { "" };
            Error::unsupported(format!(
                "the variable {name} is Octave's \"{kind}\"{axes}, not a table"
            ))
            .with_hint("save it with Octave's option -v7, or choose another with --key")
        } else if let Some(rows) = self.rows.filter(|&rows| rows != self.rows_found) {
            let found = counted(self.rows_found, "row");
            Error::corrupt(format!("the variable {name} has {found}, but should have {rows}"))
        } else if let Some(columns) = self.columns
            && self.rows_found > 0
            && columns != self.columns_found
        {
            let found = counted(self.columns_found, "column");
            Error::corrupt(format!("the variable {name} has {found}, but should have {columns}"))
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

fn list(reader: &mut Reader, context: &Context) -> Result<Vec<ArrayInfo>> {
    let dtype = context.options.dtype.unwrap_or(Dtype::F64);
    let describe = |variable: &Variable| {
        let shape = vec![variable.rows_found as usize, variable.columns.unwrap_or(1)];
        match variable.check() {
            Ok(()) => ArrayInfo::numbers(&variable.name, dtype, shape),
            Err(error) => ArrayInfo::unreadable(&variable.name, error.message()),
        }
    };
    let words = convert_to_utf8(reader, context)?;
    skip_byte_order_mark(reader)?;
    let all = reader.rest_with_progress(context.options)?;
    let variables = variables(&all, &words, context.options)?;
    // An entry may hold the reason why its variable is no table.
    require_room(variables.len() * (size_of::<ArrayInfo>() + 256))?;
    Ok(variables.iter().map(describe).collect())
}

/// Confines the reader to the variable that `--key` names, or to the only one. Returns the number
/// of lines above it.
pub fn choose(reader: &mut Reader, words: &Words, options: &ReadOptions) -> Result<u64> {
    let all = reader.rest_with_progress(options)?;
    let variables = variables(&all, words, options)?;
    let is_wanted = |variable: &&Variable| options.key.as_ref().is_none_or(|k| *k == variable.name);
    let wanted: Vec<_> = variables.iter().filter(is_wanted).collect();
    let [variable] = wanted[..] else {
        let names = listed(variables.iter().map(|variable| &variable.name), 12);
        let cause = match &options.key {
            Some(key) if wanted.is_empty() => format!("it has no variable {key}, only {names}"),
            _ => format!("it holds {} of Octave: {names}", counted(variables.len(), "variable")),
        };
        return Err(Error::unsupported(cause).with_hint("choose one with --key").undecided());
    };
    variable.check()?;
    *reader = all.slice(0, variable.bytes.end).into();
    reader.take(variable.bytes.start as usize)?;
    Ok(variable.lines)
}
