//! The names within one variable: the fields of structs and the positions of cells.

use std::collections::HashMap;

use super::elements::{ByteOrder, Elements, MATRIX};
use super::matrix::{CELL, Matrix, STRUCT};
use super::source::Source;
use crate::base::error::{Error, Result};
use crate::base::memory::{MemoryBudget, require_room};
use crate::base::names::NameDecoder;
use crate::base::options::ReadOptions;
use crate::format::kit::container::NameList;
use crate::format::kit::foreign::NameBudget;
use crate::source::{Reader, Region};

/// The bytes of inflated cells and structs that stay in memory. Others go to temporary files.
const HELD: u64 = 32 << 20;
/// About what a variable, a field or a string takes while it is listed, beside its text.
pub const FOR_AN_ITEM: usize = 200;
/// Strings between two looks at the progress hook.
const ROUND: usize = 1 << 10;

pub enum Node {
    Matrix(Source),
    /// A cell in which each position is a string, from the first of those on.
    Strings {
        first: Region,
        count: usize,
    },
    Other(&'static str),
}

/// All that a variable holds, by whole names.
#[derive(Default)]
pub struct Members {
    pub names: NameList,
    pub nodes: Vec<Node>,
}

/// What it takes to read the elements of one file.
pub struct Parser {
    pub order: ByteOrder,
    pub options: ReadOptions,
    pub decoder: NameDecoder,
}

/// What the variables of a file have taken so far, as they were opened.
pub struct Spent {
    pub names: NameBudget,
    /// The bytes of inflated cells and structs.
    pub held: u64,
}

/// The next matrix within a cell or struct.
fn next_matrix(elements: &mut Elements) -> Result<Source> {
    let tag = elements.tag()?;
    if tag.kind != MATRIX {
        return Err(Error::corrupt(format!("an element of type {} is no matrix", tag.kind)));
    }
    elements.payload(tag).map(Source::Plain)
}

/// A struct's field names. A name that repeats is numbered, as SciPy does it.
fn field_names(elements: &mut Elements, decoder: &NameDecoder) -> Result<Vec<String>> {
    let width = elements.words()?.first().map_or(0, |&width| width as usize);
    let slots = elements.field()?;
    let mut seen: HashMap<&[u8], usize> = HashMap::new();
    let mut names = Vec::new();
    let mut budget = MemoryBudget::new(elements.limits);
    for slot in slots.chunks_exact(width.max(1)) {
        let name = slot.split(|&byte| byte == 0).next().unwrap_or_default();
        budget.charge(FOR_AN_ITEM + name.len())?;
        let repeats = seen.entry(name).and_modify(|count| *count += 1).or_default();
        let prefix = if *repeats == 0 { String::new() } else { format!("_{repeats}_") };
        names.push(prefix + &decoder.decode(name));
    }
    Ok(names)
}

impl Parser {
    pub fn elements(&self, region: &Region) -> Elements {
        Elements {
            reader: Reader::from(region.clone()),
            order: self.order,
            limits: self.options.limits,
        }
    }

    /// What a matrix is, and its elements after the name.
    pub fn read(&self, source: &Source) -> Result<(Matrix, Elements)> {
        let mut elements = source.elements(self.order, self.options.limits)?;
        Ok((Matrix::read(&mut elements)?, elements))
    }

    pub fn strings(&self, first: &Region, count: usize) -> Result<Vec<String>> {
        self.options.limits.check_memory(first.len())?;
        let mut cell = self.elements(&first.read()?.into());
        require_room(count * size_of::<String>())?;
        let mut strings = Vec::with_capacity(count);
        let mut budget = MemoryBudget::new(self.options.limits);
        for position in 0..count {
            if position % ROUND == 0 {
                self.options.report(0, 0)?;
            }
            let (matrix, elements) = self.read(&next_matrix(&mut cell)?)?;
            for text in matrix.strings(elements, &self.decoder)? {
                budget.charge(2 * size_of::<String>() + text.len())?;
                strings.push(text);
            }
        }
        Ok(strings)
    }

    pub fn members(&self, name: &str, source: &Source, spent: &mut Spent) -> Result<Members> {
        let mut walk = Walk { parser: self, found: Members::default(), spent };
        walk.add(name.into(), source.clone()).map(|()| walk.found)
    }
}

struct Walk<'a> {
    parser: &'a Parser,
    found: Members,
    spent: &'a mut Spent,
}

impl Walk<'_> {
    fn push(&mut self, name: String, node: Node) -> Result<()> {
        self.found.names.push(name);
        self.found.nodes.push(node);
        Ok(())
    }

    fn add(&mut self, name: String, source: Source) -> Result<()> {
        self.spent.names.charge(&name)?;
        let (matrix, elements) = self.parser.read(&source).map_err(|error| error.within(&name))?;
        if !matches!(matrix.class, CELL | STRUCT) {
            return self.push(name, Node::Matrix(source));
        }
        let body = self.body(elements, &source).map_err(|error| error.within(&name))?;
        match matrix.class {
            _ if matrix.value_count() == 0 => {
                self.push(name, Node::Other("an empty cell or struct"))
            }
            CELL => self.add_cell(name, &matrix, body),
            _ => self.add_struct(&name, &matrix, body),
        }
    }

    /// What follows the name of a cell or struct, inflated once for all that it holds.
    fn body(&mut self, mut elements: Elements, source: &Source) -> Result<Region> {
        let body = elements.reader.rest_with_progress(&self.parser.options)?;
        if matches!(source, Source::Plain(_)) || !body.in_memory() {
            return Ok(body);
        }
        self.spent.held += body.len();
        if self.spent.held > HELD {
            Region::spool(body.reader(), || self.parser.options.report(0, 0))
        } else {
            Ok(body)
        }
    }

    fn holds_only_strings(&self, body: &Region, count: usize) -> Result<bool> {
        let mut elements = self.parser.elements(body);
        for position in 0..count {
            if position % ROUND == 0 {
                self.parser.options.report(0, 0)?;
            }
            if !self.parser.read(&next_matrix(&mut elements)?)?.0.is_string() {
                return Ok(false);
            }
        }
        elements.finish().map(|()| true)
    }

    fn add_cell(&mut self, name: String, cell: &Matrix, body: Region) -> Result<()> {
        let count = cell.value_count();
        let within = |error: Error| error.within(&name);
        if cell.is_vector() && self.holds_only_strings(&body, count).map_err(within)? {
            return self.push(name, Node::Strings { first: body, count });
        }
        let mut elements = self.parser.elements(&body);
        for position in 0..count {
            self.add(format!("{name}/{position}"), next_matrix(&mut elements).map_err(within)?)?;
        }
        elements.finish().map_err(within)
    }

    fn add_struct(&mut self, name: &str, matrix: &Matrix, body: Region) -> Result<()> {
        let within = |error: Error| error.within(name);
        let mut elements = self.parser.elements(&body);
        let fields = field_names(&mut elements, &self.parser.decoder).map_err(within)?;
        if fields.is_empty() {
            return self.push(name.to_owned(), Node::Other("a struct without fields"));
        }
        for position in 0..matrix.value_count() {
            let is_alone = matrix.value_count() == 1;
            let parent = if is_alone { name.to_owned() } else { format!("{name}/{position}") };
            for field in &fields {
                self.add(format!("{parent}/{field}"), next_matrix(&mut elements).map_err(within)?)?;
            }
        }
        elements.finish().map_err(within)
    }
}
