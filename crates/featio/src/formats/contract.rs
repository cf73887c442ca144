//! What a format provides for reading and for writing.

use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use crate::error::{Error, Place, Result, Warning};
use crate::options::{ReadOptions, WriteOptions};
use crate::records::{Chunk, Classes, Columns, Header, RecordsView, Schema};
use crate::source::{Reader, Region};
use crate::wording::counted;

/// The first bytes of a file, for detection.
pub struct Probe<'a> {
    pub head: &'a [u8],
    pub size: Option<u64>,
    /// In lower case.
    pub extension: &'a str,
}

/// How well a file's content suits a format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    No,
    /// It starts like the format, but is damaged if it is that.
    Maybe,
    /// It is a whole file of the format, but a neighbour could prove otherwise.
    Fits,
    Sure,
}

impl Match {
    pub fn sure_if(condition: bool) -> Self {
        if condition { Self::Sure } else { Self::No }
    }
}

/// What a format may know beside the bytes.
pub struct Context<'a> {
    pub options: &'a ReadOptions,
    pub extension: &'a str,
    /// The bytes to aim for in a piece.
    pub piece: usize,
    /// Whether to go on after a bad line and list it among the chunk's faults.
    pub lenient: bool,
    /// Goes before the source names that a container stores, to tell containers apart.
    pub source_prefix: Option<&'a str>,
}

/// A stretch of a file that can be decoded alone, on any thread.
pub struct Piece {
    pub bytes: Region,
    pub records: Option<usize>,
    /// Bytes that it holds or will read.
    pub weight: usize,
    pub decode: Box<dyn FnOnce(Bytes) -> Result<Chunk> + Send>,
}

impl Piece {
    pub fn new(
        bytes: Region,
        records: Option<usize>,
        decode: impl FnOnce(Bytes) -> Result<Chunk> + Send + 'static,
    ) -> Self {
        Self { weight: bytes.len() as usize, bytes, records, decode: Box::new(decode) }
    }

    /// Records that were decoded while they were cut.
    pub fn ready(chunk: Chunk) -> Self {
        let (records, weight) =
            (chunk.columns.len, chunk.value_count() * chunk.schema.dtype.size());
        Self { weight, ..Self::new(Bytes::new().into(), Some(records), |_| Ok(chunk)) }
    }
}

/// Gives a file's next piece. Boundaries depend on the bytes and options alone.
pub type Cutter = Box<dyn FnMut(&mut Reader) -> Result<Option<Piece>> + Send>;

/// What the top of a file says, and the means to go through the rest.
pub struct Scan {
    pub schema: Schema,
    pub header: Header,
    /// The number of records, if the header has it.
    pub count: Option<u64>,
    /// Whether the chunks name their own sources.
    pub has_sources: bool,
    pub warnings: Vec<Warning>,
    pub cutter: Cutter,
}

impl Scan {
    pub fn new(schema: Schema, count: Option<u64>, cutter: Cutter) -> Self {
        Self {
            schema,
            header: Header::default(),
            count,
            has_sources: false,
            warnings: Vec::new(),
            cutter,
        }
    }
}

/// The next `len` bytes, which belong to the header.
pub fn header_bytes<'a>(reader: &'a mut Reader, len: u64, context: &Context) -> Result<&'a [u8]> {
    let position = reader.position();
    let cut = |present: u64| match position + present {
        0 => Error::corrupt("the file is empty").at(Place::byte(0)),
        end => {
            Error::corrupt(format!("cut short in the header, which needs {} bytes", position + len))
                .at(Place::byte(end))
        }
    };
    if let Some(present) =
        reader.size().map(|size| size.saturating_sub(position)).filter(|&p| p < len)
    {
        return Err(cut(present));
    }
    context.options.limits.check_header(len)?;
    let bytes = reader.peek(len as usize)?;
    if (bytes.len() as u64) < len { Err(cut(bytes.len() as u64)) } else { Ok(bytes) }
}

/// The little-endian number at `offset`.
pub fn le<T: bytemuck::Pod>(bytes: &[u8], offset: usize) -> T {
    bytemuck::pod_read_unaligned(&bytes[offset..offset + size_of::<T>()])
}

