//! Archives that were split into parts, none of which can be opened by itself.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::base::error::{Error, Result};
use crate::base::paths::without_compression;
use crate::source::{Entry, Reader, base_name, is_archive_extension, split_extension};

/// A name as one word for a shell.
fn for_shell(name: &str) -> String {
    format!("'{}'", name.replace('\'', "'\\''"))
}

fn in_zip_parts(whole: &str) -> Error {
    Error::unsupported("this is one part of a split zip archive")
        .with_hint(format!("join the parts with: zip -s 0 {} -O joined.zip", for_shell(whole)))
}

/// The error for the last part of what `zip -s` leaves, whose end record has the number of its part.
pub fn last_zip_part(reader: &mut Reader, shown: &str) -> Result<Option<Error>> {
    const END_RECORD: usize = 22;
    let start = reader.size().and_then(|size| (size as usize).checked_sub(END_RECORD));
    let Some(start) = start.filter(|_| !reader.is_stream()) else { return Ok(None) };
    // Some writers of zip64 fill the field with ones.
    let is_part = matches!(reader.peek_at(start, 6)?, [b'P', b'K', 5, 6, number @ ..] if number != [0, 0] && number != [0xff, 0xff]);
    Ok(is_part.then(|| in_zip_parts(shown)))
}

/// The name of the archive that a name such as `a.tar.gz.00`, `a.zip.001`, `a.tar.ab` or
/// `a.tar.part2` is a part of.
fn whole_of(name: &str) -> Option<&str> {
    let (whole, suffix) = name.rsplit_once('.')?;
    let counts = match suffix.as_bytes() {
        [b'a'..=b'f', b'a'..=b'z'] | [b'p', b'a', b'r', b't', _, ..] => !suffix.contains('/'),
        digits => digits.len() > 1 && digits.iter().all(u8::is_ascii_digit),
    };
    let is_packed = || {
        let extension = split_extension(whole).1;
        is_archive_extension(extension) || extension == "7z" || without_compression(whole) != whole
    };
    (counts && is_packed()).then_some(whole)
}

/// The stem of a name such as `a.z01`.
fn zip_stem_of(name: &str) -> Option<&str> {
    let (stem, number) = name.rsplit_once(".z")?;
    (number.len() > 1 && number.bytes().all(|byte| byte.is_ascii_digit())).then_some(stem)
}

/// The parts of one archive.
#[derive(Clone, Default)]
struct Parts {
    count: usize,
    /// The shell's patterns for their suffixes, those for short ones first, so that 9 precedes 10.
    patterns: BTreeSet<(usize, String)>,
}

impl Parts {
    fn add(&mut self, name: &str) {
        let suffix = name.rsplit('.').next().unwrap_or_default();
        let (word, number) = suffix.split_at(if suffix.starts_with("part") { 4 } else { 0 });
        let any = |letter: char| if letter.is_ascii_digit() { "[0-9]" } else { "?" };
        self.patterns.insert((
            suffix.len(),
            format!("{word}{}", String::from_iter(number.chars().map(any))),
        ));
        self.count += 1;
    }

    /// Those on disk, beside a file that the user named.
    fn beside(entry: &Entry, whole: &str) -> Option<Self> {
        let folder = entry.plain_path().filter(|_| entry.explicit)?.parent()?.join(".");
        let names =
            folder.read_dir().ok()?.flatten().filter_map(|own| own.file_name().into_string().ok());
        let mut parts = Self::default();
        names
            .filter(|name| whole_of(name) == Some(base_name(whole)))
            .for_each(|name| parts.add(&name));
        Some(parts)
    }

    fn error(&self, whole: &str) -> Error {
        let whole = for_shell(whole);
        let patterns =
            String::from_iter(self.patterns.iter().map(|(_, own)| format!("{whole}.{own} ")));
        Error::unsupported("this is one part of a split archive")
            .with_hint(format!("join the parts with: cat {patterns}> {whole}"))
    }
}

/// Makes each part fail with the way to join them. Parts whose whole is there too are left out.
pub fn settle_parts(entries: &mut Vec<Entry>) {
    let is_part = |entry: &Entry| whole_of(&entry.name).or(zip_stem_of(&entry.name)).is_some();
    if !entries.iter().any(is_part) {
        return;
    }
    let names: HashSet<_> = entries.iter().map(|entry| entry.name.clone()).collect();
    let mut listed: HashMap<&str, Parts> = HashMap::new();
    for (name, whole) in names.iter().filter_map(|name| Some((name, whole_of(name)?))) {
        listed.entry(whole).or_default().add(name);
    }
    entries.retain(|entry| {
        entry.explicit || !whole_of(&entry.name).is_some_and(|whole| names.contains(whole))
    });
    for entry in entries {
        let parts = whole_of(&entry.name)
            .and_then(|whole| Parts::beside(entry, whole).or(listed.get(whole).cloned()));
        let error = if let Some(parts) = parts.filter(|parts| parts.count > 1) {
            parts.error(whole_of(&entry.shown).unwrap_or(&entry.shown))
        } else if let Some(stem) = zip_stem_of(&entry.shown)
            && entry.plain_path().is_some_and(|path| path.with_extension("zip").is_file())
        {
            in_zip_parts(&format!("{stem}.zip"))
        } else {
            continue;
        };
        entry.fail(error);
    }
}
