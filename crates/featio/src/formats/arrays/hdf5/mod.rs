//! HDF5, with one dataset for each [named array](super::named), or in ActivityNet's layout: a group
//! for each video, holding `c3d_features` of shape (clips, dim).

mod read;
mod write;

pub use self::read::scan;
pub use self::write::begin;
use crate::formats::contract::{Match, Probe};

const FEATURES: &str = "c3d_features";

pub fn detect(probe: &Probe) -> Match {
    // MATLAB's version 7.3 files put a user block of 512 bytes first.
    let at = |offset: &usize| {
        probe.head.get(*offset..).is_some_and(|head| head.starts_with(b"\x89HDF\r\n\x1a\n"))
    };
    Match::sure_if([0, 512, 1024, 2048].iter().any(at))
}
