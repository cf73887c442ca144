//! The one error type, and the warnings that travel beside results.

use std::borrow::Cow;
use std::{fmt, io};

use serde::Serialize;

/// The result of anything in featio that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What a caller can do about an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The data is damaged or ambiguous.
    Corrupt,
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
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
    message: String,
    hint: Option<String>,
    io: Option<(io::ErrorKind, Option<i32>)>,
}

impl Error {
    fn new(kind: ErrorKind, message: impl ToString) -> Self {
        let (place, message) = (Place::default(), message.to_string());
        Self(Box::new(Details { kind, file: None, place, message, hint: None, io: None }))
    }

    pub(crate) fn corrupt(message: impl ToString) -> Self {
        Self::new(ErrorKind::Corrupt, message)
    }

    pub(crate) fn unsupported(message: impl ToString) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    pub(crate) fn limit(message: impl ToString) -> Self {
        Self::new(ErrorKind::Limit, message)
    }

    pub(crate) fn option(message: impl ToString) -> Self {
        Self::new(ErrorKind::BadOption, message)
    }

    pub(crate) fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted")
    }

    pub(crate) fn io(kind: io::ErrorKind, message: impl ToString) -> Self {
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
        self.0.file = None;
        self.in_file(file)
    }

    pub(crate) fn at(mut self, place: Place) -> Self {
        self.0.place = place;
        self
    }

    pub(crate) fn with_hint(mut self, hint: impl ToString) -> Self {
        self.0.hint = Some(hint.to_string());
        self
    }

    pub(crate) fn place_mut(&mut self) -> &mut Place {
        &mut self.0.place
    }

    /// Whether one file is to blame, so that work on the others can go on.
    pub(crate) fn is_about_one_file(&self) -> bool {
        !matches!(self.0.kind, ErrorKind::BadOption | ErrorKind::Interrupted)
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
        &self.0.message
    }

    /// The remedy, where there is one.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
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
        let mut ours = Self::new(ErrorKind::Io, &error);
        ours.0.io = Some((error.kind(), error.raw_os_error()));
        ours
    }
}

/// Something the caller should hear about, although the work was done.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Warning {
    /// True for a mere remark, such as a title line that was passed over.
    pub note: bool,
    /// The file it concerns.
    pub file: Option<String>,
    /// The first place in that file.
    #[serde(flatten)]
    pub place: Place,
    /// What happened.
    pub message: String,
    /// The records that `--classes` left out, if that is what happened.
    #[serde(skip)]
    pub(crate) left_out: u64,
}

impl Warning {
    pub(crate) fn new(message: impl ToString) -> Self {
        Self {
            note: false,
            file: None,
            place: Place::default(),
            message: message.to_string(),
            left_out: 0,
        }
    }

    pub(crate) fn note(message: impl ToString) -> Self {
        Self { note: true, ..Self::new(message) }
    }

    /// Reports that `what` was left out because of `error`.
    pub(crate) fn skipped(what: &str, error: &Error) -> Self {
        let warning = Self::new(format!("skipped {what}: {}", error.message()));
        Self { file: error.file().map(str::to_owned), ..warning.at(error.place()) }
    }

    pub(crate) fn at(self, place: Place) -> Self {
        Self { place, ..self }
    }

    pub(crate) fn in_file(self, file: impl fmt::Display) -> Self {
        Self { file: Some(file.to_string()), ..self }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write_located(f, self.file.as_deref(), self.place, &self.message)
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
