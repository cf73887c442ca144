//! Choosing, among the files that the inputs hold, those that are data.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use crate::error::{Error, Result, Warning};
use crate::formats::{Content, Format, identify, text};
use crate::options::ReadOptions;
use crate::source::{Entry, Input, Listing, base_name, split_extension};
use crate::wording::{counted, listed};

/// Frames and videos often lie beside their features, in numbers that make probing them slow.
const MEDIA: &[&str] = &["jpg", "jpeg", "png", "bmp", "avi", "mp4", "mkv", "webm"];

#[derive(Clone)]
pub struct File {
    pub entry: Entry,
    pub format: &'static Format,
}

impl File {
    /// Files of one kind can form one array: a family of formats and, for C3D, a layer.
    pub fn kind(&self) -> (&'static str, Option<String>) {
        (self.format.family, self.format.is_blob().then(|| self.entry.extension().to_lowercase()))
    }
}

pub struct Chosen {
    pub files: Vec<File>,
    /// Files that are not data.
    pub passed_over: usize,
    pub listing: Listing,
}

enum Verdict {
    Data(&'static Format),
    /// Text that does not start with a row of numbers.
    Prose,
    Zip,
    Unknown(Error),
}

/// What the files of one extension are. One that is recognised speaks for all, so that a damaged
/// one is an error instead of being passed over.
fn judge(entries: &[&Entry], extension: &str, options: &ReadOptions) -> Result<Verdict> {
    let named = Format::for_extension(extension).filter(|format| format.readable());
    let named_binary = named.filter(|format| !format.is_text());
    let as_text = named.filter(|format| format.is_text()).unwrap_or_else(Format::txt);
    let (mut likely, mut otherwise) = (None, None);
    for entry in entries {
        options.report(0, 0)?;
        let seen = entry.inspect(&options.limits, |reader| {
            let content = identify(reader, extension)?;
            let taken = entry.explicit && named_binary.is_none();
            let numeric =
                matches!(content, Content::Text) && (taken || text::is_numeric(reader, options)?);
            // An empty file says nothing about its neighbours.
            Ok((content, numeric && (entries.len() == 1 || !reader.at_end()?)))
        });
        match seen {
            Ok((Content::Binary(format, true), _)) => return Ok(Verdict::Data(format)),
            Ok((Content::Binary(format, false), _)) => likely = likely.or(Some(format)),
            Ok((Content::Text, true)) => {
                return Ok(Verdict::Data(likely.unwrap_or(as_text)));
            }
            Ok((Content::Text, _)) => otherwise = Some(Verdict::Prose),
            Ok((Content::Zip, _)) if entry.explicit => return Ok(Verdict::Zip),
            Ok((Content::Zip, _)) => {}
            Ok((Content::Unknown(error), _)) => {
                otherwise.get_or_insert(Verdict::Unknown(error.in_file(&entry.shown)));
            }
            Err(error) if entry.is_stream() => return Err(error.in_file(&entry.shown)),
            // What cannot be opened may be data, so it must not vanish quietly.
            Err(_) => likely = likely.or(named).or(entry.is_gzipped().then_some(as_text)),
        }
    }
    Ok(likely.or(named_binary).map(Verdict::Data).or(otherwise).unwrap_or(Verdict::Prose))
}

fn filter(listing: &mut Listing, options: &ReadOptions) -> Result<()> {
    let mut keep = |option: &str, value: &str, wanted: &dyn Fn(&Entry) -> bool| {
        if !listing.entries.is_empty() && !listing.entries.iter().any(wanted) {
            let extensions: BTreeSet<_> = listing.entries.iter().map(Entry::extension).collect();
            return Err(Error::corrupt(format!("no file matches {option} {value}"))
                .with_hint(format!("the extensions present are: {}", listed(extensions, 20))));
        }
        listing.entries.retain(|entry| entry.broken().is_some() || wanted(entry));
        Ok(())
    };
    if let Some(pattern) = &options.glob {
        let glob = globset::GlobBuilder::new(pattern).case_insensitive(true).build();
        let glob = glob.map_err(Error::option)?.compile_matcher();
        keep("--glob", pattern, &|e| glob.is_match(&e.name) || glob.is_match(base_name(&e.name)))?;
    }
    if let Some(layer) = &options.layer {
        keep("--layer", layer, &|e| {
            e.extension().eq_ignore_ascii_case(layer.trim_start_matches('.'))
        })?;
    }
    Ok(())
}

/// Groups entries by extension. Those without one, and READMEs, stand alone.
fn groups(entries: &[Entry]) -> Vec<(String, Vec<usize>)> {
    let mut groups: IndexMap<(String, Option<usize>), Vec<usize>> = IndexMap::new();
    // Neighbours nearly always share an extension, which saves hashing it for each of many files.
    let mut last = ("", 0);
    for (index, entry) in entries.iter().enumerate().filter(|(_, entry)| entry.broken().is_none()) {
        let (base, extension) = (base_name(&entry.name).as_bytes(), entry.extension());
        let starts =
            |word: &str| base.get(..6).is_some_and(|b| b.eq_ignore_ascii_case(word.as_bytes()));
        let alone = extension.is_empty() || starts("readme") || starts("licens");
        if alone || extension != last.0 {
            let group = groups.entry((extension.to_lowercase(), alone.then_some(index)));
            last = (if alone { "" } else { extension }, group.index());
            group.or_default();
        }
        groups[last.1].push(index);
    }
    groups.into_iter().map(|((extension, _), members)| (extension, members)).collect()
}

pub fn choose(inputs: Vec<Input>, options: &ReadOptions) -> Result<Chosen> {
    let forced =
        options.format.as_deref().map(|name| Format::named(name, "read", Format::readable));
    let forced = forced.transpose()?;
    let mut listing = Listing::new(inputs, options)?;
    let is_npz = forced.is_some_and(|format| format.name == "npz");
    // An archive may go by any name, and must be opened before the filters see its members.
    let is_unnamed_zip = |entry: &Entry| {
        let extension = entry.extension().to_lowercase();
        let probe = || entry.inspect(&options.limits, |reader| identify(reader, &extension));
        Format::for_extension(&extension).is_none() && matches!(probe(), Ok(Content::Zip))
    };
    listing.unpack(options, |entry| match entry.extension().eq_ignore_ascii_case("zip") {
        named if entry.explicit => !is_npz && (named || is_unnamed_zip(entry)),
        named => named,
    })?;
    filter(&mut listing, options)?;
    listing.make_names_unique();

    let verdict = |(extension, members): (String, Vec<usize>)| {
        let media = MEDIA.contains(&&*extension);
        let entries = members.iter().map(|&index| &listing.entries[index]);
        let entries: Vec<_> = entries.filter(|entry| entry.explicit || !media).collect();
        Ok((judge(&entries, &extension, options)?, extension, members))
    };
    let verdicts = groups(&listing.entries).into_iter().map(verdict).collect::<Result<Vec<_>>>()?;
    let mut formats: Vec<Option<&'static Format>> = vec![None; listing.entries.len()];
    let is_data = |verdict: &Verdict| match (verdict, forced) {
        (Verdict::Data(found), Some(forced)) => found.family == forced.family,
        (verdict, _) => matches!(verdict, Verdict::Data(_)),
    };
    let found_any = verdicts.iter().any(|(verdict, ..)| is_data(verdict));
    let mut unknown = None;
    for (verdict, extension, members) in &verdicts {
        let named = Format::for_extension(extension).filter(|format| format.readable());
        let format = match verdict {
            _ if forced.is_some() => forced.filter(|_| is_data(verdict) || !found_any),
            Verdict::Data(format) => Some(*format),
            // Reading it will say what is wrong with it.
            Verdict::Prose if !found_any => named,
            _ => None,
        };
        for &index in members {
            let entry = &mut listing.entries[index];
            formats[index] = format.or(forced.filter(|_| entry.explicit));
            match verdict {
                _ if formats[index].is_some() => {}
                Verdict::Unknown(error) if entry.explicit => entry.fail(error.clone()),
                Verdict::Unknown(error) => unknown = unknown.or(Some(error)),
                Verdict::Zip if entry.explicit => entry.fail(
                    Error::unsupported("this is a zip archive")
                        .with_hint("give it the extension .zip"),
                ),
                _ if entry.explicit => formats[index] = Some(Format::txt()),
                _ => {}
            }
        }
    }

    let placeholder = formats.iter().flatten().next().copied().unwrap_or_else(Format::txt);
    let all = listing.entries.len();
    let as_file = |(entry, format): (Entry, Option<&'static Format>)| {
        Some(File { format: format.or(entry.broken().map(|_| placeholder))?, entry })
    };
    let files: Vec<_> = listing.entries.drain(..).zip(formats).filter_map(as_file).collect();
    if files.is_empty() {
        let error = Error::corrupt(format!("no data among {}", counted(all, "file")));
        let error = error.with_hint("`featio formats` lists what can be read");
        return Err(unknown.filter(|_| all == 1).cloned().unwrap_or(error.in_file(&listing.first)));
    }
    Ok(Chosen { passed_over: all - files.len(), files, listing })
}

/// The index and count in a name such as `part-3-of-8.npz`.
pub fn part_of(name: &str) -> Option<(u64, u64)> {
    let (index, count) =
        base_name(split_extension(name).0).strip_prefix("part-")?.split_once("-of-")?;
    Some((index.parse().ok()?, count.parse().ok()?))
}

impl Chosen {
    pub fn note(&self) -> Option<Warning> {
        let files = || counted(self.passed_over, "file");
        (self.passed_over > 0)
            .then(|| Warning::note(format!("passed over {} with no data", files())))
    }

