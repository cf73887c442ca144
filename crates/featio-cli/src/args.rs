//! The options that several subcommands share.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use featio::{
    ClassList, Column, Dtype, Format, Input, Layout, OnError, Output, Per, ReadOptions, Rows,
    WriteOptions,
};

use crate::terminal::Terminal;

pub fn input(path: &Path) -> Input {
    if path == Path::new("-") { Input::stdin() } else { path.into() }
}

pub fn output(path: &Path) -> Output {
    if path == Path::new("-") { Output::stdout() } else { path.into() }
}

/// One of `words`, which `--help` and completions then list.
pub fn one_of<T>(words: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: std::str::FromStr<Err = featio::Error> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(words).try_map(|word| word.parse::<T>())
}

fn format_names(able: fn(&Format) -> bool) -> PossibleValuesParser {
    let named = |format: &'static Format| {
        let aliases = format.extensions.iter().filter(|&&extension| extension != format.name);
        // Bare values come in dozens of types and byte orders, which would swamp the help.
        let is_variant = format.extensions.is_empty();
        clap::builder::PossibleValue::new(format.name).aliases(aliases).hide(is_variant)
    };
    PossibleValuesParser::new(featio::formats().iter().filter(|format| able(format)).map(named))
}

fn shape(text: &str) -> Result<Box<[i64]>, String> {
    let sizes = text
        .trim_matches(['(', ')', '[', ']'])
        .split([',', 'x'])
        .map(str::trim)
        .filter(|size| !size.is_empty());
    sizes
        .map(|size| size.parse().map_err(|_| "a shape is written like -1,4096".to_owned()))
        .collect()
}

/// A tolerance, or the word `none`.
#[derive(Clone, Copy)]
struct Epsilon(Option<f64>);

fn epsilon(text: &str) -> Result<Epsilon, std::num::ParseFloatError> {
    (!text.eq_ignore_ascii_case("none")).then(|| text.parse()).transpose().map(Epsilon)
}

fn limit(text: &str) -> Result<(String, u64), String> {
    let parsed = text.split_once('=').and_then(|(name, value)| {
        let digits = value.trim_end_matches(char::is_alphabetic);
        let unit = value[digits.len()..].to_uppercase();
        let power = ["", "K", "M", "G", "T"]
            .iter()
            .position(|prefix| *prefix == unit.trim_end_matches(['I', 'B']))?;
        Some((name.to_owned(), digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power))?))
    });
    parsed.ok_or_else(|| "a limit is written like record=4G".to_owned())
}

#[derive(Args)]
pub struct Inputs {
    /// Files, folders, archives, or - for standard input
    #[arg(value_name = "INPUT", required_unless_present = "files_from")]
    inputs: Vec<PathBuf>,
}

impl Inputs {
    pub fn list(&self) -> impl Iterator<Item = Input> {
        // Elsewhere the shell has expanded the wildcards.
        let paths =
            |path: &PathBuf| if cfg!(windows) { expanded(path) } else { vec![path.clone()] };
        self.inputs.iter().flat_map(paths).map(|path| input(&path))
    }
}

