//! Telling what a file holds. Content decides, and the extension breaks ties.

use super::foreign;
use crate::base::error::{Error, Place, Result};
use crate::base::options::ReadOptions;
use crate::format::{Format, Match, Probe};
use crate::formats::{for_extension, formats, usual};
use crate::source::{Reader, is_archive};

pub enum Content {
    Format(&'static Format, Match),
    /// An archive that no format knows by its first bytes.
    Archive,
    /// A pointer or a web page in place of the data.
    StandIn(Error),
    /// Another program's file, whatever its extension says.
    Foreign(Error),
    /// Nothing that featio reads, and why.
    Unknown(Error),
}

/// What an archive with these members is, if it is one document instead of a folder.
pub fn document(members: &[&str]) -> Option<Content> {
    let claims = |format: &&Format| format.claims_zip.is_some_and(|claims| claims(members));
    if let Some(format) = formats().iter().find(claims) {
        return Some(Content::Format(format, Match::Sure));
    }
    foreign::document(members).map(Content::Unknown)
}

/// What a file is that can be recognised but not read as it stands.
fn explained(probe: &Probe) -> Option<Error> {
    foreign::known(probe).or_else(|| formats().iter().find_map(|format| (format.explain)(probe)))
}

/// Whether a file that only starts like a format is better explained as something else. A stream
/// of unknown size may yet prove whole, and an extension says what the file was meant to be.
fn is_lookalike(probe: &Probe, format: &Format) -> bool {
    let is_named =
        for_extension(probe.extension).is_some_and(|named| named.family == format.family);
    probe.size.is_some() && !is_named && explained(probe).is_some()
}

pub fn no_known_format() -> Error {
    Error::unsupported("binary data of no format that featio knows").with_hint(
        "name the format with --from, such as [--from raw-f32] for bare values; \
         `featio formats` lists them",
    )
}

fn unknown(probe: &Probe) -> Content {
    if let Some(error) = foreign::known(probe) {
        return Content::Foreign(error);
    }
    match (explained(probe), foreign::common(probe.head)) {
        (None, Some(error)) if probe.options.fallback.is_none() => Content::Foreign(error),
        (explained, _) => {
            Content::Unknown(explained.unwrap_or_else(no_known_format).at(Place::byte(0)))
        }
    }
}

/// Whether a format is one of the general forms of text.
pub fn is_text(format: &Format) -> bool {
    for_extension(usual::TEXT).is_some_and(|text| text.family == format.family)
}

/// Whether a match is too weak to overrule an extension that names another format. A file that is
/// cut short may well fit a layout without a signature, and a few bytes may spell a number, or
/// sizes that account for them.
fn yields_to_name(probe: &Probe, found: Match, named: &Format) -> bool {
    match found {
        Match::Sure => probe.head.len() < 64 && (named.detect)(probe) == Match::Maybe,
        Match::Maybe | Match::Fits => true,
        Match::General => probe.head.len() < 16 && !probe.head.contains(&b'\n'),
        Match::No | Match::WithoutData => false,
    }
}

/// The best match. A format that would ignore one of the user's options yields to any that heeds
/// them all, so that a file which is read with the options for text stays text.
fn best(probe: &Probe) -> Option<(&'static Format, Match)> {
    let named = for_extension(probe.extension).filter(|format| format.readable());
    let given = probe.options.given_for_some_formats();
    let rank = |&(format, found): &(&Format, Match)| {
        let takes_all = given.iter().all(|&option| format.takes_option(option));
        let of_family = named.is_some_and(|named| named.family == format.family);
        (found >= Match::General && takes_all, found, of_family)
    };
    let binary = named.filter(|named| !is_text(named));
    let is_overruled = |format: &Format, found| {
        binary.is_some_and(|named| {
            named.family != format.family && yields_to_name(probe, found, named)
        })
    };
    let matches = formats().iter().map(|format| (format, (format.detect)(probe)));
    let matches = matches.filter(|&(format, found)| !is_overruled(format, found));
    // Of equals `max_by_key` takes the last, and the first row of the table is to win.
    let (format, found) = matches.rev().filter(|(_, found)| *found > Match::No).max_by_key(rank)?;
    // A general form says nothing about which member of its family a file is.
    let member = named.filter(|named| found <= Match::General && named.family == format.family);
    Some((member.unwrap_or(format), found))
}

fn probe<'a>(
    reader: &'a mut Reader,
    len: usize,
    extension: &'a str,
    options: &'a ReadOptions,
    is_trusted: bool,
) -> Result<Probe<'a>> {
    // A short stream learns its size by this first look.
    reader.peek(len)?;
    Ok(Probe { size: reader.size(), head: reader.peek(len)?, extension, options, is_trusted })
}

/// `extension` is in lower case. For `is_trusted`, see [`Probe`].
pub fn identify(
    reader: &mut Reader,
    extension: &str,
    options: &ReadOptions,
    is_trusted: bool,
) -> Result<Content> {
    let probe = probe(reader, Probe::HEAD, extension, options, is_trusted)?;
    if let Some(error) = foreign::stand_in(probe.head, extension, options) {
        return Ok(Content::StandIn(error));
    }
    Ok(match best(&probe) {
        Some((format, found)) if found > Match::Maybe => Content::Format(format, found),
        _ if is_archive(probe.head) => Content::Archive,
        Some((format, Match::Maybe)) if is_lookalike(&probe, format) => unknown(&probe),
        Some((format, found)) => Content::Format(format, found),
        None => unknown(&probe),
    })
}

/// The format of a file that was taken for `presumed` because of its neighbours: that one, unless
/// the file is surely of another family.
pub fn own_format(
    presumed: &'static Format,
    reader: &mut Reader,
    extension: &str,
    options: &ReadOptions,
) -> Result<&'static Format> {
    // Nearly every file is like its neighbours, which a short look shows.
    if (presumed.detect)(&probe(reader, foreign::HEAD, extension, options, true)?) >= Match::Fits {
        return Ok(presumed);
    }
    Ok(match identify(reader, extension, options, true)? {
        Content::Format(own, Match::Sure) if own.family != presumed.family => own,
        // One family may have both containers and plain files, as text does.
        Content::Format(own, _)
            if own.family == presumed.family
                && own.takes_option("key") != presumed.takes_option("key") =>
        {
            own
        }
        _ => presumed,
    })
}
