//! Choosing, among the files that the inputs hold, those that are data.

mod detect;
mod filter;
mod foreign;
mod judge;
mod kinds;
mod part_record;
mod parts;
mod signs;
mod split;

use std::path::Path;

use self::detect::{Content, document, identify, is_text, no_known_format};
use self::judge::{Verdict, by_extension, judge};
pub use self::kinds::FileKind;
pub use self::part_record::{PartRecord, state_of};
use self::signs::Numbers;
use crate::base::error::{Error, ErrorKind, Result, Warning};
use crate::base::options::{OnError, ReadOptions};
use crate::base::wording::{counted, listed};
use crate::format::kit::container::OPENED;
use crate::format::{Format, Match, Standing};
use crate::formats::{for_extension, formats, to_read, usual};
use crate::source::archive::is_zip;
use crate::source::{self, Entry, Input, Listing, Reader, is_archive_extension};

#[derive(Clone)]
pub struct DataFile {
    pub entry: Entry,
    pub format: &'static Format,
    /// Whether the format may be only that of a neighbour with the same extension.
    is_presumed: bool,
}

impl DataFile {
    pub fn opened(entry: Entry) -> Self {
        Self { entry, format: &OPENED, is_presumed: false }
    }

    /// The format to read the opened file with.
    pub fn own_format(
        &self,
        reader: &mut Reader,
        options: &ReadOptions,
    ) -> Result<&'static Format> {
        let head = reader.peek(foreign::HEAD)?;
        if let Some(error) = foreign::stand_in(head, self.entry.extension(), options) {
            return Err(error);
        } else if !self.is_presumed {
            return Ok(self.format);
        }
        let extension = self.entry.extension().to_lowercase();
        detect::own_format(self.format, reader, &extension, options)
    }
}

