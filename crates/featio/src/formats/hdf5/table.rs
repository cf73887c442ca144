//! What pandas' frames and compound datasets have in common.

use std::sync::Arc;

use super::compound::Compound;
use super::frame::Frame;
use super::node::{Group, Node};
use crate::base::error::Result;
use crate::format::kit::array::Array;
use crate::format::kit::container::{Holds, Item, NameList, Role};

/// Columns, which are known by their positions.
pub trait Table: Send + Sync {
    fn names(&self) -> &NameList;

    fn open(&self, position: usize) -> Result<Item>;

    /// What each column holds, and what it is for.
    fn kinds(&self) -> Result<Vec<(Holds, Role)>>;

    /// The names that the table adds to its file's.
    fn listed(self: Arc<Self>) -> Result<Vec<(String, Node)>>;

    /// These columns side by side, if there is a better way to that than column by column.
    fn matrix_of(&self, _positions: &[usize]) -> Result<Option<Array>> {
        Ok(None)
    }
}

pub fn column(table: Arc<dyn Table>, name: &str) -> Option<Node> {
    let position = table.names().get_index_of(name)?;
    Some(Node::Column(table, position))
}

/// The table that pandas stored as this group, in either of its formats.
pub fn of_group(group: &Group) -> Result<Option<Arc<dyn Table>>> {
    Ok(match group.attributes.text("pandas_type").as_deref() {
        Some("frame") => Frame::of(group)?.map(|own| own as _),
        Some("frame_table" | "series_table") => Some(Arc::new(Compound::of_pandas(group)?)),
        _ => None,
    })
}