    /// The files of each kind. Those that could not be listed belong to none.
    pub fn kinds(&self) -> IndexMap<(&'static str, Option<String>), Vec<usize>> {
        let mut kinds: IndexMap<_, Vec<usize>> = IndexMap::new();
        for (index, file) in
            self.files.iter().enumerate().filter(|(_, f)| f.entry.broken().is_none())
        {
            kinds.entry(file.kind()).or_default().push(index);
        }
        kinds
    }

    pub fn require_one_kind(&self) -> Result<()> {
        let (first, extension) = (self.files[0].format, self.files[0].entry.extension());
        if self
            .files
            .iter()
            .all(|file| std::ptr::eq(file.format, first) && file.entry.extension() == extension)
        {
            return Ok(());
        }
        let kinds = self.kinds();
        if kinds.len() < 2 {
            return Ok(());
        }
        let describe = |((family, layer), files): (&(&str, Option<String>), &Vec<usize>)| {
            format!("{} ({})", layer.as_deref().unwrap_or(family), counted(files.len(), "file"))
        };
        let extension = self.files[kinds[0][0]].entry.extension();
        let (what, option) = match kinds.keys().all(|(_, layer)| layer.is_some()) {
            true => ("layers", format!("--layer {extension}")),
            false => ("kinds of file", format!("--glob '*.{extension}'")),
        };
        let found = listed(kinds.iter().map(describe), 20);
        Err(Error::corrupt(format!("several {what} cannot form one array: {found}"))
            .in_file(&self.listing.first)
            .with_hint(format!("pick one, as in {option}")))
    }