/// The files that a path with `*` or `?` stands for, or else the path itself.
fn expanded(path: &Path) -> Vec<PathBuf> {
    let has_wildcards = |text: &&str| text.contains(['*', '?']) && !path.exists();
    // Brackets are ordinary characters in Windows' patterns.
    let pattern = path.to_str().filter(has_wildcards).map(|text| text.replace('[', "[[]"));
    let options = glob::MatchOptions { case_sensitive: false, ..glob::MatchOptions::new() };
    let matches = pattern.and_then(|pattern| glob::glob_with(&pattern, options).ok());
    let found: Vec<_> = matches.into_iter().flatten().flatten().collect();
    if found.is_empty() { vec![path.to_owned()] } else { found }
}

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct Reading {
    /// Skip detection; `featio formats` lists raw dumps too
    #[arg(long, value_name = "FORMAT", value_parser = format_names(Format::readable), ignore_case = true)]
    from: Option<String>,
    /// The format of files that detection does not recognise, such as raw-f32
    #[arg(long, value_name = "FORMAT", value_parser = format_names(Format::readable), ignore_case = true, hide_possible_values = true)]
    fallback: Option<String>,
    /// The type to deliver: u8 i8 u16 i16 u32 i32 u64 i64 f16 f32 f64 [default: f64 for text, else the file's]
    #[arg(long, value_name = "TYPE")]
    dtype: Option<Dtype>,
    /// Make each record a vector
    #[arg(long)]
    flatten: bool,
    /// Take all values as one run and give them this shape; -1 alone is a flat list
    #[arg(long, value_name = "SIZES", allow_hyphen_values = true, value_parser = shape)]
    shape: Option<Box<[i64]>>,
    /// Read only this C3D layer, such as fc6-1
    #[arg(long)]
    layer: Option<String>,
    /// Read only the files whose name or path matches; may be repeated
    #[arg(long, value_name = "PATTERN")]
    glob: Vec<String>,
    /// Read the inputs that this file lists, one a line
    #[arg(long, value_name = "FILE")]
    files_from: Option<PathBuf>,
    /// Let an input name files below this folder too, as HDF5's links do; may be repeated
    #[arg(long, value_name = "DIR")]
    allow_path: Vec<PathBuf>,
    /// The encoding of text, and of names in archives and containers, such as gbk [default: UTF-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The array to read from a container; with *, each that matches is a source [default: data, or the only one]
    #[arg(long, value_name = "NAME")]
    key: Option<String>,
    /// The array of a container that holds the labels
    #[arg(long, value_name = "NAME")]
    label_key: Option<String>,
    /// Reverse each array's axes, for features that are kept in columns
    #[arg(long)]
    transpose: bool,
    /// Read only these records, counted from 0
    #[arg(long, value_name = "START:END")]
    rows: Option<Rows>,
    /// Pass over this many bytes at the start of a raw dump
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    skip_bytes: u64,
    /// Label the sources by this list of name,label lines, and leave out the others
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// Label each record with the first group matched in its source's name
    #[arg(long, value_name = "PATTERN")]
    label_regex: Option<String>,
    /// Keep only these labels, numbered in this order: gb2312-1, a list, or an earlier output
    #[arg(long, value_name = "FILE")]
    classes: Option<PathBuf>,
    /// Turn bitmaps and pen traces into N by N images
    #[arg(long, value_name = "N")]
    resize: Option<usize>,
    /// Stop at a bad file, or leave it out and list it
    #[arg(long, value_name = "ACTION", default_value = "fail", value_parser = one_of::<OnError>(&["fail", "skip"]))]
    on_error: OnError,
    /// Threads to use; results never depend on it [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Change a limit: header, token, rank, record, nesting, expansion or memory
    #[arg(long, value_name = "NAME=N", value_parser = limit)]
    limit: Vec<(String, u64)>,

    /// The separator: one character, tab or space [default: find out]
    #[arg(long, value_name = "CHAR", help_heading = TEXT)]
    delimiter: Option<String>,
    /// Read 1,5 as one and a half
    #[arg(long, help_heading = TEXT)]
    decimal_comma: bool,
    /// Pass over this many lines at the top
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true, help_heading = TEXT)]
    skip_rows: usize,
    /// Pass over this many lines at the end, not counting blank ones
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true, help_heading = TEXT)]
    skip_footer: usize,
    /// Read this as a missing value too; a number matches by value; may be repeated
    #[arg(long, value_name = "TOKEN", allow_hyphen_values = true, help_heading = TEXT)]
    missing: Vec<String>,
    /// The first row names the columns, even if it has numbers
    #[arg(long, conflicts_with = "no_header", help_heading = TEXT)]
    header: bool,
    /// Every row is data
    #[arg(long, help_heading = TEXT)]
    no_header: bool,
    /// Keep these columns: numbers from 0, names or ranges, such as 0,speed,4:8
    #[arg(long, value_name = "LIST", value_delimiter = ',', allow_hyphen_values = true, help_heading = TEXT)]
    columns: Option<Vec<String>>,
    /// The column that holds labels, by number or name
    #[arg(long, value_name = "COLUMN", allow_negative_numbers = true, help_heading = TEXT)]
    label_column: Option<String>,
}

