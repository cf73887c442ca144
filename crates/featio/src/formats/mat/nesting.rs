//! Fitting names into MATLAB's variables, structs and cells.
//!
//! | Name | In MATLAB |
//! | --- | --- |
//! | `fc/weight`, `fc.weight` | `fc.weight` |
//! | `layers/0/bias`, `layers/1/bias` | `layers{1}.bias`, `layers{2}.bias` |

use indexmap::IndexMap;

use super::new_matrix::NewMatrix;
use crate::base::error::{Error, Result};
use crate::format::kit::foreign::MOST_LEVELS;

/// MATLAB's `namelengthmax`.
const LONGEST_NAME: usize = 63;

/// Whether MATLAB takes this for the name of a variable or of a field.
pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && name.len() <= LONGEST_NAME
}

/// The variable that holds the records' field at this position of `fields`, if the field's own
/// name is no identifier.
pub fn stand_in(position: usize) -> String {
    format!("field_{}", position + 1)
}

/// A matrix, with its whole name and with the parts of that name.
struct Named<'a> {
    name: &'a str,
    parts: Vec<&'a str>,
    matrix: NewMatrix,
}

/// Is told of each name that cannot be stored, and fails unless that may be left out.
pub type LeaveOut<'a> = &'a dyn Fn(&str, Error) -> Result<()>;

fn cannot_hold(name: &str) -> Error {
    let error = Error::unsupported(format!(
        "mat cannot hold the name \"{name}\": each part must be a letter and then up to {} letters, \
         digits and underscores, or a position in a list that counts from 0 without gaps",
        LONGEST_NAME - 1
    ));
    let flat = name.replace(|own: char| !own.is_alphanumeric(), "_");
    error.with_hint(match () {
        () if is_identifier(&flat) => r"make the names flat with [--rename '\W=_']",
        () if is_identifier(&format!("x{flat}")) => {
            r"make the names flat with [--rename '\W=_'], and put a letter first with [--rename '^=x']"
        }
        () => "give it another with --rename",
    })
}

/// The matrices whose first `level` parts are the same, by their next part.
fn grouped(all: Vec<Named<'_>>, level: usize) -> IndexMap<&str, Vec<Named<'_>>> {
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    all.into_iter().for_each(|own| groups.entry(own.parts[level]).or_default().push(own));
    groups
}

/// The variables, or the fields of a struct, that hold groups whose names have `level` parts in common.
fn fields(
    groups: IndexMap<&str, Vec<Named>>,
    level: usize,
    leave_out: LeaveOut,
) -> Result<Vec<(String, NewMatrix)>> {
    let mut fields = Vec::new();
    for (part, group) in groups {
        match is_identifier(part) {
            true => fields.push((part.to_owned(), holder(group, level, leave_out)?)),
            false => group.iter().try_for_each(|own| leave_out(own.name, cannot_hold(own.name)))?,
        }
    }
    Ok(fields)
}

/// The one matrix for all whose first `level` parts are the same.
fn holder(mut all: Vec<Named>, level: usize, leave_out: LeaveOut) -> Result<NewMatrix> {
    if let Some(at) = all.iter().position(|own| own.parts.len() == level) {
        let kept = all.remove(at);
        for Named { name, .. } in all {
            let cause = format!("mat cannot hold \"{name}\" beside \"{}\"", kept.name);
            leave_out(name, Error::unsupported(cause).with_hint("change one with --rename"))?;
        }
        return Ok(kept.matrix);
    }
    let mut groups = grouped(all, level);
    let position = |part: &str| part.parse::<usize>().ok().filter(|own| own.to_string() == part);
    if !groups.keys().all(|part| position(part).is_some_and(|own| own < groups.len())) {
        return NewMatrix::structure(fields(groups, level + 1, leave_out)?);
    }
    groups.sort_by_key(|part, _| position(part));
    let positions = groups.into_values().map(|group| holder(group, level + 1, leave_out));
    NewMatrix::cell(positions.collect::<Result<_>>()?)
}

/// The variables that hold these matrices.
pub fn variables(
    matrices: Vec<(String, NewMatrix)>,
    leave_out: LeaveOut,
) -> Result<Vec<(String, NewMatrix)>> {
    let (names, matrices): (Vec<_>, Vec<_>) = matrices.into_iter().unzip();
    let mut all = Vec::new();
    for (name, matrix) in names.iter().zip(matrices) {
        let parts = name.trim_start_matches('/').splitn(MOST_LEVELS, ['/', '.']).collect();
        all.push(Named { name, parts, matrix });
    }
    fields(grouped(all, 0), 1, leave_out)
}
