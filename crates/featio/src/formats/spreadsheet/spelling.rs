//! A cell as text, such that the text reader gives back its value.

use std::fmt::Write;

use calamine::{DataRef, ExcelDateTime};

use super::book::Position;
use crate::base::error::Error;
use crate::format::kit::cells::needs_guard;

/// Stands for a formula whose result was not saved, and is followed by its cell's name. To the text
/// reader it is one of a spreadsheet's errors, and so never makes its column one of words.
pub const UNCALCULATED: &str = "#UNCALCULATED!";

/// Such as `AB12`.
pub fn cell_name((row, column): Position) -> String {
    let numbers = std::iter::successors(Some(column), |own| (own / 26).checked_sub(1));
    let letters: Vec<_> = numbers.map(|own| char::from(b'A' + (own % 26) as u8)).collect();
    format!("{}{}", String::from_iter(letters.into_iter().rev()), u64::from(row) + 1)
}

/// The error for a text that is or quotes a formula without a result, in the sheet of this name.
pub fn uncalculated(text: &str, sheet: &str) -> Option<Error> {
    let (_, rest) = text.split_once(UNCALCULATED)?;
    let cell = rest.split(|letter: char| !letter.is_ascii_alphanumeric()).next()?;
    let error = Error::unsupported("the file has this cell's formula, but not its result")
        .with_hint("open and save the workbook with Excel or LibreOffice, which works them out");
    Some(error.within(&format!("{sheet}!{cell}")))
}

fn is_number(text: &str) -> bool {
    b".,".iter().any(|&mark| featio_numbers::parse::<f64>(text.trim().as_bytes(), mark).is_ok())
}

fn is_vector(text: &str) -> bool {
    let first = text.strip_prefix('[').and_then(|own| own.trim_start().split([',', ' ']).next());
    first.is_some_and(is_number)
}

/// Whether a cell holds numbers, or stands where one was meant to be.
pub fn is_numeric(value: Option<&DataRef>) -> bool {
    match value {
        None | Some(DataRef::Int(_) | DataRef::Float(_) | DataRef::Bool(_) | DataRef::Error(_)) => {
            true
        }
        Some(value) => text_of(value).is_some_and(|text| is_number(text) || is_vector(text)),
    }
}

fn text_of<'a>(value: &'a DataRef) -> Option<&'a str> {
    match value {
        DataRef::String(text) => Some(text),
        DataRef::SharedString(text) => Some(text),
        _ => None,
    }
}

pub fn is_empty(value: Option<&DataRef>) -> bool {
    value.is_some_and(|value| {
        *value == DataRef::Empty || text_of(value).is_some_and(|text| text.trim().is_empty())
    })
}

/// A line break becomes a space, so that each row is one line.
fn push_text(text: &str, line: &mut String) {
    let is_special = |letter: char| letter.is_control() || "\",;#%[{(\u{feff}".contains(letter);
    // Digits that were typed as text are names, if the cells below them are numbers.
    let is_quoted = text.contains(is_special) || text.trim() != text || is_number(text);
    line.extend(is_quoted.then_some('"'));
    line.extend((text.starts_with('\'') && needs_guard(text.as_bytes())).then_some('\''));
    for letter in text.replace("\r\n", " ").chars() {
        line.extend((letter == '"').then_some('"'));
        line.push(if matches!(letter, '\n' | '\r') { ' ' } else { letter });
    }
    line.extend(is_quoted.then_some('"'));
}

/// As ISO 8601 has it, with a space before the time. A duration is hours, minutes and seconds.
fn time_text(time: &ExcelDateTime) -> String {
    const DAY: u64 = 86_400_000;
    let days = time.as_f64();
    let clock = |hour: u64, minute: u64, second: u64, milli: u64| match milli {
        0 => format!("{hour:02}:{minute:02}:{second:02}"),
        _ => format!("{hour:02}:{minute:02}:{second:02}.{milli:03}"),
    };
    if time.is_duration() || days < 1.0 {
        let all = (days.abs() * DAY as f64).round() as u64;
        let sign = if days < 0.0 { "-" } else { "" };
        return sign.to_owned()
            + &clock(all / 3_600_000, all / 60_000 % 60, all / 1000 % 60, all % 1000);
    }
    let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    match days.fract() == 0.0 {
        true => date,
        false => date + " " + &clock(hour.into(), minute.into(), second.into(), milli.into()),
    }
}

/// Appends a cell. A number has the fewest digits that give back its bits.
pub fn push_cell(at: Position, value: Option<&DataRef>, decimal_comma: bool, line: &mut String) {
    let whole = |number: i64, line: &mut String| line.push_str(itoa::Buffer::new().format(number));
    let Some(value) = value else { return line.extend([UNCALCULATED, &cell_name(at)]) };
    match value {
        DataRef::Int(number) => whole(*number, line),
        // Labels, ids and pandas' numbered columns are spelt without a point.
        DataRef::Float(number)
            if (*number as i64 as f64).to_bits() == number.to_bits() && number.abs() < 9e18 =>
        {
            whole(*number as i64, line);
        }
        DataRef::Float(number) if decimal_comma => {
            line.push_str(&format!("{number:?}").replace('.', ","));
        }
        DataRef::Float(number) => write!(line, "{number:?}").expect("a string takes any text"),
        DataRef::Bool(flag) => line.push_str(if *flag { "TRUE" } else { "FALSE" }),
        DataRef::String(text) => push_text(text, line),
        DataRef::SharedString(text) => push_text(text, line),
        DataRef::DateTime(time) => line.push_str(&time_text(time)),
        DataRef::DateTimeIso(text) => {
            push_text(&text.trim_end_matches("T00:00:00").replace('T', " "), line);
        }
        DataRef::DurationIso(text) => push_text(text, line),
        DataRef::Error(calamine::CellErrorType::NA) => line.push_str("#N/A"),
        DataRef::Error(error) => push_text(&error.to_string(), line),
        DataRef::Empty => {}
    }
}
