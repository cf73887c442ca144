//! Scripts, which say where the object of each key is. A line is a key, white space and a place:
//!
//! | Place | Meaning |
//! | --- | --- |
//! | `feats.ark:123` | the object at that byte |
//! | `a.mat` | a lone object |
//! | either, then `[0:9]` or `[0:9,0:12]` | these rows, and these columns, with both ends included |
//! | `gunzip -c a.gz \|` | the output of a command, which featio never runs |

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::PathBuf;

use super::archive::{self, split_key};
use super::files::{Files, Gathering, NamedFile};
use super::object::{BINARY_MARK, Form, Object, foreign};
use super::{Table, blame};
use crate::base::error::{Error, Place, Result};
use crate::base::limits::Limits;
use crate::base::memory::MemoryBudget;
use crate::base::names::escaped;
use crate::base::options::ReadOptions;
use crate::base::paths::split_extension;
use crate::base::wording::quoted;
use crate::format::Probe;
use crate::format::kit::fields::text::{Line, Lines, is_number, split_token, tokens, whole_number};
use crate::format::kit::fields::window::Window;
use crate::format::kit::lines::first_line;
use crate::source::{Entry, FileFinder, Region};

pub const EXTENSION: &str = "scp";
/// Kaldi lets a range of rows reach this far past the last, as times are rounded to frames.
const ROW_SLACK: usize = 3;

/// In a folder, a script repeats the archives beside it.
pub fn is_index(name: &str) -> bool {
    split_extension(name).1.eq_ignore_ascii_case(EXTENSION)
}

/// Under another name, a script is recognised only if the user names it, for the same reason.
pub fn is_evident(probe: &Probe) -> bool {
    let leads_into_archive = |line: Line| {
        let place = Location::parse(split_token(line.text).1.trim_ascii());
        place.offset > 0 && split_extension(&escaped(place.path)).1 == archive::EXTENSION
    };
    let mut lines = Lines::of_probe(probe).take(100).peekable();
    probe.is_trusted && lines.peek().is_some() && lines.all(leads_into_archive)
}

/// Whether the first key is followed by a place instead of an object.
pub fn is_script(head: &[u8], extension: &str) -> bool {
    let (key, rest) = split_key(head);
    let (next, _) = split_token(&rest[..first_line(rest).0]);
    let is_object = next.starts_with(BINARY_MARK) || next.starts_with(b"[") || key == b"[";
    let is_named = |own: &str| extension.eq_ignore_ascii_case(own);
    let could_be_place = !next.is_empty() && !is_number(next) && foreign(next).is_none();
    !is_object && (is_named(EXTENSION) || (could_be_place && !is_named(archive::EXTENSION)))
}

/// The parts of a place.
struct Location<'a> {
    path: &'a [u8],
    offset: u64,
    /// What stands between the brackets.
    ranges: Option<&'a [u8]>,
}

/// What stands before and after the last `mark`.
fn split_at_last(text: &[u8], mark: u8) -> Option<(&[u8], &[u8])> {
    text.iter().rposition(|&byte| byte == mark).map(|at| (&text[..at], &text[at + 1..]))
}

impl<'a> Location<'a> {
    fn parse(place: &'a [u8]) -> Self {
        let sliced = place.strip_suffix(b"]").and_then(|rest| split_at_last(rest, b'['));
        let file = sliced.map_or(place, |(file, _)| file);
        let with_offset = split_at_last(file, b':')
            .and_then(|(path, offset)| Some((path, whole_number(offset)? as u64)));
        let (path, offset) = with_offset.unwrap_or((file, 0));
        Self { path, offset, ranges: sliced.map(|(_, ranges)| ranges) }
    }

    /// The key and the place of a line.
    fn of_line(line: Line<'a>, limits: &Limits) -> Result<(&'a [u8], Self)> {
        let (key, place) = split_token(line.text);
        let place = place.trim_ascii();
        let location = Self::parse(place);
        let error = match location.path {
            [] => Error::corrupt("the line does not have a key and a place")
                .with_hint("read a plain list of files with --files-from"),
            // Within a path, the byte of `|` may be half of a character in GBK or Shift JIS.
            b"-" | [b'|', ..] | [.., b'|'] => Error::unsupported(format!(
                "{} is a shell pipe, and featio never runs a command",
                quoted(place)
            ))
            .with_hint("have Kaldi write an archive, as with copy-feats, and read that"),
            _ => match limits.check_token(key.len().max(place.len())) {
                Ok(()) => return Ok((key, location)),
                Err(error) => error,
            },
        };
        Err(error.at(line.place()))
    }
}

/// The range that `first:last` or `:` means along an axis of `size`.
fn range(text: &str, size: usize, slack: usize) -> Option<Range<usize>> {
    if text == ":" {
        return Some(0..size);
    }
    let (first, last) = text.split_once(':')?;
    let first = whole_number(first.as_bytes())?;
    let last = whole_number(last.as_bytes())?;
    (first <= last && first < size && last < size + slack).then(|| first..size.min(last + 1))
}

