//! Writing a [tree](super::tree) from entries in key order. Pages go out as they fill up, and the
//! branches follow the last leaf.

use std::fs::File;
use std::io::{BufWriter, Write};

use super::tree::*;
use crate::base::error::Result;
use crate::format::{field, patch};

const PAGE: usize = 4096;
/// LMDB keeps room for two nodes in each page, and moves a larger value to overflow pages.
const LARGEST_NODE: usize = (PAGE - PAGE_HEADER) / 2 - 2;
/// The digits of a key, as Caffe's `extract_features` writes them.
const KEY: usize = 10;
/// LMDB refuses a longer key.
pub const LONGEST_KEY: usize = 511;
/// The flag of the tree of free pages.
const HAS_INTEGER_KEYS: u16 = 8;

/// A branch or a leaf that is being filled. Offsets grow from its start, and nodes from its end.
struct Page {
    bytes: Vec<u8>,
    lower: usize,
    upper: usize,
}

impl Page {
    fn new() -> Self {
        Self { bytes: vec![0; PAGE], lower: PAGE_HEADER, upper: PAGE }
    }

    fn is_empty(&self) -> bool {
        self.lower == PAGE_HEADER
    }

    fn has_room(&self, node: &[u8]) -> bool {
        self.lower + 2 + node.len().next_multiple_of(2) <= self.upper
    }

    fn add(&mut self, node: &[u8]) {
        self.upper -= node.len().next_multiple_of(2);
        self.bytes[self.upper..][..node.len()].copy_from_slice(node);
        self.bytes[self.lower..][..2].copy_from_slice(&(self.upper as u16).to_le_bytes());
        self.lower += 2;
    }
}

/// `last` is a page's two bounds, or the number of pages that a large value takes.
fn page_header(number: u64, kind: u16, last: u32) -> Vec<u8> {
    [&number.to_le_bytes()[..], &[0, 0], &kind.to_le_bytes(), &last.to_le_bytes()].concat()
}

/// `first` fills the 48 bits before the key's length.
fn node(first: u64, key: &[u8], value: &[u8]) -> Vec<u8> {
    [&(first | (key.len() as u64) << 48).to_le_bytes(), key, value].concat()
}

/// The key of a record that has no id.
pub fn counting_key(entry: u64) -> Vec<u8> {
    format!("{entry:0KEY$}").into_bytes()
}

/// A page that its parent has yet to name.
struct Child {
    number: u64,
    first_key: Vec<u8>,
}

pub struct Builder {
    out: BufWriter<File>,
    /// Pages written so far.
    pages: u64,
    overflow_pages: u64,
    entries: u64,
    leaf: Page,
    leaf_first_key: Vec<u8>,
    leaves: Vec<Child>,
}

impl Builder {
    pub fn new(file: File) -> Result<Self> {
        let mut out = BufWriter::with_capacity(1 << 20, file);
        out.write_all(&[0; 2 * PAGE])?;
        let leaf = Page::new();
        Ok(Self {
            out,
            pages: 2,
            overflow_pages: 0,
            entries: 0,
            leaf,
            leaf_first_key: Vec::new(),
            leaves: Vec::new(),
        })
    }

    fn write_page(&mut self, page: &Page, kind: u16, first_key: Vec<u8>) -> Result<Child> {
        let bounds = (page.upper << 16 | page.lower) as u32;
        self.out.write_all(&page_header(self.pages, kind, bounds))?;
        self.out.write_all(&page.bytes[PAGE_HEADER..])?;
        self.pages += 1;
        Ok(Child { number: self.pages - 1, first_key })
    }

    fn write_leaf(&mut self) -> Result<()> {
        let full = std::mem::replace(&mut self.leaf, Page::new());
        let first_key = std::mem::take(&mut self.leaf_first_key);
        let child = self.write_page(&full, LEAF, first_key)?;
        self.leaves.push(child);
        Ok(())
    }

    /// Gives the number of the value's first page.
    fn write_large(&mut self, value: &[u8]) -> Result<u64> {
        let first = self.pages;
        let count = (PAGE_HEADER + value.len()).div_ceil(PAGE);
        self.out.write_all(&page_header(first, OVERFLOW, count as u32))?;
        self.out.write_all(value)?;
        self.out.write_all(&[0; PAGE][..count * PAGE - PAGE_HEADER - value.len()])?;
        self.pages += count as u64;
        self.overflow_pages += count as u64;
        Ok(first)
    }

    /// Adds a value, whose key is its position.
    pub fn push(&mut self, value: &[u8]) -> Result<()> {
        self.insert(&counting_key(self.entries), value)
    }

    /// Adds a value, whose key comes after all earlier ones.
    pub fn insert(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let len = u64::from(field::<u32>(value.len(), "a record size")?);
        let node = if NODE_HEADER + key.len() + value.len() <= LARGEST_NODE {
            node(len, key, value)
        } else {
            node(len | u64::from(IS_LARGE) << 32, key, &self.write_large(value)?.to_le_bytes())
        };
        if !self.leaf.has_room(&node) {
            self.write_leaf()?;
        }
        if self.leaf.is_empty() {
            self.leaf_first_key = key.to_vec();
        }
        self.leaf.add(&node);
        self.entries += 1;
        Ok(())
    }

    /// Writes the branches above some pages. They are shared out evenly, since LMDB needs two
    /// children in each.
    fn write_parents(&mut self, children: &[Child]) -> Result<Vec<Child>> {
        let longest = children.iter().map(|child| child.first_key.len()).max().unwrap_or(0);
        let most_nodes = (PAGE - PAGE_HEADER) / (2 + NODE_HEADER + longest.next_multiple_of(2));
        let count = children.len().div_ceil(most_nodes);
        let write = |index: usize| {
            let own =
                &children[children.len() * index / count..children.len() * (index + 1) / count];
            let mut page = Page::new();
            // The first child takes all keys below the second's, so it has none.
            page.add(&node(own[0].number, b"", b""));
            own[1..].iter().for_each(|child| page.add(&node(child.number, &child.first_key, b"")));
            self.write_page(&page, BRANCH, own[0].first_key.clone())
        };
        (0..count).map(write).collect()
    }

    pub fn finish(mut self) -> Result<()> {
        if !self.leaf.is_empty() {
            self.write_leaf()?;
        }
        let mut level = std::mem::take(&mut self.leaves);
        let leaf_pages = level.len() as u64;
        let first_branch = self.pages;
        let mut depth = leaf_pages.min(1);
        while level.len() > 1 {
            level = self.write_parents(&level)?;
            depth += 1;
        }
        let root = level.first().map_or(NO_PAGE, |root| root.number);
        let free = [PAGE as u64 | u64::from(HAS_INTEGER_KEYS) << 32, 0, 0, 0, 0, NO_PAGE];
        let branch_pages = self.pages - first_branch;
        let main = [depth << 48, branch_pages, leaf_pages, self.overflow_pages, self.entries, root];
        for number in 0..2 {
            let map = [0, self.pages * PAGE as u64];
            let words = [&map[..], &free, &main, &[self.pages - 1, number]].concat();
            let version = 1u32.to_le_bytes();
            let meta =
                [&page_header(number, META, 0), MAGIC, &version, bytemuck::cast_slice(&words)];
            patch(&mut self.out, number * PAGE as u64, &meta.concat())?;
        }
        Ok(())
    }
}
