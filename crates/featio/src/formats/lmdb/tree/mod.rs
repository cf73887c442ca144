//! Walking LMDB's B-tree by positional reads, so that no lock is taken and damage is an error.
//!
//! | Part | Fields, by offset |
//! | --- | --- |
//! | Page | 0 u64 number, 10 u16 kind, 12 u16 end of the node offsets, 14 u16 start of the nodes, 16 a u16 offset for each node, in key order |
//! | Pages 0 and 1 | 16 magic, 20 version, 32 map size, 40 the tree of free pages, 88 the main tree, 136 last page, 144 transaction |
//! | Tree | 0 u32 page size (in the first), 4 u16 flags, 6 u16 depth, 8 u64 counts of branch, leaf and overflow pages, 32 entries, 40 root |
//! | Branch node | 0 child's page in 48 bits, 6 u16 key length, 8 key |
//! | Leaf node | 0 u32 value length, 4 u16 flags, 6 u16 key length, 8 key, and then the value or the u64 number of its first page |
//!
//! A large value runs through overflow pages, of which only the first has a header.
//!
//! LMDB 1.0 has version 3 of this layout. Its pages have a u64 transaction after their number, which
//! moves all later fields on. Node offsets count from the end of the header, and keys are padded to
//! an even length.

mod lookup;

use bytes::Bytes;

pub use self::lookup::Leaves;
use crate::base::error::{Error, Place, Result};
use crate::format::le;
use crate::source::Region;

pub const MAGIC: &[u8] = b"\xde\xc0\xef\xbe";
pub const PAGE_HEADER: usize = 16;
pub const NODE_HEADER: usize = 8;
pub const META_BYTES: usize = 152;
pub const NO_PAGE: u64 = u64::MAX;

/// The kinds of page.
pub const BRANCH: u16 = 1;
pub const LEAF: u16 = 2;
pub const OVERFLOW: u16 = 4;
pub const META: u16 = 8;
/// The flag of a leaf node whose value is in overflow pages.
pub const IS_LARGE: u16 = 1;

/// Where pages 0 and 1 describe their trees.
const FREE_TREE: usize = 40;
const MAIN_TREE: usize = 88;
/// The bytes that version 3 adds to the header of a page.
const TRANSACTION: usize = 8;
/// LMDB's own bound on the depth of a tree.
const MOST_DEPTH: usize = 32;
/// Bytes to read at a time while leaves follow each other closely.
const READ_AHEAD: u64 = 64 << 10;

/// A key, and where its value lies in the file.
pub struct Entry {
    pub key: Bytes,
    pub start: u64,
    pub len: u64,
}

/// A page on the way from the root to the current entry.
struct Level {
    page: Bytes,
    start: u64,
    next_node: usize,
    /// As in [`Tree`].
    shift: usize,
}

#[derive(Clone)]
pub struct Tree {
    pub file: Region,
    /// The number of entries that the header promises.
    pub entries: u64,
    page_size: u64,
    root: u64,
    depth: u16,
    /// The bytes by which the header of a page is longer than in version 1.
    shift: usize,
    /// Whether its keys are sorted as bytes, and not from their ends or as integers.
    pub is_in_byte_order: bool,
}

fn damaged(cause: &str, byte: u64) -> Error {
    Error::corrupt(format!("the database is damaged: {cause}")).at(Place::byte(byte))
}

fn cut_short(file: &Region, needed: u64) -> Error {
    Error::corrupt(format!("cut short: the database needs {needed} bytes"))
        .at(Place::byte(file.len()))
}

/// Page 0 or 1 with its fields where version 1 has them, and the bytes by which they were moved.
fn meta_page(file: &Region, start: u64) -> Result<(Bytes, usize)> {
    let page = file.slice(start, (META_BYTES + TRANSACTION) as u64).read()?;
    let has_magic = |at: usize| page.get(at..at + 4) == Some(MAGIC);
    let shift = if has_magic(16) { 0 } else { TRANSACTION };
    if has_magic(12) {
        let cause = "it was written by a 32-bit program, whose layout featio does not read";
        return Err(Error::unsupported(cause).with_hint("copy it with mdb_dump and mdb_load"));
    } else if page.len() >= 20 + shift && !has_magic(16 + shift) {
        return Err(Error::corrupt("not an LMDB database, or a damaged one").at(Place::byte(start)));
    } else if page.len() < META_BYTES + shift {
        return Err(cut_short(file, start + (META_BYTES + shift) as u64));
    }
    match (le::<u32>(&page, 20 + shift), shift) {
        (1, 0) | (3, TRANSACTION) => Ok((page.slice(shift..), shift)),
        (other, _) => {
            Err(Error::unsupported(format!("it has version {other} of LMDB's layout, not 1 or 3")))
        }
    }
}

