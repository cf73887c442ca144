//! Scripts, which say where the object of each key is. A line is a key, white space and a place:
//!
//! | Place | Meaning |
//! | --- | --- |
//! | `feats.ark:123` | the object at that byte |
//! | `a.mat` | a lone object |
//! | either, then `[0:9]` or `[0:9,0:12]` | these rows, and these columns, with both ends included |
//! | `gunzip -c a.gz \|` | the output of a command, which featio never runs |

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::archive::{self, split_key};
use super::object::{BINARY_MARK, Object, foreign};
use super::{Table, blame};
use crate::base::error::{Error, Result};
use crate::base::paths::split_extension;
use crate::base::wording::quoted;
use crate::format::kit::fields::text::{Line, Lines, is_number, split_token, whole_number};
use crate::format::kit::fields::window::Window;
use crate::format::kit::lines::first_line;
use crate::format::{Context, Probe};
use crate::source::{Entry, Region};

pub const EXTENSION: &str = "scp";
const MOST_OPEN: usize = 64;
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
        place.is_some_and(|own| own.offset > 0 && split_extension(own.path).1 == archive::EXTENSION)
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

/// The file that is being read, and some of those that it names.
pub struct Files {
    own: Window,
    entry: Entry,
    neighbours: Arc<crate::source::Neighbours>,
    options: crate::base::options::ReadOptions,
    open: HashMap<Arc<str>, Window>,
}

impl Files {
    pub fn new(own: Region, context: &Context) -> Self {
        Self {
            own: Window::new(own),
            entry: context.entry.clone(),
            neighbours: context.neighbours.clone(),
            options: context.options.clone(),
            open: HashMap::new(),
        }
    }

    pub fn window(&mut self, path: Option<&Arc<str>>) -> Result<&mut Window> {
        let Some(path) = path else { return Ok(&mut self.own) };
        if !self.open.contains_key(path) {
            if self.open.len() == MOST_OPEN {
                self.open.clear();
            }
            let region =
                self.neighbours.open_anywhere(&self.entry, path.as_bytes(), &self.options)?;
            self.open.insert(path.clone(), Window::new(region));
        }
        Ok(self.open.get_mut(path).expect("it was opened above"))
    }
}

/// The parts of a place.
struct Location<'a> {
    path: &'a str,
    offset: u64,
    /// What stands between the brackets.
    ranges: Option<&'a str>,
}

impl<'a> Location<'a> {
    fn parse(place: &'a [u8]) -> Option<Self> {
        let place = str::from_utf8(place).ok().filter(|place| !place.is_empty())?;
        let sliced = place.strip_suffix(']').and_then(|rest| rest.rsplit_once('['));
        let file = sliced.map_or(place, |(file, _)| file);
        let with_offset = file
            .rsplit_once(':')
            .and_then(|(path, offset)| Some((path, whole_number(offset.as_bytes())? as u64)));
        let (path, offset) = with_offset.unwrap_or((file, 0));
        Some(Self { path, offset, ranges: sliced.map(|(_, ranges)| ranges) })
    }

    fn of_line(place: &'a [u8]) -> Result<Self> {
        if place.contains(&b'|') || place == b"-" {
            let cause =
                format!("{} is a shell pipe, and featio never runs a command", quoted(place));
            return Err(Error::unsupported(cause)
                .with_hint("have Kaldi write an archive, as with copy-feats, and read that"));
        }
        Self::parse(place).ok_or_else(|| match place {
            [] => Error::corrupt("the line does not have a key and a place")
                .with_hint("read a plain list of files with --files-from"),
            _ => Error::corrupt(format!("the path {} is not in UTF-8", quoted(place))),
        })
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

pub fn list(file: Region, files: &mut Files, table: &mut Table) -> Result<()> {
    let limits = table.context.options.limits;
    limits.check_memory(file.len())?;
    let text = file.read()?;
    let mut path: Arc<str> = Arc::from("");
    for line in Lines::from_top(&text).filter(|line| !line.text.trim_ascii().is_empty()) {
        let here = |error: Error| error.at(line.place());
        let (key, place) = split_token(line.text);
        let location = Location::of_line(place.trim_ascii()).map_err(here)?;
        if *path != *location.path {
            path = location.path.into();
        }
        let window = files.window(Some(&path)).map_err(here)?;
        let object = Object::at(window, location.offset, &limits)
            .map_err(|error| blame(error, &String::from_utf8_lossy(key), Some(location.path)))?;
        let entry = table.push(key, line.place(), object)?;
        entry.path = Some(path.clone());
        if let Some(ranges) = location.ranges {
            (entry.rows, entry.columns) = part(ranges, &entry.object).map_err(here)?;
        }
    }
    Ok(())
}