/// Why a file is not read.
#[derive(Clone)]
pub enum Reason {
    /// It has a general form but shows no data, as a README does.
    WithoutData,
    /// It is text with many numbers, but does not start like a table.
    FlawedTable,
    /// It is a picture or a video.
    Media,
    /// It is a format's bookkeeping, such as a lock file.
    Companion,
    /// It is data, but not of the format that the user named.
    OtherFormat(&'static Format),
    /// It could be read, but may only describe the other files.
    MaybeMetadata(&'static Format),
    /// An `Ambiguous` error says that it is data, which an option would read.
    Unknown(Error),
}

impl Reason {
    /// The reason that a file's name alone gives, unless the user named that very file.
    pub fn by_name(entry: &Entry) -> Option<Self> {
        let is_companion =
            |format: &Format| format.is_companion.is_some_and(|test| test(&entry.name));
        match entry.explicit {
            false if formats().iter().any(is_companion) => Some(Self::Companion),
            false if judge::MEDIA.contains(&&*entry.extension().to_lowercase()) => {
                Some(Self::Media)
            }
            _ => None,
        }
    }

    /// The reason as the error that reading the file would be.
    pub fn error(&self) -> Error {
        match self {
            Self::WithoutData | Self::FlawedTable => {
                Error::corrupt("it is text that does not start with rows of numbers")
                    .with_hint("a table with words in it needs --label-column or --columns")
            }
            Self::Media => Error::unsupported("it is a picture or a video"),
            Self::Companion => Error::unsupported("it is only the bookkeeping of other files"),
            Self::OtherFormat(format) => Error::unsupported(phrase!(
                "its format is {}, and --from names another format",
                format.name
            )),
            Self::MaybeMetadata(format) => Error::unsupported(format!(
                "its format is {}, and it may only describe the other files",
                format.name
            ))
            .with_hint("read it by itself, or pick it with --glob"),
            Self::Unknown(error) => error.clone(),
        }
    }
}

#[derive(Clone)]
pub struct Selection {
    pub files: Vec<DataFile>,
    /// The files that are not read.
    pub passed_over: Vec<(Entry, Reason)>,
    pub listing: Listing,
}

/// Replaces the archives among the entries by their members.
fn unpack(listing: &mut Listing, forced: Option<&Format>, options: &ReadOptions) -> Result<()> {
    split::settle_parts(&mut listing.entries);
    let is_named_archive =
        |entry: &&mut Entry| entry.broken().is_none() && is_archive_extension(entry.extension());
    for entry in listing.entries.iter_mut().filter(is_named_archive) {
        let look =
            |reader: &mut Reader| match foreign::stand_in(reader.peek(foreign::HEAD)?, "", options)
            {
                None => split::last_zip_part(reader, &entry.shown),
                found => Ok(found),
            };
        if let Ok(Some(error)) = entry.inspect(&options.limits, look) {
            entry.fail(error);
        }
    }
    let reads_zips = forced.is_some_and(|format| format.claims_zip.is_some());
    let is_wanted_whole = |entry: &Entry| {
        reads_zips
            && entry.inspect(&options.limits, |reader| Ok(is_zip(reader.peek(4)?))).unwrap_or(false)
    };
    // An archive may go by any name, and must be opened before the filters see its members.
    let is_unnamed_archive = |entry: &Entry| {
        let extension = entry.extension().to_lowercase();
        let look = |reader: &mut Reader| identify(reader, &extension, options, true);
        for_extension(&extension).is_none()
            && matches!(entry.inspect(&options.limits, look), Ok(Content::Archive))
    };
    // Checkpoints are called `.pth.tar` by habit, whatever they hold.
    let is_misnamed = |entry: &Entry| {
        let look = |reader: &mut Reader| {
            Ok(!source::is_archive(reader.peek(512)?)
                && matches!(identify(reader, "", options, false)?, Content::Format(_, Match::Sure)))
        };
        entry.inspect(&options.limits, look).unwrap_or(false)
    };
    let is_archive = |entry: &Entry| {
        let is_one = match is_archive_extension(entry.extension()) {
            true => !is_misnamed(entry),
            false => entry.explicit && is_unnamed_archive(entry),
        };
        is_one && !(entry.explicit && is_wanted_whole(entry))
    };
    listing.unpack(options, is_archive, |members| document(members).is_some())
}

/// The folder that the name of a file which was found in one starts from.
fn folder_around(entry: &Entry) -> Option<&Path> {
    entry.plain_path().filter(|_| !entry.explicit)?.ancestors().nth(entry.name.split('/').count())
}

/// Every file of the inputs that the options let through, whatever it holds.
pub fn list(inputs: Vec<Input>, options: &ReadOptions) -> Result<Listing> {
    let mut listing = Listing::new(inputs, options)?;
    if options.format.is_none()
        && let Some(error) =
            listing.entries.first().and_then(folder_around).and_then(foreign::store_in)
    {
        return Err(error.in_file(&listing.first));
    }
    unpack(&mut listing, options.format.as_deref().map(to_read).transpose()?, options)?;
    filter::filter(&mut listing.entries, options)?;
    filter::leave_out_lists(&mut listing.entries, options);
    listing.make_names_unique();
    Ok(listing)
}

/// The formats that the options name, and what the verdicts on all files have shown.
struct Rules {
    forced: Option<&'static Format>,
    fallback: Option<&'static Format>,
    general: &'static Format,
    found_data: bool,
    found_text: bool,
    skips_errors: bool,
}

impl Rules {
    fn is_wanted(&self, verdict: &Verdict) -> bool {
        match verdict {
            Verdict::Data(found) => self.forced.is_none_or(|forced| forced.family == found.family),
            Verdict::Unknown(_) => self.forced.is_none() && self.fallback.is_some(),
            _ => false,
        }
    }

    /// The format to read a file with, given the verdict on its extension.
    fn format(&self, verdict: &Verdict, entry: &Entry) -> Result<&'static Format, Reason> {
        let named =
            || for_extension(&entry.extension().to_lowercase()).filter(|own| own.readable());
        match (verdict, self.forced) {
            (_, Some(forced)) if entry.explicit || !self.found_data || self.is_wanted(verdict) => {
                Ok(forced)
            }
            (Verdict::Data(found), Some(_)) => Err(Reason::OtherFormat(found)),
            (Verdict::Data(found), None) => Ok(found),
            (Verdict::Unknown(error), forced) => {
                self.fallback.filter(|_| forced.is_none()).ok_or_else(|| match error.kind() {
                    // The user has said which files count, or that bad ones do not.
                    ErrorKind::Ambiguous
                        if !entry.explicit
                            && self.found_data
                            && (forced.is_some() || self.skips_errors) =>
                    {
                        Reason::Unknown(Error::unsupported(error.cause()))
                    }
                    _ => Reason::Unknown(error.clone()),
                })
            }
            (Verdict::Media, _) => Err(Reason::Media),
            // Reading such a file will say what is wrong with it.
            (Verdict::Text(Numbers::Most), forced) if self.found_text => {
                Ok(forced.or_else(named).unwrap_or(self.general))
            }
            (Verdict::Text(numbers), _) => (!self.found_data)
                .then(named)
                .flatten()
                .or(entry.explicit.then_some(self.general))
                .ok_or(match numbers {
                    Numbers::Few => Reason::WithoutData,
                    Numbers::Some | Numbers::Most => Reason::FlawedTable,
                }),
        }
    }
}

impl Selection {
    /// Sorts all files of the inputs into those to read and the rest. There may be none to read.
    pub fn survey(inputs: Vec<Input>, options: &ReadOptions) -> Result<Self> {
        let forced = options.format.as_deref().map(to_read).transpose()?;
        let fallback = options.fallback.as_deref().map(to_read).transpose()?;
        let mut listing = list(inputs, options)?;
        let mut entries = std::mem::take(&mut listing.entries);
        let tests: Vec<_> = formats().iter().filter_map(|format| format.is_companion).collect();
        let is_companion =
            |entry: &mut Entry| !entry.explicit && tests.iter().any(|test| test(&entry.name));
        let companions =
            entries.extract_if(.., is_companion).map(|entry| (entry, Reason::Companion));
        let mut selection = Self { files: Vec::new(), passed_over: companions.collect(), listing };

        let (mut verdicts, mut telling) = (Vec::new(), Vec::new());
        let mut verdict_of = vec![None; entries.len()];
        for (extension, members) in by_extension(&entries) {
            members.iter().for_each(|&index| verdict_of[index] = Some(verdicts.len()));
            let verdict = judge(members.iter().map(|&index| &entries[index]), &extension, options)?;
            // Files that may be mere settings say nothing about what the others are.
            let stands_as_data = |format: &Format| {
                members
                    .iter()
                    .any(|&index| (format.standing)(&entries[index].name) == Standing::Data)
            };
            if forced.is_some() || !matches!(verdict, Verdict::Data(own) if !stands_as_data(own)) {
                telling.push(verdicts.len());
            }
            verdicts.push((verdict, members.len()));
        }
        let mut rules = Rules {
            forced,
            fallback,
            general: to_read(usual::TEXT)?,
            found_data: false,
            found_text: false,
            skips_errors: options.on_error == OnError::Skip,
        };
        let wanted = telling.iter().map(|&at| &verdicts[at].0).filter(|own| rules.is_wanted(own));
        let wanted: Vec<_> = wanted.collect();
        rules.found_data = !wanted.is_empty();
        rules.found_text =
            wanted.iter().any(|own| matches!(own, Verdict::Data(format) if is_text(format)));
        for (entry, at) in entries.into_iter().zip(verdict_of) {
            selection.add(entry, at.map(|at| &verdicts[at]), &rules);
        }
        selection.pass_over_lower_standings();
        selection.lend_format_to_broken_files();
        Ok(selection)
    }

