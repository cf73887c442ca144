//! Stacking the tables of several files by their columns' names instead of by position.

use std::collections::HashMap;
use std::sync::OnceLock;

use super::{Mode, Plan};
use crate::base::error::{Error, Result};
use crate::base::values::with_vec;
use crate::base::wording::listed;
use crate::records::{Chunk, ColumnNames, Data};

/// Names that a message shows.
const MOST_SHOWN: usize = 12;

/// The order that the columns of some files are to have: that of the first file with names.
pub struct ColumnOrder {
    files: Vec<usize>,
    first: OnceLock<(usize, ColumnNames)>,
}

/// How to bring one file's columns into that order.
pub struct Alignment {
    names: ColumnNames,
    /// For each column of the result, the file's column. It is an error if the names are others.
    from: Result<Vec<usize>>,
}

/// Where each of `wanted` is among `own`, if they are the same names and none is there twice.
fn positions(
    wanted: &[String],
    own: &[String],
    spelling: fn(&str) -> String,
) -> Option<Vec<usize>> {
    let mut unused: HashMap<String, usize> =
        own.iter().enumerate().map(|(at, name)| (spelling(name), at)).collect();
    wanted.iter().map(|name| unused.remove(&spelling(name))).collect()
}

impl ColumnOrder {
    pub fn new(files: Vec<usize>) -> Self {
        Self { files, first: OnceLock::new() }
    }

    /// The first file with names, of which `file` is one. Threads get to the files in any order,
    /// so the tops of the earlier ones are read here. A stream cannot be read twice, but it is
    /// always opened in its turn, and has then been here already if it has names.
    fn first(&self, plan: &Plan, file: usize, names: &ColumnNames) -> &(usize, ColumnNames) {
        self.first.get_or_init(|| {
            let family = plan.file(file).format.family;
            let names_of = |&earlier: &usize| {
                let data = plan.file(earlier);
                let can_look = !data.entry.is_stream() && data.format.family == family;
                let mut reader = can_look.then(|| data.entry.open(&plan.options.limits))?.ok()?;
                Some((earlier, plan.scan(earlier, Mode::Skim, &mut reader).ok()?.1.names?))
            };
            let earlier = self.files.iter().take_while(|&&other| other != file).find_map(names_of);
            earlier.unwrap_or_else(|| (file, names.clone()))
        })
    }

    /// The alignment of a file whose columns have `names`, if it needs one.
    pub fn align(&self, plan: &Plan, file: usize, names: &ColumnNames) -> Option<Alignment> {
        if plan.options.ignore_names {
            return None;
        }
        let (first, wanted) = self.first(plan, file, names);
        // Records of another width are refused later, with a message of their own.
        if wanted == names || wanted.len() != names.len() {
            return None;
        }
        let loosely = || positions(wanted, names, |name| name.trim().to_lowercase());
        if let Some(from) = positions(wanted, names, str::to_owned).or_else(loosely) {
            return Some(Alignment { names: wanted.clone(), from: Ok(from) });
        }
        // Wide tables often agree in all the names that a message has room for.
        let same = wanted.iter().zip(names.iter()).take_while(|(a, b)| a == b).count();
        let skipped = if same < MOST_SHOWN { 0 } else { same };
        let shown = |names: &[String]| listed(&names[skipped..], MOST_SHOWN);
        let from = if skipped > 0 { format!(" from number {skipped} on") } else { String::new() };
        let error = Error::ambiguous(format!(
            "its columns{from} are named {}, but those of {} are named {}",
            shown(names),
            plan.file(*first).entry.shown,
            shown(wanted)
        ));
        let hint = "--ignore-names stacks them by position, and --glob picks files that are alike";
        Some(Alignment { names: wanted.clone(), from: Err(error.with_hint(hint)) })
    }
}

impl Alignment {
    pub fn apply(&self, chunk: &mut Chunk) -> Result<()> {
        let from = self.from.as_ref().map_err(Error::clone)?;
        let mut values = chunk.take_values()?;
        with_vec!(&mut values, vec => {
            let mut stored = Vec::new();
            for row in vec.chunks_exact_mut(from.len()) {
                row.clone_into(&mut stored);
                row.iter_mut().zip(from).for_each(|(value, &from)| *value = stored[from]);
            }
        });
        chunk.data = Data::Owned(values);
        chunk.annotations.names = Some(self.names.clone());
        Ok(())
    }
}
