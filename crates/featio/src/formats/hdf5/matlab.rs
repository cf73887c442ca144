//! What MATLAB's attributes say about the objects of a version 7.3 file. A dataset's axes are the
//! reverse of MATLAB's.
//!
//! | Attribute | Meaning |
//! | --- | --- |
//! | `MATLAB_class` | `double`, `logical`, `char`, `cell`, `struct` and so on, or an object's class |
//! | `MATLAB_empty` | the dataset holds the dimensions, and no values |
//! | `MATLAB_sparse` | the number of rows, on a group of `jc` (column starts), `ir` (rows) and `data` |
//!
//! A cell is a dataset of references into `#refs#`. So is each field of a struct array, but those
//! have no class.

use rust_hdf5::format::messages::datatype::ReferenceKind;
use rust_hdf5::{DatatypeMessage as Type, H5Dataset};

use super::attributes::Attributes;
use super::dataset::Dataset;
use super::location::Location;
use super::mappings::{is_virtual, stated_shape};
use super::sparse::{FOR_AN_ENTRY, deferred_matrix};
use crate::base::error::{Error, Result};
use crate::base::values::{Dtype, Values};
use crate::format::kit::array::{Array, by_columns, converted, indices};
use crate::format::kit::container::Item;
use crate::format::kit::foreign::foreign;
use crate::format::kit::strided::{Strided, rows_as_strings};
use crate::records::product;

/// The groups that hold the contents of cells and objects.
pub const HIDDEN: [&str; 2] = ["#refs#", "#subsystem#"];
pub const CLASS: &str = "MATLAB_class";
const EMPTY: &str = "MATLAB_empty";
const SPARSE: &str = "MATLAB_sparse";

fn dtype_of(class: &str) -> Option<Dtype> {
    match class {
        "double" | "canonical empty" => Some(Dtype::F64),
        "single" => Some(Dtype::F32),
        "logical" => Some(Dtype::Bool),
        _ => class.parse().ok(),
    }
}

fn is_empty(attributes: &Attributes) -> bool {
    attributes.has(EMPTY) && attributes.sizes(EMPTY) != Some(vec![0])
}

pub fn is_sparse(attributes: &Attributes) -> bool {
    attributes.has(SPARSE)
}

pub fn is_logical(attributes: &Attributes) -> bool {
    attributes.text(CLASS).is_some_and(|class| class == "logical")
}

pub fn is_struct(attributes: &Attributes) -> bool {
    attributes.text(CLASS).is_some_and(|class| class == "struct")
}

/// The class of an object, such as a table or a string. Its numbers only point into `#subsystem#`.
pub fn object_class(attributes: &Attributes) -> Option<String> {
    let is_plain =
        |class: &str| dtype_of(class).is_some() || ["char", "cell", "struct"].contains(&class);
    attributes.text(CLASS).filter(|class| !is_plain(class))
}

pub fn is_cell(attributes: &Attributes) -> bool {
    attributes.text(CLASS).is_some_and(|class| class == "cell") && !is_empty(attributes)
}

/// Whether a member of a struct has a reference for each position of that struct.
pub fn is_field_of_array(dataset: &H5Dataset, attributes: &Attributes) -> bool {
    !attributes.has(CLASS) && matches!(dataset.datatype(), Ok(Type::Reference { .. }))
}

/// What a dataset of references leads to, in MATLAB's order of positions.
pub fn positions(location: &Location) -> Result<Vec<Location>> {
    let cell = Dataset::open(location)?;
    // The newer kinds of reference can name other files, which the crate would open.
    let is_local =
        matches!(cell.h5.datatype(), Ok(Type::Reference { kind: ReferenceKind::Object1, .. }));
    if !is_local || is_virtual(&cell.h5) {
        return Err(Error::corrupt("it does not hold references of the kind that MATLAB writes"));
    }
    cell.charge_reading_whole(256)?;
    let references = cell.h5.read_references().map_err(foreign)?;
    let paths: Option<Vec<_>> = references.iter().map(|reference| reference.path()).collect();
    let paths = paths.ok_or_else(|| Error::corrupt("a position of it refers to nothing"))?;
    Ok(paths.into_iter().map(|path| location.at(path)).collect())
}

