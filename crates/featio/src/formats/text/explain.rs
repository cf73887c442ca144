//! Why a line was refused, and what would help.

use featio_numbers::Refusal;

use super::contents::{Contents, survey};
use super::dialect::Dialect;
use super::faults::Fault;
use super::fields::is_comment_line;
use super::head::{HEAD, rows};
use super::tokens::*;
use crate::base::error::Error;
use crate::base::phrase::Phrase;
use crate::base::wording::{counted, listed, quoted};

const WIDER: &str = "choose a --dtype that holds it";
const ABOVE: &str = "for a header, a title or a row of units, --header or --skip-rows";

/// A way to write a number that featio does not read.
struct Misspelling {
    applies: fn(&[u8]) -> bool,
    cause: &'static str,
    hint: &'static str,
}

const MISSPELLINGS: &[Misspelling] = &[
    Misspelling {
        applies: is_complex,
        cause: "is a complex number",
        hint: "save the real and imaginary parts as two columns, or choose others with --columns",
    },
    Misspelling {
        applies: is_repeat,
        cause: "is a Fortran repeat count",
        hint: "write the file with an explicit format, so that each value is spelt out",
    },
    Misspelling {
        applies: is_elision,
        cause: "stands for values that were elided in printing",
        hint: "save the array instead, as with numpy.savetxt",
    },
    Misspelling {
        applies: is_wrapped,
        cause: "is a number within the name of its type",
        hint: "print plain numbers, as an array's tolist() gives them",
    },
    Misspelling {
        applies: is_spreadsheet_error,
        cause: "is a spreadsheet's error, not a number",
        hint: "to read it as NaN, name it with --missing",
    },
    Misspelling {
        applies: |token| token.starts_with(b"###"),
        cause: "is a spreadsheet's cell that was too narrow for its number",
        hint: "widen the column and save the sheet again",
    },
    Misspelling {
        applies: |token| token == b"*",
        cause: "is not a number: MATLAB prints it after a scale factor, and Fortran for an overflow",
        hint: "save the array instead of printing it; to read it as NaN, name it with --missing",
    },
    Misspelling {
        applies: |token| !token.is_empty() && token.iter().all(|&byte| byte == b'*'),
        cause: "is a number that overflowed its Fortran format",
        hint: "to read it as NaN, name it with --missing",
    },
    Misspelling {
        applies: |token| is_two_numbers(token) && memchr::memchr_iter(b'.', token).count() > 1,
        cause: "is two numbers that have run together",
        hint: "write the file with wider columns",
    },
    Misspelling {
        applies: |token| matches!(token, [b'\'', inner @ .., b'\''] if is_any_number(inner)),
        cause: "is a number in single quotes",
        hint: "save it without them, or use --label-column if it is a label",
    },
];

/// What is wrong with a token, if the token alone shows it.
pub fn misspelling(token: &[u8]) -> Option<Fault> {
    let found = MISSPELLINGS.iter().find(|misspelling| (misspelling.applies)(token))?;
    Some(Fault::general(found.cause, 0, about(token, found.cause).with_hint(found.hint)))
}

fn about(token: &[u8], cause: &str) -> Error {
    Error::corrupt(format!("{} {cause}", quoted(token)))
}

/// For a token above the first row.
pub fn not_a_value(token: &[u8]) -> Error {
    let plain = || about(token, "is not a number").with_hint(ABOVE);
    misspelling(token).map_or_else(plain, |fault| fault.error)
}

pub fn unclosed_quote(column: usize) -> Error {
    Error::corrupt(format!("the quote in column {column} has no partner")).with_hint(
        "the file may be cut short; a line break within quotes needs a separator such as a comma",
    )
}

/// Numbers of columns as `--columns` takes them, such as `0,2:5`.
fn as_ranges(columns: &[usize]) -> String {
    let range = |run: &[usize]| match run {
        [first, .., last] => format!("{first}:{}", last + 1),
        _ => run[0].to_string(),
    };
    columns.chunk_by(|a, b| a + 1 == *b).map(range).collect::<Vec<_>>().join(",")
}

