//! The zip archive that an npz is written to.

use std::fs::File;
use std::io::{BufWriter, Seek, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::base::error::{Error, Result};
use crate::base::options::ReadOptions;
use crate::format::kit::foreign::foreign;

/// Bytes to deflate between two looks at the progress hook.
pub const STEP: usize = 256 << 10;

/// A file that takes no more writes after one failed. The zip writer tries again when it is
/// dropped, and would print that failure.
struct Quiet(BufWriter<File>, bool);

impl Quiet {
    fn attempt<T>(
        &mut self,
        idle: T,
        act: impl FnOnce(&mut BufWriter<File>) -> std::io::Result<T>,
    ) -> std::io::Result<T> {
        if self.1 { Ok(idle) } else { act(&mut self.0).inspect_err(|_| self.1 = true) }
    }
}

impl Write for Quiet {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.attempt(bytes.len(), |file| file.write(bytes))
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.attempt((), Write::flush)
    }
}

impl Seek for Quiet {
    fn seek(&mut self, to: std::io::SeekFrom) -> std::io::Result<u64> {
        self.attempt(u64::MAX / 2, |file| file.seek(to))
    }
}

/// Fails unless an array of this name would come back under it.
pub fn check_name(name: &str) -> Result<()> {
    let file_name = format!("{name}.npy");
    // Python ends a member's name at a NUL, which could make two names one.
    if name.contains('\0') || file_name.len() > u16::MAX.into() || !super::is_file(&file_name) {
        return Err(Error::unsupported(format!("npz cannot hold the name \"{name}\""))
            .with_hint("change it with --rename"));
    }
    Ok(())
}

/// Takes the bytes of one member after the other, and fails soon after the caller has asked to stop.
pub struct Archive {
    zip: ZipWriter<Quiet>,
    method: CompressionMethod,
    progress: ReadOptions,
    unreported: usize,
}

impl Archive {
    pub fn new(file: File, compress: bool, progress: &ReadOptions) -> Self {
        Self {
            zip: ZipWriter::new(Quiet(BufWriter::new(file), false)),
            method: if compress { CompressionMethod::DEFLATE } else { CompressionMethod::STORE },
            progress: progress.clone(),
            unreported: 0,
        }
    }

    /// Starts the member for the array of this name.
    pub fn start(&mut self, name: &str) -> Result<()> {
        check_name(name)?;
        let options = SimpleFileOptions::default().last_modified_time(zip::DateTime::default());
        let options = options.compression_method(self.method).large_file(true);
        self.zip.start_file(format!("{name}.npy"), options).map_err(foreign)
    }

    pub fn finish(self) -> Result<BufWriter<File>> {
        let mut file = self.zip.finish().map_err(foreign)?.0;
        file.flush()?;
        Ok(file)
    }
}

impl Write for Archive {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        if self.unreported >= STEP {
            self.unreported = 0;
            self.progress.report(0, 0).map_err(std::io::Error::other)?;
        }
        self.zip.write(&bytes[..bytes.len().min(STEP)]).inspect(|count| self.unreported += count)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.zip.flush()
    }
}
