//! A picture of what an input holds.

use std::io::Write;
use std::sync::Arc;

use serde::Serialize;

use super::read::Chunks;
use crate::base::error::{Error, Result, Warning};
use crate::base::options::ReadOptions;
use crate::base::values::with_vec;
use crate::engine::Plan;
use crate::format::kit::picture::encode;
use crate::output::{Output, PendingFile};
use crate::records::Drawing;
use crate::records::RecordQueue;
use crate::records::Scalar;
use crate::records::{Records, Schema};
use crate::source::Input;
use crate::transform::resize::{Painter, WHITE};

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

/// Grey or RGB pixels.
struct Picture {
    pixels: Vec<u8>,
    height: usize,
    width: usize,
}

/// Lays tiles of `height` by `width` pixels out in rows, with grey lines between them.
fn tile(tiles: &[u8], (height, width): (usize, usize), channels: usize, across: usize) -> Picture {
    const LINE: u8 = 200;
    let count = tiles.len() / (height * width * channels);
    let (all_height, all_width) =
        (count.div_ceil(across) * (height + 1) + 1, across * (width + 1) + 1);
    let mut pixels = vec![LINE; all_height * all_width * channels];
    for (row, values) in tiles.chunks_exact(width * channels).enumerate() {
        let (index, y) = (row / height, row % height);
        let (top, left) = (index / across * (height + 1) + 1, index % across * (width + 1) + 1);
        pixels[((top + y) * all_width + left) * channels..][..values.len()].copy_from_slice(values);
    }
    Picture { pixels, height: all_height, width: all_width }
}

fn sheet(records: &Records, drawing: Drawing, preview: &mut Preview) -> Result<Picture> {
    let is_wide = |(shape, _): &(Vec<usize>, _)| shape[1] > 4 * shape[0];
    let are_lines =
        drawing == Drawing::Bitmap && 2 * records.extents().filter(is_wide).count() > records.len();
    let (size, across, most) =
        if are_lines { ((64, 1040), 1, 24) } else { ((64, 64), records.len().min(16), usize::MAX) };
    let (mut painter, mut tiles) = (Painter::default(), Vec::new());
    for (shape, bytes) in records.view().each().take(most) {
        painter.paint(drawing, (&shape, bytes), size, &mut tiles)?;
    }
    (preview.kind, preview.records) = ("sheet", records.len().min(most));
    let labels = records.columns.labels().unwrap_or_default();
    preview.labels = labels[..labels.len().min(most)].chunks(across).map(<[_]>::to_vec).collect();
    Ok(tile(&tiles, size, 1, across))
}

fn floats(records: &Records) -> Vec<f64> {
    with_vec!(&records.values, vec => vec.iter().map(|value| value.exact().to_f64()).collect())
}

/// The channels, frames, height and width of a record that is a picture or a clip.
fn picture_shape(schema: &Schema, is_mean_file: bool) -> Option<[usize; 4]> {
    let shape = match *schema.sizes()? {
        [channels, height, width] => [channels, 1, height, width],
        [channels, frames, height, width] => [channels, frames, height, width],
        _ => return None,
    };
    (matches!(shape[0], 1 | 3) && (is_mean_file || shape[2].min(shape[3]) >= 8)).then_some(shape)
}

/// Draws the first record's frames. Caffe's channels are blue, green, red.
fn picture(
    records: &Records,
    [channels, frames, height, width]: [usize; 4],
    preview: &mut Preview,
) -> Picture {
    let values = &floats(records)[..channels * frames * height * width];
    let finite = || values.iter().copied().filter(|value| value.is_finite());
    let (low, high) =
        (finite().fold(f64::INFINITY, f64::min), finite().fold(f64::NEG_INFINITY, f64::max));
    let (low, high) =
        if low >= 0.0 && (1.5..=255.0).contains(&high) { (0.0, 255.0) } else { (low, high) };
    let zoom = (256 / height.max(width) / frames.isqrt()).max(1);
    let mut tiles = Vec::new();
    for frame in 0..frames {
        for (y, x) in
            (0..height * zoom).flat_map(|y| (0..width * zoom).map(move |x| (y / zoom, x / zoom)))
        {
            let value = |channel| values[((channel * frames + frame) * height + y) * width + x];
            tiles.extend(
                (0..channels)
                    .rev()
                    .map(|channel| ((value(channel) - low) / (high - low) * 255.0).round() as u8),
            );
        }
    }
    (preview.kind, preview.records, preview.range) = ("picture", 1, Some((low, high)));
    tile(&tiles, (height * zoom, width * zoom), channels, frames.isqrt())
}

