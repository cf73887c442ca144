//! A folder of PNG images, laid out for torchvision's `ImageFolder`.
//!
//! | Path | Content |
//! | --- | --- |
//! | `<class id>/<record>.png` | one record; ids are zero-padded, so they sort as they count |
//! | `index.csv` | `file,label,source` for each record |
//! | `classes.txt` | the label of each id, one a line |
//!
//! Unlabelled images and text lines lie in the folder itself, the lines with `transcripts.txt`.
//! Every name is made of digits alone, so no label or source can steer a path.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::base::memory::require_room;
use crate::base::names::escaped;
use crate::base::parallel;
use crate::format::kit::cells::cell;
use crate::format::kit::picture::encode;
use crate::format::*;
use crate::records::Drawing;
use crate::records::{Annotations, Classes, RecordsView, intern};

pub const FORMATS: &[Format] = &[Format {
    destination: Some(Destination::Folder { begin, marker: INDEX, earlier_output }),
    labels: LabelStorage::Ids,
    ..Format::named("png", &["png"], "a folder of images for each class")
}];

const INDEX: &str = "index.csv";
const INDEX_HEADER: &str = "file,label,source";
const CLASSES: &str = "classes.txt";
const TRANSCRIPTS: &str = "transcripts.txt";

/// Whether a name is like `00000007.png` or `03/00000007.png`.
fn is_image_name(name: &str) -> bool {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let Some(stem) = name.strip_suffix(".png") else { return false };
    let (class, record) = stem.split_once('/').unwrap_or(("0", stem));
    is_number(class) && is_number(record) && record.len() >= 8
}

/// The lines of a file, as far as it can be read. It may be any file of the user's, so a very long
/// line comes in parts.
fn lines_of(path: &Path) -> impl Iterator<Item = String> + use<> {
    let mut file = File::open(path).ok().map(BufReader::new);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        file.as_mut()?.take(1 << 20).read_until(b'\n', &mut line).ok().filter(|&len| len > 0)?;
        Some(escaped(&line).trim_end_matches(['\r', '\n']).to_owned())
    })
}

/// The images that the index lists, the lists that go with them, and the folders of the classes.
fn earlier_output(folder: &Path) -> Option<Vec<PathBuf>> {
    let mut index = lines_of(&folder.join(INDEX));
    index.next().filter(|header| header == INDEX_HEADER)?;
    // A line that goes on with a label or a source in quotes names no image.
    let mut is_in_quotes = false;
    let first_cell = |line: String| {
        let starts_row = !is_in_quotes;
        is_in_quotes ^= line.matches('"').count() % 2 == 1;
        Some(line.split_once(',').filter(|_| starts_row)?.0.to_owned())
    };
    let mut names: Vec<_> = index.filter_map(first_cell).filter(|own| is_image_name(own)).collect();
    if names.first().is_some_and(|name| name.contains('/')) {
        let classes = lines_of(&folder.join(CLASSES)).count();
        names.extend((0..classes).map(|id| class_folder(id, classes)));
        names.push(CLASSES.into());
    }
    let transcribes_images = |line: String| line.split('\t').next().is_some_and(is_image_name);
    if lines_of(&folder.join(TRANSCRIPTS)).next().is_some_and(transcribes_images) {
        names.push(TRANSCRIPTS.into());
    }
    names.push(INDEX.into());
    Some(names.iter().map(|name| folder.join(name)).collect())
}

/// The name of the folder of one of `classes` classes.
fn class_folder(id: usize, classes: usize) -> String {
    format!("{id:0digits$}", digits = classes.to_string().len())
}

struct PngEncoder {
    folder: PathBuf,
    threads: Option<usize>,
    /// The labels in order of appearance, if images go by class. Folders get their ids at the end.
    seen: Option<Classes>,
    written: usize,
}

