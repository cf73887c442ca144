//! Pixels as a picture that any viewer opens.

use crate::base::error::{Error, Result};
use crate::format::field;

/// Encodes grey or RGB pixels, whichever their number says.
pub fn encode(pixels: &[u8], height: usize, width: usize) -> Result<Vec<u8>> {
    let refused = |error: png::EncodingError| Error::unsupported(error.to_string());
    let mut bytes = Vec::new();
    let mut encoder =
        png::Encoder::new(&mut bytes, field(width, "a width")?, field(height, "a height")?);
    let grey = pixels.len() == height * width;
    encoder.set_color(if grey { png::ColorType::Grayscale } else { png::ColorType::Rgb });
    encoder.set_compression(if pixels.len() < 1 << 15 {
        png::Compression::Fast
    } else {
        png::Compression::Balanced
    });
    let mut writer = encoder.write_header().map_err(refused)?;
    writer.write_image_data(pixels).and_then(|()| writer.finish()).map_err(refused)?;
    Ok(bytes)
}
