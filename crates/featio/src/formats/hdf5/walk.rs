//! Finding the arrays of a file: every link is followed, and other programs' bookkeeping is set aside.

use std::collections::HashSet;

use rust_hdf5::H5Group;

use super::attributes::Attributes;
use super::location::{Identity, Location, Object};
use super::mappings::stated_shape;
use super::sparse::{ENCODING, Parted};
use super::{is_video, matlab};
use crate::base::error::{Error, Result};
use crate::base::memory::MemoryBudget;
use crate::base::options::ReadOptions;
use crate::format::kit::foreign::{NameBudget, foreign};
use crate::format::kit::stored::DATA;

/// What a name stands for.
pub enum Node {
    Dataset(Location),
    /// The columns of one type, of a pandas frame that has others too.
    SomeColumns(Location),
    /// An index or an offset table of another program, which is read only if it is named.
    Bookkeeping(Location),
    Parted(Parted, Location),
    MatlabSparse(Location),
    /// A MATLAB cell in which each position is a string.
    MatlabStrings(Vec<Location>),
    Other(String),
    /// A link that leads nowhere, or to something damaged. It may have been a group.
    Broken(Error),
}

/// What the crate keeps of each object that it has opened.
const HELD_BY_THE_CRATE: usize = 2 << 10;

pub struct Walk<'a> {
    pub found: Vec<(String, Node)>,
    pub empty_groups: Vec<String>,
    pub has_external_links: bool,
    options: &'a ReadOptions,
    names: NameBudget,
    memory: MemoryBudget,
    /// Whether one of the two budgets is spent, which ends the walk.
    is_stopped: bool,
    /// The groups and cells that are being walked. A link back to one of them holds nothing new.
    ancestors: Vec<Identity>,
    entered: HashSet<Identity>,
    /// Whether the walk is in a group or cell that it has been through under another name.
    is_repeating: bool,
    /// How many names were found in that way, and how many otherwise.
    repeated_names: u64,
    first_names: u64,
}

fn joined(parent: &str, name: &str) -> String {
    if parent.is_empty() { name.to_owned() } else { format!("{parent}/{name}") }
}

/// Whether a key names the group or cell `name`, or something in it.
pub fn leads_through(key: &str, name: &str) -> bool {
    let rest = key.trim_start_matches('/').strip_prefix(name);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Whether a dataset of a pandas object holds its values, instead of its axes.
fn is_pandas_data(member: &str) -> bool {
    ["values", "table"].contains(&member)
        || (member.starts_with("block") && member.ends_with("_values"))
}

/// What a group is, if its members make no sense one by one and featio cannot join them.
fn unreadable_whole(attributes: &Attributes) -> Option<String> {
    let encoding = attributes.text(ENCODING);
    let masked = encoding.filter(|own| own.starts_with("nullable") || own == "awkward-array");
    matlab::object(attributes).or(masked.map(|encoding| format!("AnnData's {encoding}")))
}

/// How the datasets of a group are to be taken.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Data,
    SomeColumns,
    Bookkeeping,
    /// A field of a MATLAB struct.
    Field,
}

impl<'a> Walk<'a> {
    pub fn of(root: &Location, options: &'a ReadOptions) -> Result<Self> {
        let mut walk = Self {
            found: Vec::new(),
            empty_groups: Vec::new(),
            has_external_links: false,
            options,
            names: NameBudget::new(options),
            memory: MemoryBudget::new(options.limits),
            is_stopped: false,
            ancestors: Vec::new(),
            entered: HashSet::new(),
            is_repeating: false,
            repeated_names: 0,
            first_names: 0,
        };
        let group = root.group()?;
        // Nothing at the root depends on attributes that cannot be read.
        walk.group("", root, &group, &Attributes::of_group(&group).unwrap_or_default())?;
        Ok(walk)
    }

    fn push(&mut self, name: &str, node: Node) -> Result<()> {
        self.found.push((if name.is_empty() { DATA } else { name }.to_owned(), node));
        Ok(())
    }

    fn charge(&mut self, name: &str) -> Result<()> {
        let (count, held) = match self.is_repeating {
            true => (&mut self.repeated_names, 0),
            false => (&mut self.first_names, HELD_BY_THE_CRATE),
        };
        *count += 1;
        let charged = self.names.charge(name).and_then(|()| self.memory.charge(held));
        charged.inspect_err(|_| self.is_stopped = true)
    }

    /// Runs `add` for a name. A fault in one object, or a link that is refused, does not block
    /// the others.
    fn guard(&mut self, name: &str, add: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.charge(name)?;
        match add(self) {
            Err(error) if !self.is_stopped && !error.stops_the_run() => {
                self.push(name, Node::Broken(error))
            }
            outcome => outcome,
        }
    }

    /// Fails if a group is not to be walked once more. Thirty groups that each link twice to the
    /// next have a billion names. What a key names is always reached.
    fn check_repeat(&self, name: &str) -> Result<()> {
        let ReadOptions { key, label_key, limits, .. } = self.options;
        let mut keys = key.iter().chain(label_key);
        // To read one array, the other names only serve in messages.
        let is_one_array = key.is_some() && keys.clone().all(|key| !key.contains('*'));
        // A name is far more work than a byte of values, which is what the limit counts.
        let allowed = limits.expansion / if is_one_array { 1000 } else { 50 };
        let is_within = self.repeated_names <= allowed.saturating_add(16 * self.first_names);
        if is_within || keys.any(|key| leads_through(key, name)) {
            return Ok(());
        }
        Err(Error::limit(format!(
            "links lead to the same groups so often that their names are over the expansion \
             limit of {}",
            limits.expansion
        ))
        .with_hint("name one array with --key, or raise [--limit expansion=N]"))
    }

