//! The records of one video, set aside as they went by in a pass over a container.
//!
//! They then count as a file, so that the video is read as any other is.

use std::io::{BufWriter, Write};
use std::ops::Range;
use std::sync::Arc;

use super::frame_twice;
use crate::base::error::{Error, Result};
use crate::base::options::ReadOptions;
use crate::engine::Plan;
use crate::format::{Context, Format, Piece, Reading, Scan};
use crate::records::{Annotations, Chunk, Data, Schema};
use crate::select::{DataFile, Selection};
use crate::source::{Entry, Listing, Reader, Region, Spool};
use crate::transform::Transform;

/// A video of more bytes than this waits in a temporary file.
const MOST_IN_MEMORY: usize = 24 << 20;

static GATHERED: Format = Format {
    reading: Some(Reading::Records(scan)),
    expands: true,
    ..Format::named("clips", &[], "one video's records")
};

/// Some records of one chunk.
struct Part {
    annotations: Annotations,
    /// Where their values start among those that were set aside, unless they were never read.
    start: Option<u64>,
}

/// A video whose `values` are being written, or can be read.
pub struct Gathered<V> {
    schema: Schema,
    parts: Vec<Part>,
    values: V,
    bytes: u64,
}

pub type Growing = Gathered<BufWriter<Spool>>;

impl Growing {
    pub fn new(schema: &Schema) -> Self {
        let values = BufWriter::with_capacity(64 << 10, Spool::in_memory_up_to(MOST_IN_MEMORY));
        Self { schema: schema.clone(), parts: Vec::new(), values, bytes: 0 }
    }

    /// Adds one source's `records` of a chunk, whose records have these `spans`.
    pub fn push(
        &mut self,
        chunk: &Chunk,
        records: Range<usize>,
        spans: &[Range<usize>],
    ) -> Result<()> {
        let schema = &chunk.schema;
        if self.parts.is_empty() {
            self.schema = schema.clone();
        } else if self.schema != *schema && !records.is_empty() {
            return Err(Error::corrupt(format!("it has both {} and {schema}", self.schema)));
        }
        let has_values = !matches!(chunk.data, Data::Counted(_));
        let mut annotations = chunk.annotations.slice(records.clone());
        annotations.sources.drop_empty_runs();
        if !records.is_empty() {
            self.parts.push(Part { annotations, start: has_values.then_some(self.bytes) });
        }
        // Records that lie end to end are copied at once.
        let runs = spans[records].chunk_by(|one, next| one.end == next.start);
        for run in runs.filter(|_| has_values) {
            let bytes = &chunk.spanned_bytes()[run[0].start..run[run.len() - 1].end];
            self.values.write_all(bytes)?;
            self.bytes += bytes.len() as u64;
        }
        Ok(())
    }

    /// A plan whose one file is the video. Of the `options`, those apply that count within a video.
    pub fn into_plan(self, name: &str, options: &ReadOptions) -> Result<Plan> {
        let Self { schema, parts, values, bytes } = self;
        let values = values.into_inner().map_err(|error| error.into_error())?.into_region();
        let options = ReadOptions {
            shape: options.shape.clone(),
            rows: options.rows,
            limits: options.limits,
            progress: options.progress.clone(),
            threads: Some(1),
            ..ReadOptions::new()
        };
        let video = Arc::new(Gathered { schema, parts, values, bytes });
        let mut file = DataFile::opened(Entry::opened(name, bytes, video));
        file.format = &GATHERED;
        let listing = Listing { first: name.into(), ..Listing::default() };
        let selection = Selection { files: vec![file], passed_over: Vec::new(), listing };
        Plan::of_selection(selection, Transform::default(), &options)?.measured()
    }
}

impl Gathered<Region> {
    /// The records in the order of their frames, as runs within the parts.
    fn runs(&self) -> Result<Vec<(usize, Range<usize>)>> {
        let lens = self.parts.iter().map(|part| part.annotations.len).enumerate();
        let frames = self.parts.iter().map(|part| part.annotations.frames());
        let Some(frames) = frames.collect::<Option<Vec<_>>>() else {
            return Ok(lens.map(|(part, len)| (part, 0..len)).collect());
        };
        let mut order: Vec<_> =
            lens.flat_map(|(part, len)| (0..len).map(move |at| (part, at))).collect();
        order.sort_by_key(|&(part, at)| frames[part][at]);
        let source = |part: usize| self.parts[part].annotations.sources.first();
        let mut runs: Vec<(usize, Range<usize>)> = Vec::new();
        for (part, at) in order {
            match runs.last_mut() {
                Some((last, run)) if *last == part && run.end == at => run.end += 1,
                Some((last, run))
                    if frames[*last][run.end - 1] == frames[part][at]
                        && source(*last) != source(part) =>
                {
                    let name = |part| source(part).map_or("", |own| &own.name);
                    return Err(frame_twice(frames[part][at], name(*last), name(part)));
                }
                _ => runs.push((part, at..at + 1)),
            }
        }
        Ok(runs)
    }

    fn piece(&self, part: usize, records: Range<usize>) -> Piece {
        let Part { annotations, start } = &self.parts[part];
        let schema = self.schema.clone();
        let size = schema.dtype.size();
        let before = schema.values_in(annotations, 0..records.start);
        let count = schema.values_in(annotations, records.clone());
        let annotations = annotations.slice(records);
        let len = annotations.len;
        let chunk = move |data| Ok(Chunk::new(schema, data, annotations));
        let Some(start) = start else {
            return Piece::computed(len, 0, move || chunk(Data::Counted(count)));
        };
        let bytes = self.values.slice(start + (before * size) as u64, (count * size) as u64);
        Piece::new(bytes, Some(len), |bytes| chunk(Data::all_of(bytes)))
    }
}

fn scan(_: &mut Reader, context: &Context) -> Result<Scan> {
    let video = context.entry.as_opened().and_then(|own| own.clone().downcast().ok());
    let video: Arc<Gathered<Region>> = video.expect("only such an entry is given this format");
    let count = video.parts.iter().map(|part| part.annotations.len as u64).sum();
    let names = video.parts.first().and_then(|part| part.annotations.names.clone());
    let schema = video.schema.clone();
    let mut runs = video.runs()?.into_iter();
    let cutter = move |_: &mut Reader| Ok(runs.next().map(|(part, run)| video.piece(part, run)));
    Ok(Scan { has_sources: true, names, ..Scan::new(schema, Some(count), Box::new(cutter)) })
}
