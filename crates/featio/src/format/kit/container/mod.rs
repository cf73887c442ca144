//! Named arrays, and the one way to choose among them.
//!
//! A format lists and reads, as a [`Container`]. It never sees the options that choose: [`choose`]
//! makes a [`Choice`] of them, with the rules of [`table`] where the arrays are columns. [`read`] and
//! [`stack`] then make records of it, and [`annotate`] gives those their labels, ids and fields.

mod alike;
mod annotate;
mod choose;
mod info;
mod names;
mod own_layout;
mod read;
mod stack;
mod table;

pub use self::alike::{Alike, Plain};
pub use self::choose::{Choice, Chosen, Matched, find, is_undecided};
pub use self::info::{ArrayInfo, list};
pub use self::names::{NameList, Pattern};
pub use self::read::scan;
pub use self::table::{Holds, Role, TableColumn};
use std::sync::Arc;

use super::array::Array;
use crate::base::error::{Error, Result};
use crate::format::{Context, Format, Reading, Scan};

/// The options that every container takes.
pub const OPTIONS: [&str; 6] = ["key", "label-key", "id-key", "with", "arrays", "rename"];

/// The format of an entry that holds an `Arc<dyn Container>` in place of bytes.
pub static OPENED: Format = Format {
    reading: Some(Reading::Container(|_, context| {
        let opened = context.entry.as_opened().and_then(|own| own.downcast_ref());
        Ok(Arc::clone(opened.expect("only such an entry is given this format")))
    })),
    expands: true,
    ..Format::named("arrays", &[], "arrays in memory, or the files of a folder")
};

/// What a name in a container stands for.
#[expect(clippy::large_enum_variant, reason = "nearly all items are arrays, and few are held")]
pub enum Item {
    Numbers(Array),
    /// Strings, in C order. They can serve as labels, ids or a field.
    Strings(Vec<String>),
    /// Something that holds no data at all, described as in "a Python function".
    Other(String),
}

/// Arrays by name. Nested names are joined by `/`.
pub trait Container: Send + Sync {
    /// Every name, in the order in which a pattern takes them. If listing costs more than looking
    /// one name up, it is put off until this is called.
    fn names(&self) -> Result<&NameList>;

    /// Whether [`open`](Self::open) takes this name. It may take some that are not listed, such as
    /// the parts of a sparse matrix.
    fn has(&self, name: &str) -> Result<bool> {
        Ok(self.names()?.contains(name))
    }

    /// The item of a name that the container [has](Self::has). Opening numbers reads none of them.
    /// An array that holds data, but of a kind that featio cannot read, is an `Unsupported` error.
    fn open(&self, name: &str) -> Result<Item>;

    /// Where the values of an array lie just as [`open`](Self::open) gives them. A format whose files
    /// hold very many small arrays says so, and those are then read together.
    fn plain(&self, _name: &str) -> Option<Plain<'_>> {
        None
    }

    /// The number of strings that a name holds, if that is known without reading them.
    fn count_strings(&self, _name: &str) -> Option<usize> {
        None
    }

    /// The array that names the rows of this one by the file's own layout, as AnnData's index of
    /// observations does for `X`. It gives the ids.
    fn row_names(&self, _name: &str) -> Result<Option<String>> {
        Ok(None)
    }

    /// These columns side by side, if the file stores them as one matrix.
    fn matrix_of(&self, _columns: &[String]) -> Result<Option<Array>> {
        Ok(None)
    }

    /// Whether the item is a lone number or string, such as a learning rate. It gives the records
    /// only when it is asked for by name, or when there is nothing else.
    fn is_setting(&self, _name: &str) -> bool {
        false
    }

    /// The key to use if the user names none, for a layout that the format knows.
    fn default_key(&self) -> Result<Option<String>> {
        Ok(None)
    }

    /// The names that may have further names below them which could not be listed, such as a broken
    /// link, each with the cause. No pattern may pass over them.
    fn unlisted_groups(&self) -> Result<Vec<(String, Error)>> {
        Ok(Vec::new())
    }

    /// The columns of the table that `name` stands for, if it is one. The empty name stands for the
    /// container itself.
    fn columns(&self, _name: &str) -> Result<Option<Vec<TableColumn>>> {
        Ok(None)
    }

    /// Whether each array is a table of cells that applies the options for columns itself, as a text
    /// file does. [`scan`](Self::scan) then gets a choice of values alone, unless a label is keyed.
    fn has_tables_of_cells(&self) -> bool {
        false
    }

    /// Reads a choice in a way that suits the layout better than one array after the other does, as
    /// a table reads its labels together with its values. The result must be the same. With `None`
    /// the kit reads the choice through [`open`](Self::open). It always does so under `--transpose`,
    /// and where the labels, ids or fields are chosen by patterns.
    fn scan(&self, _choice: &Choice, _context: &Context) -> Result<Option<Scan>> {
        Ok(None)
    }
}
