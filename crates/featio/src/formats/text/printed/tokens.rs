//! The tokens of a printed array.

use memchr::{memchr, memmem};

use crate::formats::text::fields::{END_MARK, first_line, is_blank, is_comment};
use crate::formats::text::tokens::without_sign;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Open(Bracket),
    Close(u8),
    Comma,
    Semicolon,
    LineEnd,
    /// White space or a comment.
    Blank,
    Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bracket {
    pub closer: u8,
    /// Whether a call such as `array(` stands before it, whose other arguments follow its end.
    pub is_argument: bool,
}

fn bracket(opener: u8, is_argument: bool) -> Token {
    let closer = match opener {
        b'[' => b']',
        b'{' => b'}',
        _ => b')',
    };
    Token::Open(Bracket { closer, is_argument })
}

/// The first token of `text`, which is not empty, and its length. `point` is the decimal mark.
#[inline]
pub fn first_token(text: &[u8], point: u8) -> (Token, usize) {
    match *text {
        [opener @ (b'[' | b'{' | b'('), ..] => (bracket(opener, false), 1),
        [closer @ (b']' | b'}' | b')'), ..] => (Token::Close(closer), 1),
        [b',', ..] => (Token::Comma, 1),
        [b';', ..] => (Token::Semicolon, 1),
        [b'\n' | b'\r', ..] => (Token::LineEnd, first_line(text).1),
        [byte, ..] if is_blank(byte) || byte == END_MARK => (Token::Blank, 1),
        [b'/', b'*', ..] => {
            (Token::Blank, memmem::find(&text[2..], b"*/").map_or(text.len(), |len| len + 4))
        }
        [b'/', b'/', ..] | [b'%', ..] => (Token::Blank, first_line(text).0),
        [b'#', ..] if is_comment(text) => (Token::Blank, first_line(text).0),
        _ => value_or_call(text, point),
    }
}

fn value_or_call(text: &[u8], point: u8) -> (Token, usize) {
    let ends = |at: &usize| match text[*at] {
        b',' => point != b',' || !text.get(at + 1).is_some_and(u8::is_ascii_digit),
        b'/' => matches!(text.get(at + 1), Some(b'/' | b'*')),
        byte => {
            matches!(byte, b'\t'..=b'\r' | b' ' | b';' | b'(' | b')' | b'[' | b']' | b'{' | b'}')
        }
    };
    let len = (1..text.len()).find(ends).unwrap_or(text.len());
    match text[len..] {
        [b'(', b'[', ..] => (bracket(b'[', true), len + 2),
        // The brackets of `nan(ind)` and `np.float64(1)` belong to the token.
        [b'(', ..] => (Token::Value, memchr(b')', text).map_or(text.len(), |end| end + 1)),
        _ => (Token::Value, len),
    }
}

/// A whole number without the `u` or `L` that gives its type in C, Java and Python 2.
pub fn without_suffix(token: &[u8]) -> &[u8] {
    let suffix = token.iter().rev().take_while(|byte| b"uUlL".contains(byte)).count();
    let number = &token[..token.len() - suffix];
    let is_whole = || without_sign(number).first().is_some_and(u8::is_ascii_digit);
    if (1..=3).contains(&suffix) && is_whole() { number } else { token }
}

/// The length of what is left of a call, such as `, dtype=float32)`.
pub fn rest_of_call(text: &[u8]) -> Option<usize> {
    let mut depth = 1;
    let closes = |&byte: &u8| {
        depth += i64::from(byte == b'(') - i64::from(byte == b')');
        depth == 0
    };
    text.iter().position(closes).map(|end| end + 1)
}
