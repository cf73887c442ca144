//! What a format provides for reading.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::kit::array::Array;
use super::kit::container::Container;
use crate::base::error::{Result, Warning};
use crate::base::names::NameDecoder;
use crate::base::options::ReadOptions;
use crate::records::{Annotations, Chunk, ColumnNames, Header, Schema};
use crate::source::{Entry, Neighbours, Reader, Region};

/// The first bytes of a file, for detection.
pub struct Probe<'a> {
    /// Up to [`Probe::HEAD`] bytes.
    pub head: &'a [u8],
    /// The whole file's, where that is known without reading on.
    pub size: Option<u64>,
    /// In lower case.
    pub extension: &'a str,
    pub options: &'a ReadOptions,
    /// Whether the file will be read in a general form anyway, as one that the user named is. A
    /// detector may then answer [`Match::General`] without the cost of looking for data.
    pub is_trusted: bool,
}

impl Probe<'_> {
    pub const HEAD: usize = 64 << 10;

    /// Whether `head` is the whole file.
    pub fn is_whole(&self) -> bool {
        self.size == Some(self.head.len() as u64)
    }
}

/// How well a file's content suits a format. The best match wins. The extension breaks ties, and
/// then the order of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    No,
    /// It has the format's general form but shows no data, as a README is text.
    WithoutData,
    /// It holds data in a form so general that any more particular format comes first.
    General,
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

/// What a file holds, and the function that reads its top. None of them decodes values.
#[derive(Clone, Copy)]
pub enum Reading {
    /// Records, which the format cuts into pieces itself.
    Records(fn(&mut Reader, &Context) -> Result<Scan>),
    /// One array, whose rows are the records.
    Array(fn(&mut Reader, &Context) -> Result<Array>),
    /// Named arrays, among which the options choose.
    Container(fn(&mut Reader, &Context) -> Result<Arc<dyn Container>>),
}

/// The name is for messages. See [`Context::open_embedded`].
pub type OpenEmbedded = fn(&str, Region, &ReadOptions) -> Result<Option<Arc<dyn Container>>>;

/// What a format may know beside the bytes.
pub struct Context<'a> {
    pub options: &'a ReadOptions,
    /// The file, which has its name and extension.
    pub entry: &'a Entry,
    /// Opens the files that this one names.
    pub neighbours: &'a Arc<Neighbours>,
    /// Makes text of the file's names and labels. The frame warns if any needed escapes.
    pub names: &'a NameDecoder,
    /// The bytes to aim for in a piece.
    pub piece: usize,
    /// Whether to go on after a bad line and list it among the chunk's faults.
    pub lenient: bool,
    /// Goes before the source names that a container stores, to tell containers apart.
    pub source_prefix: Option<&'a str>,
    /// For a file among others in a folder: the id of the one record that an array of one axis is.
    pub vector_id: Option<&'a str>,
    /// Opens bytes that are a file of their own, such as a value of a database that is a pickle, if
    /// their content shows a format for sure. A file of one array has the name `data`.
    pub open_embedded: OpenEmbedded,
    /// What the format's `survey_all` found.
    pub common: Option<&'a (dyn std::any::Any + Send + Sync)>,
}

/// A part of a file that can be decoded alone, on any thread.
pub struct Piece<T = Chunk> {
    pub bytes: Region,
    /// How many records it gives, if that is known before it is decoded.
    pub records: Option<usize>,
    /// Bytes that it holds or will read. They bound how many pieces are under way at once.
    pub weight: usize,
    pub decode: Box<dyn FnOnce(Bytes) -> Result<T> + Send>,
}

impl<T: 'static> Piece<T> {
    pub fn new(
        bytes: Region,
        records: Option<usize>,
        decode: impl FnOnce(Bytes) -> Result<T> + Send + 'static,
    ) -> Self {
        Self { weight: bytes.len() as usize, bytes, records, decode: Box::new(decode) }
    }

    /// A piece that is not one range of bytes, so that `decode` reads what it needs itself.
    pub fn computed(
        records: usize,
        weight: usize,
        decode: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Self {
        Self { weight, ..Self::new(Bytes::new().into(), Some(records), |_| decode()) }
    }

    /// Adds a step after decoding.
    pub fn map<U>(self, step: impl FnOnce(T) -> Result<U> + Send + 'static) -> Piece<U> {
        let Self { bytes, records, weight, decode } = self;
        Piece { bytes, records, weight, decode: Box::new(|bytes| step(decode(bytes)?)) }
    }

    /// Reads and decodes.
    pub fn run(self) -> Result<T> {
        self.bytes.read().and_then(self.decode)
    }
}

impl Piece {
    /// Records that had to be decoded to find the file's schema.
    pub fn ready(chunk: Chunk) -> Self {
        let weight = chunk.value_count() * chunk.schema.dtype.size();
        Self::computed(chunk.annotations.len, weight, || Ok(chunk))
    }
}

/// Gives a file's next piece. Boundaries depend on the bytes and options alone, so that shards
/// agree on them. One thread cuts while the others decode, so a cutter does as little as it can.
pub type Cutter = Box<dyn FnMut(&mut Reader) -> Result<Option<Piece>> + Send>;

/// Decodes a range of a file's records, on any thread.
pub type AnyRows = Arc<dyn Fn(Range<usize>) -> Result<Chunk> + Send + Sync>;

/// What the top of a file says, and the means to go through the rest.
pub struct Scan {
    pub schema: Schema,
    pub header: Header,
    /// The number of records, if the header has it.
    pub count: Option<u64>,
    /// A name for each value of a record, if the file has them.
    pub names: Option<ColumnNames>,
    /// Whether the chunks name their own sources.
    pub has_sources: bool,
    pub warnings: Vec<Warning>,
    /// Whether the file leaves zeros out, so that `--sparse` is the remedy if it is too large.
    pub is_stored_sparse: bool,
    /// Gives any records without the others, if the layout allows that and `count` is known.
    pub any_rows: Option<AnyRows>,
    /// Those of all records, if `any_rows` is there and they are known without reading any values.
    pub annotations: Option<Annotations>,
    /// Beside `any_rows`: the bytes that hold all values end to end as they are, if any do.
    pub plain: Option<Region>,
    pub cutter: Cutter,
}

impl Scan {
    pub fn new(schema: Schema, count: Option<u64>, cutter: Cutter) -> Self {
        Self {
            schema,
            header: Header::default(),
            count,
            names: None,
            has_sources: false,
            warnings: Vec::new(),
            is_stored_sparse: false,
            any_rows: None,
            annotations: None,
            plain: None,
            cutter,
        }
    }
}
