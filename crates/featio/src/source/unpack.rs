//! Replacing the archives of a listing by their members, as if they were folders.

use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use super::archive_bytes::{ArchiveBytes, LatestArchives};
use super::reader::{HELD, Reader, Stream};
use super::walk::{is_hidden, join};
use super::{Entry, Listing, Origin, Region, Spool, archive, split_extension, tar};
use crate::base::error::{ErrorKind, Result};
use crate::base::memory::{FOR_A_FILE, require_room_to_grow};
use crate::base::names::NameDecoder;
use crate::base::options::ReadOptions;
use crate::base::wording::natural_paths;

/// Whether a file that starts so is an archive that can be opened.
pub fn is_archive(head: &[u8]) -> bool {
    archive::is_zip(head) || tar::is_tar(head)
}

/// Whether an extension says that a file is such an archive.
pub fn is_archive_extension(extension: &str) -> bool {
    ["zip", "tar", "tgz", "tbz", "tbz2", "txz", "tzst"]
        .iter()
        .any(|own| own.eq_ignore_ascii_case(extension))
}

/// A file of an archive with its size, or else a folder, whose name ends in a slash.
pub(super) type Member = (String, Option<(Origin, u64)>);

/// A stream that keeps what is read of it. It seeks only forwards, by reading.
struct Keeping<'a> {
    stream: BufReader<Stream>,
    kept: BufWriter<Spool>,
    position: u64,
    options: &'a ReadOptions,
}

impl Read for Keeping<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(into)?;
        self.kept.write_all(&into[..count])?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Keeping<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let SeekFrom::Current(ahead @ 0..) = to else {
            return Err(io::ErrorKind::Unsupported.into());
        };
        let end = self.position.saturating_add(ahead as u64);
        while self.position < end {
            let step = (end - self.position).min(1 << 20);
            match io::copy(&mut self.stream.by_ref().take(step), &mut self.kept)? {
                0 => break,
                count => self.position += count,
            }
            self.options.report(0, 0).map_err(io::Error::other)?;
        }
        Ok(end)
    }
}

/// A tar's bytes and index. A compressed one is listed as it is unpacked, so that a header that is
/// over a limit ends the unpacking too.
fn read_tar(mut reader: Reader, options: &ReadOptions) -> Result<(Region, tar::Index)> {
    if !reader.is_stream() {
        let region = reader.rest()?;
        let index = tar::Index::read(BufReader::with_capacity(512, region.reader()), options)?;
        return Ok((region, index));
    }
    let mut keeping = Keeping {
        stream: BufReader::with_capacity(1 << 18, reader.into_stream()),
        kept: BufWriter::with_capacity(1 << 18, Spool::in_memory_up_to(HELD)),
        position: 0,
        options,
    };
    let index = tar::Index::read(&mut keeping, options)?;
    Ok((keeping.kept.into_inner().map_err(|error| error.into_error())?.into_region(), index))
}

/// The members of an archive, in its own order. `place` says where their bytes will be read from.
pub(super) fn members_of(
    mut reader: Reader,
    extension: &str,
    names: &NameDecoder,
    options: &ReadOptions,
    place: impl FnOnce(Region) -> Arc<ArchiveBytes>,
) -> Result<Vec<Member>> {
    let head = reader.peek(512)?;
    let is_named_tar = is_archive_extension(extension) && !extension.eq_ignore_ascii_case("zip");
    if archive::is_zip(head) || !(tar::is_tar(head) || is_named_tar) {
        let region = reader.rest_with_progress(options)?;
        let members = archive::members(&region, names)?;
        let bytes = place(region);
        let of_zip = |(name, member): (String, archive::Member)| {
            let size = member.size;
            let file = (!name.ends_with('/')).then(|| (Origin::InZip(bytes.clone(), member), size));
            (name, file)
        };
        return Ok(members.into_iter().map(of_zip).collect());
    }
    let (region, index) = read_tar(reader, options)?;
    let members = index.members(&region, names)?;
    let bytes = place(region);
    let of_tar = |(name, member)| match member {
        tar::Member::File { start, size } => {
            (name, Some((Origin::InTar(bytes.clone(), start), size)))
        }
        tar::Member::Sparse(file) => {
            let size = file.size;
            (name, Some((Origin::SparseInTar(bytes.clone(), file), size)))
        }
        tar::Member::Unreadable(error) => (name, Some((Origin::Unreadable(error), 0))),
        tar::Member::Folder | tar::Member::Link(_) => (name + "/", None),
    };
    Ok(members.into_iter().map(of_tar).collect())
}

/// The names of an archive's members, or none if it cannot be listed.
pub fn member_names(region: &Region, options: &ReadOptions) -> Vec<String> {
    fn names_of<T>(members: Vec<(String, T)>) -> Vec<String> {
        members.into_iter().map(|(name, _)| name).collect()
    }
    let names = NameDecoder::default();
    let of_tar =
        |_| read_tar(region.clone().into(), options)?.1.members(region, &names).map(names_of);
    archive::members(region, &names).map(names_of).or_else(of_tar).unwrap_or_default()
}

