//! Taking the labels out of lines, in plain Rust. This defines what the vector kernel must give.

use std::ops::Range;

use crate::{Isa, vector};

/// The most bytes of a label with its separator.
pub(crate) const REACH: usize = 64;

/// The field of a line that is its label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LabelSide {
    /// All before the first separator.
    First,
    /// All after the last separator.
    Last,
}

/// Where a line and its label are in the text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LabelledLine {
    /// The line's first byte.
    pub start: usize,
    /// The label, with any blanks and quotes.
    pub label: Range<usize>,
}

/// Makes lines with a label fit for [`parse_lines`](crate::parse_lines).
///
/// ```
/// use featio_numbers::{LabelSide, Unlabeller};
///
/// let mut unlabeller = Unlabeller::new(b',', LabelSide::Last);
/// unlabeller.take(b"1,2,cat\n3,4,sea lion\nthe end\n");
/// assert_eq!(unlabeller.text(), b"1,2    \n3,4         \n");
/// assert_eq!(unlabeller.lines()[1].label, 12..20);
/// ```
#[derive(Debug)]
pub struct Unlabeller {
    pub(crate) separator: u8,
    pub(crate) side: LabelSide,
    /// A copy of the text, with `REACH` blanks before and after it.
    pub(crate) padded: Vec<u8>,
    pub(crate) lines: Vec<LabelledLine>,
    /// The bytes of those lines.
    pub(crate) taken: usize,
    /// The vector kernel's list of CRs and LFs.
    #[allow(dead_code, reason = "some CPUs have no vector kernel")]
    pub(crate) breaks: Vec<usize>,
}

impl Unlabeller {
    /// # Panics
    ///
    /// If `separator` is a space, CR or LF.
    pub fn new(separator: u8, side: LabelSide) -> Self {
        assert!(!b" \r\n".contains(&separator), "a space or a line end is no separator");
        Self {
            separator,
            side,
            padded: vec![b' '; REACH],
            lines: Vec::new(),
            taken: 0,
            breaks: Vec::new(),
        }
    }

    /// Copies the leading lines of `text`, with spaces for each label and its separator.
    ///
    /// It stops at a line with no separator or a label of 64 bytes or more, and at one whose end is
    /// not known: `text` may be cut off anywhere, so a CR as its last byte ends no line. The cost is
    /// proportional to all of `text`, which should be short enough to stay in the cache.
    pub fn take(&mut self, text: &[u8]) {
        self.take_with(Isa::chosen(), text);
    }

    pub(crate) fn take_with(&mut self, isa: Isa, text: &[u8]) {
        let text = text.strip_suffix(b"\r").unwrap_or(text);
        self.lines.clear();
        self.taken = 0;
        self.padded.truncate(REACH);
        self.padded.extend_from_slice(text);
        self.padded.extend_from_slice(&[b' '; REACH]);
        vector::blank_labels(isa, self, text);
    }

    /// The lines that were taken, each at its old place and with its line end.
    pub fn text(&self) -> &[u8] {
        &self.padded[REACH..][..self.taken]
    }

    /// The places of those lines and of their labels.
    pub fn lines(&self) -> &[LabelledLine] {
        &self.lines
    }

    pub(crate) fn blank(&mut self, text: &[u8]) {
        while let Some(length) = text[self.taken..].iter().position(|byte| b"\r\n".contains(byte)) {
            let end = self.taken + length;
            let line = text[self.taken..end].iter();
            let is_separator = |&byte: &u8| byte == self.separator;
            let label_length = match self.side {
                LabelSide::First => line.take(REACH).position(is_separator),
                LabelSide::Last => line.rev().take(REACH).position(is_separator),
            };
            let Some(label_length) = label_length else { break };
            let first = match self.side {
                LabelSide::First => self.taken,
                LabelSide::Last => end - label_length - 1,
            };
            self.padded[REACH + first..][..=label_length].fill(b' ');
            let line = LabelledLine::new(self.taken..end, self.side, label_length);
            self.lines.push(line);
            self.taken = after_line_end(text, end);
        }
    }
}

impl LabelledLine {
    #[inline(always)]
    pub(crate) fn new(line: Range<usize>, side: LabelSide, label_length: usize) -> Self {
        let label = match side {
            LabelSide::First => line.start..line.start + label_length,
            LabelSide::Last => line.end - label_length..line.end,
        };
        Self { start: line.start, label }
    }
}

#[inline(always)]
pub(crate) fn after_line_end(text: &[u8], end: usize) -> usize {
    end + 1 + usize::from(text[end..].starts_with(b"\r\n"))
}
