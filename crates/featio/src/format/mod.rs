//! The contract between the frame and the formats, and a kit of what formats have in common.
//!
//! A format is a [`Format`] that says everything about itself. Its module imports this one whole,
//! and takes from the [`kit`] the cutter or decoder that suits its layout.

mod descriptor;
pub mod kit;
mod reading;
#[cfg(test)]
mod sample;
#[cfg(test)]
pub mod testing;
mod writing;

pub use self::descriptor::{Format, Standing};
pub use self::kit::fields::{field, header_bytes, le, patch};
pub use self::reading::{
    AnyRows, Context, Cutter, Match, OpenEmbedded, Piece, Probe, Reading, Scan,
};
#[cfg(test)]
pub use self::sample::Sample;
pub use self::writing::{ArraySetup, ArrayWriter, Destination, Encoder, LabelStorage, Setup};
