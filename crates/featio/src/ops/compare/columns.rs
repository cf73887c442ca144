//! Pairing the columns of two tables by their names.

use std::collections::{HashMap, HashSet};

use crate::base::values::{Values, with_vec};
use crate::base::wording::listed;

/// Names that a message shows.
const MOST_SHOWN: usize = 8;

/// For each of the expected names its position among the actual ones, or else how they differ.
/// Letter case and surrounding spaces count only where they tell columns apart.
pub fn order_for((actual, expected): (&[String], &[String])) -> Result<Vec<usize>, String> {
    let positions = |spelling: fn(&str) -> String| {
        let mut unused: HashMap<_, _> = actual.iter().map(|name| spelling(name)).zip(0..).collect();
        let found: Vec<_> =
            expected.iter().map(|name| unused.remove(&spelling(name))).collect::<Option<_>>()?;
        (found.len() == actual.len()).then_some(found)
    };
    let order = positions(str::to_owned).or_else(|| positions(|name| name.trim().to_lowercase()));
    order.ok_or_else(|| {
        let alone = |own: &[String], others: &[String], side: &str| {
            let others: HashSet<_> = others.iter().collect();
            let names = listed(own.iter().filter(|name| !others.contains(name)), MOST_SHOWN);
            (!names.is_empty()).then(|| format!("only the {side} has {names}"))
        };
        let sides = [alone(actual, expected, "result"), alone(expected, actual, "reference")];
        match Vec::from_iter(sides.into_iter().flatten()).join(", and ") {
            none if none.is_empty() => "columns cannot be paired, since a name repeats".into(),
            some => format!("the names of the columns differ: {some}"),
        }
    })
}

/// Gives each row the values of these columns.
pub fn reorder(values: &mut Values, order: &[usize]) {
    with_vec!(values, vec => {
        let mut stored = Vec::new();
        for row in vec.chunks_exact_mut(order.len()) {
            row.clone_into(&mut stored);
            row.iter_mut().zip(order).for_each(|(value, &from)| *value = stored[from]);
        }
    });
}
