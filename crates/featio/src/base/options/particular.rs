//! The options that only some formats take.

use std::fmt;

use super::{ReadOptions, WriteOptions};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FormatOption {
    Key,
    LabelKey,
    SkipBytes,
    Delimiter,
    DecimalComma,
    SkipRows,
    SkipFooter,
    Missing,
    Header,
    NoHeader,
    Columns,
    LabelColumn,
    Compress,
    Layout,
    Epsilon,
    Decimals,
}

/// The name in the command, without the dashes.
impl fmt::Display for FormatOption {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Key => "key",
            Self::LabelKey => "label-key",
            Self::SkipBytes => "skip-bytes",
            Self::Delimiter => "delimiter",
            Self::DecimalComma => "decimal-comma",
            Self::SkipRows => "skip-rows",
            Self::SkipFooter => "skip-footer",
            Self::Missing => "missing",
            Self::Header => "header",
            Self::NoHeader => "no-header",
            Self::Columns => "columns",
            Self::LabelColumn => "label-column",
            Self::Compress => "compress",
            Self::Layout => "layout",
            Self::Epsilon => "epsilon",
            Self::Decimals => "decimals",
        })
    }
}

impl ReadOptions {
    /// The options that are set, among those that only some formats take.
    pub(crate) fn particular(&self) -> impl Iterator<Item = FormatOption> {
        let all = [
            (FormatOption::Key, self.key.is_some()),
            (FormatOption::LabelKey, self.label_key.is_some()),
            (FormatOption::SkipBytes, self.skip_bytes > 0),
            (FormatOption::Delimiter, self.delimiter.is_some()),
            (FormatOption::DecimalComma, self.decimal_comma),
            (FormatOption::SkipRows, self.skip_rows > 0),
            (FormatOption::SkipFooter, self.skip_footer > 0),
            (FormatOption::Missing, !self.missing.is_empty()),
            (FormatOption::Header, self.header == Some(true)),
            (FormatOption::NoHeader, self.header == Some(false)),
            (FormatOption::Columns, self.columns.is_some()),
            (FormatOption::LabelColumn, self.label_column.is_some()),
        ];
        all.into_iter().filter_map(|(option, is_set)| is_set.then_some(option))
    }
}

impl WriteOptions {
    /// The options that are set, among those that only some formats take.
    pub(crate) fn particular(&self) -> impl Iterator<Item = FormatOption> {
        let all = [
            (FormatOption::Compress, self.compress),
            (FormatOption::Layout, self.layout.is_some()),
            (FormatOption::Epsilon, self.epsilon.is_some()),
            (FormatOption::Decimals, self.decimals.is_some()),
        ];
        all.into_iter().filter_map(|(option, is_set)| is_set.then_some(option))
    }
}
