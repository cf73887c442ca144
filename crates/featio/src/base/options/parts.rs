//! The options that take only a part of the input.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};

/// A range of records, counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "(u64, Option<u64>)", into = "(u64, Option<u64>)")]
pub struct Rows {
    start: u64,
    end: Option<u64>,
}

impl Rows {
    /// The records from `start` up to the one before `end`, or up to the last.
    pub fn new(start: u64, end: Option<u64>) -> Result<Self> {
        match end {
            Some(end) if end < start => {
                Err(Error::option(phrase!("[--rows {}:{}] ends before it starts", start, end)))
            }
            _ => Ok(Self { start, end }),
        }
    }

    /// The first record.
    pub fn start(self) -> u64 {
        self.start
    }

    /// The record after the last, if the range does not run to the end.
    pub fn end(self) -> Option<u64> {
        self.end
    }
}

impl TryFrom<(u64, Option<u64>)> for Rows {
    type Error = Error;

    fn try_from((start, end): (u64, Option<u64>)) -> Result<Self> {
        Self::new(start, end)
    }
}

impl From<Rows> for (u64, Option<u64>) {
    fn from(rows: Rows) -> Self {
        (rows.start, rows.end)
    }
}

impl FromStr for Rows {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let misspelt = || Error::option("rows are written like 0:10, 5 or 100:");
        let number = |text: &str| match text {
            "" => Ok(None),
            _ => text.parse::<u64>().map(Some).map_err(|_| misspelt()),
        };
        match text.split_once(':') {
            Some((start, end)) => Self::new(number(start)?.unwrap_or(0), number(end)?),
            None => {
                let row = number(text)?.ok_or_else(misspelt)?;
                Self::new(row, row.checked_add(1))
            }
        }
    }
}

/// Part `index` (from 0) of `count` consecutive parts of the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "(u64, u64)", into = "(u64, u64)")]
pub struct Shard {
    pub(crate) index: u64,
    pub(crate) count: u64,
}

impl Shard {
    /// Fails unless `index < count`.
    pub fn new(index: u64, count: u64) -> Result<Self> {
        if index >= count {
            return Err(Error::option(format!(
                "there is no shard {index}/{count}: I counts from 0 and must be less than N"
            )));
        }
        Ok(Self { index, count })
    }
}

impl TryFrom<(u64, u64)> for Shard {
    type Error = Error;

    fn try_from((index, count): (u64, u64)) -> Result<Self> {
        Self::new(index, count)
    }
}

impl From<Shard> for (u64, u64) {
    fn from(shard: Shard) -> Self {
        (shard.index, shard.count)
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once('/').map(|(index, count)| (index.parse(), count.parse())) {
            Some((Ok(index), Ok(count))) => Self::new(index, count),
            _ => Err(Error::option("a shard is written I/N, such as 0/8")),
        }
    }
}
