//! NumPy's `.npz`: a zip archive with one `.npy` member for each [named array](crate::format::kit::layout).

use std::fs::File;
use std::io::{BufWriter, Seek, Write};

use crc32fast::Hasher;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::npy::{Description, header, header_of};
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::base::temporary::Temporary;
use crate::format::kit::container::{Container, Item};
use crate::format::kit::foreign::foreign;
use crate::format::kit::layout::{DATA, SmallArray, arrays_of};
use crate::format::*;
use crate::records::{Columns, RecordsView, Schema};
use crate::source::{Reader, Region, archive};

pub fn detect(probe: &Probe) -> Match {
    let head = probe.head;
    let first_name =
        head.get(26..28).and_then(|len| head.get(30..30 + usize::from(le::<u16>(len, 0))));
    let of_arrays = first_name.is_some_and(|name| name.ends_with(b".npy"));
    Match::sure_if(archive::is_zip(head) && (of_arrays || probe.extension == "npz"))
}

struct Npz {
    archive: Region,
    names: Vec<String>,
    members: Vec<archive::Member>,
    limits: Limits,
}

impl Container for Npz {
    fn names(&self) -> &[String] {
        &self.names
    }

    fn open(&self, index: usize) -> Result<Item> {
        let mut member = self.members[index].open(&self.archive)?;
        Description::read(&mut member, &self.limits)?.item(member, &self.limits)
    }
}

pub fn open(reader: &mut Reader, context: &Context) -> Result<Box<dyn Container>> {
    header_bytes(reader, 1, context)?;
    let archive = reader.rest()?;
    let (names, members) = archive::members(&archive)?
        .into_iter()
        .filter_map(|(name, member)| Some((name.strip_suffix(".npy")?.to_owned(), member)))
        .unzip();
    Ok(Box::new(Npz { archive, names, members, limits: context.options.limits }))
}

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
    spool: Option<(Temporary, File)>,
    schema: Schema,
    values: usize,
    checksum: Hasher,
    path: std::path::PathBuf,
}

fn start_member(zip: &mut ZipWriter<Quiet>, name: &str, compress: bool) -> Result<()> {
    let method = if compress { CompressionMethod::DEFLATE } else { CompressionMethod::STORE };
    let options = SimpleFileOptions::default().last_modified_time(zip::DateTime::default());
    zip.start_file(format!("{name}.npy"), options.compression_method(method).large_file(true))
        .map_err(foreign)
}

pub fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    let (schema, compress) = (setup.schema.clone(), setup.options.compress);
    let mut zip = ZipWriter::new(Quiet(BufWriter::new(file), false));
    start_member(&mut zip, DATA, compress)?;
    let spool = compress.then(|| Temporary::spool(setup.path.parent())).transpose()?;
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
            Some((_, spool)) => Ok(spool.write_all(batch.bytes)?),
            None => Ok(self.zip.write_all(batch.bytes)?),
        }
    }

    fn finish(mut self: Box<Self>, all: &Columns) -> Result<()> {
        let header = header(self.schema.dtype, &self.schema.array_shape(all.len, self.values));
        if let Some((_, spool)) = &mut self.spool {
            self.zip.write_all(&header)?;
            spool.rewind()?;
            std::io::copy(&mut std::io::BufReader::with_capacity(1 << 20, spool), &mut self.zip)?;
        }
        for (name, array) in arrays_of(all) {
            start_member(&mut self.zip, name, self.spool.is_some())?;
            write_array(&mut self.zip, &array)?;
        }
        let mut file = self.zip.finish().map_err(foreign)?.0;
        file.flush()?;
        if self.spool.is_none() {
            let mut written = zip::ZipArchive::new(File::open(&self.path)?).map_err(foreign)?;
            let member = written.by_index_raw(0).map_err(foreign)?;
            let mut checksum = Hasher::new();
            checksum.update(&header);
            checksum.combine(&self.checksum);
            let checksum = checksum.finalize().to_le_bytes();
            patch(
                &mut file,
                member.data_start().expect("an opened member knows its start"),
                &header,
            )?;
            patch(&mut file, member.header_start() + 14, &checksum)?;
            patch(&mut file, member.central_header_start() + 16, &checksum)?;
        }
        Ok(())
    }
}