/// Fails if something else follows the database's last page, which ends at `end`.
///
/// A sound file can go on with zeros up to the size of its map, which may be a terabyte, and with
/// the pages of a transaction that was given up. So only the places where something would have been
/// appended are looked at: the last page's end, the map's end and the file's end.
fn check_spare_pages(file: &Region, page_size: u64, end: u64, map_size: u64) -> Result<()> {
    const PAGES_LOOKED_AT: usize = 64;
    let whole_pages = file.len() - file.len() % page_size;
    let follows = |start| {
        Error::corrupt("something that is no page of the database follows its end")
            .at(Place::byte(start))
    };
    if map_size > end && file.slice(map_size.saturating_add(16), 4).read()? == MAGIC {
        return Err(follows(map_size));
    }
    for first in [end, whole_pages.max(end)] {
        for start in (first..file.len()).step_by(page_size as usize).take(PAGES_LOOKED_AT) {
            let page = file.slice(start, page_size).read()?;
            if page.len() as u64 == page_size && le::<u64>(&page, 0) == start / page_size {
                break;
            } else if page.iter().any(|&byte| byte != 0) {
                return Err(follows(start));
            }
        }
    }
    Ok(())
}

impl Tree {
    /// The main tree as the last transaction left it.
    pub fn open(file: Region) -> Result<Self> {
        let (first, shift) = meta_page(&file, 0)?;
        let page_size = u64::from(le::<u32>(&first, 40));
        if !page_size.is_power_of_two() || !(256..=1 << 16).contains(&page_size) {
            return Err(damaged("its page size is impossible", 40));
        }
        let (second, _) = meta_page(&file, page_size)?;
        let meta = if le::<u64>(&second, 144) > le::<u64>(&first, 144) { second } else { first };
        let tree = |at: usize| Self {
            file: file.clone(),
            entries: le(&meta, at + 32),
            page_size,
            shift,
            root: le(&meta, at + 40),
            depth: le(&meta, at + 6),
            is_in_byte_order: le::<u16>(&meta, at + 4) == 0,
        };
        let pages = le::<u64>(&meta, 136).saturating_add(1);
        let needed = pages.saturating_mul(page_size);
        if file.len() < needed {
            match tree(FREE_TREE).lists_missing_pages(pages) {
                Ok(true) => {}
                Err(error) if error.stops_the_run() => return Err(error),
                _ => return Err(cut_short(&file, needed)),
            }
        }
        check_spare_pages(&file, page_size, needed, le(&meta, 32))?;
        let main = tree(MAIN_TREE);
        if main.entries > file.len() / NODE_HEADER as u64 {
            return Err(damaged("it promises more entries than it has room for", 120));
        }
        Ok(main)
    }

    /// Whether this tree of free pages has all that the file lacks of `pages`. LMDB does not write
    /// a page that was freed in the transaction that made it, so a sound file can end early.
    fn lists_missing_pages(self, pages: u64) -> Result<bool> {
        let missing = self.file.len() / self.page_size..pages;
        let mut listed = 0;
        let mut unread = self.file.len();
        let mut walk = self.walk();
        while let Some(Entry { start, len, .. }) = walk.next_entry()? {
            let Some(left) = unread.checked_sub(len + NODE_HEADER as u64) else { return Ok(false) };
            unread = left;
            let list = self.file.slice(start, len).read()?;
            // A list starts with its length.
            let numbers = list.as_chunks().0.iter().skip(1).map(|&bytes| u64::from_le_bytes(bytes));
            listed += numbers.filter(|number| missing.contains(number)).count() as u64;
        }
        Ok(listed == missing.end - missing.start)
    }

    pub fn walk(&self) -> Walk {
        Walk {
            tree: self.clone(),
            levels: Vec::new(),
            child: Some(self.root).filter(|&root| root != NO_PAGE),
            seen: 0,
            is_backwards: false,
            ahead: Bytes::new(),
            ahead_start: 0,
        }
    }

    /// The offset of a page, if the file has `len` bytes from there.
    fn page_start(&self, number: u64, len: u64) -> Result<u64> {
        let start = number.saturating_mul(self.page_size);
        let end = start.saturating_add(len);
        if end <= self.file.len() { Ok(start) } else { Err(cut_short(&self.file, end)) }
    }
}

/// The entries of a tree in key order.
pub struct Walk {
    tree: Tree,
    levels: Vec<Level>,
    /// The page to go down to next.
    child: Option<u64>,
    seen: u64,
    is_backwards: bool,
    /// The pages from `ahead_start` that were last read.
    ahead: Bytes,
    ahead_start: u64,
}

impl Level {
    /// `page` need only have its header for the number of nodes to be known.
    fn new(page: Bytes, number: u64, start: u64, shift: usize) -> Result<Self> {
        let level = Self { page, start, next_node: 0, shift };
        let is_of_tree = matches!(le::<u16>(&level.page, 10 + shift), BRANCH | LEAF);
        if le::<u64>(&level.page, 0) != number || !is_of_tree || level.node_count() == 0 {
            return Err(damaged(&format!("page {number} is not part of its tree"), start));
        }
        Ok(level)
    }

