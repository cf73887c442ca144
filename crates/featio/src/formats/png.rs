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
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::base::parallel;
use crate::format::kit::cells::cell;
use crate::format::kit::picture::encode;
use crate::format::*;
use crate::records::Drawing;
use crate::records::{Classes, Columns, RecordsView, intern};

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

fn lines_of(path: &Path) -> impl Iterator<Item = String> + use<> {
    let file = File::open(path).map(BufReader::new);
    file.into_iter().flat_map(BufRead::lines).map_while(Result::ok)
}

/// The images that the index lists, the lists that go with them, and the folders of the classes.
fn earlier_output(folder: &Path) -> Option<Vec<PathBuf>> {
    let mut index = lines_of(&folder.join(INDEX));
    index.next().filter(|header| header == INDEX_HEADER)?;
    let first_cell = |line: String| Some(line.split_once(',')?.0.to_owned());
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
    let seen = (setup.schema.labelled && setup.first.boxes.is_none()).then(Classes::default);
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
        let mut folders = vec![self.folder.clone(); batch.len()];
        if let (Some(seen), Some(labels)) = (&mut self.seen, &batch.columns.labels) {
            let known = seen.len();
            let keys = labels.map(|label| intern(seen, label));
            (known..seen.len())
                .try_for_each(|key| fs::create_dir(provisional(&self.folder, key)))?;
            folders = keys.into_iter().map(|key| provisional(&self.folder, key as usize)).collect();
        }
        let first = self.written;
        self.written += batch.len();
        let save = |index: usize, (folder, (shape, pixels)): (PathBuf, (Vec<usize>, &[u8]))| {
            let image = encode(pixels, shape[0], shape[1])
                .map_err(|e| e.at(crate::Place::record((first + index) as u64)))?;
            Ok(fs::write(folder.join(image_name(first + index)), image)?)
        };
        parallel::ordered(
            self.threads,
            folders.into_iter().zip(batch.each()),
            |_| 0,
            save,
            |saved| saved,
        )
    }

    fn finish(self: Box<Self>, all: &Columns) -> Result<()> {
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
        let mut transcripts = all.boxes.as_ref().map(|_| list(TRANSCRIPTS)).transpose()?;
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