/// A line that is being read, as far as messages depend on it.
pub struct BadLine<'a> {
    pub dialect: &'a Dialect,
    pub text: &'a [u8],
    pub is_first: bool,
}

impl BadLine<'_> {
    /// A cause that spoils the line's fields, so that no single one is to blame.
    fn split_wrongly(&self) -> Option<Fault> {
        let splitter = self.dialect.splitter;
        if let Some((column, _)) = splitter.separator.and(splitter.stray_quote(self.text)) {
            return Some(Fault::general("open quote", 0, unclosed_quote(column)));
        }
        let open = memchr::memchr(b'(', self.text)?;
        let len = memchr::memchr(b')', &self.text[open..])? + 1;
        misspelling(Some(&self.text[open..open + len]).filter(|pair| is_complex(pair))?)
    }

    /// MATLAB prints `1 + 2i`, of which the sign is the first token to fail.
    fn spaced_complex(&self, token: &[u8]) -> Option<Fault> {
        let mut parts = self.text.split(u8::is_ascii_whitespace);
        misspelling(parts.find(|part| token == b"+" && is_complex(part))?)
    }

    /// `column` is the token's position among the line's fields.
    pub fn refused(&self, token: &[u8], refusal: Refusal, column: usize) -> Fault {
        let dtype = self.dialect.dtype;
        let general = |name, cause: &str, hint: &'static str| {
            Fault::general(name, 0, about(token, cause).with_hint(hint))
        };
        match refusal {
            Refusal::Fraction | Refusal::NotFinite => {
                general("fraction", &format!("is not a whole number, so it is no {dtype}"), WIDER)
            }
            Refusal::OutOfRange => general("range", &format!("is out of range for {dtype}"), WIDER),
            _ if self.dialect.literal.is_some() => about(token, "is not a number").into(),
            _ if is_missing(token) || self.dialect.markers.contains(token) => general(
                "missing",
                &format!("is a missing value, and {dtype} has no NaN"),
                "choose a float --dtype",
            ),
            _ if is_number(token, b',') => general(
                "comma",
                "has a comma, but the numbers above it have none",
                "use --decimal-comma if that is the file's only decimal mark",
            ),
            _ if is_number(token, b'.') => Fault::general(
                "point",
                0,
                about(token, "has a point, but the file has decimal commas"),
            ),
            _ => misspelling(token)
                .or_else(|| self.spaced_complex(token))
                .or_else(|| self.split_wrongly())
                .unwrap_or_else(|| self.word(token, column)),
        }
    }

    fn word(&self, token: &[u8], column: usize) -> Fault {
        let name = self.dialect.landmarks.names.get(column);
        let cause = match token {
            _ if is_typeset(token) => {
                "is not a plain number: it has a thousands separator or another mark"
            }
            _ if name.is_some_and(|name| name.as_bytes() == token) => {
                "is not a number: the header is repeated here"
            }
            _ if !token.is_ascii() => "is not a number: it has characters outside ASCII",
            _ => "is not a number",
        };
        let error = about(token, cause);
        if self.contents().get(column).is_some_and(Contents::is_only_words) {
            return Fault::general("words", column, error.with_hint(self.for_all_words(column)));
        }
        let groups = token.split(|&byte| byte == b',').skip(1);
        let is_vector = is_typeset(token)
            && groups.clone().count() > 1
            && groups.clone().any(|own| own.len() != 3);
        let error = match token {
            _ if is_vector => error.with_hint(phrase!(
                "if each cell is a vector, read them with [--columns {}]",
                column
            )),
            _ if self.is_first => error.with_hint(
                Phrase::from(ABOVE)
                    .then("; for a missing value, --missing; ")
                    .then(self.for_words(column)),
            ),
            _ if starts_like_number(token) => error.with_hint(self.for_words(column)),
            _ => error.with_hint(self.for_words(column).then(
                "; for a missing value, --missing; for lines below the table, --skip-footer",
            )),
        };
        Fault::stray("token", column, error)
    }

    /// For a token such as `2019D2`.
    pub fn code(&self, token: &[u8], column: usize) -> Fault {
        let cause =
            format!("{} may be a code, or a number as Fortran or Java reads it", quoted(token));
        let mut hint = self.for_words(column);
        hint = hint.then(match self.dialect.width() {
            Some(width) => phrase!("; if it is a number, use [--shape -1,{}]", width),
            None => phrase!("; if it is a number, use [--shape -1]"),
        });
        Fault::general("code", column, Error::ambiguous(cause).with_hint(hint))
    }

    /// The contents of the first columns of some rows.
    fn survey<'t>(&self, rows: impl Iterator<Item = &'t [u8]>) -> Vec<Contents> {
        let Dialect { fields, splitter, markers, .. } = self.dialect;
        survey(rows, *splitter, &Vec::from_iter(0..fields.unwrap_or(0).min(HEAD)), markers)
    }

    /// What the columns hold at the top of the file.
    fn contents(&self) -> &[Contents] {
        let Dialect { landmarks, splitter, .. } = self.dialect;
        let top = rows(&landmarks.rows, *splitter).map(|row| row.text);
        landmarks.contents.get_or_init(|| self.survey(top.filter(|row| !is_comment_line(row))))
    }

    /// Names this column and all others that have words here or at the top, and how to do without.
    fn for_words(&self, column: usize) -> Phrase {
        let here = self.survey(std::iter::once(self.text));
        let has_words = |&at: &usize| {
            let is_so = |all: &[Contents]| all.get(at).is_some_and(|own| own.has_words);
            at == column || is_so(self.contents()) || is_so(&here)
        };
        let (words, numbers): (Vec<_>, Vec<_>) =
            self.dialect.value_columns().take(HEAD + 1).partition(has_words);
        let named = |&at: &usize| match self.dialect.landmarks.names.get(at) {
            Some(name) => format!("{at} ({})", quoted(name.as_bytes())),
            None => at.to_string(),
        };
        let hint = match &words[..] {
            [] | [_] => phrase!("if column {} holds words", named(&column)),
            all => phrase!("if the columns {} hold words", listed(all.iter().map(named), 100)),
        };
        hint.then(match numbers.is_empty() || words.len() + numbers.len() > HEAD {
            true => phrase!(", use --label-column or --columns"),
            false => phrase!(", use --label-column or [--columns {}]", as_ranges(&numbers)),
        })
    }

    /// For a column that has words in all of the first rows.
    fn for_all_words(&self, column: usize) -> Phrase {
        let Dialect { landmarks, splitter, .. } = self.dialect;
        let hint = self.for_words(column);
        match splitter.separator {
            _ if !landmarks.names.is_empty() => hint,
            None if column == 0 => hint.then("; for word vectors, [--from word2vec]"),
            _ => hint.then("; if the first row names the columns, --header"),
        }
    }

    pub fn wrong_length(&self, found: usize, expected: usize) -> Fault {
        let Dialect { landmarks, splitter, literal, .. } = self.dialect;
        let fields = counted(found, "field");
        let first = landmarks.first_line;
        let error =
            Error::corrupt(format!("this row has {fields}, but line {first} has {expected}"));
        if literal.is_some() {
            return error.into();
        }
        let mut hint = Phrase::from(
            "use [--shape -1] if the file is one list, or --skip-rows or --skip-footer for lines \
             above or below the table; else it may be cut short",
        );
        let is_one_number = is_number(self.text.trim_ascii(), b',');
        if splitter.separator == Some(b',') && expected <= 2 && is_one_number {
            hint = Phrase::from("use --decimal-comma if the commas are decimal marks; ").then(hint);
        }
        self.split_wrongly().unwrap_or_else(|| Fault::stray("length", found, error.with_hint(hint)))
    }
}
