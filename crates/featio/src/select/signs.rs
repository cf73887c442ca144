//! What the first bytes of a file show, if no format but text knows it.

use crate::format::kit::fields::text::is_number;

/// The bytes that are looked at.
pub const HEAD: usize = 4096;

#[derive(Clone, Copy)]
pub struct Signs {
    pub is_empty: bool,
    /// Whether anything parts words or values. In a dump, bytes that do so are chance.
    pub has_gaps: bool,
    pub is_utf8: bool,
    pub numbers: Numbers,
}

/// How many of the fields below the first line are numbers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Numbers {
    /// As in prose, or they only describe a list of files.
    Few,
    /// Enough for data, but as many as a list of labels or some settings may have.
    Some,
    /// As in a table with a flaw.
    Most,
}

fn is_gap(byte: &u8) -> bool {
    byte.is_ascii_whitespace() || b",;[]".contains(byte)
}

fn fields(text: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    text.split(is_gap).filter(|field| !field.is_empty())
}

impl Numbers {
    fn of(head: &[u8]) -> Self {
        let is_bracketed = matches!(head.trim_ascii_start(), [b'{' | b'[', ..]);
        let first_line = memchr::memchr(b'\n', head).unwrap_or(head.len());
        let body = if is_bracketed { head } else { &head[first_line..] };
        let is_path =
            |field: &[u8]| field.iter().any(|byte| b"./\\".contains(byte)) && !is_number(field);
        let first_fields = body.split(|&byte| byte == b'\n').filter_map(|line| fields(line).next());
        let is_list_of_files =
            2 * first_fields.clone().filter(|own| is_path(own)).count() > first_fields.count();
        let numbers = fields(body).filter(|field| is_number(field)).count();
        match fields(body).count() {
            _ if numbers == 0 || is_list_of_files => Self::Few,
            // What is in brackets is settings or source code more often than it is features.
            all if 2 * numbers > all && is_bracketed => Self::Some,
            all if 2 * numbers > all => Self::Most,
            all if 3 * numbers >= all && !is_bracketed => Self::Some,
            _ => Self::Few,
        }
    }
}

impl Signs {
    pub fn of(head: &[u8]) -> Self {
        // The last letter may be cut.
        let is_cut = |error: std::str::Utf8Error| error.error_len().is_none() && head.len() == HEAD;
        Self {
            is_empty: head.is_empty(),
            has_gaps: head.iter().any(is_gap),
            is_utf8: str::from_utf8(head).err().is_none_or(is_cut),
            numbers: Numbers::of(head),
        }
    }
}
