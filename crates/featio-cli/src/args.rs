//! The options that several subcommands share.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use featio::{Input, Output, ReadOptions, WriteOptions};

use crate::flags::Declared;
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

/// A tolerance, or the word `none`. The library has a separate option for each.
#[derive(Clone, Copy)]
struct Epsilon(Option<f64>);

fn epsilon(text: &str) -> Result<Epsilon, std::num::ParseFloatError> {
    (!text.eq_ignore_ascii_case("none")).then(|| text.parse()).transpose().map(Epsilon)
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
    #[command(flatten)]
    declared: Declared<ReadOptions>,
}

impl Reading {
    pub fn options(self, terminal: &Terminal) -> ReadOptions {
        terminal.watch(self.unwatched())
    }

    /// The options without a progress bar.
    pub fn unwatched(self) -> ReadOptions {
        self.declared.0
    }
}

#[derive(Args)]
#[command(next_help_heading = "Writing")]
pub struct Writing {
    /// The file to write, the folder for --per, --shard and png, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    declared: Declared<WriteOptions>,
    /// Start text with the line "# X", the tolerance for comparing; none leaves the line out
    #[arg(long, value_name = "X", value_parser = epsilon)]
    epsilon: Option<Epsilon>,
}

impl Writing {
    pub fn options(self) -> (Output, WriteOptions) {
        let options = self.declared.0.epsilon(self.epsilon.and_then(|Epsilon(value)| value));
        (output(&self.output), options.no_epsilon(matches!(self.epsilon, Some(Epsilon(None)))))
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
