//! Messages with their options spelt as Python's keywords.

/// The command's options that take no value.
const SWITCHES: &[&str] = &[
    "compress",
    "decimal-comma",
    "each",
    "files",
    "flatten",
    "force",
    "header",
    "no-header",
    "stats",
    "transpose",
];

/// The options whose values are text even if they look like numbers.
const TEXTS: &[&str] = &["allow-path", "glob", "key", "label-key", "label-regex", "layer"];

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
    let name = match option {
        "from" => "format".into(),
        "limit" => "limits".into(),
        _ => option.replace('-', "_"),
    };
    match value.map(|value| (value, value.split_once('='))) {
        Some((_, Some((limit, size)))) if option == "limit" => {
            format!("{name}={{\"{limit}\": {size}}}")
        }
        Some((value, _)) => format!("{name}={}", literal(option, value)),
        None if SWITCHES.contains(&option) => format!("{name}=True"),
        None => format!("{name}="),
    }
}
