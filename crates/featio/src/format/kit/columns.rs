//! The columns of a table that an option names.

use crate::base::error::{Error, Result};
use crate::base::options::Column;
use crate::base::wording::{counted, listed};

/// The indexes that a column's number, name or range stands for, among `fields` fields.
pub fn resolve(column: &Column, names: &[String], fields: usize) -> Result<Vec<usize>> {
    let index = |at: i64| usize::try_from(if at < 0 { at + fields as i64 } else { at }).ok();
    let absent = |what: &dyn std::fmt::Display| {
        let error = Error::not_found(format!(
            "there is no column {what} among its {}",
            counted(fields, "column")
        ));
        match names {
            [] => error.with_hint("it has no header, so columns go by number, from 0"),
            _ => error.with_hint(format!("they count from 0, and are named {}", listed(names, 12))),
        }
    };
    let name = match column {
        Column::Index(at) => {
            return index(*at).filter(|&i| i < fields).map(|i| vec![i]).ok_or_else(|| absent(at));
        }
        Column::Name(name) => name,
    };
    let exact = names.iter().position(|own| own == name);
    if let Some(found) =
        exact.or_else(|| names.iter().position(|own| own.to_lowercase() == name.to_lowercase()))
    {
        return Ok(vec![found]);
    }
    let bound = |text: &str, default| {
        if text.is_empty() { Some(default) } else { index(text.parse().ok()?) }
    };
    let range =
        name.split_once(':').and_then(|(from, to)| Some(bound(from, 0)?..bound(to, fields)?));
    let range = range.filter(|range| !range.is_empty() && range.end <= fields);
    range.map(Iterator::collect).ok_or_else(|| absent(&format!("\"{name}\"")))
}
