//! Outputs that are compressed because their names say so.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use crate::base::error::{Error, Result};
use crate::base::paths::without_compression;

/// Bytes that are compressed between two chances to stop.
const STEP: u64 = 1 << 20;
/// From 4 on, xz takes several times as long and gains little on numbers.
const XZ_PRESET: u32 = 3;

#[derive(Clone, Copy)]
pub enum Compression {
    Gzip,
    Zstandard,
    Xz,
    Bzip2,
}

fn pour(from: &mut File, into: &mut impl Write, go_on: &dyn Fn() -> Result<()>) -> Result<()> {
    while io::copy(&mut from.take(STEP), into)? > 0 {
        go_on()?;
    }
    Ok(())
}

impl Compression {
    /// The compression that a path's last suffix stands for, if it stands for one.
    pub fn of(path: &Path) -> Result<Option<Self>> {
        let name = path.to_string_lossy().to_lowercase();
        Ok(Some(match &name[without_compression(&name).len()..] {
            "" => return Ok(None),
            ".gz" => Self::Gzip,
            ".zst" | ".zstd" => Self::Zstandard,
            ".xz" => Self::Xz,
            ".bz2" => Self::Bzip2,
            other => {
                return Err(Error::option(format!("featio does not compress to {other}"))
                    .with_hint("end the name in .gz, .zst, .xz or .bz2"));
            }
        }))
    }

    /// Writes one stream, since some readers stop without a word after the first of several.
    pub fn run(self, mut plain: File, packed: File, go_on: &dyn Fn() -> Result<()>) -> Result<()> {
        let packed = BufWriter::new(packed);
        let mut packed = match self {
            Self::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(packed, Default::default());
                pour(&mut plain, &mut encoder, go_on)?;
                encoder.finish()?
            }
            Self::Zstandard => {
                let mut encoder = zstd::Encoder::new(packed, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                encoder.set_pledged_src_size(Some(plain.metadata()?.len()))?;
                pour(&mut plain, &mut encoder, go_on)?;
                encoder.finish()?
            }
            Self::Xz => {
                let options = lzma_rust2::XzOptions::with_preset(XZ_PRESET);
                let mut encoder = lzma_rust2::XzWriter::new(packed, options)?;
                pour(&mut plain, &mut encoder, go_on)?;
                encoder.finish()?
            }
            Self::Bzip2 => {
                let mut encoder = bzip2::write::BzEncoder::new(packed, bzip2::Compression::best());
                pour(&mut plain, &mut encoder, go_on)?;
                encoder.finish()?
            }
        };
        Ok(packed.flush()?)
    }
}