    /// `judged` is the verdict on the entry's extension and how many share it, unless the entry
    /// could not be listed.
    fn add(&mut self, mut entry: Entry, judged: Option<&(Verdict, usize)>, rules: &Rules) {
        if entry.as_opened().is_some() {
            return self.files.push(DataFile::opened(entry));
        }
        let format = judged.map(|(verdict, _)| rules.format(verdict, &entry));
        let format = match format.unwrap_or(Ok(rules.general)) {
            Ok(format) => format,
            Err(reason) if entry.explicit => {
                entry.fail(reason.error());
                rules.general
            }
            Err(reason) => return self.passed_over.push((entry, reason)),
        };
        let is_presumed = rules.forced.is_none() && judged.is_some_and(|(_, files)| *files > 1);
        self.files.push(DataFile { entry, format, is_presumed });
    }

    /// Settings and lists of metadata often lie beside the data. Files that may be such are read only
    /// if there is nothing better.
    fn pass_over_lower_standings(&mut self) {
        let standing = |file: &DataFile| (file.format.standing)(&file.entry.name);
        let is_found = |file: &DataFile| !file.entry.explicit && file.entry.broken().is_none();
        let found = self.files.iter().filter(|file| is_found(file));
        let best = found.map(standing).fold(Standing::MaybeSettings, Standing::min);
        let lower = self.files.extract_if(.., |file| is_found(file) && standing(file) > best);
        self.passed_over.extend(lower.map(|file| match standing(&file) {
            Standing::Settings => (file.entry, Reason::WithoutData),
            _ => (file.entry, Reason::MaybeMetadata(file.format)),
        }));
    }

