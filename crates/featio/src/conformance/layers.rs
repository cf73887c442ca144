//! The rules of the frame, checked against the source: imports point down the layers, and a format
//! is named only in its module and in the table.

use std::fs;
use std::path::Path;

use regex::Regex;

/// Each layer, and those that it may use directly. It may also use what those may use.
const LAYERS: &[(&str, &[&str])] = &[
    ("base", &[]),
    ("records", &["base"]),
    ("source", &["base"]),
    ("transform", &["records"]),
    ("format", &["source", "records"]),
    ("formats", &["format"]),
    ("select", &["formats"]),
    ("engine", &["select", "transform"]),
    ("output", &["formats"]),
    ("ops", &["engine", "output"]),
];

/// Formats that are defined in terms of another, and may therefore use its module.
const BUILT_ON: &[(&str, &str)] = &[
    ("mat", "hdf5"),
    ("numpy", "pickle"),
    ("pickle", "numpy"),
    ("spreadsheet", "text"),
    ("hdf5", "pickle"),
];

/// The crate's root exports these, so a path to one does not show its layer.
const EXPORTED_FROM_BASE: &[&str] =
    &["Dtype", "Element", "Error", "ErrorKind", "Place", "Result", "Values", "printable"];

struct SourceFile {
    /// The module's path below the crate's root.
    module: Vec<String>,
    /// The code without comments and tests.
    code: String,
}

fn collect(folder: &Path, module: &[String], files: &mut Vec<SourceFile>) {
    let tests = Regex::new(r"(?m)^#\[cfg\(test\)\]\s+(mod tests \{|pub fn samples)").unwrap();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let stem = path.file_stem().unwrap().to_str().unwrap();
        let mut module = module.to_vec();
        module.extend((stem != "mod").then(|| stem.to_owned()));
        if matches!(stem, "tests" | "testing" | "samples") {
            continue;
        } else if path.is_dir() {
            collect(&path, &module, files);
        } else {
            let text = fs::read_to_string(&path).unwrap();
            let code = tests.find(&text).map_or(&text[..], |found| &text[..found.start()]);
            let lines = code.lines().filter(|line| !line.trim_start().starts_with("//"));
            files.push(SourceFile { module, code: lines.collect::<Vec<_>>().join("\n") });
        }
    }
}

fn source_files() -> Vec<SourceFile> {
    let mut files = Vec::new();
    collect(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[], &mut files);
    files.retain(|file| !matches!(&*file.module[0], "lib" | "conformance"));
    files
}

impl SourceFile {
    /// The start of each path that begins with `crate` or `super`, as a path from the root.
    fn paths(&self) -> Vec<Vec<String>> {
        let path = Regex::new(r"\b(crate::|(?:super::)+)([\w:{]+)").unwrap();
        let resolve = |found: regex::Captures| {
            let ups = found[1].matches("super").count();
            let kept = if ups == 0 { 0 } else { self.module.len() - ups };
            let below = found[2].split("::").map(String::from);
            self.module[..kept].iter().cloned().chain(below).collect()
        };
        path.captures_iter(&self.code).map(resolve).collect()
    }

    fn name(&self) -> String {
        self.module.join("::")
    }
}

fn may_use(layer: &str, other: &str) -> bool {
    let (_, below) = LAYERS.iter().find(|(name, _)| *name == layer).expect("a known layer");
    layer == other || below.iter().any(|below| may_use(below, other))
}

#[test]
fn imports_point_down_the_layers() {
    let mut faults = Vec::new();
    for file in source_files() {
        for path in file.paths() {
            let used = if EXPORTED_FROM_BASE.contains(&&*path[0]) { "base" } else { &path[0] };
            if !may_use(&file.module[0], used) {
                faults.push(format!("{} uses {}", file.name(), path.join("::")));
            }
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn a_format_is_named_only_in_its_module_and_the_table() {
    let files = source_files();
    let modules: Vec<&String> = files
        .iter()
        .filter(|file| file.module[0] == "formats")
        .filter_map(|file| file.module.get(1))
        .collect();
    // A cargo feature, a pooling recipe and the extension of a video's frames are spelt like formats.
    let namesakes = Regex::new(r#"feature = "\w+"|C3d "c3d"|const MEDIA.*"#).unwrap();
    let mut faults = Vec::new();
    for file in files.iter().filter(|file| file.module != ["formats"]) {
        let own = file.module.get(1).filter(|_| file.module[0] == "formats");
        for path in file.paths().into_iter().filter(|path| path[0] == "formats") {
            let used = path.get(1).map_or("", String::as_str);
            let is_allowed = match own {
                Some(own) => own == used || BUILT_ON.contains(&(own, used)),
                None => !modules.iter().any(|module| *module == used),
            };
            if !is_allowed {
                faults.push(format!("{} uses {}", file.name(), path.join("::")));
            }
        }
        let code = namesakes.replace_all(&file.code, "");
        for format in crate::formats().iter().filter(|_| own.is_none()) {
            if code.contains(&format!("\"{}\"", format.name)) {
                faults.push(format!("{} names {}", file.name(), format.name));
            }
        }
    }
    assert_eq!(faults, [""; 0]);
}

/// `format!` makes plain text, in which Python could not respell an option.
#[test]
fn messages_name_options_through_phrases() {
    let plain = Regex::new(r#"format!\(\s*"(?:[^"\\]|\\.)*--[a-z{]"#).unwrap();
    let files = source_files().into_iter().filter(|file| plain.is_match(&file.code));
    assert_eq!(files.map(|file| file.name()).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn no_format_reads_the_options_that_choose_arrays() {
    let choosing =
        Regex::new(r"\b(options|Options \{[^}]*)[.\s](key|label_key)\b|\.label_key\b").unwrap();
    let files = source_files().into_iter().filter(|file| file.module[0] == "formats");
    let reading = files.filter(|file| choosing.is_match(&file.code));
    assert_eq!(reading.map(|file| file.name()).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn formats_take_only_options_that_are_declared() {
    use crate::{Flags, ReadOptions, WriteOptions};
    let declared = ReadOptions::FLAGS.iter().chain(WriteOptions::FLAGS).map(|flag| flag.name);
    // The command spells two options as `--epsilon`, so it declares that flag itself.
    let declared: Vec<_> = declared.chain(["epsilon"]).collect();
    let taken = crate::formats().iter().flat_map(|format| format.takes);
    assert_eq!(taken.filter(|flag| !declared.contains(flag)).collect::<Vec<_>>(), [&""; 0]);
}

#[test]
fn the_manual_lists_every_kind_of_warning() {
    let found = |pattern: &str, text: &str| -> Vec<String> {
        Regex::new(pattern).unwrap().captures_iter(text).map(|kind| kind[1].to_owned()).collect()
    };
    let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/reference/warnings.md");
    let listed = found(r"(?m)^\| `([a-z-]+)`", &fs::read_to_string(page).unwrap());
    let code: String = source_files().into_iter().map(|file| file.code).collect();
    for kind in found(r#"Warning::(?:new|note)\(\s*"([^"]+)""#, &code) {
        assert!(listed.contains(&kind), "{kind} is not in docs/reference/warnings.md");
    }
    for kind in listed {
        assert!(code.contains(&format!("\"{kind}\"")), "no warning is of the kind {kind}");
    }
}
