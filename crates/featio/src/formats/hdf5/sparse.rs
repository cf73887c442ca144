//! Groups that hold one array in parts: the sparse matrices of AnnData, 10x and h5sparse, which
//! have SciPy's members, and AnnData's categories.

use super::attributes::Attributes;
use super::dataset::Dataset;
use super::location::Location;
use super::mappings::stated_shape;
use crate::base::error::{Error, Result};
use crate::base::values::{Dtype, Values};
use crate::format::kit::array::{Array, by_columns, indices};
use crate::format::kit::container::Item;
use crate::format::kit::foreign::foreign;
use crate::format::kit::sparse::Sparse;
use crate::records::label_texts;

/// AnnData's attribute for what a group is.
pub const ENCODING: &str = "encoding-type";
const MATRIX_PARTS: [&str; 7] = ["data", "indices", "indptr", "row", "col", "shape", "format"];
/// What is held for each entry of a matrix, while its parts are put together.
pub const FOR_AN_ENTRY: usize = 40;

#[derive(Clone, Copy)]
pub enum Parted {
    /// By rows or by columns.
    Compressed,
    Coordinates,
    Categories,
}

fn part(group: &Location, name: &str) -> Result<Array> {
    let open = || Dataset::open(&group.find(name)?)?.part(FOR_AN_ENTRY);
    open().map_err(|error| error.within(name))
}

fn load(group: &Location, name: &str) -> Result<Values> {
    part(group, name)?.load(group.limits())
}

impl Parted {
    pub fn of(
        group: &Location,
        attributes: &Attributes,
        members: &[String],
    ) -> Result<Option<Self>> {
        let has = |name: &str| members.iter().any(|member| member == name);
        let has_list = || match group.find("data").and_then(|data| stated_shape(&data.dataset()?)) {
            Err(error) if error.stops_the_run() => Err(error),
            shape => Ok(matches!(shape.ok().flatten().as_deref(), Some([_]))),
        };
        Ok(match attributes.text(ENCODING).as_deref() {
            Some("categorical") => Some(Self::Categories),
            Some("csr_matrix" | "csc_matrix") => Some(Self::Compressed),
            _ if has("indices") && has("indptr") && has_list()? => Some(Self::Compressed),
            _ if has("row") && has("col") && (has("shape") || attributes.has("shape")) => {
                has_list()?.then_some(Self::Coordinates)
            }
            _ => None,
        })
    }

    /// The members that are not arrays in their own right.
    pub fn parts(self) -> &'static [&'static str] {
        match self {
            Self::Compressed | Self::Coordinates => &MATRIX_PARTS,
            Self::Categories => &["codes", "categories"],
        }
    }

    pub fn item(self, group: &Location) -> Result<Item> {
        match self {
            Self::Compressed => compressed(group).map(Item::Numbers),
            Self::Coordinates => coordinates(group).map(Item::Numbers),
            Self::Categories => categories(group).map(Item::Strings),
        }
    }
}

fn shape(group: &Location) -> Result<[usize; 2]> {
    let attributes = Attributes::of_group(&group.group()?)?;
    let stated = attributes.sizes("shape").or_else(|| attributes.sizes("h5sparse_shape"));
    let has_member = || group.group().is_ok_and(|own| own.link_class("shape").is_ok());
    let sizes = match stated {
        None if has_member() => {
            let sizes = indices(load(group, "shape")?).ok();
            sizes.map(|sizes| sizes.into_iter().map(|size| size as usize).collect())
        }
        stated => stated,
    };
    let shape = sizes.and_then(|sizes| sizes.try_into().ok());
    shape.ok_or_else(|| Error::unsupported("it is a sparse matrix that does not give its shape"))
}

/// Whether a matrix with `runs` runs of entries has one for each row, and not for each column.
fn is_by_rows(location: &Location, [rows, columns]: [usize; 2], runs: usize) -> Result<bool> {
    let group = location.group()?;
    let attributes = Attributes::of_group(&group)?;
    let stated =
        [ENCODING, "h5sparse_format", "format"].iter().find_map(|name| attributes.text(name));
    let is_10x = group.link_names().map_err(foreign)?.iter().any(|member| member == "barcodes");
    match stated.as_deref().and_then(|format| format.get(..3)) {
        Some("csr") => Ok(true),
        Some("csc") => Ok(false),
        _ if is_10x => Ok(false),
        _ if rows != columns => Ok(runs == rows),
        _ => Err(Error::unsupported(
            "it is a square sparse matrix that does not say whether it is stored by rows or columns",
        )),
    }
}

/// A sparse matrix whose entries `open` reads once they are needed.
pub fn deferred_matrix(
    dtype: Dtype,
    shape: [usize; 2],
    group: &Location,
    open: impl FnOnce() -> Result<Array> + Send + 'static,
) -> Array {
    let mut matrix = Array::deferred(dtype, &shape, open);
    matrix.is_sparse = true;
    matrix.expanding_from(group.input.stored_bytes())
}

fn compressed(group: &Location) -> Result<Array> {
    let mut shape = shape(group)?;
    let starts = part(group, "indptr")?;
    let is_by_rows = is_by_rows(group, shape, starts.shape[0].saturating_sub(1))?;
    if is_by_rows {
        shape.reverse();
    }
    let positions = part(group, "indices")?;
    let values = part(group, "data")?;
    let limits = *group.limits();
    let matrix = deferred_matrix(values.dtype, shape, group, move || {
        let values = values.load(&limits)?;
        by_columns(shape, starts.load(&limits)?, positions.load(&limits)?, &values, &limits)
    });
    Ok(matrix.transposed_if(is_by_rows))
}

fn coordinates(group: &Location) -> Result<Array> {
    let shape = shape(group)?;
    let rows = part(group, "row")?;
    let columns = part(group, "col")?;
    let values = part(group, "data")?;
    let limits = *group.limits();
    Ok(deferred_matrix(values.dtype, shape, group, move || {
        let cells = indices(rows.load(&limits)?)?.into_iter().zip(indices(columns.load(&limits)?)?);
        let cells = cells.map(|(row, column)| [row as usize, column as usize]).collect();
        Sparse { shape, cells, values: values.load(&limits)? }.array()
    }))
}

fn categories(group: &Location) -> Result<Vec<String>> {
    let names = match Dataset::open(&group.find("categories")?)?.item()? {
        Item::Strings(names) => names,
        _ => label_texts(&load(group, "categories")?),
    };
    // A missing category has the code -1.
    let missing = || Error::unsupported("some of its records have no category");
    let codes = indices(load(group, "codes")?).map_err(|_| missing())?;
    let longest = names.iter().map(String::len).max().unwrap_or(0);
    let bytes = codes.len().saturating_mul(longest + 56);
    group.limits().check_expansion(bytes as u64, group.input.stored_bytes())?;
    group.limits().check_room(bytes)?;
    codes.into_iter().map(|code| names.get(code as usize).cloned().ok_or_else(missing)).collect()
}