fn begin(setup: &Setup) -> Result<Box<dyn Encoder>> {
    if Drawing::of(setup.schema) != Some(Drawing::Bitmap) {
        return Err(Error::unsupported(format!(
            "png holds (height, width) images, not {}",
            setup.schema
        ))
        .with_hint("draw pen traces with --resize; `featio preview` draws features"));
    }
    let seen = (setup.schema.labelled && setup.first.boxes().is_none()).then(Classes::default);
    Ok(Box::new(PngEncoder {
        folder: setup.path.to_owned(),
        threads: setup.threads,
        seen,
        written: 0,
    }))
}

fn image_name(record: usize) -> String {
    format!("{record:08}.png")
}

fn provisional(folder: &Path, key: usize) -> PathBuf {
    folder.join(format!("seen-{key}"))
}

impl Encoder for PngEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        require_room(16 * batch.len())?;
        let mut keys = None;
        if let (Some(seen), Some(labels)) = (&mut self.seen, &batch.annotations.labels) {
            let known = seen.len();
            keys = Some(labels.map(|label| intern(seen, label)));
            (known..seen.len())
                .try_for_each(|key| fs::create_dir(provisional(&self.folder, key)))?;
        }
        let first = self.written;
        self.written += batch.len();
        let save = |index: usize, (shape, pixels): (Vec<usize>, &[u8])| {
            let folder = match &keys {
                Some(keys) => provisional(&self.folder, keys[index] as usize),
                None => self.folder.clone(),
            };
            // The encoder holds the compressed image twice, in lists that double as they grow.
            require_room(4 * pixels.len())?;
            let image = encode(pixels, shape[0], shape[1])
                .map_err(|e| e.at(crate::Place::record((first + index) as u64)))?;
            Ok(fs::write(folder.join(image_name(first + index)), image)?)
        };
        parallel::ordered(self.threads, batch.each(), |_| 0, save, |saved| saved)
    }

    fn finish(self: Box<Self>, all: &Annotations) -> Result<()> {
        let list = |name| File::create(self.folder.join(name)).map(BufWriter::new);
        let numbering = self.seen.as_ref().and_then(|_| all.numbering());
        if let (Some(seen), Some((classes, _))) = (&self.seen, &numbering) {
            let mut names = list(CLASSES)?;
            for (id, class) in classes.iter().enumerate() {
                let folder = self.folder.join(class_folder(id, classes.len()));
                match seen.get_index_of(class) {
                    Some(key) => fs::rename(provisional(&self.folder, key), folder)?,
                    None => fs::create_dir(folder)?,
                }
                writeln!(names, "{}", crate::printable(class))?;
            }
            names.flush()?;
        }
        let mut transcripts = all.boxes().map(|_| list(TRANSCRIPTS)).transpose()?;
        let mut index = list(INDEX)?;
        writeln!(index, "{INDEX_HEADER}")?;
        for record in 0..all.len {
            let folder = numbering
                .as_ref()
                .map(|(classes, ids)| class_folder(ids[record] as usize, classes.len()) + "/");
            let (file, label) = (
                folder.unwrap_or_default() + &image_name(record),
                all.label(record).unwrap_or_default(),
            );
            let source = all.sources.of(record).map_or("", |source| &source.name);
            writeln!(index, "{file},{},{}", cell(&label, b','), cell(source, b','))?;
            if let Some(transcripts) = &mut transcripts {
                writeln!(transcripts, "{file}\t{}", crate::printable(&label))?;
            }
        }
        transcripts.as_mut().map_or(Ok(()), Write::flush)?;
        Ok(index.flush()?)
    }
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    vec![Sample::counting::<u8>("png", &[3, 2, 3]).labelled(&["a", "b"])]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ErrorKind, WriteOptions};

    /// Writes an image of one pixel for each label, or two without labels, as `--force` does.
    fn write_images(folder: &Path, labels: &[&str]) -> Result<()> {
        let (count, annotations) = match labels.len() {
            0 => (2, Annotations::new(2)),
            count => (count, Annotations::new(count).with_labels(labels)?),
        };
        let pixels = vec![7u8; count];
        let records = RecordsView::new(&pixels, &[count, 1, 1], &annotations)?;
        crate::write(folder, records, &WriteOptions::new().to("png").force(true)).map(drop)
    }

    fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        folder
    }

    fn relative(paths: Vec<PathBuf>, folder: &Path) -> Vec<String> {
        let name = |path: &PathBuf| path.strip_prefix(folder).unwrap().display().to_string();
        let mut names: Vec<_> = paths.iter().map(|path| name(path).replace('\\', "/")).collect();
        names.sort();
        names
    }

    fn removable(folder: &Path) -> Option<Vec<String>> {
        earlier_output(folder).map(|paths| relative(paths, folder))
    }

    fn all_below(folder: &Path) -> Vec<PathBuf> {
        let children = fs::read_dir(folder).into_iter().flatten().map(|own| own.unwrap().path());
        children.flat_map(|child| [all_below(&child), vec![child]].concat()).collect()
    }

    #[test]
    fn all_that_was_written_may_be_removed() {
        let eleven = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "two\nlines, \"quoted\""];
        for labels in [&[][..], &["a", "b", "a"], &eleven] {
            let folder = folder_with(&[]);
            write_images(folder.path(), labels).unwrap();
            let written = relative(all_below(folder.path()), folder.path());
            assert_eq!(removable(folder.path()), Some(written));
        }
    }

    #[test]
    fn another_programs_index_is_no_earlier_output() {
        for index in ["", "id,name\n00000000.png,x\n", "file,label,source,size\n"] {
            let folder = folder_with(&[("index.csv", index), ("00000000.png", "mine")]);
            assert_eq!(removable(folder.path()), None, "{index:?}");
            assert_eq!(write_images(folder.path(), &[]).unwrap_err().kind(), ErrorKind::Io);
            assert_eq!(fs::read(folder.path().join("00000000.png")).unwrap(), b"mine");
        }
    }

    #[test]
    fn an_index_can_name_only_what_featio_would_write() {
        let index = "file,label,source\n\
                     00000000.png,,a\n\
                     ../00000001.png,,a\n/00000002.png,,a\n0/1/00000003.png,,a\n\
                     cats/00000004.png,,a\n5.png,,a\n00000006.jpg,,a\nnotes.txt,,a\n\
                     00000007.png,\"a label of two lines\n00000008.png,\",a\n";
        let folder = folder_with(&[("index.csv", index)]);
        assert_eq!(
            removable(folder.path()).unwrap(),
            ["00000000.png", "00000007.png", "index.csv"]
        );
    }

    #[test]
    fn lists_are_removable_only_if_they_go_with_the_images() {
        let index = ("index.csv", "file,label,source\n00000000.png,a,b\n");
        let users = folder_with(&[index, ("classes.txt", "a\n"), ("transcripts.txt", "notes\n")]);
        assert_eq!(removable(users.path()).unwrap(), ["00000000.png", "index.csv"]);
        let ours = folder_with(&[index, ("transcripts.txt", "00000000.png\ta\n")]);
        assert_eq!(
            removable(ours.path()).unwrap(),
            ["00000000.png", "index.csv", "transcripts.txt"]
        );
    }

    #[test]
    fn a_second_output_replaces_the_first_and_spares_the_users_files() {
        let scratch = folder_with(&[]);
        let folder = scratch.path().join("out");
        write_images(&folder, &["a", "b", "c"]).unwrap();
        for name in ["notes.txt", "1/00000099.png"] {
            fs::write(folder.join(name), "mine").unwrap();
        }
        write_images(&folder, &["z"]).unwrap();
        let expected = [
            "",
            "/0",
            "/0/00000000.png",
            "/1",
            "/1/00000099.png",
            "/classes.txt",
            "/index.csv",
            "/notes.txt",
        ];
        let found = relative(all_below(scratch.path()), scratch.path());
        assert_eq!(found, expected.map(|name| format!("out{name}")));
    }

    #[test]
    fn a_folder_of_other_files_is_refused() {
        let folder = folder_with(&[("holiday.jpg", "precious")]);
        assert_eq!(write_images(folder.path(), &["a"]).unwrap_err().kind(), ErrorKind::Io);
        assert_eq!(relative(all_below(folder.path()), folder.path()), ["holiday.jpg"]);
    }
}