impl Entry {
    /// The size of a file on disk. A stream's is unknown, so it may be any.
    fn stored_size(&mut self) -> u64 {
        self.measure();
        if self.is_stream() { u64::MAX } else { self.size }
    }

    fn members(
        &self,
        names: &NameDecoder,
        latest: &Arc<LatestArchives>,
        options: &ReadOptions,
    ) -> Result<Vec<Member>> {
        options.limits.check_nesting(self.depth + 1)?;
        self.keep();
        latest.make_room();
        let place = |region| ArchiveBytes::new(self, region, latest);
        members_of(self.open(&options.limits)?, self.extension(), names, options, place)
    }
}

impl Listing {
    /// Replaces each entry that `is_archive` picks by its members. One whose members show that it
    /// `is_document` stays as it is.
    pub fn unpack(
        &mut self,
        options: &ReadOptions,
        is_archive: impl Fn(&Entry) -> bool,
        is_document: impl Fn(&[&str]) -> bool,
    ) -> Result<()> {
        let is_archive = |entry: &Entry| entry.broken().is_none() && is_archive(entry);
        let Some(first) = self.entries.iter().position(is_archive) else { return Ok(()) };
        let is_alone = matches!(&self.entries[..], [entry] if entry.explicit);
        let mut waiting = self.entries.split_off(first);
        waiting.reverse();
        let latest = LatestArchives::new(options);
        // The size of the outermost archive that is being opened, and of all members found in it.
        let (mut stored, mut promised) = (0, 0u64);
        while let Some(mut entry) = waiting.pop() {
            if !is_archive(&entry) {
                self.entries.push(entry);
                continue;
            }
            options.report(0, 0)?;
            if !entry.is_member() {
                (stored, promised) = (entry.stored_size(), 0);
            }
            self.other_inputs.extend(entry.plain_path().map(Into::into));
            let names = NameDecoder::new(options);
            match entry
                .members(&names, &latest, options)
                .map_err(|error| error.in_file(&entry.shown))
            {
                Ok(members)
                    if is_document(&Vec::from_iter(members.iter().map(|(name, _)| &**name))) =>
                {
                    self.entries.push(entry);
                }
                Ok(members) => {
                    let listed = (self.entries.len() + waiting.len()) * FOR_A_FILE;
                    require_room_to_grow(listed, listed + members.len() * FOR_A_FILE)?;
                    let sizes = members.iter().filter_map(|(_, file)| Some(file.as_ref()?.1));
                    promised = sizes.fold(promised, u64::saturating_add);
                    let allowed = options.limits.check_expansion(promised, stored);
                    allowed.map_err(|error| error.in_file(&entry.shown))?;
                    self.warnings.extend(names.warning().map(|own| own.in_file(&entry.shown)));
                    // The members of the only input are named as if it were the folder that was given.
                    let is_root = is_alone && entry.explicit;
                    if is_root {
                        self.root = split_extension(&entry.name).0.into();
                    }
                    let folder = if is_root { "" } else { &entry.name };
                    waiting.extend(self.entries_of(members, &entry, folder).into_iter().rev());
                }
                // Going on would unpack every branch of a bomb as deep as the limit.
                Err(error) if error.kind() == ErrorKind::Limit || !error.is_about_one_file() => {
                    return Err(error);
                }
                Err(error) => self.entries.push(Entry { origin: Origin::Broken(error), ..entry }),
            }
        }
        Ok(())
    }

    /// An archive's files in the order of a folder's, named below `folder`.
    fn entries_of(
        &mut self,
        mut members: Vec<Member>,
        archive: &Entry,
        folder: &str,
    ) -> Vec<Entry> {
        for (name, file) in &mut members {
            let parts: Vec<_> =
                name.split('/').filter(|part| !matches!(*part, "" | "." | "..")).collect();
            *name = parts.join("/") + if file.is_none() && !parts.is_empty() { "/" } else { "" };
        }
        members.retain(|(name, _)| !name.is_empty() && !name.split('/').any(is_hidden));
        members.sort_by(|(a, _), (b, _)| natural_paths(a, b));
        let depth = archive.depth + 1;
        let mut entries = Vec::with_capacity(members.len());
        let mut members = members.into_iter().peekable();
        while let Some((name, file)) = members.next() {
            let shown = join(&archive.shown, name.trim_end_matches('/'));
            if let Some((origin, size)) = file {
                entries.push(Entry {
                    shown,
                    name: join(folder, &name),
                    size,
                    explicit: false,
                    depth,
                    origin,
                });
            } else if !members.peek().is_some_and(|(next, _)| next.starts_with(&name)) {
                self.leaves.push(shown);
            }
        }
        entries
    }
}
