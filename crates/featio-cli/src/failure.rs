//! Why a command or a call did not finish, and the exit status that says so.

use std::panic::{AssertUnwindSafe, catch_unwind};

use featio::ErrorKind;

/// The data is bad, ambiguous or different.
pub const BAD_DATA: u8 = 1;
/// The command could not run.
pub const COULD_NOT_RUN: u8 = 2;

/// An error as the command reports it.
#[derive(Debug)]
pub struct Failure {
    /// The command's exit status.
    pub status: u8,
    /// What the command prints after `error: `.
    pub message: String,
}

impl Failure {
    /// A failure that is not the data's fault.
    pub fn could_not_run(message: impl ToString) -> Self {
        Self { status: COULD_NOT_RUN, message: message.to_string() }
    }

    pub(crate) fn panicked() -> Self {
        Self::could_not_run(
            "featio has a bug and panicked\nhint: set FEATIO_SHOW_PANICS=1 to see where",
        )
    }
}

impl From<featio::Error> for Failure {
    fn from(error: featio::Error) -> Self {
        let status = match error.kind() {
            ErrorKind::Corrupt
            | ErrorKind::Ambiguous
            | ErrorKind::NotFound
            | ErrorKind::Unsupported
            | ErrorKind::Limit => BAD_DATA,
            _ => COULD_NOT_RUN,
        };
        Self { status, message: error.to_string() }
    }
}

/// Runs `work`, and turns a panic into a failure.
pub fn catching_panics<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Failure::panicked()))
}
