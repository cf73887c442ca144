//! Row groups of many long columns.
//!
//! To give rows, the crate holds a dictionary and a page of every column, which for thousands of
//! columns is the whole group. Here the columns are decoded a band at a time into temporary files,
//! in tiles of as many rows as a piece has. A piece then collects its tile of every band.

use std::io::{Cursor, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use arrow_array::RecordBatch;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;

use super::super::decode::Decoder;
use super::super::file::{Batch, Part, Pieces, miscounted};
use super::ParquetFile;
use super::rows::RowReader;
use crate::base::error::{Error, Result};
use crate::format::kit::foreign::{foreign, guarded};
use crate::source::{Region, Spool};

/// The usual sizes of a dictionary and a page, together.
const HELD_PER_COLUMN: usize = 2 << 20;
/// In usual pieces: the most that is held without spooling, for one band, and for one piece.
const UNSPOOLED_FACTOR: usize = 128;
const BAND_FACTOR: usize = 16;
const PIECE_FACTOR: usize = 24;
/// The temporary files of a row group, each of which one thread fills.
const LANES: usize = 8;

/// The stored bytes that the crate holds while it reads a root.
fn held(file: &ParquetFile, part: Part, root: usize) -> usize {
    let chunks = file.chunks(part, root).iter();
    chunks.map(|chunk| (chunk.uncompressed_size() as usize).min(HELD_PER_COLUMN)).sum()
}

pub fn is_needed(file: &ParquetFile, part: Part, roots: &[usize]) -> bool {
    let held: usize = roots.iter().map(|&root| held(file, part, root)).sum();
    roots.len() > 1 && held > file.piece.saturating_mul(UNSPOOLED_FACTOR)
}

fn bands(file: &ParquetFile, part: Part, roots: &[usize]) -> Vec<Vec<usize>> {
    let mut bands = Vec::new();
    let mut band = Vec::new();
    let mut bytes = 0;
    for &root in roots {
        band.push(root);
        bytes += held(file, part, root);
        if bytes >= file.piece.saturating_mul(BAND_FACTOR) || Some(&root) == roots.last() {
            bands.push(std::mem::take(&mut band));
            bytes = 0;
        }
    }
    bands
}

/// Some bands, and once they are decoded their tiles.
struct Lane {
    bands: Vec<Vec<usize>>,
    tiles: OnceLock<Result<Tiles>>,
}

struct Tiles {
    bytes: Region,
    /// For each band, where each of its tiles lies.
    places: Vec<Vec<Range<u64>>>,
}

struct Group {
    file: Arc<ParquetFile>,
    part: Part,
    /// The rows of a tile.
    step: usize,
    lanes: Vec<Lane>,
    /// The lanes that some thread has begun to fill.
    begun: AtomicUsize,
}

fn encode(tile: &RecordBatch) -> Result<Vec<u8>> {
    let mut writer = StreamWriter::try_new(Vec::new(), tile.schema_ref()).map_err(foreign)?;
    writer.write(tile).map_err(foreign)?;
    writer.into_inner().map_err(foreign)
}

fn decode(tile: &[u8]) -> Result<RecordBatch> {
    let mut reader = StreamReader::try_new(Cursor::new(tile), None).map_err(foreign)?;
    reader.next().ok_or_else(miscounted)?.map_err(foreign)
}

impl Group {
    fn fill(&self, lane: &Lane) -> Result<Tiles> {
        let mut spool = Spool::new()?;
        let mut end = 0;
        let mut places = Vec::new();
        for band in &lane.bands {
            let mut reader = RowReader::new(&self.file, self.part, band, 0, self.step)?;
            let spool_tile = |_| {
                let tile = encode(&reader.next_batch()?)?;
                spool.write_all(&tile)?;
                end += tile.len() as u64;
                Ok(end - tile.len() as u64..end)
            };
            places.push(self.part.ranges(self.step).map(spool_tile).collect::<Result<_>>()?);
        }
        Ok(Tiles { bytes: spool.into_region(), places })
    }

    fn tiles<'a>(&self, lane: &'a Lane) -> Result<&'a Tiles> {
        lane.tiles.get_or_init(|| guarded(|| self.fill(lane))).as_ref().map_err(Error::clone)
    }

    /// The first pieces to run share the lanes between them, and then wait for each other.
    fn batch(&self, rows: Range<usize>) -> Result<Batch> {
        while let Some(lane) = self.lanes.get(self.begun.fetch_add(1, Ordering::Relaxed)) {
            // An error is reported below, so that it is the same for any number of threads.
            let _ = self.tiles(lane);
        }
        let mut batch = Batch::without_arrays(rows.len());
        for lane in &self.lanes {
            let tiles = self.tiles(lane)?;
            for (band, places) in lane.bands.iter().zip(&tiles.places) {
                let Range { start, end } = places[rows.start / self.step];
                batch =
                    batch.with(band, &decode(&tiles.bytes.slice(start, end - start).read()?)?)?;
            }
        }
        Ok(batch)
    }
}

pub fn cut(file: Arc<ParquetFile>, part: Part, decoder: Arc<Decoder>) -> Pieces {
    let bands = bands(&file, part, &decoder.roots);
    let lane = |bands: &[Vec<usize>]| Lane { bands: bands.to_vec(), tiles: OnceLock::new() };
    let lanes = bands.chunks(bands.len().div_ceil(LANES)).map(lane).collect();
    let step = (file.piece.saturating_mul(PIECE_FACTOR) / decoder.record_bytes).clamp(1, part.rows);
    let group = Arc::new(Group { file, part, step, lanes, begun: AtomicUsize::new(0) });
    Box::new(part.ranges(step).map(move |rows| {
        let group = group.clone();
        let decoder = decoder.clone();
        part.piece(rows.clone(), rows.len() * decoder.record_bytes, move |first| {
            decoder.chunk(&group.batch(rows)?, first)
        })
    }))
}
