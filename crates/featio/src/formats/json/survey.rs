//! Going over rows once, to find their columns and where they lie.

use super::cursor::Cursor;
use super::profile::{Profile, glance};
use super::rows::{Mark, Node, Rows};
use super::source::Source;
use crate::base::error::{Error, Place, Result};
use crate::base::memory::MemoryBudget;
use crate::base::parallel;
use crate::base::wording::{counted, quoted};
use crate::format::kit::lines::{find_line_end, first_line};
use crate::source::{Reader, Region};

/// The bytes between two marks, and so about the least that is read to get one row.
const MARK_STEP: usize = 32 << 10;

/// About what a key takes beside its bytes, in a table that may be half empty.
const FOR_A_KEY: usize = 2 * size_of::<Node>() + 100;

/// Where rows are, and how they are set apart.
#[derive(Clone)]
pub enum Extent<'a> {
    /// The items of the list at this cursor.
    List(Cursor<'a>),
    /// The values from this cursor on, whatever lies between them.
    Values(Cursor<'a>),
    /// The lines from this offset on.
    Lines(u64),
}

pub struct Survey<'a> {
    source: &'a Source,
    /// The bytes to aim for in a thread's share.
    piece: usize,
    rows: Rows,
    /// The items of each row, if rows are lists that stand for objects.
    width: Option<usize>,
    shape: Vec<usize>,
    budget: MemoryBudget,
}

impl<'a> Survey<'a> {
    pub fn new(source: &'a Source, piece: usize, width: Option<usize>) -> Self {
        let rows = Rows { by_position: width.is_some(), ..Rows::default() };
        let budget = MemoryBudget::new(source.options.limits);
        Self { source, piece, rows, width, shape: Vec::new(), budget }
    }

    /// Surveys all rows of `extent` but the first `skipped`, and moves its cursor past them.
    pub fn of(mut self, extent: &mut Extent, mut skipped: usize) -> Result<Rows> {
        let end = match extent {
            Extent::Lines(start) => self.lines(*start)?,
            Extent::Values(cursor) => {
                self.values(cursor)?;
                cursor.offset()
            }
            Extent::List(cursor) => {
                if self.width.is_some() || !self.numbers(cursor) {
                    cursor.items(|cursor| match skipped.checked_sub(1) {
                        Some(fewer) => cursor.skip().map(|_| skipped = fewer),
                        None => self.row(cursor),
                    })?;
                }
                cursor.offset() - 1
            }
        };
        Ok(self.finish(end))
    }

    /// Takes a lone value as one row.
    pub fn of_one(mut self, cursor: &mut Cursor) -> Result<Rows> {
        self.row(cursor)?;
        Ok(self.finish(cursor.offset()))
    }

    fn finish(mut self, offset: u64) -> Rows {
        self.rows.marks.push(Mark { row: self.rows.len, offset });
        self.rows
    }

    /// Takes the list at the cursor in a few strides, if it has nothing but numbers.
    fn numbers(&mut self, cursor: &mut Cursor) -> bool {
        let Some(list) = cursor.flat_list() else { return false };
        let Some((kinds, len)) = glance(list) else { return false };
        let step = MARK_STEP.min(self.piece);
        let (mut row, mut at) = (0, 0);
        loop {
            self.rows.marks.push(Mark { row, offset: cursor.offset() + 1 + at as u64 });
            let comma = list.get(at + step..).and_then(|rest| memchr::memchr(b',', rest));
            let Some(next) = comma.map(|comma| at + step + comma + 1) else { break };
            row += memchr::memchr_iter(b',', &list[at..next]).count();
            at = next;
        }
        cursor.advance(list.len() + 2);
        self.rows.root.profile = Profile::of_numbers(kinds, len);
        (self.rows.len, self.rows.is_flat) = (len, true);
        true
    }

    fn values(&mut self, cursor: &mut Cursor) -> Result<()> {
        while cursor.peek().is_some() {
            self.row(cursor)?;
        }
        Ok(())
    }

    fn row(&mut self, cursor: &mut Cursor) -> Result<()> {
        let Self { rows, width, shape, budget, .. } = self;
        let offset = cursor.offset();
        let step = MARK_STEP.min(self.piece) as u64;
        let last = rows.marks.last().map(|mark| mark.offset);
        if last.is_none_or(|last| offset - last >= step) {
            rows.marks.push(Mark { row: rows.len, offset });
            last.map_or(Ok(()), |_| self.source.options.report(0, 0))?;
        }
        rows.len += 1;
        let mut row = Row { number: rows.len, shape, budget };
        match *width {
            Some(width) => row.items(&mut rows.root, cursor, width),
            None => row.value(&mut rows.root, cursor),
        }
    }

