//! Lines into fields.

use std::borrow::Cow;

use crate::format::kit::cells::needs_guard;
pub use crate::format::kit::cells::{cell, is_blank};
pub use crate::format::kit::lines::first_line;

pub fn is_number(token: &[u8], point: u8) -> bool {
    featio_numbers::parse::<f64>(token, point).is_ok()
}

/// Whether a token is a number as it is set for people to read: with grouped digits, a true minus
/// sign, a unit of money or percent, or brackets for a negative.
pub fn is_typeset(token: &[u8]) -> bool {
    let marks = |c: char| " '()%$,.\u{a0}\u{202f}\u{2009}\u{2212}\u{2019}€£¥".contains(c);
    let digits = String::from_utf8_lossy(&token[..token.len().min(64)]).replace(marks, "");
    token.len() <= 64
        && !token.starts_with(b"'")
        && digits.contains(|c: char| c.is_ascii_digit())
        && is_number(digits.as_bytes(), b'.')
}

pub fn is_missing(token: &[u8]) -> bool {
    ["", "NA", "N/A", "#N/A"].iter().any(|word| token.eq_ignore_ascii_case(word.as_bytes()))
}

/// Whether text starts with what a spreadsheet shows for a failed cell, in any of its languages:
/// `#N/A`, capitals that end in `!` or `?`, or a cell full of `#`.
pub fn is_spreadsheet_error(text: &[u8]) -> bool {
    let Some(rest) = text.strip_prefix(b"#") else { return false };
    let word = rest
        .iter()
        .take_while(|b| b.is_ascii_uppercase() || matches!(b, b'/' | b'0' | b'_'))
        .count();
    let marked = word >= 3 && matches!(rest.get(word), Some(b'!' | b'?'));
    let ends = |at: usize| rest.get(at).is_none_or(|b| !b.is_ascii_alphanumeric());
    let is = |name: &[u8]| {
        rest.get(..name.len()).is_some_and(|r| r.eq_ignore_ascii_case(name)) && ends(name.len())
    };
    marked || is(b"N/A") || is(b"NV") || is(b"GETTING_DATA")
}

pub fn is_comment(text: &[u8]) -> bool {
    text.starts_with(b"#") && !is_spreadsheet_error(text)
}

/// Whether a whole line is a comment.
pub fn is_comment_line(line: &[u8]) -> bool {
    let line = &line[line.iter().take_while(|&&byte| is_blank(byte)).count()..];
    line.starts_with(b"%") || is_comment(line)
}

#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    /// Without the blanks and quotes around it.
    pub text: &'a [u8],
    /// Its offset in the line.
    pub start: usize,
    pub quoted: bool,
}

impl<'a> Field<'a> {
    /// Whether nothing at all stands there, not even quotes.
    pub fn is_bare(&self) -> bool {
        self.text.is_empty() && !self.quoted
    }

    /// The field as a label or a name.
    #[inline]
    pub fn word(&self, separated: bool) -> Cow<'a, str> {
        let guarded = separated && self.text.starts_with(b"'") && needs_guard(&self.text[1..]);
        let text = &self.text[usize::from(guarded)..];
        let word =
            str::from_utf8(text).map_or_else(|_| String::from_utf8_lossy(text), Cow::Borrowed);
        if self.quoted && word.contains('"') { word.replace("\"\"", "\"").into() } else { word }
    }
}

/// How a line splits.
#[derive(Clone, Copy, Debug)]
pub struct Splitter {
    /// `None` for runs of blanks.
    pub separator: Option<u8>,
    pub quote: Option<u8>,
    /// Whether `#` at the start of a token begins a comment.
    pub comments: bool,
    /// The field that is free text, in which `#` is an ordinary character.
    pub label: Option<usize>,
}

impl Splitter {
    pub fn new(separator: Option<u8>, label: Option<usize>) -> Self {
        Self { separator, quote: Some(b'"'), comments: true, label }
    }

    pub fn split<'a>(&self, line: &'a [u8]) -> Fields<'a> {
        self.split_from(line, 0, 0)
    }

    /// The fields from the one of this `index` on, which starts `at` this offset.
    pub fn split_from<'a>(&self, line: &'a [u8], at: usize, index: usize) -> Fields<'a> {
        Fields { rules: *self, line, at, index }
    }
}