/// How many records of `stride` bytes make a piece, after checking what the header claims.
pub fn records_per_piece(context: &Context, count: u64, stride: u64) -> Result<u64> {
    context.options.limits.check_record(stride)?;
    // No bytes vouch for such a count, yet each record takes room in an output.
    if stride == 0 && count > 1 << 20 {
        return Err(Error::corrupt(format!(
            "the header promises {count} records that hold nothing"
        )));
    }
    Ok((context.piece as u64 / stride.max(1)).max(1))
}

/// Records of one size that a header promises.
#[derive(Clone, Copy)]
pub struct Promised {
    pub start: u64,
    pub count: u64,
    pub stride: u64,
}

impl Promised {
    fn words(self) -> String {
        format!("the header promises {}", counted(self.count, "record"))
    }

    fn cut_short(self, end: u64) -> Error {
        let record = end.saturating_sub(self.start) / self.stride.max(1);
        Error::corrupt(format!("cut short: {}", self.words()))
            .at(Place::record_at(record, self.start + record * self.stride))
    }

    pub fn check_size(self, size: u64) -> Result<()> {
        let end = self.start.saturating_add(self.count.saturating_mul(self.stride));
        match size.checked_sub(end) {
            Some(0) => Ok(()),
            Some(extra) => Err(Error::corrupt(format!(
                "{} too many: {}",
                counted(extra, "byte"),
                self.words()
            ))
            .at(Place::byte(end))),
            None => Err(self.cut_short(size)),
        }
    }
}

/// Cuts the rest of a file into pieces of `count` records in all, each of `stride` bytes.
pub fn cut_evenly(
    reader: &mut Reader,
    context: &Context,
    (count, stride): (u64, u64),
    decode: impl Fn(Bytes, Range<usize>) -> Result<Chunk> + Send + Sync + 'static,
) -> Result<Cutter> {
    let promised = Promised { start: reader.position(), count, stride };
    reader.size().map_or(Ok(()), |size| promised.check_size(size))?;
    let most = records_per_piece(context, count, stride)?;
    let (decode, mut done) = (Arc::new(decode), 0);
    Ok(Box::new(move |reader| {
        let records = most.min(count - done);
        if records == 0 {
            return reader.expect_end(|| promised.words()).map(|()| None);
        }
        let bytes = reader.take((records * stride) as usize)?;
        if bytes.len() < records * stride {
            return Err(promised.cut_short(reader.position()));
        }
        let (decode, range) = (decode.clone(), done as usize..(done + records) as usize);
        done += records;
        Ok(Some(Piece::new(bytes, Some(range.len()), move |bytes| decode(bytes, range))))
    }))
}

/// What an encoder starts with.
pub struct Start<'a> {
    /// The temporary file, or folder, that will become the output. Empty for a stream.
    pub path: &'a Path,
    pub schema: &'a Schema,
    /// The first batch's columns.
    pub first: &'a Columns,
    /// The classes, if the user fixed them.
    pub classes: Option<&'a Classes>,
    pub options: &'a WriteOptions,
    /// The name of the folder that source names are relative to.
    #[cfg_attr(not(feature = "hdf5"), expect(dead_code))]
    pub root: &'a str,
    pub threads: Option<usize>,
}

/// Writes batches of records, then whatever needs to know them all.
pub trait Encoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()>;
    fn finish(self: Box<Self>, all: &Columns) -> Result<()>;
}

pub type Begun = Result<Box<dyn Encoder>>;

/// How a format starts an output, which also says what kind of output it needs.
#[derive(Clone, Copy)]
pub enum Begin {
    /// Writes front to back, so a pipe will do.
    Stream(fn(File, &Start) -> Begun),
    /// Goes back to patch its header.
    File(fn(File, &Start) -> Begun),
    Folder(fn(&Start) -> Begun),
}

/// Overwrites bytes that were written before their values were known.
pub fn patch(
    file: &mut (impl std::io::Write + std::io::Seek),
    offset: u64,
    bytes: &[u8],
) -> Result<()> {
    file.seek(std::io::SeekFrom::Start(offset))?;
    file.write_all(bytes)?;
    Ok(file.flush()?)
}

/// A size as the narrow integer of a header field.
pub fn field<T: TryFrom<usize>>(size: usize, what: &str) -> Result<T> {
    T::try_from(size).map_err(|_| {
        Error::unsupported(format!("{what} of {size} is too large for this format"))
            .with_hint("write npz")
    })
}
