//! Lines into fields.

use std::borrow::Cow;
use std::convert::Infallible;

use super::tokens::{is_any_number, is_spreadsheet_error, stands_for_value};
use crate::base::names::escaped;
use crate::format::kit::cells::needs_guard;
pub use crate::format::kit::cells::{cell, is_blank};
pub use crate::format::kit::lines::first_line;

/// Ctrl-Z, with which DOS and some instruments end a file.
pub const END_MARK: u8 = 0x1a;

pub fn without_end_mark(line: &[u8]) -> &[u8] {
    &line[..line.len() - line.iter().rev().take_while(|&&byte| byte == END_MARK).count()]
}

pub fn is_comment(text: &[u8]) -> bool {
    text.starts_with(b"#") && !is_spreadsheet_error(text)
}

/// Whether a whole line is a comment.
pub fn is_comment_line(line: &[u8]) -> bool {
    let line = &line[line.iter().take_while(|&&byte| is_blank(byte)).count()..];
    line.starts_with(b"%") || is_comment(line)
}

/// The line ends in a text, of which CR LF is one.
pub fn count_line_ends(text: &[u8]) -> u64 {
    let is_second_half = |&at: &usize| text[..=at].ends_with(b"\r\n");
    memchr::memchr2_iter(b'\n', b'\r', text).filter(|at| !is_second_half(at)).count() as u64
}

/// Whether the text of a field, with any quotes, opens a quote that it does not close.
#[inline]
pub fn leaves_quote_open(text: &[u8]) -> bool {
    match text.trim_ascii_start() {
        [b'"', .., last, b'"'] if *last != b'"' => false,
        [b'"', rest @ ..] => memchr::memchr_iter(b'"', rest).count().is_multiple_of(2),
        _ => false,
    }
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

    /// Whether its first byte is the apostrophe that keeps a spreadsheet from running a formula.
    /// In `'-1'` it is an opening quote instead.
    fn is_guarded(&self) -> bool {
        let Some(rest) = self.text.strip_prefix(b"'") else { return false };
        let is_pair = !self.quoted && rest.ends_with(b"'") && !rest.starts_with(b"'");
        !is_pair && needs_guard(rest)
    }

    /// The field as a label or a name, which `decode` makes of its bytes.
    #[inline]
    pub fn word<E>(
        &self,
        separated: bool,
        decode: impl FnOnce(&'a [u8]) -> Result<Cow<'a, str>, E>,
    ) -> Result<Cow<'a, str>, E> {
        let guarded = separated && self.is_guarded();
        let word = decode(&self.text[usize::from(guarded)..])?;
        Ok(if self.quoted && word.contains('"') { word.replace("\"\"", "\"").into() } else { word })
    }

    /// The field as a column's name. Its line may yet prove to be a title, so bytes that are not
    /// UTF-8 are escaped without a warning.
    pub fn name(&self, separated: bool) -> String {
        let Ok(name) = self.word(separated, |bytes| Ok::<_, Infallible>(escaped(bytes)));
        name.into_owned()
    }
}

/// How a line splits.
#[derive(Clone, Copy, Debug)]
pub struct Splitter {
    /// `None` for runs of blanks.
    pub separator: Option<u8>,
    pub quote: Option<u8>,
    /// The first field in which `#` can begin a comment.
    pub comments_from: usize,
    /// The field that is free text, in which `#` is an ordinary character.
    pub label: Option<usize>,
}

impl Splitter {
    pub fn new(separator: Option<u8>, label: Option<usize>) -> Self {
        Self { separator, quote: Some(b'"'), comments_from: 0, label }
    }