    /// Runs `add` for what a group or cell holds.
    fn enter(
        &mut self,
        name: &str,
        location: &Location,
        add: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let identity = location.identity();
        if self.ancestors.contains(&identity) {
            return Ok(());
        }
        let is_repeat = !self.entered.insert(identity.clone());
        if is_repeat {
            self.check_repeat(name)?;
        }
        let was_repeating = std::mem::replace(&mut self.is_repeating, is_repeat);
        self.ancestors.push(identity);
        let outcome = add(self);
        self.ancestors.pop();
        self.is_repeating = was_repeating;
        outcome
    }

    fn object(&mut self, name: &str, location: Location, role: Role) -> Result<()> {
        let dataset = match location.open()? {
            Object::Group(group) => {
                let location = location.by_true_path(&group);
                return self.group(name, &location, &group, &Attributes::of_group(&group)?);
            }
            // A dataset whose header has lost its shape looks like a named type.
            Object::NamedType if is_video(name) => {
                return Err(Error::corrupt("its header is damaged: it has a type but no shape"));
            }
            Object::NamedType => return self.push(name, Node::Other("a named type".into())),
            Object::Dataset(dataset) => dataset,
        };
        let attributes = Attributes::of_dataset(&dataset)?;
        let is_only_a_size =
            attributes.text("NAME").is_some_and(|text| text.contains("not a netCDF variable"));
        // In place of an empty block, pandas stores one arbitrary value.
        let is_placeholder = attributes.has("value_type") && attributes.has("shape");
        match (matlab::object(&attributes), role) {
            (Some(what), _) => self.push(name, Node::Other(what)),
            _ if matlab::is_cell(&attributes) => {
                let shape = stated_shape(&dataset)?.unwrap_or_default();
                self.enter(name, &location, |walk| walk.cell(name, &location, &shape))
            }
            (_, Role::Field) if matlab::is_field_of_array(&dataset, &attributes) => {
                self.enter(name, &location, |walk| walk.field(name, &location))
            }
            _ if role == Role::Bookkeeping || is_only_a_size || is_placeholder => {
                self.push(name, Node::Bookkeeping(location))
            }
            (_, Role::SomeColumns) => self.push(name, Node::SomeColumns(location)),
            _ => self.push(name, Node::Dataset(location)),
        }
    }

    fn cell(&mut self, name: &str, location: &Location, shape: &[usize]) -> Result<()> {
        let positions = matlab::positions(location)?;
        let is_vector = shape.iter().filter(|&&size| size != 1).count() <= 1;
        if is_vector && matlab::are_strings(&positions)? {
            return self.push(name, Node::MatlabStrings(positions));
        }
        self.each(positions, |position| format!("{name}/{position}"))
    }

    /// In a struct array the position comes before the field, as it does in MATLAB.
    fn field(&mut self, name: &str, location: &Location) -> Result<()> {
        let (parent, field) = name.rsplit_once('/').unwrap_or(("", name));
        self.each(matlab::positions(location)?, |position| {
            joined(parent, &format!("{position}/{field}"))
        })
    }

    fn each(&mut self, positions: Vec<Location>, name_of: impl Fn(usize) -> String) -> Result<()> {
        for (position, location) in positions.into_iter().enumerate() {
            let name = name_of(position);
            self.guard(&name, |walk| walk.object(&name, location, Role::Data))?;
        }
        Ok(())
    }

    fn group(
        &mut self,
        name: &str,
        location: &Location,
        group: &H5Group,
        attributes: &Attributes,
    ) -> Result<()> {
        let is_index = attributes.text("CLASS").is_some_and(|class| class == "TINDEX");
        if is_index {
            return Ok(());
        } else if matlab::is_sparse(attributes) {
            return self.push(name, Node::MatlabSparse(location.clone()));
        } else if let Some(what) = unreadable_whole(attributes) {
            return self.push(name, Node::Other(what));
        }
        self.enter(name, location, |walk| walk.members(name, location, group, attributes))
    }

    fn members(
        &mut self,
        name: &str,
        location: &Location,
        group: &H5Group,
        attributes: &Attributes,
    ) -> Result<()> {
        let members = group.link_names().map_err(foreign)?;
        if members.is_empty() {
            self.empty_groups.push(name.to_owned());
        }
        let parted = Parted::of(location, attributes, &members)?;
        if let Some(parted) = parted {
            self.push(name, Node::Parted(parted, location.clone()))?;
        }
        let is_pandas = attributes.has("pandas_type");
        let has_blocks = is_pandas && members.iter().filter(|own| is_pandas_data(own)).count() > 1;
        let is_struct = matlab::is_struct(attributes);
        for member in members.iter().filter(|member| !matlab::HIDDEN.contains(&member.as_str())) {
            let is_part = parted.is_some_and(|parted| parted.parts().contains(&member.as_str()));
            let role = match () {
                _ if is_part || (is_pandas && !is_pandas_data(member)) => Role::Bookkeeping,
                _ if has_blocks => Role::SomeColumns,
                _ if is_struct => Role::Field,
                _ => Role::Data,
            };
            let name = joined(name, member);
            self.guard(&name, |walk| {
                let child = location.member(group, member)?;
                walk.has_external_links |= child.home.is_some();
                walk.object(&name, child, role)
            })?;
        }
        Ok(())
    }
}
