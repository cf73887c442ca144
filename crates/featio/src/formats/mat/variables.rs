//! The variables of versions 5 to 7, with the fields of structs and the positions of cells as
//! names of their own.

use std::collections::HashMap;
use std::sync::Arc;

use super::HEADER;
use super::elements::{ByteOrder, COMPRESSED, Elements, MATRIX};
use super::matrix::{CELL, CHAR, FUNCTION, Matrix, OBJECT, OPAQUE, SPARSE, STRUCT};
use super::repeats::Repeats;
use super::source::Source;
use crate::base::error::{Error, Place, Result};
use crate::base::memory::{MemoryBudget, require_room};
use crate::base::names::NameDecoder;
use crate::base::options::ReadOptions;
use crate::base::values::Dtype;
use crate::format::Context;
use crate::format::kit::container::{Container, Item, NameList};
use crate::format::kit::foreign::NameBudget;
use crate::format::kit::stored::{DATA, array::OF_STRINGS};
use crate::source::{Reader, Region};

/// The names within a compressed cell or struct are known only once all of it is inflated. One
/// of more bytes than this is left closed if the options lead elsewhere.
const ALWAYS_OPENED: u64 = 4 << 20;
/// The bytes of inflated cells and structs that stay in memory. Others go to temporary files.
const HELD: u64 = 32 << 20;

/// About what a variable, a field or a string takes while it is listed, beside its text.
const FOR_AN_ITEM: usize = 200;
/// Strings between two looks at the progress hook.
const ROUND: usize = 1 << 10;

/// How the header of a file starts.
const MATLAB: &[u8] = b"MATLAB";

enum Node {
    Matrix(Source),
    /// A cell in which each position is a string, from the first of those on.
    Strings {
        first: Region,
        count: usize,
    },
    Other(&'static str),
}

struct Variables {
    names: NameList,
    nodes: Vec<Node>,
    order: ByteOrder,
    options: ReadOptions,
    decoder: NameDecoder,
    repeats: Repeats,
    /// The size of the file.
    stored: u64,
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

/// Whether the options may ask for something within the variable `name`.
fn is_wanted(name: &str, options: &ReadOptions) -> bool {
    let leads_here = |key: &String| {
        let first = key.trim_start_matches('/').split('/').next().unwrap_or_default();
        first == name || first.split_once('*').is_some_and(|(start, _)| name.starts_with(start))
    };
    options.key.is_none()
        || options.key.iter().chain(&options.label_key).any(leads_here)
        || OF_STRINGS.contains(&name)
}

/// Lists the names of a file.
struct Walk<'a> {
    found: Variables,
    options: &'a ReadOptions,
    budget: NameBudget,
    held: u64,
}

impl Walk<'_> {
    fn push(&mut self, name: String, node: Node) -> Result<()> {
        self.found.names.push(name);
        self.found.nodes.push(node);
        Ok(())
    }

