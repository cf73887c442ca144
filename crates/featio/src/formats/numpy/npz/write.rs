//! Writing an npz.

use std::fs::File;
use std::io::{BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use crc32fast::Hasher;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::base::error::Result;
use crate::base::options::ReadOptions;
use crate::format::kit::foreign::foreign;
use crate::format::kit::stored::{DATA, arrays_of};
use crate::format::*;
use crate::formats::numpy::npy::{header, header_of};
use crate::records::SmallArray;
use crate::records::{Annotations, RecordsView, Schema};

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

/// The shape of `data` is known only at the end. A stored member gets its header and checksum
/// patched; a compressed one waits in a spool.
struct NpzEncoder {
    zip: ZipWriter<Quiet>,
    spool: Option<File>,
    schema: Schema,
    values: usize,
    checksum: Hasher,
    path: PathBuf,
    progress: ReadOptions,
}

fn start_member(zip: &mut ZipWriter<Quiet>, name: &str, compress: bool) -> Result<()> {
    let method = if compress { CompressionMethod::DEFLATE } else { CompressionMethod::STORE };
    let options = SimpleFileOptions::default().last_modified_time(zip::DateTime::default());
    zip.start_file(format!("{name}.npy"), options.compression_method(method).large_file(true))
        .map_err(foreign)
}

pub fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    let schema = setup.schema.clone();
    let compress = setup.options.compress;
    let mut zip = ZipWriter::new(Quiet(BufWriter::new(file), false));
    start_member(&mut zip, DATA, compress)?;
    let spool = compress.then(|| setup.spool()).transpose()?;
    if !compress {
        zip.write_all(&header(schema.dtype, &schema.array_shape(0, 0)))?;
    }
    Ok(Box::new(NpzEncoder {
        zip,
        spool,
        schema,
        values: 0,
        checksum: Hasher::new(),
        path: setup.path.to_owned(),
        progress: setup.progress.clone(),
    }))
}

fn write_array(out: &mut impl Write, array: &SmallArray) -> std::io::Result<()> {
    match array {
        SmallArray::Numbers(shape, values) => {
            out.write_all(&header(values.dtype(), shape))?;
            out.write_all(values.as_bytes())
        }
        SmallArray::Strings(strings) => {
            let width = strings.iter().map(|text| text.chars().count()).max().unwrap_or(0).max(1);
            out.write_all(&header_of(&format!("<U{width}"), &[strings.len()]))?;
            strings.iter().try_for_each(|text| {
                let padded = text.chars().map(u32::from).chain(std::iter::repeat(0)).take(width);
                out.write_all(bytemuck::cast_slice(&padded.collect::<Vec<_>>()))
            })
        }
    }
}

impl Encoder for NpzEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        self.values += batch.bytes.len() / self.schema.dtype.size();
        self.checksum.update(batch.bytes);
        match &mut self.spool {
            Some(spool) => Ok(spool.write_all(batch.bytes)?),
            None => Ok(self.zip.write_all(batch.bytes)?),
        }
    }

    fn finish(mut self: Box<Self>, all: &Annotations) -> Result<()> {
        let header = header(self.schema.dtype, &self.schema.array_shape(all.len, self.values));
        let mut zip = Watched { zip: self.zip, progress: self.progress, unreported: 0 };
        if let Some(spool) = &mut self.spool {
            zip.write_all(&header)?;
            spool.rewind()?;
            std::io::copy(&mut BufReader::with_capacity(STEP, spool), &mut zip)?;
        }
        for (name, array) in arrays_of(all)? {
            start_member(&mut zip.zip, &name, self.spool.is_some())?;
            write_array(&mut zip, &array)?;
        }
        let mut file = zip.zip.finish().map_err(foreign)?.0;
        file.flush()?;
        if self.spool.is_some() {
            return Ok(());
        }
        let mut checksum = Hasher::new();
        checksum.update(&header);
        checksum.combine(&self.checksum);
        patch_data(&mut file, &self.path, &header, checksum.finalize())
    }
}

/// Gives the first member of the archive at `path` its final header and checksum.
fn patch_data(file: &mut BufWriter<File>, path: &Path, header: &[u8], checksum: u32) -> Result<()> {
    let mut written = zip::ZipArchive::new(File::open(path)?).map_err(foreign)?;
    let member = written.by_index_raw(0).map_err(foreign)?;
    patch(file, member.data_start().expect("an opened member knows its start"), header)?;
    patch(file, member.header_start() + 14, &checksum.to_le_bytes())?;
    patch(file, member.central_header_start() + 16, &checksum.to_le_bytes())
}

/// Bytes to deflate between two looks at the progress hook.
const STEP: usize = 256 << 10;

/// Writes to an archive, and fails soon after the caller has asked to stop.
struct Watched {
    zip: ZipWriter<Quiet>,
    progress: ReadOptions,
    unreported: usize,
}

impl Write for Watched {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::error::ErrorKind;
    use crate::base::options::WriteOptions;

    #[test]
    fn deflating_stops_when_the_caller_asks() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.npz");
        let values = vec![0u8; 2 * STEP];
        let columns = Annotations::new(values.len());
        let batch = RecordsView::new(&values, &[values.len()], &columns).unwrap();
        let setup = Setup {
            scratch: None,
            path: &path,
            schema: &batch.schema,
            first: &columns,
            classes: None,
            options: &WriteOptions::new().compress(true),
            root: "",
            group_of: |name, _| name,
            threads: None,
            progress: &ReadOptions::new().on_progress(|_, _| false),
        };
        let mut encoder = begin(File::create(&path).unwrap(), &setup).unwrap();
        encoder.write(&batch).unwrap();
        assert_eq!(encoder.finish(&columns).unwrap_err().kind(), ErrorKind::Interrupted);
    }
}
