//! Arrow's IPC formats, holding a [table](super).
//!
//! | Format | Content |
//! | --- | --- |
//! | Stream | [messages](message): the schema, then dictionaries and batches, then an empty one |
//! | File, or Feather | `ARROW1`, a stream, a footer that lists its messages, the footer's i32 length, `ARROW1` |

mod arrays;
mod body;
mod dictionaries;
mod message;
mod schema;
mod write;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use arrow_array::ArrayRef;
use arrow_ipc::reader::read_footer_length;
use arrow_schema::{DataType, FieldRef, SchemaRef};

use self::arrays::ArrayReader;
use self::body::{Body, Position};
use self::dictionaries::Dictionaries;
use self::message::{CONTINUATION, Message, damaged};
use self::schema::schema_of;
pub use self::write::begin;
use super::CLASSES_KEY;
use super::decode::Decoder;
use super::file::{
    Batch, Outline, Part, Pieces, RowSource, TableFile, check_is_one_file, miscounted,
};
use crate::base::error::{Error, Place, Result, Warning};
use crate::base::limits::Limits;
use crate::base::memory::MemoryBudget;
use crate::base::options::ReadOptions;
use crate::format::kit::foreign::guarded;
use crate::format::*;
use crate::source::{Reader, Region};

const MAGIC: &[u8] = b"ARROW1";
const OLD_FEATHER: &[u8] = b"FEA1";
/// The footer's length and the magic.
const TAIL: u64 = 10;
/// A piece has the usual bytes for every so many columns, since each column takes a read.
const COLUMNS_PER_PIECE: usize = 64;
/// In usual pieces: a piece of a compressed batch, and the most of one that is unpacked in memory.
/// One thread unpacks a batch, so several are unpacked at once only if each is one piece.
const COMPRESSED_FACTOR: usize = 24;
const HELD_FACTOR: usize = 160;

pub fn detect(probe: &Probe) -> Match {
    let head = probe.head;
    if head.starts_with(MAGIC) || head.starts_with(OLD_FEATHER) {
        return Match::Sure;
    }
    if head.len() < 12 || !head.starts_with(&CONTINUATION) {
        return Match::No;
    }
    let len = le::<u32>(head, 4) as usize;
    let is_schema =
        |bytes| arrow_ipc::root_as_message(bytes).is_ok_and(|own| own.header_as_schema().is_some());
    match head[8..].get(..len) {
        Some(metadata) => Match::sure_if(is_schema(metadata)),
        // The schema of many columns is longer than the probe. Its root table comes early.
        None if len.is_multiple_of(8) && (4..=64).contains(&le::<u32>(head, 8)) => Match::Maybe,
        None => Match::No,
    }
}

struct ArrowFile {
    outline: Outline,
    stored_bytes: u64,
    is_compressed: bool,
    batches: Vec<Message>,
    dictionaries: Dictionaries,
    limits: Limits,
    piece: usize,
}

/// The messages of a file or stream, as they are found.
struct Contents<'a> {
    options: &'a ReadOptions,
    budget: MemoryBudget,
    batches: Vec<Message>,
    rows: Vec<i64>,
    is_compressed: bool,
    dictionaries: Dictionaries,
    classes: Option<String>,
    warnings: Vec<Warning>,
}

impl<'a> Contents<'a> {
    fn new(options: &'a ReadOptions) -> Self {
        Self {
            options,
            budget: MemoryBudget::new(options.limits),
            batches: Vec::new(),
            rows: Vec::new(),
            is_compressed: false,
            dictionaries: Dictionaries::default(),
            classes: None,
            warnings: Vec::new(),
        }
    }

    fn add(&mut self, message: Message) -> Result<()> {
        self.options.report(0, 0)?;
        self.budget.charge(size_of::<Message>() + 2 * size_of::<Part>())?;
        let metadata = message.metadata()?;
        let parsed = message.parse(&metadata)?;
        if let Some(dictionary) = parsed.header_as_dictionary_batch() {
            self.dictionaries.add(dictionary, message, self.batches.len())
        } else {
            let batch = parsed.header_as_record_batch().ok_or_else(|| message.damaged())?;
            self.rows.push(batch.length());
            self.is_compressed |= batch.compression().is_some();
            self.batches.push(message);
            Ok(())
        }
    }