    pub fn split<'a>(&self, line: &'a [u8]) -> Fields<'a> {
        self.split_from(line, 0, 0)
    }

    /// A field that opens or closes a quote, but not both, as where quotes hold a line break.
    pub fn stray_quote<'a>(&self, line: &'a [u8]) -> Option<(usize, Field<'a>)> {
        let quote =
            self.quote.filter(|&quote| memchr::memchr_iter(quote, line).count() % 2 == 1)?;
        self.split(line).enumerate().find(|(_, field)| {
            !field.quoted && (field.text.starts_with(&[quote]) || field.text.ends_with(&[quote]))
        })
    }

    /// The first row's length, and where the next one starts. Between separators, a field in quotes
    /// may have line breaks.
    pub fn first_row(&self, text: &[u8]) -> (usize, usize) {
        let mut end = first_line(text);
        let (Some(separator), Some(quote)) = (self.separator, self.quote) else { return end };
        let mut from = 0;
        while let Some(open) = memchr::memchr(quote, &text[from..end.0]).map(|at| from + at) {
            let before = text[..open].iter().rfind(|&&byte| !self.is_padding(byte));
            let opens = before.is_none_or(|&byte| byte == separator);
            from = opens.then(|| self.closing_quote(text, open)).flatten().unwrap_or(open) + 1;
            if from > end.0 {
                // Tab-separated files often use no quotes at all, so there `"` may be a label.
                let mut after = text[open..end.0].split(|&byte| byte == separator).skip(1);
                if is_comment_line(text) || (separator == b'\t' && after.any(is_any_number)) {
                    break;
                }
                let (len, next) = first_line(&text[from..]);
                end = (from + len, from + next);
            }
        }
        end
    }

    fn is_padding(&self, byte: u8) -> bool {
        is_blank(byte) && Some(byte) != self.separator
    }

    fn skip_padding(&self, text: &[u8], from: usize) -> usize {
        from + text[from..].iter().take_while(|&&byte| self.is_padding(byte)).count()
    }

    /// Where the quote that opens at `start` closes, if that also ends the field.
    fn closing_quote(&self, text: &[u8], start: usize) -> Option<usize> {
        let quote = text[start];
        let mut end = start + 1;
        loop {
            end += memchr::memchr(quote, &text[end..])?;
            if text.get(end + 1) != Some(&quote) {
                break;
            }
            end += 2;
        }
        let after = self.skip_padding(text, end + 1);
        let ends_field = match self.separator {
            _ if matches!(text.get(after), None | Some(b'\n' | b'\r' | &END_MARK)) => true,
            Some(separator) => text[after] == separator || is_comment(&text[after..]),
            None => after > end + 1,
        };
        ends_field.then_some(end)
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

    /// Whether the `#` at this offset, in a separated field from `start` on, follows a value. After
    /// a word it is text, as in `take #2`, and so it is in `1,#f00`.
    fn follows_value(&self, start: usize, at: usize) -> bool {
        if at > start {
            return stands_for_value(&self.line[start..at]);
        }
        let before = self.line[..at].rsplit(|&byte| Some(byte) == self.rules.separator);
        let previous = before.map(<[u8]>::trim_ascii).find(|text| !text.is_empty());
        self.line.get(at + 1).is_none_or(|&byte| byte == b' ')
            && previous.is_some_and(is_any_number)
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Field<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Field<'a>> {
        if self.at > self.line.len() {
            return None;
        }
        let line = self.line;
        let start = self.rules.skip_padding(line, self.at);
        let comments =
            self.index >= self.rules.comments_from && self.rules.label != Some(self.index);
        // A line that is all comment is never split, so a `#` that starts this one is text.
        let is_first = self.index == 0;
        self.index += 1;
        let opens = self.rules.quote.is_some_and(|quote| line.get(start) == Some(&quote));
        let closing = opens.then(|| self.rules.closing_quote(line, start)).flatten();
        let from = closing.map_or(start, |quote| quote + 1);
        let end = match self.rules.separator {
            Some(separator) => {
                memchr::memchr(separator, &line[from..]).map_or(line.len(), |len| from + len)
            }
            None if start == line.len()
                || (comments && !is_first && is_comment(&line[start..])) =>
            {
                self.at = usize::MAX;
                return None;
            }
            None => from + line[from..].iter().take_while(|&&byte| !is_blank(byte)).count(),
        };
        self.at = end + 1;
        let starts_comment = |&at: &usize| {
            line[at] == b'#'
                && !(is_first && at == start)
                && (at == from || is_blank(line[at - 1]))
                && is_comment(&line[at..])
        };
        let comment = comments.then(|| (from..end).find(starts_comment)).flatten();
        let comment = comment.filter(|&at| closing.is_some() || self.follows_value(start, at));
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
        Splitter::new(separator, None).split(line.as_bytes()).map(|f| f.name(true)).collect()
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
            ("-1'", "\"'-1'\""),
            ("#", "\"#\""),
            ("@a,b", "\"'@a,b\""),
        ] {
            assert_eq!(cell(label, b','), written);
            assert_eq!(split(written, Some(b',')), [label]);
        }
    }
}
