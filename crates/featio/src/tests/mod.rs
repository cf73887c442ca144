//! Tests of what the frame does with files and folders, whatever their format.

mod choosing;
mod expansion;
mod folders;
mod ids;
mod labels;
mod opening;
mod outputs;
mod shards;
mod sparse;

use std::fs;
use std::path::PathBuf;

use crate::format::testing::write;
use crate::{Element, ReadOptions, Records, Result, WriteOptions, Written};

/// A temporary folder. All names are relative to it.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A folder with these files of text.
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self::new();
        files.iter().for_each(|(name, text)| drop(folder.put(name, text)));
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn put(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    /// Writes an array in the format of the name's extension.
    fn put_array<T: Element>(&self, name: &str, shape: &[usize], values: &[T], labels: &[&str]) {
        self.put(name, write(name.rsplit('/').next().unwrap(), shape, values, labels));
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Everything below the folder `name`, hidden or not. Folders end in a slash.
    fn tree(&self, name: &str) -> Vec<String> {
        let mut all = Vec::new();
        for child in fs::read_dir(self.path(name)).unwrap().map(Result::unwrap) {
            let own = child.file_name().into_string().unwrap();
            if child.path().is_dir() {
                let below = self.tree(&format!("{name}/{own}"));
                all.extend(below.iter().map(|path| format!("{own}/{path}")));
                all.push(own + "/");
            } else {
                all.push(own);
            }
        }
        all.sort();
        all
    }

    fn read(&self, name: &str, options: &ReadOptions) -> Result<Records> {
        options.read([self.path(name)])
    }

    fn convert(&self, input: &str, output: &str, options: &WriteOptions) -> Result<Written> {
        ReadOptions::new().convert([self.path(input)], self.path(output), options)
    }
}

/// Asserts that `text` has all of `words`, in their order.
#[track_caller]
fn assert_says(text: impl ToString, words: &[&str]) {
    let text = text.to_string();
    let rest = words.iter().try_fold(&text[..], |rest, word| Some(rest.split_once(word)?.1));
    assert!(rest.is_some(), "{words:?} are not in: {text}");
}

fn floats(records: &Records) -> &[f64] {
    records.as_slice().expect("text is read as f64")
}
