//! The variables of versions 5 to 7. The names within a compressed cell or struct are known only once
//! all of it is inflated, so a variable is looked into when one of its names is first needed.

use std::sync::{Arc, Mutex, OnceLock};

use indexmap::IndexMap;

use super::elements::{ByteOrder, COMPRESSED, Elements, MATRIX};
use super::matrix::{CHAR, FUNCTION, Matrix, OBJECT, OPAQUE, SPARSE};
use super::members::{FOR_AN_ITEM, Members, Node, Parser, Spent};
use super::nesting::{is_identifier, stand_in};
use super::repeats::Repeats;
use super::source::Source;
use super::{HEADER, OWN_TITLE};
use crate::base::error::{Error, ErrorKind, Place, Result};
use crate::base::memory::MemoryBudget;
use crate::base::parallel::lock;
use crate::base::values::Dtype;
use crate::format::Context;
use crate::format::kit::container::{Container, Item, NameList};
use crate::format::kit::foreign::NameBudget;
use crate::format::kit::stored::{DATA, array};
use crate::records::FRAMES;
use crate::source::Region;

/// How the header of a file starts.
const MATLAB: &[u8] = b"MATLAB";

struct Variable {
    place: Place,
    source: Source,
    /// An error if the variable is damaged, which blocks no other.
    members: OnceLock<Result<Members>>,
}

struct Variables {
    parser: Parser,
    variables: IndexMap<String, Variable>,
    names: OnceLock<NameList>,
    spent: Mutex<Spent>,
    repeats: Repeats,
    /// Whether featio wrote the file.
    is_own: bool,
    /// The size of the file.
    stored: u64,
}

/// The next variable of the file, with its name.
fn next_variable(file: &mut Elements, parser: &Parser) -> Result<(String, Source)> {
    let tag = file.tag()?;
    let source = match tag.kind {
        MATRIX => Source::Plain(file.payload(tag)?),
        COMPRESSED => Source::Compressed(file.payload(tag)?),
        kind => return Err(Error::corrupt(format!("an element of type {kind} is no variable"))),
    };
    Ok((parser.decoder.decode(&parser.read(&source)?.0.name).into_owned(), source))
}

impl Variables {
    /// What the variable at this position holds. The outer error stops the run.
    fn members(&self, position: usize) -> Result<&Result<Members>> {
        let (name, variable) = self.variables.get_index(position).expect("it is a variable's");
        if let Some(known) = variable.members.get() {
            return Ok(known);
        }
        let members = self.parser.members(name, &variable.source, &mut lock(&self.spent));
        match members.map_err(|error| error.at(variable.place)) {
            Err(error) if error.stops_the_run() || error.kind() == ErrorKind::Limit => Err(error),
            members => Ok(variable.members.get_or_init(|| members)),
        }
    }

    /// The position of the variable that a name would lie in. Only a field that featio stored has a
    /// slash in its variable's own name.
    fn variable_of(&self, name: &str) -> Option<usize> {
        let first = name.split('/').next().unwrap_or(name);
        self.variables.get_index_of(name).or_else(|| self.variables.get_index_of(first))
    }

    /// Gives the fields whose names are no identifiers those names back.
    fn restore_field_names(&mut self) -> Result<()> {
        if !(self.is_own && self.variables.contains_key(DATA) && self.has(array::FIELDS)?) {
            return Ok(());
        }
        let Item::Strings(fields) = self.open(array::FIELDS)? else { return Ok(()) };
        for (position, field) in fields.into_iter().enumerate() {
            let stored = self.variables.get_index_of(&stand_in(position));
            if let Some(stored) = stored.filter(|_| !is_identifier(&field)) {
                // A name that is taken, which only a changed file has, leaves the variable as it is.
                let _ = self.variables.replace_index(stored, field);
            }
        }
        Ok(())
    }

    /// How many axes of length 1 featio added, since MATLAB has neither lists nor scalars.
    fn added_axes(&self, name: &str, matrix: &Matrix) -> Result<usize> {
        let has = |name| self.variables.contains_key(name);
        // Older files do not say, and nor do those that MATLAB has saved again.
        let was_a_list = match (name, matrix.dtype()?) {
            (array::LABEL_IDS | array::SOURCE_IDS, Dtype::I32) | (FRAMES, Dtype::I64) => has(DATA),
            (DATA, _) => has(array::SHAPES),
            _ => false,
        };
        Ok(match (&matrix.shape[..], if self.is_own { matrix.spare } else { 0 }) {
            ([1, 1], 2) => 2,
            ([_, 1], noted) => usize::from(noted == 1 || was_a_list),
            _ => 0,
        })
    }

