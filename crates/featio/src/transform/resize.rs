//! Bitmaps and pen traces as square images: dark ink on white, aspect kept, centred.

use tiny_skia as skia;

use super::resample::Resampler;
use crate::base::error::{Error, Result};
use crate::base::memory::{no_memory, require_room};
use crate::base::values::Dtype;
use crate::records::{Chunk, Data, Drawing, Shape, product};

pub const WHITE: u8 = 255;

/// Draws records, reusing its buffers from one to the next.
#[derive(Default)]
pub struct Painter {
    resampler: Resampler,
    mask: Option<skia::Mask>,
}

impl Painter {
    /// Appends an image of `size` (height, width) that shows one record.
    pub fn paint(
        &mut self,
        drawing: Drawing,
        (shape, bytes): (&[usize], &[u8]),
        size: (usize, usize),
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let start = out.len();
        out.resize(start + size.0 * size.1, WHITE);
        match drawing {
            _ if product(shape) == 0 => {}
            Drawing::Bitmap => self.bitmap((shape[0], shape[1]), bytes, size, &mut out[start..])?,
            Drawing::Trace if shape[1] != 3 => {
                return Err(Error::unsupported("a pen trace has 3 values a point"));
            }
            Drawing::Trace => {
                // The mask has a byte for each pixel, and the pen's outline many for each point.
                require_room(size.0 * size.1 + 256 * bytes.len())?;
                self.trace(bytes, size, &mut out[start..]);
            }
        }
        Ok(())
    }

    fn bitmap(
        &mut self,
        from: (usize, usize),
        pixels: &[u8],
        to: (usize, usize),
        out: &mut [u8],
    ) -> Result<()> {
        // In integers, so that a side that falls halfway always rounds up.
        let (over, under) =
            if to.0 * from.1 < to.1 * from.0 { (to.0, from.0) } else { (to.1, from.1) };
        let fitted = |side: usize| ((2 * side * over + under) / (2 * under)).max(1);
        let (height, width) = (fitted(from.0), fitted(from.1));
        let (top, left) = ((to.0 - height) / 2, (to.1 - width) / 2);
        let rows = out.chunks_exact_mut(to.1).skip(top).map(|row| &mut row[left..]);
        self.resampler.resample(pixels, from, (height, width), rows)
    }

    fn trace(&mut self, bytes: &[u8], (height, width): (usize, usize), out: &mut [u8]) {
        let points = || bytes.chunks_exact(6).map(bytemuck::pod_read_unaligned::<[i16; 3]>);
        let extent = |axis: usize| {
            let along = || points().map(|point| f32::from(point[axis]));
            let (low, high) = (along().fold(f32::MAX, f32::min), along().fold(f32::MIN, f32::max));
            ((low + high) / 2.0, (high - low).max(1.0))
        };
        let ((middle_x, span_x), (middle_y, span_y)) = (extent(0), extent(1));
        let pen = (height.min(width) as f32 / 28.0).max(1.0);
        let room = |side: usize| (side as f32 - 2.0 * pen).max(0.0);
        let scale = (room(width) / span_x).min(room(height) / span_y);
        let (mut path, mut pen_is_up) = (skia::PathBuilder::new(), true);
        for [x, y, last] in points() {
            let x = (f32::from(x) - middle_x) * scale + width as f32 / 2.0;
            let y = (f32::from(y) - middle_y) * scale + height as f32 / 2.0;
            if pen_is_up {
                path.move_to(x, y);
            }
            // On a stroke's first point this line has no length, and its round caps make a dot.
            path.line_to(x, y);
            pen_is_up = last != 0;
        }
        let (line_cap, line_join) = (skia::LineCap::Round, skia::LineJoin::Round);
        let stroke = skia::Stroke { width: pen, line_cap, line_join, ..skia::Stroke::default() };
        let fits =
            |mask: &skia::Mask| (mask.height() as usize, mask.width() as usize) == (height, width);
        self.mask =
            self.mask.take().filter(fits).or_else(|| skia::Mask::new(width as u32, height as u32));
        if let (Some(ink), Some(mask)) =
            (path.finish().and_then(|p| p.stroke(&stroke, 1.0)), &mut self.mask)
        {
            mask.clear();
            mask.fill_path(&ink, skia::FillRule::Winding, true, skia::Transform::identity());
            out.iter_mut().zip(mask.data()).for_each(|(pixel, ink)| *pixel = WHITE - ink);
        }
    }
}

pub fn resize(chunk: &mut Chunk, side: usize) -> Result<()> {
    let drawing = Drawing::of(&chunk.schema).ok_or_else(|| {
        Error::unsupported(phrase!("--resize draws bitmaps and pen traces, not {}", chunk.schema))
    })?;
    let values = chunk.take_values()?;
    let view = crate::records::RecordsView {
        schema: chunk.schema.clone(),
        bytes: values.as_bytes(),
        annotations: &chunk.annotations,
    };
    let (mut painter, mut images) = (Painter::default(), Vec::new());
    let bytes = view.len().saturating_mul(side * side);
    images.try_reserve_exact(bytes).map_err(|_| no_memory(bytes))?;
    for (shape, bytes) in view.each() {
        painter.paint(drawing, (&shape, bytes), (side, side), &mut images)?;
    }
    (chunk.schema.dtype, chunk.schema.shape) = (Dtype::U8, Shape::Fixed(vec![side, side]));
    (chunk.data, chunk.annotations.shapes) = (Data::Owned(images.into()), None);
    Ok(())
}
