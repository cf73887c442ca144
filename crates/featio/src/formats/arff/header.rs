//! The lines up to `@data`.

use std::sync::Arc;

use super::cells::{Cursor, Row};
use crate::base::error::{Error, Place, Result};
use crate::base::memory::MemoryBudget;
use crate::base::names::NameDecoder;
use crate::base::wording::quoted;
use crate::format::Context;
use crate::format::kit::container::NameList;
use crate::format::kit::fields::text::{Line, Lines, is_gap, is_number};
use crate::format::kit::lines::line_end;
use crate::records::{Classes, Names};
use crate::source::Reader;

/// About what is held for a name beside its text, with the copies on its way to the caller.
const FOR_A_NAME: usize = 400;
/// The lines that are read at a time take about this many bytes.
const STEP: usize = 16 << 10;

pub enum Kind {
    Numeric,
    /// It has one of these classes.
    Nominal(Classes),
    /// A string or a date.
    Text,
}

pub struct Attribute {
    pub name: String,
    pub kind: Kind,
}

impl Attribute {
    pub fn classes(&self) -> Option<&Classes> {
        if let Kind::Nominal(classes) = &self.kind { Some(classes) } else { None }
    }

    /// Whether it can give values, as one with the classes `{0, 1}` can.
    pub fn has_numbers(&self) -> bool {
        match &self.kind {
            Kind::Numeric => true,
            Kind::Nominal(classes) => classes.iter().all(|class| is_number(class.as_bytes())),
            Kind::Text => false,
        }
    }
}

#[derive(Default)]
pub struct Top {
    pub relation: String,
    pub attributes: Vec<Attribute>,
    /// The number of the line on which the reader stands.
    pub first_line: u64,
    /// Whether the first row is sparse.
    pub is_sparse: bool,
    /// Whether one of the first rows has a weight.
    pub has_weights: bool,
}

/// Whether a line is neither blank nor a comment.
pub fn is_content(line: &[u8]) -> bool {
    !matches!(line.trim_ascii_start(), [] | [b'%', ..] | [0x1a])
}

/// A line's first word in lower case, and what follows it.
pub fn keyword(line: &[u8]) -> (String, &[u8]) {
    let line = line.trim_ascii_start();
    let in_word = |byte: &&u8| byte.is_ascii_alphabetic() || **byte == b'@';
    let (word, rest) = line.split_at(line.iter().take(16).take_while(in_word).count());
    (word.iter().map(|byte| char::from(byte.to_ascii_lowercase())).collect(), rest)
}

fn attribute(
    mut cursor: Cursor,
    names: &NameDecoder,
    budget: &mut MemoryBudget,
) -> Result<Attribute> {
    let name = cursor.cell(|byte| is_gap(&byte) || byte == b'{')?;
    budget.charge(FOR_A_NAME + 4 * name.text.len())?;
    let name = names.decode(&name.unescaped()).into_owned();
    if cursor.take(b'{') {
        let mut classes = Names::default();
        cursor.list(|class| {
            budget.charge(FOR_A_NAME + class.text.len())?;
            classes.insert(names.decode(&class.unescaped()).into_owned());
            Ok(())
        })?;
        if !cursor.take(b'}') {
            return Err(cursor.expected("the brace that closes the classes"));
        }
        return Ok(Attribute { name, kind: Kind::Nominal(Arc::new(classes)) });
    }
    // A date's pattern, a range of numbers or a weight may follow, none of which changes a value.
    let before = cursor;
    let kind = match &cursor.cell(|byte| !byte.is_ascii_alphabetic())?.text.to_ascii_lowercase()[..]
    {
        b"numeric" | b"real" | b"integer" => Kind::Numeric,
        b"string" | b"date" => Kind::Text,
        b"relational" => {
            let cause = format!("it is relational ARFF: each cell of \"{name}\" holds a table");
            return Err(Error::unsupported(cause)
                .with_hint("read it with scipy.io.arff.loadarff, and save the arrays with NumPy"));
        }
        _ => return Err(before.expected("numeric, real, integer, string, date or {classes}")),
    };
    Ok(Attribute { name, kind })
}

impl Top {
    /// Takes the lines above the first row.
    pub fn read(reader: &mut Reader, context: &Context) -> Result<Self> {
        let limits = &context.options.limits;
        let mut top = Self { first_line: 1, ..Self::default() };
        let mut budget = MemoryBudget::new(*limits);
        let mut is_ended = false;
        loop {
            context.options.report(0, 0)?;
            let offset = reader.position();
            limits.check_header(offset)?;
            let len = line_end(reader, STEP, limits)?;
            let mut lines = Lines { rest: reader.peek(len)?, number: top.first_line, offset };
            if lines.rest.is_empty() {
                break;
            }
            let mut first_row = None;
            while first_row.is_none()
                && let Some(line) = lines.find(|line| is_content(line.text))
            {
                match is_ended {
                    true => first_row = Some(line),
                    false => is_ended = top.declare(line, context, &mut budget)?,
                }
            }
            if let Some(line) = first_row {
                let above = (line.offset - offset) as usize;
                top.look_at_rows(line, lines);
                reader.take(above)?;
                break;
            }
            top.first_line = lines.number;
            reader.take(len)?;
        }
        if !is_ended || top.attributes.is_empty() {
            let lacking = if is_ended { "@attribute" } else { "@data" };
            return Err(Error::corrupt(format!("its ARFF header has no {lacking} line"))
                .at(Place::line(top.first_line)));
        }
        let unique: NameList = top.attributes.iter().map(|own| own.name.clone()).collect();
        for (attribute, name) in top.attributes.iter_mut().zip(unique.iter()) {
            attribute.name.clone_from(name);
        }
        Ok(top)
    }

    /// Takes in a line of the header, and tells whether it is the last.
    fn declare(
        &mut self,
        line: Line,
        context: &Context,
        budget: &mut MemoryBudget,
    ) -> Result<bool> {
        context.options.limits.check_header(line.offset + line.text.len() as u64)?;
        let (word, rest) = keyword(line.text);
        let mut cursor = Cursor::new(line, rest);
        match &*word {
            "@relation" => {
                let name = cursor.cell(|_| false)?.unescaped();
                self.relation = context.names.decode(&name).into_owned();
            }
            "@attribute" => {
                let declared = attribute(cursor, context.names, budget);
                self.attributes.push(declared.map_err(|error| error.at(line.place()))?);
            }
            // KEEL adds these to the same layout.
            "@input" | "@inputs" | "@output" | "@outputs" => {}
            "@data" if cursor.peek().is_none() => return Ok(true),
            _ => {
                let cause = format!("{} is no line of an ARFF header", quoted(line.text));
                return Err(Error::corrupt(cause).at(line.place()));
            }
        }
        Ok(false)
    }

    fn look_at_rows<'a>(&mut self, first: Line<'a>, others: Lines<'a>) {
        self.first_line = first.number;
        self.is_sparse = first.text.trim_ascii_start().starts_with(b"{");
        let mut row = Row::default();
        let count = self.attributes.len();
        self.has_weights = std::iter::once(first).chain(others).any(|line| {
            line.text.contains(&b'}') && row.split(line, count).is_ok() && row.weight.is_some()
        });
    }
}
