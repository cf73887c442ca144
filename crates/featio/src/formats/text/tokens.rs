//! What a token is, where it is no plain number.

use crate::base::options::ReadOptions;

pub fn is_number(token: &[u8], point: u8) -> bool {
    featio_numbers::parse::<f64>(token, point).is_ok()
}

/// Whether a token is a number with either decimal mark.
pub fn is_any_number(token: &[u8]) -> bool {
    is_number(token, b'.') || is_number(token, b',')
}

pub fn is_digits(token: &[u8]) -> bool {
    !token.is_empty() && token.iter().all(u8::is_ascii_digit)
}

/// The digits of a token such as `75` or `75E-3`, which could follow a decimal comma.
pub fn fraction_digits(token: &[u8]) -> Option<&[u8]> {
    let digits = token.split(|byte| b"eE".contains(byte)).next()?;
    (is_digits(digits) && is_number(token, b'.')).then_some(digits)
}

pub fn without_sign(token: &[u8]) -> &[u8] {
    token.strip_prefix(b"-").or(token.strip_prefix(b"+")).unwrap_or(token)
}

pub fn is_one_of(token: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| token.eq_ignore_ascii_case(word.as_bytes()))
}

/// Whether a token says "not available", which no title or name does.
pub fn is_unavailable(token: &[u8]) -> bool {
    is_one_of(token, &["", "NA", "N/A", "#N/A", "<NA>"])
}

pub fn is_missing(token: &[u8]) -> bool {
    is_unavailable(token)
        || is_one_of(token, &["?", "null", "None", "-", "\u{2212}", "\u{2013}", "\u{2014}"])
}

pub fn is_boolean(token: &[u8]) -> bool {
    is_one_of(token, &["true", "false"])
}

/// The plain spelling of a boolean, a hexadecimal integer or a number with a typographic minus.
pub fn respelt(token: &[u8]) -> Option<String> {
    let text = str::from_utf8(token).ok()?;
    if !text.is_ascii() {
        return Some(text.replace(['\u{2212}', '\u{2013}'], "-"));
    }
    if is_boolean(token) {
        return Some(u8::from(text.eq_ignore_ascii_case("true")).to_string());
    }
    let (sign, unsigned) = text.split_at(token.len() - without_sign(token).len());
    let digits = unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X"))?;
    let value = u128::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))?;
    Some(format!("{sign}{value}"))
}

/// Whether a token is a number as it is set for people to read: with grouped digits, a true minus
/// sign, a unit of money or percent, or brackets for a negative.
pub fn is_typeset(token: &[u8]) -> bool {
    if token.len() > 64 || token.starts_with(b"'") {
        return false;
    }
    let marks = |c: char| " '()%$,.\u{a0}\u{202f}\u{2009}\u{2212}\u{2019}€£¥".contains(c);
    let Ok(text) = str::from_utf8(token) else { return false };
    let digits = text.replace(marks, "");
    digits.contains(|c: char| c.is_ascii_digit()) && is_number(digits.as_bytes(), b'.')
}

/// Whether text starts with what a spreadsheet shows for a failed cell, in any of its languages:
/// `#N/A`, capitals that end in `!` or `?`, or a cell full of `#` with a number in the next.
pub fn is_spreadsheet_error(text: &[u8]) -> bool {
    let Some(rest) = text.strip_prefix(b"#") else { return false };
    let in_word = |byte: &&u8| byte.is_ascii_uppercase() || matches!(byte, b'/' | b'0' | b'_');
    let word = rest.iter().take_while(in_word).count();
    let marked = word >= 3 && matches!(rest.get(word), Some(b'!' | b'?'));
    let is = |name: &[u8]| {
        rest.get(..name.len()).is_some_and(|own| own.eq_ignore_ascii_case(name))
            && rest.get(name.len()).is_none_or(|byte| !byte.is_ascii_alphanumeric())
    };
    let hashes = text.iter().take_while(|&&byte| byte == b'#').count();
    let is_full =
        hashes >= 3 && matches!(text[hashes..], [b',' | b';' | b'\t', b'0'..=b'9' | b'-', ..]);
    marked || is_full || is(b"N/A") || is(b"NV") || is(b"GETTING_DATA")
}

/// Such as `1+2j`, `(1.0-2.0i)`, Julia's `2im`, and `(1,2)` as C++ and Fortran print it.
pub fn is_complex(token: &[u8]) -> bool {
    let inner = token.strip_prefix(b"(").and_then(|rest| rest.strip_suffix(b")"));
    let is_pair = inner.is_some_and(|inner| {
        let mut parts = inner.split(|&byte| byte == b',');
        parts.clone().count() == 2 && parts.all(|part| is_number(part.trim_ascii(), b'.'))
    });
    let token = inner.unwrap_or(token);
    let units = ["*I", "im", "i", "j", "I", "J"];
    let parts = units.iter().find_map(|unit| token.strip_suffix(unit.as_bytes()));
    is_pair || parts.is_some_and(|parts| is_number(parts, b'.') || is_two_numbers(parts))
}

