//! The recipes: which clips form a segment, and what becomes of their crops.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::options::{options, words};

words! {
    /// How a video's clips become its features.
    #[derive(Default)]
    Recipe {
        /// The mean of all clips.
        #[default]
        Mean "mean",
        /// The mean of all clips, divided by its L2 norm (Tran et al., 2015).
        C3d "c3d",
        /// 32 segment means, each divided by its L2 norm (Sultani et al., 2018).
        Sultani "sultani",
        /// 32 segment means (Tian et al., 2021).
        Rtfm "rtfm",
    }
}

impl Recipe {
    pub(super) fn normalises(self) -> bool {
        matches!(self, Self::C3d | Self::Sultani)
    }
}

/// What to do with clips of shape (crops, dim), as I3D's ten crops are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[non_exhaustive]
pub enum Crops {
    /// Averages them first.
    Mean,
    /// Pools each alone, so that a video's record has an axis for them.
    Keep,
    /// Joins them into one vector.
    Join,
    /// Takes this one, counted from 0.
    One(usize),
}

impl FromStr for Crops {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refused =
            |_| Error::option("--crops takes mean, keep, join, or a crop's number from 0");
        match text.to_lowercase().as_str() {
            "mean" => Ok(Self::Mean),
            "keep" => Ok(Self::Keep),
            "join" => Ok(Self::Join),
            number => number.parse().map(Self::One).map_err(refused),
        }
    }
}

impl fmt::Display for Crops {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Mean => f.write_str("mean"),
            Self::Keep => f.write_str("keep"),
            Self::Join => f.write_str("join"),
            Self::One(number) => number.fmt(f),
        }
    }
}

impl TryFrom<String> for Crops {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Crops> for String {
    fn from(crops: Crops) -> Self {
        crops.to_string()
    }
}

options! {
    /// How to pool.
    Pooling {
        /// The recipe.
        recipe: Recipe,
        /// Segments for each video. Default: 32, for the recipes that have segments.
        segments: Option<usize>,
        /// What to do with each clip's crops. Clips of several rows are refused without it.
        crops: Option<Crops>,
        /// The axis of a video's array that counts its clips: 0, or 1 for (crops, clips, dim).
        clip_axis: usize,
    }
}

impl Pooling {
    pub(super) fn check(&self) -> Result<()> {
        if self.segments.is_some_and(|count| !(1..=1 << 20).contains(&count)) {
            return Err(Error::option("pool takes 1 to 1048576 --segments"));
        }
        if self.clip_axis > 1 {
            return Err(Error::option("--clip-axis is 0, or 1 for (crops, clips, dim)"));
        }
        Ok(())
    }

    /// The number of segments, if the result has an axis for them.
    pub(super) fn axis(&self) -> Option<usize> {
        self.segments.or(matches!(self.recipe, Recipe::Sultani | Recipe::Rtfm).then_some(32))
    }

    /// Whether the number of a video's records must be known before they are summed.
    pub(super) fn needs_count(&self) -> bool {
        self.axis().is_some() || self.clip_axis == 1
    }

    /// The clips of each segment, of `clips` in all.
    pub(super) fn segments_of(&self, clips: usize) -> Vec<Range<usize>> {
        let Some(count) = self.axis() else { return std::iter::once(0..usize::MAX).collect() };
        // A damaged header may promise any number of clips.
        let clips = clips.max(1) as u128;
        let parts = count as u128;
        let edge = |k: usize| match self.recipe {
            Recipe::Sultani => ((2 * k as u128 * (clips - 1) + parts) / (2 * parts)) as usize,
            _ => (k as u128 * clips / parts) as usize,
        };
        (0..count).map(|k| edge(k)..edge(k + 1).max(edge(k) + 1)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn segment_edges_follow_each_paper() {
        let of = |recipe, clips| Pooling::new().recipe(recipe).segments(4).segments_of(clips);
        assert_eq!(of(Recipe::Rtfm, 10), [0..2, 2..5, 5..7, 7..10]);
        assert_eq!(of(Recipe::Rtfm, 2), [0..1, 0..1, 1..2, 1..2]);
        // MATLAB's round(linspace(1, 10, 5)) is 1 3 6 8 10, and the last clip is left out.
        assert_eq!(of(Recipe::Sultani, 10), [0..2, 2..5, 5..7, 7..9]);
        assert_eq!(of(Recipe::Sultani, 1), [0..1, 0..1, 0..1, 0..1]);
    }
}
