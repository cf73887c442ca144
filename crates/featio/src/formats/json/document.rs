//! What a file holds, by name.

use std::collections::HashMap;
use std::sync::Arc;

use super::column::Column;
use super::cursor::Cursor;
use super::detect::{Form, first_of_lines, next_value};
use super::profile::{Cell, Profile, seen};
use super::rows::{Node, Rows};
use super::source::Source;
use super::survey::{Extent, Survey};
use crate::base::error::{Error, Place, Result};
use crate::base::memory::MemoryBudget;
use crate::format::Context;
use crate::format::kit::container::{Holds, NameList, Role, TableColumn};
use crate::format::kit::foreign::NameBudget;
use crate::format::kit::stored::DATA;
use crate::records::{SmallArray, label_texts};

/// About what is held for each column beside its name.
const FOR_A_COLUMN: usize = size_of::<Column>() + size_of::<Rows>() + 200;

#[derive(Default)]
pub struct Contents {
    pub names: NameList,
    /// In the order of the names.
    pub columns: Vec<Arc<Column>>,
    /// The columns of each table, by its name.
    pub tables: HashMap<String, Vec<TableColumn>>,
}

impl Contents {
    pub fn column(&self, name: &str) -> &Arc<Column> {
        &self.columns[self.names.position(name)]
    }
}

/// Surveys a file. One that is not JSON lines is moved into memory.
pub fn survey(source: &mut Source, form: Form, context: &Context) -> Result<Contents> {
    let start = next_value(source, 0)?.ok_or_else(|| Error::corrupt("it is empty"))?;
    if let Some(end) = first_of_lines(source, start, form)? {
        let mut builder = Builder::new(source, context);
        let line = source.bytes.slice(start, end - start).read()?;
        match builder.header(&mut Cursor::new(&line, start))? {
            Some(names) => builder.add_named(names, Extent::Lines(end), 0)?,
            None => builder.add_rows("", &mut Extent::Lines(start))?,
        }
        return Ok(builder.contents);
    }
    source.options.limits.check_room(source.bytes.len() as usize).map_err(|error| {
        error.with_hint(
            "save it as JSON lines, which are not held whole, or raise [--limit memory=N]",
        )
    })?;
    let text = source.bytes.read()?;
    source.bytes = text.clone().into();
    let mut builder = Builder::new(source, context);
    builder.add_document(Cursor::new(&text, 0))?;
    Ok(builder.contents)
}

fn joined(path: &str, key: &str) -> String {
    // The empty name stands for the whole file.
    let key = if key.is_empty() { "(no name)" } else { key };
    if path.is_empty() { key.into() } else { format!("{path}/{key}") }
}

/// Whether rows that are lists hold a table, as `["cat", [1, 2]]` does, and if so its width.
fn width_as_table(rows: &Rows) -> Option<usize> {
    let profile = &rows.root.profile;
    let &(least, most) = profile.sizes.first()?;
    let is_no_array = matches!(profile.cell(), Cell::Unreadable(_));
    (is_no_array && least == most && most > 1 && profile.cells == rows.len).then_some(most)
}

/// A word among the numbers of a matrix is a fault, and no reason to leave out a column.
fn has_mixed_column(rows: &Rows) -> bool {
    let is_mixed = |profile: &Profile| {
        matches!(profile.cell(), Cell::Unreadable(_))
            || profile.has(seen::STRING) && profile.has(seen::NUMBER)
    };
    rows.root.children.values().any(|node| is_mixed(&node.profile))
}

fn is_meant_as_vectors(profile: &Profile) -> bool {
    profile.has(seen::FLOAT) && !profile.has(seen::OBJECT)
}

/// Whether each row is one list under a key of its own, as in `{"cat": [1, 2]}`. As a table, such
/// rows would be missing values but for the diagonal.
fn has_key_for_each_row(rows: &Rows) -> bool {
    let is_one_list = |node: &Node| {
        node.profile.cells == 1 && !node.profile.sizes.is_empty() && !node.has_objects
    };
    let Node { profile, children, .. } = &rows.root;
    rows.len > 1
        && profile.cells == 0
        && children.len() == rows.len
        && children.values().all(is_one_list)
}

struct Builder<'a> {
    source: &'a Source,
    piece: usize,
    contents: Contents,
    names: NameBudget,
    memory: MemoryBudget,
}

