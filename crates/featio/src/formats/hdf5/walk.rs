//! Finding the arrays of a file: every link is followed, and other programs' bookkeeping is set aside.

use rust_hdf5::{H5Group, Hdf5Error, LinkClass};

use super::attributes::Attributes;
use super::location::{Found, Location};
use super::sparse::{ENCODING, Parted};
use super::{is_video, matlab, outside};
use crate::base::error::{Error, ErrorKind, Result};
use crate::format::kit::foreign::{NameBudget, foreign};
use crate::format::kit::layout::DATA;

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

/// A group's file, and its one true path in that file.
type Identity = (Option<Found>, String);

pub struct Walk {
    pub found: Vec<(String, Node)>,
    pub empty_groups: Vec<String>,
    pub has_external_links: bool,
    budget: NameBudget,
    /// The groups that are being walked. A link back to one of them holds nothing new.
    ancestors: Vec<Identity>,
}

fn joined(parent: &str, name: &str) -> String {
    if parent.is_empty() { name.to_owned() } else { format!("{parent}/{name}") }
}

/// The crate tells a group's true path only in its error for a member that is not there.
fn identity(group: &H5Group, location: &Location) -> Identity {
    let path = match group.link_class("\u{1}") {
        Err(Hdf5Error::NotFound(path)) => path,
        _ => group.name().to_owned(),
    };
    (location.home.clone(), path)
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

impl Walk {
    pub fn of(root: &Location, options: &crate::base::options::ReadOptions) -> Result<Self> {
        let mut walk = Self {
            found: Vec::new(),
            empty_groups: Vec::new(),
            has_external_links: false,
            budget: NameBudget::new(options),
            ancestors: Vec::new(),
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

    /// Runs `add` for a name. A fault in one object does not block the others.
    fn guard(&mut self, name: &str, add: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.budget.charge(name)?;
        match add(self) {
            Err(error) if error.kind() != ErrorKind::Limit => self.push(name, Node::Broken(error)),
            outcome => outcome,
        }
    }

    fn object(&mut self, name: &str, location: Location, role: Role) -> Result<()> {
        if let Ok(group) = location.group() {
            return self.group(name, &location, &group, &Attributes::of_group(&group)?);
        }
        let dataset = match location.dataset() {
            // A dataset whose header has lost its shape looks like a named type.
            Err(_) if location.is_named_type() && is_video(name) => {
                return Err(Error::corrupt("its header is damaged: it has a type but no shape"));
            }
            Err(_) if location.is_named_type() => {
                return self.push(name, Node::Other("a named type".into()));
            }
            opened => opened?,
        };
        let attributes = Attributes::of_dataset(&dataset)?;
        let is_only_a_size =
            attributes.text("NAME").is_some_and(|text| text.contains("not a netCDF variable"));
        // In place of an empty block, pandas stores one arbitrary value.
        let is_placeholder = attributes.has("value_type") && attributes.has("shape");
        match (matlab::object(&attributes), role) {
            (Some(what), _) => self.push(name, Node::Other(what)),
            _ if matlab::is_cell(&attributes) => {
                self.cell(name, &location, &dataset.shape().map_err(foreign)?)
            }
            (_, Role::Field) if matlab::is_field_of_array(&dataset, &attributes) => {
                self.field(name, &location)
            }
            _ if role == Role::Bookkeeping || is_only_a_size || is_placeholder => {
                self.push(name, Node::Bookkeeping(location))
            }
            (_, Role::SomeColumns) => self.push(name, Node::SomeColumns(location)),
            _ => self.push(name, Node::Dataset(location)),
        }
    }

    fn cell(&mut self, name: &str, location: &Location, shape: &[u64]) -> Result<()> {
        let positions = matlab::positions(location)?;
        let is_vector = shape.iter().filter(|&&size| size != 1).count() <= 1;
        if is_vector && positions.iter().all(matlab::is_string) {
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
        let identity = identity(group, location);
        let is_index = attributes.text("CLASS").is_some_and(|class| class == "TINDEX");
        if is_index || self.ancestors.contains(&identity) {
            return Ok(());
        } else if matlab::is_sparse(attributes) {
            return self.push(name, Node::MatlabSparse(location.clone()));
        } else if let Some(what) = unreadable_whole(attributes) {
            return self.push(name, Node::Other(what));
        }
        self.ancestors.push(identity);
        let outcome = self.members(name, location, group, attributes);
        self.ancestors.pop();
        outcome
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
        let parted = Parted::of(location, attributes, &members);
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
                let child = walk.follow(location, group, member)?;
                walk.object(&name, child, role)
            })?;
        }
        Ok(())
    }

    /// Where a link of a group leads.
    fn follow(&mut self, location: &Location, group: &H5Group, member: &str) -> Result<Location> {
        let mut child = location.child(member);
        if let LinkClass::External { file, .. } = group.link_class(member).map_err(foreign)? {
            self.has_external_links = true;
            child.home = Some(outside::find(location, &file)?);
        }
        Ok(child)
    }
}
