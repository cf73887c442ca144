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
    /// Whether most fields below the first line are numbers, as in a table with a flaw.
    pub is_mostly_numbers: bool,
}

impl Signs {
    pub fn of(head: &[u8]) -> Self {
        let is_gap = |byte: &u8| byte.is_ascii_whitespace() || b",;".contains(byte);
        let body = memchr::memchr(b'\n', head).map_or(&[][..], |end| &head[end..]);
        let fields = body.split(is_gap).filter(|field| !field.is_empty());
        let numbers = fields.clone().filter(|field| is_number(field)).count();
        // A list in brackets is settings or source code more often than it is features.
        let is_bracketed = matches!(head.trim_ascii_start(), [b'{' | b'[', ..]);
        Self {
            is_empty: head.is_empty(),
            has_gaps: head.iter().any(is_gap),
            // The last letter may be cut.
            is_utf8: str::from_utf8(head)
                .err()
                .is_none_or(|error| error.error_len().is_none() && head.len() == HEAD),
            is_mostly_numbers: !is_bracketed && 2 * numbers > fields.count(),
        }
    }
}
