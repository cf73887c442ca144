//! A record that is a picture or a clip, drawn frame by frame.

use super::sheet::Tiling;
use super::{Image, Preview, floats};
use crate::records::{Records, Schema};

/// Anything smaller is more likely a map of features than a picture.
const LEAST_SIDE: usize = 8;

/// The axes of such a record, in their order.
pub struct Frames {
    channels: usize,
    count: usize,
    height: usize,
    width: usize,
}

/// The values that black and white stand for. Those that look like 8-bit pixels keep their scale.
fn black_and_white(values: &[f64]) -> (f64, f64) {
    let finite = || values.iter().copied().filter(|value| value.is_finite());
    let low = finite().fold(f64::INFINITY, f64::min);
    let high = finite().fold(f64::NEG_INFINITY, f64::max);
    if low >= 0.0 && (1.5..=255.0).contains(&high) { (0.0, 255.0) } else { (low, high) }
}

impl Frames {
    /// `is_picture` says that the format holds nothing else, however small.
    pub fn of(schema: &Schema, is_picture: bool) -> Option<Self> {
        let frames = match *schema.sizes()? {
            [channels, height, width] => Self { channels, count: 1, height, width },
            [channels, count, height, width] => Self { channels, count, height, width },
            _ => return None,
        };
        let is_large = frames.height.min(frames.width) >= LEAST_SIDE;
        (matches!(frames.channels, 1 | 3) && (is_picture || is_large)).then_some(frames)
    }

    /// Draws the first record.
    pub fn draw(&self, records: &Records, preview: &mut Preview) -> Image {
        let Self { channels, count, height, width } = *self;
        let values = &floats(records)[..channels * count * height * width];
        let (black, white) = black_and_white(values);
        let across = count.isqrt();
        let zoom = (256 / height.max(width) / across).max(1);
        let mut tiles = Vec::new();
        // The frames of a channel lie one below the other, so their rows can be counted through.
        for row in (0..count * height * zoom).map(|y| y / zoom) {
            for column in (0..width * zoom).map(|x| x / zoom) {
                // Caffe's channels are blue, green, red.
                for channel in (0..channels).rev() {
                    let value = values[(channel * count * height + row) * width + column];
                    tiles.push(((value - black) / (white - black) * 255.0).round() as u8);
                }
            }
        }
        preview.kind = "picture";
        preview.records = 1;
        preview.range = Some((black, white));
        Tiling { height: height * zoom, width: width * zoom, channels, across }.lay_out(&tiles)
    }
}
