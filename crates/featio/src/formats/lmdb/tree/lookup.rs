//! Finding entries by their key or by their position, without walking through the others.

use std::ops::Range;

use super::{
    Entry, Level, MOST_DEPTH, NO_PAGE, NODE_HEADER, PAGE_HEADER, Tree, damaged, entry,
    outside_its_page,
};
use crate::base::error::Result;

/// The leaves of a tree in key order, each with its page and the position after its last entry.
pub struct Leaves(Vec<(u64, usize)>);

impl Level {
    /// The offset of each node, and the end of its key.
    fn nodes(&mut self) -> Result<Vec<(usize, usize)>> {
        let nodes: Option<_> = (0..self.node_count()).map(|_| self.advance(false)).collect();
        nodes.ok_or_else(|| outside_its_page(self.start))
    }
}

impl Tree {
    /// The first `len` bytes of a page.
    fn level(&self, number: u64, len: u64) -> Result<Level> {
        let start = self.page_start(number, self.page_size)?;
        Level::new(self.file.slice(start, len).read()?, number, start, self.shift)
    }

    /// The entry of a key, in a tree that is [in byte order](Self::is_in_byte_order).
    pub fn get(&self, key: &[u8]) -> Result<Option<Entry>> {
        let mut number = self.root;
        for _ in (0..MOST_DEPTH).filter(|_| self.root != NO_PAGE) {
            let mut level = self.level(number, self.page_size)?;
            let nodes = level.nodes()?;
            let key_of = |(node, end): (usize, usize)| &level.page[node + NODE_HEADER..end];
            // The first node of a branch has no key, and takes all that are below the second's.
            let (node, end) = nodes[nodes[1..].partition_point(|&own| key_of(own) <= key)];
            if level.is_leaf() {
                return (key_of((node, end)) == key)
                    .then(|| entry(self, &level, node, end))
                    .transpose();
            }
            number = level.child(node);
        }
        Ok(None)
    }

    /// Reads all branches, and of each leaf the header, which counts its entries.
    pub fn leaves(&self) -> Result<Leaves> {
        let miscounted = || damaged("its pages do not hold the entries that it promises", 120);
        let mut pages = Vec::from_iter(Some(self.root).filter(|&root| root != NO_PAGE));
        for _ in 1..usize::from(self.depth).min(MOST_DEPTH) {
            for number in std::mem::take(&mut pages) {
                let mut branch = self.level(number, self.page_size)?;
                pages.extend(branch.nodes()?.into_iter().map(|(node, _)| branch.child(node)));
                if branch.is_leaf() || pages.len() as u64 > self.file.len() / self.page_size {
                    return Err(miscounted());
                }
            }
        }
        let mut end = 0;
        let counted = |number| {
            end += self.level(number, (PAGE_HEADER + self.shift) as u64)?.node_count();
            Ok((number, end))
        };
        let leaves = pages.into_iter().map(counted).collect::<Result<_>>()?;
        if end as u64 == self.entries { Ok(Leaves(leaves)) } else { Err(miscounted()) }
    }
}

impl Leaves {
    /// The entries at these positions.
    pub fn entries(&self, tree: &Tree, wanted: Range<usize>) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        let first = self.0.partition_point(|&(_, end)| end <= wanted.start);
        let mut start = first.checked_sub(1).map_or(0, |before| self.0[before].1);
        for &(number, end) in &self.0[first..] {
            if start >= wanted.end {
                break;
            }
            let mut leaf = tree.level(number, tree.page_size)?;
            if !leaf.is_leaf() || leaf.node_count() != end - start {
                return Err(damaged(&format!("page {number} is not part of its tree"), leaf.start));
            }
            for (_, (node, key_end)) in
                (start..).zip(leaf.nodes()?).filter(|(at, _)| wanted.contains(at))
            {
                entries.push(entry(tree, &leaf, node, key_end)?);
            }
            start = end;
        }
        Ok(entries)
    }
}
