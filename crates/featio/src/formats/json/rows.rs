//! The items of a list or the lines of a file, and the way to any of their cells.

use std::ops::Range;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use super::profile::Profile;
use crate::base::error::Result;

/// What the rows have under one key. The root stands for the rows themselves.
#[derive(Default)]
pub struct Node {
    /// Of the values other than objects.
    pub profile: Profile,
    pub has_objects: bool,
    /// The keys of those objects, in the order in which they first appear.
    pub children: IndexMap<Box<[u8]>, Node, foldhash::fast::RandomState>,
    /// The number of rows up to the last one that had this key.
    pub last_seen: usize,
    /// What tells it from the other nodes of its rows.
    pub id: usize,
}

impl Node {
    /// The position of a child. Most rows have their keys in one order, which saves hashing them.
    pub fn find(&self, key: &[u8], likely: usize) -> Option<usize> {
        match self.children.get_index(likely) {
            Some((own, _)) if **own == *key => Some(likely),
            _ => self.children.get_index_of(key),
        }
    }
}

/// Where a row starts.
#[derive(Clone, Copy)]
pub struct Mark {
    pub row: usize,
    pub offset: u64,
}

#[derive(Default)]
pub struct Rows {
    pub root: Node,
    pub len: usize,
    /// The first row, some later ones, and the end of the last.
    pub marks: Vec<Mark>,
    /// Whether each row is a list whose items are the root's children.
    pub by_position: bool,
    /// Whether each row is one number, and the text between two marks is a list's.
    pub is_flat: bool,
}

/// Some rows, and the stretch between two marks that has them.
pub struct Span {
    pub rows: Range<usize>,
    pub from: Mark,
    pub to: Mark,
}

/// The nodes whose cells are wanted, each with its position among a row's cells.
#[derive(Default)]
pub struct Wanted(FxHashMap<usize, usize>);

impl Wanted {
    pub fn add(&mut self, node: usize) -> usize {
        let next = self.0.len();
        *self.0.entry(node).or_insert(next)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}

impl Rows {
    /// The first of `rows`: about `bytes` bytes of text, and at most `most_rows`.
    pub fn span(&self, rows: Range<usize>, bytes: usize, most_rows: usize) -> Span {
        let end = rows.end.min(rows.start.saturating_add(most_rows.max(1)));
        let first = self.marks.partition_point(|mark| mark.row <= rows.start) - 1;
        let from = self.marks[first];
        let later = &self.marks[first + 1..];
        let is_short = |mark: &Mark| mark.row < end && mark.offset - from.offset < bytes as u64;
        let to = later[later.partition_point(is_short)];
        Span { rows: rows.start..end.min(to.row), from, to }
    }

    /// The text of the wanted cells, row by row. That of a missing or null cell is empty.
    pub fn cells<'a>(&self, text: &'a [u8], span: &Span, wanted: &Wanted) -> Result<Vec<&'a [u8]>> {
        let mut cursor = Cursor::new(text, span.from.offset);
        for _ in span.from.row..span.rows.start {
            cursor.skip()?;
            cursor.eat(b',');
        }
        let mut cells = vec![&text[..0]; span.rows.len() * wanted.len()];
        for row in cells.chunks_exact_mut(wanted.len()) {
            if self.by_position && cursor.peek() == Some(b'[') {
                let mut nodes = self.root.children.values();
                cursor.items(|cursor| find_cells(nodes.next(), cursor, wanted, row))?;
            } else {
                find_cells(Some(&self.root), &mut cursor, wanted, row)?;
            }
            cursor.eat(b',');
        }
        Ok(cells)
    }
}

/// Passes the value of `node`, and notes the cells in it. A node is unknown only if the file has
/// changed since it was surveyed.
fn find_cells<'a>(
    node: Option<&Node>,
    cursor: &mut Cursor<'a>,
    wanted: &Wanted,
    row: &mut [&'a [u8]],
) -> Result<()> {
    let Some(node) = node else { return cursor.skip().map(drop) };
    if cursor.peek() == Some(b'{') {
        let mut likely = 0;
        return cursor.members(|cursor, key| {
            let found = node.find(key, likely);
            likely = found.map_or(0, |at| at + 1);
            find_cells(found.map(|at| &node.children[at]), cursor, wanted, row)
        });
    }
    let cell = cursor.skip()?;
    if let Some(&at) = wanted.0.get(&node.id).filter(|_| cell != b"null") {
        row[at] = cell;
    }
    Ok(())
}
