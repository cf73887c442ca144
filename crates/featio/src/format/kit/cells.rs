//! Users' text as a cell of a separated file.

use std::borrow::Cow;

pub fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | 0x0b | 0x0c)
}

/// Whether a spreadsheet would run this text as a formula, once any apostrophes before it are gone.
pub fn needs_guard(text: &[u8]) -> bool {
    let bare = &text[text.iter().take_while(|&&byte| byte == b'\'').count()..];
    let signed_number = bare.len() == text.len()
        && bare.get(1).is_some_and(u8::is_ascii_digit)
        && { str::from_utf8(bare).is_ok_and(|number| number.parse::<f64>().is_ok()) };
    matches!(bare.trim_ascii_start().first(), Some(b'=' | b'+' | b'-' | b'@')) && !signed_number
}

/// A label or name as a cell that stays text in a spreadsheet.
pub fn cell(text: &str, separator: u8) -> Cow<'_, str> {
    let guard = if needs_guard(text.as_bytes()) { "'" } else { "" };
    // Spreadsheets in other countries split at semicolons and tabs.
    let special = |byte: u8| byte == separator || b"\"#%;,\t\r\n".contains(&byte);
    let edges = [text.bytes().next(), text.bytes().last()];
    // The guard and a last apostrophe would read as a pair of single quotes.
    let looks_paired = !guard.is_empty() && text.ends_with('\'');
    if looks_paired
        || text.bytes().any(special)
        || edges.into_iter().any(|edge| edge.is_none_or(is_blank))
    {
        return format!("\"{guard}{}\"", text.replace('"', "\"\"")).into();
    }
    if guard.is_empty() { text.into() } else { format!("{guard}{text}").into() }
}
