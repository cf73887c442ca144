//! Flat number lists, as the CUDA and JCuda samples keep their reference data.

use super::write::write;
use crate::base::error::{Error, Result};
use crate::base::options::{ReadOptions, WriteOptions};
use crate::base::values::Element;
use crate::output::Output;
use crate::records::{Annotations, RecordsView};
use crate::source::Input;

/// Reads all values of a file as one list, with the epsilon of its first line if it has one.
///
/// There is no way to warn here, so a missing value or a lost range is an error.
///
/// ```
/// let gold = featio::Input::from_reader("gold.dat", &b"# 1.0E-4\n2.5 -0.125 1.0E7 \n"[..]);
/// assert_eq!(featio::read_list::<f32>(gold)?, (vec![2.5, -0.125, 1e7], Some(1e-4)));
/// # Ok::<(), featio::Error>(())
/// ```
pub fn read_list<T: Element>(input: impl Into<Input>) -> Result<(Vec<T>, Option<f64>)> {
    let records = ReadOptions::new().dtype(T::DTYPE).shape(vec![-1]).read([input])?;
    if let Some(warning) = records.warnings.iter().find(|warning| !warning.note) {
        return Err(Error::corrupt(warning.phrase())
            .in_file(warning.file.as_deref().unwrap_or_default())
            .at(warning.place)
            .with_hint("ReadOptions::read accepts this with a warning"));
    }
    let epsilon = records.annotations.epsilon();
    Ok((records.values.into_vec().expect("that type was asked for"), epsilon))
}

/// Writes values as one line of text below an optional `# epsilon` line. Like
/// [`std::fs::write`], it replaces an existing file.
pub fn write_list<T: Element>(
    output: impl Into<Output>,
    values: &[T],
    epsilon: Option<f64>,
) -> Result<()> {
    let annotations = Annotations::new(values.len());
    let options = WriteOptions::new().to(crate::formats::usual::TEXT).epsilon(epsilon).force(true);
    write(output, RecordsView::new(values, &[values.len()], &annotations)?, &options).map(drop)
}
