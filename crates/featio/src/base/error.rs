//! The one error type.

use std::borrow::Cow;
use std::{fmt, io};

use serde::{Deserialize, Serialize};

use super::phrase::{Phrase, Spelling};
pub use super::warning::Warning;

/// The result of anything in featio that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What a caller can do about an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The data is damaged.
    Corrupt,
    /// The data can be read in more than one way, and an option must say which.
    Ambiguous,
    /// The data has no array, column or file of the name that an option gives.
    NotFound,
    /// The data is sound, but featio or the chosen output cannot hold it.
    Unsupported,
    /// The data is over one of the [`Limits`](crate::Limits).
    Limit,
    /// An option is wrong, whatever the data.
    BadOption,
    /// The operating system refused something.
    Io,
    /// The progress hook asked to stop.
    Interrupted,
}

/// A position in a source. Bytes and records count from 0, lines and columns from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Place {
    /// Offset in the uncompressed source.
    pub byte: Option<u64>,
    /// Index of the record within its file.
    pub record: Option<u64>,
    /// Line of a text file.
    pub line: Option<u64>,
    /// Byte within that line.
    pub column: Option<u64>,
}

impl Place {
    pub(crate) fn byte(byte: u64) -> Self {
        Self { byte: Some(byte), ..Self::default() }
    }

    pub(crate) fn record(record: u64) -> Self {
        Self { record: Some(record), ..Self::default() }
    }

    pub(crate) fn record_at(record: u64, byte: u64) -> Self {
        Self { record: Some(record), ..Self::byte(byte) }
    }

    pub(crate) fn line(line: u64) -> Self {
        Self { line: Some(line), ..Self::default() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.line, self.column, self.record, self.byte) {
            (Some(line), Some(column), ..) => write!(f, "line {line}, column {column}"),
            (Some(line), ..) => write!(f, "line {line}"),
            (_, _, Some(record), Some(byte)) => write!(f, "record {record} (byte {byte})"),
            (_, _, Some(record), None) => write!(f, "record {record}"),
            (_, _, None, Some(byte)) => write!(f, "byte {byte}"),
            _ => Ok(()),
        }
    }
}

/// What went wrong, in which file, where, and what may help.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    file: Option<String>,
    place: Place,
    message: Phrase,
    hint: Option<Phrase>,
    io: Option<(io::ErrorKind, Option<i32>)>,
    /// Whether the file is sound, and the options only fail to say which of its arrays to read.
    is_undecided: bool,
    /// Whether the machine ran out of something, so that the file may well be sound.
    is_of_the_machine: bool,
}

impl Error {
    fn new(kind: ErrorKind, message: impl Into<Phrase>) -> Self {
        let place = Place::default();
        let message = message.into();
        Self(Box::new(Details {
            kind,
            file: None,
            place,
            message,
            hint: None,
            io: None,
            is_undecided: false,
            is_of_the_machine: false,
        }))
    }

    pub(crate) fn corrupt(message: impl Into<Phrase>) -> Self {
        Self::new(ErrorKind::Corrupt, message)
    }

    pub(crate) fn ambiguous(message: impl Into<Phrase>) -> Self {
        Self::new(ErrorKind::Ambiguous, message)
    }

    pub(crate) fn not_found(message: impl Into<Phrase>) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    pub(crate) fn unsupported(message: impl Into<Phrase>) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    pub(crate) fn limit(message: impl Into<Phrase>) -> Self {
        Self::new(ErrorKind::Limit, message)
    }

    pub(crate) fn option(message: impl Into<Phrase>) -> Self {
        Self::new(ErrorKind::BadOption, message)
    }

