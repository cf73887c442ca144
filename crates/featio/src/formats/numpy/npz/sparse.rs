//! A sparse matrix as SciPy saves it: the members `format` and `shape`, and the matrix's
//! [parts](crate::formats::numpy::scipy). People also save the parts themselves, without `format`.

use foldhash::HashMap;

use super::Npz;
use crate::base::error::{Error, ErrorKind, Result};
use crate::format::kit::array::Array;
use crate::format::kit::container::Item;
use crate::format::kit::stored::DATA;
use crate::formats::numpy::scipy;
use crate::records::product;

/// The members that say what the parts are.
pub const DESCRIBING: [&str; 3] = ["format", "shape", "_is_array"];

pub struct SparseMatrix {
    /// `None` for a square matrix that may be compressed by row or by column.
    layout: Option<&'static str>,
    shape: Vec<usize>,
}

/// The item of a file, if there is one of this name that featio reads.
fn item(npz: &Npz, name: &str) -> Result<Option<Item>> {
    match npz.stems.get_index_of(name).map(|file| npz.item(file)) {
        Some(Err(error)) if error.kind() == ErrorKind::Unsupported => Ok(None),
        item => item.transpose().map_err(|error| error.within(name)),
    }
}

/// The layouts that fit a matrix of `shape` that was saved without `format`.
fn fitting_layouts(npz: &Npz, shape: &[usize]) -> Result<Vec<&'static str>> {
    let has = |name: &str| npz.stems.contains(name);
    match (item(npz, "indptr")?, shape) {
        (Some(Item::Numbers(starts)), &[rows, columns]) if has("indices") => {
            let fits = |&(_, lines): &(&str, usize)| starts.shape == [lines.saturating_add(1)];
            let both = [("csr", rows), ("csc", columns)];
            Ok(both.into_iter().filter(fits).map(|(layout, _)| layout).collect())
        }
        _ => Ok(Vec::from_iter((has("row") && has("col")).then_some("coo"))),
    }
}

impl SparseMatrix {
    /// The matrix that the members make up, if they are the parts of one.
    pub(super) fn find(npz: &Npz) -> Result<Option<Self>> {
        let limits = &npz.options.limits;
        let parts = scipy::PARTS.into_iter().filter(|&name| npz.stems.contains(name));
        if !npz.stems.contains(DATA) || parts.count() < 2 {
            return Ok(None);
        }
        let shape = match item(npz, "shape")? {
            Some(Item::Numbers(own)) if product(&own.shape) as u64 <= limits.rank => own,
            _ => return Ok(None),
        };
        let sizes = scipy::integers(shape, limits)?.into_iter().map(usize::try_from);
        let Ok(shape) = sizes.collect::<Result<Vec<_>, _>>() else { return Ok(None) };
        let layouts = match item(npz, "format")? {
            Some(Item::Strings(stated)) => {
                scipy::LAYOUTS.into_iter().filter(|&known| stated == [known]).collect()
            }
            _ => fitting_layouts(npz, &shape)?,
        };
        Ok(match layouts[..] {
            [] => None,
            [layout] => Some(Self { layout: Some(layout), shape }),
            _ => Some(Self { layout: None, shape }),
        })
    }

    /// The members that say where the values of `data` lie.
    fn positions(&self) -> &'static [&'static str] {
        match self.layout {
            Some("coo") => &["row", "col", "coords"],
            Some("dia") => &["offsets"],
            _ => &["indices", "indptr"],
        }
    }

    /// Whether a member is only the matrix's bookkeeping, and so is not listed.
    pub fn hides(&self, name: &str) -> bool {
        DESCRIBING.contains(&name) || self.positions().contains(&name)
    }

    /// The layout in which to read the matrix, if the name is one of its own.
    pub fn layout_named(&self, name: &str) -> Option<Option<&'static str>> {
        match (name, self.layout) {
            (DATA, layout) => Some(layout),
            ("data/csr", None) => Some(Some("csr")),
            ("data/csc", None) => Some(Some("csc")),
            _ => None,
        }
    }

    pub(super) fn open(&self, npz: &Npz, layout: Option<&str>) -> Result<Array> {
        let matrix = match layout {
            Some(layout) => self.in_layout(npz, layout)?,
            None => self.if_symmetric(npz)?,
        };
        Ok(matrix.expanding_from(npz.archive.len()))
    }

    fn in_layout(&self, npz: &Npz, layout: &str) -> Result<Array> {
        let mut parts = HashMap::default();
        for &name in self.positions().iter().chain(&[DATA]) {
            if let Some(file) = npz.stems.get_index_of(name) {
                let (description, reader) = npz.describe(file)?;
                parts.insert(name, description.array(reader)?);
            }
        }
        scipy::matrix(layout, self.shape.clone(), parts, &npz.options.limits)
    }

    /// A symmetric matrix, such as a graph's, is the same in either layout.
    fn if_symmetric(&self, npz: &Npz) -> Result<Array> {
        let matrix = self.in_layout(npz, "csr")?;
        let readings = [self.in_layout(npz, "csr")?, self.in_layout(npz, "csc")?];
        let rows = self.shape[0];
        let mut checked = Array::deferred(matrix.dtype, &self.shape, move || {
            let [by_rows, by_columns] = readings.map(|own| own.into_sparse()?.rows(0..rows));
            let ((values, cells), (other_values, other_cells)) = (by_rows?, by_columns?);
            if values.as_bytes() == other_values.as_bytes()
                && (cells.starts(), cells.columns())
                    == (other_cells.starts(), other_cells.columns())
            {
                return Ok(matrix);
            }
            Err(Error::ambiguous(
                "the sparse matrix is square, and does not say whether it is stored by rows (CSR) \
                 or by columns (CSC)",
            )
            .with_hint("use [--key data/csr] or [--key data/csc]"))
        });
        checked.is_sparse = true;
        Ok(checked)
    }
}
