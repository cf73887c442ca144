//! Groups that hold one array in parts: the sparse matrices of AnnData, 10x and h5sparse, which
//! have SciPy's members, and AnnData's categories and masked columns.

use super::attributes::Attributes;
use super::dataset::Dataset;
use super::location::{Location, Object};
use super::mappings::stated_shape;
use crate::base::error::{Error, Result};
use crate::base::values::{Dtype, Values};
use crate::format::kit::array::{Array, by_columns, converted, indices};
use crate::format::kit::container::Item;
use crate::format::kit::foreign::with_gaps;
use crate::format::kit::sparse::Sparse;
use crate::records::gb::UNLABELLED;
use crate::records::label_texts;

/// AnnData's attribute for what a group is.
pub const ENCODING: &str = "encoding-type";
const MASKED: [&str; 3] = ["nullable-integer", "nullable-boolean", "nullable-string-array"];
const MATRIX_PARTS: [&str; 7] = ["data", "indices", "indptr", "row", "col", "shape", "format"];
/// What is held for each entry of a matrix, while its parts are put together.
pub const FOR_AN_ENTRY: usize = 40;

#[derive(Clone, Copy)]
pub enum Parted {
    /// By rows or by columns. `Some` is the user's word on whether it is by rows.
    Compressed(Option<bool>),
    Coordinates,
    Categories,
    Masked,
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
        has: impl Fn(&str) -> bool,
    ) -> Result<Option<Self>> {
        let has_list = || match group.find("data").and_then(|data| stated_shape(&data.dataset()?)) {
            Err(error) if error.stops_the_run() => Err(error),
            shape => Ok(matches!(shape.ok().flatten().as_deref(), Some([_]))),
        };
        Ok(match attributes.text(ENCODING).as_deref() {
            Some(encoding) if MASKED.contains(&encoding) => Some(Self::Masked),
            Some("categorical") => Some(Self::Categories),
            Some("csr_matrix" | "csc_matrix") => Some(Self::Compressed(None)),
            _ if has("indices") && has("indptr") && has_list()? => Some(Self::Compressed(None)),
            _ if has("row") && has("col") && (has("shape") || attributes.has("shape")) => {
                has_list()?.then_some(Self::Coordinates)
            }
            _ => None,
        })
    }

    /// The members that are not arrays in their own right.
    pub fn parts(self) -> &'static [&'static str] {
        match self {
            Self::Compressed(_) | Self::Coordinates => &MATRIX_PARTS,
            Self::Categories => &["codes", "categories"],
            Self::Masked => &["values", "mask"],
        }
    }

    pub fn item(self, name: &str, group: &Location) -> Result<Item> {
        match self {
            Self::Compressed(asked) => compressed(name, group, asked).map(Item::Numbers),
            Self::Coordinates => coordinates(group).map(Item::Numbers),
            Self::Categories => {
                let codes = Dataset::open(&group.find("codes")?)?.array()?;
                with_categories(codes, &group.find("categories")?).map(Item::Numbers)
            }
            Self::Masked => masked(group),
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
/// `None` if nothing tells.
fn is_by_rows(
    location: &Location,
    [rows, columns]: [usize; 2],
    runs: usize,
) -> Result<Option<bool>> {
    let group = location.group()?;
    let attributes = Attributes::of_group(&group)?;
    let stated =
        [ENCODING, "h5sparse_format", "format"].iter().find_map(|name| attributes.text(name));
    let member = || names_in(Dataset::open(&location.find("format").ok()?).ok()?).ok()?.pop();
    let is_10x = group.link_class("barcodes").is_ok();
    Ok(match stated.or_else(member).as_deref().and_then(|format| format.get(..3)) {
        Some("csr") => Some(true),
        Some("csc") => Some(false),
        _ if is_10x => Some(false),
        _ => (rows != columns).then_some(runs == rows),
    })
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

fn compressed(name: &str, group: &Location, asked: Option<bool>) -> Result<Array> {
    let mut shape = shape(group)?;
    let starts = part(group, "indptr")?;
    let is_by_rows = is_by_rows(group, shape, starts.shape[0].saturating_sub(1))?.or(asked);
    let is_by_rows = is_by_rows.ok_or_else(|| {
        Error::ambiguous(
            "it is a square sparse matrix that does not say whether it is stored by rows or columns",
        )
        .with_hint(phrase!("read it as CSR with [--key {}/csr], or as CSC with [--key {}/csc]", name, name))
    })?;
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

/// The strings of a dataset, or its numbers as labels spell them.
pub fn names_in(dataset: Dataset) -> Result<Vec<String>> {
    let limits = *dataset.location.limits();
    dataset.charge_whole(64)?;
    match dataset.item()? {
        Item::Numbers(array) => Ok(label_texts(&array.load(&limits)?)),
        Item::Strings(names) => Ok(names),
        Item::Other(what) => Err(Error::unsupported(format!("it is {what}"))),
    }
}

/// Codes that count into the `names`. A missing category has the code -1.
pub fn with_categories(mut codes: Array, names: &Location) -> Result<Array> {
    let names = match names.open()? {
        Object::Group(_) => names.find("values")?,
        _ => names.clone(),
    };
    codes.categories = Some((0..).zip(names_in(Dataset::open(&names)?)?).collect());
    Ok(codes.expanding_from(names.input.stored_bytes()))
}

/// A masked string is a missing label, and a masked number is NaN.
fn masked(group: &Location) -> Result<Item> {
    let mask = converted(load(group, "mask")?, Dtype::Bool)?;
    match Dataset::open(&group.find("values")?)?.item()? {
        Item::Numbers(array) => {
            with_gaps(array, mask.as_bytes(), group.limits()).map(Item::Numbers)
        }
        Item::Strings(mut strings) if strings.len() == mask.len() => {
            let gaps =
                strings.iter_mut().zip(mask.as_bytes()).filter(|(_, is_masked)| **is_masked != 0);
            gaps.for_each(|(text, _)| *text = UNLABELLED.into());
            Ok(Item::Strings(strings))
        }
        _ => Err(Error::corrupt("its mask does not fit its values")),
    }
}
