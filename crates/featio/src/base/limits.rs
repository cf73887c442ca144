//! Ceilings on what an input may ask for.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::memory::STREAM;

/// Ceilings on what an input may ask for. The defaults are far above real files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Limits {
    /// Bytes in a file's header, or above the first row of a text file. Default 64 MiB.
    pub header: u64,
    /// Bytes in one number or label of a text file. Default 64 KiB.
    pub token: u64,
    /// Axes of an array. Default 32.
    pub rank: u64,
    /// Bytes in one record, or in one line of a table. Default 2 GiB.
    pub record: u64,
    /// Archives within archives. Default 4.
    pub nesting: u64,
    /// Bytes of values for each byte of a file, once they are over 1 GiB. A sparse matrix, a fill
    /// value or a repeated tensor stands for values that the file does not store. Default 100,000,
    /// which is more than deflate or Zstandard can reach.
    pub expansion: u64,
    /// Bytes that a compressed stream may ask to keep of what it has unpacked. Default 130 MiB: the
    /// strongest presets of xz and Zstandard need 64 and 128.
    pub window: u64,
    /// Bytes in the result of `read`. Default: 80% of the machine's or container's memory.
    pub memory: Option<u64>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            header: 64 << 20,
            token: 64 << 10,
            rank: 32,
            record: 2 << 30,
            nesting: 4,
            expansion: 100_000,
            window: 130 << 20,
            memory: None,
        }
    }
}

impl AsRef<Limits> for Limits {
    fn as_ref(&self) -> &Self {
        self
    }
}

fn within(name: &str, limit: u64, what: &str, found: u64) -> Result<()> {
    if found <= limit {
        return Ok(());
    }
    Err(Error::limit(format!("{what}: {found} is over the {name} limit of {limit}"))
        .with_hint(phrase!("if the file is sound, raise it with [--limit {}=N]", name)))
}

impl Limits {
    /// Sets a limit by its field's name.
    pub fn set(&mut self, name: &str, value: u64) -> Result<()> {
        match name {
            "header" => self.header = value,
            "token" => self.token = value,
            "rank" => self.rank = value,
            "record" => self.record = value,
            "nesting" => self.nesting = value,
            "expansion" => self.expansion = value,
            "window" => self.window = value,
            "memory" => self.memory = Some(value),
            _ => {
                let known = "header, token, rank, record, nesting, expansion, window, memory";
                return Err(Error::option(format!(
                    "unknown limit \"{name}\": choose from {known}"
                )));
            }
        }
        Ok(())
    }

    pub(crate) fn check_header(&self, bytes: u64) -> Result<()> {
        within("header", self.header, "bytes in the header", bytes)
    }

    pub(crate) fn check_token(&self, bytes: usize) -> Result<()> {
        within("token", self.token, "bytes in one token", bytes as u64)
    }

    pub(crate) fn check_rank(&self, axes: usize) -> Result<()> {
        within("rank", self.rank, "axes", axes as u64)
    }

    pub(crate) fn check_record(&self, bytes: u64) -> Result<()> {
        within("record", self.record, "bytes in one record", bytes)
    }

    pub(crate) fn check_nesting(&self, depth: usize) -> Result<()> {
        within("nesting", self.nesting, "archives within archives", depth as u64)
    }

    /// Fails if a file of `stored` bytes stands for far more `bytes` of values than it holds.
    pub(crate) fn check_expansion(&self, bytes: u64, stored: u64) -> Result<()> {
        const ALWAYS_ALLOWED: u64 = 1 << 30;
        let ratio = bytes.div_ceil(stored.max(1));
        if bytes <= ALWAYS_ALLOWED || ratio <= self.expansion {
            return Ok(());
        }
        Err(Error::limit(format!(
            "its {stored} bytes stand for {bytes} bytes, which is over the expansion \
             limit of {} for each",
            self.expansion
        ))
        .with_hint(phrase!(
            "take fewer records with --rows, or allow them all with [--limit expansion={}]",
            ratio
        )))
    }

    pub(crate) fn check_memory(&self, bytes: u64) -> Result<()> {
        static DEFAULT: LazyLock<u64> = LazyLock::new(|| {
            let mut system = sysinfo::System::new();
            system.refresh_memory();
            let container = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
            match system.total_memory().min(container) {
                0 => u64::MAX,
                total => total / 5 * 4,
            }
        });
        // Asking the system costs more than reading a small file.
        let limit = self.memory.unwrap_or_else(|| if bytes < 64 << 20 { bytes } else { *DEFAULT });
        within("memory", limit, "bytes to hold in memory", bytes)
            .map_err(|error| error.with_hint(phrase!("{}, or raise [--limit memory=N]", STREAM)))
    }
}
