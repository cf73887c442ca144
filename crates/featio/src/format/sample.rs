//! What a format gives the conformance test.

use crate::base::options::ReadOptions;
use crate::base::values::{Element, Values};

/// Records that suit a format, and if need be a file that holds them.
#[derive(Clone)]
pub struct Sample {
    /// The format's name.
    pub format: &'static str,
    pub values: Values,
    /// The whole array's shape.
    pub shape: Vec<usize>,
    pub labels: Option<Vec<String>>,
    /// A file that holds the records, put together from the format's description. Without one,
    /// the test uses what the format's encoder writes.
    pub file: Option<Vec<u8>>,
    /// The options that reading needs, such as a key.
    pub options: ReadOptions,
    /// Whether the records read back with shapes of their own, end to end.
    pub varies: bool,
    /// Whether the content alone tells the format.
    pub is_detected_by_content: bool,
    /// Whether content and extension together tell it.
    pub is_detected: bool,
    /// Whether a file that is cut short can still be a valid one, as when nothing states its length.
    pub may_end_anywhere: bool,
    /// Whether checksums reveal every changed value.
    pub has_checksums: bool,
}

impl Sample {
    /// `values` of `shape`, which should have three records or more.
    pub fn new<T: Element>(format: &'static str, shape: &[usize], values: Vec<T>) -> Self {
        Self {
            format,
            values: values.into(),
            shape: shape.to_vec(),
            labels: None,
            file: None,
            options: ReadOptions::new(),
            varies: false,
            is_detected_by_content: true,
            is_detected: true,
            may_end_anywhere: false,
            has_checksums: false,
        }
    }

    /// The values 1, 2, 3 and so on, as `T`.
    pub fn counting<T: Element + From<u8>>(format: &'static str, shape: &[usize]) -> Self {
        let count = shape.iter().product::<usize>() as u8;
        Self::new(format, shape, (1..=count).map(T::from).collect::<Vec<_>>())
    }

    /// Labels the records with these texts in turn.
    pub fn labelled(self, labels: &[&str]) -> Self {
        let labels = labels.iter().cycle().take(self.shape[0]).map(|&label| label.to_owned());
        Self { labels: Some(labels.collect()), ..self }
    }
}
