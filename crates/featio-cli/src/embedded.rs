//! The command's options and reports for programs that link featio: the C and Java libraries.
//!
//! Nothing here prints, handles a signal or lets a panic out. Options are one string, spelt as on
//! the command line.

use std::path::Path;
use std::sync::Once;

use clap::error::ContextKind;
use featio::{Annotations, Dtype, Operand, ReadOptions, Records, RecordsView, Warning};

use crate::args::{Reading, Writing};
use crate::commands::compare;
pub use crate::failure::{Failure, catching_panics};
pub use crate::text::Text;

/// Values in C order that the calling program owns.
#[derive(Clone, Copy)]
pub struct Array<'a> {
    /// The type of the values.
    pub dtype: Dtype,
    /// The values themselves.
    pub bytes: &'a [u8],
    /// The size of each axis. None at all is a single value.
    pub shape: &'a [usize],
}

impl Array<'_> {
    fn lend<T>(self, user: impl FnOnce(RecordsView) -> featio::Result<T>) -> Result<T, Failure> {
        let shape = if self.shape.is_empty() { &[1] } else { self.shape };
        let columns = Annotations::new(shape[0]);
        let view = RecordsView::from_bytes(self.dtype, self.bytes, shape, &columns)?;
        Ok(user(view)?)
    }
}

/// The result that a comparison judges.
#[derive(Clone, Copy)]
pub enum Actual<'a> {
    /// Values in memory.
    Array(Array<'a>),
    /// A file or a folder.
    Path(&'a Path),
}

/// What `featio compare` would answer.
pub struct Verdict {
    /// Whether the two match.
    pub ok: bool,
    /// What the command prints on standard output.
    pub report: String,
    /// What it prints on standard error, an item for each line.
    pub warnings: Vec<String>,
}

/// The options of `convert` that apply to values in memory.
#[derive(clap::Args)]
struct WriteArgs {
    #[arg(long, value_name = "TYPE")]
    dtype: Option<Dtype>,
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    #[command(flatten)]
    writing: Writing,
}

/// Warnings as the command prints them.
pub fn warning_lines(warnings: &[Warning]) -> Vec<String> {
    let line = |warning: &Warning| {
        let kind = if warning.note { "note" } else { "warning" };
        format!("{kind}: {warning}")
    };
    warnings.iter().map(line).collect()
}

/// Splits `options` as a shell does, and gives the words to the command's own parser.
fn parse<T: clap::Args>(options: &str) -> Result<T, Failure> {
    let words = shlex::split(options)
        .ok_or_else(|| Failure::could_not_run("the options end inside a quotation"))?;
    let parser = clap::Command::new("featio").no_binary_name(true).disable_help_flag(true);
    let matches = T::augment_args(parser).try_get_matches_from(words);
    matches.and_then(|matches| T::from_arg_matches(&matches)).map_err(|mut error| {
        // The usage line would describe a command that the caller never ran.
        error.remove(ContextKind::Usage);
        Failure::could_not_run(error.to_string().trim_start_matches("error: ").trim_end())
    })
}

/// Runs `work` on a thread of its own.
///
/// The caller's thread may have a stack too small for featio. And whatever Rust keeps for a thread
/// goes when this one ends, whereas on a C program's main thread it would show as a leak.
fn on_own_thread<T: Send>(work: impl FnOnce() -> Result<T, Failure> + Send) -> Result<T, Failure> {
    static SILENCED: Once = Once::new();
    SILENCED.call_once(crate::silence_panics);
    // A new thread inherits the caller's floating-point mode.
    let work = || featio::with_default_float_mode(work);
    // SAFETY: the thread is joined at once, so what `work` borrows outlives it. A scope would say
    // the same safely, but it allocates a handle for the calling thread that is never freed.
    let thread = unsafe { std::thread::Builder::new().spawn_unchecked(work) };
    let thread = thread
        .map_err(|error| Failure::could_not_run(format!("cannot start a thread: {error}")))?;
    thread.join().unwrap_or_else(|_| Err(Failure::panicked()))
}

/// Reads a file, a folder or an archive, with the command's options for reading. Truth values come
/// as `u8` and `bf16` as `f32`, since neither language has an array of those. The second result has
/// the warnings.
pub fn read(path: &Path, options: &str) -> Result<(Records, Vec<String>), Failure> {
    on_own_thread(|| {
        let reading = parse::<Reading>(options)?.unwatched();
        if reading.sparse {
            return Err(Failure::could_not_run(
                "--sparse does not apply, since the result is dense",
            ));
        }
        let records = reading.read([path])?;
        let warnings = warning_lines(records.warnings());
        Ok(match records.dtype().as_plain().filter(|&plain| plain != records.dtype()) {
            Some(plain) => (records.view().cast(plain)?, warnings),
            None => (records, warnings),
        })
    })
}

/// Gives the values another type, by the rules of `--dtype`.
pub fn cast(array: Array, dtype: Dtype) -> Result<Records, Failure> {
    on_own_thread(|| array.lend(|view| view.cast(dtype)))
}

/// Writes values with the command's options for writing, and returns the warnings.
pub fn write(path: &Path, array: Array, options: &str) -> Result<Vec<String>, Failure> {
    on_own_thread(|| {
        // The parser insists on an output. The real one stays out of it, as it needs no quoting.
        let args = parse::<WriteArgs>(&format!("--output=. {options}"))?;
        let (_, writing) = args.writing.options();
        let reading = ReadOptions::new().dtype(args.dtype).threads(args.threads);
        let written = array.lend(|view| reading.write(path, view, &writing))?;
        Ok(warning_lines(&written.warnings))
    })
}

/// Compares a result with a reference, with the options of `featio compare`.
pub fn compare(actual: Actual, expected: &Path, options: &str) -> Result<Verdict, Failure> {
    on_own_thread(|| {
        let compare::Options { judging, reading } = parse(options)?;
        let reading = reading.unwatched();
        let judge = |actual: Operand| judging.judge(&reading, actual, expected.into());
        let report = match actual {
            Actual::Array(array) => array.lend(|view| judge(view.into()))?,
            Actual::Path(path) => judge(path.into())?,
        };
        let text = if judging.json {
            serde_json::to_string_pretty(&report).map_err(Failure::could_not_run)?
        } else {
            report.lines().join("\n")
        };
        Ok(Verdict { ok: report.ok(), report: text, warnings: warning_lines(&report.warnings()) })
    })
}
