//! HDF5, with one dataset for each [named array](crate::format::kit::stored), or in ActivityNet's layout: a group
//! for each video, holding `c3d_features` of shape (clips, dim).

mod attributes;
mod chunks;
mod compound;
mod dataset;
mod effort;
mod files;
mod frame;
mod frame_block;
mod location;
mod look_up;
mod mappings;
mod matlab;
mod new_dataset;
mod node;
mod numbers;
mod output;
mod packing;
mod ragged;
mod read;
mod selection;
mod sparse;
mod storage;
mod superblock;
mod table;
#[cfg(test)]
mod tests;
mod types;
mod videos;
mod walk;
mod write;

pub use self::read::open_as_matlab;
use crate::format::*;

pub const FORMATS: &[Format] = &[Format {
    takes: &["compress", "layout", "as-stored"],
    detect,
    reading: Some(Reading::Container(read::open)),
    expands: true,
    destination: Some(Destination::File(write::begin)),
    write_arrays: Some(write::write_arrays),
    holds: |_| true,
    batch_bytes: 32 << 20,
    labels: LabelStorage::Ids,
    holds_ids: true,
    holds_fields: true,
    ..Format::named("hdf5", &["h5", "hdf5"], "HDF5")
}];

const FEATURES: &str = "c3d_features";

/// Whether a dataset's path is that of a video in ActivityNet's layout.
fn is_video(name: &str) -> bool {
    name.rsplit_once('/').is_some_and(|(_, last)| last == FEATURES)
}

fn detect(probe: &Probe) -> Match {
    // MATLAB's version 7.3 files put a user block of 512 bytes first.
    let at = |offset: &usize| {
        probe.head.get(*offset..).is_some_and(|head| head.starts_with(b"\x89HDF\r\n\x1a\n"))
    };
    let named = probe.options.format.as_deref();
    let is_asked_for = named.is_some_and(|name| name.eq_ignore_ascii_case(FORMATS[0].name));
    match [0, 512, 1024, 2048].iter().any(at) {
        // Such a file is MATLAB's first, which shows its axes reversed.
        true if probe.head.get(124..128) == Some(b"\0\x02IM") && !is_asked_for => Match::Fits,
        found => Match::sure_if(found),
    }
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    vec![Sample::counting::<f32>("hdf5", &[3, 2, 2]).labelled(&["a", "b"])]
}
