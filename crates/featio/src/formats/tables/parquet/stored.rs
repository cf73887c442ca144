//! A file's bytes, as the crate wants them.

use std::io::{BufReader, Chain, Cursor, Read};

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use super::pages::{self, Page};
use crate::base::error::Error;
use crate::source::{Region, RegionReader};

/// No page's header has more bytes before the flag that says whether it is compressed.
const BEFORE_THE_FLAG: u64 = 128;

#[derive(Clone)]
pub struct Stored {
    bytes: Region,
    /// The places of the flags that wrongly call a page uncompressed, in order.
    wrong_flags: Vec<u64>,
}

/// Whether a writer flags all pages of the second version as uncompressed, as Arrow did up to 2.0.
/// Later versions of Arrow call themselves `parquet-cpp-arrow`.
pub fn flags_wrongly(created_by: Option<&str>) -> bool {
    let version = created_by.and_then(|writer| writer.strip_prefix("parquet-cpp version "));
    version.is_some_and(|version| version.starts_with("0.") || version.starts_with("1."))
}

impl Stored {
    pub fn new(bytes: &Region) -> Self {
        Self { bytes: bytes.clone(), wrong_flags: Vec::new() }
    }

    /// Has those of some pages read as compressed that are flagged as plain but cannot be, either
    /// by their sizes or because their writer [flags wrongly](flags_wrongly).
    pub fn correct_flags(&mut self, pages: &[Page], are_all_wrong: bool) {
        let is_wrong = |page: &&Page| are_all_wrong || page.header.size != page.header.stored_size;
        let known = self.wrong_flags.len();
        self.wrong_flags.extend(pages.iter().filter(is_wrong).filter_map(|page| page.plain_flag));
        if self.wrong_flags.len() > known {
            self.wrong_flags.sort();
        }
    }
}

fn external(error: Error) -> ParquetError {
    ParquetError::External(Box::new(error))
}

impl Length for Stored {
    fn len(&self) -> u64 {
        self.bytes.len()
    }
}

impl ChunkReader for Stored {
    type T = Chain<Cursor<Vec<u8>>, BufReader<RegionReader>>;

    /// The crate reads only the headers of pages in this way.
    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        let next_flag = self.wrong_flags.get(self.wrong_flags.partition_point(|&at| at < start));
        let mut corrected = Vec::new();
        if let Some(before) = next_flag.map(|at| at - start).filter(|&own| own < BEFORE_THE_FLAG) {
            corrected = self.get_bytes(start, before as usize + 1)?.to_vec();
            corrected[before as usize] = corrected[before as usize] & 0xf0 | pages::TRUE;
        }
        let rest = self.bytes.slice(start + corrected.len() as u64, u64::MAX);
        Ok(Cursor::new(corrected).chain(pages::header_reader(&rest)))
    }

    fn get_bytes(&self, start: u64, len: usize) -> Result<Bytes, ParquetError> {
        let part = self.bytes.slice(start, len as u64);
        if part.len() < len as u64 {
            return Err(ParquetError::EOF(format!("{len} bytes are missing at byte {start}")));
        }
        part.read().map_err(external)
    }
}