    fn of_file(&mut self, file: &Region, limits: &Limits) -> Result<SchemaRef> {
        let end = file.len() - TAIL;
        let misfit = || {
            Error::corrupt("damaged or cut short: the footer does not fit the file")
                .at(Place::byte(end))
        };
        let len =
            read_footer_length(le(&file.slice(end, TAIL).read()?, 0)).map_err(|_| misfit())? as u64;
        let start = end.checked_sub(len).ok_or_else(misfit)?;
        limits.check_memory(len)?;
        let bytes = file.slice(start, len).read()?;
        let footer = arrow_ipc::root_as_footer(&bytes).map_err(|_| misfit())?;
        let mut last_claimed = 0;
        for block in footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten() {
            let start = block.offset() as u64;
            let message = Message::at(file, start, limits)?.ok_or_else(|| damaged(start))?;
            let len = block.bodyLength().saturating_add(block.metaDataLength().into());
            last_claimed = start.saturating_add(len as u64).max(last_claimed);
            self.add(message)?;
        }
        check_is_one_file(file, MAGIC, start.saturating_sub(last_claimed))?;
        let mut pairs = footer.custom_metadata().into_iter().flatten();
        let classes = pairs.find(|pair| pair.key() == Some(CLASSES_KEY));
        self.classes = classes.and_then(|pair| pair.value()).map(str::to_owned);
        schema_of(&bytes, |bytes| {
            arrow_ipc::root_as_footer(bytes).ok().and_then(|own| own.schema()).ok_or_else(misfit)
        })
    }

    fn of_stream(&mut self, file: &Region, limits: &Limits) -> Result<SchemaRef> {
        let first = Message::at(file, 0, limits)?.ok_or_else(|| damaged(0))?;
        let metadata = first.metadata()?;
        let schema = schema_of(&metadata, |bytes| {
            first.parse(bytes)?.header_as_schema().ok_or_else(|| damaged(0))
        })?;
        let mut position = first.end;
        while position < file.len() {
            let Some(message) = Message::at(file, position, limits)? else {
                let is_continued = file.slice(position, 4).read()? == CONTINUATION[..];
                if file.len() - position > if is_continued { 8 } else { 4 } {
                    return Err(Error::corrupt("more follows the end of the stream")
                        .at(Place::byte(position)));
                }
                return Ok(schema);
            };
            position = message.end;
            self.add(message)?;
        }
        let warning = Warning::new(
            "no-end-marker",
            "the stream lacks its end marker, so it may be cut short",
        );
        self.warnings.push(warning.at(Place::byte(position)));
        Ok(schema)
    }
}

pub fn open(reader: &mut Reader, context: &Context) -> Result<Arc<dyn TableFile>> {
    let head = header_bytes(reader, 8 + TAIL, context)?;
    if head.starts_with(OLD_FEATHER) {
        return Err(Error::unsupported(
            "this is Feather version 1, which came before Arrow's format",
        )
        .with_hint("load it with pyarrow.feather or R's arrow, and save it again"));
    }
    let is_file = head.starts_with(MAGIC);
    let file = reader.rest_with_progress(context.options)?;
    let limits = context.options.limits;
    let mut contents = Contents::new(context.options);
    let schema = guarded(|| match is_file {
        true => contents.of_file(&file, &limits),
        false => contents.of_stream(&file, &limits),
    })?;
    let Contents { batches, rows, is_compressed, dictionaries, classes, warnings, .. } = contents;
    let outline = Outline { classes, warnings, ..Outline::new(schema, rows.into_iter())? };
    Ok(Arc::new(ArrowFile {
        outline,
        stored_bytes: file.len(),
        is_compressed,
        batches,
        dictionaries,
        limits,
        piece: context.piece,
    }))
}

/// Some fields of a batch, of which any rows can be read.
struct OpenBatch {
    roots: Vec<usize>,
    fields: Vec<FieldRef>,
    body: Body,
    dictionaries: HashMap<i64, ArrayRef>,
    limits: Limits,
}

impl OpenBatch {
    fn rows(&self, rows: Range<usize>) -> Result<Batch> {
        let Self { body, dictionaries, limits, .. } = self;
        let arrays = ArrayReader { body, dictionaries, limits }.arrays(&self.fields, &rows)?;
        Ok(Batch { rows: rows.len(), arrays: self.roots.iter().copied().zip(arrays).collect() })
    }
}

impl RowSource for OpenBatch {
    fn reaches(&self, _row: usize) -> bool {
        true
    }

    fn read(&mut self, rows: Range<usize>) -> Result<ArrayRef> {
        Ok(self.rows(rows)?.arrays[&self.roots[0]].clone())
    }
}

impl ArrowFile {
    fn body(&self, part: Part, roots: &[usize]) -> Result<Body> {
        self.batches[part.index].body()?.select(self.outline.schema.fields(), roots)
    }

    fn piece_bytes(&self, body: &Body, roots: &[usize]) -> usize {
        let least = if body.codec.is_some() { COMPRESSED_FACTOR } else { 1 };
        self.piece.saturating_mul(roots.len().div_ceil(COLUMNS_PER_PIECE).max(least))
    }