    /// Surveys some whole lines, which start at `start`.
    fn piece_of_lines(mut self, start: u64, bytes: &Region) -> Result<Rows> {
        let text = bytes.read()?;
        let mut at = 0;
        while at < text.len() {
            let (len, next) = first_line(&text[at..]);
            let offset = start + at as u64;
            let limits = &self.source.options.limits;
            limits.check_record(len as u64).map_err(|error| error.at(Place::byte(offset)))?;
            self.values(&mut Cursor::new(&text[at..at + len], offset))?;
            at += next;
        }
        Ok(self.rows)
    }

    /// Surveys the lines from `start` on in parallel, and gives the offset of their end.
    fn lines(&mut self, start: u64) -> Result<u64> {
        let Self { source, piece, width, .. } = *self;
        let limits = source.options.limits;
        let mut reader = Reader::from(source.bytes.slice(start, u64::MAX));
        let mut cut = move || -> Result<Option<(u64, Region)>> {
            let offset = start + reader.position();
            let most = usize::try_from(limits.record).unwrap_or(usize::MAX);
            let end = find_line_end(&mut reader, piece, most)?;
            if end.is_none() {
                let too_long = limits.check_record(limits.record.saturating_add(1));
                too_long.map_err(|error| error.at(Place::byte(offset + piece as u64)))?;
            }
            let bytes = reader.take(end.unwrap_or(piece))?;
            Ok((bytes.len() > 0).then_some((offset, bytes)))
        };
        parallel::ordered(
            source.options.threads,
            std::iter::from_fn(|| cut().transpose()),
            |task| task.as_ref().map_or(0, |(_, bytes)| bytes.len() as usize),
            |_, task| {
                let (offset, bytes) = task?;
                Survey::new(source, piece, width).piece_of_lines(offset, &bytes)
            },
            |later| self.append(later?),
        )?;
        Ok(source.bytes.len())
    }

    fn append(&mut self, later: Rows) -> Result<()> {
        let Rows { root, len, marks, .. } = &mut self.rows;
        marks.extend(later.marks.iter().map(|mark| Mark { row: *len + mark.row, ..*mark }));
        *len += later.len;
        merge(root, later.root, &mut self.budget)?;
        self.source.options.report(0, 0)
    }
}

fn child_at(
    node: &mut Node,
    key: &[u8],
    likely: usize,
    budget: &mut MemoryBudget,
) -> Result<usize> {
    if let Some(at) = node.find(key, likely) {
        return Ok(at);
    }
    budget.charge(FOR_A_KEY + key.len())?;
    Ok(node.children.insert_full(key.into(), Node::default()).0)
}

fn merge(node: &mut Node, later: Node, budget: &mut MemoryBudget) -> Result<()> {
    node.profile.merge(&later.profile);
    node.has_objects |= later.has_objects;
    for (likely, (key, child)) in later.children.into_iter().enumerate() {
        let at = child_at(node, &key, likely, budget)?;
        merge(&mut node.children[at], child, budget)?;
    }
    Ok(())
}

/// One row on its way into the nodes.
struct Row<'a> {
    /// Counted from 1.
    number: usize,
    shape: &'a mut Vec<usize>,
    budget: &'a mut MemoryBudget,
}

impl Row<'_> {
    fn value(&mut self, node: &mut Node, cursor: &mut Cursor) -> Result<()> {
        if cursor.peek() != Some(b'{') {
            return node.profile.add(cursor, self.shape);
        }
        node.has_objects = true;
        let mut likely = 0;
        cursor.members(|cursor, key| {
            let at = child_at(node, key, likely, self.budget)?;
            likely = at + 1;
            let child = &mut node.children[at];
            if std::mem::replace(&mut child.last_seen, self.number) == self.number {
                let cause = format!("the key {} is in this object twice", quoted(key));
                return Err(Error::corrupt(cause).at(Place::byte(cursor.offset())));
            }
            self.value(child, cursor)
        })
    }

    /// Takes a list of `width` items as if their positions were their keys.
    fn items(&mut self, root: &mut Node, cursor: &mut Cursor, width: usize) -> Result<()> {
        let place = Place::byte(cursor.offset());
        if cursor.peek() != Some(b'[') {
            return Err(cursor.expected("a list, as the other rows are,"));
        }
        root.has_objects = true;
        let mut len = 0;
        cursor.items(|cursor| {
            if len == root.children.len() {
                child_at(root, len.to_string().as_bytes(), len, self.budget)?;
            }
            len += 1;
            self.value(&mut root.children[len - 1], cursor)
        })?;
        if len != width {
            let (found, expected) = (counted(len, "item"), counted(width, "column"));
            return Err(Error::corrupt(format!("this row has {found} for {expected}")).at(place));
        }
        Ok(())
    }
}
