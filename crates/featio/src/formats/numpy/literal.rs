//! The Python literals that an `.npy` header is written in.

/// A structured type nests two levels for each of its own, and no real one has this many.
const DEEPEST: usize = 64;

#[derive(Debug, PartialEq)]
pub enum Literal {
    Text(String),
    Size(usize),
    Bool(bool),
    /// A list or a tuple.
    List(Vec<Literal>),
    /// Keys and values in turn.
    Dict(Vec<Literal>),
}

impl Literal {
    /// The literal that is all of `text`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut parser = Parser { rest: text };
        parser.value(0).filter(|_| parser.rest.trim_ascii().is_empty())
    }

    /// The value of a dict's key.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::Dict(items) = self else { return None };
        let is_key = |own: &Self| matches!(own, Self::Text(text) if text == key);
        items.as_chunks().0.iter().find(|[own, _]| is_key(own)).map(|[_, value]| value)
    }

    /// The sizes of a shape.
    pub fn sizes(&self) -> Option<Vec<usize>> {
        let Self::List(items) = self else { return None };
        items
            .iter()
            .map(|item| if let Self::Size(size) = item { Some(*size) } else { None })
            .collect()
    }
}

struct Parser<'a> {
    rest: &'a str,
}

impl Parser<'_> {
    /// Moves past `token` if it comes next.
    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_ascii_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn value(&mut self, depth: usize) -> Option<Literal> {
        if depth > DEEPEST {
            None
        } else if self.eat("{") {
            self.items("}", depth).map(Literal::Dict)
        } else if self.eat("(") {
            self.items(")", depth).map(Literal::List)
        } else if self.eat("[") {
            self.items("]", depth).map(Literal::List)
        } else if self.eat("'") || self.eat("u'") {
            self.text('\'').map(Literal::Text)
        } else if self.eat("\"") || self.eat("u\"") {
            self.text('"').map(Literal::Text)
        } else if self.eat("True") {
            Some(Literal::Bool(true))
        } else if self.eat("False") {
            Some(Literal::Bool(false))
        } else {
            let rest = self.rest.trim_ascii_start();
            let (digits, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
            // Python 2 ended long integers with an L, as in `(1L, 2L)`.
            self.rest = rest.strip_prefix('L').unwrap_or(rest);
            digits.parse().ok().map(Literal::Size)
        }
    }

    fn items(&mut self, end: &str, depth: usize) -> Option<Vec<Literal>> {
        let mut items = Vec::new();
        while !self.eat(end) {
            items.push(self.value(depth + 1)?);
            if end == "}" {
                self.eat(":").then_some(())?;
                items.push(self.value(depth + 1)?);
            }
            if !self.eat(",") {
                return self.eat(end).then_some(items);
            }
        }
        Some(items)
    }

    fn letter(&mut self) -> Option<char> {
        let mut letters = self.rest.chars();
        letters.next().inspect(|_| self.rest = letters.as_str())
    }

    fn code(&mut self, len: usize) -> Option<char> {
        let (digits, rest) = self.rest.split_at_checked(len)?;
        self.rest = rest;
        char::from_u32(u32::from_str_radix(digits, 16).ok()?)
    }

    fn text(&mut self, quote: char) -> Option<String> {
        let mut text = String::new();
        loop {
            text.push(match self.letter()? {
                '\\' => match self.letter()? {
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    'x' => self.code(2)?,
                    'u' => self.code(4)?,
                    'U' => self.code(8)?,
                    other => other,
                },
                end if end == quote => return Some(text),
                other => other,
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Literal::{self, *};

    #[test]
    fn what_python_prints_is_parsed() {
        let parsed =
            Literal::parse(r#"{'a': [(u'\xe9\'\u732b', "it's", (2L,))], 'b': True, } "#).unwrap();
        let field = List(vec![Text("é'猫".into()), Text("it's".into()), List(vec![Size(2)])]);
        assert_eq!(parsed.get("a"), Some(&List(vec![field])));
        assert_eq!(parsed.get("b"), Some(&Bool(true)));
    }

    #[test]
    fn anything_else_is_not() {
        for text in ["", "(1 2)", "(-1,)", "{'a'}", "'a", "() x", "(,)", &"(".repeat(100_000)] {
            assert_eq!(Literal::parse(text), None);
        }
    }
}