    /// A file that cannot be opened has no format, and must not count as another kind of file.
    fn lend_format_to_broken_files(&mut self) {
        let is_broken = |file: &DataFile| file.entry.broken().is_some();
        if let Some(format) =
            self.files.iter().find(|file| !is_broken(file)).map(|file| file.format)
        {
            self.files
                .iter_mut()
                .filter(|file| is_broken(file))
                .for_each(|file| file.format = format);
        }
    }

    /// Like [`survey`](Self::survey), but fails if there is nothing to read.
    pub fn new(inputs: Vec<Input>, options: &ReadOptions) -> Result<Self> {
        let selection = Self::survey(inputs, options)?;
        if !selection.files.is_empty() {
            return Ok(selection);
        }
        let is_alone = selection.passed_over.len() == 1;
        let recognised = selection.passed_over.iter().find_map(|(_, reason)| match reason {
            Reason::Unknown(error)
                if is_alone || error.message() != no_known_format().message() =>
            {
                Some(error)
            }
            _ => None,
        });
        match (recognised, &selection.passed_over) {
            (Some(error), _) => Err(error.clone()),
            (None, all) => Err(Error::corrupt(format!(
                "no data among {}",
                counted(all.len(), "file")
            ))
            .in_file(&selection.listing.first)
            .with_hint(
                "`featio info --files` says what each is, and `featio formats` what can be read"
                    .to_owned(),
            )),
        }
    }

    /// What there is to say about the choice: the files that were passed over.
    pub fn warnings(&self) -> Vec<Warning> {
        let mut warnings = self.listing.warnings.clone();
        let words = |wanted: fn(&Reason) -> bool, what: &str| {
            let files = self.passed_over.iter().filter(|(_, reason)| wanted(reason));
            let names: Vec<_> = files.map(|(entry, _)| &entry.name).collect();
            let count = counted(names.len(), "file");
            (!names.is_empty()).then(|| format!("passed over {count} {what}: {}", listed(names, 3)))
        };
        let may_be_data = |own: &Reason| {
            matches!(
                own,
                Reason::FlawedTable
                    | Reason::OtherFormat(_)
                    | Reason::MaybeMetadata(_)
                    | Reason::Unknown(_)
            )
        };
        warnings.extend(words(may_be_data, "that may hold data").map(|message| {
            Warning::new("unread-files", message + "; `featio info --files` says why")
        }));
        let is_no_data = |own: &Reason| matches!(own, Reason::WithoutData | Reason::Media);
        warnings.extend(
            words(is_no_data, "with no data")
                .map(|message| Warning::note("files-without-data", message)),
        );
        warnings
    }
}
