//! Judging the files of a folder an extension at a time, so that few of them need to be opened.

use indexmap::IndexMap;

use super::detect::{Content, document, identify, is_text, no_known_format};
use super::signs::{self, Numbers, Signs};
use crate::base::error::{Error, Result};
use crate::base::options::ReadOptions;
use crate::format::{Format, Match, Standing};
use crate::formats::{for_extension, to_read, usual};
use crate::source::{Entry, Reader, base_name, member_names};

/// Frames and videos often lie beside their features, in numbers that make probing them slow.
pub const MEDIA: &[&str] = &["jpg", "jpeg", "png", "bmp", "avi", "mp4", "mkv", "webm"];

pub enum Verdict {
    Data(&'static Format),
    /// They are text that does not start like a table, as a README does not.
    Text(Numbers),
    /// Pictures or videos.
    Media,
    Unknown(Error),
}

/// Whether a file is named like a README or a licence.
fn is_about_the_others(entry: &Entry) -> bool {
    let start = base_name(&entry.name).as_bytes().get(..6).unwrap_or_default();
    start.eq_ignore_ascii_case(b"readme") || start.eq_ignore_ascii_case(b"licens")
}

/// Groups entries by extension. Those without one, and READMEs, stand alone.
pub fn by_extension(entries: &[Entry]) -> Vec<(String, Vec<usize>)> {
    let mut groups: IndexMap<(String, Option<usize>), Vec<usize>> = IndexMap::new();
    // Neighbours nearly always share an extension, which saves hashing it for each of many files.
    let mut last = ("", 0);
    for (index, entry) in entries.iter().enumerate().filter(|(_, entry)| entry.broken().is_none()) {
        let extension = entry.extension();
        let alone = extension.is_empty() || is_about_the_others(entry);
        if alone || extension != last.0 {
            let group = groups.entry((extension.to_lowercase(), alone.then_some(index)));
            last = (if alone { "" } else { extension }, group.index());
            group.or_default();
        }
        groups[last.1].push(index);
    }
    groups.into_iter().map(|((extension, _), members)| (extension, members)).collect()
}

/// What one file holds. An archive that gets here was not opened as a folder.
fn look(
    reader: &mut Reader,
    extension: &str,
    options: &ReadOptions,
    is_trusted: bool,
) -> Result<Content> {
    let content = identify(reader, extension, options, is_trusted)?;
    if !matches!(content, Content::Archive) {
        return Ok(content);
    }
    let members = member_names(&reader.rest_with_progress(options)?, options);
    let names: Vec<&str> = members.iter().map(String::as_str).collect();
    Ok(document(&names).unwrap_or(content))
}

/// What the files of one extension are. One that is recognised speaks for all, so that a damaged
/// one is an error instead of being passed over.
pub fn judge<'a>(
    entries: impl ExactSizeIterator<Item = &'a Entry>,
    extension: &str,
    options: &ReadOptions,
) -> Result<Verdict> {
    let general = to_read(usual::TEXT)?;
    let named = for_extension(extension).filter(|format| format.readable());
    let named_particular = named.filter(|format| !is_text(format));
    // Bare values may start like anything, and the user has said what unmarked files are.
    let may_be_dump = options.fallback.is_some() && named.is_none();
    let mut has_named_file = false;
    let is_alone = entries.len() == 1;
    let (mut likely, mut unknown, mut numbers) = (None, None, Numbers::Few);
    for entry in entries.filter(|entry| entry.explicit || !MEDIA.contains(&extension)) {
        options.report(0, 0)?;
        has_named_file |= entry.explicit;
        // Many a file that is named like a workbook is really text.
        let is_binding = |format: &Format| (format.standing)(&entry.name) == Standing::Data;
        let is_trusted =
            entry.explicit && !named_particular.is_some_and(is_binding) && !may_be_dump;
        let seen = entry.inspect(&options.limits, |reader| {
            let content = look(reader, extension, options, is_trusted)?;
            let is_general =
                matches!(content, Content::Format(_, found) if found <= Match::General);
            Ok((content, Signs::of(if is_general { reader.peek(signs::HEAD)? } else { &[] })))
        });
        let mut set_unknown = |error: Error| {
            unknown.get_or_insert(Verdict::Unknown(error.in_file(&entry.shown)));
        };
        let is_dump = |found, signs: Signs| match found {
            Match::Maybe | Match::Fits => true,
            Match::General => !signs.has_gaps,
            _ if entry.explicit => true,
            _ => !(signs.is_empty || is_about_the_others(entry) || signs.is_utf8 && signs.has_gaps),
        };
        match seen {
            Ok((Content::Format(format, Match::Sure), _)) => return Ok(Verdict::Data(format)),
            Ok((Content::Format(_, found), signs)) if may_be_dump && is_dump(found, signs) => {
                set_unknown(no_known_format());
            }
            // An empty file says nothing about its neighbours.
            Ok((Content::Format(format, Match::General), signs)) if is_alone || !signs.is_empty => {
                return Ok(Verdict::Data(likely.unwrap_or(format)));
            }
            Ok((Content::Format(format, Match::Maybe | Match::Fits), _)) => {
                likely = likely.or(Some(format))
            }
            Ok((Content::Format(..), _)) if is_about_the_others(entry) => {}
            Ok((Content::Format(..), signs))
                if entry.explicit || signs.is_utf8 || signs.has_gaps =>
            {
                numbers = numbers.max(signs.numbers);
            }
            Ok((Content::Format(..), _)) => set_unknown(no_known_format()),
            Ok((Content::Archive, _)) => set_unknown(
                Error::unsupported("this is an archive")
                    .with_hint("give it the extension .zip or .tar"),
            ),
            // Reading it gives the error, which must not be passed over where data was expected.
            Ok((Content::StandIn(error), _)) => {
                likely = likely.or(named);
                set_unknown(error);
            }
            Ok((Content::Foreign(error), _)) if is_alone && entry.explicit => {
                return Ok(Verdict::Unknown(error.in_file(&entry.shown)));
            }
            Ok((Content::Unknown(error) | Content::Foreign(error), _)) => set_unknown(error),
            Err(error) if entry.is_stream() || !error.is_about_one_file() => {
                return Err(error.in_file(&entry.shown));
            }
            // What cannot be opened may be data, so it must not vanish quietly.
            Err(error) => {
                likely = likely.or(named).or(entry.is_named_compressed().then_some(general));
                set_unknown(error);
            }
        }
    }
    // The extension alone makes a damaged file an error, unless the user has said what such files are.
    let by_extension = named_particular.filter(|_| options.fallback.is_none());
    let otherwise = if MEDIA.contains(&extension) && !has_named_file {
        Verdict::Media
    } else {
        Verdict::Text(numbers)
    };
    Ok(likely.or(by_extension).map(Verdict::Data).or(unknown).unwrap_or(otherwise))
}
