//! Variables of one name, as appending to a file leaves them. MATLAB and SciPy take the last.

use foldhash::HashMap;

use crate::base::error::Warning;
use crate::base::wording::listed;
use crate::format::kit::container::Item;

/// What a file's repeated names mean for its items.
#[derive(Default)]
pub struct Repeats {
    /// The new names of the variables that later ones replace, sorted.
    replaced: Vec<String>,
    warning: Option<Warning>,
}

impl Repeats {
    /// Leaves each name to its last variable, and numbers the earlier ones: `x#1`, `x#2`, `x`.
    pub fn rename(names: &mut [String]) -> Self {
        let last: HashMap<String, usize> = names.iter().cloned().zip(0..).collect();
        let mut counts: HashMap<usize, usize> = HashMap::default();
        let mut replaced = Vec::new();
        for (index, name) in names.iter_mut().enumerate() {
            if last[name] != index {
                let count = counts.entry(last[name]).or_default();
                let own = std::mem::take(name);
                while name.is_empty() || last.contains_key(name) {
                    *count += 1;
                    *name = format!("{own}#{count}");
                }
                replaced.push(name.clone());
            }
        }
        let warning = (!replaced.is_empty()).then(|| {
            Warning::new("repeated-names", phrase!(
                "a name that several variables have means the last, as in MATLAB; --key takes the \
                 earlier ones as {}",
                listed(&replaced, 8)
            ))
        });
        replaced.sort_unstable();
        Self { replaced, warning }
    }

    /// Whether `name` is that of a replaced variable, or of something within one.
    pub fn is_replaced(&self, name: &str) -> bool {
        let variable = name.split('/').next().unwrap_or(name);
        self.replaced.binary_search_by(|own| own.as_str().cmp(variable)).is_ok()
    }

    pub fn with_warning(&self, mut item: Item) -> Item {
        if let Item::Numbers(array) = &mut item {
            array.warnings.extend(self.warning.clone());
        }
        item
    }
}