    pub(crate) fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted")
    }

    pub(crate) fn io(kind: io::ErrorKind, message: impl Into<Phrase>) -> Self {
        let mut error = Self::new(ErrorKind::Io, message);
        error.0.io = Some((kind, None));
        error
    }

    /// Names the file, unless a more exact name is there already.
    pub(crate) fn in_file(mut self, file: impl fmt::Display) -> Self {
        if self.0.kind != ErrorKind::Interrupted {
            self.0.file.get_or_insert_with(|| file.to_string());
        }
        self
    }

    /// Names the file, in place of any other.
    pub(crate) fn about(mut self, file: impl fmt::Display) -> Self {
        // Trouble with the temporary folder goes on naming that folder.
        self.0.file.take_if(|_| !self.0.is_of_the_machine);
        self.in_file(file)
    }

    /// Names the array of a container that the error is about.
    pub(crate) fn within(mut self, array: &str) -> Self {
        let is_about_data = !matches!(self.0.kind, ErrorKind::Io | ErrorKind::Interrupted);
        if is_about_data && !array.is_empty() {
            self.0.message = Phrase::from(format!("\"{array}\": ")).then(self.cause());
        }
        self
    }

    /// Marks an error that no input is to blame for, so that it stops the run and is never skipped.
    pub(crate) fn of_the_machine(mut self) -> Self {
        self.0.is_of_the_machine = true;
        self
    }

    /// Puts `context` before the cause.
    pub(crate) fn after(mut self, context: &'static str) -> Self {
        self.0.message = Phrase::from(context).then(self.cause());
        self
    }

    pub(crate) fn undecided(mut self) -> Self {
        self.0.is_undecided = true;
        self
    }

    /// Whether the file is sound, and the options only fail to say which of its arrays to read.
    pub(crate) fn is_undecided(&self) -> bool {
        self.0.is_undecided
    }

    pub(crate) fn at(mut self, place: Place) -> Self {
        // A place in the input says nothing about trouble with the temporary folder.
        if !(self.0.is_of_the_machine && self.0.kind == ErrorKind::Io) {
            self.0.place = place;
        }
        self
    }

    pub(crate) fn with_hint(mut self, hint: impl Into<Phrase>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// Puts a remedy before the one that it may have.
    pub(crate) fn with_first_hint(mut self, hint: &'static str) -> Self {
        let first = Phrase::from(hint);
        self.0.hint = Some(match self.0.hint.take() {
            Some(other) => first.then(", or ").then(other),
            None => first,
        });
        self
    }

    pub(crate) fn place_mut(&mut self) -> &mut Place {
        &mut self.0.place
    }

    /// Whether one file is to blame, so that work on the others can go on.
    pub(crate) fn is_about_one_file(&self) -> bool {
        !self.stops_the_run() && self.0.kind != ErrorKind::BadOption
    }

    /// Whether the error says nothing about the files or the options, so that no report lists it.
    pub(crate) fn stops_the_run(&self) -> bool {
        self.0.is_of_the_machine || self.0.kind == ErrorKind::Interrupted
    }

    /// The class of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The file it concerns, such as `archive.zip/member`.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// Where in that file.
    pub fn place(&self) -> Place {
        self.0.place
    }

    /// The cause, without file, place or hint.
    pub fn message(&self) -> &str {
        &self.0.message.text
    }

    /// The cause, to be made part of another message.
    pub(crate) fn cause(&self) -> Phrase {
        self.0.message.clone()
    }

    /// The cause with its remedy, for a message that has no hint of its own.
    pub(crate) fn cause_and_hint(&self) -> Phrase {
        match &self.0.hint {
            Some(hint) => self.cause().then(" (").then(hint.clone()).then(")"),
            None => self.cause(),
        }
    }

    /// The same error for another face than the command. `spelling` gets the name of each option
    /// that the error mentions, such as `on-error`, with its value if there is one.
    #[must_use]
    pub fn spelled(&self, spelling: Spelling) -> Self {
        let mut error = self.clone();
        error.0.message = self.0.message.spelled(spelling).into();
        error.0.hint = self.0.hint.as_ref().map(|hint| hint.spelled(spelling).into());
        error
    }

    /// The remedy, where there is one.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_ref().map(|hint| hint.text.as_str())
    }

    /// The kind of the underlying I/O error.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        self.0.io.map(|(kind, _)| kind)
    }

    /// The operating system's error number.
    pub fn os_code(&self) -> Option<i32> {
        self.0.io.and_then(|(_, code)| code)
    }
}

pub(crate) fn write_located(
    f: &mut fmt::Formatter,
    file: Option<&str>,
    place: Place,
    message: &str,
) -> fmt::Result {
    if let Some(file) = file {
        write!(f, "{}: ", printable(file))?;
    }
    if place != Place::default() {
        write!(f, "{place}: ")?;
    }
    f.write_str(&printable(message))
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write_located(f, self.file(), self.place(), self.message())?;
        self.hint().map_or(Ok(()), |hint| write!(f, "\nhint: {}", printable(hint)))
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let error = match error.downcast::<Self>() {
            Ok(ours) => return ours,
            Err(error) => error,
        };
        let mut ours = Self::new(ErrorKind::Io, error.to_string());
        ours.0.io = Some((error.kind(), error.raw_os_error()));
        // On every Unix, 23 and 24 say that the system or the process has too many files open.
        ours.0.is_of_the_machine = (cfg!(unix) && matches!(error.raw_os_error(), Some(23 | 24)))
            || matches!(error.kind(), io::ErrorKind::OutOfMemory | io::ErrorKind::StorageFull);
        ours
    }
}

/// Escapes the characters that would steer a terminal: controls and bidirectional overrides.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(steers) {
        return text.into();
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if steers(c) { escaped.extend(c.escape_default()) } else { escaped.push(c) }
    }
    escaped.into()
}