    fn is_leaf(&self) -> bool {
        le::<u16>(&self.page, 10 + self.shift) == LEAF
    }

    /// The page that a node of a branch leads to.
    fn child(&self, node: usize) -> u64 {
        le::<u64>(&self.page, node) & 0xffff_ffff_ffff
    }

    /// The place in the page that an offset in its header, or after that, stands for.
    fn place(&self, offset: u16) -> usize {
        usize::from(offset) + if self.shift > 0 { PAGE_HEADER + self.shift } else { 0 }
    }

    fn node_count(&self) -> usize {
        self.place(le(&self.page, 12 + self.shift)).saturating_sub(PAGE_HEADER + self.shift) / 2
    }

    /// The offset of the next node and the end of its key, if both are within the page.
    fn advance(&mut self, is_backwards: bool) -> Option<(usize, usize)> {
        let index =
            if is_backwards { self.node_count() - 1 - self.next_node } else { self.next_node };
        let slot = self.page.get(PAGE_HEADER + self.shift + 2 * index..)?.first_chunk()?;
        let node = self.place(u16::from_le_bytes(*slot));
        let key_len = le::<u16>(self.page.get(node..node + NODE_HEADER)?, 6);
        self.next_node += 1;
        let key_end = node + NODE_HEADER + usize::from(key_len);
        (key_end <= self.page.len()).then_some((node, key_end))
    }
}

impl Walk {
    pub fn backwards(self) -> Self {
        Self { is_backwards: true, ..self }
    }

    fn page(&mut self, start: u64) -> Result<Bytes> {
        let size = self.tree.page_size;
        let ahead_end = self.ahead_start + self.ahead.len() as u64;
        if start < self.ahead_start || start + size > ahead_end {
            let is_close = (ahead_end..=ahead_end + size).contains(&start);
            self.ahead =
                self.tree.file.slice(start, if is_close { READ_AHEAD } else { size }).read()?;
            self.ahead_start = start;
        }
        let at = (start - self.ahead_start) as usize;
        Ok(self.ahead.slice(at..at + size as usize))
    }

    fn descend(&mut self, number: u64) -> Result<()> {
        let start = self.tree.page_start(number, self.tree.page_size)?;
        let level = Level::new(self.page(start)?, number, start, self.tree.shift)?;
        if self.levels.len() == MOST_DEPTH {
            return Err(damaged("its tree leads in a circle", start));
        }
        self.levels.push(level);
        Ok(())
    }

    pub fn next_entry(&mut self) -> Result<Option<Entry>> {
        let entry = self.find_next()?;
        self.seen += u64::from(entry.is_some());
        let promised = self.tree.entries;
        if self.seen > promised || (entry.is_none() && self.seen < promised) {
            return Err(damaged(
                &format!("it does not hold the {promised} entries that it promises"),
                120,
            ));
        }
        Ok(entry)
    }

    fn find_next(&mut self) -> Result<Option<Entry>> {
        loop {
            if let Some(child) = self.child.take() {
                self.descend(child)?;
            }
            let Some(level) = self.levels.last_mut() else { return Ok(None) };
            if level.next_node == level.node_count() {
                self.levels.pop();
                continue;
            }
            let start = level.start;
            let (node, key_end) =
                level.advance(self.is_backwards).ok_or_else(|| outside_its_page(start))?;
            if level.is_leaf() {
                return entry(&self.tree, level, node, key_end).map(Some);
            }
            self.child = Some(level.child(node));
        }
    }
}

fn outside_its_page(start: u64) -> Error {
    damaged("an entry lies outside its page", start)
}

fn entry(tree: &Tree, leaf: &Level, node: usize, key_end: usize) -> Result<Entry> {
    let len = u64::from(le::<u32>(&leaf.page, node));
    let value = if tree.shift > 0 { key_end.next_multiple_of(2) } else { key_end };
    let (after_key, header) =
        (leaf.page.get(value..).unwrap_or_default(), (PAGE_HEADER + tree.shift) as u64);
    let start = match le::<u16>(&leaf.page, node + 4) {
        0 if len <= after_key.len() as u64 => leaf.start + value as u64,
        IS_LARGE if after_key.len() >= 8 => {
            tree.page_start(le(after_key, 0), header + len)? + header
        }
        0 | IS_LARGE => return Err(outside_its_page(leaf.start)),
        _ => {
            let cause = "it holds named databases or repeated keys, which featio does not read";
            return Err(Error::unsupported(cause).at(Place::byte(leaf.start + node as u64)));
        }
    };
    Ok(Entry { key: leaf.page.slice(node + NODE_HEADER..key_end), start, len })
}
