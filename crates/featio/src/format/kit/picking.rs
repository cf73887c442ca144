//! `--columns` and `--label-column` for records that are vectors, whatever their format.

use std::sync::Arc;

use super::columns::resolve;
use crate::base::error::{Error, Result};
use crate::base::options::Column;
use crate::base::values::{Values, with_vec};
use crate::format::Scan;
use crate::records::{Chunk, Data, Labels, Schema, label_texts};

/// These columns of rows that have `width` values.
fn picked(values: &Values, width: usize, columns: &[usize]) -> Values {
    with_vec!(values, vec => {
        let rows = vec.chunks_exact(width.max(1));
        Vec::from_iter(rows.flat_map(|row| columns.iter().map(|&column| row[column]))).into()
    })
}

/// Keeps the `wanted` columns, or else all but that of the `label`.
pub fn pick_columns(
    mut scan: Scan,
    wanted: Option<&[Column]>,
    label: Option<&Column>,
) -> Result<Scan> {
    if wanted.is_none() && label.is_none() {
        return Ok(scan);
    }
    let stored = scan.schema.clone();
    let Some(&[width]) = stored.sizes() else {
        let flag = if wanted.is_some() { "columns" } else { "label-column" };
        return Err(Error::option(phrase!("--{} does not apply to {}", flag, stored)));
    };
    let names = scan.names.take().unwrap_or_default();
    let positions = |column| resolve(column, &names, width);
    let label = label.map(positions).transpose()?.map(|all| all[0]);
    let kept: Arc<[usize]> = match wanted {
        Some(wanted) => wanted.iter().map(positions).collect::<Result<Vec<_>>>()?.concat().into(),
        None => (0..width).filter(|&column| Some(column) != label).collect(),
    };
    let labelled = stored.labelled || label.is_some();
    let count = kept.len();
    scan.schema = Schema::fixed(stored.dtype, [count]).labelled(labelled);
    scan.names = (names.len() == width).then(|| kept.iter().map(|&at| names[at].clone()).collect());
    (scan.any_rows, scan.annotations, scan.plain) = (None, None, None);
    let pick = move |mut chunk: Chunk| {
        if chunk.schema.shape != stored.shape {
            return Err(Error::corrupt(format!("holds {stored} and {}", chunk.schema)));
        }
        let values = chunk.take_values()?;
        if let Some(label) = label {
            let texts = label_texts(&picked(&values, width, &[label]));
            chunk.annotations.labels = Some(Labels::from_texts(texts));
            chunk.annotations.classes = None;
            chunk.annotations.target_type = Some(values.dtype());
        }
        chunk.schema = Schema::fixed(values.dtype(), [count]).labelled(labelled);
        chunk.data = Data::Owned(picked(&values, width, &kept));
        Ok(chunk)
    };
    let mut cutter = scan.cutter;
    scan.cutter = Box::new(move |reader| Ok(cutter(reader)?.map(|piece| piece.map(pick.clone()))));
    Ok(scan)
}