/// The rows and the columns that the text between the brackets picks.
fn part(ranges: &str, object: &Object) -> Result<(Range<usize>, Range<usize>)> {
    let Object { rows, columns, .. } = *object;
    let part = match ranges.split_once(',') {
        None if object.is_vector => Some(0..1).zip(range(ranges, columns, ROW_SLACK)),
        None => range(ranges, rows, ROW_SLACK).zip(Some(0..columns)),
        Some(_) if object.is_vector => None,
        Some((down, across)) => range(down, rows, ROW_SLACK).zip(range(across, columns, 0)),
    };
    part.ok_or_else(|| {
        Error::corrupt(format!("[{ranges}] is no part of {rows} by {columns} values"))
    })
}

fn filled_lines(text: &[u8]) -> impl Iterator<Item = Line<'_>> {
    Lines::from_top(text).filter(|line| !line.text.trim_ascii().is_empty())
}

/// The files on disk that `entry` names, if it is a script. Bad lines are passed over.
pub fn named_files(entry: &Entry, options: &ReadOptions) -> Result<Vec<PathBuf>> {
    let limits = &options.limits;
    if !entry.inspect(limits, |top| Ok(is_script(top.peek(Probe::HEAD)?, entry.extension())))? {
        return Ok(Vec::new());
    }
    entry.keep();
    let text = entry.open(limits)?.rest_with_progress(options)?.read()?;
    let finder = FileFinder::new(entry, options)?;
    let mut budget = MemoryBudget::new(*limits);
    let mut seen = HashSet::new();
    let mut files = Vec::new();
    for (_, place) in filled_lines(&text).filter_map(|line| Location::of_line(line, limits).ok()) {
        if seen.insert(place.path) {
            options.report(0, 0)?;
            budget.charge(100 + place.path.len())?;
            let found = finder.find(place.path).ok();
            files.extend(found.and_then(|(file, _)| file.plain_path().map(PathBuf::from)));
        }
    }
    Ok(files)
}

/// Whether nothing but a key stands between the start of a line and `offset`.
fn follows_key(window: &mut Window, offset: u64) -> Result<bool> {
    const LONGEST_KEY: u64 = 1 << 10;
    let start = offset.saturating_sub(LONGEST_KEY);
    let before = window.at(start, (offset - start) as usize)?;
    let line = before.rsplit(|byte| b"\n\r".contains(byte)).next().unwrap_or_default();
    Ok(tokens(line).count() == 1 && window.at(offset - 1, 2)?.iter().any(u8::is_ascii_whitespace))
}

/// The object at `offset` of a named file.
fn object_at(files: &mut Files, file: &NamedFile, offset: u64, limits: &Limits) -> Result<Object> {
    let window = files.window(Some(file))?;
    let object = Object::at(window, offset, limits)?;
    // Whatever is no other object passes for a line of integers.
    if object.form == Form::TextIntegers
        && !(file.has_text_integers && follows_key(window, offset)?)
    {
        return Err(Error::corrupt("no object starts here").at(Place::byte(offset)));
    }
    Ok(object)
}

/// Lists the entries, and gives the files that hold them.
pub fn list(script: Region, table: &mut Table) -> Result<Files> {
    let limits = &table.context.options.limits;
    limits.check_memory(script.len())?;
    let text = script.read()?;
    let mut gathering = Gathering::new(table.context)?;
    let mut latest: &[u8] = b"";
    for line in filled_lines(&text) {
        let path = Location::of_line(line, limits)?.1.path;
        if std::mem::replace(&mut latest, path) != path {
            gathering.add(path, line.place())?;
        }
    }
    let (by_path, mut files) = gathering.finish(script);
    // Only reading all of a text object shows its shape, and many lines may take parts of one.
    let mut measured: HashMap<(usize, u64), Object> = HashMap::new();
    for line in filled_lines(&text) {
        let (key, Location { path, offset, ranges }) = Location::of_line(line, limits)?;
        let file = &by_path[path];
        let object = match measured.get(&(file.number, offset)) {
            Some(known) => known.clone(),
            None => object_at(&mut files, file, offset, limits)
                .map_err(|error| blame(error, &escaped(key), Some(file)))?,
        };
        if object.is_text() && measured.insert((file.number, offset), object.clone()).is_none() {
            table.budget.charge(2 * size_of::<Object>())?;
        }
        let entry = table.push(key, line.place(), object)?;
        entry.file = Some(file.clone());
        if let Some(ranges) = ranges {
            let picked = part(&escaped(ranges), &entry.object);
            (entry.rows, entry.columns) = picked.map_err(|error| error.at(line.place()))?;
        }
    }
    Ok(files)
}
