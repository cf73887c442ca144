//! The text of a message, which knows where it names an option.
//!
//! The command spells an option `--on-error skip`, and Python `on_error="skip"`. So that each face
//! can spell it in its own way, options are found in the program's own wording and never in the
//! users' text that is filled into it.

use std::fmt::{self, Display, Write};
use std::ops::Range;

/// Like `format!` with `{}` placeholders, for a message that names options. A bare option is
/// written `--key`, and one with a value in brackets, which are not shown: `[--dtype {}]`.
/// A plain string literal needs no macro.
macro_rules! phrase {
    ($template:literal $(, $argument:expr)* $(,)?) => {
        $crate::base::phrase::Phrase::new($template, &[$(&$argument),*])
    };
}

/// Spells an option, given its name in the command without the dashes, and its value if any.
pub type Spelling<'a> = &'a dyn Fn(&str, Option<&str>) -> String;

/// Text in the command's spelling.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Phrase {
    pub text: String,
    /// Where `text` has an option, with its value.
    pub options: Vec<Range<usize>>,
}

impl Phrase {
    pub fn new(template: &'static str, arguments: &[&dyn Display]) -> Self {
        let mut phrase = Self::default();
        let mut arguments = arguments.iter();
        let mut rest = template;
        while let Some(dashes) = rest.find("--") {
            let before = rest[..dashes].strip_suffix('[');
            phrase.fill(before.unwrap_or(&rest[..dashes]), &mut arguments);
            rest = &rest[dashes..];
            let ends_option = |c: char| match before {
                Some(_) => c == ']',
                None => !(c.is_ascii_alphanumeric() || "-{}".contains(c)),
            };
            let (option, after) = rest.split_at(rest.find(ends_option).unwrap_or(rest.len()));
            let start = phrase.text.len();
            phrase.fill(option, &mut arguments);
            phrase.options.push(start..phrase.text.len());
            rest = after.strip_prefix(']').filter(|_| before.is_some()).unwrap_or(after);
        }
        phrase.fill(rest, &mut arguments);
        debug_assert!(arguments.next().is_none(), "too many arguments for: {template}");
        phrase
    }

    fn fill(&mut self, template: &str, arguments: &mut std::slice::Iter<&dyn Display>) {
        let mut parts = template.split("{}");
        self.text.push_str(parts.next().unwrap_or_default());
        for part in parts {
            let argument = arguments.next().copied().unwrap_or(&"{}");
            write!(self.text, "{argument}{part}").expect("a string takes any text");
        }
    }

    /// This phrase and then another.
    #[must_use]
    pub fn then(mut self, next: impl Into<Self>) -> Self {
        let next = next.into();
        let offset = self.text.len();
        self.options.extend(next.options.iter().map(|at| at.start + offset..at.end + offset));
        self.text.push_str(&next.text);
        self
    }

    /// The text with each option spelt by `spelling`.
    pub fn spelled(&self, spelling: Spelling) -> String {
        let mut text = String::new();
        let mut done = 0;
        for at in &self.options {
            // A caller may have edited a warning's message since the options were found.
            let before = self.text.get(done..at.start);
            let option = self.text.get(at.clone()).and_then(|own| own.strip_prefix("--"));
            let Some((before, option)) = before.zip(option) else { continue };
            text.push_str(before);
            text.push_str(&match option.split_once(' ') {
                Some((name, value)) => spelling(name, Some(value)),
                None => spelling(option, None),
            });
            done = at.end;
        }
        text + &self.text[done..]
    }
}

impl From<&'static str> for Phrase {
    fn from(template: &'static str) -> Self {
        Self::new(template, &[])
    }
}

/// Text that was put together at run time may hold users' text, so no option is looked for in it.
impl From<String> for Phrase {
    fn from(text: String) -> Self {
        Self { text, options: Vec::new() }
    }
}

impl Display for Phrase {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn options_are_found_in_the_template_and_not_in_what_fills_it() {
        let phrase = phrase!("\"{}\" needs [--dtype {}], or --label-key.", "--force", "f32");
        assert_eq!(phrase.text, "\"--force\" needs --dtype f32, or --label-key.");
        let spelt = phrase.spelled(&|name, value| format!("<{name}|{}>", value.unwrap_or("")));
        assert_eq!(spelt, "\"--force\" needs <dtype|f32>, or <label-key|>.");
    }
}
