//! Members that are stored without their holes. A map lists the parts that are stored, each by its
//! offset and length in the whole file, and all between them is zeros.
//!
//! | Kind | Where the map is |
//! | --- | --- |
//! | GNU | In the header, and in blocks after it |
//! | PAX 0.0 | In the keys `GNU.sparse.offset` and `GNU.sparse.numbytes`, in turn |
//! | PAX 0.1 | In the key `GNU.sparse.map`, with commas |
//! | PAX 1.0 | In blocks before the parts: their count, and then a number a line |

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

use super::{BLOCK, Extensions, Member, value_of};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::source::checked::damaged;
use crate::source::reader::Reader;
use crate::source::region::{Region, RegionReader};

#[derive(Clone)]
enum Map {
    Gnu,
    /// Offsets and lengths in turn.
    InKeys(Arc<[u64]>),
    BeforeParts,
}

#[derive(Clone)]
pub struct SparseFile {
    /// With the holes.
    pub size: u64,
    /// The offset after the member's header.
    start: u64,
    map: Map,
}

fn number(text: &[u8]) -> Option<u64> {
    str::from_utf8(text).ok()?.trim_end().parse().ok()
}

impl SparseFile {
    pub(super) fn of_gnu(start: u64, size: u64) -> Member {
        Member::Sparse(Self { size, start, map: Map::Gnu })
    }

    /// The member, if its extended header says that it is sparse.
    pub(super) fn of_pax(extensions: &Extensions, start: u64) -> Option<Member> {
        let value = |key| value_of(extensions, key);
        extensions.iter().find(|(key, _)| key.starts_with("GNU.sparse."))?;
        let in_keys = || {
            let lists = ["GNU.sparse.map", "GNU.sparse.offset", "GNU.sparse.numbytes"];
            let values = extensions.iter().filter(|(key, _)| lists.contains(&key.as_str()));
            let numbers = values.flat_map(|(_, list)| list.split(|&byte| byte == b',').map(number));
            numbers.collect::<Option<_>>().map(Map::InKeys)
        };
        let map =
            if value("GNU.sparse.major").is_some() { Some(Map::BeforeParts) } else { in_keys() };
        let size = value("GNU.sparse.realsize").or(value("GNU.sparse.size")).and_then(number);
        Some(match size.zip(map) {
            Some((size, map)) => Member::Sparse(Self { size, start, map }),
            None => Member::Unreadable(bad_map(start)),
        })
    }

    /// The map's numbers, and the offset of the first part.
    fn read_map(&self, archive: &Region, limits: &Limits) -> Option<(Vec<u64>, u64)> {
        let mut numbers = Vec::new();
        let mut start = self.start;
        let block_at =
            |at: u64| archive.slice(at, BLOCK as u64).read().ok().filter(|b| b.len() == BLOCK);
        match &self.map {
            Map::InKeys(listed) => numbers.extend(&**listed),
            Map::Gnu => {
                let mut add = |parts: &[tar::GnuSparseHeader]| {
                    parts.iter().filter(|part| !part.is_empty()).try_for_each(|part| {
                        numbers.extend([part.offset().ok()?, part.length().ok()?]);
                        Some(())
                    })
                };
                let block = block_at(start - BLOCK as u64)?;
                let header = tar::Header::from_byte_slice(&block).as_gnu()?;
                add(&header.sparse)?;
                let mut goes_on = header.is_extended();
                while goes_on {
                    let mut more = tar::GnuExtSparseHeader::new();
                    more.as_mut_bytes().copy_from_slice(&block_at(start)?);
                    add(more.sparse())?;
                    goes_on = more.is_extended();
                    start += BLOCK as u64;
                }
            }
            Map::BeforeParts => {
                let mut lines =
                    BufReader::new(archive.slice(start, limits.header).reader()).split(b'\n');
                let mut next = || {
                    let line = lines.next()?.ok()?;
                    start += line.len() as u64 + 1;
                    number(&line)
                };
                for _ in 0..next()?.checked_mul(2)? {
                    numbers.push(next()?);
                }
                start = start.next_multiple_of(BLOCK as u64);
            }
        }
        Some((numbers, start))
    }

    /// The whole file, with zeros for its holes.
    pub fn open(&self, archive: &Region, limits: &Limits) -> Result<Reader> {
        let (numbers, start) = self.read_map(archive, limits).ok_or_else(|| bad_map(self.start))?;
        let (parts, []) = numbers.as_chunks() else { return Err(bad_map(self.start)) };
        let mut runs = VecDeque::new();
        let mut end = 0;
        let mut stored = 0;
        for &[offset, len] in parts.iter().chain([&[self.size, 0]]) {
            let hole = offset.checked_sub(end).filter(|_| len <= self.size.saturating_sub(offset));
            runs.push_back(Run { zeros: hole.ok_or_else(|| bad_map(self.start))?, bytes: len });
            end = offset + len;
            stored += len;
        }
        let parts = archive.slice(start, stored);
        if parts.len() < stored {
            return Err(bad_map(self.start));
        }
        limits.check_expansion(self.size, stored)?;
        Ok(Reader::stream(Box::new(WithHoles { parts: parts.reader(), runs }), Some(self.size)))
    }
}

fn bad_map(byte: u64) -> Error {
    damaged("the map of a sparse member is not valid", byte)
}

/// A hole, and the stored bytes after it.
struct Run {
    zeros: u64,
    bytes: u64,
}

struct WithHoles {
    parts: RegionReader,
    /// What is still to be read.
    runs: VecDeque<Run>,
}

impl Read for WithHoles {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while let Some(run) = self.runs.front_mut() {
            if run.zeros > 0 {
                let count = io::repeat(0).take(run.zeros).read(into)?;
                run.zeros -= count as u64;
                return Ok(count);
            } else if run.bytes > 0 {
                let count = self.parts.by_ref().take(run.bytes).read(into)?;
                run.bytes -= count as u64;
                return Ok(count);
            }
            self.runs.pop_front();
        }
        Ok(0)
    }
}
