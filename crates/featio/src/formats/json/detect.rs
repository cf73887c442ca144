//! Telling JSON from other text, lines from one document, and data from the settings beside it.

use super::cursor::Cursor;
use super::source::{Source, head_in_utf8};
use crate::base::error::Result;
use crate::format::kit::lines::find_line_end;
use crate::format::{Match, Probe, Standing};
use crate::source::{Reader, base_name};

/// What a file is said to be. Its content has the last word, unless it has just one line.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Document,
    Lines,
}

impl Form {
    pub const fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Document => &["json"],
            Self::Lines => &["jsonl", "ndjson"],
        }
    }
}

/// The form of text that starts with an object or a list of objects. Bare lists of numbers are left
/// to the text reader, and so are rows of numbers below a title in JSON.
fn form_of(head: &[u8]) -> Option<Form> {
    let mut start = Cursor::new(head, 0);
    start.eat(b'[');
    if !(start.eat(b'{') && start.string().is_ok() && start.eat(b':')) {
        return None;
    }
    let mut cursor = Cursor::new(head, 0);
    match cursor.skip().ok().and_then(|_| cursor.peek()) {
        None => Some(Form::Document),
        Some(b'{' | b'[') => Some(Form::Lines),
        Some(_) => None,
    }
}

/// Whether a file may be a server's complaint that a failed download saved under a name such as
/// `a.npy`. Its status code must not be read as data.
fn may_be_complaint(probe: &Probe, form: Form) -> bool {
    let is_named_as_text = ["", "txt", "dat", "csv", "tsv"].contains(&probe.extension);
    form == Form::Document && probe.head.len() < 1024 && !is_named_as_text
}

pub fn rate(probe: &Probe, form: Form) -> Match {
    let head = head_in_utf8(probe.head, probe.options);
    if !matches!(Cursor::new(&head, 0).peek(), Some(b'{' | b'[')) {
        Match::No
    } else if form.extensions().contains(&probe.extension) {
        Match::Sure
    } else if !may_be_complaint(probe, form) && form_of(&head) == Some(form) {
        Match::Fits
    } else {
        Match::No
    }
}

/// The offset of the first byte from `offset` on that is not white space, if there is one.
pub fn next_value(source: &Source, mut offset: u64) -> Result<Option<u64>> {
    while offset < source.bytes.len() {
        let part = source.bytes.slice(offset, 4 << 10).read()?;
        let mut cursor = Cursor::new(&part, offset);
        if cursor.peek().is_some() {
            return Ok(Some(cursor.offset()));
        }
        offset = cursor.offset();
    }
    Ok(None)
}

/// The end of the line at `start`, if that is the first of JSON lines: a whole value that others
/// follow, or that the file's form makes a row.
pub fn first_of_lines(source: &Source, start: u64, form: Form) -> Result<Option<u64>> {
    let mut reader = Reader::from(source.bytes.slice(start, u64::MAX));
    let len = find_line_end(&mut reader, 0, usize::MAX)?.unwrap_or(0) as u64;
    let is_alone = next_value(source, start + len)?.is_none();
    if is_alone && form == Form::Document {
        return Ok(None);
    }
    source.options.limits.check_room(len as usize)?;
    let line = source.bytes.slice(start, len).read()?;
    let mut opening = Cursor::new(&line, 0);
    let is_whole_table = is_alone && opening.eat(b'[') && opening.eat(b'{');
    let mut cursor = Cursor::new(&line, 0);
    let is_row = !is_whole_table && cursor.skip().is_ok() && cursor.peek().is_none();
    Ok(is_row.then_some(start + len))
}

/// What programs call the file in which they save their settings, beside names that end in `config`.
const SETTINGS: [&str; 10] = [
    "args",
    "hparams",
    "info",
    "manifest",
    "meta",
    "metadata",
    "params",
    "settings",
    "tokenizer",
    "zarr",
];

pub fn standing(path: &str) -> Standing {
    let name = base_name(path).to_lowercase();
    let is_settings = |stem: &str| stem.ends_with("config") || SETTINGS.contains(&stem);
    if name.starts_with('.') || name.strip_suffix(".json").is_some_and(is_settings) {
        Standing::Settings
    } else if name.split('.').skip(1).any(|part| Form::Lines.extensions().contains(&part)) {
        Standing::MaybeMetadata
    } else {
        Standing::MaybeSettings
    }
}
