//! What one cell with a vector in it looks like.

use crate::formats::text::fields::Field;
use crate::formats::text::tokens::{is_digits, is_number, stands_for_value, without_sign};

/// Without `--bytes-as`, a shorter text is a word or a hash rather than base64.
const LONG_BASE64: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    /// `[1, 2]`, `[1. 2.]`, `array([[1, 2]])`, `(1, 2, 3)` or `{1,2}`.
    Brackets,
    /// `0.1,0.2,0.3` or `0.1 0.2 0.3`.
    List,
    Base64,
}

/// The text from the first bracket of a list on, after any `array(` or `tensor(`.
pub fn from_bracket(text: &[u8]) -> Option<&[u8]> {
    let calls = [&b"array("[..], b"np.array(", b"tensor("];
    let rest = calls.into_iter().find_map(|call| text.strip_prefix(call)).unwrap_or(text);
    rest.first().is_some_and(|first| b"[({".contains(first)).then_some(rest)
}

/// A list with its outer brackets, without the call around it and its `dtype=float32`.
pub fn bracketed(text: &[u8]) -> Option<&[u8]> {
    let list = from_bracket(text)?;
    let closer = if list[0] == b'(' { b')' } else { list[0] + 2 };
    let end = memchr::memrchr(closer, list)? + 1;
    (end == list.len() || list.len() < text.len()).then_some(&list[..end])
}

/// The tokens between commas, white space and square brackets.
pub fn items(text: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    let parts = text.split(|byte| byte.is_ascii_whitespace() || b",[]".contains(byte));
    parts.filter(|part| !part.is_empty())
}

/// The sizes of nested lists in square brackets, unless they are uneven.
pub fn nested_shape(list: &[u8]) -> Option<Vec<usize>> {
    let is_gap = |byte: u8| byte.is_ascii_whitespace() || byte == b',';
    let start = list.iter().take_while(|&&byte| byte == b'[' || is_gap(byte));
    let mut sizes = vec![None; start.filter(|&&byte| byte == b'[').count()];
    let mut open: Vec<usize> = Vec::new();
    let mut is_in_token = false;
    for (at, &byte) in list.iter().enumerate() {
        let is_token = !is_gap(byte) && !b"[]".contains(&byte);
        if byte == b'[' || (is_token && !is_in_token) {
            // Values stand in the innermost lists, and only there.
            if is_token != (open.len() == sizes.len()) || (open.is_empty() && at > 0) {
                return None;
            }
            open.last_mut().into_iter().for_each(|items| *items += 1);
            open.extend((byte == b'[').then_some(0));
        } else if byte == b']' {
            let items = open.pop()?;
            (*sizes[open.len()].get_or_insert(items) == items).then_some(())?;
        }
        is_in_token = is_token;
    }
    sizes.into_iter().collect::<Option<_>>().filter(|_| open.is_empty())
}

/// The base64 of a cell, which may stand within Python's `b'…'` or, as in VinVL, a JSON object.
pub fn base64_of(text: &[u8]) -> &[u8] {
    let in_object = || {
        let after_key =
            &text[memchr::memmem::find(text.strip_prefix(b"{")?, b"\"features\"")? + 11..];
        after_key.split(|&byte| byte == b'"').nth(1)
    };
    let in_repr = || text.strip_prefix(b"b'").map(|rest| rest.strip_suffix(b"'").unwrap_or(rest));
    in_repr().or_else(in_object).unwrap_or(text)
}

fn is_base64(text: &[u8], is_expected: bool) -> bool {
    let text = base64_of(text);
    let start = &text[..text.len().min(4 * LONG_BASE64)];
    // Sequences of genes and proteins have only capitals.
    let is_mixed =
        || start.iter().any(u8::is_ascii_lowercase) && start.iter().any(u8::is_ascii_uppercase);
    text.len() >= if is_expected { 4 } else { LONG_BASE64 }
        && start.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte))
        && if is_expected { !is_number(text, b'.') } else { is_mixed() }
}

/// Whether a cell is a list without brackets. `1,5` and `1,234,567` are single numbers, and whole
/// numbers are more often tags than a vector, unless the user `has_chosen` a column.
fn is_list(text: &[u8], has_chosen: bool) -> bool {
    let start = items(text).take(16);
    let is_grouped = || start.clone().skip(1).all(|own| own.len() == 3 && is_digits(own));
    let fractions = || start.clone().filter(|own| !is_digits(without_sign(own))).count();
    start.clone().nth(1).is_some()
        && start.clone().all(|own| is_number(own, b'.'))
        && (fractions() > 1 || (has_chosen && start.clone().nth(2).is_some() && !is_grouped()))
}

/// How a cell spells its vector, if it has one. It may be cut short.
pub fn spelling(field: &Field, has_chosen: bool, expects_base64: bool) -> Option<Spelling> {
    let text = field.text.strip_prefix(b"\"").unwrap_or(field.text).trim_ascii();
    if is_base64(text, expects_base64) {
        return Some(Spelling::Base64);
    }
    let Some(list) = from_bracket(text) else {
        return is_list(text, has_chosen).then_some(Spelling::List);
    };
    let mut items = items(&list[1..]);
    // A pair in round brackets is a complex number as often as a tuple.
    let is_long_enough = list[0] != b'(' || items.clone().nth(2).is_some();
    let is_value = |first: &[u8]| stands_for_value(first.strip_suffix(b"}").unwrap_or(first));
    (is_long_enough && items.next().is_none_or(is_value)).then_some(Spelling::Brackets)
}
