//! Judging the files of a folder an extension at a time, so that few of them need to be opened.

use indexmap::IndexMap;

use super::detect::{Content, document, identify};
use crate::base::error::{Error, Result};
use crate::base::options::ReadOptions;
use crate::format::{Format, Match};
use crate::formats::{for_extension, to_read, usual};
use crate::source::{Entry, Reader, base_name, member_names};

/// Frames and videos often lie beside their features, in numbers that make probing them slow.
pub const MEDIA: &[&str] = &["jpg", "jpeg", "png", "bmp", "avi", "mp4", "mkv", "webm"];

pub enum Verdict {
    Data(&'static Format),
    /// They have a general form but show no data, as a README does.
    WithoutData,
    /// Pictures or videos.
    Media,
    Unknown(Error),
}

/// Groups entries by extension. Those without one, and READMEs, stand alone.
pub fn by_extension(entries: &[Entry]) -> Vec<(String, Vec<usize>)> {
    let mut groups: IndexMap<(String, Option<usize>), Vec<usize>> = IndexMap::new();
    // Neighbours nearly always share an extension, which saves hashing it for each of many files.
    let mut last = ("", 0);
    for (index, entry) in entries.iter().enumerate().filter(|(_, entry)| entry.broken().is_none()) {
        let base = base_name(&entry.name).as_bytes();
        let extension = entry.extension();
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
    let named_particular = named.filter(|format| format.family != general.family);
    let is_alone = entries.len() == 1;
    let mut likely = None;
    let mut otherwise = None;
    for entry in entries.filter(|entry| entry.explicit || !MEDIA.contains(&extension)) {
        options.report(0, 0)?;
        let is_trusted = entry.explicit && named_particular.is_none();
        let seen = entry.inspect(&options.limits, |reader| {
            Ok((look(reader, extension, options, is_trusted)?, reader.at_end()?))
        });
        let mut unknown = |error: Error| {
            otherwise.get_or_insert(Verdict::Unknown(error.in_file(&entry.shown)));
        };
        match seen {
            Ok((Content::Format(format, Match::Sure), _)) => return Ok(Verdict::Data(format)),
            // An empty file says nothing about its neighbours.
            Ok((Content::Format(format, Match::General), is_empty)) if is_alone || !is_empty => {
                return Ok(Verdict::Data(likely.unwrap_or(format)));
            }
            // Bare values may start like anything, and the user has said what they are.
            Ok((Content::Format(_, Match::Maybe), _)) if options.fallback.is_some() => {
                unknown(Error::unsupported("binary data of no format that featio knows"))
            }
            Ok((Content::Format(format, Match::Maybe | Match::Fits), _)) => {
                likely = likely.or(Some(format))
            }
            Ok((Content::Format(..), _)) => otherwise = Some(Verdict::WithoutData),
            Ok((Content::Archive, _)) => unknown(
                Error::unsupported("this is an archive")
                    .with_hint("give it the extension .zip or .tar"),
            ),
            Ok((Content::Unknown(error), _)) => unknown(error),
            Err(error) if entry.is_stream() || !error.is_about_one_file() => {
                return Err(error.in_file(&entry.shown));
            }
            // What cannot be opened may be data, so it must not vanish quietly.
            Err(_) => likely = likely.or(named).or(entry.is_named_compressed().then_some(general)),
        }
    }
    // The extension alone makes a damaged file an error, unless the user has said what such files are.
    let by_extension = named_particular.filter(|_| options.fallback.is_none());
    let unseen = if MEDIA.contains(&extension) { Verdict::Media } else { Verdict::WithoutData };
    Ok(likely.or(by_extension).map(Verdict::Data).or(otherwise).unwrap_or(unseen))
}
