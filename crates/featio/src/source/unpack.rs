//! Replacing the archives of a listing by their members, as if they were folders.

use std::sync::Arc;

use super::walk::{is_hidden, join};
use super::{Disk, Entry, Listing, Origin, Region, archive, split_extension, tar};
use crate::base::error::{ErrorKind, Result};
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
type Member = (String, Option<(Origin, u64)>);

/// The members of the archive in `region`, which is all of `disk`.
fn members_of(region: &Region, disk: &Arc<Disk>, extension: &str) -> Result<Vec<Member>> {
    let head = region.slice(0, 512).read()?;
    let is_named_tar = is_archive_extension(extension) && !extension.eq_ignore_ascii_case("zip");
    if archive::is_zip(&head) || !(tar::is_tar(&head) || is_named_tar) {
        let of_zip = |(name, member): (String, archive::Member)| {
            let size = member.size;
            let file = (!name.ends_with('/'))
                .then(|| (Origin::Member(disk.clone(), region.len(), member), size));
            (name, file)
        };
        return Ok(archive::members(region)?.into_iter().map(of_zip).collect());
    }
    let of_tar = |(name, member)| match member {
        tar::Member::File { start, size } => {
            (name, Some((Origin::Slice(disk.clone(), region.len(), start), size)))
        }
        tar::Member::Unreadable(error) => (name, Some((Origin::Unreadable(error), 0))),
        tar::Member::Folder | tar::Member::Link(_) => (name + "/", None),
    };
    Ok(tar::members(region)?.into_iter().map(of_tar).collect())
}

/// The names of an archive's members, or none if it cannot be listed.
pub fn member_names(region: &Region) -> Vec<String> {
    let of_zip =
        archive::members(region).map(|all| all.into_iter().map(|(name, _)| name).collect());
    let of_tar =
        |_| tar::members(region).map(|all| all.into_iter().map(|(name, _)| name).collect());
    of_zip.or_else(of_tar).unwrap_or_default()
}

impl Entry {
    /// This archive's members, in the archive's own order.
    fn members(&self, options: &ReadOptions) -> Result<Vec<Member>> {
        options.limits.check_nesting(self.depth + 1)?;
        self.keep();
        let region = self.open(&options.limits)?.rest_with_progress(options)?;
        let disk = match &self.origin {
            Origin::Loaded(disk, loaded) if loaded.len() == region.len() => disk.clone(),
            _ => region.to_disk()?,
        };
        members_of(&region, &disk, self.extension())
    }

    /// The member of this entry's archive that `path` leads to, from this entry's folder or from
    /// any folder above it.
    pub(super) fn fellow_member(&self, path: &str) -> Result<Option<Self>> {
        let (Origin::Member(disk, size, _) | Origin::Slice(disk, size, _)) = &self.origin else {
            return Ok(None);
        };
        let leads_here = |name: &str| {
            let folder =
                name.trim_start_matches("./").strip_suffix(path.trim_start_matches("./"))?;
            let is_above = folder.is_empty()
                || (folder.ends_with('/') && self.shown.contains(&format!("/{folder}")));
            is_above.then_some(folder.len())
        };
        let members = members_of(&Region::open(disk, *size)?, disk, "")?;
        let found =
            members.into_iter().filter_map(|(name, file)| Some((leads_here(&name)?, file?)));
        let nearest = found.max_by_key(|(folder, _)| *folder);
        Ok(nearest.map(|(_, (origin, size))| Self { origin, size, ..self.clone() }))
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
        while let Some(entry) = waiting.pop() {
            if !is_archive(&entry) {
                self.entries.push(entry);
                continue;
            }
            options.report(0, 0)?;
            match entry.members(options).map_err(|error| error.in_file(&entry.shown)) {
                Ok(members)
                    if is_document(&Vec::from_iter(members.iter().map(|(name, _)| &**name))) =>
                {
                    self.entries.push(entry);
                }
                Ok(members) => {
                    // The members of the only input are named as if it were the folder that was given.
                    let is_root = is_alone && entry.explicit;
                    if is_root {
                        self.root = split_extension(&entry.name).0.into();
                    }
                    let folder = if is_root { "" } else { &entry.name };
                    waiting.extend(self.entries_of(members, &entry, folder).into_iter().rev());
                }
                // Going on would unpack every branch of a bomb as deep as the limit.
                Err(error) if matches!(error.kind(), ErrorKind::Limit | ErrorKind::Interrupted) => {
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