/// Whether each position of a cell is one string, as in a cell of labels.
pub fn are_strings(positions: &[Location]) -> Result<bool> {
    for location in positions {
        location.input.options.report(0, 0)?;
        if !is_string(location) {
            return Ok(false);
        }
    }
    Ok(true)
}

fn is_string(location: &Location) -> bool {
    let Ok(dataset) = location.dataset() else { return false };
    let Ok(attributes) = Attributes::of_dataset(&dataset) else { return false };
    let is_row = matches!(stated_shape(&dataset).ok().flatten().as_deref(), Some([_, 1]));
    attributes.text(CLASS).is_some_and(|class| class == "char") && (is_row || is_empty(&attributes))
}

fn strings(dataset: Dataset) -> Result<Vec<String>> {
    let [_, rows] = dataset.shape[..] else {
        return Err(Error::unsupported("it is text that does not have two dimensions"));
    };
    dataset.charge_whole(32)?;
    let letters = converted(dataset.load()?, Dtype::U32)?;
    rows_as_strings(letters.as_slice().expect("that type was asked for"), rows)
}

/// An array without values. Its axes are reversed like those of any dataset.
fn empty(dataset: Dataset, dtype: Dtype) -> Result<Array> {
    let shape: Vec<_> =
        indices(dataset.load()?)?.into_iter().rev().map(|size| size as usize).collect();
    if product(&shape) != 0 {
        return Err(Error::corrupt("it is marked as empty, but none of its dimensions is 0"));
    }
    Strided::c_order(dtype.into(), &shape).array(Default::default())
}

/// A dataset of any program, with heed to MATLAB's attributes.
pub fn item(dataset: Dataset) -> Result<Item> {
    let Some(class) = dataset.attributes.text(CLASS) else { return dataset.item() };
    match (dtype_of(&class), is_empty(&dataset.attributes)) {
        (None, true) if class == "char" => Ok(Item::Strings(vec![String::new()])),
        (None, false) if class == "char" => strings(dataset).map(Item::Strings),
        (None, _) => Ok(Item::Other(format!("an empty {class}"))),
        (Some(dtype), true) => empty(dataset, dtype).map(Item::Numbers),
        (Some(_), false) => dataset.item(),
    }
}

/// A sparse matrix, with its axes as in MATLAB.
pub fn sparse(location: &Location) -> Result<Array> {
    let group = location.group()?;
    let attributes = Attributes::of_group(&group)?;
    let dtype = attributes.text(CLASS).and_then(|class| dtype_of(&class)).unwrap_or(Dtype::F64);
    let Some(&[row_count]) = attributes.sizes(SPARSE).as_deref() else {
        return Err(Error::corrupt("the sparse matrix does not give its number of rows"));
    };
    let members = group.link_names().map_err(foreign)?;
    let starts = Dataset::open(&location.find("jc")?)?;
    let shape = [row_count, product(&starts.shape).saturating_sub(1)];
    // A matrix of zeros has only its column starts.
    let part = |name: &str| {
        let is_there = members.iter().any(|member| member == name);
        is_there.then(|| Dataset::open(&location.find(name)?)?.part(FOR_AN_ENTRY)).transpose()
    };
    let rows = part("ir")?;
    let values = part("data")?;
    let dtype =
        values.as_ref().map(|own| own.dtype).filter(|own| own.is_complex()).unwrap_or(dtype);
    let limits = *location.limits();
    let load =
        move |part: Option<Array>| part.map_or(Ok(Values::new(dtype)), |own| own.load(&limits));
    let starts = starts.part(size_of::<u64>())?;
    Ok(deferred_matrix(dtype, shape, location, move || {
        let values = converted(load(values)?, dtype)?;
        by_columns(shape, starts.load(&limits)?, load(rows)?, &values, &limits)
    }))
}