    /// A body of at most `small` bytes is loaded whole.
    fn open_batch(
        &self,
        part: Part,
        roots: &[usize],
        body: Body,
        small: usize,
    ) -> Result<OpenBatch> {
        let all = self.outline.schema.fields();
        let fields: Vec<_> = roots.iter().map(|&root| all[root].clone()).collect();
        let mut at = Position::default();
        for field in &fields {
            if body.nodes[at.node].length() != part.rows as i64 {
                return Err(miscounted());
            }
            at = body.past(at, field.data_type());
        }
        let wanted = fields.iter().map(|field| &**field);
        let dictionaries = self.dictionaries.of_batch(part.index, wanted, &self.limits)?;
        let body = body.opened(small, self.piece.saturating_mul(HELD_FACTOR))?;
        Ok(OpenBatch { roots: roots.to_vec(), fields, body, dictionaries, limits: self.limits })
    }
}

impl TableFile for ArrowFile {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn stored_bytes(&self) -> u64 {
        self.stored_bytes
    }

    fn first_rows(&self, part: Part, root: usize) -> Result<ArrayRef> {
        let batch = self.open_batch(part, &[root], self.body(part, &[root])?, self.piece)?;
        let row_bytes = (batch.body.stored_bytes() / part.rows).max(8);
        let rows = (self.piece / row_bytes).clamp(1, part.rows);
        Ok(batch.rows(0..rows)?.arrays[&root].clone())
    }

    /// The metadata has the number of items at each level of the lists.
    fn may_differ(&self, part: Part, root: usize, lengths: &[usize]) -> Result<bool> {
        let nodes = self.body(part, &[root])?.nodes;
        let mut expected = part.rows;
        Ok(lengths.iter().zip(&nodes[1..]).any(|(&length, node)| {
            expected = expected.saturating_mul(length);
            node.length() != expected as i64
        }))
    }

    /// The first rows of a compressed batch cost all of its values, and its offsets far less.
    fn evident_length(&self, part: Part, root: usize) -> Result<Option<usize>> {
        let size = match self.outline.schema.field(root).data_type() {
            DataType::List(_) if self.is_compressed => 4,
            DataType::LargeList(_) if self.is_compressed => 8,
            _ => return Ok(None),
        };
        let mut body = self.body(part, &[root])?;
        body.buffers.truncate(2);
        let has_nulls = body.nodes[0].null_count() != 0;
        let offsets = body.opened(0, self.piece.saturating_mul(HELD_FACTOR))?.buffer(1)?;
        let offsets = offsets
            .slice(0, self.piece.min(part.rows.saturating_add(1).saturating_mul(size)) as u64)
            .read()?;
        let offset =
            |bytes: &[u8]| if size == 8 { le::<u64>(bytes, 0) } else { le::<u32>(bytes, 0).into() };
        let offsets: Vec<_> = offsets.chunks_exact(size).map(offset).collect();
        let mut lengths = offsets.windows(2).map(|ends| ends[1].wrapping_sub(ends[0]) as usize);
        Ok(lengths.next().filter(|&first| !has_nulls && lengths.all(|length| length == first)))
    }

    fn dictionaries(&self, root: usize) -> Result<Vec<ArrayRef>> {
        guarded(|| self.dictionaries.editions_of(self.outline.schema.field(root), &self.limits))
    }

    fn reads_single_rows(&self) -> bool {
        !self.is_compressed
    }

    fn rows_from(
        &self,
        part: Part,
        root: usize,
        _: usize,
        _: Option<usize>,
    ) -> Result<Box<dyn RowSource>> {
        Ok(Box::new(self.open_batch(part, &[root], self.body(part, &[root])?, 0)?))
    }

    fn whole_batch(&self, part: Part, roots: &[usize]) -> Result<Batch> {
        self.open_batch(part, roots, self.body(part, roots)?, 0)?.rows(0..part.rows)
    }

    /// The first of a batch's pieces to run opens it for all.
    fn cut(self: Arc<Self>, part: Part, decoder: &Arc<Decoder>) -> Result<Pieces> {
        self.limits.check_memory(part.rows as u64)?;
        let roots = decoder.roots.clone();
        let body = self.body(part, &roots)?;
        let row_bytes = decoder.record_bytes.max(body.stored_bytes() / part.rows);
        let step = (self.piece_bytes(&body, &roots) / row_bytes).max(1);
        let open = move || guarded(|| self.open_batch(part, &roots, body, self.piece));
        let batch = Arc::new(LazyLock::new(open));
        let decoder = decoder.clone();
        Ok(Box::new(part.ranges(step).map(move |rows| {
            let batch = batch.clone();
            let decoder = decoder.clone();
            part.piece(rows.clone(), rows.len() * row_bytes, move |first| {
                decoder.chunk(&(**batch).as_ref().map_err(Error::clone)?.rows(rows)?, first)
            })
        })))
    }
}
