//! The `featio` command. It is a library too, so that the Python package can carry it, and the C and
//! Java libraries share its options.

mod args;
mod commands;
#[doc(hidden)]
pub mod embedded;
mod failure;
mod flags;
mod help;
mod signals;
mod terminal;
mod text;

use std::ffi::OsString;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::commands::*;
use crate::failure::{BAD_DATA, catching_panics};
use crate::terminal::Terminal;

/// Open, check and convert the feature files that research code leaves behind
#[derive(Parser)]
#[command(name = "featio", bin_name = "featio", version, max_term_width = 110)]
#[command(
    after_help = "Exit status: 0 fine, 1 the data is bad, ambiguous or different, 2 the command could not run."
)]
enum Command {
    /// Say what inputs hold: format, type, shape, files and header fields
    Info(info::Args),
    /// Print the id, label, shape and first values of some records
    Show(show::Args),
    /// Decode every file and list all that is wrong
    Check(check::Args),
    /// Write inputs in another format, or copy all arrays of a container
    Convert(convert::Args),
    /// Pool each video's clips into features
    Pool(pool::Args),
    /// Compare a result with a reference, array by array if both are containers
    Compare(compare::Args),
    /// Draw what an input holds
    Preview(preview::Args),
    /// List the formats
    Formats,
    /// Print a completion script
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
}

impl Command {
    fn run(self, terminal: &Terminal) -> featio::Result<bool> {
        match self {
            Self::Info(args) => info::run(args, terminal),
            Self::Show(args) => show::run(args, terminal),
            Self::Check(args) => check::run(args, terminal),
            Self::Convert(args) => convert::run(args, terminal),
            Self::Pool(args) => pool::run(args, terminal),
            Self::Compare(args) => compare::run(args, terminal),
            Self::Preview(args) => preview::run(args, terminal),
            Self::Formats => formats::run(terminal),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "featio", &mut script);
                terminal.print(String::from_utf8_lossy(&script)).map(|()| true)
            }
        }
    }
}

/// Keeps panics off standard error. Some of the crates that parse containers panic on damaged
/// files, which featio catches and reports as errors.
pub fn silence_panics() {
    if std::env::var_os("FEATIO_SHOW_PANICS").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
}

/// Runs the command, whose name is the first argument, and returns its exit status.
/// It takes over the process's handling of Ctrl-C and of panics.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let matches = help::arranged(Command::command()).try_get_matches_from(arguments);
    let command = match matches.and_then(|matches| Command::from_arg_matches(&matches)) {
        Ok(command) => command,
        Err(error) => {
            let _ = error.print();
            return error.exit_code() as u8;
        }
    };
    silence_panics();
    signals::clean_up_when_told_to_end();
    let terminal = Terminal::new();
    let outcome =
        catching_panics(|| match featio::with_default_float_mode(|| command.run(&terminal)) {
            Err(error) if error.io_kind() == Some(std::io::ErrorKind::BrokenPipe) => Ok(true),
            outcome => Ok(outcome?),
        });
    terminal.hide_progress();
    match outcome {
        Ok(true) => 0,
        Ok(false) => BAD_DATA,
        Err(failure) => {
            terminal.tell(format_args!("error: {}", failure.message));
            failure.status
        }
    }
}