/// Whether a sign within the token begins a second number.
pub fn is_two_numbers(token: &[u8]) -> bool {
    memchr::memchr2_iter(b'+', b'-', token).take(4).any(|sign| {
        let (first, second) = token.split_at(sign);
        let second = second.strip_prefix(b"+").unwrap_or(second);
        is_number(first.trim_ascii(), b'.') && is_number(second.trim_ascii(), b'.')
    })
}

/// Fortran's `4*0.5`, which stands for four values.
pub fn is_repeat(token: &[u8]) -> bool {
    memchr::memchr(b'*', token)
        .is_some_and(|star| is_digits(&token[..star]) && is_any_number(&token[star + 1..]))
}

/// A number within the name of its type, such as `np.float64(0.5)`.
pub fn is_wrapped(token: &[u8]) -> bool {
    let Some(call) = token.strip_suffix(b")") else { return false };
    let types = ["np.", "numpy.", "tensor(", "Decimal(", "array("];
    types.iter().any(|name| call.starts_with(name.as_bytes())) && call.contains(&b'(')
}

pub fn is_elision(token: &[u8]) -> bool {
    is_one_of(token, &["..", "...", "…", "⋮", "⋯"])
}

/// Whether the first of a token's letters and digits is a digit.
pub fn starts_like_number(token: &[u8]) -> bool {
    let start = token[..token.len().min(16)].utf8_chunks();
    start
        .flat_map(|chunk| chunk.valid().chars())
        .find(|c| c.is_alphanumeric())
        .is_some_and(|c| c.is_ascii_digit())
}

/// Whether a token is a number, or stands where a program meant to print one. One such token makes
/// its line a row.
pub fn is_surely_value(token: &[u8]) -> bool {
    let token = token.trim_ascii();
    !token.is_empty()
        && (is_any_number(token)
            || is_unavailable(token)
            || is_spreadsheet_error(token)
            || token.iter().all(|&byte| byte == b'*')
            || is_typeset(token))
}

/// Whether a token can stand for a value. `None`, `true` and `-` can also be names, or words of a
/// title, so it takes a whole line of these to make a row.
pub fn stands_for_value(token: &[u8]) -> bool {
    let token = token.trim_ascii();
    is_surely_value(token)
        || is_missing(token)
        || respelt(token).is_some_and(|plain| is_any_number(plain.as_bytes()))
        || is_complex(token)
        || is_repeat(token)
        || is_wrapped(token)
}

/// The same, or one of the missing values that the user has named.
pub fn may_be_value(token: &[u8], options: &ReadOptions) -> bool {
    stands_for_value(token)
        || options.missing.iter().any(|marker| is_one_of(token.trim_ascii(), &[marker.trim()]))
}

/// Whether a token is text, a date or a time, and so not even a number that is spelt wrongly.
pub fn is_word(token: &[u8]) -> bool {
    // A date with two points would pass for a number with grouped digits.
    let groups = || token.split(|&byte| byte == b'.');
    let is_date = || {
        groups().count() == 3
            && groups().all(is_digits)
            && groups().skip(1).any(|own| own.len() != 3)
    };
    !stands_for_value(token) || is_date()
}

/// Such as `2024-01-15`, `15.1.2024`, `2024-01` or `12:30`.
pub fn is_date_or_time(token: &[u8]) -> bool {
    let count = |mark: u8| token.iter().filter(|&&byte| byte == mark).count();
    let parts = token.split(|byte| !byte.is_ascii_digit());
    let has_year = parts.clone().any(|part| part.len() == 4);
    let is_short = parts.into_iter().all(|part| part.len() <= 4);
    let marks = [b'-', b'/', b'.'].map(count);
    let is_date =
        marks.iter().filter(|&&count| count > 0).count() == 1 && (marks.contains(&2) || has_year);
    count(b':') > 0 || (is_short && is_date)
}

/// The spellings of a missing value that the user has added.
#[derive(Debug, Default)]
pub struct Markers {
    words: Vec<String>,
    numbers: Vec<f64>,
}

impl Markers {
    pub fn new(given: &[String]) -> Self {
        let mut markers = Self::default();
        for marker in given.iter().map(|marker| marker.trim()) {
            match value_of(marker.as_bytes()) {
                Some(number) => markers.numbers.push(number),
                None => markers.words.push(marker.to_owned()),
            }
        }
        markers
    }

    pub fn has_words(&self) -> bool {
        !self.words.is_empty()
    }

    pub fn has_numbers(&self) -> bool {
        !self.numbers.is_empty()
    }

    /// Turns the values that are markers into NaN.
    pub fn replace_numbers(&self, values: &mut [f64]) {
        for &number in &self.numbers {
            for value in values.iter_mut() {
                *value = if *value == number { f64::NAN } else { *value };
            }
        }
    }

    pub fn contains(&self, token: &[u8]) -> bool {
        self.words.iter().any(|word| token.eq_ignore_ascii_case(word.as_bytes()))
            || (self.has_numbers() && value_of(token).is_some_and(|n| self.numbers.contains(&n)))
    }
}

/// A number's value, however it is spelt.
pub fn value_of(token: &[u8]) -> Option<f64> {
    let read = |token: &[u8]| {
        let parsed =
            featio_numbers::parse(token, b'.').or_else(|_| featio_numbers::parse(token, b','));
        parsed.ok().map(|(value, _)| value)
    };
    read(token).or_else(|| read(respelt(token)?.as_bytes()))
}
