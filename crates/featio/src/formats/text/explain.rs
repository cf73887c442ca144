//! Why a token was refused, and what would help.

use featio_numbers::Refusal;

use super::dialect::Dialect;
use super::fields::{is_missing, is_number, is_spreadsheet_error, is_typeset};
use crate::base::error::Error;
use crate::base::phrase::Phrase;
use crate::base::wording::quoted;

const WIDER: &str = "choose a --dtype that holds it";
const WORDS: &str = "for a column of words use --label-column or --columns";

pub fn explain(token: &[u8], refusal: Refusal, dialect: &Dialect, in_first_row: bool) -> Error {
    let dtype = dialect.dtype;
    let error = |cause: &str| Error::corrupt(format!("{} {cause}", quoted(token)));
    let refused = match refusal {
        Refusal::Fraction | Refusal::NotFinite => {
            return error(&format!("is not a whole number, so it is no {dtype}")).with_hint(WIDER);
        }
        Refusal::OutOfRange => {
            return error(&format!("is out of range for {dtype}")).with_hint(WIDER);
        }
        _ if dialect.literal.is_some() => return error("is not a number"),
        _ if is_missing(token) => {
            return error(&format!("is a missing value, and {dtype} has no NaN"))
                .with_hint("choose a float --dtype");
        }
        _ if is_number(token, b',') => {
            return error("has a comma, but the numbers above it have none")
                .with_hint("use --decimal-comma if that is the file's only decimal mark");
        }
        _ if is_number(token, b'.') => {
            return error("has a point, but the file has decimal commas");
        }
        _ if is_spreadsheet_error(token) => return error("is a spreadsheet's error, not a number"),
        _ if token.iter().all(|&byte| byte == b'*') => {
            return error("is a number that overflowed its Fortran format");
        }
        _ if is_typeset(token) => {
            error("is not a plain number: it has a thousands separator or another mark")
        }
        _ if !token.is_ascii() => error("is not a number: it has characters outside ASCII"),
        _ => error("is not a number"),
    };
    match token.iter().any(u8::is_ascii_digit) {
        _ if in_first_row => refused.with_hint(
            Phrase::from(WORDS).then("; for a header or title, --header or --skip-rows"),
        ),
        false => refused.with_hint(WORDS),
        true => refused,
    }
}
