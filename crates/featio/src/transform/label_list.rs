//! `--labels`: a list that gives sources their labels by name.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::base::error::{Error, Place, Result, Warning};
use crate::base::parallel::lock;
use crate::base::paths::split_extension;
use crate::base::wording::{counted, listed};
use crate::records::groups::video_of;

/// What a first line calls the labels, if it names the two columns.
const HEADINGS: [&str; 6] = ["label", "labels", "class", "category", "target", "split"];

struct Line {
    name: String,
    label: String,
    is_used: AtomicBool,
}

pub struct LabelList {
    /// The list's file, for messages.
    shown: String,
    lines: Vec<Line>,
    /// The line of each name, with its extension and without. `None` where leaving out the
    /// extension would make two labels of one name.
    by_name: HashMap<String, Option<usize>>,
    unlisted: Mutex<BTreeSet<String>>,
}

fn unquoted(field: &str) -> String {
    let field = field.trim();
    let inner = field.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inner.map_or_else(|| field.to_owned(), |inner| inner.replace("\"\"", "\""))
}

/// A line's name and label. A name may have spaces in it, so with white space the label is the
/// last word.
fn split(line: &str, separator: Option<char>) -> Option<(String, String)> {
    let after_quotes =
        line.strip_prefix('"').and_then(|rest| rest.find('"')).map_or(0, |at| at + 2);
    let at = match separator {
        Some(separator) => after_quotes + line[after_quotes..].find(separator)?,
        None if after_quotes > 0 => after_quotes + line[after_quotes..].find([' ', '\t'])?,
        None => line.rfind([' ', '\t'])?,
    };
    let name = unquoted(&line[..at]).replace('\\', "/");
    let label = unquoted(line[at + 1..].trim_end_matches(|c| Some(c) == separator));
    Some((name.trim_start_matches("./").trim_matches('/').to_owned(), label))
        .filter(|(name, label)| !name.is_empty() && !label.is_empty())
}

impl LabelList {
    pub fn new(shown: &str, lines: &[String]) -> Result<Self> {
        let is_row = |(_, line): &(u64, &str)| {
            !line.starts_with('#') && !line.trim_matches([',', ';']).is_empty()
        };
        let rows: Vec<_> = (1..).zip(lines.iter().map(|line| line.trim())).filter(is_row).collect();
        let is_in_most = |separator: &char| {
            2 * rows.iter().filter(|(_, line)| line.contains(*separator)).count() > rows.len()
        };
        let separator = ['\t', ';', ','].into_iter().find(is_in_most);
        let mut list = Self {
            shown: shown.into(),
            lines: Vec::new(),
            by_name: HashMap::new(),
            unlisted: Mutex::default(),
        };
        for (index, &(number, line)) in rows.iter().enumerate() {
            let fault =
                |cause: String| Error::corrupt(cause).in_file(shown).at(Place::line(number));
            let (name, label) = split(line, separator)
                .ok_or_else(|| fault("a line needs a name and then a label".into()))?;
            let has_more_fields =
                separator.is_some_and(|own| label.contains(own)) && !line.ends_with('"');
            if has_more_fields {
                return Err(fault("a line has more than a name and a label".into())
                    .with_hint("keep two columns, or put the label in quotes"));
            }
            if index > 0 || !HEADINGS.contains(&&*label.to_lowercase()) {
                list.add(name, label).map_err(fault)?;
            }
        }
        list.add_stems();
        Ok(list)
    }

    fn add(&mut self, name: String, label: String) -> Result<(), String> {
        match self.by_name.get(&name).copied().flatten().map(|earlier| &self.lines[earlier].label) {
            Some(earlier) if *earlier != label => {
                Err(format!("\"{name}\" has two labels: \"{earlier}\" and \"{label}\""))
            }
            Some(_) => Ok(()),
            None => {
                self.by_name.insert(name.clone(), Some(self.lines.len()));
                self.lines.push(Line { name, label, is_used: AtomicBool::new(false) });
                Ok(())
            }
        }
    }

    fn add_stems(&mut self) {
        for (index, line) in self.lines.iter().enumerate() {
            let stem = stem_of(&line.name);
            let known = self.by_name.entry(stem.to_owned()).or_insert(Some(index));
            known.take_if(|other| {
                self.lines[*other].name != stem && self.lines[*other].label != line.label
            });
        }
    }

    /// The label of the source at `path`. The longest name that the path ends with wins. A clip
    /// may also be listed by its video.
    pub fn label(&self, path: &str, has_frames: bool) -> Option<&str> {
        let spellings =
            [path, stem_of(path), if has_frames { video_of(path, true).0 } else { path }];
        let tails = spellings.into_iter().flat_map(|path| {
            std::iter::once(path).chain(path.match_indices('/').map(|(at, _)| &path[at + 1..]))
        });
        let found =
            tails.filter_map(|tail| Some((tail.matches('/').count(), (*self.by_name.get(tail)?)?)));
        let (_, line) = found.min_by_key(|&(folders, _)| std::cmp::Reverse(folders))?;
        self.lines[line].is_used.store(true, Ordering::Relaxed);
        Some(&self.lines[line].label)
    }

    pub fn note_unlisted(&self, source: &str, has_frames: bool) {
        let name = if has_frames { video_of(source, true).0 } else { source };
        lock(&self.unlisted).insert(name.to_owned());
    }

    /// The sources that were left out, and if the run `saw_all` of them, the names that none has.
    pub fn warnings(&self, saw_all: bool) -> Result<Vec<Warning>> {
        let unlisted = lock(&self.unlisted);
        let unused: Vec<_> = self
            .lines
            .iter()
            .filter(|line| !line.is_used.load(Ordering::Relaxed))
            .map(|line| &line.name)
            .collect();
        if saw_all && unused.len() == self.lines.len() {
            let cause =
                format!("it names none of the sources, which are {}", listed(unlisted.iter(), 3));
            return Err(Error::corrupt(cause)
                .in_file(&self.shown)
                .with_hint("a name must match the end of a source's path"));
        }
        let mut warnings = Vec::new();
        if !unlisted.is_empty() {
            let count = counted(unlisted.len(), "source");
            warnings.push(Warning::note(
                "other",
                format!("left out {count} that it does not list: {}", listed(unlisted.iter(), 5)),
            ));
        }
        if saw_all && !unused.is_empty() {
            let count = counted(unused.len(), "name");
            warnings.push(Warning::new(
                "other",
                format!("{count} with no source: {}", listed(unused, 5)),
            ));
        }
        Ok(warnings.into_iter().map(|warning| warning.in_file(&self.shown)).collect())
    }
}

/// A name without its extension. Digits alone after a dot, as in `take.1`, are a part of the name.
fn stem_of(name: &str) -> &str {
    let (stem, extension) = split_extension(name);
    if !extension.is_empty() && extension.bytes().all(|byte| byte.is_ascii_digit()) {
        name
    } else {
        stem
    }
}
