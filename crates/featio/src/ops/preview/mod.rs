//! A picture of what an input holds.

mod frames;
mod heat_map;
pub(super) mod palette;
mod sheet;

use std::io::Write;
use std::sync::Arc;

use serde::Serialize;

use self::frames::Frames;
use super::read::Chunks;
use super::stats::real;
use crate::base::error::{Error, Result, Warning};
use crate::base::options::ReadOptions;
use crate::base::values::with_vec;
use crate::engine::Plan;
use crate::format::kit::picture::encode;
use crate::output::{Guard, Output, PendingFile};
use crate::records::{Drawing, RecordQueue, Records, Schema};
use crate::source::Input;

/// The most values that are read for a heat map, unless one record has more.
const MOST_VALUES: usize = 8 << 20;

/// What a preview shows.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Preview {
    /// `sheet`, `heat map` or `picture`.
    pub kind: &'static str,
    /// The first record shown.
    pub start: usize,
    /// The number of records shown.
    pub records: usize,
    /// A sheet's labels, row by row.
    pub labels: Vec<Vec<String>>,
    /// The values at the two ends of the colour scale.
    pub range: Option<(f64, f64)>,
    /// What came up.
    pub warnings: Vec<Warning>,
}

/// Grey or RGB pixels, row by row.
pub(super) struct Image {
    pub pixels: Vec<u8>,
    pub height: usize,
    pub width: usize,
}

/// Writes what `draw` gives as a PNG. An output that cannot be written fails before the drawing.
pub(super) fn write_png(
    output: &Output,
    guard: &Guard,
    draw: impl FnOnce() -> Result<Image>,
) -> Result<()> {
    let named = |error: Error| error.in_file(output.shown());
    let (pending, mut file) = PendingFile::create(output, guard, true).map_err(named)?;
    let image = draw()?;
    let png = encode(&image.pixels, image.height, image.width)?;
    file.write_all(&png).map_err(|error| named(error.into()))?;
    drop(file);
    pending.into_commit().and_then(|commit| commit.run(guard)).map_err(named)
}

fn floats(records: &Records) -> Vec<f64> {
    with_vec!(&records.values, vec => vec.iter().copied().map(real).collect())
}

/// The records that one picture shows: `count`, or as many as suit it, but no more than fit.
fn room_for(schema: &Schema, count: Option<usize>) -> usize {
    if Drawing::of(schema).is_some() {
        return count.unwrap_or(128).min(4096);
    }
    let width = schema.width().unwrap_or(1).max(1);
    let suitable = if width == 1 { 1 << 19 } else { 512 };
    count.unwrap_or(suitable).min((MOST_VALUES / width).max(1))
}

/// The records from `start` on that one picture has room for.
fn first_records(plan: &Arc<Plan>, start: usize, count: Option<usize>) -> Result<Records> {
    let mut chunks = Chunks::new(plan)?;
    let mut queue = None;
    let mut skipped = 0;
    let mut room = 0;
    while let Some(chunk) = chunks.next()? {
        room = room_for(&chunk.schema, count);
        let queue = queue.get_or_insert_with(|| RecordQueue::new(&chunk.schema));
        queue.push(&chunk)?;
        skipped += queue.lend(queue.len().min(start - skipped), |passed| passed.len());
        if queue.len() >= room {
            break;
        }
    }
    let records = queue.map(|mut queue| queue.take(queue.len().min(room))).transpose()?;
    let records = records.filter(|records| !records.values.is_empty()).ok_or_else(|| {
        Error::corrupt("there are no values to draw").in_file(&plan.selection.listing.first)
    })?;
    Ok(Records { warnings: chunks.take_warnings(), ..records })
}

/// Draws the records in the way that suits them, and says in `preview` what it drew.
fn draw(records: &Records, is_picture: bool, preview: &mut Preview) -> Result<Image> {
    if let Some(drawing) = Drawing::of(&records.schema) {
        return sheet::draw(records, drawing, preview);
    }
    match Frames::of(&records.schema, is_picture) {
        Some(frames) => Ok(frames.draw(records, preview)),
        None => heat_map::draw(records, preview),
    }
}

impl ReadOptions {
    /// Draws records from `start` on as a PNG: `count` of them, or as many as suit one picture.
    pub fn preview(
        &self,
        inputs: impl IntoIterator<Item = impl Into<Input>>,
        (start, count): (usize, Option<usize>),
        output: impl Into<Output>,
        force: bool,
    ) -> Result<Preview> {
        // A picture shows the zeros of a sparse matrix too.
        let options = Self { stops_early: true, sparse: false, ..self.clone() };
        let plan = Arc::new(Plan::for_one_array(inputs, &options)?);
        let mut preview = Preview { start, ..Preview::default() };
        write_png(&output.into(), &plan.guard(force), || {
            let records = first_records(&plan, start, count)?;
            preview.warnings = records.warnings.clone();
            draw(&records, plan.file(0).format.is_picture, &mut preview)
        })?;
        Ok(preview)
    }
}
