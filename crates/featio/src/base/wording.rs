//! Small pieces of English, and the order in which people expect names.

use std::cmp::Ordering;
use std::fmt::Display;

/// `1 file`, `2 files`.
pub fn counted<N: Display + PartialEq + From<u8>>(count: N, noun: &str) -> String {
    let ending = match (count == N::from(1), noun.ends_with('s')) {
        (true, _) => "",
        (false, true) => "es",
        (false, false) => "s",
    };
    format!("{count} {noun}{ending}")
}

/// The first few items, separated by commas.
pub fn listed<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// `the column "id"`, `the columns "id", "image"`.
pub fn some_quoted<T: Display>(noun: &str, names: impl IntoIterator<Item = T>) -> String {
    let quoted: Vec<_> = names.into_iter().map(|name| format!("\"{name}\"")).collect();
    format!("the {noun}{} {}", if quoted.len() == 1 { "" } else { "s" }, listed(&quoted, 12))
}

/// Text from a file, in quotes and cut to a length that suits a message.
pub fn quoted(bytes: &[u8]) -> String {
    const MOST: usize = 60;
    let more = if bytes.len() > MOST { "…" } else { "" };
    format!("\"{}{more}\"", super::names::escaped(&bytes[..bytes.len().min(MOST)]))
}

/// A shape as NumPy prints it.
pub fn tuple<T: Display>(sizes: impl IntoIterator<Item = T>) -> String {
    let sizes: Vec<_> = sizes.into_iter().map(|size| size.to_string()).collect();
    format!("({}{})", sizes.join(", "), if sizes.len() == 1 { "," } else { "" })
}

/// Orders runs of digits by value, so `2` precedes `10`.
pub fn natural(a: &str, b: &str) -> Ordering {
    fn split_number(text: &[u8]) -> (&[u8], &[u8]) {
        let (digits, rest) = text.split_at(text.iter().take_while(|b| b.is_ascii_digit()).count());
        (&digits[digits.iter().take_while(|&&b| b == b'0').count()..], rest)
    }
    let (mut left, mut right) = (a.as_bytes(), b.as_bytes());
    while let (Some(&l), Some(&r)) = (left.first(), right.first()) {
        let order = if l.is_ascii_digit() && r.is_ascii_digit() {
            let (x, y);
            ((x, left), (y, right)) = (split_number(left), split_number(right));
            (x.len(), x).cmp(&(y.len(), y))
        } else {
            (left, right) = (&left[1..], &right[1..]);
            l.cmp(&r)
        };
        if order.is_ne() {
            return order;
        }
    }
    left.len().cmp(&right.len()).then_with(|| a.cmp(b))
}

/// Natural order of paths, part by part, so that `01/` and `1/` do not interleave.
pub fn natural_paths(a: &str, b: &str) -> Ordering {
    // What both start with decides nothing, up to the number in which they part.
    let same = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let is_mark = |byte: &u8| byte.is_ascii() && !byte.is_ascii_digit();
    let start = a.as_bytes()[..same].iter().rposition(is_mark).map_or(0, |at| at + 1);
    let (a, b) = (&a[start..], &b[start..]);
    let mut orders = a.split(['/']).zip(b.split(['/'])).map(|(a, b)| natural(a, b));
    orders.find(|order| order.is_ne()).unwrap_or_else(|| a.len().cmp(&b.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_in_names_sort_by_value() {
        let mut names = ["v10/1", "v2/17", "v02/3", "v2/2", "v2x/1", "v2/113"];
        names.sort_by(|a, b| natural_paths(a, b));
        assert_eq!(names, ["v02/3", "v2/2", "v2/17", "v2/113", "v2x/1", "v10/1"]);
    }
}
