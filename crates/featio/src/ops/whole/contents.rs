//! Telling a container of several arrays from one that holds records.

use std::sync::Arc;

use super::Opened;
use crate::base::error::Result;
use crate::engine::Plan;
use crate::format::Reading;
use crate::format::kit::container::{Container, Holds, Item, Role};
use crate::format::kit::stored::{DATA, KNOWN_FIELDS, array};

/// What a container is, if no option chooses among its arrays.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    /// One array, a table, or records as featio stores them.
    Records,
    /// Arrays of which the format knows which ones are the records.
    KnownLayout,
    /// Several arrays, none of which stands for the file.
    Arrays,
}

/// Whether all arrays are among those that featio stores for records, and some are of a kind that
/// other programs do not write.
fn is_own_layout(container: &dyn Container) -> Result<bool> {
    let names = container.names()?;
    let strings = |name: &str| match names.contains(name).then(|| container.open(name)) {
        Some(Ok(Item::Strings(strings))) => Some(strings),
        _ => None,
    };
    let fields = strings(array::FIELDS);
    let is_stored = |name: &String| {
        array::ALL.contains(&name.as_str())
            || KNOWN_FIELDS.iter().any(|(field, _)| field == name)
            || fields.as_ref().is_some_and(|fields| fields.contains(name))
    };
    let both = |ids, table| names.contains(ids) && names.contains(table);
    Ok(names.contains(DATA)
        && names.iter().all(is_stored)
        && (both(array::SOURCE_IDS, array::SOURCES)
            || both(array::LABEL_IDS, array::CLASSES)
            || names.contains(array::SHAPES)
            || fields.is_some()
            || strings(array::COLUMNS).or_else(|| strings(array::IDS)).is_some()))
}

impl Contents {
    /// The caller has chosen the names of arrays `in_memory`, so even a lone one keeps its own.
    fn of(container: &dyn Container, in_memory: bool) -> Result<Self> {
        if let Some(columns) = container.columns("")? {
            let lists = columns.iter().filter(|own| own.holds == Holds::List);
            let lists = Vec::from_iter(lists.filter(|own| own.role == Role::Ordinary));
            let is_open = lists.len() > 1 && lists.iter().all(|own| own.name != DATA);
            return Ok(if is_open { Self::Arrays } else { Self::Records });
        } else if container.default_key()?.is_some() {
            return Ok(Self::KnownLayout);
        }
        let names = container.names()?;
        let holds_data = |name: &&String| !matches!(container.open(name), Ok(Item::Other(_)));
        let is_several = match in_memory {
            true => names.iter().any(|name| name != DATA),
            false => names.len() > 1 && names.iter().filter(holds_data).nth(1).is_some(),
        };
        Ok(if is_several && !is_own_layout(container)? { Self::Arrays } else { Self::Records })
    }
}

/// A file as a container and what it is, if it is of a format that has named arrays. One that cannot
/// be opened gives its error when it is read as records.
pub fn survey(plan: &Arc<Plan>, file: usize) -> Result<Option<(Opened, Contents)>> {
    let data = plan.file(file);
    if !matches!(data.format.reading, Some(Reading::Container(_))) {
        return Ok(None);
    }
    let surveyed = Opened::of_file(plan, file).and_then(|container| {
        let contents = Contents::of(&*container.arrays, data.entry.as_opened().is_some())?;
        Ok((container, contents))
    });
    match surveyed {
        Err(error) if error.stops_the_run() => Err(error),
        surveyed => Ok(surveyed.ok()),
    }
}
