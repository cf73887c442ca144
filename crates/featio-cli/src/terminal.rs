//! Everything that the command shows: data on standard output, the rest on standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use featio::{ReadOptions, Warning, Written, printable};
use indicatif::{ProgressBar, ProgressStyle};

/// Work that ends sooner gets no progress bar.
const PATIENCE: Duration = Duration::from_millis(400);

/// `1 file`, `2 files`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn tuple(sizes: &[usize]) -> String {
    let sizes: Vec<_> = sizes.iter().map(usize::to_string).collect();
    format!("({}{})", sizes.join(", "), if sizes.len() == 1 { "," } else { "" })
}

/// Lines of a name and a text. The texts start in one column, but for those of very long names.
pub fn aligned<'a>(rows: impl Iterator<Item = (&'a str, String)>) -> impl Iterator<Item = String> {
    let rows: Vec<_> = rows.map(|(name, text)| (printable(name).into_owned(), text)).collect();
    let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0).min(48);
    rows.into_iter().map(move |(name, text)| format!("{name:<width$}  {}", printable(&text)))
}

pub struct Terminal {
    bar: ProgressBar,
    /// Whether the reader of standard output has gone.
    closed: AtomicBool,
}

impl Terminal {
    pub fn new() -> Self {
        let style =
            ProgressStyle::with_template("{wide_bar} {percent:>3}%  {bytes_per_sec}  {eta} left");
        let bar = ProgressBar::no_length().with_style(style.expect("the template is valid"));
        Self { bar, closed: AtomicBool::new(false) }
    }

    /// Shows the progress of work with these options, if standard error is a terminal.
    pub fn watch(&self, options: ReadOptions) -> ReadOptions {
        let (bar, start) = (self.bar.clone(), Instant::now());
        options.on_progress(move |done, total| {
            if total > 0 && !bar.is_finished() && start.elapsed() > PATIENCE {
                bar.update(|state| {
                    state.set_len(total);
                    state.set_pos(done);
                });
            }
            true
        })
    }

    pub fn hide_progress(&self) {
        if !self.bar.is_finished() {
            self.bar.finish_and_clear();
        }
    }

    pub fn is_closed(&self) -> bool {
        self.closed.load(Ordering::Relaxed)
    }

    /// Prints a line of data. A closed pipe is no error, so that a verdict's exit status stands.
    pub fn print(&self, line: impl Display) -> featio::Result<()> {
        self.hide_progress();
        match writeln!(io::stdout(), "{line}") {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                self.closed.store(true, Ordering::Relaxed)
            }
            written => written?,
        }
        Ok(())
    }

    pub fn print_json(&self, report: &impl serde::Serialize) -> featio::Result<()> {
        let json = serde_json::to_string_pretty(report).map_err(io::Error::other)?;
        // JSON itself escapes only the controls below the space.
        let escape = |c: char| match printable(c.encode_utf8(&mut [0; 4])) {
            std::borrow::Cow::Owned(_) if c != '\n' => format!("\\u{:04x}", c as u32),
            _ => c.into(),
        };
        self.print(json.chars().map(escape).collect::<String>())
    }

    pub fn tell(&self, line: impl Display) {
        self.hide_progress();
        // There is nowhere left to report a failure of standard error.
        let _ = writeln!(io::stderr(), "{line}");
    }

    pub fn warn(&self, warnings: &[Warning]) {
        for warning in warnings {
            self.tell(format_args!("{}: {warning}", if warning.note { "note" } else { "warning" }));
        }
    }

    /// Gives the warnings, and tells a person at a terminal what was written.
    pub fn report(&self, written: &Written) {
        self.warn(&written.warnings);
        if !io::stderr().is_terminal() || written.output == "stdout" {
            return;
        }
        let what = match (written.arrays, written.dtype, &written.shape) {
            (Some(arrays), ..) => counted(arrays, "array"),
            (_, Some(dtype), Some(shape)) => format!("{dtype} {}", tuple(shape)),
            (_, Some(dtype), None) => format!(
                "{} of {dtype} in {}",
                counted(written.records, "record"),
                counted(written.files, "file")
            ),
            _ => return,
        };
        self.tell(format_args!("wrote {}: {what}", printable(&written.output)));
    }
}
