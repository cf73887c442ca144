//! The names that the numbers of an enumeration or of a categorical column stand for.

use std::sync::Arc;

use indexmap::IndexMap;

use super::converted;
use crate::base::error::Result;
use crate::base::memory::require_room;
use crate::base::values::{Dtype, Values};
use crate::records::gb::UNLABELLED;

/// Each code with its name, in the order that the file gives its categories.
#[derive(Clone)]
pub struct Categories(Arc<IndexMap<i64, String>>);

impl FromIterator<(i64, String)> for Categories {
    fn from_iter<I: IntoIterator<Item = (i64, String)>>(pairs: I) -> Self {
        Self(Arc::new(pairs.into_iter().collect()))
    }
}

impl Categories {
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.0.values().cloned()
    }

    /// The name of each code. One that is not listed, such as pandas' -1, stands for no label.
    pub fn names_of(&self, codes: &Values) -> Result<Vec<String>> {
        let codes = converted(codes.clone(), Dtype::I64)?;
        let name = |code: &i64| self.0.get(code).map_or(UNLABELLED, String::as_str);
        let names = codes.as_slice().unwrap_or_default().iter().map(name);
        require_room(names.clone().map(|name| size_of::<String>() + name.len()).sum())?;
        Ok(names.map(str::to_owned).collect())
    }
}