#[derive(Clone)]
pub struct Fields<'a> {
    rules: Splitter,
    line: &'a [u8],
    /// Past the line's length once the last field was given.
    at: usize,
    index: usize,
}

impl<'a> Fields<'a> {
    /// What follows the fields given so far, and their separator.
    pub fn rest(&self) -> &'a [u8] {
        self.line.get(self.at..).unwrap_or_default()
    }

    fn is_padding(&self, byte: u8) -> bool {
        is_blank(byte) && Some(byte) != self.rules.separator
    }

    fn skip_padding(&self, from: usize) -> usize {
        from + self.line[from..].iter().take_while(|&&byte| self.is_padding(byte)).count()
    }

    /// Where the quote that opens at `start` closes, if that also ends the field.
    fn closing_quote(&self, start: usize) -> Option<usize> {
        let quote = self.line[start];
        let mut end = start + 1;
        loop {
            end += memchr::memchr(quote, &self.line[end..])?;
            if self.line.get(end + 1) != Some(&quote) {
                break;
            }
            end += 2;
        }
        let after = self.skip_padding(end + 1);
        let ends_field = match self.rules.separator {
            _ if after == self.line.len() => true,
            Some(separator) => self.line[after] == separator || is_comment(&self.line[after..]),
            None => after > end + 1,
        };
        ends_field.then_some(end)
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Field<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Field<'a>> {
        if self.at > self.line.len() {
            return None;
        }
        let (line, start) = (self.line, self.skip_padding(self.at));
        let comments = self.rules.comments && self.rules.label != Some(self.index);
        self.index += 1;
        let opens = self.rules.quote.is_some_and(|quote| line.get(start) == Some(&quote));
        let closing = opens.then(|| self.closing_quote(start)).flatten();
        let from = closing.map_or(start, |quote| quote + 1);
        let end = match self.rules.separator {
            Some(separator) => {
                memchr::memchr(separator, &line[from..]).map_or(line.len(), |len| from + len)
            }
            None if start == line.len() || (comments && is_comment(&line[start..])) => {
                self.at = usize::MAX;
                return None;
            }
            None => from + line[from..].iter().take_while(|&&byte| !is_blank(byte)).count(),
        };
        self.at = end + 1;
        let starts_comment = |&at: &usize| {
            line[at] == b'#' && (at == from || is_blank(line[at - 1])) && is_comment(&line[at..])
        };
        let comment = comments.then(|| (from..end).find(starts_comment)).flatten();
        if comment.is_some() {
            self.at = usize::MAX;
        }
        let text = match closing {
            Some(quote) => &line[start + 1..quote],
            None => {
                let text = &line[start..comment.unwrap_or(end)];
                &text[..text.len() - text.iter().rev().take_while(|&&byte| is_blank(byte)).count()]
            }
        };
        Some(Field { text, start, quoted: closing.is_some() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(line: &str, separator: Option<u8>) -> Vec<String> {
        Splitter::new(separator, None)
            .split(line.as_bytes())
            .map(|f| f.word(true).into_owned())
            .collect()
    }

    #[test]
    fn quotes_padding_and_comments_are_not_part_of_a_field() {
        assert_eq!(split(r#" 1 , "a,""b" ,,2 # c, d"#, Some(b',')), ["1", "a,\"b", "", "2"]);
        assert_eq!(split(r#"" 1.#INF "x y" #N/A # c"#, None), ["\"", "1.#INF", "x y", "#N/A"]);
        assert_eq!(split("1\t\t2\t", Some(b'\t')), ["1", "", "2", ""]);
    }

    #[test]
    fn formulas_are_guarded_and_read_back() {
        for (label, written) in [
            ("=", "'="),
            ("-1", "-1"),
            ("'=x", "''=x"),
            ("'", "'"),
            ("#", "\"#\""),
            ("@a,b", "\"'@a,b\""),
        ] {
            assert_eq!(cell(label, b','), written);
            assert_eq!(split(written, Some(b',')), [label]);
        }
    }
}
