//! Messages with their options spelt as Python's keywords.

use featio::{Flag, Flags, InfoOptions, ReadOptions, WriteOptions};

/// The switches that are not among the library's options.
const SWITCHES: &[&str] = &["each", "files", "no-header"];
/// The options whose values are text even if they look like numbers.
const TEXTS: &[&str] =
    &["allow-path", "arrays", "glob", "key", "label-key", "label-regex", "layer", "with"];

/// An option's value as a Python literal. A word in capitals stands for a value of the user's.
fn literal(option: &str, value: &str) -> String {
    let is_number = |text: &str| !TEXTS.contains(&option) && text.parse::<f64>().is_ok();
    match value {
        "FILE" | "N" | "NAME" | "X" | "TOKEN" => "...".into(),
        _ if is_number(value) => value.into(),
        _ if value.split(',').all(is_number) => format!("({})", value.replace(',', ", ")),
        _ => serde_json::Value::from(value.trim_matches('\'')).to_string(),
    }
}

pub fn keyword(option: &str, value: Option<&str>) -> String {
    let mut flags =
        [ReadOptions::FLAGS, WriteOptions::FLAGS, InfoOptions::FLAGS].into_iter().flatten();
    let flag = flags.find(|flag| flag.name == option);
    let is_switch = flag.map_or(SWITCHES.contains(&option), |flag| flag.value_name.is_empty());
    let name = match flag {
        Some(flag) if !["glob", "arrays"].contains(&option) => flag.field.into(),
        _ => option.replace('-', "_"),
    };
    match value.map(|value| (value, value.split_once('='))) {
        Some((_, Some((limit, size)))) if option == "limit" => {
            format!("{name}={{\"{limit}\": {size}}}")
        }
        Some((value, _)) => format!("{name}={}", literal(option, value)),
        None if is_switch => format!("{name}=True"),
        None => format!("{name}="),
    }
}

/// Each flag's keyword, and its help.
pub fn help(flags: &[Flag]) -> Vec<(String, String)> {
    flags.iter().map(|flag| (keyword(flag.name, None), flag.help.concat().trim().into())).collect()
}
