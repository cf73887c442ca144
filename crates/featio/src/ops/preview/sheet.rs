//! A contact sheet of bitmaps or pen traces.

use super::{Image, Preview};
use crate::base::error::Result;
use crate::records::{Drawing, Records};
use crate::transform::resize::Painter;

/// The grey of the lines between tiles.
const LINE: u8 = 200;

/// The size of each of some small images, and how many stand in a row.
pub struct Tiling {
    pub height: usize,
    pub width: usize,
    pub channels: usize,
    pub across: usize,
}

impl Tiling {
    /// Lays out the tiles, whose pixels lie end to end, with lines between them.
    pub fn lay_out(&self, tiles: &[u8]) -> Image {
        let row_bytes = self.width * self.channels;
        let count = tiles.len() / (self.height * row_bytes);
        let height = count.div_ceil(self.across) * (self.height + 1) + 1;
        let width = self.across * (self.width + 1) + 1;
        let mut pixels = vec![LINE; height * width * self.channels];
        for (index, tile) in tiles.chunks_exact(self.height * row_bytes).enumerate() {
            let top = index / self.across * (self.height + 1) + 1;
            let left = index % self.across * (self.width + 1) + 1;
            for (y, row) in (top..).zip(tile.chunks_exact(row_bytes)) {
                pixels[(y * width + left) * self.channels..][..row_bytes].copy_from_slice(row);
            }
        }
        Image { pixels, height, width }
    }
}

/// Whether most records are whole lines of text rather than characters.
fn are_lines(records: &Records, drawing: Drawing) -> bool {
    let wide = || records.extents().filter(|(shape, _)| shape[1] > 4 * shape[0]).count();
    drawing == Drawing::Bitmap && 2 * wide() > records.len()
}

pub fn draw(records: &Records, drawing: Drawing, preview: &mut Preview) -> Result<Image> {
    let mut tiling = Tiling { height: 64, width: 64, channels: 1, across: records.len().min(16) };
    let mut shown = records.len();
    if are_lines(records, drawing) {
        tiling = Tiling { width: 1040, across: 1, ..tiling };
        shown = shown.min(24);
    }
    let mut painter = Painter::default();
    let mut tiles = Vec::new();
    for (shape, bytes) in records.view().each().take(shown) {
        painter.paint(drawing, (&shape, bytes), (tiling.height, tiling.width), &mut tiles)?;
    }
    let mut labels = records.annotations.labels().unwrap_or_default();
    labels.truncate(shown);
    preview.kind = "sheet";
    preview.records = shown;
    preview.labels = labels.chunks(tiling.across).map(<[_]>::to_vec).collect();
    Ok(tiling.lay_out(&tiles))
}
