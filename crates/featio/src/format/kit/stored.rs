//! The names under which featio stores records, for every writer and reader.
//!
//! | | Among named arrays | In a table, with a row for each record |
//! | --- | --- | --- |
//! | Values | `data` | `data` |
//! | Varying shapes | `shapes`, (n, rank) i64 | `shape` |
//! | Labels | `label_ids`, (n,) i32, which index the strings `classes` | `label`, and `label_id` if the classes are fixed |
//! | Ids | `ids`, strings | `id` |
//! | Sources | `source_ids` and `sources`, as for labels | `source` |
//! | The fields `frames` and `boxes` | `frames`, (n,) i64; `boxes`, (n, 4) i32 | `frame`, `box` |
//! | Other fields | each by its name, which the strings `fields` list | each by its name |
//! | A name for each value of a record | `columns`, strings | in the table's metadata |

use std::collections::BTreeMap;

use crate::base::error::{Error, Result};
use crate::records::{Annotations, BOXES, FRAMES, Names, SmallArray};

pub const DATA: &str = "data";

/// The names among named arrays.
pub mod array {
    pub const SHAPES: &str = "shapes";
    pub const LABEL_IDS: &str = "label_ids";
    pub const CLASSES: &str = "classes";
    pub const IDS: &str = "ids";
    pub const SOURCE_IDS: &str = "source_ids";
    pub const SOURCES: &str = "sources";
    pub const FIELDS: &str = "fields";
    pub const COLUMNS: &str = "columns";
    /// The name of the type of the targets, if they are floats. Their labels would not show it.
    pub const TARGET_TYPE: &str = "target_type";
    /// Those that hold strings.
    pub const OF_STRINGS: [&str; 6] = [CLASSES, SOURCES, COLUMNS, IDS, FIELDS, TARGET_TYPE];
    pub const ALL: [&str; 10] = [
        super::DATA,
        SHAPES,
        LABEL_IDS,
        CLASSES,
        IDS,
        SOURCE_IDS,
        SOURCES,
        FIELDS,
        COLUMNS,
        TARGET_TYPE,
    ];
}

/// The names in a table.
pub mod column {
    pub const SHAPE: &str = "shape";
    pub const LABEL: &str = "label";
    pub const LABEL_ID: &str = "label_id";
    pub const ID: &str = "id";
    pub const SOURCE: &str = "source";
    pub const FRAME: &str = "frame";
    pub const BOX: &str = "box";
    pub const ALL: [&str; 8] = [super::DATA, SHAPE, LABEL, LABEL_ID, ID, SOURCE, FRAME, BOX];
    /// Whether people or pandas give this name to a column of ids.
    pub fn is_for_ids(name: impl AsRef<[u8]>) -> bool {
        let name = name.as_ref();
        name.eq_ignore_ascii_case(ID.as_bytes()) || name == b"index" || name == b"Unnamed: 0"
    }
}

/// The fields that are known by their names and forms, and so need no list, each with its column.
pub const KNOWN_FIELDS: [(&str, &str); 2] = [(FRAMES, column::FRAME), (BOXES, column::BOX)];

/// Whether a field is one of the [known ones](KNOWN_FIELDS), in the form that those have.
pub fn is_known_field(all: &Annotations, name: &str) -> bool {
    (name == FRAMES && all.frames().is_some()) || (name == BOXES && all.boxes().is_some())
}

/// Fails if a field would be stored under one of the names that are `taken`.
pub fn check_field_names(all: &Annotations, taken: &[&str]) -> Result<()> {
    match all.fields.iter().find(|(name, _)| taken.contains(&name.as_str())) {
        Some((name, _)) => Err(Error::unsupported(format!(
            "a field cannot be called \"{name}\" here, since featio stores something else under that name"
        ))),
        None => Ok(()),
    }
}

/// The list in which each label stands at its id, unless a label has several. An id that no record
/// has gets a stand-in such as `(class 1)`, so that the later ones keep their places.
pub fn numbered_classes(mut labels: BTreeMap<u16, String>) -> Option<Names> {
    let count = labels.last_key_value().map_or(0, |(&last, _)| usize::from(last) + 1);
    let name = |id: usize| labels.remove(&(id as u16)).unwrap_or_else(|| format!("(class {id})"));
    Some((0..count).map(name).collect()).filter(|classes: &Names| classes.len() == count)
}

/// The arrays that hold `all` beside `data`, wider types first so that each stays aligned.
pub fn arrays_of(all: &Annotations) -> Result<Vec<(String, SmallArray)>> {
    use SmallArray::{Numbers, Strings};
    check_field_names(all, &array::ALL)?;
    let mut arrays = Vec::new();
    let mut add = |name: &str, array| arrays.push((name.to_owned(), array));
    if let Some(shapes) = all.shapes.clone() {
        add(array::SHAPES, Numbers(vec![all.len, shapes.width], shapes.cells.into()));
    }
    all.fields.iter().for_each(|(name, field)| add(name, field.clone()));
    let listed = all.fields.iter().map(|(name, _)| name).filter(|own| !is_known_field(all, own));
    if let listed @ [_, ..] = &listed.cloned().collect::<Vec<_>>()[..] {
        add(array::FIELDS, Strings(listed.to_vec()));
    }
    if let Some((classes, ids)) = all.numbering() {
        add(array::LABEL_IDS, SmallArray::list(ids));
        add(array::CLASSES, Strings(classes.iter().cloned().collect()));
        if let Some(dtype) = all.target_type.filter(|own| own.is_float()) {
            add(array::TARGET_TYPE, Strings(vec![dtype.name().into()]));
        }
    }
    if let Some(ids) = &all.ids {
        add(array::IDS, Strings(ids.clone()));
    }
    if !all.sources.is_empty() {
        add(array::SOURCE_IDS, SmallArray::list(all.source_ids()));
        add(array::SOURCES, Strings(all.sources()));
    }
    if let Some(names) = &all.names {
        add(array::COLUMNS, Strings(names.to_vec()));
    }
    // Lists of strings count as i32, which keeps each after the array that indexes it.
    let size =
        |array: &SmallArray| if let Numbers(_, own) = array { own.dtype().size() } else { 4 };
    arrays.sort_by_key(|(_, array)| std::cmp::Reverse(size(array)));
    Ok(arrays)
}
