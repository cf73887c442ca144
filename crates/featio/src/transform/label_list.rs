//! `--labels`: a list that gives records their labels by the name of their source, or their id.

mod table;

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use unicode_normalization::UnicodeNormalization;

use self::table::{Row, rows};
use crate::base::error::{Error, Place, Result, Warning};
use crate::base::parallel::lock;
use crate::base::paths::split_extension;
use crate::base::wording::{counted, listed};
use crate::records::canonical_label;
use crate::records::groups::video_of;

struct Line {
    name: String,
    label: String,
    is_used: AtomicBool,
    /// Whether it may be the header, so that nothing need have its name.
    may_be_header: bool,
}

pub struct LabelList {
    /// The list's file, for messages.
    shown: String,
    lines: Vec<Line>,
    /// The line of each name, with its extension and without. `None` where leaving out the
    /// extension would make two labels of one name.
    by_name: HashMap<String, Option<usize>>,
    unlisted: Mutex<BTreeSet<String>>,
    /// How many records were left out for their ids, and the first few of those in order.
    unlisted_ids: Mutex<(usize, BTreeSet<String>)>,
}

/// The names that a message shows.
const MOST_SHOWN: usize = 5;

/// macOS stores `é` as `e` and an accent, where a typed list has one character.
fn composed(name: &str) -> Cow<'_, str> {
    if name.is_ascii() { name.into() } else { name.nfc().collect::<String>().into() }
}

fn as_path(name: &str) -> String {
    composed(name).replace('\\', "/").trim_start_matches("./").trim_matches('/').to_owned()
}

impl LabelList {
    pub fn new(shown: &str, lines: &[String]) -> Result<Self> {
        let mut list = Self {
            shown: shown.into(),
            lines: Vec::new(),
            by_name: HashMap::new(),
            unlisted: Mutex::default(),
            unlisted_ids: Mutex::default(),
        };
        for row in rows(lines).map_err(|error| error.in_file(shown))? {
            let place = Place::line(row.number);
            list.add(row).map_err(|cause| Error::corrupt(cause).in_file(shown).at(place))?;
        }
        list.add_stems();
        Ok(list)
    }

    fn add(&mut self, Row { name, label, may_be_header, .. }: Row) -> Result<(), String> {
        let (name, label) = (as_path(&name), canonical_label(&label).into_owned());
        match self.by_name.get(&name).copied().flatten().map(|earlier| &self.lines[earlier].label) {
            Some(earlier) if *earlier != label => {
                Err(format!("\"{name}\" has two labels: \"{earlier}\" and \"{label}\""))
            }
            Some(_) => Ok(()),
            None => {
                self.by_name.insert(name.clone(), Some(self.lines.len()));
                self.lines.push(Line {
                    name,
                    label,
                    is_used: AtomicBool::new(false),
                    may_be_header,
                });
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

    /// The line of the source at `path`. The longest name that the path ends with wins. A clip may
    /// also be listed by its video.
    fn line(&self, path: &str, has_frames: bool) -> Option<&Line> {
        let path = &*composed(path);
        let spellings =
            [path, stem_of(path), if has_frames { video_of(path, true).0 } else { path }];
        let tails = spellings.into_iter().flat_map(|path| {
            std::iter::once(path).chain(path.match_indices('/').map(|(at, _)| &path[at + 1..]))
        });
        let found =
            tails.filter_map(|tail| Some((tail.matches('/').count(), (*self.by_name.get(tail)?)?)));
        let (_, line) = found.min_by_key(|&(folders, _)| std::cmp::Reverse(folders))?;
        Some(&self.lines[line])
    }

    /// The label of the source at `path`.
    pub fn label(&self, path: &str, has_frames: bool) -> Option<&str> {
        let line = self.line(path, has_frames)?;
        line.is_used.store(true, Ordering::Relaxed);
        Some(&line.label)
    }

    /// The label of the record with this id, which is often the path of a picture or a video.
    pub fn label_of_id(&self, id: &str) -> Option<&str> {
        self.label(&as_path(id), false)
    }

    /// Whether it lists any of these sources, each of which comes with whether it has frames.
    pub fn names_any(&self, paths: impl IntoIterator<Item = (impl AsRef<str>, bool)>) -> bool {
        paths.into_iter().any(|(path, has_frames)| self.line(path.as_ref(), has_frames).is_some())
    }

    pub fn note_unlisted_id(&self, id: &str) {
        let (count, first) = &mut *lock(&self.unlisted_ids);
        *count += 1;
        first.insert(id.to_owned());
        if first.len() > MOST_SHOWN {
            first.pop_last();
        }
    }

    pub fn note_unlisted(&self, source: &str, has_frames: bool) {
        let name = if has_frames { video_of(source, true).0 } else { source };
        lock(&self.unlisted).insert(name.to_owned());
    }

    /// What was left out, and if the run `saw_all` records, the names that none has.
    pub fn warnings(&self, saw_all: bool) -> Result<Vec<Warning>> {
        let unlisted = lock(&self.unlisted);
        let (records, ids) = &*lock(&self.unlisted_ids);
        let is_used = |line: &&Line| line.is_used.load(Ordering::Relaxed);
        if saw_all && !self.lines.iter().any(|line| is_used(&line)) {
            let kind = if ids.is_empty() { "sources" } else { "ids or sources" };
            let names = listed(ids.iter().chain(unlisted.iter()).take(3), 3);
            return Err(Error::corrupt(format!("it names none of the {kind}, such as {names}"))
                .in_file(&self.shown)
                .with_hint("a name must match an id, or the end of a source's path"));
        }
        let mut warnings = Vec::new();
        if !unlisted.is_empty() {
            let (count, names) =
                (counted(unlisted.len(), "source"), listed(unlisted.iter(), MOST_SHOWN));
            let message = format!("left out {count} that it does not list: {names}");
            warnings.push(Warning::new("unlisted-sources", message));
        }
        if *records > 0 {
            let (count, ids) = (counted(*records, "record"), listed(ids, MOST_SHOWN));
            let message = format!("left out {count} whose id it does not list, such as {ids}");
            warnings.push(Warning::new("unlisted-ids", message));
        }
        let unused = self.lines.iter().filter(|line| !is_used(line) && !line.may_be_header);
        let unused: Vec<_> = unused.map(|line| &line.name).collect();
        if saw_all && !unused.is_empty() {
            let count = counted(unused.len(), "name");
            let message = format!("{count} with no source: {}", listed(unused, MOST_SHOWN));
            warnings.push(Warning::new("unused-names", message));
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