    fn item(&self, name: &str, source: &Source) -> Result<Item> {
        let (mut matrix, mut elements) = self.parser.read(source)?;
        match matrix.class {
            FUNCTION => Ok(Item::Other("a MATLAB function".into())),
            OBJECT | OPAQUE => {
                // An opaque object names the system of its class first.
                if matrix.class == OPAQUE {
                    elements.field()?;
                }
                let class = self.parser.decoder.decode(&elements.field()?).into_owned();
                Err(Error::unsupported(format!("it is a MATLAB object of class {class}")).with_hint("in MATLAB, X = table2array(T); save('x.mat', 'X') converts a table; use cellstr for a string or categorical, and struct for others"))
            }
            CHAR => matrix.strings(elements, &self.parser.decoder).map(Item::Strings),
            SPARSE => Ok(Item::Numbers(matrix.sparse(elements)?.expanding_from(self.stored))),
            _ => {
                matrix.shape.truncate(matrix.shape.len() - self.added_axes(name, &matrix)?);
                matrix.numbers(elements, source).map(Item::Numbers)
            }
        }
    }
}

impl Container for Variables {
    fn names(&self) -> Result<&NameList> {
        if let Some(names) = self.names.get() {
            return Ok(names);
        }
        let mut names = NameList::default();
        for (position, name) in self.variables.keys().enumerate() {
            match self.members(position)? {
                Ok(members) => members.names.iter().for_each(|own| names.push(own.clone())),
                Err(_) => names.push(name.clone()),
            }
        }
        Ok(self.names.get_or_init(|| names))
    }

    fn has(&self, name: &str) -> Result<bool> {
        let Some(position) = self.variable_of(name) else { return Ok(false) };
        // Opening any name in a damaged variable gives the cause.
        Ok(self.members(position)?.as_ref().map_or(true, |members| members.names.contains(name)))
    }

    fn open(&self, name: &str) -> Result<Item> {
        let unreachable = || Error::unsupported("a slash in a variable's name makes it ambiguous");
        let members = self.members(self.variable_of(name).ok_or_else(unreachable)?)?;
        let members = members.as_ref().map_err(Error::clone)?;
        match &members.nodes[members.names.get_index_of(name).ok_or_else(unreachable)?] {
            Node::Matrix(source) => Ok(self.repeats.with_warning(self.item(name, source)?)),
            Node::Strings { first, count } => self.parser.strings(first, *count).map(Item::Strings),
            Node::Other(what) => Ok(Item::Other((*what).into())),
        }
    }

    fn is_setting(&self, name: &str) -> bool {
        self.repeats.is_replaced(name)
    }

    fn unlisted_groups(&self) -> Result<Vec<(String, Error)>> {
        let mut damaged = Vec::new();
        for (position, name) in self.variables.keys().enumerate() {
            let cause = self.members(position)?.as_ref().err();
            damaged.extend(cause.map(|cause| (name.clone(), cause.clone())));
        }
        Ok(damaged)
    }
}

pub fn open(region: &Region, order: ByteOrder, context: &Context) -> Result<Arc<dyn Container>> {
    let options = context.options;
    let parser = Parser { order, options: options.clone(), decoder: context.names.clone() };
    let mut file = parser.elements(region);
    let is_own = file.reader.take(HEADER)?.read()?.starts_with(OWN_TITLE.as_bytes());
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
        let (name, source) = next_variable(&mut file, &parser).map_err(|error| error.at(place))?;
        budget.charge(FOR_AN_ITEM + 2 * name.len())?;
        // The variable without a name holds the insides of objects.
        if !name.is_empty() {
            names.push(name);
            variables.push(Variable { place, source, members: OnceLock::new() });
        }
    }
    let mut all = Variables {
        repeats: Repeats::rename(&mut names),
        variables: names.into_iter().zip(variables).collect(),
        names: OnceLock::new(),
        spent: Mutex::new(Spent { names: NameBudget::new(options), held: 0 }),
        parser,
        is_own,
        stored: region.len(),
    };
    all.restore_field_names()?;
    Ok(Arc::new(all))
}