    /// Fails if a folder of `part-I-of-N` files is not one whole set.
    pub fn require_all_parts(&self) -> Result<()> {
        let mut sets: BTreeMap<&str, BTreeMap<u64, BTreeSet<u64>>> = BTreeMap::new();
        for entry in self.files.iter().map(|file| &file.entry).filter(|entry| !entry.explicit) {
            if let Some((index, count)) = part_of(&entry.name) {
                let folder = entry.shown.rsplit_once('/').map_or("", |(folder, _)| folder);
                sets.entry(folder).or_default().entry(count).or_default().insert(index);
            }
        }
        for (folder, runs) in sets {
            if runs.len() > 1 {
                let counts = listed(runs.keys(), 8);
                return Err(Error::corrupt(format!(
                    "holds parts of different splits, into {counts}"
                ))
                .in_file(folder)
                .with_hint("remove the parts of all but one"));
            }
            for (count, present) in runs {
                let missing = (0..count).filter(|index| !present.contains(index));
                let names =
                    listed(missing.take(1 << 16).map(|i| format!("part-{i}-of-{count}")), 20);
                if !names.is_empty() {
                    return Err(Error::corrupt(format!("missing {names}"))
                        .in_file(folder)
                        .with_hint("run those shards again; finished ones are skipped"));
                }
            }
        }
        Ok(())
    }
}
