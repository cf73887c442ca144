//! `--rename REGEX=TEXT`.

use regex::{Captures, Regex};

use crate::base::error::{Error, Result};

/// Replacements that are made one after the other, each wherever it matches.
pub struct Renaming(Vec<(Regex, String)>);

/// The text in the regex crate's spelling. A group may be written `\1` or `$1`, and the crate would
/// take the `$1_old` of a user for a group called `1_old`.
fn replacement(text: &str) -> String {
    let group = Regex::new(r"\$\$|[\\$](\d+)").expect("the pattern is valid");
    let braced = |found: &Captures| match found.get(1) {
        Some(number) => format!("${{{}}}", number.as_str()),
        None => found[0].to_owned(),
    };
    group.replace_all(text, braced).into_owned()
}

impl Renaming {
    /// The last `=` of a rule ends its pattern.
    pub fn new(rules: &[String]) -> Result<Self> {
        let parse = |rule: &String| {
            let invalid = |cause: &str| Error::option(phrase!("[--rename {}]: {}", rule, cause));
            let (pattern, text) = rule
                .rsplit_once('=')
                .ok_or_else(|| invalid("a rule is REGEX=TEXT, such as /=."))?;
            let regex = Regex::new(pattern).map_err(|error| {
                let cause = error.to_string();
                invalid(cause.lines().last().unwrap_or_default().trim_start_matches("error: "))
            })?;
            Ok((regex, replacement(text)))
        };
        rules.iter().map(parse).collect::<Result<_>>().map(Self)
    }

    pub fn apply(&self, name: &str) -> String {
        let step = |name: String, (regex, text): &(Regex, String)| {
            regex.replace_all(&name, text).into_owned()
        };
        self.0.iter().fold(name.to_owned(), step)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn renamed(name: &str, rules: &[&str]) -> String {
        Renaming::new(&Vec::from_iter(rules.iter().map(|&rule| rule.into()))).unwrap().apply(name)
    }

    #[test]
    fn rules_apply_in_turn_and_wherever_they_match() {
        assert_eq!(renamed("net/a/kernel", &["^net/=", "/=.", "kernel$=weight"]), "a.weight");
        assert_eq!(renamed("year=2020/x", &["year=2020/="]), "x");
    }

    #[test]
    fn a_group_is_spelt_either_way_and_text_may_follow_it() {
        assert_eq!(renamed("layer7", &[r"layer(\d)=$1_old"]), "7_old");
        assert_eq!(renamed("layer7", &[r"layer(\d)=\1_old$$1"]), "7_old$1");
    }

    #[test]
    fn a_rule_needs_both_parts() {
        assert!(Renaming::new(&["a".into()]).is_err() && Renaming::new(&["(=a".into()]).is_err());
    }
}
