//! What the members of a group are, by the conventions of the programs that write HDF5.

use std::sync::Arc;

use rust_hdf5::H5Group;

use super::attributes::Attributes;
use super::compound::is_table;
use super::frame::is_placeholder;
use super::location::{Location, Object};
use super::mappings::stated_shape;
use super::sparse::{ENCODING, Parted};
use super::table::Table;
use super::{FEATURES, matlab};
use crate::base::error::{Error, Result};

/// The group in which AnnData 0.7 keeps the names of a table's categories.
const OLD_CATEGORIES: &str = "__categories";

/// What a name stands for.
#[derive(Clone)]
pub enum Node {
    Dataset(Location),
    /// The columns of one type, of a pandas frame that has others too.
    SomeColumns(Location),
    /// A column of a table, by its position.
    Column(Arc<dyn Table>, usize),
    Parted(Parted, Location),
    MatlabSparse(Location),
    /// A MATLAB cell in which each position is a string.
    MatlabStrings(Vec<Location>),
    /// Something that holds no data.
    Other(&'static str),
    /// Data of a kind that featio cannot read.
    Unreadable(Error),
    /// A link that leads nowhere, or to something damaged. It may have been a group.
    Broken(Error),
}

/// What a link leads to.
pub enum Member {
    Listed(Node),
    /// Another program's bookkeeping, such as an index, which is read only if it is named.
    Unlisted(Node),
    /// Bookkeeping that is never read.
    Hidden,
    Group(Group),
    /// A dataset of compounds, which is a table.
    Compound(Location),
    /// A MATLAB cell, with its shape.
    Cell(Location, Vec<usize>),
    /// A field of a MATLAB struct array, which has a reference for each position.
    Field(Location),
}

pub struct Group {
    pub location: Location,
    pub h5: H5Group,
    pub attributes: Attributes,
}

/// How a dataset is to be taken.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Data,
    SomeColumns,
    Bookkeeping,
    /// A field of a MATLAB struct.
    Field,
}

/// Whether a dataset of a pandas object holds its values, instead of its axes.
fn is_pandas_data(member: &str) -> bool {
    ["values", "table"].contains(&member)
        || (member.starts_with("block") && member.ends_with("_values"))
}

/// What a group or dataset is, if its parts make no sense one by one and featio cannot join them.
fn opaque(attributes: &Attributes) -> Option<Node> {
    let class = matlab::object_class(attributes);
    let is_awkward = attributes.text(ENCODING).is_some_and(|own| own == "awkward-array");
    Some(match class.as_deref() {
        Some("function_handle") => Node::Other("a MATLAB function"),
        Some(class) => Node::Unreadable(
            Error::unsupported(format!("it is a MATLAB object of class {class}"))
                .with_hint("in MATLAB, X = table2array(T); save('x.mat', 'X') converts a table; use cellstr for a string or categorical, and struct for others"),
        ),
        None if is_awkward => Node::Unreadable(Error::unsupported("it is AnnData's awkward array")),
        None => return None,
    })
}

impl Member {
    /// What lies at `location`, under the link `name`.
    pub fn at(location: Location, name: &str, role: Role) -> Result<Self> {
        let dataset = match location.open()? {
            Object::Group(h5) => {
                let (location, attributes) =
                    (location.by_true_path(&h5), Attributes::of_group(&h5)?);
                return Ok(Self::of_group(Group { location, h5, attributes }));
            }
            // A dataset whose header has lost its shape looks like a named type.
            Object::NamedType if name == FEATURES => {
                return Err(Error::corrupt("its header is damaged: it has a type but no shape"));
            }
            Object::NamedType => return Ok(Self::Unlisted(Node::Other("a named type"))),
            Object::Dataset(dataset) => dataset,
        };
        let attributes = Attributes::of_dataset(&dataset)?;
        let is_only_a_size =
            attributes.text("NAME").is_some_and(|text| text.contains("not a netCDF variable"));
        Ok(match (opaque(&attributes), role) {
            (Some(node), _) => Self::Listed(node),
            _ if matlab::is_cell(&attributes) => {
                Self::Cell(location, stated_shape(&dataset)?.unwrap_or_default())
            }
            (_, Role::Field) if matlab::is_field_of_array(&dataset, &attributes) => {
                Self::Field(location)
            }
            _ if role == Role::Bookkeeping || is_only_a_size || is_placeholder(&attributes) => {
                Self::Unlisted(Node::Dataset(location))
            }
            _ if !attributes.has(matlab::CLASS)
                && dataset.datatype().is_ok_and(|own| is_table(&own)) =>
            {
                Self::Compound(location)
            }
            (_, Role::SomeColumns) => Self::Listed(Node::SomeColumns(location)),
            _ => Self::Listed(Node::Dataset(location)),
        })
    }

    fn of_group(group: Group) -> Self {
        if group.attributes.text("CLASS").is_some_and(|class| class == "TINDEX") {
            return Self::Hidden;
        } else if matlab::is_sparse(&group.attributes) {
            return Self::Listed(Node::MatlabSparse(group.location));
        }
        opaque(&group.attributes).map_or(Self::Group(group), Self::Listed)
    }
}

impl Group {
    pub fn root(location: &Location) -> Result<Self> {
        let h5 = location.group()?;
        // Nothing at the root depends on attributes that cannot be read.
        let attributes = Attributes::of_group(&h5).unwrap_or_default();
        Ok(Self { location: location.clone(), h5, attributes })
    }

    /// For a name that is not there, the crate reads all links of the group.
    pub fn has(&self, name: &str) -> bool {
        self.h5.link_class(name).is_ok()
    }

    /// The one array that the members are the parts of, if they are. Their `names` save looking some up.
    pub fn parted(&self, names: Option<&[String]>) -> Result<Option<Parted>> {
        let has = |name: &str| {
            names.map_or_else(|| self.has(name), |all| all.iter().any(|own| own == name))
        };
        Parted::of(&self.location, &self.attributes, has)
    }

    /// Whether a listing passes over this member unopened.
    pub fn hides(&self, name: &str) -> bool {
        matlab::HIDDEN.contains(&name) || (name == OLD_CATEGORIES && self.attributes.has(ENCODING))
    }

    /// The member of this name, and whether it lies in another file than the input. The group
    /// `has_plain_names` if its listing has no name with a slash.
    pub fn member(&self, name: &str, has_plain_names: bool) -> Result<Option<(Member, bool)>> {
        let Some(mut location) = self.location.member(&self.h5, name)? else { return Ok(None) };
        if has_plain_names {
            location = location.vouched_for_by(&self.location);
        }
        let is_pandas = self.attributes.has("pandas_type");
        let role = match () {
            () if is_pandas && !is_pandas_data(name) => Role::Bookkeeping,
            () if is_pandas && self.has("block1_values") => Role::SomeColumns,
            () if matlab::is_struct(&self.attributes) => Role::Field,
            () => Role::Data,
        };
        let is_external = location.home.is_some();
        Ok(Some((Member::at(location, name, role)?, is_external)))
    }
}