const TEXT: &str = "Reading text";

impl Reading {
    pub fn options(self, terminal: &Terminal) -> featio::Result<ReadOptions> {
        Ok(terminal.watch(self.unwatched()?))
    }

    /// The options without a progress bar.
    pub fn unwatched(self) -> featio::Result<ReadOptions> {
        let column = |name: &String| Column::from(name.as_str());
        let mut options = ReadOptions::new()
            .format(self.from)
            .dtype(self.dtype)
            .flatten(self.flatten)
            .shape(self.shape.map(Vec::from))
            .layer(self.layer)
            .globs(self.glob)
            .fallback(self.fallback)
            .label_key(self.label_key)
            .transpose(self.transpose)
            .rows(self.rows)
            .skip_bytes(self.skip_bytes)
            .labels(self.labels)
            .skip_footer(self.skip_footer)
            .missing(self.missing)
            .files_from(self.files_from)
            .allow_path(self.allow_path)
            .encoding(self.encoding)
            .key(self.key)
            .label_regex(self.label_regex)
            .classes(self.classes.map(ClassList::Path))
            .resize(self.resize)
            .on_error(self.on_error)
            .threads(self.threads)
            .delimiter(self.delimiter)
            .decimal_comma(self.decimal_comma)
            .skip_rows(self.skip_rows)
            .header((self.header || self.no_header).then_some(self.header))
            .columns(self.columns.map(|names| Vec::from_iter(names.iter().map(column))))
            .label_column(self.label_column.as_ref().map(column));
        self.limit.iter().try_for_each(|(name, value)| options.limits.set(name, *value))?;
        Ok(options)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Writing")]
pub struct Lists {
    /// Write each record's label to this file
    #[arg(long, value_name = "FILE")]
    pub labels_out: Option<PathBuf>,
    /// Write the class list to this file
    #[arg(long, value_name = "FILE")]
    pub classes_out: Option<PathBuf>,
    /// Replace an existing output
    #[arg(short, long)]
    pub force: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Writing")]
pub struct Writing {
    /// The file to write, the folder for --per, --shard and png, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The format; `featio formats` lists raw dumps too [default: by the extension]
    #[arg(long, value_name = "FORMAT", value_parser = format_names(Format::writable), ignore_case = true)]
    to: Option<String>,
    /// Write one output for each file or video into a folder
    #[arg(long, value_name = "UNIT", value_parser = one_of::<Per>(&["file", "video"]))]
    per: Option<Per>,
    /// Digits after the point in text [default: the shortest that read back exactly]
    #[arg(long, value_name = "N")]
    decimals: Option<usize>,
    /// Start text with the line "# X", the tolerance for comparing; none leaves the line out
    #[arg(long, value_name = "X", value_parser = epsilon)]
    epsilon: Option<Epsilon>,
    /// Compress npz, Parquet, Arrow or HDF5
    #[arg(long)]
    compress: bool,
    /// Write HDF5 with a group for each video
    #[arg(long, value_parser = one_of::<Layout>(&["activitynet"]))]
    layout: Option<Layout>,
    #[command(flatten)]
    lists: Lists,
}

impl Writing {
    pub fn options(self) -> (Output, WriteOptions) {
        let Lists { labels_out, classes_out, force } = self.lists;
        let options = WriteOptions::new()
            .labels_out(labels_out)
            .classes_out(classes_out)
            .force(force)
            .to(self.to)
            .per(self.per)
            .decimals(self.decimals)
            .epsilon(self.epsilon.and_then(|Epsilon(value)| value))
            .no_epsilon(matches!(self.epsilon, Some(Epsilon(None))));
        (output(&self.output), options.compress(self.compress).layout(self.layout))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_expand_in_any_letter_case_or_stay_as_they_are() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
        assert_eq!(expanded(&folder.join("CARG?.*")), [folder.join("Cargo.toml")]);
        assert_eq!(expanded(&folder.join("*.none")), [folder.join("*.none")]);
    }
}