/// From dark blue through teal to yellow, growing steadily lighter. NaN and infinity are magenta.
pub(super) fn colour(position: f64) -> [u8; 3] {
    const STOPS: [[f64; 3]; 5] = [
        [20., 16., 70.],
        [40., 80., 145.],
        [25., 150., 140.],
        [130., 205., 85.],
        [255., 240., 90.],
    ];
    if !position.is_finite() {
        return [WHITE, 0, WHITE];
    }
    let along = position.clamp(0.0, 1.0) * 4.0;
    let stop = (along as usize).min(3);
    [0, 1, 2].map(|c| {
        (STOPS[stop][c] + (STOPS[stop + 1][c] - STOPS[stop][c]) * (along - stop as f64)) as u8
    })
}

/// A row for each record, or for a single record its own rows. Neighbours share a pixel as their mean.
fn heat_map(records: &Records, preview: &mut Preview) -> Result<Picture> {
    let (values, sizes) = (floats(records), records.schema.sizes_for("a heat map")?);
    let columns = match *sizes {
        [_, columns] if records.len() == 1 => columns,
        [] => values.len().min(values.len().isqrt().next_power_of_two().max(64)),
        _ => crate::records::product(sizes),
    };
    let rows = values.len().div_ceil(columns);
    let fit = |cells: usize, most: usize| {
        if cells > most { most } else { cells * (most / cells).min(48) }
    };
    let (height, width) = (fit(rows, 512), fit(columns, 1024));
    let covered = |pixel: usize, pixels: usize, cells: usize| {
        pixel * cells / pixels..((pixel + 1) * cells / pixels).max(pixel * cells / pixels + 1)
    };
    let mean = |(y, x)| {
        let cells = covered(y, height, rows)
            .flat_map(|row| covered(x, width, columns).map(move |column| row * columns + column));
        let (sum, count) = cells
            .filter_map(|cell| values.get(cell))
            .fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
        (count > 0.0).then(|| sum / count)
    };
    let means: Vec<Option<f64>> =
        (0..height).flat_map(|y| (0..width).map(move |x| (y, x))).map(mean).collect();
    let mut sorted: Vec<f64> =
        means.iter().flatten().copied().filter(|mean| mean.is_finite()).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    // A few outliers must not flatten the rest, unless the rest is flat anyway.
    let ends = |margin: usize| Some((*sorted.get(margin)?, sorted[sorted.len() - 1 - margin]));
    let range = ends(sorted.len() / 200).filter(|(low, high)| low < high).or_else(|| ends(0));
    let (low, high) = range.unwrap_or((0.0, 1.0));
    let paint = |mean: Option<f64>| {
        mean.map_or([WHITE; 3], |mean| {
            colour((mean - low) / if high > low { high - low } else { 1.0 })
        })
    };
    (preview.kind, preview.records, preview.range) = ("heat map", records.len(), range);
    Ok(Picture { pixels: means.into_iter().flat_map(paint).collect(), height, width })
}

/// The records from `start` on that one picture has room for.
fn first_records(plan: &Arc<Plan>, start: usize, count: Option<usize>) -> Result<Records> {
    let (mut chunks, mut queue, mut skipped) = (Chunks::new(plan)?, None::<RecordQueue>, 0);
    let mut wanted = 0;
    while let Some(chunk) = chunks.next()? {
        let room = match chunk.schema.width() {
            _ if Drawing::of(&chunk.schema).is_some() => count.unwrap_or(128).min(4096),
            width => {
                let width = width.unwrap_or(1).max(1);
                count
                    .unwrap_or(if width == 1 { 1 << 19 } else { 512 })
                    .min(((8 << 20) / width).max(1))
            }
        };
        let queue = queue.get_or_insert_with(|| RecordQueue::new(&chunk.schema));
        queue.push(&chunk)?;
        skipped += queue.lend(queue.len().min(start - skipped), |passed| passed.len());
        wanted = room;
        if queue.len() >= wanted {
            break;
        }
    }
    let records = queue.map(|mut queue| queue.take(queue.len().min(wanted))).transpose()?;
    let records = records.filter(|records| !records.values.is_empty());
    let records = records.ok_or_else(|| {
        Error::corrupt("there are no values to draw").in_file(&plan.selection.listing.first)
    })?;
    Ok(Records { warnings: chunks.take_warnings(), ..records })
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
        let (output, plan) = (output.into(), Arc::new(Plan::for_one_array(inputs, self)?));
        let named = |error: Error| error.in_file(output.shown());
        let (pending, mut file) =
            PendingFile::create(&output, &plan.guard(force), true).map_err(named)?;
        let records = first_records(&plan, start, count)?;
        let mut preview =
            Preview { start, warnings: records.warnings.clone(), ..Preview::default() };
        let as_picture = picture_shape(&records.schema, plan.file(0).format.is_picture);
        let Picture { pixels, height, width } = match (Drawing::of(&records.schema), as_picture) {
            (Some(drawing), _) => sheet(&records, drawing, &mut preview)?,
            (None, Some(shape)) => picture(&records, shape, &mut preview),
            (None, None) => heat_map(&records, &mut preview)?,
        };
        file.write_all(&encode(&pixels, height, width)?).map_err(|error| named(error.into()))?;
        drop(file);
        pending.commit().map_err(named).map(|()| preview)
    }
}
