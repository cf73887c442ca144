//! Everything that the command shows: data on standard output, the rest on standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use featio::{ReadOptions, Warning, Written, printable};
use indicatif::{ProgressBar, ProgressStyle};

use crate::text::Text;

/// Work that ends sooner gets no progress bar.
const PATIENCE: Duration = Duration::from_millis(400);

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

    pub fn print_report(
        &self,
        report: &(impl Text + serde::Serialize),
        as_json: bool,
    ) -> featio::Result<()> {
        match as_json {
            true => self.print_json(report),
            false => report.lines().iter().try_for_each(|line| self.print(line)),
        }
    }

    fn print_json(&self, report: &impl serde::Serialize) -> featio::Result<()> {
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
        if io::stderr().is_terminal() && written.output != "stdout" {
            written.lines().iter().for_each(|line| self.tell(line));
        }
    }
}
