//! Writing arrays as the members of an npz, and a sparse matrix as SciPy saves it.

use std::fs::File;
use std::io::{BufWriter, Write};

use super::sparse::DESCRIBING;
use super::zipping::{Archive, STEP, check_name};
use crate::base::error::{Error, Result};
use crate::base::values::{Dtype, Values};
use crate::base::wording::quoted;
use crate::format::ArraySetup;
use crate::format::kit::array::{Array, converted};
use crate::format::kit::container::Item;
use crate::format::kit::stored::DATA;
use crate::formats::numpy::npy::{header, header_of};

/// The names that a sparse matrix takes beside `data`.
pub const OF_MATRIX: [&str; 5] = ["indices", "indptr", DESCRIBING[0], DESCRIBING[1], DESCRIBING[2]];

/// The type in which a sparse matrix is stored. SciPy has none of f16.
pub fn sparse_type(dtype: Dtype) -> Dtype {
    if dtype == Dtype::F16 { Dtype::F32 } else { dtype }
}

/// SciPy's type for indexes up to `largest`.
pub fn index_type(largest: usize) -> Dtype {
    if i32::try_from(largest).is_ok() { Dtype::I32 } else { Dtype::I64 }
}

pub fn write_indexes(
    out: &mut impl Write,
    indexes: impl Iterator<Item = i64>,
    dtype: Dtype,
) -> Result<()> {
    let mut indexes = indexes.peekable();
    while indexes.peek().is_some() {
        let part = indexes.by_ref().take(STEP / 8);
        let values: Values = match dtype {
            Dtype::I32 => Vec::from_iter(part.map(|index| index as i32)).into(),
            _ => Vec::from_iter(part).into(),
        };
        out.write_all(values.as_bytes())?;
    }
    Ok(())
}

pub fn check_strings(name: &str, strings: &[String]) -> Result<()> {
    let Some(text) = strings.iter().find(|text| text.ends_with('\0')) else { return Ok(()) };
    let cause = format!("NumPy would drop the NUL that ends {}", quoted(text.as_bytes()));
    Err(Error::unsupported(cause).within(name).with_hint("write safetensors"))
}

impl Archive {
    pub fn add_numbers(&mut self, name: &str, shape: &[usize], values: &Values) -> Result<()> {
        self.start(name, header(values.dtype(), shape))?;
        Ok(self.write_all(values.as_bytes())?)
    }

    pub fn add_strings(&mut self, name: &str, strings: &[String]) -> Result<()> {
        let width = strings.iter().map(|text| text.chars().count()).max().unwrap_or(0).max(1);
        self.start(name, header_of(&format!("<U{width}"), &[strings.len()]))?;
        let mut out = BufWriter::new(self);
        let mut codes = Vec::new();
        for text in strings {
            codes.clear();
            codes.extend(text.chars().map(u32::from));
            codes.resize(width, 0);
            out.write_all(bytemuck::cast_slice(&codes))?;
        }
        out.into_inner().map_err(|error| error.into_error())?;
        Ok(())
    }

    /// Adds the members that make a CSR matrix of `data` and `indices`.
    pub fn add_rows(&mut self, starts: &[usize], width: usize) -> Result<()> {
        let dtype = index_type(starts.last().map_or(0, |&last| last.max(width)));
        self.start("indptr", header(dtype, &[starts.len()]))?;
        write_indexes(self, starts.iter().map(|&start| start as i64), dtype)?;
        self.add_numbers("shape", &[2], &vec![starts.len() as i64 - 1, width as i64].into())?;
        for (name, descr, value) in [("format", "|S3", &b"csr"[..]), ("_is_array", "|b1", b"\x01")]
        {
            self.start(name, header_of(descr, &[]))?;
            self.write_all(value)?;
        }
        Ok(())
    }

    fn add_dense(&mut self, name: &str, array: Array) -> Result<()> {
        self.start(name, header(array.dtype, array.stored_shape()))?;
        array.for_each_part(|part| Ok(self.write_all(part)?)).map_err(|error| error.within(name))
    }

    fn add_matrix(&mut self, matrix: Array) -> Result<()> {
        let (shape, dtype) = ([matrix.shape[0], matrix.shape[1]], sparse_type(matrix.dtype));
        let (values, positions) = matrix.into_sparse()?.rows(0..shape[0])?;
        self.add_numbers(DATA, &[values.len()], &converted(values, dtype)?)?;
        self.start("indices", header(index_type(shape[1]), &[positions.columns().len()]))?;
        write_indexes(self, positions.columns().iter().copied(), index_type(shape[1]))?;
        self.add_rows(positions.starts(), shape[1])
    }
}

pub fn write_arrays(file: File, items: Vec<(String, Item)>, setup: &ArraySetup) -> Result<()> {
    let mut archive = Archive::new(file, setup.options.compress, setup.progress);
    let has_room = items.iter().all(|(name, _)| !OF_MATRIX.contains(&name.as_str()));
    let stays_sparse = |array: &Array| array.is_sparse && setup.progress.sparse;
    for (name, item) in items {
        setup.progress.report(0, 0)?;
        let is_held = check_name(&name).and_then(|()| match &item {
            Item::Numbers(array) if stays_sparse(array) && !(name == DATA && has_room) => {
                let cause = "npz holds only one sparse matrix, under SciPy's names";
                Err(Error::unsupported(cause)
                    .within(&name)
                    .with_hint(phrase!("write it by itself with [--key {}], or write MAT", name)))
            }
            Item::Strings(strings) => check_strings(&name, strings),
            _ => Ok(()),
        });
        match (is_held, item) {
            (Err(error), _) => (setup.leave_out)(&name, error)?,
            (_, Item::Numbers(matrix)) if stays_sparse(&matrix) => archive.add_matrix(matrix)?,
            (_, Item::Numbers(array)) => archive.add_dense(&name, array)?,
            (_, Item::Strings(strings)) => archive.add_strings(&name, &strings)?,
            (_, Item::Other(what)) => {
                (setup.leave_out)(&name, Error::unsupported(format!("\"{name}\" is {what}")))?;
            }
        }
    }
    archive.finish()
}