impl<'a> Builder<'a> {
    fn new(source: &'a Source, context: &Context) -> Self {
        Self {
            source,
            piece: context.piece,
            contents: Contents::default(),
            names: NameBudget::new(context.options),
            memory: MemoryBudget::new(context.options.limits),
        }
    }

    fn survey(&self, width: Option<usize>) -> Survey<'a> {
        Survey::new(self.source, self.piece, width)
    }

    fn add_document(&mut self, mut cursor: Cursor) -> Result<()> {
        let mut after = cursor.clone();
        let opens = |cursor: &mut Cursor| matches!(cursor.peek(), Some(b'{' | b'['));
        if opens(&mut after) && after.skip().is_ok() && opens(&mut after) {
            // Tools such as jq print each row over several lines.
            return self.add_rows("", &mut Extent::Values(cursor));
        }
        let mut first_row = cursor.clone();
        let header = if first_row.eat(b'[') { self.header(&mut first_row)? } else { None };
        let mut data = None;
        if let Some(names) = header {
            cursor.peek();
            self.add_named(names, Extent::List(cursor.clone()), 1)?;
            cursor.skip()?;
        } else if cursor.peek() == Some(b'{') {
            cursor.members(|cursor, key| {
                if key == DATA.as_bytes() && cursor.peek() == Some(b'[') {
                    data = Some(cursor.clone());
                }
                self.add_value(&joined("", &self.source.name(key)?), cursor)
            })?;
        } else {
            self.add_value("", &mut cursor)?;
        }
        if cursor.peek().is_some() {
            return Err(cursor.expected("the end of the file"));
        }
        data.map_or(Ok(()), |data| self.take_as_split_frame(data))
    }

    fn add_value(&mut self, path: &str, cursor: &mut Cursor) -> Result<()> {
        match cursor.peek() {
            Some(b'{') => cursor.members(|cursor, key| {
                self.add_value(&joined(path, &self.source.name(key)?), cursor)
            }),
            Some(b'[') => {
                let mut extent = Extent::List(cursor.clone());
                self.add_rows(path, &mut extent)?;
                if let Extent::List(after) = extent {
                    *cursor = after;
                }
                Ok(())
            }
            _ => {
                let rows = self.survey(None).of_one(cursor)?;
                self.add_columns(path, rows, None, true)
            }
        }
    }

    fn add_rows(&mut self, path: &str, extent: &mut Extent) -> Result<()> {
        let mut again = extent.clone();
        let mut rows = self.survey(None).of(extent, 0)?;
        if has_key_for_each_row(&rows) {
            return self.add_as_one_object(path, &rows);
        }
        if let Some(width) = width_as_table(&rows) {
            match self.survey(Some(width)).of(&mut again, 0) {
                Ok(table) if !has_mixed_column(&table) => rows = table,
                Err(error) if error.stops_the_run() => return Err(error),
                _ => {}
            }
        }
        self.add_columns(path, rows, None, false)
    }

    /// Adds the members of rows that are objects, as if one object had them all.
    fn add_as_one_object(&mut self, path: &str, rows: &Rows) -> Result<()> {
        for (from, to) in rows.marks.iter().zip(&rows.marks[1..]) {
            let text = self.source.bytes.slice(from.offset, to.offset - from.offset).read()?;
            let mut cursor = Cursor::new(&text, from.offset);
            while cursor.peek().is_some() {
                self.add_value(path, &mut cursor)?;
                cursor.eat(b',');
            }
        }
        Ok(())
    }

    /// The names in the list at the cursor, if `--header` says that the first row has them.
    fn header(&self, cursor: &mut Cursor) -> Result<Option<Vec<String>>> {
        if self.source.options.header != Some(true) || cursor.peek() != Some(b'[') {
            return Ok(None);
        }
        let mut names = Vec::new();
        let mut budget = NameBudget::new(&self.source.options);
        cursor.items(|cursor| {
            let place = Place::byte(cursor.offset());
            let name = self.source.text_of(cursor.skip()?).map_err(|error| error.at(place))?;
            budget.charge(&name).map(|()| names.push(name))
        })?;
        Ok(Some(names))
    }

    /// Makes the file a table of rows that are lists, whose items have these names.
    fn add_named(&mut self, names: Vec<String>, mut extent: Extent, skipped: usize) -> Result<()> {
        let rows = self.survey(Some(names.len())).of(&mut extent, skipped)?;
        self.add_columns("", rows, Some(&names), false)
    }

    /// Makes one table of `columns`, `index` and `data`, if the file has just those and they fit.
    fn take_as_split_frame(&mut self, data: Cursor) -> Result<()> {
        let Contents { names, .. } = &self.contents;
        let is_known = |name: &String| {
            matches!(name.split('/').next(), Some(DATA)) || name == "columns" || name == "index"
        };
        if !names.contains("columns") || !names.iter().all(is_known) {
            return Ok(());
        }
        let get = |name| names.contains(name).then(|| self.contents.column(name).clone());
        let texts = |column: &Arc<Column>| match &column.cell {
            _ if column.is_scalar || !column.profile.sizes.is_empty() => Ok(None),
            _ => column.load(self.source).map(|loaded| match loaded {
                SmallArray::Strings(texts) => Some(texts),
                SmallArray::Numbers(_, values) => Some(label_texts(&values)),
            }),
        };
        let Some(headings) = texts(self.contents.column("columns"))? else { return Ok(()) };
        let index = get("index");
        let ids = index.as_ref().map(texts).transpose()?.flatten();
        let rows = match self.survey(Some(headings.len())).of(&mut Extent::List(data), 0) {
            Ok(rows) if index.as_ref().is_none_or(|index| index.rows.len == rows.len) => rows,
            Err(error) if error.stops_the_run() => return Err(error),
            _ => return Ok(()),
        };
        self.contents = Contents::default();
        self.add_columns("", rows, Some(&headings), false)?;
        if let Some(index) = index {
            let is_count = |ids: Vec<String>| (0..).zip(ids).all(|(row, id)| id.parse() == Ok(row));
            let role = match ids.map(is_count) {
                Some(true) => Role::Implied,
                Some(false) => Role::Index,
                None => Role::Extra,
            };
            let listed = self.add_column("index".into(), index, role)?;
            self.contents.tables.entry(String::new()).or_default().push(listed);
        }
        Ok(())
    }

    fn add_column(&mut self, name: String, column: Arc<Column>, role: Role) -> Result<TableColumn> {
        let holds = match &column.cell {
            Cell::Fixed(sizes) if sizes.is_empty() => Holds::Number,
            Cell::Fixed(_) | Cell::Varying(_) => Holds::List,
            // A fault in a column of vectors must be reported, instead of another column being read.
            Cell::Unreadable(_) if is_meant_as_vectors(&column.profile) => Holds::List,
            Cell::Text => Holds::Text,
            Cell::Unreadable(what) => Holds::Other((*what).into()),
        };
        self.memory.charge(FOR_A_COLUMN)?;
        let Contents { names, columns, .. } = &mut self.contents;
        names.push(name);
        columns.push(column);
        Ok(TableColumn { name: names[names.len() - 1].clone(), holds, role })
    }

    /// Adds what `rows` hold: one array, or a table whose keys `headings` may replace.
    fn add_columns(
        &mut self,
        path: &str,
        mut rows: Rows,
        headings: Option<&[String]>,
        is_scalar: bool,
    ) -> Result<()> {
        let is_table = rows.root.has_objects;
        let mut found = Vec::new();
        self.collect(path, &mut rows.root, headings, &mut found)?;
        let rows = Arc::new(rows);
        let mut listed = Vec::new();
        for (node, (name, profile)) in (1..).zip(found) {
            let column =
                Column { rows: rows.clone(), node, cell: profile.cell(), profile, is_scalar };
            listed.push(self.add_column(name, Arc::new(column), Role::Ordinary)?);
        }
        if is_table {
            self.contents.tables.entry(path.into()).or_insert(listed);
        }
        Ok(())
    }

    /// Names the nodes that are columns, takes their profiles, and numbers them from 1.
    fn collect(
        &mut self,
        path: &str,
        node: &mut Node,
        headings: Option<&[String]>,
        found: &mut Vec<(String, Profile)>,
    ) -> Result<()> {
        self.names.charge(path)?;
        if node.profile.cells > 0 || !node.has_objects {
            let name = if path.is_empty() { DATA } else { path };
            found.push((name.into(), std::mem::take(&mut node.profile)));
            node.id = found.len();
        }
        for (at, (key, child)) in node.children.iter_mut().enumerate() {
            let key = headings.map_or_else(|| self.source.name(key), |all| Ok(all[at].clone()))?;
            self.collect(&joined(path, &key), child, None, found)?;
        }
        Ok(())
    }
}
