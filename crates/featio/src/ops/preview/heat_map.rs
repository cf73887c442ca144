//! Values as colours: a row for each record, or for a single record its own rows.

use std::ops::Range;

use super::palette::{WHITE, colour, scale_ends};
use super::{Image, Preview, floats};
use crate::base::error::Result;
use crate::records::{Records, product};

/// The most pixels that one value gets along a side.
const MOST_ZOOM: usize = 48;

/// The values along one side of the map, and the pixels that they share.
struct Axis {
    values: usize,
    pixels: usize,
}

impl Axis {
    fn new(values: usize, most_pixels: usize) -> Self {
        let zoom = (most_pixels / values).min(MOST_ZOOM);
        Self { values, pixels: if zoom == 0 { most_pixels } else { values * zoom } }
    }

    /// The values under each pixel, of which there is at least one.
    fn covered(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.pixels).map(|pixel| {
            let start = pixel * self.values / self.pixels;
            let end = (pixel + 1) * self.values / self.pixels;
            start..end.max(start + 1)
        })
    }
}

/// The values in a row. A flat list is wrapped to about a square.
fn row_length(records: &Records) -> Result<usize> {
    let count = records.values.len();
    let sizes = records.schema.sizes_for("a heat map")?;
    Ok(match *sizes {
        [_, columns] if records.len() == 1 => columns,
        [] => count.min(count.isqrt().next_power_of_two().max(64)),
        _ => product(sizes),
    })
}

/// The mean under each pixel. There is none beyond the end of a wrapped list.
fn means(values: &[f64], down: &Axis, across: &Axis) -> Vec<Option<f64>> {
    let mut means = Vec::with_capacity(down.pixels * across.pixels);
    for rows in down.covered() {
        for columns in across.covered() {
            let in_row =
                |row: usize| columns.clone().map(move |column| row * across.values + column);
            let under = || rows.clone().flat_map(in_row).filter_map(|offset| values.get(offset));
            let count = under().count();
            means.push((count > 0).then(|| under().sum::<f64>() / count as f64));
        }
    }
    means
}

pub fn draw(records: &Records, preview: &mut Preview) -> Result<Image> {
    let across = Axis::new(row_length(records)?, 1024);
    let down = Axis::new(records.values.len().div_ceil(across.values), 512);
    let means = means(&floats(records), &down, &across);
    preview.kind = "heat map";
    preview.records = records.len();
    preview.range = scale_ends(means.iter().flatten().copied());
    let (low, high) = preview.range.unwrap_or((0.0, 1.0));
    let span = if high > low { high - low } else { 1.0 };
    let paint = |mean: Option<f64>| mean.map_or(WHITE, |mean| colour((mean - low) / span));
    let pixels = means.into_iter().flat_map(paint).collect();
    Ok(Image { pixels, height: down.pixels, width: across.pixels })
}