    fn add(&mut self, name: String, source: Source) -> Result<()> {
        self.budget.charge(&name)?;
        let (matrix, elements) = self.found.read(&source).map_err(|error| error.within(&name))?;
        if !matches!(matrix.class, CELL | STRUCT) {
            return self.push(name, Node::Matrix(source));
        }
        let is_large = matches!(&source, Source::Compressed(own) if own.len() > ALWAYS_OPENED);
        if is_large && !is_wanted(&name, self.options) {
            return self.push(name, Node::Other("a cell or struct that was not opened"));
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
        let body = elements.reader.rest_with_progress(self.options)?;
        if matches!(source, Source::Plain(_)) || !body.in_memory() {
            return Ok(body);
        }
        self.held += body.len();
        if self.held > HELD {
            Region::spool(body.reader(), || self.options.report(0, 0))
        } else {
            Ok(body)
        }
    }

    fn holds_only_strings(&self, body: &Region, count: usize) -> Result<bool> {
        let mut elements = self.found.elements(body);
        for position in 0..count {
            if position % ROUND == 0 {
                self.options.report(0, 0)?;
            }
            if !self.found.read(&next_matrix(&mut elements)?)?.0.is_string() {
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
        let mut elements = self.found.elements(&body);
        for position in 0..count {
            self.add(format!("{name}/{position}"), next_matrix(&mut elements).map_err(within)?)?;
        }
        elements.finish().map_err(within)
    }

    fn add_struct(&mut self, name: &str, matrix: &Matrix, body: Region) -> Result<()> {
        let within = |error: Error| error.within(name);
        let mut elements = self.found.elements(&body);
        let fields = field_names(&mut elements, &self.found.decoder).map_err(within)?;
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

impl Variables {
    fn elements(&self, region: &Region) -> Elements {
        Elements {
            reader: Reader::from(region.clone()),
            order: self.order,
            limits: self.options.limits,
        }
    }

    /// What a matrix is, and its elements after the name.
    fn read(&self, source: &Source) -> Result<(Matrix, Elements)> {
        let mut elements = source.elements(self.order, self.options.limits)?;
        Ok((Matrix::read(&mut elements)?, elements))
    }

    /// The next variable of the file, with its name.
    fn variable(&self, file: &mut Elements) -> Result<(String, Source)> {
        let tag = file.tag()?;
        let source = match tag.kind {
            MATRIX => Source::Plain(file.payload(tag)?),
            COMPRESSED => Source::Compressed(file.payload(tag)?),
            kind => {
                return Err(Error::corrupt(format!("an element of type {kind} is no variable")));
            }
        };
        Ok((self.decoder.decode(&self.read(&source)?.0.name).into_owned(), source))
    }

    fn strings(&self, first: &Region, count: usize) -> Result<Vec<String>> {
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

    /// MATLAB has no arrays of one axis, so those that featio keeps beside `data` become columns.
    fn was_a_list(&self, name: &str, dtype: Dtype) -> bool {
        let has = |name| self.names.contains(name);
        match (name, dtype) {
            ("label_ids" | "source_ids", Dtype::I32) | ("frames", Dtype::I64) => has(DATA),
            (DATA, _) => has("shapes"),
            _ => false,
        }
    }

    fn item(&self, name: &str, source: &Source) -> Result<Item> {
        let (mut matrix, elements) = self.read(source)?;
        match matrix.class {
            FUNCTION => Ok(Item::Other("a MATLAB function".into())),
            OBJECT | OPAQUE => Ok(Item::Other("a MATLAB object".into())),
            CHAR => matrix.strings(elements, &self.decoder).map(Item::Strings),
            SPARSE => Ok(Item::Numbers(matrix.sparse(elements)?.expanding_from(self.stored))),
            _ => {
                if matrix.shape[1..] == [1] && self.was_a_list(name, matrix.dtype()?) {
                    matrix.shape.pop();
                }
                matrix.numbers(elements, source).map(Item::Numbers)
            }
        }
    }
}

impl Container for Variables {
    fn names(&self) -> Result<&NameList> {
        Ok(&self.names)
    }

    fn open(&self, name: &str) -> Result<Item> {
        let index = self.names.position(name);
        match &self.nodes[index] {
            Node::Matrix(source) => {
                Ok(self.repeats.with_warning(self.item(&self.names[index], source)?))
            }
            Node::Strings { first, count } => self.strings(first, *count).map(Item::Strings),
            Node::Other(what) => Ok(Item::Other((*what).into())),
        }
    }

    fn is_setting(&self, name: &str) -> bool {
        self.repeats.is_replaced(name)
    }
}

pub fn open(region: &Region, order: ByteOrder, context: &Context) -> Result<Arc<dyn Container>> {
    let options = context.options;
    let mut found = Variables {
        names: NameList::default(),
        nodes: Vec::new(),
        order,
        options: options.clone(),
        decoder: context.names.clone(),
        repeats: Repeats::default(),
        stored: region.len(),
    };
    let mut file = found.elements(region);
    file.reader.take(HEADER)?;
    let mut names = Vec::new();
    let mut variables = Vec::new();
    let mut budget = MemoryBudget::new(options.limits);
    while !file.reader.at_end()? {
        options.report(0, 0)?;
        let place = Place::byte(file.reader.position());
        if file.reader.peek(MATLAB.len())? == MATLAB {
            let error = Error::corrupt("another MAT file follows the first").at(place);
            return Err(error.with_hint("split the file at that byte"));
        }
        let (name, source) = found.variable(&mut file).map_err(|error| error.at(place))?;
        budget.charge(FOR_AN_ITEM + 2 * name.len())?;
        // The variable without a name holds the insides of objects.
        if !name.is_empty() {
            names.push(name);
            variables.push((place, source));
        }
    }
    found.repeats = Repeats::rename(&mut names);
    let mut walk = Walk { found, options, budget: NameBudget::new(options), held: 0 };
    for (name, (place, source)) in names.into_iter().zip(variables) {
        walk.add(name, source).map_err(|error| error.at(place))?;
    }
    Ok(Arc::new(walk.found))
}
