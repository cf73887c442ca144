//! JSON and JSON lines.

use crate::format::*;

pub const FORMATS: &[Format] = &[];

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    Vec::new()
}
